//! Guesses what a column holds from its first cells. The guess picks how to read it, and all its cells then decide.

use std::collections::HashSet;

use super::ReadOptions;
use super::cell::{DecimalMark, Spelling};
use super::date;

/// A guess rests on at most this many rows.
pub const SAMPLE_ROWS: usize = 200;
/// A cell of more bytes than this is free text rather than a label.
const LONGEST_LABEL: usize = 64;
/// Cells in these formats are years or seconds, which are in order as numbers too.
const NUMERIC_DATE_FORMATS: [&str; 2] = ["%Y", "%s"];

#[derive(Debug, Clone, Copy, Default)]
pub struct Guess {
    pub numeric: bool,
    pub dates: bool,
    /// The cells are words, and most of them differ.
    pub distinct_text: bool,
    /// Labels are short, and either repeat or are not fractions.
    pub labels: bool,
    /// Some cell is a number only under this decimal mark.
    pub decimal: Option<DecimalMark>,
}

impl Guess {
    pub fn of(cells: &[&str], options: &ReadOptions) -> Self {
        let mut guess = Self {
            labels: could_be_labels(cells),
            ..Self::default()
        };
        let present = || cells.iter().filter(|cell| !options.is_missing(cell));
        // Even digits alone are dates if the user's format fits them.
        if let Some(format) = options.date_format.as_deref()
            && !NUMERIC_DATE_FORMATS.contains(&format)
            && present().next().is_some()
            && present().all(|cell| date::fits(cell, format))
        {
            guess.dates = true;
            return guess;
        }
        for cell in present() {
            let Some(spelling) = Spelling::of(cell) else {
                guess.dates = options.is_date(cell);
                guess.distinct_text = !guess.dates && !mostly_repeat(present());
                return guess;
            };
            guess.decimal = spelling.evidence();
            if guess.decimal.is_some() {
                break;
            }
        }
        guess.numeric = true;
        guess
    }
}

fn could_be_labels(cells: &[&str]) -> bool {
    let is_fraction =
        |cell: &&str| fast_float2::parse::<f64, _>(cell).is_ok_and(|value| value.fract() != 0.0);
    cells.iter().all(|cell| cell.len() <= LONGEST_LABEL)
        && (!cells.iter().any(is_fraction) || mostly_repeat(cells.iter()))
}

fn mostly_repeat<'a>(cells: impl Iterator<Item = &'a &'a str> + Clone) -> bool {
    2 * cells.clone().collect::<HashSet<_>>().len() <= cells.count()
}
