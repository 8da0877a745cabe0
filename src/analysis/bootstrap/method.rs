//! Lists the kinds of interval, and decides which of them `auto` means. `benches/coverage.py` is the evidence.

use super::Scheme;
use super::outcome::{Outcome, StatisticKind};
use crate::named::named_enum;

/// A statistic of means and variances is studentized only with at least this many units.
const FEWEST_STUDENTIZED: usize = 5;
/// A covariance or a correlation is studentized only with at least this many units.
const FEWEST_STUDENTIZED_BIVARIATE: usize = 30;
/// Influences that are more concentrated than this are too few, or too heavy in their tails, for BCa.
const TAME_CONCENTRATION: f64 = 0.01;
/// Beyond this many units, a jackknife inside each replicate costs much and changes little.
const MOST_STUDENTIZED: usize = 5000;

named_enum! {
    /// A kind of bootstrap interval.
    pub enum Method {
        /// The one that covers best for this statistic and size.
        Auto = "auto",
        /// Estimate less bias, plus or minus z standard errors.
        Normal = "normal",
        /// The replicates' quantiles, mirrored in the estimate.
        Basic = "basic",
        /// The replicates' quantiles.
        Percentile = "percentile",
        /// Bias-corrected and accelerated.
        Bca = "bca",
        /// BCa, widened for small samples.
        Expanded = "expanded",
        /// Order statistics, for a lone quantile.
        Order = "order",
        /// Bootstrap t, with a jackknife inside each replicate.
        Studentized = "studentized",
        /// Classical, from the jackknife's standard error or --sigma.
        Z = "z",
        /// Classical, with Student's t.
        T = "t",
        /// The smallest interval that holds the t and the studentized one.
        TWithStudentized = "t+studentized",
        /// The smallest interval that holds the t and the expanded one.
        TWithExpanded = "t+expanded",
        /// The smallest interval that holds the t and the percentile one.
        TWithPercentile = "t+percentile",
        /// Student's interval with the long-run standard error of a series.
        Cosine = "cosine",
        /// Clopper and Pearson's interval of a share.
        Binomial = "binomial",
        /// The score interval of a difference or a ratio of shares.
        Score = "score",
    }
}

impl Method {
    /// The methods that can be asked for. The others are reached only through `auto`.
    pub const SELECTABLE: &[Self] = &[
        Self::Auto,
        Self::Normal,
        Self::Basic,
        Self::Percentile,
        Self::Bca,
        Self::Expanded,
        Self::Order,
        Self::Studentized,
        Self::Z,
        Self::T,
    ];

    /// Returns how many evaluations the method's jackknife may take. A standard error needs more than a skewness.
    pub(super) fn deletions(self) -> usize {
        match self {
            Self::Bca | Self::Expanded | Self::Cosine => 1000,
            Self::TWithStudentized | Self::TWithExpanded | Self::TWithPercentile => 1000,
            Self::Studentized | Self::Z | Self::T => 10_000,
            Self::Auto
            | Self::Normal
            | Self::Basic
            | Self::Percentile
            | Self::Order
            | Self::Binomial
            | Self::Score => 0,
        }
    }

    /// Returns whether the method's ends are particular replicates, of which there must be enough.
    pub fn reads_tails(self) -> bool {
        !matches!(
            self,
            Self::Normal
                | Self::Order
                | Self::Z
                | Self::T
                | Self::Cosine
                | Self::Binomial
                | Self::Score
        )
    }

    /// Returns whether the method needs a standard error for each replicate.
    pub(super) fn is_studentized(self) -> bool {
        matches!(self, Self::Studentized | Self::TWithStudentized)
    }
}

impl Outcome {
    /// Returns the method that `auto` means for this outcome. Before the jackknife is known, it is never studentized.
    pub(super) fn automatic(&self, scheme: Scheme) -> Method {
        match (self.events, self.kind) {
            (Some(events), _) if events.exact.is_some() => Method::Binomial,
            (Some(_), _) => Method::Score,
            _ if self.quantile.is_some() && !scheme.simulates() => Method::Order,
            (_, StatisticKind::Rough) => Method::Expanded,
            _ if scheme.runs().is_some() => Method::Cosine,
            (_, StatisticKind::Sparse) => Method::TWithPercentile,
            (_, StatisticKind::Moments) if self.suits_studentizing(FEWEST_STUDENTIZED) => {
                Method::TWithStudentized
            }
            (_, StatisticKind::BivariateMoments)
                if self.suits_studentizing(FEWEST_STUDENTIZED_BIVARIATE) =>
            {
                Method::TWithStudentized
            }
            _ => Method::TWithExpanded,
        }
    }

    /// With fewer than `least` units, the standard errors of the replicates are too erratic to divide by.
    fn suits_studentizing(&self, least: usize) -> bool {
        // A light-tailed group has no standard errors of its replicates, so a contrast with it has none either.
        let has_errors = self.replicates.is_empty() || !self.errors.is_empty();
        has_errors
            && (least..=MOST_STUDENTIZED).contains(&self.units)
            && self.jackknife.concentration > TAME_CONCENTRATION
    }
}
