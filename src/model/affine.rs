//! This is the predictor of every model that weighs its features and adds them up.

use super::fit::Predictor;
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::vector::{dot, exp, vectorised};
use crate::linalg::{self, Matrix, column};
use crate::parallel;
use crate::preprocess::{BLOCK, Encoder, Monomial};
use crate::rows::Rows;

/// Under the log link, the log of a prediction is kept within this of 0, so that every loss stays finite.
const LOG_MEAN_LIMIT: f64 = 300.0;

pub struct Affine {
    pub encoder: Encoder,
    /// The weights have a column for each candidate and output.
    pub weights: Matrix,
    pub intercepts: Vec<f64>,
    pub link: Link,
    /// Each candidate has an entry here, unless the model reports no coefficients.
    pub details: Vec<Details>,
    pub smoother: Option<Smoother>,
}

/// The link turns a linear predictor into a prediction.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Identity,
    /// The prediction is e to the sum of the linear predictor and the row's offset.
    Log,
    /// There is a score for each of this many classes, and their softmax gives the probabilities.
    Softmax {
        classes: usize,
    },
}

impl Link {
    /// Returns the number of columns that one candidate has.
    pub fn outputs(self) -> usize {
        match self {
            Self::Identity | Self::Log => 1,
            Self::Softmax { classes } => classes,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Details {
    /// The candidate uses this many of the encoder's monomials.
    pub terms: usize,
    pub degrees_of_freedom: Option<f64>,
    /// With a penalty, a coefficient of 0 is an estimate. Without one, it marks a column that was left out.
    pub penalised: bool,
}

impl Details {
    pub fn penalised(terms: usize) -> Self {
        Self {
            terms,
            degrees_of_freedom: None,
            penalised: true,
        }
    }
}

/// The smoother matrix is S = 1/n + U diag(shrinkage) Uᵀ, where U = (design − centre) · directions is orthonormal.
pub struct Smoother {
    pub centre: Vec<f64>,
    pub directions: Matrix,
    /// The shrinkage factors have a column for each candidate.
    pub shrinkage: Matrix,
}

impl Affine {
    /// Builds the predictor with these weights whose value at `centre` is `levels`.
    pub fn through(
        encoder: &Encoder,
        centre: &[f64],
        levels: impl IntoIterator<Item = f64>,
        weights: Matrix,
        link: Link,
    ) -> Self {
        let intercepts = (0..weights.ncols())
            .zip(levels)
            .map(|(index, level)| level - dot(column(&weights, index), centre))
            .collect();
        Self {
            encoder: encoder.clone(),
            weights,
            intercepts,
            link,
            details: Vec::new(),
            smoother: None,
        }
    }
}

impl Predictor for Affine {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let mut scores = self.encoder.encode_times(data, rows, &self.weights);
        linalg::shift_columns(&mut scores, self.intercepts.iter().copied());
        if self.link == Link::Log {
            for scores in linalg::columns_mut(&mut scores) {
                for (score, row) in scores.iter_mut().zip(rows.iter()) {
                    let offset = data.offset.as_ref().map_or(0.0, |offset| offset[row]);
                    *score = (*score + offset)
                        .clamp(-LOG_MEAN_LIMIT, LOG_MEAN_LIMIT)
                        .exp();
                }
            }
        }
        if let Link::Softmax { .. } = self.link {
            for scores in scores
                .as_mut_slice()
                .chunks_exact_mut((rows.len() * self.link.outputs()).max(1))
            {
                softmax(scores, rows.len());
            }
        }
        Ok(scores)
    }

    fn coefficients(&self, candidate: usize) -> Option<Vec<f64>> {
        let details = self.details.get(candidate)?;
        let of_output = |output: usize| {
            let index = candidate * self.link.outputs() + output;
            let mut values = self
                .encoder
                .coefficients(self.intercepts[index], column(&self.weights, index));
            values.truncate(details.terms + 1);
            values
        };
        let first = of_output(0);
        let against_first = |output: usize| {
            of_output(output)
                .into_iter()
                .zip(&first)
                .map(|(value, first)| value - first)
                .collect::<Vec<_>>()
        };
        let mut values = if matches!(self.link, Link::Identity | Link::Log) {
            first.clone()
        } else {
            (1..self.link.outputs()).flat_map(against_first).collect()
        };
        let is_used = |term: usize| {
            self.smoother.as_ref().is_some_and(|smoother| {
                smoother
                    .directions
                    .get((term, term))
                    .is_some_and(|&weight| weight != 0.0)
            })
        };
        for (index, value) in values.iter_mut().enumerate() {
            let left_out = *value == 0.0
                && !details.penalised
                && (index % (details.terms + 1))
                    .checked_sub(1)
                    .is_some_and(|term| !is_used(term));
            if left_out || !value.is_finite() {
                *value = f64::NAN;
            }
        }
        Some(values)
    }

    fn terms(&self, candidate: usize) -> &[Monomial] {
        &self.encoder.monomials()[..self
            .details
            .get(candidate)
            .map_or(0, |details| details.terms)]
    }

    fn degrees_of_freedom(&self, candidate: usize) -> Option<f64> {
        self.details.get(candidate)?.degrees_of_freedom
    }

    fn noise_gain(&self, candidate: usize, training: &Dataset) -> Option<Vec<f64>> {
        self.smoother_diagonal(candidate, training, 2.0)
    }

    fn leverages(&self, candidate: usize, training: &Dataset) -> Option<Vec<f64>> {
        self.smoother_diagonal(candidate, training, 1.0)
    }
}

impl Affine {
    /// Returns the diagonal of the given power of the smoother matrix, unless weights make that matrix asymmetric.
    fn smoother_diagonal(
        &self,
        candidate: usize,
        training: &Dataset,
        power: f64,
    ) -> Option<Vec<f64>> {
        let Smoother {
            centre,
            directions,
            shrinkage,
        } = self
            .smoother
            .as_ref()
            .filter(|_| training.weights.is_none())?;
        let shrunk = self.encoder.rotated(
            centre,
            directions
                * Matrix::from_diagonal(
                    &shrinkage
                        .column(candidate)
                        .map(|share| share.powf(power / 2.0)),
                ),
        );
        let gains = |rows: std::ops::Range<usize>| {
            let block = shrunk.encode(training, rows.into());
            block
                .row_iter()
                .map(|row| row.norm_squared() + 1.0 / training.height() as f64)
                .collect::<Vec<_>>()
        };
        Some(parallel::map_blocks(training.height(), BLOCK, gains).concat())
    }
}

/// A score further than this below the largest would give a probability of 0. It gets one below 1e-280 that still
/// falls with the score, so that rows can be ranked however extreme they are.
const LEAST_GAP: f64 = -650.0;

/// Turns scores into probabilities. `scores` holds one run of `rows` for each class.
pub fn softmax(scores: &mut [f64], rows: usize) {
    vectorised(
        #[inline(always)]
        || {
            let (mut largest, mut total) = (vec![f64::NEG_INFINITY; rows], vec![0.0; rows]);
            for class in scores.chunks_exact(rows) {
                largest.iter_mut().zip(class).for_each(|(largest, &score)| {
                    *largest = if score > *largest { score } else { *largest }
                });
            }
            for class in scores.chunks_exact_mut(rows) {
                for ((score, largest), total) in class.iter_mut().zip(&largest).zip(&mut total) {
                    let gap = *score - largest;
                    *score = if gap < LEAST_GAP {
                        exp(LEAST_GAP) * LEAST_GAP / gap
                    } else {
                        exp(gap)
                    };
                    *total += *score;
                }
            }
            for class in scores.chunks_exact_mut(rows) {
                class
                    .iter_mut()
                    .zip(&total)
                    .for_each(|(score, total)| *score /= total);
            }
        },
    );
}
