//! Estimates standard errors and skewness by leaving units out.

use super::estimator::Estimator;
use crate::analysis::uncertainty::{StandardError, UnitOrder};
use crate::error::Result;
use crate::linalg::vector::{extremes, mean, normaliser, vectorised};
use crate::linalg::wide::counted_sum;
use crate::random::Stream;
use crate::resample::{Resampler, Units};
use crate::rows::{Count, Rows};

#[derive(Debug, Clone, Copy, Default)]
pub struct Jackknife {
    pub se: f64,
    /// The root of the sum of the units' squared influences: the SE without the correction for small samples.
    pub plain_se: f64,
    /// The acceleration of the BCa interval. It is 0 when all values agree.
    pub acceleration: f64,
    /// The degrees of freedom of the variance, which are the number of units less one for each stratum.
    pub df: f64,
    /// The kurtosis of the influences over their number. It is near 1 if one unit makes up the whole variance.
    pub concentration: f64,
}

impl Jackknife {
    /// Combines the strata, each given as its leave-one-out values and the number of units that each value stands for.
    fn of<'a>(strata: impl Iterator<Item = (&'a [f64], &'a [Count])>) -> Self {
        strata
            .map(|(values, counts)| Self::of_stratum(values, counts))
            .fold(Self::default(), |sum, part| Self {
                df: sum.df + part.df,
                ..Self::combined([sum, part], [1.0; 2])
            })
    }

    fn of_stratum(values: &[f64], counts: &[Count]) -> Self {
        let size = crate::rows::total(counts) as f64;
        let Some(first) = counts
            .iter()
            .position(|&count| count > 0)
            .filter(|_| size > 1.0)
            .map(|unit| values[unit])
        else {
            return Self::default();
        };
        let (mut offsets, mut powers) = (values.to_vec(), values.to_vec());
        let (least, greatest) = vectorised(
            #[inline(always)]
            || {
                offsets.iter_mut().zip(counts).for_each(|(value, &count)| {
                    *value = if count > 0 { first - *value } else { 0.0 }
                });
                extremes(&offsets)
            },
        );
        let (centre, scale) = (
            counted_sum(&offsets, counts, 0.0) / size,
            normaliser(greatest - least),
        );
        // Values that differ only by rounding agree.
        if centre.is_finite() && greatest - least <= 4.0 * f64::EPSILON * first.abs() {
            return Self {
                df: size - 1.0,
                ..Self::default()
            };
        }
        let [squares, cubes, fourths] = [2, 3, 4].map(|power| {
            let raised = |offset: f64| {
                offset
                    * offset
                    * if power > 2 { offset } else { 1.0 }
                    * if power > 3 { offset } else { 1.0 }
            };
            vectorised(
                #[inline(always)]
                || {
                    powers
                        .iter_mut()
                        .zip(&offsets)
                        .for_each(|(power, offset)| *power = raised((offset - centre) * scale))
                },
            );
            counted_sum(&powers, counts, 0.0)
        });
        let shrink = (size - 1.0) / size;
        Self {
            se: (shrink * squares).sqrt() / scale,
            plain_se: shrink * squares.sqrt() / scale,
            acceleration: cubes / (6.0 * squares.powf(1.5)),
            concentration: fourths / (squares * squares),
            df: size - 1.0,
        }
    }

    /// Returns the jackknife of a function of two independent estimates, given its derivatives. The degrees of freedom
    /// are Welch's.
    pub fn combined(parts: [Self; 2], slopes: [f64; 2]) -> Self {
        let [errors, plain] = [|part: &Self| part.se, |part: &Self| part.plain_se]
            .map(|size| [0, 1].map(|side| slopes[side] * size(&parts[side])));
        let (se, plain_se) = (errors[0].hypot(errors[1]), plain[0].hypot(plain[1]));
        if se == 0.0 {
            return Self {
                df: parts[0].df + parts[1].df,
                ..Self::default()
            };
        }
        let sum = |term: &dyn Fn(usize) -> f64| {
            (0..2)
                .filter(|&side| errors[side] != 0.0)
                .map(term)
                .sum::<f64>()
        };
        let df = sum(&|side| (errors[side] / se).powi(4) / parts[side].df).recip();
        Self {
            se,
            plain_se,
            acceleration: sum(&|side| parts[side].acceleration * (plain[side] / plain_se).powi(3)),
            concentration: sum(&|side| {
                parts[side].concentration * (plain[side] / plain_se).powi(4)
            }),
            df,
        }
    }
}

/// Returns each output's jackknife on a resample, and whether it is approximate. Where leaving out each unit would take
/// more than `most` evaluations, units are left out in that many groups. In a series, whole blocks are left out.
pub fn jackknife(
    estimator: &dyn Estimator,
    resampler: &Resampler,
    counts: &[Count],
    most: usize,
    stream: &mut Stream,
) -> Result<(Vec<Jackknife>, bool)> {
    let units = &resampler.units;
    let of_groups = |deletions: Vec<Vec<u32>>| {
        let ones = vec![1; deletions.len()];
        Ok::<Vec<Jackknife>, crate::error::Error>(
            by_output(estimator.without(counts, &deletions)?)
                .iter()
                .map(|values| Jackknife::of_stratum(values, &ones))
                .collect(),
        )
    };
    if let Some((_, length)) = resampler.runs {
        let blocks = ((units.count as f64 / length) as usize).clamp(2, most);
        return Ok((of_groups(stretches(units.count, blocks))?, false));
    }
    let drawn = || (0..units.count as u32).filter(|&unit| counts[unit as usize] > 0);
    let values = match estimator.without_each(counts) {
        Some(values) => values,
        None if drawn().count() <= most => {
            let by_unit = |values: Vec<f64>| {
                let mut all = vec![0.0; units.count];
                for (unit, value) in drawn().zip(values) {
                    all[unit as usize] = value;
                }
                all
            };
            by_output(
                estimator.without(counts, &drawn().map(|unit| vec![unit]).collect::<Vec<_>>())?,
            )
            .into_iter()
            .map(by_unit)
            .collect()
        }
        None => {
            let deletions = random_deletions(units, counts, most, stream);
            return Ok((of_groups(deletions)?, true));
        }
    };
    let of_output = |values: &Vec<f64>| match &units.strata[..] {
        [_] => Jackknife::of_stratum(values, counts),
        strata => {
            let parts: Vec<_> = strata
                .iter()
                .map(|stratum| {
                    (
                        Rows::List(stratum).gather(values),
                        Rows::List(stratum).gather(counts),
                    )
                })
                .collect();
            Jackknife::of(
                parts
                    .iter()
                    .map(|(values, counts)| (&values[..], &counts[..])),
            )
        }
    };
    Ok((values.iter().map(of_output).collect(), false))
}

/// Deals the drawn units into `groups` groups at random, spreading each stratum evenly over them.
fn random_deletions(
    units: &Units,
    counts: &[Count],
    groups: usize,
    stream: &mut Stream,
) -> Vec<Vec<u32>> {
    let mut deletions = vec![Vec::new(); groups];
    let mut dealt = 0;
    for stratum in &units.strata {
        let mut copies =
            Rows::List(&crate::rows::expand(&Rows::List(stratum).gather(counts))).gather(stratum);
        rand::seq::SliceRandom::shuffle(&mut copies[..], stream);
        for unit in copies {
            deletions[dealt % groups].push(unit);
            dealt += 1;
        }
    }
    deletions
}

/// Turns the outputs of each deletion into the values of each output.
fn by_output(values: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    (0..values[0].len())
        .map(|output| values.iter().map(|values| values[output]).collect())
        .collect()
}

/// Cuts a series of `units` into `count` stretches.
fn stretches(units: usize, count: usize) -> Vec<Vec<u32>> {
    let start = |stretch: usize| (stretch * units / count) as u32;
    (0..count)
        .map(|stretch| (start(stretch)..start(stretch + 1)).collect())
        .collect()
}

/// Returns each output's standard error on a series, from the slow waves in the influences of its times. Where leaving
/// out each time has no shortcut, at most `most` stretches are left out instead.
pub fn long_run(
    estimator: &dyn Estimator,
    counts: &[Count],
    most: usize,
) -> Result<Vec<Jackknife>> {
    let without_each = match estimator.without_each(counts) {
        Some(values) => values,
        None => {
            by_output(estimator.without(counts, &stretches(counts.len(), counts.len().min(most)))?)
        }
    };
    let of_output = |values: Vec<f64>| {
        let centre = mean(&values);
        let influences: Vec<f64> = values.iter().map(|value| centre - value).collect();
        let error = StandardError::of(&influences, UnitOrder::Serial);
        let se = error.se * (1.0 - 1.0 / values.len() as f64).sqrt();
        Jackknife {
            se,
            plain_se: se,
            df: error.df,
            ..Jackknife::default()
        }
    };
    Ok(without_each.into_iter().map(of_output).collect())
}
