//! Learns the basis of a natural cubic spline, which is that of R's `ns(x, df)`.

use super::quantile::even_quantiles;
use crate::linalg::vector::{add_scaled, dot, normaliser};

/// Knots that are no further apart than this share of the range count as one.
const TIED_KNOTS: f64 = 1e-10;
/// A cubic has this many coefficients, and this many cubic B-splines overlap between two knots.
const ORDER: usize = 4;

/// These are the coefficients of 1, t, t² and t³, where t is the distance from a knot.
type Cubic = [f64; ORDER];

pub struct NaturalSpline {
    /// Values are multiplied by this power of two, so that the cubes of their differences stay in range.
    scale: f64,
    /// The distinct knots are scaled and ascending, and include the two boundary knots.
    knots: Vec<f64>,
    /// Each basis function has a line below the first knot, a cubic between each two, and a line above the last.
    functions: Vec<Vec<Cubic>>,
    /// This value stands in for a missing one.
    fill: f64,
}

impl NaturalSpline {
    /// Places the knots at quantiles of the values, once `fill` has replaced the missing ones.
    pub fn learn(values: &[f64], weights: Option<&[f64]>, df: usize, fill: f64) -> Self {
        let filled: Vec<f64> = values
            .iter()
            .map(|&value| if value.is_nan() { fill } else { value })
            .collect();
        let mut knots = even_quantiles(&filled, weights, df);
        let range = knots.last().map_or(0.0, |last| last - knots[0]);
        knots.dedup_by(|later, earlier| *later - *earlier <= TIED_KNOTS * range);
        let scale = normaliser(range);
        for knot in &mut knots {
            *knot *= scale;
        }
        Self {
            scale,
            functions: natural_basis(&knots),
            knots,
            fill,
        }
    }

    /// Returns the number of basis functions, which is less than was asked for if knots were tied.
    pub fn df(&self) -> usize {
        self.functions.len()
    }

    /// Evaluates one basis function. A function that was lost to tied knots is 0.
    pub fn at(&self, function: usize, value: f64) -> f64 {
        let Some(pieces) = self.functions.get(function) else {
            return 0.0;
        };
        let value = self.scale * if value.is_nan() { self.fill } else { value };
        let piece = self.knots.partition_point(|&knot| knot <= value);
        evaluate(&pieces[piece], value - self.knots[piece.saturating_sub(1)])
    }
}

fn evaluate(&[a, b, c, d]: &Cubic, t: f64) -> f64 {
    a + t * (b + t * (c + t * d))
}

/// Returns the pieces of each basis function.
fn natural_basis(knots: &[f64]) -> Vec<Vec<Cubic>> {
    let [first, .., last] = *knots else {
        return Vec::new();
    };
    let padded = [&[first; ORDER - 1], knots, &[last; ORDER - 1]].concat();
    let intervals: Vec<[Cubic; ORDER]> = (0..knots.len() - 1)
        .map(|interval| b_splines(&padded, interval + ORDER - 1))
        .collect();
    let last_width = last - knots[knots.len() - 2];
    let pieces_of = |weights: &Vec<f64>| {
        let mut pieces = vec![[0.0; ORDER]; knots.len() + 1];
        for (interval, splines) in intervals.iter().enumerate() {
            for (spline, &weight) in splines.iter().zip(&weights[interval..]) {
                add_scaled(&mut pieces[interval + 1], weight, spline);
            }
        }
        pieces[0] = tangent(&pieces[1], 0.0);
        pieces[knots.len()] = tangent(&pieces[knots.len() - 1], last_width);
        pieces
    };
    natural_weights(knots).iter().map(pieces_of).collect()
}

fn tangent(cubic: &Cubic, t: f64) -> Cubic {
    let slope = cubic[1] + t * (2.0 * cubic[2] + 3.0 * t * cubic[3]);
    [evaluate(cubic, t), slope, 0.0, 0.0]
}

/// Returns the B-splines that are not 0 between knot `start` and the next, by the Cox–de Boor recursion.
fn b_splines(knots: &[f64], start: usize) -> [Cubic; ORDER] {
    let mut splines = [[0.0; ORDER]; ORDER];
    splines[0][0] = 1.0;
    for degree in 1..ORDER {
        let lower = std::mem::take(&mut splines);
        for (index, spline) in lower[..degree].iter().enumerate() {
            let (left, right) = (knots[start + index + 1 - degree], knots[start + index + 1]);
            for power in 0..degree {
                let share = spline[power] / (right - left);
                splines[index][power] += share * (right - knots[start]);
                splines[index][power + 1] -= share;
                splines[index + 1][power] += share * (knots[start] - left);
                splines[index + 1][power + 1] += share;
            }
        }
    }
    splines
}

/// Returns each basis function as weights of the B-splines. The first B-spline is left out for the intercept, and the
/// weights are the columns of a QR factor that are orthogonal to the curvatures at the two boundaries.
fn natural_weights(knots: &[f64]) -> Vec<Vec<f64>> {
    let last = knots.len() - 1;
    let count = last + ORDER - 1;
    let (mut left, mut right) = (vec![0.0; count], vec![0.0; count]);
    left[..3].copy_from_slice(&boundary_curvatures(|step| knots[step.min(last)]));
    right[count - 3..].copy_from_slice(&boundary_curvatures(|step| {
        knots[last.saturating_sub(step)]
    }));
    right[count - 3..].reverse();
    let first = Reflection::onto(1, left);
    first.apply(&mut right);
    let second = Reflection::onto(2, right);
    let column = |index: usize| {
        let mut weights = vec![0.0; count];
        weights[index] = 1.0;
        second.apply(&mut weights);
        first.apply(&mut weights);
        weights
    };
    (3..count).map(column).collect()
}

/// Returns the second derivatives at a boundary of the three outermost B-splines, up to a positive factor. `knot`
/// gives the knot that is a number of steps inwards.
fn boundary_curvatures(knot: impl Fn(usize) -> f64) -> [f64; 3] {
    let ratio = (knot(1) - knot(0)) / (knot(2) - knot(0));
    [1.0, -1.0 - ratio, ratio]
}

/// A Householder reflection with LINPACK's choice of sign, on which the coefficients' agreement with R depends.
struct Reflection {
    normal: Vec<f64>,
    axis: usize,
}

impl Reflection {
    /// Makes the reflection that turns the entries of `vector` from `axis` on into a multiple of that axis.
    fn onto(axis: usize, mut vector: Vec<f64>) -> Self {
        vector[..axis].fill(0.0);
        let sign = if vector[axis] < 0.0 { -1.0 } else { 1.0 };
        let length = sign * dot(&vector, &vector).sqrt();
        for entry in &mut vector {
            *entry /= length;
        }
        vector[axis] += 1.0;
        Self {
            normal: vector,
            axis,
        }
    }

    fn apply(&self, vector: &mut [f64]) {
        let along = dot(&self.normal, vector) / self.normal[self.axis];
        add_scaled(vector, -along, &self.normal);
    }
}
