//! The statistics of `--stat`. [`Statistic::of`] is their plain definition, and [`Weighted`] the shortcut to resamples.

mod aggregate;
mod area;
mod columns;
mod formula;
mod moments;
mod order;
mod studentized;
mod sums;
mod weighted;

pub use area::placements;
pub use columns::StatisticColumns;
pub use formula::Statistic;
pub use moments::correlation;
pub use order::draw_quantile;
pub use studentized::{Measured, Studentized};
pub use weighted::Weighted;
