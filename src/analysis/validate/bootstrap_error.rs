//! The bootstrap estimates of prediction error of Efron and Tibshirani (1997).

use rayon::prelude::*;

use crate::data::Sample;
use crate::engine::{HeldOut, Refitter, Scoring, UnitSums, by_row, predict};
use crate::error::{Error, Result};
use crate::linalg::vector::mean;
use crate::metric::{mean_loss_without_information, total_loss};
use crate::model::Fit;
use crate::parallel;
use crate::random::{Purpose, stream};
use crate::resample::{Plan, Resampler};
use crate::rows::Rows;

/// One value for each of [`Self::ESTIMATORS`].
#[derive(Clone, Copy)]
pub struct BootstrapError(pub [f64; 4]);

impl BootstrapError {
    pub const ESTIMATORS: [&str; 4] = ["naive", "oob", ".632", ".632+"];

    fn new(naive: f64, out_of_bag: f64, train: f64, no_information: f64) -> Self {
        let plain = 0.368 * train + 0.632 * out_of_bag;
        let capped = out_of_bag.min(no_information);
        let overfitting = if capped > train {
            (capped - train) / (no_information - train)
        } else {
            0.0
        };
        Self([
            naive,
            out_of_bag,
            plain,
            plain + (capped - train) * 0.368 * 0.632 * overfitting / (1.0 - 0.368 * overfitting),
        ])
    }
}

/// The held-out values are each row's mean loss over the fits that never saw it.
pub fn bootstrap_error(
    refitter: &Refitter,
    plan: &Plan,
    replicates: usize,
    scoring: Scoring,
) -> Result<(HeldOut, Vec<BootstrapError>)> {
    let (data, measures) = (&refitter.data, scoring.measures);
    let resampler = Resampler::new(plan.units.clone(), None);
    let series = refitter.learner.candidates() * measures.len();
    let mut sums = vec![(0.0, vec![0.0; data.height()]); series];
    let mut times_out = vec![0.0; data.height()];
    for batch in parallel::blocks(replicates, refitter.batch(series * data.height())) {
        let counts = parallel::map(batch.len(), |index| {
            resampler.draw_rows(&mut stream(
                plan.seed,
                Purpose::Replicate,
                batch.start + index,
            ))
        });
        let samples: Vec<Sample> = counts.iter().cloned().map(Sample::Counts).collect();
        let score = |index: usize, fit: &Fit| {
            let predicted = predict(fit, data, data.all_rows())
                .map_err(|error| error.within(&format!("resample {}", batch.start + index + 1)))?;
            scoring.progress.advance(1);
            Ok(by_row(&predicted, data, data.all_rows(), measures))
        };
        let losses = refitter.map(&samples.iter().collect::<Vec<_>>(), score)?;
        sums.par_iter_mut()
            .enumerate()
            .for_each(|(series, (naive, out_of_bag))| {
                for (losses, counts) in losses.iter().zip(&counts) {
                    *naive += mean(&losses[series]) / replicates as f64;
                    out_of_bag
                        .iter_mut()
                        .zip(&losses[series])
                        .zip(counts.iter())
                        .for_each(|((sum, loss), &count)| *sum += loss * f64::from(count == 0));
                }
            });
        counts.iter().for_each(|counts| {
            times_out
                .iter_mut()
                .zip(counts.iter())
                .for_each(|(times, &count)| *times += f64::from(count == 0))
        });
    }
    if times_out.iter().all(|&times| times == 0.0) {
        return Err(Error::data(
            "no resample left a row out",
            "raise -B, or use wider --strata",
        ));
    }
    let fitted = predict(refitter.whole(), data, data.all_rows())?;
    let (mut held, mut errors) = (HeldOut::default(), Vec::new());
    for (series, (naive, out_of_bag)) in sums.into_iter().enumerate() {
        let size = data.height() * data.target.outputs();
        let (measure, fitted) = (
            measures[series % measures.len()],
            &fitted.as_slice()[series / measures.len() * size..][..size],
        );
        let values: Vec<f64> = out_of_bag
            .iter()
            .zip(&times_out)
            .filter(|(_, times)| **times > 0.0)
            .map(|(sum, times)| sum / times)
            .collect();
        let train = total_loss(measure, &data.target, fitted) / data.height() as f64;
        errors.push(BootstrapError::new(
            naive,
            mean(&values),
            train,
            mean_loss_without_information(measure, &data.target, fitted),
        ));
        held.pooled.push(vec![mean(&values)]);
        held.values.push(values);
    }
    if let Some(units) = scoring.units {
        let left_out: Vec<u32> = (0..data.height() as u32)
            .filter(|&row| times_out[row as usize] > 0.0)
            .collect();
        held.by_unit = UnitSums::of(units, Rows::List(&left_out), &held.values);
    }
    Ok((held, errors))
}
