//! A job is one run of a subcommand. It tracks the files, the tables to make and the diagnostics.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use same_file::Handle;

use super::options::{Common, Format};
use crate::analysis::Context;
use crate::analysis::leaks::warn_of_leaks;
use crate::data::{Problem, Request};
use crate::diagnostics::{Diagnostics, listed, nearest, quoted};
use crate::error::{Error, Result};
use crate::files::{Destination, folder_of, write_error};
use crate::input::Source;
use crate::model::{WorkDir, possible_scripts};
use crate::named::Named;
use crate::parallel::Progress;
use crate::present::TableKind;
use crate::report::plot::Figure;
use crate::rows::distinct;

/// The progress bar appears only after the work has taken this long.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// These extensions name formats that `-o` does not write. Any other unknown one gets CSV.
const UNWRITTEN_EXTENSIONS: &str = "arrow avro bz2 db doc docx dta eps feather gif gz h5 ipynb jpeg jpg jsonl ndjson npy npz \
    ods odt orc parquet pdf pickle pkl png ppt pptx ps qmd rda rdata rds rmd rst rtf sas7bdat sav sql sqlite svg tar \
    tex tif tiff toml tsv webp xls xlsb xlsm xlsx xml xz yaml yml zip zst";

pub struct Job<'a> {
    pub name: &'a str,
    pub common: &'a Common,
    pub diagnostics: Diagnostics,
    pub format: Format,
    /// The run makes these tables, in this order.
    pub tables: Vec<TableKind>,
    pub work_dir: Option<Arc<WorkDir>>,
    inputs: Vec<Handle>,
    progress: &'a Progress,
}

impl<'a> Job<'a> {
    pub fn new(name: &'a str, common: &'a Common, progress: &'a Progress) -> Self {
        let output = &common.output;
        let extension = output.output.as_ref().map(|path| {
            path.extension()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase()
        });
        let named = Format::EXTENSIONS
            .into_iter()
            .find(|(known, _)| Some(*known) == extension.as_deref());
        let is_terminal =
            extension.is_none() && output.out_dir.is_none() && std::io::stdout().is_terminal();
        let usual = if is_terminal {
            Format::Table
        } else {
            Format::Csv
        };
        let format = output
            .format
            .or(named.map(|(_, format)| format))
            .unwrap_or(usual);
        Self {
            name,
            common,
            diagnostics: Diagnostics::default(),
            format,
            tables: Vec::new(),
            work_dir: None,
            inputs: Vec::new(),
            progress,
        }
    }

    pub fn context(&self, level: f64) -> Context<'a> {
        Context {
            seed: self.common.output.seed,
            level,
            progress: self.progress,
        }
    }

    /// Settles which tables to make, among the `usual` ones and those that come only `on_request`.
    pub fn offer(&mut self, usual: &[TableKind], on_request: &[TableKind]) -> Result<()> {
        let (named, offered) = (&self.common.output.table, [usual, on_request].concat());
        let find = |name: &String| offered.iter().copied().find(|kind| kind.name() == name);
        let names = || offered.iter().map(|kind| kind.name());
        if let Some(unknown) = named.iter().find(|name| find(name).is_none()) {
            let remedy = nearest(unknown, names()).map_or_else(
                || format!("choose among {}", listed(names())),
                |near| format!("did you mean {near}?"),
            );
            return Err(Error::usage(
                format!("this run has no table {}", quoted(unknown)),
                remedy,
            ));
        }
        let holds_one = self.format == Format::Csv && self.common.output.out_dir.is_none();
        if holds_one && named.len() > 1 {
            return Err(Error::usage(
                format!("CSV holds one table, and --table names {}", named.len()),
                "pass --out-dir DIR or --format json",
            ));
        }
        self.tables = if named.is_empty() {
            usual
                .iter()
                .take(if holds_one { 1 } else { usual.len() })
                .copied()
                .collect()
        } else {
            distinct(named.iter().filter_map(find))
        };
        self.check_destinations()
    }

    pub fn wants(&self, table: TableKind) -> bool {
        self.tables.contains(&table)
    }

    /// Says whether the run draws its main figure, for `--plot` or for a page.
    pub fn draws(&self) -> bool {
        self.common.output.plot.is_some() || self.format == Format::Html
    }

    /// Makes the main figure, if the run draws it.
    pub fn plot(&self, make: impl FnOnce() -> Figure) -> Option<Figure> {
        self.draws().then(make)
    }

    /// Makes the figure for `--plot-fit`, if that option was given.
    pub fn plot_fit(&self, make: impl FnOnce() -> Result<Figure>) -> Result<Option<Figure>> {
        self.common.output.plot_fit.is_some().then(make).transpose()
    }

    /// Says whether the output is an overview for people, rather than tables that were asked for.
    pub fn is_overview(&self) -> bool {
        let output = &self.common.output;
        self.format.is_for_people() && output.table.is_empty() && output.out_dir.is_none()
    }

    /// Checks the output paths first, so that a long run does not fail only when it writes.
    fn check_destinations(&self) -> Result<()> {
        let output = &self.common.output;
        self.check_extensions()?;
        let mut files = Vec::new();
        for path in self.destinations() {
            // A folder that is made later needs the nearest one that exists to take new entries.
            let is_made_later =
                output.out_dir.as_deref() == Some(folder_of(&path)) && !folder_of(&path).exists();
            let existing = path
                .ancestors()
                .find(|&ancestor| folder_of(ancestor).exists())
                .filter(|_| is_made_later);
            let destination = Destination::of(existing.unwrap_or(&path))
                .and_then(|destination| destination.check().map(|()| destination));
            let destination = match destination.map_err(|source| write_error(&path, &source))? {
                _ if is_made_later => path.clone(),
                Destination::File(file) => file,
                Destination::Descriptor(_) | Destination::Stream(_) => continue,
            };
            if files.contains(&destination) {
                return Err(Error::usage(
                    format!(
                        "{} is named for two outputs",
                        quoted(&path.to_string_lossy())
                    ),
                    "give each its own file",
                ));
            }
            files.push(destination);
        }
        Ok(())
    }

    /// Refuses an output whose extension names a format that cannot be written.
    fn check_extensions(&self) -> Result<()> {
        let output = &self.common.output;
        if let Some(other) = output.plot.iter().chain(&output.plot_fit).find(|path| {
            path.extension()
                .is_some_and(|extension| !extension.eq_ignore_ascii_case("svg"))
        }) {
            return Err(Error::usage(
                format!(
                    "plots are SVG, and {} names another format",
                    quoted(&other.to_string_lossy())
                ),
                "end the name in .svg",
            ));
        }
        let is_unwritten = |path: &&PathBuf| {
            path.extension().is_some_and(|extension| {
                UNWRITTEN_EXTENSIONS
                    .split(' ')
                    .any(|other| extension.eq_ignore_ascii_case(other))
            })
        };
        if let Some(other) = output
            .output
            .as_ref()
            .filter(is_unwritten)
            .filter(|_| output.format.is_none())
        {
            return Err(Error::usage(
                format!(
                    "-o cannot write the format that {} names",
                    quoted(&other.to_string_lossy())
                ),
                "end the name in .csv, .json, .txt, .md or .html",
            ));
        }
        Ok(())
    }

    /// Returns the path of a table's file in `--out-dir`.
    pub fn file_of_table(&self, folder: &Path, table: &str) -> PathBuf {
        folder.join(format!("{table}.{}", self.format.extension()))
    }

    /// Lists the paths that the run is known to write.
    fn destinations(&self) -> Vec<PathBuf> {
        let output = &self.common.output;
        let named = [
            output.file(),
            output.plot.as_deref(),
            output.plot_fit.as_deref(),
        ]
        .into_iter()
        .flatten();
        let tables = output.out_dir.iter().flat_map(|folder| {
            self.tables
                .iter()
                .map(|table| self.file_of_table(folder, table.name()))
        });
        named.map(PathBuf::from).chain(tables).collect()
    }

    /// Refuses any output that would replace a file which `--command` may run.
    pub fn protect_scripts(&mut self, command: &str) -> Result<()> {
        self.inputs.extend(
            possible_scripts(command)
                .iter()
                .filter_map(|script| Handle::from_path(script).ok()),
        );
        self.destinations()
            .iter()
            .try_for_each(|path| self.refuse_to_replace_input(path))
    }

    pub fn refuse_to_replace_input(&self, path: &Path) -> Result<()> {
        if path.is_file()
            && Handle::from_path(path).is_ok_and(|output| self.inputs.contains(&output))
        {
            return Err(Error::usage(
                format!(
                    "the output {} would replace an input",
                    quoted(&path.to_string_lossy())
                ),
                "choose another name",
            ));
        }
        Ok(())
    }

    /// Says whether the file that was opened last is the same as the main file.
    pub fn reopened_main_file(&self) -> bool {
        matches!(&self.inputs[..], [first, .., last] if first == last)
    }

    /// Reads the main file as a prediction problem, and warns of features that leak the target.
    pub fn read_problem(&mut self, request: &Request) -> Result<Problem> {
        let problem = Problem::prepare(self.open()?, request, &mut self.diagnostics)?;
        warn_of_leaks(&problem, &mut self.diagnostics);
        Ok(problem)
    }

    /// Opens the run's main file, or standard input if none was named.
    pub fn open(&mut self) -> Result<Source> {
        let file = self.common.file.as_deref();
        if file.is_none() && std::io::stdin().is_terminal() {
            return Err(Error::usage(
                "there is no file to read",
                format!(
                    "name one, as in resamp {} data.csv, or pipe it in",
                    self.name
                ),
            ));
        }
        self.open_other(file.unwrap_or("-"))
    }

    /// Reads a second file, and names it in every message about it.
    pub fn read_other<T>(
        &mut self,
        file: &str,
        read: impl Fn(Source, &mut Diagnostics) -> Result<T>,
    ) -> Result<T> {
        let earlier = std::mem::take(&mut self.diagnostics);
        let contents = self
            .open_other(file)
            .and_then(|source| read(source, &mut self.diagnostics));
        let about_file = std::mem::replace(&mut self.diagnostics, earlier);
        self.diagnostics.absorb_from_file(about_file, file);
        contents.map_err(|error| error.within(&format!("in {}", quoted(file))))
    }

    pub fn open_other(&mut self, file: &str) -> Result<Source> {
        let path = Some(Path::new(file)).filter(|_| file != "-");
        // Opening a named pipe twice would lose its writer.
        self.inputs.extend(match path {
            Some(path) => path
                .is_file()
                .then(|| Handle::from_path(path).ok())
                .flatten(),
            None => Handle::stdin().ok(),
        });
        self.destinations()
            .iter()
            .try_for_each(|path| self.refuse_to_replace_input(path))?;
        Source::open(
            path,
            &self.common.input.read_options(),
            &mut self.diagnostics,
        )
    }
}

/// Shows a bar on a terminal, once the work has taken half a second.
pub fn with_progress_bar<T>(progress: &Progress, is_quiet: bool, work: impl FnOnce() -> T) -> T {
    struct Finish<'a>(&'a Progress, &'a std::thread::Thread);
    impl Drop for Finish<'_> {
        fn drop(&mut self) {
            self.0.finish();
            self.1.unpark();
        }
    }
    if is_quiet || !std::io::stderr().is_terminal() {
        return work();
    }
    let draw = || {
        let (start, mut bar) = (Instant::now(), None);
        while let Some((done, total)) = progress.state() {
            if start.elapsed() > PROGRESS_DELAY {
                let style = || {
                    ProgressStyle::with_template("{spinner} {bar:40} {percent}%  {elapsed}")
                        .expect("the template is valid")
                };
                let bar = bar.get_or_insert_with(|| {
                    ProgressBar::new(1)
                        .with_style(style())
                        .with_elapsed(start.elapsed())
                });
                bar.set_length(total.max(1) as u64);
                bar.set_position(done as u64);
            }
            std::thread::park_timeout(Duration::from_millis(100));
        }
        if let Some(bar) = bar {
            bar.finish_and_clear();
        }
    };
    std::thread::scope(|scope| {
        let drawer = scope.spawn(draw);
        let _finish = Finish(progress, drawer.thread());
        work()
    })
}
