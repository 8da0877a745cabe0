//! This module builds the tables and the finding of `bootstrap`.

use super::words::{figure, interval_in_words};
use crate::analysis::bootstrap::{Interval, Outcome};
use crate::report::{Audience, Row, Table, histogram_glyphs};

/// These are the options of a bootstrap that its tables and its finding mention.
pub struct Question<'a> {
    pub level: f64,
    pub replicates: usize,
    pub by: Option<&'a str>,
    pub baseline: Option<&'a str>,
    pub is_of_coefficients: bool,
    pub is_exponentiated: bool,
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
                &["level", "mc_error", "replicates", "failed"],
            )
            .for_audience(Audience::Overview, &[""])
    }

    pub fn finding(&self, outcomes: &[Outcome], intervals: &[Vec<Interval>]) -> String {
        // The first contrast, or a model's first slope, is what was most likely asked about.
        let first = outcomes
            .iter()
            .position(|outcome| {
                outcome.statistic != "(intercept)"
                    && outcome.estimate.is_finite()
                    && outcome.contrast.is_some() == self.baseline.is_some()
            })
            .unwrap_or(0);
        let (outcome, interval) = (&outcomes[first], &intervals[first][0]);
        let statistic = if self.is_exponentiated {
            format!("The ratio for {}", outcome.statistic)
        } else if self.is_of_coefficients {
            format!("The coefficient of {}", outcome.statistic)
        } else {
            outcome.statistic.clone()
        };
        let by = self.by.unwrap_or_default();
        let opening = match (
            &outcome.group,
            self.baseline.filter(|_| outcome.contrast.is_some()),
        ) {
            (Some(group), Some(baseline)) => {
                let relation = if self.is_exponentiated {
                    "over"
                } else {
                    "less"
                };
                format!("{statistic} for {by}={group}, {relation} that for {by}={baseline}, is")
            }
            (Some(group), None) => format!("{statistic} for {by}={group} is"),
            (None, _) => format!("{statistic} is"),
        };
        format!(
            "{opening} {}{}, with standard error {}.",
            figure(outcome.estimate),
            interval_in_words(self.level, interval.lower, interval.upper),
            figure(interval.se)
        )
    }
}

fn identity(outcome: &Outcome) -> Row {
    Row::default()
        .with("statistic", outcome.statistic.as_str())
        .with("group", outcome.group.as_deref())
        .with("contrast", outcome.contrast.map(|contrast| contrast.name()))
}
