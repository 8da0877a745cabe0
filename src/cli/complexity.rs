//! `complexity`.

use clap::Args;
use serde::Serialize;

use super::candidates::{Identities, figure};
use super::emit::Report;
use super::job::Job;
use super::options::{Common, ModelOptions, TargetOptions, refuse_unused, values};
use super::{Run, figures};
use crate::analysis::complexity::complexity;
use crate::error::Result;
use crate::limits;
use crate::report::{Audience, Table, interval_glyphs};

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
        job.offer(&["summary"], &[])?;
        let request = self.models.settle(self.target.request(&self.common)?)?;
        let problem = job.read_problem(&request)?;
        let data = &problem.data;
        let (has_classes, has_two) = (data.target.classes().is_some(), data.target.outputs() == 2);
        refuse_unused(
            &[("--sigma", self.sigma.is_some() && has_classes)],
            "on classes",
        )?;
        let lineup = self
            .models
            .space(&problem, has_classes, false, job)?
            .lineup(data)?;
        let plot_fit = figures::plot_fits(job, &lineup, data, &problem, None)?;
        let found = complexity(
            &lineup,
            data,
            self.sigma,
            self.replicates,
            job.context(self.level),
            &mut job.diagnostics,
        )?;
        if has_two && found.iter().any(|own| own.vc_dimension.is_nan()) {
            job.diagnostics
                .warn("the VC dimension is given only for linear rules on fixed features; that of 1-NN is infinite");
        }
        let identities = Identities::new(&lineup.candidates);
        let glyphs = interval_glyphs(
            &found
                .iter()
                .map(|own| (own.df_simulated, own.df_se))
                .collect::<Vec<_>>(),
        );
        let rows = found
            .iter()
            .zip(glyphs)
            .enumerate()
            .map(|(candidate, (own, glyph))| {
                let row = identities
                    .row(candidate)
                    .with("df", own.df)
                    .with("df_simulated", own.df_simulated)
                    .with("df_se", own.df_se)
                    .with("sigma2", own.sigma2)
                    .with("train", own.train);
                row.with_if(has_two, "vc_dimension", own.vc_dimension)
                    .with_if(has_two, "vc_bound", own.vc_bound)
                    .with_if(found.len() > 1, "", glyph)
            });
        let most = (0..found.len())
            .filter(|&candidate| found[candidate].df_simulated.is_finite())
            .max_by(|&a, &b| found[a].df_simulated.total_cmp(&found[b].df_simulated))
            .unwrap_or(0);
        let subject = if found.len() > 1 {
            "The most flexible candidate"
        } else {
            "The fit"
        };
        Ok(Report {
            method: format!("{} simulated targets", self.replicates),
            tables: vec![
                identities
                    .abridged(Table::of_rows("summary", rows))
                    .for_audience(Audience::Overview, &[""]),
            ],
            finding: format!(
                "{subject}, {}, spends about {} degrees of freedom on {} rows.",
                lineup.candidates[most].label(),
                figure(found[most].df_simulated),
                data.height()
            ),
            plot: self
                .common
                .output
                .plot
                .as_ref()
                .map(|_| figures::degrees_of_freedom(&lineup.candidates, &found)),
            plot_fit,
            ..Report::of(&problem, data)
        })
    }
}
