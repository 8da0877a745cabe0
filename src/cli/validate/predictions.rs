//! This module handles the requests that rest on held-out predictions: `--predict`, `roc` and `calibration`.

use crate::analysis::validate::{Assessment, NewPredictions};
use crate::cli::job::Job;
use crate::data::{Dataset, Definition, Problem};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::present::TableKind;
use crate::resample::CvScheme;

const PROBABILITY_TABLES: [TableKind; 2] = [TableKind::Roc, TableKind::Calibration];

/// Says whether the run must keep its held-out predictions. Those of a user's program are kept for prediction
/// intervals, so that it need not run again.
pub(super) fn are_kept(job: &Job, has_program: bool) -> bool {
    job.wants(TableKind::Predictions)
        || PROBABILITY_TABLES.iter().any(|&table| job.wants(table))
        || has_program && job.wants(TableKind::New)
}

/// Refuses `roc` and `calibration` unless there will be held-out probabilities of two classes.
pub(super) fn require_probabilities(job: &Job, problem: &Problem, scheme: CvScheme) -> Result<()> {
    let Some(table) = PROBABILITY_TABLES
        .into_iter()
        .find(|&table| job.wants(table))
    else {
        return Ok(());
    };
    let target = quoted(&problem.target.name());
    let (cause, remedy) = match problem
        .data
        .target
        .classes()
        .map(|classes| classes.levels.len())
    {
        Some(2) if matches!(scheme, CvScheme::Bootstrap { .. }) => (
            "held-out predictions, which --bootstrap does not keep".to_owned(),
            "use folds, such as -k 10 --repeats 5",
        ),
        Some(2) => return Ok(()),
        Some(classes) => (
            format!("two classes, and {target} has {classes}"),
            "keep two with --where, or use --table confusion",
        ),
        None => (
            format!("two classes, and {target} is taken as numbers"),
            "choose a target of two classes, or use --table predictions",
        ),
    };
    Err(Error::usage(
        format!("the table {table} needs {cause}"),
        remedy,
    ))
}

/// Predicts the rows of `--predict` with a candidate, if their table is wanted.
pub(super) fn predict_new(
    job: &mut Job,
    problem: &Problem,
    assessment: &Assessment,
    candidate: usize,
    new: Option<(Frame, Dataset)>,
) -> Result<Option<(Frame, Dataset, NewPredictions)>> {
    let Some((frame, rows)) = new.filter(|_| job.wants(TableKind::New)) else {
        return Ok(None);
    };
    if problem.data.target.numbers().is_some() && !matches!(problem.target, Definition::Column(_)) {
        job.diagnostics.note(format!(
            "the predictions and their intervals are on the scale of {}",
            quoted(&problem.target.name())
        ));
    }
    let predictions = assessment
        .predict_new(candidate, &rows, &mut job.diagnostics)
        .map_err(|error| error.within("--predict"))?;
    Ok(Some((frame, rows, predictions)))
}
