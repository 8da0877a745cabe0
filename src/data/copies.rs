//! Finds exact copies of rows, as in an oversampled class. A copy in the training set leaks the target of its original.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::dataset::{Dataset, Values, hashes};
use crate::error::{Error, Result};
use crate::parallel;
use crate::rows::{Factor, Rows};

/// Copies must outnumber those that chance would give by this factor.
const BEYOND_CHANCE: f64 = 20.0;
/// At least this many pairs of rows with equal features must be expected to differ in their target, unless a chance
/// copy is all but impossible.
const LEAST_EVIDENCE: f64 = 5.0;
/// A large file is first screened on a sample of about this many rows.
const SCREENED_ROWS: usize = 1 << 16;
/// With less evidence than [`LEAST_EVIDENCE`], copies must outnumber chance copies by this factor.
const FAR_BEYOND_CHANCE: f64 = 1e6;

/// Groups each row with its copies, unless the copies could be due to chance. A group is named after its first line.
///
/// Rows with few possible values often agree by chance. But then about as many agree as the columns' own repeats
/// predict, or else rows with the same features have different targets too.
pub fn group_copies(data: &Dataset, lines: impl FnOnce() -> Vec<u32>) -> Option<Factor> {
    let target = data.target.values();
    let offset = data.offset.clone().map(Values::Numbers);
    let features: Vec<&Values> = data
        .variables
        .iter()
        .map(|variable| &variable.values)
        .chain(&offset)
        .collect();
    if !may_have_copies(
        &[&target, features.first()?, features.last()?],
        data.height(),
    ) {
        return None;
    }
    let by_features = hashes(&features, data.all_rows());
    let by_row: Vec<(u64, u64)> = by_features
        .iter()
        .copied()
        .zip(hashes(&[&target], data.all_rows()))
        .collect();
    let (mut groups, mut originals) = (HashMap::default(), Vec::new());
    let group = |(row, key): (usize, &(u64, u64))| {
        *groups.entry(*key).or_insert_with(|| {
            originals.push(row as u32);
            originals.len() as u32 - 1
        })
    };
    let codes: Vec<u32> = by_row.iter().enumerate().map(group).collect();
    let (copies, feature_matches) = (equal_pairs(&codes), equal_pairs(&by_features));
    let all_pairs = |rows: usize| (rows * rows.saturating_sub(1) / 2) as f64;
    let agreement = |values: &Values| {
        (equal_pairs(&hashes(&[values], Rows::List(&originals))) + 1.0)
            / (all_pairs(originals.len()) + 1.0)
    };
    let expected_to_differ = feature_matches * (1.0 - agreement(&target));
    if copies == 0.0 || BEYOND_CHANCE * (feature_matches - copies) >= expected_to_differ {
        return None;
    }
    let chance = all_pairs(data.height())
        * features
            .iter()
            .map(|values| agreement(values))
            .product::<f64>();
    let margin = if expected_to_differ < LEAST_EVIDENCE {
        FAR_BEYOND_CHANCE
    } else {
        BEYOND_CHANCE
    };
    let lines = (copies > margin * chance).then(lines)?;
    let levels = originals
        .iter()
        .map(|&row| format!("line {}", lines[row as usize]))
        .collect();
    Some(Factor {
        codes: codes.into(),
        levels,
    })
}

/// Refuses a test set that has far more copies of learning rows than those have among themselves.
pub fn refuse_copied_test_rows(learning: &Dataset, test: &Dataset) -> Result<()> {
    let by_row = |data: &Dataset| {
        let target = data.target.values();
        let features = data.variables.iter().map(|variable| &variable.values);
        hashes(
            &features.chain([&target]).collect::<Vec<_>>(),
            data.all_rows(),
        )
    };
    let learned: HashSet<u64> = by_row(learning).into_iter().collect();
    let copies = by_row(test)
        .iter()
        .filter(|hash| learned.contains(hash))
        .count();
    let chance = (learning.height() - learned.len() + 1) as f64 / learning.height() as f64;
    if copies as f64 <= LEAST_EVIDENCE.max(BEYOND_CHANCE * chance * test.height() as f64) {
        return Ok(());
    }
    Err(Error::data(
        format!(
            "{copies} of the --test file's {} rows are in the learning file too, which would flatter the test score",
            test.height()
        ),
        "remove them from one of the files, or pass --independent to go on",
    ))
}

/// Whether any two rows agree in a few columns. Copies share their hash, so a sample by hash keeps them together.
fn may_have_copies(columns: &[&Values], height: usize) -> bool {
    let greatest = u64::MAX / height.div_ceil(SCREENED_ROWS).max(1) as u64;
    let sampled = parallel::map_blocks(height, 1 << 14, |rows| {
        let mut hashes = hashes(columns, rows.into());
        hashes.retain(|&hash| hash <= greatest);
        hashes
    });
    let mut seen =
        HashSet::with_capacity_and_hasher(sampled.iter().map(Vec::len).sum(), Default::default());
    !sampled.into_iter().flatten().all(|hash| seen.insert(hash))
}

/// The number of pairs of items that are equal.
fn equal_pairs<T: Eq + Hash>(items: &[T]) -> f64 {
    let mut counts: HashMap<&T, f64> = HashMap::default();
    for item in items {
        *counts.entry(item).or_default() += 1.0;
    }
    counts
        .values()
        .map(|count| count * (count - 1.0) / 2.0)
        .sum()
}
