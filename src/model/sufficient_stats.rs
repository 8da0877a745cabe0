//! Least squares, ridge, lasso, screening and discriminants are fitted from moments. This module computes them, and
//! derives those of other samples at a fraction of the cost.

use std::ops::Range;

use crate::data::{Dataset, Sample, Target};
use crate::linalg::sparse::{Column, SparseGram};
use crate::linalg::vector::vectorised;
use crate::linalg::weighted;
use crate::linalg::{self, Matrix, Moments, Vector, column_mut, view, view_of};
use crate::parallel;
use crate::preprocess::{BLOCK, Encoder, SparseDesign};
use crate::rows::{Count, Rows, expand, members, within};

/// A shortcut declines when rounding errors may have grown by more than this.
pub const TOLERATED_GROWTH: f64 = 1e7;
/// Sparse sums are used only for more rows than this.
const MIN_SPARSE_ROWS: usize = 16;
/// Folds share one pass over the rows only if the design has at most this many columns.
const MAX_FOLD_WIDTH: usize = 128;
/// Resamples share one matrix product only if the design has at most this many columns.
const MAX_WEIGHTED_WIDTH: usize = 48;
/// Resamples share one matrix product only if there are at least this many.
const MIN_WEIGHTED_SAMPLES: usize = 8;

/// A numeric target has one set of moments, with the target as last column. Classes have one set each.
#[derive(Clone)]
pub struct SufficientStats(pub Vec<Moments>);

impl SufficientStats {
    pub fn of(encoder: &Encoder, data: &Dataset, rows: Rows) -> Self {
        if let Some(target) = data
            .target
            .numbers()
            .filter(|_| rows.len() > MIN_SPARSE_ROWS && encoder.has_many_levels())
        {
            return Self(vec![sparse_moments(encoder, data, target, rows)]);
        }
        parallel::reduce(
            rows.len(),
            BLOCK,
            |block| Self::of_block(encoder, data, rows.slice(block)),
            Self::merged,
        )
    }

    fn of_block(encoder: &Encoder, data: &Dataset, rows: Rows) -> Self {
        match &data.target {
            Target::Numbers(target) => Self(vec![weighted::moments(
                with_target(encoder, data, target, rows, 1),
                data.weights_of(rows).as_deref(),
            )]),
            Target::Classes(classes) => {
                let of_class = |positions: Vec<u32>| {
                    let rows: Vec<u32> = positions
                        .into_iter()
                        .map(|position| rows.get(position as usize) as u32)
                        .collect();
                    let rows = Rows::List(&rows);
                    weighted::moments(encoder.encode(data, rows), data.weights_of(rows).as_deref())
                };
                Self(
                    members(&rows.gather(&classes.codes), classes.levels.len())
                        .into_iter()
                        .map(of_class)
                        .collect(),
                )
            }
        }
    }

    fn merged(self, other: Self) -> Self {
        Self(
            self.0
                .into_iter()
                .zip(&other.0)
                .map(|(moments, other)| moments.merged(other))
                .collect(),
        )
    }

    /// Returns the moments of all rows, whatever their class.
    pub fn total(&self) -> Moments {
        self.0[1..].iter().fold(self.0[0].clone(), Moments::merged)
    }

    pub fn cancellation(&self) -> f64 {
        self.0
            .iter()
            .map(|moments| moments.cancellation)
            .fold(1.0, f64::max)
    }
}

/// With many indicators nearly all products are zero, so only the others are summed.
fn sparse_moments(encoder: &Encoder, data: &Dataset, target: &[f64], rows: Rows) -> Moments {
    let SparseDesign {
        mut matrix,
        mut origins,
    } = encoder.sparse_design(data, rows);
    let (mut values, weights) = (rows.gather(target), data.weights_of(rows));
    let mean = weighted::mean(&values, weights.as_deref());
    for value in &mut values {
        *value -= mean;
    }
    matrix
        .columns
        .insert(encoder.width(), Column::Dense(values));
    origins.push(mean);
    let gram = SparseGram::new(&matrix, &weights.unwrap_or_else(|| vec![1.0; rows.len()]));
    let mut sums = vec![0.0; matrix.width() * (matrix.width() + 1) / 2];
    for j in 0..matrix.width() {
        for (i, product) in gram.entries(j) {
            sums[i.max(j) * (i.max(j) + 1) / 2 + i.min(j)] = product;
        }
    }
    Moments::from_pair_sums(&Vector::from_vec(origins), &sums)
}

/// Returns the design followed by `room` further columns, the first of which holds the target.
fn with_target(
    encoder: &Encoder,
    data: &Dataset,
    target: &[f64],
    rows: Rows,
    room: usize,
) -> Matrix {
    let mut block = encoder.encode_with_room(data, rows, room);
    rows.map_into(target, column_mut(&mut block, encoder.width()), |value| {
        value
    });
    block
}

/// This pairs a training set with its moments.
pub struct TrainingStats {
    pub encoder: Encoder,
    pub data: Dataset,
    pub summary: SufficientStats,
}

impl TrainingStats {
    pub fn new(encoder: Encoder, data: &Dataset) -> Self {
        Self {
            summary: SufficientStats::of(&encoder, data, data.all_rows()),
            encoder,
            data: data.clone(),
        }
    }

    /// Returns true if a sample keeps a fair part of every column's variation. A sample that loses a level must be
    /// encoded anew.
    pub fn varies_alike(&self, sample: &SufficientStats) -> bool {
        let alike = |(whole, part): (&Moments, &Moments)| {
            (0..self.encoder.width())
                .all(|j| part.scatter[(j, j)] >= whole.scatter[(j, j)] / TOLERATED_GROWTH)
        };
        self.summary.0.iter().zip(&sample.0).all(alike)
    }

    /// Applies `work` to each sample's moments.
    pub fn map_samples<T: Send>(
        &self,
        samples: &[&Sample],
        work: impl Fn(&SufficientStats) -> T + Sync + Send,
    ) -> Vec<T> {
        let width = self.encoder.width();
        let together = self.shared_moments(samples);
        let cost = samples.len() * (width + 4).pow(3);
        parallel::map_if_costly(
            if together.is_empty() {
                cost + self.data.height() * width
            } else {
                cost
            },
            samples.len(),
            |index| match together.get(index) {
                Some(summary) => work(summary),
                None => work(&self.of_sample(samples[index])),
            },
        )
    }

    /// Returns the moments of all samples from one pass over the rows, or an empty list if they cannot share a pass.
    fn shared_moments(&self, samples: &[&Sample]) -> Vec<SufficientStats> {
        let width = self.encoder.width();
        let held_out: Option<Vec<&[u32]>> = samples
            .iter()
            .map(|sample| {
                if let Sample::Without(rows) = sample {
                    Some(&rows[..])
                } else {
                    None
                }
            })
            .collect();
        let counts: Option<Vec<&[Count]>> = samples
            .iter()
            .map(|sample| {
                if let Sample::Counts(counts) = sample {
                    Some(&counts[..])
                } else {
                    None
                }
            })
            .collect();
        let targets: Option<Vec<&[f64]>> = samples
            .iter()
            .map(|sample| {
                if let Sample::Target(target) = sample {
                    target.numbers()
                } else {
                    None
                }
            })
            .collect();
        match (held_out, counts, targets, self.data.target.numbers()) {
            (Some(held_out), ..)
                if width <= MAX_FOLD_WIDTH && held_out.iter().any(|rows| rows.len() > BLOCK) =>
            {
                self.without_each(&held_out)
            }
            (_, Some(counts), _, Some(target))
                if width <= MAX_WEIGHTED_WIDTH && counts.len() >= MIN_WEIGHTED_SAMPLES =>
            {
                self.weighted(&counts, target)
            }
            (_, _, Some(targets), _) if self.data.weights.is_none() => self.retargeted(&targets),
            _ => Vec::new(),
        }
    }

    fn of_sample(&self, sample: &Sample) -> SufficientStats {
        let of_rows =
            |rows: &[u32]| SufficientStats::of(&self.encoder, &self.data, Rows::List(rows));
        match sample {
            Sample::Without(rows) => self.less(&of_rows(rows)),
            Sample::Rows(rows) => of_rows(rows),
            Sample::Counts(counts) => of_rows(&expand(counts)),
            Sample::Target(_) => SufficientStats::of(
                &self.encoder,
                &self.data.sample(sample),
                self.data.all_rows(),
            ),
        }
    }

    fn less(&self, part: &SufficientStats) -> SufficientStats {
        SufficientStats(
            self.summary
                .0
                .iter()
                .zip(&part.0)
                .map(|(whole, part)| {
                    let mut rest = whole.without(part);
                    // Counts subtract exactly, but a sum of weights loses digits when heavy rows leave.
                    if self.data.weights.is_some() && rest.count > 0.0 {
                        rest.cancellation *= whole.count / rest.count;
                    }
                    rest
                })
                .collect(),
        )
    }

    /// Returns the sufficient statistics with each fold left out in turn. The folds' rows are interleaved, so each block
    /// of rows is read once for all folds.
    fn without_each(&self, held_out: &[&[u32]]) -> Vec<SufficientStats> {
        let of_run = |run: Range<usize>| {
            held_out
                .iter()
                .map(|rows| {
                    SufficientStats::of(
                        &self.encoder,
                        &self.data,
                        Rows::List(within(rows, run.clone())),
                    )
                })
                .collect::<Vec<_>>()
        };
        let parts = parallel::reduce(self.data.height(), 8 * BLOCK, of_run, |a, b| {
            a.into_iter().zip(b).map(|(a, b)| a.merged(b)).collect()
        });
        parts.iter().map(|part| self.less(part)).collect()
    }

    /// All resamples' sums of products are one matrix product: the rows' products by their counts.
    fn weighted(&self, counts: &[&[Count]], target: &[f64]) -> Vec<SufficientStats> {
        const TILE: usize = 256;
        let origin = &self.summary.0[0].mean;
        let size = origin.len() + 1;
        let of_run = |run: Range<usize>| {
            let mut sums = linalg::zeros(size * (size + 1) / 2, counts.len());
            let mut weights = vec![0.0; TILE * counts.len()];
            for tile in parallel::blocks(run.len(), TILE)
                .map(|tile| run.start + tile.start..run.start + tile.end)
            {
                let mut block =
                    with_target(&self.encoder, &self.data, target, tile.clone().into(), 2);
                linalg::shift_columns(&mut block, origin.iter().map(|centre| -centre).chain([1.0]));
                vectorised(
                    #[inline(always)]
                    || {
                        for (weights, counts) in weights.chunks_exact_mut(tile.len()).zip(counts) {
                            weights
                                .iter_mut()
                                .zip(&counts[tile.clone()])
                                .for_each(|(weight, &count)| *weight = count.into());
                        }
                    },
                );
                if let Some(row_weights) = &self.data.weights {
                    weighted::scale_rows(&mut weights, &row_weights[tile.clone()]);
                }
                linalg::add_product(
                    &mut sums,
                    view(&linalg::pair_products(&block)).transpose(),
                    view_of(&weights, tile.len(), counts.len()),
                );
            }
            sums
        };
        let sums = parallel::reduce(self.data.height(), 16 * BLOCK, of_run, |a, b| a + b);
        (0..counts.len())
            .map(|index| {
                SufficientStats(vec![Moments::from_pair_sums(
                    origin,
                    linalg::column(&sums, index),
                )])
            })
            .collect()
    }

    /// New targets change only the last row and column.
    fn retargeted(&self, targets: &[&[f64]]) -> Vec<SufficientStats> {
        let (whole, width) = (&self.summary.0[0], self.encoder.width());
        let means_and_squares: Vec<(f64, f64)> = targets
            .iter()
            .map(|target| linalg::vector::mean_and_squares(target))
            .collect();
        let of_block = |rows: Range<usize>| {
            let mut block = self.encoder.encode(&self.data, rows.clone().into());
            linalg::shift_columns(&mut block, whole.mean.iter().map(|centre| -centre));
            let centred: Vec<f64> = targets
                .iter()
                .zip(&means_and_squares)
                .flat_map(|(target, (mean, _))| {
                    target[rows.clone()].iter().map(move |value| value - mean)
                })
                .collect();
            linalg::cross(view(&block), view_of(&centred, rows.len(), targets.len()))
        };
        let products = parallel::reduce(self.data.height(), BLOCK, of_block, |a, b| a + b);
        let replaced = |(index, &(mean, squares)): (usize, &(f64, f64))| {
            let mut moments = whole.clone();
            moments.mean[width] = mean;
            for (j, &product) in linalg::column(&products, index)
                .iter()
                .chain([&squares])
                .enumerate()
            {
                (moments.scatter[(j, width)], moments.scatter[(width, j)]) = (product, product);
            }
            SufficientStats(vec![moments])
        };
        means_and_squares.iter().enumerate().map(replaced).collect()
    }
}
