//! This module draws fits over two features, as decision boundaries or level curves.

use super::{Fits, MAX_DOTS, axis_of};
use crate::data::Target;
use crate::diagnostics::rounded;
use crate::engine::predict;
use crate::error::Result;
use crate::linalg::Matrix;
use crate::linalg::vector::extremes;
use crate::model::Fit;
use crate::present::figures::thinned;
use crate::report::plot::{Colour, Layer, Mark, Panel, contour};

impl Fits<'_> {
    /// Draws a panel for each candidate over two features, with its decision boundaries or level
    /// curves.
    pub(super) fn maps(&self) -> Result<Vec<Panel>> {
        let steps = if self.fits.len() > 4 { 60 } else { 100 };
        let [(x, across, xs), (y, up, ys)] =
            [0, 1].map(|feature| axis_of(&self.data.variables[feature], steps));
        let positions = [
            xs.iter().flat_map(|&x| ys.iter().map(move |_| x)).collect(),
            ys.repeat(xs.len()),
        ];
        let (grid, truth) = (self.grid(&positions), self.truth(&positions));
        let lines =
            |value: &dyn Fn(usize) -> f64| contour(&xs, &ys, |i, j| value(i * ys.len() + j));
        let (codes, labels, levels) = colour_groups(&self.drawn_target());
        let panel = |(label, fit, _): &(String, Fit, bool)| {
            let predicted = predict(fit, &grid, grid.all_rows())?;
            let dots = |(code, label): (u32, &String)| {
                let colour = if levels.is_empty() {
                    Colour::among(code as usize, labels.len())
                } else {
                    Colour::Ramp(f64::from(code) / 4.0)
                };
                Layer::new(
                    label,
                    Mark::Scatter,
                    colour,
                    thinned(codes.len(), MAX_DOTS / self.fits.len())
                        .filter(|&row| codes[row] == code)
                        .map(|row| (across[row], up[row])),
                )
            };
            let mut layers: Vec<Layer> = (0..)
                .zip(&labels)
                .map(dots)
                .filter(|layer| !layer.points.is_empty())
                .collect();
            let lead = |class: usize, at: usize| match fit.predictor.threshold(0) {
                Some(threshold) => predicted[(at, class)] - threshold,
                None => margin(&predicted, class, at),
            };
            let (contours, name): (Vec<_>, _) = match levels.is_empty() {
                true => (
                    (1..labels.len())
                        .flat_map(|class| lines(&|at| lead(class, at)))
                        .collect(),
                    "decision boundary",
                ),
                false => (
                    levels
                        .iter()
                        .flat_map(|level| lines(&|at| predicted[at] - level))
                        .collect(),
                    "fitted level curves",
                ),
            };
            layers.push(Layer::new(name, Mark::Line, Colour::Ink, contours));
            if let Some(truth) = &truth {
                let (levels, name) = if levels.is_empty() {
                    (&[0.5][..], "Bayes boundary")
                } else {
                    (&levels[..], "true level curves")
                };
                layers.push(Layer::new(
                    name,
                    Mark::Dashed,
                    Colour::Series(3),
                    levels
                        .iter()
                        .flat_map(|level| lines(&|at| truth[at] - level)),
                ));
            }
            Ok(Panel {
                title: label.clone(),
                x: x.clone(),
                y: y.clone(),
                layers,
            })
        };
        self.fits.iter().map(panel).collect()
    }
}

/// Returns each row's colour group, the groups' labels, and the edges between them. Classes have
/// no edges. For a numeric target, five bands of equal width stand in for classes.
fn colour_groups(target: &Target) -> (Vec<u32>, Vec<String>, Vec<f64>) {
    match target {
        Target::Classes(classes) => (classes.codes.to_vec(), classes.levels.to_vec(), Vec::new()),
        Target::Numbers(values) => {
            let (least, greatest) = extremes(values);
            let edges: Vec<f64> = (0..=5)
                .map(|edge| least + (greatest - least) * f64::from(edge) / 5.0)
                .collect();
            let labels = edges
                .windows(2)
                .map(|band| format!("{} to {}", rounded(band[0], 3), rounded(band[1], 3)))
                .collect();
            (
                values
                    .iter()
                    .map(|&value| edges[1..5].partition_point(|&edge| edge <= value) as u32)
                    .collect(),
                labels,
                edges[1..5].to_vec(),
            )
        }
    }
}

/// Returns how far a class's probability at one grid point exceeds that of every other class.
fn margin(predicted: &Matrix, class: usize, at: usize) -> f64 {
    predicted[(at, class)]
        - (0..predicted.ncols())
            .filter(|&other| other != class)
            .map(|other| predicted[(at, other)])
            .fold(0.0, f64::max)
}
