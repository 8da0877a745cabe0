//! This module fits Poisson regression with a log link.

use std::iter::once;

use super::affine::{Details, Link};
use super::conditioning::{self, Whitened};
use super::failure::FitFailure;
use super::family::{Family, RowDerivatives, relative_weights, single_output};
use super::fit::{Fit, Fitter};
use super::newton::{Objective, Optimum, State, maximise};
use super::sparse::FullRank;
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::vector::{exp, extremes, sum_of, vectorised};
use crate::linalg::{self, Matrix, view};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial};

/// The design is stored in blocks of this many rows, each of which stays in the cache while it is used.
const BLOCK_ROWS: usize = 480;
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
        let family = Counts::new(training, counts);
        if let Some(design) = FullRank::new(training, columns)? {
            return Ok(design.maximum_likelihood(&family, FitWarning::VanishingRate));
        }
        let Whitened {
            encoder,
            mut warnings,
            ..
        } = match conditioning::whitened(training, columns)? {
            Ok(whitened) => whitened,
            Err(reason) => return Ok(Fit::failed(reason, 1)),
        };
        let (likelihood, width) = (
            Likelihood::new(training, &family, &encoder),
            encoder.width(),
        );
        let Optimum {
            coefficients,
            state,
            diverged,
        } = maximise(&likelihood, family.start(width + 1));
        if !state.loss.is_finite() {
            return Ok(Fit::failed(FitFailure::OutOfRange, 1));
        }
        warnings.extend(diverged.then_some(FitWarning::VanishingRate));
        let details = Details {
            terms: columns.len(),
            degrees_of_freedom: Some(coefficients.len() as f64),
            // Equal counts can give an exact 0, which is an estimate if no column was left out.
            penalised: width == columns.len(),
        };
        let predictor = family.predictor(
            &encoder,
            &vec![0.0; width],
            &mut once(coefficients),
            details,
        );
        Ok(Fit {
            warnings,
            ..Fit::new(predictor, 1)
        })
    }
}

/// The counts, the exposures and the weights are each scaled to a mean of 1. The tolerances then hold in any units,
/// and coefficients of 0 give the fit without features.
struct Counts {
    counts: Vec<f64>,
    offsets: Vec<f64>,
    weights: Vec<f64>,
    /// The log of the mean count over the mean exposure is the part of the intercept that the scaling took away.
    log_rate: f64,
}

impl Counts {
    fn new(data: &Dataset, counts: &[f64]) -> Self {
        let mean_count = Some(data.mean(counts))
            .filter(|&mean| mean > 0.0)
            .unwrap_or(1.0);
        let log_exposure = log_mean_exposure(data);
        let offset = |row: usize| data.offset.as_ref().map_or(0.0, |offset| offset[row]);
        Self {
            counts: counts.iter().map(|count| count / mean_count).collect(),
            offsets: (0..data.height())
                .map(|row| offset(row) - log_exposure)
                .collect(),
            weights: relative_weights(data),
            log_rate: mean_count.ln() - log_exposure,
        }
    }

    /// Takes the scores of the rows from `first` on. A row with count y, linear predictor η and mean μ has the loss
    /// μ − yη, the residual y − μ and the curvature μ.
    fn derivatives_from(&self, first: usize, scores: &[f64]) -> RowDerivatives {
        let rows = scores.len();
        vectorised(
            #[inline(always)]
            || {
                let (counts, offsets) = (
                    &self.counts[first..][..rows],
                    &self.offsets[first..][..rows],
                );
                let weights = &self.weights[first..][..rows];
                let (mut losses, mut residuals, mut curvatures) =
                    (vec![0.0; rows], vec![0.0; rows], vec![0.0; rows]);
                for row in 0..rows {
                    let score = scores[row] + offsets[row];
                    let mean = exp(score);
                    losses[row] = weights[row] * (mean - counts[row] * score);
                    residuals[row] = weights[row] * (counts[row] - mean);
                    curvatures[row] = weights[row] * mean;
                }
                RowDerivatives {
                    loss: sum_of(&losses, |loss| loss),
                    residuals: Matrix::from_vec(rows, 1, residuals),
                    curvatures: Matrix::from_vec(rows, 1, curvatures),
                    couplings: None,
                }
            },
        )
    }
}

impl Family for Counts {
    fn derivatives(&self, scores: Matrix) -> RowDerivatives {
        self.derivatives_from(0, scores.as_slice())
    }

    fn start(&self, width: usize) -> Matrix {
        linalg::zeros(width, 1)
    }

    fn outputs(&self, coefficients: &Matrix) -> (Matrix, Vec<f64>) {
        single_output(coefficients, self.log_rate)
    }

    fn link(&self) -> Link {
        Link::Log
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

/// The likelihood holds a dense design in blocks of consecutive rows, whose last column is ones.
struct Likelihood<'a> {
    family: &'a Counts,
    blocks: Vec<Matrix>,
}

impl<'a> Likelihood<'a> {
    fn new(data: &Dataset, family: &'a Counts, encoder: &Encoder) -> Self {
        let block = |rows: std::ops::Range<usize>| {
            let mut design = encoder.encode_with_room(data, rows.into(), 1);
            design.column_mut(encoder.width()).fill(1.0);
            design
        };
        Self {
            family,
            blocks: parallel::map_blocks(data.height(), BLOCK_ROWS, block),
        }
    }

    fn state_of(&self, index: usize, coefficients: &Matrix) -> State {
        let design = &self.blocks[index];
        let scores = linalg::product(view(design), view(coefficients));
        let mut rows = self
            .family
            .derivatives_from(index * BLOCK_ROWS, scores.as_slice());
        let weighted = vectorised(
            #[inline(always)]
            || linalg::scaled_by_roots(design, rows.curvatures.as_mut_slice()),
        );
        State {
            loss: rows.loss,
            negative_gradient: linalg::cross(view(design), view(&rows.residuals)),
            hessian: linalg::gram(view(&weighted)),
        }
    }
}

impl Objective for Likelihood<'_> {
    type Hessian = Matrix;

    fn state(&self, coefficients: &Matrix) -> State {
        let of_task = |task: std::ops::Range<usize>| {
            let states = task.map(|index| self.state_of(index, coefficients));
            states.reduce(State::plus).expect("a task has a block")
        };
        parallel::reduce(self.blocks.len(), BLOCKS_PER_TASK, of_task, State::plus)
    }

    fn step(&self, state: &State) -> (Vec<f64>, bool) {
        state.newton_step()
    }

    fn rows(&self) -> f64 {
        self.family.counts.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Problem, Request};
    use crate::diagnostics::Diagnostics;
    use crate::input::{ReadOptions, Source};
    use crate::preprocess::{Expansion, expand};
    use crate::rows::Rows;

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
