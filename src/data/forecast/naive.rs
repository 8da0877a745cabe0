//! Finds the naive forecast of each row, which is the last value of the target that was known.

use super::timeline::Timeline;
use crate::data::{Definition, KeyColumns};
use crate::error::Result;
use crate::expr::{Columns, evaluate};
use crate::input::Frame;
use crate::rows::Shared;

/// Returns for each of the file's rows the latest target of its series from before the gap, or NaN if there is none.
/// There is no forecast without times, for a target of text, or if times repeat and no `--series` was named.
pub fn last_known(
    frame: &mut Frame,
    target: &Definition,
    keys: &KeyColumns,
) -> Result<Option<Shared<f64>>> {
    if keys.time.is_none() {
        return Ok(None);
    }
    let timeline = match Timeline::read(frame, keys) {
        Ok(timeline) => timeline,
        Err(error) if keys.series.is_some() => return Err(error),
        Err(_) => return Ok(None),
    };
    let values = match target {
        Definition::Computed(expr) => evaluate(expr, frame),
        _ => Columns::numbers(frame, &target.name()),
    };
    // Any fault in the target is reported when the target itself is read.
    let Ok(values) = values else {
        return Ok(None);
    };
    let lagged = timeline.lag(&values, keys.gap + 1);
    let mut forecasts = vec![f64::NAN; frame.rows_read()];
    for rows in &timeline.series {
        let mut latest = f64::NAN;
        for &row in rows {
            if lagged[row as usize].is_finite() {
                latest = lagged[row as usize];
            }
            forecasts[frame.file_rows().get(row as usize)] = latest;
        }
    }
    Ok(Some(forecasts.into()))
}
