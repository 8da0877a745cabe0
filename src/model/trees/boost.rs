//! Gradient boosting with Newton steps (Friedman 2001; Chen and Guestrin 2016), on squared, logistic or softmax loss.

use rand::RngExt;
use rayon::prelude::*;

use super::builder::{Builder, Growth};
use super::early_stopping::{Watch, watched_rows};
use super::ensemble::Ensemble;
use super::features::FeatureEncoder;
use super::histogram::RowBins;
use super::responses::MeanResponses;
use super::split::{Regularisation, Response, SIZE, SUMS, WEIGHT};
use super::tree::Tree;
use crate::data::Dataset;
use crate::error::Result;
use crate::limits;
use crate::model::fit::{Fit, Fitter};
use crate::preprocess::Monomial;
use crate::random::{Purpose, Stream, stream};
use crate::rows::{Rows, complement};

/// The histograms of twenty features with this many bins fit in a processor's fastest cache.
const MOST_BINS: usize = 128;
/// Each leaf is shrunk as if it had this much more weight, with no gradient.
const PRIOR_WEIGHT: f64 = 1.0;
/// Early stopping ends when the rounds since the best one add up to this much of the learning rate, or else at the
/// most rounds.
const PATIENCE: f64 = 2.0;
const MOST_ROUNDS: usize = 2000;
/// A training set of more rows than this loses too little to the watched ones to be worth fitting again whole.
const MOST_REFITTED_ROWS: usize = 50_000;

/// With early stopping, each tree learns from this share of the rows, and each split chooses among this share of the
/// features. That lowers the variance (Friedman 2002).
const ROW_SHARE: f64 = 0.7;
const FEATURE_SHARE: f64 = 0.6;

#[derive(Clone)]
pub struct Boost {
    /// Each candidate's number of rounds. Without any, the one candidate stops early.
    pub rounds: Option<Vec<usize>>,
    pub rate: f64,
    pub depth: usize,
    pub min_leaf: usize,
    pub seed: u64,
}

impl Fitter for Boost {
    fn settings(&self) -> usize {
        self.rounds.as_ref().map_or(1, Vec::len)
    }

    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        let mut ensemble = match &self.rounds {
            Some(rounds) => self.grow(
                training,
                columns,
                rounds.iter().copied().max().unwrap_or(0),
                None,
            )?,
            None => self.stop_early(training, columns)?,
        };
        ensemble.candidates = self
            .rounds
            .clone()
            .unwrap_or_else(|| vec![ensemble.rounds.len()]);
        Ok(Fit::new(ensemble, self.settings()))
    }
}

impl Boost {
    fn stop_early(&self, training: &Dataset, columns: &[Monomial]) -> Result<Ensemble> {
        let watched = watched_rows(training, training.fit_seed(self.seed));
        if watched.is_empty() || watched.len() == training.height() {
            // One row, group or time cannot be parted, so the rounds add up to a few whole steps.
            return self.grow(
                training,
                columns,
                ((PATIENCE / self.rate) as usize).clamp(1, MOST_ROUNDS),
                None,
            );
        }
        let rest = training.take(Rows::List(&complement(&watched, training.height())));
        let ensemble = self.grow(
            &rest,
            columns,
            MOST_ROUNDS,
            Some(&training.take(Rows::List(&watched))),
        )?;
        // The latest rows of a series matter most to a forecast, so they are always learned from.
        if training.height() > MOST_REFITTED_ROWS && training.keys.times.is_none() {
            return Ok(ensemble);
        }
        // More rows bear proportionally more rounds.
        self.grow(
            training,
            columns,
            ensemble.rounds.len() * training.height() / rest.height(),
            None,
        )
    }

    /// Adds up to `rounds` rounds of trees. With `watched` rows, it keeps the rounds up to the one that suits them best.
    fn grow(
        &self,
        training: &Dataset,
        columns: &[Monomial],
        rounds: usize,
        watched: Option<&Dataset>,
    ) -> Result<Ensemble> {
        let (height, means) = (training.height(), MeanResponses::of(training));
        self.require_room(height, means.outputs, rounds)?;
        let encoder = FeatureEncoder::learn(training, columns);
        let features = encoder.bin(
            &encoder.encode(training, training.all_rows()),
            training.weights.as_deref(),
            MOST_BINS,
        );
        let row_bins = RowBins::new(&features, height);
        let mut ensemble = Ensemble::new(encoder, means, training, self.depth);
        let targets = std::mem::take(&mut ensemble.means.responses);
        let (outputs, seed) = (ensemble.start.len(), training.fit_seed(self.seed));
        let growth = self.growth(features.len());
        let worker = |_| Worker {
            builder: Builder::new(&features, Some(&row_bins), growth),
            responses: targets.clone(),
        };
        let mut workers: Vec<Worker> = (0..outputs).map(worker).collect();
        let (mut scores, mut fitted) = (ensemble.start_scores(height), Vec::new());
        let mut watch = watched.map(|data| Watch::new(&ensemble, data));
        for round in 0..rounds {
            ensemble.write_means(&scores, &mut fitted);
            let grow_one = |(output, (worker, scores)): (usize, (&mut Worker, &mut [f64]))| {
                write_gradients(
                    &targets,
                    &fitted[output * height..],
                    output,
                    ensemble.has_classes,
                    &mut worker.responses,
                );
                self.add_tree(
                    worker,
                    scores,
                    &mut stream(seed, Purpose::Tree, round * outputs + output),
                )
            };
            let trees = workers
                .par_iter_mut()
                .zip(scores.par_chunks_mut(height))
                .enumerate()
                .map(grow_one)
                .collect();
            ensemble.rounds.push(trees);
            if watch.as_mut().is_some_and(|watch| {
                watch.rounds_since_best(&ensemble) as f64 * self.rate >= PATIENCE
            }) {
                break;
            }
        }
        ensemble
            .rounds
            .truncate(watch.map_or(rounds, |watch| watch.best_rounds));
        Ok(ensemble)
    }

    fn is_stochastic(&self) -> bool {
        self.rounds.is_none()
    }

    fn require_room(&self, rows: usize, outputs: usize, rounds: usize) -> Result<()> {
        let leaves = ((rows / self.min_leaf) as f64).min((self.depth as f64).exp2());
        let numbers = 8.0 * outputs as f64 * (leaves * rounds as f64 + rows as f64);
        limits::require_memory(
            numbers,
            "boosting",
            "lower --trees or --depth, or raise --min-leaf",
        )
    }

    fn growth(&self, features: usize) -> Growth {
        let share = if self.is_stochastic() {
            FEATURE_SHARE
        } else {
            1.0
        };
        Growth {
            depth: self.depth,
            limits: Regularisation {
                min_leaf: self.min_leaf as f64,
                prior_weight: PRIOR_WEIGHT,
            },
            tried_features: (share * features as f64).ceil() as usize,
            discounts_levels: true,
            outputs: 1,
        }
    }

    /// Grows a tree on the worker's responses, shrinks it by the rate, and adds it to the training rows' scores.
    fn add_tree(&self, worker: &mut Worker, scores: &mut [f64], random: &mut Stream) -> Tree {
        if self.is_stochastic() {
            // A row that is left out keeps its size, so that it still finds its leaf and has its score updated.
            for response in &mut worker.responses {
                let kept = f64::from(random.random::<f64>() < ROW_SHARE);
                response[WEIGHT] *= kept;
                response[SUMS] *= kept;
            }
        }
        let mut tree = worker.builder.grow(&worker.responses, random);
        for (leaf, rows) in worker.builder.leaves() {
            let step = &mut tree.values_mut(leaf)[0];
            *step *= self.rate;
            for &row in rows {
                scores[row as usize] += *step;
            }
        }
        tree
    }
}

/// Each score has its own builder, and its own responses of the rows.
struct Worker<'a> {
    builder: Builder<'a>,
    responses: Vec<Response>,
}

/// Sets each row's response to its loss's negative gradient, and its weight to the loss's second derivative.
fn write_gradients(
    targets: &[Response],
    fitted: &[f64],
    output: usize,
    has_classes: bool,
    responses: &mut [Response],
) {
    for ((response, target), &mean) in responses.iter_mut().zip(targets).zip(fitted) {
        let actual = if target[3] == output as f64 {
            target[SUMS]
        } else {
            0.0
        };
        let curvature = if has_classes {
            mean * (1.0 - mean)
        } else {
            1.0
        };
        *response = [
            target[SIZE],
            target[WEIGHT] * curvature,
            actual - target[WEIGHT] * mean,
            0.0,
        ];
    }
}
