//! The ROC curve and the calibration of the held-out probabilities of two classes.

use super::assessment::Assessment;
use crate::analysis::uncertainty::{
    IntervalEstimate, Share, StandardError, UnitOrder, influences, weighted_mean,
};
use crate::linalg::weighted;

const CALIBRATION_BINS: f64 = 10.0;
/// A share of the weight that misses the end of a bin by less than this reaches it.
const ROUNDING: f64 = 1e-9;

/// Describes the rule that calls a row positive if its probability is above the threshold.
pub struct RocPoint {
    pub threshold: f64,
    pub sensitivity: f64,
    pub specificity: f64,
    pub precision: f64,
}

pub struct CalibrationBin {
    /// The mean predicted probability of the positive class.
    pub predicted: f64,
    /// The share of rows that are positive.
    pub observed: IntervalEstimate,
    /// The number of rows. A row that was held out several times is shared among the bins of its predictions.
    pub rows: f64,
}

/// One held-out prediction of the positive class.
struct Probability {
    value: f64,
    row: usize,
    is_positive: bool,
    /// All predictions of one row have equal shares, which add up to 1.
    share: f64,
    /// The share times the row's weight.
    weight: f64,
}

impl Probability {
    fn positive_weight(&self) -> f64 {
        self.weight * f64::from(self.is_positive)
    }
}

impl Assessment {
    /// Lists a candidate's held-out probabilities of all repeats, in ascending order.
    fn probabilities(&self, candidate: usize) -> Vec<Probability> {
        let is_positive = self.data.target.output(1, self.data.all_rows());
        let weights = self.data.weights.as_deref().map(weighted::relative);
        let mut times_held_out = vec![0.0_f64; self.data.height()];
        for &row in self
            .predictions(candidate)
            .flat_map(|(split, _)| &split.rows)
        {
            times_held_out[row as usize] += 1.0;
        }
        let mut probabilities = Vec::new();
        for (split, values) in self.predictions(candidate) {
            for (&row, &value) in split.rows.iter().zip(&values[split.rows.len()..]) {
                let row = row as usize;
                let share = times_held_out[row].recip();
                probabilities.push(Probability {
                    value,
                    row,
                    is_positive: is_positive[row] > 0.0,
                    share,
                    weight: share * weights.as_ref().map_or(1.0, |weights| weights[row]),
                });
            }
        }
        // A candidate that failed in some fold has no scores, and so it has no curve either.
        if probabilities.iter().any(|held| held.value.is_nan()) {
            return Vec::new();
        }
        probabilities.retain(|held| held.weight > 0.0);
        probabilities.sort_by(|a, b| a.value.total_cmp(&b.value));
        probabilities
    }

    /// Returns a point that calls every row positive, and then one for each distinct probability, in ascending order.
    pub fn roc(&self, candidate: usize) -> Vec<RocPoint> {
        let probabilities = self.probabilities(candidate);
        let Some(least) = probabilities.first() else {
            return Vec::new();
        };
        let (mut positives, mut negatives, mut above) = (0.0, 0.0, Vec::new());
        for tie in probabilities.chunk_by(|a, b| a.value == b.value).rev() {
            above.push((tie[0].value, positives, negatives));
            for held in tie {
                positives += held.positive_weight();
                negatives += held.weight - held.positive_weight();
            }
        }
        let below_all = if least.value > 0.0 {
            0.0
        } else {
            f64::NEG_INFINITY
        };
        above.push((below_all, positives, negatives));
        let point = |(threshold, hits, false_alarms): (f64, f64, f64)| RocPoint {
            threshold,
            sensitivity: hits / positives,
            specificity: 1.0 - false_alarms / negatives,
            precision: hits / (hits + false_alarms),
        };
        above.into_iter().rev().map(point).collect()
    }

    /// Cuts the probabilities into bins of about equal weight. Equal probabilities share a bin.
    pub fn calibration(&self, candidate: usize) -> Vec<CalibrationBin> {
        let probabilities = self.probabilities(candidate);
        let total: f64 = probabilities.iter().map(|held| held.weight).sum();
        let (mut bins, mut start, mut end) = (Vec::new(), 0, 0);
        let (mut weight, mut tenths_filled) = (0.0, 0.0);
        for tie in probabilities.chunk_by(|a, b| a.value == b.value) {
            end += tie.len();
            weight += tie.iter().map(|held| held.weight).sum::<f64>();
            let tenths = ((weight / total + ROUNDING) * CALIBRATION_BINS).floor();
            if tenths > tenths_filled || end == probabilities.len() {
                bins.push(self.calibration_bin(&probabilities[start..end]));
                (start, tenths_filled) = (end, tenths);
            }
        }
        bins
    }

    /// Gives the observed share Wilson's interval, for as many independent rows as the bin is worth.
    fn calibration_bin(&self, bin: &[Probability]) -> CalibrationBin {
        let by_unit = |value: fn(&Probability) -> f64| {
            let mut by_row = vec![0.0; self.data.height()];
            for held in bin {
                by_row[held.row] += value(held);
            }
            self.plan.units.sum(&by_row)
        };
        let (positives, weights) = (
            by_unit(Probability::positive_weight),
            by_unit(|held| held.weight),
        );
        let value = weighted_mean(&positives, &weights);
        let rows: f64 = bin.iter().map(|held| held.share).sum();
        let total: f64 = weights.iter().sum();
        let squares: f64 = weights.iter().map(|weight| weight * weight).sum();
        let units = (total * total / squares).min(rows);
        let error = StandardError::of(
            &influences(&positives, &weights),
            UnitOrder::of(&self.data.keys),
        );
        let is_binomial = self.plan.units.of_row.is_none() && self.data.weights.is_none();
        let observed = if is_binomial || error.se.is_nan() {
            Share {
                value,
                trials: units,
            }
        } else {
            Share::of_dependent_rows(value, error, rows, units, self.level)
        };
        CalibrationBin {
            predicted: bin.iter().map(|held| held.weight * held.value).sum::<f64>() / total,
            observed: observed.score_interval(self.level),
            rows,
        }
    }
}
