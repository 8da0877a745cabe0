//! Runs a learner over a plan of samples: by its shortcut where that serves, in parallel, and in a fixed order.

mod driver;
mod fixed_design;
mod held_out;
mod predicted;
mod refitter;
mod tally;
mod unit_sums;

pub use driver::{Collector, TrainingSet};
pub use fixed_design::FixedDesign;
pub use held_out::{HeldOut, Predictions, SplitSize};
pub use predicted::Predicted;
pub use refitter::{Refitter, predict};
pub use tally::{Scoring, by_row, scores_on, scores_with_sums, supports};
pub use unit_sums::{ScoringUnits, UnitSums};
