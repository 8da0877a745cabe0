//! Turns each candidate of a two-class learner into one for each threshold. They all share the same fit.

use std::ops::Range;
use std::sync::Arc;

use super::candidates::{Candidate, Hyperparameter, HyperparameterValue, Role};
use super::fit::{Fit, Learner, Predictor, Shortcut};
use crate::data::{Dataset, Sample, Variable};
use crate::error::Result;
use crate::linalg::Matrix;
use crate::preprocess::Monomial;
use crate::rows::Rows;

/// This labels the setting.
pub const THRESHOLD: &str = "threshold";
const CLASSES: usize = 2;

/// Wraps a learner, a predictor or a shortcut. Candidates are ordered by the inner candidate, and then by threshold.
struct Thresholded<T: ?Sized> {
    inner: Arc<T>,
    thresholds: Arc<[f64]>,
}

/// Returns the learner with a candidate for each threshold, or as it is if there are none.
pub fn with_thresholds(inner: Arc<dyn Learner>, thresholds: &[f64]) -> Arc<dyn Learner> {
    if thresholds.is_empty() {
        return inner;
    }
    Arc::new(Thresholded {
        inner,
        thresholds: thresholds.into(),
    })
}

/// Labels a candidate with a threshold.
pub fn at_threshold(candidate: &Candidate, threshold: f64) -> Candidate {
    let mut labelled = candidate.clone();
    let value = HyperparameterValue::Real(threshold);
    labelled
        .settings
        .push(Hyperparameter::new(Role::Opaque, THRESHOLD, value));
    labelled
}

impl<T: ?Sized> Thresholded<T> {
    fn around<U: ?Sized>(&self, inner: Arc<U>) -> Arc<Thresholded<U>> {
        Arc::new(Thresholded {
            inner,
            thresholds: self.thresholds.clone(),
        })
    }

    fn wrap(&self, fit: Fit) -> Fit {
        let repeated = |failure| std::iter::repeat_n(failure, self.thresholds.len());
        Fit {
            predictor: self.around(fit.predictor),
            shortcut: fit.shortcut.map(|shortcut| self.around(shortcut) as _),
            failures: fit.failures.into_iter().flat_map(repeated).collect(),
            warnings: fit.warnings,
        }
    }

    /// Repeats each inner candidate's probabilities for every threshold.
    fn repeated(&self, predicted: &Matrix) -> Matrix {
        let (rows, copies) = (predicted.nrows(), self.thresholds.len());
        let mut values = Vec::with_capacity(predicted.len() * copies);
        for probabilities in predicted.as_slice().chunks(CLASSES * rows.max(1)) {
            for _ in 0..copies {
                values.extend_from_slice(probabilities);
            }
        }
        Matrix::from_vec(rows, predicted.ncols() * copies, values)
    }

    fn inner_index(&self, candidate: usize) -> usize {
        candidate / self.thresholds.len()
    }
}

impl Learner for Thresholded<dyn Learner> {
    fn candidates(&self) -> usize {
        self.inner.candidates() * self.thresholds.len()
    }

    fn fit(&self, training: &Dataset) -> Result<Fit> {
        Ok(self.wrap(self.inner.fit(training)?))
    }

    fn is_external(&self) -> bool {
        self.inner.is_external()
    }
}

impl Predictor for Thresholded<dyn Predictor> {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        Ok(self.repeated(&self.inner.predict(data, rows)?))
    }

    fn threshold(&self, candidate: usize) -> Option<f64> {
        Some(self.thresholds[candidate % self.thresholds.len()])
    }

    fn predicts_in_bulk(&self) -> bool {
        self.inner.predicts_in_bulk()
    }

    fn coefficients(&self, candidate: usize) -> Option<Vec<f64>> {
        self.inner.coefficients(self.inner_index(candidate))
    }

    fn terms(&self, candidate: usize) -> &[Monomial] {
        self.inner.terms(self.inner_index(candidate))
    }

    fn term_names(&self, candidate: usize, variables: &[Variable]) -> Vec<String> {
        self.inner
            .term_names(self.inner_index(candidate), variables)
    }

    fn degrees_of_freedom(&self, candidate: usize) -> Option<f64> {
        self.inner.degrees_of_freedom(self.inner_index(candidate))
    }

    fn parameters(&self, candidate: usize) -> Option<f64> {
        self.inner.parameters(self.inner_index(candidate))
    }

    fn out_of_bag(&self, candidate: usize) -> Option<Matrix> {
        self.inner.out_of_bag(self.inner_index(candidate))
    }
}

impl Shortcut for Thresholded<dyn Shortcut> {
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        let fits = self.inner.refit(samples).into_iter();
        fits.map(|fit| Some(self.wrap(fit?))).collect()
    }

    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        Some(self.repeated(&self.inner.leave_one_out(rows)?))
    }
}
