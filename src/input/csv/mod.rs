//! Reads delimited text: finds the table among titles and footnotes, and cuts its rows into cells.

mod chunk;
mod dialect;
mod footer;
mod header;
mod layout;
mod rows;
mod sample;
mod scan;
mod structure;
mod text;

use std::borrow::Cow;

use super::ReadOptions;
use crate::diagnostics::Diagnostics;
use crate::error::Result;
pub use dialect::{Dialect, can_delimit};
use footer::Footer;
use layout::Layout;
use sample::Record;
use scan::Scanner;
pub use text::Text;

pub struct CsvTable {
    pub options: ReadOptions,
    pub layout: Layout,
    pub footer: Footer,
    text: Text,
}

impl CsvTable {
    pub fn find(text: Text, options: ReadOptions, diagnostics: &mut Diagnostics) -> Result<Self> {
        let layout = Layout::find(&text, &options, diagnostics)?;
        let footer = Footer::find(&text, &layout, diagnostics);
        Ok(Self {
            options,
            layout,
            footer,
            text,
        })
    }

    /// Returns a scanner that stands at the first row, and whose text ends with the last row.
    fn scanner(&self) -> Scanner<'_> {
        Scanner {
            text: &self.text[..self.footer.start],
            position: self.layout.body.position,
            line: self.layout.body.line,
            delimiter: self.layout.delimiter,
        }
    }

    /// Tells whether at least half of the first row's cells are words, as in a further row of the header.
    pub fn starts_with_words(&self) -> bool {
        Record::next(&mut self.scanner()).is_some_and(|row| 2 * row.values() <= row.filled())
    }

    /// Returns the position at which each row begins, and the number of blank lines above the last row.
    pub fn row_starts(&self) -> Result<(Vec<usize>, usize)> {
        let mut scanner = self.scanner();
        let (mut starts, mut skipped, mut blank_rows) = (Vec::new(), 0, 0);
        while !scanner.at_end() {
            if scanner.skip_blank_record() {
                skipped += 1;
                continue;
            }
            blank_rows = skipped;
            starts.push(scanner.position);
            let start = scanner.clone();
            if memchr::memchr(b'"', scanner.skip_line()).is_some() {
                scanner = start;
                scanner.record()?;
            }
        }
        Ok((starts, blank_rows))
    }

    /// Returns the cells, as they were typed, of the row that begins at one of the [`Self::row_starts`].
    pub fn cells_at(&self, position: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let mut scanner = Scanner {
            position,
            ..self.scanner()
        };
        let mut goes_on = true;
        std::iter::from_fn(move || {
            goes_on.then(|| {
                let field;
                (field, goes_on) = scanner.field().expect("indexing scanned every quoted row");
                field.raw()
            })
        })
    }
}
