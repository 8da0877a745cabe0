//! Learns the principal components of the standardised columns of a design.

use std::sync::Arc;

use super::terms::Part;
use super::{Encoder, Monomial, Powers};
use crate::data::{Dataset, Values, Variable};
use crate::linalg::vector::dot;
use crate::linalg::{self, Matrix, Spectrum, view};
use crate::rows::Rows;

/// Cross-products measure a component well if its variance exceeds this share of the first component's.
const WELL_MEASURED: f64 = 1e-6;
/// A component whose variance is at most this share of the first component's is rounding error.
const NEGLIGIBLE: f64 = 1e-14;
/// Loadings whose sizes differ by less than this share count as equally large.
const TIED_LOADINGS: f64 = 1e-6;

pub struct PrincipalComponents {
    encoder: Encoder,
    names: Vec<Arc<str>>,
}

impl PrincipalComponents {
    /// Learns the first `count` components. Those beyond the rank are 0 for every row. Returns `None` if the
    /// decomposition fails.
    pub fn learn(training: &Dataset, columns: &[Monomial], count: usize) -> Option<Self> {
        let encoder = Encoder::learn(training, columns, Powers::Literal);
        let mut design = encoder.matrix(training);
        let (centre, factors) = standardise(&mut design, training);
        let axes = principal_axes(&design, count)?;
        let mut rotation = linalg::zeros(columns.len(), count);
        for index in 0..axes.ncols() {
            let loadings = linalg::column(&axes, index);
            let sign = sign_of_largest(loadings);
            for (row, (loading, factor)) in loadings.iter().zip(&factors).enumerate() {
                rotation[(row, index)] = sign * loading * factor;
            }
        }
        Some(Self {
            encoder: encoder.rotated(&centre, rotation),
            names: (1..=count).map(|rank| format!("PC{rank}").into()).collect(),
        })
    }

    pub fn names(&self) -> &[Arc<str>] {
        &self.names
    }

    /// Returns the columns of a design that consists of the variables of [`Self::scores`].
    pub fn columns(&self) -> Vec<Monomial> {
        (0..self.names.len())
            .map(|variable| Monomial(vec![Part::Power { variable, power: 1 }]))
            .collect()
    }

    /// Copies the given rows, with the components' scores as their only variables.
    pub fn scores(&self, data: &Dataset, rows: Rows) -> Dataset {
        let scores = self.encoder.encode(data, rows);
        let variable = |(index, name): (usize, &Arc<str>)| Variable {
            name: name.clone(),
            values: Values::Numbers(linalg::column(&scores, index).to_vec().into()),
            has_missing: false,
        };
        let without_variables = Dataset {
            variables: Arc::new([]),
            ..data.clone()
        };
        Dataset {
            variables: self.names.iter().enumerate().map(variable).collect(),
            ..without_variables.take(rows)
        }
    }
}

/// Gives each column weighted mean 0 and variance 1 (divisor n), and multiplies each row by the root of its weight.
/// Returns the means and the scale factors. A constant column gets the factor 0.
fn standardise(design: &mut Matrix, data: &Dataset) -> (Vec<f64>, Vec<f64>) {
    let roots: Vec<f64> = match &data.weights {
        Some(weights) => weights.iter().map(|weight| weight.sqrt()).collect(),
        None => vec![1.0; data.height()],
    };
    let first_row = roots.iter().position(|&root| root > 0.0).unwrap_or(0);
    let total_weight = data.total_weight();
    let standardise_column = |column: &mut [f64]| {
        // Subtracting one of its own values first makes a constant column exactly 0.
        let origin = column[first_row];
        for value in column.iter_mut() {
            *value -= origin;
        }
        let mean = data.mean(column);
        for (value, root) in column.iter_mut().zip(&roots) {
            *value = (*value - mean) * root;
        }
        let sd = (dot(column, column) / total_weight).sqrt();
        let factor = if sd > 0.0 { sd.recip() } else { 0.0 };
        for value in column {
            *value *= factor;
        }
        (origin + mean, factor)
    };
    linalg::columns_mut(design).map(standardise_column).unzip()
}

/// Returns up to `count` unit vectors of loadings, by falling variance. They come from the smaller of XᵀX and XXᵀ, or
/// from the slower SVD if some are too weak for that.
fn principal_axes(design: &Matrix, count: usize) -> Option<Matrix> {
    let (rows, is_wide) = (view(design), design.ncols() > design.nrows());
    let ascending =
        Spectrum::of_gram(&linalg::gram(if is_wide { rows.transpose() } else { rows }))?;
    if count_above(&ascending.values, WELL_MEASURED) < count {
        let descending = Spectrum::of_rows(design)?;
        let count = count.min(count_above(&descending.values, NEGLIGIBLE));
        return Some(descending.vectors.columns(0, count).into_owned());
    }
    let vectors = view(&ascending.vectors).reverse_cols().subcols(0, count);
    if !is_wide {
        return Some(linalg::owned(vectors));
    }
    let mut axes = linalg::cross(rows, vectors);
    for mut axis in axes.column_iter_mut() {
        axis.normalize_mut();
    }
    Some(axes)
}

/// Counts the variances that exceed a share of the largest.
fn count_above(variances: &[f64], share: f64) -> usize {
    let floor = share * variances.iter().copied().fold(0.0, f64::max);
    variances.iter().filter(|&&value| value > floor).count()
}

/// Returns the sign of the largest loading, or of the first if several are equally large.
fn sign_of_largest(loadings: &[f64]) -> f64 {
    let largest = loadings.iter().map(|value| value.abs()).fold(0.0, f64::max);
    loadings
        .iter()
        .find(|loading| loading.abs() >= largest * (1.0 - TIED_LOADINGS))
        .map_or(1.0, |loading| loading.signum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Keys, Target};

    #[test]
    fn whole_weights_count_as_copies() {
        let variable = |values: [f64; 5]| Variable {
            name: "x".into(),
            values: Values::Numbers(values.to_vec().into()),
            has_missing: false,
        };
        let values = [
            [9.0, 1.0, 4.0, 2.0, 7.0],
            [3.0, 1.0, 8.0, 2.0, 2.0],
            [5.0, 0.1, 0.1, 0.1, 0.1],
        ];
        let plain = Dataset {
            variables: values.map(variable).into(),
            target: Target::Numbers(vec![0.0; 5].into()),
            weights: None,
            offset: None,
            keys: Keys::default(),
            origins: (0..5).collect(),
            cells: None,
        };
        let weighted = Dataset {
            weights: Some(vec![0.0, 3.0, 1.0, 2.0, 1.0].into()),
            ..plain.clone()
        };
        let copies = plain.take(Rows::List(&[1, 1, 1, 2, 3, 3, 4]));
        let spline = Part::Spline {
            variable: 0,
            df: 3,
            function: 1,
        };
        let powers = (0..3).map(|variable| Part::Power { variable, power: 1 });
        let columns: Vec<Monomial> = powers
            .chain([spline])
            .map(|part| Monomial(vec![part]))
            .collect();
        let [first, second] = [weighted, copies].map(|training| {
            let components = PrincipalComponents::learn(&training, &columns, 4).unwrap();
            components.encoder.matrix(&plain)
        });
        assert!(first.norm() > 1.0 && (first - second).norm() < 1e-10);
    }
}
