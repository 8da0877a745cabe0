//! This module tells a row with a huge feature value apart from separated classes.
//!
//! Such a row holds nearly all the curvature until it is predicted with certainty, so Newton's method crawls as it does
//! under separation. But a row that is predicted with certainty adds nothing to the likelihood, so the optimum is that
//! of the other rows. If those alone have a finite optimum of full rank, the classes are not separated.

use super::fit_plainly;
use crate::data::Dataset;
use crate::diagnostics::FitWarning;
use crate::error::Result;
use crate::model::fit::Fit;
use crate::preprocess::Monomial;
use crate::rows::Rows;

/// A row whose other classes have less probability than this may be one that stalled the fit.
const NEARLY_CERTAIN: f64 = 1e-9;
/// Below this, a row has no effect on the fit, however large its features are.
const CERTAIN: f64 = 1e-100;
/// The set of rows is revised at most this many times.
const MOST_ATTEMPTS: usize = 8;

/// Returns the optimum of all rows, if it is also the optimum of the rows that remain when some that are predicted with
/// certainty are set aside.
pub fn fit_without_certain_rows(
    data: &Dataset,
    columns: &[Monomial],
    stalled: &Fit,
) -> Result<Option<Fit>> {
    let mut is_used: Vec<bool> = error_probabilities(stalled, data)?
        .into_iter()
        .map(|error_probability| error_probability > NEARLY_CERTAIN)
        .collect();
    let mut is_needed = vec![false; data.height()];
    for _ in 0..MOST_ATTEMPTS {
        let rows: Vec<u32> = (0..data.height() as u32)
            .filter(|&row| is_used[row as usize])
            .collect();
        if rows.len() == data.height() || rows.len() <= columns.len() + 1 {
            break;
        }
        let fit = fit_plainly(&data.take(Rows::List(&rows)), columns)?;
        if fit.predictor.degrees_of_freedom(0) < stalled.predictor.degrees_of_freedom(0) {
            break;
        }
        let (is_separated, before) = (
            fit.warnings.contains(&FitWarning::Separated),
            is_used.clone(),
        );
        for (row, error_probability) in error_probabilities(&fit, data)?.into_iter().enumerate() {
            is_needed[row] |= !is_separated && !is_used[row] && error_probability > CERTAIN;
            is_used[row] = is_needed[row]
                || is_used[row] && (!is_separated || error_probability > NEARLY_CERTAIN);
        }
        if is_used == before {
            return Ok((!is_separated).then_some(Fit {
                shortcut: None,
                ..fit
            }));
        }
    }
    Ok(None)
}

/// Returns, for each row, the probability that the fit gives to the wrong classes.
fn error_probabilities(fit: &Fit, data: &Dataset) -> Result<Vec<f64>> {
    let predicted = fit.predictor.predict(data, data.all_rows())?;
    let codes = data
        .target
        .classes()
        .map_or(&[][..], |classes| &classes.codes);
    let error_probability = |(row, &code): (usize, &u32)| {
        (0..predicted.ncols())
            .filter(|&class| class != code as usize)
            .map(|class| predicted[(row, class)])
            .sum()
    };
    Ok(codes.iter().enumerate().map(error_probability).collect())
}
