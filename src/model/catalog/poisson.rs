//! Poisson regression by maximum likelihood, without a penalty.

use crate::data::Task;
use crate::model::declaration::{Coefficients, DegreeUse, Model, Tuned};
use crate::model::poisson::Poisson;

pub static MODEL: Model = Model {
    name: "poisson",
    about: "Poisson regression with a log link, for counts",
    only_task: Some(Task::Regression),
    degree: DegreeUse::Polynomial,
    coefficients: Coefficients::Dense,
    has_likelihood: true,
    is_for_counts: true,
    takes_offset: true,
    takes_weights: true,
    tune: |_| Ok(vec![Tuned::alone(Poisson)]),
    ..Model::DEFAULT
};
