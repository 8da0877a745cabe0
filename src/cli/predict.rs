//! This module defines and runs `predict`, by itself or as the program of another run's `--command`.

use clap::Args;
use serde::Serialize;

use super::Run;
use super::job::Job;
use super::options::{Common, ModelOptions, TargetOptions, ThresholdOption, refuse_unused};
use crate::analysis::leaks::warn_of_leaks;
use crate::analysis::predict::fit_and_predict;
use crate::data::{KeyColumns, Problem, Request};
use crate::error::{Error, Result};
use crate::model::printed_predictions;
use crate::present::predicted::new_rows;
use crate::present::{Report, TableKind};

#[derive(Args, Serialize)]
pub struct Predict {
    #[command(flatten)]
    #[serde(flatten)]
    target: TargetOptions,
    /// Boosting keeps these clusters whole when it stops early
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Lags follow these times, and boosting stops early by the latest
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// Take lags within each of these series
    #[arg(long, value_name = "COL", requires = "time")]
    series: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    threshold: ThresholdOption,
    #[command(flatten)]
    #[serde(flatten)]
    common: Common,
    /// The rows to predict
    #[arg(help_heading = None::<&str>)]
    new: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

impl Run for Predict {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        let is_command = self.common.file.is_none();
        refuse_unused(
            &[(
                "--threshold",
                is_command && self.threshold.threshold.is_some(),
            )],
            "on the probabilities that predict prints for --command",
        )?;
        let mut target = self.target.clone();
        let files = if is_command {
            target.target = target.target.or_else(|| variable("RESAMP_TARGET"));
            variable("RESAMP_TRAIN").zip(variable("RESAMP_TEST"))
        } else {
            self.common.file.clone().zip(self.new.clone())
        };
        let (training_file, new_file) = files.ok_or_else(|| {
            Error::usage(
                "predict needs a file to learn from and a file to predict",
                "name both, as in resamp predict train.csv new.csv -y price",
            )
        })?;
        let keys = KeyColumns {
            group: self.group.clone(),
            time: self.time.clone(),
            series: self.series.clone(),
            ..KeyColumns::default()
        };
        let request = self.models.settle(Request {
            keys,
            ..target.weighted_request(&self.common)?
        })?;
        job.offer(&[TableKind::New], &[])?;

        let mut problem = Problem::prepare(
            job.open_other(&training_file)?,
            &request,
            &mut job.diagnostics,
        )?;
        warn_of_leaks(&problem, &mut job.diagnostics);
        let (frame, rows) = job.read_other(&new_file, |source, diagnostics| {
            problem.new_rows(source, diagnostics)
        })?;
        problem.expect_missing(&rows);
        let space = self
            .models
            .space(&problem, problem.data.target.task(), false, job)?;
        let mut space = self.threshold.add_to(space, &problem)?;
        if is_command {
            let split_seed = variable("RESAMP_SEED").and_then(|seed| seed.parse().ok());
            space.seed = space.seed.wrapping_add(split_seed.unwrap_or(0));
        }
        let (label, predicted) =
            fit_and_predict(&space, &problem.data, &rows, &mut job.diagnostics)?;
        Ok(Report {
            method: format!("one fit of {label}"),
            tables: vec![new_rows(
                &frame,
                &rows,
                &predicted,
                space.thresholds.first().copied(),
            )?],
            answer: is_command.then(|| printed_predictions(&predicted, &rows.target)),
            ..Report::of(&problem, &problem.data)
        })
    }
}
