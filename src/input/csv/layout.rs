//! Finds the table in a file from its first lines: the delimiter, the header, and how numbers are spelled.

use super::dialect::{declared_delimiter, likeliest_delimiter};
use super::header::{find_header, further_header_rows, header_names};
use super::sample::{Record, commonest_width, sample};
use super::scan::{Location, Scanner};
use super::structure::{refuse_later_header, refuse_table_above};
use crate::diagnostics::{Diagnostics, counted};
use crate::error::{Error, Result};
use crate::input::body::require_width;
use crate::input::guess::Guess;
use crate::input::names::HeaderRow;
use crate::input::{DecimalMark, ReadOptions};

pub struct Layout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// The rows begin here.
    pub body: Location,
    /// These rows of the header stand below the names.
    pub further_rows: Vec<HeaderRow>,
    pub guesses: Vec<Guess>,
    /// The file as a whole has this decimal mark, if the user or the first rows settle it.
    pub decimal: Option<DecimalMark>,
}

impl Layout {
    pub fn find(text: &[u8], options: &ReadOptions, diagnostics: &mut Diagnostics) -> Result<Self> {
        let scanner = scanner_after_skipped_rows(text, options);
        let records = sample(scanner.clone());
        if records.is_empty() {
            return Err(no_records(options));
        }
        let (width, _) = commonest_width(&records);
        let table = without_titles(&records, width, &scanner, options, diagnostics)?;
        let (header, below) = (&table[0], &table[1..]);
        let (names, body, further, rows) = if options.no_header {
            let names = (1..=width).map(|column| format!("c{column}")).collect();
            (names, header.start, &table[..0], table)
        } else {
            let (further, rows) =
                below.split_at(further_header_rows(header, below, options, diagnostics)?);
            let names = header_names(header, rows, options, diagnostics)
                .or_else(|error| refuse_later_header(table).and(Err(error)))?;
            (names, further.last().unwrap_or(header).end, further, rows)
        };
        let guess = |column: usize| {
            let cells: Vec<&str> = rows.iter().map(|row| row.cell(column)).collect();
            Guess::of(&cells, options)
        };
        let mut guesses: Vec<Guess> = (0..names.len()).map(guess).collect();
        let decimal = options
            .decimal
            .or_else(|| settle_decimal_mark(&mut guesses, scanner.delimiter));
        let header_row = |row: &Record| HeaderRow {
            line: row.start.line,
            cells: row.cells.iter().map(|cell| cell.to_string()).collect(),
        };
        Ok(Self {
            delimiter: scanner.delimiter,
            names,
            body,
            further_rows: further.iter().map(header_row).collect(),
            guesses,
            decimal,
        })
    }
}

/// Returns a scanner that has the file's delimiter, and stands after any `sep=` line and the rows of `--skip-rows`.
fn scanner_after_skipped_rows<'a>(text: &'a [u8], options: &ReadOptions) -> Scanner<'a> {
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
    scanner
}

fn no_records(options: &ReadOptions) -> Error {
    match options.skip_rows {
        Some(skipped) if skipped > 0 => Error::data(
            format!("no rows are left after --skip-rows {skipped}"),
            "skip fewer",
        ),
        _ => Error::data("the file is empty", "give a file with a header and rows"),
    }
}

/// Returns the records from the header on.
fn without_titles<'r, 'a>(
    records: &'r [Record<'a>],
    width: usize,
    scanner: &Scanner,
    options: &ReadOptions,
    diagnostics: &mut Diagnostics,
) -> Result<&'r [Record<'a>]> {
    let (titles, table) = records.split_at(match options.skip_rows {
        Some(_) => 0,
        None => find_header(records, width, options),
    });
    let header = &table[0];
    require_width(header.cells.len())?;
    // The sample forgives an unclosed quote, which a title may have but the header may not.
    let mut scanner = scanner.clone();
    scanner.move_to(header.start);
    scanner.record()?;
    if !titles.is_empty() {
        refuse_table_above(titles, header)?;
        diagnostics.note(format!(
            "skipped {} above the table, which starts on line {}",
            counted(titles.len(), "line"),
            header.start.line
        ));
    }
    Ok(table)
}

/// Returns the decimal mark on which the columns agree. In a file with points, a cell like `1,2` is a list rather than
/// a number, so such columns lose their guess of a comma.
fn settle_decimal_mark(guesses: &mut [Guess], delimiter: u8) -> Option<DecimalMark> {
    let columns_with = |mark| {
        guesses
            .iter()
            .filter(|guess| guess.decimal == Some(mark))
            .count()
    };
    let (points, commas) = (
        columns_with(DecimalMark::Point),
        columns_with(DecimalMark::Comma),
    );
    if points > 0 && (points >= commas || delimiter == b',') {
        for guess in guesses {
            guess.decimal.take_if(|mark| *mark == DecimalMark::Comma);
        }
        return Some(DecimalMark::Point);
    }
    (points == 0 && commas > 0).then_some(DecimalMark::Comma)
}
