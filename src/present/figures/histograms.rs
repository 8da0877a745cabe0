//! This module draws the distributions of statistics as histograms.

use crate::analysis::bootstrap::{Interval, Outcome};
use crate::analysis::permute::Test;
use crate::diagnostics::rounded;
use crate::present::permute::label;
use crate::report::plot::{Axis, Colour, Figure, Histogram, Layer, Mark, Panel};
use crate::rows::finite;

const MAX_PANELS: usize = 24;

fn panel(name: &str, unit: &str, values: &[f64], label: &str, centre: f64) -> Panel {
    let bins = ((values.len() as f64).sqrt() as usize).clamp(5, 50);
    let layers = vec![
        Histogram::of(values, bins).layer(""),
        Layer::new(label, Mark::Upright, Colour::Ink, [(centre, 0.0)]),
    ];
    Panel {
        x: Axis::named(name),
        y: Axis::named(unit),
        layers,
        ..Panel::default()
    }
}

fn figure(title: &str, count: usize, panels: impl Iterator<Item = Panel>) -> Figure {
    Figure {
        title: if count > MAX_PANELS {
            format!("{title} (the first {MAX_PANELS} of {count})")
        } else {
            title.into()
        },
        panels: panels.take(MAX_PANELS).collect(),
        shares_y: false,
    }
}

/// Draws a histogram of each named series. `unit` names what the bars count, such as rows.
pub fn histograms<'a>(
    title: &str,
    unit: &str,
    named: impl ExactSizeIterator<Item = (&'a str, &'a [f64])>,
) -> Figure {
    let mean = |values: &[f64]| crate::linalg::vector::mean(&finite(values));
    figure(
        title,
        named.len(),
        named.map(|(name, values)| panel(name, unit, values, "mean", mean(values))),
    )
}

pub fn bootstrap_histograms(
    outcomes: &[Outcome],
    intervals: &[Vec<Interval>],
    level: f64,
) -> Figure {
    let mut methods = Vec::new();
    let with_intervals = |(outcome, intervals): (&Outcome, &Vec<Interval>)| {
        let mut panel = panel(
            &outcome.label(),
            "resamples",
            &outcome.replicates,
            "estimate",
            outcome.estimate,
        );
        for Interval {
            method,
            lower,
            upper,
            ..
        } in intervals
        {
            if !methods.contains(method) {
                methods.push(*method);
            }
            let colour = Colour::Series(
                1 + methods
                    .iter()
                    .position(|known| known == method)
                    .unwrap_or(0),
            );
            panel.layers.push(Layer::new(
                format!("{}% {method} interval", rounded(100.0 * level, 8)),
                Mark::UprightDashed,
                colour,
                [(*lower, 0.0), (*upper, 0.0)],
            ));
        }
        panel
    };
    figure(
        "The bootstrap distribution",
        outcomes.len(),
        outcomes.iter().zip(intervals).map(with_intervals),
    )
}

/// Draws the values that the shuffles gave, with the observed one.
pub fn null_histograms(tests: &[Test]) -> Figure {
    let of_test = |test: &Test| Panel {
        title: if test.p_value.is_nan() {
            "cannot be tested".into()
        } else {
            format!("p = {}", rounded(test.p_value, 2))
        },
        ..panel(
            &label(test),
            "shuffles",
            &test.null_values,
            "observed",
            test.estimate,
        )
    };
    figure(
        "What chance alone would give",
        tests.len(),
        tests.iter().map(of_test),
    )
}
