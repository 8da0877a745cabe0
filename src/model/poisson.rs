//! This module fits Poisson regression with a log link.

use super::affine::{Affine, Details, Link};
use super::conditioning::{self, Whitened};
use super::failure::FitFailure;
use super::fit::{Fit, Fitter};
use super::newton::{Objective, Optimum, State, maximise};
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::vector::{exp, extremes, sum_of, vectorised};
use crate::linalg::{self, Matrix, view, view_of};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial};
use crate::rows::Rows;

/// The design is stored in blocks of this many rows, each of which stays in the cache while it is used.
const BLOCK_ROWS: usize = 512;
/// A thread takes this many blocks at a time.
const BLOCKS_PER_TASK: usize = 8;

const NOT_COUNTS: FitFailure = FitFailure::Other {
    cause: "the target has values that are not counts",
    remedy: "use -m linear",
};

pub struct Poisson;

impl Fitter for Poisson {
    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        let are_counts = |values: &&[f64]| values.iter().all(|&value| value >= 0.0);
        let Some(counts) = training.target.numbers().filter(are_counts) else {
            return Ok(Fit::failed(NOT_COUNTS, 1));
        };
        let Whitened {
            encoder,
            mut warnings,
            ..
        } = match conditioning::whitened(training, columns)? {
            Ok(whitened) => whitened,
            Err(reason) => return Ok(Fit::failed(reason, 1)),
        };
        let (likelihood, width) = (Likelihood::new(training, counts, &encoder), encoder.width());
        let Optimum {
            coefficients,
            state,
            diverged,
        } = maximise(&likelihood, linalg::zeros(width + 1, 1));
        if !state.loss.is_finite() {
            return Ok(Fit::failed(FitFailure::OutOfRange, 1));
        }
        warnings.extend(diverged.then_some(FitWarning::VanishingRate));
        let predictor = Affine {
            encoder,
            weights: coefficients.rows(0, width).into_owned(),
            intercepts: vec![likelihood.log_rate + coefficients[width]],
            link: Link::Log,
            details: vec![Details {
                terms: columns.len(),
                degrees_of_freedom: Some(coefficients.len() as f64),
                // Equal counts can give an exact 0, which is an estimate if no column was left out.
                penalised: width == columns.len(),
            }],
            smoother: None,
        };
        Ok(Fit {
            warnings,
            ..Fit::new(predictor, 1)
        })
    }
}

/// The counts, the exposures and the weights are each scaled to a mean of 1. The tolerances then hold in any units,
/// and coefficients of 0 give the fit without features.
struct Likelihood {
    blocks: Vec<Block>,
    rows: f64,
    /// The log of the mean count over the mean exposure is the part of the intercept that the scaling took away.
    log_rate: f64,
}

/// A block holds consecutive rows of a design whose last column is ones.
struct Block {
    design: Matrix,
    counts: Vec<f64>,
    offsets: Vec<f64>,
    weights: Vec<f64>,
}

impl Likelihood {
    fn new(data: &Dataset, counts: &[f64], encoder: &Encoder) -> Self {
        let rows = data.height() as f64;
        let mean_count = Some(data.mean(counts))
            .filter(|&mean| mean > 0.0)
            .unwrap_or(1.0);
        let (mean_weight, log_exposure) = (data.total_weight() / rows, log_mean_exposure(data));
        let block = |range: std::ops::Range<usize>| {
            let rows = Rows::from(range);
            let mut design = encoder.encode_with_room(data, rows, 1);
            design.column_mut(encoder.width()).fill(1.0);
            let offset = |row: usize| data.offset.as_ref().map_or(0.0, |offset| offset[row]);
            let weight = |row: usize| data.weights.as_ref().map_or(1.0, |weights| weights[row]);
            Block {
                design,
                counts: rows.iter().map(|row| counts[row] / mean_count).collect(),
                offsets: rows.iter().map(|row| offset(row) - log_exposure).collect(),
                weights: rows.iter().map(|row| weight(row) / mean_weight).collect(),
            }
        };
        Self {
            blocks: parallel::map_blocks(data.height(), BLOCK_ROWS, block),
            rows,
            log_rate: mean_count.ln() - log_exposure,
        }
    }
}

/// Returns the log of the mean of e to the offset, which is computed so that it cannot overflow.
fn log_mean_exposure(data: &Dataset) -> f64 {
    let Some(offsets) = &data.offset else {
        return 0.0;
    };
    let (_, largest) = extremes(offsets);
    let exposures: Vec<f64> = offsets.iter().map(|offset| exp(offset - largest)).collect();
    largest + data.mean(&exposures).ln()
}

impl Objective for Likelihood {
    fn state(&self, coefficients: &Matrix) -> State {
        let of_task = |task: std::ops::Range<usize>| {
            let first = self.blocks[task.start].state(coefficients);
            self.blocks[task][1..]
                .iter()
                .fold(first, |sum, block| sum.plus(block.state(coefficients)))
        };
        parallel::reduce(self.blocks.len(), BLOCKS_PER_TASK, of_task, State::plus)
    }

    fn rows(&self) -> f64 {
        self.rows
    }
}

impl Block {
    /// A row with count y, linear predictor η and mean μ has the loss μ − yη, the residual y − μ and the curvature μ.
    fn state(&self, coefficients: &Matrix) -> State {
        let scores = linalg::product(view(&self.design), view(coefficients));
        let rows = self.counts.len();
        let [scores, counts, offsets, weights] = [
            scores.as_slice(),
            &self.counts,
            &self.offsets,
            &self.weights,
        ];
        vectorised(
            #[inline(always)]
            || {
                let (scores, counts) = (&scores[..rows], &counts[..rows]);
                let (offsets, weights) = (&offsets[..rows], &weights[..rows]);
                let (mut losses, mut residuals, mut curvatures) =
                    (vec![0.0; rows], vec![0.0; rows], vec![0.0; rows]);
                for row in 0..rows {
                    let score = scores[row] + offsets[row];
                    let mean = exp(score);
                    losses[row] = weights[row] * (mean - counts[row] * score);
                    residuals[row] = weights[row] * (counts[row] - mean);
                    curvatures[row] = weights[row] * mean;
                }
                let weighted = linalg::scaled_by_roots(&self.design, &mut curvatures);
                State {
                    loss: sum_of(&losses, |loss| loss),
                    negative_gradient: linalg::cross(
                        view(&self.design),
                        view_of(&residuals, rows, 1),
                    ),
                    hessian: linalg::gram(view(&weighted)),
                }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Problem, Request};
    use crate::diagnostics::Diagnostics;
    use crate::input::{ReadOptions, Source};
    use crate::preprocess::{Expansion, expand};

    #[test]
    fn whole_weights_give_the_fit_of_that_many_copies() {
        let text = "x,t,y\n1,2,0\n2,1,3\n3,4,2\n4,1,7\n5,3,4\n";
        let diagnostics = &mut Diagnostics::default();
        let source = Source::from_bytes(text.into(), &ReadOptions::default(), diagnostics).unwrap();
        let request = Request {
            target: "y".into(),
            features: vec!["x + offset(log(t))".into()],
            ..Request::default()
        };
        let Problem {
            data, feature_sets, ..
        } = Problem::prepare(source, &request, diagnostics).unwrap();
        let expansion = Expansion {
            degree: 1,
            interactions: false,
            all_levels: false,
        };
        let (columns, _) = expand(&feature_sets[0], &data.variables, expansion).unwrap();
        let copies = data.take(Rows::List(&[0, 0, 0, 1, 3, 3, 4]));
        let weighted = Dataset {
            weights: Some(vec![3.0, 1.0, 0.0, 2.0, 1.0].into()),
            ..data
        };
        let [expected, found] = [copies, weighted].map(|data| {
            let fit = Poisson.fit(&data, &columns).unwrap();
            fit.predictor.coefficients(0).unwrap()
        });
        for (expected, found) in expected.iter().zip(found) {
            assert!((expected - found).abs() < 1e-9, "{found} is not {expected}");
        }
    }
}
