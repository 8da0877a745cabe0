//! Learns how to code one variable: its polynomial basis or its levels' shares, and the value to impute.

use super::impute::{heaviest_level, imputed_number, weighted_imputed_number};
use crate::data::{Values, Variable};
use crate::linalg::vector::{extremes, normaliser, sum_of, vectorised};
use crate::rows::NO_LEVEL;

/// Values that differ by less than this share of their size are one number, rounded in different ways.
const ROUNDING: f64 = 1e-13;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Powers {
    /// The columns are the powers themselves, up to scale and shift, for fits that depend on the basis.
    Literal,
    /// The columns are any polynomials that span the same nested spaces. Raw powers lose all digits by degree 10.
    Spanning,
}

/// Power k of a variable stands as the product of its first k steps, each (x · `scale` − node) · factor:
/// Newton's basis. With all nodes at zero it is the literal power.
pub struct Steps {
    pub scale: f64,
    pub steps: Vec<(f64, f64)>,
    pub fill: f64,
    /// If the training values differ only by rounding, this is their range. Every value in it is treated as the least.
    pub rounding: Option<(f64, f64)>,
}

pub struct Indicators {
    /// A level that training lacks takes the levels' shares as its indicators, and so gets the mean of their effects.
    pub shares: Vec<f64>,
    /// The level that stands in as baseline when training lacks the first.
    pub stand_in: Option<u32>,
    pub fill: u32,
}

pub enum Coding {
    Steps(Steps),
    Indicators(Indicators),
}

/// How a variable is used among the columns.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub highest_power: usize,
    /// Whether some column with this variable lacks an earlier column of one power less, so that a shift would change
    /// the model.
    pub anchored: bool,
    pub in_product: bool,
    pub has_first_level: bool,
}

impl Coding {
    pub fn learn(
        variable: &Variable,
        weights: Option<&[f64]>,
        usage: Usage,
        powers: Powers,
    ) -> Self {
        match &variable.values {
            Values::Numbers(values) => {
                let movable = if powers == Powers::Spanning {
                    !usage.anchored
                } else {
                    !usage.in_product
                };
                if !variable.has_missing {
                    return Self::Steps(Steps::learn(
                        values,
                        usage.highest_power,
                        movable,
                        f64::NAN,
                    ));
                }
                let fill = match weights {
                    Some(weights) => weighted_imputed_number(values, weights),
                    None => imputed_number(values),
                };
                let filled: Vec<f64> = values
                    .iter()
                    .map(|&value| if value.is_nan() { fill } else { value })
                    .collect();
                Self::Steps(Steps::learn(&filled, usage.highest_power, movable, fill))
            }
            Values::Levels(factor) => {
                let mut counts = factor.level_weights(weights);
                let fill = heaviest_level(&counts);
                let total =
                    weights.map_or(factor.codes.len() as f64, |weights| weights.iter().sum());
                counts[fill] += total - counts.iter().sum::<f64>();
                let first = counts
                    .iter()
                    .position(|&count| count > 0.0)
                    .filter(|&first| first > 0 && !usage.has_first_level);
                let shares = counts.iter().map(|&count| count / total).collect();
                Self::Indicators(Indicators {
                    shares,
                    stand_in: first.map(|level| level as u32),
                    fill: fill as u32,
                })
            }
        }
    }
}

impl Indicators {
    /// A level's indicator is all zeros if the training rows lack the level, or if it stands in as baseline.
    pub fn has_column(&self, level: u32) -> bool {
        self.stand_in != Some(level) && self.shares[level as usize] > 0.0
    }
    /// Returns a cell's level after imputation, or [`NO_LEVEL`] for a level that the training rows lack.
    pub fn known(&self, code: u32) -> u32 {
        let code = if code == NO_LEVEL { self.fill } else { code };
        if self
            .shares
            .get(code as usize)
            .is_some_and(|&share| share > 0.0)
        {
            code
        } else {
            NO_LEVEL
        }
    }
}

impl Steps {
    /// If the nodes are `movable`, the first is the mean and the rest are Leja points: each is the value at which the
    /// polynomial so far is largest.
    fn learn(values: &[f64], degree: usize, movable: bool, fill: f64) -> Self {
        vectorised(
            #[inline(always)]
            || {
                let (least, greatest) = extremes(values);
                let scale = normaliser(greatest.max(-least));
                let are_whole = least.fract() == 0.0 && greatest.fract() == 0.0;
                if least < greatest && greatest - least <= ROUNDING * least.abs() && !are_whole {
                    return Self {
                        rounding: Some((least, greatest)),
                        ..Self::learn(&[least], degree, movable, fill)
                    };
                }
                if !movable {
                    return Self {
                        scale,
                        steps: vec![(0.0, 1.0); degree],
                        fill,
                        rounding: None,
                    };
                }
                let mean = (sum_of(values, |value| value * scale) / values.len() as f64)
                    .clamp(least * scale, greatest * scale);
                let mut steps = vec![(mean, normaliser((greatest - least).min(f64::MAX) * scale))];
                let values = &if degree > 1 {
                    representatives(values, least, greatest)
                } else {
                    Vec::new()
                };
                let mut sizes = vec![1.0; values.len()];
                while steps.len() < degree {
                    let (node, factor) = steps[steps.len() - 1];
                    sizes
                        .iter_mut()
                        .zip(values)
                        .for_each(|(size, value)| *size *= ((value * scale - node) * factor).abs());
                    let largest = extremes(&sizes).1;
                    let at = sizes.iter().position(|&size| size == largest).unwrap_or(0);
                    steps.push((values[at] * scale, steps[0].1 * normaliser(largest)));
                }
                Self {
                    scale,
                    steps,
                    fill,
                    rounding: None,
                }
            },
        )
    }

    /// The coefficients of 1, x, x², … in the product of the first `power` steps.
    pub fn polynomial(&self, power: usize) -> Vec<f64> {
        let mut coefficients = vec![0.0; power + 1];
        coefficients[0] = 1.0;
        for &(node, factor) in &self.steps[..power] {
            for k in (0..=power).rev() {
                let raised = if k > 0 {
                    coefficients[k - 1] * self.scale
                } else {
                    0.0
                };
                coefficients[k] = (raised
                    - if node == 0.0 {
                        0.0
                    } else {
                        node * coefficients[k]
                    })
                    * factor;
            }
        }
        coefficients
    }
}

/// Picks few enough values to choose nodes from quickly. An even sample covers the dense regions, and one value from
/// each bin of the range covers the outliers.
fn representatives(values: &[f64], least: f64, greatest: f64) -> Vec<f64> {
    const SAMPLE_SIZE: usize = 4096;
    if values.len() <= 2 * SAMPLE_SIZE {
        return values.to_vec();
    }
    let (mut by_bin, scale) = (
        vec![least; SAMPLE_SIZE + 1],
        SAMPLE_SIZE as f64 / (greatest - least),
    );
    values.iter().for_each(|&value| {
        by_bin[(((value - least) * scale) as u32 as usize).min(SAMPLE_SIZE)] = value
    });
    by_bin.extend(
        values
            .iter()
            .step_by(values.len() / SAMPLE_SIZE)
            .chain([&least, &greatest]),
    );
    by_bin
}
