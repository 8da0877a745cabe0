//! The only place that reads a user's file: its dialect, its cells and their types.
//!
//! [`Source`] finds the table in the text. [`Frame`] reads the columns that a run asks for.

mod body;
mod cell;
mod date;
mod footer;
mod frame;
mod layout;
mod names;
mod scan;
mod source;
mod text;
mod typing;

pub use cell::{DecimalMark, truth_value};
pub use date::{is_date, iso_days};
pub use frame::{Column, Frame};
pub use layout::can_delimit;
pub use names::{Names, folded};
pub use source::{RawRows, Source};

/// What the user has settled about a file. All else is worked out from the file.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    pub delimiter: Option<u8>,
    pub decimal: Option<DecimalMark>,
    pub skip_rows: Option<usize>,
    pub no_header: bool,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    /// Further spellings of a missing cell.
    pub missing_tokens: Vec<String>,
    pub date_format: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reading {
    /// Numbers or levels, by all the column's cells.
    Typed,
    /// Levels, spelled exactly: `007` is not `7`.
    Text,
}
