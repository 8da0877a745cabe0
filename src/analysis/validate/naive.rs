//! Scores the naive forecast, the last value known, on the rows that the candidates were scored on.

use std::sync::Arc;

use super::assessment::Assessment;
use super::estimate::Estimate;
use super::scores::Scores;
use crate::data::Dataset;
use crate::engine::Scoring;
use crate::error::Result;
use crate::linalg::Matrix;
use crate::metric::{Measure, Metric};
use crate::model::{Fit, Learner, Predictor};
use crate::parallel::Progress;
use crate::rows::{Rows, Shared};

/// The learner holds the last value known at each of the file's rows.
struct Naive(Shared<f64>);

impl Learner for Naive {
    fn candidates(&self) -> usize {
        1
    }

    fn fit(&self, training: &Dataset) -> Result<Fit> {
        let mean = training.mean(&training.target.output(0, training.all_rows()));
        Ok(Fit::new(
            LastKnown {
                values: self.0.clone(),
                mean,
            },
            1,
        ))
    }
}

struct LastKnown {
    values: Shared<f64>,
    /// The training mean stands in where a series has no earlier value.
    mean: f64,
}

impl Predictor for LastKnown {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        Ok(Matrix::from_fn(rows.len(), 1, |position, _| {
            let value = self.values[data.origins[rows.get(position)] as usize];
            if value.is_nan() { self.mean } else { value }
        }))
    }
}

impl Assessment {
    /// Scores the naive forecast of a numeric target, given the last value known at each of the file's rows.
    pub fn score_naive(&mut self, last_known: Option<&Shared<f64>>) -> Result<()> {
        let Some(last_known) = last_known.filter(|_| self.data.target.numbers().is_some()) else {
            return Ok(());
        };
        let learners: [Arc<dyn Learner>; 1] = [Arc::new(Naive(last_known.clone()))];
        // Each metric is scored alone, because a forecast of 0 can leave the deviance undefined and the rest sound.
        let score = |metric: &Metric| {
            let (measures, progress): ([Measure; 1], _) = ([metric.measure()], Progress::default());
            let scoring = Scoring::means_only(&measures, &progress);
            let scores = Scores::new(&learners, &self.data, &self.plan, scoring)?;
            let loss = scores
                .dependence
                .mean_estimate(&scores.values_to_average(0), self.level);
            Ok(metric.of(loss.mean, self.variances.held_out))
        };
        self.naive = self.metrics.iter().map(score).collect::<Result<_>>()?;
        Ok(())
    }
}

impl Estimate {
    /// Tells whether the naive forecast has a better score than `other`.
    pub fn naive_beats(&self, other: f64) -> bool {
        if self.metric == Metric::R2 {
            self.naive > other
        } else {
            self.naive < other
        }
    }
}
