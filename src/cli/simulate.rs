//! `simulate`.

use clap::Args;
use serde::Serialize;

use super::candidates::figure;
use super::emit::Report;
use super::job::Job;
use super::options::{Common, refuse_unused, values};
use super::{Run, figures};
use crate::analysis::population::Population;
use crate::diagnostics::{counted, quoted};
use crate::error::Result;
use crate::expr::NamedColumns;
use crate::limits;
use crate::linalg::vector::mean_and_sd;
use crate::report::{Audience, Cells, Row, Table, histogram_glyphs};
use crate::rows::finite;
use crate::statistic::Statistic;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Population")]
pub struct Simulate {
    /// A column, as in 'x=normal(0,1)', 'y=normal(sin(x),0.3)' or 'x1..x50=uniform(0,1)' (repeatable)
    #[arg(long, value_name = "NAME=DIST", required = true)]
    draw: Vec<String>,
    /// The number of rows
    #[arg(short = 'n', long, value_name = "N", value_parser = values::whole(1..=limits::ROWS))]
    rows: usize,
    /// Give this statistic's spread over many data sets instead (repeatable)
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    stat: Vec<String>,
    /// The number of data sets for --stat [default: 1000]
    #[arg(short = 'B', long, value_name = "N", value_parser = values::whole(2..=limits::REPLICATES))]
    replicates: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    common: Common,
}

pub fn table_of(columns: NamedColumns) -> Table {
    columns
        .names
        .all()
        .iter()
        .zip(columns.values)
        .fold(Table::new("data"), |table, (name, values)| {
            table.with(name, Cells::Numbers(values))
        })
}

impl Run for Simulate {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        refuse_unused(
            &[("FILE", self.common.file.is_some())],
            "on simulate, which draws its rows",
        )?;
        refuse_unused(
            &[("-B", self.replicates.is_some() && self.stat.is_empty())],
            "without --stat",
        )?;
        let population = Population::parse(&self.draw, self.common.input.condition.as_deref())?;
        population.require_room(self.rows)?;
        if !self.stat.is_empty() {
            return self.spread(job, &population);
        }
        job.offer(&["data"], &[])?;
        let columns = population.draw(self.rows, self.common.output.seed)?;
        let drawn = || {
            population
                .names
                .all()
                .iter()
                .map(String::as_str)
                .zip(columns.values.iter().map(|values| &values[..]))
        };
        let plot = self
            .common
            .output
            .plot
            .as_ref()
            .map(|_| figures::histograms("The drawn columns", "rows", drawn()));
        Ok(Report {
            rows_used: columns.height,
            method: "drawn".into(),
            tables: vec![table_of(columns)],
            plot,
            ..Report::default()
        })
    }
}

impl Simulate {
    fn spread(&self, job: &mut Job, population: &Population) -> Result<Report> {
        job.offer(&["summary"], &["replicates"])?;
        let count = self.replicates.unwrap_or(1000);
        let statistics: Vec<Statistic> = self
            .stat
            .iter()
            .map(|text| Statistic::parse(text, &population.names))
            .collect::<Result<_>>()?;
        let values =
            population.sampling_distributions(&statistics, self.rows, count, job.context(0.95))?;
        let named = || {
            statistics
                .iter()
                .map(|statistic| statistic.name.as_str())
                .zip(values.iter().map(Vec::as_slice))
        };
        let (mut rows, mut findings) = (Vec::new(), Vec::new());
        for (name, values) in named() {
            let defined = finite(values);
            let ((mean, se), failed) = (mean_and_sd(&defined), count - defined.len());
            if failed > 0 {
                job.diagnostics.warn(format!(
                    "{} is undefined on {failed} of {count} data sets, which are left out",
                    quoted(name)
                ));
            }
            let row = Row::default()
                .with("statistic", name)
                .with("n", self.rows)
                .with("mean", mean)
                .with("se", se)
                .with("replicates", count)
                .with("failed", failed);
            rows.push(row.with("", histogram_glyphs(values)));
            findings.push(format!(
                "On {}, {name} averages {}, with a true standard error of {}.",
                counted(self.rows, "row"),
                figure(mean),
                figure(se)
            ));
        }
        let summary = Table::of_rows("summary", rows)
            .for_audience(Audience::Detail, &["replicates", "failed"])
            .for_audience(Audience::Overview, &[""]);
        let numbered = Table::new("replicates")
            .with("replicate", Cells::Ordinals((1..=count as u32).collect()));
        let replicates = named().fold(numbered, |table, (name, values)| {
            table.with(name, Cells::Numbers(values.to_vec().into()))
        });
        Ok(Report {
            rows_used: self.rows,
            method: counted(count, "drawn data set"),
            tables: [summary, replicates]
                .into_iter()
                .filter(|table| job.wants(&table.name))
                .collect(),
            finding: findings.remove(0),
            plot: self.common.output.plot.as_ref().map(|_| {
                figures::histograms("The true sampling distribution", "data sets", named())
            }),
            ..Report::default()
        })
    }
}
