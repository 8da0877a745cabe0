//! Reads a column of text as numbers, which must agree in their decimal mark and their unit.

use rayon::prelude::*;

use super::Untyped;
use crate::diagnostics::{Diagnostics, quoted};
use crate::error::{Error, Result};
use crate::input::cell::{DecimalMark, Spelling, is_botched_number};

/// A thread takes at least this many distinct cells at once.
const CELLS_PER_TASK: usize = 4096;

impl Untyped<'_> {
    /// Returns the column's numbers and their unit, or `None` if it is text.
    pub fn numbers(&self, diagnostics: &mut Diagnostics) -> Result<Option<(Vec<f64>, &str)>> {
        let (mut numbers, mut words) = (Vec::new(), Vec::new());
        for (code, spelling) in self.spellings() {
            match spelling {
                Some(spelling) => numbers.push((code, spelling)),
                None => words.push(code),
            }
        }
        if !words.is_empty() {
            // A few numbers among many words, like a car called 500, are names too.
            let counts = self.counts();
            let numeric_rows: usize = numbers.iter().map(|&(code, _)| counts[code]).sum();
            let word_rows: usize = words.iter().map(|&code| counts[code]).sum();
            if numbers.len() < words.len() && numeric_rows < word_rows {
                return Ok(None);
            }
            self.source.refuse_second_table()?;
            return Err(self.word_among_numbers(&words, &numbers));
        }
        let mark = self.decimal_mark(&numbers)?;
        let unit = self.common_unit(&numbers, mark, diagnostics)?;
        if let Some(&(code, spelling)) =
            numbers.iter().find(|(_, spelling)| spelling.is_abbreviated)
        {
            diagnostics.note(format!(
                "in column {}, {} is read as {}; use the column in factor() if it holds labels",
                self.name(),
                quoted(&self.distinct[code]),
                spelling.value(mark).unwrap_or_default()
            ));
        }
        let mut values = vec![f64::NAN; self.distinct.len()];
        for &(code, spelling) in &numbers {
            values[code] = self.finite_value(code, spelling, mark)?;
        }
        let values = self.codes.iter().map(|&code| values[code as usize]);
        Ok(Some((values.collect(), unit)))
    }

    /// Returns the code of each distinct cell that is not missing, in order, with its spelling if it is a number.
    fn spellings(&self) -> Vec<(usize, Option<Spelling<'_>>)> {
        let mut spellings: Vec<(usize, Option<Spelling>)> = (0..self.distinct.len())
            .into_par_iter()
            .with_min_len(CELLS_PER_TASK)
            .filter(|&code| !self.is_missing(code))
            .map(|code| (code, Spelling::of(&self.distinct[code])))
            .collect();
        // Among labels such as 1A and 2A, 1B is not a billion.
        let is_label = |&(code, spelling): &(usize, Option<Spelling>)| {
            spelling.is_none() && self.distinct[code].starts_with(|c: char| c.is_ascii_digit())
        };
        if spellings.iter().any(is_label) {
            for (_, spelling) in &mut spellings {
                spelling.take_if(|spelling| spelling.is_abbreviated);
            }
        }
        spellings
    }

    /// Makes the error for the first of `words`. If all of them stand above the numbers, they may belong to the header.
    fn word_among_numbers(&self, words: &[usize], numbers: &[(usize, Spelling)]) -> Error {
        let first_word = &self.distinct[words[0]];
        let is_word = |&code: &u32| words.binary_search(&(code as usize)).is_ok();
        let last_word_row = self.codes.iter().rposition(is_word).unwrap_or(0);
        let words_come_first = numbers
            .iter()
            .all(|&(code, _)| code > self.codes[last_word_row] as usize);
        let remedy = match self.source.csv() {
            Some(table)
                if words_come_first
                    && table.starts_with_words()
                    && !is_botched_number(first_word) =>
            {
                let rows = 2 + table.layout.further_rows.len() + last_word_row;
                format!(
                    "pass --header-rows {rows} if that line belongs to the header, or else correct the cell"
                )
            }
            _ => format!(
                "correct it, pass --na {} if it means missing, use the column in factor() if it holds categories, or --exclude it",
                quoted(first_word)
            ),
        };
        self.fault(
            words[0],
            "is not a number, as other cells of the column are",
            remedy,
        )
    }

    fn finite_value(&self, code: usize, spelling: Spelling, mark: DecimalMark) -> Result<f64> {
        match spelling.value(mark) {
            Some(value) if value.is_finite() => Ok(value),
            Some(_) => Err(self.fault(
                code,
                "is infinite",
                format!(
                    "correct it, or pass --na {} to treat it as missing",
                    quoted(&self.distinct[code])
                ),
            )),
            None => Err(self.fault(
                code,
                match mark {
                    DecimalMark::Point => "is not a number with a decimal point",
                    DecimalMark::Comma => "is not a number with a decimal comma",
                },
                "use one decimal mark in the column, and name it with --decimal",
            )),
        }
    }

    fn decimal_mark(&self, numbers: &[(usize, Spelling)]) -> Result<DecimalMark> {
        if self.source.stores_numbers(self.column) {
            return Ok(DecimalMark::Point);
        }
        let (file_mark, delimiter) = (self.source.decimal_mark(), self.source.dialect().delimiter);
        let with_comma = numbers
            .iter()
            .find(|(_, spelling)| spelling.evidence() == Some(DecimalMark::Comma));
        if let Some(&(code, _)) = with_comma.filter(|_| {
            file_mark == Some(DecimalMark::Point) && self.source.options.decimal.is_none()
        }) {
            return Err(self.fault(
                code,
                "has a comma, but the file's other numbers have decimal points",
                "use the column in factor() if it lists choices, --exclude it, or give the file one decimal mark",
            ));
        }
        let proven = self
            .source
            .options
            .decimal
            .or_else(|| numbers.iter().find_map(|(_, spelling)| spelling.evidence()))
            .or(file_mark);
        let doubtful = |mark: char| {
            numbers.iter().find(|&&(code, spelling)| {
                spelling.is_ambiguous() && self.distinct[code].contains(mark)
            })
        };
        if let Some(mark) = proven {
            return Ok(mark);
        }
        // Among whole numbers below 1000, or after a dollar sign, a comma file's `"1,234"` is a thousand and more.
        let thousands = delimiter == b','
            && numbers.iter().any(|(_, spelling)| !spelling.is_ambiguous())
            || numbers
                .iter()
                .any(|(_, spelling)| ["$", "£"].contains(&spelling.unit));
        match doubtful(',')
            .filter(|_| !thousands)
            .or_else(|| doubtful('.').filter(|_| delimiter == b';'))
        {
            Some(&(code, _)) => Err(self.fault(
                code,
                "could have a decimal mark or a thousands separator",
                "pass --decimal . or --decimal , to say which mark is the decimal one",
            )),
            None => Ok(DecimalMark::Point),
        }
    }

    /// Returns the unit of the numbers, which is empty if they have none.
    fn common_unit<'c>(
        &self,
        numbers: &[(usize, Spelling<'c>)],
        mark: DecimalMark,
        diagnostics: &mut Diagnostics,
    ) -> Result<&'c str> {
        let Some(&(example, first)) = numbers
            .iter()
            .find(|(_, spelling)| !spelling.unit.is_empty())
        else {
            return Ok("");
        };
        // A bare 5 among dollars is $5, but among percentages it could be 5% or 500%.
        let agrees = |other: Spelling| {
            other.unit == first.unit
                || other.unit.is_empty() && (first.is_currency() || other.value(mark) == Some(0.0))
        };
        if let Some(&(code, _)) = numbers.iter().find(|&&(_, other)| !agrees(other)) {
            return Err(self.fault(
                code,
                &format!("is not in the unit of {}", quoted(&self.distinct[example])),
                "give the whole column one unit",
            ));
        }
        let value = first.value(mark).unwrap_or_default();
        diagnostics.note(format!(
            "column {} is in {}: {} is read as {value}",
            self.name(),
            first.unit,
            quoted(&self.distinct[example])
        ));
        Ok(first.unit)
    }
}
