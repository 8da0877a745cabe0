//! Tests whether a model beats chance, by shuffling the target and validating again.

use std::ops::Range;

use super::null::{Sequence, values_of};
use super::{Alternative, Experiment, Hypothesis, Settings};
use crate::analysis::Context;
use crate::analysis::validate::{Assessment, Reruns, Validation};
use crate::data::{Keys, Target};
use crate::error::Result;
use crate::metric::Metric;
use crate::resample::Arrangements;
use crate::rows::{Rows, dense_ranks, first_of_each};
use crate::statistic::Measured;

/// Tests each metric of the best candidate. `assessment` is that of the observed target, and `keys` restrict the shuffles.
pub fn against_chance(
    validation: &Validation,
    assessment: &Assessment,
    keys: &Keys,
    settings: Settings,
    context: Context,
) -> Result<Experiment> {
    let data = &assessment.data;
    let labels = match &data.target {
        Target::Numbers(values) => dense_ranks(values).0,
        Target::Classes(classes) => classes.codes.to_vec(),
    };
    let arrangements = Arrangements::new(&labels, keys)?;
    let target_of_label = data.target.take(Rows::List(&first_of_each(&labels)));
    let sequence = Sequence::new(&arrangements, validation.metrics.len(), settings, context)?;
    let reruns = Reruns::new(validation, assessment);
    let series = sequence.measure(reruns.batch(), |numbers: Range<usize>| {
        let target = |number: usize| {
            let labels = Rows::List(&arrangements.unit_of_row).gather(&sequence.labels(number));
            target_of_label.take(Rows::List(&labels))
        };
        let mut lists = Vec::new();
        for batch in numbers.collect::<Vec<_>>().chunks(reruns.batch()) {
            lists.extend(
                reruns.best_estimates(&batch.iter().copied().map(target).collect::<Vec<_>>())?,
            );
        }
        Ok(lists)
    })?;
    let hypothesis = |(position, (metric, values)): (usize, (&Metric, Vec<f64>))| {
        let series: Vec<Measured> = values
            .into_iter()
            .map(|value| Measured {
                value,
                variance: f64::NAN,
            })
            .collect();
        let better = if metric.is_better_higher() {
            Alternative::Greater
        } else {
            Alternative::Less
        };
        Hypothesis {
            position,
            statistic: metric.to_string(),
            group: None,
            rows: data.height(),
            values: values_of(&series),
            scores: sequence.scores(&series, 0.0, better),
        }
    };
    Ok(Experiment {
        is_exact: sequence.is_exact,
        restriction: sequence.arrangements.restriction,
        hypotheses: validation
            .metrics
            .iter()
            .zip(series)
            .enumerate()
            .map(hypothesis)
            .collect(),
    })
}
