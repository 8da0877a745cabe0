//! With several features, the points are kept in compact blocks. A block's bounding box often shows that it lies wholly
//! inside or outside a window, so the window's radius is found from the few blocks near its edge.

use pulp::Simd;

use super::direct::Local;
use crate::linalg::column;
use crate::linalg::vector::extremes;
use crate::linalg::wide::{WIDE, at_most, set_bits};
use crate::model::knn::compact_order;

/// A block has this many points.
pub const BLOCK: usize = 4 * WIDE;
/// Bisection narrows the search for a radius until this few distances are left, or for at most this many steps.
const FEW_DISTANCES: usize = 256;
const MOST_BISECTIONS: usize = 10;

/// The unused slots of the last block repeat a point, with no weight.
#[repr(align(64))]
pub struct Block<const AXES: usize> {
    pub coordinates: [[f64; BLOCK]; AXES],
    pub target: [f64; BLOCK],
    pub weights: [f64; BLOCK],
}

pub struct Blocks<const AXES: usize> {
    pub blocks: Vec<Block<AXES>>,
    /// Each block has its least and greatest coordinate on each axis.
    boxes: Vec<[(f64, f64); AXES]>,
    points: usize,
}

/// This says how far one query's window reaches.
pub struct Reach {
    /// This is the distance of the last neighbour.
    pub radius: f64,
    /// No point of a block is at a smaller squared distance than its entry here, even after rounding.
    pub nearest: Vec<f64>,
}

impl<const AXES: usize> Blocks<AXES> {
    pub fn new(local: &Local) -> Self {
        let block = |rows: &[u32]| {
            let gather = |values: &[f64]| {
                std::array::from_fn(|slot| values[*rows.get(slot).unwrap_or(&rows[0]) as usize])
            };
            let mut weights: [f64; BLOCK] = gather(local.weights);
            weights[rows.len()..].fill(0.0);
            Block {
                coordinates: std::array::from_fn(|axis| gather(column(local.points, axis))),
                target: gather(local.target),
                weights,
            }
        };
        let blocks: Vec<_> = compact_order(local.points)
            .chunks(BLOCK)
            .map(block)
            .collect();
        let bounding_box =
            |block: &Block<AXES>| block.coordinates.each_ref().map(|values| extremes(values));
        Self {
            boxes: blocks.iter().map(bounding_box).collect(),
            blocks,
            points: local.target.len(),
        }
    }

    /// Finds the reach of the `count` points nearest to a finite `query`. `distances` is working memory.
    #[inline(always)]
    pub fn reach(
        &self,
        simd: impl Simd,
        query: &[f64; AXES],
        count: usize,
        distances: &mut Vec<f64>,
    ) -> Reach {
        let (nearest, furthest) = self.box_distances(query);
        // Fewer than `count` points are nearer than `low`, and at least that many are no further than `high`.
        let low = select(&mut nearest.clone(), (count - 1) / BLOCK);
        let high = select(
            &mut furthest.clone(),
            (count - 1).div_ceil(BLOCK).min(self.blocks.len() - 1),
        );
        let mut rank = count - 1;
        distances.clear();
        for (index, block) in self.blocks.iter().enumerate() {
            let size = BLOCK.min(self.points - index * BLOCK);
            if furthest[index] < low {
                rank -= size;
            } else if nearest[index] <= high {
                distances.extend((0..size).map(
                    #[inline(always)]
                    |slot| {
                        squared_length::<AXES>(|axis| block.coordinates[axis][slot] - query[axis])
                    },
                ));
            }
        }
        let radius = select_between(simd, distances, rank, low, high).sqrt();
        Reach { radius, nearest }
    }

    /// Returns the least and the greatest squared distance from `query` to each block's box.
    #[inline(always)]
    fn box_distances(&self, query: &[f64; AXES]) -> (Vec<f64>, Vec<f64>) {
        let (mut nearest, mut furthest) =
            (vec![0.0; self.boxes.len()], vec![0.0; self.boxes.len()]);
        let greater = |a: f64, b: f64| if a > b { a } else { b };
        for ((nearest, furthest), ends) in nearest.iter_mut().zip(&mut furthest).zip(&self.boxes) {
            let to_low = |axis: usize| ends[axis].0 - query[axis];
            let from_high = |axis: usize| query[axis] - ends[axis].1;
            *nearest =
                squared_length::<AXES>(|axis| greater(greater(to_low(axis), from_high(axis)), 0.0));
            *furthest = squared_length::<AXES>(|axis| greater(-to_low(axis), -from_high(axis)));
        }
        (nearest, furthest)
    }
}

#[inline(always)]
fn squared_length<const AXES: usize>(along: impl Fn(usize) -> f64) -> f64 {
    (0..AXES).fold(0.0, |sum, axis| sum + along(axis) * along(axis))
}

/// Returns the squared distance of this rank, counted from 0.
fn select(distances: &mut [f64], rank: usize) -> f64 {
    *distances
        .select_nth_unstable_by_key(rank, |distance| distance.to_bits())
        .1
}

/// Works like [`select`] for a result that is known to lie from `low` to `high`. Counting is much faster than
/// partitioning, so bisection first rules out most of the distances.
#[inline(always)]
fn select_between(
    simd: impl Simd,
    distances: &mut Vec<f64>,
    rank: usize,
    low: f64,
    mut high: f64,
) -> f64 {
    // The result is above `floor` and at most `high`.
    let (mut floor, mut under_floor, mut under_high) = (low.next_down(), 0, distances.len());
    for _ in 0..MOST_BISECTIONS {
        if under_high - under_floor <= FEW_DISTANCES {
            break;
        }
        let middle = floor.midpoint(high);
        match count_at_most(distances, middle) {
            count if count > rank => (high, under_high) = (middle, count),
            count => (floor, under_floor) = (middle, count),
        }
    }
    distances.resize(distances.len().next_multiple_of(WIDE), f64::NAN);
    let (mut left, mut rank) = (Vec::with_capacity(FEW_DISTANCES), rank);
    for run in distances.as_chunks::<WIDE>().0 {
        let nearer = at_most(simd, run, floor);
        rank -= nearer.count_ones() as usize;
        for slot in set_bits(at_most(simd, run, high) & !nearer) {
            left.push(run[slot]);
        }
    }
    select(&mut left, rank)
}

#[inline(always)]
fn count_at_most(values: &[f64], bound: f64) -> usize {
    let mut count = 0;
    for &value in values {
        count += usize::from(value <= bound);
    }
    count
}
