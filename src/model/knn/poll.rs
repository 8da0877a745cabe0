//! The tie rule decides which neighbours vote for a given k, and with what weight.

use std::ops::Range;

/// Distances tie if they agree to a relative 1e-9, so their squares tie to twice that.
pub const TIE: f64 = 1.0 + 2e-9;

/// A poll lists one query's neighbours from the nearest on, with running totals of their votes.
#[derive(Default)]
pub struct Poll {
    pub distances: Vec<f64>,
    /// The running totals take `size` numbers before each neighbour, and `size` more after the last.
    pub running: Vec<f64>,
    pub size: usize,
}

impl Poll {
    /// Returns the total weight of the neighbours before the one at `rank`.
    pub fn weight(&self, rank: usize) -> f64 {
        self.running[(rank + 1) * self.size - 1]
    }

    /// Returns the neighbours that tie at the k-th distance, or `None` if there are fewer than k rows.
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

    /// Returns the weight of each tied row, where a nearer row has weight 1.
    pub fn share(&self, k: usize, tied: &Range<usize>) -> f64 {
        (k as f64 - self.weight(tied.start)) / (self.weight(tied.end) - self.weight(tied.start))
    }
}
