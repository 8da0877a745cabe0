//! Local regression.

use crate::data::{Dataset, Task, Values};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::model::declaration::{
    DegreeUse, Domain, Model, ModelOption, OptionKind, Simpler, Suitability, Tuned, Tuning,
};
use crate::model::loess::Loess;
use crate::preprocess::Monomial;

pub static MODEL: Model = Model {
    name: "loess",
    about: "Local regression",
    only_task: Some(Task::Regression),
    options: &[&SPAN, &ROBUST],
    degree: DegreeUse::Local(2),
    suitability,
    tune,
    ..Model::DEFAULT
};

static SPAN: ModelOption = ModelOption {
    name: "span",
    help: "The share of rows in each loess window [default: 0.75; select: 0.05..0.9:0.05]",
    kind: OptionKind::List {
        values: Domain::Positive,
        simpler: Simpler::Larger,
    },
};

static ROBUST: ModelOption = ModelOption {
    name: "robust",
    help: "Have loess downweight outliers",
    kind: OptionKind::Flag,
};

/// One feature is smoothed in a sweep. With more, each span weighs most rows for every prediction.
fn suitability(data: &Dataset, columns: &[Monomial]) -> Suitability {
    if require_smoothable(columns, columns.len(), data).is_err() {
        return Suitability::Unsuited;
    }
    let pairs = (data.height() * (columns.len() - 1)) as f64 * data.height() as f64;
    Suitability::of_operations(500.0 * pairs, data)
}

fn tune(tuning: &Tuning) -> Result<Vec<Tuned>> {
    let degree = tuning.degree;
    if degree > 2 {
        return Err(Error::usage(
            format!("loess has no local --degree {degree}"),
            "give 0, 1 or 2, and vary --span for flexibility",
        ));
    }
    for &size in tuning.sizes {
        require_smoothable(tuning.columns, size, tuning.data)?;
    }
    let spans = tuning.values(&SPAN, 0.75, (1..=18).map(|step| f64::from(step) / 20.0));
    let fitter = Loess {
        spans: spans.clone(),
        degree,
        robust: tuning.is_given(&ROBUST),
    };
    Ok(vec![Tuned::path(fitter, &SPAN, &spans)])
}

fn require_smoothable(columns: &[Monomial], size: usize, data: &Dataset) -> Result<()> {
    let mut variables = Monomial::variables(columns)
        .into_iter()
        .map(|variable| &data.variables[variable]);
    if let Some(categorical) =
        variables.find(|variable| matches!(variable.values, Values::Levels(_)))
    {
        return Err(Error::data(
            format!(
                "loess needs numeric features, and {} is categorical",
                quoted(&categorical.name)
            ),
            "leave it out, or use -m knn",
        ));
    }
    if !(1..=4).contains(&size) {
        return Err(Error::data(
            format!("loess takes 1 to 4 features, not {size}"),
            "name them with -x, or use -m knn",
        ));
    }
    Ok(())
}
