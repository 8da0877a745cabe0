//! The standard error of a weighted mean, from each unit's influence on it.

use super::series::long_run_error;
use crate::analysis::distributions::t_quantile;
use crate::data::Keys;
use crate::linalg::vector::{extremes, normaliser};

/// Says whether the units that a mean is taken over are independent or form a series.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum UnitOrder {
    Independent,
    /// The units follow one another in time, and neighbours may be correlated.
    Serial,
}

impl UnitOrder {
    pub fn of(keys: &Keys) -> Self {
        if keys.times.is_some() {
            Self::Serial
        } else {
            Self::Independent
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct StandardError {
    pub se: f64,
    /// The degrees of freedom of the variance.
    pub df: f64,
    /// The skewness of the units' influences.
    pub skewness: f64,
}

pub fn weighted_mean(sums: &[f64], weights: &[f64]) -> f64 {
    sums.iter().sum::<f64>() / weights.iter().sum::<f64>()
}

/// Returns how far each unit of positive weight moves the mean, given its weighted sum of values and its weight.
///
/// A heavy unit draws the mean towards itself. Dividing by √(1 − its share) undoes that (Bell and McCaffrey 2002), and
/// for equal weights gives the usual divisor n − 1.
pub fn influences(sums: &[f64], weights: &[f64]) -> Vec<f64> {
    let (mean, total) = (weighted_mean(sums, weights), weights.iter().sum::<f64>());
    let present = sums
        .iter()
        .zip(weights)
        .filter(|(_, weight)| **weight > 0.0);
    present
        .map(|(sum, weight)| (sum - mean * weight) / total / (1.0 - weight / total).sqrt())
        .collect()
}

impl StandardError {
    /// Computes the standard error of an estimate from its influences. It is NaN if there are fewer than two.
    pub fn of(influences: &[f64], order: UnitOrder) -> Self {
        let count = influences.len() as f64;
        if influences.len() < 2 {
            return Self {
                se: f64::NAN,
                df: 0.0,
                skewness: 0.0,
            };
        }
        let (least, greatest) = extremes(influences);
        let scale = normaliser(greatest.max(-least));
        let scaled: Vec<f64> = influences
            .iter()
            .map(|influence| influence * scale)
            .collect();
        let [squares, cubes] =
            [2, 3].map(|power| scaled.iter().map(|value| value.powi(power)).sum::<f64>());
        let skewness = if squares > 0.0 {
            cubes * count.sqrt() / squares.powf(1.5)
        } else {
            0.0
        };
        let (se, df) = match order {
            UnitOrder::Serial if squares > 0.0 => long_run_error(&scaled),
            _ => (squares.sqrt(), count - 1.0),
        };
        Self {
            se: se / scale,
            df,
            skewness,
        }
    }

    /// Returns the half-width of Student's interval.
    pub fn half_width(self, level: f64) -> f64 {
        t_quantile(0.5 + level / 2.0, self.df) * self.se
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values 1, 2, 3 and 6 have variance 14/3, so their mean has the standard error √(14/12).
    #[test]
    fn equal_weights_give_the_textbook_standard_error() {
        let influences = influences(&[1.0, 2.0, 0.0, 3.0, 6.0], &[1.0, 1.0, 0.0, 1.0, 1.0]);
        let error = StandardError::of(&influences, UnitOrder::Independent);
        assert!((error.se - (14.0_f64 / 12.0).sqrt()).abs() < 1e-14);
        assert_eq!(error.df, 3.0);
    }
}
