//! Cuts a job into experiments: by the rows that each statistic has, and by group.

use std::sync::Arc;

use foldhash::HashSet;

use super::estimator::{Contrast, Estimator, Paired, Simulator};
use super::experiment::Experiment;
use super::jackknife::Jackknife;
use super::outcome::{Outcome, StatisticKind};
use super::quantile::Quantile;
use super::shares::EventStatistic;
use super::{Scheme, Settings, unbounded};
use crate::analysis::Context;
use crate::data::Keys;
use crate::diagnostics::{Diagnostics, Warning, counted, quoted, rounded};
use crate::error::{Error, Result};
use crate::random::{Purpose, derive_seed};
use crate::resample::{Resampler, Units, politis_white};
use crate::rows::{Factor, Rows, Shared, distinct};
use crate::{limits, parallel};

/// One of the numbers that a subject gives.
pub struct Output {
    pub name: String,
    /// Its place among all that the user asked for.
    pub place: usize,
    pub(super) kind: StatisticKind,
    pub(super) range: (f64, f64),
    /// For a lone quantile: each row's value, and the share.
    pub(super) quantile: Option<(Shared<f64>, f64)>,
    pub(super) events: Option<EventStatistic>,
    /// Whether it is followed only because the output before it divides by it.
    pub(super) is_denominator: bool,
}

/// Statistics or coefficients that use the same rows.
pub trait BootstrapTarget: Sync {
    fn outputs(&self) -> &[Output];

    /// Why a replicate may fail.
    fn failure(&self) -> String;

    /// Whether an output could be any amount lower, and any amount higher, than on these rows.
    fn open_ends(&self, _output: usize, _rows: Rows, _tail: f64) -> Result<[bool; 2]> {
        Ok([false; 2])
    }

    /// Which of the run's rows it has; None for all.
    fn rows(&self) -> Option<&[u32]>;

    fn height(&self) -> usize;

    /// Its estimator on some of its own rows, which make up `units`.
    fn estimator(&self, rows: Rows, units: &Units) -> Result<Box<dyn Estimator>>;

    fn simulator(&self, rows: Rows, settings: &Settings) -> Result<Box<dyn Simulator>>;

    /// Per-row values whose serial dependence matters to it.
    fn series(&self, rows: Rows) -> Result<Vec<Vec<f64>>>;
}

/// How the run's rows belong together.
#[derive(Default)]
pub struct Grouping {
    pub keys: Keys,
    pub by: Option<Factor>,
    pub baseline: Option<usize>,
}

/// The groups leave at most this many notes, such as those of their block lengths.
const MOST_NOTES: usize = 12;

/// The rows of one group, or all rows.
#[derive(Clone)]
struct Part {
    group: Option<(usize, String)>,
    rows: Vec<u32>,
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
        let own = target.rows().map_or(Rows::all(target.height()), Rows::List);
        let job = Job {
            target: &**target,
            failure: target.failure().into(),
            keys: grouping.keys.take(own),
            settings,
            baseline: grouping.baseline,
            context,
        };
        let parts = match &grouping.by {
            Some(by) => by
                .take(own)
                .members()
                .into_iter()
                .zip(by.levels.iter().cloned().enumerate())
                .map(|(rows, group)| Part {
                    group: Some(group),
                    rows,
                })
                .collect(),
            None => vec![Part {
                group: None,
                rows: (0..own.len() as u32).collect(),
            }],
        };
        outcomes.extend(if job.shares_clusters(&parts) {
            job.with_shared_clusters(&parts, diagnostics)?
        } else {
            job.apart(&parts, diagnostics)?
        });
    }
    outcomes.retain(|outcome| !outcome.is_denominator);
    outcomes.sort_by_key(|outcome| outcome.place);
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

    /// A part's outcomes, with what can be known of them before they are estimated.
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
                place: (
                    output.place,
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

    /// The pairs of places in the outcomes that are contrasted, given that each part has the same outputs.
    fn contrasted(&self, parts: usize, baseline: Option<usize>) -> Vec<(usize, usize)> {
        let width = self.target.outputs().len();
        let Some(baseline) = baseline else {
            return Vec::new();
        };
        let others = (0..parts * width).filter(|own| own / width != baseline);
        others
            .map(|own| (own, baseline * width + own % width))
            .collect()
    }

    /// Bounds the ends of the groups' outcomes, and then those of the contrasts, which follow them.
    fn bound(&self, outcomes: &mut [Outcome], contrasted: &[(usize, usize)], are_paired: bool) {
        let (groups, contrasts) =
            outcomes.split_at_mut(outcomes.len() - Contrast::BOTH.len() * contrasted.len());
        unbounded::follow_denominators(groups, self.context.level);
        for (contrasts, &(own, baseline)) in
            contrasts.chunks_mut(Contrast::BOTH.len()).zip(contrasted)
        {
            for contrast in contrasts {
                contrast.bound_by(
                    &groups[own],
                    &groups[baseline],
                    are_paired,
                    self.context.level,
                );
            }
        }
    }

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
        for (own, mut remarks) in parallel::try_map(parts.len(), located)? {
            outcomes.extend(own);
            remarks
                .notes
                .truncate(MOST_NOTES.saturating_sub(diagnostics.notes.len()));
            diagnostics.absorb(remarks);
        }
        let contrasted = self.contrasted(parts.len(), self.baseline);
        for &(own, baseline) in &contrasted {
            outcomes.extend(
                Contrast::BOTH.map(|contrast| outcomes[own].against(&outcomes[baseline], contrast)),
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
        if 10 * units.strata.len() > units.count && units.strata.len() > 1 {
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
                let place = part.group.as_ref().map_or(String::new(), |(_, name)| {
                    format!(" in group {}", quoted(name))
                });
                diagnostics.note(format!(
                    "the block length{place} is {}, by the rule of Politis and White",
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
    /// baseline on the complete pairs alone, or else the contrast would mix the effect with who dropped out.
    fn with_shared_clusters(
        &self,
        parts: &[Part],
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Outcome>> {
        let codes = self
            .keys
            .groups
            .as_ref()
            .map_or(&[][..], |groups| &groups.codes);
        let clusters_of = |part: &Part| {
            part.rows
                .iter()
                .map(|&row| codes[row as usize])
                .collect::<HashSet<u32>>()
        };
        let clusters: Vec<HashSet<u32>> = parts.iter().map(clusters_of).collect();
        let are_pairs = parts
            .iter()
            .zip(&clusters)
            .all(|(part, clusters)| part.rows.len() == clusters.len());
        let are_complete = clusters.iter().all(|own| *own == clusters[0]);
        let Some(baseline) = self.baseline.filter(|_| are_pairs && !are_complete) else {
            return self.together(parts, self.baseline, diagnostics);
        };
        let mut outcomes = self.together(parts, None, diagnostics)?;
        for group in (0..parts.len()).filter(|&group| group != baseline) {
            let complete: HashSet<u32> = clusters[group]
                .intersection(&clusters[baseline])
                .copied()
                .collect();
            let mut pair = [parts[baseline].clone(), parts[group].clone()];
            let unpaired = pair[0].rows.len() + pair[1].rows.len() - 2 * complete.len();
            // Two groups that share no cluster are simply independent.
            if unpaired > 0 && !complete.is_empty() {
                for part in &mut pair {
                    part.rows
                        .retain(|&row| complete.contains(&codes[row as usize]));
                }
                let [baseline, group] = pair
                    .each_ref()
                    .map(|part| part.group.clone().unwrap_or_default().1);
                diagnostics.warn(Warning::IncompletePairs {
                    group,
                    baseline,
                    pairs: complete.len(),
                    unpaired,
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

    /// Resamples the clusters of all `parts` at once. `baseline` is a place among those parts.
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
        let contrasts = paired.contrasted.iter().flat_map(|&(own, baseline)| {
            Contrast::BOTH.map(|contrast| outcomes[own].labelled(&outcomes[baseline], contrast))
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
