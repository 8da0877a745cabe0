//! Minimises a quadratic plus an absolute penalty by conjugate gradients, which need only products with the Hessian.
//!
//! While no coefficient changes its sign, the objective is quadratic. The iteration starts again whenever a coefficient
//! reaches zero, or when those held at zero have more to gain than the others (Dostál and Schöberl 2005).

use crate::linalg::vector::{add_scaled, dot, vectorised};

/// The iteration takes at most this many steps, and this many more for each coefficient.
const MOST_STEPS: (usize, usize) = (200, 4);

pub struct Quadratic<'a> {
    /// This multiplies a vector by the Hessian.
    pub times: &'a dyn Fn(&[f64]) -> Vec<f64>,
    /// The inverse of the Hessian's diagonal is the preconditioner.
    pub inverse_diagonal: &'a [f64],
    /// Each coefficient's absolute value costs this much.
    pub penalties: &'a [f64],
}

struct Iterate {
    point: Vec<f64>,
    /// This is the negative gradient of the quadratic part.
    descent: Vec<f64>,
}

impl Quadratic<'_> {
    /// Returns the step from `start` to the minimum, and the Hessian times that step. `descent` is the quadratic's
    /// negative gradient at `start`. Given the squared length of the first preconditioned gradient, `goal` says how
    /// small the last must be.
    pub fn step(
        &self,
        start: &[f64],
        descent: &[f64],
        goal: impl Fn(f64) -> f64,
    ) -> (Vec<f64>, Vec<f64>) {
        let mut at = Iterate {
            point: start.to_vec(),
            descent: descent.to_vec(),
        };
        let (mut steps_left, mut enough) = (MOST_STEPS.0 + MOST_STEPS.1 * start.len(), None);
        vectorised(
            #[inline(always)]
            || {
                while steps_left > 0 {
                    let signs = self.signs(&at);
                    let (direction, size, _) = self.gradient(&at, &signs);
                    let enough = *enough.get_or_insert_with(|| goal(size));
                    if size <= enough || !size.is_finite() {
                        break;
                    }
                    steps_left =
                        self.descend(&mut at, &signs, (direction, size), enough, steps_left);
                }
            },
        );
        let difference = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect();
        (
            difference(&at.point, start),
            difference(descent, &at.descent),
        )
    }

    /// Returns the sign that each coefficient has or would gain by taking, or 0 for one that is held at zero.
    #[inline(always)]
    fn signs(&self, at: &Iterate) -> Vec<f64> {
        let sign = |((&value, &descent), &penalty): ((&f64, &f64), &f64)| match value {
            0.0 if descent.abs() < penalty => 0.0,
            0.0 => descent.signum(),
            _ => value.signum(),
        };
        at.point
            .iter()
            .zip(&at.descent)
            .zip(self.penalties)
            .map(sign)
            .collect()
    }

    /// Returns the preconditioned negative gradient of the free coefficients and its squared length, and the squared
    /// length of the part by which the held ones exceed their penalties.
    #[inline(always)]
    fn gradient(&self, at: &Iterate, signs: &[f64]) -> (Vec<f64>, f64, f64) {
        let count = signs.len();
        let (descents, penalties, inverses) = (
            &at.descent[..count],
            &self.penalties[..count],
            &self.inverse_diagonal[..count],
        );
        let [mut free, mut held, mut direction, mut scaled] = [(); 4].map(|()| vec![0.0; count]);
        for j in 0..count {
            let excess = descents[j].abs() - penalties[j];
            free[j] = (descents[j] - penalties[j] * signs[j]) * signs[j].abs();
            held[j] = if excess > 0.0 { excess } else { 0.0 } * (1.0 - signs[j].abs());
            (direction[j], scaled[j]) = (free[j] * inverses[j], held[j] * inverses[j]);
        }
        let size = dot(&free, &direction);
        (direction, size, dot(&held, &scaled))
    }

    /// Runs conjugate gradients while the signs hold. Returns how many steps are left.
    #[inline(always)]
    fn descend(
        &self,
        at: &mut Iterate,
        signs: &[f64],
        (mut direction, mut size): (Vec<f64>, f64),
        enough: f64,
        steps: usize,
    ) -> usize {
        for steps_left in (0..steps).rev() {
            let curved = (self.times)(&direction);
            let length = size / dot(&direction, &curved).max(0.0);
            let mut limit = f64::INFINITY;
            for (((value, change), sign), penalty) in at
                .point
                .iter()
                .zip(&direction)
                .zip(signs)
                .zip(self.penalties)
            {
                if (value + length.min(f64::MAX) * change) * sign * penalty < 0.0 {
                    limit = limit.min(-value / change);
                }
            }
            if limit.is_finite() {
                self.cross_zero(at, signs, (&direction, &curved), size, [limit, length]);
                return steps_left;
            } else if !length.is_finite() {
                return 0;
            }
            add_scaled(&mut at.point, length, &direction);
            add_scaled(&mut at.descent, -length, &curved);
            let (mut next, next_size, held_size) = self.gradient(at, signs);
            if next_size <= enough || next_size < held_size {
                return steps_left;
            }
            add_scaled(&mut next, next_size / size, &direction);
            (direction, size) = (next, next_size);
        }
        0
    }

    /// Takes the whole step and puts back at zero all that crossed it, unless stopping at the first crossing gains more.
    #[inline(always)]
    fn cross_zero(
        &self,
        at: &mut Iterate,
        signs: &[f64],
        (direction, curved): (&[f64], &[f64]),
        size: f64,
        [limit, length]: [f64; 2],
    ) {
        let projected = |length: f64| {
            let of_coefficient = |j: usize| {
                let crosses = direction[j] * signs[j] * self.penalties[j] < 0.0
                    && -at.point[j] / direction[j] <= length;
                if crosses {
                    -at.point[j]
                } else {
                    length * direction[j]
                }
            };
            (0..signs.len()).map(of_coefficient).collect::<Vec<f64>>()
        };
        let (mut step, mut curved_step) = (
            projected(limit),
            curved.iter().map(|value| limit * value).collect::<Vec<_>>(),
        );
        if length.is_finite() {
            let whole = projected(length);
            let curved_whole = (self.times)(&whole);
            let slope = |j: usize| whole[j] * (at.descent[j] - self.penalties[j] * signs[j]);
            let gain = (0..signs.len()).map(slope).sum::<f64>() - 0.5 * dot(&whole, &curved_whole);
            if gain > limit * size * (1.0 - 0.5 * limit / length) {
                (step, curved_step) = (whole, curved_whole);
            }
        }
        add_scaled(&mut at.point, 1.0, &step);
        add_scaled(&mut at.descent, -1.0, &curved_step);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::linalg::{self, Matrix, column, view, view_of};
    use crate::model::lasso::ActiveSet;
    use crate::random::{Purpose, stream};

    #[test]
    fn it_finds_the_minimum_of_the_exact_active_set_solver() {
        for (index, rows) in [20, 40, 200].into_iter().enumerate() {
            let stream = &mut stream(1, Purpose::Noise, index);
            let design = Matrix::from_fn(rows, 41, |_, _| stream.random::<f64>() - 0.3);
            let gram = linalg::gram(view(&design));
            let (hessian, linear) = (
                gram.view((0, 0), (40, 40)).into_owned(),
                &column(&gram, 40)[..40],
            );
            let mut exact = ActiveSet::new(&hessian, &[0.0; 40]);
            exact.minimise(linear, |_| 0.05);
            let quadratic = Quadratic {
                times: &|values| {
                    linalg::product(view(&hessian), view_of(values, 40, 1))
                        .data
                        .into()
                },
                inverse_diagonal: &(0..40).map(|j| hessian[(j, j)].recip()).collect::<Vec<_>>(),
                penalties: &[0.05; 40],
            };
            let (found, _) = quadratic.step(&[0.0; 40], linear, |_| 1e-26);
            for (found, exact) in found.iter().zip(&exact.coefficients) {
                assert!(
                    (found - exact).abs() < 1e-9,
                    "{rows} rows: {found} is not {exact}"
                );
            }
        }
    }
}
