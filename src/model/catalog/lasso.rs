//! The lasso, and its logistic form for classes.

use super::ridge::{LAMBDA, NO_SCALE, path_of};
use crate::model::declaration::{Coefficients, DegreeUse, Model};
use crate::model::penalised::Penalty;

pub static MODEL: Model = Model {
    name: "lasso",
    about: "Absolute penalty, for numbers or classes",
    options: &[&LAMBDA, &NO_SCALE],
    degree: DegreeUse::Expands,
    uses_all_levels: true,
    coefficients: Coefficients::Sparse,
    has_linear_boundary: true,
    takes_weights: true,
    tune: |tuning| Ok(vec![path_of(Penalty::Lasso, tuning)]),
    ..Model::DEFAULT
};
