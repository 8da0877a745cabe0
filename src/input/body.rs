//! Every format hands over its columns in this form, before they are given a type.

use super::cell::DecimalMark;
use crate::error::{Error, Result};
use crate::limits;

/// A column is asked for in one of these modes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    /// The cells should be plain numbers with this decimal mark, or whole numbers if there is none.
    Numbers(Option<DecimalMark>),
    Text,
}

pub enum Cells {
    /// A missing cell is NaN.
    Numbers(Vec<f64>),
    /// Each row's code is an index into the distinct cells, which stand in order of appearance.
    Text {
        codes: Vec<u32>,
        distinct: Vec<String>,
    },
    /// Numbers were asked for and some cell is not a plain one, so the column must be read again as text.
    Irregular,
    /// The column cannot be read, which matters only if it is used.
    Unreadable(Error),
}

/// The body of a table holds the columns that one pass over its rows has read.
pub struct Body {
    pub columns: Vec<Cells>,
    /// Each row begins on this line of the file.
    pub lines: Vec<u32>,
    /// These lines have fewer cells than the header.
    pub short_lines: Vec<u32>,
}

/// Refuses more rows than the limit, or more cells than fit in memory.
pub fn require_room(rows: usize, columns: usize) -> Result<()> {
    if rows > limits::ROWS {
        return Err(Error::data(
            format!(
                "the file has more than {} rows, which is the limit",
                limits::ROWS
            ),
            "use a sample of them",
        ));
    }
    limits::require_memory(
        rows as f64 * columns as f64,
        "reading the file",
        "name fewer columns with -x, or use fewer rows",
    )
}

/// Refuses a file with more columns than the limit.
pub fn require_width(columns: usize) -> Result<()> {
    if columns <= limits::COLUMNS {
        return Ok(());
    }
    Err(Error::data(
        format!(
            "the file has {columns} columns, and the limit is {}",
            limits::COLUMNS
        ),
        "keep only the columns that you need",
    ))
}

/// Cuts `values` into consecutive parts of the given lengths, for threads to fill.
pub fn parts<'a, T>(
    mut values: &'a mut [T],
    lengths: &[usize],
) -> impl Iterator<Item = &'a mut [T]> {
    lengths.iter().map(move |&length| {
        values
            .split_off_mut(..length)
            .expect("the lengths add up to the whole")
    })
}
