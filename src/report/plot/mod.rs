//! This module describes a figure by its panels, axes and layers, apart from how it is rendered.

mod contour;
mod scale;
mod svg;

pub use contour::contour;
pub use scale::{ROW_LABEL_WIDTH, needs_log_scale};
pub use svg::render;

use crate::rows::{finite, sorted};

pub type Point = (f64, f64);

pub struct Figure {
    pub title: String,
    pub panels: Vec<Panel>,
    /// This is true if all panels have the same vertical scale.
    pub shares_y: bool,
}

impl Figure {
    /// Makes a figure whose panels have scales of their own.
    pub fn new(title: impl Into<String>, panels: Vec<Panel>) -> Self {
        Self {
            title: title.into(),
            panels,
            shares_y: false,
        }
    }
}

#[derive(Default, Clone)]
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
    /// A categorical axis shows these names at the positions 0, 1, 2 and so on.
    pub categories: Vec<String>,
    /// If there are any, these positions are marked with these labels in place of round numbers.
    pub ticks: Vec<(f64, String)>,
    /// The axis shows this range, or the range of the layers if it is `None`.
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
    /// This is an index into a palette that colour-blind readers can tell apart.
    Series(usize),
    /// This is a position from 0 to 1 on a scale from dark to light.
    Ramp(f64),
    Ink,
    Grey,
}

impl Colour {
    /// Picks the colour of one of `count` series, from the palette if it has enough and otherwise
    /// from the ramp.
    pub fn among(index: usize, count: usize) -> Self {
        if count <= 6 {
            Self::Series(index)
        } else {
            Self::Ramp(index as f64 / (count - 1) as f64)
        }
    }
}

/// A mark says how a layer's points are drawn. An undefined point breaks a line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Thin,
    Dashed,
    Dots,
    /// The dots are small and faint, as suits raw data.
    Scatter,
    Ring,
    /// The points come in pairs, which are the lower and upper end of the band at one x.
    Band,
    /// The points come in pairs, which are opposite corners of a bar.
    Bars,
    /// A vertical line crosses the panel at each point's x.
    Upright,
    UprightDashed,
}

#[derive(Clone)]
pub struct Layer {
    /// The legend shows this label, and leaves the layer out if it is empty.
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
    /// Bins the finite values, leaving out the furthest 0.1% at each end, which would otherwise set
    /// the scale.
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
        // For values on a lattice, such as proportions, a bin spans a whole number of steps.
        // Otherwise tall and short bars would alternate.
        let step = values
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&difference| difference > 1e-6 * width)
            .fold(f64::INFINITY, f64::min)
            .min(width * bins as f64);
        width = (width / step).ceil() * step;
        let start = least - step.min(width) / 2.0;
        let bin = |value: f64| (((value - start) / width) as usize).min(bins);
        let mut counts = vec![0.0; bin(greatest) + 1];
        for &value in values {
            counts[bin(value)] += 1.0;
        }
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
