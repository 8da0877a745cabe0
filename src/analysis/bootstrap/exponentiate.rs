//! Turns coefficients on a log scale into odds ratios or rate ratios.

use super::estimator::Contrast;
use super::{Interval, Outcome};
use crate::linalg::vector::mean_and_sd;
use crate::rows::finite;

/// Exponentiates each outcome with its intervals, whose ends keep their coverage. A difference between groups becomes a
/// ratio, and a ratio of logarithms is dropped.
pub fn exponentiate(
    outcomes: Vec<Outcome>,
    intervals: Vec<Vec<Interval>>,
) -> (Vec<Outcome>, Vec<Vec<Interval>>) {
    let results = outcomes.into_iter().zip(intervals);
    let mut results: Vec<_> = results
        .filter(|(outcome, _)| outcome.contrast != Some(Contrast::Ratio))
        .collect();
    for (outcome, intervals) in &mut results {
        outcome.contrast = outcome.contrast.map(|_| Contrast::Ratio);
        outcome.estimate = outcome.estimate.exp();
        outcome.no_effect = 1.0;
        for replicate in &mut outcome.replicates {
            *replicate = replicate.exp();
        }
        let (mean, se) = mean_and_sd(&finite(&outcome.replicates));
        for interval in intervals {
            [interval.lower, interval.upper] = [interval.lower.exp(), interval.upper.exp()];
            interval.mc_error *= interval.upper;
            if !interval.se.is_nan() {
                (interval.bias, interval.se) = (mean - outcome.estimate, se);
            }
        }
    }
    results.into_iter().unzip()
}
