//! The built-in models. Each declares itself as `MODEL` in a file of its own, and is listed once, here.

use super::declaration::{Model, ModelOption};
use crate::data::Task;

macro_rules! models {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// The models in the order in which help lists them.
        pub static MODELS: &[&Model] = &[$(&$module::MODEL),*];
    };
}

models! {
    linear,
    logistic,
    poisson,
    ridge,
    lasso,
    lda,
    qda,
    knn,
    loess,
    tree,
    forest,
    boost,
}

pub fn default_model(task: Task) -> &'static Model {
    match task {
        Task::Regression => &linear::MODEL,
        Task::Classification => &logistic::MODEL,
    }
}

/// The options of all the models, each once.
pub fn model_options() -> Vec<&'static ModelOption> {
    let mut options: Vec<&ModelOption> = Vec::new();
    for &option in MODELS.iter().flat_map(|model| model.options) {
        if options.iter().all(|known| known.name != option.name) {
            options.push(option);
        }
    }
    options
}

/// "a, b or c", for the models that have some property.
pub fn models_that(has_property: impl Fn(&Model) -> bool) -> String {
    let names: Vec<&str> = MODELS
        .iter()
        .filter(|model| has_property(model))
        .map(|model| model.name)
        .collect();
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}
