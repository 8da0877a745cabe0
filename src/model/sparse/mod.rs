//! Fits linear models of any family to designs that are stored by column, and mostly without their zeros.

mod least_squares;
mod penalised;
mod standardised;
mod unpenalised;

pub use penalised::fit_path;
pub use standardised::largest_gradient;
pub use unpenalised::FullRank;
