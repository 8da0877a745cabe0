//! Writes a finished run: messages first, then files, all or none, then standard output.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::job::Job;
use super::options::Format;
use crate::diagnostics::{counted, listed, printable};
use crate::error::{Error, Result};
use crate::features::{Dataset, Problem};
use crate::files::{Staged, write_error};
use crate::model::names_of;
use crate::report::plot::{Figure, render};
use crate::report::{Table, write_csv, write_json, write_table};
use crate::rows::distinct;

#[derive(Default)]
pub struct Report {
    pub rows_read: usize,
    pub rows_used: usize,
    /// Whether the rows were drawn only to compare fits at.
    pub are_points: bool,
    pub target: Option<String>,
    pub positive: Option<String>,
    pub features: Vec<String>,
    /// What was done, in a few words.
    pub method: String,
    pub tables: Vec<Table>,
    pub finding: String,
    pub plot: Option<Figure>,
    pub plot_fit: Option<Figure>,
}

impl Report {
    /// One that has the problem's rows, features and the target of `data`.
    pub fn of(problem: &Problem, data: &Dataset) -> Self {
        let features = distinct(problem.feature_sets.iter().flat_map(|terms| names_of(terms, data)));
        Self {
            rows_read: problem.frame.rows_read(),
            rows_used: problem.data.height(),
            target: Some(problem.target.name()),
            positive: data
                .target
                .classes()
                .filter(|classes| classes.levels.len() == 2)
                .map(|classes| classes.levels[1].clone()),
            features,
            ..Self::default()
        }
    }

    fn heading(&self) -> Vec<String> {
        let positive = self.positive.as_ref().map_or(String::new(), |class| format!(" (positive class: {class})"));
        let features = if self.features.is_empty() { "no features".into() } else { listed(&self.features) };
        let rows = if self.rows_used < self.rows_read {
            format!("{} of {} rows", self.rows_used, self.rows_read)
        } else {
            counted(self.rows_used, if self.are_points { "evaluation point" } else { "row" })
        };
        self.target
            .iter()
            .map(|target| format!("{target}{positive} from {features}"))
            .chain([format!("{rows}; {}", self.method)])
            .collect()
    }
}

/// The entries of some serialised groups of options, less those that were not given.
pub fn given_settings(groups: Value) -> Map<String, Value> {
    let entries = groups.as_array().into_iter().flatten().filter_map(Value::as_object).flatten();
    let is_given = |value: &Value| !matches!(value, Value::Null | Value::Bool(false)) && *value != json!([]);
    entries.filter(|(_, value)| is_given(value)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub fn emit(mut job: Job, report: Result<Report>, settings: Value) -> Result<()> {
    if let Ok(Report { positive: Some(class), .. }) = &report
        && job.format == Format::Csv
    {
        job.diagnostics.note(format!("the positive class is {}", crate::diagnostics::quoted(class)));
    }
    let output = &job.common.output;
    let notes = job.diagnostics.notes.iter().filter(|_| report.is_ok() && !output.quiet).map(|note| ("note", note));
    for (kind, text) in notes.chain(job.diagnostics.warnings.iter().map(|warning| ("warning", warning))) {
        drop(writeln!(io::stderr(), "{kind}: {}", printable(text)));
    }
    let report = report?;
    let settings = given_settings(json!([settings]));
    let run = json!({
        "schema": 1, "version": env!("CARGO_PKG_VERSION"), "command": job.name, "settings": settings, "seed": output.seed,
        "rows_read": report.rows_read, "rows_used": report.rows_used, "target": report.target, "positive": report.positive,
        "features": report.features, "warnings": job.diagnostics.warnings,
    });
    let mut tables: Vec<&Table> = report.tables.iter().collect();
    tables.sort_by_key(|table| job.tables.iter().position(|name| *name == table.name));
    let write = |out: &mut dyn Write, tables: &[&Table]| match job.format {
        Format::Csv => write_csv(out, tables[0]),
        Format::Json => write_json(out, &run, tables),
        Format::Table => write_text(out, &report, tables, job.is_overview() && output.out_dir.is_none()),
    };

    let mut staged = Vec::new();
    let mut stage = |path: &Path, content: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        job.refuse_to_replace_input(path).and_then(|()| Staged::write(path, content)).map(|file| staged.push(file))
    };
    if let Some(folder) = &output.out_dir {
        std::fs::create_dir_all(folder).map_err(|source| write_error(folder, &source))?;
        let extension = [(Format::Csv, "csv"), (Format::Json, "json")]
            .into_iter()
            .find(|(format, _)| *format == job.format)
            .map_or("txt", |(_, extension)| extension);
        tables.iter().try_for_each(|&table| {
            stage(&folder.join(format!("{}.{extension}", table.name)), &|out| write(out, &[table]))
        })?;
    }
    for (path, figure) in [(&output.plot, &report.plot), (&output.plot_fit, &report.plot_fit)] {
        match (path, figure) {
            (Some(path), Some(figure)) => stage(path, &|out| out.write_all(render(figure).as_bytes()))?,
            (Some(_), None) => return Err(Error::usage("this run fits no model for --plot-fit to draw", "use --plot")),
            (None, _) => {}
        }
    }
    let file: Option<&PathBuf> = output.output.as_ref().filter(|path| path.as_os_str() != "-");
    file.map(|path| stage(path, &|out| write(out, &tables))).transpose()?;
    staged.into_iter().try_for_each(Staged::commit)?;
    if file.is_none() && output.out_dir.is_none() {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        write(&mut out, &tables)
            .and_then(|()| out.flush())
            .map_err(|source| Error::io("write to standard output", &source))?;
    }
    // The process is about to end, which frees a large result faster than dropping it would.
    std::mem::forget(report);
    Ok(())
}

fn write_text(out: &mut dyn Write, report: &Report, tables: &[&Table], is_overview: bool) -> io::Result<()> {
    report.heading().iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    for table in tables.iter().filter(|table| !is_overview || table.in_overview) {
        writeln!(out)?;
        write_table(out, table, is_overview)?;
    }
    if report.finding.is_empty() { Ok(()) } else { writeln!(out, "\n{}", printable(&report.finding)) }
}
