//! The values that stand in for missing cells, which are learned from the training rows.

use crate::rows::{median, without_nan};

/// Sums of weights that differ by less than this share of the total are tied, so that rounding does not decide.
const WEIGHT_TIE: f64 = 1e-12;

/// Returns the median of the values that are not missing, or 0 if all are missing.
pub fn imputed_number(values: &[f64]) -> f64 {
    let mut present = without_nan(values);
    if present.is_empty() {
        0.0
    } else {
        median(&mut present)
    }
}

/// Returns the weighted median of the values that are not missing, or 0 if all are missing. If the weight divides evenly
/// between two values, it is their midpoint, as it would be for copies.
pub fn weighted_imputed_number(values: &[f64], weights: &[f64]) -> f64 {
    let mut present: Vec<(f64, f64)> = values
        .iter()
        .copied()
        .zip(weights.iter().copied())
        .filter(|(value, _)| !value.is_nan())
        .collect();
    present.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = present.iter().map(|(_, weight)| weight).sum();
    let (mut excess, tie) = (-total / 2.0, WEIGHT_TIE * total);
    for (index, &(value, weight)) in present.iter().enumerate() {
        excess += weight;
        if excess > tie {
            return value;
        }
        if excess >= -tie {
            return present
                .get(index + 1)
                .map_or(value, |next| value.midpoint(next.0));
        }
    }
    0.0
}

/// Returns the level with the greatest total weight. A tie goes to the first level.
pub fn heaviest_level(totals: &[f64]) -> usize {
    let greatest = totals.iter().copied().fold(0.0, f64::max);
    totals
        .iter()
        .position(|&total| total >= greatest * (1.0 - WEIGHT_TIE))
        .unwrap_or(0)
}

/// Returns the level with the greatest count. A tie goes to the first level.
pub fn imputed_level(counts: &[usize]) -> usize {
    (0..counts.len())
        .rev()
        .max_by_key(|&level| counts[level])
        .unwrap_or(0)
}
