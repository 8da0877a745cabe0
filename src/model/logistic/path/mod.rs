//! Ridge and lasso for classes are fitted by proximal Newton steps along the path of λ, with a dense Hessian.

mod refit;
mod step;

use std::ops::Range;
use std::sync::Arc;

use super::likelihood::{Classes, Likelihood, ROWS, State};
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::{self, Matrix, Spectrum, view};
use crate::model::affine::Details;
use crate::model::conditioning::require_room_for_hessian;
use crate::model::failure::FitFailure;
use crate::model::family::Family;
use crate::model::fit::Fit;
use crate::model::history::History;
use crate::model::penalised::{Penalised, Penalty};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial, Standardised};
use step::{Curvature, remaining};

/// The lasso keeps a dense Hessian for up to this many columns, whatever the number of rows.
const FEW_COLUMNS: usize = 128;
/// It does so for up to this many coefficients, if there are this many rows for each.
const TALL: (usize, usize) = (1500, 16);
/// The Hessian is renewed at most this many times for one strength.
const MAX_HESSIANS: usize = 60;
/// The iteration stops when the estimated remaining error, as a root mean square in the Hessian's metric, is below
/// this.
const STEP_TOLERANCE: f64 = 5e-10;
/// An old Hessian is renewed when a step is more than this share of the one before.
const SLOW_RATIO: f64 = 0.05;
/// The line search tries at most this many step lengths.
const MAX_HALVINGS: usize = 30;

/// Says whether a dense design is narrow enough for its whole Hessian to pay.
pub fn suits_dense_path(model: &Penalised, training: &Dataset, columns: &[Monomial]) -> bool {
    let outputs = training.target.outputs();
    let size = columns.len() * if outputs > 2 { outputs } else { 1 };
    model.penalty == Penalty::Ridge
        || columns.len() <= FEW_COLUMNS
        || size <= TALL.0.min(training.height() / TALL.1)
}

pub fn fit_penalised(model: &Penalised, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
    let design = Standardised::new(training, columns, model.scale);
    let out_of_range = || Ok(Fit::failed(FitFailure::OutOfRange, model.lambdas.len()));
    if !design.is_in_range() {
        return out_of_range();
    }
    let Standardised {
        encoder,
        mut rows,
        centre,
        factors,
    } = design;
    // Ridge coefficients lie in the span of the rows.
    let mut span = None;
    if model.penalty == Penalty::Ridge && columns.len() > training.height() {
        let Some(spectrum) = Spectrum::of_rows(&rows) else {
            return out_of_range();
        };
        rows = linalg::product(view(&rows), view(&spectrum.vectors));
        span = Some(spectrum.vectors);
    }
    let classes = Classes::of(training, true);
    require_room_for_hessian(rows.ncols() * classes.free)?;
    let block = |range: Range<usize>| {
        linalg::take_rows(&rows, range.into()).insert_column(rows.ncols(), 0.0)
    };
    let likelihood = Likelihood::new(&classes, parallel::map_blocks(rows.nrows(), ROWS, block));
    let mut path = Path::new(
        &likelihood,
        model.penalty,
        classes.start(likelihood.width()),
    );
    let (mut solutions, mut converged) = (vec![linalg::zeros(0, 0); model.lambdas.len()], true);
    for setting in model.strongest_first() {
        converged &= path.minimise(model.lambdas[setting] * training.height() as f64);
        solutions[setting] = path.coefficients.clone();
    }
    let layout = Layout {
        classes,
        encoder,
        centre: centre.data.into(),
        factors,
        span,
    };
    let mut fit = layout.fit(&solutions);
    fit.warnings
        .extend((!converged).then_some(FitWarning::NotConverged));
    // The shortcut counts every row once, so it declines weights.
    if converged
        && training.weights.is_none()
        && !layout.encoder.imputes()
        && layout.span.is_none()
        && layout.classes.free > 0
    {
        fit.shortcut = Some(Arc::new(refit::FromWholePath::new(
            model, likelihood, layout, solutions,
        )));
    }
    Ok(fit)
}

/// This holds what is needed to turn coefficients of the standardised design into a fit.
struct Layout {
    classes: Classes,
    encoder: Encoder,
    centre: Vec<f64>,
    factors: Vec<f64>,
    /// If these directions are given, they are the design's columns.
    span: Option<Matrix>,
}

impl Layout {
    fn fit(&self, solutions: &[Matrix]) -> Fit {
        let unscaled = |coefficients: &Matrix| {
            let (width, terms) = (coefficients.nrows() - 1, self.factors.len());
            let slopes = coefficients.rows(0, width);
            let mut unscaled = self
                .span
                .as_ref()
                .map_or_else(|| slopes.into_owned(), |span| span * slopes);
            linalg::weighted::scale_rows(unscaled.as_mut_slice(), &self.factors);
            let mut unscaled = unscaled.insert_row(terms, 0.0);
            unscaled.set_row(terms, &coefficients.row(width));
            unscaled
        };

        let details = Details::penalised(self.factors.len());
        Fit::new(
            self.classes.predictor(
                &self.encoder,
                &self.centre,
                &mut solutions.iter().map(unscaled),
                details,
            ),
            solutions.len(),
        )
    }
}

struct Path<'a> {
    likelihood: &'a Likelihood,
    penalty: Penalty,
    coefficients: Matrix,
    /// The Hessian was evaluated at an earlier iterate. It is renewed only when steps stop shrinking fast.
    hessian: Matrix,
    /// The history holds each solution, followed by the loss's negative gradient there.
    history: History,
    /// This is the ratio of the last two steps, or 0 if there have been none.
    ratio: f64,
}

impl<'a> Path<'a> {
    fn new(likelihood: &'a Likelihood, penalty: Penalty, coefficients: Matrix) -> Self {
        let hessian = likelihood.at(&coefficients, true).hessian;
        Self {
            likelihood,
            penalty,
            coefficients,
            hessian,
            history: History::default(),
            ratio: 0.0,
        }
    }

    /// Minimises the penalised loss at one penalty strength, and returns whether the iteration converged.
    fn minimise(&mut self, strength: f64) -> bool {
        let tolerance = STEP_TOLERANCE * (self.likelihood.height() as f64).sqrt();
        let mut renewed: Option<State> = None;
        for _ in 0..MAX_HESSIANS {
            let curvature = Curvature::new(
                &self.hessian,
                self.likelihood.width(),
                self.penalty,
                strength,
            );
            let mut stepper = curvature.stepper(self.coefficients.as_slice());
            let mut state = renewed.unwrap_or_else(|| {
                if let Some(extrapolated) = self.history.extrapolated(strength) {
                    self.coefficients
                        .copy_from_slice(&stepper.guess(&extrapolated));
                }
                self.likelihood.at(&self.coefficients, false)
            });
            let mut last = f64::INFINITY;
            loop {
                let step = stepper.step(
                    self.coefficients.as_slice(),
                    state.negative_gradient.as_slice(),
                );
                let changes = Matrix::from_vec(
                    self.coefficients.nrows(),
                    self.coefficients.ncols(),
                    step.changes,
                );
                let ratio = step.length / std::mem::replace(&mut last, step.length);
                self.ratio = if ratio > 0.0 { ratio } else { self.ratio };
                if remaining(step.length, self.ratio) < tolerance {
                    self.coefficients += changes;
                    self.history.push(
                        strength,
                        [self.coefficients.as_slice(), &step.next_gradient].concat(),
                    );
                    return true;
                }
                let is_slow = ratio > SLOW_RATIO && state.hessian.is_empty();
                if step.length.is_nan() || is_slow || !self.descend(changes, &mut state, &curvature)
                {
                    break;
                }
            }
            let state = self.likelihood.at(&self.coefficients, true);
            self.hessian = state.hessian.clone();
            renewed = Some(state);
        }
        self.history = History::default();
        false
    }

    /// Takes the step, or a part of it that lowers the objective. Returns true if the full step was taken.
    fn descend(&mut self, mut step: Matrix, state: &mut State, curvature: &Curvature) -> bool {
        let objective = state.loss
            + curvature.penalty_of(self.coefficients.as_slice())
            + self.likelihood.rounding();
        for halvings in 0..MAX_HALVINGS {
            let trial = &self.coefficients + &step;
            let next = self.likelihood.at(&trial, false);
            if next.loss + curvature.penalty_of(trial.as_slice()) <= objective {
                (self.coefficients, *state) = (trial, next);
                return halvings == 0;
            }
            step *= 0.5;
        }
        false
    }
}
