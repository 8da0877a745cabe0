//! The values that stand in for missing cells, which are learned from the training rows.

use crate::data::Values;
use crate::rows::{Factor, median, without_nan};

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
    let (rows, cumulative) = sorted_with_cumulative_weights(values, |row| weights[row]);
    weighted_median(
        rows.len(),
        |rank| values[rows[rank]],
        |rank| cumulative[rank],
    )
}

/// Returns the rows that have a value, in the order of their values, and the running total of their weights.
fn sorted_with_cumulative_weights(
    values: &[f64],
    weight: impl Fn(usize) -> f64,
) -> (Vec<usize>, Vec<f64>) {
    let mut present: Vec<(f64, usize)> = values
        .iter()
        .copied()
        .zip(0..)
        .filter(|(value, _)| !value.is_nan())
        .collect();
    present.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut total = 0.0;
    let accumulate = |(_, row)| {
        total += weight(row);
        (row, total)
    };
    present.into_iter().map(accumulate).unzip()
}

/// Returns the weighted median of `count` values, given the value and the cumulative weight at each rank.
fn weighted_median(
    count: usize,
    value: impl Fn(usize) -> f64,
    cumulative: impl Fn(usize) -> f64,
) -> f64 {
    let Some(last) = count.checked_sub(1) else {
        return 0.0;
    };
    let (half, tie) = (cumulative(last) / 2.0, WEIGHT_TIE * cumulative(last));
    let (mut rank, mut end) = (0, last);
    while rank < end {
        let middle = rank.midpoint(end);
        if cumulative(middle) < half - tie {
            rank = middle + 1;
        } else {
            end = middle;
        }
    }
    if rank == last || cumulative(rank) > half + tie {
        value(rank)
    } else {
        value(rank).midpoint(value(rank + 1))
    }
}

/// Returns for each row the number, or the level's code, that the other rows would impute. It is NaN for a row that
/// outweighs all others that have a value, since subtracting its weight could lose the digits that decide a tie.
pub fn imputed_without_each(values: &Values, weights: Option<&[f64]>) -> Vec<f64> {
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    match values {
        Values::Numbers(values) => medians_without_each(values, weight),
        Values::Levels(factor) => {
            modes_without_each(factor, &factor.level_weights(weights), weight)
        }
    }
}

fn medians_without_each(values: &[f64], weight: impl Fn(usize) -> f64) -> Vec<f64> {
    let (rows, cumulative) = sorted_with_cumulative_weights(values, &weight);
    let of_all = weighted_median(
        rows.len(),
        |rank| values[rows[rank]],
        |rank| cumulative[rank],
    );
    let mut medians = vec![of_all; values.len()];
    for (gone, &row) in rows.iter().enumerate() {
        let value = |rank: usize| values[rows[rank + usize::from(rank >= gone)]];
        let rest = |rank: usize| {
            if rank < gone {
                cumulative[rank]
            } else {
                cumulative[rank + 1] - weight(row)
            }
        };
        medians[row] = if 2.0 * weight(row) > cumulative[rows.len() - 1] {
            f64::NAN
        } else {
            weighted_median(rows.len() - 1, value, rest)
        };
    }
    medians
}

fn modes_without_each(factor: &Factor, totals: &[f64], weight: impl Fn(usize) -> f64) -> Vec<f64> {
    let total: f64 = totals.iter().sum();
    let without = |(row, &code): (usize, &u32)| {
        let mut rest = totals.to_vec();
        match rest.get_mut(code as usize) {
            Some(_) if 2.0 * weight(row) > total => return f64::NAN,
            Some(of_level) => *of_level -= weight(row),
            None => {}
        }
        heaviest_level(&rest) as f64
    };
    factor.codes.iter().enumerate().map(without).collect()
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
