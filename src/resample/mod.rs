//! Which rows go where: the splits of cross-validation, the draws of the bootstrap and the shuffles of a test.

mod arrangements;
mod block_length;
mod counts;
mod draws;
mod generators;
mod plan;
mod subsample;
mod units;

pub use arrangements::{Arrangements, Restriction, TwoLabels};
pub use block_length::politis_white;
pub use draws::{BlockScheme, Resampler};
pub use plan::{CvScheme, Plan, Split, hold_out, parts};
pub use subsample::subsample;
pub use units::Units;
