//! Scores the fit to one bootstrap resample: on all the rows, on the resample, and on the rows that it left out.

use crate::data::Target;
use crate::linalg::vector::mean;
use crate::linalg::weighted;
use crate::metric::Measure;
use crate::rows::{Count, Rows};

pub struct ResampleScores {
    pub on_all: f64,
    pub on_resample: f64,
    /// This is NaN for a mean loss, which is averaged row by row instead.
    pub on_left_out: f64,
    /// Each row's loss. For other measures, it is each left-out row's influence on the score of those rows.
    pub by_row: Vec<f64>,
}

pub struct Resample<'a> {
    actual: &'a Target,
    counts: Vec<f64>,
}

impl<'a> Resample<'a> {
    pub fn new(actual: &'a Target, counts: &[Count]) -> Self {
        Self {
            actual,
            counts: counts.iter().map(|&count| f64::from(count)).collect(),
        }
    }

    /// Scores one candidate's predictions of all the rows.
    pub fn score(&self, measure: Measure, predicted: &[f64]) -> ResampleScores {
        if measure.is_mean_loss() {
            let losses = measure.by_row(self.actual, predicted, None);
            return ResampleScores {
                on_all: mean(&losses),
                on_resample: weighted::mean(&losses, Some(&self.counts)),
                on_left_out: f64::NAN,
                by_row: losses,
            };
        }
        let rows = self.counts.len();
        let (drawn, left_out): (Vec<u32>, Vec<u32>) =
            (0..rows as u32).partition(|&row| self.counts[row as usize] > 0.0);
        let part = |list: &[u32]| {
            let columns = predicted
                .chunks(rows)
                .flat_map(|column| list.iter().map(|&row| column[row as usize]));
            (
                self.actual.take(Rows::List(list)),
                columns.collect::<Vec<f64>>(),
            )
        };
        let (mut by_row, mut on_left_out) = (vec![0.0; rows], f64::NAN);
        if !left_out.is_empty() {
            let (actual, predicted) = part(&left_out);
            let values = measure.by_row(&actual, &predicted, None);
            on_left_out = mean(&values);
            for (&row, value) in left_out
                .iter()
                .zip(values)
                .filter(|_| !on_left_out.is_nan())
            {
                by_row[row as usize] = value - on_left_out;
            }
        }
        let (actual, on_drawn) = part(&drawn);
        let counts: Vec<f64> = drawn.iter().map(|&row| self.counts[row as usize]).collect();
        ResampleScores {
            on_all: measure.score(self.actual, predicted, None),
            on_resample: measure.score(&actual, &on_drawn, Some(&counts)),
            on_left_out,
            by_row,
        }
    }
}

/// The running mean of a score over the resamples in which it is defined.
#[derive(Clone, Default)]
pub struct DefinedMean {
    sum: f64,
    count: f64,
}

impl DefinedMean {
    pub fn add(&mut self, score: f64) {
        if !score.is_nan() {
            self.sum += score;
            self.count += 1.0;
        }
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count
    }
}
