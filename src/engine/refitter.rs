//! The fits of one learner to many samples of one data set.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use crate::data::{Dataset, Sample};
use crate::diagnostics::{Diagnostics, FitWarning, Warning};
use crate::error::Result;
use crate::linalg::{self, Matrix};
use crate::model::{Fit, FitFailure, Learner};
use crate::parallel;
use crate::preprocess::BLOCK;
use crate::rows::Rows;

pub struct Refitter {
    pub learner: Arc<dyn Learner>,
    pub data: Dataset,
    /// The fit to all rows, if there is one to start from.
    pub whole: Option<Fit>,
    remarks: Mutex<Remarks>,
}

/// Sorted, so that the order in which fits finish does not show.
#[derive(Default)]
struct Remarks {
    warnings: BTreeMap<String, FitWarning>,
    failures: BTreeMap<usize, BTreeSet<FitFailure>>,
}

impl Refitter {
    pub fn new(learner: &Arc<dyn Learner>, data: &Dataset) -> Result<Self> {
        let mut refitter = Self::plain(learner, data);
        refitter.whole = Some(refitter.fit(data)?);
        Ok(refitter)
    }

    /// One that takes no shortcut.
    pub fn plain(learner: &Arc<dyn Learner>, data: &Dataset) -> Self {
        Self {
            learner: learner.clone(),
            data: data.clone(),
            whole: None,
            remarks: Mutex::default(),
        }
    }

    pub fn whole(&self) -> &Fit {
        self.whole
            .as_ref()
            .expect("this refitter began with all rows")
    }

    /// The plain fit.
    pub fn fit(&self, training: &Dataset) -> Result<Fit> {
        self.learner.fit(training).inspect(|fit| self.remark(fit))
    }

    fn remark(&self, fit: &Fit) {
        if fit.warnings.is_empty() && fit.failures.iter().all(Option::is_none) {
            return;
        }
        let mut remarks = self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        remarks.warnings.extend(
            fit.warnings
                .iter()
                .map(|warning| (warning.to_string(), warning.clone())),
        );
        for (candidate, reason) in fit
            .failures
            .iter()
            .enumerate()
            .filter_map(|(candidate, reason)| Some((candidate, reason.as_ref()?)))
        {
            remarks
                .failures
                .entry(candidate)
                .or_default()
                .insert(reason.clone());
        }
    }

    /// The fits that the shortcut can give.
    pub(super) fn quick_fits(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        let shortcut = self
            .whole
            .as_ref()
            .and_then(|whole| whole.shortcut.as_ref());
        let fits = shortcut.map_or_else(
            || vec![None; samples.len()],
            |shortcut| shortcut.refit(samples),
        );
        fits.iter().flatten().for_each(|fit| self.remark(fit));
        fits
    }

    /// Applies `work` to the fit to each sample. A plain fit may hold a copy of its rows, so each is dropped at once.
    pub(super) fn map<T: Send>(
        &self,
        samples: &[&Sample],
        work: impl Fn(usize, &Fit) -> Result<T> + Sync + Send,
    ) -> Result<Vec<T>> {
        if samples.is_empty() {
            return Ok(Vec::new());
        }
        let quick = self.quick_fits(samples);
        parallel::try_map(samples.len(), |index| match &quick[index] {
            Some(fit) => work(index, fit),
            None => work(index, &self.fit(&self.data.sample(samples[index]))?),
        })
    }

    /// How many samples to take at once, when `numbers` are held for each. It never depends on the threads.
    pub(super) fn batch(&self, numbers: usize) -> usize {
        ((1 << 22) / numbers.max(1)).clamp(
            8,
            if self.learner.is_external() {
                4096
            } else {
                256
            },
        )
    }

    /// For each candidate, why some fit of it failed.
    pub fn failures(&self) -> Vec<Option<FitFailure>> {
        let remarks = self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        (0..self.learner.candidates())
            .map(|candidate| remarks.failures.get(&candidate)?.first().cloned())
            .collect()
    }

    pub fn warn(&self, diagnostics: &mut Diagnostics) {
        const MOST_WARNINGS: usize = 10;
        let remarks = self.remarks.lock().unwrap_or_else(PoisonError::into_inner);
        for warning in remarks.warnings.values().take(MOST_WARNINGS) {
            diagnostics.warn(Warning::Fit(warning.clone()));
        }
        if remarks.warnings.len() > MOST_WARNINGS {
            diagnostics.warn(Warning::MoreFitWarnings(
                remarks.warnings.len() - MOST_WARNINGS,
            ));
        }
    }
}

/// How many rows a fit should be asked to predict at once.
pub(super) fn block_for(fit: &Fit) -> usize {
    if fit.predictor.predicts_in_bulk() {
        usize::MAX / 2
    } else {
        BLOCK
    }
}

/// The predictions for some rows, made in parallel.
pub fn predict(fit: &Fit, data: &Dataset, rows: Rows) -> Result<Matrix> {
    if rows.is_empty() {
        return Ok(linalg::zeros(0, fit.failures.len() * data.target.outputs()));
    }
    let blocks: Vec<_> = parallel::blocks(rows.len(), block_for(fit)).collect();
    parallel::try_map(blocks.len(), |index| {
        fit.predictor
            .predict(data, rows.slice(blocks[index].clone()))
    })
    .map(linalg::stack)
}
