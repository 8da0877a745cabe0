//! What the bootstrap needs from the thing that it studies.

use crate::error::Result;
use crate::random::Stream;
use crate::rows::{Count, Rows, Shared};

/// Computes some numbers, its outputs, from data that are given as counts of units.
pub trait Estimator: Send + Sync {
    /// Each resample's outputs.
    fn values(&self, resamples: &[Shared<Count>]) -> Result<Vec<Vec<f64>>>;

    /// How many resamples it serves best at once.
    fn batch(&self) -> usize;

    /// For each output, its value without one copy of each unit in turn, if that takes linear time.
    fn without_each(&self, _counts: &[Count]) -> Option<Vec<Vec<f64>>> {
        None
    }

    /// The outputs without one copy of each unit of a deletion, for each deletion.
    fn without(&self, counts: &[Count], deletions: &[Vec<u32>]) -> Result<Vec<Vec<f64>>> {
        let reduced = |deletion: &Vec<u32>| {
            let mut counts = counts.to_vec();
            deletion.iter().for_each(|&unit| counts[unit as usize] -= 1);
            counts.into()
        };
        let batches: Vec<&[Vec<u32>]> = deletions.chunks(self.batch()).collect();
        let of_batch =
            |index: usize| self.values(&batches[index].iter().map(reduced).collect::<Vec<_>>());
        Ok(crate::parallel::try_map(batches.len(), of_batch)?.concat())
    }
}

/// Makes new data sets from a fitted model.
pub trait Simulator: Send + Sync {
    /// The outputs on the data set from each stream.
    fn values(&self, streams: &mut [Stream]) -> Result<Vec<Vec<f64>>>;

    /// The estimator on the same data set as [`Self::values`] makes from this stream.
    fn estimator(&self, stream: &mut Stream) -> Result<Box<dyn Estimator>>;
}

/// How a group's value is set against the baseline's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Contrast {
    Difference,
    Ratio,
}

impl Contrast {
    pub const BOTH: [Self; 2] = [Self::Difference, Self::Ratio];

    pub fn name(self) -> &'static str {
        if self == Self::Difference {
            "difference"
        } else {
            "ratio"
        }
    }

    pub fn of(self, own: f64, baseline: f64) -> f64 {
        if self == Self::Difference {
            own - baseline
        } else {
            own / baseline
        }
    }

    /// Its derivatives by the group's value and by the baseline's.
    pub fn slopes(self, own: f64, baseline: f64) -> [f64; 2] {
        if self == Self::Difference {
            [1.0, -1.0]
        } else {
            [1.0 / baseline, -own / baseline / baseline]
        }
    }
}

/// Groups that share clusters, and so share each draw. Its outputs are each group's, then for each contrasted pair of
/// those outputs, both contrasts.
pub struct Paired {
    /// Each group's estimator, and the shared number of each of its units.
    pub parts: Vec<(Box<dyn Estimator>, Vec<u32>)>,
    pub contrasted: Vec<(usize, usize)>,
}

impl Estimator for Paired {
    fn values(&self, resamples: &[Shared<Count>]) -> Result<Vec<Vec<f64>>> {
        let mut all = vec![Vec::new(); resamples.len()];
        for (estimator, units) in &self.parts {
            let own: Vec<Shared<Count>> = resamples
                .iter()
                .map(|counts| Rows::List(units).gather(counts).into())
                .collect();
            all.iter_mut()
                .zip(estimator.values(&own)?)
                .for_each(|(all, own)| all.extend(own));
        }
        for values in &mut all {
            let contrasts: Vec<f64> = self
                .contrasted
                .iter()
                .flat_map(|&(own, baseline)| {
                    Contrast::BOTH.map(|contrast| contrast.of(values[own], values[baseline]))
                })
                .collect();
            values.extend(contrasts);
        }
        Ok(all)
    }

    fn batch(&self) -> usize {
        self.parts[0].0.batch()
    }

    fn without_each(&self, counts: &[Count]) -> Option<Vec<Vec<f64>>> {
        let mut all: Vec<Vec<f64>> = Vec::new();
        for (estimator, units) in &self.parts {
            let own: Shared<Count> = Rows::List(units).gather(counts).into();
            for (values, whole) in estimator
                .without_each(&own)?
                .into_iter()
                .zip(estimator.values(&[own]).ok()?.remove(0))
            {
                let mut spread = vec![whole; counts.len()];
                units
                    .iter()
                    .zip(values)
                    .for_each(|(&unit, value)| spread[unit as usize] = value);
                all.push(spread);
            }
        }
        for (&(own, baseline), contrast) in self
            .contrasted
            .iter()
            .flat_map(|pair| Contrast::BOTH.map(|contrast| (pair, contrast)))
        {
            all.push(
                all[own]
                    .iter()
                    .zip(&all[baseline])
                    .map(|(&own, &baseline)| contrast.of(own, baseline))
                    .collect(),
            );
        }
        Some(all)
    }
}
