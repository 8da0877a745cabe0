//! Estimates every candidate's error, with its interval and the scores to compare it with.

use std::sync::Arc;

use super::mean_estimate::Dependence;
use super::out_of_bag::out_of_bag_scores;
use super::scores::{Scores, TrainTest, keys_for};
use crate::analysis::Context;
use crate::data::Dataset;
use crate::diagnostics::{Diagnostics, Warning};
use crate::engine::{
    Predictions, Scoring, ScoringUnits, SplitSize, UnitSums, predict, scores_on, scores_with_sums,
};
use crate::error::{Error, Result};
use crate::linalg::vector::{extremes, mean_and_squares};
use crate::linalg::{Matrix, Moments, weighted};
use crate::metric::{Measure, Metric};
use crate::model::{Baseline, Candidates, Fit, Learner, SearchSpace};
use crate::named::{Named, named_enum};
use crate::parallel;
use crate::resample::{CvScheme, Plan};
use crate::rows::Rows;

/// A note says so if the mean weight of one fold exceeds that of another by more than this factor.
const UNEVEN_FOLD_WEIGHTS: f64 = 3.0;

named_enum! {
    /// How the interval of a held-out score is made.
    pub enum IntervalMethod {
        /// From the losses of the rows, groups or times; it covers best.
        Auto = "auto",
        /// Nadeau and Bengio's corrected t, from the folds' scores.
        CorrectedT = "corrected-t",
    }
}

#[derive(Clone)]
pub struct Validation {
    pub interval: IntervalMethod,
    pub space: SearchSpace,
    pub design: CvScheme,
    pub metrics: Vec<Metric>,
    pub keep_predictions: bool,
    pub count_confusion: bool,
    pub show_leak: bool,
}

pub struct Assessment {
    pub lineup: Candidates,
    pub plan: Plan,
    pub metrics: Vec<Metric>,
    pub data: Dataset,
    /// The scores of the candidates, then of the baseline, then of any variants that leak on purpose.
    pub(super) scores: Scores,
    pub(super) level: f64,
    pub(super) train: Vec<f64>,
    pub(super) out_of_bag: Vec<f64>,
    /// The naive forecast has a score by each metric, or none at all.
    pub(super) naive: Vec<f64>,
    pub(super) method: IntervalMethod,
    pub(super) test: Option<TestScores>,
    /// The number of distinct rows that were held out, discounted for unequal weights.
    pub(super) scored_rows: f64,
    /// The share of all rows that each fit saw.
    pub(super) training_share: f64,
    pub(super) variances: TargetVariances,
    /// One candidate's held-out predictions may be made afterwards, if the scores kept none.
    pub(super) recovered: Option<(usize, Vec<Predictions>)>,
}

/// Holds the variance of the target on each set of rows. The variances are NaN unless `r2` needs them.
pub(super) struct TargetVariances {
    pub(super) held_out: f64,
    pub(super) learning: f64,
    pub(super) test: f64,
}

impl TargetVariances {
    const UNDEFINED: Self = Self {
        held_out: f64::NAN,
        learning: f64::NAN,
        test: f64::NAN,
    };
}

/// Holds the test-set scores of the final fits, for the candidates and then for the baseline.
pub(super) struct TestScores {
    pub(super) data: Dataset,
    pub(super) values: Vec<f64>,
    pub(super) by_unit: UnitSums,
}

impl TestScores {
    fn new(fits: &[&Fit], data: &Dataset, measures: &[Measure]) -> Result<Self> {
        let mut scores = Self {
            data: data.clone(),
            values: Vec::new(),
            by_unit: UnitSums::default(),
        };
        for (values, by_unit) in parallel::try_map(fits.len(), |index| {
            scores_with_sums(fits[index], data, measures)
        })? {
            scores.values.extend(values);
            scores.by_unit.weights = by_unit.weights;
            scores.by_unit.supports.extend(by_unit.supports);
            scores.by_unit.series.extend(by_unit.series);
        }
        Ok(scores)
    }
}

/// Returns the number of distinct rows that a plan holds out, and the harmonic mean of the share that its fits see.
fn coverage_of(plan: &Plan, sizes: &[SplitSize], rows: f64) -> (f64, f64) {
    match (plan.design, sizes) {
        (CvScheme::Bootstrap { .. }, _) => (rows, 0.632),
        (_, []) => (rows, 1.0 - rows.recip()),
        _ => {
            let per_repeat =
                sizes.iter().map(|size| size.test as f64).sum::<f64>() / plan.repeats() as f64;
            let never_held_out = (1.0 - per_repeat / rows)
                .max(0.0)
                .powi(plan.repeats() as i32);
            let inverse_shares = sizes.iter().map(|size| rows / size.training as f64);
            (
                rows * (1.0 - never_held_out),
                sizes.len() as f64 / inverse_shares.sum::<f64>(),
            )
        }
    }
}

pub(super) fn target_variance(data: &Dataset, rows: Rows) -> f64 {
    data.target.numbers().map_or(f64::NAN, |values| {
        if data.weights.is_some() {
            let moments = target_moments(data, rows);
            return moments.scatter[0] / moments.count;
        }
        mean_and_squares(&rows.gather(values)).1 / rows.len() as f64
    })
}

/// Returns the variance of the targets that a plan holds out.
pub(super) fn held_out_variance(data: &Dataset, plan: &Plan) -> f64 {
    if !matches!(
        plan.design,
        CvScheme::Holdout { .. } | CvScheme::Forward { .. }
    ) {
        return target_variance(data, data.all_rows());
    }
    let of_repeat = |repeat: usize| {
        let rows: Vec<u32> = plan
            .repeat(repeat)
            .iter()
            .flat_map(|split| split.test().to_vec())
            .collect();
        target_moments(data, Rows::List(&rows))
    };
    let moments = parallel::reduce(
        plan.repeats(),
        1,
        |repeat| of_repeat(repeat.start),
        |a, b| a.merged(&b),
    );
    moments.scatter[0] / moments.count
}

fn target_moments(data: &Dataset, rows: Rows) -> Moments {
    weighted::moments(
        Matrix::from_vec(rows.len(), 1, data.target.output(0, rows)),
        data.weights_of(rows).as_deref(),
    )
}

/// Scores each learner's fit on its training rows. The scores of an external program are NaN.
fn training_scores(
    learners: &[Arc<dyn Learner>],
    fits: &[&Fit],
    data: &Dataset,
    measures: &[Measure],
) -> Result<Vec<f64>> {
    let of_learner = |index: usize| {
        if learners[index].is_external() {
            Ok(vec![
                f64::NAN;
                learners[index].candidates() * measures.len()
            ])
        } else {
            scores_on(fits[index], data, measures)
        }
    };
    Ok(parallel::try_map(learners.len(), of_learner)?.concat())
}

impl Validation {
    pub(super) fn plan(&self, data: &Dataset, seed: u64) -> Result<Plan> {
        let plan = Plan::new(
            self.design,
            &keys_for(data, self.design),
            data.height(),
            seed,
        )?;
        let is_bootstrap = matches!(self.design, CvScheme::Bootstrap { .. });
        let is_ranking =
            |metric: &&Metric| matches!(metric, Metric::Auc | Metric::AveragePrecision);
        if let Some(metric) = self.metrics.iter().find(is_ranking)
            && !is_bootstrap
            && plan.splits_per_repeat() == data.height()
        {
            return Err(Error::usage(
                format!("{metric} cannot be scored one row at a time"),
                "use cv with folds of several rows, such as -k 5",
            ));
        }
        Ok(plan)
    }

    /// Lists the learners to score: the candidates', the baseline, and any variants that leak on purpose.
    fn learners(&self, candidates: &Candidates, data: &Dataset) -> Result<Vec<Arc<dyn Learner>>> {
        let mut learners = candidates.learners.clone();
        learners.push(Arc::new(Baseline::new(data)));
        if self.show_leak {
            learners.extend(candidates.leaky(data)?);
        }
        Ok(learners)
    }

    pub fn assess(
        &self,
        learning: &TrainTest,
        context: Context,
        diagnostics: &mut Diagnostics,
    ) -> Result<Assessment> {
        let data = &learning.data;
        let (candidates, plan) = (self.space.lineup(data)?, self.plan(data, context.seed)?);
        let measures: Vec<Measure> = self.metrics.iter().map(|metric| metric.measure()).collect();
        let learners = self.learners(&candidates, data)?;
        let units = ScoringUnits::new(data);
        let scores = Scores::new(
            &learners,
            data,
            &plan,
            Scoring {
                measures: &measures,
                keep_predictions: self.keep_predictions,
                count_confusion: self.count_confusion,
                units: Some(&units),
                progress: context.progress,
            },
        )?;
        let fits: Vec<&Fit> = scores.refitters[..=candidates.learners.len()]
            .iter()
            .map(|refitter| refitter.whole())
            .collect();
        let train = training_scores(&candidates.learners, &fits, data, &measures)?;
        let out_of_bag = fits
            .iter()
            .map(|fit| out_of_bag_scores(fit, data, &measures));
        let out_of_bag = out_of_bag.collect::<Result<Vec<_>>>()?.concat();
        let test = learning
            .test
            .as_ref()
            .map(|test| TestScores::new(&fits, test, &measures))
            .transpose();
        let test = test.map_err(|error| error.within("the test set"))?;
        let (scored_rows, training_share) = coverage_of(&plan, &scores.sizes, data.height() as f64);
        let mut assessment = Assessment {
            lineup: candidates,
            plan,
            metrics: self.metrics.clone(),
            data: data.clone(),
            scores,
            level: context.level,
            train,
            out_of_bag,
            test,
            naive: Vec::new(),
            method: self.interval,
            scored_rows: scored_rows * data.effective_share(),
            training_share,
            variances: TargetVariances::UNDEFINED,
            recovered: None,
        };
        if self.metrics.contains(&Metric::R2) {
            assessment.variances = assessment.target_variances(learning.test.as_ref());
        }
        assessment.report(diagnostics)?;
        Ok(assessment)
    }
}

impl Assessment {
    fn target_variances(&self, test: Option<&Dataset>) -> TargetVariances {
        let whole = |data: &Dataset| target_variance(data, data.all_rows());
        TargetVariances {
            held_out: held_out_variance(&self.data, &self.plan),
            learning: whole(&self.data),
            test: test.map_or(f64::NAN, whole),
        }
    }

    /// Returns whether the folds differ so much in their rows' weights that their plain mean partly undoes the weights.
    fn has_uneven_fold_weights(&self) -> bool {
        if self.data.weights.is_none() || self.scores.sizes.len() < 2 {
            return false;
        }
        let mean_weights: Vec<f64> = self
            .plan
            .repeat(0)
            .iter()
            .map(|split| {
                self.data.total_weight_of(Rows::List(split.test())) / split.test().len() as f64
            })
            .collect();
        let (least, greatest) = extremes(&mean_weights);
        greatest > UNEVEN_FOLD_WEIGHTS * least
    }

    /// Warns of failed candidates and undefined scores. It fails if no candidate fits, or a metric is never defined.
    fn report(&self, diagnostics: &mut Diagnostics) -> Result<()> {
        let candidates = &self.lineup.candidates;
        self.scores.warn(diagnostics);
        crate::analysis::report_failures(candidates, &self.scores.failures, diagnostics)?;
        let fitted = (0..candidates.len())
            .find(|&candidate| self.scores.failures[candidate].is_none())
            .unwrap_or(0);
        for (metric_index, metric) in self.metrics.iter().enumerate() {
            if metric.measure().is_pooled() {
                self.report_undefined_pooled(metric_index, diagnostics)?;
                continue;
            }
            let values = &self.scores.series[self.series(fitted, metric_index)].values;
            let is_infinite = |candidate: usize| {
                let series = self.series(candidate, metric_index);
                let test = self.test.as_ref().map_or(0.0, |test| test.values[series]);
                self.scores.failures[candidate].is_none()
                    && (self.train[series].is_infinite() || test.is_infinite())
            };
            if *metric == Metric::Deviance && (0..candidates.len()).any(is_infinite) {
                diagnostics.warn(Warning::InfiniteDeviance);
            }
            let undefined = values.iter().filter(|value| value.is_nan()).count();
            if undefined == values.len() {
                return Err(Error::data(
                    format!("{metric} is undefined in every fold, since none has two classes"),
                    "use fewer or stratified folds, or another --metric",
                ));
            } else if undefined > 0 {
                diagnostics.warn(Warning::UndefinedFolds {
                    metric: metric.name(),
                    undefined,
                    folds: values.len(),
                });
            }
            if self
                .scores
                .mean_estimate(self.series(fitted, metric_index), self.level)
                .se
                .is_nan()
            {
                diagnostics.warn(Warning::NoStandardError {
                    metric: metric.name(),
                });
            }
        }
        if self.has_uneven_fold_weights() {
            diagnostics.note("the folds differ much in weight, and the estimate counts each fold alike; the column pooled counts each row by its weight".to_owned());
        }
        if self.metrics.contains(&Metric::R2) && self.variances.held_out == 0.0 {
            diagnostics.warn(Warning::UndefinedR2);
        }
        if let Some(classes) = self.data.target.classes() {
            let folds = if let CvScheme::Folds { folds, .. } = self.plan.design {
                folds
            } else {
                0
            };
            let rare = classes
                .levels
                .iter()
                .zip(classes.counts())
                .filter(|&(_, count)| count < folds.min(self.data.height() / 10).max(2));
            let rare: Vec<(String, usize)> =
                rare.map(|(level, count)| (level.clone(), count)).collect();
            if !rare.is_empty() {
                diagnostics.warn(Warning::RareClasses(rare));
            }
        }
        Ok(())
    }

    /// Warns of candidates whose pooled metric is undefined. It fails if the first metric is undefined for them all.
    fn report_undefined_pooled(
        &self,
        metric_index: usize,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let metric = self.metrics[metric_index];
        let estimates: Vec<f64> = (0..self.lineup.candidates.len())
            .filter(|&candidate| self.scores.failures[candidate].is_none())
            .map(|candidate| {
                self.scores
                    .mean_estimate(self.series(candidate, metric_index), self.level)
                    .mean
            })
            .collect();
        let undefined = estimates
            .iter()
            .filter(|estimate| estimate.is_nan())
            .count();
        let (cause, remedy) = match metric {
            Metric::Precision => ("no row is called positive", "lower --threshold"),
            Metric::CalibrationSlope => (
                "the predictions are constant or part the classes perfectly",
                "use --metric brier",
            ),
            _ => ("the scored rows lack a class", "hold out more rows"),
        };
        if metric_index == 0 && undefined == estimates.len() {
            return Err(Error::data(
                format!("{metric} is undefined, since {cause}"),
                remedy,
            ));
        } else if undefined > 0 {
            diagnostics.warn(Warning::UndefinedMetric {
                metric: metric.name(),
                candidates: undefined,
                cause,
                remedy,
            });
        }
        Ok(())
    }

    /// Returns the probability above which a candidate calls a row positive, if it was given one.
    pub fn threshold(&self, candidate: usize) -> Option<f64> {
        let (fit, index) = self.fit(candidate);
        fit.predictor.threshold(index)
    }

    pub fn has_out_of_bag_scores(&self) -> bool {
        self.out_of_bag.iter().any(|score| !score.is_nan())
    }

    pub(super) fn series(&self, candidate: usize, metric: usize) -> usize {
        candidate * self.metrics.len() + metric
    }

    /// Returns the fit to all learning rows that holds a candidate, and the candidate's index in that fit.
    pub fn fit(&self, candidate: usize) -> (&Fit, usize) {
        let (learner, index) = self.lineup.locate(candidate);
        (self.scores.refitters[learner].whole(), index)
    }

    /// Predicts new rows with a candidate's fit to all learning rows.
    pub fn predict(&self, candidate: usize, rows: &Dataset) -> Result<Matrix> {
        let (fit, index) = self.fit(candidate);
        predict(&fit.only(index), rows, rows.all_rows())
    }

    /// Returns each learner's fit to all learning rows.
    pub fn fits(&self) -> Vec<&Fit> {
        self.scores.fits(&self.lineup)
    }

    /// Returns the size of each split. The list is empty for the bootstrap.
    pub fn sizes(&self) -> Vec<SplitSize> {
        let rows = self.data.height();
        if self.plan.leaves_out_single_rows() {
            vec![
                SplitSize {
                    training: rows - 1,
                    test: 1
                };
                rows
            ]
        } else {
            self.scores.sizes.clone()
        }
    }

    /// Returns the variance of each split's held-out targets, if [`Self::fold_values`] needs it.
    pub fn fold_variances(&self) -> Vec<f64> {
        let repeats = if self.metrics.contains(&Metric::R2) {
            self.plan.repeats()
        } else {
            0
        };
        (0..repeats)
            .flat_map(|repeat| self.plan.repeat(repeat))
            .map(|split| target_variance(&self.data, Rows::List(split.test())))
            .collect()
    }

    /// Returns a metric's value on each split.
    pub fn fold_values(
        &self,
        candidate: usize,
        metric_index: usize,
        variances: &[f64],
    ) -> Vec<f64> {
        let series = &self.scores.series[self.series(candidate, metric_index)];
        if series.by_repeat.is_some() && self.plan.leaves_out_single_rows() {
            return vec![f64::NAN; series.values.len()];
        }
        let values = if self.scores.sizes.len() == 1 {
            &[series.pooled]
        } else {
            &series.values[..]
        };
        values
            .iter()
            .enumerate()
            .map(|(fold, &value)| {
                self.metrics[metric_index]
                    .of(value, variances.get(fold).copied().unwrap_or(f64::NAN))
            })
            .collect()
    }

    /// Returns a metric's estimate from each repeat alone. The list is empty if there is only one repeat.
    pub fn repeats(&self, candidate: usize, metric_index: usize) -> Vec<f64> {
        let series = &self.scores.series[self.series(candidate, metric_index)];
        if let Some(pooled) = series.by_repeat.as_ref().filter(|pooled| pooled.len() > 1) {
            return pooled.clone();
        }
        let repeats =
            series
                .values
                .chunks(self.plan.splits_per_repeat())
                .take(if self.plan.repeats() > 1 {
                    usize::MAX
                } else {
                    0
                });
        repeats
            .map(|values| {
                self.metrics[metric_index].of(
                    Dependence::Rows.mean_estimate(values, self.level).mean,
                    self.variances.held_out,
                )
            })
            .collect()
    }

    /// Returns the confusion matrix of the held-out rows, ordered by true class and then by predicted class.
    pub fn confusion(&self, candidate: usize) -> &[f64] {
        let size = self.data.target.outputs().pow(2);
        &self.scores.confusion[candidate * size..][..size]
    }
}
