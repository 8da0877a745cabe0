//! This module lets a table copy the cells of a user's file unchanged.

use crate::input::{DecimalMark, RawRows};
use crate::report::{Echo, Marks};

impl Echo for RawRows {
    fn names(&self) -> &[String] {
        RawRows::names(self)
    }

    fn visit_cells(&self, row: usize, visit: &mut dyn FnMut(&str)) {
        for cell in self.cells(row) {
            visit(&cell);
        }
    }

    fn marks(&self) -> Marks {
        let dialect = self.dialect();
        Marks {
            delimiter: dialect.delimiter,
            has_decimal_comma: dialect.decimal == DecimalMark::Comma,
        }
    }
}
