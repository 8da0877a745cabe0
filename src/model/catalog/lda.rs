//! Linear discriminant analysis: normal classes that share one covariance.

use crate::data::Task;
use crate::model::declaration::{DegreeUse, Model, Tuned};
use crate::model::discriminant::Discriminant;

pub static MODEL: Model = Model {
    name: "lda",
    about: "Linear discriminant analysis",
    only_task: Some(Task::Classification),
    degree: DegreeUse::Expands,
    has_linear_boundary: true,
    tune: |_| Ok(vec![Tuned::alone(Discriminant::Linear)]),
    ..Model::DEFAULT
};
