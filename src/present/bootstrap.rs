//! This module builds the tables and the finding of `bootstrap`.

use super::words::{figure, interval_in_words};
use crate::analysis::bootstrap::{Contrast, Interval, Outcome};
use crate::report::{Audience, Row, Table, histogram_glyphs};

/// These are the options of a bootstrap that its tables and its finding mention.
pub struct Question<'a> {
    pub level: f64,
    pub replicates: usize,
    pub by: Option<&'a str>,
    pub baseline: Option<&'a str>,
    pub is_of_coefficients: bool,
    pub is_exponentiated: bool,
    /// An exponentiated coefficient is called this, such as "odds ratio".
    pub ratio_name: &'a str,
}

impl Question<'_> {
    pub fn summary(
        &self,
        outcomes: &[Outcome],
        intervals: &[Vec<Interval>],
        is_overview: bool,
    ) -> Table {
        let has_kept = outcomes.iter().any(|outcome| outcome.kept().is_some());
        let row = |outcome: &Outcome, interval: &Interval| {
            let row = identity(outcome)
                .with("n", outcome.rows)
                .with("estimate", outcome.estimate)
                .with("bias", interval.bias)
                .with("se", interval.se);
            let row = row
                .with("interval", interval.method.to_string())
                .with("level", self.level)
                .with("lower", interval.lower)
                .with("upper", interval.upper);
            let row = row
                .with("mc_error", interval.mc_error)
                .with("replicates", self.replicates)
                .with("failed", interval.failed)
                .with_if(has_kept, "kept", outcome.kept());
            row.with_if(
                is_overview,
                "",
                is_overview.then(|| histogram_glyphs(&outcome.replicates)),
            )
        };
        let table = Table::of_rows(
            "summary",
            outcomes
                .iter()
                .zip(intervals)
                .flat_map(|(outcome, intervals)| {
                    intervals.iter().map(|interval| row(outcome, interval))
                }),
        );
        table
            .for_audience(
                Audience::Detail,
                &["bias", "level", "mc_error", "replicates", "failed"],
            )
            .for_audience(Audience::Overview, &[""])
    }

    /// Names an outcome's group, or the groups that it contrasts, as in "OJ minus VC".
    pub fn group_in_words(&self, outcome: &Outcome) -> Option<String> {
        let group = outcome.group.as_ref()?;
        let relation = match outcome.contrast {
            None => return Some(group.clone()),
            Some(Contrast::Difference) if !self.is_exponentiated => "minus",
            Some(_) => "over",
        };
        Some(format!("{group} {relation} {}", self.baseline?))
    }

    /// Reports what matters most: the clearest contrast or coefficient, the range of the groups, or the first statistic.
    pub fn finding(&self, outcomes: &[Outcome], intervals: &[Vec<Interval>]) -> Vec<String> {
        let mut results: Vec<(&Outcome, &Interval)> = outcomes
            .iter()
            .zip(intervals.iter().map(|all| &all[0]))
            .collect();
        results.retain(|(outcome, _)| outcome.estimate.is_finite());
        let mut narrow = |is_wanted: &dyn Fn(&Outcome) -> bool| {
            if results.iter().any(|(outcome, _)| is_wanted(outcome)) {
                results.retain(|(outcome, _)| is_wanted(outcome));
            }
        };
        narrow(&|outcome| !outcome.is_intercept());
        narrow(&|outcome| outcome.contrast.is_some());
        narrow(&|outcome| outcome.contrast == Some(Contrast::Difference));
        let Some(&(first, interval)) = results.first() else {
            return Vec::new();
        };
        if first.contrast.is_some() || self.is_of_coefficients && !first.is_intercept() {
            return self.clearest(&results);
        }
        results.retain(|(outcome, _)| outcome.statistic == first.statistic);
        results.sort_by(|a, b| b.0.estimate.total_cmp(&a.0.estimate));
        vec![match results[..] {
            [highest, .., lowest] => {
                let [highest, lowest] = [highest, lowest].map(|(outcome, interval)| {
                    format!(
                        "{}, at {}",
                        outcome.group.as_deref().unwrap_or_default(),
                        self.value_in_words(outcome, interval)
                    )
                });
                format!(
                    "{} is highest for {highest}, and lowest for {lowest}.",
                    first.statistic
                )
            }
            _ => format!(
                "{} is {}, with standard error {}.",
                self.subject(first),
                self.value_in_words(first, interval),
                figure(interval.se)
            ),
        }]
    }

    /// Reports the effect that lies most standard errors from none.
    fn clearest(&self, results: &[(&Outcome, &Interval)]) -> Vec<String> {
        let none = f64::from(self.is_exponentiated);
        let is_clear = |interval: &Interval| interval.lower > none || interval.upper < none;
        let clarity = |(outcome, interval): &(&Outcome, &Interval)| {
            let distance = if self.is_exponentiated {
                outcome.estimate.ln() * outcome.estimate
            } else {
                outcome.estimate
            };
            (is_clear(interval), (distance / interval.se).abs().max(0.0))
        };
        let &(outcome, interval) = results
            .iter()
            .rev()
            .max_by(|a, b| {
                clarity(a)
                    .partial_cmp(&clarity(b))
                    .unwrap_or(std::cmp::Ordering::Equal)
            })
            .expect("there is a result");
        let verdict = match (
            results.len(),
            results
                .iter()
                .filter(|(_, interval)| is_clear(interval))
                .count(),
        ) {
            (1, 1) => format!("The interval excludes {none}, so the direction is clear."),
            (1, _) => {
                format!("The interval does not exclude {none}, so the direction is not settled.")
            }
            (all, 0) => format!("It is the clearest of {all}, but no interval excludes {none}."),
            (all, 1) => format!("Of the {all} intervals, only this one excludes {none}."),
            (all, clear) => format!(
                "It is the clearest of {all}, and {clear} of their intervals exclude {none}."
            ),
        };
        vec![
            format!(
                "{} is {}.",
                self.subject(outcome),
                self.value_in_words(outcome, interval)
            ),
            verdict,
        ]
    }

    fn subject(&self, outcome: &Outcome) -> String {
        let statistic = match (self.is_exponentiated, self.is_of_coefficients) {
            (true, _) => format!("The {} for {}", self.ratio_name, outcome.statistic),
            (false, true) => format!("The coefficient of {}", outcome.statistic),
            (false, false) => outcome.statistic.clone(),
        };
        match self.group_in_words(outcome) {
            Some(groups) if outcome.contrast.is_some() => format!("{statistic}, {groups},"),
            Some(group) => format!("{statistic} for {group}"),
            None => statistic,
        }
    }

    fn value_in_words(&self, outcome: &Outcome, interval: &Interval) -> String {
        figure(outcome.estimate) + &interval_in_words(self.level, interval.lower, interval.upper)
    }
}

fn identity(outcome: &Outcome) -> Row {
    Row::default()
        .with("statistic", outcome.statistic.as_str())
        .with("group", outcome.group.as_deref())
        .with("contrast", outcome.contrast.map(|contrast| contrast.name()))
}
