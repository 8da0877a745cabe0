//! This module defines and runs the `complexity` command.

use clap::Args;
use serde::Serialize;

use super::Run;
use super::job::Job;
use super::options::{Common, ModelOptions, TargetOptions, refuse_unused, values};
use crate::analysis::complexity::complexity;
use crate::error::Result;
use crate::limits;
use crate::present::complexity::{finding, summary};
use crate::present::{Report, TableKind, figures};

#[derive(Args, Serialize)]
#[command(next_help_heading = "Simulation")]
pub struct Complexity {
    /// The number of simulated targets
    #[arg(short = 'B', long, value_name = "N", default_value_t = 1000, value_parser = values::whole(2..=limits::REPLICATES))]
    replicates: usize,
    /// The SD of the noise [default: from the most flexible candidate]
    #[arg(long, value_name = "S", value_parser = values::positive)]
    sigma: Option<f64>,
    /// The confidence of the VC bound
    #[arg(long, default_value_t = 0.95, value_parser = values::share)]
    level: f64,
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

impl Run for Complexity {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        job.offer(&[TableKind::Summary], &[])?;
        super::counts::refuse_simulated_targets(
            &self.models,
            "complexity",
            "use select, whose table has df, aic and bic",
        )?;
        let request = self.models.settle(self.target.request(&self.common)?)?;
        let problem = job.read_problem(&request)?;
        let data = &problem.data;
        let has_classes = data.target.classes().is_some();
        refuse_unused(
            &[("--sigma", self.sigma.is_some() && has_classes)],
            "on classes",
        )?;
        let candidates = self
            .models
            .space(&problem, data.target.task(), false, job)?
            .lineup(data)?;
        let plot_fit = job.plot_fit(|| figures::plot_fits(&candidates, data, &problem, None))?;
        let results = complexity(
            &candidates,
            data,
            self.sigma,
            self.replicates,
            job.context(self.level),
            &mut job.diagnostics,
        )?;
        Ok(Report {
            method: format!("{} simulated targets", self.replicates),
            tables: vec![summary(
                &candidates.candidates,
                &results,
                data.target.outputs() == 2,
                job.format.is_for_people(),
            )],
            finding: vec![finding(&candidates.candidates, &results, data.height())],
            plot: job.plot(|| figures::degrees_of_freedom(&candidates.candidates, &results)),
            plot_fit,
            ..Report::of(&problem, data)
        })
    }
}
