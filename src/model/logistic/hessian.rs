//! Computes the Hessian of the multinomial log loss on a block of rows.

use crate::linalg::{self, Matrix, column, column_mut, view};

/// Pairs of classes are multiplied by pairs of columns if there are at least this many free classes.
const LEAST_PAIRED_CLASSES: usize = 4;
/// With more columns than this, their pairs would outgrow the cache.
const MOST_PAIRED_COLUMNS: usize = 40;

/// Returns the Hessian of one block. `weighted` multiplies a value for each row by that row's weight.
#[inline(always)]
pub fn block_hessian(
    design: &Matrix,
    fitted: &Matrix,
    complement: &Matrix,
    weighted: impl Fn(&mut [f64]),
) -> Matrix {
    let (height, width, free) = (fitted.nrows(), design.ncols(), fitted.ncols());
    if free >= LEAST_PAIRED_CLASSES && width <= MOST_PAIRED_COLUMNS {
        return from_pairs(design, fitted, complement, weighted);
    }
    // Between classes the weight is −pₖpₗ, and within one pₖ(1 − pₖ).
    let mut hessian = linalg::zeros(width * free, width * free);
    let mut factors = vec![0.0; height];
    let mut scaled = |class: usize, others: &Matrix| {
        factors
            .iter_mut()
            .zip(column(fitted, class).iter().zip(column(others, class)))
            .for_each(|(out, (a, b))| *out = a * b);
        weighted(&mut factors);
        linalg::scaled_by_roots(design, &mut factors)
    };
    if free > 1 {
        hessian -= linalg::gram(view(&linalg::beside(
            (0..free).map(|class| scaled(class, fitted)).collect(),
        )));
    }
    for class in 0..free {
        hessian
            .view_mut((class * width, class * width), (width, width))
            .copy_from(&linalg::gram(view(&scaled(class, complement))));
    }
    hessian
}

/// The Hessian is symmetric in the classes and in the columns alike, so one product of their pairs holds all of it.
#[inline(always)]
fn from_pairs(
    design: &Matrix,
    fitted: &Matrix,
    complement: &Matrix,
    weighted: impl Fn(&mut [f64]),
) -> Matrix {
    let (width, free) = (design.ncols(), fitted.ncols());
    let mut factors = linalg::zeros(fitted.nrows(), free * (free + 1) / 2);
    for (out, (k, l)) in linalg::columns_mut(&mut factors).zip(linalg::pairs(free)) {
        let (others, sign) = if k == l {
            (complement, 1.0)
        } else {
            (fitted, -1.0)
        };
        for ((out, a), b) in out.iter_mut().zip(column(fitted, k)).zip(column(others, l)) {
            *out = sign * a * b;
        }
        weighted(out);
    }
    let sums = linalg::cross(view(&linalg::pair_products(design)), view(&factors));
    let pair = |a: usize, b: usize| a.max(b) * (a.max(b) + 1) / 2 + a.min(b);
    let mut hessian = linalg::zeros(width * free, width * free);
    for j in 0..width {
        let positions: Vec<usize> = (0..width).map(|i| pair(i, j)).collect();
        for l in 0..free {
            for (k, out) in column_mut(&mut hessian, l * width + j)
                .chunks_exact_mut(width)
                .enumerate()
            {
                let sums = column(&sums, pair(k, l));
                for (out, &position) in out.iter_mut().zip(&positions) {
                    *out = sums[position];
                }
            }
        }
    }
    hessian
}
