//! k nearest neighbours.

use super::ridge::NO_SCALE;
use crate::data::Dataset;
use crate::error::Result;
use crate::limits;
use crate::model::declaration::{
    Domain, Model, ModelOption, OptionKind, Simpler, Suitability, Tuned, Tuning,
};
use crate::model::knn::Neighbors;
use crate::preprocess::Monomial;

pub static MODEL: Model = Model {
    name: "knn",
    about: "Nearest neighbours, for numbers or classes",
    options: &[&NEIGHBORS, &NO_SCALE],
    uses_all_levels: true,
    suitability,
    tune,
    ..Model::DEFAULT
};

static NEIGHBORS: ModelOption = ModelOption {
    name: "neighbors",
    help: "The k of knn [default: 5; select: 1..30]",
    kind: OptionKind::List {
        values: Domain::Whole {
            least: 1,
            most: limits::ROWS,
        },
        simpler: Simpler::Larger,
    },
};

/// A search tree visits about 30 rows for each doubling by a column, and at worst all of them.
fn suitability(data: &Dataset, columns: &[Monomial]) -> Suitability {
    let (rows, width) = (data.height() as f64, columns.len() as f64);
    let visited = (30.0 * width.exp2()).min(rows);
    Suitability::of_operations(rows * visited * width / 3.0, data)
}

fn tune(tuning: &Tuning) -> Result<Vec<Tuned>> {
    let counts = tuning.values(&NEIGHBORS, 5.0, (1..=30).map(f64::from));
    let fitter = Neighbors {
        counts: counts.iter().map(|&count| count as usize).collect(),
        scale: !tuning.is_given(&NO_SCALE),
    };
    Ok(vec![Tuned::path(fitter, &NEIGHBORS, &counts)])
}
