//! This module chooses the figures of a validation, and what a page shows besides the usual tables.

use super::follow_ups::refuse_unsuited;
use crate::analysis::validate::{Assessment, Selection, Validation};
use crate::cli::job::Job;
use crate::cli::options::Format;
use crate::data::{Dataset, Problem};
use crate::error::Result;
use crate::present::validation::FollowUps;
use crate::present::{TableKind, figures};
use crate::report::plot::Figure;
use crate::resample::CvScheme;

/// The figures reuse the run's own predictions if all candidates' have at most this many numbers.
const MOST_KEPT_NUMBERS: usize = 1 << 24;
/// A page has the importance of at most this many features, since its cost is quadratic in their number.
const MOST_SHUFFLED_FEATURES: usize = 200;
/// A page has importance only for at most this many splits.
const MOST_SHUFFLED_SPLITS: usize = 2000;
/// An overview has a confusion table for at most this many classes.
const MOST_CONFUSED_CLASSES: usize = 6;

/// Says whether the run should keep its predictions for the figures. A user's program is never run again for them.
pub(super) fn keeps_predictions(
    job: &Job,
    validation: &Validation,
    data: &Dataset,
) -> Result<bool> {
    if !job.draws() || matches!(validation.design, CvScheme::Bootstrap { .. }) {
        return Ok(false);
    }
    let repeats = match validation.design {
        CvScheme::Folds { repeats, .. } | CvScheme::Holdout { repeats, .. } => repeats,
        _ => 1,
    };
    let per_candidate = repeats * data.height() * data.target.outputs();
    Ok(validation.space.program.is_some()
        || validation.space.lineup(data)?.candidates.len() * per_candidate <= MOST_KEPT_NUMBERS)
}

/// Settles the tables of an overview. It has no folds, and a page adds what describes the leading candidate.
pub(super) fn settle_overview(job: &mut Job, validation: &Validation, data: &Dataset) {
    if !job.is_overview() {
        return;
    }
    let is_page = job.format == Format::Html;
    let has_folds = !matches!(validation.design, CvScheme::Bootstrap { .. });
    let has_confusion = has_folds
        && (2..=MOST_CONFUSED_CLASSES).contains(&data.target.outputs())
        && (is_page || job.wants(TableKind::Confusion));
    job.tables
        .retain(|kind| matches!(kind, TableKind::New | TableKind::Summary | TableKind::Curve));
    if is_page {
        let splits = match validation.design {
            CvScheme::LeaveOneOut => data
                .keys
                .groups
                .as_ref()
                .map_or(data.height(), |groups| groups.levels.len()),
            _ => 0,
        };
        job.tables.push(TableKind::Importance);
        let is_affordable = validation.space.program.is_none()
            && data.variables.len() <= MOST_SHUFFLED_FEATURES
            && splits <= MOST_SHUFFLED_SPLITS;
        if !is_affordable || refuse_unsuited(job, validation, data).is_err() {
            job.tables.pop();
            job.diagnostics.note("the page leaves out importance, which would be slow or undefined here; --table importance asks for it");
        }
    }
    job.tables
        .extend(has_confusion.then_some(TableKind::Confusion));
    job.tables
        .extend(is_page.then_some(TableKind::Coefficients));
}

pub(super) struct Drawing<'a> {
    pub selection: Option<&'a Selection>,
    pub follow_ups: &'a FollowUps,
    pub problem: &'a Problem,
    pub time: Option<&'a str>,
    pub level: f64,
}

impl Drawing<'_> {
    /// Returns the figures with the one for `--plot` first. Only a page has more than one.
    pub fn figures(&self, job: &Job, assessment: &mut Assessment) -> Result<Vec<Figure>> {
        if !job.draws() {
            return Ok(Vec::new());
        }
        let (metric, is_page) = (assessment.metrics[0], job.format == Format::Html);
        let is_single = assessment.lineup.candidates.len() == 1;
        let is_named = job.wants(TableKind::Roc) || job.wants(TableKind::Calibration);
        let leads =
            is_named || is_single && (self.time.is_some() || assessment.data.target.outputs() == 2);
        let diagnostic = if leads || is_page {
            self.diagnostic(assessment)?
        } else {
            None
        };
        let mut all = vec![figures::error_curve(
            assessment,
            self.selection,
            &self.problem.target.name(),
            self.level,
        )];
        if let Some(diagnostic) = diagnostic {
            all.insert(usize::from(!leads), diagnostic);
        }
        let importance = self
            .follow_ups
            .importance
            .iter()
            .map(|ranked| figures::importance(ranked, metric, self.level));
        let learning = self
            .follow_ups
            .learning
            .iter()
            .map(|curve| figures::learning(curve, metric));
        let position = if job.is_overview() { all.len() } else { 0 };
        all.splice(position..position, importance.chain(learning));
        Ok(all)
    }

    /// Draws the leading candidate's held-out predictions, in the way that suits the target.
    fn diagnostic(&self, assessment: &mut Assessment) -> Result<Option<Figure>> {
        let (candidate, outputs) = (self.follow_ups.candidate, assessment.data.target.outputs());
        if outputs > 2 || matches!(assessment.plan.design, CvScheme::Bootstrap { .. }) {
            return Ok(None);
        }
        assessment.recover_predictions(candidate)?;
        let target = self.problem.target.name();
        Ok(Some(match self.time {
            _ if outputs == 2 => figures::classifier(assessment, candidate),
            Some(time) => figures::backtest(
                assessment,
                candidate,
                &target,
                time,
                &self.problem.written_cells(time)?,
            ),
            None => figures::regression(assessment, candidate, &target),
        }))
    }
}
