//! The ways in which labels may be dealt to units, when nothing is going on.

use std::ops::Range;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::generators::Generators;
use crate::data::Keys;
use crate::error::{Error, Result};
use crate::linalg::vector::{LANES, vectorised};
use crate::random::Stream;
use crate::rows::{Count, dense_ranks, members};

/// A block of fewer units than this is shuffled, and a larger one is drawn by tossing coins.
const LEAST_TOSSED: usize = 64;
/// From this many units on, a block repays seeding a generator for each vector lane.
const LEAST_FOR_LANES: usize = 1024;
/// Coins are tossed for this many units at a time, with one byte for each.
const COINS: usize = 2048;

/// A unit is a set of rows that always share a label. A block is a run of units that exchange their labels.
pub struct Arrangements {
    /// Each unit has this label in the data.
    pub observed: Vec<u32>,
    pub unit_of_row: Vec<u32>,
    pub blocks: Vec<Range<usize>>,
    /// Whether the blocks are series, whose labels are shifted in a circle and not shuffled.
    pub are_shifts: bool,
    pub restriction: Restriction,
}

/// Says within what the labels stay, which is what a test holds fixed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Restriction {
    pub within_strata: bool,
    pub within_clusters: bool,
}

impl Arrangements {
    /// Finds the units and blocks for the rows' labels, from the groups, times and strata.
    pub fn new(labels: &[u32], keys: &Keys) -> Result<Self> {
        let stratum = |row: usize| keys.strata.as_ref().map_or(0, |strata| strata[row]);
        let rows = 0..labels.len();
        let mut restriction = Restriction {
            within_strata: keys.strata.is_some(),
            within_clusters: false,
        };
        // Each row is given the key of its block, and the key of its unit within that block.
        let places: Vec<(u64, u32)> = match (&keys.groups, &keys.times) {
            (Some(groups), _) => {
                let mut places = vec![(0, 0); labels.len()];
                for (cluster, rows) in (0..).zip(members(&groups.codes, groups.levels.len())) {
                    let rows = || rows.iter().map(|&row| row as usize);
                    let first = rows().next().unwrap_or(0);
                    let is_pure = rows().all(|row| labels[row] == labels[first]);
                    restriction.within_clusters |= !is_pure;
                    for row in rows() {
                        places[row] = if is_pure {
                            (stratum(first).into(), cluster)
                        } else {
                            let block = (u64::from(cluster + 1) << 32) | u64::from(stratum(row));
                            (block, row as u32)
                        };
                    }
                }
                places
            }
            (None, Some(times)) => rows
                .zip(dense_ranks(times).0)
                .map(|(row, time)| (stratum(row).into(), time))
                .collect(),
            (None, None) => rows.map(|row| (stratum(row).into(), row as u32)).collect(),
        };
        Ok(Self {
            restriction,
            ..Self::from_places(labels, &places, keys.times.is_some())?
        })
    }

    fn from_places(labels: &[u32], places: &[(u64, u32)], are_shifts: bool) -> Result<Self> {
        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.sort_by_key(|&row| places[row]);
        let mut arrangements = Self {
            observed: Vec::new(),
            unit_of_row: vec![0; labels.len()],
            blocks: Vec::new(),
            are_shifts,
            restriction: Restriction::default(),
        };
        for block in order.chunk_by(|&a, &b| places[a].0 == places[b].0) {
            let start = arrangements.units();
            for unit in block.chunk_by(|&a, &b| places[a] == places[b]) {
                for &row in unit {
                    if labels[row] != labels[unit[0]] {
                        return Err(Error::data(
                            "rows of one time differ in what is shuffled, so they are not one series to shift",
                            "name the column that tells the series apart with --series, or shuffle within each time with --group in place of --time",
                        ));
                    }
                    arrangements.unit_of_row[row] = arrangements.units() as u32;
                }
                arrangements.observed.push(labels[unit[0]]);
            }
            arrangements.blocks.push(start..arrangements.units());
        }
        Ok(arrangements)
    }

    pub fn units(&self) -> usize {
        self.observed.len()
    }

    pub fn has_single_rows(&self) -> bool {
        self.units() == self.unit_of_row.len()
    }

    /// Returns the number of arrangements, if it is at most `most`.
    pub fn count(&self, most: usize) -> Option<usize> {
        if self.are_shifts {
            return Some(self.longest_block()).filter(|&count| count <= most);
        }
        self.blocks.iter().try_fold(1usize, |count, block| {
            let orders = distinct_orders(&tally(&self.observed[block.clone()]), most)?;
            count.checked_mul(orders).filter(|&count| count <= most)
        })
    }

    fn longest_block(&self) -> usize {
        self.blocks.iter().map(Range::len).max().unwrap_or(1)
    }

    /// Returns the arrangement of this index, which must be below [`Self::count`].
    pub fn nth(&self, mut index: usize) -> Vec<u32> {
        let mut labels = self.observed.clone();
        for block in &self.blocks {
            let labels = &mut labels[block.clone()];
            if self.are_shifts {
                labels.rotate_right(index % block.len());
                continue;
            }
            let left = tally(labels);
            let orders = distinct_orders(&left, usize::MAX).expect("the arrangements were counted");
            write_order(left, orders, index % orders, labels);
            index /= orders;
        }
        labels
    }

    /// Draws one arrangement, each as likely as any other.
    pub fn draw(&self, stream: &mut Stream) -> Vec<u32> {
        if self.are_shifts {
            return self.nth(stream.random_range(0..self.longest_block()));
        }
        let mut labels = self.observed.clone();
        for block in &self.blocks {
            labels[block.clone()].shuffle(stream);
        }
        labels
    }
}

/// Draws arrangements of the labels 0 and 1, several times faster than by shuffling.
pub struct TwoLabels<'a> {
    arrangements: &'a Arrangements,
    observed: Vec<Count>,
    /// Each block has this many units labelled 1.
    ones: Vec<usize>,
}

impl<'a> TwoLabels<'a> {
    /// Returns `None` if there is another label, or if the labels are shifted.
    pub fn new(arrangements: &'a Arrangements) -> Option<Self> {
        let Arrangements {
            observed,
            blocks,
            are_shifts,
            ..
        } = arrangements;
        let ones = |block: &Range<usize>| observed[block.clone()].iter().sum::<u32>() as usize;
        (!are_shifts && observed.iter().all(|&label| label < 2)).then(|| Self {
            arrangements,
            observed: observed.iter().map(|&label| label as Count).collect(),
            ones: blocks.iter().map(ones).collect(),
        })
    }

    /// Overwrites `labels` with a random arrangement, which does not depend on what they were.
    pub fn draw(&self, labels: &mut [Count], stream: &mut Stream) {
        for (block, &ones) in self.arrangements.blocks.iter().zip(&self.ones) {
            let observed = &self.observed[block.clone()];
            match &mut labels[block.clone()] {
                [first, second] => {
                    let side = (stream.next_u64() >> 63) as usize;
                    (*first, *second) = (observed[side], observed[1 - side]);
                }
                labels if labels.len() < LEAST_TOSSED => {
                    labels.copy_from_slice(observed);
                    labels.shuffle(stream);
                }
                labels => toss(labels, ones, stream),
            }
        }
    }
}

/// Marks a uniformly random set of `ones` units. A biased coin for each unit gets near that number, and then random
/// units are flipped until it is met. Every step treats all units alike, so every set is equally likely.
fn toss(labels: &mut [Count], ones: usize, stream: &mut Stream) {
    // The rarer label is tossed a little too seldom, because a unit of the commoner one is quick to find.
    let rarer = Count::from(2 * ones <= labels.len());
    let wanted = ones.min(labels.len() - ones);
    let chance = (256 * wanted / labels.len()) as u8;
    let marked = if labels.len() < LEAST_FOR_LANES {
        toss_coins(labels, chance, rarer, |words| {
            words.as_flattened_mut().fill_with(|| stream.next_u64())
        })
    } else {
        let mut generators = Generators::new(stream);
        toss_coins(
            labels,
            chance,
            rarer,
            #[inline(always)]
            |words| generators.fill(words),
        )
    };
    let lacking = if marked < wanted { rarer } else { 1 - rarer };
    let mut flips = marked.abs_diff(wanted);
    while flips > 0 {
        let label = &mut labels[stream.random_range(0..labels.len() as u32) as usize];
        flips -= usize::from(*label != lacking);
        *label = lacking;
    }
}

/// Gives each unit the label `rarer` with a chance out of 256, and otherwise the other label. `fill` supplies random
/// bits. Returns the number of units that got the rarer label.
#[inline(always)]
fn toss_coins(
    labels: &mut [Count],
    chance: u8,
    rarer: Count,
    mut fill: impl FnMut(&mut [[u64; LANES]]),
) -> usize {
    const STEP: usize = size_of::<[u64; LANES]>();
    vectorised(
        #[inline(always)]
        move || {
            let (mut words, mut marked) = ([[0; LANES]; COINS / STEP], 0);
            for run in labels.chunks_mut(COINS) {
                fill(&mut words[..run.len().div_ceil(STEP)]);
                let bytes: &[u8] = pulp::bytemuck::cast_slice(words.as_flattened());
                let mut count: Count = 0;
                for (label, &byte) in run.iter_mut().zip(bytes) {
                    let is_marked = Count::from(byte < chance);
                    *label = is_marked ^ rarer ^ 1;
                    count += is_marked;
                }
                marked += usize::from(count);
            }
            marked
        },
    )
}

/// Lists each distinct label with the number of times that it occurs.
fn tally(labels: &[u32]) -> Vec<(u32, usize)> {
    let mut sorted = labels.to_vec();
    sorted.sort_unstable();
    let runs = sorted.chunk_by(|a, b| a == b);
    runs.map(|run| (run[0], run.len())).collect()
}

/// Returns the multinomial coefficient of the labels' counts, if it is at most `most`.
fn distinct_orders(tally: &[(u32, usize)], most: usize) -> Option<usize> {
    let (mut orders, mut placed) = (1u128, 0);
    for &(_, count) in tally {
        for copy in 1..=count as u128 {
            placed += 1;
            orders = orders * placed / copy;
            if orders > most as u128 {
                return None;
            }
        }
    }
    Some(orders as usize)
}

/// Writes the order of this rank, among the `orders` distinct ones in lexical order.
fn write_order(mut left: Vec<(u32, usize)>, mut orders: usize, mut rank: usize, out: &mut [u32]) {
    for (open, slot) in (1..=out.len()).rev().zip(out) {
        for (label, count) in &mut left {
            let starting_so = orders * *count / open;
            if rank < starting_so {
                (*slot, orders) = (*label, starting_so);
                *count -= 1;
                break;
            }
            rank -= starting_so;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, stream};
    use crate::rows::distinct;

    #[test]
    fn enumeration_gives_each_arrangement_once() {
        let keys = Keys {
            strata: Some(vec![0, 0, 0, 0, 0, 1, 1, 1].into()),
            ..Keys::default()
        };
        let arrangements = Arrangements::new(&[0, 1, 2, 1, 0, 1, 0, 0], &keys).unwrap();
        // The closed form is 5!/(2! 2! 1!) times 3!/(2! 1!).
        assert_eq!(
            (arrangements.count(90), arrangements.count(89)),
            (Some(90), None)
        );
        let all = distinct((0..90).map(|index| arrangements.nth(index)));
        assert_eq!(all.len(), 90);
        assert!(
            all.iter()
                .all(|labels| tally(&labels[5..]) == [(0, 2), (1, 1)])
        );
    }

    #[test]
    fn tossed_sets_have_the_hypergeometric_mean_and_variance() {
        for (units, ones) in [
            (300, 1),
            (300, 30),
            (300, 150),
            (300, 290),
            (2400, 7),
            (2400, 1200),
            (2400, 2000),
        ] {
            let draw = |index: usize| {
                let mut labels = vec![0; units];
                toss(
                    &mut labels,
                    ones,
                    &mut stream(1, Purpose::Permutation, index),
                );
                assert_eq!(crate::rows::total(&labels), ones);
                crate::rows::total(&labels[units / 3 * 2..]) as f64
            };
            let (mean, sd) =
                crate::linalg::vector::mean_and_sd(&(0..20_000).map(draw).collect::<Vec<_>>());
            let expected_sd =
                (ones as f64 * (2.0 / 9.0) * (units - ones) as f64 / (units - 1) as f64).sqrt();
            assert!(
                (mean - ones as f64 / 3.0).abs() < 0.03 * expected_sd,
                "{ones}: {mean}"
            );
            assert!((sd / expected_sd - 1.0).abs() < 0.02, "{ones}: {sd}");
        }
    }
}
