//! Information criteria and their kin add a penalty for the number of parameters to the training error.

use std::f64::consts::TAU;

use super::assessment::{Assessment, target_variance};
use super::choice::Criterion;
use crate::data::Dataset;
use crate::engine::scores_on;
use crate::error::Result;
use crate::metric::{Measure, saturated_loss};
use crate::model::{Candidates, Fit, Model};

#[derive(Debug, Clone, Copy)]
pub struct Criteria {
    pub aic: f64,
    pub bic: f64,
    pub cp: f64,
    pub adjusted_r2: f64,
}

impl Criteria {
    /// Returns one criterion's value, or NaN for cross-validation.
    pub fn by(self, criterion: Criterion) -> f64 {
        match criterion {
            Criterion::Aic => self.aic,
            Criterion::Bic => self.bic,
            Criterion::Cp => self.cp,
            Criterion::AdjR2 => self.adjusted_r2,
            Criterion::Cv => f64::NAN,
        }
    }
    /// Computes every candidate's criteria from the learners' fits to all of `data`. `known` holds the training losses,
    /// if they are at hand. A loss below `floor` is raised to `floor`.
    pub(super) fn of_all(
        candidates: &Candidates,
        fits: &[&Fit],
        data: &Dataset,
        known: Option<&[f64]>,
        floor: f64,
    ) -> Result<Vec<Self>> {
        let (rows, is_numeric) = (data.height() as f64, data.target.numbers().is_some());
        let mut fitted = Vec::new();
        for fit in fits {
            let model = candidates.candidates[fitted.len()].model;
            // The criteria need a sample size, which weights leave undefined.
            let applies = data.weights.is_none()
                && (model.has_likelihood || model.is_least_squares && is_numeric);
            let losses = match known {
                _ if !applies => vec![f64::NAN; fit.failures.len()],
                _ if model.is_for_counts => scores_on(fit, data, &[Measure::Deviance])?,
                Some(known) => known[fitted.len()..][..fit.failures.len()].to_vec(),
                None => scores_on(fit, data, &[deviance_measure(data)])?,
            };
            let parameters = |candidate: usize| {
                applies
                    .then(|| fit.predictor.parameters(candidate))
                    .flatten()
                    .filter(|&count| count < rows)
                    .unwrap_or(f64::NAN)
            };
            fitted.extend(losses.into_iter().enumerate().map(|(candidate, loss)| {
                (
                    model,
                    if loss < floor && !model.is_for_counts {
                        floor
                    } else {
                        loss
                    },
                    parameters(candidate),
                )
            }));
        }
        let largest = fitted
            .iter()
            .filter(|(model, loss, parameters)| {
                !model.is_for_counts && !(loss + parameters).is_nan()
            })
            .max_by(|a, b| a.2.total_cmp(&b.2));
        let noise = largest
            .filter(|_| is_numeric)
            .map_or(f64::NAN, |&(_, loss, parameters)| {
                rows * loss / (rows - parameters)
            });
        let variance = target_variance(data, data.all_rows());
        let saturated = match data.target.numbers() {
            Some(counts) if fitted.iter().any(|(model, ..)| model.is_for_counts) => data.mean(
                &counts
                    .iter()
                    .copied()
                    .map(saturated_loss)
                    .collect::<Vec<_>>(),
            ),
            _ => f64::NAN,
        };
        let criteria = |(model, loss, parameters): (&Model, f64, f64)| {
            // As in R, the error variance is a parameter too.
            let (deviance, penalised) = match (model.has_likelihood, is_numeric) {
                _ if model.is_for_counts => (rows * (loss + saturated), parameters),
                (true, true) => (rows * ((TAU * loss).ln() + 1.0), parameters + 1.0),
                (true, false) => (2.0 * rows * loss, parameters),
                (false, _) => (f64::NAN, f64::NAN),
            };
            // Cp and adjusted R² rest on a squared error.
            let loss = if model.is_for_counts { f64::NAN } else { loss };
            Self {
                aic: deviance + 2.0 * penalised,
                bic: deviance + rows.ln() * penalised,
                cp: loss + 2.0 * parameters * noise / rows,
                adjusted_r2: 1.0 - loss / variance * (rows - 1.0) / (rows - parameters),
            }
        };
        Ok(fitted.into_iter().map(criteria).collect())
    }
}

fn deviance_measure(data: &Dataset) -> Measure {
    if data.target.numbers().is_some() {
        Measure::Squared
    } else {
        Measure::LogLoss
    }
}

impl Assessment {
    pub fn criteria(&self) -> Result<Vec<Criteria>> {
        let metric_index = self
            .metrics
            .iter()
            .position(|metric| metric.measure() == deviance_measure(&self.data));
        let known: Option<Vec<f64>> = metric_index.map(|metric_index| {
            self.train
                .iter()
                .copied()
                .skip(metric_index)
                .step_by(self.metrics.len())
                .collect()
        });
        Criteria::of_all(
            &self.lineup,
            &self.fits(),
            &self.data,
            known.as_deref(),
            0.0,
        )
    }

    pub fn degrees_of_freedom(&self, candidate: usize) -> f64 {
        let (fit, index) = self.fit(candidate);
        fit.predictor
            .parameters(index)
            .filter(|_| fit.failures[index].is_none())
            .unwrap_or(f64::NAN)
    }
}
