//! The lasso and the elastic net, and their logistic forms for classes.

use super::ridge::{LAMBDA, NO_SCALE, path_of};
use crate::model::declaration::{
    Coefficients, DegreeUse, Domain, Model, ModelOption, OptionKind, Simpler, Tuned, Tuning,
};
use crate::model::penalised::Penalty;

pub static MODEL: Model = Model {
    name: "lasso",
    about: "Absolute penalty, for numbers or classes",
    options: &[&LAMBDA, &L1_RATIO, &NO_SCALE],
    degree: DegreeUse::Expands,
    uses_all_levels: true,
    coefficients: Coefficients::Sparse,
    has_linear_boundary: true,
    takes_weights: true,
    tune: |tuning| Ok(paths(tuning)),
    ..Model::DEFAULT
};

static L1_RATIO: ModelOption = ModelOption {
    name: "l1-ratio",
    help: "The absolute share of the lasso's penalty; below 1, the elastic net [default: 1]",
    kind: OptionKind::List {
        values: Domain::Fraction,
        simpler: Simpler::Larger,
    },
};

/// Makes a path of λ for each ratio. Labels show the ratio only if it was given.
fn paths(tuning: &Tuning) -> Vec<Tuned> {
    let path = |l1_ratio: f64| path_of(Penalty::Lasso { l1_ratio }, tuning);
    match tuning.given(&L1_RATIO) {
        Some(ratios) => ratios
            .into_iter()
            .map(|ratio| path(ratio).with(&L1_RATIO, ratio))
            .collect(),
        None => vec![path(1.0)],
    }
}
