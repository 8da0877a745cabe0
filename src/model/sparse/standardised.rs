//! Centres and scales a design implicitly, so that its zeros stay zeros.

use std::sync::OnceLock;

use crate::data::Dataset;
use crate::linalg::sparse::{Coarse, CoarseVector, SparseGram, SparseMatrix};
use crate::linalg::vector::{sum_of, vectorised};
use crate::linalg::{self, Matrix, column, column_mut};
use crate::model::family::{RowDerivatives, relative_weights};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial, Powers, SparseDesign, scale_factors};

/// A column is constant if centring leaves less than this share of its sum of squares.
const CONSTANT_SHARE: f64 = 1e-13;
/// The largest gradient is sought in about this many batches of columns, so that no whole design is held.
const COLUMN_BATCHES: usize = 16;

/// A coefficient belongs to one column of the design, and to one of the rows' scores.
#[derive(Clone, Copy)]
pub struct Coefficient {
    pub column: usize,
    pub score: usize,
}

/// Column j stands for (stored column − `means[j]`) · `factors[j]`. The last column is the constant.
pub struct Standardised {
    pub encoder: Encoder,
    pub matrix: SparseMatrix,
    origins: Vec<f64>,
    means: Vec<f64>,
    pub factors: Vec<f64>,
    coarse: OnceLock<Coarse>,
}

impl Standardised {
    pub fn new(data: &Dataset, columns: &[Monomial], scale: bool) -> Self {
        let encoder = Encoder::learn(data, columns, Powers::Literal);
        let SparseDesign { matrix, origins } = encoder.sparse_design(data, data.all_rows());
        let (weights, rows) = (relative_weights(data), data.height() as f64);
        let (mut means, mut variances) = (Vec::new(), Vec::new());
        for column in &matrix.columns[..columns.len()] {
            let (sum, squares) = column.weighted_sums(&weights);
            let centred = squares - sum * sum / rows;
            means.push(sum / rows);
            variances.push(if centred > CONSTANT_SHARE * squares {
                centred / rows
            } else {
                0.0
            });
        }
        let mut factors = scale_factors(&encoder, variances.into_iter(), scale);
        means.push(0.0);
        factors.push(1.0);
        Self {
            encoder,
            matrix,
            origins,
            means,
            factors,
            coarse: OnceLock::new(),
        }
    }

    /// Returns the means of the encoder's columns.
    pub fn centre(&self) -> Vec<f64> {
        self.origins
            .iter()
            .zip(&self.means)
            .map(|(origin, mean)| origin + mean)
            .collect()
    }

    /// Lists the coefficients of every column that varies, column by column.
    pub fn coefficients(&self, scores: usize) -> Vec<Coefficient> {
        let varying = (0..self.factors.len()).filter(|&column| self.factors[column] > 0.0);
        varying
            .flat_map(|column| (0..scores).map(move |score| Coefficient { column, score }))
            .collect()
    }

    /// Multiplies the design by coefficients with these values, to give the rows' `scores` scores.
    pub fn times(&self, used: &[Coefficient], values: &[f64], scores: usize) -> Matrix {
        let (mut product, mut shifts) =
            (linalg::zeros(self.matrix.height, scores), vec![0.0; scores]);
        vectorised(
            #[inline(always)]
            || {
                for (&Coefficient { column, score }, &value) in used.iter().zip(values) {
                    if value != 0.0 {
                        let weight = value * self.factors[column];
                        self.matrix.columns[column].add_to(column_mut(&mut product, score), weight);
                        shifts[score] -= weight * self.means[column];
                    }
                }
            },
        );
        linalg::shift_columns(&mut product, shifts.into_iter());
        product
    }

    /// Returns for each coefficient the product of its column with its score's `values`.
    pub fn cross(&self, used: &[Coefficient], values: &Matrix) -> Vec<f64> {
        let mut products = Vec::with_capacity(used.len());
        vectorised(
            #[inline(always)]
            || {
                let totals = column_sums(values);
                for &Coefficient { column: j, score } in used {
                    let product = self.matrix.columns[j].dot(column(values, score));
                    products.push((product - self.means[j] * totals[score]) * self.factors[j]);
                }
            },
        );
        products
    }

    /// Works like [`Self::cross`], but a product that is surely below `limit` in size is only rough.
    pub fn cross_above(&self, limit: f64, used: &[Coefficient], values: &Matrix) -> Vec<f64> {
        let coarse = parallel::once(&self.coarse, || Coarse::new(&self.matrix));
        let vectors: Vec<CoarseVector> = (0..values.ncols())
            .map(|score| CoarseVector::new(column(values, score)))
            .collect();
        let mut products = vec![0.0; used.len()];
        vectorised(
            #[inline(always)]
            || {
                let totals = column_sums(values);
                for (out, &Coefficient { column: j, score }) in products.iter_mut().zip(used) {
                    let scaled =
                        |product: f64| (product - self.means[j] * totals[score]) * self.factors[j];
                    *out = match coarse.product(j, &vectors[score]) {
                        Some((rough, error))
                            if scaled(rough).abs() + error * self.factors[j] < limit =>
                        {
                            scaled(rough)
                        }
                        _ => scaled(self.matrix.columns[j].dot(column(values, score))),
                    };
                }
            },
        );
        products
    }

    /// Returns the diagonal of the loss's Hessian.
    pub fn diagonal(&self, used: &[Coefficient], curvatures: &Matrix) -> Vec<f64> {
        let mut diagonal = Vec::with_capacity(used.len());
        vectorised(
            #[inline(always)]
            || {
                let totals = column_sums(curvatures);
                for &Coefficient { column: j, score } in used {
                    let (sum, squares) =
                        self.matrix.columns[j].weighted_sums(column(curvatures, score));
                    let centred =
                        squares + self.means[j] * (self.means[j] * totals[score] - 2.0 * sum);
                    diagonal.push(centred * self.factors[j].powi(2));
                }
            },
        );
        diagonal
    }

    /// Multiplies the loss's Hessian by a vector, in two passes over the columns.
    pub fn hessian_times(
        &self,
        used: &[Coefficient],
        rows: &RowDerivatives,
        values: &[f64],
    ) -> Vec<f64> {
        let mut changes = self.times(used, values, rows.curvatures.ncols());
        let Some(couplings) = &rows.couplings else {
            changes.component_mul_assign(&rows.curvatures);
            return self.cross(used, &changes);
        };
        let totals = couplings.component_mul(&changes).column_sum();
        for (score, changes) in linalg::columns_mut(&mut changes).enumerate() {
            let derivatives = column(&rows.curvatures, score)
                .iter()
                .zip(column(couplings, score));
            for ((change, total), (curvature, coupling)) in
                changes.iter_mut().zip(totals.as_slice()).zip(derivatives)
            {
                *change = curvature * *change - coupling * (total - coupling * *change);
            }
        }
        self.cross(used, &changes)
    }

    /// Multiplies the Hessian of a loss with one score by a vector, given the stored columns' cross-products.
    pub fn gram_times(&self, used: &[Coefficient], gram: &SparseGram, values: &[f64]) -> Vec<f64> {
        let (mut weights, mut shift) = (vec![0.0; self.factors.len()], 0.0);
        for (&Coefficient { column, .. }, value) in used.iter().zip(values) {
            weights[column] = value * self.factors[column];
            shift -= weights[column] * self.means[column];
        }
        let constant = weights.len() - 1;
        weights[constant] += shift;
        let products = gram.times(&weights);
        let centred = |&Coefficient { column, .. }: &Coefficient| {
            (products[column] - self.means[column] * products[constant]) * self.factors[column]
        };
        used.iter().map(centred).collect()
    }
}

#[inline(always)]
fn column_sums(matrix: &Matrix) -> Vec<f64> {
    let mut sums = Vec::new();
    for index in 0..matrix.ncols() {
        sums.push(sum_of(column(matrix, index), |value| value));
    }
    sums
}

/// Returns the least absolute penalty at which every coefficient is zero.
pub fn largest_gradient(data: &Dataset, columns: &[Monomial], scale: bool) -> f64 {
    let (outputs, mut residuals) = (data.target.outputs(), Vec::new());
    for output in 0..outputs {
        let values = data.target.output(output, data.all_rows());
        let mean = data.mean(&values);
        residuals.extend(
            values
                .iter()
                .zip(relative_weights(data))
                .map(|(value, weight)| weight * (value - mean)),
        );
    }
    let residuals = Matrix::from_vec(data.height(), outputs, residuals);
    let of_range = |range: std::ops::Range<usize>| {
        let design = Standardised::new(data, &columns[range], scale);
        let mut slopes = design.coefficients(outputs);
        slopes.truncate(slopes.len() - outputs);
        design
            .cross(&slopes, &residuals)
            .iter()
            .fold(0.0, |most: f64, product| most.max(product.abs()))
    };
    parallel::reduce(
        columns.len(),
        columns.len() / COLUMN_BATCHES + 4,
        of_range,
        f64::max,
    ) / data.height() as f64
}
