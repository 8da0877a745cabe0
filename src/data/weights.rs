//! Reads the rows' weights, and refuses those that no fit could use.

use super::dataset::Values;
use super::variables::Definition;
use crate::diagnostics::{counted, quoted};
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::rows::Shared;

/// A positive weight must be at least this, so that products of weights do not underflow.
const LEAST_WEIGHT: f64 = 1e-50;
/// A weight must be at most this, so that products of weights do not overflow.
const GREATEST_WEIGHT: f64 = 1e50;

/// Drops the rows of weight zero from `frame`, and returns the weights of the others. Rows whose weight is missing must
/// have been dropped already.
pub fn read_weights(frame: &mut Frame, definition: &Definition) -> Result<Shared<f64>> {
    let name = quoted(&definition.name());
    let Values::Numbers(weights) = definition.values(frame)? else {
        return Err(Error::data(
            format!("--weights {name} holds text or categories"),
            "name a column of numbers, or an expression such as \"1 + 4*(kind == 'rare')\"",
        ));
    };
    for (row, &weight) in weights.iter().enumerate() {
        if let Some((fault, remedy)) = fault_of(weight) {
            return Err(Error::data(
                format!("line {}: the weight {name} is {fault}", frame.line(row)),
                remedy,
            ));
        }
    }
    let is_kept: Vec<bool> = weights.iter().map(|&weight| weight > 0.0).collect();
    let dropped = is_kept.iter().filter(|&&is_kept| !is_kept).count();
    if dropped == 0 {
        return Ok(weights);
    }
    if dropped == weights.len() {
        return Err(Error::data(
            format!("the weight {name} is zero in every row used"),
            "give some rows a positive weight, or drop --weights",
        ));
    }
    frame.filter(&is_kept);
    frame.diagnostics.note(format!(
        "left out {} whose weight {name} is zero",
        counted(dropped, "row")
    ));
    Ok(weights
        .iter()
        .copied()
        .filter(|&weight| weight > 0.0)
        .collect())
}

/// Returns what is wrong with a weight and the remedy, or `None` if it can be used.
fn fault_of(weight: f64) -> Option<(&'static str, &'static str)> {
    const CORRECT: &str = "correct it, or leave such rows out with --where";
    if !weight.is_finite() {
        Some(("not a finite number", CORRECT))
    } else if weight < 0.0 {
        Some(("negative", CORRECT))
    } else if weight > GREATEST_WEIGHT {
        Some((
            "too large to compute with",
            "divide all weights by one number",
        ))
    } else if weight > 0.0 && weight < LEAST_WEIGHT {
        Some((
            "too small to compute with",
            "multiply all weights by one number, or leave such rows out with --where",
        ))
    } else {
        None
    }
}
