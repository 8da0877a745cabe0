//! The Poisson deviance scores a predicted mean against a count.

use statrs::function::gamma::ln_gamma;

use crate::linalg::vector::{mean, sum_of};

/// Returns x ln y, which is taken as 0 where x is 0.
fn x_ln_y(x: f64, y: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x * y.ln() }
}

/// Returns 2(y ln(y/μ) − y + μ). It is infinite if a Poisson variable with that mean could not give the count.
pub fn deviance(count: f64, predicted: f64) -> f64 {
    if predicted < 0.0 {
        return f64::INFINITY;
    }
    // Rounding could take the deviance of a perfect prediction below 0.
    2.0 * (x_ln_y(count, count / predicted.abs()) - (count - predicted)).abs()
}

/// Returns the mean deviance over all pairings of a count with a prediction.
pub fn mean_over_pairs(counts: &[f64], predicted: &[f64]) -> f64 {
    let (rows, mean_count) = (counts.len() as f64, mean(counts));
    let own = sum_of(counts, |count| x_ln_y(count, count));
    let crossed = sum_of(predicted, |predicted| x_ln_y(mean_count, predicted));
    2.0 * ((own - crossed) / rows - mean_count + mean(predicted))
}

/// Returns −2 times the log probability of a count whose mean is the count itself. Adding the deviance to it gives −2
/// times the log likelihood of a prediction.
pub fn saturated_loss(count: f64) -> f64 {
    2.0 * (count - x_ln_y(count, count) + ln_gamma(count + 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_impossible_count_has_infinite_deviance() {
        assert_eq!(
            [deviance(0.0, 0.0), deviance(3.0, 3.0), deviance(0.0, 2.0)],
            [0.0, 0.0, 4.0]
        );
        assert_eq!(
            [deviance(1.0, 0.0), deviance(0.0, -1.0)],
            [f64::INFINITY; 2]
        );
        assert!(deviance(0.0, f64::NAN).is_nan());
    }

    #[test]
    fn the_mean_over_pairs_equals_the_double_sum() {
        let (counts, predicted) = ([0.0, 3.0], [0.5, 4.0]);
        let pairs = counts.map(|count| predicted.map(|predicted| deviance(count, predicted)));
        assert!((mean_over_pairs(&counts, &predicted) - mean(pairs.as_flattened())).abs() < 1e-12);
    }
}
