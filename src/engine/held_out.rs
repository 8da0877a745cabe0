//! Scores fits on rows that they have not seen.

use std::ops::Range;

use super::predicted::Predicted;
use super::refitter::Refitter;
use super::tally::{Scoring, Tally, add, by_row, confusion, pool_sets, supports, tally};
use super::unit_sums::UnitSums;
use crate::data::Sample;
use crate::error::Result;
use crate::linalg::{self, Matrix};
use crate::model::Fit;
use crate::parallel::{self, Progress};
use crate::preprocess::BLOCK;
use crate::resample::{Plan, Split};
use crate::rows::Rows;

/// This many splits are fitted and scored together.
const SPLITS_PER_BATCH: usize = 32;

#[derive(Debug, Clone, Copy)]
pub struct SplitSize {
    pub training: usize,
    pub test: usize,
}

pub struct Predictions {
    pub repeat: usize,
    /// The fold's index is `None` under leave-one-out, where each row is its own fold.
    pub fold: Option<usize>,
    pub rows: Vec<u32>,
    pub values: Matrix,
}

#[derive(Default)]
pub struct HeldOut {
    /// This holds each series' value on each split, or on each test row if there is only one split.
    pub values: Vec<Vec<f64>>,
    /// If the values belong to single rows that have weights, these are those weights.
    pub row_weights: Option<Vec<f64>>,
    /// This holds each series' value for each repeat, pooled over all of that repeat's predictions.
    pub pooled: Vec<Vec<f64>>,
    /// The sizes of the splits are not listed under leave-one-out, where each row is its own fold.
    pub sizes: Vec<SplitSize>,
    pub predictions: Vec<Predictions>,
    pub confusion: Vec<f64>,
    pub by_unit: UnitSums,
}

impl HeldOut {
    /// Adds later splits.
    pub fn append(&mut self, later: Self) {
        if self.values.is_empty() {
            *self = later;
            return;
        }
        for (earlier, later) in self.values.iter_mut().zip(later.values) {
            earlier.extend(later);
        }
        for (earlier, later) in self.pooled.iter_mut().zip(later.pooled) {
            earlier.extend(later);
        }
        if let (Some(earlier), Some(later)) = (&mut self.row_weights, later.row_weights) {
            earlier.extend(later);
        }
        self.sizes.extend(later.sizes);
        add(&mut self.confusion, &later.confusion);
        self.predictions.extend(later.predictions);
        self.by_unit.merge(later.by_unit);
    }
}

impl Refitter {
    /// Scores every split of a plan other than the bootstrap.
    pub fn held_out(&self, plan: &Plan, scoring: Scoring) -> Result<HeldOut> {
        if plan.leaves_out_single_rows() {
            return self.row_by_row(scoring);
        }
        let mut all = HeldOut::default();
        parallel::stream(
            plan.repeats(),
            1,
            |repeat| self.one_repeat(plan, repeat.start, scoring),
            |repeat| all.append(repeat),
        )?;
        Ok(all)
    }

    fn one_repeat(&self, plan: &Plan, repeat: usize, scoring: Scoring) -> Result<HeldOut> {
        let splits = plan.repeat(repeat);
        let is_single = plan.repeats() == 1 && splits.len() == 1;
        let split_label = |fold: usize| {
            if plan.repeats() == 1 {
                format!("fold {}", fold + 1)
            } else {
                format!("repeat {}, fold {}", repeat + 1, fold + 1)
            }
        };
        let (tallies, mut by_unit) = self.tally_splits(
            &splits,
            Scoring {
                keep_predictions: scoring.keep_predictions || is_single,
                ..scoring
            },
            split_label,
        )?;
        let sizes: Vec<SplitSize> = splits
            .iter()
            .map(|split| SplitSize {
                training: split.training_size(self.data.height()),
                test: split.test().len(),
            })
            .collect();
        let mut values: Vec<Vec<f64>> = (0..tallies[0].means.len())
            .map(|series| tallies.iter().map(|tally| tally.means[series]).collect())
            .collect();
        let test_weights: Vec<f64> = splits
            .iter()
            .map(|split| self.data.total_weight_of(Rows::List(split.test())))
            .collect();
        let mut pooled = pooled_means(&values, &test_weights);
        let mut confusion = Vec::new();
        for tally in &tallies {
            add(&mut confusion, &tally.confusion);
        }
        let kept: Vec<Predicted> = tallies
            .into_iter()
            .filter(|tally| !tally.kept.is_empty())
            .map(|tally| Predicted::stack(tally.kept))
            .collect();
        if scoring.needs_whole_sets() {
            let rows: Vec<&[u32]> = splits.iter().map(Split::test).collect();
            let scores = pool_sets(
                &Predicted::stack(kept.clone()),
                &self.data,
                &rows,
                scoring,
                &mut by_unit,
            );
            for (pooled, score) in pooled.iter_mut().zip(scores) {
                *pooled = score.unwrap_or(*pooled);
            }
        }
        let mut row_weights = None;
        if is_single {
            row_weights = self.data.weights_of(Rows::List(splits[0].test()));
            values = by_row(
                &kept[0],
                &self.data,
                Rows::List(splits[0].test()),
                scoring.measures,
            );
        }
        let predictions = if scoring.keep_predictions {
            label_predictions(kept, &splits, repeat)
        } else {
            Vec::new()
        };
        Ok(HeldOut {
            values,
            row_weights,
            pooled: pooled.into_iter().map(|value| vec![value]).collect(),
            sizes,
            predictions,
            confusion,
            by_unit,
        })
    }

    fn tally_splits(
        &self,
        splits: &[Split],
        scoring: Scoring,
        split_label: impl Fn(usize) -> String + Sync,
    ) -> Result<(Vec<Tally>, UnitSums)> {
        let score = |jobs: &[(&Fit, &[u32])]| {
            let scores = tally(jobs, &self.data, scoring);
            if scores.is_ok() {
                scoring.progress.advance(jobs.len());
            }
            scores
        };
        let score_batch = |batch: Range<usize>| {
            let batch_splits = &splits[batch.clone()];
            let shortcut_fits = self.shortcut_fits(
                &batch_splits
                    .iter()
                    .map(|split| &split.training)
                    .collect::<Vec<_>>(),
            );
            let jobs: Vec<(&Fit, &[u32])> = shortcut_fits
                .iter()
                .zip(batch_splits)
                .filter_map(|(fit, split)| Some((fit.as_ref()?, split.test())))
                .collect();
            let (together, mut by_unit) = score(&jobs)?;
            let declined: Vec<usize> = batch
                .zip(&shortcut_fits)
                .filter(|(_, fit)| fit.is_none())
                .map(|(index, _)| index)
                .collect();
            let refit_and_score = |split: &Split| {
                score(&[(&self.fit(&self.data.sample(&split.training))?, split.test())])
            };
            let mut alone = Vec::new();
            for (tallies, sums) in parallel::try_map(declined.len(), |at| {
                refit_and_score(&splits[declined[at]])
                    .map_err(|error| error.within(&split_label(declined[at])))
            })? {
                alone.extend(tallies);
                by_unit.merge(sums);
            }
            let (mut together, mut alone) = (together.into_iter(), alone.into_iter());
            let in_order = shortcut_fits.iter().filter_map(|fit| {
                if fit.is_some() {
                    together.next()
                } else {
                    alone.next()
                }
            });
            Ok((in_order.collect::<Vec<_>>(), by_unit))
        };
        let (mut tallies, mut by_unit) = (Vec::with_capacity(splits.len()), UnitSums::default());
        parallel::stream(
            splits.len(),
            SPLITS_PER_BATCH,
            score_batch,
            |(batch, sums)| {
                tallies.extend(batch);
                by_unit.merge(sums);
            },
        )?;
        Ok((tallies, by_unit))
    }

    fn row_by_row(&self, scoring: Scoring) -> Result<HeldOut> {
        let height = self.data.height();
        let in_bulk = self
            .whole
            .as_ref()
            .is_some_and(|whole| whole.shortcut.is_some() && whole.predictor.predicts_in_bulk());
        let size = if in_bulk || scoring.needs_whole_sets() {
            height
        } else {
            height.div_ceil(16).clamp(128, BLOCK)
        };
        let score_block = |rows: Range<usize>| {
            let predicted = self.without_each(rows.clone(), scoring.progress)?;
            let values = by_row(
                &predicted,
                &self.data,
                rows.clone().into(),
                scoring.measures,
            );
            let mut by_unit = UnitSums::default();
            if let Some(units) = scoring.units.filter(|_| scoring.needs_whole_sets()) {
                by_unit = UnitSums::of(units, rows.clone().into(), &values);
                by_unit.set_supports(supports(
                    &predicted,
                    &self.data,
                    rows.clone().into(),
                    scoring.measures,
                ));
            }
            let row_weights = self.data.weights_of(rows.clone().into());
            let confusion = confusion(
                &predicted,
                &self.data.target.take(rows.clone().into()),
                row_weights.as_deref(),
                scoring,
            );
            let kept = scoring.keep_predictions.then(|| Predictions {
                repeat: 0,
                fold: None,
                rows: (rows.start as u32..rows.end as u32).collect(),
                values: predicted.values,
            });
            Ok(HeldOut {
                values,
                row_weights,
                confusion,
                predictions: Vec::from_iter(kept),
                by_unit,
                ..HeldOut::default()
            })
        };
        let mut all = HeldOut::default();
        parallel::stream(height, size, score_block, |block| all.append(block))?;
        all.pooled = all
            .values
            .iter()
            .map(|values| vec![self.data.mean(values)])
            .collect();
        if let Some(units) = scoring.units.filter(|_| !scoring.needs_whole_sets()) {
            all.by_unit = UnitSums::of(units, self.data.all_rows(), &all.values);
        }
        Ok(all)
    }

    /// Predicts each row from the fit that leaves it out, in closed form where possible and otherwise by refitting.
    fn without_each(&self, rows: Range<usize>, progress: &Progress) -> Result<Predicted> {
        let outputs = self.data.target.outputs();
        let closed_form = self
            .whole
            .as_ref()
            .and_then(|whole| whole.shortcut.as_ref()?.leave_one_out(rows.clone()));
        let values = closed_form.unwrap_or_else(|| {
            Matrix::from_element(rows.len(), self.learner.candidates() * outputs, f64::NAN)
        });
        let mut predicted = match &self.whole {
            Some(whole) => Predicted::new(whole, values),
            None => Predicted::without_thresholds(values),
        };
        // A candidate that cannot be fitted to all rows is out of the running, and is not worth a refit.
        let is_live = |candidate: usize| {
            self.whole
                .as_ref()
                .is_none_or(|whole| whole.failures[candidate].is_none())
        };
        let mut is_declined = vec![false; rows.len()];
        for candidate in (0..self.learner.candidates()).filter(|&candidate| is_live(candidate)) {
            for (declined, value) in is_declined
                .iter_mut()
                .zip(linalg::column(&predicted.values, candidate * outputs))
            {
                *declined |= value.is_nan();
            }
        }
        let declined: Vec<usize> = rows
            .clone()
            .filter(|row| is_declined[row - rows.start])
            .collect();
        progress.advance(rows.len() - declined.len());
        for left_out in declined.chunks(self.batch(0)) {
            let samples: Vec<Sample> = left_out
                .iter()
                .map(|&row| Sample::Without(vec![row as u32]))
                .collect();
            let predict_left_out = |index: usize, fit: &Fit| {
                progress.advance(1);
                fit.predictor
                    .predict(&self.data, (left_out[index]..left_out[index] + 1).into())
                    .map(|values| Predicted::new(fit, values))
                    .map_err(|error| error.within(&format!("fold {}", left_out[index] + 1)))
            };
            for (row, values) in left_out
                .iter()
                .zip(self.map(&samples.iter().collect::<Vec<_>>(), predict_left_out)?)
            {
                predicted.set_row(row - rows.start, &values);
            }
        }
        Ok(predicted)
    }
}

/// Averages each series over the splits, weighted by the total weights of their test rows.
fn pooled_means(values: &[Vec<f64>], test_weights: &[f64]) -> Vec<f64> {
    let tested: f64 = test_weights.iter().sum();
    values
        .iter()
        .map(|values| {
            values
                .iter()
                .zip(test_weights)
                .map(|(value, weight)| value * weight)
                .sum::<f64>()
                / tested
        })
        .collect()
}

/// Labels each split's predictions with their repeat, fold and rows.
fn label_predictions(kept: Vec<Predicted>, splits: &[Split], repeat: usize) -> Vec<Predictions> {
    kept.into_iter()
        .zip(splits)
        .enumerate()
        .map(|(fold, (predicted, split))| Predictions {
            repeat,
            fold: Some(fold),
            rows: split.test().to_vec(),
            values: predicted.values,
        })
        .collect()
}
