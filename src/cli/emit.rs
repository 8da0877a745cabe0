//! This module writes a finished run: first the messages, then the files (all or none), then
//! standard output.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::job::Job;
use super::options::Format;
use crate::diagnostics::printable;
use crate::error::{Error, Result};
use crate::files::{Destination, Staged, write_error};
use crate::named::Named;
use crate::present::Report;
use crate::report::plot::render;
use crate::report::{Table, write_csv, write_json, write_table};

/// Merges an array of serialised groups of options, leaving out the options that were not given.
pub fn given_settings(groups: Value) -> Map<String, Value> {
    let entries = groups
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_object)
        .flatten();
    let is_given =
        |value: &Value| !matches!(value, Value::Null | Value::Bool(false)) && *value != json!([]);
    entries
        .filter(|(_, value)| is_given(value))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

pub fn emit(mut job: Job, report: Result<Report>, settings: Value) -> Result<()> {
    let warnings = print_diagnostics(&mut job, &report);
    let output = &job.common.output;
    let report = report?;
    let settings = given_settings(json!([settings]));
    let run = json!({
        "schema": 1, "version": env!("CARGO_PKG_VERSION"), "command": job.name, "settings": settings, "seed": output.seed,
        "rows_read": report.rows_read, "rows_used": report.rows_used, "target": report.target, "positive": report.positive,
        "features": report.features, "warnings": warnings,
    });
    let mut tables: Vec<&Table> = report.tables.iter().collect();
    tables.sort_by_key(|table| job.tables.iter().position(|kind| kind.name() == table.name));
    let write = |out: &mut dyn Write, tables: &[&Table]| match (&report.answer, job.format) {
        (Some(answer), _) => out.write_all(answer),
        (None, Format::Csv) => write_csv(out, tables[0]),
        (None, Format::Json) => write_json(out, &run, tables),
        (None, Format::Table) => write_text(
            out,
            &report,
            tables,
            job.is_overview() && output.out_dir.is_none(),
        ),
    };

    let mut outputs: Vec<(PathBuf, Content)> = Vec::new();
    if let Some(folder) = &output.out_dir {
        std::fs::create_dir_all(folder).map_err(|source| write_error(folder, &source))?;
        for &table in &tables {
            outputs.push((
                job.file_of_table(folder, &table.name),
                Box::new(move |out| write(out, &[table])),
            ));
        }
    }
    for (path, figure) in [
        (&output.plot, &report.plot),
        (&output.plot_fit, &report.plot_fit),
    ] {
        match (path, figure) {
            (Some(path), Some(figure)) => outputs.push((
                path.clone(),
                Box::new(|out| out.write_all(render(figure).as_bytes())),
            )),
            (Some(_), None) => {
                return Err(Error::usage(
                    "this run fits no model for --plot-fit to draw",
                    "use --plot",
                ));
            }
            (None, _) => {}
        }
    }
    let result = |out: &mut dyn Write| write(out, &tables).and_then(|()| out.flush());
    outputs.extend(
        output
            .file()
            .map(|path| (path.to_owned(), Box::new(result) as Content)),
    );
    write_all(&job, outputs)?;
    if output.file().is_none() && output.out_dir.is_none() {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        unless_reader_left(result(&mut out))
            .map_err(|source| Error::io("write to standard output", &source))?;
    }
    // The process is about to end, which frees a large result faster than dropping it would.
    std::mem::forget(report);
    Ok(())
}

/// Prints the notes and warnings to standard error, and returns the text of the warnings.
fn print_diagnostics(job: &mut Job, report: &Result<Report>) -> Vec<String> {
    if let Ok(Report {
        positive: Some(class),
        ..
    }) = report
        && job.format == Format::Csv
    {
        job.diagnostics.note(format!(
            "the positive class is {}",
            crate::diagnostics::quoted(class)
        ));
    }
    if let Some(work_dir) = job.work_dir.take() {
        work_dir.report(&mut job.diagnostics);
    }
    let output = &job.common.output;
    let warnings: Vec<String> = job
        .diagnostics
        .warnings
        .iter()
        .map(ToString::to_string)
        .collect();
    let notes = job
        .diagnostics
        .notes
        .iter()
        .filter(|_| report.is_ok() && !output.quiet)
        .map(|note| ("note", note));
    for (kind, text) in notes.chain(warnings.iter().map(|warning| ("warning", warning))) {
        drop(writeln!(io::stderr(), "{kind}: {}", printable(text)));
    }
    warnings
}

type Content<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// Treats a broken pipe as success, because a reader such as `head` may stop once it has enough.
pub fn unless_reader_left(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// Writes the files, all or none, and then the streams, so that a stream which breaks loses no file.
fn write_all(job: &Job, outputs: Vec<(PathBuf, Content)>) -> Result<()> {
    let (mut files, mut streams) = (Vec::new(), Vec::new());
    for (path, content) in &outputs {
        job.refuse_to_replace_input(path)?;
        let destination = Destination::of(path).map_err(|source| write_error(path, &source))?;
        let is_file = matches!(destination, Destination::File(_));
        let write = move || destination.write(content);
        if is_file {
            files.push(write().map_err(|source| write_error(path, &source))?);
        } else {
            streams.push((path.as_path(), write));
        }
    }
    files.into_iter().try_for_each(Staged::commit)?;
    for (path, write) in streams {
        let outcome = write().map(drop);
        let is_result = job.common.output.file() == Some(path);
        if is_result {
            unless_reader_left(outcome)
        } else {
            outcome
        }
        .map_err(|source| write_error(path, &source))?;
    }
    Ok(())
}

fn write_text(
    out: &mut dyn Write,
    report: &Report,
    tables: &[&Table],
    is_overview: bool,
) -> io::Result<()> {
    report
        .heading()
        .iter()
        .try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    for table in tables
        .iter()
        .filter(|table| !is_overview || table.in_overview)
    {
        writeln!(out)?;
        write_table(out, table, is_overview)?;
    }
    if report.finding.is_empty() {
        Ok(())
    } else {
        writeln!(out, "\n{}", printable(&report.finding))
    }
}
