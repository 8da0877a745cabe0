//! Fits any model to the principal components of its columns.

use std::sync::Arc;

use super::conditioning::require_room;
use super::failure::FitFailure;
use super::fit::{Fit, Fitter, Predictor};
use crate::data::{Dataset, Variable};
use crate::error::Result;
use crate::linalg::Matrix;
use crate::preprocess::{Monomial, PrincipalComponents};
use crate::rows::Rows;

/// Learns from one decomposition as many components as the largest of `sizes`.
pub fn learn_components(
    training: &Dataset,
    columns: &[Monomial],
    sizes: &[usize],
) -> Result<PrincipalComponents> {
    require_room(training, columns.len(), true)?;
    let count = sizes.iter().copied().max().unwrap_or(0);
    PrincipalComponents::learn(training, columns, count)
        .ok_or_else(|| FitFailure::OutOfRange.error("--pca failed, since "))
}

/// Fits the first `size` components, for each `size` in `sizes`. The fit has no shortcut, because other rows have
/// other components.
pub fn fit_on_components(
    fitter: &dyn Fitter,
    training: &Dataset,
    columns: &[Monomial],
    sizes: &[usize],
) -> Result<Fit> {
    let components = learn_components(training, columns, sizes)?;
    let scores = components.scores(training, training.all_rows());
    let mut fit = fitter.fit_nested(&scores, &components.columns(), sizes)?;
    fit.shortcut = None;
    fit.predictor = Arc::new(OnComponents {
        components,
        inner: fit.predictor,
    });
    Ok(fit)
}

/// This wraps a predictor that takes the components' scores as its variables.
struct OnComponents {
    components: PrincipalComponents,
    inner: Arc<dyn Predictor>,
}

impl Predictor for OnComponents {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let scores = self.components.scores(data, rows);
        self.inner.predict(&scores, scores.all_rows())
    }

    fn predicts_in_bulk(&self) -> bool {
        self.inner.predicts_in_bulk()
    }

    fn coefficients(&self, candidate: usize) -> Option<Vec<f64>> {
        self.inner.coefficients(candidate)
    }

    fn term_names(&self, candidate: usize, _: &[Variable]) -> Vec<String> {
        let names = self.components.names().iter().map(ToString::to_string);
        names.take(self.inner.terms(candidate).len()).collect()
    }

    fn degrees_of_freedom(&self, candidate: usize) -> Option<f64> {
        self.inner.degrees_of_freedom(candidate)
    }

    fn parameters(&self, candidate: usize) -> Option<f64> {
        self.inner.parameters(candidate)
    }

    fn noise_gain(&self, candidate: usize, training: &Dataset) -> Option<Vec<f64>> {
        let scores = self.components.scores(training, training.all_rows());
        self.inner.noise_gain(candidate, &scores)
    }

    fn leverages(&self, candidate: usize, training: &Dataset) -> Option<Vec<f64>> {
        let scores = self.components.scores(training, training.all_rows());
        self.inner.leverages(candidate, &scores)
    }
}
