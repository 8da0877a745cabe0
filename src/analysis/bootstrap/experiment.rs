//! Draws the resamples of one set of rows, and follows an estimator through them.

use std::ops::Range;

use super::estimator::{Estimator, Simulator};
use super::jackknife::{jackknife, long_run};
use super::outcome::Outcome;
use super::{Method, Settings};
use crate::analysis::Context;
use crate::error::Result;
use crate::parallel;
use crate::random::{Purpose, Stream, stream};
use crate::resample::Resampler;
use crate::rows::{Count, Shared};
use crate::statistic::draw_quantile;

/// The most evaluations that a jackknife inside a replicate may take.
const INNER_DELETIONS: usize = 100;

pub struct Experiment {
    pub estimator: Box<dyn Estimator>,
    pub resampler: Resampler,
    /// The source of the replicates' data in a scheme that simulates. Without one, the resampler draws them.
    pub simulator: Option<Box<dyn Simulator>>,
}

struct Replicate {
    values: Vec<f64>,
    /// The standard errors of the values. They are computed only for a studentized interval.
    errors: Vec<f64>,
    is_approximate: bool,
}

impl Experiment {
    /// Fills in the numbers of `outcomes`, one for each output. Returns whether a jackknife was approximate.
    pub fn run(
        &self,
        outcomes: &mut [Outcome],
        settings: &Settings,
        context: Context,
    ) -> Result<bool> {
        let ones: Shared<Count> = vec![1; self.resampler.units.count].into();
        let mut is_approximate = self.estimate(outcomes, settings, &ones, context.seed)?;
        let count = settings.replicates;
        let with_errors = methods(outcomes, settings).any(Method::is_studentized);
        let streams = |batch: Range<usize>| {
            batch.map(|replicate| stream(context.seed, Purpose::Replicate, replicate))
        };
        if let [
            Outcome {
                quantile: Some(quantile),
                replicates,
                ..
            },
        ] = outcomes
            && quantile.has_plain_resamples
            && self.simulator.is_none()
            && !with_errors
        {
            *replicates = streams(0..count)
                .map(|mut stream| draw_quantile(&quantile.sorted, quantile.share, &mut stream))
                .collect();
            context.progress.advance(count);
            return Ok(is_approximate);
        }
        let batch = self.estimator.batch();
        let of_task = |task: Range<usize>| {
            let mut replicates = Vec::new();
            for first in task.clone().step_by(batch) {
                replicates.extend(self.replicates(
                    streams(first..task.end.min(first + batch)).collect(),
                    with_errors,
                    &ones,
                )?);
            }
            context.progress.advance(task.len());
            Ok(replicates)
        };
        let keep = |batch: Vec<Replicate>| {
            for Replicate {
                values,
                errors,
                is_approximate: approximate,
            } in batch
            {
                for (outcome, value) in outcomes.iter_mut().zip(values) {
                    outcome.replicates.push(value);
                }
                for (outcome, error) in outcomes.iter_mut().zip(errors) {
                    outcome.errors.push(error);
                }
                is_approximate |= approximate;
            }
        };
        parallel::stream(count, batch * (count / 256 / batch).max(1), of_task, keep)?;
        Ok(is_approximate)
    }

    /// Fills in what needs no resample: the estimates, and the jackknife if a method uses it.
    fn estimate(
        &self,
        outcomes: &mut [Outcome],
        settings: &Settings,
        ones: &Shared<Count>,
        seed: u64,
    ) -> Result<bool> {
        let estimates = self.estimator.values(std::slice::from_ref(ones))?.remove(0);
        for (outcome, estimate) in outcomes.iter_mut().zip(estimates) {
            outcome.estimate = estimate;
        }
        let deletions = methods(outcomes, settings)
            .map(Method::deletions)
            .max()
            .unwrap_or(0);
        if deletions == 0 {
            return Ok(false);
        }
        if self.resampler.runs.is_some() && settings.methods.contains(&Method::Auto) {
            for (outcome, error) in
                outcomes
                    .iter_mut()
                    .zip(long_run(&*self.estimator, ones, deletions)?)
            {
                outcome.long_run = error;
            }
        }
        let mut random = stream(seed, Purpose::Jackknife, 0);
        let (jackknives, is_approximate) = jackknife(
            &*self.estimator,
            &self.resampler,
            ones,
            deletions,
            &mut random,
        )?;
        for (outcome, jackknife) in outcomes.iter_mut().zip(jackknives) {
            outcome.jackknife = jackknife;
        }
        Ok(is_approximate)
    }

    fn replicates(
        &self,
        mut streams: Vec<Stream>,
        with_errors: bool,
        ones: &[Count],
    ) -> Result<Vec<Replicate>> {
        let mut drawn = Vec::new();
        let values = match &self.simulator {
            Some(simulator) => simulator.values(&mut streams.clone())?,
            None => {
                drawn = streams
                    .iter_mut()
                    .map(|stream| self.resampler.draw(stream).into())
                    .collect();
                self.estimator.values(&drawn)?
            }
        };
        let with_errors = |(index, (values, stream)): (usize, (Vec<f64>, &mut Stream))| {
            if !with_errors {
                return Ok(Replicate {
                    values,
                    errors: Vec::new(),
                    is_approximate: false,
                });
            }
            let (jackknives, is_approximate) = match &self.simulator {
                _ if values.iter().all(|value| !value.is_finite()) => {
                    return Ok(Replicate {
                        errors: values.clone(),
                        values,
                        is_approximate: false,
                    });
                }
                Some(simulator) => jackknife(
                    &*simulator.estimator(stream)?,
                    &self.resampler,
                    ones,
                    INNER_DELETIONS,
                    stream,
                )?,
                None => jackknife(
                    &*self.estimator,
                    &self.resampler,
                    &drawn[index],
                    INNER_DELETIONS,
                    stream,
                )?,
            };
            Ok(Replicate {
                values,
                errors: jackknives.iter().map(|jackknife| jackknife.se).collect(),
                is_approximate,
            })
        };
        values
            .into_iter()
            .zip(&mut streams)
            .enumerate()
            .map(with_errors)
            .collect()
    }
}

/// Lists the methods that these outcomes, and their contrasts with other groups, may come to use.
fn methods<'a>(
    outcomes: &'a [Outcome],
    settings: &'a Settings,
) -> impl Iterator<Item = Method> + 'a {
    let shown = outcomes.iter().filter(|outcome| !outcome.is_denominator);
    let of_outcome = move |outcome: &'a Outcome| {
        settings
            .methods
            .iter()
            .flat_map(move |&method| match method {
                Method::Auto if outcome.group.is_some() => {
                    vec![outcome.automatic(settings.scheme), Method::Expanded]
                }
                Method::Auto => vec![outcome.automatic(settings.scheme)],
                named => vec![named],
            })
    };
    shown.flat_map(of_outcome)
}
