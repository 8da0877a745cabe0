//! Random forests (Breiman 2001). Each tree is grown when there are rows to predict, scores them and is dropped, so
//! memory does not grow with the number of trees. Its seed makes it the same tree every time.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rand::RngExt;

use super::builder::{Builder, Growth};
use super::features::{BinnedFeature, FeatureEncoder};
use super::responses::MeanResponses;
use super::split::{Regularisation, SIZE, SUMS, WEIGHT};
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::vector::add_scaled;
use crate::linalg::{self, Matrix};
use crate::model::fit::{Fit, Fitter, Predictor};
use crate::preprocess::{BLOCK, Monomial};
use crate::random::{Purpose, stream};
use crate::rows::Rows;
use crate::{limits, parallel};

const MOST_BINS: usize = 256;
/// One task grows this many trees, and so repays its sums and its builder.
const TREES_PER_TASK: usize = 8;

#[derive(Clone)]
pub struct Forest {
    /// Each candidate's number of trees. The smaller forests are the first trees of the largest.
    pub sizes: Vec<usize>,
    /// How many features each split chooses among.
    pub mtry: usize,
    pub min_leaf: usize,
    pub depth: usize,
    pub seed: u64,
}

impl Fitter for Forest {
    fn settings(&self) -> usize {
        self.sizes.len()
    }

    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        let sums =
            (self.sizes.len() + 2 * rayon::current_num_threads()) * 2 * training.target.outputs();
        limits::require_memory(
            training.height() as f64 * sums as f64,
            "the forest",
            "use fewer rows, classes, threads or values of --trees",
        )?;
        let encoder = FeatureEncoder::learn(training, columns);
        let features = encoder.bin(
            &encoder.encode(training, training.all_rows()),
            training.weights.as_deref(),
            MOST_BINS,
        );
        let forest = SeededForest {
            settings: Forest {
                seed: training.fit_seed(self.seed),
                ..self.clone()
            },
            encoder,
            features,
            means: MeanResponses::of(training),
            training: training.clone(),
            on_training: OnceLock::new(),
        };
        Ok(Fit::new(forest, self.settings()))
    }
}

struct SeededForest {
    settings: Forest,
    encoder: FeatureEncoder,
    features: Vec<BinnedFeature>,
    means: MeanResponses,
    training: Dataset,
    /// The predictions for the training rows by all trees, and by those that did not see them.
    on_training: OnceLock<[Matrix; 2]>,
}

/// Some trees' leaf values for each row, summed. Each vector holds a column for each output.
#[derive(Clone)]
struct Votes {
    all: Vec<f64>,
    /// For the training rows, the same over the trees that did not see the row, and then a column of their number.
    out_of_bag: Vec<f64>,
}

impl Votes {
    fn plus(mut self, other: Self) -> Self {
        add_scaled(&mut self.all, 1.0, &other.all);
        add_scaled(&mut self.out_of_bag, 1.0, &other.out_of_bag);
        self
    }
}

impl SeededForest {
    /// Grows the trees with these numbers, and sums their predictions for the `height` rows of `blocks`.
    fn votes(
        &self,
        trees: Range<usize>,
        blocks: &[Matrix],
        height: usize,
        is_training: bool,
    ) -> Votes {
        let Forest {
            mtry,
            min_leaf,
            depth,
            seed,
            ..
        } = self.settings;
        let (outputs, originals) = (self.means.outputs, &self.means.responses);
        let limits = Regularisation {
            min_leaf: min_leaf as f64,
            prior_weight: 0.0,
        };
        let mut builder = Builder::new(
            &self.features,
            None,
            Growth {
                depth,
                limits,
                tried_features: mtry,
                discounts_levels: true,
                outputs,
            },
        );
        let mut votes = Votes {
            all: vec![0.0; height * outputs],
            out_of_bag: vec![0.0; usize::from(is_training) * height * (outputs + 1)],
        };
        let (mut counts, mut responses) = (vec![0_u16; originals.len()], originals.clone());
        for index in trees {
            let mut random = stream(seed, Purpose::Tree, index);
            counts.fill(0);
            for _ in 0..originals.len() {
                counts[random.random_range(0..originals.len() as u32) as usize] += 1;
            }
            for ((response, original), &count) in responses.iter_mut().zip(originals).zip(&counts) {
                // As in scikit-learn, a row that is drawn twice weighs double, but counts once towards a leaf's size.
                response[SIZE] = original[SIZE] * f64::from(count > 0);
                response[WEIGHT] = original[WEIGHT] * f64::from(count);
                response[SUMS] = original[SUMS] * f64::from(count);
            }
            let tree = builder.grow(&responses, &mut random);
            for (block, features) in blocks.iter().enumerate() {
                tree.predict(features, depth, |row, values| {
                    let row = block * BLOCK + row;
                    for (output, value) in values.iter().enumerate() {
                        votes.all[output * height + row] += value;
                    }
                    if is_training && counts[row] == 0 {
                        for (output, value) in values.iter().chain([&1.0]).enumerate() {
                            votes.out_of_bag[output * height + row] += value;
                        }
                    }
                });
            }
        }
        votes
    }

    /// Every candidate's predictions for some rows, and for the training rows also those out of the bag.
    fn predictions(&self, data: &Dataset, rows: Rows, is_training: bool) -> [Matrix; 2] {
        let (height, sizes) = (rows.len(), &self.settings.sizes);
        let blocks = parallel::map_blocks(height, BLOCK, |block| {
            self.encoder.encode(data, rows.slice(block))
        });
        let mut order: Vec<usize> = (0..sizes.len()).collect();
        order.sort_by_key(|&candidate| sizes[candidate]);
        let mut by_candidate = vec![[Vec::new(), Vec::new()]; sizes.len()];
        let (mut grown, mut votes) = (0, self.votes(0..0, &[], height, is_training));
        for candidate in order {
            let of_trees = |trees: Range<usize>| {
                self.votes(
                    grown + trees.start..grown + trees.end,
                    &blocks,
                    height,
                    is_training,
                )
            };
            votes = votes.plus(parallel::reduce(
                sizes[candidate] - grown,
                TREES_PER_TASK,
                of_trees,
                Votes::plus,
            ));
            grown = sizes[candidate];
            let [all, out_of_bag] = &mut by_candidate[candidate];
            self.means
                .append_predictions(votes.all.iter().map(|sum| sum / grown as f64), all);
            let (sums, voters) = votes
                .out_of_bag
                .split_at(votes.out_of_bag.len().saturating_sub(height));
            self.means.append_predictions(
                sums.iter()
                    .zip(voters.iter().cycle())
                    .map(|(sum, count)| sum / count),
                out_of_bag,
            );
        }
        [(0, height), (1, usize::from(is_training) * height)].map(|(kind, height)| {
            let block = |kinds: &[Vec<f64>; 2]| {
                Matrix::from_column_slice(height, data.target.outputs(), &kinds[kind])
            };
            linalg::beside(by_candidate.iter().map(block).collect())
        })
    }

    fn on_training(&self) -> &[Matrix; 2] {
        parallel::once(&self.on_training, || {
            self.predictions(&self.training, self.training.all_rows(), true)
        })
    }
}

impl Predictor for SeededForest {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let is_training = Arc::ptr_eq(&data.variables, &self.training.variables)
            && matches!(rows, Rows::Run { len, .. } if len == data.height());
        if is_training {
            return Ok(self.on_training()[0].clone());
        }
        let [predictions, _] = self.predictions(data, rows, false);
        Ok(predictions)
    }

    fn predicts_in_bulk(&self) -> bool {
        true
    }

    fn out_of_bag(&self, candidate: usize) -> Option<Matrix> {
        let outputs = self.training.target.outputs();
        Some(
            self.on_training()[1]
                .columns(candidate * outputs, outputs)
                .into_owned(),
        )
    }
}
