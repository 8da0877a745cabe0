//! Predicts new rows, and gives each number a prediction interval from the held-out errors.

mod cv_plus;
mod error_scale;
mod fold_fits;

use self::cv_plus::CvPlus;
use self::fold_fits::{FoldFit, fold_fits};
use super::assessment::Assessment;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::data::Dataset;
use crate::diagnostics::Diagnostics;
use crate::error::{Error, Result};
use crate::linalg::Matrix;
use crate::parallel;
use crate::preprocess::BLOCK;

/// Holds what the fit to all learning rows says of new rows.
pub struct NewPredictions {
    /// Each row has a number, or a probability for each class.
    pub values: Matrix,
    /// Classes have no intervals. The ends are NaN where no interval can be given.
    pub intervals: Option<Vec<IntervalEstimate>>,
}

/// The reason why no new row has a prediction interval.
enum NoIntervals {
    /// The held-out rows are worth fewer independent units than the level needs.
    TooFew,
    /// A user's program would have to be run again.
    NoHeldOutPredictions,
    /// The candidate gave no prediction for some held-out row.
    Undefined,
    Failed(Error),
}

impl Assessment {
    /// Predicts new rows with a candidate. If a numeric target can have no intervals, a note says why.
    pub fn predict_new(
        &self,
        candidate: usize,
        new: &Dataset,
        diagnostics: &mut Diagnostics,
    ) -> Result<NewPredictions> {
        let values = self.predict(candidate, new)?;
        let intervals = self.data.target.numbers().map(|target| {
            self.prediction_intervals(candidate, target, new, values.as_slice())
                .unwrap_or_else(|reason| {
                    let reason = self.explain(&reason);
                    diagnostics.note(format!("the predictions have no intervals, since {reason}"));
                    vec![IntervalEstimate::UNDEFINED; new.height()]
                })
        });
        Ok(NewPredictions { values, intervals })
    }

    fn prediction_intervals(
        &self,
        candidate: usize,
        target: &[f64],
        new: &Dataset,
        predicted: &[f64],
    ) -> std::result::Result<Vec<IntervalEstimate>, NoIntervals> {
        let fits = fold_fits(self, candidate, new, predicted)?;
        let is_defined = |fit: &FoldFit| fit.held_out.iter().all(|value| value.is_finite());
        if !fits.iter().all(is_defined) {
            return Err(NoIntervals::Undefined);
        }
        let weights = self.data.weights.as_deref();
        let cv_plus = CvPlus::new(&fits, target, weights, &self.plan.units, self.level)
            .ok_or(NoIntervals::TooFew)?;
        let is_count = self.lineup.candidates[candidate].model.is_for_counts;
        let least = if is_count { 0.0 } else { f64::NEG_INFINITY };
        let interval = |row: usize| {
            let estimate = predicted[row];
            match cv_plus.ends(row) {
                Some((lower, upper)) if estimate.is_finite() => IntervalEstimate {
                    estimate,
                    lower: lower.min(estimate).max(least),
                    upper: upper.max(estimate),
                },
                _ => IntervalEstimate::UNDEFINED,
            }
        };
        let of_block = |rows: std::ops::Range<usize>| rows.map(interval).collect::<Vec<_>>();
        Ok(parallel::map_blocks(new.height(), BLOCK, of_block).concat())
    }

    fn explain(&self, reason: &NoIntervals) -> String {
        match reason {
            NoIntervals::TooFew => {
                let units = match (&self.data.keys.groups, &self.data.keys.times) {
                    (Some(_), _) => "groups",
                    (None, Some(_)) => "times",
                    (None, None) => "rows",
                };
                let weighted = if self.data.weights.is_some() {
                    ", and more if their weights differ"
                } else {
                    ""
                };
                format!(
                    "--level {} needs at least {} held-out {units}{weighted}; lower it, or hold out more",
                    self.level,
                    cv_plus::fewest_units(self.level)
                )
            }
            NoIntervals::NoHeldOutPredictions => {
                "--bootstrap keeps no held-out predictions of --command; use folds, such as -k 10"
                    .into()
            }
            NoIntervals::Undefined => {
                "the model could not predict every held-out row; use a simpler one".into()
            }
            NoIntervals::Failed(error) => format!("a fit to part of the rows failed: {error}"),
        }
    }
}
