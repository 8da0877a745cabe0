//! Repeats a validation, and any choice among its candidates, with other targets for the same rows.

use super::assessment::{Assessment, Validation, held_out_variance};
use super::choice::{Choice, Criterion, SelectionRule};
use super::scores::Scores;
use crate::data::{Sample, Target};
use crate::engine::{FixedDesign, Scoring};
use crate::error::Result;
use crate::linalg::vector::mean;
use crate::metric::{Measure, Metric};
use crate::parallel::Progress;

/// The targets that share a pass over a fixed design hold about this many numbers.
const BATCH_NUMBERS: usize = 1 << 22;

pub struct Reruns<'a> {
    validation: &'a Validation,
    assessment: &'a Assessment,
    measures: Vec<Measure>,
    fixed_design: Option<FixedDesign>,
}

impl<'a> Reruns<'a> {
    pub fn new(validation: &'a Validation, assessment: &'a Assessment) -> Self {
        let measures: Vec<Measure> = validation
            .metrics
            .iter()
            .map(|metric| metric.measure())
            .collect();
        let fixed_design = match assessment.fits()[..] {
            [only] if !measures.contains(&Measure::Deviance) => {
                FixedDesign::new(only, &assessment.plan)
            }
            _ => None,
        };
        Self {
            validation,
            assessment,
            measures,
            fixed_design,
        }
    }

    /// Returns how many targets are best given at once.
    pub fn batch(&self) -> usize {
        if self.fixed_design.is_some() {
            (BATCH_NUMBERS / self.assessment.data.height()).clamp(1, 32)
        } else {
            1
        }
    }

    /// Returns for each target every metric of the candidate that is best by the first. They are NaN if none can be fitted.
    pub fn best_estimates(&self, targets: &[Target]) -> Result<Vec<Vec<f64>>> {
        let Some(design) = &self.fixed_design else {
            return targets.iter().map(|target| self.refitted(target)).collect();
        };
        let best = |(target, series): (&Target, Vec<Vec<f64>>)| {
            let means: Vec<f64> = series.iter().map(|by_split| mean(by_split)).collect();
            let best = means
                .chunks(self.measures.len())
                .min_by(|a, b| a[0].total_cmp(&b[0]));
            self.as_metrics(best.unwrap_or_default(), target)
        };
        Ok(targets
            .iter()
            .zip(design.losses(targets, &self.measures))
            .map(best)
            .collect())
    }

    fn refitted(&self, target: &Target) -> Result<Vec<f64>> {
        let data = self.assessment.data.sample(&Sample::Target(target.clone()));
        let candidates = self.validation.space.lineup(&data)?;
        // Stratified folds depend on the target, so they are dealt again.
        let plan = self.validation.plan(&data, self.assessment.plan.seed)?;
        let progress = Progress::default();
        let scores = Scores::new(
            &candidates.learners,
            &data,
            &plan,
            Scoring::means_only(&self.measures, &progress),
        )?;
        let choice = Choice {
            rule: SelectionRule::Min,
            criterion: Criterion::Cv,
        };
        let stride = self.measures.len();
        let best = choice.by_scores(
            &candidates,
            &scores,
            stride,
            self.validation.metrics[0],
            &data,
        );
        // A lone candidate keeps its other metrics where the first is undefined.
        let best = best
            .or((candidates.candidates.len() == 1 && scores.failures[0].is_none()).then_some(0));
        let value = |measure: usize| {
            best.map_or(f64::NAN, |best| {
                scores.mean_estimate(best * stride + measure, 0.5).mean
            })
        };
        Ok(self.as_metrics(&(0..stride).map(value).collect::<Vec<_>>(), target))
    }

    fn as_metrics(&self, values: &[f64], target: &Target) -> Vec<f64> {
        let of_metric = |(&metric, &value): (&Metric, &f64)| {
            if metric != Metric::R2 {
                return metric.of(value, f64::NAN);
            }
            let data = self.assessment.data.sample(&Sample::Target(target.clone()));
            metric.of(value, held_out_variance(&data, &self.assessment.plan))
        };
        self.validation
            .metrics
            .iter()
            .zip(values)
            .map(of_metric)
            .collect()
    }
}
