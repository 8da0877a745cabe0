//! Gradient-boosted trees.

use super::forest::TREES;
use super::tree::{DEPTH, MIN_LEAF};
use crate::error::Result;
use crate::model::declaration::{
    Domain, Model, ModelOption, OptionKind, Simpler, Suitability, Tuned, Tuning,
};
use crate::model::trees::Boost;

pub static MODEL: Model = Model {
    name: "boost",
    about: "Gradient-boosted trees, for numbers or classes",
    options: &[&TREES, &RATE, &DEPTH, &MIN_LEAF],
    takes_weights: true,
    suitability: |_, _| Suitability::Suited,
    tune,
    ..Model::DEFAULT
};

static RATE: ModelOption = ModelOption {
    name: "rate",
    help: "The share of each tree that boost adds [default: 0.05; from 10,000 rows, 0.1]",
    kind: OptionKind::List {
        values: Domain::Fraction,
        simpler: Simpler::Smaller,
    },
};

/// From this many rows on, the defaults take larger steps and grow deeper trees.
const MANY_ROWS: usize = 10_000;

fn tune(tuning: &Tuning) -> Result<Vec<Tuned>> {
    let (rate, depths): (f64, &[f64]) = if tuning.data.height() < MANY_ROWS {
        (0.05, &[1.0, 3.0, 6.0])
    } else {
        (0.1, &[4.0, 8.0])
    };
    let trees = tuning.given(&TREES);
    let mut all = Vec::new();
    for depth in tuning.values(&DEPTH, 4.0, depths.iter().copied()) {
        for rate in tuning.values(&RATE, rate, [rate]) {
            for min_leaf in tuning.values(&MIN_LEAF, 10.0, [10.0]) {
                let boost = Boost {
                    rounds: trees
                        .as_ref()
                        .map(|counts| counts.iter().map(|&count| count as usize).collect()),
                    rate,
                    depth: depth as usize,
                    min_leaf: min_leaf as usize,
                    seed: tuning.seed,
                };
                let tuned = match &trees {
                    Some(counts) => Tuned::path(boost, &TREES, counts),
                    None => Tuned::alone(boost),
                };
                all.push(
                    tuned
                        .with(&DEPTH, depth)
                        .with(&RATE, rate)
                        .with(&MIN_LEAF, min_leaf),
                );
            }
        }
    }
    Ok(all)
}
