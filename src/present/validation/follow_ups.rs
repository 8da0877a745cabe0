//! This module builds the `importance` and `learning` tables, and their sentences.

use crate::analysis::uncertainty::IntervalEstimate;
use crate::analysis::validate::{Assessment, Importance, LearningCurve, LearningPoint, Outlook};
use crate::metric::Metric;
use crate::present::TableKind;
use crate::present::words::in_words;
use crate::report::{Row, Table};

/// Holds the further analyses of one candidate that were asked for.
pub struct FollowUps {
    pub candidate: usize,
    pub importance: Option<Vec<Importance>>,
    pub learning: Option<LearningCurve>,
}

impl FollowUps {
    /// Returns `None` for a table that is not one of these analyses.
    pub fn table(&self, kind: TableKind) -> Option<Table> {
        match kind {
            TableKind::Importance => Some(Table::of_rows(
                "importance",
                self.importance.as_ref()?.iter().map(importance_row),
            )),
            TableKind::Learning => Some(Table::of_rows(
                "learning",
                self.learning.as_ref()?.points.iter().map(learning_row),
            )),
            _ => None,
        }
    }

    /// Returns the sentences that follow the finding.
    pub fn sentences(&self, assessment: &Assessment, level: f64) -> Vec<String> {
        let (metric, candidates) = (assessment.metrics[0], &assessment.lineup.candidates);
        let model = if candidates.len() == 1 {
            "the model"
        } else {
            "the leading model"
        };
        let importance = self
            .importance
            .iter()
            .map(|importance| importance_sentence(importance, model, metric, level));
        let learning = self
            .learning
            .iter()
            .map(|curve| learning_sentence(curve, model, metric, level));
        importance.chain(learning).collect()
    }
}

fn with_interval(row: Row, interval: IntervalEstimate) -> Row {
    row.with("estimate", interval.estimate)
        .with("lower", interval.lower)
        .with("upper", interval.upper)
}

fn importance_row(importance: &Importance) -> Row {
    let row = Row::default().with("feature", importance.feature.as_str());
    with_interval(row, importance.worsening).with("kept", importance.kept)
}

fn learning_row(point: &LearningPoint) -> Row {
    let row = Row::default().with("n_train", point.training_rows);
    with_interval(row, point.held_out).with("train", point.train)
}

fn importance_sentence(ranked: &[Importance], model: &str, metric: Metric, level: f64) -> String {
    match ranked.first() {
        Some(first) if ranked.iter().any(|feature| feature.worsening.lower > 0.0) => format!(
            "Shuffling {} hurts {model} most: it worsens {metric} by {}.",
            first.feature,
            in_words(first.worsening, level)
        ),
        _ => format!("Shuffling no single feature clearly hurts {model}."),
    }
}

fn learning_sentence(curve: &LearningCurve, model: &str, metric: Metric, level: f64) -> String {
    let Some(gain) = &curve.gain else {
        return format!("There are too few rows to tell whether more data would help {model}.");
    };
    let verdict = match gain.outlook {
        Outlook::Improving => "More data would probably help",
        Outlook::Flat => "More data would do little for",
        Outlook::Unclear => "It is unclear whether more data would help",
    };
    format!(
        "{verdict} {model}: from {} to {} training rows, the gain in {metric} is {}.",
        gain.from_rows,
        gain.to_rows,
        in_words(gain.improvement, level)
    )
}
