//! Follows the predictions at each point through the fits to many training sets.

use rayon::prelude::*;

use super::generator::DataGenerator;
use crate::data::Sample;
use crate::engine::{Collector, TrainingSet, predict, scores_on};
use crate::error::Result;
use crate::linalg::Matrix;
use crate::linalg::vector::{mean, sum_of, vectorised};
use crate::linalg::wide::counted_sum;
use crate::metric::{Measure, likeliest, losses};
use crate::model::{Fit, Learner};
use crate::parallel::Progress;
use crate::rows::total;

/// Holds the predictions and the training losses of one fit.
pub struct Trial {
    predicted: Matrix,
    /// Each candidate's loss on its training set.
    train: Vec<f64>,
    /// Each point's weight is 1, except that it is 0 for a row of real data that the fit was trained on.
    weights: Vec<f64>,
}

/// Holds one candidate's running sums at each point, over the fits that predict that point.
#[derive(Clone)]
pub struct Sums {
    pub fits: Vec<f64>,
    /// `means` and `squares` are Welford's running mean and sum of squares at each point, for each output in turn.
    pub means: Vec<f64>,
    pub squares: Vec<f64>,
    pub wrong: Vec<f64>,
    pub train: f64,
    /// These sum the squared influences of the fits on the squared bias, on the variance and on the error.
    pub influences: [f64; 3],
}

impl Sums {
    /// Evaluates `value` at each point, with NaN at the points that no fit predicted.
    pub fn by_point(&self, value: &dyn Fn(usize) -> f64) -> Vec<f64> {
        (0..self.fits.len())
            .map(|row| {
                if self.fits[row] > 0.0 {
                    value(row)
                } else {
                    f64::NAN
                }
            })
            .collect()
    }

    /// Measures how far one fit moves the squared bias and the variance from those of the fits before it.
    fn add_influence(&mut self, predicted: &[f64], weights: &[f64], truth: &Matrix) {
        let rows = self.fits.len();
        let (mut on_bias, mut on_variance) = (vec![0.0; rows], vec![0.0; rows]);
        // As in the Brier score, two classes count once and more are summed.
        let outputs = usize::from(truth.ncols() == 2)..truth.ncols();
        let [bias, variance] = vectorised(
            #[inline(always)]
            || {
                let (fits, weights) = (&self.fits[..rows], &weights[..rows]);
                for output in outputs {
                    let [predicted, means, squares, truth] =
                        [predicted, &self.means, &self.squares, truth.as_slice()]
                            .map(|all| &all[output * rows..][..rows]);
                    for row in 0..rows {
                        let (step, weight) = (
                            predicted[row] - means[row],
                            weights[row] * f64::from(fits[row] > 1.0),
                        );
                        on_bias[row] += weight * 2.0 * (means[row] - truth[row]) * step;
                        on_variance[row] +=
                            weight * (step * step - squares[row] / (fits[row] + f64::MIN_POSITIVE));
                    }
                }
                let count = sum_of(weights, |weight| weight).max(1.0);
                [
                    sum_of(&on_bias, |value| value) / count,
                    sum_of(&on_variance, |value| value) / count,
                ]
            },
        );
        for (sum, influence) in self
            .influences
            .iter_mut()
            .zip([bias, variance, bias + variance])
        {
            *sum += influence * influence;
        }
    }

    fn add(&mut self, trial: &Trial, candidate: usize, truth: &Matrix) {
        let rows = self.fits.len();
        let predicted = &trial.predicted.as_slice()[candidate * truth.len()..][..truth.len()];
        let weights = &trial.weights;
        self.train += trial.train[candidate];
        self.add_influence(predicted, weights, truth);
        vectorised(
            #[inline(always)]
            || {
                self.fits
                    .iter_mut()
                    .zip(weights)
                    .for_each(|(fits, weight)| *fits += weight);
                for ((predicted, means), squares) in predicted
                    .chunks(rows)
                    .zip(self.means.chunks_mut(rows))
                    .zip(self.squares.chunks_mut(rows))
                {
                    for ((((value, mean), squares), fits), weight) in predicted
                        .iter()
                        .zip(means)
                        .zip(squares)
                        .zip(&self.fits)
                        .zip(weights)
                    {
                        let step = (value - *mean) * weight;
                        *mean += step / if *fits > 0.0 { *fits } else { 1.0 };
                        *squares += step * (value - *mean);
                    }
                }
            },
        );
        for row in (0..if truth.ncols() > 1 { rows } else { 0 }).filter(|&row| weights[row] > 0.0) {
            let (right, tied) = likeliest(predicted, rows, row)
                .fold((0.0, 0.0), |(right, tied), class| {
                    (right + truth[(row, class)], tied + 1.0)
                });
            self.wrong[row] += 1.0 - right / tied;
        }
    }
}

pub struct PointCollector<'a> {
    generator: &'a DataGenerator,
    is_external: bool,
    progress: &'a Progress,
    /// The sums of each of the learner's candidates.
    pub sums: Vec<Sums>,
}

impl<'a> PointCollector<'a> {
    pub fn new(
        generator: &'a DataGenerator,
        learner: &dyn Learner,
        progress: &'a Progress,
    ) -> Self {
        let (by_point, by_output) = (
            vec![0.0; generator.points.height()],
            vec![0.0; generator.means.len()],
        );
        let empty = Sums {
            fits: by_point.clone(),
            means: by_output.clone(),
            squares: by_output,
            wrong: by_point,
            train: 0.0,
            influences: [0.0; 3],
        };
        Self {
            generator,
            is_external: learner.is_external(),
            progress,
            sums: vec![empty; learner.candidates()],
        }
    }
}

impl Collector for PointCollector<'_> {
    type Measurement = Trial;

    fn measurement_size(&self) -> usize {
        4 * self.generator.means.len() * self.sums.len()
    }

    fn measure(&self, index: usize, training: &TrainingSet, fit: &Fit) -> Result<Trial> {
        let points = &self.generator.points;
        let measure = if points.target.numbers().is_some() {
            Measure::Squared
        } else {
            Measure::Brier
        };
        let predicted = predict(fit, points, points.all_rows())
            .map_err(|error| error.within(&format!("training set {}", index + 1)))?;
        self.progress.advance(1);
        let candidates = predicted.as_slice().chunks(self.generator.means.len());
        let mut weights = vec![1.0; points.height()];
        let train = match training {
            TrainingSet::Fresh(_) if self.is_external => vec![f64::NAN],
            TrainingSet::Fresh(data) => scores_on(fit, data, &[measure])?,
            TrainingSet::Sample(Sample::Target(target)) => candidates
                .map(|outputs| mean(&losses(measure, target, outputs)))
                .collect(),
            TrainingSet::Sample(Sample::Counts(counts)) => {
                weights = counts.iter().map(|&count| f64::from(count == 0)).collect();
                let loss = |outputs: &[f64]| {
                    counted_sum(&losses(measure, &points.target, outputs), counts, 0.0)
                };
                candidates
                    .map(|outputs| loss(outputs) / total(counts) as f64)
                    .collect()
            }
            TrainingSet::Sample(Sample::Without(_) | Sample::Rows(_)) => {
                unreachable!("a generator draws no such sample")
            }
        };
        Ok(Trial {
            predicted,
            train,
            weights,
        })
    }

    fn collect(&mut self, trials: Vec<Trial>) {
        self.sums
            .par_iter_mut()
            .enumerate()
            .for_each(|(candidate, sums)| {
                for trial in &trials {
                    sums.add(trial, candidate, &self.generator.means);
                }
            });
    }
}
