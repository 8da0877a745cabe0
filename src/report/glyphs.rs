//! This module draws small pictures out of characters, to stand beside a table's rows.

use super::plot::{Histogram, needs_log_scale};
use crate::linalg::vector::extremes;

const WIDTH: usize = 20;

/// Draws each value as a dot, with a line from the lower to the upper end, all on one scale. Each entry holds the lower
/// end, the value and the upper end.
pub fn interval_glyphs(intervals: &[[f64; 3]]) -> Vec<String> {
    let is_log = needs_log_scale(&intervals.iter().map(|ends| ends[1]).collect::<Vec<_>>());
    let scaled = |ends: &[f64; 3]| {
        let value = ends[1];
        ends.map(|end| match (end.is_finite(), is_log) {
            (true, true) => value.ln() + (end / value).max(0.0).ln().clamp(-1.0, 1.0),
            (true, false) => end,
            (false, true) => value.ln(),
            (false, false) => value,
        })
    };
    let ends: Vec<[f64; 3]> = intervals.iter().map(scaled).collect();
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
