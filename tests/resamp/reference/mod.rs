//! Values from R, scikit-learn, statsmodels and arch. Each case in `fixtures/reference/cases.json` names its source.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::{FIXTURES, run};

#[derive(Deserialize)]
struct Case {
    topic: String,
    name: String,
    args: String,
    #[serde(default)]
    expect: Vec<Expectation>,
    /// What standard error must mention: on success, on a refusal that is required, or on one that is allowed.
    #[serde(default)]
    mentions: Vec<String>,
    fails: Option<Vec<String>>,
    or_fails: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Expectation {
    table: String,
    column: String,
    #[serde(default, rename = "where")]
    filter: Map<String, Value>,
    between: Option<(f64, f64)>,
    #[serde(default)]
    values: Vec<Value>,
    #[serde(default)]
    abs: f64,
    #[serde(default)]
    rel: f64,
}

impl Expectation {
    fn check(&self, report: &Value, name: &str) {
        let rows = report[&self.table]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| self.filter.iter().all(|(key, value)| row[key] == *value));
        let found: Vec<&Value> = rows.map(|row| &row[&self.column]).collect();
        let is_close = |(found, wanted): (&&Value, &Value)| match found
            .as_f64()
            .zip(wanted.as_f64())
        {
            Some((found, wanted)) => (found - wanted).abs() <= self.abs + self.rel * wanted.abs(),
            None => *found == wanted,
        };
        let holds = match self.between {
            Some((low, high)) => {
                !found.is_empty()
                    && found.iter().all(|value| {
                        value
                            .as_f64()
                            .is_some_and(|value| (low..=high).contains(&value))
                    })
            }
            None => {
                found.len() == self.values.len() && found.iter().zip(&self.values).all(is_close)
            }
        };
        assert!(
            holds,
            "{name}: {} is {found:?}, not {:?} {:?}",
            self.column, self.values, self.between
        );
    }
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    serde_json::from_slice(&std::fs::read(format!("{FIXTURES}/reference/cases.json")).unwrap())
        .unwrap()
});

/// Runs the case with this name, in which `_` stands for `-`.
fn check(topic: &str, name: &str) {
    let case = CASES
        .iter()
        .find(|case| case.topic == topic && case.name.replace('-', "_") == name)
        .unwrap();
    let tables: String = case
        .expect
        .iter()
        .map(|expectation| format!(" --table {}", expectation.table))
        .collect();
    let outcome = run(&format!("{} --format json{tables}", case.args), "");
    let refusal = case
        .fails
        .as_ref()
        .or(case.or_fails.as_ref())
        .filter(|_| matches!(outcome.code, Some(1 | 2)));
    let said = outcome.err.to_lowercase();
    assert!(
        refusal
            .unwrap_or(&case.mentions)
            .iter()
            .all(|word| said.contains(&word.to_lowercase())),
        "{said}"
    );
    if refusal.is_none() {
        assert!(
            outcome.code == Some(0) && case.fails.is_none(),
            "{outcome:?}"
        );
        let report = serde_json::from_str(&outcome.out).unwrap();
        for expectation in &case.expect {
            expectation.check(&report, &case.name);
        }
    }
}

macro_rules! cases {
    ($($topic:ident: [$($name:ident),*])*) => {
        $(mod $topic {
            $(#[test]
            fn $name() {
                crate::reference::check(stringify!($topic), stringify!($name));
            })*
        })*

        #[test]
        fn every_case_is_a_test() {
            assert_eq!(super::CASES.len(), [$($(stringify!($name),)*)*].len());
        }
    };
}

mod cases;
