//! These traits say what the bootstrap needs from a statistic or a model.

use crate::error::Result;
use crate::random::Stream;
use crate::rows::{Count, Rows, Shared};

/// Computes one or more numbers, its outputs, from data that are given as counts of units.
pub trait Estimator: Send + Sync {
    /// Returns the outputs on each resample.
    fn values(&self, resamples: &[Shared<Count>]) -> Result<Vec<Vec<f64>>>;

    /// Returns the number of resamples that are best evaluated at once.
    fn batch(&self) -> usize;

    /// Returns each output's value without one copy of each unit in turn, or None if that takes more than linear time.
    fn without_each(&self, _counts: &[Count]) -> Option<Vec<Vec<f64>>> {
        None
    }

    /// Returns the outputs after each deletion, which removes one copy of each unit that it lists.
    fn without(&self, counts: &[Count], deletions: &[Vec<u32>]) -> Result<Vec<Vec<f64>>> {
        let reduced = |deletion: &Vec<u32>| {
            let mut counts = counts.to_vec();
            for &unit in deletion {
                counts[unit as usize] -= 1;
            }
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
    /// Simulates a data set from each stream, and returns the outputs on each.
    fn values(&self, streams: &mut [Stream]) -> Result<Vec<Vec<f64>>>;

    /// Returns the estimator on the data set that [`Self::values`] makes from this stream.
    fn estimator(&self, stream: &mut Stream) -> Result<Box<dyn Estimator>>;
}

/// Says how a group's value is compared with the baseline's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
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

    pub fn of(self, group: f64, baseline: f64) -> f64 {
        if self == Self::Difference {
            group - baseline
        } else {
            group / baseline
        }
    }

    /// Returns the contrast's derivatives by the group's value and by the baseline's.
    pub fn slopes(self, group: f64, baseline: f64) -> [f64; 2] {
        if self == Self::Difference {
            [1.0, -1.0]
        } else {
            [1.0 / baseline, -group / baseline / baseline]
        }
    }
}

/// Estimates groups that share clusters, and so share each draw. The outputs of the groups come first, followed by
/// the difference and the ratio of each contrasted pair of outputs.
pub struct Paired {
    /// Each group's estimator, and the index of each of its units among the shared clusters.
    pub parts: Vec<(Box<dyn Estimator>, Vec<u32>)>,
    pub contrasted: Vec<(usize, usize)>,
}

impl Estimator for Paired {
    fn values(&self, resamples: &[Shared<Count>]) -> Result<Vec<Vec<f64>>> {
        let mut all = vec![Vec::new(); resamples.len()];
        for (estimator, units) in &self.parts {
            let group_counts: Vec<Shared<Count>> = resamples
                .iter()
                .map(|counts| Rows::List(units).gather(counts).into())
                .collect();
            for (outputs, of_group) in all.iter_mut().zip(estimator.values(&group_counts)?) {
                outputs.extend(of_group);
            }
        }
        for values in &mut all {
            let contrasts: Vec<f64> = self
                .contrasted
                .iter()
                .flat_map(|&(group, baseline)| {
                    Contrast::BOTH.map(|contrast| contrast.of(values[group], values[baseline]))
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
            let group_counts: Shared<Count> = Rows::List(units).gather(counts).into();
            for (values, whole) in estimator
                .without_each(&group_counts)?
                .into_iter()
                .zip(estimator.values(&[group_counts]).ok()?.remove(0))
            {
                let mut by_cluster = vec![whole; counts.len()];
                for (&unit, value) in units.iter().zip(values) {
                    by_cluster[unit as usize] = value;
                }
                all.push(by_cluster);
            }
        }
        for (&(group, baseline), contrast) in self
            .contrasted
            .iter()
            .flat_map(|pair| Contrast::BOTH.map(|contrast| (pair, contrast)))
        {
            all.push(
                all[group]
                    .iter()
                    .zip(&all[baseline])
                    .map(|(&group, &baseline)| contrast.of(group, baseline))
                    .collect(),
            );
        }
        Some(all)
    }
}
