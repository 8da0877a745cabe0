//! Samples the first records of a file, from which its layout is worked out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::scan::{Field, Location, Scanner};
use crate::input::cell::{Spelling, is_missing};
use crate::input::date::is_date;
use crate::input::guess::SAMPLE_ROWS;

/// The sample ends after this many bytes, once it has [`FEWEST_ROWS`].
const SAMPLE_BYTES: usize = 1 << 16;
const FEWEST_ROWS: usize = 4;
/// After this many records, comments count towards the size of the sample too.
const MOST_COMMENTS: usize = 10_000;
/// This many records at the end of the sample are taken to be rows, since titles stand at its start.
const TYPICAL_ROWS: usize = 20;
/// This many columns of numbers are enough to tell a row from a header.
const MOST_NUMERIC_COLUMNS: usize = 50;

pub struct Record<'a> {
    pub fields: Vec<Field<'a>>,
    pub cells: Vec<Cow<'a, str>>,
    pub start: Location,
    pub end: Location,
    pub after_blank: bool,
}

impl<'a> Record<'a> {
    /// Returns the next record that is not blank. A line that cannot be scanned, such as a title with one quote, is one cell.
    pub fn next(scanner: &mut Scanner<'a>) -> Option<Self> {
        let mut after_blank = false;
        while !scanner.at_end() && scanner.skip_blank_record() {
            after_blank = true;
        }
        if scanner.at_end() {
            return None;
        }
        let start = scanner.location();
        let (fields, cells) = match scanner.record() {
            Ok(fields) => (
                fields.clone(),
                fields.into_iter().map(Field::text).collect(),
            ),
            Err(_) => {
                scanner.move_to(start);
                (
                    vec![Field::EMPTY],
                    vec![String::from_utf8_lossy(scanner.skip_line())],
                )
            }
        };
        Some(Self {
            fields,
            cells,
            start,
            end: scanner.location(),
            after_blank,
        })
    }

    /// Counts the cells that are numbers or dates.
    pub fn values(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| is_number(cell) || is_date(cell, None))
            .count()
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn is_comment(&self) -> bool {
        !self.fields[0].quoted && self.cells[0].starts_with('#') && !is_missing(&self.cells[0], &[])
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }
}

/// Returns the first records that are not blank.
pub fn sample(mut scanner: Scanner<'_>) -> Vec<Record<'_>> {
    let mut records = Vec::new();
    let (mut rows, mut bytes) = (0, 0);
    while rows < SAMPLE_ROWS
        && (bytes < SAMPLE_BYTES || rows < FEWEST_ROWS)
        && let Some(record) = Record::next(&mut scanner)
    {
        if !record.is_comment() || records.len() > MOST_COMMENTS {
            rows += 1;
            bytes += scanner.position - record.start.position;
        }
        records.push(record);
    }
    records
}

/// Returns the commonest number of fields, and how many records have it.
pub fn commonest_width(records: &[Record]) -> (usize, usize) {
    let mut widths = BTreeMap::new();
    for record in records.iter().filter(|record| !record.is_comment()) {
        *widths.entry(record.cells.len()).or_insert(0) += 1;
    }
    widths
        .into_iter()
        .max_by_key(|&(_, count)| count)
        .unwrap_or((records.first().map_or(1, |record| record.cells.len()), 0))
}

pub fn is_number(cell: &str) -> bool {
    fast_float2::parse::<f64, _>(cell).is_ok_and(f64::is_finite) || Spelling::of(cell).is_some()
}

/// Returns the last records of a sample, which are the least likely to be titles.
pub fn typical_rows<'r, 'a>(records: &'r [Record<'a>]) -> &'r [Record<'a>] {
    &records[records.len().saturating_sub(TYPICAL_ROWS)..]
}

/// Returns the first columns in which most of the typical rows have a number.
pub fn numeric_columns(rows: &[Record]) -> Vec<usize> {
    let rows = typical_rows(rows);
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    (0..width)
        .filter(|&column| {
            2 * rows
                .iter()
                .filter(|row| is_number(row.cell(column)))
                .count()
                >= rows.len()
        })
        .take(MOST_NUMERIC_COLUMNS)
        .collect()
}
