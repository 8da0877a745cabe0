//! The tie rule: who votes for a given k, and with what weight.

use std::ops::Range;

/// Distances tie to 1e-9, and so their squares to twice that.
pub const TIE: f64 = 1.0 + 2e-9;

/// One query's neighbours from the nearest on, with running totals.
#[derive(Default)]
pub struct Poll {
    pub distances: Vec<f64>,
    /// `size` numbers before each neighbour, and after the last.
    pub running: Vec<f64>,
    pub size: usize,
}

impl Poll {
    pub fn weight(&self, place: usize) -> f64 {
        self.running[(place + 1) * self.size - 1]
    }

    /// The neighbours that tie at the k-th distance.
    pub fn tied(&self, k: usize) -> Option<Range<usize>> {
        let mut last = k.min(self.distances.len()).checked_sub(1)?;
        while self.weight(last) >= k as f64 {
            last -= 1;
        }
        let (distance, mut tied) = (self.distances[last], last..last + 1);
        while tied.start > 0 && self.distances[tied.start - 1] * TIE >= distance {
            tied.start -= 1;
        }
        while self
            .distances
            .get(tied.end)
            .is_some_and(|&next| next <= distance * TIE)
        {
            tied.end += 1;
        }
        (self.weight(last + 1) >= k as f64).then_some(tied)
    }

    /// The weight of each tied row, where a nearer one has 1.
    pub fn share(&self, k: usize, tied: &Range<usize>) -> f64 {
        (k as f64 - self.weight(tied.start)) / (self.weight(tied.end) - self.weight(tied.start))
    }
}
