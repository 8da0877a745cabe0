//! Scores fits on given rows. Losses are summed as predictions are made, and predictions are kept only on request.
//!
//! A series is one measure of one candidate. Series are ordered by candidate, and then by measure.

use std::ops::Range;

use super::predicted::Predicted;
use super::refitter::block_for;
use super::unit_sums::{ScoringUnits, UnitSums};
use crate::data::{Dataset, Target};
use crate::error::Result;
use crate::linalg::{self, weighted};
use crate::metric::{Measure, likeliest, total_and_losses, total_loss};
use crate::model::Fit;
use crate::parallel::{self, Progress};
use crate::preprocess::BLOCK;
use crate::rows::{Rows, within};

/// Scoring is cut into at most this many parallel tasks.
const MOST_TASKS: usize = 32;
/// Ranking one prediction for an AUC takes roughly this many operations.
const AUC_COST: usize = 20;

#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    pub measures: &'a [Measure],
    pub keep_predictions: bool,
    pub count_confusion: bool,
    /// Losses are also summed over these units, if intervals are wanted.
    pub units: Option<&'a ScoringUnits>,
    pub progress: &'a Progress,
}

impl<'a> Scoring<'a> {
    /// Returns whether a measure can be computed only once all its rows are predicted.
    pub fn needs_whole_sets(&self) -> bool {
        self.measures.iter().any(|measure| !measure.is_mean_loss())
    }

    /// Asks for the mean of each measure, and nothing else.
    pub fn means_only(measures: &'a [Measure], progress: &'a Progress) -> Self {
        Self {
            measures,
            keep_predictions: false,
            count_confusion: false,
            units: None,
            progress,
        }
    }
}

#[derive(Default, Clone)]
pub struct Tally {
    /// This holds each series' running total, which becomes its mean once all rows are scored.
    pub means: Vec<f64>,
    pub confusion: Vec<f64>,
    /// These blocks of predictions are kept if they were requested or a measure needs the whole set.
    pub kept: Vec<Predicted>,
}

impl Tally {
    fn merge(&mut self, later: Self) {
        add(&mut self.means, &later.means);
        add(&mut self.confusion, &later.confusion);
        self.kept.extend(later.kept);
    }

    /// Predicts and scores one block of a fit's rows. In `by_unit` each row gets this weight times its own.
    fn add_block(
        &mut self,
        fit: &Fit,
        data: &Dataset,
        rows: Rows,
        scoring: Scoring,
        (by_unit, weight): (&mut UnitSums, f64),
    ) -> Result<()> {
        let predicted = Predicted::new(fit, fit.predictor.predict(data, rows)?);
        let actual = data.target.take(rows);
        let row_weights = data.weights_of(rows);
        let mut totals = Vec::new();
        for index in 0..predicted.series_count(scoring.measures, actual.outputs()) {
            let (measure, outputs) = predicted.series(index, scoring.measures, actual.outputs());
            let (total, losses) = match scoring.units {
                _ if !measure.is_mean_loss() => (0.0, Vec::new()),
                None if row_weights.is_none() => {
                    (total_loss(measure, &actual, outputs), Vec::new())
                }
                _ => total_and_losses(measure, &actual, outputs),
            };
            totals.push(match &row_weights {
                Some(weights) if !losses.is_empty() => linalg::vector::dot(weights, &losses),
                _ => total,
            });
            if let Some(units) = scoring.units {
                by_unit.add_losses(units, rows, weight, index, &losses);
            }
        }
        if let Some(units) = scoring.units {
            by_unit.add_rows(units, rows, weight);
        }
        add(&mut self.means, &totals);
        add(
            &mut self.confusion,
            &confusion(&predicted, &actual, row_weights.as_deref(), scoring),
        );
        if scoring.keep_predictions || scoring.needs_whole_sets() {
            self.kept.push(predicted);
        }
        Ok(())
    }
}

/// Adds `more` to `sums`, which is first padded with zeros if it is shorter.
pub fn add(sums: &mut Vec<f64>, more: &[f64]) {
    sums.resize(sums.len().max(more.len()), 0.0);
    linalg::vector::add_scaled(sums, 1.0, more);
}

/// Applies `work` to each series: a measure, and one candidate's columns of `predicted`.
fn by_series<T: Send>(
    predicted: &Predicted,
    outputs: usize,
    measures: &[Measure],
    cost: usize,
    work: impl Fn(Measure, &[f64]) -> T + Sync + Send,
) -> Vec<T> {
    parallel::map_if_costly(cost, predicted.series_count(measures, outputs), |index| {
        let (measure, columns) = predicted.series(index, measures, outputs);
        work(measure, columns)
    })
}

/// Scores each fit on its rows, which ascend. Folds interleave, so each run of rows is fetched once for them all.
/// In the sums by unit, each fit's rows share a weight of 1.
pub fn tally(
    jobs: &[(&Fit, &[u32])],
    data: &Dataset,
    scoring: Scoring,
) -> Result<(Vec<Tally>, UnitSums)> {
    let fits_one_block = jobs.iter().all(|(fit, rows)| rows.len() <= block_for(fit));
    // A run holds a little under a block of each fit's rows.
    let run = BLOCK * 7 / 8 * data.height()
        / jobs
            .iter()
            .map(|(_, rows)| rows.len())
            .max()
            .unwrap_or(1)
            .max(1);
    let runs: Vec<Range<usize>> = parallel::blocks(
        data.height(),
        if fits_one_block { data.height() } else { run },
    )
    .collect();
    let total_weights: Vec<f64> = jobs
        .iter()
        .map(|(_, rows)| data.total_weight_of(Rows::List(rows)))
        .collect();
    let score_pieces = |pieces: Range<usize>| {
        let (mut tallies, mut by_unit) = (vec![Tally::default(); jobs.len()], UnitSums::default());
        for piece in pieces {
            let (run, job) = (&runs[piece / jobs.len()], piece % jobs.len());
            let (fit, rows) = jobs[job];
            let weight = 1.0 / total_weights[job];
            for block in within(rows, run.clone()).chunks(block_for(fit)) {
                tallies[job].add_block(
                    fit,
                    data,
                    as_run_if_whole(block),
                    scoring,
                    (&mut by_unit, weight),
                )?;
            }
        }
        Ok((tallies, by_unit))
    };
    let merge = |earlier: Result<(Vec<Tally>, UnitSums)>, later: Result<(Vec<Tally>, UnitSums)>| {
        let ((mut tallies, mut by_unit), (later_tallies, later_by_unit)) = (earlier?, later?);
        for (tally, later) in tallies.iter_mut().zip(later_tallies) {
            tally.merge(later);
        }
        by_unit.merge(later_by_unit);
        Ok((tallies, by_unit))
    };
    // Each task fills sums of its own, so it must have enough rows to repay that.
    let scored: usize = jobs.iter().map(|(_, rows)| rows.len()).sum();
    let pieces = runs.len() * jobs.len();
    let pieces_per_task = pieces
        .div_ceil((scored / BLOCK).clamp(1, MOST_TASKS))
        .max(1);
    let (mut tallies, by_unit) = parallel::reduce(pieces, pieces_per_task, score_pieces, merge)?;
    finish_means(&mut tallies, jobs, data, scoring.measures);
    Ok((tallies, by_unit))
}

/// Turns each series' total into its mean, and computes the other measures from the kept predictions.
fn finish_means(
    tallies: &mut [Tally],
    jobs: &[(&Fit, &[u32])],
    data: &Dataset,
    measures: &[Measure],
) {
    let needs_sets = measures.iter().any(|measure| !measure.is_mean_loss());
    let scores = parallel::map(if needs_sets { jobs.len() } else { 0 }, |job| {
        set_scores(
            &Predicted::stack(tallies[job].kept.clone()),
            data,
            jobs[job].1,
            measures,
        )
    });
    for (job, tally) in tallies.iter_mut().enumerate() {
        let total_weight = data.total_weight_of(Rows::List(jobs[job].1));
        for (series, mean) in tally.means.iter_mut().enumerate() {
            *mean = scores
                .get(job)
                .and_then(|scores| scores[series])
                .unwrap_or(*mean / total_weight);
        }
    }
}

fn as_run_if_whole(rows: &[u32]) -> Rows<'_> {
    let start = rows[0] as usize;
    if rows[rows.len() - 1] as usize + 1 == start + rows.len() {
        Rows::Run {
            start,
            len: rows.len(),
        }
    } else {
        Rows::List(rows)
    }
}

/// Computes each series that is not a mean loss, and gives `None` for the others.
fn set_scores(
    predicted: &Predicted,
    data: &Dataset,
    rows: &[u32],
    measures: &[Measure],
) -> Vec<Option<f64>> {
    let actual = data.target.take(Rows::List(rows));
    let weights = data.weights_of(Rows::List(rows));
    by_series(
        predicted,
        actual.outputs(),
        measures,
        AUC_COST * predicted.values.len(),
        |measure, predicted| {
            (!measure.is_mean_loss()).then(|| measure.score(&actual, predicted, weights.as_deref()))
        },
    )
}

/// Sums the rows' weights for each candidate, true class and predicted class. A row is split equally among tied
/// classes. The result is empty unless `scoring` asks for confusion counts.
pub fn confusion(
    predicted: &Predicted,
    actual: &Target,
    weights: Option<&[f64]>,
    scoring: Scoring,
) -> Vec<f64> {
    let Some(classes) = actual.classes().filter(|_| scoring.count_confusion) else {
        return Vec::new();
    };
    let predicted = predicted.calls();
    let (rows, outputs) = (predicted.nrows(), actual.outputs());
    let mut counts = vec![0.0; predicted.ncols() * outputs];
    for (predicted, counts) in predicted
        .as_slice()
        .chunks(rows * outputs)
        .zip(counts.chunks_mut(outputs * outputs))
    {
        for (row, &code) in classes.codes.iter().enumerate() {
            let tied = likeliest(predicted, rows, row);
            let share = weights.map_or(1.0, |weights| weights[row]) / tied.clone().count() as f64;
            tied.for_each(|class| counts[code as usize * outputs + class] += share);
        }
    }
    counts
}

/// Scores a fit on all of `data`, and returns each series' value.
pub fn scores_on(fit: &Fit, data: &Dataset, measures: &[Measure]) -> Result<Vec<f64>> {
    let rows: Vec<u32> = (0..data.height() as u32).collect();
    let progress = Progress::default();
    Ok(tally(
        &[(fit, &rows)],
        data,
        Scoring::means_only(measures, &progress),
    )?
    .0
    .remove(0)
    .means)
}

/// Scores a fit on all of `data`, and returns each series' value with its sums by unit.
pub fn scores_with_sums(
    fit: &Fit,
    data: &Dataset,
    measures: &[Measure],
) -> Result<(Vec<f64>, UnitSums)> {
    let rows: Vec<u32> = (0..data.height() as u32).collect();
    let (units, progress) = (ScoringUnits::new(data), Progress::default());
    let scoring = Scoring {
        units: Some(&units),
        ..Scoring::means_only(measures, &progress)
    };
    let (mut tallies, mut by_unit) = tally(&[(fit, &rows)], data, scoring)?;
    let Tally { means, kept, .. } = tallies.remove(0);
    if scoring.needs_whole_sets() {
        pool_sets(
            &Predicted::stack(kept),
            data,
            &[&rows],
            scoring,
            &mut by_unit,
        );
    }
    Ok((means, by_unit))
}

/// Computes each series that is not a mean loss over the stacked predictions of several splits. Each row's
/// contribution is added to `by_unit`, since it has no meaning until all rows are predicted.
pub fn pool_sets(
    predicted: &Predicted,
    data: &Dataset,
    splits: &[&[u32]],
    scoring: Scoring,
    by_unit: &mut UnitSums,
) -> Vec<Option<f64>> {
    let scored = splits.concat();
    let actual = data.target.take(Rows::List(&scored));
    let weights = data.weights_of(Rows::List(&scored));
    let by_row = by_series(
        predicted,
        actual.outputs(),
        scoring.measures,
        AUC_COST * predicted.values.len(),
        |measure, outputs| {
            (!measure.is_mean_loss()).then(|| measure.by_row(&actual, outputs, weights.as_deref()))
        },
    );
    if scoring.units.is_some() {
        by_unit.set_supports(supports(
            predicted,
            data,
            Rows::List(&scored),
            scoring.measures,
        ));
    }
    for (series, values) in by_row.iter().enumerate() {
        let (Some(units), Some(mut values)) = (scoring.units, values.as_deref()) else {
            continue;
        };
        for rows in splits {
            by_unit.add_losses(
                units,
                Rows::List(rows),
                1.0 / data.total_weight_of(Rows::List(rows)),
                series,
                values,
            );
            values = &values[rows.len()..];
        }
    }
    by_row
        .iter()
        .map(|values| {
            values
                .as_deref()
                .map(|values| weighted::mean(values, weights.as_deref()))
        })
        .collect()
}

/// Returns the share of `rows` that each series rests on.
pub fn supports(
    predicted: &Predicted,
    data: &Dataset,
    rows: Rows,
    measures: &[Measure],
) -> Vec<f64> {
    let (actual, weights) = (data.target.take(rows), data.weights_of(rows));
    by_series(
        predicted,
        actual.outputs(),
        measures,
        predicted.values.len(),
        |measure, predicted| measure.support(&actual, predicted, weights.as_deref()),
    )
}

/// Returns each series' value on each of `rows`.
pub fn by_row(
    predicted: &Predicted,
    data: &Dataset,
    rows: Rows,
    measures: &[Measure],
) -> Vec<Vec<f64>> {
    let (actual, weights) = (data.target.take(rows), data.weights_of(rows));
    by_series(
        predicted,
        actual.outputs(),
        measures,
        0,
        |measure, predicted| measure.by_row(&actual, predicted, weights.as_deref()),
    )
}
