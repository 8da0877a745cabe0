//! Cuts a job into experiments: by the rows that each statistic has, and by group.

use std::sync::Arc;

use foldhash::HashSet;

use super::estimator::{Contrast, Paired};
use super::experiment::Experiment;
use super::jackknife::Jackknife;
use super::outcome::Outcome;
use super::quantile::Quantile;
use super::target::{BootstrapTarget, Output};
use super::{Scheme, Settings, unbounded};
use crate::analysis::Context;
use crate::analysis::pairs::complete_pairs;
use crate::data::Keys;
use crate::diagnostics::{Diagnostics, Warning, counted, quoted, rounded};
use crate::error::{Error, Result};
use crate::random::{Purpose, derive_seed};
use crate::resample::{Resampler, Units, politis_white};
use crate::rows::{Factor, Rows, distinct};
use crate::{limits, parallel};

/// Strata get a warning if they have fewer units than this on average.
const FEWEST_UNITS_PER_STRATUM: usize = 10;
/// Says how the rows of the data form clusters, strata and groups.
#[derive(Default)]
pub struct Grouping {
    pub keys: Keys,
    pub by: Option<Factor>,
    pub baseline: Option<usize>,
}

/// The groups leave at most this many notes, such as those of their block lengths.
const MOST_NOTES: usize = 12;

/// A part holds the rows of one `--by` group, or all rows if there are no groups.
#[derive(Clone)]
struct Part {
    group: Option<(usize, String)>,
    rows: Vec<u32>,
}

impl Grouping {
    /// Divides a target's rows into one part for each group.
    fn parts(&self, rows: Rows) -> Vec<Part> {
        let Some(by) = &self.by else {
            return vec![Part {
                group: None,
                rows: (0..rows.len() as u32).collect(),
            }];
        };
        by.take(rows)
            .members()
            .into_iter()
            .zip(by.levels.iter().cloned().enumerate())
            .map(|(rows, group)| Part {
                group: Some(group),
                rows,
            })
            .collect()
    }
}

struct Job<'a> {
    target: &'a dyn BootstrapTarget,
    failure: Arc<str>,
    keys: Keys,
    settings: &'a Settings,
    baseline: Option<usize>,
    context: Context<'a>,
}

pub fn bootstrap(
    targets: &[Box<dyn BootstrapTarget + '_>],
    grouping: &Grouping,
    settings: &Settings,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Outcome>> {
    let groups = grouping.by.as_ref().map_or(1, |by| by.levels.len());
    let outputs = targets
        .iter()
        .map(|target| target.outputs().len())
        .sum::<usize>()
        * groups
        * if grouping.baseline.is_some() { 3 } else { 1 };
    limits::require_memory(
        2.0 * outputs as f64 * settings.replicates as f64,
        &format!(
            "keeping {} for {}",
            counted(settings.replicates, "replicate"),
            counted(outputs, "statistic")
        ),
        "lower -B",
    )?;
    context
        .progress
        .expect(targets.len() * groups * settings.replicates);
    let mut outcomes = Vec::new();
    for target in targets {
        let target_rows = target.rows().map_or(Rows::all(target.height()), Rows::List);
        let job = Job {
            target: &**target,
            failure: target.failure().into(),
            keys: grouping.keys.take(target_rows),
            settings,
            baseline: grouping.baseline,
            context,
        };
        let parts = grouping.parts(target_rows);
        outcomes.extend(if job.shares_clusters(&parts) {
            job.with_shared_clusters(&parts, diagnostics)?
        } else {
            job.apart(&parts, diagnostics)?
        });
    }
    outcomes.retain(|outcome| !outcome.is_denominator);
    outcomes.sort_by_key(|outcome| outcome.sort_key);
    Ok(outcomes)
}

impl Job<'_> {
    fn units(&self, rows: &[u32]) -> Units {
        Units::new(&self.keys.take(Rows::List(rows)), rows.len())
    }

    fn shares_clusters(&self, parts: &[Part]) -> bool {
        parts.len() > 1
            && self.keys.groups.as_ref().is_some_and(|groups| {
                parts
                    .iter()
                    .map(|part| distinct(Rows::List(&part.rows).gather(&groups.codes)).len())
                    .sum::<usize>()
                    > groups.levels.len()
            })
    }

    /// Returns a part's outcomes, with what can be known of them before they are estimated.
    fn blanks(&self, part: &Part, units: &Units) -> Result<Vec<Outcome>> {
        let (rows, order, level) = (
            Rows::List(&part.rows),
            self.settings.scheme.unit_order(),
            self.context.level,
        );
        let blank = |(index, output): (usize, &Output)| {
            let quantile = output.quantile.as_ref().filter(|_| !rows.is_empty());
            let events = output.events.as_ref().filter(|_| !rows.is_empty());
            Ok(Outcome {
                statistic: output.name.clone(),
                group: part.group.as_ref().map(|(_, name)| name.clone()),
                contrast: None,
                rows: rows.len(),
                estimate: f64::NAN,
                replicates: Vec::new(),
                no_effect: 0.0,
                kind: output.kind,
                failure: self.failure.clone(),
                range: output.range,
                units: units.count,
                jackknife: Jackknife::default(),
                errors: Vec::new(),
                long_run: Jackknife::default(),
                borrowed_se: 0.0,
                quantile: quantile.map(|(values, share)| {
                    Quantile::new(&rows.gather(values), *share, units, order, level)
                }),
                events: events.and_then(|events| events.intervals(rows, units, order, level)),
                open_ends: self.target.open_ends(index, rows, (1.0 - level) / 2.0)?,
                is_denominator: output.is_denominator,
                sort_key: (
                    output.position,
                    false,
                    part.group.as_ref().map_or(0, |(group, _)| *group),
                ),
            })
        };
        self.target
            .outputs()
            .iter()
            .enumerate()
            .map(blank)
            .collect()
    }

    fn run(
        &self,
        experiment: &Experiment,
        outcomes: &mut [Outcome],
        seed: u64,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        if experiment.run(
            outcomes,
            self.settings,
            Context {
                seed,
                ..self.context
            },
        )? {
            diagnostics.note(
                "the jackknife behind the interval left rows out in groups, so it is approximate",
            );
        }
        Ok(())
    }

    /// Returns the pairs of indices of the outcomes that are contrasted. Each part has the same outputs.
    fn contrasted(&self, parts: usize, baseline: Option<usize>) -> Vec<(usize, usize)> {
        let width = self.target.outputs().len();
        let Some(baseline) = baseline else {
            return Vec::new();
        };
        let others = (0..parts * width).filter(|index| index / width != baseline);
        others
            .map(|index| (index, baseline * width + index % width))
            .collect()
    }

    /// Bounds the ends of the groups' outcomes, and then those of the contrasts, which follow them.
    fn bound(&self, outcomes: &mut [Outcome], contrasted: &[(usize, usize)], are_paired: bool) {
        let (groups, contrasts) =
            outcomes.split_at_mut(outcomes.len() - Contrast::BOTH.len() * contrasted.len());
        unbounded::follow_denominators(groups, self.context.level);
        for (contrasts, &(index, baseline)) in
            contrasts.chunks_mut(Contrast::BOTH.len()).zip(contrasted)
        {
            for contrast in contrasts {
                contrast.bound_by(
                    &groups[index],
                    &groups[baseline],
                    are_paired,
                    self.context.level,
                );
            }
        }
    }

    /// Resamples each part independently of the others.
    fn apart(&self, parts: &[Part], diagnostics: &mut Diagnostics) -> Result<Vec<Outcome>> {
        let of_part = |part: &Part| {
            let units = self.units(&part.rows);
            let (mut outcomes, mut remarks) = (self.blanks(part, &units)?, Diagnostics::default());
            if units.count > 0 {
                let group = part.group.as_ref().map(|(group, _)| *group);
                let seed = group.map_or(self.context.seed, |group| {
                    derive_seed(self.context.seed, Purpose::Part, group)
                });
                self.run(
                    &self.experiment(part, &units, &mut remarks)?,
                    &mut outcomes,
                    seed,
                    &mut remarks,
                )?;
            }
            Ok((outcomes, remarks))
        };
        let located = |index: usize| {
            of_part(&parts[index]).map_err(|error: Error| match &parts[index].group {
                Some((_, name)) => error.within(&format!("group {}", quoted(name))),
                None => error,
            })
        };
        let mut outcomes = Vec::new();
        for (part_outcomes, mut remarks) in parallel::try_map(parts.len(), located)? {
            outcomes.extend(part_outcomes);
            remarks
                .notes
                .truncate(MOST_NOTES.saturating_sub(diagnostics.notes.len()));
            diagnostics.absorb(remarks);
        }
        let contrasted = self.contrasted(parts.len(), self.baseline);
        for &(index, baseline) in &contrasted {
            outcomes.extend(
                Contrast::BOTH
                    .map(|contrast| outcomes[index].against(&outcomes[baseline], contrast)),
            );
        }
        self.bound(&mut outcomes, &contrasted, false);
        Ok(outcomes)
    }

    fn experiment(
        &self,
        part: &Part,
        units: &Units,
        diagnostics: &mut Diagnostics,
    ) -> Result<Experiment> {
        let rows = Rows::List(&part.rows);
        let estimator = self.target.estimator(rows, units)?;
        let simulator = self
            .settings
            .scheme
            .simulates()
            .then(|| self.target.simulator(rows, self.settings))
            .transpose()?;
        if FEWEST_UNITS_PER_STRATUM * units.strata.len() > units.count && units.strata.len() > 1 {
            diagnostics.warn(Warning::SmallStrata);
        }
        let runs = match (self.settings.scheme.runs(), self.settings.block_length) {
            (None, _) => None,
            (Some(_), Some(length)) if 2.0 * length > units.count as f64 => {
                return Err(Error::data(
                    format!(
                        "--block-length {length} is more than half of the series of {}",
                        units.count
                    ),
                    "shorten it",
                ));
            }
            (Some(runs), Some(length)) => Some((runs, length)),
            (Some(runs), None) => {
                let influences = estimator.without_each(&vec![1; units.count]);
                let series = influences.map_or_else(
                    || {
                        self.target
                            .series(rows)
                            .map(|series| series.iter().map(|values| units.sum(values)).collect())
                    },
                    Ok,
                )?;
                let length = series
                    .iter()
                    .map(|series| politis_white(series, runs))
                    .fold(1.0, f64::max);
                let in_group = part.group.as_ref().map_or(String::new(), |(_, name)| {
                    format!(" in group {}", quoted(name))
                });
                diagnostics.note(format!(
                    "the block length{in_group} is {}, by the rule of Politis and White",
                    rounded(length, 3)
                ));
                Some((runs, length))
            }
        };
        Ok(Experiment {
            estimator,
            simulator,
            resampler: Resampler::new(units.clone(), runs),
        })
    }

    /// Where each cluster has at most one row in each group, the rows are pairs. A group is then set against the
    /// baseline on the complete pairs alone.
    fn with_shared_clusters(
        &self,
        parts: &[Part],
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Outcome>> {
        let groups = self.keys.groups.as_ref().expect("the parts share clusters");
        let clusters_of = |part: &Part| {
            part.rows
                .iter()
                .map(|&row| groups.codes[row as usize])
                .collect::<HashSet<u32>>()
        };
        let clusters: Vec<HashSet<u32>> = parts.iter().map(clusters_of).collect();
        let are_pairs = parts
            .iter()
            .zip(&clusters)
            .all(|(part, clusters)| part.rows.len() == clusters.len());
        let are_complete = clusters.iter().all(|of_part| *of_part == clusters[0]);
        let Some(baseline) = self.baseline.filter(|_| are_pairs && !are_complete) else {
            return self.together(parts, self.baseline, diagnostics);
        };
        let mut outcomes = self.together(parts, None, diagnostics)?;
        for group in (0..parts.len()).filter(|&group| group != baseline) {
            let mut pair = [parts[baseline].clone(), parts[group].clone()];
            let rows = [&pair[0].rows[..], &pair[1].rows];
            let all = rows[0].len() + rows[1].len();
            if let Some(complete) =
                complete_pairs(groups, rows).filter(|complete| 2 * complete[0].len() < all)
            {
                let pairs = complete[0].len();
                [pair[0].rows, pair[1].rows] = complete;
                let [baseline, group] = pair
                    .each_ref()
                    .map(|part| part.group.clone().unwrap_or_default().1);
                diagnostics.warn(Warning::IncompletePairs {
                    group,
                    baseline,
                    pairs,
                    unpaired: all - 2 * pairs,
                });
            }
            self.context
                .progress
                .expect(pair.len() * self.settings.replicates);
            let contrasts = self.together(&pair, Some(0), diagnostics)?;
            outcomes.extend(
                contrasts
                    .into_iter()
                    .filter(|outcome| outcome.contrast.is_some()),
            );
        }
        Ok(outcomes)
    }

    /// Resamples the clusters of all `parts` at once. `baseline` is an index into `parts`.
    fn together(
        &self,
        parts: &[Part],
        baseline: Option<usize>,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Outcome>> {
        debug_assert_eq!(self.settings.scheme, Scheme::Rows);
        let mut rows: Vec<u32> = parts
            .iter()
            .flat_map(|part| part.rows.iter().copied())
            .collect();
        rows.sort_unstable();
        let shared = self.units(&rows);
        let mut of_row = vec![0; self.target.height()];
        for (&row, &unit) in rows.iter().zip(shared.of_row.as_deref().unwrap_or(&[])) {
            of_row[row as usize] = unit;
        }
        let contrasted = self.contrasted(parts.len(), baseline);
        let mut paired = Paired {
            parts: Vec::new(),
            contrasted: contrasted.clone(),
        };
        let mut outcomes = Vec::new();
        for part in parts {
            let (rows, units) = (Rows::List(&part.rows), self.units(&part.rows));
            outcomes.extend(self.blanks(part, &units)?);
            paired.parts.push((
                self.target.estimator(rows, &units)?,
                distinct(rows.gather(&of_row)),
            ));
        }
        let contrasts = paired.contrasted.iter().flat_map(|&(index, baseline)| {
            Contrast::BOTH.map(|contrast| outcomes[index].labelled(&outcomes[baseline], contrast))
        });
        let contrasts: Vec<Outcome> = contrasts.collect();
        outcomes.extend(contrasts);
        limits::require_memory(
            outcomes.len() as f64 * shared.count as f64,
            "following every group through every cluster",
            "use fewer --by groups",
        )?;
        let experiment = Experiment {
            estimator: Box::new(paired),
            simulator: None,
            resampler: Resampler::new(shared, None),
        };
        self.run(&experiment, &mut outcomes, self.context.seed, diagnostics)?;
        self.bound(&mut outcomes, &contrasted, true);
        self.context
            .progress
            .advance((parts.len() - 1) * self.settings.replicates);
        Ok(outcomes)
    }
}
