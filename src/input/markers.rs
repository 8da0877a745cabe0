//! Finds a number that stands for a missing cell, such as −200 among concentrations or 999 among ages.

use crate::linalg::vector::{extremes, vectorised};

/// A marker lies further from the other values than this many times their range.
const RANGES_AWAY: f64 = 3.0;
/// Fewer other values than this say too little about their range.
const FEWEST_OTHERS: usize = 5;
/// This many values are tried before the whole column is.
const FIRST_VALUES: usize = 64;

/// A survey's codes for other kinds of missing answer lie this far below one of all nines, as 997 lies below 999.
const NEIGHBOURS: f64 = 3.0;
/// One end of a column has at most this many markers.
const MOST_MARKERS: usize = 4;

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

/// Returns a possible marker at one end of a column, followed by the few whole numbers beside it that could mark
/// other kinds of missing answer.
fn with_neighbours(values: &[f64], end: f64) -> Vec<f64> {
    let reach = if end < 0.0 { -end / 2.0 } else { NEIGHBOURS };
    let mut markers = vec![end];
    for &value in values.iter().filter(|&value| (value - end).abs() <= reach) {
        if !markers.contains(&value) {
            if value.fract() != 0.0 || markers.len() == MOST_MARKERS {
                return vec![end];
            }
            markers.push(value);
        }
    }
    markers
}

/// Finds a repeated value that is negative or all nines, and lies far from all the others. Any neighbours follow it.
pub fn find(values: &[f64]) -> Vec<f64> {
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
    let are_markers = |suspects: &Vec<f64>| {
        // The first few values rule out nearly every column, without a pass over the rest.
        Others::among(&values[..values.len().min(FIRST_VALUES)], suspects).are_far_from(suspects)
            && is_repeated(&suspects[0])
            && {
                let others = Others::among(values, suspects);
                others.have_a_range() && others.are_far_from(suspects)
            }
    };
    let ends: Vec<f64> = [least, greatest]
        .into_iter()
        .filter(|&end| could_mark(end))
        .collect();
    let clusters = || {
        ends.iter()
            .filter(|end| end.fract() == 0.0)
            .map(|&end| with_neighbours(values, end))
    };
    // A column may have a marker at each end, and then neither is far from the rest until both are set aside.
    let both = (ends.len() == 2 && is_repeated(&greatest)).then(|| ends.clone());
    let alone = ends.iter().map(|&end| vec![end]);
    alone
        .chain(both)
        .chain(clusters().filter(|cluster| cluster.len() > 1))
        .find(are_markers)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn markers_are_far_repeated_and_negative_or_nines() {
        let with = |more: &[f64]| super::find(&[&[1.0, 2.0, 3.0, 2.5, 4.0], more].concat());
        assert_eq!(with(&[-200.0, -200.0]), [-200.0]);
        assert_eq!(with(&[99.9, 99.9]), [99.9]);
        assert_eq!(with(&[-99.0, 99.0, -99.0, 99.0]), [-99.0, 99.0]);
        assert_eq!(with(&[998.0, 999.0, 999.0]), [999.0, 998.0]);
        assert_eq!(with(&[-888.0, -999.0, -999.0]), [-999.0, -888.0]);
        for ordinary in [
            &[-200.0][..],
            &[-2.0, -2.0],
            &[500.0, 500.0],
            &[0.0, 0.0],
            &[9.0, 9.0],
        ] {
            assert!(with(ordinary).is_empty(), "{ordinary:?}");
        }
    }
}
