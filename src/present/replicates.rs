//! This module builds the table of a statistic's values on each resample or shuffle.

use crate::report::{Cells, Table};

/// Makes a column of each named series. Short series are padded with undefined cells.
pub fn replicates_table<'a>(named: impl Iterator<Item = (String, &'a [f64])> + Clone) -> Table {
    let count = named
        .clone()
        .map(|(_, values)| values.len())
        .max()
        .unwrap_or(0);
    let mut table =
        Table::new("replicates").with("replicate", Cells::Ordinals((1..=count as u32).collect()));
    for (name, values) in named {
        let mut values = values.to_vec();
        values.resize(count, f64::NAN);
        table = table.with(&name, Cells::Numbers(values.into()));
    }
    table
}
