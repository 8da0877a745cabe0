//! This module reads the file and builds the statistics or the model that the bootstrap resamples.

use super::Bootstrap;
use crate::analysis::bootstrap::{BootstrapTarget, Coefficients, Grouping, Scheme, Statistics};
use crate::cli::counts::refuse_simulated_targets;
use crate::cli::job::Job;
use crate::cli::options::refuse_unused;
use crate::data::{DefaultColumns, KeyColumns, Keys, Missing, Request, columns_of, read_rows};
use crate::diagnostics::{Warning, counted};
use crate::error::{Error, Result};
use crate::input::{Column, Frame, Reading};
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

    /// Reads the file and parses `--stat`. The default is the mean of each numeric column.
    fn read_statistics(
        &self,
        job: &mut Job,
        keys: &KeyColumns,
        check_dependence: bool,
    ) -> Result<(Frame, Vec<Statistic>)> {
        let input = &self.common.input;
        let source = job.open()?;
        let mut statistics: Vec<Statistic> = self
            .stat
            .iter()
            .map(|text| Statistic::parse(text, &source.names))
            .collect::<Result<_>>()?;
        let named = statistics
            .iter()
            .map(|statistic| columns_of(&statistic.expr, &source.names))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let request = Request {
            keys: keys.clone(),
            check_dependence,
            exclude: self.target.exclude.clone(),
            condition: input.condition.clone(),
            missing: input.missing,
            ..Request::default()
        };
        let reserved: Vec<usize> = keys
            .columns(&source)?
            .into_iter()
            .map(|(column, _)| column)
            .chain(request.excluded(&source.names)?)
            .collect();
        let free: Vec<usize> = (0..source.names.all().len())
            .filter(|column| statistics.is_empty() && !reserved.contains(column))
            .collect();
        let mut frame = read_rows(source, &request, &named, &free)?.0;
        for column in DefaultColumns::among(&mut frame, free, &[])?.0 {
            if let Column::Numbers(_) = frame.peek(column, Reading::Typed)? {
                statistics.push(Statistic::mean_of(frame.name(column))?);
            }
        }
        if statistics.is_empty() {
            return Err(Error::data(
                "no column holds numbers",
                "name a statistic, such as --stat \"mean(name == 'text')\"",
            ));
        }
        Ok((frame, statistics))
    }

    pub fn prepare_statistics(
        &self,
        job: &mut Job,
        keys: &KeyColumns,
        check_dependence: bool,
    ) -> Result<Prepared> {
        let input = &self.common.input;
        if input.missing == Missing::Impute {
            job.diagnostics.warn(Warning::StatisticsAreNotImputed);
        }
        let (mut frame, statistics) = self.read_statistics(job, keys, check_dependence)?;
        refuse_unused(
            &[(
                "--sigma",
                self.sigma.is_some() && !statistics.iter().all(Statistic::is_one_mean),
            )],
            "but for a plain mean",
        )?;
        let key_values = keys.keys(&mut frame)?;
        let grouping = self.grouping(&mut frame, keys, key_values)?;
        let targets = Statistics::read(&mut frame, &statistics, input.missing)?;
        job.diagnostics
            .absorb(std::mem::take(&mut frame.diagnostics));
        let report = Report {
            rows_read: frame.rows_read(),
            rows_used: targets
                .iter()
                .map(BootstrapTarget::height)
                .max()
                .unwrap_or(0),
            ..Report::default()
        };
        Ok(Prepared {
            targets: targets
                .into_iter()
                .map(|target| Box::new(target) as _)
                .collect(),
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
