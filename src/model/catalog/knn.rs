//! k nearest neighbours.

use super::ridge::NO_SCALE;
use crate::error::Result;
use crate::limits;
use crate::model::declaration::{Domain, Model, ModelOption, OptionKind, Simpler, Tuned, Tuning};
use crate::model::knn::Neighbors;

pub static MODEL: Model = Model {
    name: "knn",
    about: "Nearest neighbours, for numbers or classes",
    options: &[&NEIGHBORS, &NO_SCALE],
    uses_all_levels: true,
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

fn tune(tuning: &Tuning) -> Result<Vec<Tuned>> {
    let counts = tuning.values(&NEIGHBORS, 5.0, (1..=30).map(f64::from));
    let fitter = Neighbors {
        counts: counts.iter().map(|&count| count as usize).collect(),
        scale: !tuning.is_given(&NO_SCALE),
    };
    Ok(vec![Tuned::path(fitter, &NEIGHBORS, &counts)])
}
