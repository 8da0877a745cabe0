//! The values that stand in for missing cells, which are learned from the training rows.

use crate::rows::{median, without_nan};

/// The median of the cells that are there.
pub fn imputed_number(values: &[f64]) -> f64 {
    let mut present = without_nan(values);
    if present.is_empty() {
        0.0
    } else {
        median(&mut present)
    }
}

/// The commonest level, from each one's count; of equally common levels, the first.
pub fn imputed_level(counts: &[usize]) -> usize {
    (0..counts.len())
        .rev()
        .max_by_key(|&level| counts[level])
        .unwrap_or(0)
}
