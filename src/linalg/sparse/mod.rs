//! Matrices in which most columns are mostly zero, with their cross-products and a solver for those.

mod absorbed;
mod coarse;
mod gram;

use std::sync::OnceLock;

pub use absorbed::Absorbed;
pub use coarse::{Coarse, CoarseVector};
pub use gram::SparseGram;

use super::vector::{add_scaled, dot, sum_pairs, vectorised};
use crate::parallel;

pub enum Column {
    Dense(Vec<f64>),
    /// The column is 0 but in these rows, which ascend.
    Sparse {
        rows: Vec<u32>,
        values: Vec<f64>,
    },
    /// The column is 0 but in these rows, where it has one value.
    Indicator {
        rows: Vec<u32>,
        value: f64,
    },
}

impl Column {
    /// Stores the values of the listed rows, as an indicator if they are all equal.
    pub fn sparse(rows: Vec<u32>, values: Vec<f64>) -> Self {
        let value = values.first().copied().unwrap_or(0.0);
        if values.iter().all(|&other| other == value) {
            Self::Indicator { rows, value }
        } else {
            Self::Sparse { rows, values }
        }
    }

    #[inline(always)]
    pub fn dot(&self, other: &[f64]) -> f64 {
        match self {
            Self::Dense(values) => dot(values, other),
            Self::Sparse { rows, values } => gathered_dot(rows, values, other),
            Self::Indicator { rows, value } => value * gathered_sum(rows, other),
        }
    }

    /// Adds `factor` times the column to `sum`.
    #[inline(always)]
    pub fn add_to(&self, sum: &mut [f64], factor: f64) {
        match self {
            Self::Dense(values) => add_scaled(sum, factor, values),
            _ => self.each_entry(|row, value| sum[row] += factor * value),
        }
    }

    /// Returns the weighted sums of the values and of their squares.
    #[inline(always)]
    pub fn weighted_sums(&self, weights: &[f64]) -> (f64, f64) {
        let sum = self.dot(weights);
        let squares = match self {
            Self::Dense(values) => {
                sum_pairs(values, weights, |value, weight| weight * value * value)
            }
            Self::Sparse { rows, values } => rows
                .iter()
                .zip(values)
                .map(|(&row, value)| weights[row as usize] * value * value)
                .sum(),
            Self::Indicator { value, .. } => sum * value,
        };
        (sum, squares)
    }

    /// Visits the row and the value of each entry of a column that is not dense.
    #[inline(always)]
    fn each_entry(&self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(_) => {}
            Self::Sparse { rows, values } => {
                for (&row, &value) in rows.iter().zip(values) {
                    visit(row as usize, value);
                }
            }
            Self::Indicator { rows, value } => {
                for &row in rows {
                    visit(row as usize, *value);
                }
            }
        }
    }
}

/// Sums the values at these indices, four at a time so that the additions overlap.
#[inline(always)]
fn gathered_sum(indices: &[u32], values: &[f64]) -> f64 {
    let ((runs, rest), mut sums) = (indices.as_chunks::<4>(), [0.0; 4]);
    for run in runs {
        for (sum, &index) in sums.iter_mut().zip(run) {
            *sum += values[index as usize];
        }
    }
    sums.iter().sum::<f64>()
        + rest
            .iter()
            .map(|&index| values[index as usize])
            .sum::<f64>()
}

#[inline(always)]
fn gathered_dot(indices: &[u32], factors: &[f64], values: &[f64]) -> f64 {
    indices
        .iter()
        .zip(factors)
        .map(|(&index, factor)| factor * values[index as usize])
        .sum()
}

/// Holds a list of indices and values for each row or column, one list after another.
#[derive(Default)]
struct Compressed {
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Compressed {
    #[inline(always)]
    fn list(&self, index: usize) -> (&[u32], &[f64]) {
        let range = self.starts[index]..self.starts[index + 1];
        (&self.indices[range.clone()], &self.values[range])
    }

    #[inline(always)]
    fn entries(&self, index: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
        let (indices, values) = self.list(index);
        indices
            .iter()
            .zip(values)
            .map(|(&index, &value)| (index as usize, value))
    }
}

pub struct SparseMatrix {
    pub height: usize,
    pub columns: Vec<Column>,
    /// The entries outside the dense columns are also listed by row, once that is needed.
    by_row: OnceLock<Compressed>,
}

impl SparseMatrix {
    pub fn new(height: usize, columns: Vec<Column>) -> Self {
        Self {
            height,
            columns,
            by_row: OnceLock::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Returns the mean number of stored entries in a row.
    pub fn entries_per_row(&self) -> f64 {
        let entries = |column: &Column| match column {
            Column::Dense(values) => values.len(),
            Column::Sparse { rows, .. } | Column::Indicator { rows, .. } => rows.len(),
        };
        self.columns.iter().map(entries).sum::<usize>() as f64 / self.height as f64
    }

    pub fn times(&self, factors: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; self.height];
        vectorised(
            #[inline(always)]
            || {
                for (column, &factor) in self.columns.iter().zip(factors) {
                    column.add_to(&mut product, factor);
                }
            },
        );
        product
    }

    /// Returns the dot product of each column with `values`.
    pub fn cross(&self, values: &[f64]) -> Vec<f64> {
        let mut products = vec![0.0; self.width()];
        vectorised(
            #[inline(always)]
            || {
                for (product, column) in products.iter_mut().zip(&self.columns) {
                    *product = column.dot(values);
                }
            },
        );
        products
    }

    /// Lists the dense columns with their indices.
    fn dense(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.columns
            .iter()
            .enumerate()
            .filter_map(|(index, column)| match column {
                Column::Dense(values) => Some((index, &values[..])),
                _ => None,
            })
    }

    fn by_row(&self) -> &Compressed {
        parallel::once(&self.by_row, || {
            let mut starts = vec![0; self.height + 1];
            for column in &self.columns {
                column.each_entry(|row, _| starts[row] += 1);
            }
            for row in 1..=self.height {
                starts[row] += starts[row - 1];
            }
            // Each row is filled from its end, which leaves its counter at its start.
            let (mut indices, mut values) =
                (vec![0; starts[self.height]], vec![0.0; starts[self.height]]);
            for (index, column) in self.columns.iter().enumerate().rev() {
                column.each_entry(|row, value| {
                    starts[row] -= 1;
                    (indices[starts[row]], values[starts[row]]) = (index as u32, value);
                });
            }
            Compressed {
                starts,
                indices,
                values,
            }
        })
    }
}
