//! The columns that say how rows may be split or resampled.

use super::dataset::Keys;
use crate::error::Result;
use crate::input::{Column, Frame, Names, Reading, Source};
use crate::rows::{Factor, NO_LEVEL, Shared, ascending, distinct};

/// Numbers are cut into at most this many strata.
const MOST_BINS: usize = 10;
/// Numbers are cut into more than two strata only if each gets about this many rows.
const ROWS_PER_BIN: usize = 10;

#[derive(Debug, Clone, Default)]
pub struct KeyColumns {
    pub strata: Option<String>,
    pub group: Option<String>,
    pub time: Option<String>,
    /// This column tells apart the series within which lags are taken.
    pub series: Option<String>,
    /// This many of the latest times are not yet known when a forecast is made.
    pub gap: usize,
    pub fold: Option<String>,
    pub by: Option<String>,
}

impl KeyColumns {
    pub fn columns(&self, source: &Source) -> Result<Vec<(usize, Reading)>> {
        let by = self.by_columns(&source.names)?;
        let readings = [
            (&self.strata, Reading::Typed),
            (&self.group, Reading::Text),
            (&self.time, source.time_reading()),
            (&self.series, Reading::Text),
            (&self.fold, Reading::Text),
        ];
        readings
            .into_iter()
            .filter_map(|(name, reading)| {
                Some(
                    source
                        .names
                        .find(name.as_ref()?)
                        .map(|column| (column, reading)),
                )
            })
            .chain(by.into_iter().map(|column| Ok((column, Reading::Text))))
            .collect()
    }

    pub fn keys(&self, frame: &mut Frame) -> Result<Keys> {
        Ok(Keys {
            strata: read_named(frame, &self.strata, |frame, column| {
                frame.column(column, Reading::Typed)
            })?
            .map(strata_of),
            groups: read_named(frame, &self.group, Frame::factor)?,
            times: read_named(frame, &self.time, Frame::times)?,
            folds: read_named(frame, &self.fold, Frame::factor)?,
        })
    }

    /// Finds the columns of `--by`. A whole text that names a column is that column, even if it has a comma.
    pub fn by_columns(&self, names: &Names) -> Result<Vec<usize>> {
        match &self.by {
            None => Ok(Vec::new()),
            Some(name) if names.contains(name) => Ok(vec![names.find(name)?]),
            Some(list) => list
                .split(',')
                .map(|name| names.find(name.trim()))
                .collect(),
        }
    }

    /// Returns the groups of `--by`, which are the combinations of its columns' levels that occur.
    pub fn by(&self, frame: &mut Frame) -> Result<Option<Factor>> {
        let columns = distinct(self.by_columns(frame.names())?);
        let factors: Vec<Factor> = columns
            .into_iter()
            .map(|column| frame.factor(column))
            .collect::<Result<_>>()?;
        Ok(factors
            .into_iter()
            .reduce(|first, second| crossed(&first, &second)))
    }
}

/// Names each pair of levels that occurs as "first:second". A row that lacks either level has none.
fn crossed(first: &Factor, second: &Factor) -> Factor {
    let pairs = || {
        first
            .codes
            .iter()
            .copied()
            .zip(second.codes.iter().copied())
    };
    let mut present = distinct(pairs().filter(|&(a, b)| a != NO_LEVEL && b != NO_LEVEL));
    present.sort_unstable();
    let name = |&(a, b): &(u32, u32)| {
        format!("{}:{}", first.levels[a as usize], second.levels[b as usize])
    };
    Factor {
        codes: pairs()
            .map(|pair| {
                present
                    .binary_search(&pair)
                    .map_or(NO_LEVEL, |code| code as u32)
            })
            .collect(),
        levels: present.iter().map(name).collect(),
    }
}

fn read_named<T>(
    frame: &mut Frame,
    name: &Option<String>,
    read: impl Fn(&mut Frame, usize) -> Result<T>,
) -> Result<Option<T>> {
    name.as_ref()
        .map(|name| read(frame, frame.names().find(name)?))
        .transpose()
}

/// Forms strata from a column. Repeated whole numbers, or a few distinct values, are strata as they are. Other numbers
/// are cut at quantiles.
fn strata_of(column: Column) -> Shared<u32> {
    let values = match column {
        Column::Levels(factor) => return factor.codes,
        Column::Numbers(values) => values,
    };
    let order = ascending(&values);
    let ties = || order.chunk_by(|&a, &b| values[a as usize] == values[b as usize]);
    let distinct = ties().count();
    let are_codes =
        values.iter().all(|value| value.fract() == 0.0) && ties().all(|tie| tie.len() > 1);
    let bins = (values.len() / ROWS_PER_BIN).clamp(2, MOST_BINS);
    let (mut strata, mut below) = (vec![0; values.len()], 0);
    for (index, tie) in ties().enumerate() {
        let stratum = if distinct <= bins || are_codes {
            index
        } else {
            below * bins / values.len()
        };
        for &row in tie {
            strata[row as usize] = stratum as u32;
        }
        below += tie.len();
    }
    strata.into()
}
