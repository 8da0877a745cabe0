//! Finds the header among a file's first records: the names, and the rows of units or descriptions below them.

use std::collections::HashSet;

use super::sample::{Record, is_number, numeric_columns};
use crate::diagnostics::{Diagnostics, counted, quoted};
use crate::error::{Error, Result};
use crate::input::ReadOptions;
use crate::input::cell::{is_botched_number, is_missing};

/// At most this many rows of words below the names are left out unaided.
const MOST_FURTHER_ROWS: usize = 3;

/// A preamble that looks like data ends within this many records.
const LONGEST_PREAMBLE: usize = 50;
/// A cell with a symbol such as `%` or `/` is a unit if it has fewer bytes than this.
const LONGEST_UNIT: usize = 16;

/// Returns the index of the header, which is the first of the full rows of words that stand directly above the numbers.
pub fn find_header(records: &[Record], width: usize, options: &ReadOptions) -> usize {
    let search = HeaderSearch::new(records, width, options);
    let first_full = records
        .iter()
        .position(|record| search.is_full(record) && !record.is_comment());
    let from = search.end_of_preamble().unwrap_or(0);
    let Some(data) = (from..records.len()).find(|&index| search.is_data(&records[index])) else {
        return first_full.unwrap_or(0);
    };
    if options.no_header {
        return first_full.map_or(data, |full| full.min(data));
    }
    let last_above_data = |accept: &dyn Fn(&Record) -> bool| {
        (from..data).rev().find(|&index| accept(&records[index]))
    };
    let Some(mut header) = last_above_data(&|record| search.could_hold_names(record)) else {
        // Names may be numbers, as in `country,2019,2020`, and NumPy comments its header out.
        let has_words = records[data]
            .cells
            .iter()
            .any(|cell| !cell.is_empty() && !is_number(cell));
        let commented =
            last_above_data(&|record| record.is_comment() && record.cells.len() == width)
                .filter(|&index| index + 1 == data);
        return commented
            .or_else(|| last_above_data(&|record| !record.is_comment() && !has_words))
            .unwrap_or(data);
    };
    while header > from && search.belongs_to_record_above(header) {
        header -= 1;
    }
    header
}

/// The search tells titles, names and data apart by comparing each record with the whole sample.
struct HeaderSearch<'a> {
    records: &'a [Record<'a>],
    options: &'a ReadOptions,
    width: usize,
    /// The fullest record has this many cells that are not empty.
    most_filled: usize,
    numeric_columns: Vec<usize>,
}

impl<'a> HeaderSearch<'a> {
    fn new(records: &'a [Record<'a>], width: usize, options: &'a ReadOptions) -> Self {
        let most_filled = records
            .iter()
            .filter(|record| !record.is_comment())
            .map(Record::filled)
            .filter(|&filled| filled <= width)
            .max()
            .unwrap_or(1);
        Self {
            records,
            options,
            width,
            most_filled,
            numeric_columns: numeric_columns(records),
        }
    }

    fn is_wide(&self, record: &Record) -> bool {
        record.cells.len() + 1 >= self.width && (record.cells.len() > 1 || self.width == 1)
    }

    /// A header may have empty cells and still be full, because a pandas index has no name.
    fn is_full(&self, record: &Record) -> bool {
        self.is_wide(record)
            && (2 * record.filled() > self.most_filled
                || record.cells[0].is_empty() && self.most_filled == 2)
    }

    fn is_data(&self, record: &Record) -> bool {
        let cells = || {
            self.numeric_columns
                .iter()
                .map(|&column| record.cell(column))
        };
        let numbers = cells().filter(|cell| is_number(cell)).count();
        let present = cells()
            .filter(|cell| !self.options.is_missing(cell))
            .count();
        !record.is_comment() && self.is_wide(record) && 2 * numbers > present
    }

    fn could_hold_names(&self, record: &Record) -> bool {
        self.is_full(record)
            && !record.is_comment()
            && record
                .cells
                .iter()
                .any(|cell| !self.options.is_missing(cell))
    }

    /// Finds a header that follows a blank line and lines such as `Samples,100`, which only look like data.
    fn end_of_preamble(&self) -> Option<usize> {
        let is_word = |cell: &str| !self.options.is_missing(cell) && !is_number(cell);
        let header = self
            .records
            .iter()
            .take(LONGEST_PREAMBLE)
            .rposition(|record| {
                record.after_blank
                    && self.is_full(record)
                    && !self.is_data(record)
                    && self
                        .numeric_columns
                        .iter()
                        .all(|&column| is_word(record.cell(column)))
            })?;
        let follows_preamble = !self.numeric_columns.is_empty()
            && self
                .records
                .get(header + 1)
                .is_some_and(|record| self.is_data(record))
            && self.records[..header]
                .iter()
                .all(|record| record.filled() <= 2);
        follows_preamble.then_some(header)
    }

    /// Tells whether the record above could hold the names, so that this one holds units, or data with stray words.
    fn belongs_to_record_above(&self, index: usize) -> bool {
        let (upper, lower) = (&self.records[index - 1], &self.records[index]);
        let is_as_wide = upper.cells.len() >= lower.cells.len() && upper.filled() >= lower.filled();
        let is_row = || {
            lower.cells.iter().enumerate().any(|(column, cell)| {
                is_number(cell)
                    || self.options.is_missing(cell) && self.numeric_columns.contains(&column)
            })
        };
        self.could_hold_names(upper)
            && (is_row()
                || is_units_row(lower, &self.records[index + 1..])
                || is_as_wide && !lower.after_blank)
    }
}

/// Tells whether a row has no numbers, and something like `kg` or `(m/s)` above each column of them.
fn is_units_row(record: &Record, below: &[Record]) -> bool {
    let is_unit = |cell: &str| {
        const WORDS: &str = "kg g mg lb lbs m cm mm km m2 m3 ft in s ms sec min h hr hours d days yr years l ml c f k v mv a ma w kw hp hz pa kpa bar psi mph rpm ppm mmhg mol usd eur gbp count unit units";
        let symbol = cell.contains(['%', '°', '/', '$', '€', '£', 'µ', 'μ', '²', '³', '^'])
            && cell.len() < LONGEST_UNIT;
        cell.starts_with(['(', '[']) && cell.ends_with([')', ']'])
            || symbol
            || WORDS.split(' ').any(|word| cell.eq_ignore_ascii_case(word))
    };
    if below.is_empty() || record.cells.iter().any(|cell| is_number(cell)) {
        return false;
    }
    let cells = numeric_columns(below)
        .into_iter()
        .map(|column| record.cell(column))
        .filter(|cell| !is_missing(cell, &[]) && *cell != "-");
    let (units, others): (Vec<&str>, Vec<&str>) = cells.partition(|cell| is_unit(cell));
    // A dash is the unit of a pure number, and a row of them is a rule under the header.
    units.len() > others.len()
        || record
            .cells
            .iter()
            .all(|cell| cell.starts_with('-') && cell.trim_matches('-').is_empty())
}

pub fn header_names(
    header: &Record,
    rows: &[Record],
    options: &ReadOptions,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<String>> {
    let line = header.start.line;
    let mut names: Vec<String> = header
        .cells
        .iter()
        .map(|cell| cell.trim_start_matches('\u{feff}').to_owned())
        .collect();
    if header.is_comment()
        && names[0].starts_with("# ")
        && rows
            .first()
            .is_some_and(|row| row.cells.iter().all(|cell| is_number(cell)))
    {
        names[0] = names[0][1..].trim().into();
    }
    let is_value = |column: usize| {
        let name = &names[column];
        is_number(name)
            || is_missing(name, &[])
            || options.is_date(name)
                && rows
                    .first()
                    .is_some_and(|row| options.is_date(row.cell(column)))
            || rows.iter().any(|row| row.cell(column) == name)
    };
    if options.skip_rows.is_none()
        && names.iter().any(|name| is_number(name))
        && (0..names.len()).all(is_value)
    {
        return Err(Error::data(
            format!(
                "line {line} holds values such as {}, where a header of names should be",
                quoted(&names[0])
            ),
            format!(
                "pass --no-header if it is data, or --skip-rows {} if these are the names",
                line - 1
            ),
        ));
    }
    if has_row_names(names.len(), line, rows)? {
        diagnostics
            .note("the header is one name short, so the first column is taken as R's row names");
        names.insert(0, String::new());
    }
    Ok(names)
}

/// Tells whether the rows begin with R's row names, for which the header on `line` has no name. Any other header that
/// is one name short is refused.
fn has_row_names(width: usize, line: usize, rows: &[Record]) -> Result<bool> {
    let one_longer = |row: &Record| row.cells.len() == width + 1;
    let longer = rows
        .iter()
        .filter(|row| one_longer(row) && !row.cell(width).is_empty())
        .count();
    if 2 * longer <= rows.len() {
        return Ok(false);
    }
    let labels: HashSet<&str> = rows.iter().map(|row| row.cell(0)).collect();
    let counts_up = rows
        .iter()
        .enumerate()
        .all(|(index, row)| row.cell(0).parse() == Ok(index + 1));
    let like_r = counts_up && width > 1 || rows.iter().all(|row| row.fields[0].quoted);
    if !(like_r && rows.iter().all(one_longer) && labels.len() == rows.len()) {
        return Err(Error::data(
            format!(
                "the header on line {line} has {}, but line {} has {}",
                counted(width, "name"),
                rows[0].start.line,
                counted(rows[0].cells.len(), "cell")
            ),
            "add the missing name, or pass --decimal , if the commas are decimal marks",
        ));
    }
    Ok(true)
}

/// Counts the records `below` the names that belong to the header too.
pub fn further_header_rows(
    header: &Record,
    below: &[Record],
    options: &ReadOptions,
    diagnostics: &mut Diagnostics,
) -> Result<usize> {
    if let Some(rows) = options.header_rows {
        return Ok((rows - 1).min(below.len()));
    }
    let further = leading_rows_of_words(below, options);
    if further > MOST_FURTHER_ROWS {
        return Err(Error::data(
            format!(
                "{further} rows of words stand between the names on line {} and the numbers",
                header.start.line
            ),
            format!(
                "pass --header-rows {} if they belong to the header, with --skip-rows if the names come later",
                further + 1
            ),
        ));
    }
    if let [first, ..] = &below[..further] {
        diagnostics.note(match further {
            1 => format!(
                "left out line {}, which holds units or descriptions",
                first.start.line
            ),
            _ => format!(
                "left out lines {} to {}, which hold units or descriptions",
                first.start.line,
                below[further - 1].start.line
            ),
        });
    }
    Ok(further)
}

/// Counts the records at the start of `below` that have words where the later rows have numbers.
fn leading_rows_of_words(below: &[Record], options: &ReadOptions) -> usize {
    let numeric = numeric_columns(below);
    let first_values = below
        .iter()
        .position(|record| record.values() > 0)
        .unwrap_or(0);
    if first_values == 0 {
        return 0;
    }
    let rows = &below[first_values..];
    // A row of data with a word among its numbers shares a label with other rows, or the word is like `<0.5`.
    let is_row = |record: &Record| {
        let recurs = |(column, cell): (usize, &_)| {
            !is_missing(cell, &[]) && rows.iter().any(|row| row.cell(column) == cell)
        };
        record
            .cells
            .iter()
            .map(|cell| &**cell)
            .enumerate()
            .any(recurs)
            || numeric
                .iter()
                .any(|&column| is_botched_number(record.cell(column)))
    };
    let has_words = |record: &Record| {
        numeric
            .iter()
            .any(|&column| !options.is_missing(record.cell(column)))
    };
    let begins_with_words =
        has_words(&below[0]) && !is_row(&below[0]) || is_units_row(&below[0], rows);
    let more = below[1..first_values]
        .iter()
        .take_while(|record| !is_row(record))
        .count();
    if begins_with_words { 1 + more } else { 0 }
}
