//! Draws the resamples of one set of rows, and follows an estimator through them.

use std::ops::Range;

use super::estimator::{Estimator, Simulator};
use super::jackknife::jackknife;
use super::outcome::Outcome;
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
    /// What makes the replicates' data, unless the resampler does.
    pub simulator: Option<Box<dyn Simulator>>,
}

#[derive(Clone, Copy)]
pub struct Needs {
    pub replicates: usize,
    /// The most evaluations that the jackknife may take; 0 if none is needed.
    pub deletions: usize,
    /// Whether each replicate needs its own standard error.
    pub errors: bool,
}

struct Replicate {
    values: Vec<f64>,
    /// Their standard errors, if those are wanted.
    errors: Vec<f64>,
    is_approximate: bool,
}

impl Experiment {
    /// Fills in the numbers of `outcomes`, one for each output. Returns whether a jackknife was approximate.
    pub fn run(&self, outcomes: &mut [Outcome], needs: Needs, context: Context) -> Result<bool> {
        let ones: Shared<Count> = vec![1; self.resampler.units.count].into();
        let estimates = self.estimator.values(std::slice::from_ref(&ones))?.remove(0);
        let mut is_approximate = false;
        if needs.deletions > 0 {
            let found;
            (found, is_approximate) = jackknife(
                &*self.estimator,
                &self.resampler,
                &ones,
                needs.deletions,
                &mut stream(context.seed, Purpose::Jackknife, 0),
            )?;
            outcomes.iter_mut().zip(found).for_each(|(outcome, found)| outcome.jackknife = found);
        }
        outcomes.iter_mut().zip(estimates).for_each(|(outcome, estimate)| outcome.estimate = estimate);
        let streams = |batch: Range<usize>| batch.map(|replicate| stream(context.seed, Purpose::Replicate, replicate));
        if let [Outcome { quantile: Some((sorted, share)), replicates, .. }] = outcomes
            && self.simulator.is_none()
            && !needs.errors
        {
            *replicates =
                streams(0..needs.replicates).map(|mut stream| draw_quantile(sorted, *share, &mut stream)).collect();
            context.progress.advance(needs.replicates);
            return Ok(is_approximate);
        }
        let batch = self.estimator.batch();
        let of_task = |task: Range<usize>| {
            let mut replicates = Vec::new();
            for first in task.clone().step_by(batch) {
                replicates.extend(self.replicates(
                    streams(first..task.end.min(first + batch)).collect(),
                    needs.errors,
                    &ones,
                )?);
            }
            context.progress.advance(task.len());
            Ok(replicates)
        };
        let keep = |batch: Vec<Replicate>| {
            for Replicate { values, errors, is_approximate: approximate } in batch {
                outcomes.iter_mut().zip(values).for_each(|(outcome, value)| outcome.replicates.push(value));
                outcomes.iter_mut().zip(errors).for_each(|(outcome, error)| outcome.errors.push(error));
                is_approximate |= approximate;
            }
        };
        parallel::stream(needs.replicates, batch * (needs.replicates / 256 / batch).max(1), of_task, keep)?;
        Ok(is_approximate)
    }

    fn replicates(&self, mut streams: Vec<Stream>, with_errors: bool, ones: &[Count]) -> Result<Vec<Replicate>> {
        let mut drawn = Vec::new();
        let values = match &self.simulator {
            Some(simulator) => simulator.values(&mut streams.clone())?,
            None => {
                drawn = streams.iter_mut().map(|stream| self.resampler.draw(stream).into()).collect();
                self.estimator.values(&drawn)?
            }
        };
        let with_errors = |(index, (values, stream)): (usize, (Vec<f64>, &mut Stream))| {
            if !with_errors {
                return Ok(Replicate { values, errors: Vec::new(), is_approximate: false });
            }
            let (found, is_approximate) = match &self.simulator {
                _ if values.iter().all(|value| !value.is_finite()) => {
                    return Ok(Replicate { errors: values.clone(), values, is_approximate: false });
                }
                Some(simulator) => {
                    jackknife(&*simulator.estimator(stream)?, &self.resampler, ones, INNER_DELETIONS, stream)?
                }
                None => jackknife(&*self.estimator, &self.resampler, &drawn[index], INNER_DELETIONS, stream)?,
            };
            Ok(Replicate { values, errors: found.iter().map(|found| found.se).collect(), is_approximate })
        };
        values.into_iter().zip(&mut streams).enumerate().map(with_errors).collect()
    }
}
