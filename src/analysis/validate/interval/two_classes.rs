//! The intervals of the measures that only two classes have. `docs/classifiers.md` defines them.

use super::{Scored, UnitScores};
use crate::analysis::uncertainty::{
    IntervalEstimate, Share, StandardError, influences, weighted_mean,
};
use crate::metric::{Counted, Measure};
use crate::statistic::correlation;

/// Paired intervals assume at most this correlation, so that candidates which agree on every row may still differ.
const GREATEST_CORRELATION: f64 = 0.95;

impl Scored<'_> {
    pub(super) fn two_class_interval(
        &self,
        measure: Measure,
        scores: UnitScores,
    ) -> IntervalEstimate {
        let mut error = self.inflated_error(measure, scores);
        let estimate = scores.estimate;
        if error.se.is_nan() || estimate.is_nan() {
            return IntervalEstimate {
                estimate,
                ..IntervalEstimate::UNDEFINED
            };
        }
        let groups = self.informative_groups(measure);
        error.df = error.df.min((groups - 1.0).max(1.0));
        // A correlation near 0 rests on all rows, and only one near 1 is limited by the rarer class.
        let trials = self.rows
            * match measure {
                Measure::Counted(Counted::Mcc) => scores.support.powf(estimate.abs()),
                _ => scores.support,
            };
        // `stretch` is the derivative of the share by the measure.
        let share = |value: f64, stretch: f64| {
            let error = StandardError {
                se: error.se * stretch,
                ..error
            };
            Share::of_dependent_rows(
                value.clamp(0.0, 1.0),
                error,
                trials,
                trials.min(groups),
                self.level,
            )
        };
        let mut interval = match measure {
            Measure::CalibrationSlope => {
                // The mean of two shares rests on about four times as many trials as the rarer class has rows.
                let df = error.df.min((trials / 4.0 - 1.0).max(1.0));
                IntervalEstimate::symmetric(
                    estimate,
                    self.skewed_half_width(StandardError { df, ..error }),
                )
            }
            Measure::AveragePrecision => {
                // Folds with few positives overstate the average precision, so the pooled value is covered too.
                let pooled = weighted_mean(scores.sums, self.weights);
                let [low, high] = [estimate.min(pooled), estimate.max(pooled)]
                    .map(|value| share(value, 1.0).score_interval(self.level));
                IntervalEstimate {
                    estimate,
                    lower: low.lower,
                    upper: high.upper,
                }
            }
            // F1 rises with the share of true positives among the rows that are positive or are called so.
            Measure::Counted(Counted::F1) => {
                share(estimate / (2.0 - estimate), 2.0 / (2.0 - estimate).powi(2))
                    .exact_interval(self.level)
                    .map(|share| 2.0 * share / (1.0 + share))
            }
            Measure::Counted(Counted::Mcc) => share(f64::midpoint(estimate, 1.0), 0.5)
                .exact_interval(self.level)
                .map(|share| 2.0 * share - 1.0),
            Measure::Counted(Counted::BalancedAccuracy) => {
                share(estimate, 1.0).score_interval(self.level)
            }
            _ => share(estimate, 1.0).exact_interval(self.level),
        };
        interval.upper += (1.0 - interval.upper).max(0.0) * self.pessimism(measure, scores);
        IntervalEstimate {
            estimate,
            ..interval
        }
    }

    /// Returns the interval of a difference from the two candidates' own intervals (Newcombe 1998).
    pub(super) fn two_class_difference(
        &self,
        measure: Measure,
        first: UnitScores,
        second: UnitScores,
    ) -> IntervalEstimate {
        let [ours, theirs] = [first, second].map(|scores| influences(scores.sums, self.weights));
        let correlation = correlation(&ours, &theirs);
        let correlation = if correlation.is_nan() {
            0.0
        } else {
            correlation.min(GREATEST_CORRELATION)
        };
        let [first, second] =
            [first, second].map(|scores| self.two_class_interval(measure, scores));
        if first.lower.is_nan() || second.lower.is_nan() {
            return IntervalEstimate {
                estimate: first.estimate - second.estimate,
                ..IntervalEstimate::UNDEFINED
            };
        }
        first.minus(second, correlation)
    }

    /// Returns about how many scored groups hold the class that limits the measure. It is infinite without groups.
    fn informative_groups(&self, measure: Measure) -> f64 {
        let (Some(groups), Some(classes)) = (&self.data.keys.groups, self.data.target.classes())
        else {
            return f64::INFINITY;
        };
        let mut holds = vec![[false; 2]; groups.levels.len()];
        for (&group, &class) in groups.codes.iter().zip(classes.codes.iter()) {
            holds[group as usize][class as usize] = true;
        }
        let [negative, positive] =
            [0, 1].map(|class| holds.iter().filter(|holds| holds[class]).count());
        let count = match measure {
            Measure::Counted(Counted::Specificity) => negative,
            Measure::Counted(Counted::Sensitivity | Counted::F1) => positive,
            _ => negative.min(positive),
        };
        let all_rows = self.data.height() as f64 * self.data.effective_share();
        count as f64 * self.rows / all_rows
    }
}
