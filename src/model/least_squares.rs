//! This module fits least squares. Nested sets of columns, such as all degrees of a polynomial, share one
//! factorisation.

use std::ops::Range;

use super::affine::{Affine, Details, Link, Smoother};
use super::conditioning::{self, Conditioned};
use super::fit::{Fit, Fitter, fit_each};
use super::from_moments::{FromMoments, fit_with_shortcut};
use super::sparse::FullRank;
use super::sufficient_stats::{SufficientStats, TOLERATED_GROWTH, TrainingStats};
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot, vectorised};
use crate::linalg::weighted;
use crate::linalg::{self, Basis, Matrix, Standing, column, view};
use crate::preprocess::{Encoder, Monomial, has_many_levels};

/// Removing a row lowers the rank unless 1 − leverage exceeds this.
const RANK_LOSS: f64 = 1e-9;
/// The leave-one-out shortcut declines a row unless 1 − leverage exceeds this.
pub const MIN_ONE_MINUS_LEVERAGE: f64 = 1e-4;
/// With ill-conditioned columns, 1 − leverage must also exceed the basis's inflation times this.
const MIN_DIVISOR_PER_INFLATION: f64 = 1e-6;

pub struct LeastSquares;

impl Fitter for LeastSquares {
    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        if let Some(design) = FullRank::new(training, columns)? {
            return Ok(design.least_squares(training));
        }
        if !conditioning::is_wide(training, columns)? {
            return Ok(fit_narrow(training, columns, &[columns.len()]));
        }
        Ok(match conditioning::wide(training, columns) {
            Err(reason) => Fit::failed(reason, 1),
            Ok(Conditioned {
                training,
                basis,
                warnings,
            }) => {
                // The directions come from these very rows, so they serve no other sample.
                let solver = Nested {
                    sizes: vec![training.encoder.width()],
                    terms: vec![columns.len()],
                    basis,
                };
                Fit {
                    warnings,
                    ..solver.solve(&training.encoder, &training.summary).0
                }
            }
        })
    }

    fn fit_nested(&self, training: &Dataset, columns: &[Monomial], sizes: &[usize]) -> Result<Fit> {
        let columns = &columns[..sizes.iter().copied().max().unwrap_or(0)];
        if has_many_levels(columns) || conditioning::is_wide(training, columns)? {
            fit_each(self, training, columns, sizes)
        } else {
            Ok(fit_narrow(training, columns, sizes))
        }
    }
}

fn fit_narrow(training: &Dataset, columns: &[Monomial], sizes: &[usize]) -> Fit {
    let Conditioned {
        training,
        basis,
        warnings,
    } = conditioning::narrow(training, columns);
    Fit {
        warnings,
        ..fit_with_shortcut(
            Nested {
                sizes: sizes.to_vec(),
                terms: sizes.to_vec(),
                basis,
            },
            training,
        )
    }
}

struct Nested {
    /// Each candidate has this many encoded columns.
    sizes: Vec<usize>,
    /// Each candidate has this many monomials.
    terms: Vec<usize>,
    /// This basis was computed from all training rows.
    basis: Basis,
}

impl Nested {
    /// Yields the candidates that have exactly `size` columns.
    fn of_size(&self, size: usize) -> impl Iterator<Item = usize> {
        (0..self.sizes.len()).filter(move |&candidate| self.sizes[candidate] == size)
    }
}

impl FromMoments for Nested {
    fn solve(&self, encoder: &Encoder, summary: &SufficientStats) -> (Fit, f64) {
        let (moments, width) = (&summary.0[0], encoder.width());
        let basis = Basis::new(&moments.scatter, width);
        let mut weights = linalg::zeros(width, self.sizes.len());
        let mut partial_weights = vec![0.0; width];
        for j in 0..width {
            if basis.standing[j] == Standing::Kept {
                add_scaled(
                    &mut partial_weights,
                    dot(basis.direction(j), column(&moments.scatter, width)),
                    basis.direction(j),
                );
            }
            for candidate in self.of_size(j + 1) {
                linalg::column_mut(&mut weights, candidate).copy_from_slice(&partial_weights);
            }
        }
        let shrinkage = Matrix::from_fn(width, self.sizes.len(), |j, candidate| {
            f64::from(j < self.sizes[candidate] && basis.standing[j] == Standing::Kept)
        });
        let details = |(candidate, &terms): (usize, &usize)| Details {
            terms,
            degrees_of_freedom: Some(1.0 + shrinkage.column(candidate).sum()),
            penalised: false,
        };
        let centre = &moments.mean.as_slice()[..width];
        let predictor = Affine {
            details: self.terms.iter().enumerate().map(details).collect(),
            smoother: Some(Smoother {
                centre: centre.to_vec(),
                directions: basis.transform,
                shrinkage,
            }),
            ..Affine::through(
                encoder,
                centre,
                std::iter::repeat(moments.mean[width]),
                weights,
                Link::Identity,
            )
        };
        (Fit::new(predictor, self.sizes.len()), basis.inflation)
    }

    fn orthonormal_design(&self, whole: &TrainingStats) -> Option<(Matrix, Vec<usize>)> {
        if whole.data.weights.is_some() || self.basis.inflation > TOLERATED_GROWTH {
            return None;
        }
        let mut design = whole.encoder.matrix(&whole.data);
        linalg::shift_columns(
            &mut design,
            whole.summary.0[0].mean.iter().map(|centre| -centre),
        );
        let kept: Vec<usize> = self.basis.kept().collect();
        let constant =
            Matrix::from_element(design.nrows(), 1, (design.nrows() as f64).sqrt().recip());
        let columns = linalg::product(
            view(&design),
            view(&self.basis.transform.select_columns(&kept)),
        );
        let size = |&size: &usize| 1 + kept.partition_point(|&j| j < size);
        Some((
            linalg::beside(vec![constant, columns]),
            self.sizes.iter().map(size).collect(),
        ))
    }

    /// Leaving a row out moves the weights by (XᵀX)⁻¹x times its residual over 1 − leverage.
    fn coefficients_without_each(
        &self,
        whole: &TrainingStats,
        summary: &SufficientStats,
        fit: &Fit,
    ) -> Option<Matrix> {
        let (TrainingStats { encoder, data, .. }, moments) = (whole, &summary.0[0]);
        let (target, coefficients, width) = (
            data.target.numbers()?,
            fit.predictor.coefficients(0)?,
            encoder.width(),
        );
        let (basis, centre) = (
            Basis::new(&moments.scatter, width),
            &moments.mean.as_slice()[..width],
        );
        let effects = coefficient_effects(encoder, &basis, centre, moments.count);
        let of_block = |rows: Range<usize>| {
            let mut design = encoder.encode(data, rows.clone().into());
            linalg::shift_columns(&mut design, centre.iter().map(|centre| -centre));
            let mut orthonormal =
                linalg::product_with_room(view(&design), view(&basis.transform), 1);
            let mut residuals: Vec<f64> = target[rows.clone()]
                .iter()
                .map(|value| value - moments.mean[width])
                .collect();
            let weights = data
                .weights_of(rows.clone().into())
                .unwrap_or_else(|| vec![1.0; rows.len()]);
            let mut one_minus_leverage: Vec<f64> = weights
                .iter()
                .map(|weight| 1.0 - weight / moments.count)
                .collect();
            for (j, values) in (0..width).map(|j| (j, column(&orthonormal, j))) {
                add_scaled(
                    &mut residuals,
                    -dot(basis.direction(j), column(&moments.scatter, width)),
                    values,
                );
                for ((one_minus_leverage, value), weight) in
                    one_minus_leverage.iter_mut().zip(values).zip(&weights)
                {
                    *one_minus_leverage -= weight * value * value;
                }
            }
            weighted::scale_rows(&mut residuals, &weights);
            for (residual, divisor) in residuals.iter_mut().zip(one_minus_leverage) {
                *residual /= if divisor > RANK_LOSS {
                    -divisor
                } else {
                    f64::NAN
                };
            }
            orthonormal.column_mut(width).fill(1.0);
            for values in linalg::columns_mut(&mut orthonormal) {
                for (value, residual) in values.iter_mut().zip(&residuals) {
                    *value *= residual;
                }
            }
            let mut moved = linalg::product(
                view(&orthonormal),
                linalg::view_of(&effects, coefficients.len(), width + 1).transpose(),
            );
            linalg::shift_columns(&mut moved, coefficients.iter().copied());
            moved
        };
        Some(linalg::stack(crate::parallel::map_blocks(
            data.height(),
            4 * crate::preprocess::BLOCK,
            of_block,
        )))
    }

    /// Leaving a row out divides its residual by 1 − leverage. With weights, this holds for the rows multiplied by the
    /// roots of their weights.
    fn leave_one_out(&self, whole: &TrainingStats, rows: Range<usize>) -> Option<Matrix> {
        let (moments, width) = (&whole.summary.0[0], whole.encoder.width());
        let mut target = whole.data.target.numbers()?[rows.clone()].to_vec();
        let weights = whole.data.weights_of(rows.clone().into());
        let mut design = whole.encoder.encode(&whole.data, rows.clone().into());
        linalg::shift_columns(&mut design, moments.mean.iter().map(|centre| -centre));
        let mut predictions = linalg::zeros(rows.len(), self.sizes.len());
        let mut residuals: Vec<f64> = target
            .iter()
            .map(|value| value - moments.mean[width])
            .collect();
        for values in [design.as_mut_slice(), &mut target, &mut residuals] {
            weighted::scale_by_roots(values, weights.as_deref());
        }
        // A target that dwarfs the rest would leave its trace in the rounding errors.
        let dwarfs = |residual: &f64| residual * residual > 0.5 * moments.scatter[(width, width)];
        let mut one_minus_leverage: Vec<f64> = residuals
            .iter()
            .enumerate()
            .map(|(row, residual)| {
                if dwarfs(residual) {
                    0.0
                } else {
                    1.0 - weights.as_ref().map_or(1.0, |weights| weights[row]) / moments.count
                }
            })
            .collect();
        let least_divisor =
            (self.basis.inflation * MIN_DIVISOR_PER_INFLATION).max(MIN_ONE_MINUS_LEVERAGE);
        vectorised(
            #[inline(always)]
            || {
                let orthonormal = linalg::product(view(&design), view(&self.basis.transform));
                for size in 0..=width {
                    if let Some(j) = size.checked_sub(1) {
                        let values = column(&orthonormal, j);
                        add_scaled(
                            &mut residuals,
                            -dot(self.basis.direction(j), column(&moments.scatter, width)),
                            values,
                        );
                        one_minus_leverage.iter_mut().zip(values).for_each(
                            |(one_minus_leverage, value)| *one_minus_leverage -= value * value,
                        );
                    }
                    for candidate in self.of_size(size) {
                        for (((out, actual), residual), &one_minus_leverage) in
                            linalg::column_mut(&mut predictions, candidate)
                                .iter_mut()
                                .zip(&target)
                                .zip(&residuals)
                                .zip(&one_minus_leverage)
                        {
                            *out = if one_minus_leverage > least_divisor {
                                actual - residual / one_minus_leverage
                            } else {
                                f64::NAN
                            };
                        }
                    }
                }
            },
        );
        if let Some(weights) = weights {
            let factors: Vec<f64> = weights.iter().map(|weight| weight.sqrt().recip()).collect();
            weighted::scale_rows(predictions.as_mut_slice(), &factors);
        }
        Some(predictions)
    }
}

/// Returns what each orthonormal column, and then the mean of `count` rows, adds to the coefficients.
fn coefficient_effects(encoder: &Encoder, basis: &Basis, centre: &[f64], count: f64) -> Vec<f64> {
    let width = encoder.width();
    let effects = (0..width)
        .map(|j| column(&basis.transform, j))
        .flat_map(|direction| encoder.coefficients(-dot(direction, centre), direction));
    effects
        .chain(encoder.coefficients(count.recip(), &vec![0.0; width]))
        .collect()
}
