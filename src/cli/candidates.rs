//! How tables identify a candidate.

use crate::model::{Candidate, HyperparameterValue};
use crate::report::{Audience, Row, Table, Value};

pub struct Identities<'a> {
    candidates: &'a [Candidate],
    /// The tuning options in use.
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
            |row, name| row.with_setting(name, value(name)),
        )
    }

    /// In the overview, the label says it all.
    pub fn abridged(&self, table: Table) -> Table {
        table.for_audience(Audience::Detail, &["model"])
    }
}

/// A number in a sentence.
pub fn figure(value: f64) -> String {
    if value.is_finite() {
        crate::diagnostics::rounded(value, 4)
    } else {
        "undefined".into()
    }
}

/// " (95% interval 1.2 to 3.4)", or nothing if it is undefined.
pub fn interval_in_words(level: f64, lower: f64, upper: f64) -> String {
    let percent = crate::diagnostics::rounded(100.0 * level, 8);
    match (lower.is_finite(), upper.is_finite()) {
        _ if lower.is_nan() || upper.is_nan() => return String::new(),
        (true, false) => {
            return format!(" (at least {}, with {percent}% confidence)", figure(lower));
        }
        (false, true) => {
            return format!(" (at most {}, with {percent}% confidence)", figure(upper));
        }
        (false, false) => {
            return format!(" (these data cannot bound it with {percent}% confidence)");
        }
        (true, true) => {}
    }
    // Enough digits to tell the ends apart.
    let digits =
        (2.0 + (lower.abs().max(upper.abs()) / (upper - lower)).log10()).clamp(4.0, 15.0) as usize;
    let [lower, upper] = [lower, upper].map(|end| crate::diagnostics::rounded(end, digits));
    format!(" ({percent}% interval {lower} to {upper})")
}
