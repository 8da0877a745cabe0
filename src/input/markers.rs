//! Finds a number that stands for a missing cell, such as −200 among concentrations or 999 among ages.

use crate::linalg::vector::{extremes, vectorised};

/// A marker lies further from the other values than this many times their range.
const RANGES_AWAY: f64 = 3.0;
/// Fewer other values than this say too little about their range.
const FEWEST_OTHERS: usize = 5;
/// This many values are tried before the whole column is.
const FIRST_VALUES: usize = 64;

/// The others are the values of a column that are neither missing nor suspected of being markers.
struct Others {
    count: usize,
    low: f64,
    high: f64,
}

impl Others {
    fn among(values: &[f64], suspects: &[f64]) -> Self {
        let is_other = |value: &f64| !value.is_nan() && !suspects.contains(value);
        let others: Vec<f64> = values.iter().copied().filter(is_other).collect();
        let (low, high) = extremes(&others);
        Self {
            count: others.len(),
            low,
            high,
        }
    }

    fn have_a_range(&self) -> bool {
        self.count >= FEWEST_OTHERS && self.low < self.high
    }

    fn are_far_from(&self, suspects: &[f64]) -> bool {
        let least_distance = RANGES_AWAY * (self.high - self.low);
        suspects
            .iter()
            .all(|suspect| (self.low - suspect).max(suspect - self.high) > least_distance)
    }
}

fn could_mark(value: f64) -> bool {
    value < 0.0
        || value >= 9.0
            && value
                .to_string()
                .bytes()
                .all(|byte| byte == b'9' || byte == b'.')
}

/// Finds a repeated value that is negative or all nines, and lies far from all the others.
pub fn find(values: &[f64]) -> Option<f64> {
    let (least, greatest) = vectorised(
        #[inline(always)]
        || extremes(values),
    );
    let is_repeated = |suspect: &f64| {
        values
            .iter()
            .filter(|&value| value == suspect)
            .nth(1)
            .is_some()
    };
    // A column may have a marker at each end, and then neither is far from the rest until both are set aside.
    let is_marker = |suspects: &&[f64]| {
        suspects.iter().all(|&suspect| could_mark(suspect))
            // The first few values rule out nearly every column, without a pass over the rest.
            && Others::among(&values[..values.len().min(FIRST_VALUES)], suspects).are_far_from(suspects)
            && suspects.iter().all(is_repeated)
            && { let others = Others::among(values, suspects); others.have_a_range() && others.are_far_from(suspects) }
    };
    [&[least][..], &[greatest], &[least, greatest]]
        .into_iter()
        .find(is_marker)
        .map(|suspects| suspects[0])
}

#[cfg(test)]
mod tests {
    #[test]
    fn markers_are_far_repeated_and_negative_or_nines() {
        let with = |more: &[f64]| super::find(&[&[1.0, 2.0, 3.0, 2.5, 4.0], more].concat());
        assert_eq!(with(&[-200.0, -200.0]), Some(-200.0));
        assert_eq!(with(&[99.9, 99.9]), Some(99.9));
        assert_eq!(with(&[-99.0, 99.0, -99.0, 99.0]), Some(-99.0));
        for ordinary in [
            &[-200.0][..],
            &[-2.0, -2.0],
            &[500.0, 500.0],
            &[0.0, 0.0],
            &[9.0, 9.0],
        ] {
            assert_eq!(with(ordinary), None, "{ordinary:?}");
        }
    }
}
