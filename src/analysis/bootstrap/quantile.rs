//! The interval of a lone quantile, from order statistics.

use std::sync::Arc;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::shares::share_of;
use crate::analysis::uncertainty::UnitOrder;
use crate::resample::Units;
use crate::rows::sorted;

#[derive(Clone)]
pub struct Quantile {
    pub sorted: Arc<[f64]>,
    pub share: f64,
    /// Whether resamples draw independent rows from one stratum, so that their quantiles can be drawn directly.
    pub has_plain_resamples: bool,
    /// The number of independent rows that would locate the quantile as precisely (Woodruff 1952).
    trials: usize,
}

impl Quantile {
    pub fn new(values: &[f64], share: f64, units: &Units, order: UnitOrder, level: f64) -> Self {
        let sorted: Arc<[f64]> = sorted(values).into();
        let are_independent = units.of_row.is_none() && order == UnitOrder::Independent;
        let trials = if are_independent || share == 0.0 || share == 1.0 {
            values.len()
        } else {
            let cut = sorted[((values.len() - 1) as f64 * share) as usize];
            let below: Vec<f64> = values
                .iter()
                .map(|&value| f64::from(value <= cut))
                .collect();
            (share_of(&below, None, units, order, level).0.trials.round() as usize).max(1)
        };
        Self {
            sorted,
            share,
            has_plain_resamples: are_independent && units.strata.len() == 1,
            trials,
        }
    }

    /// Returns ends that each miss with a chance of at most `tail`. The number of rows below the true quantile is
    /// binomial, whatever the distribution. An end is infinite if even the most extreme row would miss too often.
    pub fn ends(&self, tail: f64) -> [f64; 2] {
        let size = self.sorted.len();
        let [from_below, from_above] = [self.share, 1.0 - self.share].map(|share| {
            let binomial =
                Binomial::new(share, self.trials as u64).expect("a share is a probability");
            let (mut inside, mut outside) = (0, self.trials + 1);
            while outside - inside > 1 {
                let middle = inside.midpoint(outside);
                if binomial.cdf(middle as u64 - 1) <= tail {
                    inside = middle
                } else {
                    outside = middle
                }
            }
            (inside * (size + 1) / (self.trials + 1)).checked_sub(1)
        });
        [
            from_below.map_or(f64::NEG_INFINITY, |rank| self.sorted[rank]),
            from_above.map_or(f64::INFINITY, |rank| self.sorted[size - 1 - rank]),
        ]
    }
}
