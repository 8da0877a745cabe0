//! The only place that reads a user's file: its format, its cells and their types.
//!
//! [`Source`] finds the table in a CSV file, a Parquet file or a workbook. [`Frame`] reads the columns that a run asks
//! for, and gives each a type by rules that are the same for every format.

mod body;
mod cell;
mod columnar;
mod csv;
mod date;
mod decoder;
mod file;
mod frame;
mod guess;
mod markers;
mod names;
mod parquet;
mod precedent;
mod raw_rows;
mod source;
mod typing;
mod workbook;

pub use cell::{DecimalMark, truth_value};
pub use csv::{Dialect, can_delimit};
pub use date::iso_days;
pub use frame::{Column, Frame};
pub use names::{Names, folded};
pub use raw_rows::RawRows;
pub use source::Source;

/// These options hold what the user has settled about a file. All else is worked out from the file.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub delimiter: Option<u8>,
    pub decimal: Option<DecimalMark>,
    pub skip_rows: Option<usize>,
    pub header_rows: Option<usize>,
    pub no_header: bool,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// These are further spellings of a missing cell.
    pub missing_tokens: Vec<String>,
    /// These values are kept, although they look like missing cells.
    pub kept_tokens: Vec<String>,
    pub date_format: Option<String>,
    /// This sheet is read from a workbook.
    pub sheet: Option<String>,
}

impl ReadOptions {
    fn is_missing(&self, cell: &str) -> bool {
        cell::is_missing(cell, &self.missing_tokens)
            && !self
                .kept_tokens
                .iter()
                .any(|kept| kept.eq_ignore_ascii_case(cell))
    }

    fn is_date(&self, cell: &str) -> bool {
        date::is_date(cell, self.date_format.as_deref())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reading {
    /// All the column's cells decide whether it holds numbers or levels.
    Typed,
    /// The cells are levels, spelled exactly, so that `007` is not `7`.
    Text,
}
