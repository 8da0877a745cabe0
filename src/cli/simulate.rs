//! This module defines and runs the `simulate` command.

use clap::Args;
use serde::Serialize;

use super::Run;
use super::job::Job;
use super::options::{Common, refuse_unused, values};
use crate::analysis::population::Population;
use crate::diagnostics::counted;
use crate::error::Result;
use crate::limits;
use crate::present::simulate::{finding, replicates, summary, table_of};
use crate::present::{Report, TableKind, figures};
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
        job.offer(&[TableKind::Data], &[])?;
        let columns = population.draw(self.rows, self.common.output.seed)?;
        let drawn = || {
            population
                .names
                .all()
                .iter()
                .map(String::as_str)
                .zip(columns.values.iter().map(|values| &values[..]))
        };
        let plot = job.plot(|| figures::histograms("The drawn columns", "rows", drawn()));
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
        job.offer(&[TableKind::Summary], &[TableKind::Replicates])?;
        let count = self.replicates.unwrap_or(1000);
        let statistics: Vec<Statistic> = self
            .stat
            .iter()
            .map(|text| Statistic::parse(text, &population.names))
            .collect::<Result<_>>()?;
        let results = population.sampling_distributions(
            &statistics,
            self.rows,
            count,
            job.context(0.95),
            &mut job.diagnostics,
        )?;
        let make = |kind: &TableKind| {
            if *kind == TableKind::Summary {
                summary(&results, self.rows)
            } else {
                replicates(&results)
            }
        };
        let named = results
            .iter()
            .map(|result| (result.statistic.as_str(), result.values.as_slice()));
        Ok(Report {
            rows_used: self.rows,
            method: counted(count, "drawn data set"),
            tables: job.tables.iter().map(make).collect(),
            finding: vec![finding(&results[0], self.rows)],
            plot: job
                .plot(|| figures::histograms("The true sampling distribution", "data sets", named)),
            ..Report::default()
        })
    }
}
