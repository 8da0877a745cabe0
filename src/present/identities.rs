//! This module builds the columns that identify a candidate in a table.

use crate::model::{Candidate, HyperparameterValue};
use crate::report::{Audience, Row, Table, Value};

pub struct Identities<'a> {
    candidates: &'a [Candidate],
    /// These are the names of the hyperparameters that any candidate sets.
    settings: Vec<&'a str>,
}

impl<'a> Identities<'a> {
    pub fn new(candidates: &'a [Candidate]) -> Self {
        let mut settings = Vec::new();
        for setting in candidates.iter().flat_map(|candidate| &candidate.settings) {
            if !settings.contains(&setting.name.as_str()) {
                settings.push(&setting.name);
            }
        }
        Self {
            candidates,
            settings,
        }
    }

    pub fn row(&self, candidate: usize) -> Row {
        let candidate = &self.candidates[candidate];
        let value = |name: &str| match candidate.setting(name) {
            Some(HyperparameterValue::Whole(value)) => (*value).into(),
            Some(HyperparameterValue::Real(value)) => (*value).into(),
            Some(HyperparameterValue::Text(text)) => text.as_str().into(),
            None => Value::Null,
        };
        self.settings.iter().fold(
            Row::default()
                .with("candidate", candidate.label())
                .with("model", candidate.model.to_string()),
            |row, name| row.with_setting(&name.replace('-', "_"), value(name)),
        )
    }

    /// Hides the `model` column from the overview, where the candidate's label is enough.
    pub fn abridged(&self, table: Table) -> Table {
        table.for_audience(Audience::Detail, &["model"])
    }
}
