//! A model that is fitted from moments gets its shortcut by solving again on the moments of each sample.

use std::ops::Range;
use std::sync::Arc;

use super::fit::{Fit, Shortcut};
use super::sufficient_stats::{SufficientStats, TOLERATED_GROWTH, TrainingStats};
use crate::data::Sample;
use crate::linalg::Matrix;
use crate::preprocess::Encoder;
use crate::rows::{Count, Rows, expand};

/// A model with this trait can be fitted from moments alone.
pub trait FromMoments: Send + Sync + 'static {
    /// Returns the fit, and the factor by which solving for it magnifies errors in the moments.
    fn solve(&self, encoder: &Encoder, summary: &SufficientStats) -> (Fit, f64);

    /// Implements [`Shortcut::leave_one_out`] for a model that has a closed form.
    fn leave_one_out(&self, _whole: &TrainingStats, _rows: Range<usize>) -> Option<Matrix> {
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

/// Fits all rows, and attaches the shortcut through moments unless values are imputed.
pub fn fit_with_shortcut(solver: impl FromMoments, whole: TrainingStats) -> Fit {
    let mut fit = solver.solve(&whole.encoder, &whole.summary).0;
    if !whole.encoder.imputes() {
        fit.shortcut = Some(Arc::new(ThroughMoments { solver, whole }));
    }
    fit
}

struct ThroughMoments<Solver> {
    solver: Solver,
    whole: TrainingStats,
}

impl<Solver: FromMoments> ThroughMoments<Solver> {
    fn trusted_fit(&self, summary: &SufficientStats) -> Option<Fit> {
        let trusted = summary.cancellation() < TOLERATED_GROWTH && self.whole.varies_alike(summary);
        let (fit, inflation) = trusted.then(|| self.solver.solve(&self.whole.encoder, summary))?;
        (inflation * summary.cancellation() < TOLERATED_GROWTH).then_some(fit)
    }
}

impl<Solver: FromMoments> Shortcut for ThroughMoments<Solver> {
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        self.whole
            .map_samples(samples, |summary| self.trusted_fit(summary))
    }

    fn coefficients_without_each(&self, counts: &[Count]) -> Option<Matrix> {
        let summary = SufficientStats::of(
            &self.whole.encoder,
            &self.whole.data,
            Rows::List(&expand(counts)),
        );
        self.solver
            .coefficients_without_each(&self.whole, &summary, &self.trusted_fit(&summary)?)
    }

    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        self.solver.leave_one_out(&self.whole, rows)
    }

    fn orthonormal_design(&self) -> Option<(Matrix, Vec<usize>)> {
        self.solver.orthonormal_design(&self.whole)
    }
}
