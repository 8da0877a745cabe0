//! Refits start from the fit to all rows and keep its curvature, so that many run at once as matrix products.
//!
//! A finite optimum is unique, so where the iteration converges, its start cannot show. Where it does not, as with
//! separated classes or a lost level, the shortcut declines.

mod leave_one_out;

use std::ops::Range;
use std::sync::OnceLock;

use super::Layout;
use super::likelihood::{Block, Likelihood, ROWS, State};
use crate::data::Sample;
use crate::linalg::vector::{dot, extremes};
use crate::linalg::{self, Basis, Matrix, view};
use crate::model::affine::softmax;
use crate::model::fit::{Fit, Shortcut};
use crate::parallel;

/// A refit may leave this much error in a linear predictor.
const TOLERANCE: f64 = 1e-9;
/// A refit is abandoned when a step is at least this share of the one before.
const MAX_STEP_RATIO: f64 = 0.6;

pub struct FromWholeFit {
    likelihood: Likelihood,
    layout: Layout,
    coefficients: Matrix,
    earlier: State,
    whole: OnceLock<Whole>,
    third_derivatives: OnceLock<Matrix>,
}

struct Whole {
    state: State,
    basis: Basis,
    /// No score moves by more than this times a step's length in the Hessian's metric.
    reach: f64,
}

type Solve<'a> = dyn Fn(&[f64]) -> Vec<f64> + Send + Sync + 'a;

/// This is a refit that has not yet converged.
struct Refit<'a> {
    sample: &'a Sample,
    coefficients: Vec<f64>,
    /// This applies the inverse of the sample's Hessian at the fit to all rows.
    solve: Box<Solve<'a>>,
    /// This is the length of the last step, or infinity if none was taken.
    last: f64,
    /// This bounds the ratio of successive steps, if a bound is known.
    rate: Option<f64>,
}

impl FromWholeFit {
    pub fn new(
        likelihood: Likelihood,
        layout: Layout,
        coefficients: Matrix,
        earlier: State,
    ) -> Self {
        Self {
            likelihood,
            layout,
            coefficients,
            earlier,
            whole: OnceLock::new(),
            third_derivatives: OnceLock::new(),
        }
    }

    fn whole(&self) -> &Whole {
        parallel::once(&self.whole, || {
            let state = State {
                hessian: self.earlier.hessian.clone(),
                ..self.likelihood.at(&self.coefficients, false)
            };
            let basis = Basis::new(&state.hessian, self.coefficients.len());
            let width = self.likelihood.width();
            let root = |class: usize| {
                let covariance = linalg::gram(
                    view(&basis.transform)
                        .subrows(class * width, width)
                        .transpose(),
                );
                linalg::cross(
                    view(&Basis::new(&covariance, width).transform),
                    view(&covariance),
                )
            };
            let roots: Vec<Matrix> = (0..self.coefficients.ncols()).map(root).collect();
            let longest = |_, block: &Block| {
                let longest_row = |root: &Matrix| {
                    let (product, mut squares) = (
                        linalg::product(view(&block.design), view(root).transpose()),
                        vec![0.0; block.labels.len()],
                    );
                    for values in product.as_slice().chunks_exact(squares.len()) {
                        for (square, value) in squares.iter_mut().zip(values) {
                            *square += value * value;
                        }
                    }
                    extremes(&squares).1
                };
                roots.iter().map(longest_row).fold(0.0, f64::max)
            };
            Whole {
                reach: self.likelihood.sum(longest, f64::max).sqrt(),
                state,
                basis,
            }
        })
    }

    /// Returns a sample's negative gradient and Hessian at the fit to all rows.
    fn state_of(&self, sample: &Sample) -> Option<State> {
        let (likelihood, whole) = (&self.likelihood, &self.whole().state);
        match sample {
            Sample::Without(rows) => {
                let of_range = |range: Range<usize>| {
                    let locations: Vec<(&Block, usize)> = rows[range]
                        .iter()
                        .map(|&row| (&likelihood.blocks[row as usize / ROWS], row as usize % ROWS))
                        .collect();
                    let mut design = linalg::zeros(locations.len(), likelihood.width());
                    for (j, values) in linalg::columns_mut(&mut design).enumerate() {
                        for (value, (block, row)) in values.iter_mut().zip(&locations) {
                            *value = linalg::column(&block.design, j)[*row];
                        }
                    }
                    likelihood.state_of(
                        &Block {
                            design,
                            labels: locations
                                .iter()
                                .map(|(block, row)| block.labels[*row])
                                .collect(),
                        },
                        &self.coefficients,
                        None,
                        true,
                    )
                };
                let part = parallel::reduce(rows.len(), ROWS, of_range, State::plus);
                Some(State {
                    loss: whole.loss - part.loss,
                    negative_gradient: &whole.negative_gradient - part.negative_gradient,
                    hessian: &whole.hessian - part.hessian,
                })
            }
            Sample::Counts(counts) => {
                let weights = |index: usize| {
                    counts[index * ROWS..]
                        .iter()
                        .take(ROWS)
                        .map(|&count| f64::from(count))
                        .collect::<Vec<_>>()
                };
                Some(likelihood.sum(
                    |index, block| {
                        likelihood.state_of(block, &self.coefficients, Some(&weights(index)), true)
                    },
                    State::plus,
                ))
            }
            Sample::Rows(_) | Sample::Target(_) => None,
        }
    }

    /// Takes the first Newton step, unless the sample has lost most of the curvature in some direction.
    fn begin<'a>(&self, sample: &'a Sample) -> Option<Refit<'a>> {
        let (state, size) = (self.state_of(sample)?, self.coefficients.len());
        let basis = Basis::new(&state.hessian, size);
        let relative = linalg::product(view(&self.whole().state.hessian), view(&basis.transform))
            .dot(&basis.transform);
        if basis.kept().count() < size || relative > (3 * size + 20) as f64 {
            return None;
        }
        let step = basis.solve(state.negative_gradient.as_slice());
        let coefficients = self
            .coefficients
            .iter()
            .zip(&step)
            .map(|(value, step)| value + step)
            .collect();
        Some(Refit {
            sample,
            coefficients,
            last: dot(&step, state.negative_gradient.as_slice()).sqrt(),
            solve: Box::new(move |negative_gradient| basis.solve(negative_gradient)),
            rate: None,
        })
    }

    /// Iterates all runs to convergence, with one pass over the rows a step.
    fn converge(&self, runs: Vec<Option<Refit>>) -> Vec<Option<Vec<f64>>> {
        let mut results = vec![None; runs.len()];
        let mut open: Vec<(usize, Refit)> = runs
            .into_iter()
            .enumerate()
            .filter_map(|(index, run)| Some((index, run?)))
            .collect();
        let reach = self.whole().reach;
        while !open.is_empty() {
            let negative_gradients =
                self.negative_gradients(&open.iter().map(|(_, run)| run).collect::<Vec<_>>());
            let mut negative_gradients = negative_gradients
                .as_slice()
                .chunks_exact(self.coefficients.len());
            open.retain_mut(|(index, run)| {
                let negative_gradient = negative_gradients.next().expect("each run has a gradient");
                let step = (run.solve)(negative_gradient);
                let length = dot(&step, negative_gradient).abs().sqrt();
                for (value, step) in run.coefficients.iter_mut().zip(&step) {
                    *value += step;
                }
                let observed = length / std::mem::replace(&mut run.last, length);
                // What is left after this step is about `rate` times it.
                let rate = run.rate.unwrap_or(4.0 * observed).max(observed).min(1.0);
                let converged = reach * length * rate < TOLERANCE;
                if converged {
                    results[*index] = Some(std::mem::take(&mut run.coefficients));
                }
                !converged && observed < MAX_STEP_RATIO
            });
        }
        results
    }

    fn negative_gradients(&self, runs: &[&Refit]) -> Matrix {
        let samples: Vec<&Sample> = runs.iter().map(|run| run.sample).collect();
        let all: Vec<f64> = runs
            .iter()
            .flat_map(|run| run.coefficients.iter().copied())
            .collect();
        self.likelihood.negative_gradients(&samples, &all)
    }
}

impl Shortcut for FromWholeFit {
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        let (width, free) = self.coefficients.shape();
        self.whole();
        let runs = parallel::map_if_costly(
            samples.len() * self.likelihood.height() * width,
            samples.len(),
            |index| self.begin(samples[index]),
        );
        self.converge(runs)
            .into_iter()
            .map(|solution| Some(self.layout.fit(&Matrix::from_vec(width, free, solution?))))
            .collect()
    }

    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let scores = (self.layout.classes.are_two()).then(|| self.scores_without(rows))?;
        let mut both = Matrix::from_fn(scores.len(), 2, |row, class| scores[row] * class as f64);
        softmax(both.as_mut_slice(), scores.len());
        Some(both)
    }
}
