//! Fits one candidate once, and predicts new rows with it.

use super::report_failures;
use crate::data::Dataset;
use crate::diagnostics::Diagnostics;
use crate::engine::{Refitter, predict};
use crate::error::{Error, Result};
use crate::linalg::Matrix;
use crate::model::SearchSpace;

/// Returns the candidate's label and its predictions for `new`.
pub fn fit_and_predict(
    space: &SearchSpace,
    training: &Dataset,
    new: &Dataset,
    diagnostics: &mut Diagnostics,
) -> Result<(String, Matrix)> {
    let grid = space.lineup(training)?;
    let [candidate] = &grid.candidates[..] else {
        return Err(Error::usage(
            "predict needs one fit, and there are several candidates",
            "give one model with one value of each setting, such as --lambda, or use select --predict",
        ));
    };
    let refitter = Refitter::new(&grid.learners[0], training)?;
    refitter.warn(diagnostics);
    report_failures(&grid.candidates, &refitter.failures(), diagnostics)?;
    Ok((
        candidate.label(),
        predict(refitter.whole(), new, new.all_rows())?,
    ))
}
