//! Scores on rows that a fit has not seen. Predictions are summed as they are made, and kept only on request.

use std::ops::Range;

use super::refitter::{Refitter, block_for};
use crate::error::{Error, Result};
use crate::features::{BLOCK, Dataset, Sample};
use crate::linalg::{self, Matrix};
use crate::metric::{Measure, auc, auc_by_row, losses, total_loss};
use crate::model::Fit;
use crate::parallel::{self, Progress};
use crate::resample::{Plan, Split};
use crate::rows::{Rows, within};

#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    pub measures: &'a [Measure],
    pub keep_predictions: bool,
    pub progress: &'a Progress,
}

#[derive(Debug, Clone, Copy)]
pub struct SplitSize {
    pub training: usize,
    pub test: usize,
}

pub struct Predictions {
    pub round: usize,
    /// None if each row is its own fold.
    pub fold: Option<usize>,
    pub rows: Vec<u32>,
    pub values: Matrix,
}

/// A series is one candidate's measure; they stand candidate by candidate.
#[derive(Default)]
pub struct HeldOut {
    /// Each series' value on each split; with only one split, on each of its rows.
    pub values: Vec<Vec<f64>>,
    /// Each series' value over all of a round's predictions, for each round.
    pub pooled: Vec<Vec<f64>>,
    /// Empty if each row is its own fold.
    pub sizes: Vec<SplitSize>,
    pub predictions: Vec<Predictions>,
}

impl HeldOut {
    /// Adds later splits.
    pub fn append(&mut self, later: Self) {
        if self.values.is_empty() {
            *self = later;
            return;
        }
        self.values.iter_mut().zip(later.values).for_each(|(own, later)| own.extend(later));
        self.pooled.iter_mut().zip(later.pooled).for_each(|(own, later)| own.extend(later));
        self.sizes.extend(later.sizes);
        self.predictions.extend(later.predictions);
    }
}

/// One fit's results on some rows.
struct Tally {
    /// Each series' mean.
    means: Vec<f64>,
    kept: Option<Matrix>,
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
fn tally(jobs: &[(&Fit, &[u32])], data: &Dataset, measures: &[Measure], keep: bool) -> Result<Vec<Tally>> {
    let (outputs, ranks) = (data.target.outputs(), measures.contains(&Measure::Auc));
    let few = jobs.iter().all(|(fit, rows)| rows.len() <= block_for(fit));
    let runs: Vec<Range<usize>> =
        parallel::blocks(data.height(), if few { data.height() } else { 8 * BLOCK }).collect();
    let of_piece = |piece: usize| {
        let (fit, rows) = jobs[piece % jobs.len()];
        let (mut sums, mut kept) = (vec![0.0; fit.unfit.len() * measures.len()], Vec::new());
        for rows in within(rows, runs[piece / jobs.len()].clone()).chunks(block_for(fit)).map(as_run_if_whole) {
            let (predicted, actual) = (fit.rule.predict(data, rows)?, data.target.take(rows));
            let totals = by_series(&predicted, outputs, measures, 0, |measure, predicted| {
                if measure == Measure::Auc { 0.0 } else { total_loss(measure, &actual, predicted) }
            });
            sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum += total);
            kept.extend((keep || ranks).then_some(predicted));
        }
        Ok((sums, kept))
    };
    let mut totals: Vec<(Vec<f64>, Vec<Matrix>)> =
        jobs.iter().map(|(fit, _)| (vec![0.0; fit.unfit.len() * measures.len()], Vec::new())).collect();
    for (piece, (sums, kept)) in parallel::try_map(runs.len() * jobs.len(), of_piece)?.into_iter().enumerate() {
        let total = &mut totals[piece % jobs.len()];
        total.0.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        total.1.extend(kept);
    }
    let finish = |((sums, kept), &(_, rows)): ((Vec<f64>, Vec<Matrix>), &(&Fit, &[u32]))| {
        let mut tally = Tally {
            means: sums.into_iter().map(|sum| sum / rows.len() as f64).collect(),
            kept: (keep || ranks).then(|| linalg::stack(kept)),
        };
        if let Some(predicted) = tally.kept.as_ref().filter(|_| ranks) {
            fill_in_auc(&mut tally.means, predicted, data, rows, measures);
        }
        tally
    };
    Ok(totals.into_iter().zip(jobs).map(finish).collect())
}

fn as_run_if_whole(rows: &[u32]) -> Rows<'_> {
    let start = rows[0] as usize;
    if rows[rows.len() - 1] as usize + 1 == start + rows.len() {
        Rows::Run { start, len: rows.len() }
    } else {
        Rows::List(rows)
    }
}

fn fill_in_auc(means: &mut [f64], predicted: &Matrix, data: &Dataset, rows: &[u32], measures: &[Measure]) {
    let actual = data.target.take(Rows::List(rows));
    let areas = by_series(predicted, actual.outputs(), measures, 20 * predicted.len(), |measure, predicted| {
        (measure == Measure::Auc).then(|| auc(&actual, predicted))
    });
    means.iter_mut().zip(areas).for_each(|(mean, area)| *mean = area.unwrap_or(*mean));
}

/// Each series' value on all of `data`.
pub fn scores_on(fit: &Fit, data: &Dataset, measures: &[Measure]) -> Result<Vec<f64>> {
    let rows: Vec<u32> = (0..data.height() as u32).collect();
    Ok(tally(&[(fit, &rows)], data, measures, false)?.remove(0).means)
}

/// Each series' value on each of `rows`.
pub fn by_row(predicted: &Matrix, data: &Dataset, rows: Rows, measures: &[Measure]) -> Vec<Vec<f64>> {
    let actual = data.target.take(rows);
    by_series(predicted, actual.outputs(), measures, 0, |measure, predicted| {
        if measure == Measure::Auc { auc_by_row(&actual, predicted) } else { losses(measure, &actual, predicted) }
    })
}

impl Refitter {
    /// Scores every split of a plan other than the bootstrap.
    pub fn held_out(&self, plan: &Plan, scoring: Scoring) -> Result<HeldOut> {
        if plan.leaves_out_single_rows() {
            return self.row_by_row(scoring);
        }
        let mut all = HeldOut::default();
        parallel::stream(
            plan.rounds(),
            1,
            |round| self.one_round(plan, round.start, scoring),
            |round| all.append(round),
        )?;
        Ok(all)
    }

    fn one_round(&self, plan: &Plan, round: usize, scoring: Scoring) -> Result<HeldOut> {
        let splits = plan.round(round);
        let is_single = plan.rounds() == 1 && splits.len() == 1;
        let place = |fold: usize| {
            if plan.rounds() == 1 {
                format!("fold {}", fold + 1)
            } else {
                format!("repeat {}, fold {}", round + 1, fold + 1)
            }
        };
        let tallies = self.tally_splits(
            &splits,
            Scoring { keep_predictions: scoring.keep_predictions || is_single, ..scoring },
            place,
        )?;
        let sizes: Vec<SplitSize> = splits
            .iter()
            .map(|split| SplitSize { training: split.training_size(self.data.height()), test: split.test().len() })
            .collect();
        let tested = sizes.iter().map(|size| size.test).sum::<usize>() as f64;
        let mut values: Vec<Vec<f64>> = (0..tallies[0].means.len())
            .map(|series| tallies.iter().map(|tally| tally.means[series]).collect())
            .collect();
        let mut pooled: Vec<f64> = values
            .iter()
            .map(|values| values.iter().zip(&sizes).map(|(value, size)| value * size.test as f64).sum::<f64>() / tested)
            .collect();
        let kept: Vec<Matrix> = tallies.into_iter().filter_map(|tally| tally.kept).collect();
        if scoring.measures.contains(&Measure::Auc) {
            fill_in_auc(
                &mut pooled,
                &linalg::stack(kept.clone()),
                &self.data,
                &splits.iter().map(Split::test).collect::<Vec<_>>().concat(),
                scoring.measures,
            );
        }
        if is_single {
            values = by_row(&kept[0], &self.data, Rows::List(splits[0].test()), scoring.measures);
        }
        let kept = kept.into_iter().zip(&splits).enumerate().filter(|_| scoring.keep_predictions);
        let predictions = kept
            .map(|(fold, (values, split))| Predictions { round, fold: Some(fold), rows: split.test().to_vec(), values })
            .collect();
        Ok(HeldOut { values, pooled: pooled.into_iter().map(|value| vec![value]).collect(), sizes, predictions })
    }

    fn tally_splits(
        &self,
        splits: &[Split],
        scoring: Scoring,
        place: impl Fn(usize) -> String + Sync,
    ) -> Result<Vec<Tally>> {
        let score = |jobs: &[(&Fit, &[u32])]| {
            tally(jobs, &self.data, scoring.measures, scoring.keep_predictions)
                .inspect(|_| scoring.progress.advance(jobs.len()))
        };
        let of_batch = |batch: Range<usize>| {
            let some = &splits[batch.clone()];
            let quick = self.quick_fits(&some.iter().map(|split| &split.training).collect::<Vec<_>>());
            let mut together = score(
                &quick
                    .iter()
                    .zip(some)
                    .filter_map(|(fit, split)| Some((fit.as_ref()?, split.test())))
                    .collect::<Vec<_>>(),
            )?
            .into_iter();
            let declined: Vec<usize> =
                batch.zip(&quick).filter(|(_, fit)| fit.is_none()).map(|(index, _)| index).collect();
            let plainly = |split: &Split| {
                Ok::<_, Error>(score(&[(&self.fit(&self.data.sample(&split.training))?, split.test())])?.remove(0))
            };
            let mut alone = parallel::try_map(declined.len(), |at| {
                plainly(&splits[declined[at]]).map_err(|error| error.within(&place(declined[at])))
            })?
            .into_iter();
            Ok(quick
                .iter()
                .filter_map(|fit| if fit.is_some() { together.next() } else { alone.next() })
                .collect::<Vec<_>>())
        };
        let mut tallies = Vec::with_capacity(splits.len());
        parallel::stream(splits.len(), 32, of_batch, |batch| tallies.extend(batch))?;
        Ok(tallies)
    }

    fn row_by_row(&self, scoring: Scoring) -> Result<HeldOut> {
        let height = self.data.height();
        let in_bulk =
            self.whole.as_ref().is_some_and(|whole| whole.shortcut.is_some() && whole.rule.predicts_in_bulk());
        let size = if in_bulk { height } else { height.div_ceil(16).clamp(128, BLOCK) };
        let of_block = |rows: Range<usize>| {
            let predicted = self.without_each(rows.clone(), scoring.progress)?;
            let values = by_row(&predicted, &self.data, rows.clone().into(), scoring.measures);
            let kept = scoring.keep_predictions.then(|| Predictions {
                round: 0,
                fold: None,
                rows: (rows.start as u32..rows.end as u32).collect(),
                values: predicted,
            });
            Ok(HeldOut { values, predictions: Vec::from_iter(kept), ..HeldOut::default() })
        };
        let mut all = HeldOut::default();
        parallel::stream(height, size, of_block, |block| all.append(block))?;
        all.pooled = all.values.iter().map(|values| vec![linalg::vector::mean(values)]).collect();
        Ok(all)
    }

    /// Each row's prediction by the fit without it: in closed form, or else from that fit.
    fn without_each(&self, rows: Range<usize>, progress: &Progress) -> Result<Matrix> {
        let outputs = self.data.target.outputs();
        let closed_form = self.whole.as_ref().and_then(|whole| whole.shortcut.as_ref()?.leave_one_out(rows.clone()));
        let mut predicted = closed_form
            .unwrap_or_else(|| Matrix::from_element(rows.len(), self.learner.candidates() * outputs, f64::NAN));
        // A candidate that cannot be fitted to all rows is out of the running, and is not worth a refit.
        let is_live = |candidate: usize| self.whole.as_ref().is_none_or(|whole| whole.unfit[candidate].is_none());
        let mut is_declined = vec![false; rows.len()];
        for candidate in (0..self.learner.candidates()).filter(|&candidate| is_live(candidate)) {
            is_declined
                .iter_mut()
                .zip(linalg::column(&predicted, candidate * outputs))
                .for_each(|(declined, value)| *declined |= value.is_nan());
        }
        let declined: Vec<usize> = rows.clone().filter(|row| is_declined[row - rows.start]).collect();
        progress.advance(rows.len() - declined.len());
        for some in declined.chunks(self.batch(0)) {
            let samples: Vec<Sample> = some.iter().map(|&row| Sample::Without(vec![row as u32])).collect();
            let own_row = |index: usize, fit: &Fit| {
                progress.advance(1);
                fit.rule
                    .predict(&self.data, (some[index]..some[index] + 1).into())
                    .map_err(|error| error.within(&format!("fold {}", some[index] + 1)))
            };
            for (row, values) in some.iter().zip(self.map(&samples.iter().collect::<Vec<_>>(), own_row)?) {
                predicted.row_mut(row - rows.start).copy_from(&values);
            }
        }
        Ok(predicted)
    }
}
