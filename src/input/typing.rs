//! Decides what a column of text is, from all its distinct cells: numbers, or levels.

use std::cmp::Ordering;

use foldhash::HashMap;
use rayon::prelude::*;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::cell::{DecimalMark, Spelling, is_botched_number};
use super::names::folded;
use super::sample::Record;
use super::source::Source;
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::error::{Error, Result};
use crate::rows::NO_LEVEL;

/// A column as read, before it has a type.
pub struct Untyped<'a> {
    pub source: &'a Source,
    pub column: usize,
    pub codes: Vec<u32>,
    /// In order of first appearance.
    pub distinct: Vec<String>,
    pub lines: &'a [u32],
    /// Whether `NA` is a value here.
    keeps_na: bool,
}

impl<'a> Untyped<'a> {
    pub fn new(
        source: &'a Source,
        column: usize,
        codes: Vec<u32>,
        distinct: Vec<String>,
        lines: &'a [u32],
    ) -> Self {
        // Among two-letter codes, NA is Namibia or North America.
        let options = &source.options;
        let is_code =
            |cell: &&String| cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase());
        let values = || distinct.iter().filter(|cell| !options.is_missing(cell));
        let keeps_na = values().all(|cell| is_code(&cell))
            && values().next().is_some()
            && !options
                .missing_tokens
                .iter()
                .any(|token| token.eq_ignore_ascii_case("NA"));
        Self {
            source,
            column,
            codes,
            distinct,
            lines,
            keeps_na,
        }
    }

    /// A word that is taken as a missing cell, and might be meant as a level.
    pub fn missing_word(&self) -> Option<String> {
        let is_word = |code: usize| {
            self.is_missing(code) && self.distinct[code].starts_with(char::is_alphabetic)
        };
        (0..self.distinct.len())
            .find(|&code| is_word(code))
            .map(|code| self.distinct[code].clone())
    }

    /// Whether some cell is the column's name, as where a header comes again.
    pub fn repeats_name(&self) -> bool {
        self.distinct
            .contains(&self.source.names.all()[self.column])
    }

    fn name(&self) -> String {
        quoted(&self.source.names.all()[self.column])
    }

    fn is_missing(&self, code: usize) -> bool {
        self.source.options.is_missing(&self.distinct[code])
            && !(self.keeps_na && self.distinct[code] == "NA")
    }

    /// An error at the first row that holds the distinct cell `code`.
    fn fault(&self, code: usize, problem: &str, remedy: impl Into<String>) -> Error {
        let line = self
            .codes
            .iter()
            .position(|&other| other as usize == code)
            .map_or(0, |row| self.lines[row]);
        Error::data(
            format!(
                "line {line}, column {}: {} {problem}",
                self.name(),
                quoted(&self.distinct[code])
            ),
            remedy,
        )
    }

    pub fn require_decoded(&self) -> Result<()> {
        match self
            .distinct
            .iter()
            .position(|cell| cell.contains('\u{fffd}'))
        {
            Some(code) => Err(self.fault(
                code,
                "has bytes that cannot be decoded",
                "name the file's encoding, such as --encoding windows-1252",
            )),
            None => Ok(()),
        }
    }

    fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.distinct.len()];
        self.codes
            .iter()
            .for_each(|&code| counts[code as usize] += 1);
        counts
    }

    /// The column's numbers, or None if it is text.
    pub fn numbers(&self, diagnostics: &mut Diagnostics) -> Result<Option<Vec<f64>>> {
        let present = |&code: &usize| !self.is_missing(code);
        let mut spelled: Vec<(usize, Option<Spelling>)> = (0..self.distinct.len())
            .into_par_iter()
            .with_min_len(4096)
            .filter(present)
            .map(|code| (code, Spelling::of(&self.distinct[code])))
            .collect();
        // Among labels such as 1A and 2A, 1B is no billion.
        let is_label = |&(code, spelling): &(usize, Option<Spelling>)| {
            spelling.is_none() && self.distinct[code].starts_with(|c: char| c.is_ascii_digit())
        };
        if spelled.iter().any(is_label) {
            for (_, spelling) in &mut spelled {
                spelling.take_if(|spelling| spelling.is_abbreviated);
            }
        }
        let numbers: Vec<(usize, Spelling)> = spelled
            .iter()
            .filter_map(|&(code, spelling)| Some((code, spelling?)))
            .collect();
        if let Some(&(word, _)) = spelled.iter().find(|(_, spelling)| spelling.is_none()) {
            // A few numbers among many words, like a car called 500, are names too.
            let counts = self.counts();
            let numeric_rows: usize = numbers.iter().map(|&(code, _)| counts[code]).sum();
            let all_rows: usize = spelled.iter().map(|&(code, _)| counts[code]).sum();
            if 2 * numbers.len() < spelled.len() && 2 * numeric_rows < all_rows {
                return Ok(None);
            }
            self.source.refuse_second_table()?;
            let is_word = |code: u32| {
                spelled
                    .binary_search_by_key(&(code as usize), |pair| pair.0)
                    .is_ok_and(|at| spelled[at].1.is_none())
            };
            let last_word = self
                .codes
                .iter()
                .rposition(|&code| is_word(code))
                .unwrap_or(0);
            let precede_numbers = numbers
                .iter()
                .all(|&(code, _)| code > self.codes[last_word] as usize);
            let is_mostly_words = Record::next(&mut self.source.scanner())
                .is_some_and(|row| 2 * row.values() <= row.filled());
            let remedy = if precede_numbers
                && is_mostly_words
                && !is_botched_number(&self.distinct[word])
            {
                let rows = 2 + self.source.layout.further_names.len() + last_word;
                format!(
                    "pass --header-rows {rows} if that line belongs to the header, or else correct the cell"
                )
            } else {
                format!(
                    "correct it, pass --na {} if it means missing, use the column in factor() if it holds categories, or --exclude it",
                    quoted(&self.distinct[word])
                )
            };
            return Err(self.fault(
                word,
                "is not a number, as other cells of the column are",
                remedy,
            ));
        }
        let mark = self.decimal_mark(&numbers)?;
        self.check_units(&numbers, mark, diagnostics)?;
        if let Some(&(code, spelling)) =
            numbers.iter().find(|(_, spelling)| spelling.is_abbreviated)
        {
            let (cell, value) = (
                quoted(&self.distinct[code]),
                spelling.value(mark).unwrap_or_default(),
            );
            diagnostics.note(format!(
                "in column {}, {cell} is read as {value}; use the column in factor() if it holds labels",
                self.name()
            ));
        }
        let mut values = vec![f64::NAN; self.distinct.len()];
        for &(code, spelling) in &numbers {
            values[code] = match spelling.value(mark) {
                Some(value) if value.is_finite() => value,
                Some(_) => {
                    return Err(self.fault(
                        code,
                        "is infinite",
                        format!(
                            "correct it, or pass --na {} to treat it as missing",
                            quoted(&self.distinct[code])
                        ),
                    ));
                }
                None => {
                    let problem = format!(
                        "is not a number with a decimal {}",
                        if mark == DecimalMark::Point {
                            "point"
                        } else {
                            "comma"
                        }
                    );
                    return Err(self.fault(
                        code,
                        &problem,
                        "use one decimal mark in the column, and name it with --decimal",
                    ));
                }
            };
        }
        Ok(Some(
            self.codes
                .iter()
                .map(|&code| values[code as usize])
                .collect(),
        ))
    }

    fn decimal_mark(&self, numbers: &[(usize, Spelling)]) -> Result<DecimalMark> {
        let layout = &self.source.layout;
        let with_comma = numbers
            .iter()
            .find(|(_, spelling)| spelling.evidence() == Some(DecimalMark::Comma));
        if let Some(&(code, _)) = with_comma.filter(|_| {
            layout.decimal == Some(DecimalMark::Point) && self.source.options.decimal.is_none()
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
            .or(layout.decimal);
        let doubtful = |mark: char| {
            numbers.iter().find(|&&(code, spelling)| {
                spelling.is_ambiguous() && self.distinct[code].contains(mark)
            })
        };
        if let Some(mark) = proven {
            return Ok(mark);
        }
        // Among whole numbers below 1000, or after a dollar sign, a comma file's `"1,234"` is a thousand and more.
        let thousands = layout.delimiter == b','
            && numbers.iter().any(|(_, spelling)| !spelling.is_ambiguous())
            || numbers
                .iter()
                .any(|(_, spelling)| ["$", "£"].contains(&spelling.unit));
        match doubtful(',')
            .filter(|_| !thousands)
            .or_else(|| doubtful('.').filter(|_| layout.delimiter == b';'))
        {
            Some(&(code, _)) => Err(self.fault(
                code,
                "could have a decimal mark or a thousands separator",
                "pass --decimal . or --decimal , to say which mark is the decimal one",
            )),
            None => Ok(DecimalMark::Point),
        }
    }

    fn check_units(
        &self,
        numbers: &[(usize, Spelling)],
        mark: DecimalMark,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let Some(&(example, first)) = numbers
            .iter()
            .find(|(_, spelling)| !spelling.unit.is_empty())
        else {
            return Ok(());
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
        Ok(())
    }

    /// Each row's code and the sorted levels. With `merge_case`, spellings that differ only in case are one level.
    pub fn levels(
        mut self,
        merge_case: bool,
        diagnostics: &mut Diagnostics,
    ) -> (Vec<u32>, Vec<String>) {
        for cell in self
            .distinct
            .iter_mut()
            .filter(|cell| !cell.is_ascii() && !is_nfc(cell))
        {
            *cell = cell.nfc().collect();
        }
        if self.keeps_na
            && self.distinct.iter().any(|cell| cell == "NA")
            && self.source.options.is_missing("NA")
        {
            diagnostics.note(format!(
                "'NA' in column {} is a level, as the other two-letter codes are; --na NA makes it missing",
                self.name()
            ));
        }
        let counts = self.counts();
        let mut by_count: Vec<usize> = (0..self.distinct.len())
            .filter(|&code| !self.is_missing(code))
            .collect();
        by_count.sort_by_key(|&code| std::cmp::Reverse(counts[code]));
        let mut commonest: HashMap<String, usize> = HashMap::default();
        let mut variant = None;
        let mut spelled_as: Vec<(usize, &str, Option<f64>)> = Vec::with_capacity(by_count.len());
        for code in by_count {
            let usual = *commonest
                .entry(folded(&self.distinct[code]))
                .or_insert(code);
            if self.distinct[usual] != self.distinct[code] {
                variant.get_or_insert((usual, code));
            }
            let level = &self.distinct[if merge_case { usual } else { code }];
            spelled_as.push((code, level, fast_float2::parse(level).ok()));
        }
        if let Some((usual, other)) = variant {
            let (usual, other) = (self.distinct[usual].clone(), self.distinct[other].clone());
            let column = self.source.names.all()[self.column].clone();
            diagnostics.warn(if merge_case {
                Warning::SpellingsMerged {
                    usual,
                    other,
                    column,
                }
            } else {
                Warning::SpellingsKeptApart {
                    usual,
                    other,
                    column,
                }
            });
        }
        // Levels that are all numbers sort as numbers, so that fold 10 follows fold 9.
        let all_numbers = spelled_as
            .iter()
            .all(|(.., number)| number.is_some_and(f64::is_finite));
        spelled_as.par_sort_unstable_by(|a, b| {
            if all_numbers {
                a.2.partial_cmp(&b.2).unwrap_or(Ordering::Equal)
            } else {
                Ordering::Equal
            }
            .then(a.1.cmp(b.1))
        });
        let mut levels: Vec<String> = Vec::new();
        let mut renumbered = vec![NO_LEVEL; self.distinct.len()];
        for (code, level, _) in spelled_as {
            if levels.last().is_none_or(|last| last != level) {
                levels.push(level.into());
            }
            renumbered[code] = levels.len() as u32 - 1;
        }
        self.codes
            .iter_mut()
            .for_each(|code| *code = renumbered[*code as usize]);
        (self.codes, levels)
    }
}
