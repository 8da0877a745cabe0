//! A model that is fitted from moments gets its shortcut by solving again on the moments of each sample.

mod imputed;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::fit::{Fit, Shortcut};
use super::sufficient_stats::{SufficientStats, TOLERATED_GROWTH, TrainingStats};
use crate::data::Sample;
use crate::linalg::Matrix;
use crate::preprocess::Encoder;
use crate::rows::{Count, Rows, expand};
use imputed::WithImputation;

/// A model with this trait can be fitted from moments alone.
pub trait FromMoments: Send + Sync + 'static {
    /// Returns the fit, and the factor by which solving for it magnifies errors in the moments.
    fn solve(&self, encoder: &Encoder, summary: &SufficientStats) -> (Fit, f64);

    /// Implements [`Shortcut::leave_one_out`] for a model that has a closed form.
    fn leave_one_out(&self, _whole: &TrainingStats, _rows: Range<usize>) -> Option<Matrix> {
        None
    }

    /// Takes the place of [`Self::leave_one_out`] if all blocks of rows share costly work. It is called once, and must
    /// start no parallel work.
    fn prepare_leave_one_out(&self, _whole: &TrainingStats) -> Option<Box<dyn LeaveOneOut>> {
        None
    }

    /// Implements [`Shortcut::orthonormal_design`].
    fn orthonormal_design(&self, _whole: &TrainingStats) -> Option<(Matrix, Vec<usize>)> {
        None
    }

    /// Implements [`Shortcut::coefficients_without_each`] for the resample that `summary` and `fit` belong to.
    fn coefficients_without_each(
        &self,
        _whole: &TrainingStats,
        _summary: &SufficientStats,
        _fit: &Fit,
    ) -> Option<Matrix> {
        None
    }
}

/// This is a closed form for leaving out rows, with the work that they share already done.
pub trait LeaveOneOut: Send + Sync {
    /// Predicts each row from the fit without it. A row that is declined gets NaN.
    fn predict(&self, whole: &TrainingStats, rows: Range<usize>) -> Matrix;
}

/// Fits all rows, and attaches the shortcut through moments. If values are imputed, it serves only leave-one-out.
pub fn fit_with_shortcut(solver: impl FromMoments, whole: TrainingStats) -> Fit {
    let mut fit = solver.solve(&whole.encoder, &whole.summary).0;
    fit.shortcut = Some(if whole.encoder.imputes() {
        Arc::new(WithImputation::new(solver, whole))
    } else {
        Arc::new(ThroughMoments {
            solver,
            whole,
            prepared: OnceLock::new(),
        })
    });
    fit
}

struct ThroughMoments<Solver> {
    solver: Solver,
    whole: TrainingStats,
    prepared: OnceLock<Option<Box<dyn LeaveOneOut>>>,
}

/// Solves on the moments of a sample, unless they have lost too many digits.
fn trusted_fit(
    solver: &impl FromMoments,
    whole: &TrainingStats,
    summary: &SufficientStats,
) -> Option<Fit> {
    let trusted = summary.cancellation() < TOLERATED_GROWTH && whole.varies_alike(summary);
    let (fit, inflation) = trusted.then(|| solver.solve(&whole.encoder, summary))?;
    (inflation * summary.cancellation() < TOLERATED_GROWTH).then_some(fit)
}

impl<Solver: FromMoments> Shortcut for ThroughMoments<Solver> {
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        self.whole.map_samples(samples, |summary| {
            trusted_fit(&self.solver, &self.whole, summary)
        })
    }

    fn coefficients_without_each(&self, counts: &[Count]) -> Option<Matrix> {
        let summary = SufficientStats::of(
            &self.whole.encoder,
            &self.whole.data,
            Rows::List(&expand(counts)),
        );
        let fit = trusted_fit(&self.solver, &self.whole, &summary)?;
        self.solver
            .coefficients_without_each(&self.whole, &summary, &fit)
    }

    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let prepare = || self.solver.prepare_leave_one_out(&self.whole);
        match self.prepared.get_or_init(prepare) {
            Some(prepared) => Some(prepared.predict(&self.whole, rows)),
            None => self.solver.leave_one_out(&self.whole, rows),
        }
    }

    fn orthonormal_design(&self) -> Option<(Matrix, Vec<usize>)> {
        self.solver.orthonormal_design(&self.whole)
    }
}
