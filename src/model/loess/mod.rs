//! Local regression is fitted as by R's `loess(surface = "direct")`.

mod blocks;
mod direct;
mod moments;
mod sweep;

use std::ops::Range;
use std::sync::Arc;

use super::failure::FitFailure;
use super::fit::{Fit, Fitter, Predictor, Shortcut};
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::vector::{mean_and_sd, sum_of};
use crate::linalg::{self, Matrix, column};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial, Powers};
use crate::rows::{Rows, ascending, median};
use direct::{Local, Window};

/// This is added before a window's size is rounded down, so that rounding error cannot cost it a row.
const SPAN_ROUNDING: f64 = 1e-5;
/// The bisquare's cutoff is at least this share of the mean absolute centred target.
const MIN_CUTOFF_SHARE: f64 = 1e-7;
/// A residual up to this share of the cutoff gets a robustness weight of 1.
const FULL_WEIGHT_RATIO: f64 = 0.001;
/// A residual above this share of the cutoff gets a robustness weight of 0.
const ZERO_WEIGHT_RATIO: f64 = 0.999;
/// Rows count as constant if they cover at most this share of the feature's range.
const FLAT_SHARE: f64 = 1e-6;
/// With several features, this many rows repay putting them in blocks.
const FEWEST_BLOCKED_ROWS: usize = 512;

pub struct Loess {
    pub spans: Vec<f64>,
    /// The degree of the local polynomial is 0, 1 or 2.
    pub degree: usize,
    pub robust: bool,
}

impl Fitter for Loess {
    fn settings(&self) -> usize {
        self.spans.len()
    }

    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        let target = training
            .target
            .numbers()
            .expect("loess is offered only for numbers");
        let encoder = Encoder::learn(training, columns, Powers::Literal);
        let design = encoder.matrix(training);
        let axes: Vec<(usize, f64)> = (0..columns.len())
            .filter_map(|axis| Some((axis, axis_factor(column(&design, axis), columns.len() > 1)?)))
            .collect();
        let unsorted = scaled_points(&design, &axes);
        let order = ascending(column(&unsorted, 0));
        let sorted = Rows::List(&order);
        let points = Matrix::from_vec(
            order.len(),
            unsorted.ncols(),
            (0..unsorted.ncols())
                .flat_map(|axis| sorted.gather(column(&unsorted, axis)))
                .collect(),
        );
        let centre = median(&mut target.to_vec());
        let target = sorted.iter().map(|row| target[row] - centre).collect();
        let mut surface = Surface {
            encoder,
            axes,
            points,
            target,
            centre,
            order,
            degree: self.degree,
            spans: self.spans.clone(),
            robustness: Vec::new(),
            ones: vec![1.0; training.height()],
        };
        let failures = self
            .spans
            .iter()
            .map(|&span| {
                surface
                    .window(span, training.height())
                    .is_none()
                    .then_some(FitFailure::SpanTooSmall)
            })
            .collect();
        if self.robust {
            surface.robustness = parallel::map(self.spans.len(), |setting| {
                surface.robustness_weights(self.spans[setting])
            });
        }
        let has_shortcut = !self.robust && columns.len() == 1 && !surface.encoder.imputes();
        let predictor = Arc::new(surface);
        Ok(Fit {
            shortcut: has_shortcut.then(|| predictor.clone() as _),
            predictor,
            failures,
            warnings: Vec::new(),
        })
    }
}

/// Returns the factor that scales a feature, or `None` if the feature is constant. If there are several features, each
/// is divided by its trimmed SD.
fn axis_factor(values: &[f64], is_one_of_several: bool) -> Option<f64> {
    let sd = mean_and_sd(values).1;
    let trimmed = is_one_of_several.then(|| {
        let (sorted, trim) = (
            Rows::List(&ascending(values)).gather(values),
            values.len().div_ceil(10),
        );
        mean_and_sd(
            sorted
                .get(trim..values.len().saturating_sub(trim))
                .unwrap_or(&[]),
        )
        .1
    });
    (sd > 0.0).then(|| {
        trimmed
            .map_or(1.0, |trimmed| if trimmed > 0.0 { trimmed } else { sd })
            .recip()
    })
}

/// Scales the rows into points. If no feature varies, all points are at 0 on one axis.
fn scaled_points(design: &Matrix, axes: &[(usize, f64)]) -> Matrix {
    Matrix::from_fn(design.nrows(), axes.len().max(1), |row, axis| {
        axes.get(axis)
            .map_or(0.0, |&(feature, factor)| design[(row, feature)] * factor)
    })
}

struct Surface {
    encoder: Encoder,
    axes: Vec<(usize, f64)>,
    /// The points are the training rows, sorted along the first axis.
    points: Matrix,
    /// The targets are in the order of `points`, with `centre` subtracted.
    target: Vec<f64>,
    centre: f64,
    /// This gives the training row at each sorted position.
    order: Vec<u32>,
    degree: usize,
    spans: Vec<f64>,
    /// Each span has a robustness weight for each point. The list is empty if the fit is not robust.
    robustness: Vec<Vec<f64>>,
    ones: Vec<f64>,
}

impl Surface {
    /// Returns the window that covers the share `span` of `count` rows, or `None` if it has too few rows for the
    /// polynomial.
    fn window(&self, span: f64, count: usize) -> Option<Window> {
        let neighbors = ((count as f64 * span + SPAN_ROUNDING).floor() as usize).min(count);
        (neighbors >= direct::coefficients(self.points.ncols(), self.degree)).then(|| Window {
            neighbors,
            widening: span.max(1.0).sqrt(),
            degree: self.degree,
        })
    }

    fn local<'a>(&'a self, window: Window, weights: &'a [f64]) -> Local<'a> {
        Local {
            points: &self.points,
            target: &self.target,
            weights,
            window,
        }
    }

    /// Returns the fit at each query, and the leverage that a row there would have. The queries must ascend along the
    /// first axis.
    fn smooth(&self, local: &Local, queries: &Matrix) -> Vec<(f64, f64)> {
        if self.points.ncols() == 1 {
            return parallel::map_blocks(queries.nrows(), 1 << 15, |range| {
                sweep::smooth(local, &queries.as_slice()[range], None)
            })
            .concat();
        }
        if self.target.len() >= FEWEST_BLOCKED_ROWS {
            return moments::smooth(local, queries);
        }
        let at = |row: usize| {
            local
                .fit(queries.row(row).transpose().as_slice(), None)
                .summary()
        };
        parallel::map_if_costly(queries.nrows() * self.target.len(), queries.nrows(), at)
    }

    /// Returns the robustness weights after three reweightings by the bisquare, cut off at six median absolute
    /// residuals.
    fn robustness_weights(&self, span: f64) -> Vec<f64> {
        let mut weights = self.ones.clone();
        let Some(window) = self.window(span, weights.len()) else {
            return weights;
        };
        // Where most residuals are zero but for rounding, the weights must not hang on that rounding.
        let least_cutoff = MIN_CUTOFF_SHARE * sum_of(&self.target, f64::abs) / weights.len() as f64
            + f64::MIN_POSITIVE;
        for _ in 0..3 {
            let fitted = self.smooth(&self.local(window, &weights), &self.points);
            let residuals: Vec<f64> = fitted
                .iter()
                .zip(&self.target)
                .map(|((fitted, _), actual)| (actual - fitted).abs())
                .collect();
            weights.copy_from_slice(&residuals);
            let cutoff = (6.0 * median(&mut weights)).max(least_cutoff);
            for (weight, residual) in weights.iter_mut().zip(residuals) {
                let ratio = residual / cutoff;
                let bisquare = if ratio > FULL_WEIGHT_RATIO {
                    (1.0 - ratio * ratio).powi(2)
                } else {
                    1.0
                };
                *weight = if ratio > ZERO_WEIGHT_RATIO {
                    0.0
                } else {
                    bisquare
                };
            }
        }
        weights
    }

    /// Returns a column of predictions for each span. `fit` gives the values for the queries as they stand in `order`.
    fn by_span(
        &self,
        order: &[u32],
        fit: impl Fn(usize) -> Option<Vec<(f64, f64)>> + Sync + Send,
    ) -> Matrix {
        let of_span = |setting: usize| {
            let mut values = Matrix::from_element(order.len(), 1, f64::NAN);
            for (&row, (value, _)) in order.iter().zip(fit(setting).unwrap_or_default()) {
                values[row as usize] = self.centre + value;
            }
            values
        };
        linalg::beside(parallel::map_if_costly(
            100 * self.target.len() * self.spans.len(),
            self.spans.len(),
            of_span,
        ))
    }

    /// Returns the linear smoother for one span, or `None` if the fit is robust or the span is too small.
    fn smoother(&self, setting: usize) -> Option<Local<'_>> {
        Some(
            self.local(
                self.window(self.spans[setting], self.target.len())
                    .filter(|_| self.robustness.is_empty())?,
                &self.ones,
            ),
        )
    }
}

impl Predictor for Surface {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let unsorted = scaled_points(&self.encoder.encode(data, rows), &self.axes);
        let order = ascending(column(&unsorted, 0));
        let queries = Matrix::from_fn(order.len(), unsorted.ncols(), |row, axis| {
            unsorted[(order[row] as usize, axis)]
        });
        Ok(self.by_span(&order, |setting| {
            let window = self.window(self.spans[setting], self.target.len())?;
            Some(self.smooth(
                &self.local(window, self.robustness.get(setting).unwrap_or(&self.ones)),
                &queries,
            ))
        }))
    }

    fn predicts_in_bulk(&self) -> bool {
        true
    }

    fn degrees_of_freedom(&self, setting: usize) -> Option<f64> {
        Some(
            self.smooth(&self.smoother(setting)?, &self.points)
                .iter()
                .map(|(_, leverage)| leverage)
                .sum(),
        )
    }

    fn noise_gain(&self, setting: usize, _: &Dataset) -> Option<Vec<f64>> {
        let local = self.smoother(setting)?;
        let mut gains = vec![0.0; self.order.len()];
        let sorted = parallel::map(gains.len(), |position| {
            local
                .fit(self.points.row(position).transpose().as_slice(), None)
                .noise_gain()
        });
        for (&row, gain) in self.order.iter().zip(sorted) {
            gains[row as usize] = gain;
        }
        Some(gains)
    }
}

impl Shortcut for Surface {
    /// With one feature, a window without the row is the next larger window, less the row's own terms.
    fn leave_one_out(&self, rows: Range<usize>) -> Option<Matrix> {
        let values = self.points.as_slice();
        let count = values.len();
        // Without its one odd row, a feature would be constant, or so but for rounding.
        let is_flat = |first: usize, last: usize| {
            values[last] - values[first] <= FLAT_SHARE * (values[count - 1] - values[0])
        };
        if count < 3 || is_flat(0, count - 2) || is_flat(1, count - 1) {
            return None;
        }
        let positions: Vec<u32> = (0..count as u32)
            .filter(|&position| rows.contains(&(self.order[position as usize] as usize)))
            .collect();
        let order: Vec<u32> = positions
            .iter()
            .map(|&position| self.order[position as usize] - rows.start as u32)
            .collect();
        let queries = Rows::List(&positions).gather(values);
        Some(self.by_span(&order, |setting| {
            let window = self.window(self.spans[setting], count - 1)?;
            Some(sweep::smooth(
                &self.local(
                    Window {
                        neighbors: window.neighbors + 1,
                        ..window
                    },
                    &self.ones,
                ),
                &queries,
                Some(&positions),
            ))
        }))
    }
}
