//! This module builds the tables and the finding of `simulate`.

use super::words::figure;
use crate::analysis::population::SamplingDistribution;
use crate::diagnostics::counted;
use crate::expr::NamedColumns;
use crate::report::{Audience, Cells, Row, Table, histogram_glyphs};

pub fn table_of(columns: NamedColumns) -> Table {
    columns
        .names
        .all()
        .iter()
        .zip(columns.values)
        .fold(Table::new("data"), |table, (name, values)| {
            table.with(name, Cells::Numbers(values))
        })
}

/// Tabulates each statistic's sampling distribution. `rows` is the size of each drawn data set.
pub fn summary(results: &[SamplingDistribution], rows: usize) -> Table {
    let row = |result: &SamplingDistribution| {
        Row::default()
            .with("statistic", result.statistic.as_str())
            .with("n", rows)
            .with("mean", result.mean)
            .with("se", result.se)
            .with("replicates", result.values.len())
            .with("failed", result.failed)
            .with("", histogram_glyphs(&result.values))
    };
    Table::of_rows("summary", results.iter().map(row))
        .for_audience(Audience::Detail, &["replicates", "failed"])
        .for_audience(Audience::Overview, &[""])
}

pub fn replicates(results: &[SamplingDistribution]) -> Table {
    let numbers = Cells::Ordinals((1..=results[0].values.len() as u32).collect());
    results.iter().fold(
        Table::new("replicates").with("replicate", numbers),
        |table, result| {
            table.with(
                &result.statistic,
                Cells::Numbers(result.values.clone().into()),
            )
        },
    )
}

pub fn finding(result: &SamplingDistribution, rows: usize) -> String {
    format!(
        "On {}, {} averages {}, with a true standard error of {}.",
        counted(rows, "row"),
        result.statistic,
        figure(result.mean),
        figure(result.se)
    )
}
