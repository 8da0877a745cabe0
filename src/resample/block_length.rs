//! The block length of Politis and White (2004), as corrected by Patton, Politis and White (2009).

use super::draws::BlockScheme;
use crate::linalg::vector::{dot, mean_and_sd, vectorised};

/// Estimates the optimal block length, which is at least 1. The time taken is n times the lag at which the
/// autocorrelations die out, and that lag is about √n at most.
pub fn politis_white(series: &[f64], scheme: BlockScheme) -> f64 {
    let (mean, sd) = mean_and_sd(series);
    if sd <= 0.0 || !sd.is_finite() {
        return 1.0;
    }
    let standard: Vec<f64> = series.iter().map(|value| (value - mean) / sd).collect();
    let count = series.len() as f64;
    let product = |lag: usize| {
        vectorised(
            #[inline(always)]
            || {
                standard
                    .get(lag..)
                    .map_or(0.0, |later| dot(later, &standard))
            },
        )
    };
    let insignificant_lags = (count.log10() as usize).max(5);
    let max_lag = count.sqrt().ceil() as usize + insignificant_lags;
    let bound = 2.0 * (count.log10() / count).sqrt();
    let mut products = Vec::new();
    let mut window = max_lag;
    for lag in 0..max_lag {
        products.push(product(lag));
        if lag >= insignificant_lags
            && products[lag + 1 - insignificant_lags..]
                .iter()
                .all(|value| value.abs() < bound * products[0])
        {
            window = (2 * (lag + 1 - insignificant_lags)).min(max_lag);
            break;
        }
    }
    let (mut slope, mut long_run) = (0.0, products[0]);
    for lag in 1..window {
        let flat_top = (2.0 * (1.0 - lag as f64 / window as f64)).min(1.0);
        let weighted = 2.0 * flat_top * products.get(lag).copied().unwrap_or_else(|| product(lag));
        slope += lag as f64 * weighted;
        long_run += weighted;
    }
    let constant = if scheme == BlockScheme::Stationary {
        2.0
    } else {
        4.0 / 3.0
    };
    let length = (2.0 * (slope / long_run).powi(2) / constant * count).cbrt();
    let length = length
        .min((3.0 * count.sqrt()).min(count / 3.0).ceil())
        .max(1.0);
    if scheme == BlockScheme::Stationary {
        length
    } else {
        length.ceil()
    }
}
