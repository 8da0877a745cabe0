//! This option sets where a two-class model calls a row positive.

use clap::Args;
use serde::Serialize;

use super::values::{self, List};
use crate::data::Problem;
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::model::{SearchSpace, THRESHOLD};

#[derive(Args, Serialize)]
pub struct ThresholdOption {
    /// Call a row positive if its probability is above this, for two classes [default: 0.5]
    #[arg(long, value_name = "LIST", value_parser = values::shares, help_heading = "Target and features")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<List<f64>>,
}

impl ThresholdOption {
    /// Adds the thresholds to a search space, unless the target has no use for them.
    pub fn add_to(&self, space: SearchSpace, problem: &Problem) -> Result<SearchSpace> {
        let Some(thresholds) = self.threshold.clone() else {
            return Ok(space);
        };
        require_two_classes(problem, "--threshold")?;
        let mut parameters = space.program.iter().flat_map(|program| &program.parameters);
        if parameters.any(|(name, _)| name == THRESHOLD) {
            return Err(Error::usage(
                "--threshold and --param threshold would share a column",
                "give the program's setting another name",
            ));
        }
        Ok(SearchSpace {
            thresholds,
            ..space
        })
    }
}

/// Refuses an option that needs a positive and a negative class, if the target has not just those.
pub fn require_two_classes(problem: &Problem, option: &str) -> Result<()> {
    let kind = match problem
        .data
        .target
        .classes()
        .map(|classes| classes.levels.len())
    {
        Some(2) => return Ok(()),
        Some(count) => format!("has {count}"),
        None => "is taken as numbers".to_owned(),
    };
    Err(Error::usage(
        format!(
            "{option} needs two classes, and {} {kind}",
            quoted(&problem.target.name())
        ),
        "drop it, or make the target a condition, as in -y 'score > 10'",
    ))
}
