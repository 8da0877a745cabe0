//! This module lays candidates out along an axis, with a panel for each model. The axis is the
//! hyperparameter that takes the most values.

use super::thinned;
use crate::model::{Candidate, Hyperparameter};
use crate::report::plot::{Axis, Colour, Layer, Mark, Panel, needs_log_scale};
use crate::rows::distinct;

/// A line is thinned to this many points.
const MAX_POINTS: usize = 300;
/// A panel is thinned to this many lines.
const MAX_LINES: usize = 10;
/// A categorical axis has room for this many characters of labels.
const AXIS_CHARACTERS: usize = 50;
/// A line with at most this many points also gets a dot at each.
const MAX_DOTTED_POINTS: usize = 30;

/// A line joins candidates that differ in one hyperparameter. Each stop is a position on the axis
/// and a candidate's index.
pub struct Line {
    pub label: String,
    pub stops: Vec<(f64, usize)>,
}

pub struct Sweep {
    pub panel: Panel,
    pub lines: Vec<Line>,
    /// Each line has a colour that no other series of the figure has.
    colours: Vec<Colour>,
}

fn grouped<K: PartialEq>(
    members: impl IntoIterator<Item = usize>,
    key: impl Fn(usize) -> K,
) -> Vec<(K, Vec<usize>)> {
    let mut groups: Vec<(K, Vec<usize>)> = Vec::new();
    for member in members {
        let key = key(member);
        match groups.iter_mut().rev().find(|group| group.0 == key) {
            Some(group) => group.1.push(member),
            None => groups.push((key, vec![member])),
        }
    }
    groups
}

/// Lays out the panels of the `shown` candidates. Long lines are thinned, but the candidate `kept` is never dropped.
pub fn sweeps(candidates: &[Candidate], shown: &[usize], kept: Option<usize>) -> Vec<Sweep> {
    let models = grouped(shown.iter().copied(), |candidate| {
        candidates[candidate].model
    });
    let varied = |members: &[usize]| {
        let number = |member: usize, setting: &Hyperparameter| {
            candidates[member]
                .setting(&setting.name)?
                .number()
                .map(f64::to_bits)
        };
        let distinct = |setting: &Hyperparameter| {
            members
                .iter()
                .filter_map(|&member| number(member, setting))
                .collect::<foldhash::HashSet<_>>()
                .len()
        };
        candidates[members[0]]
            .settings
            .iter()
            .filter(|setting| distinct(setting) > 1)
            .max_by_key(|setting| distinct(setting))
    };
    if models.iter().all(|(_, members)| varied(members).is_none()) {
        return vec![categorical(candidates, shown)];
    }
    let sweep = |(model, members): &(_, Vec<usize>)| {
        let mut sweep = varied(members).map_or_else(
            || categorical(candidates, members),
            |setting| numeric(candidates, members, &setting.name, kept),
        );
        sweep.panel.title = if models.len() > 1 {
            format!("{model}")
        } else {
            String::new()
        };
        sweep
    };
    let mut sweeps: Vec<Sweep> = models.iter().map(sweep).collect();
    colour_lines(&mut sweeps);
    sweeps
}

/// Gives each distinct label one colour across the panels. A panel of one line uses the palette for its quantities, so
/// the others then take the ramp.
fn colour_lines(sweeps: &mut [Sweep]) {
    let several = sweeps.iter().filter(|sweep| sweep.lines.len() > 1);
    let labels = distinct(
        several
            .flat_map(|sweep| &sweep.lines)
            .map(|line| line.label.clone()),
    );
    let is_palette_taken = sweeps.iter().any(|sweep| sweep.lines.len() == 1);
    let colour = |line: &Line| match labels.iter().position(|label| *label == line.label) {
        Some(index) if is_palette_taken => {
            Colour::Ramp(index as f64 / (labels.len() - 1).max(1) as f64)
        }
        Some(index) => Colour::among(index, labels.len()),
        None => Colour::Series(0),
    };
    for sweep in sweeps {
        sweep.colours = sweep.lines.iter().map(colour).collect();
    }
}

/// Gives each candidate a category on the axis. Labels that are too long are numbered there, and
/// spelled out in the legend.
fn categorical(candidates: &[Candidate], members: &[usize]) -> Sweep {
    let labels: Vec<String> = members
        .iter()
        .map(|&member| candidates[member].label())
        .collect();
    let labels_fit = labels
        .iter()
        .all(|label| label.chars().count() * labels.len() <= AXIS_CHARACTERS);
    let number = |position: usize| (members[position] + 1).to_string();
    let categories = if labels_fit {
        labels.clone()
    } else {
        (0..labels.len()).map(number).collect()
    };
    let layers = labels
        .iter()
        .enumerate()
        .filter(|_| !labels_fit)
        .map(|(position, label)| {
            Layer::new(
                format!("{}: {label}", number(position)),
                Mark::Dots,
                Colour::Ink,
                [],
            )
        })
        .collect();
    let panel = Panel {
        x: Axis {
            categories,
            ..Axis::named("candidate")
        },
        layers,
        ..Panel::default()
    };
    Sweep {
        panel,
        colours: Vec::new(),
        lines: vec![Line {
            label: String::new(),
            stops: members
                .iter()
                .enumerate()
                .map(|(position, &member)| (position as f64, member))
                .collect(),
        }],
    }
}

fn numeric(candidates: &[Candidate], members: &[usize], name: &str, kept: Option<usize>) -> Sweep {
    let position = |member: usize| {
        candidates[member]
            .setting(name)
            .and_then(|value| value.number())
            .unwrap_or(f64::NAN)
    };
    let rest = |member: usize| {
        candidates[member]
            .settings
            .iter()
            .filter(|setting| setting.name != name)
            .collect::<Vec<_>>()
    };
    let lines = grouped(members.iter().copied(), rest);
    let thinned_keeping = |count: usize, most: usize, is_kept: &dyn Fn(usize) -> bool| {
        (0..count)
            .filter(|&index| {
                is_kept(index) || thinned(count, most).any(|retained| retained == index)
            })
            .collect::<Vec<_>>()
    };
    let line = |index: usize| {
        let (rest, mut members) = lines[index].clone();
        members.sort_by(|&a, &b| position(a).total_cmp(&position(b)));
        let stops = thinned_keeping(members.len(), MAX_POINTS, &|at| Some(members[at]) == kept)
            .into_iter()
            .map(|at| (position(members[at]), members[at]))
            .collect();
        Line {
            label: rest
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(" "),
            stops,
        }
    };
    let positions: Vec<f64> = members.iter().map(|&member| position(member)).collect();
    // Evenly spaced values keep their spacing, however wide their range.
    let is_log = needs_log_scale(&positions)
        && crate::rows::median(&mut positions.clone())
            < 0.25 * positions.iter().copied().fold(0.0, f64::max);
    let panel = Panel {
        x: Axis {
            is_log,
            ..Axis::named(name)
        },
        ..Panel::default()
    };
    Sweep {
        panel,
        colours: Vec::new(),
        lines: thinned_keeping(lines.len(), MAX_LINES, &|index| {
            kept.is_some_and(|kept| lines[index].1.contains(&kept))
        })
        .into_iter()
        .map(line)
        .collect(),
    }
}

impl Line {
    pub fn points(&self, value: impl Fn(usize) -> f64) -> Vec<(f64, f64)> {
        self.stops
            .iter()
            .map(|&(position, candidate)| (position, value(candidate)))
            .collect()
    }
}

impl Sweep {
    /// Adds a quantity along one line: joined on a numeric axis, and dotted where the stops are few.
    pub fn trace(
        &mut self,
        line: usize,
        label: &str,
        mark: Mark,
        colour: Colour,
        value: impl Fn(usize) -> f64,
    ) {
        let points = self.lines[line].points(value);
        let is_joined = self.panel.x.categories.is_empty();
        if points.iter().all(|point| !point.1.is_finite()) {
            return;
        }
        if is_joined {
            self.panel
                .layers
                .push(Layer::new(label, mark, colour, points.clone()));
        }
        if !is_joined || mark == Mark::Line && points.len() <= MAX_DOTTED_POINTS {
            self.panel.layers.push(Layer::new(
                if is_joined { "" } else { label },
                if mark == Mark::Thin {
                    Mark::Scatter
                } else {
                    Mark::Dots
                },
                colour,
                points,
            ));
        }
    }

    pub fn band(&mut self, line: usize, label: &str, ends: impl Fn(usize) -> [f64; 2]) {
        let separator = (!self.panel.x.categories.is_empty()).then_some([(f64::NAN, f64::NAN); 2]);
        let pairs: Vec<_> = self.lines[line]
            .stops
            .iter()
            .flat_map(|&(position, candidate)| {
                [ends(candidate).map(|end| (position, end))]
                    .into_iter()
                    .chain(separator)
            })
            .collect();
        if pairs.iter().any(|pair| pair[0].1.is_finite()) {
            self.panel.layers.push(Layer::new(
                label,
                Mark::Band,
                Colour::Series(0),
                pairs.concat(),
            ));
        }
    }

    pub fn ring(&mut self, label: &str, candidate: usize, value: f64) {
        let positions = self
            .lines
            .iter()
            .flat_map(|line| &line.stops)
            .filter(|stop| stop.1 == candidate)
            .map(|stop| (stop.0, value));
        let ring = Layer::new(label, Mark::Ring, Colour::Ink, positions);
        if !ring.points.is_empty() {
            self.panel.layers.push(ring);
        }
    }

    /// Draws one quantity along every line of the panel, each in a different colour.
    pub fn trace_each(&mut self, value: impl Fn(usize) -> f64) {
        for line in 0..self.lines.len() {
            let label = self.lines[line].label.clone();
            self.trace(line, &label, Mark::Line, self.colours[line], &value);
        }
    }
}
