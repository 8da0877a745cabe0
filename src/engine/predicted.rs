//! Keeps predictions together with the classes that their fits' thresholds call, so that both can be scored.

use crate::linalg::{self, Matrix};
use crate::metric::{Measure, apply_threshold};
use crate::model::Fit;

#[derive(Clone)]
pub struct Predicted {
    /// The columns hold each candidate's outputs in turn.
    pub values: Matrix,
    /// In the same layout, this holds 1 for the class that is called. Without a threshold, the likeliest is called.
    calls: Option<Matrix>,
}

impl Predicted {
    /// Takes the predictions that `fit` made, and applies its thresholds.
    pub fn new(fit: &Fit, values: Matrix) -> Self {
        let mut calls: Option<Matrix> = None;
        let candidates = fit.failures.len();
        for candidate in 0..candidates {
            if let Some(threshold) = fit.predictor.threshold(candidate) {
                let size = values.len() / candidates;
                let calls = calls.get_or_insert_with(|| values.clone());
                apply_threshold(
                    &mut calls.as_mut_slice()[candidate * size..][..size],
                    threshold,
                );
            }
        }
        Self { values, calls }
    }

    pub(super) fn without_thresholds(values: Matrix) -> Self {
        Self {
            values,
            calls: None,
        }
    }

    /// Joins the rows of several parts, whose thresholds may differ.
    pub(super) fn stack(parts: Vec<Self>) -> Self {
        let has_calls = parts.iter().any(|part| part.calls.is_some());
        let (mut values, mut calls) = (Vec::new(), Vec::new());
        for part in parts {
            if has_calls {
                calls.push(part.calls.unwrap_or_else(|| part.values.clone()));
            }
            values.push(part.values);
        }
        Self {
            values: linalg::stack(values),
            calls: has_calls.then(|| linalg::stack(calls)),
        }
    }

    /// Replaces one row by the only row of `other`.
    pub(super) fn set_row(&mut self, row: usize, other: &Self) {
        self.values.row_mut(row).copy_from(&other.values);
        if self.calls.is_some() || other.calls.is_some() {
            let calls = self.calls.get_or_insert_with(|| self.values.clone());
            calls.row_mut(row).copy_from(other.calls());
        }
    }

    /// Returns a matrix in which each candidate's greatest output is that of the class called.
    pub(super) fn calls(&self) -> &Matrix {
        self.calls.as_ref().unwrap_or(&self.values)
    }

    /// Returns the measure of a series, and the columns that it scores.
    pub fn series(&self, index: usize, measures: &[Measure], outputs: usize) -> (Measure, &[f64]) {
        let measure = measures[index % measures.len()];
        let scored = if measure.follows_threshold() {
            self.calls()
        } else {
            &self.values
        };
        let size = scored.nrows() * outputs;
        (
            measure,
            &scored.as_slice()[index / measures.len() * size..][..size],
        )
    }

    pub fn series_count(&self, measures: &[Measure], outputs: usize) -> usize {
        self.values.ncols() / outputs * measures.len()
    }
}
