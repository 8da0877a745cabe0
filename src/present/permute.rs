//! This module builds the tables and the finding of `permute`.

use super::words::figure;
use crate::analysis::permute::Test;
use crate::data::KeyColumns;
use crate::diagnostics::rounded;
use crate::linalg::vector::mean_and_sd;
use crate::report::{Audience, Row, Table, histogram_glyphs};
use crate::rows::finite;

/// A result is called surprising if its adjusted p-value is at most this.
const SURPRISING: f64 = 0.05;

/// Shuffles are off centre if their mean lies this many of their SDs from 0.
const OFF_CENTRE: f64 = 0.25;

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
    /// Reports the most surprising of the tests. `keys` name the columns that restricted the shuffles.
    pub fn finding(&self, tests: &[Test], keys: &KeyColumns) -> Vec<String> {
        let tested = || tests.iter().filter(|test| !test.p_value.is_nan());
        let test = tested()
            .min_by(|a, b| {
                a.p_adjusted
                    .total_cmp(&b.p_adjusted)
                    .then(a.p_value.total_cmp(&b.p_value))
            })
            .expect("some hypothesis could be tested");
        let within = within(test, keys);
        let mut finding = vec![
            format!(
                "{} ({}).",
                self.effect(test, within.as_deref()),
                p_in_words(test, tested().count())
            ),
            self.verdict(test, within.as_deref()),
        ];
        if matches!(self, Self::Chance { .. }) && test.restriction.within_clusters {
            finding.push("This test ignores what the model knows about whole clusters; for that, compare it with the baseline in cv --group.".into());
        }
        finding
    }

    fn effect(&self, test: &Test, within: Option<&str>) -> String {
        let (statistic, estimate) = (&test.statistic, figure(test.estimate));
        let (centre, sd) = mean_and_sd(&finite(&test.null_values));
        // Strata can give an overall effect by themselves, and even one of the opposite sign to that within them.
        let confounder = within.filter(|_| centre.abs() > OFF_CENTRE * sd);
        let (by_chance, group) = (figure(centre), test.group.as_deref().unwrap_or_default());
        let side = |centre: f64| {
            if test.estimate < centre {
                "lower"
            } else {
                "higher"
            }
        };
        match (self, confounder) {
            (Self::Difference { by, baseline }, None) => format!(
                "{statistic} is {} {} for {by}={group} than for {by}={baseline}",
                figure(test.estimate.abs()),
                side(0.0)
            ),
            (Self::Difference { by, baseline }, Some(strata)) => format!(
                "Within each {strata}, {statistic} tends to be {} for {by}={group} than for {by}={baseline}: the overall difference is {estimate}, where {strata} alone would give {by_chance}",
                side(centre)
            ),
            (Self::AnyDifference { by }, _) => format!(
                "{statistic} varies between the groups of {by} with F = {estimate}, where chance gives about {by_chance}"
            ),
            (Self::Association { column }, None) => {
                format!("{statistic} is {estimate}, and is tested by shuffling {column}")
            }
            (Self::Association { column }, Some(strata)) => format!(
                "{statistic} is {estimate}, which is {} than the {by_chance} that remains when {column} is shuffled within each {strata}",
                side(centre)
            ),
            (Self::Chance { model }, _) => format!(
                "The {statistic} of {model} is {estimate}, against {by_chance} with the target shuffled{}",
                scope(within)
            ),
        }
    }

    fn verdict(&self, test: &Test, within: Option<&str>) -> String {
        let scope = scope(within);
        let claim = match self {
            _ if test.p_adjusted <= SURPRISING => {
                return "Chance alone would rarely give that.".into();
            }
            Self::Chance { .. } => {
                return format!(
                    "These data do not show that the model beats chance{scope}, nor do they rule it out."
                );
            }
            Self::Association { .. } => "association",
            Self::Difference { .. } | Self::AnyDifference { .. } => "difference",
        };
        format!(
            "These data do not show a real {claim}{scope}, nor do they rule one out; resamp bootstrap says how large it may be."
        )
    }
}

fn scope(within: Option<&str>) -> String {
    within.map_or(String::new(), |name| format!(" within each {name}"))
}

/// Names the columns within whose values the shuffles stayed, if any.
fn within(test: &Test, keys: &KeyColumns) -> Option<String> {
    let strata = keys
        .series
        .as_deref()
        .or(keys.strata.as_deref())
        .filter(|_| test.restriction.within_strata);
    let clusters = keys
        .group
        .as_deref()
        .filter(|_| test.restriction.within_clusters);
    let names: Vec<&str> = strata.into_iter().chain(clusters).collect();
    (!names.is_empty()).then(|| names.join(" and "))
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
