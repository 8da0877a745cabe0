//! Tests whether a statistic differs between groups, by shuffling the groups' labels.

use std::ops::Range;

use super::null::{Sequence, least_variance, values_of};
use super::{Experiment, Hypothesis, Settings};
use crate::analysis::Context;
use crate::analysis::complete_cases::CompleteCases;
use crate::analysis::pairs::complete_pairs;
use crate::data::Keys;
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::error::{Error, Result};
use crate::random::{Purpose, derive_seed};
use crate::resample::{Arrangements, TwoLabels};
use crate::rows::{Count, Factor, Rows, ascending_union};
use crate::statistic::{Measured, Statistic, Studentized, Weighted};

/// This many arrangements share one pass over the units.
const BATCH: usize = 4;

pub struct Groups<'a> {
    pub by: &'a Factor,
    pub baseline: Option<usize>,
    pub keys: &'a Keys,
}

/// Compares each group with the baseline, on the rows of those two alone. Without a baseline, it compares all groups.
pub fn compare_groups(
    cases: &[CompleteCases],
    groups: &Groups,
    settings: Settings,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Experiment>> {
    let levels = &groups.by.levels;
    if levels.len() < 2 {
        return Err(Error::data(
            format!(
                "there is only one group, {}, so there is nothing to compare",
                quoted(levels.first().map_or("", String::as_str))
            ),
            "give --by a column with two values at least",
        ));
    }
    let Some(baseline) = groups.baseline else {
        let all: Vec<usize> = (0..levels.len()).collect();
        return Ok(vec![
            Comparison::new(cases, groups, &all, diagnostics)?.of_all(
                levels.len(),
                settings,
                context,
            )?,
        ]);
    };
    let mut experiments = Vec::new();
    for group in (0..levels.len()).filter(|&group| group != baseline) {
        let context = Context {
            seed: derive_seed(context.seed, Purpose::Part, group),
            ..context
        };
        let experiment = Comparison::new(cases, groups, &[baseline, group], diagnostics)
            .and_then(|comparison| comparison.of_two(&levels[group], settings, context));
        experiments.push(
            experiment
                .map_err(|error| error.within(&format!("group {}", quoted(&levels[group]))))?,
        );
    }
    Ok(experiments)
}

/// A comparison labels the groups that it compares 0, 1 and so on.
struct Comparison<'a> {
    arrangements: Arrangements,
    estimators: Vec<Studentized>,
    /// Each statistic is listed with its position and its number of rows, in the order of the estimators.
    statistics: Vec<(&'a Statistic, usize, usize)>,
}

impl<'a> Comparison<'a> {
    fn new(
        cases: &'a [CompleteCases],
        groups: &Groups,
        compared: &[usize],
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let mut label_of = vec![None; groups.by.levels.len()];
        for (label, &group) in (0u32..).zip(compared) {
            label_of[group] = Some(label);
        }
        let label = |row: u32| {
            label_of
                .get(groups.by.codes[row as usize] as usize)
                .copied()
                .flatten()
        };
        let mut used: Vec<Vec<u32>> = Vec::new();
        for cases in cases {
            let rows: Vec<u32> = cases
                .rows
                .iter()
                .copied()
                .filter(|&row| label(row).is_some())
                .collect();
            used.push(groups.without_broken_pairs(rows, compared, diagnostics));
        }
        let rows = ascending_union(&used);
        let labels: Vec<u32> = rows.iter().filter_map(|&row| label(row)).collect();
        if labels.iter().all(|&label| label == labels[0]) {
            return Err(Error::data(
                "only one group has complete rows, so there is nothing to compare",
                "check the missing cells and --where",
            ));
        }
        let keys = groups.keys.take(Rows::List(&rows));
        let arrangements = Arrangements::new(&labels, &keys)?;
        let mut unit_of_row = vec![0; groups.by.codes.len()];
        for (&row, &unit) in rows.iter().zip(&arrangements.unit_of_row) {
            unit_of_row[row as usize] = unit;
        }
        let (mut estimators, mut statistics) = (Vec::new(), Vec::new());
        for (cases, mut own) in cases.iter().zip(used) {
            refuse_counts_of_split_clusters(&cases.statistics, &arrangements, &keys)?;
            own.sort_by_key(|&row| unit_of_row[row as usize]);
            let are_units = arrangements.has_single_rows() && own.len() == rows.len();
            let weighted = Weighted::new(
                &cases.statistics,
                cases.columns.take(Rows::List(&own), arrangements.units()),
                (!are_units).then(|| Rows::List(&own).gather(&unit_of_row).into()),
            )?;
            estimators.push(Studentized::new(weighted, &arrangements.blocks));
            statistics.extend(
                cases
                    .statistics
                    .iter()
                    .zip(&cases.positions)
                    .map(|(statistic, &position)| (statistic, position, own.len())),
            );
        }
        Ok(Self {
            arrangements,
            estimators,
            statistics,
        })
    }

    /// Tests the difference of the group labelled 1 from that labelled 0.
    fn of_two(&self, group: &str, settings: Settings, context: Context) -> Result<Experiment> {
        let sequence = Sequence::new(&self.arrangements, self.statistics.len(), settings, context)?;
        let two_labels = TwoLabels::new(&self.arrangements);
        let differences = sequence.measure(BATCH, |numbers: Range<usize>| {
            let (mut lists, mut subsets) =
                (Vec::new(), vec![vec![0; self.arrangements.units()]; BATCH]);
            for batch in numbers.collect::<Vec<_>>().chunks(BATCH) {
                for (subset, &number) in subsets.iter_mut().zip(batch) {
                    match two_labels.as_ref().zip(sequence.stream(number)) {
                        Some((two_labels, mut stream)) => two_labels.draw(subset, &mut stream),
                        None => *subset = marked(&sequence.labels(number), 1),
                    }
                }
                lists.extend(self.differences(&subsets[..batch.len()]));
            }
            Ok(lists)
        })?;
        let hypothesis = |(&(statistic, position, rows), series): (
            &(&Statistic, usize, usize),
            Vec<Measured>,
        )| Hypothesis {
            position,
            statistic: statistic.name.clone(),
            group: Some(group.into()),
            rows,
            values: values_of(&series),
            scores: sequence.scores(&series, least_variance(statistic), settings.alternative),
        };
        Ok(Experiment {
            is_exact: sequence.is_exact,
            restriction: sequence.arrangements.restriction,
            hypotheses: self
                .statistics
                .iter()
                .zip(differences)
                .map(hypothesis)
                .collect(),
        })
    }

    /// Returns for each subset every statistic inside it, less that outside it.
    fn differences(&self, subsets: &[Vec<Count>]) -> Vec<Vec<Measured>> {
        let subsets: Vec<&[Count]> = subsets.iter().map(Vec::as_slice).collect();
        let mut lists = vec![Vec::new(); subsets.len()];
        for estimator in &self.estimators {
            for (list, [outside, inside]) in lists.iter_mut().zip(estimator.of_both_sides(&subsets))
            {
                list.extend(
                    inside
                        .iter()
                        .zip(outside)
                        .map(|(inside, outside)| Measured {
                            value: inside.value - outside.value,
                            variance: inside.variance + outside.variance,
                        }),
                );
            }
        }
        lists
    }

    /// Tests whether any of the groups differ.
    fn of_all(&self, groups: usize, settings: Settings, context: Context) -> Result<Experiment> {
        let sequence = Sequence::new(
            &self.arrangements,
            self.statistics.len() * groups,
            settings,
            context,
        )?;
        let of_arrangement = |number: usize| {
            let labels = sequence.labels(number);
            let of_group = |group: u32| {
                let subset = marked(&labels, group);
                let measured = self
                    .estimators
                    .iter()
                    .flat_map(|estimator| estimator.of(&[&subset]).remove(0));
                measured.collect::<Vec<_>>()
            };
            (0..groups as u32).flat_map(of_group).collect()
        };
        let series = sequence.measure(1, |numbers| Ok(numbers.map(of_arrangement).collect()))?;
        let hypothesis =
            |(index, &(statistic, position, rows)): (usize, &(&Statistic, usize, usize))| {
                let by_group: Vec<&[Measured]> = series
                    .iter()
                    .skip(index)
                    .step_by(self.statistics.len())
                    .map(Vec::as_slice)
                    .collect();
                let values = heterogeneity(&sequence, &by_group, least_variance(statistic));
                Hypothesis {
                    position,
                    statistic: statistic.name.clone(),
                    group: None,
                    rows,
                    scores: values.clone(),
                    values,
                }
            };
        Ok(Experiment {
            is_exact: sequence.is_exact,
            restriction: sequence.arrangements.restriction,
            hypotheses: self.statistics.iter().enumerate().map(hypothesis).collect(),
        })
    }
}

impl Groups<'_> {
    /// Keeps only the complete pairs, if two groups are compared and the data are pairs.
    fn without_broken_pairs(
        &self,
        rows: Vec<u32>,
        compared: &[usize],
        diagnostics: &mut Diagnostics,
    ) -> Vec<u32> {
        let (Some(clusters), &[baseline, group]) = (&self.keys.groups, compared) else {
            return rows;
        };
        let (of_group, of_baseline): (Vec<u32>, Vec<u32>) = rows
            .iter()
            .partition(|&&row| self.by.codes[row as usize] as usize == group);
        let Some(paired) = complete_pairs(clusters, [&of_group, &of_baseline]) else {
            return rows;
        };
        let pairs = paired[0].len();
        if 2 * pairs < rows.len() {
            diagnostics.warn(Warning::IncompletePairs {
                group: self.by.levels[group].clone(),
                baseline: self.by.levels[baseline].clone(),
                pairs,
                unpaired: rows.len() - 2 * pairs,
            });
        }
        ascending_union(&paired)
    }
}

fn marked(labels: &[u32], wanted: u32) -> Vec<Count> {
    labels
        .iter()
        .map(|&label| Count::from(label == wanted))
        .collect()
}

/// Where a cluster's rows are shuffled singly, a group's number of units is no longer its number of clusters.
fn refuse_counts_of_split_clusters(
    statistics: &[Statistic],
    arrangements: &Arrangements,
    keys: &Keys,
) -> Result<()> {
    let Some(clusters) = keys
        .groups
        .as_ref()
        .filter(|_| statistics.iter().any(Statistic::counts_groups))
    else {
        return Ok(());
    };
    let label = |&unit: &u32| arrangements.observed[unit as usize];
    let cells = crate::rows::distinct(
        clusters
            .codes
            .iter()
            .zip(arrangements.unit_of_row.iter().map(label)),
    );
    if cells.len() == arrangements.units() {
        return Ok(());
    }
    Err(Error::data(
        "groups() cannot count clusters whose rows are shuffled between the groups",
        "total each cluster's rows within each group first, and test the mean of those totals",
    ))
}

/// Returns for each arrangement the variance between the groups' values, each weighted by its precision. This is the
/// leading term of Welch's F, and is about 1 by chance. Groups that have no value in the data take no part.
fn heterogeneity(sequence: &Sequence, by_group: &[&[Measured]], least_variance: f64) -> Vec<f64> {
    let mut groups = Vec::new();
    for series in by_group.iter().filter(|series| series[0].value.is_finite()) {
        let sd = sequence.centre_and_sd(&values_of(series)).1;
        if sd.is_finite() {
            groups.push((sd, sequence.standardised(series, least_variance)));
        }
    }
    let of_arrangement = |number: usize| {
        let weighted = || {
            groups.iter().map(|(sd, series)| {
                let scale = sd / groups[0].0;
                (
                    series[number].value * scale,
                    (series[number].variance * scale * scale).recip(),
                )
            })
        };
        let mean = weighted()
            .map(|(value, weight)| value * weight)
            .sum::<f64>()
            / weighted().map(|(_, weight)| weight).sum::<f64>();
        weighted()
            .map(|(value, weight)| weight * (value - mean).powi(2))
            .sum::<f64>()
            / (groups.len() as f64 - 1.0).max(0.0)
    };
    (0..by_group[0].len()).map(of_arrangement).collect()
}
