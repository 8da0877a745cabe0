//! Tells boosting when to stop, from a part of the training rows that it does not learn from.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::ensemble::Ensemble;
use crate::data::Dataset;
use crate::linalg::Matrix;
use crate::rows::sorted;

/// This share of the training rows, groups or times is watched.
const WATCHED_SHARE: f64 = 0.2;

/// The rows that early stopping watches: the latest times, or else a random share of the groups or of the rows.
/// The copies of a row in a resample go together.
pub fn watched_rows(training: &Dataset, seed: u64) -> Vec<u32> {
    let shuffled = |units: &[u32]| {
        units
            .iter()
            .map(|unit| xxh3_64_with_seed(&unit.to_le_bytes(), seed) as f64)
            .collect()
    };
    let keys: Vec<f64> = match (&training.keys.times, &training.keys.groups) {
        (Some(times), _) => times.to_vec(),
        (None, Some(groups)) => shuffled(&groups.codes),
        (None, None) => shuffled(&training.origins),
    };
    let mut units = sorted(&keys);
    units.dedup();
    let first_watched = units[((1.0 - WATCHED_SHARE) * units.len() as f64) as usize];
    (0..keys.len() as u32)
        .filter(|&row| keys[row as usize] >= first_watched)
        .collect()
}

/// Follows the loss of rows that are not learned from.
pub struct Watch<'a> {
    data: &'a Dataset,
    features: Matrix,
    scores: Vec<f64>,
    best_loss: f64,
    pub best_rounds: usize,
}

impl<'a> Watch<'a> {
    pub fn new(ensemble: &Ensemble, data: &'a Dataset) -> Self {
        let features = ensemble.encoder.encode(data, data.all_rows());
        let mut watch = Self {
            data,
            features,
            scores: ensemble.start_scores(data.height()),
            best_loss: 0.0,
            best_rounds: 0,
        };
        watch.best_loss = watch.loss(ensemble);
        watch
    }

    fn loss(&self, ensemble: &Ensemble) -> f64 {
        let (height, mut predictions) = (self.data.height(), Vec::new());
        ensemble.append_predictions(&self.scores, &mut predictions);
        let losses: Vec<f64> = match self.data.target.classes() {
            Some(classes) => classes
                .codes
                .iter()
                .enumerate()
                .map(|(row, &class)| -predictions[class as usize * height + row].ln())
                .collect(),
            None => predictions
                .iter()
                .zip(self.data.target.numbers().unwrap_or_default())
                .map(|(a, b)| (a - b) * (a - b))
                .collect(),
        };
        self.data.mean(&losses)
    }

    /// Scores the ensemble's latest round.
    pub fn rounds_since_best(&mut self, ensemble: &Ensemble) -> usize {
        let rounds = ensemble.rounds.len();
        ensemble.add_round(rounds - 1, &self.features, &mut self.scores);
        let loss = self.loss(ensemble);
        // A loss that only creeps towards its limit has stopped improving.
        if loss < self.best_loss * (1.0 - 1e-5) {
            (self.best_loss, self.best_rounds) = (loss, rounds);
        }
        rounds - self.best_rounds
    }
}
