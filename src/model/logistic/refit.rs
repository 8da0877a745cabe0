//! Refits that start from the fit to all rows and keep its curvature, many at once as matrix products.
//!
//! A finite optimum is unique, so where the iteration converges, its start cannot show. Where it does not, as with
//! separated classes or a lost level, the shortcut declines.

use std::ops::Range;
use std::sync::OnceLock;

use super::Shape;
use super::likelihood::{Block, Likelihood, ROWS, State};
use crate::data::Sample;
use crate::linalg::vector::dot;
use crate::linalg::{self, Basis, Matrix, column, column_mut, view, view_of};
use crate::model::affine::softmax;
use crate::model::fit::{Fit, Shortcut};
use crate::parallel;
use crate::rows::within;

/// The error allowed in a score.
const TOLERANCE: f64 = 1e-9;

pub struct FromWholeFit {
    likelihood: Likelihood,
    shape: Shape,
    coefficients: Matrix,
    earlier: State,
    whole: OnceLock<Whole>,
    skewness: OnceLock<Matrix>,
}

struct Whole {
    state: State,
    basis: Basis,
    /// No score moves by more than this times a step's length in the Hessian's metric.
    reach: f64,
}

type Solve<'a> = dyn Fn(&[f64]) -> Vec<f64> + Send + Sync + 'a;

/// A refit on its way.
struct Run<'a> {
    sample: &'a Sample,
    coefficients: Vec<f64>,
    /// Applies the inverse of the sample's Hessian at the whole fit.
    solve: Box<Solve<'a>>,
    /// The last step's length, if one was taken.
    last: f64,
    /// A bound on the ratio of successive steps, if one is known.
    rate: Option<f64>,
}

impl FromWholeFit {
    pub fn new(likelihood: Likelihood, shape: Shape, coefficients: Matrix, earlier: State) -> Self {
        Self {
            likelihood,
            shape,
            coefficients,
            earlier,
            whole: OnceLock::new(),
            skewness: OnceLock::new(),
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
            let longest = |_, block: &Block| {
                let lengths = |class: usize| {
                    linalg::product(
                        view(&block.design),
                        view(&basis.transform).subrows(class * width, width),
                    )
                    .map(|value| value * value)
                    .column_sum()
                    .max()
                };
                (0..self.coefficients.ncols())
                    .map(lengths)
                    .fold(0.0, f64::max)
            };
            Whole {
                reach: self.likelihood.sum(longest, f64::max).sqrt(),
                state,
                basis,
            }
        })
    }

    /// A sample's pull and Hessian at the whole fit.
    fn state_of(&self, sample: &Sample) -> Option<State> {
        let (likelihood, whole) = (&self.likelihood, &self.whole().state);
        match sample {
            Sample::Without(rows) => {
                let of_some = |some: Range<usize>| {
                    let places: Vec<(&Block, usize)> = rows[some]
                        .iter()
                        .map(|&row| (&likelihood.blocks[row as usize / ROWS], row as usize % ROWS))
                        .collect();
                    let design = Matrix::from_fn(places.len(), likelihood.width(), |at, j| {
                        places[at].0.design[(places[at].1, j)]
                    });
                    likelihood.state_of(
                        &Block {
                            design,
                            labels: places
                                .iter()
                                .map(|(block, row)| block.labels[*row])
                                .collect(),
                        },
                        &self.coefficients,
                        None,
                        true,
                    )
                };
                let part = parallel::reduce(rows.len(), ROWS, of_some, State::plus);
                Some(State {
                    loss: whole.loss - part.loss,
                    pull: &whole.pull - part.pull,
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

    /// The first Newton step, unless the sample has lost most of the curvature in some direction.
    fn begin<'a>(&self, sample: &'a Sample) -> Option<Run<'a>> {
        let (state, size) = (self.state_of(sample)?, self.coefficients.len());
        let basis = Basis::new(&state.hessian, size);
        let relative = linalg::product(view(&self.whole().state.hessian), view(&basis.transform))
            .dot(&basis.transform);
        if basis.kept().count() < size || relative > (3 * size + 20) as f64 {
            return None;
        }
        let step = basis.solve(state.pull.as_slice());
        let coefficients = self
            .coefficients
            .iter()
            .zip(&step)
            .map(|(value, step)| value + step)
            .collect();
        Some(Run {
            sample,
            coefficients,
            last: dot(&step, state.pull.as_slice()).sqrt(),
            solve: Box::new(move |pull| basis.solve(pull)),
            rate: None,
        })
    }

    /// Iterates all runs to convergence, with one pass over the rows a step.
    fn converge(&self, runs: Vec<Option<Run>>) -> Vec<Option<Vec<f64>>> {
        let mut results = vec![None; runs.len()];
        let mut open: Vec<(usize, Run)> = runs
            .into_iter()
            .enumerate()
            .filter_map(|(index, run)| Some((index, run?)))
            .collect();
        let reach = self.whole().reach;
        while !open.is_empty() {
            let pulls = self.pulls(&open.iter().map(|(_, run)| run).collect::<Vec<_>>());
            let mut pulls = pulls.as_slice().chunks_exact(self.coefficients.len());
            open.retain_mut(|(index, run)| {
                let pull = pulls.next().expect("each run has a pull");
                let step = (run.solve)(pull);
                let length = dot(&step, pull).abs().sqrt();
                run.coefficients
                    .iter_mut()
                    .zip(&step)
                    .for_each(|(value, step)| *value += step);
                let observed = length / std::mem::replace(&mut run.last, length);
                // What is left after this step is about `rate` times it.
                let rate = run.rate.unwrap_or(4.0 * observed).max(observed).min(1.0);
                let converged = reach * length * rate < TOLERANCE;
                if converged {
                    results[*index] = Some(std::mem::take(&mut run.coefficients));
                }
                !converged && observed < 0.6
            });
        }
        results
    }

    fn pulls(&self, runs: &[&Run]) -> Matrix {
        let (width, free) = self.coefficients.shape();
        let all: Vec<f64> = runs
            .iter()
            .flat_map(|run| run.coefficients.iter().copied())
            .collect();
        let of_block = |index: usize, block: &Block| {
            let rows = index * ROWS..index * ROWS + block.labels.len();
            let mut scores =
                linalg::product(view(&block.design), view_of(&all, width, free * runs.len()));
            for (scores, run) in scores
                .as_mut_slice()
                .chunks_exact_mut(rows.len() * free)
                .zip(runs)
            {
                self.likelihood.residuals(scores, &block.labels);
                for residuals in scores.chunks_exact_mut(rows.len()) {
                    match run.sample {
                        Sample::Without(held_out) => within(held_out, rows.clone())
                            .iter()
                            .for_each(|&row| residuals[row as usize - rows.start] = 0.0),
                        Sample::Counts(counts) => residuals
                            .iter_mut()
                            .zip(&counts[rows.clone()])
                            .for_each(|(residual, &count)| *residual *= f64::from(count)),
                        Sample::Rows(_) | Sample::Target(_) => {
                            unreachable!("no run begins for these")
                        }
                    }
                }
            }
            linalg::cross(view(&block.design), view(&scores))
        };
        self.likelihood.sum(of_block, |a, b| a + b)
    }

    /// For two classes, the loss's third derivatives in coordinates where its Hessian is the identity:
    /// a row for each pair of coordinates, doubled where the two differ.
    fn skewness(&self) -> &Matrix {
        parallel::once(&self.skewness, || {
            let of_block = |_, block: &Block| {
                let mut whitened =
                    linalg::product(view(&block.design), view(&self.whole().basis.transform));
                let pairs = linalg::pair_products(&whitened);
                let found = self.likelihood.probabilities(
                    linalg::product(view(&block.design), view(&self.coefficients)),
                    &block.labels,
                );
                for column in linalg::columns_mut(&mut whitened) {
                    column
                        .iter_mut()
                        .zip(found.own.iter().zip(found.rest.iter()))
                        .for_each(|(value, (p, q))| *value *= p * q * (q - p));
                }
                linalg::cross(view(&pairs), view(&whitened))
            };
            let mut skewness = self.likelihood.sum(of_block, |a, b| a + b);
            linalg::pairs(self.likelihood.width())
                .enumerate()
                .filter(|(_, (i, j))| i != j)
                .for_each(|(pair, _)| skewness.row_mut(pair).scale_mut(2.0));
            skewness
        })
    }

    /// Two classes without one row each. The other rows' pull is expanded to second order, which settles most rows
    /// of a large data set at once, and leaves the rest a step or two.
    fn scores_without(&self, rows: Range<usize>) -> Vec<f64> {
        let (whole, width) = (self.whole(), self.likelihood.width());
        let transform = &whole.basis.transform;
        let place = |at: usize| {
            (
                &self.likelihood.blocks[(rows.start + at) / ROWS],
                (rows.start + at) % ROWS,
            )
        };
        let design = Matrix::from_fn(width, rows.len(), |j, at| {
            place(at).0.design[(place(at).1, j)]
        });
        let whitened = linalg::cross(view(transform), view(&design));
        let drift = linalg::cross(view(transform), view(&whole.state.pull));
        let mut scores = Vec::from(linalg::cross(view(&design), view(&self.coefficients)).data);
        // Leaving a row out takes a term of rank one from the Hessian; this inverts what remains.
        let corrections: Vec<f64> = (0..rows.len())
            .map(|at| {
                let weight = probability(scores[at]) * probability(-scores[at]);
                let slack = 1.0 - weight * dot(column(&whitened, at), column(&whitened, at));
                if slack > 0.05 {
                    weight / slack
                } else {
                    f64::NAN
                }
            })
            .collect();
        let solve = |at: usize, pull: &mut [f64]| {
            let row = column(&whitened, at);
            linalg::vector::add_scaled(pull, corrections[at] * dot(row, pull), row);
        };
        let expands = width * width < self.likelihood.height() && width <= 120;
        let mut moves = linalg::zeros(width, rows.len());
        let mut lasts = vec![0.0; rows.len()];
        for round in 0..if expands { 3 } else { 1 } {
            let mut pulls = if round == 0 {
                moves.clone()
            } else {
                linalg::product(
                    view(self.skewness()).transpose(),
                    view(&linalg::pair_products(&moves.transpose())).transpose(),
                )
            };
            for at in 0..rows.len() {
                let (row, moved, pull) = (
                    column(&whitened, at),
                    column_mut(&mut moves, at),
                    column_mut(&mut pulls, at),
                );
                let residual = f64::from(place(at).0.labels[place(at).1] + 1)
                    - probability(scores[at] + dot(row, moved));
                (0..width).for_each(|j| {
                    pull[j] = drift[j] - moved[j] - 0.5 * pull[j] - residual * row[j]
                });
                solve(at, pull);
                linalg::vector::add_scaled(moved, 1.0, pull);
                lasts[at] = dot(pull, pull).sqrt();
            }
        }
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
                * (shift * length / 6.0 + lasts[at]);
            scores[at] += dot(row, moved);
            if !expands || error > TOLERANCE {
                unsettled.push((
                    at,
                    Sample::Without(vec![(rows.start + at) as u32]),
                    shift.exp_m1() * magnified,
                ));
            }
        }
        for some in unsettled.chunks(32) {
            let runs = some.iter().map(|&(at, ref sample, rate)| {
                let solve = move |pull: &[f64]| {
                    let mut step = transform.tr_mul(&Matrix::from_column_slice(width, 1, pull));
                    solve(at, step.as_mut_slice());
                    Vec::from((transform * step).data)
                };
                let coefficients = (&self.coefficients + transform * moves.column(at))
                    .as_slice()
                    .to_vec();
                rate.is_finite().then(|| Run {
                    sample,
                    coefficients,
                    solve: Box::new(solve),
                    last: f64::INFINITY,
                    rate: Some(rate),
                })
            });
            for (&(at, ..), coefficients) in some.iter().zip(self.converge(runs.collect())) {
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
            .map(|found| Some(self.shape.fit(&Matrix::from_vec(width, free, found?))))
            .collect()
    }

    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let scores = (self.shape.classes.are_two()).then(|| self.scores_without(rows))?;
        let mut both = Matrix::from_fn(scores.len(), 2, |row, class| scores[row] * class as f64);
        softmax(both.as_mut_slice(), scores.len());
        Some(both)
    }
}
