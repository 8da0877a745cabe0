//! Exact nearest neighbours: a k-d tree whose leaves are laid out for vector arithmetic.
//! In many dimensions a tree prunes nothing, so there each leaf is compared with many queries while it is in cache.

use crate::linalg::vector::{extremes, vectorised};
use crate::linalg::{Matrix, column};

const LEAF: usize = 32;

#[derive(Clone, Copy)]
enum Node {
    /// The left child is the next node.
    Split {
        axis: usize,
        value: f64,
        right: usize,
    },
    Leaf(usize),
}

pub struct Tree {
    dimensions: usize,
    nodes: Vec<Node>,
    /// For each leaf and dimension, its points' coordinates. Spare places hold NaN.
    coordinates: Vec<[f64; LEAF]>,
    points: Vec<[u32; LEAF]>,
}

/// The points found so far, as squared distance and number.
pub struct Nearest {
    pub found: Vec<(f64, u32)>,
    wanted: usize,
    /// Points up to this factor beyond the last wanted one are kept too.
    slack: f64,
    bound: f64,
    capacity: usize,
}

impl Nearest {
    pub fn new(wanted: usize, slack: f64) -> Self {
        Self { found: Vec::with_capacity(2 * wanted + 2 * LEAF), wanted, slack, bound: f64::INFINITY, capacity: wanted }
    }

    fn tighten(&mut self) {
        if self.found.len() >= self.wanted {
            // Squared distances are not negative, so their bits sort as they do.
            let bound =
                self.found.select_nth_unstable_by_key(self.wanted - 1, |found| found.0.to_bits()).1.0 * self.slack;
            self.found.retain(|found| found.0 <= bound);
            (self.bound, self.capacity) = (bound, self.found.len() + self.found.len() / 2 + 4);
        }
    }
}

impl Tree {
    /// A tree of the given rows of `design`; a point's number is its place in `rows`.
    pub fn new(design: &Matrix, rows: &[u32]) -> Self {
        let mut tree =
            Self { dimensions: design.ncols(), nodes: Vec::new(), coordinates: Vec::new(), points: Vec::new() };
        tree.grow(design, rows, &mut (0..rows.len() as u32).map(|point| (0.0, point)).collect::<Vec<_>>());
        tree
    }

    fn prunes(&self, points: usize) -> bool {
        self.dimensions <= 4 + points.max(1).ilog2() as usize
    }

    fn grow(&mut self, design: &Matrix, rows: &[u32], members: &mut [(f64, u32)]) {
        let at = |axis: usize, point: u32| column(design, axis)[rows[point as usize] as usize];
        if members.len() <= LEAF || !self.prunes(rows.len()) {
            for leaf in members.chunks(LEAF) {
                self.nodes.push(Node::Leaf(self.points.len()));
                self.points.push(std::array::from_fn(|place| leaf.get(place).map_or(u32::MAX, |member| member.1)));
                self.coordinates.extend((0..self.dimensions).map(|axis| {
                    std::array::from_fn(|place| leaf.get(place).map_or(f64::NAN, |member| at(axis, member.1)))
                }));
            }
            return;
        }
        let spread = |axis: usize| {
            let sample: [f64; 16] = std::array::from_fn(|place| at(axis, members[place * members.len() / 16].1));
            let (least, greatest) = extremes(&sample);
            greatest - least
        };
        let axis = (0..self.dimensions)
            .map(|axis| (spread(axis), axis))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |(_, axis)| axis);
        members.iter_mut().for_each(|member| member.0 = at(axis, member.1));
        // Full leaves waste no lanes.
        let middle = members.len().div_ceil(LEAF) / 2 * LEAF;
        let value = members.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0)).1.0;
        let node = self.nodes.len();
        self.nodes.push(Node::Leaf(0));
        self.grow(design, rows, &mut members[..middle]);
        self.nodes[node] = Node::Split { axis, value, right: self.nodes.len() };
        self.grow(design, rows, &mut members[middle..]);
    }

    /// Fills each of `nearest` for its column of `queries`, in no order.
    pub fn search(&self, queries: &Matrix, nearest: &mut [Nearest]) {
        vectorised(
            #[inline(always)]
            || {
                if matches!(self.nodes[0], Node::Leaf(_)) {
                    for leaf in 0..self.points.len() {
                        for (query, nearest) in nearest.iter_mut().enumerate() {
                            self.scan(leaf, column(queries, query), nearest);
                        }
                    }
                } else {
                    let mut walk = Walk { offsets: vec![0.0; self.dimensions], pending: Vec::new() };
                    for (query, nearest) in nearest.iter_mut().enumerate() {
                        self.walk(column(queries, query), nearest, &mut walk);
                    }
                }
            },
        );
        nearest.iter_mut().for_each(Nearest::tighten);
    }

    /// Depth first, nearer child first, with the incremental cell distances of Arya and Mount (1993).
    #[inline(always)]
    fn walk(&self, query: &[f64], nearest: &mut Nearest, Walk { offsets, pending }: &mut Walk) {
        offsets.fill(0.0);
        pending.push(Step { node: Some(0), distance: 0.0, axis: 0, offset: 0.0 });
        while let Some(Step { node, distance, axis, offset }) = pending.pop() {
            let Some(mut node) = node else {
                offsets[axis] = offset;
                continue;
            };
            if distance > nearest.bound {
                continue;
            }
            pending.push(Step { node: None, distance, axis, offset: std::mem::replace(&mut offsets[axis], offset) });
            loop {
                match self.nodes[node] {
                    Node::Leaf(leaf) => break self.scan(leaf, query, nearest),
                    Node::Split { axis, value, right } => {
                        let gap = query[axis] - value;
                        let (near, far) = if gap < 0.0 { (node + 1, right) } else { (right, node + 1) };
                        let beyond = distance + (gap * gap - offsets[axis]);
                        if beyond <= nearest.bound {
                            pending.push(Step { node: Some(far), distance: beyond, axis, offset: gap * gap });
                        }
                        node = near;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn scan(&self, leaf: usize, query: &[f64], nearest: &mut Nearest) {
        let mut distances = [0.0; LEAF];
        for (coordinates, &own) in self.coordinates[leaf * self.dimensions..].iter().zip(query) {
            for place in 0..LEAF {
                let gap = coordinates[place] - own;
                distances[place] = gap.mul_add(gap, distances[place]);
            }
        }
        let mut within = 0u32;
        for (place, &distance) in distances.iter().enumerate() {
            within |= u32::from(distance <= nearest.bound) << place;
        }
        while within != 0 {
            let place = within.trailing_zeros() as usize;
            nearest.found.push((distances[place], self.points[leaf][place]));
            within &= within - 1;
        }
        if nearest.found.len() >= nearest.capacity {
            nearest.tighten();
        }
    }
}

struct Walk {
    /// The squared distance from the query to the current cell, along each axis.
    offsets: Vec<f64>,
    pending: Vec<Step>,
}

/// A cell to visit, or with no node, an offset to restore.
struct Step {
    node: Option<usize>,
    distance: f64,
    axis: usize,
    offset: f64,
}
