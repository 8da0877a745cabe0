//! Poisson regression by maximum likelihood, without a penalty.

use crate::data::{Dataset, Task};
use crate::model::declaration::{Coefficients, DegreeUse, Model, Suitability, Tuned};
use crate::model::poisson::Poisson;
use crate::preprocess::Monomial;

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
    suitability,
    tune: |_| Ok(vec![Tuned::alone(Poisson)]),
    ..Model::DEFAULT
};

/// Unless there is an offset, the target must look like counts.
fn suitability(data: &Dataset, columns: &[Monomial]) -> Suitability {
    let is_count = |value: &f64| *value >= 0.0 && value.fract() == 0.0;
    if data.offset.is_some() {
        Suitability::Suited
    } else if data
        .target
        .numbers()
        .is_some_and(|values| values.iter().all(is_count))
    {
        Suitability::of_dense_fit(data, columns)
    } else {
        Suitability::Unsuited
    }
}
