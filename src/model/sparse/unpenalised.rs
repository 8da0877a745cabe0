//! Fits unpenalised models to designs with many levels, by absorbing the largest factor.

use foldhash::HashMap;

use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::Matrix;
use crate::linalg::sparse::{Absorbed, SparseGram, SparseMatrix};
use crate::linalg::vector::{add_scaled, dot, sum_pairs};
use crate::model::affine::{Affine, Details};
use crate::model::conditioning::{COLLINEAR_SQUARED, require_room_for_hessian};
use crate::model::failure::FitFailure;
use crate::model::family::{Family, relative_weights};
use crate::model::fit::Fit;
use crate::model::newton::{Objective, Optimum, State, maximise};
use crate::preprocess::{Encoder, Monomial, Powers, SparseDesign, has_many_levels};

/// A column seems collinear if less than this share of its sum of squares is left. The rows must then confirm it.
const SEEMS_COLLINEAR: f64 = 1e-10;
/// Cross-products are trusted only if solving with them magnifies their errors by less than this.
const MOST_INFLATION: f64 = 1e9;
/// Newton's method leaves a column alone once less than this share of its curvature is its own.
const LOST_CURVATURE: f64 = 1e-13;

/// Holds a design and the columns of it that are neither zero nor combinations of earlier ones.
pub struct FullRank {
    pub(super) encoder: Encoder,
    pub(super) design: SparseDesign,
    absorbed: Vec<usize>,
    others: Vec<usize>,
    /// These are the factorised cross-products, under the rows' own weights.
    pub(super) system: Absorbed,
    pub(super) warnings: Vec<FitWarning>,
}

impl FullRank {
    /// Returns `None` if the design is not sparse, is wide, or is too nearly collinear to solve from cross-products.
    pub fn new(data: &Dataset, columns: &[Monomial]) -> Result<Option<Self>> {
        let width = columns.len();
        if !has_many_levels(columns)
            || data.distinct_rows(&Monomial::variables(columns), width + 1) <= width
        {
            return Ok(None);
        }
        let largest = largest_term(columns);
        require_room_for_hessian(width - largest.len())?;
        let encoder = Encoder::learn(data, columns, Powers::Spanning);
        let design = encoder.sparse_design(data, data.all_rows());
        let weights = relative_weights(data);
        let gram = SparseGram::new(&design.matrix, &weights);
        // The constant comes first, so that it is the last to be found redundant.
        let in_order = [width]
            .into_iter()
            .chain(0..width)
            .filter(|&index| gram.diagonal[index] > 0.0);
        let (mut absorbed, mut others): (Vec<usize>, Vec<usize>) =
            in_order.partition(|index| largest.binary_search(index).is_ok());
        let mut system = Absorbed::new(&gram, &absorbed, &others, SEEMS_COLLINEAR);
        let dependencies = system.dependencies();
        if !are_exact(&dependencies, &design.matrix, &weights) {
            return Ok(None);
        }
        let redundant = system.redundant(dependencies, width);
        if !redundant.is_empty() {
            for kept in [&mut absorbed, &mut others] {
                kept.retain(|index| redundant.binary_search(index).is_err());
            }
            system = Absorbed::new(&gram, &absorbed, &others, SEEMS_COLLINEAR);
        }
        let is_sound =
            system.rank() == absorbed.len() + others.len() && system.inflation() < MOST_INFLATION;
        let warnings = redundant
            .iter()
            .map(|&index| FitWarning::Collinear(columns[index].name(&data.variables)))
            .collect();
        Ok(is_sound.then_some(Self {
            encoder,
            design,
            absorbed,
            others,
            system,
            warnings,
        }))
    }

    pub(super) fn predictor(&self, family: &impl Family, coefficients: Matrix) -> Affine {
        let details = Details {
            terms: self.encoder.width(),
            degrees_of_freedom: Some(self.system.rank() as f64),
            // An exact 0 is an estimate if no column was left out.
            penalised: self.system.rank() > self.encoder.width(),
        };
        family.predictor(
            &self.encoder,
            &self.design.origins,
            &mut std::iter::once(coefficients),
            details,
        )
    }

    /// Fits a family with one score a row. It warns of `divergence` if the likelihood has no finite maximum.
    pub fn maximum_likelihood(mut self, family: &impl Family, divergence: FitWarning) -> Fit {
        let likelihood = Likelihood {
            full_rank: &self,
            family,
        };
        let Optimum {
            coefficients,
            state,
            diverged,
        } = maximise(&likelihood, family.start(self.design.matrix.width()));
        if !state.loss.is_finite() {
            return Fit::failed(FitFailure::OutOfRange, 1);
        }
        self.warnings.extend(diverged.then_some(divergence));
        let fit = Fit::new(self.predictor(family, coefficients), 1);
        Fit {
            warnings: self.warnings,
            ..fit
        }
    }
}

/// Returns the columns of the term that has the most levels, in ascending order.
fn largest_term(columns: &[Monomial]) -> Vec<usize> {
    let mut terms: HashMap<Monomial, Vec<usize>> = HashMap::default();
    for (index, column) in columns
        .iter()
        .enumerate()
        .filter(|(_, column)| column.has_indicator())
    {
        terms
            .entry(column.without_levels())
            .or_default()
            .push(index);
    }
    terms
        .into_values()
        .max_by_key(|indices| (indices.len(), indices[0]))
        .unwrap_or_default()
}

/// Checks on the rows that the dependencies hold, all at once. Unequal factors keep their errors from cancelling.
fn are_exact(dependencies: &[Vec<f64>], matrix: &SparseMatrix, weights: &[f64]) -> bool {
    if dependencies.is_empty() {
        return true;
    }
    let mut combined = vec![0.0; matrix.width()];
    for (index, dependency) in dependencies.iter().enumerate() {
        add_scaled(
            &mut combined,
            1.0 + (index as f64 * std::f64::consts::SQRT_2).fract(),
            dependency,
        );
    }
    sum_pairs(&matrix.times(&combined), weights, |value, weight| {
        weight * value * value
    }) <= COLLINEAR_SQUARED
}

struct Likelihood<'a, F> {
    full_rank: &'a FullRank,
    family: &'a F,
}

impl<F: Family> Objective for Likelihood<'_, F> {
    /// The Hessian is kept as the rows' curvatures, until a step needs it.
    type Hessian = Matrix;

    fn state(&self, coefficients: &Matrix) -> State {
        let matrix = &self.full_rank.design.matrix;
        let scores = Matrix::from_vec(matrix.height, 1, matrix.times(coefficients.as_slice()));
        let rows = self.family.derivatives(scores);
        State {
            loss: rows.loss,
            negative_gradient: Matrix::from_vec(
                matrix.width(),
                1,
                matrix.cross(rows.residuals.as_slice()),
            ),
            hessian: rows.curvatures,
        }
    }

    fn step(&self, state: &State) -> (Vec<f64>, bool) {
        let FullRank {
            design,
            absorbed,
            others,
            system,
            ..
        } = self.full_rank;
        let gram = SparseGram::new(&design.matrix, state.hessian.as_slice());
        let hessian = Absorbed::new(&gram, absorbed, others, LOST_CURVATURE);
        (
            hessian.solve(state.negative_gradient.as_slice()),
            hessian.rank() == system.rank(),
        )
    }

    fn rows(&self) -> f64 {
        self.full_rank.design.matrix.height as f64
    }

    fn squared_change(&self, step: &Matrix) -> f64 {
        let changes = self.full_rank.design.matrix.times(step.as_slice());
        dot(&changes, &changes)
    }
}
