//! This module adds predictions to a table.

use crate::analysis::validate::NewPredictions;
use crate::data::{Dataset, Target};
use crate::error::Result;
use crate::input::Frame;
use crate::linalg::Matrix;
use crate::metric::{apply_threshold, likeliest};
use crate::report::{Cells, Table};
use crate::rows::{Factor, NO_LEVEL};

/// Echoes the rows of a file, with the predictions for those that are among `rows`.
pub fn new_rows(
    frame: &Frame,
    rows: &Dataset,
    predicted: &Matrix,
    threshold: Option<f64>,
) -> Result<Table> {
    let mut outputs = vec![vec![f64::NAN; frame.rows_read()]; predicted.ncols()];
    for (output, values) in outputs.iter_mut().zip(predicted.column_iter()) {
        for (&row, &value) in rows.origins.iter().zip(&values) {
            output[row as usize] = value;
        }
    }
    Ok(with_predicted(
        Table::echoing(
            "new",
            frame.raw_rows()?,
            (0..frame.rows_read() as u32).collect(),
        ),
        &rows.target,
        outputs,
        &[threshold],
    ))
}

/// Works like [`new_rows`], and for numbers adds the ends of the prediction intervals.
pub fn new_rows_with_intervals(
    frame: &Frame,
    rows: &Dataset,
    predictions: &NewPredictions,
    threshold: Option<f64>,
) -> Result<Table> {
    let table = new_rows(frame, rows, &predictions.values, threshold)?;
    let Some(intervals) = &predictions.intervals else {
        return Ok(table);
    };
    let mut lower = vec![f64::NAN; frame.rows_read()];
    let mut upper = lower.clone();
    for (&row, interval) in rows.origins.iter().zip(intervals) {
        lower[row as usize] = interval.lower;
        upper[row as usize] = interval.upper;
    }
    Ok(table
        .with("lower", Cells::Numbers(lower.into()))
        .with("upper", Cells::Numbers(upper.into())))
}

/// Adds `predicted`, and for classes each one's probability. Of tied classes, the first is named. The rows come in
/// equal runs, one for each of `thresholds`.
pub fn with_predicted(
    table: Table,
    target: &Target,
    mut outputs: Vec<Vec<f64>>,
    thresholds: &[Option<f64>],
) -> Table {
    let Some(classes) = target.classes() else {
        return table.with("predicted", Cells::Numbers(outputs.remove(0).into()));
    };
    let (rows, all) = (outputs[0].len(), outputs.concat());
    let codes = (0..rows)
        .map(|row| {
            let class = match thresholds[row * thresholds.len() / rows] {
                Some(threshold) => {
                    let mut call = [all[row], all[rows + row]];
                    apply_threshold(&mut call, threshold);
                    likeliest(&call, 1, 0).next()
                }
                None => likeliest(&all, rows, row).next(),
            };
            class.map_or(NO_LEVEL, |class| class as u32)
        })
        .collect();
    let table = table.with(
        "predicted",
        Cells::Levels(Factor {
            codes,
            levels: classes.levels.clone(),
        }),
    );
    classes
        .levels
        .iter()
        .zip(outputs)
        .fold(table, |table, (class, values)| {
            table.with(&format!("p_{class}"), Cells::Numbers(values.into()))
        })
}
