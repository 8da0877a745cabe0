//! Fits one learner to many samples of one data set.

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

/// A batch of fits should hold about this many numbers.
const BATCH_NUMBERS: usize = 1 << 22;

pub struct Refitter {
    pub learner: Arc<dyn Learner>,
    pub data: Dataset,
    /// The fit to all rows is kept, if there is one, because shortcuts start from it.
    pub whole: Option<Fit>,
    log: Mutex<FitLog>,
}

/// Holds the fits' warnings and failures. They are sorted, so that the order in which fits finish does not show.
#[derive(Default)]
struct FitLog {
    warnings: BTreeMap<String, FitWarning>,
    failures: BTreeMap<usize, BTreeSet<FitFailure>>,
}

impl Refitter {
    pub fn new(learner: &Arc<dyn Learner>, data: &Dataset) -> Result<Self> {
        let mut refitter = Self::plain(learner, data);
        refitter.whole = Some(refitter.fit(data)?);
        Ok(refitter)
    }

    /// Makes a refitter that has no fit to all rows, and so fits every sample from scratch.
    pub fn plain(learner: &Arc<dyn Learner>, data: &Dataset) -> Self {
        Self {
            learner: learner.clone(),
            data: data.clone(),
            whole: None,
            log: Mutex::default(),
        }
    }

    pub fn whole(&self) -> &Fit {
        self.whole
            .as_ref()
            .expect("this refitter began with all rows")
    }

    /// Fits the learner from scratch, and records its warnings and failures.
    pub fn fit(&self, training: &Dataset) -> Result<Fit> {
        let fit = self.learner.fit(training)?;
        self.record(&fit);
        Ok(fit)
    }

    fn record(&self, fit: &Fit) {
        if fit.warnings.is_empty() && fit.failures.iter().all(Option::is_none) {
            return;
        }
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        log.warnings.extend(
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
            log.failures
                .entry(candidate)
                .or_default()
                .insert(reason.clone());
        }
    }

    /// Fits each sample by the learner's shortcut. An entry is `None` where the shortcut does not apply.
    pub(super) fn shortcut_fits(&self, samples: &[&Sample]) -> Vec<Option<Fit>> {
        let shortcut = self
            .whole
            .as_ref()
            .and_then(|whole| whole.shortcut.as_ref());
        let fits = shortcut.map_or_else(
            || vec![None; samples.len()],
            |shortcut| shortcut.refit(samples),
        );
        for fit in fits.iter().flatten() {
            self.record(fit);
        }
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
        let shortcut_fits = self.shortcut_fits(samples);
        parallel::try_map(samples.len(), |index| match &shortcut_fits[index] {
            Some(fit) => work(index, fit),
            None => work(index, &self.fit(&self.data.sample(samples[index]))?),
        })
    }

    /// Returns how many samples to fit in a batch, if `numbers` values are held for each. It never depends on the
    /// threads.
    pub(super) fn batch(&self, numbers: usize) -> usize {
        (BATCH_NUMBERS / numbers.max(1)).clamp(
            8,
            if self.learner.is_external() {
                4096
            } else {
                256
            },
        )
    }

    /// Returns for each candidate the reason why one of its fits failed, if any did.
    pub fn failures(&self) -> Vec<Option<FitFailure>> {
        let log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        (0..self.learner.candidates())
            .map(|candidate| log.failures.get(&candidate)?.first().cloned())
            .collect()
    }

    pub fn warn(&self, diagnostics: &mut Diagnostics) {
        const MOST_WARNINGS: usize = 10;
        let log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        for warning in log.warnings.values().take(MOST_WARNINGS) {
            diagnostics.warn(Warning::Fit(warning.clone()));
        }
        if log.warnings.len() > MOST_WARNINGS {
            diagnostics.warn(Warning::MoreFitWarnings(log.warnings.len() - MOST_WARNINGS));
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

/// Predicts the given rows, in parallel.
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
