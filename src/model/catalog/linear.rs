//! Linear and polynomial regression by least squares.

use crate::data::Task;
use crate::model::declaration::{Coefficients, DegreeUse, Model, Tuned};
use crate::model::least_squares::LeastSquares;

pub static MODEL: Model = Model {
    name: "linear",
    about: "Least squares",
    only_task: Some(Task::Regression),
    degree: DegreeUse::NestedPolynomial,
    coefficients: Coefficients::Dense,
    has_likelihood: true,
    is_least_squares: true,
    takes_weights: true,
    tune: |_| Ok(vec![Tuned::alone(LeastSquares)]),
    ..Model::DEFAULT
};
