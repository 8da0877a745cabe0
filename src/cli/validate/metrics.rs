//! This module settles which metrics a validation reports.

use crate::cli::options::ModelOptions;
use crate::data::{Problem, Task};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::rows::distinct;

/// Returns the metrics that were `named`, if they suit the target, or else the usual ones.
pub fn metrics_for(
    named: &[Metric],
    problem: &Problem,
    models: &ModelOptions,
    is_choosing: bool,
) -> Result<Vec<Metric>> {
    let models = models.named();
    let are_for_counts = !models.is_empty() && models.iter().all(|model| model.is_for_counts);
    let (task, usual): (_, &[Metric]) = match problem.data.target.classes() {
        // An error rate is too coarse to choose by: with a rare class, every candidate has the same.
        Some(_) if is_choosing => (Task::Classification, &[Metric::Brier, Metric::Error]),
        Some(_) => (Task::Classification, &[Metric::Error]),
        None if are_for_counts => (Task::Regression, &[Metric::Deviance]),
        None => (Task::Regression, &[Metric::Mse]),
    };
    if let Some(metric) = named.iter().find(|metric| metric.task() != task) {
        let (kind, others) = if task == Task::Regression {
            ("numbers", "mse, rmse, mae, r2 or deviance")
        } else {
            ("classes", "error, accuracy, logloss, brier or auc")
        };
        return Err(Error::usage(
            format!(
                "--metric {metric} cannot score {}, which is taken as {kind}",
                quoted(&problem.target.name())
            ),
            format!("use {others}, or change --task"),
        ));
    }
    Ok(if named.is_empty() {
        usual.to_vec()
    } else {
        distinct(named.iter().copied())
    })
}
