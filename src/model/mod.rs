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
mod menu;
mod penalised;
mod selection;
mod summary;

pub use baseline::Baseline;
pub use candidates::{Amount, Candidate, ModelKind, Setting};
pub use command::{Program, WorkDir, possible_scripts};
pub use fit::{Caveat, Fit, Learner, Rule, Shortcut, Unfit};
pub use menu::{Lineup, Menu, names_of};
pub use selection::Order;
