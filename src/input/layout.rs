//! Finds the table in a file from its first lines: the delimiter, the header, and how numbers are spelled.

use std::collections::HashSet;

use super::cell::{DecimalMark, Spelling};
use super::dialect::{declared_delimiter, likeliest_delimiter};
use super::header::{find_header, further_header_rows, header_names};
use super::sample::{Record, commonest_width, sample};
use super::scan::Scanner;
use super::structure::{refuse_later_header, refuse_table_above};
use super::{ReadOptions, date};
use crate::diagnostics::{Diagnostics, counted};
use crate::error::{Error, Result};
use crate::limits;

const LONGEST_LABEL: usize = 64;

pub struct Layout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// Where the rows begin, as a position and a line.
    pub body: (usize, usize),
    /// The line and the cells of each row of the header below the names.
    pub further_names: Vec<(usize, Vec<String>)>,
    pub guesses: Vec<Guess>,
    /// The decimal mark of the file as a whole, where the user or the first rows settle it.
    pub decimal: Option<DecimalMark>,
}

/// What a column's first cells suggest. All its cells decide.
#[derive(Debug, Clone, Copy, Default)]
pub struct Guess {
    pub numeric: bool,
    pub dates: bool,
    /// Whether the cells are short, and either repeat or are no fractions.
    pub labels: bool,
    pub decimal: Option<DecimalMark>,
}

impl Layout {
    pub fn find(text: &[u8], options: &ReadOptions, diagnostics: &mut Diagnostics) -> Result<Self> {
        let mut scanner = Scanner {
            text,
            position: 0,
            line: 1,
            delimiter: b',',
        };
        let declared = declared_delimiter(&mut scanner);
        while scanner.line <= options.skip_rows.unwrap_or(0) && !scanner.at_end() {
            scanner.skip_line();
        }
        scanner.delimiter = options
            .delimiter
            .or(declared)
            .unwrap_or_else(|| likeliest_delimiter(&scanner, options));
        let records = sample(scanner.clone());
        if records.is_empty() {
            return Err(match options.skip_rows {
                Some(skipped) if skipped > 0 => Error::data(
                    format!("no rows are left after --skip-rows {skipped}"),
                    "skip fewer",
                ),
                _ => Error::data("the file is empty", "give a file with a header and rows"),
            });
        }
        let width = commonest_width(&records).0;
        let heading = if options.skip_rows.is_some() {
            0
        } else {
            find_header(&records, width, options)
        };
        let header = &records[heading];
        if header.cells.len() > limits::COLUMNS {
            return Err(Error::data(
                format!(
                    "the file has {} columns, and the limit is {}",
                    header.cells.len(),
                    limits::COLUMNS
                ),
                "keep only the columns that you need",
            ));
        }
        Scanner {
            position: header.start.0,
            line: header.start.1,
            ..scanner
        }
        .record()?;
        if heading > 0 {
            refuse_table_above(&records[..heading], header)?;
            diagnostics.note(format!(
                "skipped {} above the table, which starts on line {}",
                counted(heading, "line"),
                header.start.1
            ));
        }
        let mut further_names = Vec::new();
        let (names, body, rows) = if options.no_header {
            (
                (1..=width).map(|column| format!("c{column}")).collect(),
                header.start,
                &records[heading..],
            )
        } else {
            let below = &records[heading + 1..];
            let (further, rows) =
                below.split_at(further_header_rows(header, below, options, diagnostics)?);
            further_names = further
                .iter()
                .map(|row| {
                    (
                        row.start.1,
                        row.cells.iter().map(|cell| cell.to_string()).collect(),
                    )
                })
                .collect();
            let body = further.last().unwrap_or(header).end;
            let names = header_names(header, rows, options, diagnostics);
            (
                names.or_else(|error| refuse_later_header(&records[heading..]).and(Err(error)))?,
                body,
                rows,
            )
        };
        let mut guesses: Vec<Guess> = (0..names.len())
            .map(|column| guess(rows, column, options))
            .collect();
        let proving = |mark: DecimalMark| {
            guesses
                .iter()
                .filter(|guess| guess.decimal == Some(mark))
                .count()
        };
        let (points, commas) = (proving(DecimalMark::Point), proving(DecimalMark::Comma));
        let has_points = options.decimal.is_none()
            && points > 0
            && (points >= commas || scanner.delimiter == b',');
        for guess in guesses
            .iter_mut()
            .filter(|guess| has_points && guess.decimal == Some(DecimalMark::Comma))
        {
            guess.decimal = None;
        }
        let mut marks = guesses.iter().filter_map(|guess| guess.decimal);
        let agreed = marks
            .next()
            .filter(|&first| marks.all(|mark| mark == first));
        Ok(Self {
            delimiter: scanner.delimiter,
            names,
            body,
            further_names,
            guesses,
            decimal: options.decimal.or(agreed),
        })
    }
}

fn guess(rows: &[Record], column: usize, options: &ReadOptions) -> Guess {
    let cells = || rows.iter().map(|row| row.cell(column));
    let is_fraction =
        |cell: &str| fast_float2::parse::<f64, _>(cell).is_ok_and(|value| value.fract() != 0.0);
    let labels = cells().all(|cell| cell.len() <= LONGEST_LABEL)
        && (!cells().any(is_fraction) || 2 * cells().collect::<HashSet<_>>().len() <= rows.len());
    let mut guess = Guess {
        numeric: true,
        labels,
        ..Guess::default()
    };
    // Digits alone are dates if the user's format fits them, unless they are years or seconds, which are in order anyway.
    let mut present = cells().filter(|cell| !options.is_missing(cell)).peekable();
    if let Some(format) = options
        .date_format
        .as_deref()
        .filter(|format| !["%Y", "%s"].contains(format))
        && present.peek().is_some()
        && present.all(|cell| date::fits(cell, format))
    {
        return Guess {
            numeric: false,
            dates: true,
            ..guess
        };
    }
    for cell in rows
        .iter()
        .map(|row| row.cell(column))
        .filter(|cell| !options.is_missing(cell))
    {
        match Spelling::of(cell) {
            Some(spelling) => guess.decimal = spelling.evidence(),
            None => {
                return Guess {
                    numeric: false,
                    dates: options.is_date(cell),
                    ..guess
                };
            }
        }
        if guess.decimal.is_some() {
            break;
        }
    }
    guess
}
