//! Values from R, scikit-learn, statsmodels and arch. Each case in `fixtures/reference/cases.json` names its source.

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

fn check(topic: &str) {
    let cases: Vec<Case> =
        serde_json::from_slice(&std::fs::read(format!("{FIXTURES}/reference/cases.json")).unwrap())
            .unwrap();
    let cases: Vec<&Case> = cases.iter().filter(|case| case.topic == topic).collect();
    assert!(cases.len() > 5);
    for case in cases {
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
            "{}: {said}",
            case.name
        );
        if refusal.is_none() {
            assert!(
                outcome.code == Some(0) && case.fails.is_none(),
                "{}: {outcome:?}",
                case.name
            );
            let report = serde_json::from_str(&outcome.out).unwrap();
            case.expect
                .iter()
                .for_each(|expectation| expectation.check(&report, &case.name));
        }
    }
}

#[test]
fn core() {
    check("core");
}

#[test]
fn input() {
    check("input");
}

#[test]
fn models() {
    check("models");
}

#[test]
fn bootstrap() {
    check("bootstrap");
}

#[test]
fn biasvar() {
    check("biasvar");
}

#[test]
fn trust() {
    check("trust");
}

#[test]
fn files() {
    check("files");
}
