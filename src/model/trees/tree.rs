//! A grown tree, and its predictions.

use crate::linalg::Matrix;

/// This many rows walk down a tree side by side, so that their memory accesses overlap.
const WALKERS: usize = 8;
const NO_LEVELS: u32 = u32::MAX;

/// Which rows go to a node's second child.
pub enum Condition {
    /// Those whose feature is greater than this.
    Above(f64),
    /// Those with one of these levels, which ascend. Any other level, even an unseen one, goes to the first child.
    Among(Vec<u32>),
}

/// A leaf is its own first child, and no value is above its threshold.
#[derive(Clone, Copy)]
struct Node {
    threshold: f64,
    feature: u32,
    /// The second child follows it.
    first_child: u32,
    /// For a category, an index into the tree's sets of levels.
    levels: u32,
}

pub struct Tree {
    nodes: Vec<Node>,
    level_sets: Vec<Vec<u32>>,
    /// Each node's outputs in turn.
    values: Vec<f64>,
    outputs: usize,
}

impl Tree {
    /// A tree that is one leaf.
    pub fn new(outputs: usize) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            level_sets: Vec::new(),
            values: Vec::new(),
            outputs,
        };
        tree.add_leaf();
        tree
    }

    fn add_leaf(&mut self) {
        self.nodes.push(Node {
            threshold: f64::INFINITY,
            feature: 0,
            first_child: self.nodes.len() as u32,
            levels: NO_LEVELS,
        });
        self.values.resize(self.nodes.len() * self.outputs, 0.0);
    }

    /// Gives a leaf two children, and returns the first.
    pub fn split(&mut self, leaf: usize, feature: usize, condition: Condition) -> usize {
        let first_child = self.nodes.len();
        let node = &mut self.nodes[leaf];
        (node.feature, node.first_child) = (feature as u32, first_child as u32);
        match condition {
            Condition::Above(threshold) => node.threshold = threshold,
            Condition::Among(levels) => {
                node.levels = self.level_sets.len() as u32;
                self.level_sets.push(levels);
            }
        }
        self.add_leaf();
        self.add_leaf();
        first_child
    }

    pub fn values_mut(&mut self, node: usize) -> &mut [f64] {
        &mut self.values[node * self.outputs..][..self.outputs]
    }

    /// Calls `visit` with each row of `features`, and the outputs of the node that it reaches in at most `depth` steps.
    #[inline]
    pub fn predict(&self, features: &Matrix, depth: usize, visit: impl FnMut(usize, &[f64])) {
        if self.level_sets.is_empty() {
            self.walk::<false>(features, depth, visit)
        } else {
            self.walk::<true>(features, depth, visit)
        }
    }

    /// Without categories, the compiler can keep every walker in a register.
    #[inline]
    fn walk<const HAS_LEVELS: bool>(
        &self,
        features: &Matrix,
        depth: usize,
        mut visit: impl FnMut(usize, &[f64]),
    ) {
        let (height, cells) = (features.nrows(), features.as_slice());
        let depth = if self.nodes.len() > 1 { depth } else { 0 };
        for first in (0..height).step_by(WALKERS) {
            let rows: [usize; WALKERS] =
                std::array::from_fn(|walker| (first + walker).min(height - 1));
            let mut reached = [0_u32; WALKERS];
            for _ in 0..depth {
                let mut has_moved = false;
                for (position, row) in reached.iter_mut().zip(rows) {
                    let node = &self.nodes[*position as usize];
                    let value = cells[node.feature as usize * height + row];
                    let is_second = match node.levels {
                        _ if !HAS_LEVELS => value > node.threshold,
                        NO_LEVELS => value > node.threshold,
                        set => self.level_sets[set as usize]
                            .binary_search(&(value as u32))
                            .is_ok(),
                    };
                    has_moved |= node.first_child != *position;
                    *position = node.first_child + u32::from(is_second);
                }
                if !has_moved {
                    break;
                }
            }
            for (row, node) in (first..height).zip(reached) {
                visit(
                    row,
                    &self.values[node as usize * self.outputs..][..self.outputs],
                );
            }
        }
    }
}
