//! The rows in use, as a polars frame whose columns are read when they are first wanted.

use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use polars::prelude::{
    self as pl, BooleanChunked, ChunkedArray, DataFrame, IntoColumn, NewChunkedArray,
    PolarsNumericType,
};

use super::body::{self, Cells, Mode};
use super::cell::{DecimalMark, Spelling, truth_value};
use super::date::{self, CellFault};
use super::names::Names;
use super::source::{RawRows, Source};
use super::typing::Untyped;
use super::{Reading, markers};
use crate::diagnostics::{Diagnostics, Warning, counted, quoted};
use crate::error::{Error, Result};
use crate::rows::{Factor, NO_LEVEL, Rows, Shared};

#[derive(Clone)]
pub enum Column {
    Numbers(Shared<f64>),
    Levels(Factor),
}

/// A column that has been read. Its faults and remarks matter only if it is used.
struct Entry {
    position: Result<usize>,
    levels: Option<Arc<[String]>>,
    /// A word that was taken as a missing cell among levels.
    missing_word: Option<String>,
    remarks: Diagnostics,
}

pub struct Frame {
    source: Arc<Source>,
    /// Missing cells are null, with NaN or [`NO_LEVEL`] beneath, so that a column can be shared as a plain slice.
    data: DataFrame,
    entries: HashMap<(usize, Reading), Entry>,
    /// The line on which each of the file's rows begins.
    file_lines: Vec<u32>,
    /// The file's rows that are still in use; None for all.
    kept: Option<Vec<u32>>,
    raw_rows: OnceLock<Result<Arc<RawRows>>>,
    pub diagnostics: Diagnostics,
}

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
            diagnostics: Diagnostics::default(),
        };
        frame.load(wanted)?;
        Ok(frame)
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

    /// Which of the file's rows are in use.
    pub fn file_rows(&self) -> Rows<'_> {
        self.kept
            .as_deref()
            .map_or(Rows::all(self.rows_read()), Rows::List)
    }

    pub fn line(&self, row: usize) -> u32 {
        self.file_lines[self.file_rows().get(row)]
    }

    /// The line of each of the file's rows, in use or not.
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

    fn load(&mut self, wanted: &[(usize, Reading)]) -> Result<()> {
        let source = self.source.clone();
        let layout = &source.layout;
        let mode = |column: usize, reading: Reading| {
            let guess = layout.guesses[column];
            let usual = (layout.delimiter != b';').then_some(DecimalMark::Point);
            if reading == Reading::Typed && guess.numeric {
                Mode::Numbers(
                    source
                        .options
                        .decimal
                        .or(guess.decimal)
                        .or(layout.decimal)
                        .or(usual),
                )
            } else {
                Mode::Text
            }
        };
        let mut seen = HashSet::default();
        let mut pending: Vec<_> = wanted
            .iter()
            .filter(|&&key| seen.insert(key))
            .map(|&(column, reading)| (column, reading, mode(column, reading)))
            .collect();
        loop {
            // A pass reads a column one way; another way, or numbers that were not plain, take a further pass.
            let mut taken = vec![false; layout.names.len()];
            let (pass, later): (Vec<_>, Vec<_>) = pending
                .into_iter()
                .partition(|&(column, ..)| !std::mem::replace(&mut taken[column], true));
            pending = later;
            let body = body::read(
                &source,
                &pass
                    .iter()
                    .map(|&(column, _, mode)| (column, mode))
                    .collect::<Vec<_>>(),
            )?;
            if self.file_lines.is_empty() {
                self.accept_rows(body.lines, &body.short_lines)?;
            }
            let mut columns = self.data.columns().to_vec();
            for ((column, reading, _), cells) in pass.into_iter().zip(body.columns) {
                match cells {
                    Cells::Irregular => pending.push((column, reading, Mode::Text)),
                    cells => {
                        let entry = self.admit(column, reading, cells, &mut columns);
                        self.entries.insert((column, reading), entry);
                    }
                }
            }
            self.data = DataFrame::new(self.height(), columns)
                .expect("the columns have one length and distinct names");
            if pending.is_empty() {
                return Ok(());
            }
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
            self.source.refuse_second_table()?;
        }
        if let Some(first) = short_lines.first() {
            if self.source.layout.delimiter == b' ' {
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

    /// Types a column and adds it to `columns`.
    fn admit(
        &self,
        column: usize,
        reading: Reading,
        cells: Cells,
        columns: &mut Vec<pl::Column>,
    ) -> Entry {
        let mut remarks = Diagnostics::default();
        let (mut levels, mut missing_word) = (None, None);
        let position = columns.len();
        let typed = || {
            let mut numbers = match cells {
                Cells::Numbers(values) => values,
                Cells::Irregular => unreachable!("such a column is read again as text"),
                Cells::Text { codes, distinct } => {
                    let untyped =
                        Untyped::new(&self.source, column, codes, distinct, &self.file_lines);
                    untyped.require_decoded()?;
                    if untyped.repeats_name() {
                        self.source.refuse_second_table()?;
                    }
                    let guess = self.source.layout.guesses[column];
                    let is_in_date_format =
                        guess.dates && self.source.options.date_format.is_some();
                    match if reading == Reading::Typed && !is_in_date_format {
                        untyped.numbers(&mut remarks)?
                    } else {
                        None
                    } {
                        Some(values) => values,
                        None => {
                            missing_word = untyped.missing_word();
                            let (codes, found) =
                                untyped.levels(reading == Reading::Typed, &mut remarks);
                            levels = Some(found.into());
                            return Ok(self.series::<pl::UInt32Type>(position, codes, |code| {
                                code == NO_LEVEL
                            }));
                        }
                    }
                }
            };
            for marker in self
                .source
                .options
                .missing_tokens
                .iter()
                .filter_map(|token| token.parse::<f64>().ok())
            {
                numbers
                    .iter_mut()
                    .filter(|value| **value == marker)
                    .for_each(|value| *value = f64::NAN);
            }
            self.refuse_total(column, &numbers)?;
            Ok(self.series::<pl::Float64Type>(position, numbers, f64::is_nan))
        };
        let position = typed().map(|series| {
            columns.push(series);
            position
        });
        Entry {
            position,
            levels,
            missing_word,
            remarks,
        }
    }

    fn series<T: PolarsNumericType>(
        &self,
        position: usize,
        values: Vec<T::Native>,
        is_missing: impl Fn(T::Native) -> bool + Sync,
    ) -> pl::Column
    where
        ChunkedArray<T>: IntoColumn,
    {
        let values = if self.kept.is_some() {
            self.file_rows().gather(&values)
        } else {
            values
        };
        let has_missing = crate::parallel::reduce(
            values.len(),
            1 << 17,
            |rows| {
                values[rows]
                    .iter()
                    .fold(false, |any, &value| any | is_missing(value))
            },
            |a, b| a | b,
        );
        let validity =
            has_missing.then(|| values.iter().map(|&value| !is_missing(value)).collect());
        ChunkedArray::<T>::from_vec_validity(position.to_string().into(), values, validity)
            .into_column()
    }

    fn refuse_total(&self, column: usize, numbers: &[f64]) -> Result<()> {
        if let Some(label) = &self.source.footer.doubtful_total
            && let [rest @ .., last] = numbers
            && rest.len() > 1
            && (rest.iter().filter(|value| !value.is_nan()).sum::<f64>() - last).abs()
                < 1e-3 * last.abs()
        {
            return Err(Error::data(
                format!(
                    "line {} is labelled {} and holds the total of column {}",
                    self.file_lines[rest.len()],
                    quoted(label),
                    quoted(self.name(column))
                ),
                "delete the row, or label it 'Total' to have it left out",
            ));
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

    /// A column that may or may not be used: nothing is said about it.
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

    /// A column that is used, and so has its notes and warnings passed on.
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

    /// A word that counts as a missing cell in a column of levels.
    pub fn missing_word(&mut self, column: usize, reading: Reading) -> Result<Option<String>> {
        Ok(self.entry(column, reading)?.1.missing_word.clone())
    }

    /// Refuses a number that seems to mark missing cells in one of `columns`, among the rows in use.
    pub fn refuse_markers(&mut self, columns: &[(usize, Reading)]) -> Result<()> {
        let mut numeric = Vec::new();
        for &(column, reading) in columns {
            if let Column::Numbers(values) = self.peek(column, reading)? {
                numeric.push((column, values));
            }
        }
        let cost = self.height() * numeric.len();
        let found = crate::parallel::map_if_costly(cost, numeric.len(), |index| {
            markers::find(&numeric[index].1)
        });
        let is_kept = |marker: &f64| {
            self.source
                .options
                .kept_tokens
                .iter()
                .any(|token| token.parse() == Ok(*marker))
        };
        for ((column, values), marker) in numeric.iter().zip(found) {
            let Some(marker) = marker.filter(|marker| !is_kept(marker)) else {
                continue;
            };
            let rows: Vec<usize> = (0..values.len())
                .filter(|&row| values[row] == marker)
                .collect();
            return Err(Error::data(
                format!(
                    "line {}, column {}: {marker} stands in {} and far from all other values, as a mark for missing cells does",
                    self.line(rows[0]),
                    quoted(self.name(*column)),
                    counted(rows.len(), "row")
                ),
                format!(
                    "pass --na {marker} if it means missing, or --not-na {marker} if it is a real value"
                ),
            ));
        }
        Ok(())
    }

    /// Whether most of a column's levels are dates. Any others are then faults, rather than making it categorical.
    pub fn holds_dates(&self, factor: &Factor) -> bool {
        let some = factor.levels.iter().step_by(factor.levels.len() / 50 + 1);
        2 * some
            .clone()
            .filter(|level| self.source.options.is_date(level))
            .count()
            > some.count()
    }

    /// Whether each row has a cell in the column.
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

    /// The column as numbers: truth values are 1 and 0, and dates are days since 1970.
    pub fn numbers(&mut self, column: usize) -> Result<Shared<f64>> {
        let factor = match self.column(column, Reading::Typed)? {
            Column::Numbers(values) => return Ok(values),
            Column::Levels(factor) => factor,
        };
        let truths: Option<Vec<f64>> = factor
            .levels
            .iter()
            .map(|level| truth_value(level).map(f64::from))
            .collect();
        let values = match truths {
            Some(truths) => Ok(truths),
            None if self.holds_dates(&factor) => return self.as_dates(column, &factor, false),
            None => Err(CellFault {
                cell: factor
                    .levels
                    .iter()
                    .position(|level| truth_value(level).is_none())
                    .unwrap_or(0),
                problem: "is text, where a number is needed".into(),
                remedy: "use a column of numbers, or compare this one with a value, as in name == 'text'",
            }),
        };
        self.by_level(column, &factor, values)
    }

    /// The column as days since 1970.
    pub fn dates(&mut self, column: usize) -> Result<Shared<f64>> {
        let factor = self.factor(column)?;
        self.as_dates(column, &factor, false)
    }

    /// Numbers that put the rows in order of time.
    pub fn times(&mut self, column: usize) -> Result<Shared<f64>> {
        match self.column(column, self.source.time_reading())? {
            Column::Numbers(values) => Ok(values),
            Column::Levels(factor) => self.as_dates(column, &factor, true),
        }
    }

    fn as_dates(
        &mut self,
        column: usize,
        factor: &Factor,
        order_only: bool,
    ) -> Result<Shared<f64>> {
        if factor.levels.is_empty() {
            return self.by_level(column, factor, Ok(Vec::new()));
        }
        let dates = date::settled(
            &factor.levels,
            self.source.options.date_format.as_deref(),
            order_only,
        );
        let name = quoted(self.name(column));
        if let Some((first, last)) = dates.as_ref().ok().and_then(|dates| dates.short_years) {
            self.diagnostics.note(format!(
                "the two-digit years in column {name} are read as {first} to {last}"
            ));
        }
        if dates.as_ref().is_ok_and(|dates| dates.lacks_year) {
            self.diagnostics.note(format!(
                "the dates in column {name} have no year, and are taken to lie in one calendar year"
            ));
        }
        self.by_level(column, factor, dates.map(|dates| dates.days))
    }

    /// Whether most of the column's cells differ and none is a number, whatever their encoding.
    pub fn is_free_text(&self, column: usize) -> bool {
        let is_free = |cells: &Cells| matches!(cells, Cells::Text { codes, distinct } if 2 * distinct.len() > codes.len() && distinct.iter().all(|cell| Spelling::of(cell).is_none()));
        body::read(&self.source, &[(column, Mode::Text)])
            .is_ok_and(|body| is_free(&body.columns[0]))
    }

    /// Whether the rows run forwards or backwards in time, on any reading of the column as dates.
    pub fn is_sorted_by_date(&mut self, column: usize) -> bool {
        let Ok(Column::Levels(factor)) = self.peek(column, Reading::Typed) else {
            return false;
        };
        let is_sorted = |days: &Vec<f64>| {
            let times = || {
                factor
                    .codes
                    .iter()
                    .filter_map(|&code| days.get(code as usize))
            };
            times().is_sorted() || times().rev().is_sorted()
        };
        factor.levels.len() > 2
            && date::readings(&factor.levels, self.source.options.date_format.as_deref())
                .is_ok_and(|found| found.iter().any(|dates| is_sorted(&dates.days)))
    }

    fn by_level(
        &self,
        column: usize,
        factor: &Factor,
        values: std::result::Result<Vec<f64>, CellFault>,
    ) -> Result<Shared<f64>> {
        let values = values.map_err(|fault| {
            let row = factor
                .codes
                .iter()
                .position(|&code| code as usize == fault.cell)
                .unwrap_or(0);
            Error::data(
                format!(
                    "line {}, column {}: {} {}",
                    self.line(row),
                    quoted(self.name(column)),
                    quoted(&factor.levels[fault.cell]),
                    fault.problem
                ),
                fault.remedy,
            )
        })?;
        Ok(factor
            .codes
            .iter()
            .map(|&code| values.get(code as usize).copied().unwrap_or(f64::NAN))
            .collect())
    }
}
