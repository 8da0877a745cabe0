//! Says how much worse one set of held-out scores is than another, by the first metric.

use super::assessment::Assessment;
use super::interval::{Scored, UnitScores, as_loss};
use crate::analysis::uncertainty::IntervalEstimate;

impl Assessment {
    /// Returns the difference in the first measure, signed so that it is positive if `changed` is worse.
    pub(super) fn excess_loss(
        &self,
        scored: Scored,
        changed: UnitScores,
        original: UnitScores,
    ) -> IntervalEstimate {
        let measure = self.metrics[0].measure();
        let sign = as_loss(measure, 1.0) - as_loss(measure, 0.0);
        scored
            .difference(measure, changed, original)
            .map(|difference| sign * difference + 0.0)
    }

    /// Converts a loss in excess of the measure's `original` value to the units of the first metric.
    pub(super) fn in_metric(&self, excess: IntervalEstimate, original: f64) -> IntervalEstimate {
        excess.map(|excess| {
            let changed = (original + excess).max(0.0);
            excess
                * self.metrics[0]
                    .slope(original, changed, self.variances.held_out)
                    .abs()
        })
    }
}
