//! Every candidate's estimated error, with its interval and what to compare it with.

use std::sync::Arc;

use super::bootstrap_error::ErrorEstimator;
use super::interval::{Scored, UnitScores};
use super::mean_estimate::Dependence;
use super::scores::{Scores, TrainTest, keys_for};
use crate::analysis::Context;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::data::Dataset;
use crate::diagnostics::{Diagnostics, Warning};
use crate::engine::{
    Predictions, Scoring, ScoringUnits, SplitSize, UnitSums, predict, scores_on, scores_with_sums,
};
use crate::error::{Error, Result};
use crate::linalg::Matrix;
use crate::linalg::vector::mean_and_squares;
use crate::metric::{Measure, Metric};
use crate::model::{Baseline, Candidates, Fit, Learner, SearchSpace};
use crate::named::{Named, named_enum};
use crate::parallel;
use crate::resample::{CvScheme, Plan};
use crate::rows::Rows;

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

/// One row of a summary, in the metric's own terms.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    pub metric: Metric,
    /// Which bootstrap estimate it is.
    pub estimator: Option<ErrorEstimator>,
    pub estimate: f64,
    pub se: f64,
    pub lower: f64,
    pub upper: f64,
    pub pooled: f64,
    pub train: f64,
    pub test: IntervalEstimate,
    pub baseline: f64,
    pub leaky: f64,
}

pub struct Assessment {
    pub lineup: Candidates,
    pub plan: Plan,
    pub metrics: Vec<Metric>,
    pub data: Dataset,
    /// Those of the candidates, then of the baseline, then of any leaky twins.
    pub(super) scores: Scores,
    pub(super) level: f64,
    pub(super) train: Vec<f64>,
    method: IntervalMethod,
    test: Option<TestScores>,
    /// The number of distinct rows that were held out, and the share of all rows that each fit saw.
    scored_rows: f64,
    training_share: f64,
    variances: TargetVariances,
}

/// The variance of the target on each set of rows. They are NaN unless `r2` needs them.
struct TargetVariances {
    held_out: f64,
    learning: f64,
    test: f64,
}

/// The scores of the final fits on a test set: those of the candidates, and then of the baseline.
struct TestScores {
    data: Dataset,
    values: Vec<f64>,
    by_unit: UnitSums,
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
            scores.by_unit.series.extend(by_unit.series);
        }
        Ok(scores)
    }
}

/// The number of distinct rows that a plan holds out, and the harmonic mean of the share of rows that its fits see.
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
        mean_and_squares(&rows.gather(values)).1 / rows.len() as f64
    })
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
        if self.metrics.contains(&Metric::Auc)
            && (is_bootstrap || plan.splits_per_repeat() == data.height())
        {
            return Err(Error::usage(
                "auc cannot be scored one row at a time",
                "use cv with folds of several rows, such as -k 5",
            ));
        }
        Ok(plan)
    }

    pub fn assess(
        &self,
        learning: &TrainTest,
        context: Context,
        diagnostics: &mut Diagnostics,
    ) -> Result<Assessment> {
        let data = &learning.data;
        let (lineup, plan) = (self.space.lineup(data)?, self.plan(data, context.seed)?);
        let measures: Vec<Measure> = self.metrics.iter().map(|metric| metric.measure()).collect();
        let baseline: Arc<dyn Learner> = Arc::new(Baseline::new(&data.target));
        let learners = [
            lineup.learners.clone(),
            vec![baseline],
            if self.show_leak {
                lineup.leaky(data)?
            } else {
                Vec::new()
            },
        ]
        .concat();
        let units = ScoringUnits::new(&data.keys, data.height());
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
        let fits: Vec<&Fit> = scores.refitters[..=lineup.learners.len()]
            .iter()
            .map(|one| one.whole())
            .collect();
        let training_scores = |index: usize| match learners[index].is_external() {
            true => Ok(vec![
                f64::NAN;
                learners[index].candidates() * measures.len()
            ]),
            false => scores_on(fits[index], data, &measures),
        };
        let train = parallel::try_map(lineup.learners.len(), training_scores)?.concat();
        let test = learning
            .test
            .as_ref()
            .map(|test| TestScores::new(&fits, test, &measures))
            .transpose();
        let test = test.map_err(|error| error.within("the test set"))?;
        let (scored_rows, training_share) = coverage_of(&plan, &scores.sizes, data.height() as f64);
        let mut assessment = Assessment {
            lineup,
            plan,
            metrics: self.metrics.clone(),
            data: data.clone(),
            scores,
            level: context.level,
            train,
            test,
            method: self.interval,
            scored_rows,
            training_share,
            variances: TargetVariances {
                held_out: f64::NAN,
                learning: f64::NAN,
                test: f64::NAN,
            },
        };
        if self.metrics.contains(&Metric::R2) {
            let whole = |data: &Dataset| target_variance(data, data.all_rows());
            assessment.variances = TargetVariances {
                held_out: assessment.held_out_variance(),
                learning: whole(data),
                test: learning.test.as_ref().map_or(f64::NAN, whole),
            };
        }
        assessment.report(diagnostics)?;
        Ok(assessment)
    }
}

impl Assessment {
    fn held_out_variance(&self) -> f64 {
        if !matches!(
            self.plan.design,
            CvScheme::Holdout { .. } | CvScheme::Forward { .. }
        ) {
            return target_variance(&self.data, self.data.all_rows());
        }
        let of_repeat = |repeat: usize| {
            let rows: Vec<u32> = self
                .plan
                .repeat(repeat)
                .iter()
                .flat_map(|split| split.test().to_vec())
                .collect();
            crate::linalg::Moments::of(crate::linalg::Matrix::from_vec(
                rows.len(),
                1,
                self.data.target.output(0, Rows::List(&rows)),
            ))
        };
        let moments = parallel::reduce(
            self.plan.repeats(),
            1,
            |repeat| of_repeat(repeat.start),
            |a, b| a.merged(&b),
        );
        moments.scatter[0] / moments.count
    }

    /// Warns of what is undefined, and fails if all is.
    fn report(&self, diagnostics: &mut Diagnostics) -> Result<()> {
        let candidates = &self.lineup.candidates;
        self.scores.warn(diagnostics);
        crate::analysis::report_failures(candidates, &self.scores.failures, diagnostics)?;
        let fitted = (0..candidates.len())
            .find(|&candidate| self.scores.failures[candidate].is_none())
            .unwrap_or(0);
        for (place, metric) in self.metrics.iter().enumerate() {
            let values = &self.scores.series[self.series(fitted, place)].values;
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
                .spread(self.series(fitted, place), self.level)
                .se
                .is_nan()
            {
                diagnostics.warn(Warning::NoStandardError {
                    metric: metric.name(),
                });
            }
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

    pub(super) fn series(&self, candidate: usize, metric: usize) -> usize {
        candidate * self.metrics.len() + metric
    }

    /// The fit to all learning rows that holds a candidate, and the candidate's number there.
    pub fn fit(&self, candidate: usize) -> (&Fit, usize) {
        let (learner, own) = self.lineup.locate(candidate);
        (self.scores.refitters[learner].whole(), own)
    }

    /// A candidate's predictions for new rows, by its fit to all learning rows.
    pub fn predict(&self, candidate: usize, rows: &Dataset) -> Result<Matrix> {
        let (fit, index) = self.fit(candidate);
        predict(&fit.only(index), rows, rows.all_rows())
    }

    /// Each learner's fit to all learning rows.
    pub fn fits(&self) -> Vec<&Fit> {
        self.scores.fits(&self.lineup)
    }

    /// The estimate that a candidate is judged by.
    pub fn headline(&self, candidate: usize) -> Estimate {
        self.estimates(candidate, 0)
            .pop()
            .expect("a series has an estimate")
    }

    /// One estimate, or for the bootstrap four, of which the last is the one to go by.
    pub fn estimates(&self, candidate: usize, place: usize) -> Vec<Estimate> {
        let (metric, count) = (self.metrics[place], self.lineup.candidates.len());
        let (held_out, learned) = (self.variances.held_out, self.variances.learning);
        let series = self.series(candidate, place);
        let spread = self.scores.spread(series, self.level);
        let value = |candidate: usize, estimator: Option<ErrorEstimator>| {
            let index = self.series(candidate, place);
            let value = self.scores.series.get(index).map(|series| {
                series.bootstrap.zip(estimator).map_or_else(
                    || self.scores.spread(index, self.level).mean,
                    |(error, estimator)| error.by(estimator),
                )
            });
            metric.of(value.unwrap_or(f64::NAN), held_out)
        };
        let estimate = |estimator: Option<ErrorEstimator>| {
            let bootstrap = self.scores.series[series].bootstrap.zip(estimator);
            let mean = bootstrap.map_or(spread.mean, |(error, estimator)| error.by(estimator));
            let interval = self.interval(&self.scores, series, mean, self.train[series]);
            // The naive estimate mostly scores rows that were learned from, so no interval can be put around it.
            let unless_naive = |value: f64| {
                if estimator == Some(ErrorEstimator::Naive) {
                    f64::NAN
                } else {
                    value
                }
            };
            Estimate {
                metric,
                estimator,
                estimate: interval.estimate,
                se: unless_naive(
                    spread.se * metric.slope(spread.mean, spread.mean, held_out).abs(),
                ),
                lower: unless_naive(interval.lower),
                upper: unless_naive(interval.upper),
                pooled: if estimator.is_some() {
                    f64::NAN
                } else {
                    metric.of(self.scores.series[series].pooled, held_out)
                },
                train: metric.of(self.train[series], learned),
                test: self.test_interval(series),
                baseline: value(count, estimator),
                leaky: value(count + 1 + candidate, estimator),
            }
        };
        if self.scores.series[series].bootstrap.is_some() {
            ErrorEstimator::ALL
                .iter()
                .copied()
                .map(Some)
                .map(estimate)
                .collect()
        } else {
            vec![estimate(None)]
        }
    }

    fn scored(&self) -> Scored<'_> {
        Scored {
            data: &self.data,
            weights: &self.scores.unit_weights,
            rows: self.scored_rows,
            training_share: Some(self.training_share),
            has_refits: self.scores.sizes.len() != 1,
            level: self.level,
        }
    }

    /// The series that holds the baseline's scores by the same metric as `series`.
    fn baseline_series(&self, series: usize) -> usize {
        self.series(self.lineup.candidates.len(), series % self.metrics.len())
    }

    /// A series' metric with its interval, given the measure's `estimate` and its value on the training rows.
    /// The `scores` must come from this assessment's splits.
    pub(super) fn interval(
        &self,
        scores: &Scores,
        series: usize,
        estimate: f64,
        train: f64,
    ) -> IntervalEstimate {
        let metric = self.metrics[series % self.metrics.len()];
        let interval = match self.method {
            IntervalMethod::Auto => self.scored().of_metric(
                metric,
                UnitScores {
                    estimate,
                    train,
                    sums: &scores.series[series].by_unit,
                },
                &self.scores.series[self.baseline_series(series)].by_unit,
            ),
            IntervalMethod::CorrectedT => {
                let half_width = scores.spread(series, self.level).half_width;
                let [lower, upper] = [-half_width, half_width].map(|step| match metric.measure() {
                    Measure::Squared if estimate > 0.0 => estimate * (step / estimate).exp(),
                    measure => {
                        (estimate + step).clamp(0.0, measure.ceiling(self.data.target.outputs()))
                    }
                });
                IntervalEstimate {
                    estimate,
                    lower,
                    upper,
                }
            }
        };
        interval.map(|value| metric.of(value, self.variances.held_out))
    }

    fn test_interval(&self, series: usize) -> IntervalEstimate {
        let Some(TestScores {
            data,
            values,
            by_unit,
        }) = &self.test
        else {
            return IntervalEstimate::UNDEFINED;
        };
        let metric = self.metrics[series % self.metrics.len()];
        let rows = data.height() as f64;
        let scored = Scored {
            data,
            weights: &by_unit.weights,
            rows,
            training_share: None,
            has_refits: false,
            level: self.level,
        };
        let scores = UnitScores {
            estimate: values[series],
            train: f64::NAN,
            sums: &by_unit.series[series],
        };
        let interval = scored.of_metric(
            metric,
            scores,
            &by_unit.series[self.baseline_series(series)],
        );
        interval.map(|value| metric.of(value, self.variances.test))
    }

    /// A candidate's metric less another's, with the interval from their paired differences.
    pub fn difference(&self, candidate: usize, other: usize, metric: usize) -> IntervalEstimate {
        let [first, second] = [candidate, other].map(|candidate| self.series(candidate, metric));
        let [to, from] = [first, second].map(|series| UnitScores {
            estimate: self.scores.spread(series, self.level).mean,
            train: self.train[series],
            sums: &self.scores.series[series].by_unit,
        });
        let interval = match self.method {
            _ if candidate == other => {
                IntervalEstimate::symmetric(to.estimate - from.estimate, 0.0)
            }
            IntervalMethod::Auto => {
                self.scored()
                    .difference(self.metrics[metric].measure(), to, from)
            }
            IntervalMethod::CorrectedT => {
                let [first, second] =
                    [first, second].map(|series| &self.scores.series[series].values);
                let gaps: Vec<f64> = first
                    .iter()
                    .zip(second)
                    .map(|(first, second)| first - second)
                    .collect();
                let half_width = self.scores.dependence.spread(&gaps, self.level).half_width;
                IntervalEstimate::symmetric(to.estimate - from.estimate, half_width)
            }
        };
        let slope = self.metrics[metric].slope(from.estimate, to.estimate, self.variances.held_out);
        interval.map(|difference| difference * slope + 0.0)
    }

    /// The size of each split; none for the bootstrap.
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

    /// The variance of each split's held-out targets, if [`Self::fold_values`] needs it.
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

    /// A metric's value on each split.
    pub fn fold_values(&self, candidate: usize, place: usize, variances: &[f64]) -> Vec<f64> {
        let series = &self.scores.series[self.series(candidate, place)];
        let values = if self.scores.sizes.len() == 1 {
            &[series.pooled]
        } else {
            &series.values[..]
        };
        values
            .iter()
            .enumerate()
            .map(|(fold, &value)| {
                self.metrics[place].of(value, variances.get(fold).copied().unwrap_or(f64::NAN))
            })
            .collect()
    }

    /// A metric's estimate from each repeat alone.
    pub fn repeats(&self, candidate: usize, place: usize) -> Vec<f64> {
        let repeats = self.scores.series[self.series(candidate, place)]
            .values
            .chunks(self.plan.splits_per_repeat())
            .take(if self.plan.repeats() > 1 {
                usize::MAX
            } else {
                0
            });
        repeats
            .map(|values| {
                self.metrics[place].of(
                    Dependence::Rows.spread(values, self.level).mean,
                    self.variances.held_out,
                )
            })
            .collect()
    }

    /// How many held-out rows of each class got each class, true class by true class.
    pub fn confusion(&self, candidate: usize) -> &[f64] {
        let size = self.data.target.outputs().pow(2);
        &self.scores.confusion[candidate * size..][..size]
    }

    /// A candidate's held-out predictions, split by split, each with its own columns of the values.
    pub fn predictions(&self, candidate: usize) -> impl Iterator<Item = (&Predictions, &[f64])> {
        let (learner, own) = self.lineup.locate(candidate);
        self.scores.predictions[learner].iter().map(move |some| {
            let size = some.rows.len() * self.data.target.outputs();
            (some, &some.values.as_slice()[own * size..][..size])
        })
    }
}
