//! Turns an assessment's scores into estimates and differences, with their intervals.

use super::assessment::{Assessment, IntervalMethod, TestScores};
use super::bootstrap_error::ErrorEstimator;
use super::interval::{Scored, UnitScores};
use super::scores::Scores;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::metric::{Measure, Metric};

/// One row of a summary, in the metric's own terms.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    pub metric: Metric,
    /// The bootstrap estimator that gave this row, or None for cross-validation.
    pub estimator: Option<ErrorEstimator>,
    pub estimate: f64,
    pub se: f64,
    pub lower: f64,
    pub upper: f64,
    pub pooled: f64,
    pub train: f64,
    pub out_of_bag: f64,
    pub test: IntervalEstimate,
    pub baseline: f64,
    /// The score of the last value known, or NaN if there is none.
    pub naive: f64,
    pub leaky: f64,
}

impl Estimate {
    /// Makes an estimate of which nothing else is known.
    pub fn bare(metric: Metric, estimate: f64) -> Self {
        let unknown = f64::NAN;
        Self {
            metric,
            estimator: None,
            estimate,
            se: unknown,
            lower: unknown,
            upper: unknown,
            pooled: unknown,
            train: unknown,
            out_of_bag: unknown,
            test: IntervalEstimate::UNDEFINED,
            baseline: unknown,
            naive: unknown,
            leaky: unknown,
        }
    }
    /// Returns whether this is the estimate to go by, which among the bootstrap's is .632+.
    pub fn is_deciding(&self) -> bool {
        matches!(self.estimator, None | Some(ErrorEstimator::Point632Plus))
    }
}

impl Assessment {
    /// Returns the estimate that a candidate is judged by.
    pub fn headline(&self, candidate: usize) -> Estimate {
        self.deciding(candidate, 0)
    }

    /// Returns a candidate's estimate of a metric, which for the bootstrap is that by .632+.
    pub fn deciding(&self, candidate: usize, metric_index: usize) -> Estimate {
        self.estimates(candidate, metric_index)
            .into_iter()
            .find(Estimate::is_deciding)
            .expect("a series has an estimate")
    }

    /// Returns a candidate's estimate of a metric. The bootstrap gives one for each estimator.
    pub fn estimates(&self, candidate: usize, metric_index: usize) -> Vec<Estimate> {
        let (metric, count) = (self.metrics[metric_index], self.lineup.candidates.len());
        let (held_out, learned) = (self.variances.held_out, self.variances.learning);
        let series = self.series(candidate, metric_index);
        let mean_estimate = self.scores.mean_estimate(series, self.level);
        let value = |candidate: usize, estimator: Option<ErrorEstimator>| {
            let index = self.series(candidate, metric_index);
            let value = self.scores.series.get(index).map(|series| {
                series.bootstrap.zip(estimator).map_or_else(
                    || self.scores.mean_estimate(index, self.level).mean,
                    |(error, estimator)| error.by(estimator),
                )
            });
            // The baseline's predictions differ only from fold to fold, so their slope means nothing.
            let is_meaningful = candidate != count || metric != Metric::CalibrationSlope;
            metric.of(
                value.filter(|_| is_meaningful).unwrap_or(f64::NAN),
                held_out,
            )
        };
        let estimate = |estimator: Option<ErrorEstimator>| {
            let bootstrap = self.scores.series[series].bootstrap.zip(estimator);
            let mean =
                bootstrap.map_or(mean_estimate.mean, |(error, estimator)| error.by(estimator));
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
                    mean_estimate.se
                        * metric
                            .slope(mean_estimate.mean, mean_estimate.mean, held_out)
                            .abs(),
                ),
                lower: unless_naive(interval.lower),
                upper: unless_naive(interval.upper),
                pooled: if estimator.is_some() {
                    f64::NAN
                } else {
                    metric.of(self.scores.series[series].pooled, held_out)
                },
                train: metric.of(self.train[series], learned),
                out_of_bag: metric.of(self.out_of_bag[series], learned),
                test: self.test_interval(series),
                baseline: value(count, estimator),
                naive: self.naive.get(metric_index).copied().unwrap_or(f64::NAN),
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

    pub(super) fn scored(&self) -> Scored<'_> {
        Scored {
            data: &self.data,
            weights: &self.scores.unit_weights,
            rows: self.scored_rows,
            training_share: Some(self.training_share),
            has_refits: self.scores.sizes.len() != 1,
            level: self.level,
        }
    }

    /// Returns the index of the baseline's scores by the same metric as `series`.
    fn baseline_series(&self, series: usize) -> usize {
        self.series(self.lineup.candidates.len(), series % self.metrics.len())
    }

    /// Returns a series' metric with its interval, given the measure's `estimate` and its value on the training rows.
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
                    support: scores.series[series].support,
                },
                &self.scores.series[self.baseline_series(series)].by_unit,
            ),
            IntervalMethod::CorrectedT => {
                let half_width = scores.mean_estimate(series, self.level).half_width;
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
        let rows = data.height() as f64 * data.effective_share();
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
            support: by_unit.support(series),
        };
        let interval = scored.of_metric(
            metric,
            scores,
            &by_unit.series[self.baseline_series(series)],
        );
        interval.map(|value| metric.of(value, self.variances.test))
    }

    /// Returns a candidate's metric less another's, with the interval from their paired differences.
    pub fn difference(&self, candidate: usize, other: usize, metric: usize) -> IntervalEstimate {
        let [first, second] = [candidate, other].map(|candidate| self.series(candidate, metric));
        let [to, from] = [first, second].map(|series| UnitScores {
            estimate: self.scores.mean_estimate(series, self.level).mean,
            train: self.train[series],
            sums: &self.scores.series[series].by_unit,
            support: self.scores.series[series].support,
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
                    [first, second].map(|series| self.scores.values_to_average(series));
                let differences: Vec<f64> = first
                    .iter()
                    .zip(second.iter())
                    .map(|(first, second)| first - second)
                    .collect();
                let half_width = self
                    .scores
                    .dependence
                    .mean_estimate(&differences, self.level)
                    .half_width;
                IntervalEstimate::symmetric(to.estimate - from.estimate, half_width)
            }
        };
        let slope = self.metrics[metric].slope(from.estimate, to.estimate, self.variances.held_out);
        interval.map(|difference| difference * slope + 0.0)
    }
}
