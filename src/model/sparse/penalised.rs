//! Fits ridge and lasso paths to sparse or wide designs, by Newton's method with conjugate gradients.
//!
//! Each λ starts from the last solutions, and works on the coefficients that the strong rule keeps (Tibshirani and
//! others 2012). The gradient of all the others is then checked, so the rule never changes a result.

use super::standardised::{Coefficient, Standardised};
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::linalg::sparse::SparseGram;
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{self, Matrix};
use crate::model::affine::Details;
use crate::model::conjugate::Quadratic;
use crate::model::failure::FitFailure;
use crate::model::family::{Family, RowDerivatives};
use crate::model::fit::Fit;
use crate::model::history::History;
use crate::model::newton::ROUNDING_PER_ROW;
use crate::model::penalised::{Penalised, Penalty};
use crate::preprocess::Monomial;
use crate::rows::Rows;

/// The iteration stops at this root mean square of the preconditioned gradient, in units of the scores.
const TOLERANCE: f64 = 5e-9;
/// A λ that only leads to a smaller one is solved to this tolerance.
const ROUGH_TOLERANCE: f64 = 1e-4;
/// The lasso goes down to a distant λ in steps of this ratio, and takes at most this many.
const STEPPING_STONES: (f64, usize) = (0.7, 25);
/// Conjugate gradients shrink the gradient by its own size, within these bounds, before Newton's next step.
const FORCING: (f64, f64) = (1e-4, 0.03);
const MAX_NEWTON_STEPS: usize = 100;
const MAX_HALVINGS: usize = 30;
/// Cross-products are formed if a row has at most this many entries. They then cost only a few passes over the rows.
const MOST_GRAM_ENTRIES: f64 = 24.0;
/// The cross-products are formed again once the scores have moved by this root mean square.
const STALE_DISTANCE: f64 = 0.01;

pub fn fit_path(
    model: &Penalised,
    family: &dyn Family,
    training: &Dataset,
    columns: &[Monomial],
) -> Fit {
    let design = Standardised::new(training, columns, model.scale);
    let mut path = Path::new(&design, family, model.penalty);
    let (mut solutions, mut converged) = (vec![Vec::new(); model.lambdas.len()], true);
    for setting in model.strongest_first() {
        let strength = model.lambdas[setting] * training.height() as f64;
        path.approach(strength);
        converged &= path.solve(strength, TOLERANCE);
        solutions[setting] = path.solution();
    }
    if !path.rows.loss.is_finite() || !path.gradient.iter().all(|value| value.is_finite()) {
        return Fit::failed(FitFailure::OutOfRange, solutions.len());
    }
    let predictor = family.predictor(
        &design.encoder,
        &design.centre(),
        &mut solutions.iter().map(|solution| path.unscaled(solution)),
        Details::penalised(columns.len()),
    );
    Fit {
        warnings: Vec::from_iter((!converged).then_some(FitWarning::NotConverged)),
        ..Fit::new(predictor, solutions.len())
    }
}

struct Path<'a> {
    design: &'a Standardised,
    family: &'a dyn Family,
    penalty: Penalty,
    /// The intercepts come last among all the coefficients.
    all: Vec<Coefficient>,
    values: Vec<f64>,
    /// These are the rows' derivatives, and the loss's negative gradient, at `values`. The gradient is rough
    /// where it is well within the penalty.
    rows: RowDerivatives,
    gradient: Vec<f64>,
    /// This is the strength that `values` solve. At first it is the least at which all slopes are zero.
    strength: f64,
    history: History,
    uses_gram: bool,
    /// The cross-products are kept with the distance that the scores have moved since they were formed.
    gram: Option<(SparseGram, f64)>,
}

/// The working set holds the coefficients that are free to move at one strength.
struct WorkingSet {
    positions: Vec<usize>,
    used: Vec<Coefficient>,
    absolute: Vec<f64>,
    squared: Vec<f64>,
}

impl WorkingSet {
    fn penalty(&self, values: &[f64]) -> f64 {
        let terms = values.iter().zip(&self.absolute).zip(&self.squared);
        terms
            .map(|((value, absolute), squared)| {
                absolute * value.abs() + 0.5 * squared * value * value
            })
            .sum()
    }
}

impl<'a> Path<'a> {
    fn new(design: &'a Standardised, family: &'a dyn Family, penalty: Penalty) -> Self {
        let intercepts = family.start(1);
        let all = design.coefficients(intercepts.len());
        let values = [
            &vec![0.0; all.len() - intercepts.len()],
            intercepts.as_slice(),
        ]
        .concat();
        let rows = family.derivatives(design.times(&all, &values, intercepts.len()));
        let gradient = design.cross(&all, &rows.residuals);
        Self {
            strength: gradient
                .iter()
                .fold(0.0, |most: f64, value| most.max(value.abs()))
                / penalty.l1_share(),
            uses_gram: intercepts.len() == 1
                && design.matrix.entries_per_row() <= MOST_GRAM_ENTRIES,
            design,
            family,
            penalty,
            all,
            values,
            rows,
            gradient,
            history: History::default(),
            gram: None,
        }
    }

    fn scores(&self) -> usize {
        self.rows.residuals.ncols()
    }

    fn is_slope(&self, position: usize) -> bool {
        position + self.scores() < self.all.len()
    }

    /// Lists the coefficients that are not zero.
    fn solution(&self) -> Vec<(Coefficient, f64)> {
        let all = self.all.iter().copied().zip(self.values.iter().copied());
        all.filter(|&(_, value)| value != 0.0).collect()
    }

    /// Returns a solution's coefficients of the encoder's centred columns.
    fn unscaled(&self, solution: &[(Coefficient, f64)]) -> Matrix {
        let mut coefficients = linalg::zeros(self.design.factors.len(), self.scores());
        for &(Coefficient { column, score }, value) in solution {
            coefficients[(column, score)] = value * self.design.factors[column];
        }
        coefficients
    }

    /// Steps down towards a distant strength, which keeps the lasso's working set small.
    fn approach(&mut self, strength: f64) {
        let (ratio, most) = STEPPING_STONES;
        for _ in 0..most {
            if self.strength.is_finite() && strength < ratio * self.strength {
                self.solve(ratio * self.strength, ROUGH_TOLERANCE);
            }
        }
    }

    /// Moves to the minimum at one strength, and returns whether the iteration converged.
    fn solve(&mut self, strength: f64, tolerance: f64) -> bool {
        let share = self.penalty.l1_share();
        let least_gradient = if share > 0.0 {
            share * (2.0 * strength - self.strength)
        } else {
            0.0
        };
        let is_kept = |position: usize| {
            self.values[position] != 0.0
                || self.gradient[position].abs() >= least_gradient
                || !self.is_slope(position)
        };
        let mut is_working: Vec<bool> = (0..self.all.len()).map(is_kept).collect();
        for (value, guess) in self
            .values
            .iter_mut()
            .zip(self.history.extrapolated(strength).unwrap_or_default())
        {
            if guess * *value > 0.0 {
                *value = guess;
            }
        }
        loop {
            let converged = self.minimise(&self.working_set(&is_working, strength), tolerance);
            let mut is_optimal = true;
            if is_working.contains(&false) {
                self.gradient =
                    self.design
                        .cross_above(share * strength, &self.all, &self.rows.residuals);
                for (is_working, gradient) in is_working.iter_mut().zip(&self.gradient) {
                    let enters = !*is_working && gradient.abs() > share * strength;
                    *is_working |= enters;
                    is_optimal &= !enters;
                }
            }
            if is_optimal {
                self.history.push(strength, self.values.clone());
                self.strength = strength.min(self.strength);
                return converged;
            }
        }
    }

    fn working_set(&self, is_working: &[bool], strength: f64) -> WorkingSet {
        let positions: Vec<usize> = (0..self.all.len())
            .filter(|&position| is_working[position])
            .collect();
        let penalties = |share: f64| {
            positions
                .iter()
                .map(|&position| share * strength * f64::from(self.is_slope(position)))
                .collect()
        };
        WorkingSet {
            used: positions
                .iter()
                .map(|&position| self.all[position])
                .collect(),
            absolute: penalties(self.penalty.l1_share()),
            squared: penalties(self.penalty.l2_share()),
            positions,
        }
    }

    fn derivatives(&self, set: &WorkingSet, values: &[f64]) -> RowDerivatives {
        self.family
            .derivatives(self.design.times(&set.used, values, self.scores()))
    }

    fn minimise(&mut self, set: &WorkingSet, tolerance: f64) -> bool {
        let mut values: Vec<f64> = set
            .positions
            .iter()
            .map(|&position| self.values[position])
            .collect();
        self.rows = self.derivatives(set, &values);
        let (mut converged, mut inverse_diagonal, mut last_length) =
            (false, Vec::new(), f64::INFINITY);
        if let Some((_, distance)) = &mut self.gram {
            *distance += STALE_DISTANCE / 2.0;
        }
        for _ in 0..MAX_NEWTON_STEPS {
            let mut descent = self.design.cross(&set.used, &self.rows.residuals);
            for (index, &position) in set.positions.iter().enumerate() {
                self.gradient[position] = descent[index];
                descent[index] -= set.squared[index] * values[index];
            }
            if last_length > STALE_DISTANCE {
                let diagonal = self.design.diagonal(&set.used, &self.rows.curvatures);
                let inverse = |(loss, penalty): (f64, &f64)| {
                    (loss + penalty)
                        .max(f64::EPSILON * loss.abs() + f64::MIN_POSITIVE)
                        .recip()
                };
                inverse_diagonal = diagonal
                    .into_iter()
                    .zip(&set.squared)
                    .map(inverse)
                    .collect();
            }
            let (step, length) =
                self.newton_step(set, &values, &descent, &inverse_diagonal, tolerance);
            converged = step.iter().all(|&change| change == 0.0);
            last_length = length;
            if converged || !self.descend(set, &mut values, step) {
                break;
            }
            if let Some((_, distance)) = &mut self.gram {
                *distance += last_length;
            }
        }
        for (&position, value) in set.positions.iter().zip(values) {
            self.values[position] = value;
        }
        converged
    }

    /// Returns the sum over the rows of a typical score's square.
    fn total_square(&self) -> f64 {
        self.design.matrix.height as f64 * self.family.unit().powi(2)
    }

    /// Returns the step to the minimum of the quadratic approximation, and its length. It is zero once the
    /// gradient is within the tolerance.
    fn newton_step(
        &mut self,
        set: &WorkingSet,
        values: &[f64],
        descent: &[f64],
        inverse_diagonal: &[f64],
        tolerance: f64,
    ) -> (Vec<f64>, f64) {
        let is_stale = |(_, distance): &(SparseGram, f64)| {
            *distance >= STALE_DISTANCE && !self.family.is_quadratic()
        };
        if self.uses_gram && self.gram.as_ref().is_none_or(is_stale) {
            self.gram = Some((
                SparseGram::new(&self.design.matrix, self.rows.curvatures.as_slice()),
                0.0,
            ));
        }
        // The coefficients that have no reason to leave zero sit this step out, which shortens each product.
        let can_move = |&index: &u32| {
            let index = index as usize;
            self.uses_gram || values[index] != 0.0 || descent[index].abs() >= set.absolute[index]
        };
        let moving: Vec<u32> = (0..values.len() as u32).filter(can_move).collect();
        let used = Rows::List(&moving).gather(&set.used);
        let [start, descent, inverse_diagonal, absolute, squared] = [
            values,
            descent,
            inverse_diagonal,
            &set.absolute,
            &set.squared,
        ]
        .map(|all| Rows::List(&moving).gather(all));
        let times = |direction: &[f64]| {
            let mut product = match &self.gram {
                Some((gram, _)) => self.design.gram_times(&used, gram, direction),
                None => self.design.hessian_times(&used, &self.rows, direction),
            };
            for ((product, penalty), value) in product.iter_mut().zip(&squared).zip(direction) {
                *product += penalty * value;
            }
            product
        };
        let total = self.total_square();
        let goal = |size: f64| {
            let enough = total * tolerance * tolerance;
            let forcing = (size / total).sqrt().clamp(FORCING.0, FORCING.1)
                * f64::from(!(self.family.is_quadratic() && self.uses_gram));
            // The goal lies well within the tolerance, so that the next gradient passes.
            if size <= enough {
                size
            } else {
                (size * forcing * forcing).max(0.1 * enough)
            }
        };
        let quadratic = Quadratic {
            times: &times,
            inverse_diagonal: &inverse_diagonal,
            penalties: &absolute,
        };
        let (changes, curved) = quadratic.step(&start, &descent, goal);
        let mut step = vec![0.0; values.len()];
        for (&index, &change) in moving.iter().zip(&changes) {
            step[index as usize] = change;
        }
        (step, (dot(&changes, &curved).abs() / total).sqrt())
    }

    /// Takes the step, or a part of it that lowers the objective. Returns false if no part does.
    fn descend(&mut self, set: &WorkingSet, values: &mut Vec<f64>, step: Vec<f64>) -> bool {
        let objective =
            self.rows.loss + set.penalty(values) + ROUNDING_PER_ROW * self.total_square();
        for halvings in 0..MAX_HALVINGS {
            let mut trial = values.clone();
            add_scaled(&mut trial, 0.5_f64.powi(halvings as i32), &step);
            let rows = self.derivatives(set, &trial);
            if rows.loss + set.penalty(&trial) <= objective {
                (*values, self.rows) = (trial, rows);
                return true;
            }
        }
        false
    }
}
