//! This active-set solver finds the exact minimum of ½ bᵀHb − cᵀb + Σ penaltyⱼ |bⱼ|.
//!
//! It keeps the Cholesky factor of the non-zero coefficients' part of H from one problem to the next, so a whole path
//! costs little more than its last fit, and no convergence tolerance shows in the result.

use crate::linalg::vector::{add_scaled, dot, vectorised};
use crate::linalg::{Matrix, column};

/// A search of all the coefficients leaves a short list of this many, which is used up before the next search.
const SHORT_LIST: usize = 64;
/// With no more coefficients than this, each search takes in all of them.
const FEW_COEFFICIENTS: usize = 8 * SHORT_LIST;
/// A coefficient enters only if its gradient exceeds its penalty by this share of the largest entry of c.
const GRADIENT_TOLERANCE: f64 = 1e-12;
/// Each penalty is raised by this share in the test for entry, to allow for rounding.
const PENALTY_TOLERANCE: f64 = 1e-10;
/// When a column is written as a combination of the active ones, weights up to this size count as zero.
const NEGLIGIBLE_WEIGHT: f64 = 1e-8;
/// A column depends on the active ones if its pivot is at most this share of its diagonal entry.
const MIN_PIVOT: f64 = 1e-12;

/// The solver sees H only through its products, so H need not be formed.
pub trait Hessian: Sync {
    /// Multiplies H by a vector, given the index and value of each non-zero entry. Returns the `wanted` entries.
    fn times(&self, terms: &[(usize, f64)], wanted: &[usize]) -> Vec<f64>;
}

impl Hessian for Matrix {
    fn times(&self, terms: &[(usize, f64)], wanted: &[usize]) -> Vec<f64> {
        let product = combination(self, terms);
        wanted.iter().map(|&index| product[index]).collect()
    }
}

/// This stands for ZᵀZ, where Z is a design with more columns than rows.
pub struct CrossProducts<'a>(pub &'a Matrix);

impl Hessian for CrossProducts<'_> {
    fn times(&self, terms: &[(usize, f64)], wanted: &[usize]) -> Vec<f64> {
        let (fitted, mut products) = (combination(self.0, terms), vec![0.0; wanted.len()]);
        vectorised(
            #[inline(always)]
            || {
                for (product, &index) in products.iter_mut().zip(wanted) {
                    *product = dot(column(self.0, index), &fitted);
                }
            },
        );
        products
    }
}

/// Sums the listed columns, each times its factor.
fn combination(matrix: &Matrix, terms: &[(usize, f64)]) -> Vec<f64> {
    let mut sum = vec![0.0; matrix.nrows()];
    vectorised(
        #[inline(always)]
        || {
            for &(index, factor) in terms {
                add_scaled(&mut sum, factor, column(matrix, index));
            }
        },
    );
    sum
}

struct Active {
    index: usize,
    sign: f64,
    /// This is the coefficient's row of the Cholesky factor.
    factor: Vec<f64>,
}

/// This describes a coefficient that is zero.
#[derive(Clone, Copy)]
struct Inactive {
    index: usize,
    /// The objective falls if the coefficient takes this sign, provided that `excess` is positive.
    sign: f64,
    /// The gradient exceeds the penalty by this much.
    excess: f64,
}

pub struct ActiveSet<'a> {
    hessian: &'a dyn Hessian,
    ridge: f64,
    active: Vec<Active>,
    /// These inactive coefficients were the nearest to entering at the last search of them all.
    short_list: Vec<usize>,
    pub coefficients: Vec<f64>,
}

impl<'a> ActiveSet<'a> {
    /// Starts the solver at `start`.
    pub fn new(hessian: &'a dyn Hessian, start: &[f64]) -> Self {
        Self::with_ridge(hessian, 0.0, start)
    }

    /// Works like [`Self::new`], with `ridge` added to the diagonal of H.
    pub fn with_ridge(hessian: &'a dyn Hessian, ridge: f64, start: &[f64]) -> Self {
        let mut solver = Self {
            hessian,
            ridge,
            active: Vec::new(),
            short_list: Vec::new(),
            coefficients: start.to_vec(),
        };
        for (index, &value) in start.iter().enumerate().filter(|(_, value)| **value != 0.0) {
            if solver.admit(index, value.signum()).is_err() {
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
                    let Some(Inactive { index, sign, .. }) =
                        self.next_to_enter(linear, &penalty, tolerance)
                    else {
                        return true;
                    };
                    if !self.enter(index, sign, &penalty) {
                        return false;
                    }
                }
                false
            },
        )
    }

    /// Picks a coefficient whose gradient exceeds its penalty by more than `tolerance`, if there is any.
    fn next_to_enter(
        &mut self,
        linear: &[f64],
        penalty: &impl Fn(usize) -> f64,
        tolerance: f64,
    ) -> Option<Inactive> {
        let nearest_first =
            |a: &Inactive, b: &Inactive| b.excess.total_cmp(&a.excess).then(a.index.cmp(&b.index));
        let worst = |listed: &[Inactive]| {
            let exceeding = listed.iter().filter(|inactive| inactive.excess > tolerance);
            exceeding.copied().min_by(nearest_first)
        };
        let entering = worst(&self.inactive(&self.short_list, linear, penalty)).or_else(|| {
            let mut all = self.inactive(&self.inactive_indices(), linear, penalty);
            if all.len() > FEW_COEFFICIENTS {
                all.select_nth_unstable_by(SHORT_LIST, nearest_first);
                self.short_list = all[..SHORT_LIST]
                    .iter()
                    .map(|inactive| inactive.index)
                    .collect();
            }
            worst(&all)
        })?;
        self.short_list.retain(|&index| index != entering.index);
        Some(entering)
    }

    fn inactive_indices(&self) -> Vec<usize> {
        let mut is_active = vec![false; self.coefficients.len()];
        for active in &self.active {
            is_active[active.index] = true;
        }
        (0..is_active.len())
            .filter(|&index| !is_active[index])
            .collect()
    }

    /// Measures how near each of the listed coefficients is to entering.
    fn inactive(
        &self,
        indices: &[usize],
        linear: &[f64],
        penalty: &impl Fn(usize) -> f64,
    ) -> Vec<Inactive> {
        if indices.is_empty() {
            return Vec::new();
        }
        let term = |active: &Active| (active.index, self.coefficients[active.index]);
        let terms: Vec<_> = self.active.iter().map(term).collect();
        let measured = |(&index, product): (&usize, f64)| {
            let negative_gradient = linear[index] - product;
            Inactive {
                index,
                sign: negative_gradient.signum(),
                excess: negative_gradient.abs() - penalty(index) * (1.0 + PENALTY_TOLERANCE),
            }
        };
        indices
            .iter()
            .zip(self.hessian.times(&terms, indices))
            .map(measured)
            .collect()
    }

    /// Adds a coefficient. If its column is a combination of the active ones, it takes over from one of them,
    /// along the direction that leaves the fit as it is.
    fn enter(&mut self, index: usize, sign: f64, penalty: &impl Fn(usize) -> f64) -> bool {
        let Err(row) = self.admit(index, sign) else {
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
        let entered = step.is_finite() && self.admit(index, sign).is_ok();
        self.coefficients[index] = if entered { sign * step } else { 0.0 };
        entered
    }

    /// Extends the Cholesky factor by one coefficient. If its column depends on the active ones, the error is the row
    /// that it would have had in the factor.
    fn admit(&mut self, index: usize, sign: f64) -> Result<(), Vec<f64>> {
        let wanted: Vec<usize> = self
            .active
            .iter()
            .map(|active| active.index)
            .chain([index])
            .collect();
        let products = self.hessian.times(&[(index, 1.0)], &wanted);
        let (size, diagonal) = (self.active.len(), products[self.active.len()] + self.ridge);
        let mut factor = vectorised(
            #[inline(always)]
            || self.forward_substitute(products[..size].to_vec()),
        );
        let pivot = diagonal - dot(&factor, &factor);
        if pivot <= MIN_PIVOT * diagonal {
            return Err(factor);
        }
        factor.push(pivot.sqrt());
        self.active.push(Active {
            index,
            sign,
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

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::linalg::{self, view, view_of};
    use crate::random::{Purpose, stream};

    /// The Karush-Kuhn-Tucker conditions hold at the minimum and nowhere else.
    #[test]
    fn a_wide_path_meets_the_conditions_for_a_minimum() {
        let (stream, width) = (&mut stream(1, Purpose::Noise, 0), 3 * FEW_COEFFICIENTS);
        let design = Matrix::from_fn(90, width, |_, _| stream.random::<f64>() - 0.45);
        let target = Matrix::from_fn(90, 1, |_, _| stream.random::<f64>() - 0.5);
        let linear = linalg::cross(view(&design), view(&target));
        let hessian = CrossProducts(&design);
        let mut solver = ActiveSet::new(&hessian, &vec![0.0; width]);
        for penalty in [2.0, 1.9, 0.5, 1e-4] {
            assert!(solver.minimise(linear.as_slice(), |_| penalty));
            let fitted = linalg::product(view(&design), view_of(&solver.coefficients, width, 1));
            let gradient = linalg::cross(view(&design), view(&(&target - fitted)));
            for (gradient, &value) in gradient.iter().zip(&solver.coefficients) {
                let excess = match value {
                    0.0 => gradient.abs() - penalty,
                    _ => (gradient - penalty * value.signum()).abs(),
                };
                assert!(excess < 1e-9, "{excess} at a penalty of {penalty}");
            }
        }
    }
}
