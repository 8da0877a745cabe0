//! This module fits logistic regression for two classes or more.

mod hessian;
mod likelihood;
mod outliers;
mod path;
mod probabilities;
mod refit;
mod weighted_loss;

use std::sync::Arc;

pub use likelihood::Classes;
pub use path::{fit_penalised, suits_dense_path};

use super::affine::Details;
use super::conditioning::{self, Whitened};
use super::family::Family;
use super::fit::{Fit, Fitter};
use super::newton::{Optimum, maximise};
use super::sparse::FullRank;
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::linalg::{self, Matrix, view};
use crate::parallel;
use crate::preprocess::{Encoder, Monomial, Standardised};
use likelihood::{Likelihood, ROWS};

/// In forward selection, losses within this distance of the least are tied.
const LOSS_TIE: f64 = 1e-7;

pub struct Logistic;

impl Fitter for Logistic {
    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        let fit = fit_plainly(training, columns)?;
        if !fit.warnings.contains(&FitWarning::Separated) {
            return Ok(fit);
        }
        Ok(outliers::fit_without_certain_rows(training, columns, &fit)?.unwrap_or(fit))
    }
}

/// Maximises the likelihood of all rows by Newton's method.
fn fit_plainly(training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
    let classes = Classes::of(training, false);
    if classes.free == 1
        && let Some(design) = FullRank::new(training, columns)?
    {
        return Ok(design.maximum_likelihood(&classes, FitWarning::Separated));
    }
    let Whitened {
        encoder,
        is_wide,
        mut warnings,
    } = match conditioning::whitened(training, columns)? {
        Ok(whitened) => whitened,
        Err(reason) => return Ok(Fit::failed(reason, 1)),
    };
    let likelihood = Likelihood::new(
        &classes,
        parallel::map_blocks(training.height(), ROWS, |rows| {
            encoder.encode_with_room(training, rows.into(), 1)
        }),
    );
    let Optimum {
        coefficients,
        state,
        diverged: separated,
    } = maximise(&likelihood, classes.start(likelihood.width()));
    let layout = Layout {
        encoder,
        classes,
        terms: columns.len(),
    };
    let mut fit = layout.fit(&coefficients);
    warnings.extend(separated.then_some(FitWarning::Separated));
    // The shortcut counts every row once, so it declines weights.
    if training.weights.is_none()
        && !separated
        && !is_wide
        && !layout.encoder.imputes()
        && layout.classes.free > 0
    {
        fit.shortcut = Some(Arc::new(refit::FromWholeFit::new(
            likelihood,
            layout,
            coefficients,
            state,
        )));
    }
    Ok(Fit { warnings, ..fit })
}

/// This holds what is needed to turn a matrix of coefficients into a fit.
struct Layout {
    encoder: Encoder,
    classes: Classes,
    terms: usize,
}

impl Layout {
    fn fit(&self, coefficients: &Matrix) -> Fit {
        let details = Details {
            terms: self.terms,
            degrees_of_freedom: Some(coefficients.len() as f64),
            penalised: false,
        };
        let (centre, solutions) = (
            vec![0.0; self.encoder.width()],
            &mut std::iter::once(coefficients.clone()),
        );
        Fit::new(
            self.classes
                .predictor(&self.encoder, &centre, solutions, details),
            1,
        )
    }
}

/// Returns the `count` columns that, added one at a time, lower the log loss most.
pub fn forward(data: &Dataset, columns: &[Monomial], count: usize) -> Vec<usize> {
    let design = Standardised::new(data, columns, true).rows;
    let classes = Classes::of(data, false);
    let mut remaining: Vec<usize> = (0..columns.len()).collect();
    let mut chosen: Vec<usize> = Vec::new();
    let mut start = classes.start(1);
    while chosen.len() < count {
        start = start.insert_row(chosen.len(), 0.0);
        let fit_with = |position: usize| {
            let used = design.select_columns(
                chosen
                    .iter()
                    .chain([&remaining[position]])
                    .collect::<Vec<_>>(),
            );
            let blocks = parallel::blocks(data.height(), ROWS).map(|rows| {
                linalg::owned(view(&used).subrows(rows.start, rows.len()))
                    .insert_column(used.ncols(), 0.0)
            });
            maximise(&Likelihood::new(&classes, blocks.collect()), start.clone())
        };
        let mut optima = parallel::map(remaining.len(), fit_with);
        // Losses that differ only by rounding tie, and so do those of separated fits, which are all but zero.
        let least = optima
            .iter()
            .map(|optimum| optimum.state.loss)
            .fold(f64::INFINITY, f64::min);
        let best = optima
            .iter()
            .position(|optimum| optimum.state.loss <= least + LOSS_TIE)
            .unwrap_or(0);
        let optimum = optima.swap_remove(best);
        start = if optimum.diverged {
            classes.start(chosen.len() + 2)
        } else {
            optimum.coefficients
        };
        chosen.push(remaining.remove(best));
    }
    chosen
}
