//! A random forest, or with all features tried at each split, bagged trees.

use super::tree::{DEPTH, MIN_LEAF};
use crate::diagnostics::counted;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::declaration::{
    Domain, Model, ModelOption, OptionKind, Simpler, Suitability, Tuned, Tuning,
};
use crate::model::trees::{Forest, feature_count};
use crate::rows::distinct;

pub static MODEL: Model = Model {
    name: "forest",
    about: "A random forest, or bagged trees",
    options: &[&TREES, &MTRY, &MIN_LEAF, &DEPTH],
    takes_weights: true,
    suitability: |_, _| Suitability::Suited,
    tune,
    ..Model::DEFAULT
};

pub static TREES: ModelOption = ModelOption {
    name: "trees",
    help: "The number of trees [default: 200, falling to 50 for large data; boost: stop early]",
    kind: OptionKind::List {
        values: Domain::Whole {
            least: 1,
            most: limits::TREES,
        },
        simpler: Simpler::Smaller,
    },
};

static MTRY: ModelOption = ModelOption {
    name: "mtry",
    help: "The features that a forest tries at each split, or all for bagging [default: a third; for classes, the root]",
    kind: OptionKind::List {
        values: Domain::CountOrAll,
        simpler: Simpler::Smaller,
    },
};

/// By default the trees see about this many rows in all, since large data need fewer trees to settle.
const ROW_BUDGET: f64 = 4e6;
/// Above this many rows, `select` tries one value of `--mtry`.
const MANY_ROWS: usize = 20_000;

fn tune(tuning: &Tuning) -> Result<Vec<Tuned>> {
    let (rows, has_classes) = (tuning.data.height(), tuning.data.target.classes().is_some());
    let trees = tuning
        .given(&TREES)
        .unwrap_or_else(|| vec![(ROW_BUDGET / rows as f64 / 50.0).round().clamp(1.0, 4.0) * 50.0]);
    let min_leaves = tuning
        .given(&MIN_LEAF)
        .unwrap_or_else(|| vec![if has_classes { 1.0 } else { 3.0 }]);
    let depths: Vec<Option<f64>> = tuning
        .given(&DEPTH)
        .map_or(vec![None], |depths| depths.into_iter().map(Some).collect());
    let mut all = Vec::new();
    for mtry in tried_features(tuning, has_classes)? {
        for (&min_leaf, &depth) in min_leaves
            .iter()
            .flat_map(|leaf| depths.iter().map(move |depth| (leaf, depth)))
        {
            let forest = Forest {
                sizes: trees.iter().map(|&count| count as usize).collect(),
                mtry,
                min_leaf: min_leaf as usize,
                depth: depth.map_or(limits::DEPTH, |depth| depth as usize),
                seed: tuning.seed,
            };
            let tuned = Tuned::path(forest, &TREES, &trees)
                .with(&MTRY, mtry as f64)
                .with(&MIN_LEAF, min_leaf);
            all.push(
                depth
                    .into_iter()
                    .fold(tuned, |tuned, depth| tuned.with(&DEPTH, depth)),
            );
        }
    }
    Ok(all)
}

fn tried_features(tuning: &Tuning, has_classes: bool) -> Result<Vec<usize>> {
    let most_columns = tuning.sizes.iter().copied().max().unwrap_or(0);
    let features = feature_count(tuning.columns).min(most_columns).max(1) as f64;
    let usual = if has_classes {
        features.sqrt().round()
    } else {
        (features / 3.0).ceil()
    };
    let grid = [usual]
        .into_iter()
        .chain((tuning.data.height() <= MANY_ROWS).then_some((2.0 * usual).min(features)));
    let counts = tuning.values(&MTRY, usual, grid);
    if let Some(count) = counts
        .iter()
        .find(|count| count.is_finite() && **count > features)
    {
        return Err(Error::data(
            format!(
                "--mtry {count} asks for more than the {} that there are",
                counted(features as usize, "feature")
            ),
            "ask for fewer, or for all",
        ));
    }
    Ok(distinct(
        counts.into_iter().map(|count| count.min(features) as usize),
    ))
}
