//! Centres and scales a design by the means and standard deviations of its training rows.

use super::{Encoder, Monomial, Powers};
use crate::data::Dataset;

use crate::linalg::{self, Matrix, Vector, weighted};

/// Sums of squares of values below this magnitude cannot overflow.
const LARGEST_VALUE: f64 = 1e140;

/// Returns the factor that gives each literal column variance 1 (divisor n), or without `scale` the data's own units.
/// A constant column gets 0.
pub fn scale_factors(
    encoder: &Encoder,
    variances: impl Iterator<Item = f64>,
    scale: bool,
) -> Vec<f64> {
    let units = if scale { Vec::new() } else { encoder.units() };
    variances
        .enumerate()
        .map(|(j, variance)| {
            if variance > 0.0 {
                units
                    .get(j)
                    .copied()
                    .unwrap_or_else(|| variance.sqrt().recip())
            } else {
                0.0
            }
        })
        .collect()
}

/// A whole design of literal columns, centred and scaled by their weighted means and standard deviations.
pub struct Standardised {
    pub encoder: Encoder,
    pub rows: Matrix,
    pub centre: Vector,
    pub factors: Vec<f64>,
}

impl Standardised {
    pub fn new(data: &Dataset, columns: &[Monomial], scale: bool) -> Self {
        let encoder = Encoder::learn(data, columns, Powers::Literal);
        let mut rows = encoder.matrix(data);
        let weights = data.weights.as_deref();
        let centre = weighted::centre(&mut rows, weights);
        let variances = (0..columns.len())
            .map(|j| linalg::column(&rows, j))
            .map(|column| weighted::mean_square(column, weights));
        let factors = scale_factors(&encoder, variances, scale);
        for (column, factor) in linalg::columns_mut(&mut rows).zip(&factors) {
            for value in column {
                *value *= factor;
            }
        }
        Self {
            encoder,
            rows,
            centre,
            factors,
        }
    }

    /// Whether the design's sums of squares stay finite. Only unscaled features can be too large for that.
    pub fn is_in_range(&self) -> bool {
        self.rows.iter().all(|value| value.abs() < LARGEST_VALUE)
    }
}
