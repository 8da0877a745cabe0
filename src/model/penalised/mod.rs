//! Ridge and lasso regression are fitted for a whole path of λ at a time.

mod moments;

use super::affine::{Affine, Details, Link, Smoother};
use super::conditioning::require_room;
use super::failure::FitFailure;
use super::family::{Family, Gaussian};
use super::fit::{Fit, Fitter};
use super::from_moments::fit_with_shortcut;
use super::lasso::{ActiveSet, CrossProducts, Hessian};
use super::logistic;
use super::sparse;
use super::sufficient_stats::TrainingStats;
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::limits;
use crate::linalg::weighted::scale_by_roots;
use crate::linalg::{self, Matrix, Spectrum, view, view_of};
use crate::preprocess::{Encoder, Monomial, Powers, Standardised, is_sparse};
use crate::rows::ascending;

/// Up to this many sparse columns, ridge regression uses their spectrum, which also gives its degrees of freedom.
const MOST_SPECTRAL_COLUMNS: usize = 1000;
/// For up to this many values of λ, an elastic net is quicker to factorise than to iterate, however wide it is.
const FEW_LAMBDAS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Penalty {
    Ridge,
    /// With a ratio below 1, this is the elastic net.
    Lasso {
        l1_ratio: f64,
    },
}

impl Penalty {
    /// Returns the share of λ that multiplies ‖β‖₁.
    pub fn l1_share(self) -> f64 {
        match self {
            Self::Ridge => 0.0,
            Self::Lasso { l1_ratio } => l1_ratio,
        }
    }

    /// Returns the share of λ that multiplies ‖β‖²/2.
    pub fn l2_share(self) -> f64 {
        1.0 - self.l1_share()
    }
}

#[derive(Clone)]
pub struct Penalised {
    pub penalty: Penalty,
    pub lambdas: Vec<f64>,
    pub scale: bool,
}

/// Returns the default path of 100 values of λ, evenly spaced in logs.
pub fn default_lambdas(
    penalty: Penalty,
    data: &Dataset,
    columns: &[Monomial],
    scale: bool,
) -> Vec<f64> {
    let (largest, ratio) = match penalty {
        Penalty::Ridge => (1e3, 1e-8_f64),
        Penalty::Lasso { l1_ratio } => {
            let largest = sparse::largest_gradient(data, columns, scale) / l1_ratio;
            (
                if largest > 0.0 && largest.is_finite() {
                    largest
                } else {
                    1.0
                },
                if columns.len() > data.height() {
                    1e-2
                } else {
                    1e-4
                },
            )
        }
    };
    (0..100)
        .map(|step| largest * ratio.powf(f64::from(step) / 99.0))
        .collect()
}

/// This describes a regression on centred and scaled columns Z.
struct Scaled<'a> {
    encoder: &'a Encoder,
    count: f64,
    centre: &'a [f64],
    factors: &'a [f64],
    target_mean: f64,
    /// These are the cross-products Zᵀy of the columns with the target.
    products: Vec<f64>,
}

impl Fitter for Penalised {
    fn settings(&self) -> usize {
        self.lambdas.len()
    }

    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        if let Some(fit) = self.fit_by_columns(training, columns)? {
            return Ok(fit);
        }
        require_room(training, columns.len(), training.target.classes().is_some())?;
        let Some(target) = training.target.numbers() else {
            return logistic::fit_penalised(self, training, columns);
        };
        if columns.len() < training.height() {
            return Ok(fit_with_shortcut(
                self.clone(),
                TrainingStats::new(Encoder::learn(training, columns, Powers::Literal), training),
            ));
        }
        let Standardised {
            encoder,
            mut rows,
            centre,
            factors,
        } = Standardised::new(training, columns, self.scale);
        scale_by_roots(rows.as_mut_slice(), training.weights.as_deref());
        let target_mean = training.mean(target);
        let mut centred: Vec<f64> = target.iter().map(|value| value - target_mean).collect();
        scale_by_roots(&mut centred, training.weights.as_deref());
        let products = linalg::cross(view(&rows), view_of(&centred, centred.len(), 1))
            .data
            .into();
        let scaled = Scaled {
            encoder: &encoder,
            count: training.total_weight(),
            centre: centre.as_slice(),
            factors: &factors,
            target_mean,
            products,
        };
        Ok(match self.penalty {
            Penalty::Ridge => self.ridge(&scaled, Spectrum::of_rows(&rows)),
            Penalty::Lasso { .. } => self.lasso(&scaled, &CrossProducts(&rows)),
        })
    }
}

impl Penalised {
    /// Fits a design that is too sparse or too wide for dense cross-products to pay, and otherwise returns `None`.
    fn fit_by_columns(&self, training: &Dataset, columns: &[Monomial]) -> Result<Option<Fit>> {
        let is_sparse = is_sparse(training, columns);
        let suits_numbers = match self.penalty {
            Penalty::Ridge => is_sparse && columns.len() > MOST_SPECTRAL_COLUMNS,
            // A wide elastic net keeps many columns, which are costly to factorise for each λ.
            Penalty::Lasso { l1_ratio } => {
                let is_wide_path =
                    columns.len() >= training.height() && self.settings() > FEW_LAMBDAS;
                is_sparse || l1_ratio < 1.0 && is_wide_path
            }
        };
        let family: Box<dyn Family> = match training.target.numbers() {
            Some(target) if suits_numbers => Box::new(Gaussian::new(training, target)),
            None if is_sparse || !logistic::suits_dense_path(self, training, columns) => {
                Box::new(logistic::Classes::of(training, true))
            }
            _ => return Ok(None),
        };
        let dense_columns = if is_sparse { 0 } else { columns.len() };
        limits::require_memory(
            (dense_columns * training.height()
                + 3 * columns.len() * training.target.outputs() * self.settings())
                as f64,
            &format!("a fit to {} features", columns.len()),
            "use fewer features or values of --lambda",
        )?;
        Ok(Some(sparse::fit_path(self, &*family, training, columns)))
    }

    fn ridge(&self, scaled: &Scaled, spectrum: Option<Spectrum>) -> Fit {
        let Some(Spectrum {
            vectors: mut directions,
            values,
        }) = spectrum
        else {
            return Fit::failed(FitFailure::OutOfRange, self.settings());
        };
        for (direction, value) in linalg::columns_mut(&mut directions).zip(&values) {
            for weight in direction {
                *weight /= value.sqrt();
            }
        }
        let along = linalg::cross(
            view(&directions),
            view_of(&scaled.products, directions.nrows(), 1),
        );
        for direction in linalg::columns_mut(&mut directions) {
            for (weight, factor) in direction.iter_mut().zip(scaled.factors) {
                *weight *= factor;
            }
        }
        let shrinkage = Matrix::from_fn(values.len(), self.settings(), |k, setting| {
            values[k] / (values[k] + scaled.count * self.lambdas[setting])
        });
        let shrunk = Matrix::from_fn(values.len(), self.settings(), |k, setting| {
            along[k] * shrinkage[(k, setting)]
        });
        let mut predictor = scaled.predictor(linalg::product(view(&directions), view(&shrunk)));
        for (details, shrinkage) in predictor.details.iter_mut().zip(shrinkage.column_iter()) {
            details.degrees_of_freedom = Some(1.0 + shrinkage.sum());
        }
        predictor.smoother = Some(Smoother {
            centre: scaled.centre.to_vec(),
            directions,
            shrinkage,
        });
        Fit::new(predictor, self.settings())
    }

    fn lasso(&self, scaled: &Scaled, gram: &dyn Hessian) -> Fit {
        let width = scaled.factors.len();
        let mut solver = ActiveSet::new(gram, &vec![0.0; width]);
        let mut weights = linalg::zeros(width, self.settings());

        let mut converged = true;
        for setting in self.strongest_first() {
            let strength = scaled.count * self.lambdas[setting];
            let l1_penalty = |_| strength * self.penalty.l1_share();
            if self.penalty.l2_share() == 0.0 {
                converged &= solver.minimise(&scaled.products, l1_penalty);
            } else {
                // The squared penalty adds to the diagonal, so each λ needs a factorisation of its own.
                let ridge = strength * self.penalty.l2_share();
                let mut elastic = ActiveSet::with_ridge(gram, ridge, &solver.coefficients);
                converged &= elastic.minimise(&scaled.products, l1_penalty);
                solver.coefficients = elastic.coefficients;
            }
            for (weight, (coefficient, factor)) in linalg::column_mut(&mut weights, setting)
                .iter_mut()
                .zip(solver.coefficients.iter().zip(scaled.factors))
            {
                *weight = coefficient * factor;
            }
        }
        Fit {
            warnings: Vec::from_iter((!converged).then_some(FitWarning::NotConverged)),
            ..Fit::new(scaled.predictor(weights), self.settings())
        }
    }

    /// Yields the settings from the largest λ down, the order in which each fit is the best start for the next.
    pub fn strongest_first(&self) -> impl Iterator<Item = usize> {
        ascending(&self.lambdas)
            .into_iter()
            .rev()
            .map(|setting| setting as usize)
    }
}

impl Scaled<'_> {
    fn predictor(&self, weights: Matrix) -> Affine {
        let details = vec![Details::penalised(self.factors.len()); weights.ncols()];
        Affine {
            details,
            ..Affine::through(
                self.encoder,
                self.centre,
                std::iter::repeat(self.target_mean),
                weights,
                Link::Identity,
            )
        }
    }
}
