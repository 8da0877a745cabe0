//! This module builds the tables `roc` and `calibration`.

use super::Tables;
use crate::report::Table;

impl Tables<'_> {
    pub(super) fn roc(&self) -> Table {
        let of_candidate = |candidate: usize| {
            let identity = self.identities.row(candidate);
            self.assessment
                .roc(candidate)
                .into_iter()
                .map(move |point| {
                    identity
                        .clone()
                        .with("threshold", point.threshold)
                        .with("sensitivity", point.sensitivity)
                        .with("specificity", point.specificity)
                        .with("precision", point.precision)
                })
        };
        Table::of_rows("roc", self.winner_or_all().flat_map(of_candidate))
    }

    pub(super) fn calibration(&self) -> Table {
        let of_candidate = |candidate: usize| {
            let identity = self.identities.row(candidate);
            self.assessment
                .calibration(candidate)
                .into_iter()
                .map(move |bin| {
                    identity
                        .clone()
                        .with("predicted", bin.predicted)
                        .with("observed", bin.observed.estimate)
                        .with("lower", bin.observed.lower)
                        .with("upper", bin.observed.upper)
                        .with("n", bin.rows.round() as usize)
                })
        };
        Table::of_rows("calibration", self.winner_or_all().flat_map(of_candidate))
    }
}
