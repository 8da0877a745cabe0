//! The bootstrap estimates of prediction error of Efron and Tibshirani (1997).

use rayon::prelude::*;

use crate::data::{Dataset, Sample};
use crate::engine::{
    Collector, HeldOut, Refitter, Scoring, TrainingSet, UnitSums, by_row, predict,
};
use crate::error::{Error, Result};
use crate::linalg::vector::mean;
use crate::metric::{mean_loss_without_information, total_loss};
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
    }
}

/// Holds the mean losses that the estimates are made from.
#[derive(Clone, Copy)]
pub struct BootstrapError {
    naive: f64,
    out_of_bag: f64,
    train: f64,
    /// The loss if the predictions had nothing to do with the targets.
    no_information: f64,
}

impl BootstrapError {
    pub const UNDEFINED: Self = Self {
        naive: f64::NAN,
        out_of_bag: f64::NAN,
        train: f64::NAN,
        no_information: f64::NAN,
    };

    pub fn by(self, estimator: ErrorEstimator) -> f64 {
        let Self {
            naive,
            out_of_bag,
            train,
            no_information,
        } = self;
        let blend = 0.368 * train + 0.632 * out_of_bag;
        match estimator {
            ErrorEstimator::Naive => naive,
            ErrorEstimator::OutOfBag => out_of_bag,
            ErrorEstimator::Point632 => blend,
            ErrorEstimator::Point632Plus => {
                let capped = out_of_bag.min(no_information);
                let overfitting = if capped > train {
                    (capped - train) / (no_information - train)
                } else {
                    0.0
                };
                blend + (capped - train) * 0.368 * 0.632 * overfitting / (1.0 - 0.368 * overfitting)
            }
        }
    }
}

/// Holds the running sums over the resamples for one candidate and measure.
#[derive(Clone)]
struct LossSums {
    naive: f64,
    /// Each row's total loss under the fits that never saw it.
    out_of_bag: Vec<f64>,
}

struct LossCollector<'a> {
    data: &'a Dataset,
    scoring: Scoring<'a>,
    replicates: usize,
    series: Vec<LossSums>,
    /// The number of resamples that left each row out.
    times_out: Vec<f64>,
}

impl Collector for LossCollector<'_> {
    /// A measurement is the resample's counts, and the loss on every row for each candidate and measure.
    type Measurement = (Shared<Count>, Vec<Vec<f64>>);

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
        Ok((
            counts.clone(),
            by_row(&predicted, self.data, rows, self.scoring.measures),
        ))
    }

    fn collect(&mut self, batch: Vec<Self::Measurement>) {
        self.series
            .par_iter_mut()
            .enumerate()
            .for_each(|(series, sums)| {
                for (counts, losses) in &batch {
                    sums.naive += mean(&losses[series]) / self.replicates as f64;
                    for ((sum, loss), &count) in sums
                        .out_of_bag
                        .iter_mut()
                        .zip(&losses[series])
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
            naive: 0.0,
            out_of_bag: zeros.clone()
        };
        refitter.learner.candidates() * measures.len()
    ];
    let mut collector = LossCollector {
        data,
        scoring,
        replicates,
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
            predict(whole_fit, data, data.all_rows())?,
        );
        let size = data.height() * data.target.outputs();
        let (mut held, mut errors) = (HeldOut::default(), Vec::new());
        for (series, sums) in self.series.iter().enumerate() {
            let measure = measures[series % measures.len()];
            let fitted = &fitted.as_slice()[series / measures.len() * size..][..size];
            let values: Vec<f64> = left_out
                .iter()
                .map(|row| sums.out_of_bag[row] / times_out[row])
                .collect();
            errors.push(BootstrapError {
                naive: sums.naive,
                out_of_bag: mean(&values),
                train: total_loss(measure, &data.target, fitted) / data.height() as f64,
                no_information: mean_loss_without_information(measure, &data.target, fitted),
            });
            held.pooled.push(vec![mean(&values)]);
            held.values.push(values);
        }
        if let Some(units) = self.scoring.units {
            held.by_unit = UnitSums::of(units, left_out, &held.values);
        }
        Ok((held, errors))
    }
}
