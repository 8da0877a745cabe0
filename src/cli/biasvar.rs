//! This module defines and runs the `biasvar` command.

use clap::Args;
use serde::Serialize;

use super::Run;
use super::job::Job;
use super::options::Format;
use super::options::{Common, ModelOptions, TargetOptions, refuse_unused, values};
use crate::analysis::biasvar::{DataGenerator, Decomposition, decompose};
use crate::analysis::population::Population;
use crate::data::{KeyColumns, Problem, Request, Task};
use crate::diagnostics::counted;
use crate::error::{Error, Result};
use crate::input::Source;
use crate::limits;
use crate::present::biasvar::{finding, points, summary};
use crate::present::{Report, TableKind, figures};
use crate::random::{Purpose, derive_seed};

const DRAWN_POINTS: usize = 1000;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Training sets")]
pub struct Biasvar {
    /// The true mean of the target; with --task classification, P(class 1)
    #[arg(
        long,
        value_name = "EXPR",
        allow_hyphen_values = true,
        conflicts_with = "target"
    )]
    truth: Option<String>,
    /// The SD of the noise
    #[arg(long, value_name = "S", value_parser = values::not_negative)]
    sigma: Option<f64>,
    /// Draw a feature anew for each training set, as in 'x=uniform(0,1)' (repeatable)
    #[arg(long, value_name = "NAME=DIST", conflicts_with = "file")]
    draw: Vec<String>,
    /// Rows in each training set [default: the file's]
    #[arg(short = 'n', long, value_name = "N", value_parser = values::whole(1..=limits::ROWS))]
    rows: Option<usize>,
    /// The number of training sets
    #[arg(short = 'B', long, value_name = "N", default_value_t = 1000, value_parser = values::whole(2..=limits::REPLICATES))]
    replicates: usize,
    /// With -y, resample these clusters whole
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    #[serde(flatten)]
    models: ModelOptions,
    #[command(flatten)]
    #[serde(flatten)]
    common: Common,
}

impl Run for Biasvar {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        job.offer(&[TableKind::Summary], &[TableKind::Points])?;
        let (problem, generator) = match &self.truth {
            Some(truth) => self.known_truth(job, truth)?,
            None => self.real_data(job)?,
        };
        let example = generator.example()?;
        let candidates = self
            .models
            .space(&problem, example.target.task(), false, job)?
            .lineup(&example)?;
        let truth = Some(&generator).filter(|_| self.truth.is_some());
        let plot_fit =
            job.plot_fit(|| figures::plot_fits(&candidates, &example, &problem, truth))?;
        let decompositions = decompose(
            &candidates,
            &generator,
            self.sigma,
            self.replicates,
            job.context(0.95),
            &mut job.diagnostics,
        )?;
        let best = Decomposition::best(&decompositions);
        let make = |kind: &TableKind| {
            if *kind == TableKind::Summary {
                summary(
                    &candidates,
                    &decompositions,
                    best,
                    job.format.is_for_people(),
                )
            } else {
                let lines = self.draw.is_empty().then(|| problem.frame.lines());
                points(
                    &candidates,
                    &decompositions,
                    &generator,
                    lines.as_deref(),
                    job.format.is_for_people(),
                )
            }
        };
        let method = match (&self.truth, self.rows) {
            (None, _) => counted(self.replicates, "bootstrap resample"),
            (Some(_), None) => format!("{} draws of new noise", self.replicates),
            (Some(_), Some(rows)) => format!(
                "{} training sets of {}",
                self.replicates,
                counted(rows, "row")
            ),
        };
        let mut plots = Vec::new();
        if decompositions.len() > 1 {
            plots.extend(
                job.plot(|| figures::trade_off(&candidates.candidates, &decompositions, best)),
            );
        }
        if job.draws() && (plots.is_empty() || job.format == Format::Html) {
            plots.push(figures::refits(
                &candidates,
                best,
                &generator,
                &problem,
                self.replicates,
            )?);
        }
        let mut plots = plots.into_iter();
        Ok(Report {
            method,
            are_points: !self.draw.is_empty(),
            tables: job.tables.iter().map(make).collect(),
            finding: finding(&candidates, &decompositions, best),
            plot: plots.next(),
            more_plots: plots.collect(),
            plot_fit,
            ..Report::of(&problem, &example)
        })
    }
}

impl Biasvar {
    fn real_data(&self, job: &mut Job) -> Result<(Problem, DataGenerator)> {
        if self.target.target.is_none() {
            return Err(Error::usage(
                "there is nothing to predict",
                "pass --truth and --sigma to simulate, or -y to resample a file",
            ));
        }
        refuse_unused(
            &[
                ("--draw", !self.draw.is_empty()),
                ("-n", self.rows.is_some()),
            ],
            "without --truth",
        )?;
        let keys = KeyColumns {
            group: self.group.clone(),
            ..KeyColumns::default()
        };
        let request = self.models.settle(Request {
            keys,
            splits_rows: true,
            check_dependence: self.group.is_none() && !self.common.input.independent,
            ..self.target.request(&self.common)?
        })?;
        let problem = job.read_problem(&request)?;
        refuse_unused(
            &[(
                "--sigma",
                self.sigma.is_some() && problem.data.target.classes().is_some(),
            )],
            "on classes",
        )?;
        let generator = DataGenerator::real(&problem.data, self.common.output.seed);
        Ok((problem, generator))
    }

    fn known_truth(&self, job: &mut Job, truth: &str) -> Result<(Problem, DataGenerator)> {
        super::counts::refuse_simulated_targets(
            &self.models,
            "--truth",
            "use real counts with -y, or another model",
        )?;
        refuse_unused(
            &[
                ("--group", self.group.is_some()),
                ("--positive", self.target.positive.is_some()),
            ],
            "with --truth",
        )?;
        let target = TargetOptions {
            target: Some(truth.into()),
            ..self.target.clone()
        };
        let mut request = self.models.settle(Request {
            target_is_truth: true,
            ..target.request(&self.common)?
        })?;
        let has_classes = request.task == Some(Task::Classification);
        refuse_unused(
            &[("--sigma", self.sigma.is_some() && has_classes)],
            "on classes, whose noise is set by their probability",
        )?;
        if self.sigma.is_none() && !has_classes {
            return Err(Error::usage(
                "--truth needs the size of the noise",
                "pass --sigma, or --task classification if the truth is a probability",
            ));
        }
        let seed = self.common.output.seed;
        let population = (!self.draw.is_empty())
            .then(|| Population::parse(&self.draw, request.condition.take().as_deref()))
            .transpose()?;
        let source = match &population {
            None => job.open()?,
            Some(population) => {
                let rows = self.rows.ok_or_else(|| {
                    Error::usage("--draw needs the size of the training sets", "pass -n")
                })?;
                population.require_room(rows.max(DRAWN_POINTS))?;
                let seed = derive_seed(seed, Purpose::EvaluationPoints, 0);
                let points = population.draw(DRAWN_POINTS, seed)?;
                Source::from_columns(points.names.all().to_vec(), points.values)
            }
        };
        let problem = Problem::prepare(
            source,
            &Request {
                keep_cells: false,
                ..request
            },
            &mut job.diagnostics,
        )?;
        let generator = DataGenerator::known(&problem, self.sigma, self.rows, population, seed)?;
        Ok((problem, generator))
    }
}
