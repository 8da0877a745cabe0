//! This module chooses an axis's range and its ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::Axis;
use crate::diagnostics::{printable, rounded, shortened};
use crate::linalg::vector::extremes;

/// A scale is logarithmic if its greatest value is more than this many times its least.
const LOG_SCALE_RATIO: f64 = 20.0;
/// A vertical axis names at most this many categories, in at most this many characters each.
pub const MOST_ROWS: usize = 40;
pub const ROW_LABEL_WIDTH: usize = 32;

/// Says whether the values are positive and so spread out that a linear scale would flatten the
/// small ones.
pub fn needs_log_scale(values: &[f64]) -> bool {
    let (least, greatest) = extremes(values);
    least > 0.0 && greatest > LOG_SCALE_RATIO * least
}

#[derive(Clone)]
pub struct Scale {
    /// The ends `low` and `high` are base-10 logarithms if the scale is logarithmic.
    low: f64,
    high: f64,
    is_log: bool,
    is_whole: bool,
    categories: Vec<String>,
    ticks: Vec<(f64, String)>,
    is_vertical: bool,
}

impl Scale {
    pub fn new(axis: &Axis, values: impl Iterator<Item = f64>, from_zero: bool) -> Self {
        let values: Vec<f64> = values
            .filter(|value| value.is_finite() && (!axis.is_log || *value > 0.0))
            .collect();
        let mut scale = Self {
            low: 0.0,
            high: 1.0,
            is_log: axis.is_log,
            is_whole: values.iter().all(|value| value.fract() == 0.0),
            categories: axis.categories.clone(),
            ticks: axis.ticks.clone(),
            is_vertical: false,
        };
        let (least, greatest) = axis.range.unwrap_or_else(|| extremes(&values));
        if !axis.categories.is_empty() {
            (scale.low, scale.high) = (-0.5, axis.categories.len() as f64 - 0.5);
        } else if least <= greatest {
            let [low, high] =
                [least, greatest].map(|value| scale.transformed(value.clamp(-1e300, 1e300)));
            let margin = if high - low > 1e-12 * high.abs() {
                0.04 * (high - low)
            } else {
                0.1 * high.abs() + f64::from(high == 0.0)
            };
            (scale.low, scale.high) = (if from_zero { low } else { low - margin }, high + margin);
        }
        scale
    }

    /// A vertical axis has room for more and longer names of categories.
    #[must_use]
    pub fn vertical(self) -> Self {
        Self {
            is_vertical: true,
            ..self
        }
    }

    fn transformed(&self, value: f64) -> f64 {
        if self.is_log { value.log10() } else { value }
    }

    /// Maps a value to its position, which is 0 at the low end of the axis and 1 at the high end.
    pub fn position(&self, value: f64) -> f64 {
        (self.transformed(if self.is_log && value <= 0.0 {
            f64::MIN_POSITIVE
        } else {
            value
        }) - self.low)
            / (self.high - self.low)
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.position(*value).clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let (Range { start, end }, most) = (self.range(), hint.max_num_points().max(1));
        let decades = self.high - self.low;
        let ticks: Vec<f64> = if !self.ticks.is_empty() {
            self.ticks.iter().map(|tick| tick.0).collect()
        } else if !self.categories.is_empty() {
            (0..self.categories.len())
                .step_by(self.categories.len().div_ceil(if self.is_vertical {
                    MOST_ROWS
                } else {
                    12
                }))
                .map(|position| position as f64)
                .collect()
        } else if self.is_log && decades > 0.9 {
            let within: &[f64] = if decades < 2.5 {
                &[1.0, 2.0, 5.0]
            } else {
                &[1.0]
            };
            let powers = (self.low.floor() as i32..=self.high as i32)
                .step_by((decades / most as f64).ceil() as usize);
            powers
                .flat_map(|power| within.iter().map(move |factor| factor * 10f64.powi(power)))
                .collect()
        } else {
            let least = (end - start) / most as f64;
            let step = [1.0, 2.0, 5.0, 10.0]
                .map(|factor| factor * 10f64.powf(least.log10().floor()))
                .into_iter()
                .find(|&step| step >= least)
                .unwrap_or(least);
            let step = if self.is_whole && end - start > 1.0 {
                step.max(1.0)
            } else {
                step
            };
            (0..=most)
                .map(|count| ((start / step).ceil() + count as f64) * step)
                .collect()
        };
        ticks
            .into_iter()
            .filter(|tick| (start..=end).contains(tick))
            .collect()
    }

    fn range(&self) -> Range<f64> {
        if self.is_log {
            10f64.powf(self.low)..10f64.powf(self.high)
        } else {
            self.low..self.high
        }
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        if let Some((_, label)) = self.ticks.iter().find(|tick| tick.0 == *value) {
            return printable(&shortened(label, 20)).into_owned();
        }
        match self.categories.get(*value as usize) {
            Some(name) if self.is_vertical => {
                printable(&shortened(name, ROW_LABEL_WIDTH)).into_owned()
            }
            Some(name) => printable(&shortened(
                name,
                (50 / self.categories.len().min(12)).max(4),
            ))
            .into_owned(),
            None if value.abs() >= 1e6
                && (self.is_log || self.high - self.low > 1e-3 * value.abs()) =>
            {
                format!("{:e}", rounded(*value, 5).parse().unwrap_or(*value))
            }
            None => rounded(*value, 12),
        }
    }
}
