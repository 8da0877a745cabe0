//! Predicts shuffled copies of the held-out rows. The copies are stacked, since a forest regrows its trees and a
//! user's program starts anew for each call.

use std::ops::Range;

use rand::seq::SliceRandom;

use super::features::Feature;
use crate::data::{Dataset, Keys};
use crate::engine::{Collector, TrainingSet};
use crate::error::Result;
use crate::linalg::{self, Matrix};
use crate::model::Fit;
use crate::parallel::{self, Progress};
use crate::preprocess::{BLOCK, Monomial};
use crate::random::Stream;
use crate::resample::Split;
use crate::rows::Rows;

/// A stack for a model that predicts in bulk holds about this many numbers at most.
const STACK_NUMBERS: usize = 1 << 23;

/// Gives each of the `held_out` rows another of them as its donor, along one random cycle. The result is indexed by row.
pub fn donors(held_out: &[u32], height: usize, stream: &mut Stream) -> Vec<u32> {
    let mut cycle = held_out.to_vec();
    cycle.shuffle(stream);
    let mut donors = vec![0; height];
    for (&row, &next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
        donors[row as usize] = next;
    }
    donors
}

/// Collects one candidate's predictions for each split. Copy 0 is the held-out rows as they are, and then each feature
/// has a copy for each shuffle.
pub struct ShuffledPredictions<'a> {
    pub data: &'a Dataset,
    pub splits: &'a [Split],
    /// This is the candidate's index within its learner.
    pub member: usize,
    pub features: &'a [Feature],
    /// Each shuffle has a donor for each held-out row.
    pub donors: &'a [Vec<u32>],
    pub progress: &'a Progress,
    pub by_split: Vec<SplitPredictions>,
}

pub struct SplitPredictions {
    /// The predictions of the copies are stacked in order.
    stacked: Matrix,
    /// Whether each feature has a coefficient other than 0, if the fit has coefficients of its features.
    pub is_kept: Option<Vec<bool>>,
}

impl ShuffledPredictions<'_> {
    fn copies(&self) -> usize {
        1 + self.features.len() * self.donors.len()
    }

    /// Returns one copy's predictions for the held-out rows of all splits, in the order of the splits.
    pub fn of_copy(&self, copy: usize) -> Matrix {
        let outputs = self.data.target.outputs();
        let mut values = Vec::new();
        for output in 0..outputs {
            for (split, predictions) in self.splits.iter().zip(&self.by_split) {
                let size = split.test().len();
                values.extend(&linalg::column(&predictions.stacked, output)[copy * size..][..size]);
            }
        }
        Matrix::from_vec(values.len() / outputs, outputs, values)
    }

    /// Builds the given part of the stack of all copies of the `test` rows.
    fn stack(&self, test: &[u32], part: Range<usize>) -> Dataset {
        let size = test.len();
        let rows = test.iter().cycle().skip(part.start % size).take(part.len());
        let rows: Vec<u32> = rows.copied().collect();
        let without_keys = Dataset {
            keys: Keys::default(),
            ..self.data.clone()
        };
        let mut stack = without_keys.take(Rows::List(&rows));
        let mut variables = stack.variables.to_vec();
        let shuffles = self.donors.len();
        for (index, feature) in self.features.iter().enumerate() {
            let first = (1 + index * shuffles) * size;
            let shuffled = first.max(part.start)..(first + shuffles * size).min(part.end);
            if shuffled.is_empty() {
                continue;
            }
            let mut sources = rows.clone();
            for position in shuffled {
                let source = &mut sources[position - part.start];
                *source = self.donors[(position - first) / size][*source as usize];
            }
            for &variable in &feature.variables {
                let values = &self.data.variables[variable].values;
                variables[variable].values = values.take(Rows::List(&sources));
            }
        }
        stack.variables = variables.into();
        stack
    }

    fn kept_features(&self, fit: &Fit) -> Option<Vec<bool>> {
        let terms = fit.predictor.terms(self.member);
        let coefficients = fit.predictor.coefficients(self.member)?;
        if terms.is_empty() && coefficients.len() > self.data.target.outputs().max(2) - 1 {
            // The coefficients belong to principal components.
            return None;
        }
        let mut kept = Vec::new();
        for of_class in coefficients.chunks(terms.len() + 1) {
            let nonzero = terms
                .iter()
                .zip(&of_class[1..])
                .filter(|(_, value)| **value != 0.0);
            kept.extend(nonzero.map(|(term, _)| term.clone()));
        }
        let kept = Monomial::variables(&kept);
        let is_kept = |variable: &usize| kept.binary_search(variable).is_ok();
        Some(
            self.features
                .iter()
                .map(|feature| feature.variables.iter().any(is_kept))
                .collect(),
        )
    }
}

impl Collector for ShuffledPredictions<'_> {
    type Measurement = SplitPredictions;

    fn measurement_size(&self) -> usize {
        self.copies() * self.splits[0].test().len() * self.data.target.outputs()
    }

    fn measure(&self, index: usize, _: &TrainingSet, fit: &Fit) -> Result<SplitPredictions> {
        let test = self.splits[index].test();
        let width = self.data.variables.len() + fit.failures.len() * self.data.target.outputs();
        let most_rows = (STACK_NUMBERS / width).max(1);
        let rows_per_call = if fit.predictor.predicts_in_bulk() {
            most_rows
        } else {
            most_rows.min(BLOCK)
        };
        let (candidate, mut blocks) = (fit.only(self.member), Vec::new());
        for part in parallel::blocks(self.copies() * test.len(), rows_per_call) {
            let stack = self.stack(test, part);
            blocks.push(candidate.predictor.predict(&stack, stack.all_rows())?);
        }
        self.progress.advance(1);
        Ok(SplitPredictions {
            stacked: linalg::stack(blocks),
            is_kept: self.kept_features(fit),
        })
    }

    fn collect(&mut self, batch: Vec<SplitPredictions>) {
        self.by_split.extend(batch);
    }
}
