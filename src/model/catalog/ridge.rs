//! Ridge regression, and its logistic form for classes.

use crate::model::declaration::{
    Coefficients, DegreeUse, Domain, Model, ModelOption, OptionKind, Simpler, Tuned, Tuning,
};
use crate::model::penalised::{Penalised, Penalty, default_lambdas};

pub static MODEL: Model = Model {
    name: "ridge",
    about: "Squared penalty, for numbers or classes",
    options: &[&LAMBDA, &NO_SCALE],
    degree: DegreeUse::Expands,
    uses_all_levels: true,
    coefficients: Coefficients::Dense,
    is_least_squares: true,
    has_linear_boundary: true,
    takes_weights: true,
    tune: |tuning| Ok(vec![path_of(Penalty::Ridge, tuning)]),
    ..Model::DEFAULT
};

pub static LAMBDA: ModelOption = ModelOption {
    name: "lambda",
    help: "The penalty of ridge and lasso [default: a path of 100]",
    kind: OptionKind::List {
        values: Domain::NotNegative,
        simpler: Simpler::Larger,
    },
};

pub static NO_SCALE: ModelOption = ModelOption {
    name: "no-scale",
    help: "Do not standardise the features of ridge, lasso and knn",
    kind: OptionKind::Flag,
};

/// One fitter for the whole path of λ.
pub fn path_of(penalty: Penalty, tuning: &Tuning) -> Tuned {
    let scale = !tuning.is_given(&NO_SCALE);
    let lambdas = tuning
        .given(&LAMBDA)
        .unwrap_or_else(|| default_lambdas(penalty, tuning.data, tuning.columns, scale));
    Tuned::path(
        Penalised {
            penalty,
            lambdas: lambdas.clone(),
            scale,
        },
        &LAMBDA,
        &lambdas,
    )
}
