//! This module states the result of a validation in one sentence.

use crate::analysis::uncertainty::IntervalEstimate;
use crate::analysis::validate::{Assessment, Criterion, Estimate, Selection, SelectionRule};
use crate::present::words::{figure, interval_in_words};

pub fn finding(assessment: &Assessment, selection: Option<&Selection>, level: f64) -> String {
    let candidates = &assessment.lineup.candidates;
    let shown = selection.map_or_else(|| assessment.best(), |selection| selection.winner);
    let headline = assessment.headline(shown);
    let Estimate {
        metric,
        estimate,
        lower,
        upper,
        test,
        baseline,
        leaky,
        estimator,
        ..
    } = headline;
    let label = candidates[shown].label();
    let with_interval = format!(
        "{}{}{}",
        figure(estimate),
        estimator.map_or(String::new(), |name| format!(" by {name}")),
        interval_in_words(level, lower, upper)
    );
    let naive = format!(
        "{} for predicting the last value known",
        figure(headline.naive)
    );
    let against = if headline.naive_beats(baseline) {
        format!("against {naive}")
    } else {
        against_baseline(assessment, baseline)
    };
    // A choice among forecasts can easily be a choice among losers.
    let rival = if headline.naive.is_finite() {
        format!(
            "; its cross-validated {metric} is {}, {against}",
            figure(estimate)
        )
    } else {
        String::new()
    };
    let beside = if headline.naive.is_finite() {
        format!(", {against}")
    } else {
        String::new()
    };
    let on_test = format!(
        "{}{}",
        figure(test.estimate),
        interval_in_words(level, test.lower, test.upper)
    );
    let has_test = test.estimate.is_finite();
    let Some(selection) = selection else {
        let checks = further_estimates(has_test.then_some(&on_test), leaky);
        return match candidates.len() {
            1 => format!("On new data, expect {metric} {with_interval}, {against}{checks}."),
            count => format!(
                "The best {metric} of the {count} is {with_interval}, for {label}, {against}{checks}."
            ),
        };
    };
    let reason = reason_for(selection);
    match selection.nested.as_ref().map(|nested| nested[0]) {
        nested if has_test => {
            let nested = nested.map_or(String::new(), |nested| {
                format!("; the nested estimate is {}", figure(nested.estimate))
            });
            format!(
                "The test set gives {metric} {on_test} for the winner, {label}{reason}{rival}{nested}."
            )
        }
        Some(IntervalEstimate {
            estimate: nested,
            lower,
            upper,
        }) if nested.is_finite() => {
            format!(
                "Choosing and then fitting gives {metric} {}{} on new data{beside}; the winner is {label}{reason}.",
                figure(nested),
                interval_in_words(level, lower, upper)
            )
        }
        _ if candidates.len() == 1 => {
            format!("The only candidate, {label}, has {metric} {with_interval}, {against}.")
        }
        _ => format!(
            "Choose {label}{reason}: its {metric} is {}{beside}, but the best of {} is optimistic, and --nested gives an honest figure.",
            figure(estimate),
            candidates.len()
        ),
    }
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

/// Returns a clause that gives the score of a model with no features.
fn against_baseline(assessment: &Assessment, baseline: f64) -> String {
    let guess = if assessment.data.target.classes().is_some() {
        "the class shares"
    } else {
        "the mean"
    };
    if baseline.is_nan() {
        return format!("which is undefined for predicting {guess}");
    }
    format!("against {} for predicting {guess}", figure(baseline))
}

/// Returns clauses for the test set's score and the leaky estimate, where they exist.
fn further_estimates(on_test: Option<&str>, leaky: f64) -> String {
    let tested = if let Some(on_test) = on_test {
        format!("; the test set gives {on_test}")
    } else {
        String::new()
    };
    let leak = if leaky.is_finite() {
        format!(
            "; choosing features on all rows first would wrongly report {}",
            figure(leaky)
        )
    } else {
        String::new()
    };
    tested + &leak
}
