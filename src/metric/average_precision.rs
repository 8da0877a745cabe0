//! Computes the average precision: the mean, over the positive rows, of the precision at that row's probability.

use super::auc::{RELATIVE_TIE, odds};
use crate::rows::ascending;

/// Returns the average precision plus each row's influence on it. It is NaN unless the rows have both classes.
pub(super) fn by_row(codes: &[u32], predicted: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
    let rows = codes.len();
    if !codes.contains(&0) || !codes.contains(&1) || predicted.iter().any(|value| value.is_nan()) {
        return vec![f64::NAN; rows];
    }
    let scores = odds(predicted, rows, 1);
    let order = ascending(&scores);
    let is_tie = |&low: &u32, &high: &u32| {
        scores[high as usize] <= scores[low as usize] * (1.0 + RELATIVE_TIE)
    };
    let ties: Vec<&[u32]> = order.chunk_by(is_tie).collect();

    // Each step down the ranking has a precision, and a share of positives among all the rows called so far.
    let (mut called, mut positives, mut area) = (0.0, 0.0, 0.0);
    let mut steps = Vec::with_capacity(ties.len());
    for tie in ties.iter().rev() {
        let mut gained = 0.0;
        for &row in *tie {
            let weight = weights.map_or(1.0, |weights| weights[row as usize]);
            called += weight;
            gained += weight * f64::from(codes[row as usize]);
        }
        positives += gained;
        area += gained * positives / called;
        steps.push((positives / called, gained / called));
    }
    area /= positives;

    // A row counts in the precision of every positive row that does not outrank it.
    let (mut values, mut by_class) = (vec![0.0; rows], [0.0; 2]);
    for (tie, &(precision, share)) in ties.iter().zip(steps.iter().rev()) {
        by_class[0] -= share * precision;
        by_class[1] += share * (1.0 - precision);
        for &row in *tie {
            let code = codes[row as usize];
            let influence = f64::from(code) * (precision - area) + by_class[code as usize];
            values[row as usize] = area + influence * called / positives;
        }
    }
    values
}
