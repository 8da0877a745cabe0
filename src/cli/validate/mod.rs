//! This module defines and runs `cv`, `loocv`, `select` and `select-degree`.

mod checks;
mod figures;
mod follow_ups;
mod metrics;
mod predictions;

pub(super) use checks::require_suitable_scores;
pub(super) use metrics::metrics_for;

use clap::Args;
use serde::Serialize;

use super::Run;
use super::job::Job;
use super::options::{Common, ModelOptions, SplitOptions, TargetOptions, ThresholdOption, values};
use crate::analysis::validate::{
    Assessment, Choice, Criterion, IntervalMethod, Selection, SelectionRule, TrainTest, Validation,
    nested,
};
use crate::data::refuse_copied_test_rows;
use crate::data::{Dataset, Problem, Request};
use crate::present::figures::Fits;

use crate::error::{Error, Result};
use crate::input::Frame;
use crate::limits;
use crate::metric::Metric;
use crate::present::validation::{Tables, finding};
use crate::present::{Report, TableKind};
use crate::resample::CvScheme;

#[derive(Args, Serialize)]
pub struct Validate {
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
    /// What to score; in select, the first decides [default: mse; for poisson deviance; for classes error, or in select brier,error]
    #[arg(long,
        value_name = "METRICS",
        value_delimiter = ',',
        help_heading = "Results", value_parser = values::one_of(Metric::ALL))]
    metric: Vec<Metric>,
    /// The confidence level of intervals
    #[arg(long, default_value_t = 0.95, value_parser = values::share, help_heading = "Results")]
    level: f64,
    /// How intervals are made
    #[arg(long,
        value_name = "METHOD",
        default_value = "auto",
        help_heading = "Results", value_parser = values::one_of(IntervalMethod::ALL))]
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
    #[arg(long, default_value = "min", value_parser = values::one_of(SelectionRule::ALL))]
    rule: SelectionRule,
    /// What to choose by
    #[arg(long, default_value = "cv", value_parser = values::one_of(Criterion::ALL))]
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

impl Run for Validate {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        self.perform(job, &self.models, Question::Error)
    }
}

/// The `loocv` command is `cv` with `--loo` implied.
#[derive(Serialize)]
pub struct LeaveOneOut(pub Validate);

/// A run either estimates its candidates' errors or chooses among them.
#[derive(Clone, Copy)]
enum Question<'a> {
    Error,
    LeaveOneOutError,
    Choice(&'a Select),
}

impl Run for LeaveOneOut {
    fn common(&self) -> &Common {
        &self.0.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        self.0
            .perform(job, &self.0.models, Question::LeaveOneOutError)
    }
}

impl Run for Select {
    fn common(&self) -> &Common {
        &self.validate.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        self.validate
            .perform(job, &self.validate.models, Question::Choice(self))
    }
}

impl Run for SelectDegree {
    fn common(&self) -> &Common {
        self.select.common()
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        let mut models = self.select.validate.models.clone();
        if models.is_only_a_program() {
            return Err(Error::usage(
                "select-degree has no effect on --command",
                "use select --param degree=1..10",
            ));
        }
        let highest = self.max_degree.or(models.local_degree()).unwrap_or(10);
        models.degree.get_or_insert_with(|| (1..=highest).collect());
        self.select
            .validate
            .perform(job, &models, Question::Choice(&self.select))
    }
}

impl Validate {
    fn perform(&self, job: &mut Job, models: &ModelOptions, question: Question) -> Result<Report> {
        let select = if let Question::Choice(select) = question {
            Some(select)
        } else {
            None
        };
        let mut splits = self.splits.clone();
        splits.loo |= matches!(question, Question::LeaveOneOutError);
        let scheme = splits.design(self.test_share.is_some())?;
        self.refuse_unused_options(models, select)?;
        self.refuse_unweighted_methods(select)?;
        let check_dependence =
            splits.shuffles_rows(self.test_share.is_some()) && !self.common.input.independent;
        let request = models.settle(Request {
            keys: splits.key_columns(),
            check_dependence,
            splits_rows: true,
            ..self.target.weighted_request(&self.common)?
        })?;
        self.offer_tables(job, scheme, question, true)?;

        let mut problem = job.read_problem(&request)?;
        let has_classes = problem.data.target.classes().is_some();
        self.offer_tables(job, scheme, question, has_classes)?;
        predictions::require_probabilities(job, &problem, scheme)?;
        let (learning, new) = self.read_others(job, &mut problem)?;
        let space = models.space(&problem, problem.data.target.task(), select.is_some(), job)?;
        let mut validation = Validation {
            space: self.threshold.add_to(space, &problem)?,
            design: splits.fitted_to(
                scheme,
                &learning.data.keys,
                learning.data.height(),
                &mut job.diagnostics,
            ),
            metrics: metrics_for(&self.metric, &problem, models, select.is_some())?,
            interval: self.interval,
            keep_predictions: predictions::are_kept(job, models.command.is_some()),
            count_confusion: false,
            show_leak: self.show_leak,
        };
        require_suitable_scores(&validation, &problem, &learning, select)?;
        self.refuse_early(job, &validation, &learning.data, select)?;
        follow_ups::refuse_unsuited(job, &validation, &learning.data)?;
        figures::settle_overview(job, &validation, &learning.data);
        validation.count_confusion = job.wants(TableKind::Confusion);
        validation.keep_predictions |=
            figures::keeps_predictions(job, &validation, &learning.data)?;
        let mut assessment =
            validation.assess(&learning, job.context(self.level), &mut job.diagnostics)?;
        assessment.score_naive(problem.last_known.as_ref())?;
        let selection = select
            .map(|select| select.choose(&validation, &assessment, job, self.level))
            .transpose()?;

        let winner = selection.as_ref().map(|selection| selection.winner);
        let new = predictions::predict_new(job, &problem, &assessment, winner.unwrap_or(0), new)?;
        let follow_ups = follow_ups::run(job, &assessment, winner, &problem, self.level)?;
        let time = request.keys.time.as_deref();
        let drawing = figures::Drawing {
            selection: selection.as_ref(),
            follow_ups: &follow_ups,
            problem: &problem,
            time,
            level: self.level,
        };
        let mut plots = drawing.figures(job, &mut assessment)?.into_iter();
        let times = time
            .filter(|_| job.wants(TableKind::Predictions))
            .map(|name| problem.written_cells(name));
        let tables = Tables::new(
            &assessment,
            selection.as_ref(),
            &problem.frame,
            self.show_leak,
            job.format.is_for_people(),
        )
        .with_times(times.transpose()?);
        let make = |&kind: &TableKind| match follow_ups.table(kind) {
            Some(table) => Ok(table),
            None => tables.make(kind, new.as_ref(), job.is_overview()),
        };
        let mut tables: Vec<_> = job.tables.iter().map(make).collect::<Result<_>>()?;
        tables.retain(|table| !job.is_overview() || table.height() > 0);
        let test_rows = learning.test.as_ref().map_or(String::new(), |test| {
            format!("; {} test rows", test.height())
        });
        let mut paragraphs = Vec::new();
        if job.format.is_for_people() {
            paragraphs = finding(&assessment, selection.as_ref(), self.level)?;
            paragraphs.extend(follow_ups.sentences(&assessment, self.level));
        }
        Ok(Report {
            method: splits.describe(validation.design)
                + &self.target.describe_weights()
                + &test_rows,
            tables,
            finding: paragraphs,
            plot: plots.next(),
            more_plots: plots.collect(),
            plot_fit: job
                .plot_fit(|| Fits::of_assessment(&assessment, winner, &problem).figure())?,
            ..Report::of(&problem, &problem.data)
        })
    }

    fn offer_tables(
        &self,
        job: &mut Job,
        scheme: CvScheme,
        question: Question,
        has_classes: bool,
    ) -> Result<()> {
        let is_choosing = matches!(question, Question::Choice(_));
        let has_folds = !matches!(scheme, CvScheme::Bootstrap { .. });
        let has_usual_folds = has_folds && matches!(question, Question::Error);
        let usual = [
            (TableKind::New, self.predict.is_some()),
            (TableKind::Curve, is_choosing),
            (TableKind::Selected, is_choosing),
            (TableKind::Summary, !is_choosing),
            (TableKind::Folds, has_usual_folds),
            (
                TableKind::Confusion,
                has_folds && has_classes && !is_choosing,
            ),
        ];
        let on_request = [
            (TableKind::Folds, has_folds && !has_usual_folds),
            (TableKind::Predictions, has_folds),
            (TableKind::Roc, true),
            (TableKind::Calibration, true),
            (TableKind::Coefficients, true),
            (TableKind::Importance, true),
            (TableKind::Learning, true),
            (
                TableKind::Confusion,
                has_folds && has_classes && is_choosing,
            ),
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

    /// Reads the files of `--test` and `--predict`. Returns the learning and test sets, and the
    /// rows to predict.
    fn read_others(
        &self,
        job: &mut Job,
        problem: &mut Problem,
    ) -> Result<(TrainTest, Option<(Frame, Dataset)>)> {
        let keys = self.splits.key_columns();
        let read_test = |file: &String| {
            job.read_other(file, |source, diagnostics| {
                problem.test_set(source, &keys, diagnostics)
            })
        };
        let test = self.test.as_ref().map(read_test).transpose()?;
        if job.reopened_main_file() {
            return Err(Error::usage(
                "--test names the learning file, whose error is the training error",
                "name another file, or pass --test-share",
            ));
        }
        if let Some(test) = test.as_ref().filter(|_| !self.common.input.independent) {
            refuse_copied_test_rows(&problem.data, test)?;
        }
        let read_new = |file: &String| {
            job.read_other(file, |source, diagnostics| {
                problem.new_rows(source, diagnostics)
            })
        };
        let new = self.predict.as_ref().map(read_new).transpose()?;
        for other in test.iter().chain(new.as_ref().map(|(_, rows)| rows)) {
            problem.expect_missing(other);
        }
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
        let mut selection = Selection::new(assessment, choice, &mut job.diagnostics)?;
        if self.nested {
            selection.nested = Some(nested(
                validation,
                choice,
                assessment,
                selection.winner,
                context,
                &mut job.diagnostics,
            )?);
        }
        Ok(selection)
    }
}
