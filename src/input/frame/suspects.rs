//! Refuses numbers that are not data: a total in the last row, a repeated header, and a marker for missing cells.

use super::{Column, Frame};
use crate::diagnostics::{counted, quoted};
use crate::error::{Error, Result};
use crate::input::{Reading, markers};

/// A total may differ from the sum of its column by this share, through rounding.
const TOTAL_TOLERANCE: f64 = 1e-3;

impl Frame {
    /// Refuses a last row that is labelled like a total, if it holds the sum of this column.
    pub(super) fn refuse_total(&self, column: usize, numbers: &[f64]) -> Result<()> {
        if let Some(table) = self.source.csv()
            && let Some(label) = &table.footer.doubtful_total
            && let [rest @ .., last] = numbers
            && rest.len() > 1
            && (rest.iter().filter(|value| !value.is_nan()).sum::<f64>() - last).abs()
                < TOTAL_TOLERANCE * last.abs()
        {
            return Err(Error::data(
                format!(
                    "line {} is labelled {} and holds the total of column {}",
                    self.file_lines[rest.len()],
                    quoted(label),
                    quoted(self.name(column))
                ),
                "delete the row, or label it 'Total' to have it left out",
            ));
        }
        Ok(())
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
        for ((column, values), marker) in numeric.iter().zip(suspects) {
            let Some(marker) = marker.filter(|marker| !is_kept(marker)) else {
                continue;
            };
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
                    "pass --na {marker} if it means missing, or --not-na {marker} if it is a real value"
                ),
            ));
        }
        Ok(())
    }
}
