//! Chooses the columns that serve as features when the user names none.

use foldhash::HashSet;

use crate::diagnostics::{listed, quoted};
use crate::error::Result;
use crate::input::{Column, Frame, Reading};
use crate::rows::{Factor, NO_LEVEL};

/// A note lists this many columns, which is as many as [`listed`] shows in full.
const COLUMNS_PER_NOTE: usize = 12;
/// A column with at most this many levels is never taken for free text.
const FEW_LEVELS: usize = 3;
const ROW_LABELS: &str = "row labels";
const DISTINCT_TEXT: &str = "text that is mostly distinct";

/// Splits a name into lower-case words: `PassengerId` and `passenger_id` both give `passenger`, `id`.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    spaced
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Whether a column only labels the rows: it has no name, or a name like `id` and no value twice.
pub fn is_row_label(frame: &mut Frame, column: usize) -> bool {
    let name = frame.name(column);
    if name.is_empty() {
        return true;
    }
    let has_label_name = is_label_name(name);
    // R calls unnamed row numbers X when it reads them back.
    let row_numbers = ["X", "X.1", "X.2"].contains(&name) && column < 3;
    if !has_label_name && !row_numbers {
        return false;
    }
    match frame
        .peek(column, Reading::Typed)
        .or_else(|_| frame.peek(column, Reading::Text))
    {
        Ok(Column::Numbers(values)) if row_numbers => {
            values
                .iter()
                .zip(1..)
                .all(|(&value, row)| value == f64::from(row))
                && frame.names().all().len() > 2
        }
        Ok(Column::Numbers(values)) => {
            let mut seen = HashSet::default();
            values
                .iter()
                .filter(|value| !value.is_nan())
                .all(|value| value.fract() == 0.0 && seen.insert(value.to_bits()))
        }
        Ok(Column::Levels(factor)) => {
            has_label_name && factor.counts().iter().all(|&count| count == 1)
        }
        Err(_) => false,
    }
}

/// Whether a column's name suggests that it labels the rows.
fn is_label_name(name: &str) -> bool {
    let words = words(name);
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["unnamed", ..] | [.., "id" | "uuid"] | ["id", _] => true,
        [only] => {
            [
                "index",
                "idx",
                "row",
                "rowid",
                "rownames",
                "rowname",
                "rownum",
                "obs",
                "no",
                "nr",
                "key",
                "subject",
                "patient",
                "participant",
            ]
            .contains(&only)
                || name.starts_with("...")
        }
        [
            "row" | "record" | "serial" | "sample" | "case" | "obs",
            "number" | "no" | "num" | "names" | "name" | "index",
        ]
        | ["level", "0"] => true,
        _ => false,
    }
}

/// The columns that are fit to be features.
pub struct DefaultColumns(pub Vec<usize>);

impl DefaultColumns {
    /// Keeps all of `columns` except row labels, empty columns, dates and free text, which a note lists.
    ///
    /// A column is also left out if it is missing in most of the `needed` rows, since those rows would be dropped.
    pub fn among(
        frame: &mut Frame,
        columns: impl IntoIterator<Item = usize>,
        needed: &[bool],
    ) -> Result<Self> {
        let needed_rows = needed.iter().filter(|&&needed| needed).count();
        let sampled: Vec<_> = columns
            .into_iter()
            .map(|column| (column, reason_from_sample(frame, column, needed_rows)))
            .collect();
        let undecided = sampled.iter().filter(|(_, reason)| reason.is_none());
        frame.prefetch(&undecided.map(|&(column, _)| column).collect::<Vec<_>>())?;
        let (mut kept, mut left_out) = (Vec::new(), Vec::new());
        for (column, reason) in sampled {
            let reason = reason.map_or_else(|| reason_from_cells(frame, column, needed), Ok)?;
            match (reason, frame.name(column)) {
                ("", _) => kept.push(column),
                // A trailing separator makes an empty, unnamed column, which the user does not know about.
                ("empty", "") => {}
                (_, "") => left_out.push(format!("column {} (it has no name)", column + 1)),
                (_, name) => left_out.push(format!("{} ({reason})", quoted(name))),
            }
        }
        for descriptions in left_out.chunks(COLUMNS_PER_NOTE) {
            frame
                .diagnostics
                .note(format!("left out {}", listed(descriptions)));
        }
        Ok(Self(kept))
    }
}

/// Returns why a column is left out, or an empty text if it is kept.
fn reason_from_cells(frame: &mut Frame, column: usize, needed: &[bool]) -> Result<&'static str> {
    Ok(match frame.peek(column, Reading::Typed) {
        Ok(_) if frame.missing_count(column, Reading::Typed)? == frame.height() => "empty",
        Ok(_) if lacks_most(frame, column, needed)? => "mostly missing",
        _ if is_row_label(frame, column) => ROW_LABELS,
        Ok(Column::Levels(factor)) if frame.holds_dates(&factor) => "dates",
        Ok(Column::Levels(factor)) if is_mostly_distinct(&factor) => DISTINCT_TEXT,
        Ok(_) => "",
        // Free text stays unused even if its bytes cannot be decoded.
        Err(_) if frame.is_free_text(column) => DISTINCT_TEXT,
        Err(error) => return Err(error),
    })
}

/// Returns what [`reason_from_cells`] would, if that is clear without making levels of the column's text.
fn reason_from_sample(
    frame: &mut Frame,
    column: usize,
    needed_rows: usize,
) -> Option<&'static str> {
    let text = frame.distinct_text(column)?;
    if needed_rows > 0 && 2.0 * text.most_missing > needed_rows as f64 {
        None
    } else if is_label_name(frame.name(column)) {
        frame.has_unique_text(column).then_some(ROW_LABELS)
    } else {
        Some(DISTINCT_TEXT)
    }
}

fn lacks_most(frame: &mut Frame, column: usize, needed: &[bool]) -> Result<bool> {
    if frame.missing_count(column, Reading::Typed)? == 0 {
        return Ok(false);
    }
    let present = frame.present(column, Reading::Typed)?;
    let lacking = needed
        .iter()
        .zip(present)
        .filter(|&(&needed, present)| needed && !present)
        .count();
    Ok(2 * lacking > needed.iter().filter(|&&needed| needed).count())
}

fn is_mostly_distinct(factor: &Factor) -> bool {
    factor.levels.len() > FEW_LEVELS
        && 2 * factor.levels.len()
            > factor
                .codes
                .iter()
                .filter(|&&code| code != NO_LEVEL)
                .count()
}
