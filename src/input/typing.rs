//! Decides what a column of text is, from all its distinct cells: numbers, or levels.

mod numbers;

use std::cmp::Ordering;

use foldhash::HashMap;
use rayon::prelude::*;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::names::folded;
use super::precedent::Precedent;
use super::source::Source;
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::error::{Error, Result};
use crate::rows::NO_LEVEL;

/// An untyped column has been read as text, and has no type yet.
pub struct Untyped<'a> {
    pub source: &'a Source,
    pub column: usize,
    pub codes: Vec<u32>,
    /// The distinct cells stand in order of first appearance.
    pub distinct: Vec<String>,
    pub lines: &'a [u32],
    /// This is true if `NA` is a value in this column.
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
                .any(|token| token.eq_ignore_ascii_case("NA"))
            || source
                .precedent(column)
                .is_some_and(Precedent::has_level_na);
        Self {
            source,
            column,
            codes,
            distinct,
            lines,
            keeps_na,
        }
    }

    /// Returns a word that is taken as a missing cell, and might be meant as a level.
    pub fn missing_word(&self) -> Option<String> {
        let is_word = |code: usize| {
            self.is_missing(code) && self.distinct[code].starts_with(char::is_alphabetic)
        };
        (0..self.distinct.len())
            .find(|&code| is_word(code))
            .map(|code| self.distinct[code].clone())
    }

    /// Tells whether some cell is the column's name, as where a header comes again.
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

    /// Makes an error at the first row that holds the distinct cell `code`.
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
        for &code in &self.codes {
            counts[code as usize] += 1;
        }
        counts
    }

    /// Returns each row's code and the sorted levels. With `merge_case`, spellings that differ only in case are one level.
    pub fn levels(
        mut self,
        merge_case: bool,
        diagnostics: &mut Diagnostics,
    ) -> (Vec<u32>, Vec<String>) {
        self.compose_accents();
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
        let mut members = Vec::with_capacity(by_count.len());
        for code in by_count {
            let usual = *commonest
                .entry(folded(&self.distinct[code]))
                .or_insert(code);
            if self.distinct[usual] != self.distinct[code] {
                variant.get_or_insert((usual, code));
            }
            let name = &self.distinct[if merge_case { usual } else { code }];
            let number = fast_float2::parse(name).ok();
            members.push(Membership { code, name, number });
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
        let (renumbered, levels) = sorted_levels(members, self.distinct.len());
        for code in &mut self.codes {
            *code = renumbered[*code as usize];
        }
        (self.codes, levels)
    }

    /// Brings every cell into Unicode's composed form, so that an accent is the same however it was typed.
    fn compose_accents(&mut self) {
        for cell in &mut self.distinct {
            if !cell.is_ascii() && !is_nfc(cell) {
                *cell = cell.nfc().collect();
            }
        }
    }
}

/// The distinct cell `code` belongs to the level `name`, which may read as a number.
struct Membership<'a> {
    code: usize,
    name: &'a str,
    number: Option<f64>,
}

/// Returns the level of each of the `cell_count` distinct cells, and the levels' names in order.
fn sorted_levels(mut members: Vec<Membership>, cell_count: usize) -> (Vec<u32>, Vec<String>) {
    // Levels that are all numbers sort as numbers, so that fold 10 follows fold 9.
    let all_numbers = members
        .iter()
        .all(|member| member.number.is_some_and(f64::is_finite));
    members.par_sort_unstable_by(|a, b| {
        let by_number = a.number.partial_cmp(&b.number).filter(|_| all_numbers);
        by_number
            .unwrap_or(Ordering::Equal)
            .then(a.name.cmp(b.name))
    });
    let mut levels: Vec<String> = Vec::new();
    let mut renumbered = vec![NO_LEVEL; cell_count];
    for member in members {
        if levels.last().is_none_or(|last| last != member.name) {
            levels.push(member.name.into());
        }
        renumbered[member.code] = levels.len() as u32 - 1;
    }
    (renumbered, levels)
}
