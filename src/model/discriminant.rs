//! Linear and quadratic discriminant analysis follow R's MASS: covariances are unbiased, and the priors are the class
//! proportions of the training rows.

use std::sync::Arc;

use super::affine::{Affine, Link, softmax};
use super::conditioning::{self, Conditioned};
use super::failure::FitFailure;
use super::fit::{Fit, Fitter, Predictor};
use super::from_moments::{FromMoments, fit_with_shortcut};
use super::sufficient_stats::SufficientStats;
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::vector::dot;
use crate::linalg::{self, Basis, Matrix, Moments, Vector, view};
use crate::preprocess::{Encoder, Monomial};
use crate::rows::Rows;

/// A column counts as constant within classes if less than this share of its total sum of squares is left.
const SINGULAR_SHARE: f64 = 1e-14;

#[derive(Clone, Copy)]
pub enum Discriminant {
    Linear,
    Quadratic,
}

impl Fitter for Discriminant {
    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        if conditioning::is_wide(training, columns)? {
            return Ok(Fit::failed(FitFailure::TooManyFeatures, 1));
        }
        let classes = training
            .target
            .classes()
            .expect("discriminants are offered only for classes")
            .levels
            .clone();
        let Conditioned {
            training,
            basis,
            warnings,
        } = conditioning::narrow(training, columns);
        Ok(Fit {
            warnings,
            ..fit_with_shortcut(
                Solver {
                    kind: *self,
                    classes,
                    rank: basis.kept().count(),
                },
                training,
            )
        })
    }
}

struct Solver {
    kind: Discriminant,
    classes: Arc<[String]>,
    /// The rank is the number of columns that were not left out.
    rank: usize,
}

impl FromMoments for Solver {
    fn solve(&self, encoder: &Encoder, summary: &SufficientStats) -> (Fit, f64) {
        let solved = match self.kind {
            Discriminant::Linear => self.linear(encoder, summary),
            Discriminant::Quadratic => self.quadratic(encoder, summary),
        };
        solved.unwrap_or_else(|reason| (Fit::failed(reason, 1), f64::INFINITY))
    }
}

impl Solver {
    /// Returns the basis of a within-class scatter, or `None` if some direction that varies in `total` does not vary in
    /// it.
    fn whiten(&self, within: &Matrix, total: &Moments) -> Option<Basis> {
        let basis = Basis::with_floors(
            within,
            (total.scatter.diagonal() * SINGULAR_SHARE).as_slice(),
        );
        (basis.kept().count() == self.rank).then_some(basis)
    }

    fn linear(
        &self,
        encoder: &Encoder,
        summary: &SufficientStats,
    ) -> std::result::Result<(Fit, f64), FitFailure> {
        let (total, width) = (summary.total(), encoder.width());
        let within = summary
            .0
            .iter()
            .fold(linalg::zeros(width, width), |sum, class| {
                sum + &class.scatter
            });
        let basis = self
            .whiten(&within, &total)
            .ok_or(FitFailure::SingularWithinClasses)?;
        let df = total.count - summary.0.iter().filter(|class| class.count > 0.0).count() as f64;
        let mut weights = linalg::zeros(width, summary.0.len());
        let mut levels = vec![f64::NEG_INFINITY; summary.0.len()];
        for (index, class) in summary
            .0
            .iter()
            .enumerate()
            .filter(|(_, class)| class.count > 0.0)
        {
            let offset = &class.mean - &total.mean;
            let direction = Vector::from_vec(basis.solve(offset.as_slice())) * df;
            levels[index] = class.count.ln() - 0.5 * direction.dot(&offset);
            weights.set_column(index, &direction);
        }
        Ok((
            Fit::new(
                Affine::through(
                    encoder,
                    total.mean.as_slice(),
                    levels,
                    weights,
                    Link::Softmax {
                        classes: summary.0.len(),
                    },
                ),
                1,
            ),
            basis.inflation,
        ))
    }

    fn quadratic(
        &self,
        encoder: &Encoder,
        summary: &SufficientStats,
    ) -> std::result::Result<(Fit, f64), FitFailure> {
        let total = summary.total();
        let mut inflation: f64 = 1.0;
        let mut classes = Vec::new();
        for (class, name) in summary.0.iter().zip(self.classes.iter()) {
            if class.count == 0.0 {
                classes.push(None);
                continue;
            }
            let basis = self
                .whiten(&class.scatter, &total)
                .ok_or_else(|| FitFailure::SingularClass(name.clone()))?;
            let whitener = &basis.transform * (class.count - 1.0).sqrt();
            let level = class.count.ln() + basis.kept().map(|j| whitener[(j, j)].ln()).sum::<f64>();
            inflation = inflation.max(basis.inflation);
            classes.push(Some(Gaussian {
                mean: class.mean.clone(),
                whitener,
                level,
            }));
        }
        Ok((
            Fit::new(
                Quadratic {
                    encoder: encoder.clone(),
                    classes,
                },
                1,
            ),
            inflation,
        ))
    }
}

struct Gaussian {
    mean: Vector,
    whitener: Matrix,
    /// This is the log of the prior times the density at the mean, up to a constant that the classes share.
    level: f64,
}

struct Quadratic {
    encoder: Encoder,
    /// A class that the training rows lack has no Gaussian.
    classes: Vec<Option<Gaussian>>,
}

impl Predictor for Quadratic {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let design = self.encoder.encode(data, rows);
        let mut scores = Matrix::from_element(rows.len(), self.classes.len(), f64::NEG_INFINITY);
        for (scores, class) in linalg::columns_mut(&mut scores).zip(&self.classes) {
            let Some(Gaussian {
                mean,
                whitener,
                level,
            }) = class
            else {
                continue;
            };
            let whitened = linalg::product(view(&design), view(whitener));
            scores.fill(*level);
            for j in 0..whitened.ncols() {
                let centre = dot(mean.as_slice(), linalg::column(whitener, j));
                for (score, value) in scores.iter_mut().zip(linalg::column(&whitened, j)) {
                    *score -= 0.5 * (value - centre) * (value - centre);
                }
            }
        }
        softmax(scores.as_mut_slice(), rows.len().max(1));
        Ok(scores)
    }
}
