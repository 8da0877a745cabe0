//! The baseline uses no features, and sets the loss that a model has to beat.

use super::fit::{Fit, Fitter, Learner, Predictor};
use super::least_squares::LeastSquares;
use super::poisson::Poisson;
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::Matrix;
use crate::rows::Rows;

/// The baseline predicts the training mean, or the class proportions of all rows. A training set's proportions would do
/// worse than chance when one row is left out, since they always lean away from that row. With an offset, it
/// predicts the training rate times the row's exposure.
#[derive(Clone)]
pub struct Baseline {
    shares: Option<Vec<f64>>,
}

impl Baseline {
    pub fn new(data: &Dataset) -> Self {
        let total = data.total_weight();
        Self {
            shares: data.target.classes().map(|classes| {
                classes
                    .level_weights(data.weights.as_deref())
                    .into_iter()
                    .map(|weight| weight / total)
                    .collect()
            }),
        }
    }
}

impl Learner for Baseline {
    fn candidates(&self) -> usize {
        1
    }

    fn fit(&self, training: &Dataset) -> Result<Fit> {
        let Some(shares) = self.shares.clone() else {
            return match training.offset {
                Some(_) => Poisson.fit(training, &[]),
                None => LeastSquares.fit(training, &[]),
            };
        };
        let fixed = Fixed(shares);
        Ok(Fit {
            shortcut: Some(std::sync::Arc::new(fixed.clone())),
            ..Fit::new(fixed, 1)
        })
    }
}

#[derive(Clone)]
struct Fixed(Vec<f64>);

impl Fixed {
    fn repeated(&self, rows: usize) -> Matrix {
        Matrix::from_fn(rows, self.0.len(), |_, class| self.0[class])
    }
}

impl Predictor for Fixed {
    fn predict(&self, _: &Dataset, rows: Rows) -> Result<Matrix> {
        Ok(self.repeated(rows.len()))
    }
}

impl super::Shortcut for Fixed {
    fn refit(&self, samples: &[&crate::data::Sample]) -> Vec<Option<Fit>> {
        vec![Some(Fit::new(self.clone(), 1)); samples.len()]
    }

    fn leave_one_out(&self, rows: std::ops::Range<usize>) -> Option<Matrix> {
        Some(self.repeated(rows.len()))
    }
}
