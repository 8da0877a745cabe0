//! Estimates each candidate's error on new data, and chooses among the candidates.

mod assessment;
mod bootstrap_error;
mod choice;
mod criteria;
mod estimate;
mod held_out_predictions;
mod importance;
mod interval;
mod learning_curve;
mod mean_estimate;
mod naive;
mod nested;
mod out_of_bag;
mod prediction;
mod probabilities;
mod reruns;
mod resample_scores;
mod scores;
mod worsening;

pub use assessment::{Assessment, IntervalMethod, Validation};
pub use bootstrap_error::ErrorEstimator;
pub use choice::{Choice, Criterion, Selection, SelectionRule};
pub use criteria::Criteria;
pub use estimate::Estimate;
pub use importance::Importance;
pub use learning_curve::{Gain, LearningCurve, LearningPoint, Outlook};
pub use nested::nested;
pub use prediction::NewPredictions;
pub use reruns::Reruns;
pub use scores::{TrainTest, keys_for};
