//! Puts the rows of each series in order of time.

use foldhash::HashMap;

use crate::data::KeyColumns;
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::{Column, Frame};
use crate::linalg::vector::extremes;
use crate::rows::{Shared, ascending};

/// A step that is more than this many times as long as another skips a time. Months and years differ by less.
const SKIPPING_RATIO: f64 = 1.5;

pub(super) struct Timeline {
    times: Shared<f64>,
    /// The series have these names. Without `--series` there is one, whose name is empty.
    names: Vec<String>,
    /// Each series lists its rows in order of time. A row without a time or a series is in none.
    pub(super) series: Vec<Vec<u32>>,
}

impl Timeline {
    /// Orders the frame's rows, and refuses a time that comes twice in a series.
    pub(super) fn read(frame: &mut Frame, keys: &KeyColumns) -> Result<Self> {
        let times = frame.times(time_column(frame, keys)?)?;
        let (codes, names) = match &keys.series {
            Some(name) => {
                let factor = frame.factor(frame.names().find(name)?)?;
                (factor.codes, factor.levels.to_vec())
            }
            None => (vec![0; times.len()].into(), vec![String::new()]),
        };
        let mut series: Vec<Vec<u32>> = vec![Vec::new(); names.len()];
        for row in ascending(&times) {
            let time = times[row as usize];
            let rows = series.get_mut(codes[row as usize] as usize);
            let Some(rows) = rows.filter(|_| !time.is_nan()) else {
                continue;
            };
            if let Some(&twin) = rows.last().filter(|&&last| times[last as usize] == time) {
                return Err(repeated_time(
                    [twin, row].map(|row| frame.line(row as usize)),
                    keys,
                ));
            }
            rows.push(row);
        }
        Ok(Self {
            times,
            names,
            series,
        })
    }

    /// Gives each row the value from `steps` rows earlier in its series, or NaN if there is none.
    pub(super) fn lag(&self, values: &[f64], steps: usize) -> Vec<f64> {
        let mut lagged = vec![f64::NAN; values.len()];
        for rows in &self.series {
            for (&earlier, &row) in rows.iter().zip(rows.iter().skip(steps)) {
                lagged[row as usize] = values[earlier as usize];
            }
        }
        lagged
    }

    /// Returns the shortest and the longest time from one row of a series to the next.
    fn step_range(&self) -> (f64, f64) {
        let pairs = self.series.iter().flat_map(|rows| rows.windows(2));
        let steps = pairs.map(|pair| self.times[pair[1] as usize] - self.times[pair[0] as usize]);
        extremes(&steps.collect::<Vec<_>>())
    }

    pub(super) fn is_uneven(&self) -> bool {
        let (shortest, longest) = self.step_range();
        longest > SKIPPING_RATIO * shortest
    }

    /// Appends the rows of another file, which must take up each series where this one ends.
    pub(super) fn followed_by(&self, later: &Self, frame: &Frame) -> Result<Self> {
        let (offset, longest_step) = (self.times.len() as u32, self.step_range().1);
        let indices: HashMap<&String, usize> = self.names.iter().zip(0..).collect();
        let (mut names, mut series) = (self.names.clone(), self.series.clone());
        for (name, rows) in later.names.iter().zip(&later.series) {
            let index = indices.get(name).copied().unwrap_or_else(|| {
                names.push(name.clone());
                series.push(Vec::new());
                series.len() - 1
            });
            if let (Some(&last), Some(&first)) = (series[index].last(), rows.first()) {
                let step = later.times[first as usize] - self.times[last as usize];
                require_next(step, longest_step, frame.line(first as usize))?;
            }
            series[index].extend(rows.iter().map(|row| row + offset));
        }
        let times = [&self.times[..], &later.times[..]].concat().into();
        Ok(Self {
            times,
            names,
            series,
        })
    }
}

fn time_column(frame: &Frame, keys: &KeyColumns) -> Result<usize> {
    frame.names().find(keys.time.as_deref().unwrap_or_default())
}

/// Refuses dates that could be read in two ways. They may order one file, but cannot be compared with another's.
pub(super) fn require_settled_times(frame: &mut Frame, keys: &KeyColumns) -> Result<()> {
    let column = time_column(frame, keys)?;
    match frame.peek(column, frame.source().time_reading())? {
        Column::Numbers(_) => Ok(()),
        Column::Levels(_) => frame.dates(column).map(drop),
    }
}

fn require_next(step: f64, longest_step: f64, line: u32) -> Result<()> {
    if step <= 0.0 {
        return Err(Error::data(
            format!(
                "line {line} is not later than the learning file's last time, so its lags cannot continue from there"
            ),
            "keep only the later rows in this file",
        ));
    }
    if step > SKIPPING_RATIO * longest_step {
        return Err(Error::data(
            format!(
                "times are missing between the learning file and line {line}, so its lags would skip them"
            ),
            "add the rows between, with blank cells for what is unknown",
        ));
    }
    Ok(())
}

fn repeated_time([first, second]: [u32; 2], keys: &KeyColumns) -> Error {
    match &keys.series {
        Some(name) => Error::data(
            format!(
                "lines {first} and {second} have the same time and the same {}",
                quoted(name)
            ),
            "give --series a column that tells them apart, or keep one row for each time",
        ),
        None => Error::data(
            format!(
                "lines {first} and {second} have the same time, so a lag has no one row to read"
            ),
            "name the column that tells the series apart with --series",
        ),
    }
}
