//! Units are what is shuffled or drawn as a whole: rows, groups or times.

use rand::seq::SliceRandom;

use crate::data::Keys;
use crate::random::Stream;
use crate::rows::{Shared, dense_ranks, members};

#[derive(Clone)]
pub struct Units {
    pub count: usize,
    /// This maps each row to its unit, and is `None` if each row is a unit. Times are numbered in ascending order.
    pub of_row: Option<Shared<u32>>,
    /// Each stratum is a list of units.
    pub strata: Vec<Vec<u32>>,
}

impl Units {
    pub fn new(keys: &Keys, rows: usize) -> Self {
        let (of_row, count) = match (&keys.groups, &keys.times) {
            (Some(groups), _) => by_first_appearance(&groups.codes),
            (None, Some(times)) => dense_ranks(times),
            (None, None) => (Vec::new(), rows),
        };
        let of_row: Option<Shared<u32>> = (!of_row.is_empty()).then(|| of_row.into());
        let strata = match (&keys.strata, &of_row) {
            (None, _) => vec![(0..count as u32).collect()],
            (Some(strata), _) => {
                let (codes, strata) = by_first_appearance(strata);
                let codes = match &of_row {
                    Some(of_row) => members(of_row, count)
                        .iter()
                        .map(|rows| {
                            commonest(rows.iter().map(|&row| codes[row as usize]).collect())
                        })
                        .collect(),
                    None => codes,
                };
                members(&codes, strata)
                    .into_iter()
                    .filter(|units| !units.is_empty())
                    .collect()
            }
        };
        Self {
            count,
            of_row,
            strata,
        }
    }

    /// Lists all units stratum by stratum, in random order within each stratum.
    pub fn shuffled(&self, stream: &mut Stream) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.count);
        for stratum in &self.strata {
            let start = order.len();
            order.extend_from_slice(stratum);
            order[start..].shuffle(stream);
        }
        order
    }

    /// Sums the rows' values within each unit.
    pub fn sum(&self, by_row: &[f64]) -> Vec<f64> {
        let Some(of_row) = &self.of_row else {
            return by_row.to_vec();
        };
        let mut sums = vec![0.0; self.count];
        for (&unit, value) in of_row.iter().zip(by_row) {
            sums[unit as usize] += value;
        }
        sums
    }

    /// Gives each row the value of its unit.
    pub fn spread<T: Copy>(&self, by_unit: Vec<T>) -> Vec<T> {
        match &self.of_row {
            Some(of_row) => of_row.iter().map(|&unit| by_unit[unit as usize]).collect(),
            None => by_unit,
        }
    }
}

/// Renumbers codes in order of appearance, so that the levels' spelling cannot matter. Also returns the number of
/// codes.
fn by_first_appearance(codes: &[u32]) -> (Vec<u32>, usize) {
    let mut numbers = vec![u32::MAX; codes.iter().max().map_or(0, |&most| most as usize + 1)];
    let mut count = 0;
    let renumber = |&code: &u32| {
        if numbers[code as usize] == u32::MAX {
            numbers[code as usize] = count;
            count += 1;
        }
        numbers[code as usize]
    };
    (codes.iter().map(renumber).collect(), count as usize)
}

fn commonest(mut codes: Vec<u32>) -> u32 {
    codes.sort_unstable();
    codes
        .chunk_by(|a, b| a == b)
        .max_by_key(|run| run.len())
        .map_or(0, |run| run[0])
}
