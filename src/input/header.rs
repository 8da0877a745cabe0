//! Finds the header among a file's first records: the names, and the rows of units or descriptions below them.

use std::collections::HashSet;

use super::ReadOptions;
use super::cell::{is_botched_number, is_missing};
use super::sample::{Record, is_number, numeric_columns};
use crate::diagnostics::{Diagnostics, counted, quoted};
use crate::error::{Error, Result};

/// At most this many rows of words below the names are left out unaided.
const MOST_FURTHER_ROWS: usize = 3;

/// The index of the header: the first of the full rows of words that stand directly above the numbers.
pub fn find_header(records: &[Record], width: usize, options: &ReadOptions) -> usize {
    let is_wide =
        |record: &Record| record.cells.len() + 1 >= width && (record.cells.len() > 1 || width == 1);
    // A pandas index has no name, and a trailing separator adds a cell.
    let most_filled = records
        .iter()
        .filter(|record| !record.is_comment())
        .map(Record::filled)
        .filter(|&filled| filled <= width)
        .max()
        .unwrap_or(1);
    let is_full = |record: &Record| {
        is_wide(record)
            && (2 * record.filled() > most_filled || record.cells[0].is_empty() && most_filled == 2)
    };
    let numeric = numeric_columns(records);
    let is_data = |record: &Record| {
        let numbers = numeric
            .iter()
            .filter(|&&column| is_number(record.cell(column)))
            .count();
        let words = numeric
            .iter()
            .filter(|&&column| !options.is_missing(record.cell(column)))
            .count()
            - numbers;
        !record.is_comment() && is_wide(record) && numbers > words
    };
    let first_full = records
        .iter()
        .position(|record| is_full(record) && !record.is_comment());
    // Lines such as `Samples,100` look like data, but a blank line and a header follow them.
    let restart = records.iter().take(50).rposition(|record| {
        record.after_blank
            && is_full(record)
            && !is_data(record)
            && numeric.iter().all(|&column| {
                !options.is_missing(record.cell(column)) && !is_number(record.cell(column))
            })
    });
    let from = restart
        .filter(|&at| {
            !numeric.is_empty()
                && records.get(at + 1).is_some_and(is_data)
                && records[..at].iter().all(|record| record.filled() <= 2)
        })
        .unwrap_or(0);
    let Some(data) = (from..records.len()).find(|&at| is_data(&records[at])) else {
        return first_full.unwrap_or(0);
    };
    if options.no_header {
        return first_full.map_or(data, |full| full.min(data));
    }
    let above =
        |accept: &dyn Fn(&Record) -> bool| (from..data).rev().find(|&at| accept(&records[at]));
    let named = |record: &Record| {
        is_full(record)
            && !record.is_comment()
            && record.cells.iter().any(|cell| !options.is_missing(cell))
    };
    let Some(mut header) = above(&named) else {
        // Names may be numbers, as in `country,2019,2020`; NumPy comments its header out.
        let worded = records[data]
            .cells
            .iter()
            .any(|cell| !cell.is_empty() && !is_number(cell));
        let commented = above(&|record| record.is_comment() && record.cells.len() == width)
            .filter(|&at| at + 1 == data);
        return commented
            .or_else(|| above(&|record| !record.is_comment() && !worded))
            .unwrap_or(data);
    };
    // Full rows directly under the header are its units, or data with words where numbers belong.
    while header > from && named(&records[header - 1]) {
        let (upper, lower) = (&records[header - 1], &records[header]);
        let as_wide = upper.cells.len() >= lower.cells.len() && upper.filled() >= lower.filled();
        let is_row = lower.cells.iter().enumerate().any(|(column, cell)| {
            is_number(cell) || options.is_missing(cell) && numeric.contains(&column)
        });
        if !(is_row || is_units_row(lower, &records[header + 1..]) || as_wide && !lower.after_blank)
        {
            break;
        }
        header -= 1;
    }
    header
}

/// Whether a row has no numbers, and something like `kg` or `(m/s)` above each column of them.
fn is_units_row(record: &Record, below: &[Record]) -> bool {
    let is_unit = |cell: &str| {
        const WORDS: &str = "kg g mg lb lbs m cm mm km m2 m3 ft in s ms sec min h hr hours d days yr years l ml c f k v mv a ma w kw hp hz pa kpa bar psi mph rpm ppm mmhg mol usd eur gbp count unit units";
        let symbol = cell.contains(['%', '°', '/', '$', '€', '£', 'µ', 'μ', '²', '³', '^'])
            && cell.len() < 16;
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
    let line = header.start.1;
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
    let one_longer = |row: &Record| row.cells.len() == names.len() + 1;
    let longer = rows
        .iter()
        .filter(|row| one_longer(row) && !row.cell(names.len()).is_empty())
        .count();
    if 2 * longer > rows.len() {
        let labels: HashSet<&str> = rows.iter().map(|row| row.cell(0)).collect();
        let counts_up = rows
            .iter()
            .enumerate()
            .all(|(index, row)| row.cell(0).parse() == Ok(index + 1));
        let like_r = counts_up && names.len() > 1 || rows.iter().all(|row| row.fields[0].quoted);
        if !(like_r && rows.iter().all(one_longer) && labels.len() == rows.len()) {
            return Err(Error::data(
                format!(
                    "the header on line {line} has {}, but line {} has {}",
                    counted(names.len(), "name"),
                    rows[0].start.1,
                    counted(rows[0].cells.len(), "cell")
                ),
                "add the missing name, or pass --decimal , if the commas are decimal marks",
            ));
        }
        diagnostics
            .note("the header is one name short, so the first column is taken as R's row names");
        names.insert(0, String::new());
    }
    Ok(names)
}

/// How many of the records `below` the names belong to the header too.
pub fn further_header_rows(
    header: &Record,
    below: &[Record],
    options: &ReadOptions,
    diagnostics: &mut Diagnostics,
) -> Result<usize> {
    if let Some(rows) = options.header_rows {
        return Ok((rows - 1).min(below.len()));
    }
    let numeric = numeric_columns(below);
    let first_values = below
        .iter()
        .position(|record| record.values() > 0)
        .unwrap_or(0);
    if first_values == 0 {
        return Ok(0);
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
    let further = if begins_with_words { 1 + more } else { 0 };
    if further > MOST_FURTHER_ROWS {
        return Err(Error::data(
            format!(
                "{further} rows of words stand between the names on line {} and the numbers",
                header.start.1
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
                first.start.1
            ),
            _ => format!(
                "left out lines {} to {}, which hold units or descriptions",
                first.start.1,
                below[further - 1].start.1
            ),
        });
    }
    Ok(further)
}
