//! `bootstrap`.

use std::collections::BTreeMap;

use clap::Args;
use serde::Serialize;

use super::candidates::{figure, interval_in_words};
use super::emit::Report;
use super::job::Job;
use super::options::{Common, ModelOptions, TargetOptions, refuse_unused, values};
use super::{Run, figures};
use crate::analysis::bootstrap::{
    Coefficients, Family, Grouping, Interval, Method, Outcome, Scheme, Settings, Statistics, Subject, bootstrap,
};
use crate::diagnostics::{counted, listed, quoted};
use crate::error::{Error, Result};
use crate::features::{DefaultColumns, KeyColumns, Keys, Missing, Problem, Request, columns_of, read_rows};
use crate::input::{Column, Frame, Reading};
use crate::limits;
use crate::parallel;
use crate::report::{Audience, Cells, Row, Table, histogram_glyphs};
use crate::statistic::Statistic;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Bootstrap")]
pub struct Bootstrap {
    /// A statistic, such as 'median(x)' or 'r=cor(x,y)' (repeatable) [default: each numeric column's mean]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true, conflicts_with = "target")]
    stat: Vec<String>,
    /// The number of resamples
    #[arg(short = 'B', long, value_name = "N", default_value_t = 9999, value_parser = values::whole(2..=limits::REPLICATES))]
    replicates: usize,
    /// The confidence level
    #[arg(long, default_value_t = 0.95, value_parser = values::share)]
    level: f64,
    /// One or more kinds of interval
    #[arg(long, value_name = "METHODS", value_delimiter = ',', default_value = "auto")]
    interval: Vec<Method>,
    /// Resample and report each of these groups apart
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Add each other group's difference from this one, and ratio to it
    #[arg(long, value_name = "LEVEL")]
    baseline: Option<String>,
    /// What to resample [default: rows; with --time, stationary]
    #[arg(long)]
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
    #[arg(long)]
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

/// What is to be resampled.
struct Prepared {
    subjects: Vec<Box<dyn Subject>>,
    grouping: Grouping,
    report: Report,
}

impl Run for Bootstrap {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        let settings = self.settings()?;
        job.offer(&["summary"], &["replicates"])?;
        let keys = KeyColumns {
            strata: self.strata.clone(),
            group: self.group.clone(),
            time: self.time.clone(),
            fold: None,
            by: self.by.clone(),
        };
        let check_dependence =
            self.group.is_none() && settings.scheme.runs().is_none() && !self.common.input.independent;
        let Prepared { subjects, grouping, report } = match self.target.target {
            Some(_) => self.prepare_model(
                job,
                Request { keys, check_dependence, ..self.target.request(&self.common)? },
                settings.scheme,
            )?,
            None => self.prepare_statistics(job, &keys, check_dependence)?,
        };
        let outcomes = bootstrap(&subjects, &grouping, &settings, job.context(self.level), &mut job.diagnostics)?;
        let intervals = parallel::try_map(outcomes.len(), |index| outcomes[index].intervals(&settings, self.level))?;
        warn(job, &outcomes, &intervals);
        if outcomes.iter().all(|outcome| !outcome.estimate.is_finite()) {
            return Err(Error::data(
                format!("{} is undefined on these data", quoted(&outcomes[0].statistic)),
                "check for a constant column, a division by zero or too few rows",
            ));
        }
        let make = |name: &String| {
            if name == "summary" {
                self.summary(&outcomes, &intervals, job.is_overview())
            } else {
                replicates(&outcomes, self.replicates)
            }
        };
        let scheme = match (&self.group, settings.scheme) {
            (Some(group), _) => format!("resamples of whole {group} clusters"),
            (None, Scheme::Rows) => "resamples of rows".into(),
            (None, scheme) => format!("{scheme} resamples"),
        };
        Ok(Report {
            method: format!("{} {scheme}", self.replicates),
            tables: job.tables.iter().map(make).collect(),
            finding: self.finding(&outcomes, &intervals),
            plot: self
                .common
                .output
                .plot
                .as_ref()
                .map(|_| figures::bootstrap_histograms(&outcomes, &intervals, self.level)),
            ..report
        })
    }
}

impl Bootstrap {
    fn settings(&self) -> Result<Settings> {
        let scheme = self.scheme.unwrap_or(if self.time.is_some() { Scheme::Stationary } else { Scheme::Rows });
        let (has_runs, has_model) = (scheme.runs().is_some(), self.target.target.is_some());
        let for_others = [
            ("--strata", self.strata.is_some() && scheme != Scheme::Rows),
            ("--group", self.group.is_some() && scheme != Scheme::Rows),
            ("--time", self.time.is_some() && !has_runs),
            ("--block-length", self.block_length.is_some() && !has_runs),
            ("--distribution", self.distribution.is_some() && scheme != Scheme::Parametric),
            ("--interval studentized", self.interval.contains(&Method::Studentized) && has_runs),
        ];
        refuse_unused(&for_others, &format!("with --scheme {scheme}"))?;
        refuse_unused(
            &[("--distribution", self.distribution.is_some() && has_model)],
            "with -y, whose fitted model makes the draws",
        )?;
        refuse_unused(&[("--baseline", self.baseline.is_some() && self.by.is_none())], "without --by")?;
        refuse_unused(
            &[("--sigma", self.sigma.is_some() && !self.interval.contains(&Method::Z))],
            "without --interval z",
        )?;
        refuse_unused(
            &[(
                "--sigma",
                self.sigma.is_some() && (has_model || self.baseline.is_some() || self.group.is_some() || has_runs),
            )],
            "but for the mean of independent rows",
        )?;
        if !has_model {
            let target = TargetOptions {
                exclude: if self.stat.is_empty() { Vec::new() } else { self.target.exclude.clone() },
                ..self.target.clone()
            };
            let given = super::emit::given_settings(serde_json::json!([target, self.models]));
            let option = given.keys().map(|name| format!("--{}", name.replace('_', "-"))).next();
            let others = [
                (format!("--scheme {scheme}"), matches!(scheme, Scheme::Residual | Scheme::Wild)),
                ("--plot-fit".into(), self.common.output.plot_fit.is_some()),
            ];
            if let Some(option) = option.or_else(|| others.into_iter().find(|other| other.1).map(|other| other.0)) {
                return Err(Error::usage(
                    format!("{option} has no effect without a model"),
                    "drop it, or name the column to predict with -y",
                ));
            }
        }
        if let Some(length) =
            self.block_length.filter(|length| *length < 1.0 || length.fract() != 0.0 && scheme != Scheme::Stationary)
        {
            return Err(Error::usage(
                format!("--block-length {length} is not a number of rows"),
                "give a whole number of 1 or more",
            ));
        }
        let least = (2.0 / (1.0 - self.level) - 1.0 - 1e-6).ceil();
        if self.interval.iter().any(|method| method.reads_tails()) && (self.replicates as f64) < least {
            return Err(Error::usage(
                format!("-B {} is too small for --level {}", self.replicates, self.level),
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

    fn grouping(&self, frame: &mut Frame, columns: &KeyColumns, keys: Keys) -> Result<Grouping> {
        let by = columns.by(frame)?;
        let baseline = by
            .as_ref()
            .zip(self.baseline.as_ref())
            .map(|(by, level)| by.find_level(level, "--baseline"))
            .transpose()?;
        Ok(Grouping { keys, by, baseline })
    }

    fn prepare_statistics(&self, job: &mut Job, keys: &KeyColumns, check_dependence: bool) -> Result<Prepared> {
        let input = &self.common.input;
        if input.missing == Missing::Impute {
            job.diagnostics
                .warn("--missing impute fills only a model's features, so statistics drop their missing cells");
        }
        let source = job.open()?;
        let mut statistics: Vec<Statistic> =
            self.stat.iter().map(|text| Statistic::parse(text, &source.names)).collect::<Result<_>>()?;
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
        for column in DefaultColumns::among(&mut frame, free)?.0 {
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
        refuse_unused(
            &[("--sigma", self.sigma.is_some() && !statistics.iter().all(Statistic::is_one_mean))],
            "but for a plain mean",
        )?;
        let found = keys.keys(&mut frame)?;
        let grouping = self.grouping(&mut frame, keys, found)?;
        let subjects = Statistics::read(&mut frame, &statistics, input.missing)?;
        job.diagnostics.absorb(std::mem::take(&mut frame.diagnostics));
        let report = Report {
            rows_read: frame.rows_read(),
            rows_used: subjects.iter().map(Subject::height).max().unwrap_or(0),
            ..Report::default()
        };
        Ok(Prepared {
            subjects: subjects.into_iter().map(|subject| Box::new(subject) as _).collect(),
            grouping,
            report,
        })
    }

    fn prepare_model(&self, job: &mut Job, request: Request, scheme: Scheme) -> Result<Prepared> {
        if let Some(model) = self.models.named().into_iter().find(|model| !model.has_coefficients()) {
            return Err(Error::usage(
                format!("{model} has no coefficients to bootstrap"),
                "use -m linear, logistic, ridge or lasso; cv --bootstrap estimates any model's error",
            ));
        }
        refuse_unused(
            &[("--screen", self.models.screen.is_some()), ("--forward", self.models.forward.is_some())],
            "here, since each resample would have other terms",
        )?;
        let request = self.models.settle(request)?;
        let mut problem = Problem::prepare(job.open()?, &request, &mut job.diagnostics)?;
        let data = problem.data.clone();
        let has_classes = data.target.classes().is_some();
        if has_classes && matches!(scheme, Scheme::Residual | Scheme::Wild) {
            return Err(Error::usage(format!("--scheme {scheme} needs a numeric target"), "use rows or parametric"));
        }
        let lineup = self.models.menu(&problem, has_classes, false, self.common.output.seed)?.lineup(&data)?;
        if lineup.candidates.len() > 1 {
            return Err(Error::usage(
                format!("the bootstrap needs one fit, and there are {}", counted(lineup.candidates.len(), "candidate")),
                "give one model, one --degree and one --lambda",
            ));
        }
        let subject = Coefficients::new(&lineup, &data, &mut job.diagnostics)?;
        let grouping = self.grouping(&mut problem.frame, &request.keys, data.keys.clone())?;
        job.diagnostics.absorb(std::mem::take(&mut problem.frame.diagnostics));
        let plot_fit = figures::plot_fits(job, &lineup, &data, &problem, None)?;
        Ok(Prepared {
            subjects: vec![Box::new(subject)],
            grouping,
            report: Report { plot_fit, ..Report::of(&problem, &data) },
        })
    }

    fn summary(&self, outcomes: &[Outcome], intervals: &[Vec<Interval>], is_overview: bool) -> Table {
        let row = |outcome: &Outcome, interval: &Interval| {
            let row = identity(outcome)
                .with("n", outcome.rows)
                .with("estimate", outcome.estimate)
                .with("bias", interval.bias)
                .with("se", interval.se);
            let row = row
                .with("interval", interval.method.to_string())
                .with("level", self.level)
                .with("lower", interval.lower)
                .with("upper", interval.upper);
            let row = row
                .with("mc_error", interval.mc_error)
                .with("replicates", self.replicates)
                .with("failed", interval.failed);
            row.with_if(is_overview, "", is_overview.then(|| histogram_glyphs(&outcome.replicates)))
        };
        let table = Table::of_rows(
            "summary",
            outcomes
                .iter()
                .zip(intervals)
                .flat_map(|(outcome, intervals)| intervals.iter().map(|interval| row(outcome, interval))),
        );
        table
            .for_audience(Audience::Detail, &["level", "mc_error", "replicates", "failed"])
            .for_audience(Audience::Overview, &[""])
    }

    fn finding(&self, outcomes: &[Outcome], intervals: &[Vec<Interval>]) -> String {
        // The first contrast, or a model's first slope, is what was most likely asked about.
        let first = outcomes
            .iter()
            .position(|outcome| {
                outcome.statistic != "(intercept)"
                    && outcome.estimate.is_finite()
                    && outcome.contrast.is_some() == self.baseline.is_some()
            })
            .unwrap_or(0);
        let (outcome, interval) = (&outcomes[first], &intervals[first][0]);
        let statistic = if self.target.target.is_some() {
            format!("The coefficient of {}", outcome.statistic)
        } else {
            outcome.statistic.clone()
        };
        let by = self.by.as_deref().unwrap_or_default();
        let subject = match (&outcome.group, self.baseline.as_ref().filter(|_| outcome.contrast.is_some())) {
            (Some(group), Some(baseline)) => format!("{statistic} for {by}={group}, less that for {by}={baseline}, is"),
            (Some(group), None) => format!("{statistic} for {by}={group} is"),
            (None, _) => format!("{statistic} is"),
        };
        format!(
            "{subject} {}{}, with standard error {}.",
            figure(outcome.estimate),
            interval_in_words(self.level, interval.lower, interval.upper),
            figure(interval.se)
        )
    }
}

fn identity(outcome: &Outcome) -> Row {
    Row::default()
        .with("statistic", outcome.statistic.as_str())
        .with("group", outcome.group.as_deref())
        .with("contrast", outcome.contrast)
}

fn replicates(outcomes: &[Outcome], count: usize) -> Table {
    let values = |outcome: &Outcome| {
        Cells::Numbers(outcome.replicates.iter().copied().chain(std::iter::repeat(f64::NAN)).take(count).collect())
    };
    let table = Table::new("replicates").with("replicate", Cells::Ordinals((1..=count as u32).collect()));
    outcomes.iter().fold(table, |table, outcome| table.with(&outcome.label(), values(outcome)))
}

/// One warning for each caveat, which names all that it applies to.
fn warn(job: &mut Job, outcomes: &[Outcome], intervals: &[Vec<Interval>]) {
    let mut labels: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (outcome, intervals) in outcomes.iter().zip(intervals) {
        for caveat in intervals.iter().flat_map(|interval| &interval.caveats) {
            let (labels, label) = (labels.entry(caveat).or_default(), quoted(&outcome.label()));
            labels.extend((labels.last() != Some(&label)).then_some(label));
        }
    }
    let (counts, others): (Vec<_>, Vec<_>) =
        labels.into_iter().partition(|(caveat, _)| caveat.starts_with(|c: char| c.is_ascii_digit()));
    others
        .iter()
        .chain(counts.iter().take(5))
        .for_each(|(caveat, labels)| job.diagnostics.warn(format!("for {}, {caveat}", listed(labels))));
    if counts.len() > 5 {
        job.diagnostics.warn("further statistics have failed replicates; the column failed counts them");
    }
}
