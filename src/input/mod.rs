//! The only place that reads a user's file: its dialect, its cells and their types.
//!
//! [`Source`] finds the table in the text. [`Frame`] reads the columns that a run asks for.

mod body;
mod cell;
mod date;
mod dialect;
mod footer;
mod frame;
mod header;
mod layout;
mod markers;
mod names;
mod sample;
mod scan;
mod source;
mod structure;
mod text;
mod typing;

pub use cell::{DecimalMark, truth_value};
pub use date::iso_days;
pub use dialect::{Dialect, can_delimit};
pub use frame::{Column, Frame};
pub use names::{Names, folded};
pub use source::{RawRows, Source};

/// What the user has settled about a file. All else is worked out from the file.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub delimiter: Option<u8>,
    pub decimal: Option<DecimalMark>,
    pub skip_rows: Option<usize>,
    pub header_rows: Option<usize>,
    pub no_header: bool,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// Further spellings of a missing cell.
    pub missing_tokens: Vec<String>,
    /// Values that are kept, although they look like missing cells.
    pub kept_tokens: Vec<String>,
    pub date_format: Option<String>,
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
    /// Numbers or levels, by all the column's cells.
    Typed,
    /// Levels, spelled exactly: `007` is not `7`.
    Text,
}
