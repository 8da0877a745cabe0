//! Steps to the minimum of a penalised quadratic approximation whose Hessian is dense.

use crate::linalg::vector::dot;
use crate::linalg::{self, Basis, Matrix, view, view_of};
use crate::model::conjugate::Quadratic;
use crate::model::lasso::ActiveSet;
use crate::model::penalised::Penalty;

/// With more non-zero coefficients than this, conjugate gradients are quicker than factorising for each λ.
const MOST_FACTORISED: usize = 200;
/// Conjugate gradients shrink the squared gradient by this factor in each step.
const FORCING: f64 = 1e-6;
/// At least this share of a step is taken to remain, since the Hessian may have aged since the ratio was measured.
const LEAST_REMAINING_SHARE: f64 = 0.03;

/// Holds the Hessian of the loss plus the penalty, at one strength.
pub struct Curvature {
    hessian: Matrix,
    absolute: Vec<f64>,
    squared: Vec<f64>,
    /// The Hessian is factorised here if there is no absolute penalty.
    basis: Option<Basis>,
}

/// Takes the steps of one fit, and keeps the lasso's factorisation between them.
pub struct Stepper<'a> {
    curvature: &'a Curvature,
    active_set: Option<ActiveSet<'a>>,
}

pub struct Step {
    pub changes: Vec<f64>,
    /// The step's length is measured in the Hessian's metric.
    pub length: f64,
    /// The loss's negative gradient is expected to be this after the step.
    pub next_gradient: Vec<f64>,
}

impl Curvature {
    /// Each class has `width` coefficients, of which the last is its intercept.
    pub fn new(of_loss: &Matrix, width: usize, penalty: Penalty, strength: f64) -> Self {
        let is_slope = |index: usize| !(index + 1).is_multiple_of(width);
        let penalties = |share: f64| {
            (0..of_loss.nrows())
                .map(|index| share * strength * f64::from(is_slope(index)))
                .collect::<Vec<_>>()
        };
        let (mut hessian, squared) = (of_loss.clone(), penalties(penalty.l2_share()));
        for (index, penalty) in squared.iter().enumerate() {
            hessian[(index, index)] += penalty;
        }
        // With every class free, adding one number to all the intercepts changes nothing, so such steps get curvature.
        let intercepts: Vec<usize> = (width - 1..hessian.nrows()).step_by(width).collect();
        if intercepts.len() > 1 {
            let typical = intercepts
                .iter()
                .map(|&index| hessian[(index, index)])
                .sum::<f64>()
                / intercepts.len() as f64;
            for &a in &intercepts {
                for &b in &intercepts {
                    hessian[(a, b)] += typical;
                }
            }
        }
        Self {
            basis: (penalty == Penalty::Ridge).then(|| Basis::new(&hessian, hessian.nrows())),
            absolute: penalties(penalty.l1_share()),
            squared,
            hessian,
        }
    }

    pub fn penalty_of(&self, coefficients: &[f64]) -> f64 {
        let terms = coefficients.iter().zip(&self.absolute).zip(&self.squared);
        terms
            .map(|((value, absolute), squared)| {
                absolute * value.abs() + 0.5 * squared * value * value
            })
            .sum()
    }

    /// Starts from a solution whose non-zero coefficients are likely to stay so.
    pub fn stepper(&self, start: &[f64]) -> Stepper<'_> {
        let is_small = start.iter().filter(|&&value| value != 0.0).count() <= MOST_FACTORISED;

        Stepper {
            curvature: self,
            active_set: (self.basis.is_none() && is_small)
                .then(|| ActiveSet::new(&self.hessian, start)),
        }
    }

    fn times(&self, values: &[f64]) -> Vec<f64> {
        linalg::product(view(&self.hessian), view_of(values, values.len(), 1))
            .data
            .into()
    }
}

impl Stepper<'_> {
    /// Steps from `point`, where the loss has this negative gradient.
    pub fn step(&mut self, point: &[f64], negative_gradient: &[f64]) -> Step {
        let Curvature {
            hessian,
            absolute,
            squared,
            basis,
        } = self.curvature;
        let indices = || 0..point.len();
        let descent: Vec<f64> = indices()
            .map(|j| negative_gradient[j] - squared[j] * point[j])
            .collect();
        let changes = match (basis, &mut self.active_set) {
            (Some(basis), _) => basis.solve(&descent),
            (None, Some(active_set)) => {
                let mut linear = self.curvature.times(point);
                linalg::vector::add_scaled(&mut linear, 1.0, &descent);
                active_set.minimise(&linear, |index| absolute[index]);
                indices()
                    .map(|j| active_set.coefficients[j] - point[j])
                    .collect()
            }
            (None, None) => {
                let quadratic = Quadratic {
                    times: &|values| self.curvature.times(values),
                    inverse_diagonal: &indices()
                        .map(|j| hessian[(j, j)].max(f64::MIN_POSITIVE).recip())
                        .collect::<Vec<_>>(),
                    penalties: absolute,
                };
                quadratic.step(point, &descent, |size| FORCING * size).0
            }
        };
        let curved = self.curvature.times(&changes);
        Step {
            length: dot(&curved, &changes).abs().sqrt(),
            next_gradient: indices()
                .map(|j| negative_gradient[j] - curved[j] + squared[j] * changes[j])
                .collect(),
            changes,
        }
    }

    /// Takes a step from extrapolated coefficients, which are followed by their extrapolated gradient. It needs no pass
    /// over the rows, and finds the coefficients that enter or leave, which extrapolation alone cannot.
    pub fn guess(&mut self, extrapolated: &[f64]) -> Vec<f64> {
        let (point, negative_gradient) = extrapolated.split_at(extrapolated.len() / 2);
        let changes = self.step(point, negative_gradient).changes;
        point
            .iter()
            .zip(changes)
            .map(|(value, change)| value + change)
            .collect()
    }
}

/// Estimates the distance that is left after a step, if steps shrink by `ratio`. A ratio of 0 is one that is unknown.
pub fn remaining(length: f64, ratio: f64) -> f64 {
    length
        * if ratio > 0.0 {
            (3.0 * ratio).clamp(LEAST_REMAINING_SHARE, 1.0)
        } else {
            1.0
        }
}
