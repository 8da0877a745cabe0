//! A tree of bounding boxes finds exact nearest neighbours. Each node is as wide as a few vector operations. In many
//! dimensions boxes prune nothing, so there each leaf is compared with many queries while it is in cache.

use crate::linalg::vector::extremes;
use crate::linalg::wide::{WIDE, Wide, at_most, squared_box_distances, squared_distances};
use crate::linalg::{Matrix, column};

/// The two sides of a split are ordered in parallel if the first has more points than this.
const PARALLEL_POINTS: usize = 20_000;
/// Boxes are built only if the dimensions exceed log₂ of the number of points by at most this many.
const SPARE_DIMENSIONS: usize = 6;

#[derive(Clone, Copy)]
enum Child {
    /// This holds a branch's index, and a bit for each of its children that is still to be visited.
    Branch(u32, u32),
    Leaf(u32),
}

pub struct Tree {
    dimensions: usize,
    root: Child,
    /// Each branch lists its children. There are no branches if boxes would not prune.
    branches: Vec<Vec<Child>>,
    /// For each branch and dimension, this holds the least and greatest coordinates of the children.
    boxes: Vec<[Wide; 2]>,
    /// For each leaf and dimension, this holds the coordinates of the points. Unused slots hold NaN.
    coordinates: Vec<Wide>,
    points: Vec<[u32; WIDE]>,
}

/// A search collects here the nearest points so far, each as its squared distance and its index.
pub struct Nearest {
    pub neighbors: Vec<(f64, u32)>,
    wanted: usize,
    /// Points up to this factor beyond the last wanted one are kept too.
    radius_factor: f64,
    bound: f64,
    capacity: usize,
}

impl Nearest {
    pub fn new(wanted: usize, radius_factor: f64) -> Self {
        Self {
            neighbors: Vec::with_capacity(2 * wanted + 2 * WIDE),
            wanted,
            radius_factor,
            bound: f64::INFINITY,
            capacity: wanted,
        }
    }

    fn tighten(&mut self) {
        if self.neighbors.len() >= self.wanted {
            // Squared distances are not negative, so their bits sort as they do.
            let bound = self
                .neighbors
                .select_nth_unstable_by_key(self.wanted - 1, |neighbor| neighbor.0.to_bits())
                .1
                .0
                * self.radius_factor;
            let mut kept = self.wanted;
            for slot in self.wanted..self.neighbors.len() {
                self.neighbors[kept] = self.neighbors[slot];
                kept += usize::from(self.neighbors[kept].0 <= bound);
            }
            self.neighbors.truncate(kept);
            (self.bound, self.capacity) = (bound, 2 * kept + 2);
        }
    }
}

/// While the tree is built, each point's index is paired with its coordinate on the axis being split.
type Members = [(f64, u32)];

impl Tree {
    /// Builds a tree of the given rows of `design`. A point's index is its position in `rows`.
    pub fn new(design: &Matrix, rows: &[u32]) -> Self {
        let mut tree = Self {
            dimensions: design.ncols(),
            root: Child::Leaf(0),
            branches: Vec::new(),
            boxes: Vec::new(),
            coordinates: Vec::new(),
            points: Vec::new(),
        };
        let coordinate =
            |axis: usize, point: u32| column(design, axis)[rows[point as usize] as usize];
        let mut members: Vec<(f64, u32)> =
            (0..rows.len() as u32).map(|point| (0.0, point)).collect();
        if tree.dimensions <= SPARE_DIMENSIONS + rows.len().max(1).ilog2() as usize {
            order(&mut members, tree.dimensions, &coordinate);
            tree.root = tree.grow(&members, &coordinate).0;
        } else {
            for leaf in members.chunks(WIDE) {
                tree.grow(leaf, &coordinate);
            }
        }
        tree
    }

    /// Adds a node for points that are in [`order`], and returns it with its box.
    fn grow(
        &mut self,
        members: &Members,
        coordinate: &impl Fn(usize, u32) -> f64,
    ) -> (Child, Vec<(f64, f64)>) {
        if members.len() <= WIDE {
            self.points.push(std::array::from_fn(|slot| {
                members.get(slot).map_or(u32::MAX, |member| member.1)
            }));
            self.coordinates.extend((0..self.dimensions).map(|axis| {
                std::array::from_fn(|slot| {
                    members
                        .get(slot)
                        .map_or(f64::NAN, |member| coordinate(axis, member.1))
                })
            }));
            let leaf_coordinates = &self.coordinates[self.coordinates.len() - self.dimensions..];
            return (
                Child::Leaf(self.points.len() as u32 - 1),
                leaf_coordinates
                    .iter()
                    .map(|values| extremes(values))
                    .collect(),
            );
        }
        let (children, boxes): (Vec<_>, Vec<_>) = members
            .chunks(child_size(members.len()))
            .map(|child| self.grow(child, coordinate))
            .unzip();
        let side = |axis: usize, end: fn((f64, f64)) -> f64| {
            std::array::from_fn(|slot| {
                boxes
                    .get(slot)
                    .map_or(f64::NAN, |ends: &Vec<_>| end(ends[axis]))
            })
        };
        let sides: Vec<[Wide; 2]> = (0..self.dimensions)
            .map(|axis| [side(axis, |ends| ends.0), side(axis, |ends| ends.1)])
            .collect();
        self.boxes.extend(&sides);
        self.branches.push(children);
        (
            Child::Branch(
                self.branches.len() as u32 - 1,
                u32::MAX >> (WIDE - boxes.len()),
            ),
            sides
                .iter()
                .map(|[low, high]| (extremes(low).0, extremes(high).1))
                .collect(),
        )
    }

    /// Fills each of `nearest` with the unsorted neighbours of the matching column of `queries`.
    pub fn search(&self, queries: &Matrix, nearest: &mut [Nearest]) {
        pulp::Arch::new().dispatch(Search {
            tree: self,
            queries,
            nearest,
        });
        for result in nearest {
            result.tighten();
        }
    }

    /// Searches the tree depth first, visiting nearer boxes first.
    #[inline(always)]
    fn walk(
        &self,
        simd: impl pulp::Simd,
        query: &[f64],
        nearest: &mut Nearest,
        pending: &mut Vec<(f64, Child)>,
    ) {
        pending.push((0.0, self.root));
        while let Some((distance, child)) = pending.pop() {
            match child {
                _ if distance > nearest.bound => {}
                Child::Leaf(leaf) => self.scan(simd, leaf as usize, query, nearest),
                Child::Branch(branch, open) => {
                    let (children, start) = (&self.branches[branch as usize], pending.len());
                    let distances = squared_box_distances(
                        simd,
                        &self.boxes[branch as usize * self.dimensions..],
                        query,
                    );
                    let near = set_bits(open & at_most(simd, &distances, nearest.bound));
                    // The first leaf sets a bound, which leaves few of the other boxes to sort.
                    if nearest.bound == f64::INFINITY {
                        let Some(first) = near.min_by_key(|&slot| distances[slot].to_bits()) else {
                            continue;
                        };
                        pending.extend([
                            (distance, Child::Branch(branch, open & !(1 << first))),
                            (distances[first], children[first]),
                        ]);
                        continue;
                    }
                    pending.extend(near.map(|slot| (distances[slot], children[slot])));
                    if distance == 0.0 || matches!(children[0], Child::Branch(..)) {
                        pending[start..].sort_unstable_by_key(|(distance, _)| !distance.to_bits());
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn scan(&self, simd: impl pulp::Simd, leaf: usize, query: &[f64], nearest: &mut Nearest) {
        let distances = squared_distances(simd, &self.coordinates[leaf * self.dimensions..], query);
        for slot in set_bits(at_most(simd, &distances, nearest.bound)) {
            nearest
                .neighbors
                .push((distances[slot], self.points[leaf][slot]));
        }
        if nearest.neighbors.len() >= nearest.capacity {
            nearest.tighten();
        }
    }
}

struct Search<'a> {
    tree: &'a Tree,
    queries: &'a Matrix,
    nearest: &'a mut [Nearest],
}

impl pulp::WithSimd for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) {
        let Self {
            tree,
            queries,
            nearest,
        } = self;
        if tree.branches.is_empty() {
            for leaf in 0..tree.points.len() {
                for (query, nearest) in nearest.iter_mut().enumerate() {
                    tree.scan(simd, leaf, column(queries, query), nearest);
                }
            }
            return;
        }
        let mut pending = Vec::new();
        for (query, nearest) in nearest.iter_mut().enumerate() {
            tree.walk(simd, column(queries, query), nearest, &mut pending);
        }
    }
}

/// Yields the positions of the bits that are set.
#[inline(always)]
fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (mask != 0)
            .then(|| mask.trailing_zeros() as usize % WIDE)
            .inspect(|_| mask &= mask - 1)
    })
}

/// Returns the power of [`WIDE`] that cuts this many points into at most [`WIDE`] parts.
fn child_size(points: usize) -> usize {
    WIDE.pow((points - 1).ilog(WIDE))
}

/// Returns the rows of `points` in an order that keeps near ones together.
pub fn compact_order(points: &Matrix) -> Vec<u32> {
    let mut members: Vec<(f64, u32)> = (0..points.nrows() as u32)
        .map(|point| (0.0, point))
        .collect();
    order(&mut members, points.ncols(), &|axis, point| {
        column(points, axis)[point as usize]
    });
    members.into_iter().map(|member| member.1).collect()
}

/// Splits the points recursively along the axis of greatest spread, so that each subtree's points are near each
/// other and contiguous in `members`.
fn order(
    members: &mut Members,
    dimensions: usize,
    coordinate: &(impl Fn(usize, u32) -> f64 + Sync),
) {
    if members.len() <= WIDE {
        return;
    }
    let spread = |axis: usize| {
        let sample: [f64; 16] =
            std::array::from_fn(|slot| coordinate(axis, members[slot * members.len() / 16].1));
        let centre = sample.iter().sum::<f64>() / 16.0;
        sample
            .iter()
            .map(|value| (value - centre).abs())
            .sum::<f64>()
    };
    let axis = (0..dimensions)
        .map(|axis| (spread(axis), axis))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(0, |(_, axis)| axis);
    for member in members.iter_mut() {
        member.0 = coordinate(axis, member.1);
    }
    let size = child_size(members.len());
    let middle = members.len().div_ceil(size) / 2 * size;
    members.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
    let (left, right) = members.split_at_mut(middle);
    if middle > PARALLEL_POINTS {
        rayon::join(
            || order(left, dimensions, coordinate),
            || order(right, dimensions, coordinate),
        );
    } else {
        order(left, dimensions, coordinate);
        order(right, dimensions, coordinate);
    }
}
