//! The statistics of `--stat`. [`Statistic::of`] is their plain definition, and [`Weighted`] the shortcut to resamples.

mod aggregate;
mod formula;
mod moments;
mod order;
mod sheet;
mod weighted;

pub use formula::Statistic;
pub use moments::correlation;
pub use order::draw_quantile;
pub use sheet::Sheet;
pub use weighted::Weighted;
