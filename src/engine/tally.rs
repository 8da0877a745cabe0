//! One fit's scores on some rows. Predictions are summed as they are made, and kept only on request.
//!
//! A series is one candidate's measure; they stand candidate by candidate.

use std::ops::Range;

use super::refitter::block_for;
use crate::error::Result;
use crate::features::{BLOCK, Dataset, Target};
use crate::linalg::{self, Matrix};
use crate::metric::{Measure, auc, auc_by_row, likeliest, losses, total_loss};
use crate::model::Fit;
use crate::parallel::{self, Progress};
use crate::rows::{Rows, within};

#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    pub measures: &'a [Measure],
    pub keep_predictions: bool,
    pub count_confusion: bool,
    pub progress: &'a Progress,
}

#[derive(Default)]
pub struct Tally {
    /// Each series' mean, once all rows are in.
    pub means: Vec<f64>,
    pub confusion: Vec<f64>,
    /// Blocks of predictions.
    pub kept: Vec<Matrix>,
}

/// Adds to sums that may not have begun.
pub fn add(sums: &mut Vec<f64>, more: &[f64]) {
    sums.resize(sums.len().max(more.len()), 0.0);
    linalg::vector::add_scaled(sums, 1.0, more);
}

/// Applies `work` to each series: a measure, and one candidate's columns of `predicted`.
fn by_series<T: Send>(
    predicted: &Matrix,
    outputs: usize,
    measures: &[Measure],
    cost: usize,
    work: impl Fn(Measure, &[f64]) -> T + Sync + Send,
) -> Vec<T> {
    let size = predicted.nrows() * outputs;
    let series = predicted.ncols() / outputs * measures.len();
    parallel::map_if_costly(cost, series, |index| {
        work(measures[index % measures.len()], &predicted.as_slice()[index / measures.len() * size..][..size])
    })
}

/// Scores each fit on its rows, which ascend. Folds interleave, so each run of rows is fetched once for them all.
pub fn tally(jobs: &[(&Fit, &[u32])], data: &Dataset, scoring: Scoring) -> Result<Vec<Tally>> {
    let (outputs, measures) = (data.target.outputs(), scoring.measures);
    let ranks = measures.contains(&Measure::Auc);
    let few = jobs.iter().all(|(fit, rows)| rows.len() <= block_for(fit));
    // A run holds a little under a block of each fit's rows.
    let run = BLOCK * 7 / 8 * data.height() / jobs.iter().map(|(_, rows)| rows.len()).max().unwrap_or(1).max(1);
    let runs: Vec<Range<usize>> = parallel::blocks(data.height(), if few { data.height() } else { run }).collect();
    let of_piece = |piece: usize| {
        let (fit, rows) = jobs[piece % jobs.len()];
        let mut part = Tally::default();
        for rows in within(rows, runs[piece / jobs.len()].clone()).chunks(block_for(fit)).map(as_run_if_whole) {
            let (predicted, actual) = (fit.rule.predict(data, rows)?, data.target.take(rows));
            add(
                &mut part.means,
                &by_series(&predicted, outputs, measures, 0, |measure, predicted| {
                    if measure == Measure::Auc { 0.0 } else { total_loss(measure, &actual, predicted) }
                }),
            );
            add(&mut part.confusion, &confusion(&predicted, &actual, scoring));
            part.kept.extend((scoring.keep_predictions || ranks).then_some(predicted));
        }
        Ok(part)
    };
    let mut tallies: Vec<Tally> = jobs.iter().map(|_| Tally::default()).collect();
    for (piece, part) in parallel::try_map(runs.len() * jobs.len(), of_piece)?.into_iter().enumerate() {
        let whole = &mut tallies[piece % jobs.len()];
        add(&mut whole.means, &part.means);
        add(&mut whole.confusion, &part.confusion);
        whole.kept.extend(part.kept);
    }
    let areas = parallel::map(if ranks { jobs.len() } else { 0 }, |job| {
        areas(&linalg::stack(tallies[job].kept.clone()), data, jobs[job].1, measures)
    });
    for (job, tally) in tallies.iter_mut().enumerate() {
        for (series, mean) in tally.means.iter_mut().enumerate() {
            *mean = areas.get(job).and_then(|areas| areas[series]).unwrap_or(*mean / jobs[job].1.len() as f64);
        }
    }
    Ok(tallies)
}

fn as_run_if_whole(rows: &[u32]) -> Rows<'_> {
    let start = rows[0] as usize;
    if rows[rows.len() - 1] as usize + 1 == start + rows.len() {
        Rows::Run { start, len: rows.len() }
    } else {
        Rows::List(rows)
    }
}

/// The value of each series that is an AUC.
pub fn areas(predicted: &Matrix, data: &Dataset, rows: &[u32], measures: &[Measure]) -> Vec<Option<f64>> {
    let actual = data.target.take(Rows::List(rows));
    by_series(predicted, actual.outputs(), measures, 20 * predicted.len(), |measure, predicted| {
        (measure == Measure::Auc).then(|| auc(&actual, predicted))
    })
}

/// For each candidate, true class and predicted class, the number of rows, if that is asked for. Tied classes share a row.
pub fn confusion(predicted: &Matrix, actual: &Target, scoring: Scoring) -> Vec<f64> {
    let Some(classes) = actual.classes().filter(|_| scoring.count_confusion) else { return Vec::new() };
    let (rows, outputs) = (predicted.nrows(), actual.outputs());
    let mut counts = vec![0.0; predicted.ncols() * outputs];
    for (predicted, counts) in predicted.as_slice().chunks(rows * outputs).zip(counts.chunks_mut(outputs * outputs)) {
        for (row, &code) in classes.codes.iter().enumerate() {
            let tied = likeliest(predicted, rows, row);
            let share = 1.0 / tied.clone().count() as f64;
            tied.for_each(|class| counts[code as usize * outputs + class] += share);
        }
    }
    counts
}

/// Each series' value on all of `data`.
pub fn scores_on(fit: &Fit, data: &Dataset, measures: &[Measure]) -> Result<Vec<f64>> {
    let rows: Vec<u32> = (0..data.height() as u32).collect();
    let scoring = Scoring { measures, keep_predictions: false, count_confusion: false, progress: &Progress::default() };
    Ok(tally(&[(fit, &rows)], data, scoring)?.remove(0).means)
}

/// Each series' value on each of `rows`.
pub fn by_row(predicted: &Matrix, data: &Dataset, rows: Rows, measures: &[Measure]) -> Vec<Vec<f64>> {
    let actual = data.target.take(rows);
    by_series(predicted, actual.outputs(), measures, 0, |measure, predicted| {
        if measure == Measure::Auc { auc_by_row(&actual, predicted) } else { losses(measure, &actual, predicted) }
    })
}
