//! Grows one tree, depth first.

use std::ops::Range;

use rand::RngExt;

use super::features::BinnedFeature;
use super::histogram::{DenseHistogram, RowBins, SparseHistogram};
use super::partition::partition;
use super::split::{Profile, Regularisation, Response, SIZE, SUMS, WEIGHT};
use super::tree::{Condition, Tree};
use crate::linalg::vector::vectorised;
use crate::random::Stream;

/// A node with fewer rows than this is summed sooner feature by feature than in a dense histogram.
const FEWEST_DENSE_ROWS: usize = 48;
/// A split must gain more than this for each unit of weight, or it only follows rounding errors.
const LEAST_GAIN: f64 = 1e-24;

/// Parting levels of pure noise by their sign gains this many times the dispersion for each level.
const CHANCE_GAIN_PER_LEVEL: f64 = std::f64::consts::FRAC_2_PI;
/// A category of this many levels gains about as much by chance as a number does.
const FREE_LEVELS: usize = 8;

/// How the trees of a model are grown.
#[derive(Clone, Copy)]
pub struct Growth {
    pub depth: usize,
    pub limits: Regularisation,
    /// How many features each split chooses among.
    pub tried_features: usize,
    /// Whether a category's gain is reduced by what its many levels would gain by chance.
    pub discounts_levels: bool,
    /// How many values a leaf has.
    pub outputs: usize,
}

/// What the trees of one fit are grown from. It keeps its working memory from one tree to the next.
pub struct Builder<'a> {
    features: &'a [BinnedFeature],
    /// With these, a large node's features are summed all at once.
    row_bins: Option<&'a RowBins>,
    most_byte_bins: usize,
    growth: Growth,
    /// The rows of the tree, with those of each node together and in ascending order.
    rows: Vec<u32>,
    /// Each leaf of the last tree, with its part of the rows.
    leaves: Vec<(usize, Range<usize>)>,
    feature_order: Vec<usize>,
    sparse: SparseHistogram,
    spare_histograms: Vec<DenseHistogram>,
    node_responses: Vec<Response>,
    total: Vec<f64>,
    profile: Profile,
    /// The profile of the feature with the best cut so far.
    best_profile: Profile,
    second_rows: Vec<u32>,
    is_second_bin: Vec<bool>,
}

/// A node that is yet to be split.
struct Pending {
    node: usize,
    rows: Range<usize>,
    depth: usize,
    histogram: Option<DenseHistogram>,
}

/// The best cut of a node: its feature, and the number and the size of the bins before it in the best profile.
struct Cut {
    feature: usize,
    bins_before: usize,
    size_before: f64,
}

impl<'a> Builder<'a> {
    pub fn new(
        features: &'a [BinnedFeature],
        row_bins: Option<&'a RowBins>,
        growth: Growth,
    ) -> Self {
        let bin_counts = || features.iter().map(|feature| feature.bin_count);
        Self {
            features,
            row_bins,
            most_byte_bins: bin_counts()
                .filter(|&count| count <= 256)
                .max()
                .unwrap_or(0),
            growth,
            rows: Vec::new(),
            leaves: Vec::new(),
            feature_order: Vec::new(),
            sparse: SparseHistogram::new(features, SUMS + growth.outputs),
            spare_histograms: Vec::new(),
            node_responses: Vec::new(),
            total: vec![0.0; SUMS + growth.outputs],
            profile: Profile::default(),
            best_profile: Profile::default(),
            second_rows: Vec::new(),
            is_second_bin: vec![false; bin_counts().max().unwrap_or(0)],
        }
    }

    /// Grows a tree on the rows whose responses have a size.
    pub fn grow(&mut self, responses: &[Response], random: &mut Stream) -> Tree {
        self.rows.resize(responses.len(), 0);
        let mut count = 0;
        for (row, response) in (0..).zip(responses) {
            self.rows[count] = row;
            count += usize::from(response[SIZE] > 0.0);
        }
        self.rows.truncate(count);
        self.second_rows.resize(self.rows.len(), 0);
        self.leaves.clear();
        self.feature_order = (0..self.features.len()).collect();
        let mut tree = Tree::new(self.growth.outputs);
        vectorised(
            #[inline(always)]
            || {
                let histogram = self.histogram_of(0..self.rows.len(), responses);
                let mut pending = vec![Pending {
                    node: 0,
                    rows: 0..self.rows.len(),
                    depth: 0,
                    histogram,
                }];
                while let Some(node) = pending.pop() {
                    pending.extend(
                        self.settle(node, responses, random, &mut tree)
                            .into_iter()
                            .flatten(),
                    );
                }
            },
        );
        tree
    }

    /// Each leaf of the last tree, with its rows.
    pub fn leaves(&self) -> impl Iterator<Item = (usize, &[u32])> {
        self.leaves
            .iter()
            .map(|(node, rows)| (*node, &self.rows[rows.clone()]))
    }

    /// Gives a node its values, and splits it if that gains anything. It returns the children.
    #[inline(always)]
    fn settle(
        &mut self,
        node: Pending,
        responses: &[Response],
        random: &mut Stream,
        tree: &mut Tree,
    ) -> Option<[Pending; 2]> {
        let Growth { depth, limits, .. } = self.growth;
        let may_split = node.depth < depth;
        let is_dense = may_split && self.total_from_histogram(&node);
        if !is_dense {
            self.total_from_rows(node.rows.clone(), responses, may_split);
        }
        let may_split = may_split && self.total[SIZE] >= 2.0 * limits.min_leaf;
        let cut = if may_split {
            self.best_cut(&node, responses, random)
        } else {
            None
        };
        if is_dense && cut.is_none() {
            self.total_from_rows(node.rows.clone(), responses, false);
        }
        for (value, sum) in tree
            .values_mut(node.node)
            .iter_mut()
            .zip(&self.total[SUMS..])
        {
            *value = sum / (self.total[WEIGHT] + limits.prior_weight);
        }
        let Some(cut) = cut else {
            self.leaves.push((node.node, node.rows));
            self.spare_histograms.extend(node.histogram);
            return None;
        };
        let (condition, middle) = self.partition(&cut, node.rows.clone());
        let first_child = tree.split(node.node, cut.feature, condition);
        let mut children = [
            (first_child, node.rows.start..middle),
            (first_child + 1, middle..node.rows.end),
        ]
        .map(|(child, rows)| Pending {
            node: child,
            rows,
            depth: node.depth + 1,
            histogram: None,
        });
        // The smaller child is last, and so is settled first, which keeps few histograms waiting.
        if children[0].rows.len() < children[1].rows.len() {
            children.swap(0, 1);
        }
        match node.histogram {
            Some(mut histogram)
                if node.depth + 1 < depth && children[0].rows.len() >= FEWEST_DENSE_ROWS =>
            {
                children[1].histogram = self.histogram_of(children[1].rows.clone(), responses);
                if let Some(smaller) = &children[1].histogram {
                    histogram.subtract(smaller, self.most_byte_bins);
                }
                children[0].histogram = Some(histogram);
            }
            histogram => self.spare_histograms.extend(histogram),
        }
        Some(children)
    }

    /// The dense histogram of some rows, if this builder uses such histograms.
    #[inline(always)]
    fn histogram_of(
        &mut self,
        rows: Range<usize>,
        responses: &[Response],
    ) -> Option<DenseHistogram> {
        let bins = self.row_bins?;
        let mut histogram = self
            .spare_histograms
            .pop()
            .unwrap_or_else(|| DenseHistogram::new(bins));
        histogram.fill(bins, self.most_byte_bins, &self.rows[rows], responses);
        Some(histogram)
    }

    /// Takes the node's total from its histogram. It returns false if the rows are needed anyway.
    #[inline(always)]
    fn total_from_histogram(&mut self, node: &Pending) -> bool {
        let bins = self
            .row_bins
            .filter(|bins| bins.has_all_features() && !self.features.is_empty());
        let Some((histogram, bins)) = node.histogram.as_ref().zip(bins) else {
            return false;
        };
        histogram.read(bins, 0, self.features[0].bin_count, &mut self.profile);
        for (entry, total) in self.total.iter_mut().enumerate() {
            *total = self.profile.sums.iter().skip(entry).step_by(3).sum();
        }
        true
    }

    /// Sums the responses of a node's rows. With `keeps_responses`, they are also laid side by side for its histograms.
    #[inline(always)]
    fn total_from_rows(
        &mut self,
        rows: Range<usize>,
        responses: &[Response],
        keeps_responses: bool,
    ) {
        let of_rows = self.rows[rows].iter().map(|&row| responses[row as usize]);
        if keeps_responses {
            self.node_responses.clear();
            self.node_responses.extend(of_rows.clone());
        }
        let sums = of_rows.clone().fold([0.0; 4], |sums: Response, response| {
            std::array::from_fn(|entry| sums[entry] + response[entry])
        });
        self.total[..=SUMS].copy_from_slice(&sums[..=SUMS]);
        if self.growth.outputs > 1 {
            self.total[SUMS..].fill(0.0);
            for response in of_rows {
                self.total[SUMS + response[3] as usize] += response[SUMS];
            }
        }
    }

    /// The best cut among some features. One that does not vary in the node does not count as tried.
    #[inline(always)]
    fn best_cut(
        &mut self,
        node: &Pending,
        responses: &[Response],
        random: &mut Stream,
    ) -> Option<Cut> {
        let Growth {
            limits,
            tried_features,
            discounts_levels,
            ..
        } = self.growth;
        let count = self.features.len();
        let (mut best, mut to_beat) = (
            None,
            limits.score(&self.total) + LEAST_GAIN * self.total[WEIGHT],
        );
        let (mut tried, mut dispersion) = (0, None);
        for next in 0..count {
            if tried_features < count {
                self.feature_order.swap(
                    next,
                    random.random_range(next as u32..count as u32) as usize,
                );
            }
            let index = self.feature_order[next];
            let feature = &self.features[index];
            let dense = node.histogram.as_ref().zip(self.row_bins);
            if !dense.is_some_and(|(histogram, bins)| {
                histogram.read(bins, index, feature.bin_count, &mut self.profile)
            }) {
                self.sparse.fill(
                    feature,
                    &self.rows[node.rows.clone()],
                    &self.node_responses,
                    &mut self.profile,
                );
            }
            if self.profile.bins.len() < 2 {
                continue;
            }
            let mut cost = 0.0;
            if feature.ranges.is_none() {
                self.profile.order_levels(&self.total, limits.prior_weight);
                if discounts_levels && self.profile.bins.len() > FREE_LEVELS {
                    let dispersion =
                        *dispersion.get_or_insert_with(|| self.dispersion(node, responses));
                    cost = CHANCE_GAIN_PER_LEVEL
                        * dispersion
                        * (self.profile.bins.len() - FREE_LEVELS) as f64;
                }
            }
            if let Some((bins_before, size_before, score)) =
                self.profile.best_cut(&self.total, limits, to_beat + cost)
            {
                (best, to_beat) = (
                    Some(Cut {
                        feature: index,
                        bins_before,
                        size_before,
                    }),
                    score - cost,
                );
                std::mem::swap(&mut self.profile, &mut self.best_profile);
            }
            tried += 1;
            if tried == tried_features {
                break;
            }
        }
        best
    }

    /// The variance of the node's responses per unit of weight, which is what a split by chance gains on average.
    fn dispersion(&self, node: &Pending, responses: &[Response]) -> f64 {
        let weight = self.total[WEIGHT].max(f64::MIN_POSITIVE);
        let output = (SUMS..self.total.len())
            .max_by(|&a, &b| self.total[a].total_cmp(&self.total[b]))
            .unwrap_or(SUMS);
        let mean = self.total[output] / weight;
        let squares = self.rows[node.rows.clone()].iter().map(|&row| {
            let response = &responses[row as usize];
            let value = if SUMS + response[3] as usize == output {
                response[SUMS]
            } else {
                0.0
            };
            (value - response[WEIGHT] * mean).powi(2) / response[SIZE]
        });
        squares.sum::<f64>() / weight
    }

    /// Moves the rows of the first child ahead of the others. It returns the split's condition, and where they end.
    #[inline(always)]
    fn partition(&mut self, cut: &Cut, rows: Range<usize>) -> (Condition, usize) {
        let feature = &self.features[cut.feature];
        let (before, after) = self.best_profile.bins.split_at(cut.bins_before);
        let (start, rows, second_rows) =
            (rows.start, &mut self.rows[rows], &mut self.second_rows[..]);
        if let Some(ranges) = &feature.ranges {
            let last = before[before.len() - 1];
            let (below, above) = (ranges[last as usize].1, ranges[after[0] as usize].0);
            let threshold = Some(below.midpoint(above))
                .filter(|&middle| middle < above)
                .unwrap_or(below);
            return (
                Condition::Above(threshold),
                start + partition(&feature.bins, rows, second_rows, |bin| bin > last),
            );
        }
        // The levels of the smaller side are listed, so that an unseen level follows the majority.
        let mut levels = if 2.0 * cut.size_before < self.total[SIZE] {
            before
        } else {
            after
        }
        .to_vec();
        levels.sort_unstable();
        for &level in &levels {
            self.is_second_bin[level as usize] = true;
        }
        let first_count = partition(&feature.bins, rows, second_rows, |bin| {
            self.is_second_bin[bin as usize]
        });
        for &level in &levels {
            self.is_second_bin[level as usize] = false;
        }
        (Condition::Among(levels), start + first_count)
    }
}
