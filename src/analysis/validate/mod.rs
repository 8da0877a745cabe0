//! How large each candidate's error is on new data, and which to choose.

mod assessment;
mod bootstrap_error;
mod choice;
mod criteria;
mod interval;
mod nested;
mod scores;
mod spread;

pub use assessment::{Assessment, Estimate, IntervalMethod, Validation};
pub use choice::{Choice, Criterion, Rule, edge_note};
pub use criteria::Criteria;
pub use nested::nested;
pub use scores::{Learning, keys_for};
