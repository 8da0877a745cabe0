//! Newton's method with step halving maximises a likelihood that has no penalty.

use crate::linalg::vector::dot;
use crate::linalg::{Basis, Matrix};

/// A fit that has not converged after this many Newton steps has diverged.
const MAX_NEWTON_STEPS: usize = 200;
/// The line search tries at most this many step lengths.
const MAX_HALVINGS: usize = 40;
/// Newton's method stops when the squared Newton decrement is below this.
const DECREMENT_TOLERANCE: f64 = 1e-10;
/// The fit has diverged if the sum of the last step's squared changes in the scores exceeds this.
const DIVERGENT_STEP: f64 = 0.01;
/// Each row may add this much rounding error to the loss.
pub const ROUNDING_PER_ROW: f64 = 1e-13;

/// An objective is a negative log likelihood, summed over rows.
pub trait Objective {
    type Hessian;

    /// Returns the loss with its gradient and Hessian.
    fn state(&self, coefficients: &Matrix) -> State<Self::Hessian>;

    /// Returns Newton's step, and whether the Hessian has full rank.
    fn step(&self, state: &State<Self::Hessian>) -> (Vec<f64>, bool);

    /// Returns the number of rows, by which the tolerances are scaled.
    fn rows(&self) -> f64;

    /// Returns the sum of the squared changes that a step makes in the rows' scores. This default is for whitened columns.
    fn squared_change(&self, step: &Matrix) -> f64 {
        step.norm_squared() * self.rows()
    }
}

/// A state holds the loss and its derivatives at one set of coefficients, summed over rows.
#[derive(Clone)]
pub struct State<Hessian = Matrix> {
    pub loss: f64,
    /// The negative gradient of the loss has the shape of the coefficients.
    pub negative_gradient: Matrix,
    /// A dense Hessian is an empty matrix if it was not asked for.
    pub hessian: Hessian,
}

impl State {
    /// Implements [`Objective::step`] for a dense Hessian.
    pub fn newton_step(&self) -> (Vec<f64>, bool) {
        let basis = Basis::new(&self.hessian, self.negative_gradient.len());
        (
            basis.solve(self.negative_gradient.as_slice()),
            basis.kept().count() == self.negative_gradient.len(),
        )
    }
    pub fn plus(self, other: Self) -> Self {
        Self {
            loss: self.loss + other.loss,
            negative_gradient: self.negative_gradient + other.negative_gradient,
            hessian: self.hessian + other.hessian,
        }
    }
}

pub struct Optimum<Hessian = Matrix> {
    pub coefficients: Matrix,
    /// The state was evaluated one negligible step before `coefficients`.
    pub state: State<Hessian>,
    /// The likelihood has no maximum at finite coefficients.
    pub diverged: bool,
}

/// Maximises the likelihood by Newton's method with step halving.
pub fn maximise<O: Objective>(likelihood: &O, mut coefficients: Matrix) -> Optimum<O::Hessian> {
    let mut state = likelihood.state(&coefficients);
    for _ in 0..MAX_NEWTON_STEPS {
        let (step, has_full_rank) = likelihood.step(&state);
        let mut step = Matrix::from_vec(coefficients.nrows(), coefficients.ncols(), step);
        if dot(step.as_slice(), state.negative_gradient.as_slice()) < DECREMENT_TOLERANCE {
            // Without a finite maximum, the loss dies away while the steps stay large.
            let diverged = likelihood.squared_change(&step) > DIVERGENT_STEP || !has_full_rank;
            return Optimum {
                coefficients: coefficients + step,
                state,
                diverged,
            };
        }
        let improved = (0..MAX_HALVINGS).find_map(|_| {
            let trial = likelihood.state(&(&coefficients + &step));
            let improves = trial.loss <= state.loss + ROUNDING_PER_ROW * likelihood.rows();
            step *= if improves { 1.0 } else { 0.5 };
            improves.then_some(trial)
        });
        let Some(next) = improved else { break };
        (coefficients, state) = (coefficients + step, next);
    }
    Optimum {
        coefficients,
        state,
        diverged: true,
    }
}
