//! Runs a learner over a plan of samples: by its shortcut where that serves, in parallel, and in a fixed order.

mod held_out;
mod refitter;

pub use held_out::{HeldOut, Predictions, Scoring, SplitSize, by_row, scores_on};
pub use refitter::{Refitter, predict};
