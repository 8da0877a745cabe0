//! The values that stand in for missing cells, which are learned from the training rows.

use crate::rows::{median, without_nan};

/// Returns the median of the values that are not missing, or 0 if all are missing.
pub fn imputed_number(values: &[f64]) -> f64 {
    let mut present = without_nan(values);
    if present.is_empty() {
        0.0
    } else {
        median(&mut present)
    }
}

/// Returns the level with the greatest count. A tie goes to the first level.
pub fn imputed_level(counts: &[usize]) -> usize {
    (0..counts.len())
        .rev()
        .max_by_key(|&level| counts[level])
        .unwrap_or(0)
}
