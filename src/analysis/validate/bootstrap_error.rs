//! The bootstrap estimates of prediction error of Efron (1983) and of Efron and Tibshirani (1997).

use rayon::prelude::*;

use super::resample_scores::{DefinedMean, Resample, ResampleScores};
use crate::data::{Dataset, Sample};
use crate::engine::{
    Collector, HeldOut, Predicted, Refitter, Scoring, TrainingSet, UnitSums, predict, supports,
};
use crate::error::{Error, Result};
use crate::linalg::vector::mean;
use crate::metric::{Measure, total_loss};
use crate::model::Fit;
use crate::named::named_enum;
use crate::random::{Purpose, stream};
use crate::resample::{Plan, Resampler};
use crate::rows::{Count, Rows, Shared};

named_enum! {
    /// A way to estimate the error from the fits to bootstrap resamples.
    pub enum ErrorEstimator {
        /// The mean loss of those fits on all the rows.
        Naive = "naive",
        /// Each row's mean loss under the fits that never saw it.
        OutOfBag = "oob",
        /// A fixed blend of the out-of-bag and the training loss.
        Point632 = ".632",
        /// A blend that leans further to the out-of-bag loss the more the model overfits.
        Point632Plus = ".632+",
        /// The training score, corrected by how much better the fits score their own resamples than all the rows.
        Optimism = "optimism",
    }
}

/// Holds the scores that the estimates are made from.
#[derive(Clone, Copy)]
pub struct BootstrapError {
    naive: f64,
    out_of_bag: f64,
    train: f64,
    /// The loss if the predictions had nothing to do with the targets.
    no_information: f64,
    /// The training score after the correction for optimism.
    corrected: f64,
    /// This is 1 for a loss, and −1 for a measure that overfitting raises on the training rows.
    sign: f64,
}

impl BootstrapError {
    pub const UNDEFINED: Self = Self {
        naive: f64::NAN,
        out_of_bag: f64::NAN,
        train: f64::NAN,
        no_information: f64::NAN,
        corrected: f64::NAN,
        sign: 1.0,
    };

    pub fn by(self, estimator: ErrorEstimator) -> f64 {
        let Self {
            naive,
            out_of_bag,
            train,
            no_information,
            corrected,
            sign,
        } = self;
        let blend = 0.368 * train + 0.632 * out_of_bag;
        match estimator {
            ErrorEstimator::Naive => naive,
            ErrorEstimator::OutOfBag => out_of_bag,
            ErrorEstimator::Point632 => blend,
            ErrorEstimator::Optimism => corrected,
            ErrorEstimator::Point632Plus => {
                let [out_of_bag, train, no_information] =
                    [out_of_bag, train, no_information].map(|score| sign * score);
                let capped = out_of_bag.min(no_information);
                let overfitting = if capped > train {
                    (capped - train) / (no_information - train)
                } else {
                    0.0
                };
                blend
                    + sign * (capped - train) * 0.368 * 0.632 * overfitting
                        / (1.0 - 0.368 * overfitting)
            }
        }
    }
}

/// Holds the running sums over the resamples for one candidate and measure.
#[derive(Clone, Default)]
struct LossSums {
    naive: DefinedMean,
    /// The score on all the rows less the score on the resample.
    optimism: DefinedMean,
    /// The score on the rows that a resample left out.
    left_out: DefinedMean,
    /// Each row's total loss under the fits that never saw it. For other measures, it is the row's total influence.
    out_of_bag: Vec<f64>,
}

impl LossSums {
    /// `fitted` holds the predictions of the fit to all rows.
    fn estimates(
        &self,
        measure: Measure,
        data: &Dataset,
        fitted: &[f64],
        out_of_bag: f64,
    ) -> BootstrapError {
        let (train, sign) = if measure.is_mean_loss() {
            (
                total_loss(measure, &data.target, fitted) / data.height() as f64,
                1.0,
            )
        } else {
            (measure.score(&data.target, fitted, None), -1.0)
        };
        let ceiling = measure.ceiling(data.target.outputs());
        BootstrapError {
            naive: self.naive.mean(),
            out_of_bag,
            train,
            no_information: measure.without_information(&data.target, fitted),
            corrected: (train + self.optimism.mean()).clamp(measure.floor(), ceiling),
            sign,
        }
    }
}

struct LossCollector<'a> {
    data: &'a Dataset,
    scoring: Scoring<'a>,
    series: Vec<LossSums>,
    /// The number of resamples that left each row out.
    times_out: Vec<f64>,
}

impl Collector for LossCollector<'_> {
    /// A measurement is the resample's counts, and its scores for each candidate and measure.
    type Measurement = (Shared<Count>, Vec<ResampleScores>);

    fn measurement_size(&self) -> usize {
        self.series.len() * self.data.height()
    }

    fn measure(
        &self,
        index: usize,
        training: &TrainingSet,
        fit: &Fit,
    ) -> Result<Self::Measurement> {
        let TrainingSet::Sample(Sample::Counts(counts)) = training else {
            unreachable!("only resamples are drawn")
        };
        let rows = self.data.all_rows();
        let predicted = predict(fit, self.data, rows)
            .map_err(|error| error.within(&format!("resample {}", index + 1)))?;
        self.scoring.progress.advance(1);
        let (predicted, resample) = (
            Predicted::new(fit, predicted),
            Resample::new(&self.data.target, counts),
        );
        let scores = (0..self.series.len()).map(|series| {
            let (measure, columns) =
                predicted.series(series, self.scoring.measures, self.data.target.outputs());
            resample.score(measure, columns)
        });
        Ok((counts.clone(), scores.collect()))
    }

    fn collect(&mut self, batch: Vec<Self::Measurement>) {
        self.series
            .par_iter_mut()
            .enumerate()
            .for_each(|(series, sums)| {
                for (counts, scores) in &batch {
                    let scores = &scores[series];
                    sums.naive.add(scores.on_all);
                    sums.optimism.add(scores.on_all - scores.on_resample);
                    sums.left_out.add(scores.on_left_out);
                    for ((sum, loss), &count) in sums
                        .out_of_bag
                        .iter_mut()
                        .zip(&scores.by_row)
                        .zip(counts.iter())
                    {
                        *sum += loss * f64::from(count == 0);
                    }
                }
            });
        for (counts, _) in &batch {
            for (times, &count) in self.times_out.iter_mut().zip(counts.iter()) {
                *times += f64::from(count == 0);
            }
        }
    }
}

/// Refits to bootstrap resamples. The held-out values are each row's mean loss over the fits that never saw it.
pub fn bootstrap_error(
    refitter: &Refitter,
    plan: &Plan,
    replicates: usize,
    scoring: Scoring,
) -> Result<(HeldOut, Vec<BootstrapError>)> {
    let (data, measures) = (&refitter.data, scoring.measures);
    let resampler = Resampler::new(plan.units.clone(), None);
    let zeros = vec![0.0; data.height()];
    let series = vec![
        LossSums {
            out_of_bag: zeros.clone(),
            ..LossSums::default()
        };
        refitter.learner.candidates() * measures.len()
    ];
    let mut collector = LossCollector {
        data,
        scoring,
        series,
        times_out: zeros,
    };
    let draw = |index: usize| {
        let counts = resampler.draw_rows(&mut stream(plan.seed, Purpose::Replicate, index));
        Ok(TrainingSet::Sample(Sample::Counts(counts)))
    };
    refitter.drive(replicates, draw, &mut collector)?;

    collector.summarise(refitter.whole())
}

impl LossCollector<'_> {
    /// Turns the sums into estimates. `whole_fit` is the fit to all rows, which gives the training loss.
    fn summarise(&self, whole_fit: &Fit) -> Result<(HeldOut, Vec<BootstrapError>)> {
        let (data, measures) = (self.data, self.scoring.measures);
        let times_out = &self.times_out;
        let left_out: Vec<u32> = (0..data.height() as u32)
            .filter(|&row| times_out[row as usize] > 0.0)
            .collect();
        if left_out.is_empty() {
            return Err(Error::data(
                "no resample left a row out",
                "raise -B, or use wider --strata",
            ));
        }
        let (left_out, fitted) = (
            Rows::List(&left_out),
            Predicted::new(whole_fit, predict(whole_fit, data, data.all_rows())?),
        );
        let (mut held, mut errors) = (HeldOut::default(), Vec::new());
        for (series, sums) in self.series.iter().enumerate() {
            let (measure, fitted) = fitted.series(series, measures, data.target.outputs());
            let mut values: Vec<f64> = left_out
                .iter()
                .map(|row| sums.out_of_bag[row] / times_out[row])
                .collect();
            if !measure.is_mean_loss() {
                let shift = sums.left_out.mean() - mean(&values);
                for value in &mut values {
                    *value += shift;
                }
            }
            errors.push(sums.estimates(measure, data, fitted, mean(&values)));
            held.pooled.push(vec![mean(&values)]);
            held.values.push(values);
        }
        if let Some(units) = self.scoring.units {
            held.by_unit = UnitSums::of(units, left_out, &held.values);
            held.by_unit
                .set_supports(supports(&fitted, data, data.all_rows(), measures));
        }
        Ok((held, errors))
    }
}
