//! Finds the features that are shuffled one at a time, and the pairs of them that can stand in for each other.

use crate::data::{Dataset, Definition, Problem, Values};
use crate::error::Result;
use crate::linalg::vector::{dot, mean_and_squares};
use crate::model::{Candidate, names_of};
use crate::rows::{distinct, without_nan};

/// Two features share their importance if their correlation is at least this far from 0.
const STRONG_CORRELATION: f64 = 0.8;
/// Correlations are estimated from at most this many rows, evenly spaced.
const MOST_CORRELATED_ROWS: usize = 2000;

/// A feature is a column of the file, or several columns that one expression combines.
pub struct Feature {
    pub columns: Vec<String>,
    /// These are the indices of all variables that are computed from the columns.
    pub variables: Vec<usize>,
}

impl Feature {
    pub fn name(&self) -> String {
        self.columns.join(", ")
    }

    /// Lists the features that a candidate is given.
    pub fn all_of(candidate: &Candidate, problem: &Problem) -> Result<Vec<Self>> {
        let label = candidate.setting("features").map(ToString::to_string);
        let sets = problem.feature_sets.iter().filter(|terms| {
            let names = || names_of(terms, &problem.data).join(",");
            label.as_ref().is_none_or(|label| *label == names())
        });
        let names = problem.frame.names();
        let mut features: Vec<Self> = Vec::new();
        for variable in distinct(sets.flatten().flatten().map(|&(variable, _)| variable)) {
            let sources: Vec<String> = match &problem.definitions[variable] {
                // Each lag comes from another row, so it is a feature of its own.
                lag @ Definition::Lagged(_) => vec![lag.name()],
                other => other
                    .columns(names)?
                    .iter()
                    .map(|&(column, _)| names.all()[column].clone())
                    .collect(),
            };
            let overlaps =
                |feature: &mut Self| feature.columns.iter().any(|name| sources.contains(name));
            let (mut columns, mut variables) = (Vec::new(), vec![variable]);
            for feature in features.extract_if(.., overlaps) {
                columns.extend(feature.columns);
                variables.extend(feature.variables);
            }
            features.push(Self {
                columns: distinct(columns.into_iter().chain(sources)),
                variables,
            });
        }
        Ok(features)
    }
}

/// Names the pairs of features that have strongly correlated variables. The cost is quadratic in the features.
pub fn correlated_pairs(features: &[&Feature], data: &Dataset) -> Vec<[String; 2]> {
    let step = data.height().div_ceil(MOST_CORRELATED_ROWS);
    let mut columns = Vec::new();
    for (index, feature) in features.iter().enumerate() {
        for &variable in &feature.variables {
            if let Some(values) = standardised(&data.variables[variable].values, step) {
                columns.push((index, values));
            }
        }
    }
    let mut pairs = Vec::new();
    for (position, (first, values)) in columns.iter().enumerate() {
        for (second, others) in &columns[position + 1..] {
            if first != second && dot(values, others).abs() >= STRONG_CORRELATION {
                pairs.push([*first, *second].map(|index| features[index].name()));
            }
        }
    }
    distinct(pairs)
}

/// Centres every `step`-th value and scales them to length 1, with 0 for a missing one. A constant, or a category of
/// more than two levels, has no correlation and gives `None`.
fn standardised(values: &Values, step: usize) -> Option<Vec<f64>> {
    let values: Vec<f64> = match values {
        Values::Numbers(values) => values.iter().step_by(step).copied().collect(),
        Values::Levels(factor) if factor.levels.len() == 2 => {
            let number = |&code: &u32| if code < 2 { f64::from(code) } else { f64::NAN };
            factor.codes.iter().step_by(step).map(number).collect()
        }
        Values::Levels(_) => return None,
    };
    let present = without_nan(&values);
    if present.iter().all(|&value| value == present[0]) {
        return None;
    }
    let (mean, squares) = mean_and_squares(&present);
    let scaled = values.iter().map(|value| (value - mean) / squares.sqrt());
    Some(
        scaled
            .map(|value| if value.is_nan() { 0.0 } else { value })
            .collect(),
    )
}
