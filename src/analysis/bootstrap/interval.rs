//! Computes confidence intervals from bootstrap replicates.

use crate::diagnostics::{Diagnostics, IntervalWarning, Warning};
use crate::named::Named;
use std::collections::BTreeMap;

use super::estimator::Contrast;
use super::jackknife::Jackknife;
use super::outcome::{Outcome, StatisticKind, UNBOUNDED};
use super::replicates::{End, SortedReplicates};
use super::{Method, Scheme, Settings};
use crate::analysis::distributions::{normal_cdf, normal_density, normal_quantile, t_quantile};
use crate::error::{Error, Result};
use crate::linalg::vector::mean_and_sd;
use crate::rows::{finite, sorted};

/// The cosine interval gets a warning with fewer times than this.
const FEWEST_UNITS_FOR_COSINE: usize = 30;
/// An interval of means or variances gets a warning with fewer units than this.
const FEWEST_UNITS_FOR_MOMENTS: usize = 5;
/// Other intervals get a warning with fewer units than this.
const FEWEST_UNITS: usize = 10;
/// Block resampling covers too little in a series with fewer times than this.
const SHORT_SERIES: usize = 200;
/// One row of the summary.
#[derive(Debug, Clone)]
pub struct Interval {
    pub method: Method,
    pub bias: f64,
    pub se: f64,
    pub lower: f64,
    pub upper: f64,
    pub mc_error: f64,
    pub failed: usize,
    /// The warnings that must be shown with this interval.
    pub warnings: Vec<IntervalWarning>,
}

const UNDEFINED: [End; 2] = [(f64::NAN, f64::NAN); 2];

impl Outcome {
    /// Computes one interval for each of the settings' methods.
    pub fn intervals(&self, settings: &Settings, level: f64) -> Result<Vec<Interval>> {
        let sorted_replicates = SortedReplicates(sorted(&finite(&self.replicates)));
        let (mean, se) = if self.units > 1 {
            mean_and_sd(&sorted_replicates.0)
        } else {
            (f64::NAN, f64::NAN)
        };
        let failed = self.replicates.len() - sorted_replicates.0.len();
        let interval = |&asked: &Method| {
            let mut builder = IntervalBuilder {
                outcome: self,
                sorted_replicates: &sorted_replicates,
                bias: mean - self.estimate,
                se,
                tail: (1.0 - level) / 2.0,
                sigma: settings.sigma,
                warnings: Vec::new(),
            };
            let (method, [(lower, lower_error), (upper, upper_error)]) =
                builder.make(asked, settings.scheme)?;
            if failed > 0 && self.estimate.is_finite() {
                builder.warnings.push(IntervalWarning::FailedReplicates {
                    failed,
                    replicates: self.replicates.len(),
                    reason: self.failure.to_string(),
                });
            }
            if lower.is_finite() && !lower_error.max(upper_error).is_finite() {
                builder.warnings.push(IntervalWarning::UnstableEnd);
            }
            Ok(Interval {
                method,
                bias: builder.bias,
                se,
                lower,
                upper,
                mc_error: lower_error.max(upper_error),
                failed,
                warnings: builder.warnings,
            })
        };
        settings.methods.iter().map(interval).collect()
    }
}

struct IntervalBuilder<'a> {
    outcome: &'a Outcome,
    sorted_replicates: &'a SortedReplicates,
    bias: f64,
    se: f64,
    /// The probability that lies beyond each end of the interval.
    tail: f64,
    sigma: Option<f64>,
    warnings: Vec<IntervalWarning>,
}

impl IntervalBuilder<'_> {
    fn make(&mut self, asked: Method, scheme: Scheme) -> Result<(Method, [End; 2])> {
        let outcome = self.outcome;
        let method = if asked == Method::Auto {
            outcome.automatic(scheme)
        } else {
            asked
        };
        if method == Method::Order && outcome.quantile.is_none() && outcome.rows > 0 {
            return Err(Error::usage(
                format!(
                    "--interval order needs a lone quantile, and {} is not one",
                    crate::diagnostics::quoted(&outcome.label())
                ),
                "use --interval expanded",
            ));
        }
        if let Some(events) = outcome
            .events
            .filter(|_| asked == Method::Auto && outcome.units > 1)
        {
            let interval = events.exact.unwrap_or(events.score);
            return Ok((method, [(interval.lower, 0.0), (interval.upper, 0.0)]));
        }
        let refusal = match () {
            _ if !outcome.estimate.is_finite() => Some(IntervalWarning::UndefinedEstimate),
            _ if outcome.units < 2 => Some(IntervalWarning::OneUnit),
            _ if self.sorted_replicates.0.len() < 2
                || method.reads_tails() && !self.sorted_replicates.reaches(self.tail) =>
            {
                Some(IntervalWarning::TooFewReplicates)
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            self.warnings.push(refusal);
            return Ok((method, UNDEFINED));
        }
        self.warn_of_small_sample(method, scheme);
        let (method, mut ends) = self.first_defined(method, asked == Method::Auto);
        if asked == Method::Auto {
            let unbounded = [f64::NEG_INFINITY, f64::INFINITY];
            for end in (0..2).filter(|&end| outcome.open_ends[end] && method != Method::Order) {
                ends[end] = (unbounded[end], 0.0);
            }
            ends = ends.map(|(end, error)| (end.clamp(outcome.range.0, outcome.range.1), error));
        }
        if ends.iter().any(|end| end.0.is_infinite()) {
            self.warnings.push(IntervalWarning::OpenEnd);
        }
        if outcome.kind == StatisticKind::Sparse && ends.iter().all(|end| end.0 == 0.0) {
            self.warnings.push(IntervalWarning::AlwaysDropped);
            ends = UNDEFINED;
        }
        Ok((method, ends))
    }

    /// Warns if there are too few units for the method to cover as it claims.
    fn warn_of_small_sample(&mut self, method: Method, scheme: Scheme) {
        let outcome = self.outcome;
        let enough_units = match method {
            Method::Order => 0,
            Method::Cosine => FEWEST_UNITS_FOR_COSINE,
            _ if outcome.kind == StatisticKind::Moments => FEWEST_UNITS_FOR_MOMENTS,
            _ => FEWEST_UNITS,
        };
        if outcome.units < enough_units {
            self.warnings.push(IntervalWarning::TooFewUnits);
        }
        if scheme.runs().is_some()
            && outcome.units < SHORT_SERIES
            && !matches!(method, Method::Cosine | Method::Order)
        {
            self.warnings.push(IntervalWarning::ShortSeries);
        }
    }

    /// Returns a method and its ends. With `may_change`, it falls back on simpler methods while the ends are undefined.
    fn first_defined(&mut self, method: Method, may_change: bool) -> (Method, [End; 2]) {
        if self.se == 0.0 && self.sigma.is_none() && method != Method::Order {
            return (method, [(self.outcome.estimate, 0.0); 2]);
        }
        let fallbacks: &[Method] = match method {
            _ if !may_change => &[],
            Method::TWithStudentized | Method::TWithExpanded => &[
                Method::TWithExpanded,
                Method::TWithPercentile,
                Method::Percentile,
            ],
            _ => &[Method::Expanded, Method::Percentile],
        };
        for &method in [method].iter().chain(fallbacks) {
            let ends = self.ends(method);
            if method == Method::Order || ends.iter().all(|end| end.0.is_finite()) {
                return (method, ends);
            }
        }
        self.warnings.push(IntervalWarning::UndefinedInterval {
            method: method.name(),
        });
        (method, UNDEFINED)
    }

    /// Returns Student's interval, on the scale on which the estimate is most nearly normal.
    fn student(&self, error: Jackknife, transforms_range: bool) -> [End; 2] {
        let Outcome {
            estimate,
            range,
            contrast,
            ..
        } = *self.outcome;
        let half_width = t_quantile(1.0 - self.tail, error.df) * error.se;
        let range = if transforms_range { range } else { UNBOUNDED };
        let is_positive = contrast == Some(Contrast::Ratio) && self.sorted_replicates.0[0] > 0.0
            || range == (0.0, f64::INFINITY);
        let end = |step: f64| match range {
            _ if is_positive && estimate > 0.0 => estimate * (step / estimate).exp(),
            (-1.0, 1.0) if estimate.abs() < 1.0 => {
                (estimate.atanh() + step / (1.0 - estimate * estimate)).tanh()
            }
            _ => estimate + step,
        };
        [(end(-half_width), 0.0), (end(half_width), 0.0)]
    }

    /// Returns the smallest interval that holds both Student's and the method's. Student's misses on the long side of
    /// skewed data, and the others on the short side when a few rows dominate.
    fn with_student(&mut self, method: Method) -> [End; 2] {
        let Outcome {
            jackknife,
            borrowed_se,
            ..
        } = *self.outcome;
        let error = if borrowed_se > jackknife.se {
            Jackknife {
                se: borrowed_se,
                ..jackknife
            }
        } else {
            jackknife
        };
        let ([lower, upper], [t_lower, t_upper]) = (self.ends(method), self.student(error, false));
        if (lower.0 + t_lower.0).is_nan() {
            return UNDEFINED;
        }
        [
            if lower.0 < t_lower.0 { lower } else { t_lower },
            if upper.0 > t_upper.0 { upper } else { t_upper },
        ]
    }

    fn ends(&mut self, method: Method) -> [End; 2] {
        let Outcome {
            estimate,
            jackknife,
            kind,
            ..
        } = *self.outcome;
        let (shares, z) = (
            [self.tail, 1.0 - self.tail],
            normal_quantile(1.0 - self.tail),
        );
        let around = |centre: f64, half_width: f64, error: f64| {
            [(centre - half_width, error), (centre + half_width, error)]
        };
        if kind == StatisticKind::Rough
            && matches!(method, Method::Studentized | Method::Z | Method::T)
        {
            self.warnings.push(IntervalWarning::JackknifeOfQuantile {
                method: method.name(),
            });
        }
        match method {
            Method::Normal => around(
                estimate - self.bias,
                z * self.se,
                self.se * ((1.0 + z * z / 2.0) / self.sorted_replicates.0.len() as f64).sqrt(),
            ),
            Method::Percentile => shares.map(|share| self.sorted_replicates.end(share, 0.0)),
            Method::Basic => shares
                .map(|share| self.sorted_replicates.end(1.0 - share, 0.0))
                .map(|(end, error)| (estimate - (end - estimate), error)),
            Method::Bca => self.accelerated(z),
            Method::Expanded => self.expanded(),
            Method::Z => around(
                estimate,
                z * self.sigma.map_or(jackknife.se, |sigma| {
                    sigma / (self.outcome.rows as f64).sqrt()
                }),
                0.0,
            ),
            Method::T => around(
                estimate,
                t_quantile(shares[1], jackknife.df) * jackknife.se,
                0.0,
            ),
            Method::Studentized => self.studentized(),
            Method::Order => self
                .outcome
                .quantile
                .as_ref()
                .map_or(UNDEFINED, |quantile| {
                    quantile.ends(self.tail).map(|end| (end, 0.0))
                }),
            Method::TWithStudentized => self.with_student(Method::Studentized),
            Method::TWithExpanded => self.with_student(Method::Expanded),
            Method::TWithPercentile => self.with_student(Method::Percentile),
            Method::Cosine => self.student(self.outcome.long_run, true),
            Method::Auto | Method::Binomial | Method::Score => UNDEFINED,
        }
    }

    /// Returns the BCa interval, widened for a small sample.
    fn expanded(&mut self) -> [End; 2] {
        let jackknife = self.outcome.jackknife;
        let widening = if jackknife.plain_se > 0.0 {
            jackknife.se / jackknife.plain_se
        } else {
            (1.0 + 1.0 / jackknife.df).sqrt()
        };
        self.accelerated(t_quantile(1.0 - self.tail, jackknife.df) * widening)
    }

    /// Returns Efron's (1987) BCa interval, for the normal quantiles ±`z`.
    fn accelerated(&mut self, z: f64) -> [End; 2] {
        let (
            values,
            Outcome {
                estimate,
                jackknife,
                ..
            },
        ) = (&self.sorted_replicates.0, self.outcome);
        // Sums in another order differ in their last digits, and must still tie.
        let tie = self.sorted_replicates.resolution() + 4.0 * f64::EPSILON * estimate.abs();
        let below = (values.partition_point(|&value| value < estimate - tie)
            + values.partition_point(|&value| value <= estimate + tie)) as f64
            / 2.0
            / values.len() as f64;
        if below == 0.0 || below == 1.0 || (jackknife.acceleration + z).is_nan() {
            return UNDEFINED;
        }
        let bias = normal_quantile(below);
        let bias_error =
            (below * (1.0 - below) / values.len() as f64).sqrt() / normal_density(bias);
        let moved = [-z, z]
            .map(|z| bias + (bias + z) / (1.0 - jackknife.acceleration * (bias + z)).max(1e-9));
        if !moved
            .iter()
            .all(|&z| self.sorted_replicates.reaches(normal_cdf(z)))
        {
            self.warnings.push(IntervalWarning::CutOffEnd);
        }
        moved.map(|z| {
            self.sorted_replicates
                .end(normal_cdf(z), 2.0 * normal_density(z) * bias_error)
        })
    }

    fn studentized(&self) -> [End; 2] {
        let Outcome {
            estimate,
            jackknife,
            replicates,
            errors,
            ..
        } = self.outcome;
        let resolution = self.sorted_replicates.resolution();
        // A standard error that is zero but for rounding makes the pivot infinite.
        let pivot = |(value, error): (&f64, &f64)| {
            if (value - estimate).abs() <= resolution {
                0.0
            } else {
                (value - estimate)
                    / if *error < 100.0 * resolution {
                        0.0
                    } else {
                        *error
                    }
            }
        };
        let pivots = SortedReplicates(sorted(
            &replicates
                .iter()
                .zip(errors)
                .filter(|(value, _)| value.is_finite())
                .map(pivot)
                .filter(|pivot| !pivot.is_nan())
                .collect::<Vec<_>>(),
        ));
        if pivots.0.is_empty() || !pivots.reaches(self.tail) {
            return UNDEFINED;
        }
        [1.0 - self.tail, self.tail]
            .map(|share| pivots.end(share, 0.0))
            .map(|(pivot, error)| (estimate - pivot * jackknife.se, error * jackknife.se))
    }
}

/// The limit on warnings about failed replicates. Each statistic may fail a different number of times, and so need
/// its own warning.
const MOST_FAILURE_WARNINGS: usize = 5;

/// Gives each warning about the intervals once, naming all the outcomes that it applies to.
pub fn warn_of_intervals(
    outcomes: &[Outcome],
    intervals: &[Vec<Interval>],
    diagnostics: &mut Diagnostics,
) {
    let mut by_text: BTreeMap<String, (&IntervalWarning, Vec<String>)> = BTreeMap::new();
    for (outcome, intervals) in outcomes.iter().zip(intervals) {
        for warning in intervals.iter().flat_map(|interval| &interval.warnings) {
            let (_, labels) = by_text
                .entry(warning.to_string())
                .or_insert((warning, Vec::new()));
            if labels.last() != Some(&outcome.label()) {
                labels.push(outcome.label());
            }
        }
    }
    let (failures, others): (Vec<_>, Vec<_>) = by_text
        .into_values()
        .partition(|(warning, _)| matches!(warning, IntervalWarning::FailedReplicates { .. }));
    let has_more = failures.len() > MOST_FAILURE_WARNINGS;
    for (warning, statistics) in others
        .into_iter()
        .chain(failures.into_iter().take(MOST_FAILURE_WARNINGS))
    {
        diagnostics.warn(Warning::Interval {
            statistics,
            warning: warning.clone(),
        });
    }
    if has_more {
        diagnostics.warn(Warning::MoreFailedReplicates);
    }
}
