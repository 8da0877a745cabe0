//! Gives one candidate's held-out predictions after the fact, so that a run need not keep those of all.

use super::assessment::Assessment;
use crate::data::Dataset;
use crate::engine::{Collector, Predictions, Scoring, TrainingSet, predict};
use crate::error::Result;
use crate::model::Fit;
use crate::parallel::Progress;
use crate::resample::Split;
use crate::rows::Rows;

struct OfSplits<'a> {
    data: &'a Dataset,
    splits: &'a [Split],
    member: usize,
    predictions: Vec<Predictions>,
}

impl Collector for OfSplits<'_> {
    type Measurement = Predictions;

    fn measurement_size(&self) -> usize {
        self.splits[0].test().len() * self.data.target.outputs()
    }

    fn measure(&self, index: usize, _: &TrainingSet, fit: &Fit) -> Result<Predictions> {
        let rows = self.splits[index].test();
        Ok(Predictions {
            repeat: 0,
            fold: Some(index),
            rows: rows.to_vec(),
            values: predict(&fit.only(self.member), self.data, Rows::List(rows))?,
        })
    }

    fn collect(&mut self, batch: Vec<Predictions>) {
        self.predictions.extend(batch);
    }
}

impl Assessment {
    /// Makes sure that [`Self::predictions`] has at least the first repeat for this candidate. The plan must have folds.
    pub fn recover_predictions(&mut self, candidate: usize) -> Result<()> {
        if self.predictions(candidate).next().is_some() {
            return Ok(());
        }
        let (learner, member) = self.lineup.locate(candidate);
        let (refitter, outputs) = (&self.scores.refitters[learner], self.data.target.outputs());
        let predictions = if self.plan.leaves_out_single_rows() {
            let (measures, progress) = ([self.metrics[0].measure()], Progress::default());
            let scoring = Scoring {
                keep_predictions: true,
                ..Scoring::means_only(&measures, &progress)
            };
            let own = |all: Predictions| Predictions {
                values: all.values.columns(member * outputs, outputs).into_owned(),
                ..all
            };
            refitter
                .held_out(&self.plan, scoring)?
                .predictions
                .into_iter()
                .map(own)
                .collect()
        } else {
            let splits = self.plan.repeat(0);
            let mut collector = OfSplits {
                data: &self.data,
                splits: &splits,
                member,
                predictions: Vec::new(),
            };
            refitter.drive(
                splits.len(),
                |index| Ok(TrainingSet::Sample(splits[index].training.clone())),
                &mut collector,
            )?;
            collector.predictions
        };
        self.recovered = Some((candidate, predictions));
        Ok(())
    }

    /// Returns the held-out predictions of each split, paired with the candidate's columns of their values.
    pub fn predictions(&self, candidate: usize) -> impl Iterator<Item = (&Predictions, &[f64])> {
        let (learner, member) = self.lineup.locate(candidate);
        let (splits, index) = match &self.recovered {
            Some((recovered, splits)) if *recovered == candidate => (splits, 0),
            _ => (&self.scores.predictions[learner], member),
        };
        splits.iter().map(move |split| {
            let size = split.rows.len() * self.data.target.outputs();
            (split, &split.values.as_slice()[index * size..][..size])
        })
    }
}
