//! Logistic regression by maximum likelihood, without a penalty.

use crate::data::Task;
use crate::model::declaration::{Coefficients, DegreeUse, Model, Tuned};
use crate::model::logistic::Logistic;

pub static MODEL: Model = Model {
    name: "logistic",
    about: "Logistic regression, multinomial above two classes",
    only_task: Some(Task::Classification),
    degree: DegreeUse::Polynomial,
    coefficients: Coefficients::Dense,
    has_likelihood: true,
    has_linear_boundary: true,
    takes_weights: true,
    tune: |_| Ok(vec![Tuned::alone(Logistic)]),
    ..Model::DEFAULT
};
