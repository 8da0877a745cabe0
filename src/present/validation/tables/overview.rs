//! This module builds the short tables that people see unless they name one.

use super::Tables;
use crate::analysis::validate::{Criterion, Estimate};
use crate::error::Result;
use crate::named::Named;
use crate::present::TableKind;
use crate::present::validation::rivals::{NAIVE, baseline_name};
use crate::report::{Audience, Cells, Row, Table, Value, interval_glyphs};

/// Without a choice to make, up to this many candidates are all shown.
const MOST_LISTED: usize = 40;

impl Tables<'_> {
    /// Returns the winner of a selection, or else the best candidate.
    fn leader(&self) -> usize {
        self.selection
            .map_or_else(|| self.assessment.best(), |selection| selection.winner)
    }

    pub(super) fn overview(&self, kind: TableKind) -> Result<Table> {
        if self.candidates().len() == 1 {
            return Ok(self.by_metric(kind));
        }
        let leaders = self.assessment.best_of_each_model(self.selection);
        let is_abridged = leaders.len() > 1
            && (self.selection.is_some() || self.candidates().len() > MOST_LISTED);
        let shown = if is_abridged {
            leaders
        } else {
            self.candidates().collect()
        };
        let mut table = self.by_candidate(kind, &shown)?;
        table.is_curve = true;
        table.marked = self.selection.and_then(|selection| {
            shown
                .iter()
                .position(|&candidate| candidate == selection.winner)
        });
        if shown.len() < self.candidates().len() {
            table = table.for_audience(Audience::Detail, &["se", "train", "oob"]);
            table.caption = format!(
                "Each model at its best; --table {kind} has all {} candidates.",
                self.candidates().len()
            );
        }
        Ok(table)
    }

    /// Gives the only candidate a row for each metric, and for each of the bootstrap's estimators.
    fn by_metric(&self, kind: TableKind) -> Table {
        let row = |estimate: Estimate| {
            let row = Row::default()
                .with("model", self.assessment.lineup.candidates[0].label())
                .with("metric", estimate.metric.to_string())
                .with(
                    "estimator",
                    estimate.estimator.map(|estimator| estimator.to_string()),
                )
                .with("estimate", estimate.estimate);
            with_details(row, &estimate)
                .with("baseline", estimate.baseline)
                .with("naive", estimate.naive)
        };
        let metrics = 0..self.assessment.metrics.len();
        Table::of_rows(
            kind.name(),
            metrics
                .flat_map(|metric| self.assessment.estimates(0, metric))
                .map(row),
        )
    }

    /// Gives each of these candidates a row, with a column for each metric. The rows of the rivals follow.
    fn by_candidate(&self, kind: TableKind, shown: &[usize]) -> Result<Table> {
        let assessment = self.assessment;
        let estimates_of = |candidate: usize| {
            (0..assessment.metrics.len())
                .map(|metric| assessment.deciding(candidate, metric))
                .collect::<Vec<_>>()
        };
        let criterion = self
            .selection
            .map_or(Criterion::Cv, |selection| selection.choice.criterion);
        let criteria = (criterion != Criterion::Cv)
            .then(|| assessment.criteria())
            .transpose()?;
        let row = |label: &str, estimates: &[Estimate], by_criterion: Option<f64>| {
            let named =
                |row: Row, estimate: &Estimate| row.with(estimate.metric.name(), estimate.estimate);
            let row = with_details(
                named(Row::default().with("candidate", label), &estimates[0]),
                &estimates[0],
            );
            estimates[1..]
                .iter()
                .fold(row, named)
                .with(criterion.name(), by_criterion)
        };
        let (mut rows, mut intervals) = (Vec::new(), Vec::new());
        for &candidate in shown {
            let estimates = estimates_of(candidate);
            let by_criterion = criteria
                .as_ref()
                .map(|criteria| criteria[candidate].by(criterion));
            rows.push(row(
                &assessment.lineup.candidates[candidate].label(),
                &estimates,
                by_criterion,
            ));
            intervals.push([
                estimates[0].lower,
                estimates[0].estimate,
                estimates[0].upper,
            ]);
        }
        let leader = estimates_of(self.leader());
        let baselines: Vec<Estimate> = leader
            .iter()
            .map(|estimate| Estimate::bare(estimate.metric, estimate.baseline))
            .collect();
        rows.push(row(
            &format!("baseline: {}", baseline_name(assessment)),
            &baselines,
            None,
        ));
        if leader[0].naive.is_finite() {
            let naive: Vec<Estimate> = leader
                .iter()
                .map(|estimate| Estimate::bare(estimate.metric, estimate.naive))
                .collect();
            rows.push(row(&format!("naive: {NAIVE}"), &naive, None));
        }
        let mut glyphs: Vec<Value> = interval_glyphs(&intervals)
            .into_iter()
            .map(Value::from)
            .collect();
        glyphs.resize(rows.len(), Value::Null);
        Ok(Table::of_rows(kind.name(), rows).with("", Cells::Values(glyphs)))
    }

    /// Says which rows a confusion table counts.
    pub(super) fn counted_rows(&self) -> String {
        let weighted = if self.assessment.data.weights.is_some() {
            ", by their weights"
        } else {
            ""
        };
        match self.assessment.plan.repeats() {
            1 => format!(
                "Counts of the held-out rows{weighted}, each predicted by a fit that did not see it."
            ),
            repeats => {
                format!("Counts of the held-out rows{weighted}, summed over {repeats} repeats.")
            }
        }
    }

    /// Lays out the leader's confusion counts with a row for each actual class.
    pub(super) fn confusion_matrix(&self) -> Table {
        let levels = self
            .assessment
            .data
            .target
            .classes()
            .map(|classes| classes.levels.clone())
            .unwrap_or_default();
        let row = |(actual, counts): (&String, &[f64])| {
            let with_count = |row: Row, (predicted, &count): (&String, &f64)| {
                row.with(&format!("predicted {predicted}"), count)
            };
            levels
                .iter()
                .zip(counts)
                .fold(Row::default().with("actual", actual.as_str()), with_count)
        };
        let counts = self
            .assessment
            .confusion(self.leader())
            .chunks(levels.len());
        let mut table = Table::of_rows("confusion", levels.iter().zip(counts).map(row));
        table.caption = self.counted_rows();
        table
    }

    /// Lists the leader's coefficients that are neither 0 nor undefined.
    pub(super) fn coefficients_in_use(&self) -> Table {
        let (fit, member) = self.assessment.fit(self.leader());
        let mut coefficients = fit.coefficients(member, &self.assessment.data);
        coefficients.retain(|(_, estimate)| estimate.abs() > 0.0);
        let row = |(term, estimate): (String, f64)| {
            Row::default().with("term", term).with("estimate", estimate)
        };
        let mut table = Table::of_rows("coefficients", coefficients.into_iter().map(row));
        let candidate = &self.assessment.lineup.candidates[self.leader()];
        let scale = match self.assessment.data.target.classes() {
            Some(_) => "the log odds",
            None if candidate.model.is_for_counts => "the log of the mean",
            None => "the prediction",
        };
        table.caption = format!(
            "How much one unit of each term adds to {scale}, in the fit of {} to all learning rows. resamp bootstrap gives intervals.",
            candidate.label()
        );
        table
    }
}

fn with_details(row: Row, estimate: &Estimate) -> Row {
    row.with("se", estimate.se)
        .with("lower", estimate.lower)
        .with("upper", estimate.upper)
        .with("train", estimate.train)
        .with("oob", estimate.out_of_bag)
        .with("test", estimate.test.estimate)
        .with("leaky", estimate.leaky)
}
