//! This module builds the columns that identify a candidate in a table.

use crate::model::{Candidate, HyperparameterValue, Role};
use crate::report::{Audience, Row, Table, Value};

pub struct Identities<'a> {
    candidates: &'a [Candidate],
    /// These are the names of the hyperparameters that any candidate sets.
    settings: Vec<&'a str>,
    /// People are not shown a degree that nobody asked for.
    is_for_people: bool,
}

impl<'a> Identities<'a> {
    pub fn new(candidates: &'a [Candidate], is_for_people: bool) -> Self {
        let mut settings = Vec::new();
        for setting in candidates.iter().flat_map(|candidate| &candidate.settings) {
            let is_hidden = is_for_people && setting.role == Role::Implied;
            if !is_hidden && !settings.contains(&setting.name.as_str()) {
                settings.push(&setting.name);
            }
        }
        Self {
            candidates,
            settings,
            is_for_people,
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
                .with(
                    "candidate",
                    if self.is_for_people {
                        candidate.label()
                    } else {
                        candidate.full_label()
                    },
                )
                .with("model", candidate.model.to_string()),
            |row, name| row.with_setting(&name.replace('-', "_"), value(name)),
        )
    }

    /// Prepares a table of candidates for the overview, where the candidate's label is enough without `model`.
    pub fn abridged(&self, mut table: Table) -> Table {
        table.is_curve = true;
        table.for_audience(Audience::Detail, &["model"])
    }
}
