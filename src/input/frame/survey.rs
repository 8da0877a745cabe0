//! Shows from a random sample that a long column is mostly distinct text, which saves making a level of each cell.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::Frame;
use crate::input::cell::{Spelling, trimmed};
use crate::input::{RawRows, folded};
use crate::parallel;
use crate::random::{Purpose, stream};

/// A file with fewer rows is quick to read in full.
const FEWEST_ROWS: usize = 20_000;
/// The sample has this many times the root of the number of rows. If each cell occurs twice, it then holds 200 pairs.
const SAMPLE_FACTOR: usize = 20;
/// This many of the sampled cells are checked for numbers and dates.
const TYPED_CELLS: usize = 1000;
/// In a column of text, at most this share of the cells are numbers or dates.
const MOST_VALUES: f64 = 0.2;
/// A count in the sample is taken to lie within this many standard errors of its expectation.
const STANDARD_ERRORS: f64 = 8.0;
/// Each thread hashes blocks of this many rows.
const BLOCK_ROWS: usize = 1 << 14;

/// This describes a column of words, in which more than half of the cells that are present differ.
#[derive(Debug, Clone, Copy)]
pub struct DistinctText {
    /// The column has at least this many levels.
    pub fewest_levels: f64,
    /// At most this many of its cells are missing.
    pub most_missing: f64,
}

impl Frame {
    /// Describes a column that a sample of the rows in use shows to be mostly distinct text. Returns `None` if there
    /// is any doubt, which only reading the column can settle.
    pub fn distinct_text(&mut self, column: usize) -> Option<DistinctText> {
        if self.height() < FEWEST_ROWS || !self.source.starts_with_distinct_text(column) {
            return None;
        }
        if !self.surveys.contains_key(&column) {
            self.surveys.insert(column, self.survey(column));
        }
        self.surveys[&column]
    }

    /// Returns true only if the column is text and has no level twice. It may return false for such a column too.
    pub fn has_unique_text(&mut self, column: usize) -> bool {
        if !self.uniqueness.contains_key(&column) {
            let is_unique = self.distinct_text(column).is_some() && self.all_differ(column);
            self.uniqueness.insert(column, is_unique);
        }
        self.uniqueness[&column]
    }

    fn survey(&self, column: usize) -> Option<DistinctText> {
        let (raw_rows, height) = (self.raw_rows().ok()?, self.height());
        let size = SAMPLE_FACTOR * height.isqrt();
        let rows = rand::seq::index::sample(&mut stream(0, Purpose::Subsample, 0), height, size);
        let cells: Vec<_> = rows
            .iter()
            .filter_map(|row| self.present_cell(&raw_rows, row, column))
            .collect();
        let is_value =
            |cell: &str| Spelling::of(cell).is_some() || self.source.options.is_date(cell);
        let values = cells
            .get(..TYPED_CELLS)?
            .iter()
            .filter(|cell| is_value(trimmed(cell)));
        let share = size as f64 / height as f64;
        let fewest_levels = fewest_levels(cells.iter().map(|cell| level_hash(cell)), share);
        let most_present = (upper_bound(cells.len()) / share).min(height as f64);
        let is_text = upper_bound(values.count()) < MOST_VALUES * TYPED_CELLS as f64;
        (is_text && 2.0 * fewest_levels > most_present).then(|| DistinctText {
            fewest_levels,
            most_missing: upper_bound(size - cells.len()) / share,
        })
    }

    /// Tells whether all cells that are present can be decoded and have different hashes.
    fn all_differ(&self, column: usize) -> bool {
        let Ok(raw_rows) = self.raw_rows() else {
            return false;
        };
        let blocks = parallel::map_blocks(self.height(), BLOCK_ROWS, |rows| {
            rows.filter_map(|row| self.present_cell(&raw_rows, row, column))
                .map(|cell| (!cell.contains('\u{fffd}')).then(|| level_hash(&cell)))
                .collect::<Option<Vec<u64>>>()
        });
        let mut seen = HashSet::with_capacity_and_hasher(self.height(), Default::default());
        blocks.into_iter().all(|hashes| {
            hashes.is_some_and(|hashes| hashes.into_iter().all(|hash| seen.insert(hash)))
        })
    }

    /// Returns the cell of a row in use as it was typed, unless it is missing.
    fn present_cell<'a>(
        &self,
        raw_rows: &'a RawRows,
        row: usize,
        column: usize,
    ) -> Option<Cow<'a, str>> {
        let cell = raw_rows.cells(self.file_rows().get(row)).nth(column)?;
        (!self.source.options.is_missing(trimmed(&cell))).then_some(cell)
    }
}

/// All spellings of one level have the same hash.
fn level_hash(cell: &str) -> u64 {
    xxh3_64(folded(trimmed(cell)).as_bytes())
}

/// Returns the greatest expectation from which a count could well have come.
fn upper_bound(count: usize) -> f64 {
    let margin = STANDARD_ERRORS * STANDARD_ERRORS / 2.0;
    count as f64 + STANDARD_ERRORS * (count as f64).sqrt() + margin
}

/// Returns a lower bound on the number of levels, from a `share` of the rows that was drawn without replacement. It
/// is the bound of Chao and Lin (2012), with room for chance in the number of levels that were seen twice.
fn fewest_levels(sample: impl Iterator<Item = u64>, share: f64) -> f64 {
    let mut counts: HashMap<u64, usize> = HashMap::default();
    for level in sample {
        *counts.entry(level).or_default() += 1;
    }
    let seen = |times: usize| counts.values().filter(|&&count| count == times).count();
    let (once, twice) = (seen(1) as f64, upper_bound(seen(2)));
    counts.len() as f64 + once * once / (2.0 * twice + once * share / (1.0 - share))
}
