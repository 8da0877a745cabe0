//! Finds a panel by its shape: two columns that together identify every row, and fill most of their grid.

use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::input::{Column, Frame, Reading, Source};

/// Pairs of columns are first screened on this many rows.
const FIRST_SCREEN: usize = 256;

/// A panel has at least this many units that are measured repeatedly.
const FEWEST_UNITS: usize = 8;
/// A unit counts as measured repeatedly if it has at least this many rows.
const FEWEST_OCCASIONS: usize = 3;
/// One row in this many may repeat a pair of labels, as by a slip in entering the data.
const ROWS_PER_REPEAT: usize = 50;
/// Only this many columns of labels are looked at, since their pairs grow with the square.
const MOST_COLUMNS: usize = 40;

pub struct Panel {
    pub unit: usize,
    pub occasion: usize,
}

/// Holds the labels in a column's first rows, coded in order of appearance.
struct Labels {
    column: usize,
    codes: Vec<u32>,
    count: usize,
}

impl Labels {
    fn of(frame: &mut Frame, column: usize, rows: usize) -> Option<Self> {
        let keys: Vec<u64> = match frame
            .peek(column, Reading::Typed)
            .or_else(|_| frame.peek(column, Reading::Text))
            .ok()?
        {
            Column::Numbers(values) => values[..rows].iter().map(|value| value.to_bits()).collect(),
            Column::Levels(factor) => factor.codes[..rows]
                .iter()
                .map(|&code| code.into())
                .collect(),
        };
        let mut codes: HashMap<u64, u32> = HashMap::default();
        let encode = |key: u64| {
            let next = codes.len() as u32;
            *codes.entry(key).or_insert(next)
        };
        Some(Self {
            column,
            codes: keys.into_iter().map(encode).collect(),
            count: codes.len(),
        })
    }

    /// Whether hardly any pair of labels repeats so far, and all of the file's `rows` would fill most of the grid.
    fn may_form_grid(&self, other: &Self, rows: usize) -> bool {
        let mut seen = HashSet::default();
        let mut repeats = self
            .codes
            .iter()
            .zip(&other.codes)
            .filter(|&pair| !seen.insert(pair));
        self.count * other.count < 2 * rows
            && repeats.nth(self.codes.len() / ROWS_PER_REPEAT).is_none()
    }

    fn has_repeated_units(&self) -> bool {
        let mut sizes = vec![0; self.count];
        for &code in &self.codes {
            sizes[code as usize] += 1;
        }
        sizes
            .into_iter()
            .filter(|&size| size >= FEWEST_OCCASIONS)
            .count()
            >= FEWEST_UNITS
    }
}

/// Whether a sample shows that a column has too many labels for the rows to fill most of a grid of them.
fn has_too_many_labels(frame: &mut Frame, column: usize) -> bool {
    frame
        .distinct_text(column)
        .is_some_and(|text| text.fewest_levels as usize * FEWEST_OCCASIONS >= 2 * frame.height())
}

/// Returns the columns, other than the `responses`, whose first cells could label a panel. One alone cannot.
pub fn label_columns(source: &Source, responses: &[usize]) -> Vec<usize> {
    let columns: Vec<usize> = (0..source.names.all().len())
        .filter(|column| source.may_hold_labels(*column) && !responses.contains(column))
        .take(MOST_COLUMNS)
        .collect();
    if columns.len() < 2 {
        Vec::new()
    } else {
        columns
    }
}

/// Finds every pair of columns, other than the `responses`, that forms a panel. Most pairs are ruled out by the
/// first few rows, so ever more rows are looked at for ever fewer pairs.
pub fn find(frame: &mut Frame, responses: &[usize]) -> Result<Vec<Panel>> {
    let height = frame.height();
    let mut columns = label_columns(frame.source(), responses);
    columns.retain(|&column| !has_too_many_labels(frame, column));
    if height < FEWEST_UNITS * FEWEST_OCCASIONS || columns.len() < 2 {
        return Ok(Vec::new());
    }
    frame.prefetch(&columns)?;
    let mut pairs: Vec<[usize; 2]> = (0..columns.len())
        .flat_map(|second| (0..second).map(move |first| [first, second]))
        .collect();
    let mut rows = height.min(FIRST_SCREEN);
    loop {
        let labels: Vec<Option<Labels>> = (0..columns.len())
            .map(|index| {
                pairs
                    .as_flattened()
                    .contains(&index)
                    .then(|| Labels::of(frame, columns[index], rows))?
            })
            .collect();
        let both = |pair: &[usize; 2]| labels[pair[0]].as_ref().zip(labels[pair[1]].as_ref());
        pairs.retain(|pair| {
            both(pair).is_some_and(|(first, second)| first.may_form_grid(second, height))
        });
        if pairs.is_empty() || rows == height {
            let either_way = pairs
                .iter()
                .filter_map(both)
                .flat_map(|(first, second)| [(first, second), (second, first)]);
            let panels = either_way.filter(|(unit, _)| unit.has_repeated_units());
            return Ok(panels
                .map(|(unit, occasion)| Panel {
                    unit: unit.column,
                    occasion: occasion.column,
                })
                .collect());
        }
        rows = height.min(8 * rows);
    }
}
