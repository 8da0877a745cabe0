//! Selects the rows that a run uses, by `--where` and by the policy for missing cells.

use crate::diagnostics::{Warning, listed, quoted};
use crate::error::{Error, Result};
use crate::expr::{Expr, evaluate};
use crate::input::{Frame, Reading};
use crate::named::named_enum;

named_enum! {
    /// What happens to a row that lacks a used cell.
    #[derive(Default)]
    pub enum Missing {
        /// Leave out rows that lack a used cell.
        #[default]
        Drop = "drop",
        /// Stop at the first.
        Error = "error",
        /// Fill features with the training rows' median or commonest level.
        Impute = "impute",
    }
}

pub fn keep_where(frame: &mut Frame, condition: &Expr, missing: Missing) -> Result<()> {
    let values = evaluate(condition, frame)?;
    let shown = quoted(&condition.to_string());
    if let Some(first) = values.iter().position(|value| value.is_nan()) {
        if missing == Missing::Error {
            return Err(Error::data(
                format!(
                    "line {}: --where {shown} needs a missing cell",
                    frame.line(first)
                ),
                "fill it in, or pass --missing drop",
            ));
        }
        let count = values.iter().filter(|value| value.is_nan()).count();
        frame.diagnostics.warn(Warning::UndefinedCondition {
            rows: count,
            condition: condition.to_string(),
        });
    }
    frame.filter(
        &values
            .iter()
            .map(|value| value.abs() > 0.0)
            .collect::<Vec<_>>(),
    );
    match frame.height() {
        0 => Err(Error::data(
            format!("no rows satisfy --where {shown}"),
            "loosen the condition",
        )),
        _ => Ok(()),
    }
}

/// Whether each row has all of `columns`.
pub fn rows_with(frame: &mut Frame, columns: &[(usize, Reading)]) -> Result<Vec<bool>> {
    let mut complete = vec![true; frame.height()];
    for &(column, reading) in columns {
        if frame.missing_count(column, reading)? > 0 {
            for (complete, present) in complete.iter_mut().zip(frame.present(column, reading)?) {
                *complete &= present;
            }
        }
    }
    Ok(complete)
}

/// Marks the rows that have all of `columns`, or returns `None` if every row does. Incomplete rows cause a warning or
/// an error, as `missing` says.
/// `purpose` tells in the message what the rows are dropped from, and may be empty.
pub fn complete_rows(
    frame: &mut Frame,
    columns: &[(usize, Reading)],
    missing: Missing,
    purpose: &str,
) -> Result<Option<Vec<bool>>> {
    let mut complete: Option<Vec<bool>> = None;
    let mut missing_counts: Vec<(usize, usize)> = Vec::new();
    let mut hint = String::new();
    for &(column, reading) in columns {
        let count = frame.missing_count(column, reading)?;
        if count == 0 || missing_counts.contains(&(column, count)) {
            continue;
        }
        let present = frame.present(column, reading)?;
        if let Some(word) = frame
            .missing_word(column, reading)?
            .filter(|_| hint.is_empty())
        {
            hint = format!(
                "; if {0} in {1} is a level, pass --not-na {0}",
                quoted(&word),
                quoted(frame.name(column))
            );
        }
        if missing == Missing::Error {
            let line = frame.line(present.iter().position(|present| !present).unwrap_or(0));
            return Err(Error::data(
                format!(
                    "line {line}, column {}: the cell is missing",
                    quoted(frame.name(column))
                ),
                format!("fill it in, or pass --missing drop{hint}"),
            ));
        }
        for (complete, present) in complete
            .get_or_insert_with(|| present.clone())
            .iter_mut()
            .zip(present)
        {
            *complete &= present;
        }
        missing_counts.push((column, count));
    }
    if let Some(complete) = &complete {
        report_dropped(frame, complete, missing_counts, purpose, &hint)?;
    }
    Ok(complete)
}

/// Warns of the rows that are dropped, or returns an error if none is left.
/// `missing_counts` pairs each incomplete column with its number of missing cells.
fn report_dropped(
    frame: &mut Frame,
    complete: &[bool],
    mut missing_counts: Vec<(usize, usize)>,
    purpose: &str,
    hint: &str,
) -> Result<()> {
    missing_counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let by_column = listed(
        missing_counts
            .iter()
            .map(|&(column, count)| format!("{count} in {}", quoted(frame.name(column)))),
    );
    let dropped = complete.iter().filter(|complete| !**complete).count();
    if dropped == complete.len() {
        return Err(Error::data(
            format!("no rows are left{purpose}, since each has a missing cell ({by_column})"),
            format!("leave out the emptiest columns, or for a model pass --missing impute{hint}"),
        ));
    }
    frame.diagnostics.warn(Warning::DroppedRows {
        dropped,
        rows: complete.len(),
        details: format!("{purpose}: {by_column}{hint}"),
    });
    Ok(())
}

pub fn drop_incomplete(
    frame: &mut Frame,
    columns: &[(usize, Reading)],
    missing: Missing,
) -> Result<()> {
    if let Some(complete) = complete_rows(frame, columns, missing, "")? {
        frame.filter(&complete);
    }
    Ok(())
}
