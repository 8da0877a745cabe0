//! Splits the rows into training and test sets.

use std::sync::Arc;

use rand::RngExt;

use super::units::Units;
use crate::data::{Keys, Sample};
use crate::diagnostics::{counted, quoted};
use crate::error::{Error, Result};
use crate::random::{Purpose, Stream, stream};
use crate::rows::{Factor, members};

/// A number of units that exceeds a whole number by less than this is not rounded up.
const ROUNDING: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CvScheme {
    Folds {
        folds: usize,
        repeats: usize,
    },
    Holdout {
        share: f64,
        repeats: usize,
    },
    /// The folds are given by a column of the data.
    Given,
    /// One row, or one group, is left out at a time.
    LeaveOneOut,
    /// Each fold is tested after training on earlier times (forward chaining). With a `share`, the only test set is the
    /// latest share of the times.
    Forward {
        folds: usize,
        share: Option<f64>,
        gap: usize,
        window: Option<usize>,
    },
    Bootstrap {
        replicates: usize,
    },
}

pub struct Split {
    pub training: Sample,
    /// The test rows are not stored if they are just the rows that training leaves out.
    test: Option<Vec<u32>>,
}

impl Split {
    pub fn without(test: Vec<u32>) -> Self {
        Self {
            training: Sample::Without(test),
            test: None,
        }
    }

    /// Returns the test rows in ascending order.
    pub fn test(&self) -> &[u32] {
        match (&self.test, &self.training) {
            (Some(test), _) | (None, Sample::Without(test)) => test,
            _ => unreachable!("other splits name their test rows"),
        }
    }

    pub fn training_size(&self, rows: usize) -> usize {
        if let Sample::Rows(training) = &self.training {
            training.len()
        } else {
            rows - self.test().len()
        }
    }
}

/// A plan is a scheme that has been checked against the data. Each repeat's splits are made when they are needed.
pub struct Plan {
    pub design: CvScheme,
    pub units: Units,
    pub seed: u64,
    /// Each row's fold is stored here if a fold column or the groups determine it.
    given: Option<Factor>,
}

impl Plan {
    pub fn new(design: CvScheme, keys: &Keys, rows: usize, seed: u64) -> Result<Self> {
        let units = Units::new(keys, rows);
        let available = counted(units.count, noun(keys));
        let given = match design {
            _ if units.count < 2 => {
                return Err(Error::data(
                    format!("{available} cannot be split"),
                    "give at least two",
                ));
            }
            CvScheme::Folds { folds, .. } if folds > units.count => {
                return Err(Error::data(
                    format!("{folds} folds cannot be made from {available}"),
                    format!("pass -k {} or fewer", units.count),
                ));
            }
            CvScheme::Holdout { share, .. } => {
                share_of(share, &units, keys, "--holdout").map(|_| None)?
            }
            CvScheme::Forward {
                folds, share, gap, ..
            } => {
                let size = share.map_or(Ok(units.count / (folds + 1)), |share| {
                    share_of(share, &units, keys, "--holdout")
                })?;
                if size == 0 || units.count <= gap.saturating_add(folds * size) {
                    return Err(Error::data(
                        format!(
                            "{available} are too few for {} and a gap of {gap}",
                            counted(folds, "fold")
                        ),
                        "lower -k or --gap",
                    ));
                }
                None
            }
            CvScheme::Given => Some(checked_folds(keys)?),
            CvScheme::LeaveOneOut => keys.groups.clone(),
            CvScheme::Folds { .. } | CvScheme::Bootstrap { .. } => None,
        };
        Ok(Self {
            design,
            units,
            seed,
            given,
        })
    }

    pub fn repeats(&self) -> usize {
        match self.design {
            CvScheme::Folds { repeats, .. } | CvScheme::Holdout { repeats, .. } => repeats,
            _ => 1,
        }
    }

    pub fn splits_per_repeat(&self) -> usize {
        match (self.design, &self.given) {
            (_, Some(given)) => given.levels.len(),
            (CvScheme::Folds { folds, .. } | CvScheme::Forward { folds, .. }, _) => folds,
            (CvScheme::Bootstrap { replicates }, _) => replicates,
            (CvScheme::Holdout { .. }, _) => 1,
            (CvScheme::LeaveOneOut | CvScheme::Given, _) => self.units.count,
        }
    }

    pub fn leaves_out_single_rows(&self) -> bool {
        self.design == CvScheme::LeaveOneOut && self.given.is_none()
    }

    /// Returns the names of the folds, if the data determine the folds.
    pub fn fold_names(&self) -> Option<&Arc<[String]>> {
        self.given.as_ref().map(|given| &given.levels)
    }

    /// Returns each row's fold under K-fold cross-validation or given folds, and otherwise `None`.
    pub fn folds(&self, repeat: usize) -> Option<Factor> {
        let CvScheme::Folds { folds, .. } = self.design else {
            return self.given.clone();
        };
        let mut of_unit = vec![0; self.units.count];
        // The deal continues from one stratum to the next, which balances both the folds' sizes and their strata.
        for (&unit, fold) in self
            .units
            .shuffled(&mut stream(self.seed, Purpose::Folds, repeat))
            .iter()
            .zip((0..folds as u32).cycle())
        {
            of_unit[unit as usize] = fold;
        }
        Some(Factor {
            codes: self.units.spread(of_unit).into(),
            levels: (1..=folds).map(|fold| fold.to_string()).collect(),
        })
    }

    /// Makes the splits of one repeat, for any scheme but the bootstrap.
    pub fn repeat(&self, repeat: usize) -> Vec<Split> {
        if let Some(folds) = self.folds(repeat) {
            return folds.members().into_iter().map(Split::without).collect();
        }
        let count = self.units.count;
        match self.design {
            CvScheme::Holdout { share, .. } => {
                vec![Split::without(random_share(
                    &self.units,
                    share,
                    &mut stream(self.seed, Purpose::Folds, repeat),
                ))]
            }
            CvScheme::Forward {
                folds,
                share,
                gap,
                window,
            } => {
                let size = share.map_or(count / (folds + 1), |share| units_in(share, count));
                let split = |fold: usize| {
                    let start = count - (folds - fold) * size;
                    let end = start - gap;
                    Split {
                        training: Sample::Rows(rows_in(
                            &self.units,
                            window.map_or(0, |window| end.saturating_sub(window))..end,
                        )),
                        test: Some(rows_in(&self.units, start..start + size)),
                    }
                };
                (0..folds).map(split).collect()
            }
            _ => (0..count as u32)
                .map(|row| Split::without(vec![row]))
                .collect(),
        }
    }
}

fn noun(keys: &Keys) -> &'static str {
    match (&keys.groups, &keys.times) {
        (Some(_), _) => "group",
        (None, Some(_)) => "distinct time",
        (None, None) => "row",
    }
}

/// Returns the number of units in a share of `count`, rounded up as in scikit-learn.
fn units_in(share: f64, count: usize) -> usize {
    (share * count as f64 - ROUNDING).ceil().max(1.0) as usize
}

fn share_of(share: f64, units: &Units, keys: &Keys, option: &str) -> Result<usize> {
    let size = units_in(share, units.count);
    if size < units.count {
        Ok(size)
    } else {
        Err(Error::data(
            format!(
                "{option} {share} of {} leaves none to learn from",
                counted(units.count, noun(keys))
            ),
            "hold out less",
        ))
    }
}

fn rows_in(units: &Units, times: std::ops::Range<usize>) -> Vec<u32> {
    let of_row = units.of_row.as_deref().unwrap_or(&[]);
    (0..of_row.len() as u32)
        .filter(|&row| times.contains(&(of_row[row as usize] as usize)))
        .collect()
}

fn checked_folds(keys: &Keys) -> Result<Factor> {
    let folds = keys
        .folds
        .clone()
        .filter(|folds| folds.levels.len() > 1)
        .ok_or_else(|| {
            Error::data(
                "the --fold-column has only one fold",
                "give it two values at least",
            )
        })?;
    if let Some(groups) = &keys.groups {
        let mut fold_of = vec![None; groups.levels.len()];
        let is_split =
            |&(&group, &fold): &(&u32, &u32)| *fold_of[group as usize].get_or_insert(fold) != fold;
        if let Some((&group, _)) = groups.codes.iter().zip(folds.codes.iter()).find(is_split) {
            return Err(Error::data(
                format!(
                    "the group {} lies in several folds of the --fold-column",
                    quoted(&groups.levels[group as usize])
                ),
                "drop --fold-column to have whole groups dealt out",
            ));
        }
    }
    Ok(folds)
}

/// Removes and marks `size` units of `order`. They are evenly spaced from a random start, so each stratum gives its
/// proportional share.
fn take_evenly(order: &mut Vec<u32>, size: usize, stream: &mut Stream, mut mark: impl FnMut(u32)) {
    let count = order.len();
    let mut credit = stream.random_range(0..count);
    order.retain(|&unit| {
        credit += size;
        let is_taken = credit >= count;
        if is_taken {
            credit -= count;
            mark(unit);
        }
        !is_taken
    });
}

fn random_share(units: &Units, share: f64, stream: &mut Stream) -> Vec<u32> {
    let mut side = vec![1; units.count];
    take_evenly(
        &mut units.shuffled(stream),
        units_in(share, units.count),
        stream,
        |unit| side[unit as usize] = 0,
    );
    members(&units.spread(side), 1).remove(0)
}

/// Chooses the rows of an independent test set. They are a random share, or the latest share if there are times.
pub fn hold_out(share: f64, keys: &Keys, rows: usize, seed: u64) -> Result<Vec<u32>> {
    let units = Units::new(keys, rows);
    let size = share_of(share, &units, keys, "--test-share")?;
    Ok(match keys.times {
        Some(_) => rows_in(&units, units.count - size..units.count),
        None => random_share(&units, share, &mut stream(seed, Purpose::TestShare, 0)),
    })
}

/// Assigns each row to a part, for shares that add up to 1. If there are times, the parts follow one another.
pub fn parts(shares: &[f64], keys: &Keys, rows: usize, seed: u64) -> Result<Vec<u32>> {
    let (units, mut stream) = (Units::new(keys, rows), stream(seed, Purpose::Part, 0));
    let mut left = if keys.times.is_some() {
        (0..units.count as u32).collect()
    } else {
        units.shuffled(&mut stream)
    };
    let (mut of_unit, mut cumulative_share) = (vec![0; units.count], 0.0);
    for (part, share) in (0..).zip(shares) {
        cumulative_share += share;
        let size = ((cumulative_share * units.count as f64).round() as usize).min(units.count)
            - (units.count - left.len());
        if size == 0 {
            return Err(Error::data(
                format!(
                    "a share of {share} of {} is empty",
                    counted(units.count, noun(keys))
                ),
                "give --parts larger shares",
            ));
        }
        let mark = |unit: u32| of_unit[unit as usize] = part;
        if keys.times.is_some() {
            left.drain(..size).for_each(mark)
        } else {
            take_evenly(&mut left, size, &mut stream, mark)
        }
    }
    Ok(units.spread(of_unit))
}
