//! Every model consists of a learner, the predictor that it fits, and perhaps a shortcut to the fits of other samples.

use std::ops::Range;
use std::sync::Arc;

use super::failure::FitFailure;
use crate::data::{Dataset, Sample, Variable};
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::{self, Matrix};
use crate::preprocess::Monomial;
use crate::rows::{Count, Rows};

/// A learner fits a whole path of candidates at once.
pub trait Learner: Send + Sync {
    fn candidates(&self) -> usize;

    fn fit(&self, training: &Dataset) -> Result<Fit>;

    /// Returns true if each prediction runs a user's program, in which case none is made unless it is needed.
    fn is_external(&self) -> bool {
        false
    }
}

/// A fitter is the last step of a learner. It fits each of its settings to given columns.
pub trait Fitter: Send + Sync {
    fn settings(&self) -> usize {
        1
    }

    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit>;

    /// Fits the first `size` columns, for each `size` in `sizes`.
    fn fit_nested(&self, training: &Dataset, columns: &[Monomial], sizes: &[usize]) -> Result<Fit> {
        fit_each(self, training, columns, sizes)
    }
}

pub fn fit_each(
    fitter: &(impl Fitter + ?Sized),
    training: &Dataset,
    columns: &[Monomial],
    sizes: &[usize],
) -> Result<Fit> {
    Ok(Fit::joined(
        sizes
            .iter()
            .map(|&size| fitter.fit(training, &columns[..size]))
            .collect::<Result<_>>()?,
    ))
}

pub trait Predictor: Send + Sync {
    /// Returns a row of predictions for each of `rows`. The columns hold each candidate's outputs in turn: a number, or
    /// the class probabilities. A candidate that could not be fitted gives NaN.
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix>;

    /// Returns the probability above which a candidate calls a row positive. Without one it calls the likeliest class.
    fn threshold(&self, _candidate: usize) -> Option<f64> {
        None
    }

    /// Returns true if each call to `predict` has a fixed cost, so that all rows should come in one call.
    fn predicts_in_bulk(&self) -> bool {
        false
    }

    /// Returns the intercept and then a coefficient for each term, with NaN where there is no estimate. For classes,
    /// there is one such set for each class but the first, as log odds against the first.
    fn coefficients(&self, _candidate: usize) -> Option<Vec<f64>> {
        None
    }

    /// Returns the columns that the coefficients after the intercept belong to.
    fn terms(&self, _candidate: usize) -> &[Monomial] {
        &[]
    }

    /// Returns the names of the coefficients after the intercept.
    fn term_names(&self, candidate: usize, variables: &[Variable]) -> Vec<String> {
        let terms = self.terms(candidate).iter();
        terms.map(|term| term.name(variables)).collect()
    }

    /// Returns the trace of a linear smoother, or the number of free parameters.
    fn degrees_of_freedom(&self, _candidate: usize) -> Option<f64> {
        None
    }

    /// Returns the number of parameters that information criteria charge for, which is the degrees of freedom as if the
    /// columns had been given rather than selected.
    fn parameters(&self, candidate: usize) -> Option<f64> {
        self.degrees_of_freedom(candidate)
    }

    /// For a linear smoother S, returns each training row's Σⱼ Sᵢⱼ², which is the variance of its prediction under
    /// noise of variance 1.
    fn noise_gain(&self, _candidate: usize, _training: &Dataset) -> Option<Vec<f64>> {
        None
    }

    /// For a bagged model, returns each training row's prediction by the members that did not see it, or NaN if all did.
    fn out_of_bag(&self, _candidate: usize) -> Option<Matrix> {
        None
    }

    /// For least squares and ridge, returns each training row's leverage Sᵢᵢ.
    fn leverages(&self, _candidate: usize, _training: &Dataset) -> Option<Vec<f64>> {
        None
    }
}

/// A shortcut derives from the fit to all rows what plain refits would give, to within 1e-8, or else declines.
pub trait Shortcut: Send + Sync {
    /// Returns the fit to each sample, or `None` for a sample that the shortcut declines.
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        vec![None; samples.len()]
    }

    /// Predicts each row from the fit without it. A row that the shortcut declines gets NaN.
    fn leave_one_out(&self, _rows: Range<usize>) -> Option<Matrix> {
        None
    }

    /// Returns, for each row, the only candidate's coefficients on a resample less one copy of that row. They are NaN
    /// if removing the copy lowers the rank.
    fn coefficients_without_each(&self, _counts: &[Count]) -> Option<Matrix> {
        None
    }

    /// For unweighted least squares, returns an orthonormal design that begins with the constant, and the number of its
    /// leading columns that each candidate uses.
    fn orthonormal_design(&self) -> Option<(Matrix, Vec<usize>)> {
        None
    }
}

#[derive(Clone)]
pub struct Fit {
    pub predictor: Arc<dyn Predictor>,
    pub shortcut: Option<Arc<dyn Shortcut>>,
    /// Each candidate that could not be fitted has its reason here.
    pub failures: Vec<Option<FitFailure>>,
    pub warnings: Vec<FitWarning>,
}

impl Fit {
    pub fn new(predictor: impl Predictor + 'static, candidates: usize) -> Self {
        Self {
            predictor: Arc::new(predictor),
            shortcut: None,
            failures: vec![None; candidates],
            warnings: Vec::new(),
        }
    }

    pub fn failed(reason: FitFailure, candidates: usize) -> Self {
        Self {
            failures: vec![Some(reason); candidates],
            ..Self::new(NoPredictor { candidates }, candidates)
        }
    }

    /// Returns a candidate's coefficients with their names. The list is empty for a model without coefficients.
    pub fn coefficients(&self, candidate: usize, data: &Dataset) -> Vec<(String, f64)> {
        let terms = self.predictor.term_names(candidate, &data.variables);
        let mut names: Vec<String> = ["(intercept)".into()].into_iter().chain(terms).collect();
        if let Some(classes) = data
            .target
            .classes()
            .filter(|classes| classes.levels.len() > 2)
        {
            names = classes.levels[1..]
                .iter()
                .flat_map(|class| names.iter().map(move |name| format!("{class}: {name}")))
                .collect();
        }
        names
            .into_iter()
            .zip(self.predictor.coefficients(candidate).unwrap_or_default())
            .collect()
    }

    /// Returns a fit that makes the predictions of one candidate only.
    #[must_use]
    pub fn only(&self, candidate: usize) -> Self {
        Self {
            failures: vec![self.failures[candidate].clone()],
            ..Self::new(Only(self.predictor.clone(), candidate), 1)
        }
    }

    /// Joins several fits into one that has their candidates in order.
    pub fn joined(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let failures = parts
            .iter()
            .flat_map(|part| part.failures.clone())
            .collect();
        let warnings = parts
            .iter()
            .flat_map(|part| part.warnings.clone())
            .collect();
        let has_shortcut = parts.iter().all(|part| part.shortcut.is_some());
        let joined = Arc::new(Joined(parts));
        Self {
            shortcut: has_shortcut.then(|| joined.clone() as _),
            predictor: joined,
            failures,
            warnings,
        }
    }
}

struct NoPredictor {
    candidates: usize,
}

impl Predictor for NoPredictor {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        Ok(Matrix::from_element(
            rows.len(),
            self.candidates * data.target.outputs(),
            f64::NAN,
        ))
    }
}

struct Only(Arc<dyn Predictor>, usize);

impl Predictor for Only {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let outputs = data.target.outputs();
        Ok(self
            .0
            .predict(data, rows)?
            .columns(self.1 * outputs, outputs)
            .into_owned())
    }

    fn predicts_in_bulk(&self) -> bool {
        self.0.predicts_in_bulk()
    }

    fn threshold(&self, _candidate: usize) -> Option<f64> {
        self.0.threshold(self.1)
    }
}

struct Joined(Vec<Fit>);

impl Joined {
    fn locate(&self, mut candidate: usize) -> (&dyn Predictor, usize) {
        for part in &self.0 {
            if candidate < part.failures.len() {
                return (&*part.predictor, candidate);
            }
            candidate -= part.failures.len();
        }
        unreachable!("every candidate is in one part")
    }

    fn shortcuts(&self) -> impl Iterator<Item = &Arc<dyn Shortcut>> {
        self.0.iter().flat_map(|part| &part.shortcut)
    }
}

impl Predictor for Joined {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        Ok(linalg::beside(
            self.0
                .iter()
                .map(|part| part.predictor.predict(data, rows))
                .collect::<Result<_>>()?,
        ))
    }

    fn predicts_in_bulk(&self) -> bool {
        self.0.iter().any(|part| part.predictor.predicts_in_bulk())
    }

    fn coefficients(&self, candidate: usize) -> Option<Vec<f64>> {
        let (predictor, candidate) = self.locate(candidate);
        predictor.coefficients(candidate)
    }

    fn terms(&self, candidate: usize) -> &[Monomial] {
        let (predictor, candidate) = self.locate(candidate);
        predictor.terms(candidate)
    }

    fn degrees_of_freedom(&self, candidate: usize) -> Option<f64> {
        let (predictor, candidate) = self.locate(candidate);
        predictor.degrees_of_freedom(candidate)
    }

    fn parameters(&self, candidate: usize) -> Option<f64> {
        let (predictor, candidate) = self.locate(candidate);
        predictor.parameters(candidate)
    }

    fn noise_gain(&self, candidate: usize, training: &Dataset) -> Option<Vec<f64>> {
        let (predictor, candidate) = self.locate(candidate);
        predictor.noise_gain(candidate, training)
    }

    fn out_of_bag(&self, candidate: usize) -> Option<Matrix> {
        let (predictor, candidate) = self.locate(candidate);
        predictor.out_of_bag(candidate)
    }
}

impl Shortcut for Joined {
    fn refit(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        let mut by_part: Vec<_> = self
            .shortcuts()
            .map(|shortcut| shortcut.refit(samples).into_iter())
            .collect();
        let next = |_| {
            by_part
                .iter_mut()
                .map(|fits| fits.next().flatten())
                .collect::<Vec<_>>()
                .into_iter()
                .collect::<Option<_>>()
                .map(Fit::joined)
        };
        samples.iter().map(next).collect()
    }

    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        self.shortcuts()
            .map(|shortcut| shortcut.leave_one_out(rows.clone()))
            .collect::<Option<_>>()
            .map(linalg::beside)
    }
}
