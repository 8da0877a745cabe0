//! This module reads the file and builds the statistics or the model that the bootstrap resamples.

use super::Bootstrap;
use crate::analysis::bootstrap::{BootstrapTarget, Coefficients, Grouping, Scheme, Statistics};
use crate::cli::counts::refuse_simulated_targets;
use crate::cli::job::Job;
use crate::cli::options::refuse_unused;
use crate::cli::statistics::{StatisticsRequest, start_report};
use crate::data::{KeyColumns, Keys, Request};
use crate::diagnostics::counted;
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::model::{Model, models_that};
use crate::present::{Report, figures};
use crate::statistic::Statistic;

/// This holds the bootstrap's targets, the grouping of their rows, and the start of the report.
pub struct Prepared {
    pub targets: Vec<Box<dyn BootstrapTarget>>,
    pub grouping: Grouping,
    pub report: Report,
}

impl Bootstrap {
    fn grouping(&self, frame: &mut Frame, columns: &KeyColumns, keys: Keys) -> Result<Grouping> {
        let by = columns.by(frame)?;
        let baseline = by
            .as_ref()
            .zip(self.baseline.as_ref())
            .map(|(by, level)| by.find_level(level, "--baseline"))
            .transpose()?;
        Ok(Grouping { keys, by, baseline })
    }

    pub fn prepare_statistics(
        &self,
        job: &mut Job,
        keys: &KeyColumns,
        check_dependence: bool,
    ) -> Result<Prepared> {
        let request = StatisticsRequest {
            texts: &self.stat,
            exclude: &self.target.exclude,
            keys,
            check_dependence,
        };
        let (mut frame, cases) = request.read(job)?;
        let are_means = cases
            .iter()
            .flat_map(|cases| &cases.statistics)
            .all(Statistic::is_one_mean);
        refuse_unused(
            &[("--sigma", self.sigma.is_some() && !are_means)],
            "but for a plain mean",
        )?;
        let key_values = keys.keys(&mut frame)?;
        let grouping = self.grouping(&mut frame, keys, key_values)?;
        let report = start_report(job, &mut frame, &cases);
        let mut targets: Vec<Box<dyn BootstrapTarget>> = Vec::new();
        for cases in &cases {
            targets.push(Box::new(Statistics::new(cases, &mut job.diagnostics)?));
        }
        Ok(Prepared {
            targets,
            grouping,
            report,
        })
    }

    pub fn prepare_model(
        &self,
        job: &mut Job,
        request: Request,
        scheme: Scheme,
    ) -> Result<Prepared> {
        if let Some(model) = self
            .models
            .named()
            .into_iter()
            .find(|model| !model.has_coefficients())
        {
            return Err(Error::usage(
                format!("{model} has no coefficients to bootstrap"),
                format!(
                    "use -m {}; cv --bootstrap estimates any model's error",
                    models_that(Model::has_coefficients)
                ),
            ));
        }
        refuse_unused(
            &[
                ("--screen", self.models.screen.is_some()),
                ("--forward", self.models.forward.is_some()),
            ],
            "here, since each resample would have other terms",
        )?;
        if matches!(scheme, Scheme::Residual | Scheme::Wild) {
            refuse_simulated_targets(
                &self.models,
                &format!("--scheme {scheme}"),
                "use rows or parametric",
            )?;
        }
        let request = self.models.settle(request)?;
        let mut problem = job.read_problem(&request)?;
        let data = problem.data.clone();
        let has_classes = data.target.classes().is_some();
        if has_classes && matches!(scheme, Scheme::Residual | Scheme::Wild) {
            return Err(Error::usage(
                format!("--scheme {scheme} needs a numeric target"),
                "use rows or parametric",
            ));
        }
        let candidates = self
            .models
            .space(&problem, data.target.task(), false, job)?
            .lineup(&data)?;
        if candidates.candidates.len() > 1 {
            return Err(Error::usage(
                format!(
                    "the bootstrap needs one fit, and there are {}",
                    counted(candidates.candidates.len(), "candidate")
                ),
                "give one model, one --degree and one --lambda",
            ));
        }
        let is_logarithmic = has_classes
            || candidates.candidates[0].model.is_for_counts
            || problem.target.name().starts_with("log(");
        if self.exponentiate && !is_logarithmic {
            return Err(Error::usage(
                "--exponentiate needs coefficients on a log scale",
                "use it with classes, -m poisson, or a target such as -y 'log(price)'",
            ));
        }
        let target = Coefficients::new(&candidates, &data, &mut job.diagnostics)?;
        let grouping = self.grouping(&mut problem.frame, &request.keys, data.keys.clone())?;
        job.diagnostics
            .absorb(std::mem::take(&mut problem.frame.diagnostics));
        let plot_fit = job.plot_fit(|| figures::plot_fits(&candidates, &data, &problem, None))?;
        Ok(Prepared {
            targets: vec![Box::new(target)],
            grouping,
            report: Report {
                plot_fit,
                ..Report::of(&problem, &data)
            },
        })
    }
}
