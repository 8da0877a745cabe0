//! A boosted sum of trees, and its predictions.

use super::features::FeatureEncoder;
use super::responses::MeanResponses;
use super::tree::Tree;
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::{self, Matrix};
use crate::model::affine::softmax;
use crate::model::fit::Predictor;
use crate::rows::Rows;

/// A score is the sum of a start and of one tree from each round. Numbers and two classes have one score, and more
/// classes have one each.
pub struct Ensemble {
    pub encoder: FeatureEncoder,
    pub means: MeanResponses,
    pub has_classes: bool,
    pub start: Vec<f64>,
    pub rounds: Vec<Vec<Tree>>,
    depth: usize,
    /// Each candidate's number of rounds.
    pub candidates: Vec<usize>,
}

impl Ensemble {
    pub fn new(
        encoder: FeatureEncoder,
        means: MeanResponses,
        training: &Dataset,
        depth: usize,
    ) -> Self {
        // Half a row keeps the score of an absent class finite.
        let log_count = |class: usize| {
            (training.mean(&training.target.output(class, training.all_rows()))
                * training.total_weight())
            .max(0.5 * training.total_weight() / training.height() as f64)
            .ln()
        };
        let start = match training.target.outputs() {
            1 => vec![0.0],
            2 => vec![log_count(1) - log_count(0)],
            classes => (0..classes).map(log_count).collect(),
        };
        let has_classes = training.target.classes().is_some();
        Self {
            encoder,
            means,
            has_classes,
            start,
            rounds: Vec::new(),
            depth,
            candidates: Vec::new(),
        }
    }

    pub fn start_scores(&self, rows: usize) -> Vec<f64> {
        self.start
            .iter()
            .flat_map(|&start| std::iter::repeat_n(start, rows))
            .collect()
    }

    pub fn add_round(&self, round: usize, features: &Matrix, scores: &mut [f64]) {
        for (tree, scores) in self.rounds[round]
            .iter()
            .zip(scores.chunks_mut(features.nrows().max(1)))
        {
            tree.predict(features, self.depth, |row, step| scores[row] += step[0]);
        }
    }

    /// Turns scores into the means of the responses: the scaled target, or the probabilities of the classes.
    pub fn write_means(&self, scores: &[f64], means: &mut Vec<f64>) {
        let rows = scores.len() / self.start.len();
        let reference = if self.has_classes && self.start.len() == 1 {
            rows
        } else {
            0
        };
        means.clear();
        means.extend_from_slice(scores);
        means.resize(scores.len() + reference, 0.0);
        if self.has_classes {
            softmax(means, rows.max(1));
        }
    }

    pub fn append_predictions(&self, scores: &[f64], predictions: &mut Vec<f64>) {
        let mut means = Vec::new();
        self.write_means(scores, &mut means);
        if self.has_classes {
            // Of two classes, the first has no score, and its probability comes last.
            means.rotate_left(scores.len());
            predictions.extend(means);
        } else {
            self.means
                .append_predictions(means.into_iter(), predictions);
        }
    }
}

impl Predictor for Ensemble {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let (features, mut scores) = (
            self.encoder.encode(data, rows),
            self.start_scores(rows.len()),
        );
        let mut blocks = vec![linalg::zeros(0, 0); self.candidates.len()];
        for round in 0..=self.rounds.len() {
            for (block, _) in blocks
                .iter_mut()
                .zip(&self.candidates)
                .filter(|(_, rounds)| **rounds == round)
            {
                let mut predictions = Vec::new();
                self.append_predictions(&scores, &mut predictions);
                *block = Matrix::from_vec(rows.len(), data.target.outputs(), predictions);
            }
            if round < self.rounds.len() {
                self.add_round(round, &features, &mut scores);
            }
        }
        Ok(linalg::beside(blocks))
    }
}
