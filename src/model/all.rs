//! `-m all` stands for every built-in model that suits the data.

use super::catalog::MODELS;
use super::declaration::{Model, Suitability};
use crate::data::{Dataset, Term};
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::preprocess::{Expansion, expand};

/// This stands in a list of models until the data are read.
pub static ALL: Model = Model {
    name: "all",
    about: "Every model that suits the data, and is not far slower than the rest",
    takes_weights: true,
    ..Model::DEFAULT
};

/// Lists the models that can learn the target from `terms`, and notes those that would be too slow.
pub fn suitable_models(
    data: &Dataset,
    terms: &[Term],
    diagnostics: &mut Diagnostics,
) -> Result<Vec<&'static Model>> {
    let plain = Expansion {
        degree: 1,
        interactions: false,
        all_levels: false,
    };
    let (columns, _) = expand(terms, &data.variables, plain)?;
    let (mut models, mut slow) = (Vec::new(), Vec::new());
    for &model in MODELS {
        let does_task = model
            .only_task
            .is_none_or(|task| task == data.target.task());
        let follows_rows = (data.weights.is_none() || model.takes_weights)
            && (data.offset.is_none() || model.takes_offset);
        if !does_task || !follows_rows {
            continue;
        }
        match (model.suitability)(data, &columns) {
            Suitability::Suited => models.push(model),
            Suitability::Slow => slow.push(model.name),
            Suitability::Unsuited => {}
        }
    }
    if !slow.is_empty() {
        let slow = slow.join(",");
        diagnostics.note(format!("-m all skips {slow}, which would take far longer than the rest; -m all,{slow} leaves nothing out"));
    }
    Ok(models)
}
