//! This module builds the tables that hold each candidate's estimated error.

use super::Tables;
use crate::analysis::uncertainty::IntervalEstimate;
use crate::analysis::validate::{Criteria, Estimate, Selection};
use crate::error::Result;
use crate::named::Named;
use crate::parallel;
use crate::present::TableKind;
use crate::report::{Row, Table};

impl Tables<'_> {
    /// Builds the `summary`, `curve` or `selected` table.
    pub(super) fn estimates(&self, kind: TableKind) -> Result<Table> {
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
                let is_marked = metric == 0 && is_deciding && winner == Some(candidate);
                (
                    row.with("test_lower", estimate.test.lower)
                        .with("test_upper", estimate.test.upper),
                    is_marked,
                )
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
        let marked = rows.iter().position(|&(_, is_marked)| is_marked);
        let mut table = Table::of_rows(kind.name(), rows.into_iter().map(|(row, _)| row));
        table.marked = marked;
        Ok(table)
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
