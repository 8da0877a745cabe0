//! Binomial intervals for a share.

use statrs::distribution::{Beta, ContinuousCDF};

use super::{IntervalEstimate, StandardError};
use crate::analysis::distributions::{normal_quantile, t_quantile};

/// With this many events and non-events, the quantiles of the beta distribution follow from its first three moments.
const MANY_EVENTS: f64 = 2000.0;

#[derive(Debug, Clone, Copy)]
pub struct Share {
    pub value: f64,
    /// The number of independent rows that would give the share as precisely. It need not be whole.
    pub trials: f64,
}

impl Share {
    /// Gives a share of dependent rows Korn and Graubard's (1998) effective number of trials, which is at most `rows`.
    /// A share of 0 or 1 tells nothing of the dependence, so then each of the `units` counts as one trial.
    pub fn of_dependent_rows(
        value: f64,
        error: StandardError,
        rows: f64,
        units: f64,
        level: f64,
    ) -> Self {
        let binomial_variance = value * (1.0 - value);
        if binomial_variance <= 0.0 {
            return Self {
                value,
                trials: units,
            };
        }
        let upper = 0.5 + level / 2.0;
        let df_adjustment = (normal_quantile(upper) / t_quantile(upper, error.df)).powi(2);
        Self {
            value,
            trials: (binomial_variance / error.se.powi(2) * df_adjustment).min(rows),
        }
    }

    /// Returns Wilson's (1927) score interval.
    pub fn score_interval(self, level: f64) -> IntervalEstimate {
        let z = normal_quantile(0.5 + level / 2.0);
        let lower_end = |share: f64| {
            let shift = z * z / (2.0 * self.trials);
            share * share
                / (share + shift + (2.0 * shift * share * (1.0 - share) + shift * shift).sqrt())
        };
        IntervalEstimate {
            estimate: self.value,
            lower: lower_end(self.value),
            upper: 1.0 - lower_end(1.0 - self.value),
        }
    }

    /// Returns Clopper and Pearson's (1934) interval, which never covers less than it claims.
    pub fn exact_interval(self, level: f64) -> IntervalEstimate {
        let lower_end = |share: f64| {
            let (events, non_events) = (share * self.trials, (1.0 - share) * self.trials);
            if events.min(non_events) > MANY_EVENTS {
                let (z, mean) = (
                    normal_quantile((1.0 - level) / 2.0),
                    events / (self.trials + 1.0),
                );
                let sd = (mean * (1.0 - mean) / (self.trials + 2.0)).sqrt();
                return mean
                    + sd * z
                    + (1.0 - 2.0 * mean) * (z * z - 1.0) / (3.0 * (self.trials + 3.0));
            }
            let Ok(beta) = Beta::new(events, non_events + 1.0) else {
                return 0.0;
            };
            let (mut below, mut above) = (0.0, share);
            for _ in 0..50 {
                let middle = f64::midpoint(below, above);
                if beta.cdf(middle) < (1.0 - level) / 2.0 {
                    below = middle
                } else {
                    above = middle
                }
            }
            below
        };
        IntervalEstimate {
            estimate: self.value,
            lower: lower_end(self.value),
            upper: 1.0 - lower_end(1.0 - self.value),
        }
    }

    /// Applies Newcombe's (1998) correction to the correlation of two shares of the same rows. Without it, shares that
    /// agree on every row would have a difference that is known exactly.
    pub fn corrected_correlation(self, other: Self, correlation: f64) -> f64 {
        let sd = |share: Self| (share.value * (1.0 - share.value)).sqrt();
        let correction = 0.5 / (self.trials.min(other.trials) * sd(self) * sd(other));
        if correlation.is_nan() {
            0.0
        } else {
            (correlation - correction).max(correlation.min(0.0))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(events: f64, trials: f64) -> Share {
        Share {
            value: events / trials,
            trials,
        }
    }

    #[track_caller]
    fn assert_ends(interval: IntervalEstimate, lower: f64, upper: f64) {
        assert!(
            (interval.lower - lower).abs() <= 1e-6 * lower.abs(),
            "{interval:?}"
        );
        assert!(
            (interval.upper - upper).abs() <= 1e-6 * upper.abs(),
            "{interval:?}"
        );
    }

    /// The ends are those of R's binom.test.
    #[test]
    fn exact_intervals_agree_with_r() {
        assert_ends(share(0.0, 25.0).exact_interval(0.95), 0.0, 0.1371851715);
        assert_ends(
            share(3.0, 50.0).exact_interval(0.95),
            0.01254858784,
            0.1654819466,
        );
        assert_ends(
            share(2.0, 1000000.0).exact_interval(0.95),
            2.422093703e-07,
            7.224668794e-06,
        );
        assert_ends(
            share(30000.0, 100000.0).exact_interval(0.95),
            0.2971605754,
            0.3028510287,
        );
    }

    /// The ends are those of statsmodels' confint_proportions_2indep with the method "newcomb".
    #[test]
    fn the_difference_of_shares_agrees_with_statsmodels() {
        let [first, second] =
            [share(9.0, 10.0), share(3.0, 10.0)].map(|share| share.score_interval(0.95));
        assert_ends(
            first.minus(second, 0.0),
            0.1705227239345029,
            0.809017973535488,
        );
    }

    #[test]
    fn a_ratio_to_no_events_has_no_upper_end() {
        let ratio = share(5.0, 40.0)
            .score_interval(0.95)
            .over(share(0.0, 40.0).score_interval(0.95), 0.0);
        assert!(
            ratio.lower > 1.0 && ratio.upper == f64::INFINITY,
            "{ratio:?}"
        );
    }
}
