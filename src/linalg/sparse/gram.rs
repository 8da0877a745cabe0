//! The weighted cross-products of a sparse matrix's columns.

use super::{Compressed, SparseMatrix, gathered_dot};
use crate::linalg::vector::{add_scaled, dot, vectorised};

/// Holds XᵀWX, without the zeros of sparse columns that share no row.
pub struct SparseGram {
    /// Each dense column has its index, and its products with all columns.
    dense: Vec<(usize, Vec<f64>)>,
    /// Each other column lists its products with the others that are not dense.
    sparse: Compressed,
    pub diagonal: Vec<f64>,
}

impl SparseGram {
    pub fn new(matrix: &SparseMatrix, weights: &[f64]) -> Self {
        let width = matrix.width();
        let mut gram = Self {
            dense: Vec::new(),
            sparse: Compressed {
                starts: vec![0],
                ..Compressed::default()
            },
            diagonal: vec![0.0; width],
        };
        let by_row = matrix.by_row();
        let (mut sums, mut met_by) = (vec![0.0; width], vec![usize::MAX; width]);
        for (index, column) in matrix.columns.iter().enumerate() {
            let Compressed {
                starts,
                indices,
                values,
            } = &mut gram.sparse;
            column.each_entry(|row, value| {
                let weighted = weights[row] * value;
                for (other, value) in by_row.entries(row) {
                    if std::mem::replace(&mut met_by[other], index) != index {
                        indices.push(other as u32);
                    }
                    sums[other] += weighted * value;
                }
            });
            gram.diagonal[index] = sums[index];
            let met = indices[values.len()..].iter();
            values.extend(met.map(|&other| std::mem::take(&mut sums[other as usize])));
            starts.push(values.len());
        }
        let mut weighted = weights.to_vec();
        for (index, values) in matrix.dense() {
            for ((out, value), weight) in weighted.iter_mut().zip(values).zip(weights) {
                *out = value * weight;
            }
            let products = matrix.cross(&weighted);
            gram.diagonal[index] = products[index];
            gram.dense.push((index, products));
        }
        gram
    }

    pub fn times(&self, factors: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; factors.len()];
        vectorised(
            #[inline(always)]
            || {
                for (index, out) in product.iter_mut().enumerate() {
                    let (indices, values) = self.sparse.list(index);
                    *out = gathered_dot(indices, values, factors);
                }
                for (index, products) in &self.dense {
                    add_scaled(&mut product, factors[*index], products);
                }
                for (index, products) in &self.dense {
                    product[*index] = dot(products, factors);
                }
            },
        );
        product
    }

    /// Lists a column's products with the dense columns, and with the sparse ones unless it is dense itself.
    pub fn entries(&self, index: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
        let with_dense = self
            .dense
            .iter()
            .map(move |(other, products)| (*other, products[index]));
        with_dense.chain(self.sparse.entries(index))
    }
}
