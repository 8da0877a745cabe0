//! Statistics of sums and of sums of products.

use crate::linalg::vector::{extremes, mean, normaliser, sum_of, sum_pairs, vectorised};

/// If a subtraction leaves less than this share of a sum of squares, too many digits have cancelled.
pub const CANCELLATION_LIMIT: f64 = 1e-5;
/// The variance of x − y counts as zero below this share of the sum of the two variances.
const NEGLIGIBLE_VARIANCE: f64 = 1e-13;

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
pub struct ShiftScale {
    origin: f64,
    scale: f64,
}

impl ShiftScale {
    /// The origin is one of the values, so that sums of whole numbers stay exact and tie exactly.
    #[inline(always)]
    pub fn of(values: &[f64]) -> Self {
        let (least, greatest) = extremes(values);
        let subsample = || values.iter().step_by(values.len() / 64 + 1);
        let centre = subsample()
            .map(|value| value / subsample().len() as f64)
            .sum::<f64>();
        let origin = subsample()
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

/// A moment may need the sums of x, x², y, y² and xy, after shifting and scaling. Each entry lists the factors of one
/// term, with 0 for x and 1 for y.
pub const TERMS: [&[usize]; 5] = [&[0], &[0, 0], &[1], &[1, 1], &[0, 1]];

impl Moment {
    /// Returns how many of the leading [`TERMS`] the moment needs.
    pub fn terms(self) -> usize {
        match self {
            Self::Mean | Self::Sum => 1,
            Self::Variance | Self::Sd => 2,
            Self::Covariance | Self::Correlation | Self::Portfolio => 5,
        }
    }

    /// Computes the moment from its definition, in two passes. A moment of one column ignores `y`.
    pub fn of(self, x: &[f64], y: &[f64]) -> f64 {
        vectorised(
            #[inline(always)]
            || {
                let (count, scalings) = (x.len() as f64, [ShiftScale::of(x), ShiftScale::of(y)]);
                if self.terms() == 1 {
                    return self.finish(
                        count,
                        sum_of(x, |value| scalings[0].read(value)),
                        [0.0; 3],
                        scalings,
                    );
                }
                let [x, y] = [(x, scalings[0]), (y, scalings[1])].map(|(values, scaling)| {
                    values
                        .iter()
                        .map(|&value| scaling.read(value))
                        .collect::<Vec<_>>()
                });
                let (x_mean, y_mean) = (mean(&x), mean(&y));
                let centred = [
                    sum_of(&x, |x| (x - x_mean).powi(2)),
                    sum_of(&y, |y| (y - y_mean).powi(2)),
                    sum_pairs(&x, &y, |x, y| (x - x_mean) * (y - y_mean)),
                ];
                self.finish(count, 0.0, centred, scalings)
            },
        )
    }

    /// Computes the moment from the sums of [`TERMS`]. It is NaN if centring them would cancel too many digits.
    #[inline(always)]
    pub fn of_sums(
        self,
        count: f64,
        [x, xx, y, yy, xy]: [f64; 5],
        scalings: [ShiftScale; 2],
    ) -> f64 {
        if self.terms() == 1 {
            return self.finish(count, x, [0.0; 3], scalings);
        }
        let share = count.recip();
        let centred = [xx - x * x * share, yy - y * y * share, xy - x * y * share];
        if centred[0] < CANCELLATION_LIMIT * xx || centred[1] < CANCELLATION_LIMIT * yy {
            f64::NAN
        } else {
            self.finish(count, x, centred, scalings)
        }
    }

    #[inline(always)]
    fn finish(self, count: f64, sum: f64, [xx, yy, xy]: [f64; 3], [x, y]: [ShiftScale; 2]) -> f64 {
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
                if xx + yy - 2.0 * xy > NEGLIGIBLE_VARIANCE * (xx + yy) {
                    (yy - xy) / (xx + yy - 2.0 * xy)
                } else {
                    f64::NAN
                }
            }
        }
    }
}

/// Returns Pearson's correlation, which is NaN if either variable is constant.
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
