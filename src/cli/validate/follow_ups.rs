//! This module runs the analyses behind the `importance` and `learning` tables, or refuses them.

use crate::analysis::validate::{Assessment, IntervalMethod, Validation};
use crate::cli::job::Job;
use crate::data::{Dataset, Problem};
use crate::error::{Error, Result};
use crate::metric::Metric;
use crate::present::TableKind;
use crate::present::validation::FollowUps;
use crate::resample::CvScheme;

/// No shortcut serves a subsample, so a learning curve leaves out at most this many rows one at a time.
const MOST_LEFT_OUT_ROWS: usize = 2000;

/// Refuses, before any fitting, a table that the splits or the interval cannot give.
pub(super) fn refuse_unsuited(job: &Job, validation: &Validation, data: &Dataset) -> Result<()> {
    for table in [TableKind::Importance, TableKind::Learning] {
        if job.wants(table) && matches!(validation.design, CvScheme::Bootstrap { .. }) {
            return Err(Error::usage(
                format!("--table {table} needs folds, and --bootstrap has none"),
                "use folds, such as -k 10 --repeats 5",
            ));
        }
        if job.wants(table) && validation.metrics[0] == Metric::CalibrationSlope {
            return Err(Error::usage(
                format!(
                    "--table {table} needs a score that is better in one direction, and calibration-slope is best at 1"
                ),
                "put another metric first in --metric",
            ));
        }
        if job.wants(table) && validation.interval == IntervalMethod::CorrectedT {
            return Err(Error::usage(
                format!(
                    "--table {table} pairs the rows' losses, so it has no corrected t interval"
                ),
                "drop --interval",
            ));
        }
    }
    let leaves_out_rows = validation.design == CvScheme::LeaveOneOut && data.keys.groups.is_none();
    if job.wants(TableKind::Learning) && leaves_out_rows && data.height() > MOST_LEFT_OUT_ROWS {
        return Err(Error::usage(
            format!(
                "--table learning would refit at every size for each of {} left-out rows",
                data.height()
            ),
            "use folds, such as cv -k 10",
        ));
    }
    Ok(())
}

/// Runs the analyses that were named, for the winner or else the best candidate.
pub(super) fn run(
    job: &mut Job,
    assessment: &Assessment,
    winner: Option<usize>,
    problem: &Problem,
    level: f64,
) -> Result<FollowUps> {
    let candidate = winner.unwrap_or_else(|| assessment.best());
    let context = job.context(level);
    let importance = job
        .wants(TableKind::Importance)
        .then(|| assessment.importance(candidate, problem, context, &mut job.diagnostics));
    let importance = match importance.transpose() {
        // A page adds importance unasked, so it must not fail for want of it.
        Err(error) if job.is_overview() => {
            job.diagnostics
                .note(format!("the page leaves out importance: {error}"));
            job.tables.retain(|&kind| kind != TableKind::Importance);
            None
        }
        importance => importance?,
    };
    let learning = job
        .wants(TableKind::Learning)
        .then(|| assessment.learning_curve(candidate, context, &mut job.diagnostics))
        .transpose()?;
    Ok(FollowUps {
        candidate,
        importance,
        learning,
    })
}
