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
use crate::present::{Report, TableKind};
use crate::report::plot::render;
use crate::report::{
    Document, Page, Table, write_csv, write_html, write_json, write_markdown, write_text,
};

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
    // The process is about to end, which frees a large result faster than dropping it would.
    let report = std::mem::ManuallyDrop::new(report?);
    let settings = given_settings(json!([settings]));
    let run = json!({
        "schema": 1, "version": env!("CARGO_PKG_VERSION"), "command": job.name, "settings": settings, "seed": output.seed,
        "rows_read": report.rows_read, "rows_used": report.rows_used, "target": report.target, "positive": report.positive,
        "features": report.features, "warnings": warnings,
    });
    let mut tables: Vec<&Table> = report.tables.iter().collect();
    tables.sort_by_key(|table| job.tables.iter().position(|kind| kind.name() == table.name));
    let (mut heading, command) = (report.heading(), command_line());
    // A document is read away from its command, so it needs a title even if nothing is predicted.
    if report.target.is_none() && job.format != Format::Table {
        heading.insert(
            0,
            format!(
                "resamp {} {}",
                job.name,
                job.common.file.as_deref().unwrap_or_default()
            ),
        );
    }
    let page = Page {
        figures: report
            .plot
            .iter()
            .chain(&report.more_plots)
            .chain(&report.plot_fit)
            .collect(),
        warnings: &warnings,
        notes: &job.diagnostics.notes,
        command: &command,
    };
    let write = |out: &mut dyn Write, tables: &[&Table]| {
        let document = Document {
            heading: &heading,
            tables: tables
                .iter()
                .map(|&table| (TableKind::title_of(&table.name), table))
                .collect(),
            finding: &report.finding,
            is_overview: job.is_overview(),
        };
        match (&report.answer, job.format) {
            (Some(answer), _) => out.write_all(answer),
            (None, Format::Csv) => write_csv(out, tables[0]),
            (None, Format::Json) => write_json(out, &run, tables),
            (None, Format::Table) => write_text(out, &document),
            (None, Format::Markdown) => write_markdown(out, &document),
            (None, Format::Html) => write_html(out, &document, &page),
        }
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
    // Someone who writes a page from a terminal still wants to know the answer.
    if job.format == Format::Html && output.file().is_some() && !output.quiet {
        for paragraph in &report.finding {
            drop(writeln!(io::stderr(), "{}", printable(paragraph)));
        }
    }
    if output.file().is_none() && output.out_dir.is_none() {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        unless_reader_left(result(&mut out))
            .map_err(|source| Error::io("write to standard output", &source))?;
    }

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

/// Returns the command line as a shell would take it.
fn command_line() -> String {
    let arguments = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned());
    let words: Vec<String> = ["resamp".to_owned()].into_iter().chain(arguments).collect();
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
