//! The default interval of a held-out score. `docs/methods.md` defines it, and `benches/coverage.py` measures it.
//!
//! The variance comes from the losses of the units (Bayle and others 2020), which stratified folds cannot hide.
//! Folds that train on each other's rows make those losses agree too well, the more so the more a model overfits.

mod two_classes;

use crate::analysis::uncertainty::{
    IntervalEstimate, Share, StandardError, UnitOrder, influences, weighted_mean,
};
use crate::data::Dataset;
use crate::linalg::vector::dot;
use crate::metric::{Measure, Metric};
use crate::statistic::correlation;

/// Refitting multiplies the variance by a quadratic in the share of overfitting, with these coefficients.
const INFLATION: [f64; 3] = [1.1, 1.2, 1.0];
/// A model that reproduces its training rows, as one neighbour does, needs no greater factor than this.
const GREATEST_INFLATION: f64 = 2.6;
/// The share of overfitting that is assumed for a model without a training score.
const UNKNOWN_OVERFITTING: f64 = 0.5;
/// Skewness leaves at least this many degrees of freedom, since the logarithms allow for much of it.
const LEAST_SKEWED_DF: f64 = 9.0;
/// Overfitting adds at most this multiple to the variance of a difference, so that near-identical models stay close.
const GREATEST_PAIRED_INFLATION: f64 = 4.0;

/// One candidate's scores by one measure.
#[derive(Clone, Copy)]
pub struct UnitScores<'a> {
    pub estimate: f64,
    /// The score on the training rows, or NaN if it is not known.
    pub train: f64,
    /// The weighted sum of each unit's losses.
    pub sums: &'a [f64],
    /// The share of the scored rows that the measure rests on.
    pub support: f64,
}

/// Describes how a set of rows was scored, which is the same for every candidate.
#[derive(Clone, Copy)]
pub struct Scored<'a> {
    pub data: &'a Dataset,
    /// The total weight of each unit's scored rows.
    pub weights: &'a [f64],
    /// The number of distinct rows that were scored. Rows of unequal weight count for fewer than their number.
    pub rows: f64,
    /// The share of the learning rows that each fit saw. It is None for a test set, which scores the final fit itself.
    pub training_share: Option<f64>,
    /// Whether there are several fits, which learned from rows that the others were scored on.
    pub has_refits: bool,
    pub level: f64,
}

/// A measure such as the AUC is turned into its shortfall from 1, and back, so that lower is always better.
pub(super) fn as_loss(measure: Measure, value: f64) -> f64 {
    if measure.is_mean_loss() {
        value
    } else {
        1.0 - value
    }
}

impl Scored<'_> {
    /// Returns the interval of the measure behind a metric. `baseline` holds the baseline's sums by the same measure.
    pub fn of_metric(
        &self,
        metric: Metric,
        scores: UnitScores,
        baseline: &[f64],
    ) -> IntervalEstimate {
        if metric == Metric::R2 {
            self.relative_interval(scores, baseline)
        } else if metric.measure().needs_two_classes() {
            self.two_class_interval(metric.measure(), scores)
        } else {
            self.interval(metric.measure(), scores)
        }
    }

    fn interval(&self, measure: Measure, scores: UnitScores) -> IntervalEstimate {
        let loss = as_loss(measure, scores.estimate);
        let error = self.inflated_error(measure, scores);
        if error.se.is_nan() || loss.is_nan() {
            return IntervalEstimate {
                estimate: scores.estimate,
                ..IntervalEstimate::UNDEFINED
            };
        }
        let mut interval = match measure {
            Measure::Error if self.training_share.is_none() => {
                self.share(measure, scores).exact_interval(self.level)
            }
            Measure::Error | Measure::Auc => self.share(measure, scores).score_interval(self.level),
            _ => in_logs(loss, self.skewed_half_width(error) / loss),
        };
        // Mistakes that are too rare to have been seen would each cost about this much.
        let unseen_loss = match measure {
            Measure::Brier => 0.5,
            Measure::LogLoss => 1.5,
            _ => 0.0,
        };
        let unseen_share = Share {
            value: 0.0,
            trials: self.rows,
        }
        .score_interval(self.level)
        .upper;
        let ceiling = measure.ceiling(self.data.target.outputs());
        interval.upper = interval
            .upper
            .max(loss + unseen_loss * unseen_share)
            .min(ceiling);
        interval.lower *= 1.0 - self.pessimism(measure, scores);
        IntervalEstimate {
            estimate: scores.estimate,
            ..interval.map(|end| as_loss(measure, end))
        }
    }

    /// Returns the interval of a mean squared error that is to be divided by the targets' variance, which is uncertain
    /// too. `baseline` holds the sums of squared errors of predicting the mean.
    fn relative_interval(&self, scores: UnitScores, baseline: &[f64]) -> IntervalEstimate {
        let relative = |sums: &[f64]| {
            let mean = weighted_mean(sums, self.weights);
            influences(sums, self.weights)
                .into_iter()
                .map(move |influence| influence / mean)
        };
        let of_ratio: Vec<f64> = relative(scores.sums)
            .zip(relative(baseline))
            .map(|(model, base)| model - base)
            .collect();
        let error = self.error_of(&of_ratio);
        let refitting =
            self.overfitting_variance(Measure::Squared, scores) / scores.estimate.powi(2);
        let se = (self.inflation(0.0) * error.se.powi(2) + refitting).sqrt();
        let mut interval = in_logs(
            scores.estimate,
            self.skewed_half_width(StandardError { se, ..error }),
        );
        interval.lower *= 1.0 - self.pessimism(Measure::Squared, scores);
        interval
    }

    /// Returns the interval of one candidate's measure less another's, when both were scored on the same units.
    pub fn difference(
        &self,
        measure: Measure,
        first: UnitScores,
        second: UnitScores,
    ) -> IntervalEstimate {
        if measure.needs_two_classes() {
            return self.two_class_difference(measure, first, second);
        }
        let [first_influences, second_influences] =
            [first, second].map(|scores| influences(scores.sums, self.weights));
        let paired: Vec<f64> = first_influences
            .iter()
            .zip(&second_influences)
            .map(|(a, b)| a - b)
            .collect();
        let error = self.error_of(&paired);
        let variance = self.inflation(0.0) * error.se.powi(2);
        let [first_excess, second_excess] =
            [first, second].map(|scores| self.overfitting_variance(measure, scores));
        let excess = (first_excess - second_excess)
            .abs()
            .min(GREATEST_PAIRED_INFLATION * variance);
        let se = (variance + excess).sqrt();
        let estimate = first.estimate - second.estimate;
        let mut interval = IntervalEstimate::symmetric(
            estimate,
            self.skewed_half_width(StandardError { se, ..error }),
        );
        if measure == Measure::Error && !se.is_nan() {
            // Few rows may tell two classifiers apart, and then only a score interval allows for those not seen.
            let shares = [first, second].map(|scores| self.share(measure, scores));
            let correlation = correlation(&first_influences, &second_influences);
            let correlation = shares[0].corrected_correlation(shares[1], correlation);
            let score = shares[0]
                .score_interval(self.level)
                .minus(shares[1].score_interval(self.level), correlation);
            (interval.lower, interval.upper) = (
                interval.lower.min(score.lower),
                interval.upper.max(score.upper),
            );
        }
        // The candidate that overfits more gains more when all rows are learned from.
        let gain = |scores: UnitScores| {
            let loss = as_loss(measure, scores.estimate);
            as_loss(measure, loss * (1.0 - self.pessimism(measure, scores))) - scores.estimate
        };
        let shift = gain(first) - gain(second);
        IntervalEstimate {
            estimate,
            lower: interval.lower + shift.min(0.0),
            upper: interval.upper + shift.max(0.0),
        }
    }

    fn error_of(&self, influences: &[f64]) -> StandardError {
        let order = UnitOrder::of(&self.data.keys);
        let error = StandardError::of(influences, order);
        // Units of unequal weight count for fewer than their number (Kish 1965).
        let effective_units =
            self.weights.iter().sum::<f64>().powi(2) / dot(self.weights, self.weights);
        StandardError {
            df: error.df.min((effective_units - 1.0).max(1.0)),
            ..error
        }
    }

    /// Returns the factor by which refitting multiplies the variance, for this share of overfitting.
    fn inflation(&self, overfitting: f64) -> f64 {
        let [constant, linear, square] = INFLATION;
        let factor = constant + overfitting * (linear + overfitting * square);
        if self.has_refits {
            factor.min(GREATEST_INFLATION)
        } else {
            1.0
        }
    }

    /// Returns the share of the held-out loss that the training rows do not show.
    fn overfitting(&self, measure: Measure, scores: UnitScores) -> f64 {
        let loss = as_loss(measure, scores.estimate);
        match self.training_share {
            None => 0.0,
            Some(_) if scores.train.is_nan() => UNKNOWN_OVERFITTING,
            // A slope falls short of 1 by the share of the predictions' spread that is noise.
            Some(_) if measure == Measure::CalibrationSlope => loss.abs().min(1.0),
            Some(_) if loss > 0.0 => (1.0 - as_loss(measure, scores.train) / loss).clamp(0.0, 1.0),
            Some(_) => 0.0,
        }
    }

    fn overfitting_variance(&self, measure: Measure, scores: UnitScores) -> f64 {
        let error = self.error_of(&influences(scores.sums, self.weights));
        (self.inflation(self.overfitting(measure, scores)) - self.inflation(0.0)) * error.se.powi(2)
    }

    fn inflated_error(&self, measure: Measure, scores: UnitScores) -> StandardError {
        let error = self.error_of(&influences(scores.sums, self.weights));
        let inflation = self.inflation(self.overfitting(measure, scores));
        StandardError {
            se: error.se * inflation.sqrt(),
            ..error
        }
    }

    /// Estimates the share by which the loss falls when all rows are learned from. The held-out loss lies above its
    /// limit by c over the training rows, and the training loss lies as far below it, so their gap gives c.
    fn pessimism(&self, measure: Measure, scores: UnitScores) -> f64 {
        self.training_share.map_or(0.0, |share| {
            self.overfitting(measure, scores) * (1.0 - share) / (1.0 + share)
        })
    }

    /// Skewed losses make the standard error itself uncertain, which costs degrees of freedom.
    fn skewed_half_width(&self, error: StandardError) -> f64 {
        let units = self.weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
        let df = (units / (1.0 + error.skewness.powi(2)))
            .max(LEAST_SKEWED_DF)
            .min(error.df);
        StandardError { df, ..error }.half_width(self.level)
    }

    /// Expresses an error rate, or the share of wrongly ranked pairs, as a binomial share.
    fn share(&self, measure: Measure, scores: UnitScores) -> Share {
        let trials = match self.data.target.classes() {
            Some(classes) if measure == Measure::Auc => {
                // An AUC of ½ varies as a share of 3mn/(m + n) rows does, for classes of m and n rows.
                let rarest = classes
                    .counts()
                    .into_iter()
                    .filter(|&count| count > 0)
                    .min()
                    .unwrap_or(0);
                let rarest = rarest as f64 / self.data.height() as f64;
                3.0 * rarest * (1.0 - rarest) * self.rows
            }
            _ => self.rows,
        };
        let value = as_loss(measure, scores.estimate);
        let keys = &self.data.keys;
        let are_rows_independent = keys.groups.is_none() && keys.times.is_none();
        let is_binomial = are_rows_independent && self.data.weights.is_none();
        if measure == Measure::Error && is_binomial && self.training_share.is_none() {
            return Share { value, trials };
        }
        let groups = keys
            .groups
            .as_ref()
            .map(|groups| groups.levels.len() as f64 / self.data.height() as f64);
        let units = trials.min(self.rows * groups.unwrap_or(1.0));
        Share::of_dependent_rows(
            value,
            self.inflated_error(measure, scores),
            trials,
            units,
            self.level,
        )
    }
}

/// Returns an interval that is symmetric in logarithms, as suits a mean of skewed losses.
fn in_logs(loss: f64, half_width: f64) -> IntervalEstimate {
    let factor = if loss > 0.0 { half_width.exp() } else { 1.0 };
    IntervalEstimate {
        estimate: loss,
        lower: loss / factor,
        upper: loss * factor,
    }
}
