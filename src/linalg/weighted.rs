//! Means and moments of rows with weights. Where the weights are optional, `None` gives the unweighted result exactly.

use super::vector::{self, dot, sum_pairs};
use super::{Matrix, Moments, Vector, columns_mut, gram, view};

/// Returns the weighted mean, which for equal values is exactly that value.
pub fn mean(values: &[f64], weights: Option<&[f64]>) -> f64 {
    match (weights, values.first()) {
        (Some(weights), Some(&first)) => {
            first
                + sum_pairs(values, weights, |value, weight| weight * (value - first))
                    / weights.iter().sum::<f64>()
        }
        _ => vector::mean(values),
    }
}

/// Returns the weighted mean of the squares.
pub fn mean_square(values: &[f64], weights: Option<&[f64]>) -> f64 {
    match weights {
        Some(weights) => {
            sum_pairs(values, weights, |value, weight| weight * value * value)
                / weights.iter().sum::<f64>()
        }
        None => dot(values, values) / values.len() as f64,
    }
}

/// Subtracts each column's weighted mean, and returns the means.
pub fn centre(rows: &mut Matrix, weights: Option<&[f64]>) -> Vector {
    if weights.is_none() {
        return Moments::centre(rows);
    }
    let mut means = Vector::zeros(rows.ncols());
    for (column, centre) in columns_mut(rows).zip(means.as_mut_slice()) {
        *centre = mean(column, weights);
        for value in column {
            *value -= *centre;
        }
    }
    means
}

/// Multiplies each row of a column-major matrix by its factor.
pub fn scale_rows(values: &mut [f64], factors: &[f64]) {
    for column in values.chunks_exact_mut(factors.len().max(1)) {
        for (value, factor) in column.iter_mut().zip(factors) {
            *value *= factor;
        }
    }
}

/// Multiplies each row of a column-major matrix by the square root of its weight. Plain cross-products of such rows are
/// the weighted cross-products of the original ones.
pub fn scale_by_roots(values: &mut [f64], weights: Option<&[f64]>) {
    if let Some(weights) = weights {
        let roots: Vec<f64> = weights.iter().map(|weight| weight.sqrt()).collect();
        scale_rows(values, &roots);
    }
}

/// Returns the weighted moments of the rows. Their count is the sum of the weights.
pub fn moments(mut rows: Matrix, weights: Option<&[f64]>) -> Moments {
    let Some(count) = weights.map(|weights| weights.iter().sum()) else {
        return Moments::of(rows);
    };
    let mean = centre(&mut rows, weights);
    scale_by_roots(rows.as_mut_slice(), weights);
    Moments {
        count,
        mean,
        scatter: gram(view(&rows)),
        cancellation: 1.0,
    }
}

/// Returns the weights divided by their mean.
pub fn relative(weights: &[f64]) -> Vec<f64> {
    let mean = vector::mean(weights);
    weights.iter().map(|weight| weight / mean).collect()
}

/// Returns values whose plain mean is the weighted mean of `values`, and whose plain standard error is that of this
/// ratio estimator (Cochran 1977, section 6.3).
pub fn linearised(values: &[f64], weights: &[f64]) -> Vec<f64> {
    let mean = mean(values, Some(weights));
    values
        .iter()
        .zip(relative(weights))
        .map(|(value, weight)| mean + weight * (value - mean))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_weights_give_the_moments_of_copies() {
        let weighted = moments(Matrix::from_vec(2, 1, vec![1.0, 5.0]), Some(&[3.0, 1.0]));
        assert_eq!((weighted.count, weighted.mean[0]), (4.0, 2.0));
        assert!((weighted.scatter[0] - 12.0).abs() < 1e-12);
    }

    #[test]
    fn a_constant_column_has_no_scatter_at_all() {
        let weighted = moments(Matrix::from_element(3, 1, 0.1), Some(&[0.3, 0.7, 1.9]));
        assert_eq!(weighted.scatter[0], 0.0);
    }
}
