//! Turns a column of levels into numbers where its cells are truth values or dates.

use super::{Column, Frame};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::Reading;
use crate::input::body::{Cells, Mode};
use crate::input::cell::{Spelling, truth_value};
use crate::input::date::{self, CellFault, Dates};
use crate::rows::{Factor, Shared};

/// About this many levels, evenly spaced, tell whether a column holds dates.
const INSPECTED_LEVELS: usize = 50;

impl Frame {
    /// Tells whether most of a column's levels are dates. Any others are then faults, rather than making it categorical.
    pub fn holds_dates(&self, factor: &Factor) -> bool {
        let inspected = factor
            .levels
            .iter()
            .step_by(factor.levels.len() / INSPECTED_LEVELS + 1);
        2 * inspected
            .clone()
            .filter(|level| self.source.options.is_date(level))
            .count()
            > inspected.count()
    }

    /// Returns the column as numbers. Truth values are 1 and 0, and dates are days since 1970.
    pub fn numbers(&mut self, column: usize) -> Result<Shared<f64>> {
        let factor = match self.column(column, Reading::Typed)? {
            Column::Numbers(values) => return Ok(values),
            Column::Levels(factor) => factor,
        };
        let truths: Option<Vec<f64>> = factor
            .levels
            .iter()
            .map(|level| truth_value(level).map(f64::from))
            .collect();
        let values = match truths {
            Some(truths) => Ok(truths),
            None if self.holds_dates(&factor) => return self.as_dates(column, &factor, false),
            None => Err(CellFault {
                cell: factor
                    .levels
                    .iter()
                    .position(|level| truth_value(level).is_none())
                    .unwrap_or(0),
                problem: "is text, where a number is needed".into(),
                remedy: "use a column of numbers, or compare this one with a value, as in name == 'text'",
            }),
        };
        self.by_level(column, &factor, values)
    }

    /// Returns the column as days since 1970.
    pub fn dates(&mut self, column: usize) -> Result<Shared<f64>> {
        let factor = self.factor(column)?;
        self.as_dates(column, &factor, false)
    }

    /// Returns numbers that put the rows in order of time.
    pub fn times(&mut self, column: usize) -> Result<Shared<f64>> {
        match self.column(column, self.source.time_reading())? {
            Column::Numbers(values) => match date::format_of_numbers(&values) {
                Some(format) => Err(Error::data(
                    format!(
                        "column {} seems to hold dates that end with the year, which as numbers are out of order",
                        quoted(self.name(column))
                    ),
                    format!("give their format, such as --date-format '{format}'"),
                )),
                None => Ok(values),
            },
            Column::Levels(factor) => self.as_dates(column, &factor, true),
        }
    }

    fn as_dates(
        &mut self,
        column: usize,
        factor: &Factor,
        order_only: bool,
    ) -> Result<Shared<f64>> {
        if factor.levels.is_empty() {
            return self.by_level(column, factor, Ok(Vec::new()));
        }
        let dates = self.settled_dates(column, &factor.levels, order_only);
        let name = quoted(self.name(column));
        if let Some((first, last)) = dates.as_ref().ok().and_then(|dates| dates.short_years) {
            self.diagnostics.note(format!(
                "the two-digit years in column {name} are read as {first} to {last}"
            ));
        }
        if dates.as_ref().is_ok_and(|dates| dates.lacks_year) {
            self.diagnostics.note(format!(
                "the dates in column {name} have no year, and are taken to lie in one calendar year"
            ));
        }
        if !order_only && dates.as_ref().is_ok_and(|dates| dates.is_clock) {
            self.diagnostics.note(format!(
                "the times in column {name} are read as shares of a day, so 12:00 is 0.5"
            ));
        }
        self.by_level(column, factor, dates.map(|dates| dates.days))
    }

    /// Reads cells as dates. The learning file's cells settle the centuries, and a format that these leave open.
    fn settled_dates(
        &self,
        column: usize,
        cells: &[String],
        order_only: bool,
    ) -> std::result::Result<Dates, CellFault> {
        let settle = |cells: &[String]| {
            date::settled(
                cells,
                self.source.options.date_format.as_deref(),
                order_only,
            )
        };
        let own = settle(cells);
        let is_settled = !order_only && own.as_ref().is_ok_and(|dates| dates.short_years.is_none());
        let learned = self
            .source
            .precedent(column)
            .and_then(|precedent| precedent.levels.as_deref());
        let Some(Ok(mut both)) = learned
            .filter(|_| !is_settled)
            .map(|learned| settle(&[cells, learned].concat()))
        else {
            return own;
        };
        both.days.truncate(cells.len());
        Ok(both)
    }

    /// Tells whether most of the column's cells differ and none is a number, whatever their encoding.
    pub fn is_free_text(&self, column: usize) -> bool {
        let Ok(body) = self.source.read(&[(column, Mode::Text)]) else {
            return false;
        };
        let Cells::Text { codes, distinct } = &body.columns[0] else {
            return false;
        };
        2 * distinct.len() > codes.len() && distinct.iter().all(|cell| Spelling::of(cell).is_none())
    }

    /// Tells whether the rows run forwards or backwards in time, on any reading of the column as dates.
    pub fn is_sorted_by_date(&mut self, column: usize) -> bool {
        let Ok(Column::Levels(factor)) = self.peek(column, Reading::Typed) else {
            return false;
        };
        let is_sorted = |days: &Vec<f64>| {
            let times = || {
                factor
                    .codes
                    .iter()
                    .filter_map(|&code| days.get(code as usize))
            };
            times().is_sorted() || times().rev().is_sorted()
        };
        factor.levels.len() > 2
            && date::readings(&factor.levels, self.source.options.date_format.as_deref())
                .is_ok_and(|readings| readings.iter().any(|dates| is_sorted(&dates.days)))
    }

    /// Gives each row the value of its level, or turns the fault of a level into an error at its first row.
    fn by_level(
        &self,
        column: usize,
        factor: &Factor,
        values: std::result::Result<Vec<f64>, CellFault>,
    ) -> Result<Shared<f64>> {
        let values = values.map_err(|fault| {
            let row = factor
                .codes
                .iter()
                .position(|&code| code as usize == fault.cell)
                .unwrap_or(0);
            Error::data(
                format!(
                    "line {}, column {}: {} {}",
                    self.line(row),
                    quoted(self.name(column)),
                    quoted(&factor.levels[fault.cell]),
                    fault.problem
                ),
                fault.remedy,
            )
        })?;
        Ok(factor
            .codes
            .iter()
            .map(|&code| values.get(code as usize).copied().unwrap_or(f64::NAN))
            .collect())
    }
}
