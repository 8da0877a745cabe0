//! This module reads the file for the statistics of `--stat`, which `bootstrap` and `permute` share.

use super::job::Job;
use super::options::{ModelOptions, TargetOptions};
use crate::analysis::complete_cases::CompleteCases;
use crate::data::{DefaultColumns, KeyColumns, Missing, Request, columns_of, read_rows};
use crate::diagnostics::Warning;
use crate::error::{Error, Result};
use crate::input::{Column, Frame, Reading};
use crate::present::Report;
use crate::statistic::Statistic;

pub struct StatisticsRequest<'a> {
    /// Without any, the statistics are the means of the numeric columns.
    pub texts: &'a [String],
    pub exclude: &'a [String],
    pub keys: &'a KeyColumns,
    pub check_dependence: bool,
}

impl StatisticsRequest<'_> {
    /// Reads the file, and groups the statistics by their complete rows.
    pub fn read(&self, job: &mut Job) -> Result<(Frame, Vec<CompleteCases>)> {
        let input = &job.common.input;
        if input.missing == Missing::Impute {
            job.diagnostics.warn(Warning::StatisticsAreNotImputed);
        }
        let source = job.open()?;
        let mut statistics: Vec<Statistic> = self
            .texts
            .iter()
            .map(|text| Statistic::parse(text, &source.names))
            .collect::<Result<_>>()?;
        let named = statistics
            .iter()
            .map(|statistic| columns_of(&statistic.expr, &source.names))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let request = Request {
            keys: self.keys.clone(),
            check_dependence: self.check_dependence,
            exclude: self.exclude.to_vec(),
            condition: input.condition.clone(),
            missing: input.missing,
            ..Request::default()
        };
        let reserved: Vec<usize> = self
            .keys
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
        let cases = CompleteCases::read(&mut frame, &statistics, input.missing)?;
        Ok((frame, cases))
    }
}

/// Starts the report of a run on statistics, and takes over what reading the file had to say.
pub fn start_report(job: &mut Job, frame: &mut Frame, cases: &[CompleteCases]) -> Report {
    job.diagnostics
        .absorb(std::mem::take(&mut frame.diagnostics));
    Report {
        rows_read: frame.rows_read(),
        rows_used: cases
            .iter()
            .map(|cases| cases.rows.len())
            .max()
            .unwrap_or(0),
        ..Report::default()
    }
}

/// Refuses the options that need a model, and the `others` that were given. `--exclude` serves only the default statistics.
pub fn refuse_model_options(
    target: &TargetOptions,
    models: &ModelOptions,
    has_statistics: bool,
    others: &[(&str, bool)],
) -> Result<()> {
    let mut target = target.clone();
    if !has_statistics {
        target.exclude.clear();
    }
    let given = super::emit::given_settings(serde_json::json!([target, models]));
    let given = given
        .keys()
        .map(|name| format!("--{}", name.replace('_', "-")));
    let others = others
        .iter()
        .filter(|(_, is_given)| *is_given)
        .map(|(option, _)| option.to_string());
    match given.chain(others).next() {
        Some(option) => Err(Error::usage(
            format!("{option} has no effect without a model"),
            "drop it, or name the column to predict with -y",
        )),
        None => Ok(()),
    }
}
