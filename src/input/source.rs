//! A source is a file whose table has been found, but not yet read. It opens each format, and hides the differences.

use std::path::Path;

use foldhash::HashMap;

use super::body::{Body, Mode};
use super::columnar::ColumnarTable;
use super::csv::{CsvTable, Dialect, Text};
use super::file::{self, FileFormat};
use super::guess::Guess;
use super::names::Names;
use super::parquet::ParquetFile;
use super::precedent::Precedent;
use super::{DecimalMark, ReadOptions, Reading, workbook};
use crate::diagnostics::{Diagnostics, quoted};
use crate::error::{Error, Result};
use crate::limits;
use crate::rows::Shared;

pub struct Source {
    pub names: Names,
    pub(super) options: ReadOptions,
    pub(super) table: Table,
    /// These columns are read as those of the same names in a learning file were.
    pub(super) precedents: HashMap<usize, Precedent>,
}

pub(super) enum Table {
    /// The table is a CSV file, or a sheet that has been written out as one.
    Csv(Box<CsvTable>),
    Columnar(ColumnarTable),
}

impl Source {
    /// Opens a file in the format that its extension names, or standard input for `None`.
    pub fn open(
        path: Option<&Path>,
        options: &ReadOptions,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let name = path.map_or("standard input".into(), |path| {
            quoted(&path.to_string_lossy())
        });
        let format = FileFormat::of(path);
        // One run may read files of several formats, so an option that does not suit this one is no error.
        if options.sheet.is_some() && format != FileFormat::Workbook {
            diagnostics.note(format!(
                "--sheet does not apply to {name}, which is not a workbook"
            ));
        }
        match (format, path) {
            (FileFormat::Parquet, Some(path)) => {
                if options.no_header || options.skip_rows.or(options.header_rows).is_some() {
                    diagnostics.note(format!(
                        "--skip-rows, --header-rows and --no-header do not apply to {name}, which stores its names apart"
                    ));
                }
                let file = ParquetFile::open(path, &name)?;
                let names = file.names();
                Ok(Self {
                    table: Table::Columnar(ColumnarTable::new(file, names.len())),
                    names: Names::new(names),
                    options: options.clone(),
                    precedents: HashMap::default(),
                })
            }
            (FileFormat::Workbook, _) => {
                workbook::read(&load(path, &name)?, &name, options, diagnostics).map(Self::from_csv)
            }
            _ => Self::from_bytes(load(path, &name)?, options, diagnostics),
        }
    }

    /// Finds the table in the bytes of a CSV file.
    pub fn from_bytes(
        bytes: Vec<u8>,
        options: &ReadOptions,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let text = Text::decode(bytes, options.encoding)?;
        CsvTable::find(text, options.clone(), diagnostics).map(Self::from_csv)
    }

    /// Makes a table of numbers that are already in memory. NaN is a missing cell, and the rows are numbered from 1.
    ///
    /// # Panics
    ///
    /// There must be one column for each name, and all columns must be equally long.
    pub fn from_columns(names: Vec<String>, columns: Vec<Shared<f64>>) -> Self {
        assert_eq!(names.len(), columns.len());
        assert!(
            columns
                .iter()
                .all(|column| column.len() == columns[0].len())
        );
        Self {
            table: Table::Columnar(ColumnarTable::new(columns, names.len())),
            names: Names::new(names),
            options: ReadOptions::default(),
            precedents: HashMap::default(),
        }
    }

    fn from_csv(table: CsvTable) -> Self {
        let mut names = Names::new(table.layout.names.clone());
        names.further_rows = table.layout.further_rows.clone();
        Self {
            names,
            options: table.options.clone(),
            precedents: HashMap::default(),
            table: Table::Csv(Box::new(table)),
        }
    }

    /// Tells whether the column's first cell is a date.
    pub fn starts_with_date(&self, column: usize) -> bool {
        !(self.stores_numbers(column) && self.options.date_format.is_none())
            && self.guess(column).dates
    }

    /// Tells whether the column's first cells could label units or occasions, as free text and measurements could not.
    pub fn may_hold_labels(&self, column: usize) -> bool {
        self.guess(column).labels
    }

    /// Tells whether the column of a CSV file begins with words that mostly differ, as free text and identifiers do.
    pub fn starts_with_distinct_text(&self, column: usize) -> bool {
        self.csv().is_some() && self.guess(column).distinct_text
    }

    /// Tells how a column of times is read. With a date format, even digits alone are dates.
    pub fn time_reading(&self) -> Reading {
        if self.options.date_format.is_some() {
            Reading::Text
        } else {
            Reading::Typed
        }
    }

    pub(super) fn precedent(&self, column: usize) -> Option<&Precedent> {
        self.precedents.get(&column)
    }

    pub(super) fn csv(&self) -> Option<&CsvTable> {
        match &self.table {
            Table::Csv(table) => Some(table),
            Table::Columnar(_) => None,
        }
    }

    fn guess(&self, column: usize) -> Guess {
        match &self.table {
            Table::Csv(table) => table.layout.guesses[column],
            Table::Columnar(table) => table.guess(column, &self.options),
        }
    }

    /// Tells whether the file stores the column as numbers, which have no decimal mark, rather than as text.
    pub(super) fn stores_numbers(&self, column: usize) -> bool {
        matches!(&self.table, Table::Columnar(table) if table.store.stores_numbers(column))
    }

    /// Tells whether the column's first cells are dates, and the user has given a format for dates.
    pub(super) fn is_in_date_format(&self, column: usize) -> bool {
        self.options.date_format.is_some() && self.guess(column).dates
    }

    /// Returns the decimal mark of the file as a whole, if the user or the first rows settle it.
    pub(super) fn decimal_mark(&self) -> Option<DecimalMark> {
        self.csv().and_then(|table| table.layout.decimal)
    }

    /// Returns the marks with which the file's rows are written out again.
    pub(super) fn dialect(&self) -> Dialect {
        self.csv().map_or(Dialect::STANDARD, |table| Dialect {
            delimiter: table.layout.delimiter,
            decimal: table.layout.decimal.unwrap_or(DecimalMark::Point),
        })
    }

    /// Picks the mode in which to try a column first.
    pub(super) fn mode(&self, column: usize, reading: Reading) -> Mode {
        if reading == Reading::Text || self.is_in_date_format(column) {
            return Mode::Text;
        }
        if self.stores_numbers(column) {
            return Mode::Numbers(None);
        }
        let guess = self.guess(column);
        if !guess.numeric {
            return Mode::Text;
        }
        let usual = (self.dialect().delimiter != b';').then_some(DecimalMark::Point);
        let proven = guess.decimal.or(self.decimal_mark());
        Mode::Numbers(self.options.decimal.or(proven).or(usual))
    }

    /// Reads the wanted columns in one pass. No column may be wanted twice.
    pub(super) fn read(&self, wanted: &[(usize, Mode)]) -> Result<Body> {
        match &self.table {
            Table::Csv(table) => table.read(wanted),
            Table::Columnar(table) => table.read(wanted),
        }
    }

    pub(super) fn refuse_second_table(&self) -> Result<()> {
        self.csv().map_or(Ok(()), CsvTable::refuse_second_table)
    }
}

fn load(path: Option<&Path>, quoted_name: &str) -> Result<Vec<u8>> {
    let bytes = path
        .and_then(|path| path.metadata().ok())
        .map_or(0, |metadata| metadata.len());
    limits::require_memory(
        bytes as f64 / size_of::<f64>() as f64,
        &format!("reading {quoted_name}"),
        "use a sample of its rows",
    )?;
    file::load(path).map_err(|source| Error::io(format!("read {quoted_name}"), &source))
}
