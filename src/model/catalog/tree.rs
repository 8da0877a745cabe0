//! A single classification or regression tree.

use crate::error::Result;
use crate::limits;
use crate::model::declaration::{
    Domain, Model, ModelOption, OptionKind, Simpler, Suitability, Tuned, Tuning,
};
use crate::model::trees::Cart;

pub static MODEL: Model = Model {
    name: "tree",
    about: "One decision tree, for numbers or classes",
    options: &[&DEPTH, &MIN_LEAF],
    takes_weights: true,
    suitability: |_, _| Suitability::Suited,
    tune,
    ..Model::DEFAULT
};

pub static DEPTH: ModelOption = ModelOption {
    name: "depth",
    help: "The most splits from a tree's root to a leaf [default: no limit; boost: 4]",
    kind: OptionKind::List {
        values: Domain::Whole {
            least: 1,
            most: limits::DEPTH,
        },
        simpler: Simpler::Smaller,
    },
};

pub static MIN_LEAF: ModelOption = ModelOption {
    name: "min-leaf",
    help: "The fewest rows in a leaf [default: 5; forest: 3, or for classes 1; boost: 10]",
    kind: OptionKind::List {
        values: Domain::Whole {
            least: 1,
            most: limits::ROWS,
        },
        simpler: Simpler::Larger,
    },
};

fn tune(tuning: &Tuning) -> Result<Vec<Tuned>> {
    let grid = tuning
        .is_choosing
        .then(|| vec![1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0]);
    let depths = tuning.given(&DEPTH).or(grid);
    let of_leaf = |min_leaf: f64| {
        let cart = |depths: Vec<usize>| Cart {
            depths,
            min_leaf: min_leaf as usize,
        };
        let tuned = match &depths {
            Some(depths) => Tuned::path(
                cart(depths.iter().map(|&depth| depth as usize).collect()),
                &DEPTH,
                depths,
            ),
            None => Tuned::alone(cart(vec![limits::DEPTH])),
        };
        tuned.with(&MIN_LEAF, min_leaf)
    };
    Ok(tuning
        .values(&MIN_LEAF, 5.0, [5.0])
        .into_iter()
        .map(of_leaf)
        .collect())
}
