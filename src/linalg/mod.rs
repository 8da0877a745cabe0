//! This module provides linear algebra. Dense matrices are nalgebra's; large products and decompositions run in faer,
//! on views of them. Nothing here starts a thread, so callers decide how work is cut.

mod basis;
mod moments;
pub mod sparse;
pub mod vector;
pub mod weighted;
pub mod wide;

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, Par, Side};

use crate::rows::Rows;

pub use basis::{Basis, Standing};
pub use moments::Moments;

/// ᵀ is used only if its least positive eigenvalue exceeds this share of the largest.
const MIN_WIDE_EIGENVALUE: f64 = 1e-5;
/// Eigenvalues of a Gram matrix up to this share of the largest count as zero.
const ZERO_EIGENVALUE: f64 = 1e-14;
/// In a pseudo-inverse, singular values up to this share of the largest count as zero.
const ZERO_SINGULAR_VALUE: f64 = 1e-12;

pub type Matrix = nalgebra::DMatrix<f64>;
pub type Vector = nalgebra::DVector<f64>;
pub type View<'a> = faer::MatRef<'a, f64>;

pub fn view(matrix: &Matrix) -> View<'_> {
    view_of(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

/// Views numbers that are stored column after column as a matrix.
pub fn view_of(values: &[f64], rows: usize, columns: usize) -> View<'_> {
    View::from_column_major_slice(&values[..rows * columns], rows, columns)
}

fn view_mut(matrix: &mut Matrix) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

pub fn owned(view: View) -> Matrix {
    Matrix::from_fn(view.nrows(), view.ncols(), |row, column| {
        view[(row, column)]
    })
}

pub fn zeros(rows: usize, columns: usize) -> Matrix {
    Matrix::from_vec(rows, columns, vec![0.0; rows * columns])
}

#[inline(always)]
pub fn column(matrix: &Matrix, index: usize) -> &[f64] {
    &matrix.as_slice()[index * matrix.nrows()..][..matrix.nrows()]
}

#[inline(always)]
pub fn column_mut(matrix: &mut Matrix, index: usize) -> &mut [f64] {
    let rows = matrix.nrows();
    &mut matrix.as_mut_slice()[index * rows..][..rows]
}

#[inline(always)]
pub fn columns_mut(matrix: &mut Matrix) -> std::slice::ChunksExactMut<'_, f64> {
    let rows = matrix.nrows().max(1);
    matrix.as_mut_slice().chunks_exact_mut(rows)
}

/// Adds one number to each column.
pub fn shift_columns(matrix: &mut Matrix, shifts: impl Iterator<Item = f64>) {
    vector::vectorised(
        #[inline(always)]
        || {
            for (column, shift) in columns_mut(matrix).zip(shifts) {
                for value in column {
                    *value += shift;
                }
            }
        },
    );
}

/// Copies the given rows of a matrix.
pub fn take_rows(matrix: &Matrix, rows: Rows) -> Matrix {
    let mut taken = zeros(rows.len(), matrix.ncols());
    for (index, out) in columns_mut(&mut taken).enumerate() {
        rows.map_into(column(matrix, index), out, |value| value);
    }
    taken
}

/// Stacks blocks of rows one below the other.
pub fn stack(mut blocks: Vec<Matrix>) -> Matrix {
    if blocks.len() == 1 {
        return blocks.remove(0);
    }
    let (rows, columns) = (
        blocks.iter().map(Matrix::nrows).sum(),
        blocks.first().map_or(0, Matrix::ncols),
    );
    let mut values = Vec::with_capacity(rows * columns);
    for index in 0..columns {
        for block in &blocks {
            values.extend_from_slice(column(block, index));
        }
    }
    Matrix::from_vec(rows, columns, values)
}

/// Joins blocks of columns side by side.
pub fn beside(mut blocks: Vec<Matrix>) -> Matrix {
    if blocks.len() == 1 {
        return blocks.remove(0);
    }
    let (rows, columns) = (
        blocks.first().map_or(0, Matrix::nrows),
        blocks.iter().map(Matrix::ncols).sum(),
    );
    Matrix::from_vec(
        rows,
        columns,
        blocks
            .iter()
            .map(Matrix::as_slice)
            .collect::<Vec<_>>()
            .concat(),
    )
}

pub fn product(left: View, right: View) -> Matrix {
    product_with_room(left, right, 0)
}

/// Returns the product, followed by `room` columns of zeros.
pub fn product_with_room(left: View, right: View, room: usize) -> Matrix {
    let mut result = zeros(left.nrows(), right.ncols() + room);
    faer::linalg::matmul::matmul(
        view_mut(&mut result).subcols_mut(0, right.ncols()),
        Accum::Replace,
        left,
        right,
        1.0,
        Par::Seq,
    );
    result
}

pub fn add_product(sum: &mut Matrix, left: View, right: View) {
    faer::linalg::matmul::matmul(view_mut(sum), Accum::Add, left, right, 1.0, Par::Seq);
}

/// Returns the cross-product `left`ᵀ `right` of two tall matrices.
pub fn cross(left: View, right: View) -> Matrix {
    product(left.transpose(), right)
}

/// Returns the Gram matrix `tall`ᵀ `tall`.
pub fn gram(tall: View) -> Matrix {
    use BlockStructure::{Rectangular, TriangularLower};
    let mut result = zeros(tall.ncols(), tall.ncols());
    triangular::matmul(
        view_mut(&mut result),
        TriangularLower,
        Accum::Replace,
        tall.transpose(),
        Rectangular,
        tall,
        Rectangular,
        1.0,
        Par::Seq,
    );
    result.fill_upper_triangle_with_lower_triangle();
    result
}

/// Multiplies each row by the square root of its factor, so that the Gram matrix is weighted by the factors. It leaves
/// the roots in `factors`.
#[inline(always)]
pub fn scaled_by_roots(design: &Matrix, factors: &mut [f64]) -> Matrix {
    factors
        .iter_mut()
        .for_each(|factor| *factor = factor.sqrt());
    let mut scaled = design.clone();
    for column in columns_mut(&mut scaled) {
        column
            .iter_mut()
            .zip(&*factors)
            .for_each(|(value, factor)| *value *= factor);
    }
    scaled
}

/// Yields the pairs i ≤ j below `size`, in the order of [`pair_products`].
pub fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|j| (0..=j).map(move |i| (i, j)))
}

/// Returns the elementwise product of every pair of columns.
pub fn pair_products(matrix: &Matrix) -> Matrix {
    let size = matrix.ncols();
    let mut products = zeros(matrix.nrows(), size * (size + 1) / 2);
    vector::vectorised(
        #[inline(always)]
        || {
            for (out, (i, j)) in columns_mut(&mut products).zip(pairs(size)) {
                out.iter_mut()
                    .zip(column(matrix, i).iter().zip(column(matrix, j)))
                    .for_each(|(out, (a, b))| *out = a * b);
            }
        },
    );
    products
}

/// A spectrum holds the positive eigenvalues of XᵀX and their eigenvectors.
pub struct Spectrum {
    pub vectors: Matrix,
    pub values: Vec<f64>,
}

impl Spectrum {
    /// Computes the spectrum from X itself, which resolves twice the digits that XᵀX does. Returns `None` if X is not
    /// finite.
    pub fn of_rows(rows: &Matrix) -> Option<Self> {
        if rows.is_empty() {
            return Some(Self {
                vectors: zeros(rows.ncols(), 0),
                values: Vec::new(),
            });
        }
        if let Some(spectrum) = (rows.ncols() > 2 * rows.nrows())
            .then(|| Self::of_wide_rows(rows))
            .flatten()
        {
            return Some(spectrum);
        }
        let svd = view(rows).thin_svd().ok()?;
        let singular = svd.S().column_vector();
        let floor = singular[0] * f64::EPSILON * rows.nrows().max(rows.ncols()) as f64;
        let values: Vec<f64> = singular
            .iter()
            .take_while(|&&value| value > floor)
            .map(|value| value * value)
            .collect();
        Some(Self {
            vectors: owned(svd.V().subcols(0, values.len())),
            values,
        })
    }

    /// Computes the spectrum from the much smaller ᵀ, unless that has a direction too weak for it to measure well.
    fn of_wide_rows(rows: &Matrix) -> Option<Self> {
        let Self {
            mut vectors,
            values,
        } = Self::of_gram(&gram(view(rows).transpose()))?;
        (*values.first()? > MIN_WIDE_EIGENVALUE * values.last()?).then(|| {
            for (vector, value) in columns_mut(&mut vectors).zip(&values) {
                for weight in vector {
                    *weight /= value.sqrt();
                }
            }
            Self {
                vectors: cross(view(rows), view(&vectors).reverse_cols()),
                values: values.into_iter().rev().collect(),
            }
        })
    }

    pub fn of_gram(gram: &Matrix) -> Option<Self> {
        if gram.is_empty() {
            return Self::of_rows(gram);
        }
        let eigen = view(gram).self_adjoint_eigen(Side::Lower).ok()?;
        let ascending = eigen.S().column_vector();
        let floor = ascending[gram.nrows() - 1] * ZERO_EIGENVALUE;
        let values: Vec<f64> = ascending
            .iter()
            .copied()
            .filter(|&value| value > floor)
            .collect();
        Some(Self {
            vectors: owned(eigen.U().subcols(gram.nrows() - values.len(), values.len())),
            values,
        })
    }
}

/// Returns the first row of the pseudo-inverse, which is all NaN if the matrix is not finite.
pub fn first_row_of_pseudo_inverse(matrix: &Matrix) -> Vec<f64> {
    let Some(svd) = matrix
        .iter()
        .all(|value| value.is_finite())
        .then(|| view(matrix).thin_svd().ok())
        .flatten()
    else {
        return vec![f64::NAN; matrix.nrows()];
    };
    let singular = svd.S().column_vector();
    let weights: Vec<f64> = (0..singular.nrows())
        .map(|k| {
            if singular[k] > ZERO_SINGULAR_VALUE * singular[0] {
                svd.V()[(0, k)] / singular[k]
            } else {
                0.0
            }
        })
        .collect();
    product(svd.U(), view_of(&weights, weights.len(), 1))
        .data
        .into()
}
