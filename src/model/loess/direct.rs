//! One local fit is defined as weighted least squares on the nearest rows.

use std::ops::Range;

use crate::linalg::vector::{dot, vectorised};
use crate::linalg::{self, Basis, Matrix, column, column_mut, view, view_of};
use crate::rows::nearest_run;

/// A row is at the window's edge if its distance agrees with the width to this relative tolerance.
pub const EDGE_TOLERANCE: f64 = 1e-12;
/// The normal equations are used below this inflation, and the singular value decomposition otherwise.
pub const MAX_INFLATION: f64 = 1e6;

#[derive(Debug, Clone, Copy)]
pub struct Window {
    pub neighbors: usize,
    /// A span above 1 widens the window beyond the furthest row.
    pub widening: f64,
    pub degree: usize,
}

pub fn coefficients(dimensions: usize, degree: usize) -> usize {
    [1, 1 + dimensions, (dimensions + 1) * (dimensions + 2) / 2][degree]
}

pub struct Local<'a> {
    /// The points are sorted along the first axis.
    pub points: &'a Matrix,
    pub target: &'a [f64],
    pub weights: &'a [f64],
    pub window: Window,
}

/// This holds a local fit's value, and the weights of the rows near the query that give that value.
pub struct LocalFit {
    value: f64,
    influences: Vec<f64>,
    /// The leverage is the weight of a row at the query itself, or 0 if there is no such row.
    leverage: f64,
}

impl LocalFit {
    pub fn summary(&self) -> (f64, f64) {
        (self.value, self.leverage)
    }

    pub fn noise_gain(&self) -> f64 {
        dot(&self.influences, &self.influences)
    }
}

/// Returns the index at which the `count` values nearest to `query` begin.
pub fn window_start(sorted: &[f64], query: f64, count: usize) -> usize {
    nearest_run(sorted.len(), count, query, |index| sorted[index])
}

impl Local<'_> {
    /// Returns the rows that may be in the window, their distances, and the distance of the last neighbour.
    #[inline(always)]
    fn neighborhood(&self, query: &[f64]) -> (Range<usize>, Vec<f64>, f64) {
        let count = self.window.neighbors;
        if let [query] = *query {
            let sorted = self.points.as_slice();
            let start = window_start(sorted, query, count);
            let radius = (query - sorted[start]).max(sorted[start + count - 1] - query);
            let rows = sorted.partition_point(|value| query - value > radius)
                ..sorted.partition_point(|value| value - query <= radius);
            return (
                rows.clone(),
                sorted[rows]
                    .iter()
                    .map(|value| (value - query).abs())
                    .collect(),
                radius,
            );
        }
        let mut distances = vec![0.0; self.target.len()];
        for (axis, centre) in query.iter().enumerate() {
            distances
                .iter_mut()
                .zip(column(self.points, axis))
                .for_each(|(sum, value)| *sum += (value - centre) * (value - centre));
        }
        distances
            .iter_mut()
            .for_each(|distance| *distance = distance.sqrt());
        let mut bits: Vec<u64> = distances
            .iter()
            .map(|distance| distance.to_bits())
            .collect();
        let radius = f64::from_bits(*bits.select_nth_unstable(count - 1).1);
        (0..distances.len(), distances, radius)
    }

    /// Fits the local polynomial at `query`, giving no weight to the row `without`. Time is linear in the size of the
    /// window, or with several features in the number of rows.
    pub fn fit(&self, query: &[f64], without: Option<usize>) -> LocalFit {
        vectorised(
            #[inline(always)]
            || {
                let (rows, distances, radius) = self.neighborhood(query);
                let width = radius * self.window.widening;
                let roots = self.root_weights(rows.clone(), &distances, width, without);
                let mut design =
                    linalg::zeros(rows.len(), coefficients(query.len(), self.window.degree));
                column_mut(&mut design, 0).copy_from_slice(&roots);
                let scale = if width > 0.0 { width.recip() } else { 0.0 };
                let linear = (0..query.len()).map(|axis| (0, axis));
                let quadratic = linalg::pairs(query.len()).map(|(first, axis)| (first + 1, axis));
                for (index, (parent, axis)) in (1..design.ncols()).zip(linear.chain(quadratic)) {
                    let (earlier, out) = design.as_mut_slice().split_at_mut(index * rows.len());
                    for ((out, parent), value) in out
                        .iter_mut()
                        .zip(&earlier[parent * rows.len()..][..rows.len()])
                        .zip(&column(self.points, axis)[rows.clone()])
                    {
                        *out = parent * (value - query[axis]) * scale;
                    }
                }
                let mut influences = intercept_row(design);
                influences
                    .iter_mut()
                    .zip(&roots)
                    .for_each(|(influence, root)| *influence *= root);
                let leverage = distances
                    .iter()
                    .position(|&distance| distance == 0.0)
                    .map_or(0.0, |index| influences[index]);
                LocalFit {
                    value: dot(&influences, &self.target[rows]),
                    influences,
                    leverage,
                }
            },
        )
    }

    /// Returns the square roots of the tricube weights times the robustness weights. If that leaves no row any weight,
    /// robustness is set aside. If the tricube alone leaves none, all neighbours are at the window's edge and count
    /// alike.
    #[inline(always)]
    fn root_weights(
        &self,
        rows: Range<usize>,
        distances: &[f64],
        width: f64,
        without: Option<usize>,
    ) -> Vec<f64> {
        let inside = width * (1.0 - EDGE_TOLERANCE);
        let mut kernel: Vec<f64> = distances
            .iter()
            .map(|&distance| {
                if distance < inside {
                    (1.0 - (distance / width).powi(3)).powi(3)
                } else {
                    0.0
                }
            })
            .collect();
        let exclude = |kernel: &mut [f64]| {
            if let Some(row) = without {
                kernel[row - rows.start] = 0.0;
            }
        };
        exclude(&mut kernel);
        if kernel.iter().all(|&weight| weight == 0.0) {
            kernel = distances
                .iter()
                .map(|&distance| f64::from(distance <= width * (1.0 + EDGE_TOLERANCE)))
                .collect();
            exclude(&mut kernel);
        }
        let robustness = &self.weights[rows];
        if dot(&kernel, robustness) > 0.0 {
            kernel
                .iter_mut()
                .zip(robustness)
                .for_each(|(weight, robustness)| *weight *= robustness);
        }
        kernel.iter_mut().for_each(|weight| *weight = weight.sqrt());
        kernel
    }
}

/// Returns the first row of the design's pseudo-inverse, with its columns scaled to length 1 as in R.
fn intercept_row(mut design: Matrix) -> Vec<f64> {
    let size = design.ncols();
    let gram = linalg::gram(view(&design));
    let basis = Basis::new(&gram, size);
    let mut first = vec![0.0; size];
    first[0] = 1.0;
    if basis.inflation < MAX_INFLATION {
        return linalg::product(view(&design), view_of(&basis.solve(&first), size, 1))
            .data
            .into();
    }
    for (j, column) in linalg::columns_mut(&mut design)
        .enumerate()
        .filter(|(j, _)| gram[(*j, *j)] > 0.0)
    {
        for value in column {
            *value /= gram[(j, j)].sqrt();
        }
    }
    linalg::first_row_of_pseudo_inverse(&design)
        .into_iter()
        .map(|value| value / gram[(0, 0)].sqrt())
        .collect()
}
