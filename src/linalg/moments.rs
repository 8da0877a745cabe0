//! Means and centred cross-products can be merged and split without another look at the rows.

use super::vector::{mean, vectorised};
use super::{Matrix, Vector, columns_mut, gram, pairs, view, zeros};

#[derive(Debug, Clone)]
pub struct Moments {
    pub count: f64,
    pub mean: Vector,
    /// The scatter is Σ (x − mean)(x − mean)ᵀ. A constant column's entries are exactly 0.
    pub scatter: Matrix,
    /// Subtraction has magnified the rounding errors in `scatter` by this factor, which is 1 at best.
    pub cancellation: f64,
}

impl Moments {
    pub fn of(mut rows: Matrix) -> Self {
        let mean = Self::centre(&mut rows);
        Self {
            count: rows.nrows() as f64,
            mean,
            scatter: gram(view(&rows)),
            cancellation: 1.0,
        }
    }

    /// Subtracts each column's mean, and returns the means.
    pub fn centre(rows: &mut Matrix) -> Vector {
        let mut means = Vector::zeros(rows.ncols());
        vectorised(
            #[inline(always)]
            || {
                for (column, centre) in columns_mut(rows).zip(means.as_mut_slice()) {
                    let mean = mean(column);
                    column.iter_mut().for_each(|value| *value -= mean);
                    *centre = mean;
                }
            },
        );
        means
    }

    /// Builds the moments from the sums of the [`pair_products`](super::pair_products) of the rows less `origin`, with
    /// a last column of ones.
    pub fn from_pair_sums(origin: &Vector, sums: &[f64]) -> Self {
        let size = origin.len();
        let (products, totals) = sums.split_at(size * (size + 1) / 2);
        let count = totals[size];
        let mut scatter = zeros(size, size);
        let offsets = Vector::from_fn(size, |i, _| totals[i] / count);
        let mut cancellation = 1.0;
        for ((i, j), &sum) in pairs(size).zip(products) {
            let centred = sum - totals[i] * offsets[j];
            (scatter[(i, j)], scatter[(j, i)]) = (centred, centred);
            if i == j {
                cancellation = shrinkage(sum, centred).max(cancellation);
            }
        }
        Self {
            count,
            mean: origin + offsets,
            scatter,
            cancellation,
        }
    }

    #[must_use]
    pub fn merged(mut self, other: &Self) -> Self {
        if self.count == 0.0 {
            return other.clone();
        }
        self.add(other, 1.0);
        self
    }

    /// Returns the moments of these rows without `part` of them.
    #[must_use]
    pub fn without(&self, part: &Self) -> Self {
        let mut rest = self.clone();
        rest.add(part, -1.0);
        let worst = (0..self.mean.len())
            .map(|i| shrinkage(self.scatter[(i, i)], rest.scatter[(i, i)]))
            .fold(1.0, f64::max);
        rest.cancellation *= if rest.count > 0.0 || part.count == 0.0 {
            worst
        } else {
            f64::INFINITY
        };
        rest
    }

    /// Adds or removes rows, according to `sign`, by the update of Chan, Golub and LeVeque (1983).
    fn add(&mut self, other: &Self, sign: f64) {
        if other.count == 0.0 {
            return;
        }
        let count = self.count + sign * other.count;
        let mean_difference = &other.mean - &self.mean;
        super::vector::add_scaled(self.scatter.as_mut_slice(), sign, other.scatter.as_slice());
        self.scatter.ger(
            sign * self.count * other.count / count,
            &mean_difference,
            &mean_difference,
            1.0,
        );
        self.mean
            .axpy(sign * other.count / count, &mean_difference, 1.0);
        self.count = count;
    }
}

fn shrinkage(before: f64, after: f64) -> f64 {
    match (before > 0.0, after > 0.0) {
        (false, _) => 1.0,
        (true, true) => before / after,
        (true, false) => f64::INFINITY,
    }
}
