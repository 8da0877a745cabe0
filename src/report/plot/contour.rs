//! This module traces level curves by marching squares.

use std::collections::BTreeMap;

use super::Point;

/// An edge is the pair of grid points that it joins, with the lesser first.
type Edge = [(usize, usize); 2];

/// Traces the lines along which `value` crosses 0 on a grid. An undefined point follows each line.
pub fn contour(xs: &[f64], ys: &[f64], value: impl Fn(usize, usize) -> f64) -> Vec<Point> {
    let mut links: BTreeMap<Edge, Vec<Edge>> = BTreeMap::new();
    for (i, j) in (1..xs.len()).flat_map(|i| (1..ys.len()).map(move |j| (i, j))) {
        let edges = [
            [(i - 1, j - 1), (i, j - 1)],
            [(i, j - 1), (i, j)],
            [(i - 1, j), (i, j)],
            [(i - 1, j - 1), (i - 1, j)],
        ];
        let crossed: Vec<Edge> = edges
            .into_iter()
            .filter(|[from, to]| (value(from.0, from.1) > 0.0) != (value(to.0, to.1) > 0.0))
            .collect();
        for &[a, b] in crossed.as_chunks().0 {
            links.entry(a).or_default().push(b);
            links.entry(b).or_default().push(a);
        }
    }
    let crossing = |[from, to]: Edge| {
        let share = value(from.0, from.1) / (value(from.0, from.1) - value(to.0, to.1));
        (
            xs[from.0] + share * (xs[to.0] - xs[from.0]),
            ys[from.1] + share * (ys[to.1] - ys[from.1]),
        )
    };
    // Open lines are followed from an end, and then loops from anywhere.
    let mut starts: Vec<Edge> = links.keys().copied().collect();
    starts.sort_by_key(|edge| links[edge].len());
    let mut points = Vec::new();
    for mut edge in starts {
        if links[&edge].is_empty() {
            continue;
        }
        points.push(crossing(edge));
        while let Some(next) = links.get_mut(&edge).and_then(Vec::pop) {
            links
                .entry(next)
                .or_default()
                .retain(|&other| other != edge);
            points.push(crossing(next));
            edge = next;
        }
        points.push((f64::NAN, f64::NAN));
    }
    points
}
