//! Scores a bagged model on its training rows, each predicted by the members that did not see it.

use crate::data::Dataset;
use crate::engine::scores_on;
use crate::error::Result;
use crate::linalg::Matrix;
use crate::metric::Measure;
use crate::model::{Fit, Predictor};
use crate::rows::Rows;

/// Returns each measure for each candidate of a fit to `data`. They are NaN for a model without bags, and for grouped
/// or timed rows, whose neighbours in the bag would give them away.
pub fn out_of_bag_scores(fit: &Fit, data: &Dataset, measures: &[Measure]) -> Result<Vec<f64>> {
    let are_independent = data.keys.groups.is_none() && data.keys.times.is_none();
    let mut scores = Vec::new();
    for candidate in 0..fit.failures.len() {
        let predictions = are_independent
            .then(|| fit.predictor.out_of_bag(candidate))
            .flatten();
        let predictions = predictions.unwrap_or_default();
        let rows: Vec<usize> = (0..predictions.nrows())
            .filter(|&row| !predictions[(row, 0)].is_nan())
            .collect();
        if rows.is_empty() {
            scores.extend(measures.iter().map(|_| f64::NAN));
            continue;
        }
        let known = Fit::new(
            KnownPredictions {
                values: predictions.select_rows(&rows),
                threshold: fit.predictor.threshold(candidate),
            },
            1,
        );
        let rows: Vec<u32> = rows.into_iter().map(|row| row as u32).collect();
        let scored = Dataset {
            variables: [].into(),
            ..data.clone()
        }
        .take(Rows::List(&rows));
        scores.extend(scores_on(&known, &scored, measures)?);
    }
    Ok(scores)
}

struct KnownPredictions {
    values: Matrix,
    threshold: Option<f64>,
}

impl Predictor for KnownPredictions {
    fn predict(&self, _data: &Dataset, rows: Rows) -> Result<Matrix> {
        Ok(self.values.select_rows(&rows.iter().collect::<Vec<_>>()))
    }

    fn threshold(&self, _candidate: usize) -> Option<f64> {
        self.threshold
    }
}
