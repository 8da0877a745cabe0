//! Cuts a job into experiments: by the rows that each statistic has, and by group.

use super::estimator::{Contrast, Estimator, Paired, Simulator};
use super::experiment::{Experiment, Needs};
use super::interval::{FEW_UNITS, Method};
use super::jackknife::Jackknife;
use super::outcome::{Nature, Outcome};
use super::{Scheme, Settings};
use crate::analysis::Context;
use crate::diagnostics::{Diagnostics, counted, quoted, rounded};
use crate::error::{Error, Result};
use crate::features::Keys;
use crate::limits;
use crate::parallel;
use crate::random::{Purpose, derive_seed};
use crate::resample::{Resampler, Units, politis_white};
use crate::rows::{Factor, Rows, Shared, distinct, members, sorted};

/// One of the numbers that a subject gives.
pub struct Output {
    pub name: String,
    /// Its place among all that the user asked for.
    pub place: usize,
    pub(super) nature: Nature,
    pub(super) range: (f64, f64),
    /// For a lone quantile: each row's value, and the share.
    pub(super) quantile: Option<(Shared<f64>, f64)>,
}

/// Statistics or coefficients that use the same rows.
pub trait Subject: Sync {
    fn outputs(&self) -> &[Output];

    /// Why a replicate may fail.
    fn failure(&self) -> &'static str;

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

/// The rows of one group, or all rows.
struct Part {
    group: Option<(usize, String)>,
    rows: Vec<u32>,
}

struct Job<'a> {
    subject: &'a dyn Subject,
    keys: Keys,
    settings: &'a Settings,
    baseline: Option<usize>,
    context: Context<'a>,
}

pub fn bootstrap(
    subjects: &[Box<dyn Subject + '_>],
    grouping: &Grouping,
    settings: &Settings,
    context: Context,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Outcome>> {
    let groups = grouping.by.as_ref().map_or(1, |by| by.levels.len());
    let outputs = subjects.iter().map(|subject| subject.outputs().len()).sum::<usize>()
        * groups
        * if grouping.baseline.is_some() { 3 } else { 1 };
    limits::require_memory(
        2.0 * outputs as f64 * settings.replicates as f64,
        &format!("keeping {} for {}", counted(settings.replicates, "replicate"), counted(outputs, "statistic")),
        "lower -B",
    )?;
    context.progress.expect(subjects.len() * groups * settings.replicates);
    let mut outcomes = Vec::new();
    for subject in subjects {
        let own = subject.rows().map_or(Rows::all(subject.height()), Rows::List);
        let job =
            Job { subject: &**subject, keys: grouping.keys.take(own), settings, baseline: grouping.baseline, context };
        let parts = match &grouping.by {
            Some(by) => by
                .take(own)
                .members()
                .into_iter()
                .zip(by.levels.iter().cloned().enumerate())
                .map(|(rows, group)| Part { group: Some(group), rows })
                .collect(),
            None => vec![Part { group: None, rows: (0..own.len() as u32).collect() }],
        };
        outcomes.extend(if job.shares_clusters(&parts) {
            job.paired(&parts, diagnostics)?
        } else {
            job.apart(&parts, diagnostics)?
        });
    }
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
                parts.iter().map(|part| distinct(Rows::List(&part.rows).gather(&groups.codes)).len()).sum::<usize>()
                    > groups.levels.len()
            })
    }

    /// A part's outcomes, without their numbers.
    fn blanks(&self, part: &Part, units: &Units) -> Vec<Outcome> {
        let is_plain = units.of_row.is_none()
            && units.strata.len() == 1
            && self.settings.scheme.runs().is_none()
            && !part.rows.is_empty();
        let blank = |output: &Output| Outcome {
            statistic: output.name.clone(),
            group: part.group.as_ref().map(|(_, name)| name.clone()),
            contrast: None,
            rows: part.rows.len(),
            estimate: f64::NAN,
            replicates: Vec::new(),
            nature: output.nature,
            failure: self.subject.failure(),
            range: output.range,
            units: units.count,
            jackknife: Jackknife::default(),
            errors: Vec::new(),
            quantile: output
                .quantile
                .as_ref()
                .filter(|_| is_plain)
                .map(|(values, share)| (sorted(&Rows::List(&part.rows).gather(values)).into(), *share)),
            place: (output.place, false, part.group.as_ref().map_or(0, |(group, _)| *group)),
        };
        self.subject.outputs().iter().map(blank).collect()
    }

    /// `fewest` is the size of the smallest group that any of these outcomes may be set against.
    fn run(
        &self,
        experiment: &Experiment,
        outcomes: &mut [Outcome],
        fewest: usize,
        seed: u64,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let Settings { methods, scheme, replicates, .. } = self.settings;
        let possible = outcomes.iter().flat_map(|outcome| {
            let contrast = (self.baseline.is_some()).then(|| Method::automatic(*scheme, outcome.nature, fewest, false));
            methods
                .iter()
                .flat_map(move |&method| {
                    if method == Method::Auto {
                        [Some(outcome.automatic(*scheme)), contrast]
                    } else {
                        [Some(method), None]
                    }
                })
                .flatten()
        });
        let possible: Vec<Method> = possible.collect();
        let needs = Needs {
            replicates: *replicates,
            deletions: possible.iter().map(|method| method.deletions()).max().unwrap_or(0),
            errors: possible.contains(&Method::Studentized),
        };
        if experiment.run(outcomes, needs, Context { seed, ..self.context })? {
            diagnostics.note("the jackknife behind the interval left rows out in groups, so it is approximate");
        }
        Ok(())
    }

    /// The pairs of places in `outcomes` that are contrasted, given that each part has the same outputs.
    fn contrasted(&self, parts: usize) -> Vec<(usize, usize)> {
        let width = self.subject.outputs().len();
        let Some(baseline) = self.baseline else { return Vec::new() };
        (0..parts * width)
            .filter(|own| own / width != baseline)
            .map(|own| (own, baseline * width + own % width))
            .collect()
    }

    fn apart(&self, parts: &[Part], diagnostics: &mut Diagnostics) -> Result<Vec<Outcome>> {
        let units = parallel::map(parts.len(), |index| self.units(&parts[index].rows));
        let smallest = units.iter().map(|units| units.count).min().unwrap_or(0);
        let of_part = |index: usize| {
            let rival = self.baseline.map(|baseline| if baseline == index { smallest } else { units[baseline].count });
            let (part, units) = (&parts[index], &units[index]);
            let (mut outcomes, mut remarks) = (self.blanks(part, units), Diagnostics::default());
            if units.count > 0 {
                let fewest = units.count.min(rival.unwrap_or(usize::MAX));
                // Each size of group may call for another method, and the baseline meets them all.
                let fewest = if self.baseline == Some(index) && fewest < FEW_UNITS { FEW_UNITS - 1 } else { fewest };
                let seed = part
                    .group
                    .as_ref()
                    .map_or(self.context.seed, |(group, _)| derive_seed(self.context.seed, Purpose::Part, *group));
                let outcome = self
                    .experiment(part, units, &mut remarks)
                    .and_then(|experiment| self.run(&experiment, &mut outcomes, fewest, seed, &mut remarks));
                outcome.map_err(|error| {
                    part.group
                        .as_ref()
                        .map_or(error.clone(), |(_, name)| error.within(&format!("group {}", quoted(name))))
                })?;
            }
            Ok((outcomes, remarks))
        };
        let mut outcomes = Vec::new();
        for (own, remarks) in parallel::try_map(parts.len(), of_part)? {
            outcomes.extend(own);
            if diagnostics.notes.len() < 12 {
                diagnostics.absorb(remarks);
            }
        }
        let contrasts = self.contrasted(parts.len()).into_iter().flat_map(|(own, baseline)| {
            Contrast::BOTH.map(|contrast| outcomes[own].against(&outcomes[baseline], contrast))
        });
        let contrasts: Vec<Outcome> = contrasts.collect();
        outcomes.extend(contrasts);
        Ok(outcomes)
    }

    fn experiment(&self, part: &Part, units: &Units, diagnostics: &mut Diagnostics) -> Result<Experiment> {
        let rows = Rows::List(&part.rows);
        let estimator = self.subject.estimator(rows, units)?;
        let simulator =
            self.settings.scheme.simulates().then(|| self.subject.simulator(rows, self.settings)).transpose()?;
        if 10 * units.strata.len() > units.count && units.strata.len() > 1 {
            diagnostics.warn("the strata hold fewer than 10 rows or clusters on average, and resampling within so few understates the standard error");
        }
        let runs = match (self.settings.scheme.runs(), self.settings.block_length) {
            (None, _) => None,
            (Some(_), Some(length)) if 2.0 * length > units.count as f64 => {
                return Err(Error::data(
                    format!("--block-length {length} is more than half of the series of {}", units.count),
                    "shorten it",
                ));
            }
            (Some(runs), Some(length)) => Some((runs, length)),
            (Some(runs), None) => {
                let influences = estimator.without_each(&vec![1; units.count]);
                let summed = |values: Vec<f64>| {
                    units.of_row.as_ref().map_or(values.clone(), |of_row| {
                        members(of_row, units.count)
                            .iter()
                            .map(|rows| Rows::List(rows).gather(&values).iter().sum())
                            .collect()
                    })
                };
                let series = influences.map_or_else(
                    || self.subject.series(rows).map(|series| series.into_iter().map(summed).collect()),
                    Ok,
                )?;
                let length = series.iter().map(|series| politis_white(series, runs)).fold(1.0, f64::max);
                let place =
                    part.group.as_ref().map_or(String::new(), |(_, name)| format!(" in group {}", quoted(name)));
                diagnostics.note(format!(
                    "the block length{place} is {}, by the rule of Politis and White",
                    rounded(length, 3)
                ));
                Some((runs, length))
            }
        };
        Ok(Experiment { estimator, simulator, resampler: Resampler::new(units.clone(), runs) })
    }

    fn paired(&self, parts: &[Part], diagnostics: &mut Diagnostics) -> Result<Vec<Outcome>> {
        debug_assert_eq!(self.settings.scheme, Scheme::Rows);
        let shared = Units::new(&self.keys, self.subject.height());
        let of_row = shared.of_row.as_deref().unwrap_or(&[]);
        let mut paired = Paired { parts: Vec::new(), contrasted: self.contrasted(parts.len()) };
        let mut outcomes = Vec::new();
        for part in parts {
            let units = self.units(&part.rows);
            outcomes.extend(self.blanks(part, &units));
            paired.parts.push((
                self.subject.estimator(Rows::List(&part.rows), &units)?,
                distinct(Rows::List(&part.rows).gather(of_row)),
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
        let experiment =
            Experiment { estimator: Box::new(paired), simulator: None, resampler: Resampler::new(shared, None) };
        self.run(&experiment, &mut outcomes, usize::MAX, self.context.seed, diagnostics)?;
        self.context.progress.advance((parts.len() - 1) * self.settings.replicates);
        Ok(outcomes)
    }
}
