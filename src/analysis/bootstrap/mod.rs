//! Bootstraps statistics and coefficients, to measure how uncertain they are.

mod area;
mod coefficients;
mod estimator;
mod experiment;
mod exponentiate;
mod interval;
mod jackknife;
mod job;
mod method;
mod new_targets;
mod outcome;
mod parametric;
mod quantile;
mod replicates;
mod shares;
mod statistics;
mod target;
mod unbounded;

pub use coefficients::Coefficients;
pub use estimator::Contrast;
pub use exponentiate::exponentiate;
pub use interval::{Interval, warn_of_intervals};
pub use job::{Grouping, bootstrap};
pub use method::Method;
pub use outcome::Outcome;
pub use parametric::Family;
pub use statistics::Statistics;
pub use target::BootstrapTarget;

use crate::analysis::uncertainty::UnitOrder;
use crate::named::named_enum;
use crate::resample::BlockScheme;

named_enum! {
    /// What the bootstrap resamples.
    pub enum Scheme {
        /// Rows, or with --group whole clusters.
        Rows = "rows",
        /// Runs of a fixed length.
        Block = "block",
        /// Runs of a fixed length that wrap around the end.
        Circular = "circular",
        /// Runs of random length that wrap around the end.
        Stationary = "stationary",
        /// Draws from the fitted --distribution, or from the fitted model.
        Parametric = "parametric",
        /// A model's residuals, drawn again.
        Residual = "residual",
        /// A model's residuals, with random signs.
        Wild = "wild",
    }
}

impl Scheme {
    pub fn runs(self) -> Option<BlockScheme> {
        match self {
            Self::Block => Some(BlockScheme::Block),
            Self::Circular => Some(BlockScheme::Circular),
            Self::Stationary => Some(BlockScheme::Stationary),
            Self::Rows | Self::Parametric | Self::Residual | Self::Wild => None,
        }
    }

    fn unit_order(self) -> UnitOrder {
        if self.runs().is_some() {
            UnitOrder::Serial
        } else {
            UnitOrder::Independent
        }
    }

    /// Returns whether the scheme simulates new data, rather than resampling the observed rows.
    pub fn simulates(self) -> bool {
        matches!(self, Self::Parametric | Self::Residual | Self::Wild)
    }
}

pub struct Settings {
    pub scheme: Scheme,
    pub family: Family,
    pub block_length: Option<f64>,
    pub replicates: usize,
    pub methods: Vec<Method>,
    /// The known SD of one row, for the z interval.
    pub sigma: Option<f64>,
}
