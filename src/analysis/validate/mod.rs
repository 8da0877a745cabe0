//! How large each candidate's error is on new data, and which to choose.

mod assessment;
mod bootstrap_error;
mod choice;
mod criteria;
mod interval;
mod mean_estimate;
mod nested;
mod scores;

pub use assessment::{Assessment, Estimate, IntervalMethod, Validation};
pub use bootstrap_error::ErrorEstimator;
pub use choice::{Choice, Criterion, Selection, SelectionRule};
pub use criteria::Criteria;
pub use nested::nested;
pub use scores::{TrainTest, keys_for};
