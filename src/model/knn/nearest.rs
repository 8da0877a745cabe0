//! The nearest points that a search has met so far, and the distance beyond which no other can matter.

use crate::linalg::wide::WIDE;

/// A search collects here the nearest points so far, each as its squared distance and its index.
pub struct Nearest {
    pub neighbors: Vec<(f64, u32)>,
    pub wanted: usize,
    /// No point at a greater squared distance is kept.
    pub bound: f64,
    /// Points up to this factor beyond the last wanted one are kept too.
    radius_factor: f64,
    /// The distances, before they are squared, may be wrong by this much.
    error: f64,
    capacity: usize,
}

impl Nearest {
    pub fn new(wanted: usize, radius_factor: f64) -> Self {
        Self {
            neighbors: Vec::with_capacity(2 * wanted + 2 * WIDE),
            wanted,
            bound: f64::INFINITY,
            radius_factor,
            error: 0.0,
            capacity: wanted,
        }
    }

    /// Returns an empty list for distances that are wrong by up to `error`. It keeps every point that this one would.
    pub fn allowing(&self, error: f64) -> Self {
        Self {
            error,
            ..Self::new(self.wanted, self.radius_factor)
        }
    }

    #[inline(always)]
    pub fn tighten_if_full(&mut self) {
        if self.neighbors.len() >= self.capacity {
            self.tighten();
        }
    }

    /// Lowers the bound as far as the points so far allow, and drops those beyond it.
    pub fn tighten(&mut self) {
        if self.neighbors.len() >= self.wanted {
            // Squared distances are not negative, so their bits sort as they do.
            let (_, &mut (last, _), _) = self
                .neighbors
                .select_nth_unstable_by_key(self.wanted - 1, |neighbor| neighbor.0.to_bits());
            let bound = self.bound_for(last);
            let mut kept = self.wanted;
            for slot in self.wanted..self.neighbors.len() {
                self.neighbors[kept] = self.neighbors[slot];
                kept += usize::from(self.neighbors[kept].0 <= bound);
            }
            self.neighbors.truncate(kept);
            (self.bound, self.capacity) = (bound, 2 * kept + 2);
        }
    }

    /// Returns the bound if the last wanted point is at the squared distance `last`. The error counts twice, since that
    /// point may be further than it seems, and another may be nearer.
    fn bound_for(&self, last: f64) -> f64 {
        if self.error == 0.0 {
            return last * self.radius_factor;
        }
        ((last.sqrt() + self.error) * self.radius_factor.sqrt() + self.error).powi(2)
    }
}
