//! Scores on rows that a fit has not seen.

use std::ops::Range;

use super::refitter::Refitter;
use super::tally::{Scoring, Tally, add, by_row, confusion, pool_areas, tally};
use super::unit_sums::UnitSums;
use crate::data::Sample;
use crate::error::Result;
use crate::linalg::{self, Matrix};
use crate::metric::Measure;
use crate::model::Fit;
use crate::parallel::{self, Progress};
use crate::preprocess::BLOCK;
use crate::resample::{Plan, Split};
use crate::rows::Rows;

#[derive(Debug, Clone, Copy)]
pub struct SplitSize {
    pub training: usize,
    pub test: usize,
}

pub struct Predictions {
    pub repeat: usize,
    /// None if each row is its own fold.
    pub fold: Option<usize>,
    pub rows: Vec<u32>,
    pub values: Matrix,
}

#[derive(Default)]
pub struct HeldOut {
    /// Each series' value on each split; with only one split, on each of its rows.
    pub values: Vec<Vec<f64>>,
    /// Each series' value over all of a round's predictions, for each round.
    pub pooled: Vec<Vec<f64>>,
    /// Empty if each row is its own fold.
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
        self.values
            .iter_mut()
            .zip(later.values)
            .for_each(|(own, later)| own.extend(later));
        self.pooled
            .iter_mut()
            .zip(later.pooled)
            .for_each(|(own, later)| own.extend(later));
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
        let place = |fold: usize| {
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
            place,
        )?;
        let sizes: Vec<SplitSize> = splits
            .iter()
            .map(|split| SplitSize {
                training: split.training_size(self.data.height()),
                test: split.test().len(),
            })
            .collect();
        let tested = sizes.iter().map(|size| size.test).sum::<usize>() as f64;
        let mut values: Vec<Vec<f64>> = (0..tallies[0].means.len())
            .map(|series| tallies.iter().map(|tally| tally.means[series]).collect())
            .collect();
        let mut pooled: Vec<f64> = values
            .iter()
            .map(|values| {
                values
                    .iter()
                    .zip(&sizes)
                    .map(|(value, size)| value * size.test as f64)
                    .sum::<f64>()
                    / tested
            })
            .collect();
        let mut confusion = Vec::new();
        tallies
            .iter()
            .for_each(|tally| add(&mut confusion, &tally.confusion));
        let kept: Vec<Matrix> = tallies
            .into_iter()
            .filter(|tally| !tally.kept.is_empty())
            .map(|tally| linalg::stack(tally.kept))
            .collect();
        if scoring.measures.contains(&Measure::Auc) {
            let rows: Vec<&[u32]> = splits.iter().map(Split::test).collect();
            let areas = pool_areas(
                &linalg::stack(kept.clone()),
                &self.data,
                &rows,
                scoring,
                &mut by_unit,
            );
            pooled
                .iter_mut()
                .zip(areas)
                .for_each(|(pooled, area)| *pooled = area.unwrap_or(*pooled));
        }
        if is_single {
            values = by_row(
                &kept[0],
                &self.data,
                Rows::List(splits[0].test()),
                scoring.measures,
            );
        }
        let kept = kept
            .into_iter()
            .zip(&splits)
            .enumerate()
            .filter(|_| scoring.keep_predictions);
        let predictions = kept
            .map(|(fold, (values, split))| Predictions {
                repeat,
                fold: Some(fold),
                rows: split.test().to_vec(),
                values,
            })
            .collect();
        Ok(HeldOut {
            values,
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
        place: impl Fn(usize) -> String + Sync,
    ) -> Result<(Vec<Tally>, UnitSums)> {
        let score = |jobs: &[(&Fit, &[u32])]| {
            tally(jobs, &self.data, scoring).inspect(|_| scoring.progress.advance(jobs.len()))
        };
        let of_batch = |batch: Range<usize>| {
            let some = &splits[batch.clone()];
            let quick =
                self.quick_fits(&some.iter().map(|split| &split.training).collect::<Vec<_>>());
            let jobs: Vec<(&Fit, &[u32])> = quick
                .iter()
                .zip(some)
                .filter_map(|(fit, split)| Some((fit.as_ref()?, split.test())))
                .collect();
            let (together, mut by_unit) = score(&jobs)?;
            let declined: Vec<usize> = batch
                .zip(&quick)
                .filter(|(_, fit)| fit.is_none())
                .map(|(index, _)| index)
                .collect();
            let plainly = |split: &Split| {
                score(&[(&self.fit(&self.data.sample(&split.training))?, split.test())])
            };
            let mut alone = Vec::new();
            for (tallies, sums) in parallel::try_map(declined.len(), |at| {
                plainly(&splits[declined[at]]).map_err(|error| error.within(&place(declined[at])))
            })? {
                alone.extend(tallies);
                by_unit.merge(sums);
            }
            let (mut together, mut alone) = (together.into_iter(), alone.into_iter());
            let in_order = quick.iter().filter_map(|fit| {
                if fit.is_some() {
                    together.next()
                } else {
                    alone.next()
                }
            });
            Ok((in_order.collect::<Vec<_>>(), by_unit))
        };
        let (mut tallies, mut by_unit) = (Vec::with_capacity(splits.len()), UnitSums::default());
        parallel::stream(splits.len(), 32, of_batch, |(batch, sums)| {
            tallies.extend(batch);
            by_unit.merge(sums);
        })?;
        Ok((tallies, by_unit))
    }

    fn row_by_row(&self, scoring: Scoring) -> Result<HeldOut> {
        let height = self.data.height();
        let in_bulk = self
            .whole
            .as_ref()
            .is_some_and(|whole| whole.shortcut.is_some() && whole.predictor.predicts_in_bulk());
        let size = if in_bulk {
            height
        } else {
            height.div_ceil(16).clamp(128, BLOCK)
        };
        let of_block = |rows: Range<usize>| {
            let predicted = self.without_each(rows.clone(), scoring.progress)?;
            let values = by_row(
                &predicted,
                &self.data,
                rows.clone().into(),
                scoring.measures,
            );
            let confusion = confusion(
                &predicted,
                &self.data.target.take(rows.clone().into()),
                scoring,
            );
            let kept = scoring.keep_predictions.then(|| Predictions {
                repeat: 0,
                fold: None,
                rows: (rows.start as u32..rows.end as u32).collect(),
                values: predicted,
            });
            Ok(HeldOut {
                values,
                confusion,
                predictions: Vec::from_iter(kept),
                ..HeldOut::default()
            })
        };
        let mut all = HeldOut::default();
        parallel::stream(height, size, of_block, |block| all.append(block))?;
        all.pooled = all
            .values
            .iter()
            .map(|values| vec![linalg::vector::mean(values)])
            .collect();
        if let Some(units) = scoring.units {
            all.by_unit = UnitSums::of(units, self.data.all_rows(), &all.values);
        }
        Ok(all)
    }

    /// Each row's prediction by the fit without it: in closed form, or else from that fit.
    fn without_each(&self, rows: Range<usize>, progress: &Progress) -> Result<Matrix> {
        let outputs = self.data.target.outputs();
        let closed_form = self
            .whole
            .as_ref()
            .and_then(|whole| whole.shortcut.as_ref()?.leave_one_out(rows.clone()));
        let mut predicted = closed_form.unwrap_or_else(|| {
            Matrix::from_element(rows.len(), self.learner.candidates() * outputs, f64::NAN)
        });
        // A candidate that cannot be fitted to all rows is out of the running, and is not worth a refit.
        let is_live = |candidate: usize| {
            self.whole
                .as_ref()
                .is_none_or(|whole| whole.failures[candidate].is_none())
        };
        let mut is_declined = vec![false; rows.len()];
        for candidate in (0..self.learner.candidates()).filter(|&candidate| is_live(candidate)) {
            is_declined
                .iter_mut()
                .zip(linalg::column(&predicted, candidate * outputs))
                .for_each(|(declined, value)| *declined |= value.is_nan());
        }
        let declined: Vec<usize> = rows
            .clone()
            .filter(|row| is_declined[row - rows.start])
            .collect();
        progress.advance(rows.len() - declined.len());
        for some in declined.chunks(self.batch(0)) {
            let samples: Vec<Sample> = some
                .iter()
                .map(|&row| Sample::Without(vec![row as u32]))
                .collect();
            let own_row = |index: usize, fit: &Fit| {
                progress.advance(1);
                fit.predictor
                    .predict(&self.data, (some[index]..some[index] + 1).into())
                    .map_err(|error| error.within(&format!("fold {}", some[index] + 1)))
            };
            for (row, values) in some
                .iter()
                .zip(self.map(&samples.iter().collect::<Vec<_>>(), own_row)?)
            {
                predicted.row_mut(row - rows.start).copy_from(&values);
            }
        }
        Ok(predicted)
    }
}
