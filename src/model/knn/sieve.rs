//! In many dimensions, every point is first measured on a grid of 16-bit integers, which is many times faster. Integer
//! sums are exact, so the only error is the rounding to the grid, and the triangle inequality bounds that. The result
//! is a short list that surely holds the nearest points.

use pulp::bytemuck::cast_slice;

use super::nearest::Nearest;
use super::products::{Pair, Portable, Products, pair};
use crate::linalg::vector::{dot, extremes, vectorised};
use crate::linalg::wide::{WIDE, Wide, set_bits, squared_distances};
use crate::linalg::{Matrix, column};

/// The furthest point is this many steps of the grid from the origin, so that twice a coordinate fits in 16 bits.
const POINT_RADIUS: f64 = 16_000.0;
/// A query up to this many steps from the origin has squared distances that fit in 31 bits.
const QUERY_RADIUS: f64 = 29_000.0;
/// With more dimensions, rounding could carry a point and a query too far apart for 31 bits.
const MOST_DIMENSIONS: usize = 1_000_000;
/// Points with a smaller squared length than this may have distances that underflow.
const LEAST_SQUARED_RADIUS: f64 = 1e-200;
/// This many steps cover all floating-point errors, in the grid's coordinates and in the exact distances.
const SPARE_STEPS: f64 = 0.01;
/// A short list saves time if there are at least this many leaves for each point on it.
const LEAVES_PER_CANDIDATE: usize = 2;
/// This many queries are measured side by side.
const GROUP: usize = 4;

/// A run holds one number for each point of a leaf.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Run([i32; WIDE]);

pub struct Sieve {
    /// The number of steps of the grid in one unit.
    scale: f64,
    dimensions: usize,
    points: usize,
    /// Each leaf has a run of squared lengths, and then a run for each pair of axes, of coordinates times −2.
    runs: Vec<Run>,
}

/// The search for one query's short list.
struct Probe {
    /// The query's position in its batch.
    position: usize,
    pairs: Vec<Pair>,
    squared_length: i32,
    /// A point is a candidate if its squared distance, less the query's squared length, is below this.
    limit: i32,
    candidates: Nearest,
}

impl Sieve {
    /// Rounds the points of a tree's leaves to the grid, or returns `None` if they do not suit one.
    pub fn new(coordinates: &[Wide], dimensions: usize, points: usize) -> Option<Self> {
        let (leaves, origin) = (coordinates.chunks(dimensions), vec![0.0; dimensions]);
        let squared_radius = leaves
            .clone()
            .map(|leaf| extremes(&squared_distances(pulp::Scalar::new(), leaf, &origin)).1)
            .fold(0.0, f64::max);
        if dimensions > MOST_DIMENSIONS
            || !(LEAST_SQUARED_RADIUS..f64::MAX).contains(&squared_radius)
        {
            return None;
        }
        let mut sieve = Self {
            scale: POINT_RADIUS / squared_radius.sqrt(),
            dimensions,
            points,
            runs: Vec::with_capacity(leaves.len() * (1 + dimensions.div_ceil(2))),
        };
        vectorised(
            #[inline(always)]
            || {
                for leaf in leaves {
                    sieve.add_leaf(leaf);
                }
            },
        );
        Some(sieve)
    }

    #[inline(always)]
    fn round(&self, value: f64) -> i16 {
        (value * self.scale).round_ties_even() as i16
    }

    #[inline(always)]
    fn add_leaf(&mut self, coordinates: &[Wide]) {
        let start = self.runs.len();
        self.runs.push(Run([0; WIDE]));
        for axes in coordinates.chunks(2) {
            let (lows, highs) = (&axes[0], axes.get(1).unwrap_or(&[0.0; WIDE]));
            let mut pairs = [0; WIDE];
            for slot in 0..WIDE {
                let (low, high) = (self.round(lows[slot]), self.round(highs[slot]));
                self.runs[start].0[slot] += i32::from(low).pow(2) + i32::from(high).pow(2);
                pairs[slot] = pair(-2 * low, -2 * high);
            }
            self.runs.push(Run(pairs));
        }
    }

    /// Returns for each column of `queries` a list that includes every point which its `nearest` would keep. An entry is
    /// `None` if the grid does not narrow the search enough.
    pub fn short_lists(&self, queries: &Matrix, nearest: &[Nearest]) -> Vec<Option<Vec<u32>>> {
        let mut probes = self.probes(queries, nearest);
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => simd.vectorize(
                #[inline(always)]
                || self.sift(simd, &mut probes),
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => simd.vectorize(
                #[inline(always)]
                || self.sift(simd, &mut probes),
            ),
            _ => self.sift(Portable, &mut probes),
        }
        let mut lists = vec![None; nearest.len()];
        for probe in probes {
            let list = &mut lists[probe.position];
            *list = probe.into_points();
        }
        lists
    }

    fn longest_list(&self) -> usize {
        self.points / WIDE / LEAVES_PER_CANDIDATE
    }

    /// Rounds to the grid each query that lies near enough and wants few enough points.
    fn probes(&self, queries: &Matrix, nearest: &[Nearest]) -> Vec<Probe> {
        // Rounding moves a point and a query by at most half a step each, along each axis.
        let error = (self.dimensions as f64).sqrt() + SPARE_STEPS;
        let probe = |(position, nearest): (usize, &Nearest)| {
            let query = column(queries, position);
            let is_near = dot(query, query).sqrt() * self.scale <= QUERY_RADIUS;
            (is_near && nearest.wanted <= self.longest_list()).then(|| {
                let steps: Vec<i16> = query.iter().map(|&value| self.round(value)).collect();
                let paired = |axes: &[i16]| pair(axes[0], axes.get(1).copied().unwrap_or(0));
                Probe {
                    position,
                    pairs: steps.chunks(2).map(paired).collect(),
                    squared_length: steps.iter().map(|&step| i32::from(step).pow(2)).sum(),
                    limit: i32::MAX,
                    candidates: nearest.allowing(error),
                }
            })
        };
        nearest.iter().enumerate().filter_map(probe).collect()
    }

    /// Measures each leaf against all probes while it is in cache.
    #[inline(always)]
    fn sift<P: Products>(&self, products: P, probes: &mut [Probe]) {
        let width = self.dimensions.div_ceil(2);
        let interleave = |group: &[Probe]| {
            let of_axes = |axes: usize| {
                std::array::from_fn(|member| group.get(member).map_or(0, |probe| probe.pairs[axes]))
            };
            (0..width).map(of_axes).collect()
        };
        let queries: Vec<Vec<[Pair; GROUP]>> = probes.chunks(GROUP).map(interleave).collect();
        for (leaf, runs) in self.runs.chunks_exact(1 + width).enumerate() {
            let occupied = u32::MAX >> (WIDE - WIDE.min(self.points - leaf * WIDE));
            for (group, queries) in probes.chunks_mut(GROUP).zip(&queries) {
                for first in (0..WIDE / P::LANES).step_by(2) {
                    let sums = tile(products, runs, first, queries);
                    for (probe, sums) in group.iter_mut().zip(&sums) {
                        let near = products.below(sums[0], probe.limit)
                            | products.below(sums[1], probe.limit) << P::LANES;
                        if near != 0 {
                            let near = near & occupied >> (first * P::LANES);
                            probe.admit(
                                leaf * WIDE + first * P::LANES,
                                cast_slice(&{ *sums }),
                                near,
                                self.longest_list(),
                            );
                        }
                    }
                }
            }
        }
    }
}

/// Returns |point|² − 2 point · query for each query, and for two vectors of a leaf's points from the `first` on.
#[inline(always)]
fn tile<P: Products>(
    products: P,
    runs: &[Run],
    first: usize,
    queries: &[[Pair; GROUP]],
) -> [[P::Vector; 2]; GROUP] {
    let vectors = |run: &Run| {
        let vectors: &[P::Vector] = cast_slice(&run.0);
        [vectors[first], vectors[first + 1]]
    };
    let mut sums = [vectors(&runs[0]); GROUP];
    for (run, queries) in runs[1..].iter().zip(queries) {
        let pairs = vectors(run);
        for (sums, &query) in sums.iter_mut().zip(queries) {
            *sums = [
                products.add(sums[0], pairs[0], query),
                products.add(sums[1], pairs[1], query),
            ];
        }
    }
    sums
}

impl Probe {
    /// No point is below this limit, so it marks a probe that has given up.
    const ABANDONED: i32 = i32::MIN;

    /// Lists the points from `start` on whose bits are set in `near`. It gives up if the list far outgrows `longest`.
    #[inline(never)]
    fn admit(&mut self, start: usize, sums: &[i32], near: u32, longest: usize) {
        let candidate = |slot: usize| {
            (
                f64::from(sums[slot] + self.squared_length),
                (start + slot) as u32,
            )
        };
        self.candidates
            .neighbors
            .extend(set_bits(near).map(candidate));
        self.candidates.tighten_if_full();
        // A list may double before it is next tightened.
        self.limit = if self.candidates.neighbors.len() > 2 * longest + WIDE {
            Self::ABANDONED
        } else {
            (self.candidates.bound - f64::from(self.squared_length) + 1.0) as i32
        };
    }

    fn into_points(mut self) -> Option<Vec<u32>> {
        (self.limit != Self::ABANDONED).then(|| {
            self.candidates.tighten();
            let candidates = self.candidates.neighbors.iter();
            let mut points: Vec<u32> = candidates.map(|&(_, point)| point).collect();
            points.sort_unstable();
            points
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn all_instruction_sets_give_the_same_short_lists() {
        let mut random = stream(1, Purpose::Noise, 0);
        let mut draw = || random.random_range(-1.0..1.0);
        let coordinates: Vec<Wide> = (0..25 * 40)
            .map(|_| std::array::from_fn(|_| draw()))
            .collect();
        let sieve = Sieve::new(&coordinates, 25, 40 * WIDE - 7).unwrap();
        let queries = Matrix::from_fn(25, 9, |_, _| draw());
        let nearest: Vec<Nearest> = (1..=9).map(|wanted| Nearest::new(wanted, 1.0)).collect();
        let lists_by = |sift: &dyn Fn(&mut [Probe])| {
            let mut probes = sieve.probes(&queries, &nearest);
            sift(&mut probes);
            probes
                .into_iter()
                .map(Probe::into_points)
                .collect::<Vec<_>>()
        };
        let lists = lists_by(&|probes| sieve.sift(Portable, probes));
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V3::try_new() {
            assert_eq!(lists, lists_by(&|probes| sieve.sift(simd, probes)));
        }
        assert_eq!(lists, sieve.short_lists(&queries, &nearest));
        assert!(lists.iter().all(|list| list.as_ref().unwrap().len() < 12));
    }
}
