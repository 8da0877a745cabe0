//! Statistics of sums and of sums of products.

use crate::linalg::vector::{extremes, mean, normaliser, sum_of, sum_pairs, vectorised};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Moment {
    Mean,
    Sum,
    Variance,
    Sd,
    Covariance,
    Correlation,
    Portfolio,
}

/// A column is summed as (value − `origin`) · `scale`, which keeps digits and keeps squares in range.
#[derive(Debug, Clone, Copy)]
pub struct Gauge {
    origin: f64,
    scale: f64,
}

impl Gauge {
    /// The origin is one of the values, so that sums of whole numbers stay exact and tie exactly.
    #[inline(always)]
    pub fn of(values: &[f64]) -> Self {
        let (least, greatest) = extremes(values);
        let some = || values.iter().step_by(values.len() / 64 + 1);
        let centre = some().map(|value| value / some().len() as f64).sum::<f64>();
        let origin = some()
            .copied()
            .min_by(|a, b| (a - centre).abs().total_cmp(&(b - centre).abs()))
            .unwrap_or(0.0);
        Self {
            origin,
            scale: normaliser((greatest - least).min(f64::MAX)),
        }
    }

    #[inline(always)]
    pub fn read(self, value: f64) -> f64 {
        value * self.scale - self.origin * self.scale
    }
}

/// The sums that a moment may need, of its gauged columns x and y: each is the product of these.
pub const TERMS: [&[usize]; 5] = [&[0], &[0, 0], &[1], &[1, 1], &[0, 1]];

impl Moment {
    /// How many of [`TERMS`] it needs.
    pub fn terms(self) -> usize {
        match self {
            Self::Mean | Self::Sum => 1,
            Self::Variance | Self::Sd => 2,
            Self::Covariance | Self::Correlation | Self::Portfolio => 5,
        }
    }

    /// The definition, by two passes. A moment of one column ignores `y`.
    pub fn of(self, x: &[f64], y: &[f64]) -> f64 {
        vectorised(
            #[inline(always)]
            || {
                let (count, gauges) = (x.len() as f64, [Gauge::of(x), Gauge::of(y)]);
                if self.terms() == 1 {
                    return self.finish(
                        count,
                        sum_of(x, |value| gauges[0].read(value)),
                        [0.0; 3],
                        gauges,
                    );
                }
                let [x, y] = [(x, gauges[0]), (y, gauges[1])].map(|(values, gauge)| {
                    values
                        .iter()
                        .map(|&value| gauge.read(value))
                        .collect::<Vec<_>>()
                });
                let (x_mean, y_mean) = (mean(&x), mean(&y));
                let centred = [
                    sum_of(&x, |x| (x - x_mean).powi(2)),
                    sum_of(&y, |y| (y - y_mean).powi(2)),
                    sum_pairs(&x, &y, |x, y| (x - x_mean) * (y - y_mean)),
                ];
                self.finish(count, 0.0, centred, gauges)
            },
        )
    }

    /// From the sums of [`TERMS`]; NaN where centring them would cancel too many digits.
    #[inline(always)]
    pub fn of_sums(self, count: f64, [x, xx, y, yy, xy]: [f64; 5], gauges: [Gauge; 2]) -> f64 {
        if self.terms() == 1 {
            return self.finish(count, x, [0.0; 3], gauges);
        }
        let share = count.recip();
        let centred = [xx - x * x * share, yy - y * y * share, xy - x * y * share];
        if centred[0] < 1e-5 * xx || centred[1] < 1e-5 * yy {
            f64::NAN
        } else {
            self.finish(count, x, centred, gauges)
        }
    }

    #[inline(always)]
    fn finish(self, count: f64, sum: f64, [xx, yy, xy]: [f64; 3], [x, y]: [Gauge; 2]) -> f64 {
        let df = if count > 1.0 { count - 1.0 } else { f64::NAN };
        match self {
            Self::Mean => restored(x.origin, sum / count / x.scale),
            Self::Sum => restored(x.origin * count, sum / x.scale),
            Self::Variance => xx / df / x.scale / x.scale,
            Self::Sd => (xx / df).sqrt() / x.scale,
            Self::Covariance => xy / df / x.scale / y.scale,
            Self::Correlation if xx * yy > 0.0 => (xy / (xx * yy).sqrt()).clamp(-1.0, 1.0),
            Self::Correlation => f64::NAN,
            Self::Portfolio => {
                let (xx, yy) = (xx * (y.scale / x.scale), yy * (x.scale / y.scale));
                if xx + yy - 2.0 * xy > 1e-13 * (xx + yy) {
                    (yy - xy) / (xx + yy - 2.0 * xy)
                } else {
                    f64::NAN
                }
            }
        }
    }
}

/// Pearson's correlation; NaN if either side is constant.
pub fn correlation(x: &[f64], y: &[f64]) -> f64 {
    Moment::Correlation.of(x, y)
}

/// A sum that cancels to rounding errors is 0, so that dividing by it is undefined rather than huge.
#[inline(always)]
fn restored(origin: f64, offset: f64) -> f64 {
    if (origin + offset).abs() < 16.0 * f64::EPSILON * origin.abs() {
        0.0
    } else {
        origin + offset
    }
}
