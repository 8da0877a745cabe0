//! The sampling error of means and shares, which the intervals of validation and of the bootstrap have in common.

mod mean;
mod series;
mod share;

pub use mean::{StandardError, UnitOrder, influences, weighted_mean};
pub use share::Share;

/// An estimate with the ends of its interval. An undefined number is NaN, and an end without a bound is infinite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct IntervalEstimate {
    pub estimate: f64,
    pub lower: f64,
    pub upper: f64,
}

impl IntervalEstimate {
    pub const UNDEFINED: Self = Self {
        estimate: f64::NAN,
        lower: f64::NAN,
        upper: f64::NAN,
    };

    pub fn symmetric(estimate: f64, half_width: f64) -> Self {
        Self {
            estimate,
            lower: estimate - half_width,
            upper: estimate + half_width,
        }
    }

    /// Carries the estimate and its ends through a function that only rises or only falls.
    #[must_use]
    pub fn map(self, monotone: impl Fn(f64) -> f64) -> Self {
        let (first, second) = (monotone(self.lower), monotone(self.upper));
        let (lower, upper) = if first > second {
            (second, first)
        } else {
            (first, second)
        };
        Self {
            estimate: monotone(self.estimate),
            lower,
            upper,
        }
    }

    /// Returns the difference of two estimates, with ends that are recovered from their intervals (Newcombe 1998).
    #[must_use]
    pub fn minus(self, other: Self, correlation: f64) -> Self {
        let combined = |a: f64, b: f64| (a * a - 2.0 * correlation * a * b + b * b).max(0.0).sqrt();
        let estimate = self.estimate - other.estimate;
        Self {
            estimate,
            lower: estimate - combined(self.estimate - self.lower, other.upper - other.estimate),
            upper: estimate + combined(self.upper - self.estimate, other.estimate - other.lower),
        }
    }

    /// Returns the ratio of two non-negative estimates, by the method of [`Self::minus`] (Newcombe 2016). The upper end
    /// is infinite if the denominator may be 0.
    #[must_use]
    pub fn over(self, other: Self, correlation: f64) -> Self {
        // An end is a ratio r at which the interval of numerator − r · denominator just reaches 0.
        let least_ratio = |top: Self, bottom: Self| {
            let (down, up) = (top.estimate - top.lower, bottom.upper - bottom.estimate);
            let constant = top.estimate.powi(2) - down * down;
            let linear = top.estimate * bottom.estimate - correlation * down * up;
            let quadratic = bottom.estimate.powi(2) - up * up;
            if constant > 0.0 {
                constant / (linear + (linear * linear - quadratic * constant).max(0.0).sqrt())
            } else {
                0.0
            }
        };
        Self {
            estimate: self.estimate / other.estimate,
            lower: least_ratio(self, other),
            upper: least_ratio(other, self).recip(),
        }
    }
}
