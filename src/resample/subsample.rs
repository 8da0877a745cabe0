//! Chooses a part of a training set, for a learning curve.

use super::units::Units;
use crate::data::Keys;
use crate::random::Stream;
use crate::rows::{ascending, members};

/// Returns the rows of a share of the units, in ascending order. The units are the latest times, or else random rows
/// or groups, with each stratum in proportion. From the same stream, a larger share holds a smaller one.
pub fn subsample(share: f64, keys: &Keys, rows: usize, stream: &mut Stream) -> Vec<u32> {
    let units = Units::new(keys, rows);
    let order: Vec<u32> = if keys.times.is_some() {
        (0..units.count as u32).rev().collect()
    } else {
        // Sorting by the relative place within the stratum interleaves the strata, and starts with one unit of each.
        let mut places = Vec::with_capacity(units.count);
        for size in units.strata.iter().map(Vec::len) {
            places.extend((0..size).map(|place| place as f64 / size as f64));
        }
        let shuffled = units.shuffled(stream);
        ascending(&places)
            .iter()
            .map(|&index| shuffled[index as usize])
            .collect()
    };
    let size = ((share * units.count as f64).round() as usize).max(1);
    let mut side = vec![1; units.count];
    for &unit in order.iter().take(size) {
        side[unit as usize] = 0;
    }
    members(&units.spread(side), 1).remove(0)
}
