//! Ridge and lasso for classes are fitted by proximal Newton steps along the path of λ.

use super::likelihood::{Classes, Likelihood, ROWS, State};
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::vector::dot;
use crate::linalg::{self, Basis, Matrix, Spectrum, column, view};
use crate::model::affine::{Affine, Details, Link};
use crate::model::conditioning::require_room_for_hessian;
use crate::model::failure::FitFailure;
use crate::model::fit::Fit;
use crate::model::lasso::ActiveSet;
use crate::model::penalised::{Penalised, Penalty};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial, Standardised};

/// With more columns than this, the lasso works on those that can matter.
const FEW_COLUMNS: usize = 128;
/// Solutions are extrapolated only if the next strength is more than this share of the last.
const MIN_STRENGTH_RATIO: f64 = 0.7;
/// Strengths are evenly spaced in logs if their ratios agree to this relative tolerance.
const SPACING_TOLERANCE: f64 = 1e-6;
/// The Hessian is renewed at most this many times for one strength.
const MAX_HESSIANS: usize = 60;
/// The iteration stops when the estimated remaining error, as a root mean square in the Hessian's metric, is below
/// this.
const STEP_TOLERANCE: f64 = 1e-10;
/// An old Hessian is renewed when a step is more than this share of the one before.
const SLOW_RATIO: f64 = 0.05;
/// The line search tries at most this many step lengths.
const MAX_HALVINGS: usize = 30;
/// An excluded column's gradient may exceed the penalty by this share, to allow for rounding.
const KKT_TOLERANCE: f64 = 1e-9;
/// When columns are added, those whose gradient exceeds this share of the penalty qualify.
const NEAR_PENALTY: f64 = 0.8;
/// Up to this many columns are added at once, or as many as are in use if that is more.
const MIN_COLUMN_BATCH: usize = 20;

pub fn fit_penalised(model: &Penalised, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
    let design = Standardised::new(training, columns, model.scale);
    if !design.is_in_range() {
        return Ok(Fit::failed(FitFailure::OutOfRange, model.lambdas.len()));
    }
    let Standardised {
        encoder,
        mut rows,
        centre,
        factors,
    } = design;
    let classes = Classes::of(training, true);
    // Ridge coefficients lie in the span of the rows.
    let mut span = None;
    if model.penalty == Penalty::Ridge && columns.len() > training.height() {
        let Some(spectrum) = Spectrum::of_rows(&rows) else {
            return Ok(Fit::failed(FitFailure::OutOfRange, model.lambdas.len()));
        };
        rows = linalg::product(view(&rows), view(&spectrum.vectors));
        span = Some(spectrum.vectors);
    }
    let all_at_once = model.penalty == Penalty::Ridge || rows.ncols() <= FEW_COLUMNS;
    require_room_for_hessian(if all_at_once {
        rows.ncols() * classes.free
    } else {
        0
    })?;
    let mut path = Path::new(
        &classes,
        &rows,
        model.penalty,
        if all_at_once {
            (0..rows.ncols()).collect()
        } else {
            Vec::new()
        },
        classes.start(1 + usize::from(all_at_once) * rows.ncols()),
    );
    let mut solutions = vec![linalg::zeros(0, 0); model.lambdas.len()];
    let mut converged = true;
    for setting in model.strongest_first() {
        let strength = model.lambdas[setting] * training.height() as f64;
        path.extrapolate(strength);
        loop {
            converged &= path.minimise(strength);
            let missed = if all_at_once {
                Vec::new()
            } else {
                path.missed_columns(&rows, strength * model.penalty.l1_share())
            };
            if missed.is_empty() {
                break;
            }
            path = path.widened(&classes, &rows, missed);
        }
        let coefficients = path.unscaled_coefficients(rows.ncols(), span.as_ref(), &factors);
        solutions[setting] = coefficients;
    }
    let predictor = path_predictor(
        &classes,
        &solutions,
        &encoder,
        centre.as_slice(),
        columns.len(),
        training.target.outputs(),
    );
    Ok(Fit {
        warnings: Vec::from_iter((!converged).then_some(FitWarning::NotConverged)),
        ..Fit::new(predictor, solutions.len())
    })
}

/// Builds the predictor that has one candidate for each solution on the path.
fn path_predictor(
    classes: &Classes,
    solutions: &[Matrix],
    encoder: &Encoder,
    centre: &[f64],
    terms: usize,
    outputs: usize,
) -> Affine {
    let (weights, levels): (Vec<Matrix>, Vec<Vec<f64>>) = solutions
        .iter()
        .map(|coefficients| classes.scores(coefficients))
        .unzip();
    let details = vec![
        Details {
            terms,
            degrees_of_freedom: None,
            penalised: true
        };
        solutions.len()
    ];
    Affine {
        details,
        ..Affine::through(
            encoder,
            centre,
            levels.concat(),
            linalg::beside(weights),
            Link::Softmax { classes: outputs },
        )
    }
}

struct Path {
    likelihood: Likelihood,
    penalty: Penalty,
    /// These are the columns of the design that the likelihood includes.
    used: Vec<usize>,
    coefficients: Matrix,
    /// The Hessian was evaluated at an earlier iterate. It is renewed only when steps stop shrinking fast.
    hessian: Matrix,
    /// These are the last three penalty strengths, each with its solution.
    recent_solutions: Vec<(f64, Matrix)>,
}

impl Path {
    fn new(
        classes: &Classes,
        design: &Matrix,
        penalty: Penalty,
        used: Vec<usize>,
        coefficients: Matrix,
    ) -> Self {
        let block = |rows: std::ops::Range<usize>| {
            let values = used
                .iter()
                .flat_map(|&j| &column(design, j)[rows.clone()])
                .copied()
                .chain(rows.clone().map(|_| 1.0));
            Matrix::from_iterator(rows.len(), used.len() + 1, values)
        };
        let likelihood = Likelihood::new(
            classes,
            parallel::blocks(design.nrows(), ROWS).map(block).collect(),
        );
        let hessian = likelihood.at(&coefficients, true).hessian;
        Self {
            likelihood,
            penalty,
            used,
            coefficients,
            hessian,
            recent_solutions: Vec::new(),
        }
    }

    /// Returns the coefficients of the unscaled columns, with the intercepts last. The design has `width` columns, which
    /// are the directions in `span` if that is given.
    fn unscaled_coefficients(
        &self,
        width: usize,
        span: Option<&Matrix>,
        factors: &[f64],
    ) -> Matrix {
        let mut slopes = linalg::zeros(width, self.coefficients.ncols());
        for (position, &j) in self.used.iter().enumerate() {
            slopes.set_row(j, &self.coefficients.row(position));
        }
        let mut coefficients = span
            .map_or_else(|| slopes.clone(), |span| span * &slopes)
            .insert_row(factors.len(), 0.0);
        for (j, &factor) in factors.iter().enumerate() {
            coefficients.row_mut(j).scale_mut(factor);
        }
        coefficients.set_row(factors.len(), &self.coefficients.row(self.used.len()));
        coefficients
    }

    /// Returns the path with the columns in `added` included, their coefficients starting at 0.
    fn widened(self, classes: &Classes, design: &Matrix, added: Vec<usize>) -> Self {
        let coefficients = self
            .coefficients
            .insert_rows(self.used.len(), added.len(), 0.0);
        Self::new(
            classes,
            design,
            self.penalty,
            [self.used, added].concat(),
            coefficients,
        )
    }

    fn is_slope(&self, index: usize) -> bool {
        !(index + 1).is_multiple_of(self.coefficients.nrows())
    }

    fn penalty_of(&self, coefficients: &Matrix, strength: f64) -> f64 {
        let slopes = coefficients
            .iter()
            .enumerate()
            .filter(|&(index, _)| self.is_slope(index));
        strength
            * slopes
                .map(|(_, slope)| {
                    self.penalty.l2_share() * 0.5 * slope * slope
                        + self.penalty.l1_share() * slope.abs()
                })
                .sum::<f64>()
    }

    /// Starts from where the last three solutions point, if the strengths are close and even in logs.
    fn extrapolate(&mut self, strength: f64) {
        if let [.., (a, first), (b, second), (c, third)] = &self.recent_solutions[..]
            && strength > MIN_STRENGTH_RATIO * c
            && [b / a, c / b]
                .iter()
                .all(|ratio| (ratio * c / strength - 1.0).abs() < SPACING_TOLERANCE)
        {
            self.coefficients = (first + (third - second) * 3.0).zip_map(third, |guess, last| {
                if guess * last > 0.0 { guess } else { last }
            });
        }
    }

    /// Minimises the penalised loss at one penalty strength, and returns whether the iteration converged.
    fn minimise(&mut self, strength: f64) -> bool {
        let mut state = self.likelihood.at(&self.coefficients, false);
        let mut last = f64::INFINITY;
        let height = self.likelihood.height() as f64;
        for _ in 0..MAX_HESSIANS {
            let hessian = self.pinned_hessian(strength);
            let products = |index: usize| column(&hessian, index).to_vec();
            let mut lasso = (self.penalty != Penalty::Ridge)
                .then(|| ActiveSet::new(&products, self.coefficients.as_slice()));
            let ridge =
                (self.penalty == Penalty::Ridge).then(|| Basis::new(&hessian, hessian.nrows()));
            let curvature = |values: &Matrix| {
                linalg::product(
                    view(&hessian),
                    linalg::view_of(values.as_slice(), values.len(), 1),
                )
            };
            loop {
                let step = match (&mut lasso, &ridge) {
                    (Some(lasso), _) => {
                        self.lasso_step(lasso, &curvature(&self.coefficients), &state, strength)
                    }
                    (None, Some(basis)) => self.ridge_step(basis, &state, strength),
                    (None, None) => unreachable!("a penalty is ridge or lasso"),
                };
                let step =
                    Matrix::from_vec(self.coefficients.nrows(), self.coefficients.ncols(), step);
                let length =
                    (dot(curvature(&step).as_slice(), step.as_slice()).abs() / height).sqrt();
                let ratio = length / std::mem::replace(&mut last, length);
                let remaining_share = if ratio > 0.0 {
                    (3.0 * ratio).min(1.0)
                } else {
                    1.0
                };
                if length * remaining_share < STEP_TOLERANCE {
                    self.coefficients += step;
                    self.recent_solutions
                        .drain(..self.recent_solutions.len().saturating_sub(2));
                    self.recent_solutions
                        .push((strength, self.coefficients.clone()));
                    return true;
                }
                if length.is_nan()
                    || ratio > SLOW_RATIO && state.hessian.is_empty()
                    || !self.descend(step, &mut state, strength)
                {
                    break;
                }
            }
            state = self.likelihood.at(&self.coefficients, true);
            self.hessian = state.hessian.clone();
            last = f64::INFINITY;
        }
        false
    }

    /// Returns the step to the minimum of the quadratic approximation plus the lasso penalty. `curvature` is the
    /// Hessian times the current coefficients.
    fn lasso_step(
        &self,
        lasso: &mut ActiveSet,
        curvature: &Matrix,
        state: &State,
        strength: f64,
    ) -> Vec<f64> {
        let linear: Vec<f64> = curvature
            .iter()
            .zip(self.smooth_descent(state, strength))
            .map(|(a, b)| a + b)
            .collect();
        let strength = strength * self.penalty.l1_share();
        lasso.minimise(&linear, |index| strength * f64::from(self.is_slope(index)));
        lasso
            .coefficients
            .iter()
            .zip(self.coefficients.iter())
            .map(|(new, old)| new - old)
            .collect()
    }

    /// Returns the Newton step under the ridge penalty, where `basis` factorises the penalised Hessian.
    fn ridge_step(&self, basis: &Basis, state: &State, strength: f64) -> Vec<f64> {
        basis.solve(&self.smooth_descent(state, strength))
    }

    /// Returns the negative gradient of the loss plus the squared part of the penalty.
    fn smooth_descent(&self, state: &State, strength: f64) -> Vec<f64> {
        let strength = strength * self.penalty.l2_share();
        state
            .negative_gradient
            .iter()
            .zip(self.coefficients.iter())
            .enumerate()
            .map(|(index, (negative_gradient, value))| {
                negative_gradient - strength * value * f64::from(self.is_slope(index))
            })
            .collect()
    }

    /// Takes the step, or a part of it that lowers the objective. Returns true if the full step was taken.
    fn descend(&mut self, mut step: Matrix, state: &mut State, strength: f64) -> bool {
        let objective =
            state.loss + self.penalty_of(&self.coefficients, strength) + self.likelihood.rounding();
        for halvings in 0..MAX_HALVINGS {
            let trial = &self.coefficients + &step;
            let next = self.likelihood.at(&trial, false);
            if next.loss + self.penalty_of(&trial, strength) <= objective {
                (self.coefficients, *state) = (trial, next);
                return halvings == 0;
            }
            step *= 0.5;
        }
        false
    }

    /// Returns the Hessian with the ridge penalty's curvature added. With every class free, adding one number to all
    /// the intercepts changes nothing, so curvature is added to keep steps from doing that.
    fn pinned_hessian(&self, strength: f64) -> Matrix {
        let mut hessian = self.hessian.clone();
        let (slopes, intercepts): (Vec<usize>, Vec<usize>) =
            (0..hessian.nrows()).partition(|&index| self.is_slope(index));
        for &index in &slopes {
            hessian[(index, index)] += strength * self.penalty.l2_share();
        }
        if intercepts.len() > 1 {
            let typical = intercepts
                .iter()
                .map(|&index| hessian[(index, index)])
                .sum::<f64>()
                / intercepts.len() as f64;
            for &a in &intercepts {
                for &b in &intercepts {
                    hessian[(a, b)] += typical;
                }
            }
        }
        hessian
    }

    /// Returns the excluded columns to add, largest gradient first. If some excluded column's gradient exceeds the
    /// penalty, these are the ones near or past it; otherwise there are none.
    fn missed_columns(&self, design: &Matrix, strength: f64) -> Vec<usize> {
        let residuals = self.likelihood.blocks.iter().map(|block| {
            let mut scores = linalg::product(view(&block.design), view(&self.coefficients));
            self.likelihood
                .residuals(scores.as_mut_slice(), &block.labels);
            scores
        });
        let mut residuals = linalg::stack(residuals.collect());
        if let Some(weights) = &self.likelihood.weights {
            linalg::weighted::scale_rows(residuals.as_mut_slice(), weights);
        }
        let mut gradient_sizes: Vec<f64> = linalg::cross(view(design), view(&residuals))
            .row_iter()
            .map(|row| row.amax())
            .collect();
        for &j in &self.used {
            gradient_sizes[j] = 0.0;
        }
        if gradient_sizes
            .iter()
            .all(|&size| size <= strength * (1.0 + KKT_TOLERANCE))
        {
            return Vec::new();
        }
        let strongest = crate::rows::ascending(&gradient_sizes)
            .into_iter()
            .rev()
            .map(|j| j as usize);
        strongest
            .take_while(|&j| gradient_sizes[j] > NEAR_PENALTY * strength)
            .take(self.used.len().max(MIN_COLUMN_BATCH))
            .collect()
    }
}
