//! Holds the rows in use, as a polars frame whose columns are read when they are first wanted.

mod convert;
mod load;
mod survey;
mod suspects;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use polars::prelude::{
    self as pl, BooleanChunked, ChunkedArray, DataFrame, NewChunkedArray, PolarsNumericType,
};

use super::Reading;
use super::names::Names;
use super::raw_rows::RawRows;
use super::source::Source;
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::error::{Error, Result};
use crate::rows::{Factor, Rows, Shared};
use survey::DistinctText;

#[derive(Clone)]
pub enum Column {
    Numbers(Shared<f64>),
    Levels(Factor),
}

/// An entry records a column that has been read. Its faults and remarks matter only if it is used.
struct Entry {
    /// The column stands at this position in the polars frame, unless it has a fault.
    position: Result<usize>,
    levels: Option<Arc<[String]>>,
    /// A column of numbers is in this unit, which is empty for plain numbers.
    unit: Option<String>,
    /// This word was taken as a missing cell among the levels.
    missing_word: Option<String>,
    remarks: Diagnostics,
}

pub struct Frame {
    source: Arc<Source>,
    /// Missing cells are null, with NaN or `NO_LEVEL` beneath, so that a column can be shared as a plain slice.
    data: DataFrame,
    entries: HashMap<(usize, Reading), Entry>,
    /// Each of the file's rows begins on this line.
    file_lines: Vec<u32>,
    /// These rows of the file are still in use, or all of them for `None`.
    kept: Option<Vec<u32>>,
    raw_rows: OnceLock<Result<Arc<RawRows>>>,
    /// This caches what a sample of the rows in use has shown about a column.
    surveys: HashMap<usize, Option<DistinctText>>,
    /// This caches whether a column is known to have different text in each row in use.
    uniqueness: HashMap<usize, bool>,
    /// This is set once a column or a search has shown that no row is a further header.
    lacks_later_header: AtomicBool,
    pub diagnostics: Diagnostics,
}

/// This wrapper lends the buffer of a polars column as a slice.
struct Values<T: PolarsNumericType>(ChunkedArray<T>);

impl<T: PolarsNumericType> AsRef<[T::Native]> for Values<T> {
    fn as_ref(&self) -> &[T::Native] {
        self.0.downcast_as_array().values()
    }
}

impl Frame {
    /// Reads the rows, and in the same pass the columns that are known to be wanted.
    pub fn read(source: Source, wanted: &[(usize, Reading)]) -> Result<Self> {
        let mut frame = Self {
            source: Arc::new(source),
            data: DataFrame::empty(),
            entries: HashMap::default(),
            file_lines: Vec::new(),
            kept: None,
            raw_rows: OnceLock::new(),
            surveys: HashMap::default(),
            uniqueness: HashMap::default(),
            lacks_later_header: AtomicBool::new(false),
            diagnostics: Diagnostics::default(),
        };
        frame.load(wanted)?;
        Ok(frame)
    }

    /// Reads another file, whose columns keep the units, the centuries and the meaning of `NA` that they have here.
    pub fn read_alike(&self, mut other: Source, wanted: &[(usize, Reading)]) -> Result<Self> {
        for (&(column, _), entry) in &self.entries {
            if let Ok(same) = other.names.find(self.name(column)) {
                let precedent = other.precedents.entry(same).or_default();
                precedent.levels = precedent.levels.take().or(entry.levels.clone());
                precedent.unit = precedent.unit.take().or(entry.unit.clone());
            }
        }
        Self::read(other, wanted)
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn names(&self) -> &Names {
        &self.source.names
    }

    pub fn name(&self, column: usize) -> &str {
        &self.source.names.all()[column]
    }

    pub fn rows_read(&self) -> usize {
        self.file_lines.len()
    }

    pub fn height(&self) -> usize {
        self.file_rows().len()
    }

    /// Returns the file's rows that are in use.
    pub fn file_rows(&self) -> Rows<'_> {
        self.kept
            .as_deref()
            .map_or(Rows::all(self.rows_read()), Rows::List)
    }

    pub fn line(&self, row: usize) -> u32 {
        self.file_lines[self.file_rows().get(row)]
    }

    /// Returns the line of each of the file's rows, in use or not.
    pub fn file_lines(&self) -> &[u32] {
        &self.file_lines
    }

    pub fn lines(&self) -> Vec<u32> {
        self.file_rows().gather(&self.file_lines)
    }

    pub fn raw_rows(&self) -> Result<Arc<RawRows>> {
        self.raw_rows
            .get_or_init(|| RawRows::index(self.source.clone()).map(Arc::new))
            .clone()
    }

    /// Keeps only the rows marked true.
    pub fn filter(&mut self, keep: &[bool]) {
        if keep.contains(&false) {
            self.surveys.clear();
            self.uniqueness.clear();
            self.kept = Some(
                self.file_rows()
                    .iter()
                    .zip(keep)
                    .filter(|(_, keep)| **keep)
                    .map(|(row, _)| row as u32)
                    .collect(),
            );
            self.data = self
                .data
                .filter_seq(&BooleanChunked::from_slice("keep".into(), keep))
                .expect("the mask has one value a row");
        }
    }

    /// Reads in one pass those of `columns` that have not been read.
    pub fn prefetch(&mut self, columns: &[usize]) -> Result<()> {
        let keys = columns.iter().map(|&column| (column, Reading::Typed));
        let unread: Vec<_> = keys.filter(|key| !self.entries.contains_key(key)).collect();
        if unread.is_empty() {
            Ok(())
        } else {
            self.load(&unread)
        }
    }

    fn accept_rows(&mut self, lines: Vec<u32>, short_lines: &[u32]) -> Result<()> {
        if lines.is_empty() {
            return Err(Error::data(
                "the file has a header but no rows",
                "add rows, or pass --no-header if its one line is data",
            ));
        }
        if !short_lines.is_empty() {
            self.refuse_second_table()?;
        }
        if let Some(first) = short_lines.first() {
            if self.source.dialect().delimiter == b' ' {
                return Err(Error::data(
                    format!(
                        "line {first} has fewer cells than the header, and spaces cannot show which is blank"
                    ),
                    "write NA in each blank cell, or save the file with commas",
                ));
            }
            self.diagnostics.warn(Warning::ShortRows {
                rows: short_lines.len(),
                first_line: *first,
            });
        }
        self.file_lines = lines;
        Ok(())
    }

    /// Searching for a second table takes a slow pass over the file, which is spared where there can be none.
    fn refuse_second_table(&self) -> Result<()> {
        if !self.lacks_later_header.load(Relaxed) {
            self.source.refuse_second_table()?;
            self.lacks_later_header.store(true, Relaxed);
        }
        Ok(())
    }

    fn entry(&mut self, column: usize, reading: Reading) -> Result<(&pl::Column, &mut Entry)> {
        if !self.entries.contains_key(&(column, reading)) {
            self.load(&[(column, reading)])?;
        }
        let entry = self
            .entries
            .get_mut(&(column, reading))
            .expect("the column has been read");
        Ok((&self.data.columns()[entry.position.clone()?], entry))
    }

    /// Returns a column that may not be used after all, and so holds back its notes and warnings.
    pub fn peek(&mut self, column: usize, reading: Reading) -> Result<Column> {
        let (series, entry) = self.entry(column, reading)?;
        Ok(match entry.levels.clone() {
            None => Column::Numbers(Shared::new(Values(
                series
                    .f64()
                    .expect("a column without levels holds numbers")
                    .clone(),
            ))),
            Some(levels) => {
                let codes = Shared::new(Values(
                    series
                        .u32()
                        .expect("a column with levels holds codes")
                        .clone(),
                ));
                Column::Levels(Factor { codes, levels }.without_unused_levels())
            }
        })
    }

    /// Returns a column that is used, and so passes on its notes and warnings.
    pub fn column(&mut self, column: usize, reading: Reading) -> Result<Column> {
        if self.name(column).contains('\u{fffd}') {
            return Err(Error::data(
                format!(
                    "the column name {} has bytes that cannot be decoded",
                    quoted(self.name(column))
                ),
                "name the file's encoding, such as --encoding windows-1252",
            ));
        }
        let remarks = std::mem::take(&mut self.entry(column, reading)?.1.remarks);
        self.diagnostics.absorb(remarks);
        self.peek(column, reading)
    }

    pub fn missing_count(&mut self, column: usize, reading: Reading) -> Result<usize> {
        Ok(self.entry(column, reading)?.0.null_count())
    }

    /// Returns a word that counts as a missing cell in a column of levels.
    pub fn missing_word(&mut self, column: usize, reading: Reading) -> Result<Option<String>> {
        Ok(self.entry(column, reading)?.1.missing_word.clone())
    }

    /// Tells whether each row has a cell in the column.
    pub fn present(&mut self, column: usize, reading: Reading) -> Result<Vec<bool>> {
        Ok(self
            .entry(column, reading)?
            .0
            .is_not_null()
            .iter()
            .map(|present| present == Some(true))
            .collect())
    }

    pub fn factor(&mut self, column: usize) -> Result<Factor> {
        match self.column(column, Reading::Text)? {
            Column::Levels(factor) => Ok(factor),
            Column::Numbers(_) => unreachable!("a column read as text has levels"),
        }
    }
}
