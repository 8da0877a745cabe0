//! Solves ridge and lasso regression from the moments of a training set.

mod leave_one_out;

use super::{Penalised, Penalty, Scaled};
use crate::linalg::{self, Basis, Matrix, Moments, Spectrum, column, view};
use crate::model::fit::Fit;
use crate::model::from_moments::{FromMoments, LeaveOneOut};
use crate::model::sufficient_stats::{SufficientStats, TrainingStats};
use crate::preprocess::{Encoder, scale_factors};
use leave_one_out::RidgeWithoutEach;

/// A penalised fit is taken to magnify errors in the moments by this factor. The penalty damps the worst directions,
/// and this allows for the rest.
const PENALISED_INFLATION: f64 = 1e4;

/// This gives the cross-products of the centred and scaled columns Z.
struct ScaledMoments<'a> {
    scatter: &'a Matrix,
    factors: Vec<f64>,
}

impl ScaledMoments<'_> {
    fn column_times(&self, j: usize, factor: f64) -> Vec<f64> {
        column(self.scatter, j)
            .iter()
            .zip(&self.factors)
            .map(|(product, other)| product * other * factor)
            .collect()
    }

    /// Returns a column of ZᵀZ.
    fn gram_column(&self, j: usize) -> Vec<f64> {
        self.column_times(j, self.factors[j])
    }

    /// Returns ZᵀZ.
    fn gram(&self) -> Matrix {
        let width = self.factors.len();
        Matrix::from_vec(
            width,
            width,
            (0..width).flat_map(|j| self.gram_column(j)).collect(),
        )
    }

    /// Returns Zᵀy.
    fn products(&self) -> Vec<f64> {
        self.column_times(self.factors.len(), 1.0)
    }
}

impl Penalised {
    fn scaled_moments<'a>(&self, encoder: &Encoder, moments: &'a Moments) -> ScaledMoments<'a> {
        let variances = (0..encoder.width()).map(|j| moments.scatter[(j, j)] / moments.count);
        ScaledMoments {
            scatter: &moments.scatter,
            factors: scale_factors(encoder, variances, self.scale),
        }
    }

    /// Returns the spectrum of ZᵀZ.
    fn spectrum(&self, scaled: &ScaledMoments) -> Option<Spectrum> {
        let (width, gram) = (scaled.factors.len(), scaled.gram());
        if self.scale {
            return Spectrum::of_gram(&gram);
        }
        // In their own units, features may differ by more digits than ZᵀZ's eigenvalues resolve.
        let basis = Basis::new(&gram, width);
        let kept = basis
            .transform
            .select_columns(&basis.kept().collect::<Vec<_>>());
        Spectrum::of_rows(&linalg::cross(view(&kept), view(&gram)))
    }
}

impl FromMoments for Penalised {
    fn solve(&self, encoder: &Encoder, summary: &SufficientStats) -> (Fit, f64) {
        let (moments, width) = (&summary.0[0], encoder.width());
        let scaled_moments = self.scaled_moments(encoder, moments);
        let scaled = Scaled {
            encoder,
            count: moments.count,
            centre: &moments.mean.as_slice()[..width],
            factors: &scaled_moments.factors,
            target_mean: moments.mean[width],
            products: scaled_moments.products(),
        };
        let fit = match self.penalty {
            Penalty::Lasso { .. } => self.lasso(&scaled, &scaled_moments.gram()),
            Penalty::Ridge => self.ridge(&scaled, self.spectrum(&scaled_moments)),
        };
        (fit, PENALISED_INFLATION)
    }

    fn prepare_leave_one_out(&self, whole: &TrainingStats) -> Option<Box<dyn LeaveOneOut>> {
        match self.penalty {
            Penalty::Ridge => Some(Box::new(RidgeWithoutEach::new(self, whole)?)),
            Penalty::Lasso { .. } => None,
        }
    }
}
