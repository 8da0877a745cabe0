//! Finds faults in the shape of a file that would otherwise pass as data: a second table, and rows inside a quoted cell.

use super::CsvTable;
use super::sample::{Record, is_number};
use crate::error::{Error, Result};
use crate::input::guess::Guess;
use crate::input::names::folded;

/// This many rows under a line of names are a table, even if each has only one number.
const ROWS_OF_ANY_TABLE: usize = 8;
/// This many rows under a line of names are a table if each has several numbers.
const ROWS_OF_NUMERIC_TABLE: usize = 3;
/// A quoted cell without numbers must span more lines than this to be taken for rows.
const MOST_LINES_OF_TEXT: usize = 3;

fn second_table(line: usize) -> Error {
    Error::data(
        format!("a second table begins on line {line}"),
        format!(
            "put each table in a file of its own, or pass --skip-rows {} to read from there on",
            line - 1
        ),
    )
}

/// Refuses if the lines above a header hold a table themselves. A few lines of `name,value` are only a preamble.
pub fn refuse_table_above(above: &[Record], header: &Record) -> Result<()> {
    for (index, names) in above
        .iter()
        .enumerate()
        .filter(|(_, record)| record.values() == 0 && record.filled() > 1)
    {
        let is_row = |row: &&Record| {
            row.filled() == names.filled()
                && row.values() > 0
                && !row.after_blank
                && !row.is_comment()
        };
        let rows: Vec<&Record> = above[index + 1..].iter().take_while(is_row).collect();
        if rows.len() >= ROWS_OF_ANY_TABLE
            || rows.len() >= ROWS_OF_NUMERIC_TABLE && rows.iter().all(|row| row.values() > 1)
        {
            return Err(second_table(header.start.line));
        }
    }
    Ok(())
}

/// Refuses if a table among these records is followed by another header.
pub fn refuse_later_header(records: &[Record]) -> Result<()> {
    for (index, record) in records.iter().enumerate().skip(1) {
        if record.values() == 0 && record.filled() > 1 {
            refuse_table_above(&records[..index], record)?;
        }
    }
    Ok(())
}

impl CsvTable {
    /// Refuses if the header comes again among the rows, or a title or a blank line is followed by another header. It scans
    /// every row, so it is called only where something is already amiss.
    pub fn refuse_second_table(&self) -> Result<()> {
        let names = &self.layout.names;
        let mut scanner = self.scanner();
        let (mut previous, mut current) = (None::<Record>, Record::next(&mut scanner));
        while let Some(record) = current {
            let next = Record::next(&mut scanner);
            let title = previous
                .filter(|above| names.len() > 1 && above.filled() == 1 && above.values() == 0);
            let repeats_names = || {
                names
                    .iter()
                    .enumerate()
                    .all(|(column, name)| folded(record.cell(column)) == folded(name))
            };
            let words_above_numbers = |row: &Record| {
                let is_word = |cell: &str| !self.options.is_missing(cell);
                (0..row.cells.len())
                    .filter(|&column| is_word(record.cell(column)) && is_number(row.cell(column)))
                    .count()
            };
            let needed = if title.is_some() { 1 } else { 2 };
            let is_new_header = (title.is_some() || record.after_blank)
                && record.filled() > 1
                && record.values() == 0
                && next
                    .as_ref()
                    .is_some_and(|row| words_above_numbers(row) >= needed);
            if is_new_header
                || (names.len() > 1 || self.layout.guesses[0].numeric) && repeats_names()
            {
                return Err(second_table(
                    title.map_or(record.start.line, |title| title.start.line),
                ));
            }
            (previous, current) = (Some(record), next);
        }
        Ok(())
    }

    /// Tells whether a quoted cell of this column is really several rows, between two stray quotes.
    pub(super) fn swallows_rows(&self, cell: &[u8], column: usize) -> bool {
        let (text, guesses) = (String::from_utf8_lossy(cell), &self.layout.guesses);
        let lines: Vec<&str> = text
            .split(['\n', '\r'])
            .filter(|line| !line.is_empty())
            .collect();
        let mut numbers = 0;
        let mut is_row = |(index, line): (usize, &&str)| {
            let first = if index == 0 { column } else { 0 };
            let cells: Vec<&str> = line
                .split(char::from(self.layout.delimiter))
                .map(str::trim)
                .collect();
            let fits = |(cell, guess): (&&str, &Guess)| {
                numbers += usize::from(guess.numeric && is_number(cell));
                !guess.numeric || is_number(cell) || self.options.is_missing(cell)
            };
            // The closing quote may stand in any column, so the last line may be short.
            (first + cells.len() == guesses.len() || index + 1 == lines.len())
                && cells.iter().zip(&guesses[first..]).all(fits)
        };
        guesses.len() > 1
            && lines.len() > 1
            && lines.iter().enumerate().all(&mut is_row)
            && (numbers > 0 || lines.len() > MOST_LINES_OF_TEXT)
    }
}
