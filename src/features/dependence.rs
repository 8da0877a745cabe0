//! Shuffling rows that belong together gives a wrong answer, so signs of that stop a run.

use super::defaults::words;
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::{Column, Frame, Reading};

const UNITS: [&str; 14] = [
    "subject",
    "subj",
    "patient",
    "participant",
    "person",
    "individual",
    "respondent",
    "user",
    "customer",
    "client",
    "household",
    "animal",
    "mouse",
    "donor",
];

/// Whether a name says that its column tells whose row it is.
fn names_a_unit(name: &str) -> bool {
    let is_unit = |word: &str| UNITS.contains(&word.strip_suffix("id").unwrap_or(word)) || word == "individual";
    match words(name).iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [only] => only == "id" || is_unit(only),
        [unit, "id" | "no" | "nr" | "num" | "number" | "code" | "name"] | ["id", unit] if is_unit(unit) => true,
        [.., unit, "id"] => {
            is_unit(unit)
                || [
                    "student", "employee", "member", "account", "family", "session", "device", "player", "cluster",
                    "site",
                ]
                .contains(&unit)
        }
        _ => false,
    }
}

/// Refuses if a column outside `named` shows that the rows are dependent.
pub fn refuse_dependent_rows(frame: &mut Frame, named: &[usize]) -> Result<()> {
    let mut unnamed = vec![true; frame.names().all().len()];
    named.iter().for_each(|&column| unnamed[column] = false);
    for column in (0..unnamed.len()).filter(|&column| unnamed[column]) {
        let name = quoted(frame.name(column));
        if names_a_unit(frame.name(column))
            && let Ok(Column::Levels(factor)) = frame.peek(column, Reading::Text)
            && factor.levels.len() > 1
            && factor.counts().iter().any(|&count| count > 1)
            && !factor.levels.iter().all(|level| {
                crate::input::truth_value(level).is_some()
                    || level == "0"
                    || level == "1"
                    || level.contains('.') && level.parse::<f64>().is_ok()
            })
        {
            return Err(Error::data(
                format!(
                    "values repeat in column {name}, so the rows look dependent, and shuffling them would flatter the result"
                ),
                format!("pass --group {name} to keep such rows together, or --independent to go on"),
            ));
        }
        if frame.source().starts_with_date(column) && frame.is_sorted_by_date(column) {
            return Err(Error::data(
                format!(
                    "the rows are sorted by the dates in column {name}, so they look like a time series, and shuffling them would flatter the result"
                ),
                format!("pass --time {name} to respect their order, or --independent to go on"),
            ));
        }
    }
    Ok(())
}
