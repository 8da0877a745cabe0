//! Computes the log loss of rows with weights.
//!
//! The unweighted loss takes one logarithm of a product over many rows, which weights do not allow.

use crate::linalg::Matrix;

/// Returns the weighted sum of the rows' log losses. `scores` has a column for each free class, and the label −1 stands
/// for the reference class, whose score is 0.
pub fn weighted_loss(scores: &Matrix, labels: &[i32], weights: &[f64], has_reference: bool) -> f64 {
    let mut loss = 0.0;
    for (row, (&label, weight)) in labels.iter().zip(weights).enumerate() {
        let of_row = (0..scores.ncols())
            .map(|class| scores[(row, class)])
            .chain(has_reference.then_some(0.0));
        let largest = of_row.clone().fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = of_row.map(|score| (score - largest).exp()).sum();
        let actual = usize::try_from(label).map_or(0.0, |class| scores[(row, class)]);
        loss += weight * (largest - actual + total.ln());
    }
    loss
}
