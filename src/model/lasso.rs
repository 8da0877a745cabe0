//! An exact active-set solver for ½ bᵀHb − cᵀb + Σ penaltyⱼ |bⱼ|.
//!
//! It keeps the Cholesky factor of the non-zero coefficients' part of H from one problem to the next, so a whole path
//! costs little more than its last fit, and no convergence tolerance shows in the result.

use crate::linalg::vector::{add_scaled, dot, vectorised};

struct Active {
    index: usize,
    sign: f64,
    /// Its column of H.
    products: Vec<f64>,
    /// Its row of the Cholesky factor.
    factor: Vec<f64>,
}

pub struct ActiveSet<'a> {
    column: &'a dyn Fn(usize) -> Vec<f64>,
    active: Vec<Active>,
    pub coefficients: Vec<f64>,
}

impl<'a> ActiveSet<'a> {
    /// `column` gives a column of H; only those of coefficients that become non-zero are asked for.
    pub fn new(column: &'a dyn Fn(usize) -> Vec<f64>, start: &[f64]) -> Self {
        let mut solver = Self {
            column,
            active: Vec::new(),
            coefficients: start.to_vec(),
        };
        for (index, &value) in start.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            if solver.admit(index, value.signum(), column(index)).is_err() {
                solver.coefficients[index] = 0.0;
            }
        }
        solver
    }

    /// Moves the coefficients to the minimum. False if rounding kept it from settling.
    pub fn minimise(&mut self, linear: &[f64], penalty: impl Fn(usize) -> f64) -> bool {
        let tolerance = 1e-12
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
                    let goal = self.backward(self.forward(right));
                    let direction: Vec<f64> = goal
                        .iter()
                        .zip(&self.active)
                        .map(|(goal, active)| goal - self.coefficients[active.index])
                        .collect();
                    if self.advance(&direction, 1.0, &penalty) < 1.0 {
                        continue;
                    }
                    let mut pull = linear.to_vec();
                    for active in &self.active {
                        add_scaled(
                            &mut pull,
                            -self.coefficients[active.index],
                            &active.products,
                        );
                    }
                    self.active
                        .iter()
                        .for_each(|active| pull[active.index] = 0.0);
                    let excess = pull
                        .iter()
                        .enumerate()
                        .map(|(index, pull)| (index, pull.abs() - penalty(index) * (1.0 + 1e-10)));
                    match excess
                        .filter(|&(_, excess)| excess > tolerance)
                        .min_by(|a, b| b.1.total_cmp(&a.1))
                    {
                        None => return true,
                        Some((index, _)) if !self.enter(index, pull[index].signum(), &penalty) => {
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
            .backward(row)
            .into_iter()
            .map(|weight| {
                if weight.abs() > 1e-8 {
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

    /// Extends the factor, or hands back the column and its would-be row.
    fn admit(
        &mut self,
        index: usize,
        sign: f64,
        products: Vec<f64>,
    ) -> Result<(), (Vec<f64>, Vec<f64>)> {
        let mut factor = self.forward(
            self.active
                .iter()
                .map(|active| products[active.index])
                .collect(),
        );
        let left = products[index] - dot(&factor, &factor);
        if left <= 1e-12 * products[index] {
            return Err((products, factor));
        }
        factor.push(left.sqrt());
        self.active.push(Active {
            index,
            sign,
            products,
            factor,
        });
        Ok(())
    }

    /// Steps along `direction`, by `most` or until a penalised coefficient reaches zero and leaves. Returns the step.
    #[inline(always)]
    fn advance(&mut self, direction: &[f64], most: f64, penalty: &impl Fn(usize) -> f64) -> f64 {
        let shrinking =
            self.active
                .iter()
                .zip(direction)
                .enumerate()
                .filter(|(_, (active, change))| {
                    active.sign * **change < 0.0 && penalty(active.index) > 0.0
                });
        let first = shrinking
            .map(|(place, (active, change))| (place, -self.coefficients[active.index] / change))
            .filter(|&(_, step)| step < most)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let step = first.map_or(most, |(_, step)| step);
        if step.is_finite() {
            self.active
                .iter()
                .zip(direction)
                .for_each(|(active, change)| self.coefficients[active.index] += step * change);
        }
        if let Some((place, _)) = first {
            self.remove(place);
        }
        step
    }

    /// Givens rotations make the factor triangular again.
    fn remove(&mut self, place: usize) {
        self.coefficients[self.active.remove(place).index] = 0.0;
        for row in place..self.active.len() {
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
    fn forward(&self, mut right: Vec<f64>) -> Vec<f64> {
        for (row, Active { factor, .. }) in self.active.iter().enumerate() {
            right[row] = (right[row] - dot(&factor[..row], &right)) / factor[row];
        }
        right
    }

    #[inline(always)]
    fn backward(&self, mut right: Vec<f64>) -> Vec<f64> {
        for (row, Active { factor, .. }) in self.active.iter().enumerate().rev() {
            right[row] /= factor[row];
            let solved = right[row];
            add_scaled(&mut right, -solved, &factor[..row]);
        }
        right
    }
}
