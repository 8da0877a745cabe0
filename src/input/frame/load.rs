//! Reads columns from the source, gives each its type, and adds it to the polars frame.

use foldhash::HashSet;
use polars::prelude::{self as pl, ChunkedArray, DataFrame, IntoColumn, PolarsNumericType};

use super::{Entry, Frame};
use crate::diagnostics::Diagnostics;
use crate::error::Result;
use crate::input::Reading;
use crate::input::body::{Cells, Mode};
use crate::input::cell::Spelling;
use crate::input::typing::Untyped;
use crate::parallel;
use crate::rows::NO_LEVEL;

/// Each thread looks for missing cells in blocks of this many rows.
const BLOCK_ROWS: usize = 1 << 17;

/// A typed column has one value for each of the file's rows, in use or not.
enum Typed {
    Numbers {
        values: Vec<f64>,
        unit: String,
    },
    Levels {
        codes: Vec<u32>,
        levels: Vec<String>,
        missing_word: Option<String>,
    },
}

/// Tells whether a column has a number in every row, and a name that is not one.
fn rules_out_headers(name: &str, cells: &Cells) -> bool {
    matches!(cells, Cells::Numbers(values) if !values.iter().any(|value| value.is_nan()))
        && Spelling::of(name).is_none()
}

impl Frame {
    pub(super) fn load(&mut self, wanted: &[(usize, Reading)]) -> Result<()> {
        let mut seen = HashSet::default();
        let mut pending: Vec<_> = wanted
            .iter()
            .filter(|&&key| seen.insert(key))
            .map(|&(column, reading)| (column, reading, self.source.mode(column, reading)))
            .collect();
        loop {
            // A pass reads a column in one mode. A second reading, or numbers that were not plain, take a further pass.
            let mut is_taken = vec![false; self.names().all().len()];
            let (pass, later): (Vec<_>, Vec<_>) = pending
                .into_iter()
                .partition(|&(column, ..)| !std::mem::replace(&mut is_taken[column], true));
            pending = later;
            let modes: Vec<_> = pass
                .iter()
                .map(|&(column, _, mode)| (column, mode))
                .collect();
            let body = self.source.read(&modes)?;
            *self.lacks_later_header.get_mut() |= modes
                .iter()
                .zip(&body.columns)
                .any(|(&(column, _), cells)| rules_out_headers(self.name(column), cells));
            if self.file_lines.is_empty() {
                self.accept_rows(body.lines, &body.short_lines)?;
            }
            let mut columns = self.data.columns().to_vec();
            for ((column, reading, _), cells) in pass.into_iter().zip(body.columns) {
                if matches!(cells, Cells::Irregular) {
                    pending.push((column, reading, Mode::Text));
                } else {
                    let entry = self.add_column(column, reading, cells, &mut columns);
                    self.entries.insert((column, reading), entry);
                }
            }
            self.data = DataFrame::new(self.height(), columns)
                .expect("the columns have one length and distinct names");
            if pending.is_empty() {
                return Ok(());
            }
        }
    }

    /// Gives a column its type and adds it to `columns`. A fault is kept in the entry until the column is used.
    fn add_column(
        &self,
        column: usize,
        reading: Reading,
        cells: Cells,
        columns: &mut Vec<pl::Column>,
    ) -> Entry {
        let position = columns.len();
        let mut entry = Entry {
            position: Ok(position),
            levels: None,
            unit: None,
            missing_word: None,
            remarks: Diagnostics::default(),
        };
        match self.typed(column, reading, cells, &mut entry.remarks) {
            Ok(Typed::Numbers { values, unit }) => {
                entry.unit = Some(unit);
                columns.push(self.series::<pl::Float64Type>(position, values, f64::is_nan));
            }
            Ok(Typed::Levels {
                codes,
                levels,
                missing_word,
            }) => {
                columns
                    .push(self.series::<pl::UInt32Type>(position, codes, |code| code == NO_LEVEL));
                entry.levels = Some(levels.into());
                entry.missing_word = missing_word;
            }
            Err(fault) => entry.position = Err(fault),
        }
        entry
    }

    fn typed(
        &self,
        column: usize,
        reading: Reading,
        cells: Cells,
        remarks: &mut Diagnostics,
    ) -> Result<Typed> {
        let (codes, distinct) = match cells {
            Cells::Numbers(values) => return self.checked_numbers(column, values, ""),
            Cells::Text { codes, distinct } => (codes, distinct),
            Cells::Unreadable(fault) => return Err(fault),
            Cells::Irregular => unreachable!("such a column is read again as text"),
        };
        let untyped = Untyped::new(&self.source, column, codes, distinct, &self.file_lines);
        untyped.require_decoded()?;
        if untyped.repeats_name() {
            self.refuse_second_table()?;
        }
        if reading == Reading::Typed
            && !self.source.is_in_date_format(column)
            && let Some((values, unit)) = untyped.numbers(remarks)?
        {
            return self.checked_numbers(column, values, unit);
        }
        let missing_word = untyped.missing_word();
        let (codes, levels) = untyped.levels(reading == Reading::Typed, remarks);
        Ok(Typed::Levels {
            codes,
            levels,
            missing_word,
        })
    }

    /// Makes the numbers of `--na` missing, and refuses numbers that are not what they seem.
    fn checked_numbers(&self, column: usize, mut values: Vec<f64>, unit: &str) -> Result<Typed> {
        let tokens = &self.source.options.missing_tokens;
        for marker in tokens.iter().filter_map(|token| token.parse::<f64>().ok()) {
            for value in values.iter_mut().filter(|value| **value == marker) {
                *value = f64::NAN;
            }
        }
        self.refuse_total(column, &values)?;
        self.refuse_repeated_name(column, &values)?;
        self.refuse_other_unit(column, &values, unit)?;
        Ok(Typed::Numbers {
            values,
            unit: unit.into(),
        })
    }

    /// Makes a polars column of the rows in use, named by its position.
    fn series<T: PolarsNumericType>(
        &self,
        position: usize,
        mut values: Vec<T::Native>,
        is_missing: impl Fn(T::Native) -> bool + Sync,
    ) -> pl::Column
    where
        ChunkedArray<T>: IntoColumn,
    {
        if self.kept.is_some() {
            values = self.file_rows().gather(&values);
        }
        let has_missing = parallel::reduce(
            values.len(),
            BLOCK_ROWS,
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
}
