//! One search gives the k nearest neighbours for every k. Rows tied at the k-th distance share the weight that is left.

mod nearest;
mod poll;
mod products;
mod sieve;
mod tree;

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::conditioning::require_room;
use super::failure::FitFailure;
use super::fit::{Fit, Fitter, Predictor, Shortcut};
use crate::data::{Dataset, Target};
use crate::error::Result;
use crate::linalg::vector::add_scaled;
use crate::linalg::{self, Matrix};
use crate::parallel;
use crate::preprocess::{Monomial, Standardised};
use crate::rows::Rows;
use nearest::Nearest;
use poll::{Poll, TIE};
use tree::Tree;
pub(super) use tree::compact_order;

/// Queries are searched in batches of this size.
const QUERIES: usize = 64;
/// A tree with more points than this outgrows the cache.
const MANY_POINTS: usize = 50_000;
/// The leave-one-out shortcut declines a row whose removal leaves no more than this share of a feature's variance.
const MIN_VARIANCE_KEPT: f64 = 1e-3;
/// This relative tolerance decides whether a feature is constant apart from one row.
const CONSTANT_TOLERANCE: f64 = 1e-6;

pub struct Neighbors {
    pub counts: Vec<usize>,
    pub scale: bool,
}

impl Fitter for Neighbors {
    fn settings(&self) -> usize {
        self.counts.len()
    }

    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        require_room(training, columns.len(), true)?;
        let mut design = Standardised::new(training, columns, self.scale);
        if !design.is_in_range() {
            return Ok(Fit::failed(FitFailure::OutOfRange, self.settings()));
        }
        // The tree needs a dimension, even if all rows are one point.
        design
            .rows
            .resize_horizontally_mut(columns.len().max(1), 0.0);
        let (first_rows, point_of) = distinct_points(&design.rows);
        let outputs = training.target.outputs();
        let mut totals = linalg::zeros(outputs + 1, first_rows.len());
        for (row, &point) in point_of.iter().enumerate() {
            tally(
                linalg::column_mut(&mut totals, point as usize),
                &training.target,
                row,
                1.0,
            );
        }
        let tree = Tree::new(&design.rows, &first_rows);
        let predictor = Arc::new(Votes {
            counts: self.counts.clone(),
            scale: self.scale,
            design,
            tree,
            first_rows,
            point_of,
            totals,
            target: training.target.clone(),
        });
        Ok(Fit {
            shortcut: (!predictor.design.encoder.imputes()).then(|| predictor.clone() as _),
            failures: self
                .counts
                .iter()
                .map(|&count| (count > training.height()).then_some(FitFailure::TooFewRows))
                .collect(),
            warnings: Vec::new(),
            predictor,
        })
    }
}

/// Adds a row to a point's totals: its outputs, then its weight.
fn tally(totals: &mut [f64], target: &Target, row: usize, weight: f64) {
    match target {
        Target::Numbers(values) => totals[0] += weight * values[row],
        Target::Classes(classes) => totals[classes.codes[row] as usize] += weight,
    }
    totals[totals.len() - 1] += weight;
}

/// Returns the first row at each distinct point, and the point of each row. Unless equal rows were merged, heavy ties
/// would make searches take linear time.
fn distinct_points(design: &Matrix) -> (Vec<u32>, Vec<u32>) {
    struct Row<'a>(&'a Matrix, usize, u64);
    impl Hash for Row<'_> {
        fn hash<H: Hasher>(&self, state: &mut H) {
            state.write_u64(self.2);
        }
    }
    impl PartialEq for Row<'_> {
        fn eq(&self, other: &Self) -> bool {
            self.2 == other.2 && self.0.row(self.1) == other.0.row(other.1)
        }
    }
    impl Eq for Row<'_> {}

    let hasher = foldhash::fast::FixedState::default();
    let mut hashes = vec![0; design.nrows()];
    for axis in 0..design.ncols() {
        for (hash, value) in hashes.iter_mut().zip(linalg::column(design, axis)) {
            *hash = hasher.hash_one((*hash, (value + 0.0).to_bits()));
        }
    }
    let mut points = HashMap::with_capacity_and_hasher(design.nrows(), Default::default());
    let mut first_rows = Vec::new();
    let point_of = hashes.into_iter().enumerate().map(|(row, hash)| {
        *points.entry(Row(design, row, hash)).or_insert_with(|| {
            first_rows.push(row as u32);
            first_rows.len() as u32 - 1
        })
    });
    let point_of = point_of.collect();
    (first_rows, point_of)
}

struct Votes {
    counts: Vec<usize>,
    scale: bool,
    design: Standardised,
    tree: Tree,
    first_rows: Vec<u32>,
    point_of: Vec<u32>,
    /// Each point has a column of totals, laid out as in [`tally`].
    totals: Matrix,
    target: Target,
}

impl Votes {
    /// Returns the largest k that the training rows can supply.
    fn largest_k(&self) -> usize {
        self.counts
            .iter()
            .copied()
            .filter(|&count| count <= self.point_of.len())
            .max()
            .unwrap_or(1)
    }

    /// Fills `poll` with the neighbours in order of distance. The training row `without` has no vote.
    fn poll(&self, neighbors: &mut [(f64, u32)], without: Option<usize>, poll: &mut Poll) {
        neighbors.sort_unstable_by_key(|&(distance, point)| {
            u128::from(distance.to_bits()) << 32 | u128::from(point)
        });
        let size = self.totals.nrows();
        poll.size = size;
        poll.distances.clear();
        poll.running.clear();
        poll.running.resize(size, 0.0);
        for &(distance, point) in neighbors.iter().filter(|neighbor| neighbor.0.is_finite()) {
            let left_out = without.filter(|&row| self.point_of[row] == point);
            if left_out.is_some() && self.totals[(size - 1, point as usize)] == 1.0 {
                continue;
            }
            let start = poll.running.len();
            poll.running
                .extend_from_slice(linalg::column(&self.totals, point as usize));
            let (before, totals) = poll.running.split_at_mut(start);
            if let Some(row) = left_out {
                tally(totals, &self.target, row, -1.0);
            }
            add_scaled(totals, 1.0, &before[start - size..]);
            poll.distances.push(distance);
        }
    }

    fn vote(&self, poll: &Poll, row: usize, predictions: &mut Matrix) {
        let outputs = poll.size - 1;
        for (candidate, &k) in self.counts.iter().enumerate() {
            let Some(tied) = poll.tied(k) else { continue };
            let share = poll.share(k, &tied);
            for output in 0..outputs {
                let (nearer, all) = (
                    poll.running[tied.start * poll.size + output],
                    poll.running[tied.end * poll.size + output],
                );
                predictions[(row, candidate * outputs + output)] =
                    (nearer + share * (all - nearer)) / k as f64;
            }
        }
    }

    fn nan_predictions(&self, rows: usize) -> Matrix {
        Matrix::from_element(
            rows,
            self.counts.len() * (self.totals.nrows() - 1),
            f64::NAN,
        )
    }

    /// Encodes rows with the centring and scaling of the training points.
    fn queries(&self, data: &Dataset, rows: Rows) -> Matrix {
        let Standardised {
            encoder,
            centre,
            factors,
            ..
        } = &self.design;
        let mut queries =
            encoder.encode_with_room(data, rows, self.design.rows.ncols() - factors.len());
        for ((column, centre), factor) in linalg::columns_mut(&mut queries).zip(centre).zip(factors)
        {
            for value in column {
                *value = (*value - centre) * factor;
            }
        }
        queries
    }

    /// Returns a row of results for each of `queries`, by calling `work` on one batch at a time. In a large tree,
    /// neighbouring queries go together, so that they find their part of it in cache.
    fn by_batch(&self, queries: &Matrix, work: impl Fn(&[u32]) -> Matrix + Sync + Send) -> Matrix {
        let order = if self.predicts_in_bulk() {
            compact_order(queries)
        } else {
            (0..queries.nrows() as u32).collect()
        };
        let batches: Vec<&[u32]> = order.chunks(QUERIES).collect();
        let results: Vec<Matrix> = if self.predicts_in_bulk() {
            parallel::map(batches.len(), |batch| work(batches[batch]))
        } else {
            batches.into_iter().map(work).collect()
        };
        let mut all = linalg::zeros(order.len(), results.first().map_or(0, Matrix::ncols));
        for (index, column) in linalg::columns_mut(&mut all).enumerate() {
            let values = results
                .iter()
                .flat_map(|result| linalg::column(result, index));
            for (&row, &value) in order.iter().zip(values) {
                column[row as usize] = value;
            }
        }
        all
    }

    /// Calls `visit` for each query in `batch_rows`, with its position in the batch and its poll.
    fn poll_each(
        &self,
        queries: &Matrix,
        batch_rows: &[u32],
        wanted: usize,
        mut visit: impl FnMut(usize, &Poll),
    ) {
        let mut nearest: Vec<Nearest> = batch_rows
            .iter()
            .map(|_| Nearest::new(wanted, TIE))
            .collect();
        self.tree.search(
            &Matrix::from_fn(queries.ncols(), batch_rows.len(), |axis, position| {
                queries[(batch_rows[position] as usize, axis)]
            }),
            &mut nearest,
        );
        let mut poll = Poll::default();
        for (position, nearest) in nearest.iter_mut().enumerate() {
            self.poll(&mut nearest.neighbors, None, &mut poll);
            visit(position, &poll);
        }
    }

    /// Returns the factor by which squared differences along each axis grow when the scales are learned without `row`,
    /// or `None` if some axis loses nearly all its variance.
    fn stretches(&self, row: usize) -> Option<Vec<f64>> {
        let count = self.point_of.len() as f64;
        let stretch = |&value: &f64| {
            let kept = if self.scale {
                1.0 - value * value / (count - 1.0)
            } else {
                1.0
            };
            (kept > MIN_VARIANCE_KEPT).then(|| kept.recip())
        };
        self.design.rows.row(row).iter().map(stretch).collect()
    }
}

impl Predictor for Votes {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let (queries, largest_k) = (self.queries(data, rows), self.largest_k());
        Ok(self.by_batch(&queries, |batch_rows| {
            let mut predictions = self.nan_predictions(batch_rows.len());
            self.poll_each(&queries, batch_rows, largest_k, |position, poll| {
                self.vote(poll, position, &mut predictions)
            });
            predictions
        }))
    }

    fn predicts_in_bulk(&self) -> bool {
        self.first_rows.len() > MANY_POINTS
    }

    /// A row's weight on itself is 1/k, or less where more than k rows coincide.
    fn degrees_of_freedom(&self, candidate: usize) -> Option<f64> {
        let k = self.counts[candidate];
        (k <= self.point_of.len()).then(|| {
            self.totals
                .row(self.totals.nrows() - 1)
                .iter()
                .map(|weight| weight / weight.max(k as f64) * k as f64)
                .sum::<f64>()
                / k as f64
        })
    }

    fn noise_gain(&self, candidate: usize, _: &Dataset) -> Option<Vec<f64>> {
        let k = self.counts[candidate];
        let gain = |poll: &Poll| {
            poll.tied(k).map_or(f64::NAN, |tied| {
                (poll.weight(tied.start)
                    + poll.share(k, &tied) * (k as f64 - poll.weight(tied.start)))
                    / (k * k) as f64
            })
        };
        let gains = self.by_batch(&self.design.rows, |batch_rows| {
            let mut gains = linalg::zeros(batch_rows.len(), 1);
            self.poll_each(
                &self.design.rows,
                batch_rows,
                k.min(self.point_of.len()),
                |position, poll| gains[position] = gain(poll),
            );
            gains
        });
        Some(gains.data.into())
    }
}

impl Shortcut for Votes {
    /// Leaving a row out changes the scales a little. A search whose radius is widened to match finds every possible
    /// neighbour, and the distances are then measured on the scales learned without the row.
    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let design = &self.design.rows;
        Some(self.by_batch(
            &design.rows_range(rows.clone()).into_owned(),
            |batch_rows| {
                self.without_each(
                    batch_rows
                        .iter()
                        .map(|&position| rows.start + position as usize),
                )
            },
        ))
    }
}

impl Votes {
    fn without_each(&self, rows: impl ExactSizeIterator<Item = usize>) -> Matrix {
        let design = &self.design.rows;
        let (mut predictions, mut poll) = (self.nan_predictions(rows.len()), Poll::default());
        // Where a feature is constant without the row, it is left out even if it is not scaled.
        let is_alone = |row: usize| {
            !self.scale && (0..design.ncols()).any(|axis| self.is_only_variation(row, axis))
        };
        let served: Vec<(usize, usize, Vec<f64>)> = rows
            .enumerate()
            .filter(|&(_, row)| !is_alone(row))
            .filter_map(|(position, row)| Some((position, row, self.stretches(row)?)))
            .collect();
        let reaching = |(.., stretches): &(usize, usize, Vec<f64>)| {
            Nearest::new(
                self.largest_k() + 1,
                TIE * TIE * stretches.iter().copied().fold(1.0, f64::max),
            )
        };
        let mut nearest: Vec<Nearest> = served.iter().map(reaching).collect();
        self.tree.search(
            &Matrix::from_fn(design.ncols(), served.len(), |axis, position| {
                design[(served[position].1, axis)]
            }),
            &mut nearest,
        );
        for ((position, row, stretches), Nearest { neighbors, .. }) in
            served.iter().zip(&mut nearest)
        {
            for (distance, point) in neighbors.iter_mut() {
                let other = self.first_rows[*point as usize] as usize;
                *distance = stretches
                    .iter()
                    .enumerate()
                    .map(|(axis, stretch)| {
                        stretch * (design[(other, axis)] - design[(*row, axis)]).powi(2)
                    })
                    .sum();
            }
            self.poll(neighbors, Some(*row), &mut poll);
            self.vote(&poll, *position, &mut predictions);
        }
        predictions
    }

    /// Returns true if the feature on `axis` would be constant without `row`.
    fn is_only_variation(&self, row: usize, axis: usize) -> bool {
        let values = linalg::column(&self.design.rows, axis);
        let other = values[(row + 1) % values.len()];
        values[row] != other
            && (values[row] + other * (values.len() - 1) as f64).abs()
                < CONSTANT_TOLERANCE * values[row].abs()
    }
}
