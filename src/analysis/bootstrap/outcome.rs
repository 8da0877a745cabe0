//! An outcome holds one number's estimate and replicates, which are all that an interval is made from.

use std::sync::Arc;

use super::estimator::Contrast;
use super::jackknife::Jackknife;
use super::quantile::Quantile;
use super::shares::EventIntervals;
use super::unbounded;
use crate::statistic::correlation;

/// The kind of a statistic decides which intervals suit it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum StatisticKind {
    /// The statistic is arithmetic on means, sums and variances.
    Moments,
    /// The statistic is arithmetic on moments that include covariances or correlations.
    BivariateMoments,
    /// The statistic is a coefficient of the lasso, which is exactly 0 in some resamples.
    Sparse,
    /// The statistic involves a quantile.
    Rough,
    Other,
}

/// A kurtosis above this counts as heavy-tailed. Exponential data have 9, and revenue has hundreds.
const HEAVY_KURTOSIS: f64 = 25.0;
/// Groups are of unequal size if one has this many times the units of the other.
const UNEQUAL_GROUPS: f64 = 1.25;

pub const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

#[derive(Clone)]
pub struct Outcome {
    pub statistic: String,
    pub group: Option<String>,
    pub contrast: Option<Contrast>,
    pub rows: usize,
    pub estimate: f64,
    /// The statistic's value on each resample. A replicate that failed is not finite.
    pub replicates: Vec<f64>,
    /// The value of a coefficient that is left out: 0, or after exponentiating 1.
    pub(super) no_effect: f64,
    pub(super) kind: StatisticKind,
    /// The likely reason for a failed replicate, as a warning gives it.
    pub(super) failure: Arc<str>,
    /// The least and the greatest value that the statistic can have.
    pub(super) range: (f64, f64),
    /// The number of independent units behind the estimate. A contrast counts those of its smaller group.
    pub(super) units: usize,
    pub(super) jackknife: Jackknife,
    /// Each replicate's jackknife standard error. They are computed only for a studentized interval.
    pub(super) errors: Vec<f64>,
    /// For a series, the standard error that allows for the correlation of neighbouring times.
    pub(super) long_run: Jackknife,
    /// For a contrast of heavy-tailed groups, this is the standard error if the smaller group were as variable as the
    /// larger. Otherwise it is 0.
    pub(super) borrowed_se: f64,
    /// The order statistics, if the statistic is a lone quantile.
    pub(super) quantile: Option<Quantile>,
    /// The binomial intervals, if the statistic is a share or a contrast of shares.
    pub(super) events: Option<EventIntervals>,
    /// Whether the data leave the lower and the upper end of the interval without a bound.
    pub(super) open_ends: [bool; 2],
    /// Whether this outcome is computed only because the statistic before it divides by it.
    pub(super) is_denominator: bool,
    /// Outcomes are sorted by this key: by statistic, then groups before contrasts, then by group.
    pub(super) sort_key: (usize, bool, usize),
}

impl Outcome {
    pub fn is_intercept(&self) -> bool {
        self.statistic.ends_with("(intercept)")
    }
    /// Returns a labelled outcome for a contrast, whose numbers are still to be computed.
    pub(super) fn labelled(&self, baseline: &Self, contrast: Contrast) -> Self {
        Self {
            statistic: self.statistic.clone(),
            group: self.group.clone(),
            contrast: Some(contrast),
            failure: self.failure.clone(),
            events: None,
            rows: self.rows + baseline.rows,
            units: self.units.min(baseline.units),
            sort_key: (self.sort_key.0, true, self.sort_key.2),
            replicates: Vec::new(),
            errors: Vec::new(),
            quantile: None,
            range: UNBOUNDED,
            ..*self
        }
    }

    /// Returns the contrast with a baseline group that was resampled independently.
    pub(super) fn against(&self, baseline: &Self, contrast: Contrast) -> Self {
        let pairs = || {
            self.replicates
                .iter()
                .copied()
                .zip(baseline.replicates.iter().copied())
        };
        let error = |((value, other), (value_error, other_error)): ((f64, f64), (&f64, &f64))| {
            let slopes = contrast.slopes(value, other);
            (slopes[0] * value_error).hypot(slopes[1] * other_error)
        };
        Self {
            estimate: contrast.of(self.estimate, baseline.estimate),
            replicates: pairs()
                .map(|(value, other)| {
                    if other.is_finite() {
                        contrast.of(value, other)
                    } else {
                        f64::NAN
                    }
                })
                .collect(),
            jackknife: Jackknife::combined(
                [self.jackknife, baseline.jackknife],
                contrast.slopes(self.estimate, baseline.estimate),
            ),
            long_run: Jackknife::combined(
                [self.long_run, baseline.long_run],
                contrast.slopes(self.estimate, baseline.estimate),
            ),
            borrowed_se: self.borrowed_se(baseline, contrast),
            errors: pairs()
                .zip(self.errors.iter().zip(&baseline.errors))
                .map(error)
                .collect(),
            ..self.labelled(baseline, contrast)
        }
    }

    /// A small group often lacks the rare large values that a bigger one shows, and then seems far too precise.
    fn borrowed_se(&self, baseline: &Self, contrast: Contrast) -> f64 {
        let slopes = contrast.slopes(self.estimate, baseline.estimate);
        let (larger, slope) = if self.units > baseline.units {
            (self, slopes[0])
        } else {
            (baseline, slopes[1])
        };
        let kurtosis = larger.jackknife.concentration * larger.units as f64;
        let units_ratio = larger.units as f64 / self.units.min(baseline.units) as f64;
        let is_needed = kurtosis > HEAVY_KURTOSIS && units_ratio > UNEQUAL_GROUPS;
        if is_needed {
            (slope * larger.jackknife.se).abs() * (1.0 + units_ratio).sqrt()
        } else {
            0.0
        }
    }

    /// Gives a contrast the ends that do not come from its replicates. `are_paired` says that the two groups were
    /// resampled together.
    pub(super) fn bound_by(&mut self, group: &Self, baseline: &Self, are_paired: bool, level: f64) {
        let Some(contrast) = self.contrast else {
            return;
        };
        self.open_ends = unbounded::of_contrast(group, baseline, contrast, level);
        let Some((first, second)) = group.events.zip(baseline.events) else {
            return;
        };
        let correlation = if are_paired {
            let pairs = group
                .replicates
                .iter()
                .zip(&baseline.replicates)
                .filter(|(a, b)| (*a + *b).is_finite());
            let (a, b): (Vec<f64>, Vec<f64>) = pairs.unzip();
            first
                .share
                .corrected_correlation(second.share, correlation(&a, &b))
        } else {
            0.0
        };
        let score = match contrast {
            Contrast::Difference => first.score.minus(second.score, correlation),
            Contrast::Ratio if first.score.lower.min(second.score.lower) < 0.0 => return,
            Contrast::Ratio => first.score.over(second.score, correlation),
        };
        self.events = Some(EventIntervals {
            exact: None,
            score,
            ..first
        });
    }

    /// For a coefficient of the lasso, returns the share of resamples in which it is not 0.
    pub fn kept(&self) -> Option<f64> {
        (self.kind == StatisticKind::Sparse && self.contrast.is_none()).then(|| {
            let defined = || self.replicates.iter().filter(|value| value.is_finite());
            defined().filter(|&&value| value != self.no_effect).count() as f64
                / defined().count() as f64
        })
    }

    /// Returns a label such as "mean(x)", "mean(x) in a" or "mean(x) in a, difference".
    pub fn label(&self) -> String {
        let group = self
            .group
            .as_ref()
            .map_or(String::new(), |group| format!(" in {group}"));
        format!(
            "{}{group}{}",
            self.statistic,
            self.contrast
                .map_or(String::new(), |contrast| format!(", {}", contrast.name()))
        )
    }
}
