//! The normal and t distributions.

use statrs::distribution::{Continuous, ContinuousCDF, Normal, StudentsT};

/// Above this many degrees of freedom, t quantiles come from a series expansion.
const LARGE_DF: f64 = 2000.0;
pub fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability)
}

pub fn normal_cdf(value: f64) -> f64 {
    if value.is_nan() {
        value
    } else {
        Normal::standard().cdf(value)
    }
}

pub fn normal_density(value: f64) -> f64 {
    Normal::standard().pdf(value)
}

/// Returns a quantile of Student's t distribution, or NaN unless `df` is positive.
pub fn t_quantile(probability: f64, df: f64) -> f64 {
    // With many degrees of freedom, Fisher's expansion keeps more digits than the inverse of the beta function.
    if df > LARGE_DF {
        let z = normal_quantile(probability);
        let terms = [
            z * z + 1.0,
            (5.0 * z.powi(4) + 16.0 * z * z + 3.0) / 24.0,
            (3.0 * z.powi(6) + 19.0 * z.powi(4) + 17.0 * z * z - 15.0) / 96.0,
        ];
        return z + z / 4.0 * terms.iter().rev().fold(0.0, |sum, term| (sum + term) / df);
    }
    StudentsT::new(0.0, 1.0, df).map_or(f64::NAN, |t| t.inverse_cdf(probability))
}

#[cfg(test)]
mod tests {
    #[test]
    fn t_quantiles_agree_with_scipy() {
        for (probability, df, expected) in [
            (0.975, 1.0, 12.706204736174694),
            (0.975, 9.0, 2.262157162798205),
            (0.995, 2.5, 7.163728138948783),
            (0.6, 391.0, 0.253519556563441),
            (0.975, 2000.0, 1.9611508260994377),
            (0.9995, 2001.0, 3.295395698974386),
            (0.975, 1000000.0, 1.959966356814107),
        ] {
            assert!(
                (super::t_quantile(probability, df) / expected - 1.0).abs() < 1e-9,
                "{probability} at {df}"
            );
        }
    }
}
