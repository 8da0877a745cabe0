//! Shuffling rows that belong together gives a wrong answer, so signs of that stop a run.

use super::defaults::words;
use super::panel;
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::{Column, Frame, Reading, truth_value};
use crate::rows::without_nan;

/// Columns with these names usually identify a sampling unit.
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

/// Columns with these names usually hold times.
const TIMES: [&str; 15] = [
    "year",
    "yr",
    "quarter",
    "month",
    "week",
    "wk",
    "day",
    "hour",
    "minute",
    "time",
    "date",
    "datetime",
    "timestamp",
    "timestep",
    "period",
];
/// Fewer rows than this may well be in order by chance.
const SHORTEST_SERIES: usize = 6;

/// Whether a column's name suggests that it identifies a sampling unit, such as a patient.
fn names_a_unit(name: &str) -> bool {
    let is_unit = |word: &str| {
        UNITS.contains(&word.strip_suffix("id").unwrap_or(word)) || word == "individual"
    };
    match words(name).iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [only] => only == "id" || is_unit(only),
        [
            unit,
            "id" | "no" | "nr" | "num" | "number" | "code" | "name",
        ]
        | ["id", unit]
            if is_unit(unit) =>
        {
            true
        }
        [.., unit, "id"] => {
            is_unit(unit)
                || [
                    "student", "employee", "member", "account", "family", "session", "device",
                    "player", "cluster", "site",
                ]
                .contains(&unit)
        }
        _ => false,
    }
}

/// Whether a name says that its column tells when a row was measured, as `year`, `week_no` and `FiscalYear` do.
fn names_a_time(name: &str) -> bool {
    match words(name).iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [only] => only == "t" || TIMES.contains(&only),
        [first, last] => {
            TIMES.contains(&first) || ["year", "month", "week", "date", "timestamp"].contains(&last)
        }
        _ => false,
    }
}

/// How a run uses the columns that may show dependence.
#[derive(Default)]
pub struct Uses {
    /// Results are conditional on the levels of the `--by` column and of `factor()` columns, so their values may
    /// repeat.
    pub categories: Vec<usize>,
    /// These are the columns that `-x` names. The text columns among them count as categories too.
    pub features: Vec<usize>,
    /// These columns are predicted or summarised. A sorted response, such as a duration, does not indicate a time
    /// series.
    pub responses: Vec<usize>,
}

impl Uses {
    fn is_category(&self, frame: &mut Frame, column: usize) -> bool {
        let is_text =
            |frame: &mut Frame| matches!(frame.peek(column, Reading::Typed), Ok(Column::Levels(_)));
        self.categories.contains(&column)
            || (self.features.contains(&column) || self.responses.contains(&column))
                && !frame.source().starts_with_date(column)
                && is_text(frame)
    }
}

/// Returns an error if some column suggests that the rows are dependent.
pub fn refuse_dependent_rows(frame: &mut Frame, uses: &Uses) -> Result<()> {
    let columns = 0..frame.names().all().len();
    let units: Vec<usize> = columns
        .clone()
        .filter(|&column| has_repeated_units(frame, column))
        .collect();
    let has_unit_as_category = units.iter().any(|&column| uses.is_category(frame, column));
    if let Some(&unit) = units.first().filter(|_| !has_unit_as_category) {
        let name = quoted(frame.name(unit));
        return refusal(
            format!("values repeat in column {name}, so the rows look dependent"),
            format!("--group {name} to keep such rows together"),
        );
    }
    for column in columns {
        let order = if frame.source().starts_with_date(column) && frame.is_sorted_by_date(column) {
            "are sorted by the dates"
        } else if names_a_time(frame.name(column))
            && !uses.responses.contains(&column)
            && is_strictly_monotone(frame, column)
        {
            "follow the times"
        } else {
            continue;
        };
        let name = quoted(frame.name(column));
        return refusal(
            format!("the rows {order} in column {name}, so they look like a time series"),
            format!("--time {name} to respect their order"),
        );
    }
    let is_time = |frame: &Frame, column: usize| {
        names_a_time(frame.name(column)) || frame.source().starts_with_date(column)
    };
    let mut panels = if has_unit_as_category {
        Vec::new()
    } else {
        panel::find(frame, &uses.responses)?
    };
    panels.sort_by_key(|panel| (is_time(frame, panel.unit), !is_time(frame, panel.occasion)));
    let is_settled = panels
        .iter()
        .any(|panel| !is_time(frame, panel.unit) && uses.is_category(frame, panel.unit));
    let Some(panel) = panels.first().filter(|_| !is_settled) else {
        return Ok(());
    };
    let [unit, occasion] = [panel.unit, panel.occasion].map(|column| quoted(frame.name(column)));
    if is_time(frame, panel.unit) && is_time(frame, panel.occasion) {
        return refusal(
            format!("columns {unit} and {occasion} date the rows, so they look like a time series"),
            "--time with a column that orders them".into(),
        );
    }
    refusal(
        format!(
            "each {unit} is seen once for each {occasion}, so the rows look like repeated measures"
        ),
        format!("--group {unit} to keep such rows together"),
    )
}

/// Whether a column is named like a unit, and some unit has several rows.
fn has_repeated_units(frame: &mut Frame, column: usize) -> bool {
    let is_measurement = |level: &String| {
        truth_value(level).is_some()
            || level == "0"
            || level == "1"
            || level.contains('.') && level.parse::<f64>().is_ok()
    };
    names_a_unit(frame.name(column))
        && !frame.has_unique_text(column)
        && matches!(frame.peek(column, Reading::Text), Ok(Column::Levels(factor))
            if factor.levels.len() > 1
                && factor.counts().iter().any(|&count| count > 1)
                && !factor.levels.iter().all(is_measurement))
}

/// Whether a column's numbers rise from each row to the next, or fall as in a file with the newest row first.
fn is_strictly_monotone(frame: &mut Frame, column: usize) -> bool {
    let Ok(Column::Numbers(values)) = frame.peek(column, Reading::Typed) else {
        return false;
    };
    let times = without_nan(&values);
    times.len() >= SHORTEST_SERIES
        && (times.is_sorted_by(|a, b| a < b) || times.is_sorted_by(|a, b| a > b))
}

/// Makes the error for a `sign` of dependence, which suggests the option in `remedy`.
fn refusal(sign: String, remedy: String) -> Result<()> {
    Err(Error::data(
        format!("{sign}, and shuffling them would flatter the result"),
        format!("pass {remedy}, or --independent to go on"),
    ))
}
