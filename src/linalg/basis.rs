//! This module runs Gram-Schmidt on cross-products. It builds the inverse of a Cholesky factor column by column, so
//! that a column that depends on earlier ones is the one left out.

use super::vector::{add_scaled, dot, sum_pairs, vectorised};
use super::{Matrix, column, columns_mut, view, view_mut, zeros};

/// From this many columns on, a blocked Cholesky factorisation is tried first.
const BLOCKED_SIZE: usize = 96;
/// A residual sum of squares may be wrong by this share of the terms that cancelled.
const ROUNDING_SHARE: f64 = 1e-13;
/// A column is kept if its residual sum of squares exceeds this share of the terms that cancelled.
const KEPT_SHARE: f64 = 1e-11;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    Kept,
    /// The column is zero, or is proven to be a combination of earlier columns.
    Dropped,
    /// The column is so near a combination of earlier ones that only the rows, not their cross-products, can tell.
    Doubtful,
}

#[derive(Debug, Clone)]
pub struct Basis {
    /// The transform T is upper triangular. The kept columns of XT are orthonormal, and the first j span what the first
    /// j of X do. A dropped column is zero; a doubtful one gives its residual on the kept ones.
    pub transform: Matrix,
    pub standing: Vec<Standing>,
    /// Rounding errors grow by this factor, which is roughly the condition number of the kept columns' scaled
    /// cross-products. It is infinite if a column is doubtful.
    pub inflation: f64,
}

impl Basis {
    /// Builds the basis of the first `size` columns of XᵀX, dropping only those that are zero. Time grows as `size`³.
    pub fn new(gram: &Matrix, size: usize) -> Self {
        Self::with_floors(gram, &vec![0.0; size])
    }

    /// Column j is dropped when the sum of squares that is left of it is surely below `floors[j]`.
    pub fn with_floors(gram: &Matrix, floors: &[f64]) -> Self {
        let size = floors.len();
        if let Some(basis) = (size >= BLOCKED_SIZE)
            .then(|| Self::by_blocks(gram, floors))
            .flatten()
        {
            return basis;
        }
        let mut basis = Self {
            transform: zeros(size, size),
            standing: Vec::with_capacity(size),
            inflation: 1.0,
        };
        vectorised(
            #[inline(always)]
            || {
                for (j, &floor) in floors.iter().enumerate() {
                    basis.append(gram, j, floor);
                }
            },
        );
        basis
    }

    /// Builds the basis at the speed of matrix products, or returns `None` unless every non-zero column is kept.
    fn by_blocks(gram: &Matrix, floors: &[f64]) -> Option<Self> {
        let size = floors.len();
        let diagonal: Vec<f64> = (0..size).map(|j| gram[(j, j)]).collect();
        let mut transform = gram.view((0, 0), (size, size)).into_owned();
        for j in (0..size).filter(|&j| diagonal[j] <= 0.0) {
            transform[(j, j)] = 1.0;
        }
        let factor = view(&transform).llt(faer::Side::Lower).ok()?;
        transform.fill(0.0);
        faer::linalg::triangular_inverse::invert_lower_triangular(
            view_mut(&mut transform).transpose_mut(),
            factor.L(),
            faer::Par::Seq,
        );
        let mut basis = Self {
            transform,
            standing: Vec::with_capacity(size),
            inflation: 1.0,
        };
        for (j, direction) in columns_mut(&mut basis.transform).enumerate() {
            let residual_squares = direction[j].powi(-2);
            let cancelled = residual_squares
                * sum_pairs(&direction[..=j], &diagonal, |weight, squares| {
                    weight * weight * squares
                });
            basis.standing.push(
                match standing(diagonal[j], residual_squares, cancelled, floors[j]) {
                    Standing::Kept => Standing::Kept,
                    _ if diagonal[j] <= 0.0 => Standing::Dropped,
                    _ => return None,
                },
            );
            if diagonal[j] <= 0.0 {
                direction.fill(0.0)
            } else {
                basis.inflation = basis.inflation.max(cancelled / residual_squares)
            }
        }
        Some(basis)
    }

    #[inline(always)]
    fn append(&mut self, gram: &Matrix, j: usize, floor: f64) {
        let size = self.transform.nrows();
        let (earlier, new) = self.transform.as_mut_slice().split_at_mut(j * size);
        let (new, products) = (&mut new[..=j], column(gram, j));
        let mut residual_squares = products[j];
        new[j] = 1.0;
        for k in (0..j).filter(|&k| self.standing[k] == Standing::Kept) {
            let direction = &earlier[k * size..][..=k];
            let along = dot(direction, products);
            add_scaled(new, -along, direction);
            residual_squares -= along * along;
        }
        let cancelled: f64 = new
            .iter()
            .enumerate()
            .map(|(k, weight)| weight * weight * gram[(k, k)])
            .sum();
        let standing = standing(products[j], residual_squares, cancelled, floor);
        match standing {
            Standing::Dropped => new.fill(0.0),
            Standing::Kept => {
                let scale = residual_squares.sqrt().recip();
                new.iter_mut().for_each(|weight| *weight *= scale);
                self.inflation = self.inflation.max(cancelled / residual_squares);
            }
            Standing::Doubtful => self.inflation = f64::INFINITY,
        }
        self.standing.push(standing);
    }

    pub fn kept(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.standing.len()).filter(|&j| self.standing[j] == Standing::Kept)
    }

    /// Returns the part of T's column `j` that is not zero.
    #[inline(always)]
    pub fn direction(&self, j: usize) -> &[f64] {
        &column(&self.transform, j)[..=j]
    }

    /// Solves XᵀX b = `right` over the kept columns, and gives 0 for the rest.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut solution = vec![0.0; self.standing.len()];
        vectorised(
            #[inline(always)]
            || {
                for j in self.kept() {
                    add_scaled(
                        &mut solution,
                        dot(self.direction(j), right),
                        self.direction(j),
                    );
                }
            },
        );
        solution
    }
}

/// Classifies a column from its sum of squares, its residual sum of squares, and the size of the terms that cancelled
/// to leave that residual.
#[inline(always)]
fn standing(squares: f64, residual_squares: f64, cancelled: f64, floor: f64) -> Standing {
    if squares <= 0.0 || residual_squares.max(0.0) + ROUNDING_SHARE * cancelled <= floor {
        Standing::Dropped
    } else if residual_squares > KEPT_SHARE * cancelled {
        Standing::Kept
    } else {
        Standing::Doubtful
    }
}
