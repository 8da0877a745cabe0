//! A view is a table as people see it: rounded, without empty columns, and perhaps shortened.

use serde::Serialize;

use super::table::{Audience, Cell, Table};
use crate::diagnostics::{printable, rounded, shortened};

/// An overview shows about this many rows of a table at most.
const OVERVIEW_ROWS: usize = 40;
const DIGITS: usize = 4;

#[derive(Serialize)]
pub struct Column {
    /// The first cell is the column's name.
    pub cells: Vec<String>,
    pub is_text: bool,
}

#[derive(Serialize)]
pub struct View {
    pub columns: Vec<Column>,
    /// This line holds the chosen row. Line 0 is the header.
    pub marked: Option<usize>,
    /// This is the number of lines, with the header.
    pub lines: usize,
    pub caption: String,
    /// This says which rows are left out, and is empty if none are.
    pub omitted: String,
}

impl View {
    /// An overview leaves out details. No view has much more than `most_cells` cells.
    pub fn new(table: &Table, is_overview: bool, most_cells: usize) -> Self {
        let skipped = if is_overview {
            Audience::Detail
        } else {
            Audience::Overview
        };
        let mut columns: Vec<Vec<Entry>> = Vec::new();
        table.each_name(skipped, |name| columns.push(vec![Entry::of(name)]));
        let is_too_wide = columns.len() > most_cells / 2;
        columns.truncate(most_cells / 2);
        let most_rows = (most_cells / columns.len().max(1)).min(if is_overview {
            OVERVIEW_ROWS
        } else {
            usize::MAX
        });
        let rows = shown_rows(table, most_rows);
        for &row in &rows {
            let mut columns = columns.iter_mut();
            table.each_cell(row, skipped, |cell| {
                if let Some(column) = columns.next() {
                    column.push(Entry::of(cell));
                }
            });
        }
        columns.retain(|column| {
            rows.is_empty()
                || column[1..]
                    .iter()
                    .any(|entry| !matches!(entry, Entry::Blank))
        });
        let omitted = if rows.len() < table.height() || is_too_wide {
            let option = if most_cells == usize::MAX {
                ""
            } else {
                " --format csv"
            };
            format!(
                "{} of {} rows; --table {}{option} shows all",
                rows.len(),
                table.height(),
                table.name
            )
        } else {
            String::new()
        };
        Self {
            columns: columns.into_iter().map(formatted).collect(),
            marked: rows
                .iter()
                .position(|&row| table.marked == Some(row))
                .map(|index| index + 1),
            lines: rows.len() + 1,
            caption: printable(&table.caption).into_owned(),
            omitted,
        }
    }

    /// Drops the column of small pictures, which has no name and lines up only in a terminal.
    #[must_use]
    pub fn without_glyphs(mut self) -> Self {
        self.columns.pop_if(|column| column.cells[0].is_empty());
        self
    }
}

fn shown_rows(table: &Table, most: usize) -> Vec<usize> {
    let height = table.height();
    if height <= most || !table.is_curve {
        return (0..height.min(most)).collect();
    }
    let step = height.div_ceil((most * 2 / 5).max(1));
    (0..height)
        .filter(|&row| row % step == 0 || row + 1 == height || table.marked == Some(row))
        .collect()
}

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

/// Rounds a column's numbers. Those of like size get the same decimals, so that they line up.
fn formatted(column: Vec<Entry>) -> Column {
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
    Column {
        cells: column.into_iter().map(text).collect(),
        is_text,
    }
}
