//! Runs many training sets through a learner, and feeds each fit to a collector.

use super::refitter::Refitter;
use crate::data::{Dataset, Sample};
use crate::error::Result;
use crate::model::Fit;
use crate::parallel;

pub enum TrainingSet {
    /// The set is a selection of the refitter's rows, so a shortcut may be able to fit it.
    Sample(Sample),
    /// The set consists of new rows, which are always fitted from scratch.
    Fresh(Dataset),
}

/// Makes one analysis's result from the fits to many training sets.
pub trait Collector: Sync {
    /// A measurement is what is kept of one fit. The fit is dropped at once, since it may hold a copy of its rows.
    type Measurement: Send;

    /// About how many numbers a measurement holds, which sets how many are made at a time.
    fn measurement_size(&self) -> usize;

    /// Measures the fit to the training set of this index. It is called in parallel.
    fn measure(&self, index: usize, training: &TrainingSet, fit: &Fit)
    -> Result<Self::Measurement>;

    /// Takes the next measurements, in the order of their training sets.
    fn collect(&mut self, batch: Vec<Self::Measurement>);
}

impl Refitter {
    /// Fits the learner to each of `count` training sets, which `draw` makes from their index.
    pub fn drive(
        &self,
        count: usize,
        draw: impl Fn(usize) -> Result<TrainingSet> + Sync,
        collector: &mut impl Collector,
    ) -> Result<()> {
        for batch in parallel::blocks(count, self.batch(collector.measurement_size())) {
            // Fresh rows are fitted as they are drawn, so that each thread holds only one set of them.
            let drawn = parallel::try_map(batch.len(), |offset| {
                let training = draw(batch.start + offset)?;
                Ok(match &training {
                    TrainingSet::Fresh(data) => (
                        Some(collector.measure(
                            batch.start + offset,
                            &training,
                            &self.fit(data)?,
                        )?),
                        None,
                    ),
                    TrainingSet::Sample(_) => (None, Some(training)),
                })
            })?;
            let (mut measurements, pending): (Vec<_>, Vec<_>) = drawn.into_iter().unzip();
            let sampled =
                pending
                    .iter()
                    .enumerate()
                    .filter_map(|(offset, training)| match training {
                        Some(training @ TrainingSet::Sample(sample)) => {
                            Some(((offset, training), sample))
                        }
                        _ => None,
                    });
            let (sets, samples): (Vec<(usize, &TrainingSet)>, Vec<&Sample>) = sampled.unzip();
            let measure = |index: usize, fit: &Fit| {
                collector.measure(batch.start + sets[index].0, sets[index].1, fit)
            };
            for (&(offset, _), measurement) in sets.iter().zip(self.map(&samples, measure)?) {
                measurements[offset] = Some(measurement);
            }
            collector.collect(measurements.into_iter().flatten().collect());
        }
        Ok(())
    }
}
