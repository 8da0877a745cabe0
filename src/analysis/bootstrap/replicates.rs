//! Reads quantiles, with their Monte-Carlo errors, from sorted replicates.

/// A rank this close to a whole number counts as whole.
const RANK_TOLERANCE: f64 = 1e-9;
/// Differences below this share of the replicates' range are rounding errors.
const RELATIVE_RESOLUTION: f64 = 1e-9;
/// A range below this share of the median is itself a rounding error.
const NEGLIGIBLE_WIDTH: f64 = 1e-12;

/// An end of an interval, and its Monte-Carlo error.
pub type End = (f64, f64);

/// Holds the finite replicates in ascending order.
pub struct SortedReplicates(pub Vec<f64>);

impl SortedReplicates {
    /// Returns the (B + 1)p-th replicate, interpolated. Beyond either end it returns the most extreme replicate.
    pub fn at(&self, share: f64) -> f64 {
        let position = ((self.0.len() + 1) as f64 * share).clamp(1.0, self.0.len() as f64);
        let (low, beyond) = (self.0[position as usize - 1], position.fract());
        if beyond < RANK_TOLERANCE || self.0[position as usize] == low {
            low
        } else {
            (1.0 - beyond) * low + beyond * self.0[position as usize]
        }
    }

    /// Returns a quantile with its Monte-Carlo error. `share_sd` is the SD of `share`, where that is itself estimated.
    pub fn end(&self, share: f64, share_sd: f64) -> End {
        let step = (share * (1.0 - share) / self.0.len() as f64 + share_sd * share_sd).sqrt();
        (
            self.at(share),
            (self.at(share + step) - self.at(share - step)) / 2.0,
        )
    }

    /// Returns the size below which differences are rounding errors. It goes by the bulk of the replicates, which
    /// outliers cannot move.
    pub fn resolution(&self) -> f64 {
        let widths = [0.25, 0.05, 0.0].map(|tail| self.at(1.0 - tail) - self.at(tail));
        RELATIVE_RESOLUTION
            * widths
                .into_iter()
                .find(|&width| width > NEGLIGIBLE_WIDTH * self.at(0.5).abs())
                .unwrap_or(0.0)
    }

    /// Returns whether there are enough replicates to read this quantile without extrapolating.
    pub fn reaches(&self, share: f64) -> bool {
        (self.0.len() + 1) as f64 * share.min(1.0 - share) >= 1.0 - RANK_TOLERANCE
    }
}
