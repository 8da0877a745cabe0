//! Many samples follow the path together. They borrow the Hessian of all rows, so that each step of them all is one
//! matrix product. Each converges on its own gradient, so the borrowed Hessian cannot show in its result.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::Layout;
use super::step::{Curvature, Stepper, remaining};
use crate::data::Sample;
use crate::linalg::vector::{add_scaled, dot, sum_pairs};
use crate::linalg::{self, Matrix, column, view, view_of};
use crate::model::fit::{Fit, Shortcut};
use crate::model::history::History;
use crate::model::logistic::likelihood::{Block, Likelihood, ROWS};
use crate::model::penalised::Penalised;
use crate::parallel;
use crate::rows::{total, within};

/// A refit may leave this error, as a root mean square in the Hessian's metric.
const TOLERANCE: f64 = 3e-9;
/// A sample is declined if its Hessian is expected to differ from that of all rows by more than this share.
const MOST_MISMATCH: f64 = 0.25;
/// A refit is abandoned when a step is at least this share of the one before.
const MAX_STEP_RATIO: f64 = 0.6;
/// A column must keep this share of its variance in a sample.
const LEAST_VARIANCE_SHARE: f64 = 1e-3;
/// The Hessian of 50 coefficients is renewed when the path has moved this far. Larger ones cost more, and last longer.
const RENEWAL_DISTANCE: f64 = 0.03;

pub struct FromWholePath {
    model: Penalised,
    likelihood: Likelihood,
    layout: Layout,
    solutions: Vec<Matrix>,
    /// Each Hessian serves a run of settings, strongest first.
    hessians: OnceLock<Vec<(Matrix, Vec<usize>)>>,
}

/// A run works on its own sample's standardised columns, where its penalty is that of all rows.
struct Run<'a> {
    sample: &'a Sample,
    /// The sample has this share of the rows.
    share: f64,
    /// For each coefficient, this is its column's SD in the sample over that in all rows.
    scales: Vec<f64>,
    coefficients: Vec<f64>,
    /// This is the ratio of the last two steps, or 0 if there have been none.
    ratio: f64,
    history: History,
    solutions: Vec<Matrix>,
    has_failed: bool,
}

impl Run<'_> {
    /// Returns the coefficients of the columns that are standardised on all rows.
    fn common_coefficients(&self) -> impl Iterator<Item = f64> + '_ {
        self.coefficients
            .iter()
            .zip(&self.scales)
            .map(|(value, scale)| value / scale)
    }
}

/// Holds a run while it converges at one strength.
struct Converging<'a, 'b> {
    run: &'b mut Run<'a>,
    stepper: Stepper<'b>,
    last_length: f64,
    is_done: bool,
}

impl Converging<'_, '_> {
    fn advance(&mut self, negative_gradient: &[f64], strength: f64, tolerance: f64) {
        let run = &mut *self.run;
        let own = |(gradient, scale): (&f64, &f64)| gradient / (scale * run.share);
        let step = self.stepper.step(
            &run.coefficients,
            &negative_gradient
                .iter()
                .zip(&run.scales)
                .map(own)
                .collect::<Vec<_>>(),
        );
        add_scaled(&mut run.coefficients, 1.0, &step.changes);
        let ratio = step.length / std::mem::replace(&mut self.last_length, step.length);
        run.ratio = if ratio > 0.0 { ratio } else { run.ratio };
        self.is_done = remaining(step.length, run.ratio) < tolerance;
        if self.is_done {
            run.history.push(
                strength,
                [&run.coefficients[..], &step.next_gradient].concat(),
            );
        } else if ratio >= MAX_STEP_RATIO || ratio.is_nan() {
            (run.has_failed, self.is_done) = (true, true);
        }
    }
}

impl FromWholePath {
    pub(super) fn new(
        model: &Penalised,
        likelihood: Likelihood,
        layout: Layout,
        solutions: Vec<Matrix>,
    ) -> Self {
        Self {
            model: model.clone(),
            likelihood,
            layout,
            solutions,
            hessians: OnceLock::new(),
        }
    }

    fn hessians(&self) -> &Vec<(Matrix, Vec<usize>)> {
        parallel::once(&self.hessians, || {
            let most_squared = RENEWAL_DISTANCE.powi(2)
                * (self.solutions[0].len() as f64 / 50.0).max(1.0)
                * self.likelihood.height() as f64;
            let mut hessians: Vec<(Matrix, Vec<usize>)> = Vec::new();
            for setting in self.model.strongest_first() {
                let is_near = |(hessian, settings): &&mut (Matrix, Vec<usize>)| {
                    let moved = &self.solutions[setting] - &self.solutions[settings[0]];
                    let curved =
                        linalg::product(view(hessian), view_of(moved.as_slice(), moved.len(), 1));
                    dot(curved.as_slice(), moved.as_slice()) < most_squared
                };
                match hessians.last_mut().filter(is_near) {
                    Some((_, settings)) => settings.push(setting),
                    None => hessians.push((
                        self.likelihood.at(&self.solutions[setting], true).hessian,
                        vec![setting],
                    )),
                }
            }
            hessians
        })
    }

    /// Starts a run, unless the sample is too unlike all rows.
    fn begin<'a>(&self, sample: &'a Sample) -> Option<Run<'a>> {
        let (height, size) = (self.likelihood.height() as f64, self.solutions[0].len());
        let (rows, changed) = match sample {
            Sample::Without(held_out) => (height - held_out.len() as f64, held_out.len() as f64),
            Sample::Counts(counts) => (total(counts) as f64, height),
            Sample::Rows(_) | Sample::Target(_) => return None,
        };
        if 2.0 * (size as f64 * changed).sqrt() / rows > MOST_MISMATCH {
            return None;
        }
        let mut scales = if self.model.scale {
            self.sds(sample, rows)?
        } else {
            vec![1.0; self.layout.factors.len()]
        };
        scales.push(1.0);
        Some(Run {
            sample,
            share: rows / height,
            scales: scales.repeat(self.layout.classes.free),
            coefficients: vec![0.0; size],
            ratio: 0.0,
            history: History::default(),
            solutions: vec![linalg::zeros(0, 0); self.solutions.len()],
            has_failed: false,
        })
    }

    /// Returns each column's SD in a sample of this many rows. In all rows, the columns have mean 0 and variance 1.
    fn sds(&self, sample: &Sample, rows: f64) -> Option<Vec<f64>> {
        let sd = |j: usize| {
            let (mut sum, mut squares) = (0.0, self.likelihood.height() as f64);
            for (index, Block { design, .. }) in self.likelihood.blocks.iter().enumerate() {
                let (values, first) = (column(design, j), index * ROWS);
                match sample {
                    Sample::Counts(counts) => {
                        sum += sum_pairs(values, &counts[first..], |value, count| {
                            f64::from(count) * value
                        });
                        squares += sum_pairs(values, &counts[first..], |value, count| {
                            (f64::from(count) - 1.0) * value * value
                        });
                    }
                    Sample::Without(held_out) => {
                        for &row in within(held_out, first..first + ROWS) {
                            sum -= values[row as usize - first];
                            squares -= values[row as usize - first].powi(2);
                        }
                    }
                    Sample::Rows(_) | Sample::Target(_) => return None,
                }
            }
            let variance = squares / rows - (sum / rows).powi(2);
            (variance > LEAST_VARIANCE_SHARE).then(|| variance.sqrt())
        };
        let factors = self.layout.factors.iter().enumerate();
        factors
            .map(|(j, &factor)| if factor > 0.0 { sd(j) } else { Some(1.0) })
            .collect()
    }

    /// Brings every run to one setting's solution. `shift` is how far the path of all rows has moved since the last.
    fn solve(&self, runs: &mut [Option<Run>], hessian: &Matrix, setting: usize, shift: &Matrix) {
        let height = self.likelihood.height() as f64;
        let strength = self.model.lambdas[setting] * height;
        let curvature = Curvature::new(
            hessian,
            self.likelihood.width(),
            self.model.penalty,
            strength,
        );
        let mut open: Vec<Converging> = runs
            .par_iter_mut()
            .flatten()
            .map(|run| {
                let mut stepper = curvature.stepper(self.solutions[setting].as_slice());
                match run.history.extrapolated(strength) {
                    Some(extrapolated) => run.coefficients = stepper.guess(&extrapolated),
                    None => add_scaled(&mut run.coefficients, 1.0, shift.as_slice()),
                }
                Converging {
                    run,
                    stepper,
                    last_length: f64::INFINITY,
                    is_done: false,
                }
            })
            .collect();
        while !open.is_empty() {
            let samples: Vec<&Sample> = open.iter().map(|open| open.run.sample).collect();
            let all: Vec<f64> = open
                .iter()
                .flat_map(|open| open.run.common_coefficients())
                .collect();
            let gradients = self.likelihood.negative_gradients(&samples, &all);
            open.par_iter_mut()
                .zip(gradients.as_slice().par_chunks(shift.len()))
                .for_each(|(open, gradient)| {
                    open.advance(gradient, strength, TOLERANCE * height.sqrt())
                });
            open.retain(|open| !open.is_done);
        }
        drop(open);
        for slot in runs {
            if let Some(run) = slot {
                run.solutions[setting] =
                    Matrix::from_iterator(shift.nrows(), shift.ncols(), run.common_coefficients());
            }
            slot.take_if(|run| run.has_failed);
        }
    }
}

impl Shortcut for FromWholePath {
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        let mut runs = parallel::map(samples.len(), |index| self.begin(samples[index]));
        if runs.iter().any(Option::is_some) {
            let mut previous = &self.solutions[0] * 0.0;
            for (hessian, settings) in self.hessians() {
                for &setting in settings {
                    self.solve(
                        &mut runs,
                        hessian,
                        setting,
                        &(&self.solutions[setting] - previous),
                    );
                    previous = self.solutions[setting].clone();
                }
            }
        }
        runs.iter()
            .map(|run| Some(self.layout.fit(&run.as_ref()?.solutions)))
            .collect()
    }
}
