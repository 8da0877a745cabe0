//! A file whose table has been found, but not yet read.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::footer::Footer;
use super::layout::Layout;
use super::names::Names;
use super::scan::{Field, Scanner};
use super::text::{self, Text};
use super::{DecimalMark, Dialect, ReadOptions, Reading};
use crate::diagnostics::{Diagnostics, quoted};
use crate::error::{Error, Result};
use crate::limits;

pub struct Source {
    pub names: Names,
    pub(super) options: ReadOptions,
    pub(super) layout: Layout,
    pub(super) footer: Footer,
    text: Text,
}

impl Source {
    /// Opens a file, or standard input for `None`.
    pub fn open(
        path: Option<&Path>,
        options: &ReadOptions,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let name = path.map_or("standard input".into(), |path| {
            quoted(&path.to_string_lossy())
        });
        let size = path
            .and_then(|path| path.metadata().ok())
            .map_or(0, |found| found.len());
        limits::require_memory(
            size as f64 / 8.0,
            &format!("reading {name}"),
            "use a sample of its rows",
        )?;
        let bytes =
            text::load(path).map_err(|source| Error::io(format!("read {name}"), &source))?;
        Self::from_bytes(bytes, options, diagnostics)
    }

    pub fn from_bytes(
        bytes: Vec<u8>,
        options: &ReadOptions,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let text = Text::decode(bytes, options.encoding)?;
        let layout = Layout::find(&text, options, diagnostics)?;
        let footer = Footer::find(&text, &layout, diagnostics);
        let mut names = Names::new(layout.names.clone());
        names.other_rows = layout.further_names.clone();
        Ok(Self {
            names,
            options: options.clone(),
            layout,
            footer,
            text,
        })
    }

    /// Whether the column's first cell is a date.
    pub fn starts_with_date(&self, column: usize) -> bool {
        self.layout.guesses[column].dates
    }

    /// Whether the column's first cells could label units or occasions, as free text and measurements could not.
    pub fn may_hold_labels(&self, column: usize) -> bool {
        self.layout.guesses[column].labels
    }

    /// How a column of times is read: with a date format, even digits alone are dates.
    pub fn time_reading(&self) -> Reading {
        if self.options.date_format.is_some() {
            Reading::Text
        } else {
            Reading::Typed
        }
    }

    /// A scanner at the first row, whose text ends with the last.
    pub(super) fn scanner(&self) -> Scanner<'_> {
        let (position, line) = self.layout.body;
        Scanner {
            text: &self.text[..self.footer.start],
            position,
            line,
            delimiter: self.layout.delimiter,
        }
    }
}

/// A file's rows as they were typed, for passing on unchanged.
pub struct RawRows {
    source: Arc<Source>,
    starts: Vec<usize>,
    /// How many were skipped above the last row.
    pub blank_rows: usize,
}

impl RawRows {
    pub(super) fn index(source: Arc<Source>) -> Result<Self> {
        let mut scanner = source.scanner();
        let (mut starts, mut skipped, mut blank_rows) = (Vec::new(), 0, 0);
        while !scanner.at_end() {
            if scanner.skip_blank_record() {
                skipped += 1;
            } else {
                blank_rows = skipped;
                starts.push(scanner.position);
                let start = scanner.clone();
                if memchr::memchr(b'"', scanner.skip_line()).is_some() {
                    scanner = start;
                    scanner.record()?;
                }
            }
        }
        Ok(Self {
            source,
            starts,
            blank_rows,
        })
    }

    pub fn names(&self) -> &[String] {
        self.source.names.all()
    }

    pub fn dialect(&self) -> Dialect {
        let layout = &self.source.layout;
        Dialect {
            delimiter: layout.delimiter,
            decimal: layout.decimal.unwrap_or(DecimalMark::Point),
        }
    }

    /// One cell for each name, of the file's row `row`, counted from 0.
    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let mut scanner = Scanner {
            position: self.starts[row],
            ..self.source.scanner()
        };
        let mut more = true;
        self.names().iter().map(move |_| {
            let field;
            (field, more) = if more {
                scanner.field().expect("indexing scanned every quoted row")
            } else {
                (Field::EMPTY, false)
            };
            field.raw()
        })
    }
}
