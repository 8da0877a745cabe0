//! This module refuses a validation whose options conflict or cannot be honoured.

use super::{Select, Validate};
use crate::analysis::validate::{Criterion, IntervalMethod, SelectionRule, TrainTest, Validation};
use crate::cli::counts::require_counts;
use crate::cli::job::Job;
use crate::cli::options::{ModelOptions, refuse_unused, require_two_classes};
use crate::data::{Dataset, Problem};
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::model::{Model, models_that};
use crate::present::{TableKind, figures};

/// Refuses metrics that do not suit the target, the models or the choice.
pub fn require_suitable_scores(
    validation: &Validation,
    problem: &Problem,
    learning: &TrainTest,
    select: Option<&Select>,
) -> Result<()> {
    require_scores_to_suit_counts(validation, problem, learning, select)?;
    require_scores_to_suit_classes(validation, problem, select)
}

/// Refuses a deviance of negative targets, R² with an offset, and a comparison of the likelihood of counts with a density.
fn require_scores_to_suit_counts(
    validation: &Validation,
    problem: &Problem,
    learning: &TrainTest,
    select: Option<&Select>,
) -> Result<()> {
    if validation.metrics.contains(&Metric::Deviance) {
        require_counts(&problem.data, Some(&problem.frame), "--metric deviance")?;
        if let Some(test) = &learning.test {
            require_counts(test, None, "--metric deviance")?;
        }
    }
    if validation.metrics.contains(&Metric::R2) && problem.data.offset.is_some() {
        return Err(Error::usage(
            "--metric r2 compares with the mean count, which ignores the offset",
            "compare deviance or mse with its baseline",
        ));
    }
    let models = &validation.space.models;
    let is_mixed = models
        .windows(2)
        .any(|pair| pair[0].is_for_counts != pair[1].is_for_counts);
    match select.map(|select| select.criterion) {
        Some(criterion @ (Criterion::Aic | Criterion::Bic)) if is_mixed => Err(Error::usage(
            format!(
                "--criterion {criterion} cannot compare a model of counts with one of other numbers"
            ),
            "use --criterion cv",
        )),
        _ => Ok(()),
    }
}

/// Refuses a two-class metric for other targets, and a choice among thresholds by a score that ignores them.
fn require_scores_to_suit_classes(
    validation: &Validation,
    problem: &Problem,
    select: Option<&Select>,
) -> Result<()> {
    for metric in &validation.metrics {
        if metric.measure().needs_two_classes() {
            require_two_classes(problem, &format!("--metric {metric}"))?;
        }
        if metric.measure().is_pooled() && validation.interval == IntervalMethod::CorrectedT {
            return Err(Error::usage(
                format!("--interval corrected-t needs a mean over folds, and {metric} pools them"),
                "drop --interval",
            ));
        }
    }
    let deciding = validation.metrics[0];
    match select.filter(|_| validation.space.thresholds.len() > 1) {
        Some(select) if select.criterion != Criterion::Cv => Err(Error::usage(
            format!(
                "--criterion {} is the same at every threshold, so it cannot choose one",
                select.criterion
            ),
            "use --criterion cv",
        )),
        Some(_) if !deciding.measure().follows_threshold() => Err(Error::usage(
            format!("{deciding} is the same at every threshold, so it cannot choose one"),
            "put f1, balanced-accuracy, mcc or error first in --metric",
        )),
        _ => Ok(()),
    }
}

impl Validate {
    pub(super) fn refuse_unused_options(
        &self,
        models: &ModelOptions,
        select: Option<&Select>,
    ) -> Result<()> {
        refuse_unused(
            &[(
                "--show-leak",
                self.show_leak && models.screen.is_none() && models.forward.is_none(),
            )],
            "without --screen or --forward",
        )?;
        refuse_unused(
            &[(
                "--rule 1se",
                select.is_some_and(|select| {
                    select.rule == SelectionRule::OneSe && select.criterion != Criterion::Cv
                }),
            )],
            "with a --criterion that has no standard error",
        )?;
        let needs_folds = self.interval == IntervalMethod::CorrectedT && self.splits.bootstrap;
        refuse_unused(
            &[("--interval corrected-t", needs_folds)],
            "with --bootstrap, which has no folds",
        )
    }

    /// Refuses `--weights` with a scheme or a criterion that would not follow them.
    pub(super) fn refuse_unweighted_methods(&self, select: Option<&Select>) -> Result<()> {
        if self.target.weights.is_none() {
            return Ok(());
        }
        if self.splits.bootstrap {
            return Err(Error::usage(
                "the estimators of --bootstrap count all rows alike, so they cannot follow --weights",
                "use folds, such as -k 10 --repeats 5",
            ));
        }
        match select {
            Some(select) if select.criterion != Criterion::Cv => Err(Error::usage(
                format!(
                    "--criterion {} needs a sample size, which --weights leaves undefined",
                    select.criterion
                ),
                "use --criterion cv",
            )),
            _ => Ok(()),
        }
    }

    /// Refuses, before any fitting, a request that could not be met afterwards.
    pub(super) fn refuse_early(
        &self,
        job: &Job,
        validation: &Validation,
        data: &Dataset,
        select: Option<&Select>,
    ) -> Result<()> {
        let models = &validation.space.models;
        if let Some((select, model)) = select.and_then(|select| {
            Some((
                select,
                models
                    .iter()
                    .find(|&&model| !select.choice().suits(model, data))?,
            ))
        }) {
            return Err(Error::usage(
                format!(
                    "--criterion {} is not defined for {model} here",
                    select.criterion
                ),
                "use --criterion cv",
            ));
        }
        if job.wants(TableKind::Coefficients)
            && !models.iter().any(|model| model.has_coefficients())
        {
            return Err(Error::usage(
                format!("{} has no coefficients", models[0]),
                format!("use -m {}", models_that(Model::has_coefficients)),
            ));
        }
        if self.predict.is_some()
            && select.is_none()
            && validation.space.lineup(data)?.candidates.len() > 1
        {
            return Err(Error::usage(
                "--predict needs one fit, and there are several candidates",
                "give one model with one value of each setting, such as --lambda, or use select",
            ));
        }
        if job.common.output.plot_fit.is_some() {
            figures::require_drawable(data)
        } else {
            Ok(())
        }
    }
}
