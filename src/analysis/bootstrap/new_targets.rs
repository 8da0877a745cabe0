//! Simulates a model's targets for the parametric, residual and wild bootstraps.

use rand::RngExt;
use rand_distr::Poisson;

use super::Scheme;
use super::coefficients::Model;
use super::estimator::{Estimator, Simulator};
use crate::analysis::noise::Noise;
use crate::data::{Sample, Target};
use crate::engine::Refitter;
use crate::error::{Error, Result};
use crate::linalg::Matrix;
use crate::linalg::vector::{dot, mean};
use crate::random::Stream;

/// From this leverage on, a row is fitted exactly and its residual says nothing about the noise.
const FULL_LEVERAGE: f64 = 1.0 - 1e-9;

/// Keeps the features, and draws new targets around the fit.
pub(super) struct NewTargets {
    model: Model,
    fitted: Matrix,
    errors: Errors,
}

enum Errors {
    /// The errors are drawn from the model's distribution, as in the parametric bootstrap.
    Modelled(Noise),
    /// The targets are Poisson counts whose means are the fitted values.
    Poisson,
    /// The errors are drawn with replacement from these residuals.
    Redrawn(Vec<f64>),
    /// Each row keeps its residual and gets a random sign, as in the wild bootstrap.
    Signed(Vec<f64>),
}

impl NewTargets {
    /// Draws Poisson counts around the fit.
    pub(super) fn of_counts(model: Model) -> Result<Self> {
        Ok(Self {
            fitted: model.residuals()?.0,
            errors: Errors::Poisson,
            model,
        })
    }

    pub(super) fn new(model: Model, scheme: Scheme) -> Result<Self> {
        let (data, predictor) = (&model.refitter.data, &model.refitter.whole().predictor);
        let (fitted, mut residuals) = model.residuals()?;
        if let Some(classes) = data.target.classes() {
            return Ok(Self {
                errors: Errors::Modelled(Noise::Classes(classes.levels.clone())),
                model,
                fitted,
            });
        }
        // The lasso spends about one degree of freedom on each coefficient that is not zero (Zou et al. 2007).
        let model_df = predictor
            .degrees_of_freedom(0)
            .or_else(|| {
                Some(
                    predictor
                        .coefficients(0)?
                        .iter()
                        .filter(|&&value| value != 0.0)
                        .count() as f64,
                )
            })
            .unwrap_or(1.0);
        let rows = data.height() as f64;
        if model_df >= rows {
            return Err(Error::data(
                "the fit leaves no residuals to learn the noise from",
                "use fewer features",
            ));
        }
        let sigma = (dot(&residuals, &residuals) / (rows - model_df)).sqrt();
        let leverages = predictor
            .leverages(0, data)
            .unwrap_or_else(|| vec![model_df / rows; data.height()]);
        for (residual, leverage) in residuals.iter_mut().zip(leverages) {
            *residual = if leverage < FULL_LEVERAGE {
                *residual / (1.0 - leverage).sqrt()
            } else {
                0.0
            };
        }
        let errors = match scheme {
            Scheme::Residual => {
                let centre = mean(&residuals);
                Errors::Redrawn(residuals.iter().map(|residual| residual - centre).collect())
            }
            Scheme::Wild => Errors::Signed(residuals),
            _ => Errors::Modelled(Noise::Normal { sigma }),
        };
        Ok(Self {
            model,
            fitted,
            errors,
        })
    }

    fn draw(&self, stream: &mut Stream) -> Sample {
        let fitted = self.fitted.as_slice().iter();
        Sample::Target(match &self.errors {
            Errors::Modelled(noise) => noise.around(&self.fitted, stream),
            // A mean too small or too large to draw around has no noise to speak of.
            Errors::Poisson => Target::Numbers(
                fitted
                    .map(|&mean| Poisson::new(mean).map_or(mean, |counts| stream.sample(counts)))
                    .collect(),
            ),
            Errors::Redrawn(errors) => Target::Numbers(
                fitted
                    .map(|fitted| {
                        fitted + errors[stream.random_range(0..errors.len() as u32) as usize]
                    })
                    .collect(),
            ),
            Errors::Signed(errors) => Target::Numbers(
                fitted
                    .zip(errors)
                    .map(|(fitted, error)| {
                        fitted
                            + f64::from_bits(error.to_bits() ^ (stream.random::<u64>() & 1 << 63))
                    })
                    .collect(),
            ),
        })
    }
}

impl Simulator for NewTargets {
    fn values(&self, streams: &mut [Stream]) -> Result<Vec<Vec<f64>>> {
        self.model.coefficients_of(
            &streams
                .iter_mut()
                .map(|stream| self.draw(stream))
                .collect::<Vec<_>>(),
        )
    }

    fn estimator(&self, stream: &mut Stream) -> Result<Box<dyn Estimator>> {
        let Refitter { learner, data, .. } = &self.model.refitter;
        Ok(Box::new(Model {
            refitter: Refitter::new(learner, &data.sample(&self.draw(stream)))?,
            width: self.model.width,
            unit_of_row: None,
        }))
    }
}
