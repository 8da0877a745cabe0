//! `cv`, `loocv`, `select` and `select-degree`.

mod finding;
mod tables;

use clap::Args;
use serde::Serialize;

use super::Run;
use super::emit::Report;
use super::figures;
use super::job::Job;
use super::options::{Common, ModelOptions, SplitOptions, TargetOptions, refuse_unused, values};
use crate::analysis::uncertainty::IntervalEstimate;
use crate::analysis::validate::{
    Assessment, Choice, Criterion, IntervalMethod, SelectionRule, TrainTest, Validation, edge_note,
    nested,
};
use crate::data::{Dataset, Problem, Request, Task};
use crate::diagnostics::{Diagnostics, quoted};
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::limits;
use crate::metric::Metric;
use crate::model::ModelKind;
use crate::resample::CvScheme;
use crate::rows::distinct;
use tables::Tables;

#[derive(Args, Serialize)]
pub struct Validate {
    #[command(flatten)]
    #[serde(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    splits: SplitOptions,
    /// An independent test set, which never affects a choice
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "test_share",
        help_heading = "Splits"
    )]
    test: Option<String>,
    /// Set this share of the rows aside as one
    #[arg(long, value_name = "SHARE", value_parser = values::share, help_heading = "Splits")]
    test_share: Option<f64>,
    /// What to score; in select, the first decides [default: mse; for classes error, or in select brier,error]
    #[arg(
        long,
        value_name = "METRICS",
        value_delimiter = ',',
        help_heading = "Results"
    )]
    metric: Vec<Metric>,
    /// The confidence level of intervals
    #[arg(long, default_value_t = 0.95, value_parser = values::share, help_heading = "Results")]
    level: f64,
    /// How intervals are made
    #[arg(
        long,
        value_name = "METHOD",
        default_value = "auto",
        help_heading = "Results"
    )]
    interval: IntervalMethod,
    /// Also show what choosing features on all rows first would wrongly report
    #[arg(long, help_heading = "Results")]
    show_leak: bool,
    /// Predict this file's rows with the fit to all learning rows
    #[arg(long, value_name = "FILE", help_heading = "Results")]
    predict: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    common: Common,
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Choosing")]
pub struct Select {
    /// How to choose
    #[arg(long, default_value = "min")]
    rule: SelectionRule,
    /// What to choose by
    #[arg(long, default_value = "cv")]
    criterion: Criterion,
    /// Also estimate the error of choosing and then fitting
    #[arg(long)]
    nested: bool,
    #[command(flatten)]
    #[serde(flatten)]
    validate: Validate,
}

#[derive(Args, Serialize)]
pub struct SelectDegree {
    /// Try degrees 1 to this [default: 10]
    #[arg(long, value_name = "D", conflicts_with = "degree", value_parser = values::whole(1..=limits::DEGREE), help_heading = "Choosing")]
    max_degree: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    select: Select,
}

/// The winner, and for each metric the nested estimate with its interval.
struct Selection {
    choice: Choice,
    winner: usize,
    nested: Option<Vec<IntervalEstimate>>,
}

impl Run for Validate {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        self.perform(job, &self.models, None)
    }
}

impl Run for Select {
    fn common(&self) -> &Common {
        &self.validate.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        self.validate
            .perform(job, &self.validate.models, Some(self))
    }
}

impl Run for SelectDegree {
    fn common(&self) -> &Common {
        self.select.common()
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        let mut models = self.select.validate.models.clone();
        if models.named() == [ModelKind::Command] {
            return Err(Error::usage(
                "select-degree has no effect on --command",
                "use select --param degree=1..10",
            ));
        }
        let highest = self
            .max_degree
            .unwrap_or(if models.named() == [ModelKind::Loess] {
                2
            } else {
                10
            });
        models.degree.get_or_insert_with(|| (1..=highest).collect());
        self.select
            .validate
            .perform(job, &models, Some(&self.select))
    }
}

impl Validate {
    fn perform(
        &self,
        job: &mut Job,
        models: &ModelOptions,
        select: Option<&Select>,
    ) -> Result<Report> {
        let mut splits = self.splits.clone();
        splits.loo |= job.name == "loocv";
        let design = splits.design(self.test_share.is_some())?;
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
        let needs_folds = self.interval == IntervalMethod::CorrectedT && splits.bootstrap;
        refuse_unused(
            &[("--interval corrected-t", needs_folds)],
            "with --bootstrap, which has no folds",
        )?;
        let check_dependence =
            splits.shuffles_rows(self.test_share.is_some()) && !self.common.input.independent;
        let request = models.settle(Request {
            keys: splits.key_columns(),
            check_dependence,
            splits_rows: true,
            ..self.target.request(&self.common)?
        })?;
        self.offer_tables(job, design, select.is_some(), true)?;

        let mut problem = job.read_problem(&request)?;
        let has_classes = problem.data.target.classes().is_some();
        self.offer_tables(job, design, select.is_some(), has_classes)?;
        let (learning, new) = self.read_others(job, &mut problem)?;
        let validation = Validation {
            space: models.space(&problem, has_classes, select.is_some(), job)?,
            design: splits.fitted_to(
                design,
                &learning.data.keys,
                learning.data.height(),
                &mut job.diagnostics,
            ),
            metrics: self.metrics(&problem, select.is_some())?,
            interval: self.interval,
            keep_predictions: job.wants("predictions"),
            count_confusion: job.wants("confusion"),
            show_leak: self.show_leak,
        };
        self.refuse_early(job, &validation, &learning.data, select)?;
        let assessment =
            validation.assess(&learning, job.context(self.level), &mut job.diagnostics)?;
        let selection = select
            .map(|select| select.choose(&validation, &assessment, job, self.level))
            .transpose()?;

        let winner = selection.as_ref().map(|selection| selection.winner);
        let tables = Tables::new(
            &assessment,
            selection.as_ref(),
            &problem.frame,
            self.show_leak,
        );
        let output = &self.common.output;
        Ok(Report {
            method: splits.describe(validation.design)
                + &learning.test.as_ref().map_or(String::new(), |test| {
                    format!("; {} test rows", test.height())
                }),
            tables: job
                .tables
                .iter()
                .map(|name| tables.make(name, new.as_ref(), job.is_overview()))
                .collect::<Result<_>>()?,
            finding: finding::finding(&assessment, selection.as_ref(), self.level),
            plot: output
                .plot
                .as_ref()
                .map(|_| figures::error_curve(&assessment, winner, &problem.target.name())),
            plot_fit: output
                .plot_fit
                .as_ref()
                .map(|_| figures::Fits::of_assessment(&assessment, winner, &problem).figure())
                .transpose()?,
            ..Report::of(&problem, &problem.data)
        })
    }

    fn offer_tables(
        &self,
        job: &mut Job,
        design: CvScheme,
        is_choosing: bool,
        has_classes: bool,
    ) -> Result<()> {
        let has_folds = !matches!(design, CvScheme::Bootstrap { .. });
        let has_usual_folds = has_folds && !is_choosing && job.name != "loocv";
        let usual = [
            ("new", self.predict.is_some()),
            ("curve", is_choosing),
            ("selected", is_choosing),
            ("summary", !is_choosing),
            ("folds", has_usual_folds),
            ("confusion", has_folds && has_classes && !is_choosing),
        ];
        let on_request = [
            ("folds", has_folds && !has_usual_folds),
            ("predictions", has_folds),
            ("coefficients", true),
            ("confusion", has_folds && has_classes && is_choosing),
        ];
        let [usual, on_request] = [&usual[..], &on_request].map(|tables| {
            tables
                .iter()
                .filter(|(_, is_offered)| *is_offered)
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
        });
        job.offer(&usual, &on_request)
    }

    /// The learning and test rows, and the rows to predict.
    fn read_others(
        &self,
        job: &mut Job,
        problem: &mut Problem,
    ) -> Result<(TrainTest, Option<(Frame, Dataset)>)> {
        fn read<T>(
            job: &mut Job,
            file: &Option<String>,
            read: impl Fn(crate::input::Source, &mut Diagnostics) -> Result<T>,
        ) -> Result<Option<T>> {
            let Some(file) = file else { return Ok(None) };
            let earlier = std::mem::take(&mut job.diagnostics);
            let found = job
                .open_other(file)
                .and_then(|source| read(source, &mut job.diagnostics));
            let (own, place) = (
                std::mem::replace(&mut job.diagnostics, earlier),
                format!("in {}", quoted(file)),
            );
            own.notes
                .iter()
                .for_each(|note| job.diagnostics.note(format!("{place}: {note}")));
            own.warnings
                .iter()
                .for_each(|warning| job.diagnostics.warn(format!("{place}: {warning}")));
            found.map(Some).map_err(|error| error.within(&place))
        }
        let test = read(job, &self.test, |source, diagnostics| {
            problem.test_set(source, &self.splits.key_columns(), diagnostics)
        })?;
        if job.reopened_main_file() {
            return Err(Error::usage(
                "--test names the learning file, whose error is the training error",
                "name another file, or pass --test-share",
            ));
        }
        let new = read(job, &self.predict, |source, diagnostics| {
            problem.new_rows(source, diagnostics)
        })?;
        test.iter()
            .chain(new.as_ref().map(|(_, rows)| rows))
            .for_each(|other| problem.expect_missing(other));
        let learning = match (test, self.test_share) {
            (Some(test), _) => TrainTest::with_test_set(problem.data.clone(), test)?,
            (None, Some(share)) => {
                TrainTest::with_test_share(&problem.data, share, self.common.output.seed)?
            }
            (None, None) => TrainTest {
                data: problem.data.clone(),
                test: None,
            },
        };
        Ok((learning, new))
    }

    fn metrics(&self, problem: &Problem, is_choosing: bool) -> Result<Vec<Metric>> {
        let (task, usual): (_, &[Metric]) = match problem.data.target.classes() {
            // An error rate is too coarse to choose by: with a rare class, every candidate has the same.
            Some(_) if is_choosing => (Task::Classification, &[Metric::Brier, Metric::Error]),
            Some(_) => (Task::Classification, &[Metric::Error]),
            None => (Task::Regression, &[Metric::Mse]),
        };
        if let Some(metric) = self.metric.iter().find(|metric| metric.task() != task) {
            let (kind, others) = if task == Task::Regression {
                ("numbers", "mse, rmse, mae or r2")
            } else {
                ("classes", "error, accuracy, logloss, brier or auc")
            };
            return Err(Error::usage(
                format!(
                    "--metric {metric} cannot score {}, which is taken as {kind}",
                    quoted(&problem.target.name())
                ),
                format!("use {others}, or change --task"),
            ));
        }
        Ok(if self.metric.is_empty() {
            usual.to_vec()
        } else {
            distinct(self.metric.iter().copied())
        })
    }

    /// Refuses before the work what could not be delivered after it.
    fn refuse_early(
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
        if job.wants("coefficients") && !models.iter().any(|model| model.has_coefficients()) {
            return Err(Error::usage(
                format!("{} has no coefficients", models[0]),
                "use -m linear, logistic, ridge or lasso",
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
        figures::require_drawable(job, data)
    }
}

impl Select {
    fn choice(&self) -> Choice {
        Choice {
            rule: self.rule,
            criterion: self.criterion,
        }
    }

    fn choose(
        &self,
        validation: &Validation,
        assessment: &Assessment,
        job: &mut Job,
        level: f64,
    ) -> Result<Selection> {
        let (choice, context) = (self.choice(), job.context(level));
        let winner = assessment.choose(choice)?;
        edge_note(&assessment.lineup.candidates, winner)
            .into_iter()
            .for_each(|note| job.diagnostics.note(note));
        Ok(Selection {
            choice,
            winner,
            nested: self
                .nested
                .then(|| {
                    nested(
                        validation,
                        choice,
                        assessment,
                        winner,
                        context,
                        &mut job.diagnostics,
                    )
                })
                .transpose()?,
        })
    }
}
