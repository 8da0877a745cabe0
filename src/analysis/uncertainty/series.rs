//! The standard error of the sum of a series, by equal-weighted cosines (Lazarus, Lewis, Stock and Watson 2018).
//!
//! The slowest cosine waves of a series have nearly the variance of its sum, and are nearly independent, so their mean
//! square gives a t interval. In a persistent series the faster of them vary too little. Each is therefore scaled up
//! by what a first-order autoregression predicts for its frequency.

use std::f64::consts::PI;

use crate::linalg::vector::{dot, mean};

/// A longer series is first summed over this many stretches, which keeps its slow waves.
const MOST_STRETCHES: usize = 2048;
/// An autocorrelation nearer to 1 would make the variance explode.
const GREATEST_AUTOCORRELATION: f64 = 0.97;

/// Cuts a series into at most [`MOST_STRETCHES`] stretches of about equal length, and sums each.
fn stretch_sums(series: &[f64]) -> Vec<f64> {
    let stretches = series.len().min(MOST_STRETCHES);
    let start = |stretch: usize| stretch * series.len() / stretches;
    (0..stretches)
        .map(|stretch| series[start(stretch)..start(stretch + 1)].iter().sum())
        .collect()
}

/// Returns the standard error of the sum of a series, and its degrees of freedom. The series must vary.
pub(super) fn long_run_error(series: &[f64]) -> (f64, f64) {
    let mut series = stretch_sums(series);
    let centre = mean(&series);
    for value in &mut series {
        *value -= centre;
    }
    let length = series.len();
    let waves = (0.4 * (length as f64).powf(2.0 / 3.0)).round().max(1.0) as usize;
    let rho = autocorrelation(&series);
    let cosines: Vec<f64> = (0..4 * length)
        .map(|step| (PI * step as f64 / (2 * length) as f64).cos())
        .collect();
    let mut variance = 0.0;
    for wave in 1..=waves {
        let (mut step, mut amplitude) = (wave, 0.0);
        for value in &series {
            amplitude += value * cosines[step];
            step += 2 * wave;
            if step >= cosines.len() {
                step -= cosines.len();
            }
        }
        let recolouring = (1.0 - 2.0 * rho * cosines[2 * wave] + rho * rho) / (1.0 - rho).powi(2);
        variance += 2.0 * amplitude * amplitude * recolouring / waves as f64;
    }
    (variance.sqrt(), waves as f64)
}

/// Returns the lag-1 autocorrelation of a centred series, with Kendall's (1954) correction of its bias.
fn autocorrelation(series: &[f64]) -> f64 {
    let plain = dot(&series[1..], series) / dot(series, series).max(f64::MIN_POSITIVE);
    (plain + (1.0 + 3.0 * plain) / series.len() as f64).clamp(0.0, GREATEST_AUTOCORRELATION)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use crate::random::{Purpose, stream};

    /// The sum of n terms of an autoregression with unit shocks has variance n/(1 − ρ)², for large n.
    #[test]
    fn the_variance_of_an_autoregression_is_recovered() {
        let variance = |index: usize| {
            let (mut random, mut level) = (stream(1, Purpose::Noise, index), 0.0);
            let next = |_| {
                level = 0.8 * level + random.sample::<f64, _>(rand_distr::StandardNormal);
                level
            };
            super::long_run_error(&(0..3000).map(next).collect::<Vec<f64>>())
                .0
                .powi(2)
        };
        let average = (0..100).map(variance).sum::<f64>() / 100.0;
        assert!((average / (3000.0 / 0.04) - 1.0).abs() < 0.06, "{average}");
    }
}
