//! This module plots error and other quantities against the flexibility of the candidates.

use super::sweep::{Sweep, sweeps};
use super::{forest, thinned};
use crate::analysis::biasvar::{Decomposition, Part};
use crate::analysis::complexity::Complexity;
use crate::analysis::validate::{Assessment, Estimate, Selection};
use crate::model::Candidate;
use crate::named::Named;
use crate::report::plot::{Axis, Colour, Figure, Histogram, Layer, Mark, Panel, needs_log_scale};
use crate::rows::Factor;

/// A panel draws at most this many repeats.
const MAX_REPEATS: usize = 30;
/// The lines of the repeats have at most this many points in all.
const MAX_REPEAT_POINTS: usize = 2000;
/// More folds than this are drawn as a histogram.
const MAX_FOLD_DOTS: usize = 200;
/// The map of folds draws at most this many rows.
const MAX_MAPPED_ROWS: usize = 2000;

/// Puts the sweeps on one vertical scale, which is logarithmic if the `leading` values need it. The
/// scale reaches no further than is needed to read those values.
fn figure(title: String, label: &str, sweeps: Vec<Sweep>, leading: &[f64]) -> Figure {
    let is_log = needs_log_scale(leading);
    let (least, greatest) = crate::linalg::vector::extremes(leading);
    let all: Vec<f64> = sweeps
        .iter()
        .flat_map(|sweep| &sweep.panel.layers)
        .flat_map(|layer| &layer.points)
        .map(|point| point.1)
        .filter(|&value| !is_log || value > 0.0)
        .collect();
    let (lowest, highest) = crate::linalg::vector::extremes(&all);
    let range = if is_log {
        (lowest.max(least / 300.0), highest.min(2.0 * greatest))
    } else {
        (
            lowest,
            highest.min(greatest + 2.0 * greatest.abs().max(greatest - least)),
        )
    };
    let y = Axis {
        is_log,
        range: Some(range),
        ..Axis::named(label)
    };
    Figure {
        title,
        panels: sweeps
            .into_iter()
            .map(|sweep| Panel {
                y: y.clone(),
                ..sweep.panel
            })
            .collect(),
        shares_y: true,
    }
}

/// Draws the error against the settings. Several models are compared on one axis, beside the leading model's curve.
pub fn error_curve(
    assessment: &Assessment,
    selection: Option<&Selection>,
    target: &str,
    level: f64,
) -> Figure {
    let (winner, leaders) = (
        selection.map(|selection| selection.winner),
        assessment.best_of_each_model(selection),
    );
    let candidates = &assessment.lineup.candidates;
    let model = candidates[winner.unwrap_or(leaders[0])].model;
    let shown: Vec<usize> = (0..candidates.len())
        .filter(|&candidate| candidates[candidate].model == model)
        .collect();
    let mut figure = curve_of(assessment, &shown, winner, target);
    if leaders.len() > 1 {
        figure.panels.truncate(usize::from(shown.len() > 1));
        if let Some(curve) = figure.panels.first_mut() {
            curve.title = format!("The settings of {model}");
        }
        let title = "Each model at its best".into();
        figure.panels.insert(
            0,
            Panel {
                title,
                ..forest::models(assessment, &leaders, winner, level)
            },
        );
        figure.shares_y = false;
    }
    figure
}

fn curve_of(
    assessment: &Assessment,
    shown: &[usize],
    winner: Option<usize>,
    target: &str,
) -> Figure {
    let candidates = &assessment.lineup.candidates;
    let estimates: Vec<Estimate> = (0..candidates.len())
        .map(|candidate| assessment.headline(candidate))
        .collect();
    let (metric, target) = (
        estimates[0].metric.to_string(),
        crate::diagnostics::shortened(target, 36),
    );
    if candidates.len() == 1 && estimates[0].estimator.is_none() {
        return folds(
            assessment,
            &estimates[0],
            format!("Held-out {metric} of {target}: {}", candidates[0].label()),
        );
    }
    let mut sweeps = sweeps(candidates, shown, winner);
    for sweep in &mut sweeps {
        if sweep.lines.len() > 1 {
            sweep.trace_each(|candidate| estimates[candidate].estimate);
        } else {
            trace_errors(sweep, assessment, &estimates);
        }
        if let Some(winner) = winner {
            sweep.ring("chosen", winner, estimates[winner].estimate);
        }
    }
    let leading: Vec<f64> = shown
        .iter()
        .map(|&candidate| estimates[candidate])
        .flat_map(|estimate| [estimate.estimate, estimate.test.estimate])
        .collect();
    figure(
        format!("How well {target} is predicted"),
        &metric,
        sweeps,
        &leading,
    )
}

/// Draws the estimated error along a panel's only line, with its interval and the other errors.
fn trace_errors(sweep: &mut Sweep, assessment: &Assessment, estimates: &[Estimate]) {
    sweep.band(0, "interval", |candidate| {
        [estimates[candidate].lower, estimates[candidate].upper]
    });
    trace_repeats(sweep, assessment);
    sweep.trace(0, "training", Mark::Dashed, Colour::Grey, |candidate| {
        estimates[candidate].train
    });
    if estimates[0].estimator.is_some() {
        sweep.trace(
            0,
            "naive bootstrap",
            Mark::Dashed,
            Colour::Series(4),
            |candidate| assessment.estimates(candidate, 0)[0].estimate,
        );
        sweep.trace(
            0,
            "out of bag",
            Mark::Dashed,
            Colour::Series(2),
            |candidate| assessment.estimates(candidate, 0)[1].estimate,
        );
    }
    sweep.trace(0, "leaky", Mark::Line, Colour::Series(3), |candidate| {
        estimates[candidate].leaky
    });
    sweep.trace(0, "test set", Mark::Line, Colour::Series(1), |candidate| {
        estimates[candidate].test.estimate
    });
    sweep.trace(
        0,
        estimates[0]
            .estimator
            .map_or("cross-validated", Named::name),
        Mark::Line,
        Colour::Series(0),
        |candidate| estimates[candidate].estimate,
    );
}

/// Draws a thin line for each repeat of the cross-validation.
fn trace_repeats(sweep: &mut Sweep, assessment: &Assessment) {
    let repeats: foldhash::HashMap<usize, Vec<f64>> = sweep.lines[0]
        .stops
        .iter()
        .map(|stop| (stop.1, assessment.repeats(stop.1, 0)))
        .collect();
    let count = repeats
        .values()
        .map(Vec::len)
        .min()
        .unwrap_or(0)
        .min(MAX_REPEAT_POINTS / repeats.len())
        .min(MAX_REPEATS);
    let score = |candidate: usize, repeat: usize| repeats[&candidate][repeat];
    for repeat in 0..count {
        sweep.trace(
            0,
            "each repeat",
            Mark::Thin,
            Colour::Series(0),
            |candidate| score(candidate, repeat),
        );
    }
}

/// Draws a single candidate's fold scores as dots, or as a histogram if they are many.
fn folds(assessment: &Assessment, estimate: &Estimate, title: String) -> Figure {
    let (values, metric) = (
        assessment.fold_values(0, 0, &assessment.fold_variances()),
        estimate.metric.to_string(),
    );
    let panel = if values.len() > MAX_FOLD_DOTS {
        fold_histogram(&values, estimate, metric)
    } else {
        fold_dots(&values, estimate, metric)
    };
    Figure {
        title,
        panels: vec![panel],
        shares_y: false,
    }
}

fn fold_histogram(values: &[f64], estimate: &Estimate, metric: String) -> Panel {
    let upright = |label: &str, mark: Mark, positions: &[f64]| {
        Layer::new(
            label,
            mark,
            Colour::Series(1),
            positions.iter().map(|&position| (position, 0.0)),
        )
    };
    let layers = vec![
        Histogram::of(values, 50).layer("folds"),
        upright("estimate", Mark::Upright, &[estimate.estimate]),
        upright(
            "interval",
            Mark::UprightDashed,
            &[estimate.lower, estimate.upper],
        ),
    ];
    Panel {
        x: Axis::named(metric),
        y: Axis::named("folds"),
        layers,
        ..Panel::default()
    }
}

fn fold_dots(values: &[f64], estimate: &Estimate, metric: String) -> Panel {
    let ends = [1.0, values.len().max(2) as f64];
    let level = |label: &str, mark: Mark, colour: Colour, value: f64| {
        Some(Layer::new(
            label,
            mark,
            colour,
            ends.map(|end| (end, value)),
        ))
        .filter(|_| value.is_finite())
    };
    let layers = [
        Some(Layer::new(
            "interval",
            Mark::Band,
            Colour::Series(0),
            ends.into_iter()
                .flat_map(|end| [(end, estimate.lower), (end, estimate.upper)]),
        )),
        level("estimate", Mark::Line, Colour::Series(0), estimate.estimate),
        level("training", Mark::Dashed, Colour::Grey, estimate.train),
        level(
            "test set",
            Mark::Line,
            Colour::Series(1),
            estimate.test.estimate,
        ),
        level("leaky", Mark::Line, Colour::Series(3), estimate.leaky),
        Some(Layer::new(
            "each fold",
            Mark::Dots,
            Colour::Ink,
            values
                .iter()
                .zip(1..)
                .map(|(&value, fold)| (f64::from(fold), value)),
        )),
    ];
    Panel {
        x: Axis::named("fold"),
        y: Axis {
            is_log: needs_log_scale(values),
            ..Axis::named(metric)
        },
        layers: layers.into_iter().flatten().collect(),
        ..Panel::default()
    }
}

pub fn trade_off(candidates: &[Candidate], results: &[Decomposition], best: usize) -> Figure {
    let errors: Vec<f64> = results
        .iter()
        .map(|result| result.mean(Part::Error))
        .collect();
    let bias = if results[best].mean(Part::Bias2).is_finite() {
        (Part::Bias2, "bias²")
    } else {
        (Part::Bias2Noise, "bias² + noise")
    };
    let mut sweeps = sweeps(candidates, &Vec::from_iter(0..candidates.len()), Some(best));
    for sweep in &mut sweeps {
        if sweep.lines.len() > 1 {
            sweep.trace_each(|candidate| errors[candidate]);
        } else {
            let parts = [
                ((Part::Noise, "noise"), Mark::Dashed, Colour::Grey),
                (bias, Mark::Line, Colour::Series(0)),
                ((Part::Variance, "variance"), Mark::Line, Colour::Series(1)),
                (
                    (Part::Error, "their sum: the error"),
                    Mark::Line,
                    Colour::Ink,
                ),
            ];
            for ((name, label), mark, colour) in parts {
                sweep.trace(0, label, mark, colour, |candidate| {
                    results[candidate].mean(name)
                });
            }
        }
        sweep.ring("least error", best, errors[best]);
    }
    figure(
        "Bias, variance and noise".into(),
        "mean squared error",
        sweeps,
        &errors,
    )
}

pub fn degrees_of_freedom(candidates: &[Candidate], results: &[Complexity]) -> Figure {
    let mut sweeps = sweeps(candidates, &Vec::from_iter(0..candidates.len()), None);
    for sweep in &mut sweeps {
        if sweep.lines.len() > 1 {
            sweep.trace_each(|candidate| results[candidate].df_simulated);
        } else {
            sweep.band(0, "± 2 standard errors", |candidate| {
                [-2.0, 2.0].map(|multiple| {
                    results[candidate].df_simulated + multiple * results[candidate].df_se
                })
            });
            sweep.trace(0, "simulated", Mark::Line, Colour::Series(0), |candidate| {
                results[candidate].df_simulated
            });
            sweep.trace(
                0,
                "trace or parameters",
                Mark::Dashed,
                Colour::Series(1),
                |candidate| results[candidate].df,
            );
        }
    }
    figure(
        "Degrees of freedom".into(),
        "degrees of freedom",
        sweeps,
        &results
            .iter()
            .map(|result| result.df_simulated)
            .collect::<Vec<_>>(),
    )
}

pub fn fold_map(folds: &Factor) -> Figure {
    let points = thinned(folds.codes.len(), MAX_MAPPED_ROWS).map(|row| {
        (
            row as f64 + 1.0,
            folds
                .levels
                .get(folds.codes[row] as usize)
                .map_or(f64::NAN, |_| folds.codes[row].into()),
        )
    });
    let y = Axis {
        categories: folds.levels.to_vec(),
        ..Axis::named("fold")
    };
    let panel = Panel {
        x: Axis::named("row"),
        y,
        layers: vec![Layer::new("", Mark::Scatter, Colour::Series(0), points)],
        ..Panel::default()
    };
    Figure {
        title: "Where each row goes".into(),
        panels: vec![panel],
        shares_y: false,
    }
}
