//! Quadratic discriminant analysis: normal classes, each with its own covariance.

use crate::data::{Dataset, Task};
use crate::model::declaration::{DegreeUse, Model, Suitability, Tuned};
use crate::model::discriminant::Discriminant;
use crate::preprocess::Monomial;

pub static MODEL: Model = Model {
    name: "qda",
    about: "Quadratic discriminant analysis",
    only_task: Some(Task::Classification),
    degree: DegreeUse::Expands,
    suitability,
    tune: |_| Ok(vec![Tuned::alone(Discriminant::Quadratic)]),
    ..Model::DEFAULT
};

/// Each class's covariance needs well more rows than columns, and an indicator is often constant within a class.
fn suitability(data: &Dataset, columns: &[Monomial]) -> Suitability {
    let counts = data.target.classes().map(|classes| classes.counts());
    let is_scarce = |count: usize| count < 2 * (columns.len() + 1);
    if counts.into_iter().flatten().any(is_scarce) || columns.iter().any(Monomial::has_indicator) {
        return Suitability::Unsuited;
    }
    Suitability::of_operations(
        (data.height() * data.target.outputs() * columns.len().pow(2)) as f64,
        data,
    )
}
