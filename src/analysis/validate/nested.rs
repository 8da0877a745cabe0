//! Estimates the error of choosing a candidate and then fitting it. That procedure is a learner, and is validated as
//! one.

use std::sync::Arc;

use super::assessment::{Assessment, Validation};
use super::choice::{Choice, Criterion};
use super::scores::Scores;
use crate::analysis::Context;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::data::{Dataset, Keys};
use crate::diagnostics::{Diagnostics, Warning};
use crate::engine::{HeldOut, Refitter, Scoring, ScoringUnits};
use crate::error::Result;
use crate::metric::Measure;
use crate::model::{Fit, FitFailure, Learner};
use crate::parallel::{self, Progress};
use crate::random::{Purpose, derive_seed};
use crate::resample::{CvScheme, Plan};
use crate::rows::Factor;

struct Chooser {
    inner: Validation,
    choice: Choice,
    seed: u64,
}

impl Learner for Chooser {
    fn candidates(&self) -> usize {
        1
    }

    fn fit(&self, training: &Dataset) -> Result<Fit> {
        let candidates = self.inner.space.lineup(training)?;
        let (winner, fits): (_, Vec<Fit>) = if self.choice.criterion == Criterion::Cv {
            let mut data = training.clone();
            // The copies of a row in a resample must stay on one side of the inner splits.
            if matches!(self.inner.design, CvScheme::Bootstrap { .. }) && data.keys.groups.is_none()
            {
                data.keys.groups = Some(groups_by_origin(&data));
            }
            let metric = self.inner.metrics[0];
            let (measures, progress) = ([metric.measure()], Progress::default());
            // Only a pooled measure, or a single split of groups or times, takes its standard error from the units.
            let units = ScoringUnits::new(&data);
            let has_units =
                data.keys.groups.is_some() || data.keys.times.is_some() || measures[0].is_pooled();
            let scoring = Scoring {
                units: has_units.then_some(&units),
                ..Scoring::means_only(&measures, &progress)
            };
            let scores = self
                .inner
                .plan(&data, self.seed)
                .and_then(|plan| Scores::new(&candidates.learners, &data, &plan, scoring))
                .map_err(|error| error.within("inside --nested"))?;
            (
                self.choice
                    .by_scores(&candidates, &scores, 1, metric, &data),
                scores.fits(&candidates).into_iter().cloned().collect(),
            )
        } else {
            let fits: Vec<Fit> = candidates
                .learners
                .iter()
                .map(|learner| learner.fit(training))
                .collect::<Result<_>>()?;
            (
                self.choice.by_criterion(
                    &candidates,
                    &fits.iter().collect::<Vec<_>>(),
                    training,
                )?,
                fits,
            )
        };
        Ok(winner.map(|winner| candidates.locate(winner)).map_or_else(
            || Fit::failed(FitFailure::NoCandidate, 1),
            |(learner, index)| fits[learner].only(index),
        ))
    }
}

/// Puts the copies of each original row into one group.
fn groups_by_origin(data: &Dataset) -> Factor {
    let count = data
        .origins
        .iter()
        .max()
        .map_or(0, |&last| last as usize + 1);
    Factor {
        codes: data.origins.clone(),
        levels: vec![String::new(); count].into(),
    }
    .without_unused_levels()
}

/// Returns the nested estimate of each metric. The `winner` on all rows tells how much the procedure overfits.
pub fn nested(
    validation: &Validation,
    choice: Choice,
    assessment: &Assessment,
    winner: usize,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<IntervalEstimate>> {
    let (data, plan) = (&assessment.data, &assessment.plan);
    let measures: Vec<Measure> = validation
        .metrics
        .iter()
        .map(|metric| metric.measure())
        .collect();
    let units = ScoringUnits::new(data);
    let scoring = Scoring {
        units: Some(&units),
        ..Scoring::means_only(&measures, context.progress)
    };
    let inner = Validation {
        design: inner_scheme(plan),
        metrics: vec![validation.metrics[0]],
        ..validation.clone()
    };
    let chooser: Arc<dyn Learner> = Arc::new(Chooser {
        inner,
        choice,
        seed: derive_seed(context.seed, Purpose::Nested, 0),
    });
    let scores = if let CvScheme::Bootstrap { .. } = plan.design {
        Scores::new(&[chooser], data, plan, scoring)?
    } else {
        context
            .progress
            .expect(plan.repeats() * plan.splits_per_repeat());
        let refitter = Refitter::plain(&chooser, data);
        let held = if let CvScheme::Folds { .. } = plan.design {
            repeat_by_repeat(&refitter, plan, scoring)?
        } else {
            refitter.held_out(plan, scoring)?
        };
        Scores::gathered(vec![(refitter, held, Vec::new())], plan, &measures)
    };
    if scores.failures[0].is_some() {
        diagnostics.warn(Warning::UndefinedNestedError(
            FitFailure::NoCandidate.error(""),
        ));
    }
    let of_metric = |metric: usize| {
        let train = assessment.train[assessment.series(winner, metric)];
        assessment.interval(
            &scores,
            metric,
            scores.mean_estimate(metric, context.level).mean,
            train,
        )
    };
    Ok((0..measures.len()).map(of_metric).collect())
}

/// Returns the scheme that splits each training set. Where it can, it reuses the remaining outer folds.
fn inner_scheme(plan: &Plan) -> CvScheme {
    match plan.design {
        CvScheme::Folds { .. } | CvScheme::Given if plan.splits_per_repeat() > 2 => CvScheme::Given,
        CvScheme::Folds { .. } | CvScheme::Given => CvScheme::Folds {
            folds: 2,
            repeats: 1,
        },
        other => other,
    }
}

/// Each repeat's folds go along with the rows, so that a training set is split into the other K − 1.
fn repeat_by_repeat(refitter: &Refitter, plan: &Plan, scoring: Scoring) -> Result<HeldOut> {
    let of_repeat = |repeat: usize| {
        let data = Dataset {
            keys: Keys {
                folds: plan.folds(repeat),
                ..refitter.data.keys.clone()
            },
            ..refitter.data.clone()
        };
        Refitter::plain(&refitter.learner, &data).held_out(
            &Plan::new(CvScheme::Given, &data.keys, data.height(), plan.seed)?,
            scoring,
        )
    };
    let mut all = HeldOut::default();
    parallel::stream(
        plan.repeats(),
        1,
        |repeat| of_repeat(repeat.start),
        |repeat| all.append(repeat),
    )?;
    Ok(all)
}
