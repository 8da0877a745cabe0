//! This module draws how one candidate's held-out predictions compare with what happened.

use super::thinned;
use crate::analysis::validate::{Assessment, LearningCurve};
use crate::linalg::vector::{extremes, mean};
use crate::metric::Metric;
use crate::report::plot::{Axis, Colour, Figure, Layer, Mark, Panel};
use crate::rows::Factor;

/// A scatter plot has at most this many dots.
const MAX_DOTS: usize = 1500;
/// A line has at most this many points.
const MAX_POINTS: usize = 1000;
/// The labels of an axis of times take about this many characters in all.
const TIME_LABEL_CHARACTERS: usize = 56;

fn diagonal(label: &str, (least, greatest): (f64, f64)) -> Layer {
    Layer::new(
        label,
        Mark::Dashed,
        Colour::Grey,
        [(least, least), (greatest, greatest)],
    )
}

/// Draws the ROC curve and the calibration of two classes.
pub fn classifier(assessment: &Assessment, candidate: usize) -> Figure {
    let (roc, bins) = (assessment.roc(candidate), assessment.calibration(candidate));
    let curve = thinned(roc.len(), MAX_POINTS)
        .map(|index| (1.0 - roc[index].specificity, roc[index].sensitivity));
    let discrimination = Panel {
        title: "ROC curve: the diagonal is guessing".into(),
        x: Axis::named("false alarms (1 − specificity)"),
        y: Axis::named("positives found (sensitivity)"),
        layers: vec![
            diagonal("", (0.0, 1.0)),
            Layer::new("", Mark::Line, Colour::Series(0), curve),
        ],
    };
    let whiskers = bins.iter().flat_map(|bin| {
        [bin.observed.lower, bin.observed.upper, f64::NAN].map(|end| (bin.predicted, end))
    });
    let highest = bins
        .iter()
        .map(|bin| bin.predicted.max(bin.observed.estimate))
        .fold(0.0, f64::max);
    let calibration = Panel {
        title: "Calibration: on the diagonal is right".into(),
        x: Axis::named("predicted probability"),
        y: Axis::named("share that are positive"),
        layers: vec![
            diagonal("", (0.0, highest)),
            Layer::new("", Mark::Line, Colour::Series(1), whiskers),
            Layer::new(
                "",
                Mark::Dots,
                Colour::Series(1),
                bins.iter()
                    .map(|bin| (bin.predicted, bin.observed.estimate)),
            ),
        ],
    };
    let label = assessment.lineup.candidates[candidate].label();
    Figure::new(
        format!("Held-out probabilities of {label}"),
        vec![discrimination, calibration],
    )
}

/// Lists the first repeat's held-out rows, each with its prediction of a numeric target.
fn predicted_rows(assessment: &Assessment, candidate: usize) -> Vec<(usize, f64)> {
    let first_repeat = assessment
        .predictions(candidate)
        .filter(|(split, _)| split.repeat == 0);
    first_repeat
        .flat_map(|(split, values)| {
            split
                .rows
                .iter()
                .map(|&row| row as usize)
                .zip(values.iter().copied())
        })
        .collect()
}

/// Draws a numeric target against its predictions, and the errors too.
pub fn regression(assessment: &Assessment, candidate: usize, target: &str) -> Figure {
    let (actual, rows) = (
        assessment.data.target.numbers().unwrap_or_default(),
        predicted_rows(assessment, candidate),
    );
    let points: Vec<(f64, f64)> = thinned(rows.len(), MAX_DOTS)
        .map(|index| (rows[index].1, actual[rows[index].0]))
        .collect();
    let range = extremes(&points.iter().map(|point| point.0).collect::<Vec<_>>());
    let panel = |y: String, line: Layer, dots: Vec<(f64, f64)>| Panel {
        x: Axis::named("predicted"),
        y: Axis::named(y),
        layers: vec![Layer::new("", Mark::Scatter, Colour::Series(0), dots), line],
        ..Panel::default()
    };
    let errors = points
        .iter()
        .map(|&(predicted, actual)| (predicted, actual - predicted))
        .collect();
    let no_error = Layer::new(
        "",
        Mark::Dashed,
        Colour::Grey,
        [(range.0, 0.0), (range.1, 0.0)],
    );
    let sample = if rows.len() > MAX_DOTS {
        format!(" ({MAX_DOTS} of {} rows)", rows.len())
    } else {
        String::new()
    };
    Figure::new(
        format!(
            "Held-out predictions of {}{sample}",
            assessment.lineup.candidates[candidate].label()
        ),
        vec![
            panel(format!("actual {target}"), diagonal("", range), points),
            panel("actual minus predicted".into(), no_error, errors),
        ],
    )
}

/// Draws the target and its forecasts over time. `written` has the time of each of the file's rows, as the file wrote it.
pub fn backtest(
    assessment: &Assessment,
    candidate: usize,
    target: &str,
    time: &str,
    written: &Factor,
) -> Figure {
    let data = &assessment.data;
    let (actual, times) = (
        data.target.numbers().unwrap_or_default(),
        data.keys.times.as_deref().unwrap_or_default(),
    );
    let mut rows = predicted_rows(assessment, candidate);
    rows.sort_by(|a, b| times[a.0].total_cmp(&times[b.0]));
    let by_time: Vec<&[(usize, f64)]> = rows.chunk_by(|a, b| times[a.0] == times[b.0]).collect();
    let stretches: Vec<Vec<(usize, f64)>> = by_time
        .chunks(by_time.len().div_ceil(MAX_POINTS).max(1))
        .map(<[_]>::concat)
        .collect();
    let line = |label: &str, colour: Colour, value: &dyn Fn(&(usize, f64)) -> f64| {
        let point = |rows: &Vec<(usize, f64)>| {
            (
                times[rows[0].0],
                mean(&rows.iter().map(value).collect::<Vec<_>>()),
            )
        };
        Layer::new(label, Mark::Line, colour, stretches.iter().map(point))
    };
    let label_of =
        |row: usize| written.levels[written.codes[data.origins[row] as usize] as usize].clone();
    let tick_count = rows.first().map_or(0, |first| {
        (TIME_LABEL_CHARACTERS / (label_of(first.0).len() + 2)).clamp(2, 6)
    });
    // Ticks stand in the middles of equal parts, so that long labels do not run off the ends.
    let tick = |part: usize| by_time[(2 * part + 1) * by_time.len() / (2 * tick_count)][0].0;
    let ticks = (0..tick_count)
        .map(tick)
        .map(|row| (times[row], label_of(row)))
        .collect();
    let panel = Panel {
        title: if stretches.len() < rows.len() {
            format!(
                "Each point is the mean of about {} rows",
                rows.len().div_ceil(stretches.len())
            )
        } else {
            String::new()
        },
        x: Axis {
            ticks,
            ..Axis::named(time)
        },
        y: Axis::named(target),
        layers: vec![
            line("actual", Colour::Grey, &|row| actual[row.0]),
            line("forecast", Colour::Series(1), &|row| row.1),
        ],
    };
    Figure::new(
        format!(
            "Forecasts of {}, each from earlier rows",
            assessment.lineup.candidates[candidate].label()
        ),
        vec![panel],
    )
}

pub fn learning(curve: &LearningCurve, metric: Metric) -> Figure {
    let points = || {
        curve
            .points
            .iter()
            .map(|point| (point.training_rows as f64, point))
    };
    let held_out = || points().map(|(rows, point)| (rows, point.held_out.estimate));
    let band = points()
        .flat_map(|(rows, point)| [(rows, point.held_out.lower), (rows, point.held_out.upper)]);
    let estimates: Vec<f64> = held_out().map(|point| point.1).collect();
    let panel = Panel {
        x: Axis::named("training rows"),
        y: Axis {
            is_log: crate::report::plot::needs_log_scale(&estimates),
            ..Axis::named(metric.to_string())
        },
        layers: vec![
            Layer::new("interval", Mark::Band, Colour::Series(0), band),
            Layer::new(
                "training",
                Mark::Dashed,
                Colour::Grey,
                points().map(|(rows, point)| (rows, point.train)),
            ),
            Layer::new("held out", Mark::Line, Colour::Series(0), held_out()),
            Layer::new("", Mark::Dots, Colour::Series(0), held_out()),
        ],
        ..Panel::default()
    };
    Figure::new("Would more data help?", vec![panel])
}
