//! Estimates how the size of the errors changes with the prediction.

use std::collections::BTreeMap;

use crate::analysis::uncertainty::{StandardError, UnitOrder, influences};

const FEWEST_ROWS_PER_BIN: usize = 30;
const MOST_BINS: usize = 10;
/// No bin's scale is below this share of the mean error, so that a bin without errors can still be divided by.
const LEAST_SCALE: f64 = 0.02;

/// One held-out row's prediction and absolute error.
#[derive(Clone, Copy)]
pub struct HeldOutError {
    pub predicted: f64,
    pub size: f64,
    pub weight: f64,
    /// The row's group or time, or else the row itself.
    pub unit: u32,
}

#[derive(Clone, Copy)]
struct Knot {
    predicted: f64,
    scale: f64,
}

/// The scale is linear between its knots, and constant beyond them. Without knots it is 1.
pub struct ErrorScale(Vec<Knot>);

impl ErrorScale {
    /// Joins the mean errors in bins of the prediction. Their logarithms are shrunk towards their mean as by James and
    /// Stein, so that the scale is nearly flat unless the bins differ by more than chance.
    pub fn new(mut errors: Vec<HeldOutError>) -> Self {
        let count = errors.len();
        let bins = (count / FEWEST_ROWS_PER_BIN)
            .min((count as f64).cbrt() as usize)
            .min(MOST_BINS);
        let overall = mean_of(&errors, |error| error.size);
        if bins < 2 || overall <= 0.0 {
            return Self(Vec::new());
        }
        errors.sort_by(|a, b| a.predicted.total_cmp(&b.predicted));
        let (mut knots, mut log_variance, mut start) = (Vec::new(), 0.0, 0);
        while start < count {
            // Equal predictions share a bin, and the last bin takes any rows too few for another.
            let greatest = errors[(start + count / bins).min(count) - 1].predicted;
            let mut end = errors.partition_point(|error| error.predicted <= greatest);
            if end + FEWEST_ROWS_PER_BIN > count {
                end = count;
            }
            let bin = &errors[start..end];
            let size = mean_of(bin, |error| error.size).max(LEAST_SCALE * overall);
            // A bin of one unit has no standard error, and counts as wholly uncertain.
            log_variance += (standard_error(bin) / size).powi(2).min(1.0);
            knots.push(Knot {
                predicted: mean_of(bin, |error| error.predicted),
                scale: size / overall,
            });
            start = end;
        }
        if knots.len() < 2 {
            return Self(Vec::new());
        }
        shrink(&mut knots, log_variance);
        let (first, middle, last) = (knots[0], knots.len() / 2, knots[knots.len() - 1]);
        let lowest = extended(knots[middle], first, errors[0].predicted);
        let highest = extended(knots[middle - 1], last, errors[count - 1].predicted);
        Self([&[lowest], &knots[..], &[highest]].concat())
    }

    pub fn at(&self, predicted: f64) -> f64 {
        let next = self.0.partition_point(|knot| knot.predicted <= predicted);
        match (self.0[..next].last(), self.0.get(next)) {
            (Some(&left), Some(&right)) => on_line(left, right, predicted),
            (Some(only), None) | (None, Some(only)) => only.scale,
            (None, None) => 1.0,
        }
    }
}

fn mean_of(errors: &[HeldOutError], value: impl Fn(&HeldOutError) -> f64) -> f64 {
    let total: f64 = errors.iter().map(|error| error.weight).sum();
    errors
        .iter()
        .map(|error| error.weight / total * value(error))
        .sum()
}

/// Returns the standard error of the mean size, taking only the units to be independent.
fn standard_error(errors: &[HeldOutError]) -> f64 {
    let mut by_unit: BTreeMap<u32, (f64, f64)> = BTreeMap::new();
    for error in errors {
        let (sum, weight) = by_unit.entry(error.unit).or_default();
        *sum += error.weight * error.size;
        *weight += error.weight;
    }
    let (sums, weights): (Vec<f64>, Vec<f64>) = by_unit.into_values().unzip();
    StandardError::of(&influences(&sums, &weights), UnitOrder::Independent).se
}

/// Removes the share of the log scales' spread that chance explains. `log_variance` is the sum of their variances.
fn shrink(knots: &mut [Knot], log_variance: f64) {
    let count = knots.len() as f64;
    let logs = || knots.iter().map(|knot| knot.scale.ln());
    let mean = logs().sum::<f64>() / count;
    let squares: f64 = logs().map(|log| (log - mean).powi(2)).sum();
    let kept = (1.0 - log_variance * (count - 1.0) / count / squares).max(0.0);
    for knot in knots {
        knot.scale = (kept * (knot.scale.ln() - mean)).exp();
    }
}

fn on_line(from: Knot, to: Knot, predicted: f64) -> f64 {
    let share = (predicted - from.predicted) / (to.predicted - from.predicted);
    from.scale + share * (to.scale - from.scale)
}

/// Continues a scale that grows from `inner` to `outer` as far as `predicted`. One that falls is held level.
fn extended(inner: Knot, outer: Knot, predicted: f64) -> Knot {
    let has_slope = inner.predicted != outer.predicted;
    Knot {
        predicted,
        scale: if has_slope {
            on_line(inner, outer, predicted).max(outer.scale)
        } else {
            outer.scale
        },
    }
}
