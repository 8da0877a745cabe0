//! The learning curve: the held-out score of fits to growing parts of each training set.

use std::sync::Arc;

use super::assessment::{Assessment, target_variance};
use super::interval::{UnitScores, as_loss};
use super::scores::{Scores, keys_for};
use crate::analysis::Context;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::data::Dataset;
use crate::diagnostics::{Diagnostics, listed};
use crate::engine::{Scoring, ScoringUnits, scores_on};
use crate::error::{Error, Result};
use crate::linalg::vector::mean;
use crate::model::{Fit, Learner};
use crate::parallel;
use crate::random::{Purpose, stream};
use crate::resample::{CvScheme, Split, subsample};
use crate::rows::Rows;

/// The curve has a point at each of these shares of the training sets, and one at the whole.
const SHARES: [f64; 7] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8];
/// The verdict compares the whole training sets with this share, or with the next that can be fitted.
const COMPARED_SHARE: f64 = 0.5;
/// A gain below this share of the loss is too small to collect data for.
const NEGLIGIBLE_GAIN: f64 = 0.02;
/// The training score is the mean over at most this many splits.
const MOST_TRAINING_SCORES: usize = 5;

pub struct LearningPoint {
    /// The mean number of rows that were learned from.
    pub training_rows: usize,
    pub held_out: IntervalEstimate,
    pub train: f64,
}

/// Says whether more rows would improve the score.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outlook {
    Improving,
    Flat,
    Unclear,
}

/// Says how much the first metric improves between two sizes of the training sets.
pub struct Gain {
    pub from_rows: usize,
    pub to_rows: usize,
    pub improvement: IntervalEstimate,
    pub outlook: Outlook,
}

pub struct LearningCurve {
    pub points: Vec<LearningPoint>,
    /// This is `None` if the training sets are too small to compare with a part of them.
    pub gain: Option<Gain>,
}

/// Holds the first measure on the rows that were learned from, and the variance of their target.
#[derive(Clone, Copy)]
struct TrainingScore {
    measure: f64,
    variance: f64,
}

/// Fits one candidate to a share of whatever training set it is given.
#[derive(Clone)]
struct OnSubsample {
    learner: Arc<dyn Learner>,
    member: usize,
    share: f64,
    seed: u64,
}

impl OnSubsample {
    fn rows(&self, training: &Dataset) -> Vec<u32> {
        // The stream does not depend on the share, so each subsample holds the smaller ones.
        let stream = &mut stream(training.fit_seed(self.seed), Purpose::Subsample, 0);
        let stratified = CvScheme::Holdout {
            share: self.share,
            repeats: 1,
        };
        subsample(
            self.share,
            &keys_for(training, stratified),
            training.height(),
            stream,
        )
    }

    fn mean_rows(&self, data: &Dataset, splits: &[Split]) -> usize {
        let keys_only = Dataset {
            variables: [].into(),
            ..data.clone()
        };
        let size =
            |index: usize| self.rows(&keys_only.sample(&splits[index].training)).len() as f64;
        mean(&parallel::map(splits.len(), size)).round() as usize
    }
}

impl Learner for OnSubsample {
    fn candidates(&self) -> usize {
        1
    }

    fn fit(&self, training: &Dataset) -> Result<Fit> {
        let subsample = training.take(Rows::List(&self.rows(training)));
        Ok(self.learner.fit(&subsample)?.only(self.member))
    }

    fn is_external(&self) -> bool {
        self.learner.is_external()
    }
}

impl Assessment {
    /// Scores a candidate at each size on the same held-out rows. The last point is the assessment's own estimate.
    pub fn learning_curve(
        &self,
        candidate: usize,
        context: Context,
        diagnostics: &mut Diagnostics,
    ) -> Result<LearningCurve> {
        let (learner, member) = self.lineup.locate(candidate);
        let whole = OnSubsample {
            learner: self.lineup.learners[learner].clone(),
            member,
            share: 1.0,
            seed: context.seed,
        };
        let (splits, series) = (self.plan.repeat(0), self.series(candidate, 0));
        let all_rows = whole.mean_rows(&self.data, &splits);
        let whole_train = self.mean_training_score(&whole, &splits)?;
        let of_whole = UnitScores {
            estimate: self.scores.mean_estimate(series, self.level).mean,
            train: whole_train.measure,
            sums: &self.scores.series[series].by_unit,
            support: self.scores.series[series].support,
        };
        let in_metric = |train: TrainingScore| self.metrics[0].of(train.measure, train.variance);
        let mut curve = LearningCurve {
            points: Vec::new(),
            gain: None,
        };
        let (mut previous_rows, mut failed) = (0, Vec::new());
        for share in SHARES {
            let part = OnSubsample {
                share,
                ..whole.clone()
            };
            let rows = part.mean_rows(&self.data, &splits);
            if rows == all_rows || rows == std::mem::replace(&mut previous_rows, rows) {
                continue;
            }
            let Some(scores) = self.scores_of_part(&part, context)? else {
                failed.push(rows.to_string());
                continue;
            };
            let train = self.mean_training_score(&part, &splits)?;
            let of_part = UnitScores {
                estimate: scores.mean_estimate(0, self.level).mean,
                train: train.measure,
                sums: &scores.series[0].by_unit,
                support: scores.series[0].support,
            };
            curve.points.push(LearningPoint {
                training_rows: rows,
                held_out: self.interval(&scores, 0, of_part.estimate, of_part.train),
                train: in_metric(train),
            });
            if share >= COMPARED_SHARE && curve.gain.is_none() {
                curve.gain = Some(self.gain((rows, of_part), (all_rows, of_whole)));
            }
        }
        curve.points.push(LearningPoint {
            training_rows: all_rows,
            held_out: self.interval(&self.scores, series, of_whole.estimate, self.train[series]),
            train: in_metric(whole_train),
        });
        if !failed.is_empty() {
            diagnostics.note(format!(
                "the learning curve leaves out {} rows, with which the model cannot be fitted or scored",
                listed(failed)
            ));
        }
        Ok(curve)
    }

    /// Returns `None` if the subsamples are too small for the model. The failure of a user's program is an error.
    fn scores_of_part(&self, part: &OnSubsample, context: Context) -> Result<Option<Scores>> {
        let (measures, units) = ([self.metrics[0].measure()], ScoringUnits::new(&self.data));
        let scoring = Scoring {
            units: Some(&units),
            ..Scoring::means_only(&measures, context.progress)
        };
        match Scores::new(
            &[Arc::new(part.clone()) as _],
            &self.data,
            &self.plan,
            scoring,
        ) {
            Ok(scores) => Ok(scores.failures[0].is_none().then_some(scores)),
            Err(Error::Data { .. }) if !part.is_external() => Ok(None),
            Err(error) => Err(error.within("the learning curve")),
        }
    }

    /// Averages the training score over a few splits. It is NaN for a user's program.
    fn mean_training_score(&self, part: &OnSubsample, splits: &[Split]) -> Result<TrainingScore> {
        if part.is_external() {
            return Ok(TrainingScore {
                measure: f64::NAN,
                variance: f64::NAN,
            });
        }
        let count = splits.len().min(MOST_TRAINING_SCORES);
        let score = |index: usize| {
            let training = self
                .data
                .sample(&splits[index * splits.len() / count].training);
            let subsample = training.take(Rows::List(&part.rows(&training)));
            let fit = part.learner.fit(&subsample)?.only(part.member);
            let measure = scores_on(&fit, &subsample, &[self.metrics[0].measure()])?[0];
            Ok((measure, target_variance(&subsample, subsample.all_rows())))
        };
        let (measures, variances): (Vec<f64>, Vec<f64>) =
            parallel::try_map(count, score)?.into_iter().unzip();
        Ok(TrainingScore {
            measure: mean(&measures),
            variance: mean(&variances),
        })
    }

    fn gain(
        &self,
        (from_rows, part): (usize, UnitScores),
        (to_rows, whole): (usize, UnitScores),
    ) -> Gain {
        let excess = self.excess_loss(self.scored(), part, whole);
        let loss = as_loss(self.metrics[0].measure(), whole.estimate);
        let outlook = if excess.upper <= NEGLIGIBLE_GAIN * loss {
            Outlook::Flat
        } else if excess.lower > 0.0 {
            Outlook::Improving
        } else {
            Outlook::Unclear
        };
        Gain {
            from_rows,
            to_rows,
            improvement: self.in_metric(excess, whole.estimate),
            outlook,
        }
    }
}
