//! For two classes, most leave-one-out fits follow from an expansion about the fit to all rows.

use std::ops::Range;

use super::{FromWholeFit, Refit, TOLERANCE};
use crate::data::Sample;
use crate::linalg::vector::dot;
use crate::linalg::{self, Matrix, column, column_mut, view};
use crate::model::logistic::likelihood::{Block, ROWS};
use crate::parallel;

/// The leave-one-out shortcut declines a row unless 1 − leverage exceeds this.
const MIN_ONE_MINUS_LEVERAGE: f64 = 0.05;
/// The third derivatives are computed only for designs with at most this many columns.
const MAX_EXPANSION_WIDTH: usize = 120;
/// This many leave-one-out refits share each pass over the rows.
const REFITS_PER_BATCH: usize = 32;

impl FromWholeFit {
    /// For two classes, returns the third derivatives of the loss in coordinates where its Hessian is the identity.
    /// There is a row for each pair of coordinates, doubled where the two differ.
    fn third_derivatives(&self) -> &Matrix {
        parallel::once(&self.third_derivatives, || {
            let of_block = |_, block: &Block| {
                let mut whitened =
                    linalg::product(view(&block.design), view(&self.whole().basis.transform));
                let pairs = linalg::pair_products(&whitened);
                let probabilities = self.likelihood.probabilities(
                    linalg::product(view(&block.design), view(&self.coefficients)),
                    &block.labels,
                );
                for column in linalg::columns_mut(&mut whitened) {
                    for (value, (p, q)) in column.iter_mut().zip(
                        probabilities
                            .fitted
                            .iter()
                            .zip(probabilities.complement.iter()),
                    ) {
                        *value *= p * q * (q - p);
                    }
                }
                linalg::cross(view(&pairs), view(&whitened))
            };
            let mut third_derivatives = self.likelihood.sum(of_block, |a, b| a + b);
            for (pair, _) in linalg::pairs(self.likelihood.width())
                .enumerate()
                .filter(|(_, (i, j))| i != j)
            {
                third_derivatives.row_mut(pair).scale_mut(2.0);
            }
            third_derivatives
        })
    }

    /// Iterates on the expanded gradient without each row. Returns each row's change in the whitened coefficients, and
    /// the length of its last step. `solve` applies the inverse of the Hessian without a row, in place.
    fn expansion_steps(
        &self,
        whitened: &Matrix,
        scores: &[f64],
        iterations: usize,
        label: impl Fn(usize) -> i32,
        solve: impl Fn(usize, &mut [f64]),
    ) -> (Matrix, Vec<f64>) {
        let (whole, width) = (self.whole(), self.likelihood.width());
        let transform = &whole.basis.transform;
        let drift = linalg::cross(view(transform), view(&whole.state.negative_gradient));
        let mut moves = linalg::zeros(width, scores.len());
        let mut last_steps = vec![0.0; scores.len()];
        for iteration in 0..iterations {
            let mut negative_gradients = if iteration == 0 {
                moves.clone()
            } else {
                linalg::product(
                    view(self.third_derivatives()).transpose(),
                    view(&linalg::pair_products(&moves.transpose())).transpose(),
                )
            };
            for at in 0..scores.len() {
                let (row, moved, negative_gradient) = (
                    column(whitened, at),
                    column_mut(&mut moves, at),
                    column_mut(&mut negative_gradients, at),
                );
                let residual = f64::from(label(at) + 1) - probability(scores[at] + dot(row, moved));
                for j in 0..width {
                    negative_gradient[j] =
                        drift[j] - moved[j] - 0.5 * negative_gradient[j] - residual * row[j];
                }
                solve(at, negative_gradient);
                linalg::vector::add_scaled(moved, 1.0, negative_gradient);
                last_steps[at] = dot(negative_gradient, negative_gradient).sqrt();
            }
        }
        (moves, last_steps)
    }

    /// For two classes, returns each row's linear predictor under the fit without it. The gradient of the other rows is
    /// expanded to second order, which settles most rows of a large data set at once, and leaves the rest a step or
    /// two.
    pub(super) fn scores_without(&self, rows: Range<usize>) -> Vec<f64> {
        let (whole, width) = (self.whole(), self.likelihood.width());
        let transform = &whole.basis.transform;
        let locate = |at: usize| {
            (
                &self.likelihood.blocks[(rows.start + at) / ROWS],
                (rows.start + at) % ROWS,
            )
        };
        let design = Matrix::from_fn(width, rows.len(), |j, at| {
            locate(at).0.design[(locate(at).1, j)]
        });
        let whitened = linalg::cross(view(transform), view(&design));
        let mut scores = Vec::from(linalg::cross(view(&design), view(&self.coefficients)).data);
        let corrections = rank_one_corrections(&scores, &whitened);
        let solve = |at: usize, negative_gradient: &mut [f64]| {
            let row = column(&whitened, at);
            linalg::vector::add_scaled(
                negative_gradient,
                corrections[at] * dot(row, negative_gradient),
                row,
            );
        };
        let expands = width * width < self.likelihood.height() && width <= MAX_EXPANSION_WIDTH;
        let label = |at: usize| locate(at).0.labels[locate(at).1];
        let iterations = if expands { 3 } else { 1 };
        let (moves, last_steps) =
            self.expansion_steps(&whitened, &scores, iterations, label, solve);
        let mut unsettled = Vec::new();
        for at in 0..rows.len() {
            let (row, moved) = (column(&whitened, at), column(&moves, at));
            // No weight changes by more than the factor e^shift, which bounds the terms that were left out.
            let length = dot(moved, moved).sqrt();
            let (shift, magnified) = (whole.reach * length, 1.0 + corrections[at] * dot(row, row));
            let error = dot(row, row).sqrt()
                * magnified
                * shift.exp()
                * shift
                * (shift * length / 6.0 + last_steps[at]);
            scores[at] += dot(row, moved);
            if !expands || error > TOLERANCE {
                unsettled.push((
                    at,
                    Sample::Without(vec![(rows.start + at) as u32]),
                    shift.exp_m1() * magnified,
                ));
            }
        }
        for batch in unsettled.chunks(REFITS_PER_BATCH) {
            let runs = batch.iter().map(|&(at, ref sample, rate)| {
                let solve = move |negative_gradient: &[f64]| {
                    let mut step =
                        transform.tr_mul(&Matrix::from_column_slice(width, 1, negative_gradient));
                    solve(at, step.as_mut_slice());
                    Vec::from((transform * step).data)
                };
                let coefficients = (&self.coefficients + transform * moves.column(at))
                    .as_slice()
                    .to_vec();
                rate.is_finite().then(|| Refit {
                    sample,
                    coefficients,
                    solve: Box::new(solve),
                    last: f64::INFINITY,
                    rate: Some(rate),
                })
            });
            for (&(at, ..), coefficients) in batch.iter().zip(self.converge(runs.collect())) {
                scores[at] = coefficients.map_or(f64::NAN, |coefficients| {
                    dot(&coefficients, column(&design, at))
                });
            }
        }
        scores
    }
}

fn probability(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

/// Leaving a row out takes a term of rank one from the Hessian. This returns each row's Sherman-Morrison factor, which
/// inverts what remains, or NaN if the row's leverage is too high.
fn rank_one_corrections(scores: &[f64], whitened: &Matrix) -> Vec<f64> {
    (0..scores.len())
        .map(|at| {
            let weight = probability(scores[at]) * probability(-scores[at]);
            let one_minus_leverage = 1.0 - weight * dot(column(whitened, at), column(whitened, at));
            if one_minus_leverage > MIN_ONE_MINUS_LEVERAGE {
                weight / one_minus_leverage
            } else {
                f64::NAN
            }
        })
        .collect()
}
