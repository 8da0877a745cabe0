//! Models. Each has one plain definition, [`Learner::fit`], and may add an exact [`Shortcut`].

mod affine;
mod baseline;
mod candidates;
mod command;
mod conditioning;
mod discriminant;
mod fit;
mod knn;
mod lasso;
mod least_squares;
mod loess;
mod logistic;
mod penalised;
mod search_space;
mod selection;
mod sufficient_stats;

pub use baseline::Baseline;
pub use candidates::{Candidate, Hyperparameter, HyperparameterValue, ModelKind};
pub use command::{Program, WorkDir, possible_scripts};
pub use fit::{Fit, FitFailure, FitWarning, Learner, Predictor, Shortcut};
pub use search_space::{Candidates, SearchSpace, names_of};
pub use selection::FeatureSelector;
