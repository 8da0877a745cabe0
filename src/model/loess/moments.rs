//! With several features and many rows, a local fit comes from the weighted moments of its window, which one pass of
//! vector operations gives. A query whose normal equations are in doubt is fitted directly.

use pulp::Simd;

use super::blocks::{BLOCK, Block, Blocks};
use super::direct::{EDGE_TOLERANCE, Local, MAX_INFLATION};
use crate::linalg::vector::dot;
use crate::linalg::{Basis, Matrix};
use crate::model::knn::compact_order;
use crate::parallel;

/// This many neighbouring queries meet each block together, while it is in cache.
const QUERIES: usize = 16;
/// A window with less weight than this hangs on the rounding of weights at its edge, so it is fitted directly.
const LEAST_WEIGHT: f64 = 1e-3;

/// Returns the fit at each query, and the leverage that a row of weight 1 would have there.
pub fn smooth(local: &Local, queries: &Matrix) -> Vec<(f64, f64)> {
    let smooth = match (queries.ncols(), local.window.degree) {
        (2, 0) => smooth_with::<2, 1>,
        (2, 1) => smooth_with::<2, 3>,
        (2, 2) => smooth_with::<2, 6>,
        (3, 0) => smooth_with::<3, 1>,
        (3, 1) => smooth_with::<3, 4>,
        (3, 2) => smooth_with::<3, 10>,
        (4, 0) => smooth_with::<4, 1>,
        (4, 1) => smooth_with::<4, 5>,
        (4, 2) => smooth_with::<4, 15>,
        _ => unreachable!("loess has at most four features and degree 2"),
    };
    smooth(local, queries)
}

fn smooth_with<const AXES: usize, const TERMS: usize>(
    local: &Local,
    queries: &Matrix,
) -> Vec<(f64, f64)> {
    let (blocks, order) = (Blocks::<AXES>::new(local), compact_order(queries));
    let batches = parallel::map_blocks(order.len(), QUERIES, |positions| {
        let query = |&row: &u32| std::array::from_fn(|axis| queries[(row as usize, axis)]);
        pulp::Arch::new().dispatch(Batch::<AXES, TERMS> {
            local,
            blocks: &blocks,
            queries: order[positions].iter().map(query).collect(),
        })
    });
    let mut fits = vec![(0.0, 0.0); order.len()];
    for (&row, fit) in order.iter().zip(batches.into_iter().flatten()) {
        fits[row as usize] = fit;
    }
    fits
}

struct Batch<'a, const AXES: usize, const TERMS: usize> {
    local: &'a Local<'a>,
    blocks: &'a Blocks<AXES>,
    queries: Vec<[f64; AXES]>,
}

impl<const AXES: usize, const TERMS: usize> pulp::WithSimd for Batch<'_, AXES, TERMS> {
    type Output = Vec<(f64, f64)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (window, mut distances, mut windows) = (self.local.window, Vec::new(), Vec::new());
        for query in &self.queries {
            if query.iter().all(|value| value.is_finite()) {
                let reach = self
                    .blocks
                    .reach(simd, query, window.neighbors, &mut distances);
                let moments =
                    Moments::<S, AXES, TERMS>::new(simd, *query, reach.radius * window.widening);
                windows.push(Some((moments, reach.nearest)));
            } else {
                windows.push(None);
            }
        }
        for (index, block) in self.blocks.blocks.iter().enumerate() {
            for (moments, nearest) in windows.iter_mut().flatten() {
                if nearest[index] < moments.width * moments.width {
                    moments.add(block);
                }
            }
        }
        let mut fits = Vec::new();
        for (query, window) in self.queries.iter().zip(&windows) {
            let fit = if let Some((moments, _)) = window {
                moments.solve()
            } else {
                None
            };
            fits.push(fit.unwrap_or_else(|| self.local.fit(query, None).summary()));
        }
        fits
    }
}

/// Each term of the polynomial is the product of two factors, where factor 0 is the constant and the others are the
/// axes. The constant comes first, then the linear terms, and then the quadratic ones.
const fn factors<const TERMS: usize>(axes: usize) -> [(usize, usize); TERMS] {
    let (mut factors, mut term) = ([(0, 0); TERMS], 1);
    while term < TERMS {
        let (first, second) = factors[term - 1];
        factors[term] = if second < axes {
            (first, second + 1)
        } else {
            (first + 1, first + 1)
        };
        term += 1;
    }
    factors
}

/// Many products of two terms are the same monomial. This gives for each product the first such one, which alone is
/// summed.
const fn representatives<const TERMS: usize>(axes: usize) -> [[(usize, usize); TERMS]; TERMS] {
    /// A monomial is coded by its powers, as digits in this base.
    const BASE: usize = 5;
    const fn code((first, second): (usize, usize)) -> usize {
        BASE.pow(first as u32) + BASE.pow(second as u32)
    }
    let (factors, mut table, mut cell) = (factors::<TERMS>(axes), [[(0, 0); TERMS]; TERMS], 0);
    while cell < TERMS * TERMS {
        let (row, column, mut first) = (cell / TERMS, cell % TERMS, 0);
        while code(factors[first / TERMS]) + code(factors[first % TERMS])
            != code(factors[row]) + code(factors[column])
        {
            first += 1;
        }
        table[row][column] = (first / TERMS, first % TERMS);
        cell += 1;
    }
    table
}

/// These are the normal equations of one window, in offsets from the query over the width. Each lane has its own sums.
struct Moments<S: Simd, const AXES: usize, const TERMS: usize> {
    simd: S,
    query: [f64; AXES],
    width: f64,
    /// Only the cells that are their own representatives are summed.
    gram: [[S::f64s; TERMS]; TERMS],
    with_target: [S::f64s; TERMS],
}

/// Runs the body for each term with a constant index, so that the sums can stay in registers. The compiler does not
/// unroll nested loops of this size by itself.
macro_rules! for_each_term {
    ($term:ident, $body:block) => {
        for_each_term!($term, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14)
    };
    ($term:ident, $body:block, $($index:literal)*) => {
        $(if const { $index < TERMS } {
            let $term: usize = $index;
            $body
        })*
    };
}

impl<S: Simd, const AXES: usize, const TERMS: usize> Moments<S, AXES, TERMS> {
    const FACTORS: [(usize, usize); TERMS] = factors(AXES);
    const REPRESENTATIVES: &[[(usize, usize); TERMS]; TERMS] = &representatives(AXES);

    #[inline(always)]
    fn new(simd: S, query: [f64; AXES], width: f64) -> Self {
        let zeros = [simd.splat_f64s(0.0); TERMS];
        Self {
            simd,
            query,
            width,
            gram: [zeros; TERMS],
            with_target: zeros,
        }
    }

    #[inline(always)]
    fn add(&mut self, block: &Block<AXES>) {
        let (simd, scale) = (self.simd, self.simd.splat_f64s(self.width.recip()));
        let (mut gram, mut with_target) = (self.gram, self.with_target);
        for index in 0..BLOCK / S::F64_LANES {
            let load = |values: &[f64; BLOCK]| S::as_simd_f64s(values).0[index];
            let mut offsets = [scale; AXES];
            for (axis, offset) in offsets.iter_mut().enumerate() {
                let centre = simd.splat_f64s(self.query[axis]);
                *offset =
                    simd.mul_f64s(simd.sub_f64s(load(&block.coordinates[axis]), centre), scale);
            }
            let weight = simd.mul_f64s(tricube(simd, &offsets), load(&block.weights));
            let (terms, target) = (
                self.terms(&offsets),
                simd.mul_f64s(weight, load(&block.target)),
            );
            for_each_term!(row, {
                with_target[row] = simd.mul_add_e_f64s(target, terms[row], with_target[row]);
                let weighted = simd.mul_f64s(weight, terms[row]);
                for (column, sum) in gram[row].iter_mut().enumerate() {
                    if Self::REPRESENTATIVES[row][column] == (row, column) {
                        *sum = simd.mul_add_e_f64s(weighted, terms[column], *sum);
                    }
                }
            });
        }
        self.with_target = with_target;
        for_each_term!(row, {
            for (column, &sum) in gram[row].iter().enumerate() {
                if Self::REPRESENTATIVES[row][column] == (row, column) {
                    self.gram[row][column] = sum;
                }
            }
        });
    }

    #[inline(always)]
    fn terms(&self, offsets: &[S::f64s; AXES]) -> [S::f64s; TERMS] {
        let mut terms = [self.simd.splat_f64s(1.0); TERMS];
        for_each_term!(term, {
            terms[term] = match Self::FACTORS[term] {
                (0, 0) => terms[term],
                (0, axis) => offsets[axis - 1],
                (first, second) => self.simd.mul_f64s(offsets[first - 1], offsets[second - 1]),
            };
        });
        terms
    }

    /// Returns the fit and the leverage at the query, or `None` if the equations are in doubt.
    #[inline(always)]
    fn solve(&self) -> Option<(f64, f64)> {
        let gram = Matrix::from_fn(TERMS, TERMS, |row, column| {
            let (row, column) = Self::REPRESENTATIVES[row][column];
            self.simd.reduce_sum_f64s(self.gram[row][column])
        });
        let basis = Basis::new(&gram, TERMS);
        let constant: [f64; TERMS] = std::array::from_fn(|term| f64::from(term == 0));
        let intercept_row = basis.solve(&constant);
        let value = dot(
            &intercept_row,
            &self.with_target.map(|sum| self.simd.reduce_sum_f64s(sum)),
        );
        let is_finite = value.is_finite() && gram.iter().all(|sum| sum.is_finite());
        (is_finite && gram[(0, 0)] >= LEAST_WEIGHT && basis.inflation < MAX_INFLATION)
            .then_some((value, intercept_row[0]))
    }
}

/// Returns the tricube weights of points at these offsets from the centre of a window of width 1.
#[inline(always)]
fn tricube<S: Simd>(simd: S, offsets: &[S::f64s]) -> S::f64s {
    let mut squared = simd.mul_f64s(offsets[0], offsets[0]);
    for &offset in &offsets[1..] {
        squared = simd.mul_add_e_f64s(offset, offset, squared);
    }
    let root = simd.negate_mul_add_e_f64s(squared, simd.sqrt_f64s(squared), simd.splat_f64s(1.0));
    let is_inside = simd.less_than_f64s(squared, simd.splat_f64s(1.0 - 2.0 * EDGE_TOLERANCE));
    let cube = simd.mul_f64s(simd.mul_f64s(root, root), root);
    simd.select_f64s(is_inside, cube, simd.splat_f64s(0.0))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::model::loess::direct::Window;
    use crate::random::{Purpose, stream};

    const POINTS: usize = 1100;

    /// Makes a coordinate from a row and a uniform draw.
    type Shape = fn(usize, f64) -> f64;

    fn assert_direct(local: &Local, queries: &Matrix, name: &str) {
        for (row, (value, leverage)) in smooth(local, queries).into_iter().enumerate() {
            let expected = local
                .fit(queries.row(row).transpose().as_slice(), None)
                .summary();
            let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
            let has_leverage =
                expected.1 != 0.0 && local.weights.iter().all(|&weight| weight == 1.0);
            assert!(
                is_close(value, expected.0) && (!has_leverage || is_close(leverage, expected.1)),
                "{name}, {} axes, {:?}, row {row}: {value}, {leverage} against {expected:?}",
                queries.ncols(),
                local.window
            );
        }
    }

    #[test]
    fn moments_give_the_direct_fit() {
        let shapes: [(&str, Shape); 7] = [
            ("uniform", |_, draw| draw),
            ("ties", |_, draw| (3.0 * draw).round()),
            ("two values", |_, draw| draw.signum()),
            ("collinear", |row, _| (row as f64).sin()),
            ("offset", |_, draw| 1e9 + draw),
            ("heavy tails", |_, draw| draw.recip()),
            ("outlier", |row, draw| if row == 7 { 1e12 } else { draw }),
        ];
        let windows = [
            (30, 1.0),
            (128, 1.0),
            (129, 1.0),
            (825, 1.0),
            (POINTS, 1.0),
            (POINTS, 1.5),
        ];
        let mut random = stream(1, Purpose::Noise, 0);
        let mut draw = || random.random_range(-1.0..1.0);
        let target: Vec<f64> = (0..POINTS).map(|_| draw()).collect();
        let robustness: Vec<f64> = (0..POINTS).map(|_| f64::max(draw(), 0.0)).collect();
        for (name, shape) in shapes {
            for axes in 2..=4 {
                let all = Matrix::from_fn(POINTS + 9, axes, |row, _| shape(row, draw()));
                let (points, queries) = (
                    &all.rows(0, POINTS).into_owned(),
                    all.rows(POINTS - 9, 18).into_owned(),
                );
                for weights in [&[1.0; POINTS], &robustness[..]] {
                    for (degree, (neighbors, widening)) in
                        (0..=2).flat_map(|degree| windows.map(|window| (degree, window)))
                    {
                        let window = Window {
                            neighbors,
                            widening,
                            degree,
                        };
                        assert_direct(
                            &Local {
                                points,
                                target: &target,
                                weights,
                                window,
                            },
                            &queries,
                            name,
                        );
                    }
                }
            }
        }
    }
}
