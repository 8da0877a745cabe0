//! This module defines and runs the `permute` command.

use clap::Args;
use serde::Serialize;

use super::Run;
use super::job::Job;
use super::options::{
    Common, ModelOptions, SplitOptions, TargetOptions, ThresholdOption, refuse_unused, values,
};
use super::statistics::{StatisticsRequest, refuse_model_options, start_report};
use super::validate::{metrics_for, require_suitable_scores};
use crate::analysis::complete_cases::CompleteCases;
use crate::analysis::permute::{
    Alternative, Experiment, Groups, Settings, against_chance, association, compare_groups,
    conclude,
};
use crate::analysis::validate::{IntervalMethod, TrainTest, Validation};
use crate::data::{KeyColumns, Keys, Problem, Request, Sample};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::metric::Metric;
use crate::present::permute::{Question, label, method, summary};
use crate::present::{Report, TableKind, figures, replicates_table};
use crate::rows::distinct;

const REPLICATES: usize = 9999;
const MODEL_REPLICATES: usize = 999;
/// If one class holds more than this share of the rows, an error rate is too coarse to test by.
const DOMINANT_CLASS: f64 = 2.0 / 3.0;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Test")]
pub struct Permute {
    /// A statistic, such as 'mean(y)' or 'r=cor(x,y)' (repeatable) [default with --by: each numeric column's mean]
    #[arg(
        long,
        value_name = "EXPR",
        allow_hyphen_values = true,
        conflicts_with = "target"
    )]
    stat: Vec<String>,
    /// Do these groups differ? Several columns are crossed
    #[arg(long, value_name = "COLS", conflicts_with = "shuffle")]
    by: Option<String>,
    /// Test each other group's difference from this one
    #[arg(long, value_name = "LEVEL", requires = "by")]
    baseline: Option<String>,
    /// Is this column related to the others in the statistic?
    #[arg(long, value_name = "COL", requires = "stat")]
    shuffle: Option<String>,
    /// Which results are at least as extreme [default: two-sided]
    #[arg(long, value_parser = values::one_of(Alternative::ALL))]
    alternative: Option<Alternative>,
    /// A model's score; the first chooses among candidates [default: as in cv, or brier with a dominant class]
    #[arg(long, value_name = "METRICS", value_delimiter = ',', value_parser = values::one_of(Metric::ALL))]
    metric: Vec<Metric>,
    #[command(flatten)]
    #[serde(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    #[serde(flatten)]
    threshold: ThresholdOption,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    splits: SplitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    common: Common,
}

/// Rewords the help of the options that mean more here than in `cv`.
pub fn reword(command: clap::Command) -> clap::Command {
    const HELP: [(&str, &str); 5] = [
        (
            "replicates",
            "The number of shuffles [default: 9999; for a model 999]",
        ),
        ("strata", "Shuffle only within these strata"),
        (
            "group",
            "Move these clusters whole, or shuffle within those that vary, such as pairs",
        ),
        (
            "time",
            "Shift the series in a circle, in the order of this column",
        ),
        ("series", "Shift each of these series within itself"),
    ];
    HELP.into_iter().fold(command, |command, (id, help)| {
        command.mut_arg(id, |option| option.help(help).help_heading("Test"))
    })
}

impl Run for Permute {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        refuse_unused(
            &[
                ("--bootstrap", self.splits.bootstrap),
                ("--plot-fit", self.common.output.plot_fit.is_some()),
            ],
            "in a permutation test",
        )?;
        job.offer(&[TableKind::Summary], &[TableKind::Replicates])?;
        let (experiments, question, report) = match self.target.target {
            Some(_) => self.test_model(job)?,
            None => self.test_statistics(job)?,
        };
        let tests = conclude(&experiments, &mut job.diagnostics)?;
        let make = |kind: &TableKind| match kind {
            TableKind::Summary => summary(&tests, job.is_overview()),
            _ => replicates_table(
                tests
                    .iter()
                    .map(|test| (label(test), &test.null_values[..])),
            ),
        };
        Ok(Report {
            method: method(&tests, self.splits.key_columns().time.is_some()) + &report.method,
            tables: job.tables.iter().map(make).collect(),
            finding: question.finding(&tests, &self.splits.key_columns()),
            plot: job.plot(|| figures::null_histograms(&tests)),
            ..report
        })
    }
}

impl Permute {
    fn settings(&self, replicates: usize) -> Settings {
        Settings {
            replicates: self.splits.replicates.unwrap_or(replicates),
            alternative: self.alternative.unwrap_or(Alternative::TwoSided),
        }
    }

    /// The shuffles mix single rows whatever the folds are, unless there are groups or times.
    fn checks_dependence(&self) -> bool {
        self.splits.shuffles_rows(true) && !self.common.input.independent
    }

    fn test_statistics(&self, job: &mut Job) -> Result<(Vec<Experiment>, Question<'_>, Report)> {
        let question = self.question()?;
        let columns = KeyColumns {
            by: self.by.clone(),
            ..self.splits.key_columns()
        };
        self.refuse_for_statistics(&columns)?;
        let request = StatisticsRequest {
            texts: &self.stat,
            exclude: &self.target.exclude,
            keys: &columns,
            check_dependence: self.checks_dependence(),
        };
        let (mut frame, cases) = request.read(job)?;
        let keys = columns.keys(&mut frame)?;
        let keys = within_series(keys, &columns, &mut frame)?;
        let by = columns.by(&mut frame)?;
        let report = start_report(job, &mut frame, &cases);
        let (settings, context) = (self.settings(REPLICATES), job.context(f64::NAN));
        let experiments = match &by {
            Some(by) => {
                let baseline = self
                    .baseline
                    .as_ref()
                    .map(|level| by.find_level(level, "--baseline"))
                    .transpose()?;
                compare_groups(
                    &cases,
                    &Groups {
                        by,
                        baseline,
                        keys: &keys,
                    },
                    settings,
                    context,
                    &mut job.diagnostics,
                )?
            }
            None => {
                let spellings =
                    spellings_of(self.shuffle.as_deref().unwrap_or_default(), &cases, &frame)?;
                vec![association(&cases, &spellings, &keys, settings, context)?]
            }
        };
        Ok((experiments, question, report))
    }

    fn question(&self) -> Result<Question<'_>> {
        Ok(match (&self.by, &self.baseline, &self.shuffle) {
            (Some(by), Some(baseline), _) => Question::Difference { by, baseline },
            (Some(by), None, _) => {
                refuse_unused(
                    &[("--alternative", self.alternative.is_some())],
                    "without --baseline, which gives a difference its sign",
                )?;
                Question::AnyDifference { by }
            }
            (None, _, Some(column)) => Question::Association { column },
            (None, _, None) => {
                return Err(Error::usage(
                    "there is nothing to shuffle",
                    "pass --by COL to compare groups, --shuffle COL to test an association, or -y COL to test a model",
                ));
            }
        })
    }

    fn refuse_for_statistics(&self, columns: &KeyColumns) -> Result<()> {
        refuse_model_options(
            &self.target,
            &self.models,
            !self.stat.is_empty(),
            &[
                ("--metric", !self.metric.is_empty()),
                ("--threshold", self.threshold.threshold.is_some()),
            ],
        )?;
        self.splits.refuse_folds("without a model")?;
        if columns.time.is_none() {
            return refuse_unused(&[("--series", columns.series.is_some())], "without --time");
        }
        refuse_unused(
            &[
                ("--group", columns.group.is_some()),
                ("--strata", columns.strata.is_some()),
            ],
            "with --time, where --series tells several series apart",
        )
    }

    fn test_model(&self, job: &mut Job) -> Result<(Vec<Experiment>, Question<'_>, Report)> {
        if self.by.is_some() {
            return Err(Error::usage(
                "-y tests a model, and --by compares groups by a statistic",
                "to compare the groups' means, pass --stat 'mean(COL)' in place of -y",
            ));
        }
        refuse_unused(
            &[("--alternative", self.alternative.is_some())],
            "with -y, where only a better score counts",
        )?;
        let mut splits = self.splits.clone();
        splits.replicates = None;
        let scheme = splits.design(true)?;
        let request = self.models.settle(Request {
            keys: splits.key_columns(),
            check_dependence: self.checks_dependence(),
            splits_rows: true,
            ..self.target.weighted_request(&self.common)?
        })?;
        let mut problem = job.read_problem(&request)?;
        // A program must get the observed target in the same form as the shuffled ones.
        let data = problem
            .data
            .sample(&Sample::Target(problem.data.target.clone()));
        let space = self
            .models
            .space(&problem, data.target.task(), false, job)?;
        let validation = Validation {
            space: self.threshold.add_to(space, &problem)?,
            design: splits.fitted_to(scheme, &data.keys, data.height(), &mut job.diagnostics),
            metrics: self.metrics(&problem)?,
            interval: IntervalMethod::Auto,
            keep_predictions: false,
            count_confusion: false,
            show_leak: false,
        };
        if data.offset.is_some() {
            return Err(Error::usage(
                "shuffling the counts would part them from their offset",
                "drop the offset, or compare the deviance with its baseline in cv",
            ));
        }
        if problem.has_lagged_target() {
            return Err(Error::usage(
                "a shift would turn a lag of the target into the target itself",
                "compare the model with the naive forecast in cv",
            ));
        }
        let keys = within_series(data.keys.clone(), &request.keys, &mut problem.frame)?;
        let learning = TrainTest { data, test: None };
        require_suitable_scores(&validation, &problem, &learning, None)?;
        let context = job.context(0.95);
        let assessment = validation.assess(&learning, context, &mut job.diagnostics)?;
        let experiment = against_chance(
            &validation,
            &assessment,
            &keys,
            self.settings(MODEL_REPLICATES),
            context,
        )?;
        let model = assessment.lineup.candidates[assessment.best()].label();
        let report = Report {
            method: format!(
                " of the target, each with {}{}",
                splits.describe(validation.design),
                self.target.describe_weights()
            ),
            ..Report::of(&problem, &problem.data)
        };
        Ok((vec![experiment], Question::Chance { model }, report))
    }

    fn metrics(&self, problem: &Problem) -> Result<Vec<Metric>> {
        if self.metric.contains(&Metric::CalibrationSlope) {
            return Err(Error::usage(
                "calibration-slope does not say whether a model beats chance",
                "use brier, logloss or auc",
            ));
        }
        let counts = problem
            .data
            .target
            .classes()
            .map(|classes| classes.counts())
            .unwrap_or_default();
        let is_dominant =
            |&count: &usize| count as f64 > DOMINANT_CLASS * problem.data.height() as f64;
        if self.metric.is_empty() && counts.iter().any(is_dominant) {
            return Ok(vec![Metric::Brier]);
        }
        metrics_for(&self.metric, problem, &self.models, false)
    }
}

/// Makes each series a stratum, so that it is shifted within itself.
fn within_series(mut keys: Keys, columns: &KeyColumns, frame: &mut Frame) -> Result<Keys> {
    if let Some(name) = &columns.series {
        let column = frame.names().find(name)?;
        keys.strata = Some(frame.factor(column)?.codes);
    }
    Ok(keys)
}

/// Lists the names by which the statistics call the shuffled column. Every statistic must use it.
fn spellings_of<'a>(name: &str, cases: &'a [CompleteCases], frame: &Frame) -> Result<Vec<&'a str>> {
    let (column, mut spellings) = (frame.names().find(name)?, Vec::new());
    for statistic in cases.iter().flat_map(|cases| &cases.statistics) {
        let mut names = statistic.expr.names();
        names.retain(|name| frame.names().find(name).is_ok_and(|other| other == column));
        if names.is_empty() {
            return Err(Error::usage(
                format!(
                    "{} does not use {}, so shuffling that changes nothing",
                    quoted(&statistic.name),
                    quoted(name)
                ),
                "give --shuffle a column of every statistic",
            ));
        }
        spellings.extend(names);
    }
    Ok(distinct(spellings))
}
