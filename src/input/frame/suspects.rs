//! Refuses numbers that are not data: a total, a repeated header, another unit, and a marker for missing cells.

use super::{Column, Frame};
use crate::diagnostics::{counted, quoted};
use crate::error::{Error, Result};
use crate::input::{Reading, markers};

/// A total may differ from the sum of its column by this share, through rounding.
const TOTAL_TOLERANCE: f64 = 1e-3;

impl Frame {
    /// Refuses a first or last row that is labelled like a total, if it holds the sum of this column.
    pub(super) fn refuse_total(&self, column: usize, numbers: &[f64]) -> Result<()> {
        let Some(table) = self.source.csv().filter(|_| numbers.len() > 2) else {
            return Ok(());
        };
        let last = numbers.len() - 1;
        for (label, row, others, remedy) in [
            (
                &table.footer.doubtful_total,
                last,
                &numbers[..last],
                "delete the row, or label it 'Total' to have it left out",
            ),
            (
                &table.footer.leading_total,
                0,
                &numbers[1..],
                "delete the row",
            ),
        ] {
            let sum = || others.iter().filter(|value| !value.is_nan()).sum::<f64>();
            if let Some(label) = label
                && (sum() - numbers[row]).abs() < TOTAL_TOLERANCE * numbers[row].abs()
            {
                return Err(Error::data(
                    format!(
                        "line {} is labelled {} and holds the total of column {}",
                        self.file_lines[row],
                        quoted(label),
                        quoted(self.name(column))
                    ),
                    remedy,
                ));
            }
        }
        Ok(())
    }

    /// Refuses numbers whose unit conflicts with that in the learning file. Zeros and missing cells suit any unit.
    pub(super) fn refuse_other_unit(
        &self,
        column: usize,
        numbers: &[f64],
        unit: &str,
    ) -> Result<()> {
        let learned = self
            .source
            .precedent(column)
            .and_then(|precedent| precedent.conflicting_unit(unit));
        let Some(learned) = learned.filter(|_| numbers.iter().any(|value| value.abs() > 0.0))
        else {
            return Ok(());
        };
        let [unit, learned] = [unit, learned].map(|unit| {
            if unit.is_empty() {
                "no unit".into()
            } else {
                format!("the unit {}", quoted(unit))
            }
        });
        Err(Error::data(
            format!(
                "column {} has {unit}, but {learned} in the learning file",
                quoted(self.name(column))
            ),
            "write it alike in both files",
        ))
    }

    /// A name that is a number, such as a year, would pass as data where the header comes again. A header of numbers
    /// alone cannot be told from a row.
    pub(super) fn refuse_repeated_name(&self, column: usize, numbers: &[f64]) -> Result<()> {
        let is_word = |name: &String| !name.is_empty() && name.parse::<f64>().is_err();
        match self.name(column).parse() {
            Ok(name) if numbers.contains(&name) && self.names().all().iter().any(is_word) => {
                self.refuse_second_table()
            }
            _ => Ok(()),
        }
    }

    /// Refuses a number that seems to mark missing cells in one of `columns`, among the rows in use.
    pub fn refuse_markers(&mut self, columns: &[(usize, Reading)]) -> Result<()> {
        let mut numeric = Vec::new();
        for &(column, reading) in columns {
            if let Column::Numbers(values) = self.peek(column, reading)? {
                numeric.push((column, values));
            }
        }
        let cost = self.height() * numeric.len();
        let suspects = crate::parallel::map_if_costly(cost, numeric.len(), |index| {
            markers::find(&numeric[index].1)
        });
        let is_kept = |marker: &f64| {
            self.source
                .options
                .kept_tokens
                .iter()
                .any(|token| token.parse() == Ok(*marker))
        };
        for ((column, values), mut markers) in numeric.iter().zip(suspects) {
            markers.retain(|marker| !is_kept(marker));
            let Some(&marker) = markers.first() else {
                continue;
            };
            let all = markers
                .iter()
                .map(f64::to_string)
                .collect::<Vec<_>>()
                .join(",");
            let rows: Vec<usize> = (0..values.len())
                .filter(|&row| values[row] == marker)
                .collect();
            return Err(Error::data(
                format!(
                    "line {}, column {}: {marker} stands in {} and far from all other values, as a mark for missing cells does",
                    self.line(rows[0]),
                    quoted(self.name(*column)),
                    counted(rows.len(), "row")
                ),
                format!(
                    "pass --na {all} if it means missing, or --not-na {all} if it is a real value"
                ),
            ));
        }
        Ok(())
    }
}
