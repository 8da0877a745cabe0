//! This module builds the tables that hold each candidate's estimated error.

use super::Tables;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::analysis::validate::{Criteria, Criterion, Estimate, Selection};
use crate::error::Result;
use crate::named::Named;
use crate::parallel;
use crate::present::TableKind;
use crate::report::{Audience, Cells, Row, Table, Value, interval_glyphs};

struct EstimateRow {
    row: Row,
    /// This is the candidate's index if the row holds its deciding estimate of the first metric.
    headline_of: Option<usize>,
    /// The overview draws this estimate and standard error beside the row.
    glyph: (f64, f64),
}

impl Tables<'_> {
    /// Builds the `summary`, `curve` or `selected` table.
    pub(super) fn estimates(&self, kind: TableKind, is_overview: bool) -> Result<Table> {
        let assessment = self.assessment;
        let winner = self.selection.map(|selection| selection.winner);
        let mut series = self.series();
        series.retain(|&(candidate, _)| kind != TableKind::Selected || Some(candidate) == winner);
        let criteria = if winner.is_some() {
            parallel::once(&self.criteria, || assessment.criteria()).clone()?
        } else {
            Vec::new()
        };
        let best = winner.map(|_| assessment.best());
        let rows_of = |index: usize| {
            let (candidate, metric) = series[index];
            let mut estimates = assessment.estimates(candidate, metric);
            estimates.retain(|estimate| kind != TableKind::Selected || estimate.is_deciding());
            let row = |estimate: &Estimate| {
                let is_deciding = estimate.is_deciding();
                let mut row = self.estimate_row(candidate, estimate);
                if let Some((selection, best)) = self.selection.zip(best) {
                    let difference = if is_deciding {
                        assessment.difference(candidate, best, metric)
                    } else {
                        IntervalEstimate::UNDEFINED
                    };
                    row = row
                        .with("selected", candidate == selection.winner && is_deciding)
                        .with("df", assessment.degrees_of_freedom(candidate));
                    row = with_comparison(row, criteria[candidate], difference);
                    if kind == TableKind::Selected {
                        row = with_choice(row, selection, metric);
                    }
                }
                EstimateRow {
                    row: row
                        .with("test_lower", estimate.test.lower)
                        .with("test_upper", estimate.test.upper),
                    headline_of: (metric == 0 && is_deciding).then_some(candidate),
                    glyph: if metric == 0 {
                        (estimate.estimate, estimate.se)
                    } else {
                        (f64::NAN, 0.0)
                    },
                }
            };
            estimates.iter().map(row).collect::<Vec<_>>()
        };
        let rows: Vec<_> = parallel::map_if_costly(
            series.len() * assessment.plan.splits_per_repeat() * 10,
            series.len(),
            rows_of,
        )
        .into_iter()
        .flatten()
        .collect();
        Ok(self.table_of_estimates(kind, rows, is_overview))
    }

    /// Joins the rows, marks the winner's, and hides the details from the overview.
    fn table_of_estimates(
        &self,
        kind: TableKind,
        rows: Vec<EstimateRow>,
        is_overview: bool,
    ) -> Table {
        let marked = self.selection.and_then(|selection| {
            rows.iter()
                .position(|row| row.headline_of == Some(selection.winner))
        });
        let glyphs = interval_glyphs(&rows.iter().map(|row| row.glyph).collect::<Vec<_>>());
        let mut table = Table::of_rows(kind.name(), rows.into_iter().map(|row| row.row));
        table.marked = marked;
        if is_overview && self.candidates().len() > 1 {
            table = table
                .with(
                    "",
                    Cells::Values(glyphs.into_iter().map(Value::from).collect()),
                )
                .for_audience(Audience::Overview, &[""]);
        }
        let criterion = self
            .selection
            .map_or(Criterion::Cv, |selection| selection.choice.criterion)
            .to_string()
            .replace('-', "_");
        let mut details = vec![
            "pooled",
            "baseline",
            "selected",
            "df",
            "aic",
            "bic",
            "cp",
            "adj_r2",
            "diff",
            "diff_lower",
            "diff_upper",
            "test_lower",
            "test_upper",
        ];
        details.retain(|&name| name != criterion);
        table.for_audience(Audience::Detail, &details)
    }

    fn estimate_row(&self, candidate: usize, estimate: &Estimate) -> Row {
        let Estimate {
            metric,
            estimator,
            estimate,
            se,
            lower,
            upper,
            pooled,
            train,
            out_of_bag,
            test,
            baseline,
            naive,
            leaky,
        } = *estimate;
        let row = self
            .identities
            .row(candidate)
            .with("metric", metric.to_string())
            .with_if(estimator.is_some(), "estimator", estimator.map(Named::name));
        let numbers = [
            ("estimate", estimate),
            ("se", se),
            ("lower", lower),
            ("upper", upper),
            ("pooled", pooled),
            ("train", train),
            ("test", test.estimate),
            ("baseline", baseline),
        ];
        numbers
            .into_iter()
            .fold(row, |row, (name, value)| row.with(name, value))
            .with_if(self.show_leak, "leaky", leaky)
            .with_if(self.has_out_of_bag, "oob", out_of_bag)
            .with_if(self.assessment.data.keys.times.is_some(), "naive", naive)
    }
}

/// Adds a candidate's information criteria and its difference from the best candidate.
fn with_comparison(row: Row, criteria: Criteria, difference: IntervalEstimate) -> Row {
    row.with("aic", criteria.aic)
        .with("bic", criteria.bic)
        .with("cp", criteria.cp)
        .with("adj_r2", criteria.adjusted_r2)
        .with("diff", difference.estimate)
        .with("diff_lower", difference.lower)
        .with("diff_upper", difference.upper)
}

/// Adds how the winner was chosen, and the nested estimate of the metric.
fn with_choice(row: Row, selection: &Selection, metric: usize) -> Row {
    let nested = selection
        .nested
        .as_ref()
        .map_or(IntervalEstimate::UNDEFINED, |nested| nested[metric]);
    row.with("rule", selection.choice.rule.to_string())
        .with("criterion", selection.choice.criterion.to_string())
        .with("nested", nested.estimate)
        .with("nested_lower", nested.lower)
        .with("nested_upper", nested.upper)
}
