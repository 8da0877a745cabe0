//! Finds the best split of a node from the sums of its responses in each bin.
//!
//! A split gains Σ sum²/weight over the outputs and both children, less the same for the node. That is the fall in
//! squared error for numbers, in Gini impurity for the indicators of classes, and in a quadratic model of any loss for
//! gradients that are weighted by their second derivatives.

/// A row's response, or the sums of those in a bin, begin with these entries.
pub const SIZE: usize = 0;
pub const WEIGHT: usize = 1;
pub const SUMS: usize = 2;

/// A row's size as `--min-leaf` counts it, its weight, its weighted value, and the output that this belongs to.
pub type Response = [f64; 4];

/// Gains that differ by less than this share tie, and the earlier split wins whatever the order of the rows.
const TIE: f64 = 1.0 + 1e-10;

/// The occupied bins of one feature in one node, in the order in which they may be cut.
#[derive(Default)]
pub struct Profile {
    pub bins: Vec<u32>,
    /// Each bin's sums in turn.
    pub sums: Vec<f64>,
    /// The sums of the bins before a cut.
    before: Vec<f64>,
}

/// What limits and shrinks the splits of a tree.
#[derive(Clone, Copy)]
pub struct Regularisation {
    /// The least size of a leaf.
    pub min_leaf: f64,
    /// A weight of zeros that is added to every leaf.
    pub prior_weight: f64,
}

impl Regularisation {
    /// The sum over the outputs of sum²/weight.
    pub fn score(self, sums: &[f64]) -> f64 {
        sums[SUMS..].iter().map(|sum| sum * sum).sum::<f64>() / (sums[WEIGHT] + self.prior_weight)
    }
}

impl Profile {
    /// Sorts the levels of a category by their mean response, since the best split keeps that order (Breiman and others
    /// 1984). For several classes that is only a guide, and the order is by the node's commonest class.
    pub fn order_levels(&mut self, total: &[f64], prior_weight: f64) {
        let width = total.len();
        let output = (SUMS..width)
            .rev()
            .max_by(|&a, &b| total[a].total_cmp(&total[b]))
            .unwrap_or(SUMS);
        let centre = total[output] / total[WEIGHT];
        let mean =
            |sums: &[f64]| (sums[output] - centre * sums[WEIGHT]) / (sums[WEIGHT] + prior_weight);
        let mut order: Vec<(f64, u32, &[f64])> = self
            .sums
            .chunks_exact(width)
            .zip(&self.bins)
            .map(|(sums, &bin)| (mean(sums), bin, sums))
            .collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.bins = order.iter().map(|level| level.1).collect();
        self.sums = order.iter().flat_map(|level| level.2).copied().collect();
    }

    /// The number of bins before the best cut, the size of those bins, and the cut's score, if that beats `to_beat`.
    #[inline(always)]
    pub fn best_cut(
        &mut self,
        total: &[f64],
        limits: Regularisation,
        to_beat: f64,
    ) -> Option<(usize, f64, f64)> {
        if let &[size, weight, sum] = total {
            // With a known width, the running sums stay in registers.
            return scan(
                &self.sums,
                &[size, weight, sum],
                &mut [0.0; 3],
                limits,
                to_beat,
            );
        }
        self.before.clear();
        self.before.resize(total.len(), 0.0);
        scan(&self.sums, total, &mut self.before, limits, to_beat)
    }
}

#[inline(always)]
fn scan(
    sums: &[f64],
    total: &[f64],
    before: &mut [f64],
    limits: Regularisation,
    to_beat: f64,
) -> Option<(usize, f64, f64)> {
    let (mut best, mut bar) = (None, to_beat * TIE);
    for (index, bin) in sums[..sums.len() - total.len()]
        .chunks_exact(total.len())
        .enumerate()
    {
        for (before, value) in before.iter_mut().zip(bin) {
            *before += value;
        }
        let (mut first_squares, mut second_squares) = (0.0, 0.0);
        for (before, total) in before[SUMS..].iter().zip(&total[SUMS..]) {
            first_squares += before * before;
            second_squares += (total - before) * (total - before);
        }
        let first_weight = before[WEIGHT] + limits.prior_weight;
        let second_weight = total[WEIGHT] - before[WEIGHT] + limits.prior_weight;
        // The score is compared as a fraction, so that only a new best costs a division.
        let (top, bottom) = (
            first_squares * second_weight + second_squares * first_weight,
            first_weight * second_weight,
        );
        let is_allowed = (before[SIZE] >= limits.min_leaf)
            & (total[SIZE] - before[SIZE] >= limits.min_leaf)
            & (bottom > 0.0);
        if is_allowed & (top > bar * bottom) {
            bar = top / bottom * TIE;
            best = Some((index + 1, before[SIZE], top / bottom));
        }
    }
    best
}
