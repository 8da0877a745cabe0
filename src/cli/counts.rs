//! This module refuses requests that do not suit counts or an offset.

use super::options::ModelOptions;
use crate::data::{Dataset, Problem};
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::model::{Model, models_that};

/// Refuses the models that cannot be fitted to this target or with this offset.
pub fn require_suitable(
    models: &[&Model],
    options: &ModelOptions,
    problem: &Problem,
) -> Result<()> {
    if problem.data.offset.is_some() {
        if let Some(model) = models.iter().find(|model| !model.takes_offset) {
            return Err(Error::usage(
                format!("{model} cannot use an offset"),
                format!(
                    "use -m {}, or write the term without offset() to make it a feature",
                    models_that(|model| model.takes_offset)
                ),
            ));
        }
        if options.screen.is_some() || options.forward.is_some() {
            return Err(Error::usage(
                "--screen and --forward cannot allow for an offset",
                "compare feature sets with --alt or --first",
            ));
        }
    }
    match models.iter().find(|model| model.is_for_counts) {
        Some(model) => require_counts(&problem.data, Some(&problem.frame), &format!("-m {model}")),
        None => Ok(()),
    }
}

/// Refuses a negative target for the option that needs counts. The error names the line if the rows' `frame` is given.
pub fn require_counts(data: &Dataset, frame: Option<&Frame>, option: &str) -> Result<()> {
    let values = data.target.numbers().unwrap_or_default();
    let Some(row) = values.iter().position(|&value| value < 0.0) else {
        return Ok(());
    };
    let place = frame.map_or("the test set".into(), |frame| {
        format!("line {}", frame.line(row))
    });
    Err(Error::data(
        format!(
            "{place}: the target is {}, and {option} needs counts, which are not negative",
            values[row]
        ),
        format!("correct it, leave such rows out with --where, or drop {option}"),
    ))
}

/// Refuses a model of counts for an `analysis` whose simulated targets could be negative.
pub fn refuse_simulated_targets(
    options: &ModelOptions,
    analysis: &str,
    remedy: &str,
) -> Result<()> {
    match options
        .named()
        .into_iter()
        .find(|model| model.is_for_counts)
    {
        Some(model) => Err(Error::usage(
            format!(
                "{analysis} simulates targets that are not counts, so it does not suit -m {model}"
            ),
            remedy,
        )),
        None => Ok(()),
    }
}
