//! Gives a file's rows as they were typed, for passing on unchanged.

use std::borrow::Cow;
use std::sync::Arc;

use super::Dialect;
use super::columnar::SpelledCells;
use super::source::{Source, Table};
use crate::error::Result;

pub struct RawRows {
    source: Arc<Source>,
    /// In CSV text, each row begins at this position.
    starts: Vec<usize>,
    /// A columnar table has no text, so its columns are spelled out instead.
    columns: Vec<SpelledCells>,
    /// This many blank lines were skipped above the last row.
    pub blank_rows: usize,
}

impl RawRows {
    pub(super) fn index(source: Arc<Source>) -> Result<Self> {
        let ((starts, blank_rows), columns) = match &source.table {
            Table::Csv(table) => (table.row_starts()?, Vec::new()),
            Table::Columnar(table) => ((Vec::new(), 0), table.spelled()?),
        };
        Ok(Self {
            source,
            starts,
            columns,
            blank_rows,
        })
    }

    pub fn names(&self) -> &[String] {
        self.source.names.all()
    }

    pub fn dialect(&self) -> Dialect {
        self.source.dialect()
    }

    /// Returns one cell for each name. The file's rows are counted from 0.
    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let mut typed = self
            .source
            .csv()
            .map(|table| table.cells_at(self.starts[row]));
        (0..self.names().len()).map(move |column| match &mut typed {
            Some(cells) => cells.next().unwrap_or_default(),
            None => self.columns[column].get(row).into(),
        })
    }
}
