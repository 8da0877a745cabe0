//! `biasvar`.

use clap::Args;
use serde::Serialize;

use super::candidates::{Identities, figure};
use super::emit::Report;
use super::job::Job;
use super::options::{Common, ModelOptions, TargetOptions, refuse_unused, values};
use super::{Run, figures, simulate};
use crate::analysis::biasvar::{DataGenerator, Decomposition, decompose};
use crate::analysis::population::Population;
use crate::data::{KeyColumns, Problem, Request, Task, Values};
use crate::diagnostics::counted;
use crate::error::{Error, Result};
use crate::input::{ReadOptions, Source};
use crate::limits;
use crate::linalg::column;
use crate::model::Candidates;
use crate::random::{Purpose, derive_seed};
use crate::report::{Audience, Cells, Table, interval_glyphs, write_csv};
use crate::rows::Rows;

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
        job.offer(&["summary"], &["points"])?;
        let (problem, generator) = match &self.truth {
            Some(truth) => self.known_truth(job, truth)?,
            None => self.real_data(job)?,
        };
        let example = generator.example()?;
        let lineup = self
            .models
            .space(&problem, example.target.classes().is_some(), false, job)?
            .lineup(&example)?;
        let plot_fit = figures::plot_fits(
            job,
            &lineup,
            &example,
            &problem,
            Some(&generator).filter(|_| self.truth.is_some()),
        )?;
        let found = decompose(
            &lineup,
            &generator,
            self.sigma,
            self.replicates,
            job.context(0.95),
            &mut job.diagnostics,
        )?;
        let best = (0..found.len())
            .filter(|&candidate| found[candidate].mean("error").is_finite())
            .min_by(|&a, &b| found[a].mean("error").total_cmp(&found[b].mean("error")))
            .unwrap_or(0);
        let make = |name: &String| {
            if name == "summary" {
                summary(&lineup, &found, best)
            } else {
                self.points(&lineup, &found, &generator, &problem)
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
        Ok(Report {
            method,
            are_points: !self.draw.is_empty(),
            tables: job.tables.iter().map(make).collect(),
            finding: finding(&lineup, &found, best),
            plot: self
                .common
                .output
                .plot
                .as_ref()
                .map(|_| figures::trade_off(&lineup.candidates, &found, best)),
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
                // As a file, the drawn points get the same default features and formulas as any other.
                let mut text = Vec::new();
                let points = simulate::table_of(population.draw(
                    DRAWN_POINTS,
                    derive_seed(seed, Purpose::EvaluationPoints, 0),
                )?);
                write_csv(&mut text, &points)
                    .map_err(|source| Error::io("keep the drawn points", &source))?;
                Source::from_bytes(
                    text,
                    &ReadOptions {
                        delimiter: Some(b','),
                        skip_rows: Some(0),
                        ..ReadOptions::default()
                    },
                    &mut job.diagnostics,
                )?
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

    fn points(
        &self,
        lineup: &Candidates,
        found: &[Decomposition],
        generator: &DataGenerator,
        problem: &Problem,
    ) -> Table {
        let (identities, points) = (Identities::new(&lineup.candidates), &generator.points);
        let repeated: Vec<u32> = found
            .iter()
            .flat_map(|_| 0..points.height() as u32)
            .collect();
        let rows = Rows::List(&repeated);
        let mut table = Table::of_runs(
            "points",
            (0..found.len()).map(|candidate| identities.row(candidate)),
            points.height(),
        );
        table = match self.draw.is_empty() {
            true => table.with("line", Cells::Ordinals(rows.gather(&problem.frame.lines()))),
            false => table.with(
                "point",
                Cells::Ordinals(repeated.iter().map(|row| row + 1).collect()),
            ),
        };
        table = table.with(
            "truth",
            Cells::Numbers(
                rows.gather(column(&generator.means, generator.means.ncols() - 1))
                    .into(),
            ),
        );
        table = table.with(
            "prediction",
            Cells::Numbers(
                found
                    .iter()
                    .flat_map(|own| own.prediction.iter().copied())
                    .collect(),
            ),
        );
        for (place, (name, _)) in found[0].parts.iter().enumerate() {
            table = table.with(
                name,
                Cells::Numbers(
                    found
                        .iter()
                        .flat_map(|own| own.parts[place].1.iter().copied())
                        .collect(),
                ),
            );
        }
        // A few features say where a point lies; thousands would bury the result.
        points
            .variables
            .iter()
            .filter(|_| points.variables.len() <= 20)
            .fold(table, |table, variable| match &variable.values {
                Values::Numbers(values) => {
                    table.with(&variable.name, Cells::Numbers(rows.gather(values).into()))
                }
                Values::Levels(factor) => {
                    table.with(&variable.name, Cells::Levels(factor.take(rows)))
                }
            })
    }
}

fn summary(lineup: &Candidates, found: &[Decomposition], best: usize) -> Table {
    let identities = Identities::new(&lineup.candidates);
    let glyphs = interval_glyphs(
        &found
            .iter()
            .map(|own| (own.mean("error"), 0.0))
            .collect::<Vec<_>>(),
    );
    let row = |(candidate, (own, glyph)): (usize, (&Decomposition, String))| {
        own.means()
            .fold(identities.row(candidate), |row, (name, value)| {
                row.with(name, value)
            })
            .with("train", own.train)
            .with_if(found.len() > 1, "", glyph)
    };
    let mut table = identities
        .abridged(Table::of_rows(
            "summary",
            found.iter().zip(glyphs).enumerate().map(row),
        ))
        .for_audience(Audience::Overview, &[""]);
    table.marked = Some(best).filter(|_| found.len() > 1);
    table.for_audience(
        Audience::Detail,
        if found[best].mean("bias2").is_finite() {
            &["bias2_noise"]
        } else {
            &[]
        },
    )
}

fn finding(lineup: &Candidates, found: &[Decomposition], best: usize) -> String {
    let part = |name: &str| figure(found[best].mean(name));
    let parts = match found[best].mean("bias2").is_finite() {
        true => format!(
            "squared bias {}, variance {} and noise {}",
            part("bias2"),
            part("variance"),
            part("noise")
        ),
        false => format!(
            "variance {}, and squared bias and noise together {}",
            part("variance"),
            part("bias2_noise")
        ),
    };
    format!(
        "The {}error, {} for {}, is {parts}.",
        if found.len() > 1 { "least " } else { "" },
        part("error"),
        lineup.candidates[best].label()
    )
}
