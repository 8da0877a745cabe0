//! Permutation tests: how surprising is a result, if nothing is going on?

mod association;
mod groups;
mod model;
mod null;
mod p_values;

pub use association::association;
pub use groups::{Groups, compare_groups};
pub use model::against_chance;
pub use p_values::{Test, conclude};

use crate::named::named_enum;
use crate::resample::Restriction;

/// Scores that differ by less than this share, or by less than this if they are small, are tied.
const TIE: f64 = 1e-7;

named_enum! {
    /// Which results count as at least as extreme as the observed one.
    pub enum Alternative {
        /// As far or further from what chance would give, on either side.
        TwoSided = "two-sided",
        /// As large or larger.
        Greater = "greater",
        /// As small or smaller.
        Less = "less",
    }
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// If there are at most this many arrangements, all are used. Otherwise this many are drawn.
    pub replicates: usize,
    pub alternative: Alternative,
}

/// An experiment holds the hypotheses that were tested on the same arrangements.
pub struct Experiment {
    is_exact: bool,
    restriction: Restriction,
    hypotheses: Vec<Hypothesis>,
}

/// The values and the scores begin with those of the observed data, and go on with those of each arrangement.
struct Hypothesis {
    /// The results are ordered by this key.
    position: usize,
    statistic: String,
    group: Option<String>,
    rows: usize,
    values: Vec<f64>,
    /// A larger score is more extreme. The scores of all hypotheses are on about the same scale.
    scores: Vec<f64>,
}
