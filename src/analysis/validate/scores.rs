//! The raw scores of several learners on the same splits.

use std::borrow::Cow;
use std::sync::Arc;

use super::bootstrap_error::{BootstrapError, ErrorEstimator, bootstrap_error};
use super::mean_estimate::{Dependence, MeanEstimate};
use crate::analysis::uncertainty::{StandardError, UnitOrder, influences};
use crate::data::{Dataset, Keys};
use crate::diagnostics::{Diagnostics, quoted};
use crate::engine::{HeldOut, Predictions, Refitter, Scoring, SplitSize};
use crate::error::{Error, Result};
use crate::linalg::weighted;
use crate::metric::Measure;
use crate::model::{Candidates, Fit, FitFailure, Learner};
use crate::resample::{CvScheme, Plan, hold_out};
use crate::rows::{Rows, complement};
use crate::{limits, parallel};

/// Holds the rows that may be learned from, and the test rows, which never are.
pub struct TrainTest {
    pub data: Dataset,
    pub test: Option<Dataset>,
}

impl TrainTest {
    pub fn with_test_share(data: &Dataset, share: f64, seed: u64) -> Result<Self> {
        let test = hold_out(
            share,
            &keys_for(data, CvScheme::Holdout { share, repeats: 1 }),
            data.height(),
            seed,
        )?;
        Ok(Self {
            data: data.take(Rows::List(&complement(&test, data.height()))),
            test: Some(data.take(Rows::List(&test))),
        })
    }

    pub fn with_test_set(data: Dataset, test: Dataset) -> Result<Self> {
        if let (Some(learned), Some(tested)) = (&data.keys.groups, &test.keys.groups) {
            let known: foldhash::HashSet<&String> = learned.levels.iter().collect();
            if let Some(shared) = tested.levels.iter().find(|level| known.contains(level)) {
                return Err(Error::data(
                    format!(
                        "the group {} is in both the learning file and the --test file",
                        quoted(shared)
                    ),
                    "keep each group in one file, or pass --test-share",
                ));
            }
        }
        Ok(Self {
            data,
            test: Some(test),
        })
    }
}

/// Returns the keys to split by. Random splits are stratified by class, unless other strata are given.
pub fn keys_for(data: &Dataset, design: CvScheme) -> Cow<'_, Keys> {
    match (design, &data.keys.strata, data.target.classes()) {
        (CvScheme::Folds { .. } | CvScheme::Holdout { .. }, None, Some(classes)) => {
            Cow::Owned(Keys {
                strata: Some(classes.codes.clone()),
                ..data.keys.clone()
            })
        }
        _ => Cow::Borrowed(&data.keys),
    }
}

/// One candidate's scores by one measure.
#[derive(Default)]
pub struct Series {
    /// The score on each split, or the loss on each row.
    pub values: Vec<f64>,
    pub pooled: f64,
    /// The pooled score of each repeat, if the estimate is their mean and not that of the splits.
    pub by_repeat: Option<Vec<f64>>,
    /// The share of the scored rows that the measure rests on.
    pub support: f64,
    /// The weighted sum of the losses in each unit, if intervals are wanted.
    pub by_unit: Vec<f64>,
    pub bootstrap: Option<BootstrapError>,
}

pub struct Scores {
    pub refitters: Vec<Refitter>,
    /// The series are ordered by candidate, and then by measure.
    pub series: Vec<Series>,
    /// The reason why each candidate has no scores, or None if it has them.
    pub failures: Vec<Option<FitFailure>>,
    pub sizes: Vec<SplitSize>,
    pub dependence: Dependence,
    /// The weight of each unit's held-out rows, if intervals are wanted.
    pub unit_weights: Vec<f64>,
    /// If the series' values belong to single rows that have weights, these are those weights.
    row_weights: Option<Vec<f64>>,
    /// Each learner's held-out predictions, if they were kept.
    pub predictions: Vec<Vec<Predictions>>,
    pub confusion: Vec<f64>,
}

impl Scores {
    pub fn new(
        learners: &[Arc<dyn Learner>],
        data: &Dataset,
        plan: &Plan,
        scoring: Scoring,
    ) -> Result<Self> {
        let candidates: usize = learners.iter().map(|learner| learner.candidates()).sum();
        let splits = plan.repeats() * plan.splits_per_repeat();
        let repeats_held = if scoring.keep_predictions {
            2 * plan.repeats()
        } else {
            2 * usize::from(scoring.needs_whole_sets())
        };
        let numbers = ((splits + scoring.units.map_or(0, |units| units.count))
            * scoring.measures.len()) as f64
            + (repeats_held * data.target.outputs()) as f64 * data.height() as f64;
        limits::require_memory(
            candidates as f64 * numbers,
            "keeping the scores and predictions",
            "use fewer candidates, folds or repeats",
        )?;
        scoring.progress.expect(learners.len() * splits);
        let run = |index: usize| {
            let refitter = Refitter::new(&learners[index], data)?;
            let (held, errors) = match plan.design {
                CvScheme::Bootstrap { replicates } => {
                    bootstrap_error(&refitter, plan, replicates, scoring)?
                }
                _ => (refitter.held_out(plan, scoring)?, Vec::new()),
            };
            Ok((refitter, held, errors))
        };
        Ok(Self::gathered(
            parallel::try_map(learners.len(), run)?,
            plan,
            scoring.measures,
        ))
    }

    pub(super) fn gathered(
        runs: Vec<(Refitter, HeldOut, Vec<BootstrapError>)>,
        plan: &Plan,
        measures: &[Measure],
    ) -> Self {
        let sizes = runs[0].1.sizes.clone();
        let dependence = Dependence::of(plan, &sizes);
        let mut scores = Self {
            unit_weights: runs[0].1.by_unit.weights.clone(),
            row_weights: runs[0].1.row_weights.clone(),
            refitters: Vec::new(),
            series: Vec::new(),
            failures: Vec::new(),
            sizes,
            dependence,
            predictions: Vec::new(),
            confusion: Vec::new(),
        };
        for (refitter, held, errors) in runs {
            let supports: Vec<f64> = (0..held.values.len())
                .map(|series| held.by_unit.support(series))
                .collect();
            let (mut errors, mut by_unit) = (errors.into_iter(), held.by_unit.series.into_iter());
            for (index, (values, pooled)) in held.values.into_iter().zip(held.pooled).enumerate() {
                scores.series.push(Series {
                    values,
                    pooled: crate::linalg::vector::mean(&pooled),
                    by_repeat: measures[index % measures.len()]
                        .is_pooled()
                        .then_some(pooled),
                    support: supports[index],
                    by_unit: by_unit.next().unwrap_or_default(),
                    bootstrap: errors.next(),
                });
            }
            scores.failures.extend(refitter.failures());
            scores.confusion.extend(held.confusion);
            scores.predictions.push(held.predictions);
            scores.refitters.push(refitter);
        }
        // An average over only the folds that a candidate survives would flatter it.
        for (series, failures) in scores
            .series
            .chunks_mut(measures.len())
            .zip(&mut scores.failures)
        {
            let undefined = series
                .iter()
                .zip(measures)
                .find(|&(series, &measure)| measure.is_mean_loss() && !series.pooled.is_finite());
            if let Some((_, &measure)) = undefined {
                failures.get_or_insert(match measure {
                    Measure::Deviance => FitFailure::NotPositive,
                    _ => FitFailure::OutOfRange,
                });
            }
            for series in series.iter_mut().filter(|_| failures.is_some()) {
                series.values.fill(f64::NAN);
                series.by_unit.fill(f64::NAN);
                (series.pooled, series.bootstrap) = (
                    f64::NAN,
                    series.bootstrap.map(|_| BootstrapError::UNDEFINED),
                );
            }
        }
        scores
    }

    /// Returns a series' values in a form whose plain mean and standard error allow for the rows' weights.
    pub(super) fn values_to_average(&self, series: usize) -> Cow<'_, [f64]> {
        let values = &self.series[series].values;
        match &self.row_weights {
            Some(weights) => Cow::Owned(weighted::linearised(values, weights)),
            None => Cow::Borrowed(values),
        }
    }

    /// Returns the mean of a series with its standard error. For the bootstrap, the mean is the .632+ estimate.
    pub fn mean_estimate(&self, series: usize, level: f64) -> MeanEstimate {
        let bootstrap = self.series[series].bootstrap;
        let mut mean_estimate = self
            .dependence
            .mean_estimate(&self.values_to_average(series), level);
        let is_pooled = self.series[series].by_repeat.is_some();
        if is_pooled {
            mean_estimate.mean = self.series[series].pooled;
        }
        if is_pooled || matches!(self.dependence, Dependence::Units) {
            let order = UnitOrder::of(&self.refitters[0].data.keys);
            let error = StandardError::of(
                &influences(&self.series[series].by_unit, &self.unit_weights),
                order,
            );
            (mean_estimate.se, mean_estimate.half_width) = (error.se, error.half_width(level));
        }
        bootstrap.map_or(mean_estimate, |error| MeanEstimate {
            mean: error.by(ErrorEstimator::Point632Plus),
            se: mean_estimate.se,
            half_width: f64::NAN,
        })
    }

    /// Returns the fit to all rows of each learner behind the candidates.
    pub fn fits(&self, candidates: &Candidates) -> Vec<&Fit> {
        self.refitters[..candidates.learners.len()]
            .iter()
            .map(Refitter::whole)
            .collect()
    }

    pub fn warn(&self, diagnostics: &mut Diagnostics) {
        for refitter in &self.refitters {
            refitter.warn(diagnostics);
        }
    }
}
