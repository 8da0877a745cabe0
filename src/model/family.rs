//! A family says how the loss of a generalised linear model depends on the rows' linear predictors.

use super::affine::{Affine, Details, Link};
use crate::data::Dataset;
use crate::linalg::vector::{dot, mean_and_sd};
use crate::linalg::{self, Matrix, weighted};
use crate::preprocess::Encoder;

/// Holds the loss and its derivatives by each row's scores. The matrices have a column for each score.
pub struct RowDerivatives {
    pub loss: f64,
    /// The residuals are the negative first derivatives.
    pub residuals: Matrix,
    /// The curvatures are the second derivatives by each score alone.
    pub curvatures: Matrix,
    /// If a row has several scores, the derivative by two of them is minus the product of these entries.
    pub couplings: Option<Matrix>,
}

/// The rows' weights are part of the loss, and have a mean of 1. Coefficients have a column for each score, with the
/// intercept in the last row.
pub trait Family: Sync {
    fn derivatives(&self, scores: Matrix) -> RowDerivatives;

    /// Returns the fit of the intercepts alone, for a design of this width with its constant.
    fn start(&self, width: usize) -> Matrix;

    /// Returns the predictor's weights and intercepts for every output.
    fn outputs(&self, coefficients: &Matrix) -> (Matrix, Vec<f64>);

    fn link(&self) -> Link;

    /// Returns the size of a typical score, by which tolerances are scaled.
    fn unit(&self) -> f64 {
        1.0
    }

    /// Says whether the curvatures are the same at all scores.
    fn is_quadratic(&self) -> bool {
        self.link() == Link::Identity
    }

    /// Builds the predictor that has one candidate for each of `solutions`, whose intercepts hold at `centre`.
    fn predictor(
        &self,
        encoder: &Encoder,
        centre: &[f64],
        solutions: &mut dyn ExactSizeIterator<Item = Matrix>,
        details: Details,
    ) -> Affine {
        let details = vec![details; solutions.len()];
        let mut weights = Vec::with_capacity(centre.len() * self.link().outputs() * details.len());
        let mut levels = Vec::new();
        for solution in solutions {
            let (of_solution, intercepts) = self.outputs(&solution);
            weights.extend_from_slice(of_solution.as_slice());
            levels.extend(intercepts);
        }
        let weights = Matrix::from_vec(centre.len(), levels.len(), weights);
        Affine {
            details,
            ..Affine::through(encoder, centre, levels, weights, self.link())
        }
    }
}

/// Parts coefficients of one score into weights and an intercept, to which `level` is added.
pub fn single_output(coefficients: &Matrix, level: f64) -> (Matrix, Vec<f64>) {
    let width = coefficients.nrows() - 1;
    (
        coefficients.rows(0, width).into_owned(),
        vec![level + coefficients[width]],
    )
}

/// Returns the rows' weights, scaled to a mean of 1.
pub fn relative_weights(data: &Dataset) -> Vec<f64> {
    data.weights
        .as_deref()
        .map_or_else(|| vec![1.0; data.height()], weighted::relative)
}

/// The loss is half the sum of the squared errors.
pub struct Gaussian {
    pub centred: Vec<f64>,
    pub weights: Vec<f64>,
    mean: f64,
    sd: f64,
}

impl Gaussian {
    pub fn new(data: &Dataset, target: &[f64]) -> Self {
        let mean = data.mean(target);
        Self {
            centred: target.iter().map(|value| value - mean).collect(),
            weights: relative_weights(data),
            mean,
            sd: mean_and_sd(target).1,
        }
    }
}

impl Family for Gaussian {
    fn derivatives(&self, mut scores: Matrix) -> RowDerivatives {
        for (score, actual) in scores.as_mut_slice().iter_mut().zip(&self.centred) {
            *score = actual - *score;
        }
        let mut residuals = scores.clone();
        weighted::scale_rows(residuals.as_mut_slice(), &self.weights);
        RowDerivatives {
            loss: 0.5 * dot(residuals.as_slice(), scores.as_slice()),
            residuals,
            curvatures: Matrix::from_column_slice(self.weights.len(), 1, &self.weights),
            couplings: None,
        }
    }

    fn start(&self, width: usize) -> Matrix {
        linalg::zeros(width, 1)
    }

    fn outputs(&self, coefficients: &Matrix) -> (Matrix, Vec<f64>) {
        single_output(coefficients, self.mean)
    }

    fn link(&self) -> Link {
        Link::Identity
    }

    fn unit(&self) -> f64 {
        self.sd
    }
}
