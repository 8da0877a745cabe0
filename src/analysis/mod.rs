//! These modules hold the analyses behind the commands. An undefined number is NaN in all of them.

pub mod biasvar;
pub mod bootstrap;
pub mod complete_cases;
pub mod complexity;
mod distributions;
pub mod leaks;
mod noise;
mod pairs;
pub mod permute;
pub mod population;
pub mod predict;
pub mod uncertainty;
pub mod validate;

use std::collections::BTreeMap;

use crate::diagnostics::{Diagnostics, Warning, listed, quoted};
use crate::error::Result;
use crate::model::{Candidate, FitFailure};
use crate::parallel::Progress;

/// Every analysis receives these settings, and reports its progress here.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub seed: u64,
    /// The confidence level of the intervals.
    pub level: f64,
    pub progress: &'a Progress,
}

/// Warns of the candidates that could not be fitted, reason by reason, and fails if none could.
fn report_failures(
    candidates: &[Candidate],
    failures: &[Option<FitFailure>],
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let mut labels: BTreeMap<&FitFailure, Vec<String>> = BTreeMap::new();
    for (candidate, failure) in candidates.iter().zip(failures) {
        if let Some(failure) = failure {
            labels
                .entry(failure)
                .or_default()
                .push(quoted(&candidate.label()));
        }
    }
    for (failure, labels) in labels {
        let step = if *failure == FitFailure::NotPositive {
            "scored"
        } else {
            "fitted"
        };
        let error = failure.error(&format!("{} cannot be {step}: ", listed(labels)));
        if failures[..candidates.len()].iter().all(Option::is_some) {
            return Err(error);
        }
        diagnostics.warn(Warning::FailedCandidates(error));
    }
    Ok(())
}
