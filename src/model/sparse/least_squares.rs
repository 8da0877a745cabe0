//! Least squares on a design with many levels, with its leverages and its leave-one-out predictions.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::FullRank;
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::vector::{add_scaled, dot};
use crate::linalg::{Matrix, weighted};
use crate::model::affine::Affine;
use crate::model::family::Gaussian;
use crate::model::fit::{Fit, Predictor, Shortcut};
use crate::model::least_squares::MIN_ONE_MINUS_LEVERAGE;
use crate::parallel;
use crate::preprocess::Monomial;
use crate::rows::Rows;

/// The normal equations are solved this many times, each time for what the last left over. That restores the digits
/// that cross-products lose.
const SOLUTIONS: usize = 2;
/// Leaving one out is declined unless 1 − leverage exceeds the system's inflation times this.
const MIN_DIVISOR_PER_INFLATION: f64 = 1e-8;

struct SparseFit {
    affine: Affine,
    full_rank: FullRank,
    family: Gaussian,
    training: Dataset,
    residuals: Vec<f64>,
    leverages: OnceLock<Vec<f64>>,
}

impl FullRank {
    pub fn least_squares(self, training: &Dataset) -> Fit {
        let target = training
            .target
            .numbers()
            .expect("least squares is only for numbers");
        let (family, matrix) = (Gaussian::new(training, target), &self.design.matrix);
        let (mut coefficients, mut residuals) = (vec![0.0; matrix.width()], family.centred.clone());
        for _ in 0..SOLUTIONS {
            let mut weighted = residuals.clone();
            weighted::scale_rows(&mut weighted, &family.weights);
            let step = self.system.solve(&matrix.cross(&weighted));
            add_scaled(&mut residuals, -1.0, &matrix.times(&step));
            add_scaled(&mut coefficients, 1.0, &step);
        }
        let (warnings, imputes) = (self.warnings.clone(), self.encoder.imputes());
        let fit = Arc::new(SparseFit {
            affine: self.predictor(
                &family,
                Matrix::from_vec(coefficients.len(), 1, coefficients),
            ),
            full_rank: self,
            family,
            training: training.clone(),
            residuals,
            leverages: OnceLock::new(),
        });
        Fit {
            predictor: fit.clone(),
            shortcut: (!imputes).then_some(fit as _),
            failures: vec![None],
            warnings,
        }
    }
}

impl SparseFit {
    fn weighted_leverages(&self) -> &Vec<f64> {
        parallel::once(&self.leverages, || {
            let mut leverages = self
                .full_rank
                .system
                .inverse_forms(&self.full_rank.design.matrix);
            weighted::scale_rows(&mut leverages, &self.family.weights);
            leverages
        })
    }
}

impl Predictor for SparseFit {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        self.affine.predict(data, rows)
    }

    fn coefficients(&self, candidate: usize) -> Option<Vec<f64>> {
        self.affine.coefficients(candidate)
    }

    fn terms(&self, candidate: usize) -> &[Monomial] {
        self.affine.terms(candidate)
    }

    fn degrees_of_freedom(&self, candidate: usize) -> Option<f64> {
        self.affine.degrees_of_freedom(candidate)
    }

    /// The smoother is a projection, so its square has the same diagonal.
    fn noise_gain(&self, candidate: usize, training: &Dataset) -> Option<Vec<f64>> {
        self.leverages(candidate, training)
    }

    fn leverages(&self, _candidate: usize, training: &Dataset) -> Option<Vec<f64>> {
        training
            .weights
            .is_none()
            .then(|| self.weighted_leverages().to_vec())
    }
}

impl Shortcut for SparseFit {
    /// Leaving a row out divides its residual by 1 − leverage.
    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let (target, leverages) = (self.training.target.numbers()?, self.weighted_leverages());
        let Gaussian { centred, .. } = &self.family;
        let least_divisor = MIN_ONE_MINUS_LEVERAGE
            .max(self.full_rank.system.inflation() * MIN_DIVISOR_PER_INFLATION);
        // A target that dwarfs the rest would leave its trace in the rounding errors.
        let most_square = 0.5 * dot(centred, centred);
        let predict = |row: usize| {
            let divisor = 1.0 - leverages[row];
            if divisor > least_divisor && centred[row].powi(2) <= most_square {
                target[row] - self.residuals[row] / divisor
            } else {
                f64::NAN
            }
        };
        Some(Matrix::from_vec(rows.len(), 1, rows.map(predict).collect()))
    }
}
