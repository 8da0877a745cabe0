//! This module draws estimates with their intervals, one above the other on a common axis.

use crate::analysis::bootstrap::{Contrast, Interval, Outcome};
use crate::analysis::uncertainty::IntervalEstimate;
use crate::analysis::validate::{Assessment, Estimate, Importance};
use crate::diagnostics::{rounded, shortened};
use crate::metric::Metric;
use crate::present::bootstrap::Question;
use crate::present::validation::rivals::{NAIVE, baseline_name};
use crate::report::plot::{
    Axis, Colour, Figure, Layer, Mark, Panel, ROW_LABEL_WIDTH, needs_log_scale,
};
use crate::rows::distinct;

/// A panel has at most this many rows.
const MAX_ROWS: usize = 30;
/// A figure has at most this many panels.
const MAX_PANELS: usize = 12;

/// Draws the rows from the top down. An end that is not bounded runs to the edge.
fn forest(x: Axis, level: f64, colour: Colour, mut rows: Vec<(String, IntervalEstimate)>) -> Panel {
    let title = if rows.len() > MAX_ROWS {
        format!("The first {MAX_ROWS} of {}", rows.len())
    } else {
        String::new()
    };
    rows.truncate(MAX_ROWS);
    rows.reverse();
    let placed = || rows.iter().map(|row| row.1).zip((0..).map(f64::from));
    let lines = placed().flat_map(|(interval, at)| {
        [
            (interval.lower, at),
            (interval.upper, at),
            (f64::NAN, f64::NAN),
        ]
    });
    let layers = vec![
        Layer::new(
            format!("{}% interval", rounded(100.0 * level, 8)),
            Mark::Line,
            colour,
            lines,
        ),
        Layer::new(
            "",
            Mark::Dots,
            colour,
            placed().map(|(interval, at)| (interval.estimate, at)),
        ),
    ];
    let y = Axis {
        categories: rows.iter().map(|row| row.0.clone()).collect(),
        ..Axis::default()
    };
    Panel {
        title,
        x,
        y,
        layers,
    }
}

fn with_line(mut panel: Panel, label: &str, colour: Colour, position: f64) -> Panel {
    if position.is_finite() {
        panel.layers.insert(
            0,
            Layer::new(label, Mark::UprightDashed, colour, [(position, 0.0)]),
        );
    }
    panel
}

/// Compares the models, each at its best, with each other and with the rivals.
pub fn models(
    assessment: &Assessment,
    leaders: &[usize],
    winner: Option<usize>,
    level: f64,
) -> Panel {
    let estimates: Vec<_> = leaders
        .iter()
        .map(|&leader| assessment.headline(leader))
        .collect();
    let row = |(&leader, of): (&usize, &Estimate)| {
        let interval = IntervalEstimate {
            estimate: of.estimate,
            lower: of.lower,
            upper: of.upper,
        };
        (
            assessment.lineup.candidates[leader].model.to_string(),
            interval,
        )
    };
    let first = estimates[0];
    let values: Vec<f64> = estimates
        .iter()
        .map(|of| of.estimate)
        .chain([first.baseline])
        .collect();
    let x = Axis {
        is_log: needs_log_scale(&values),
        ..Axis::named(first.metric.to_string())
    };
    // The curve beside this panel has the colours of the palette.
    let mut panel = forest(
        x,
        level,
        Colour::Ink,
        leaders.iter().zip(&estimates).map(row).collect(),
    );
    if let Some(index) = leaders.iter().position(|&leader| Some(leader) == winner) {
        let point = (
            estimates[index].estimate,
            (leaders.len() - 1 - index) as f64,
        );
        panel
            .layers
            .push(Layer::new("chosen", Mark::Ring, Colour::Ink, [point]));
    }
    let panel = with_line(panel, NAIVE, Colour::Series(4), first.naive);
    with_line(
        panel,
        &format!("always {}", baseline_name(assessment)),
        Colour::Series(2),
        first.baseline,
    )
}

pub fn importance(ranked: &[Importance], metric: Metric, level: f64) -> Figure {
    let rows = ranked
        .iter()
        .map(|row| (row.feature.clone(), row.worsening))
        .collect();
    let panel = forest(
        Axis::named(format!("how much shuffling it worsens {metric}")),
        level,
        Colour::Series(0),
        rows,
    );
    Figure::new(
        "What the model relies on",
        vec![with_line(panel, "", Colour::Grey, 0.0)],
    )
}

/// Draws coefficients in one panel, and otherwise each statistic's groups. Contrasts have panels of their own.
pub fn bootstrap_forest(
    question: &Question,
    outcomes: &[Outcome],
    intervals: &[Vec<Interval>],
) -> Figure {
    let has_slopes = outcomes.iter().any(|outcome| !outcome.is_intercept());
    let shown = || {
        outcomes
            .iter()
            .zip(intervals)
            .filter(|(outcome, _)| !(has_slopes && outcome.is_intercept()))
    };
    let key = |outcome: &Outcome| {
        (
            (!question.is_of_coefficients).then(|| outcome.statistic.clone()),
            outcome.contrast,
        )
    };
    let panel = |(statistic, contrast): (Option<String>, Option<Contrast>)| {
        let row = |(outcome, intervals): (&Outcome, &Vec<Interval>)| {
            let parts = [
                statistic.is_none().then(|| outcome.statistic.clone()),
                question.group_in_words(outcome),
            ];
            let name = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
            // Coefficients have their own units, so some may be too near the line to read from the axis.
            let value = if statistic.is_none() {
                format!(": {}", rounded(outcome.estimate, 3))
            } else {
                String::new()
            };
            let interval = IntervalEstimate {
                estimate: outcome.estimate,
                lower: intervals[0].lower,
                upper: intervals[0].upper,
            };
            (
                shortened(&name, ROW_LABEL_WIDTH - value.len()).into_owned() + &value,
                interval,
            )
        };
        let rows = shown()
            .filter(|(outcome, _)| key(outcome) == (statistic.clone(), contrast))
            .map(row)
            .collect();
        let name = statistic
            .as_deref()
            .unwrap_or(if question.is_exponentiated {
                question.ratio_name
            } else {
                "coefficient"
            });
        let label = contrast.map_or(name.into(), |contrast| {
            format!("{} in {name}", contrast.name())
        });
        let no_effect = match (contrast, &statistic) {
            (None, Some(_)) => f64::NAN,
            _ => f64::from(question.is_exponentiated || contrast == Some(Contrast::Ratio)),
        };
        let x = Axis {
            is_log: question.is_exponentiated,
            ..Axis::named(label)
        };
        with_line(
            forest(x, question.level, Colour::Series(0), rows),
            "no effect",
            Colour::Grey,
            no_effect,
        )
    };
    let keys = distinct(shown().map(|(outcome, _)| key(outcome)));
    let title = match question.by {
        Some(by) => format!("Estimates by {by}"),
        None => "Coefficients".into(),
    };
    let count = if keys.len() > MAX_PANELS {
        format!(" (the first {MAX_PANELS} of {})", keys.len())
    } else {
        String::new()
    };
    Figure::new(
        title + &count,
        keys.into_iter().take(MAX_PANELS).map(panel).collect(),
    )
}
