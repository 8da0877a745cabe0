//! This module defines and runs the `bootstrap` command.

mod prepare;

use clap::Args;
use serde::Serialize;

use crate::analysis::bootstrap::{
    Family, Method, Scheme, Settings, bootstrap, exponentiate, warn_of_intervals,
};
use crate::cli::Run;
use crate::cli::job::Job;
use crate::cli::options::{Common, ModelOptions, TargetOptions, refuse_unused, values};
use crate::cli::statistics::refuse_model_options;
use crate::data::{KeyColumns, Request};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::present::bootstrap::Question;
use crate::present::{Report, TableKind, figures, replicates_table};
use crate::{limits, parallel};
use prepare::Prepared;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Bootstrap")]
pub struct Bootstrap {
    /// A statistic, such as 'median(x)' or 'r=cor(x,y)' (repeatable) [default: each numeric column's mean]
    #[arg(
        long,
        value_name = "EXPR",
        allow_hyphen_values = true,
        conflicts_with = "target"
    )]
    stat: Vec<String>,
    /// The number of resamples
    #[arg(short = 'B', long, value_name = "N", default_value_t = 9999, value_parser = values::whole(2..=limits::REPLICATES))]
    replicates: usize,
    /// The confidence level
    #[arg(long, default_value_t = 0.95, value_parser = values::share)]
    level: f64,
    /// One or more kinds of interval
    #[arg(long,
        value_name = "METHODS",
        value_delimiter = ',',
        default_value = "auto", value_parser = values::one_of(Method::SELECTABLE))]
    interval: Vec<Method>,
    /// Resample and report each of these groups apart; several columns are crossed
    #[arg(long, value_name = "COLS")]
    by: Option<String>,
    /// Add each other group's difference from this one, and ratio to it
    #[arg(long, value_name = "LEVEL")]
    baseline: Option<String>,
    /// Report e to each coefficient: odds ratios, or rate ratios
    #[arg(long, requires = "target")]
    exponentiate: bool,
    /// What to resample [default: rows; with --time, stationary]
    #[arg(long, value_parser = values::one_of(Scheme::ALL))]
    scheme: Option<Scheme>,
    /// Resample within these strata
    #[arg(long, value_name = "COL")]
    strata: Option<String>,
    /// Resample these clusters whole
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Resample runs in the order of this column
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// The length of runs [default: by Politis and White's rule]
    #[arg(long, value_name = "N", value_parser = values::positive)]
    block_length: Option<f64>,
    /// The family for --scheme parametric [default: normal]
    #[arg(long, value_parser = values::one_of(Family::ALL))]
    distribution: Option<Family>,
    /// The known SD of one row, for a mean's z interval
    #[arg(long, value_name = "S", value_parser = values::positive)]
    sigma: Option<f64>,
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

impl Run for Bootstrap {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        let settings = self.settings()?;
        if let (Some(target), Some(_), []) =
            (&self.target.target, &self.by, &self.target.features[..])
        {
            job.diagnostics.note(format!("-y compares the groups' regression coefficients; to compare their means, pass --stat 'mean({target})' instead"));
        }
        job.offer(&[TableKind::Summary], &[TableKind::Replicates])?;
        let Prepared {
            targets,
            grouping,
            report,
        } = self.prepare(job, settings.scheme)?;
        let outcomes = bootstrap(
            &targets,
            &grouping,
            &settings,
            job.context(self.level),
            &mut job.diagnostics,
        )?;
        let intervals = parallel::try_map(outcomes.len(), |index| {
            outcomes[index].intervals(&settings, self.level)
        })?;
        warn_of_intervals(&outcomes, &intervals, &mut job.diagnostics);
        if outcomes.iter().all(|outcome| !outcome.estimate.is_finite()) {
            return Err(Error::data(
                format!(
                    "{} is undefined on these data",
                    quoted(&outcomes[0].statistic)
                ),
                "check for a constant column, a division by zero or too few rows",
            ));
        }
        let (outcomes, intervals) = if self.exponentiate {
            exponentiate(outcomes, intervals)
        } else {
            (outcomes, intervals)
        };
        let question = Question {
            level: self.level,
            replicates: self.replicates,
            by: self.by.as_deref(),
            baseline: self.baseline.as_deref(),
            is_of_coefficients: self.target.target.is_some(),
            is_exponentiated: self.exponentiate,
            ratio_name: match report.positive {
                Some(_) => "odds ratio",
                None if self.models.named().iter().any(|model| model.is_for_counts) => "rate ratio",
                None => "ratio",
            },
        };
        let make = |kind: &TableKind| {
            if *kind == TableKind::Summary {
                question.summary(&outcomes, &intervals, job.is_overview())
            } else {
                replicates_table(
                    outcomes
                        .iter()
                        .map(|outcome| (outcome.label(), &outcome.replicates[..])),
                )
            }
        };
        let scheme = match (&self.group, settings.scheme) {
            (Some(group), _) => format!("resamples of whole {group} clusters"),
            (None, Scheme::Rows) => "resamples of rows".into(),
            (None, scheme) => format!("{scheme} resamples"),
        };
        Ok(Report {
            method: format!(
                "{} {scheme}{}",
                self.replicates,
                self.target.describe_weights()
            ),
            tables: job.tables.iter().map(make).collect(),
            finding: question.finding(&outcomes, &intervals),
            plot: job.plot(|| {
                if self.by.is_some() || question.is_of_coefficients {
                    figures::bootstrap_forest(&question, &outcomes, &intervals)
                } else {
                    figures::bootstrap_histograms(&outcomes, &intervals, self.level)
                }
            }),
            ..report
        })
    }
}

impl Bootstrap {
    fn settings(&self) -> Result<Settings> {
        let scheme = self.scheme.unwrap_or(if self.time.is_some() {
            Scheme::Stationary
        } else {
            Scheme::Rows
        });
        self.refuse_unused_options(scheme)?;
        self.refuse_unweighted_methods(scheme)?;
        if self.target.target.is_none() {
            let others = [
                (
                    &*format!("--scheme {scheme}"),
                    matches!(scheme, Scheme::Residual | Scheme::Wild),
                ),
                ("--plot-fit", self.common.output.plot_fit.is_some()),
            ];
            refuse_model_options(&self.target, &self.models, !self.stat.is_empty(), &others)?;
        }
        if let Some(length) = self
            .block_length
            .filter(|length| *length < 1.0 || length.fract() != 0.0 && scheme != Scheme::Stationary)
        {
            return Err(Error::usage(
                format!("--block-length {length} is not a number of rows"),
                "give a whole number of 1 or more",
            ));
        }
        let least = (2.0 / (1.0 - self.level) - 1.0 - 1e-6).ceil();
        if self.interval.iter().any(|method| method.reads_tails())
            && (self.replicates as f64) < least
        {
            return Err(Error::usage(
                format!(
                    "-B {} is too small for --level {}",
                    self.replicates, self.level
                ),
                format!("pass -B {least} at the very least"),
            ));
        }
        Ok(Settings {
            scheme,
            family: self.distribution.unwrap_or_default(),
            block_length: self.block_length,
            replicates: self.replicates,
            methods: self.interval.clone(),
            sigma: self.sigma,
        })
    }

    /// Reads the file for a model if there is a target, and otherwise for the statistics.
    fn prepare(&self, job: &mut Job, scheme: Scheme) -> Result<Prepared> {
        let keys = KeyColumns {
            strata: self.strata.clone(),
            group: self.group.clone(),
            time: self.time.clone(),
            fold: None,
            by: self.by.clone(),
            ..KeyColumns::default()
        };
        let check_dependence =
            self.group.is_none() && scheme.runs().is_none() && !self.common.input.independent;
        match self.target.target {
            Some(_) => self.prepare_model(
                job,
                Request {
                    keys,
                    check_dependence,
                    ..self.target.weighted_request(&self.common)?
                },
                scheme,
            ),
            None => self.prepare_statistics(job, &keys, check_dependence),
        }
    }

    /// Refuses the options that have no effect with this scheme or with the other options.
    fn refuse_unused_options(&self, scheme: Scheme) -> Result<()> {
        let (has_blocks, has_model) = (scheme.runs().is_some(), self.target.target.is_some());
        let for_others = [
            ("--strata", self.strata.is_some() && scheme != Scheme::Rows),
            ("--group", self.group.is_some() && scheme != Scheme::Rows),
            ("--time", self.time.is_some() && !has_blocks),
            ("--block-length", self.block_length.is_some() && !has_blocks),
            (
                "--distribution",
                self.distribution.is_some() && scheme != Scheme::Parametric,
            ),
            (
                "--interval studentized",
                self.interval.contains(&Method::Studentized) && has_blocks,
            ),
        ];
        refuse_unused(&for_others, &format!("with --scheme {scheme}"))?;
        refuse_unused(
            &[("--distribution", self.distribution.is_some() && has_model)],
            "with -y, whose fitted model makes the draws",
        )?;
        refuse_unused(
            &[("--baseline", self.baseline.is_some() && self.by.is_none())],
            "without --by",
        )?;
        refuse_unused(
            &[(
                "--sigma",
                self.sigma.is_some() && !self.interval.contains(&Method::Z),
            )],
            "without --interval z",
        )?;
        refuse_unused(
            &[(
                "--sigma",
                self.sigma.is_some()
                    && (has_model || self.baseline.is_some() || self.group.is_some() || has_blocks),
            )],
            "but for the mean of independent rows",
        )
    }

    /// Refuses `--weights` with statistics or a scheme that would not follow them.
    fn refuse_unweighted_methods(&self, scheme: Scheme) -> Result<()> {
        if self.target.weights.is_none() {
            return Ok(());
        }
        if self.target.target.is_none() {
            return Err(Error::usage(
                "statistics count all rows alike, so they cannot follow --weights",
                "write the weights into the statistic, as in --stat 'sum(w*x)/sum(w)'",
            ));
        }
        if matches!(scheme, Scheme::Residual | Scheme::Wild | Scheme::Parametric) {
            return Err(Error::usage(
                format!("--scheme {scheme} draws new targets without regard to --weights"),
                "use --scheme rows, which keeps each row with its weight",
            ));
        }
        Ok(())
    }
}
