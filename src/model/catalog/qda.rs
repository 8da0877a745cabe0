//! Quadratic discriminant analysis: normal classes, each with its own covariance.

use crate::data::Task;
use crate::model::declaration::{DegreeUse, Model, Tuned};
use crate::model::discriminant::Discriminant;

pub static MODEL: Model = Model {
    name: "qda",
    about: "Quadratic discriminant analysis",
    only_task: Some(Task::Classification),
    degree: DegreeUse::Expands,
    tune: |_| Ok(vec![Tuned::alone(Discriminant::Quadratic)]),
    ..Model::DEFAULT
};
