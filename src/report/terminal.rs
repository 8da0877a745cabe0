//! This module writes a table for people to read, aligned and rounded.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::table::{Audience, Cell, Table};
use crate::diagnostics::{printable, rounded, shortened};

/// An overview shows about this many rows of a table at most.
const OVERVIEW_ROWS: usize = 40;
const DIGITS: usize = 4;

enum Entry {
    Blank,
    Number(f64),
    Right(String),
    Left(String),
}

impl Entry {
    fn of(cell: Cell) -> Self {
        match cell {
            Cell::Null => Self::Blank,
            Cell::Number(value) => Self::Number(value),
            Cell::Whole(value) => Self::Right(value.to_string()),
            Cell::Flag(flag) => Self::Left(if flag { "yes" } else { "no" }.into()),
            Cell::Text(text) | Cell::Verbatim(text) => {
                Self::Left(printable(&shortened(text, 60)).into_owned())
            }
        }
    }
}

/// Writes a table as text. An overview leaves out details and empty columns, and thins a long
/// table.
pub fn write_table(out: &mut dyn Write, table: &Table, is_overview: bool) -> io::Result<()> {
    let skipped = if is_overview {
        Audience::Detail
    } else {
        Audience::Overview
    };
    let height = table.height();
    let step = if is_overview && height > OVERVIEW_ROWS {
        height.div_ceil(OVERVIEW_ROWS * 2 / 3)
    } else {
        1
    };
    let rows: Vec<usize> = (0..height)
        .filter(|&row| row % step == 0 || row + 1 == height || table.marked == Some(row))
        .collect();
    let mut columns: Vec<Vec<Entry>> = Vec::new();
    table.each_name(skipped, |name| columns.push(vec![Entry::of(name)]));
    for &row in &rows {
        let mut columns = columns.iter_mut();
        table.each_cell(row, skipped, |cell| {
            columns
                .next()
                .expect("each cell has a name")
                .push(Entry::of(cell))
        });
    }
    columns.retain(|column| {
        !is_overview
            || column[1..]
                .iter()
                .any(|entry| !matches!(entry, Entry::Blank))
    });
    let columns: Vec<Vec<String>> = columns.into_iter().map(aligned).collect();
    for line in 0..=rows.len() {
        let mark = if line > 0 && table.marked == Some(rows[line - 1]) {
            "> "
        } else {
            "  "
        };
        let cells: Vec<&str> = columns.iter().map(|column| column[line].as_str()).collect();
        writeln!(out, "{mark}{}", cells.join("  ").trim_end())?;
    }
    if step > 1 {
        writeln!(
            out,
            "  ({} of {height} rows; --table {} shows all)",
            rows.len(),
            table.name
        )?;
    }
    Ok(())
}

/// Pads a column's entries to one width. Numbers of like size get the same decimals, so that they
/// line up.
fn aligned(column: Vec<Entry>) -> Vec<String> {
    let numbers = || {
        column.iter().filter_map(|entry| {
            if let Entry::Number(value) = entry {
                Some(value.abs())
            } else {
                None
            }
        })
    };
    let (least, greatest) = numbers().filter(|&size| size > 0.0).fold(
        (f64::INFINITY, 0.0),
        |(least, greatest): (f64, f64), size| (least.min(size), greatest.max(size)),
    );
    let decimals = (greatest <= 300.0 * least && least >= 1e-3 && (1e-3..1e9).contains(&greatest))
        .then(|| {
            let digits_for = |size: f64, digits: usize| {
                (digits as f64 - 1.0 - size.log10().floor()).max(0.0) as usize
            };
            let most = digits_for(greatest, DIGITS).max(digits_for(least, DIGITS - 1));
            // Round numbers, such as the spans 0.05 and 0.1, need no more decimals than they have.
            (0..most)
                .find(|&fewer| numbers().all(|size| format!("{size:.fewer$}").parse() == Ok(size)))
                .unwrap_or(most)
        });
    let is_text = column[1..]
        .iter()
        .any(|entry| matches!(entry, Entry::Left(_)));
    let text = |entry: Entry| match entry {
        Entry::Blank => String::new(),
        Entry::Number(value) => decimals.map_or_else(
            || rounded(value, DIGITS),
            |decimals| format!("{value:.decimals$}"),
        ),
        Entry::Right(text) | Entry::Left(text) => text,
    };
    let texts: Vec<String> = column.into_iter().map(text).collect();
    let width = texts.iter().map(|text| text.width()).max().unwrap_or(0);
    let pad = |text: String| {
        let room = " ".repeat(width - text.width());
        if is_text { text + &room } else { room + &text }
    };
    texts.into_iter().map(pad).collect()
}
