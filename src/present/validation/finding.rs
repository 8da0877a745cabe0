//! This module states the result of a validation in a few sentences.

use super::rivals::better_rival;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::analysis::validate::{Assessment, Criterion, Estimate, Selection, SelectionRule};
use crate::diagnostics::counted;
use crate::error::Result;
use crate::present::words::{figure, in_words};

/// At most this many kept features are named.
const MOST_NAMED: usize = 30;

pub fn finding(
    assessment: &Assessment,
    selection: Option<&Selection>,
    level: f64,
) -> Result<Vec<String>> {
    let candidates = &assessment.lineup.candidates;
    let shown = selection.map_or_else(|| assessment.best(), |selection| selection.winner);
    let (headline, label, count) = (
        assessment.headline(shown),
        candidates[shown].label(),
        candidates.len(),
    );
    let Estimate {
        metric,
        estimate,
        lower,
        upper,
        ..
    } = headline;
    let estimator = headline
        .estimator
        .map_or(String::new(), |name| format!(" by {name}"));
    let own = in_words(
        IntervalEstimate {
            estimate,
            lower,
            upper,
        },
        level,
    ) + &estimator;
    let nested = selection
        .and_then(|selection| Some(selection.nested.as_ref()?[0]))
        .filter(|nested| nested.estimate.is_finite());
    let against = against_rival(
        assessment,
        &headline,
        nested.map_or(estimate, |nested| nested.estimate),
    );
    let has_test = headline.test.estimate.is_finite();
    let mut paragraphs = vec![match (selection.map(reason_for), nested) {
        (Some(reason), Some(nested)) => {
            format!(
                "Choose {label}{reason}. Choosing and then fitting gives {metric} {} on new data, {against}",
                in_words(nested, level)
            )
        }
        _ if count == 1 => format!("On new data, expect {metric} {own}, {against}"),
        (Some(reason), None) => format!("Choose {label}{reason}. Its {metric} is {own}, {against}"),
        (None, _) => format!("The best {metric} of the {count} is {own}, for {label}, {against}"),
    }];
    if has_test {
        paragraphs.push(format!(
            "The test set gives {metric} {}.",
            in_words(headline.test, level)
        ));
    } else if selection.is_some() && nested.is_none() && count > 1 {
        paragraphs.push(format!(
            "The best of {count} scores is optimistic; --nested gives an honest figure."
        ));
    }
    if headline.leaky.is_finite() {
        paragraphs.push(format!(
            "Choosing features on all rows first would wrongly report {}.",
            figure(headline.leaky)
        ));
    }
    paragraphs.extend(
        assessment
            .kept_columns(shown)?
            .map(|kept| kept_in_words(&kept)),
    );
    Ok(paragraphs)
}

/// Returns a clause that says how the winner was chosen, unless it simply had the best score.
fn reason_for(selection: &Selection) -> String {
    match (selection.choice.criterion, selection.choice.rule) {
        (Criterion::Cv, SelectionRule::Min) => String::new(),
        (Criterion::Cv, SelectionRule::OneSe) => {
            ", the simplest within one standard error of the best".into()
        }
        (criterion, _) => format!(", by {criterion}"),
    }
}

/// Ends a sentence with the better rival's score, and says so if `score` does not beat it.
fn against_rival(assessment: &Assessment, headline: &Estimate, score: f64) -> String {
    let (rival, rule) = better_rival(assessment, headline);
    if rival.is_nan() {
        return format!("which is undefined for {rule}.");
    }
    let wins = if headline.metric.is_better_higher() {
        score > rival
    } else {
        score < rival
    };
    // A rule that calls every row alike gets a perfect sensitivity or specificity, which proves nothing.
    let verdict = if wins || rival == 1.0 && headline.metric.is_better_higher() {
        ""
    } else {
        " So the model does no better than that."
    };
    format!("against {} for {rule}.{verdict}", figure(rival))
}

fn kept_in_words(kept: &[String]) -> String {
    let named = kept[..kept.len().min(MOST_NAMED)].join(", ");
    match kept.len() {
        0 => "Fitted to all rows, it keeps no feature.".into(),
        count if count > MOST_NAMED => format!(
            "Fitted to all rows, it keeps {count} features, starting with {named}; --table coefficients has them all."
        ),
        count => format!(
            "Fitted to all rows, it keeps {}: {named}.",
            counted(count, "feature")
        ),
    }
}
