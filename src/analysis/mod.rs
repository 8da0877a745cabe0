//! The questions that the commands answer. An undefined number is NaN.

pub mod biasvar;
pub mod bootstrap;
pub mod complexity;
mod distributions;
pub mod leaks;
mod noise;
pub mod population;
pub mod uncertainty;
pub mod validate;

use std::collections::BTreeMap;

use crate::diagnostics::{Diagnostics, listed, quoted};
use crate::error::{Error, Result};
use crate::model::Candidate;
use crate::parallel::Progress;

/// What every analysis is told.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub seed: u64,
    /// Of intervals.
    pub level: f64,
    pub progress: &'a Progress,
}

/// Warns of the candidates that could not be fitted, reason by reason, and fails if none could.
fn report_failures(
    candidates: &[Candidate],
    failures: &[Option<String>],
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let mut labels: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (candidate, reason) in candidates
        .iter()
        .zip(failures)
        .filter_map(|(candidate, reason)| Some((candidate, reason.as_ref()?)))
    {
        labels
            .entry(reason)
            .or_default()
            .push(quoted(&candidate.label()));
    }
    for (reason, labels) in labels {
        let (cause, remedy) = reason
            .rsplit_once("; ")
            .unwrap_or((reason, "choose another model"));
        let error = Error::data(
            format!("{} cannot be fitted: {cause}", listed(labels)),
            remedy,
        );
        if failures[..candidates.len()].iter().all(Option::is_some) {
            return Err(error);
        }
        diagnostics.warn(error.to_string());
    }
    Ok(())
}
