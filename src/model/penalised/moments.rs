//! Solves ridge and lasso regression from the moments of a training set.

use super::{Penalised, Penalty, Scaled};
use crate::linalg::{self, Basis, Matrix, Spectrum, column, view};
use crate::model::fit::Fit;
use crate::model::from_moments::FromMoments;
use crate::model::sufficient_stats::SufficientStats;
use crate::preprocess::{Encoder, scale_factors};

/// A penalised fit is taken to magnify errors in the moments by this factor. The penalty damps the worst directions,
/// and this allows for the rest.
const PENALISED_INFLATION: f64 = 1e4;

impl FromMoments for Penalised {
    fn solve(&self, encoder: &Encoder, summary: &SufficientStats) -> (Fit, f64) {
        let (moments, width) = (&summary.0[0], encoder.width());
        let factors = scale_factors(
            encoder,
            (0..width).map(|j| moments.scatter[(j, j)] / moments.count),
            self.scale,
        );
        let scaled_column = |j: usize, factor: f64| {
            column(&moments.scatter, j)
                .iter()
                .zip(&factors)
                .map(|(product, other)| product * other * factor)
                .collect::<Vec<_>>()
        };
        let scaled = Scaled {
            encoder,
            count: moments.count,
            centre: &moments.mean.as_slice()[..width],
            factors: &factors,
            target_mean: moments.mean[width],
            products: scaled_column(width, 1.0),
        };
        let fit = match self.penalty {
            Penalty::Lasso { .. } => self.lasso(&scaled, &|j| scaled_column(j, factors[j])),
            Penalty::Ridge => {
                let gram = Matrix::from_vec(
                    width,
                    width,
                    (0..width)
                        .flat_map(|j| scaled_column(j, factors[j]))
                        .collect(),
                );
                // In their own units, features may differ by more digits than ZᵀZ's eigenvalues resolve.
                let root = || {
                    let basis = Basis::new(&gram, width);
                    linalg::cross(
                        view(
                            &basis
                                .transform
                                .select_columns(&basis.kept().collect::<Vec<_>>()),
                        ),
                        view(&gram),
                    )
                };
                self.ridge(
                    &scaled,
                    if self.scale {
                        Spectrum::of_gram(&gram)
                    } else {
                        Spectrum::of_rows(&root())
                    },
                )
            }
        };

        (fit, PENALISED_INFLATION)
    }
}
