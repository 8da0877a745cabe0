//! Small pictures made of characters, which stand beside a table's rows.

use super::plot::{Histogram, needs_log_scale};
use crate::linalg::vector::extremes;

const WIDTH: usize = 20;

/// Each value as a dot on one shared scale, with a line for its reach to either side.
pub fn interval_glyphs(values: &[(f64, f64)]) -> Vec<String> {
    let centres: Vec<f64> = values.iter().map(|value| value.0).collect();
    let is_log = needs_log_scale(&centres);
    let scaled = |value: f64, reach: f64| {
        if is_log {
            value.ln() + (reach / value).clamp(-1.0, 1.0)
        } else {
            value + reach
        }
    };
    let ends: Vec<[f64; 3]> = values
        .iter()
        .map(|&(value, reach)| [-1.0, 0.0, 1.0].map(|side| scaled(value, side * reach.max(0.0))))
        .collect();
    let (least, greatest) = extremes(ends.as_flattened());
    let draw = |ends: &[f64; 3]| {
        let [low, centre, high] = ends
            .map(|end| ((end - least) / (greatest - least) * (WIDTH - 1) as f64).round() as usize);
        let glyph = |place: usize| match place {
            _ if place == centre => '●',
            _ if place >= low => '─',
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
