//! Selections of rows, and the shared columns that they select from.

use std::hash::Hash;
use std::ops::{Deref, Range};
use std::sync::Arc;

/// The code of a missing cell in a column of codes. A missing number is NaN.
pub const NO_LEVEL: u32 = u32::MAX;
/// More keys than this are sorted in parallel.
const LONGEST_SERIAL_SORT: usize = 200_000;

/// An immutable column that is cheap to clone, whoever owns its memory.
#[derive(Clone)]
pub struct Shared<T>(Arc<dyn AsRef<[T]> + Send + Sync>);

impl<T> Shared<T> {
    pub fn new(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self(Arc::new(owner))
    }
}

impl<T> Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        (*self.0).as_ref()
    }
}

impl<T: Send + Sync + 'static> From<Vec<T>> for Shared<T> {
    fn from(values: Vec<T>) -> Self {
        Self::new(values)
    }
}

impl<T: Send + Sync + 'static> FromIterator<T> for Shared<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

/// A categorical column: for each row, an index into the sorted `levels`, or [`NO_LEVEL`].
#[derive(Clone)]
pub struct Factor {
    pub codes: Shared<u32>,
    pub levels: Arc<[String]>,
}

impl Factor {
    pub fn take(&self, rows: Rows) -> Self {
        Self {
            codes: rows.gather(&self.codes).into(),
            levels: self.levels.clone(),
        }
    }

    /// How many rows have each level.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        for &code in self.codes.iter().filter(|&&code| code != NO_LEVEL) {
            counts[code as usize] += 1;
        }
        counts
    }

    /// Returns the total weight of each level's rows, which without weights is their number.
    pub fn level_weights(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let Some(weights) = weights else {
            return self
                .counts()
                .into_iter()
                .map(|count| count as f64)
                .collect();
        };
        let mut totals = vec![0.0; self.levels.len()];
        for (&code, weight) in self.codes.iter().zip(weights) {
            if code != NO_LEVEL {
                totals[code as usize] += weight;
            }
        }
        totals
    }

    /// Drops the levels that do not occur in any row.
    pub fn without_unused_levels(self) -> Self {
        let counts = self.counts();
        if !counts.contains(&0) {
            return self;
        }
        let mut levels = Vec::new();
        let mut renumbered = vec![NO_LEVEL; counts.len()];
        for old in (0..counts.len()).filter(|&old| counts[old] > 0) {
            renumbered[old] = levels.len() as u32;
            levels.push(self.levels[old].clone());
        }
        self.recoded(&renumbered, levels.into())
    }

    /// Returns the column with level `old` replaced by `levels[renumbered[old]]`.
    pub fn recoded(&self, renumbered: &[u32], levels: Arc<[String]>) -> Self {
        let codes = self
            .codes
            .iter()
            .map(|&old| renumbered.get(old as usize).copied().unwrap_or(NO_LEVEL));
        Self {
            codes: codes.collect(),
            levels,
        }
    }

    /// Lists the rows of each level, in ascending order.
    pub fn members(&self) -> Vec<Vec<u32>> {
        members(&self.codes, self.levels.len())
    }
}

/// Lists for each code below `count` the positions at which it occurs.
pub fn members(codes: &[u32], count: usize) -> Vec<Vec<u32>> {
    let mut members = vec![Vec::with_capacity(codes.len() / count.max(1)); count];
    for (row, &code) in codes.iter().enumerate() {
        if let Some(rows) = members.get_mut(code as usize) {
            rows.push(row as u32);
        }
    }
    members
}

/// Some rows of a table: a run of them, or a list.
#[derive(Debug, Clone, Copy)]
pub enum Rows<'a> {
    Run { start: usize, len: usize },
    List(&'a [u32]),
}

impl From<Range<usize>> for Rows<'_> {
    fn from(range: Range<usize>) -> Self {
        Self::Run {
            start: range.start,
            len: range.len(),
        }
    }
}

impl<'a> Rows<'a> {
    pub fn all(len: usize) -> Self {
        Self::Run { start: 0, len }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Run { len, .. } => len,
            Self::List(rows) => rows.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, position: usize) -> usize {
        match self {
            Self::Run { start, .. } => start + position,
            Self::List(rows) => rows[position] as usize,
        }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = usize> + 'a {
        (0..self.len()).map(move |position| self.get(position))
    }

    pub fn slice(self, positions: Range<usize>) -> Self {
        match self {
            Self::Run { start, .. } => Self::Run {
                start: start + positions.start,
                len: positions.len(),
            },
            Self::List(rows) => Self::List(&rows[positions]),
        }
    }

    pub fn gather<T: Copy>(self, column: &[T]) -> Vec<T> {
        match self {
            Self::Run { start, len } => column[start..start + len].to_vec(),
            Self::List(rows) => rows.iter().map(|&row| column[row as usize]).collect(),
        }
    }

    /// Sets `out[i]` to `change` of the i-th selected value.
    #[inline(always)]
    pub fn map_into<T: Copy>(self, column: &[T], out: &mut [f64], change: impl Fn(T) -> f64) {
        match self {
            Self::Run { start, len } => out
                .iter_mut()
                .zip(&column[start..start + len])
                .for_each(|(out, &value)| *out = change(value)),
            Self::List(rows) => out
                .iter_mut()
                .zip(rows)
                .for_each(|(out, &row)| *out = change(column[row as usize])),
        }
    }
}

/// Returns the part of an ascending list of rows that lies in `range`.
pub fn within(sorted: &[u32], range: Range<usize>) -> &[u32] {
    let position = |bound: usize| sorted.partition_point(|&row| (row as usize) < bound);
    &sorted[position(range.start)..position(range.end)]
}

/// Returns the rows below `total` that an ascending list lacks.
pub fn complement(sorted: &[u32], total: usize) -> Vec<u32> {
    let mut rest = Vec::with_capacity(total - sorted.len());
    let mut next = 0;
    for &row in sorted {
        rest.extend(next..row);
        next = row + 1;
    }
    rest.extend(next..total as u32);
    rest
}

/// How often each row occurs in a resample.
pub type Count = u16;

/// Returns the size of a resample, which is the sum of its counts.
pub fn total(counts: &[Count]) -> usize {
    crate::linalg::vector::vectorised(
        #[inline(always)]
        || counts.iter().map(|&count| u32::from(count)).sum::<u32>() as usize,
    )
}

/// Lists each row as often as it is counted, in ascending order.
pub fn expand(counts: &[Count]) -> Vec<u32> {
    // Four copies are always written and the next row overwrites the spare ones, which saves a branch that no processor
    // could predict.
    let total = total(counts);
    let (mut rows, mut end) = (vec![0; total + 4], 0);
    for (row, &count) in (0..).zip(counts) {
        rows[end..end + 4].fill(row);
        if count > 4 {
            rows[end..end + usize::from(count)].fill(row);
        }
        end += usize::from(count);
    }
    rows.truncate(total);
    rows
}

/// Floats sort as integers once the negative ones are flipped. Adding zero makes -0 and 0 one value.
fn sort_key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ (((bits as i64 >> 63) as u64) | 1 << 63)
}

fn sort<T: Ord + Send>(keys: &mut [T]) {
    use rayon::slice::ParallelSliceMut;
    if keys.len() > LONGEST_SERIAL_SORT {
        keys.par_sort_unstable()
    } else {
        keys.sort_unstable()
    }
}

pub fn sorted(values: &[f64]) -> Vec<f64> {
    let mut keys: Vec<u64> = values.iter().copied().map(sort_key).collect();
    sort(&mut keys);
    keys.into_iter()
        .map(|key| f64::from_bits(key ^ (((!key as i64 >> 63) as u64) | 1 << 63)))
        .collect()
}

/// Returns the positions of `values` from least to greatest. Equal values keep their order.
pub fn ascending(values: &[f64]) -> Vec<u32> {
    let mut keyed: Vec<u128> = values
        .iter()
        .enumerate()
        .map(|(row, &value)| u128::from(sort_key(value)) << 32 | row as u128)
        .collect();
    sort(&mut keyed);
    keyed.into_iter().map(|keyed| keyed as u32).collect()
}

/// Returns each value's rank among the distinct values, from 0, and the number of distinct values.
pub fn dense_ranks(values: &[f64]) -> (Vec<u32>, usize) {
    let (mut ranks, mut count) = (vec![0; values.len()], 0);
    for tie in ascending(values).chunk_by(|&a, &b| values[a as usize] == values[b as usize]) {
        for &row in tie {
            ranks[row as usize] = count;
        }
        count += 1;
    }
    (ranks, count as usize)
}

/// Numbers the distinct rows of several columns of one length, from 0.
pub fn joint_ranks(columns: &[Vec<f64>]) -> Vec<u32> {
    let joined = |ranks: Vec<u32>, column: &Vec<f64>| {
        let (within, count) = dense_ranks(column);
        let key = |(&rank, within): (&u32, u32)| f64::from(rank) * count as f64 + f64::from(within);
        dense_ranks(&ranks.iter().zip(within).map(key).collect::<Vec<_>>()).0
    };
    columns[1..].iter().fold(dense_ranks(&columns[0]).0, joined)
}

/// Returns for each code the first position that has it, or 0 if none does.
pub fn first_of_each(codes: &[u32]) -> Vec<u32> {
    let mut first = vec![0; codes.iter().max().map_or(0, |&most| most as usize + 1)];
    for (position, &code) in codes.iter().enumerate().rev() {
        first[code as usize] = position as u32;
    }
    first
}

/// Merges ascending lists of rows, and keeps each row once.
pub fn ascending_union(lists: &[Vec<u32>]) -> Vec<u32> {
    let mut rows = lists.concat();
    rows.sort();
    rows.dedup();
    rows
}

/// Returns the median of `values`, which it reorders. The median of no values is NaN.
pub fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let odd = values.len() % 2 == 1;
    let (below, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if odd {
        middle
    } else {
        middle.midpoint(below.iter().copied().fold(f64::NEG_INFINITY, f64::max))
    }
}

pub fn finite(values: &[f64]) -> Vec<f64> {
    values
        .iter()
        .copied()
        .filter(|value| value.is_finite())
        .collect()
}

pub fn without_nan(values: &[f64]) -> Vec<f64> {
    values
        .iter()
        .copied()
        .filter(|value| !value.is_nan())
        .collect()
}

/// Keeps only the first occurrence of each item.
pub fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = foldhash::HashSet::default();
    items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect()
}

/// Returns the index at which the `count` values nearest to `centre` begin, among `size` values in ascending order.
#[inline]
pub fn nearest_run(size: usize, count: usize, centre: f64, at: impl Fn(usize) -> f64) -> usize {
    let (mut low, mut high) = (0, size - count);
    while low < high {
        let middle = low.midpoint(high);
        if at(middle + count) - centre < centre - at(middle) {
            low = middle + 1
        } else {
            high = middle
        }
    }
    low
}
