//! Figures, described by what they show.

mod contour;
mod scale;
mod svg;

pub use contour::contour;
pub use scale::needs_log_scale;
pub use svg::render;

use crate::rows::{finite, sorted};

pub type Point = (f64, f64);

pub struct Figure {
    pub title: String,
    pub panels: Vec<Panel>,
    /// Whether all panels have one vertical scale.
    pub shares_y: bool,
}

#[derive(Default)]
pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub layers: Vec<Layer>,
}

#[derive(Default, Clone)]
pub struct Axis {
    pub label: String,
    pub is_log: bool,
    /// Names for the places 0, 1, 2, …
    pub categories: Vec<String>,
    /// The range to show, unless it is that of the layers.
    pub range: Option<(f64, f64)>,
}

impl Axis {
    pub fn named(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Colour {
    /// One of a palette that the colour-blind can tell apart.
    Series(usize),
    /// A place from 0 to 1 on a scale from dark to light.
    Ramp(f64),
    Ink,
    Grey,
}

impl Colour {
    /// The colour of one of `count` things: from the palette while that lasts.
    pub fn among(index: usize, count: usize) -> Self {
        if count <= 6 {
            Self::Series(index)
        } else {
            Self::Ramp(index as f64 / (count - 1) as f64)
        }
    }
}

/// How a layer's points are drawn. An undefined point breaks a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Thin,
    Dashed,
    Dots,
    /// Small and faint, for data.
    Scatter,
    Ring,
    /// The points come in pairs: each place's lower and upper end.
    Band,
    /// The points come in pairs: opposite corners.
    Bars,
    /// A line across the panel at each point's x.
    Upright,
    UprightDashed,
}

pub struct Layer {
    /// Empty for one that the legend leaves out.
    pub label: String,
    pub mark: Mark,
    pub colour: Colour,
    pub points: Vec<Point>,
}

impl Layer {
    pub fn new(
        label: impl Into<String>,
        mark: Mark,
        colour: Colour,
        points: impl IntoIterator<Item = Point>,
    ) -> Self {
        Self {
            label: label.into(),
            mark,
            colour,
            points: points.into_iter().collect(),
        }
    }
}

pub struct Histogram {
    start: f64,
    width: f64,
    pub counts: Vec<f64>,
}

impl Histogram {
    /// Of the finite values, less the furthest 0.1% at each end, which would otherwise set the scale.
    pub fn of(values: &[f64], bins: usize) -> Self {
        let values = sorted(&finite(values));
        let values = &values[values.len() / 1000..values.len() - values.len() / 1000];
        let (Some(&least), Some(&greatest)) = (values.first(), values.last()) else {
            return Self {
                start: 0.0,
                width: 1.0,
                counts: Vec::new(),
            };
        };
        let mut width = if greatest > least {
            greatest / bins as f64 - least / bins as f64
        } else {
            least.abs().max(1.0) / 10.0
        };
        // Values on a lattice, such as shares, get whole steps of it, or else the bars would alternate.
        let step = values
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&gap| gap > 1e-6 * width)
            .fold(f64::INFINITY, f64::min)
            .min(width * bins as f64);
        width = (width / step).ceil() * step;
        let start = least - step.min(width) / 2.0;
        let bin = |value: f64| (((value - start) / width) as usize).min(bins);
        let mut counts = vec![0.0; bin(greatest) + 1];
        values.iter().for_each(|&value| counts[bin(value)] += 1.0);
        Self {
            start,
            width,
            counts,
        }
    }

    pub fn layer(&self, label: &str) -> Layer {
        let edge = |bin: usize| self.start + bin as f64 * self.width;
        Layer::new(
            label,
            Mark::Bars,
            Colour::Series(0),
            self.counts
                .iter()
                .enumerate()
                .flat_map(|(bin, &count)| [(edge(bin), 0.0), (edge(bin + 1), count)]),
        )
    }
}
