//! Newton's method with step halving maximises a likelihood that has no penalty.

use crate::linalg::vector::dot;
use crate::linalg::{Basis, Matrix};

/// A fit that has not converged after this many Newton steps has diverged.
const MAX_NEWTON_STEPS: usize = 200;
/// The line search tries at most this many step lengths.
const MAX_HALVINGS: usize = 40;
/// Newton's method stops when the squared Newton decrement is below this.
const DECREMENT_TOLERANCE: f64 = 1e-10;
/// The fit has diverged if the last step's squared length times the number of rows exceeds this.
const DIVERGENT_STEP: f64 = 0.01;
/// Each row may add this much rounding error to the loss.
pub const ROUNDING_PER_ROW: f64 = 1e-13;

/// An objective is a negative log likelihood, summed over rows whose columns are whitened.
pub trait Objective {
    /// Returns the loss with its gradient and Hessian.
    fn state(&self, coefficients: &Matrix) -> State;

    /// Returns the number of rows, by which the tolerances are scaled.
    fn rows(&self) -> f64;
}

/// A state holds the loss and its derivatives at one set of coefficients, summed over rows.
#[derive(Clone)]
pub struct State {
    pub loss: f64,
    /// The negative gradient of the loss has the shape of the coefficients.
    pub negative_gradient: Matrix,
    /// The Hessian of the loss is an empty matrix if it was not asked for.
    pub hessian: Matrix,
}

impl State {
    pub fn plus(self, other: Self) -> Self {
        Self {
            loss: self.loss + other.loss,
            negative_gradient: self.negative_gradient + other.negative_gradient,
            hessian: self.hessian + other.hessian,
        }
    }
}

pub struct Optimum {
    pub coefficients: Matrix,
    /// The state was evaluated one negligible step before `coefficients`.
    pub state: State,
    /// The likelihood has no maximum at finite coefficients.
    pub diverged: bool,
}

/// Maximises the likelihood by Newton's method with step halving.
pub fn maximise(likelihood: &impl Objective, mut coefficients: Matrix) -> Optimum {
    let mut state = likelihood.state(&coefficients);
    for _ in 0..MAX_NEWTON_STEPS {
        let basis = Basis::new(&state.hessian, coefficients.len());
        let mut step = Matrix::from_vec(
            coefficients.nrows(),
            coefficients.ncols(),
            basis.solve(state.negative_gradient.as_slice()),
        );
        if dot(step.as_slice(), state.negative_gradient.as_slice()) < DECREMENT_TOLERANCE {
            // Without a finite maximum, the loss dies away while the steps stay large.
            let diverged = step.norm_squared() * likelihood.rows() > DIVERGENT_STEP
                || basis.kept().count() < coefficients.len();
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
