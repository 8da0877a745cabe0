//! This module holds the models. Each has one plain definition, [`Learner::fit`], and may add an exact [`Shortcut`].

mod affine;
mod all;
mod baseline;
mod candidates;
mod catalog;
mod command;
mod conditioning;
mod conjugate;
mod declaration;
mod discriminant;
mod failure;
mod family;
mod fit;
mod from_moments;
mod history;
mod knn;
mod lasso;
mod least_squares;
mod loess;
mod logistic;
mod newton;
mod on_components;
mod penalised;
mod poisson;
mod search_space;
mod selection;
mod sparse;
mod sufficient_stats;
mod thresholded;
mod trees;

pub use all::{ALL, suitable_models};
pub use baseline::Baseline;
pub use candidates::{Candidate, Hyperparameter, HyperparameterValue, Role};
pub use catalog::{MODELS, default_model, model_options, models_that};
pub use command::{PROGRAM, Program, WorkDir, possible_scripts, printed_predictions};
pub use declaration::{
    Coefficients, DegreeUse, Domain, GivenOptions, Model, ModelOption, OptionKind,
};
pub use failure::FitFailure;
pub use fit::{Fit, Learner, Predictor, Shortcut};
pub use search_space::{Candidates, SearchSpace, names_of};
pub use selection::FeatureSelector;
pub use thresholded::THRESHOLD;
