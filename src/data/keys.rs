//! The columns that say how rows may be split or resampled.

use super::dataset::Keys;
use crate::error::Result;
use crate::input::{Column, Frame, Reading, Source};
use crate::rows::{Factor, Shared, ascending};

/// Numbers are cut into at most this many strata.
const MOST_BINS: usize = 10;
/// Numbers are cut into more than two strata only if each gets about this many rows.
const ROWS_PER_BIN: usize = 10;

#[derive(Debug, Clone, Default)]
pub struct KeyColumns {
    pub strata: Option<String>,
    pub group: Option<String>,
    pub time: Option<String>,
    pub fold: Option<String>,
    pub by: Option<String>,
}

impl KeyColumns {
    pub fn columns(&self, source: &Source) -> Result<Vec<(usize, Reading)>> {
        let readings = [
            (&self.strata, Reading::Typed),
            (&self.group, Reading::Text),
            (&self.time, source.time_reading()),
            (&self.fold, Reading::Text),
            (&self.by, Reading::Text),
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

    pub fn by(&self, frame: &mut Frame) -> Result<Option<Factor>> {
        read_named(frame, &self.by, Frame::factor)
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
