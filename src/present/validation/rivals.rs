//! This module names the simple rules that a model must beat.

use crate::analysis::validate::{Assessment, Estimate};
use crate::diagnostics::shortened;
use crate::metric::Measure;

pub const NAIVE: &str = "the last value known";

/// Names what the baseline predicts, as the first metric sees it.
pub fn baseline_name(assessment: &Assessment) -> String {
    let data = &assessment.data;
    let Some(classes) = data.target.classes() else {
        return if data.offset.is_some() {
            "the mean rate"
        } else {
            "the mean"
        }
        .into();
    };
    let weights = classes.level_weights(data.weights.as_deref());
    let commonest = (0..weights.len())
        .rev()
        .max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
        .unwrap_or(0);
    if assessment.metrics[0].measure().follows_threshold() {
        shortened(&classes.levels[commonest], 20).into_owned()
    } else {
        "the class shares".into()
    }
}

/// Returns the better rival's score, and what it does, such as "always predicting No".
pub fn better_rival(assessment: &Assessment, estimate: &Estimate) -> (f64, String) {
    if estimate.naive_beats(estimate.baseline) {
        (estimate.naive, format!("predicting {NAIVE}"))
    } else if estimate.metric.measure() == Measure::Auc {
        (estimate.baseline, "guessing".into())
    } else {
        (
            estimate.baseline,
            format!("always predicting {}", baseline_name(assessment)),
        )
    }
}
