//! This module draws small pictures out of characters, to stand beside a table's rows.

use super::plot::{Histogram, needs_log_scale};
use crate::linalg::vector::extremes;

const WIDTH: usize = 20;

/// Draws each pair of a value and a half-width as a dot with a line to either side, all on one
/// scale.
pub fn interval_glyphs(values: &[(f64, f64)]) -> Vec<String> {
    let centres: Vec<f64> = values.iter().map(|value| value.0).collect();
    let is_log = needs_log_scale(&centres);
    let scaled = |value: f64, half_width: f64| {
        if is_log {
            value.ln() + (half_width / value).clamp(-1.0, 1.0)
        } else {
            value + half_width
        }
    };
    let ends: Vec<[f64; 3]> = values
        .iter()
        .map(|&(value, half_width)| {
            [-1.0, 0.0, 1.0].map(|side| scaled(value, side * half_width.max(0.0)))
        })
        .collect();
    let (least, greatest) = extremes(ends.as_flattened());
    let draw = |ends: &[f64; 3]| {
        let [low, centre, high] = ends
            .map(|end| ((end - least) / (greatest - least) * (WIDTH - 1) as f64).round() as usize);
        let glyph = |position: usize| match position {
            _ if position == centre => '●',
            _ if position >= low => '─',
            _ => ' ',
        };
        if ends[1].is_finite() {
            (0..=high.min(WIDTH)).map(glyph).collect()
        } else {
            String::new()
        }
    };
    ends.iter().map(draw).collect()
}

pub fn histogram_glyphs(values: &[f64]) -> String {
    let counts = Histogram::of(values, WIDTH).counts;
    let most = counts.iter().copied().fold(1.0, f64::max);
    counts
        .iter()
        .map(|count| {
            [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(8.0 * count / most).ceil() as usize]
        })
        .collect()
}
