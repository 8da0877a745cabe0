//! This active-set solver finds the exact minimum of ½ bᵀHb − cᵀb + Σ penaltyⱼ |bⱼ|.
//!
//! It keeps the Cholesky factor of the non-zero coefficients' part of H from one problem to the next, so a whole path
//! costs little more than its last fit, and no convergence tolerance shows in the result.

use crate::linalg::vector::{add_scaled, dot, vectorised};

/// A coefficient enters only if its gradient exceeds its penalty by this share of the largest entry of c.
const GRADIENT_TOLERANCE: f64 = 1e-12;
/// Each penalty is raised by this share in the test for entry, to allow for rounding.
const PENALTY_TOLERANCE: f64 = 1e-10;
/// When a column is written as a combination of the active ones, weights up to this size count as zero.
const NEGLIGIBLE_WEIGHT: f64 = 1e-8;
/// A column depends on the active ones if its pivot is at most this share of its diagonal entry.
const MIN_PIVOT: f64 = 1e-12;

struct Active {
    index: usize,
    sign: f64,
    /// This is the coefficient's column of H.
    products: Vec<f64>,
    /// This is the coefficient's row of the Cholesky factor.
    factor: Vec<f64>,
}

pub struct ActiveSet<Columns> {
    column: Columns,
    active: Vec<Active>,
    pub coefficients: Vec<f64>,
}

impl<Columns: Fn(usize) -> Vec<f64>> ActiveSet<Columns> {
    /// Starts the solver at `start`. `column` gives a column of H, and is called only for coefficients that become
    /// non-zero.
    pub fn new(column: Columns, start: &[f64]) -> Self {
        let mut solver = Self {
            column,
            active: Vec::new(),
            coefficients: start.to_vec(),
        };
        for (index, &value) in start.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            if solver
                .admit(index, value.signum(), (solver.column)(index))
                .is_err()
            {
                solver.coefficients[index] = 0.0;
            }
        }
        solver
    }

    /// Moves the coefficients to the minimum. Returns false if rounding kept the solver from converging.
    pub fn minimise(&mut self, linear: &[f64], penalty: impl Fn(usize) -> f64) -> bool {
        let tolerance = GRADIENT_TOLERANCE
            * linear
                .iter()
                .fold(0.0, |largest: f64, value| largest.max(value.abs()));
        vectorised(
            #[inline(always)]
            || {
                for _ in 0..100 + 20 * linear.len() {
                    let right = self
                        .active
                        .iter()
                        .map(|active| linear[active.index] - penalty(active.index) * active.sign)
                        .collect();
                    let goal = self.back_substitute(self.forward_substitute(right));
                    let direction: Vec<f64> = goal
                        .iter()
                        .zip(&self.active)
                        .map(|(goal, active)| goal - self.coefficients[active.index])
                        .collect();
                    if self.advance(&direction, 1.0, &penalty) < 1.0 {
                        continue;
                    }
                    let mut negative_gradient = linear.to_vec();
                    for active in &self.active {
                        add_scaled(
                            &mut negative_gradient,
                            -self.coefficients[active.index],
                            &active.products,
                        );
                    }
                    self.active
                        .iter()
                        .for_each(|active| negative_gradient[active.index] = 0.0);
                    let excess =
                        negative_gradient
                            .iter()
                            .enumerate()
                            .map(|(index, negative_gradient)| {
                                (
                                    index,
                                    negative_gradient.abs()
                                        - penalty(index) * (1.0 + PENALTY_TOLERANCE),
                                )
                            });
                    match excess
                        .filter(|&(_, excess)| excess > tolerance)
                        .min_by(|a, b| b.1.total_cmp(&a.1))
                    {
                        None => return true,
                        Some((index, _))
                            if !self.enter(index, negative_gradient[index].signum(), &penalty) =>
                        {
                            return false;
                        }
                        Some(_) => {}
                    }
                }
                false
            },
        )
    }

    /// Adds a coefficient. If its column is a combination of the active ones, it takes over from one of them,
    /// along the direction that leaves the fit as it is.
    fn enter(&mut self, index: usize, sign: f64, penalty: &impl Fn(usize) -> f64) -> bool {
        let Err((products, row)) = self.admit(index, sign, (self.column)(index)) else {
            return true;
        };
        let direction: Vec<f64> = self
            .back_substitute(row)
            .into_iter()
            .map(|weight| {
                if weight.abs() > NEGLIGIBLE_WEIGHT {
                    -sign * weight
                } else {
                    0.0
                }
            })
            .collect();
        let step = self.advance(&direction, f64::INFINITY, penalty);
        let entered = step.is_finite() && self.admit(index, sign, products).is_ok();
        self.coefficients[index] = if entered { sign * step } else { 0.0 };
        entered
    }

    /// Extends the Cholesky factor by one coefficient. If its column depends on the active ones, the error returns the
    /// column and the row that it would have had in the factor.
    fn admit(
        &mut self,
        index: usize,
        sign: f64,
        products: Vec<f64>,
    ) -> Result<(), (Vec<f64>, Vec<f64>)> {
        let mut factor = self.forward_substitute(
            self.active
                .iter()
                .map(|active| products[active.index])
                .collect(),
        );
        let pivot = products[index] - dot(&factor, &factor);
        if pivot <= MIN_PIVOT * products[index] {
            return Err((products, factor));
        }
        factor.push(pivot.sqrt());
        self.active.push(Active {
            index,
            sign,
            products,
            factor,
        });
        Ok(())
    }

    /// Steps along `direction`, by `max_step` or until a penalised coefficient reaches zero and leaves. Returns the step.
    #[inline(always)]
    fn advance(
        &mut self,
        direction: &[f64],
        max_step: f64,
        penalty: &impl Fn(usize) -> f64,
    ) -> f64 {
        let shrinking =
            self.active
                .iter()
                .zip(direction)
                .enumerate()
                .filter(|(_, (active, change))| {
                    active.sign * **change < 0.0 && penalty(active.index) > 0.0
                });
        let first = shrinking
            .map(|(position, (active, change))| {
                (position, -self.coefficients[active.index] / change)
            })
            .filter(|&(_, step)| step < max_step)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let step = first.map_or(max_step, |(_, step)| step);
        if step.is_finite() {
            self.active
                .iter()
                .zip(direction)
                .for_each(|(active, change)| self.coefficients[active.index] += step * change);
        }
        if let Some((position, _)) = first {
            self.remove(position);
        }
        step
    }

    /// Removes an active coefficient, and makes the factor triangular again by Givens rotations.
    fn remove(&mut self, position: usize) {
        self.coefficients[self.active.remove(position).index] = 0.0;
        for row in position..self.active.len() {
            let (a, b) = (
                self.active[row].factor[row],
                self.active[row].factor[row + 1],
            );
            let length = a.hypot(b);
            for Active { factor, .. } in &mut self.active[row..] {
                (factor[row], factor[row + 1]) = (
                    (a * factor[row] + b * factor[row + 1]) / length,
                    (a * factor[row + 1] - b * factor[row]) / length,
                );
            }
            self.active[row].factor.pop();
        }
    }

    #[inline(always)]
    fn forward_substitute(&self, mut right: Vec<f64>) -> Vec<f64> {
        for (row, Active { factor, .. }) in self.active.iter().enumerate() {
            right[row] = (right[row] - dot(&factor[..row], &right)) / factor[row];
        }
        right
    }

    #[inline(always)]
    fn back_substitute(&self, mut right: Vec<f64>) -> Vec<f64> {
        for (row, Active { factor, .. }) in self.active.iter().enumerate().rev() {
            right[row] /= factor[row];
            let solved = right[row];
            add_scaled(&mut right, -solved, &factor[..row]);
        }
        right
    }
}
