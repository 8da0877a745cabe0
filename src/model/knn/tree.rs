//! A tree of bounding boxes finds exact nearest neighbours. Each node is as wide as a few vector operations. In many
//! dimensions boxes prune nothing, so there a sieve says which points to measure.

use super::nearest::Nearest;
use super::sieve::Sieve;
use crate::linalg::vector::extremes;
use crate::linalg::wide::{
    WIDE, Wide, at_most, set_bits, squared_box_distances, squared_distance, squared_distances,
};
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
    /// Only a tree without branches may have a sieve.
    sieve: Option<Sieve>,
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
            coordinates: Vec::with_capacity(rows.len().div_ceil(WIDE) * design.ncols()),
            points: Vec::new(),
            sieve: None,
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
                tree.add_leaf(leaf, &coordinate);
            }
            tree.sieve = Sieve::new(&tree.coordinates, tree.dimensions, rows.len());
        }
        tree
    }

    fn add_leaf(&mut self, members: &Members, coordinate: &impl Fn(usize, u32) -> f64) {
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
    }

    /// Adds a node for points that are in [`order`], and returns it with its box.
    fn grow(
        &mut self,
        members: &Members,
        coordinate: &impl Fn(usize, u32) -> f64,
    ) -> (Child, Vec<(f64, f64)>) {
        if members.len() <= WIDE {
            self.add_leaf(members, coordinate);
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
        nearest.tighten_if_full();
    }

    /// Searches a tree without branches. Queries without a short list meet each leaf together, while it is in cache.
    #[inline(always)]
    fn scan_leaves(&self, simd: impl pulp::Simd, queries: &Matrix, nearest: &mut [Nearest]) {
        let lists = match &self.sieve {
            Some(sieve) => sieve.short_lists(queries, nearest),
            None => vec![None; nearest.len()],
        };
        let mut unlisted = Vec::new();
        for (query, list) in lists.iter().enumerate() {
            let Some(points) = list else {
                unlisted.push(query);
                continue;
            };
            for &point in points {
                let (leaf, slot) = (point as usize / WIDE, point as usize % WIDE);
                let coordinates = &self.coordinates[leaf * self.dimensions..];
                let distance = squared_distance(simd, coordinates, slot, column(queries, query));
                nearest[query].neighbors.push((distance, point));
            }
        }
        for leaf in 0..self.points.len() {
            for &query in &unlisted {
                self.scan(simd, leaf, column(queries, query), &mut nearest[query]);
            }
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
            return tree.scan_leaves(simd, queries, nearest);
        }
        let mut pending = Vec::new();
        for (query, nearest) in nearest.iter_mut().enumerate() {
            tree.walk(simd, column(queries, query), nearest, &mut pending);
        }
    }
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

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::model::knn::poll::TIE;
    use crate::random::{Purpose, stream};

    const POINTS: usize = 2011;
    const DIMENSIONS: usize = 21;

    /// Makes a coordinate from a row, an axis and a uniform draw.
    type Shape = fn(usize, usize, f64) -> f64;

    fn neighbors(
        tree: &Tree,
        queries: &Matrix,
        wanted: usize,
        factor: f64,
    ) -> Vec<Vec<(f64, u32)>> {
        let empty = |_| Nearest::new(wanted, factor);
        let mut nearest: Vec<Nearest> = (0..queries.ncols()).map(empty).collect();
        tree.search(queries, &mut nearest);
        let sorted = |mut found: Nearest| {
            found.neighbors.sort_by_key(|neighbor| neighbor.1);
            found.neighbors
        };
        nearest.into_iter().map(sorted).collect()
    }

    #[test]
    fn the_sieve_loses_no_neighbour() {
        let shapes: [(&str, Shape); 9] = [
            ("uniform", |_, _, draw| draw),
            ("ties", |_, _, draw| draw.round()),
            ("near ties", |_, _, draw| draw.round() + 1e-5 * draw),
            ("duplicates", |row, axis, _| {
                ((row % 400 * (axis + 1)) as f64).sin()
            }),
            ("offset", |_, _, draw| 1e9 + draw),
            (
                "coarse grid",
                |row, _, draw| if row == 7 { 700.0 } else { draw },
            ),
            ("outlier", |row, _, draw| if row == 7 { 1e12 } else { draw }),
            ("one long axis", |_, axis, draw| {
                if axis == 0 {
                    draw.signum()
                } else {
                    1e-3 * draw
                }
            }),
            ("tiny", |_, _, draw| 1e-90 * draw),
        ];
        let rows: Vec<u32> = (0..POINTS as u32).collect();
        for (name, shape) in shapes {
            let mut random = stream(1, Purpose::Noise, 0);
            let design = Matrix::from_fn(POINTS + 40, DIMENSIONS, |row, axis| {
                shape(row, axis, random.random_range(-1.0..1.0))
            });
            // The queries are training rows, new rows, and rows up to and beyond the edge of the grid.
            let mut queries = design.rows(POINTS - 21, 61).transpose();
            for (query, stretch) in [0.0, 1.5, 1.8, 2.2, 3.0, 1e6].into_iter().enumerate() {
                queries.column_mut(query).scale_mut(stretch);
            }
            let (sifted, mut plain) = (Tree::new(&design, &rows), Tree::new(&design, &rows));
            assert!(plain.sieve.take().is_some());
            for (wanted, factor) in [(1, TIE), (5, TIE), (6, 1.2), (30, TIE), (100, TIE)] {
                assert_eq!(
                    neighbors(&sifted, &queries, wanted, factor),
                    neighbors(&plain, &queries, wanted, factor),
                    "{name}, {wanted} wanted"
                );
            }
        }
    }
}
