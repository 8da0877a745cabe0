//! This module builds the tables and the finding of `permute`.

use super::words::figure;
use crate::analysis::permute::Test;
use crate::diagnostics::rounded;
use crate::report::{Audience, Row, Table, histogram_glyphs};

/// A result is called surprising if its adjusted p-value is at most this.
const SURPRISING: f64 = 0.05;

/// Says what was tested, in the words that the finding needs.
pub enum Question<'a> {
    Difference { by: &'a str, baseline: &'a str },
    AnyDifference { by: &'a str },
    Association { column: &'a str },
    Chance { model: String },
}

pub fn label(test: &Test) -> String {
    match &test.group {
        Some(group) => format!("{} {group}", test.statistic),
        None => test.statistic.clone(),
    }
}

pub fn summary(tests: &[Test], is_overview: bool) -> Table {
    let row = |test: &Test| {
        Row::default()
            .with("statistic", test.statistic.as_str())
            .with("group", test.group.as_deref())
            .with("n", test.rows)
            .with("estimate", test.estimate)
            .with("p_value", test.p_value)
            .with("p_adjusted", test.p_adjusted)
            .with("mc_error", test.mc_error)
            .with("replicates", test.replicates)
            .with("exact", test.is_exact)
            .with_if(
                is_overview,
                "",
                is_overview.then(|| histogram_glyphs(&test.null_values)),
            )
    };
    let unless_several: &[&str] = if tests.len() > 1 {
        &[]
    } else {
        &["p_adjusted"]
    };
    Table::of_rows("summary", tests.iter().map(row))
        .for_audience(Audience::Detail, &["mc_error", "replicates", "exact"])
        .for_audience(Audience::Detail, unless_several)
        .for_audience(Audience::Overview, &[""])
}

/// Describes how the null values were made, for the heading.
pub fn method(tests: &[Test], are_shifts: bool) -> String {
    let count = tests
        .iter()
        .map(|test| test.null_values.len())
        .max()
        .unwrap_or(0);
    let noun = if are_shifts {
        "circular shifts"
    } else {
        "shuffles"
    };
    if tests.iter().all(|test| test.is_exact) {
        format!("all {count} possible {noun}")
    } else {
        format!("{count} random {noun}")
    }
}

impl Question<'_> {
    /// Reports the most surprising of the tests.
    pub fn finding(&self, tests: &[Test]) -> Vec<String> {
        let test = tests
            .iter()
            .filter(|test| !test.p_value.is_nan())
            .min_by(|a, b| {
                a.p_adjusted
                    .total_cmp(&b.p_adjusted)
                    .then(a.p_value.total_cmp(&b.p_value))
            })
            .expect("some hypothesis could be tested");
        let (statistic, estimate) = (&test.statistic, figure(test.estimate));
        let by_chance = || {
            figure(crate::linalg::vector::mean(&crate::rows::finite(
                &test.null_values,
            )))
        };
        let (effect, claim) = match self {
            Self::Difference { by, baseline } => {
                let side = if test.estimate < 0.0 {
                    "lower"
                } else {
                    "higher"
                };
                let (size, group) = (
                    figure(test.estimate.abs()),
                    test.group.as_deref().unwrap_or_default(),
                );
                (
                    format!(
                        "{statistic} is {size} {side} for {by}={group} than for {by}={baseline}"
                    ),
                    "a real difference",
                )
            }
            Self::AnyDifference { by } => (
                format!(
                    "{statistic} varies between the groups of {by} with F = {estimate}, where chance gives about {}",
                    by_chance()
                ),
                "a real difference",
            ),
            Self::Association { column } => (
                format!("{statistic} is {estimate}, and is tested by shuffling {column}"),
                "a real association",
            ),
            Self::Chance { model } => (
                format!(
                    "The {statistic} of {model} is {estimate}, against {} with the target shuffled",
                    by_chance()
                ),
                "that the model beats chance",
            ),
        };
        let verdict = match (test.p_adjusted <= SURPRISING, self) {
            (true, _) => "Chance alone would rarely give that.".into(),
            (false, Self::Chance { .. }) => {
                format!("These data do not show {claim}, nor do they rule it out.")
            }
            (false, _) => format!(
                "These data do not show {claim}, nor do they rule one out; resamp bootstrap says how large it may be."
            ),
        };
        vec![
            format!("{effect} ({}).", p_in_words(test, tests.len())),
            verdict,
        ]
    }
}

fn p_in_words(test: &Test, tests: usize) -> String {
    let p_value = rounded(test.p_value, 2);
    let is_least = !test.is_exact && test.p_value * (test.replicates + 1) as f64 <= 1.5;
    match tests {
        1 if is_least => format!(
            "p = {p_value}, the least that {} shuffles can give",
            test.replicates
        ),
        1 => format!("p = {p_value}"),
        _ => format!(
            "p = {p_value}, or {} as the most surprising of {tests} tests",
            rounded(test.p_adjusted, 2)
        ),
    }
}
