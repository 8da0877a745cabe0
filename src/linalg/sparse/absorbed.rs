//! Solves sparse normal equations. The columns of one factor share no row, so their block is diagonal and is absorbed
//! first. Only the Schur complement of the other columns is factorised, so time is cubic in their number alone.

use super::{SparseGram, SparseMatrix};
use crate::linalg::vector::add_scaled;
use crate::linalg::{self, Basis, Matrix, Standing, column, column_mut, view};

/// In a dependency among columns, a weight below this share of the largest counts as zero.
const NEGLIGIBLE_WEIGHT: f64 = 1e-7;

/// One absorbed column.
struct Level {
    index: usize,
    squares: f64,
    /// These are its products with the other columns, by their position among those, divided by `squares`.
    means: Vec<(usize, f64)>,
}

pub struct Absorbed {
    levels: Vec<Level>,
    /// These columns are in use and are not absorbed.
    others: Vec<usize>,
    complement: Matrix,
    basis: Basis,
    /// Each column has this length.
    lengths: Vec<f64>,
}

impl Absorbed {
    /// Factorises the cross-products of the columns in `absorbed`, which must share no row, and in `others`. One of the
    /// latter is dropped if less than `least_share` of its sum of squares is independent of the columns before it.
    pub fn new(gram: &SparseGram, absorbed: &[usize], others: &[usize], least_share: f64) -> Self {
        let mut positions = vec![None; gram.diagonal.len()];
        for (position, &index) in others.iter().enumerate() {
            positions[index] = Some(position);
        }
        let with_others = |index: usize| {
            gram.entries(index)
                .filter_map(|(other, product)| Some((positions[other]?, product)))
        };
        let level = |&index: &usize| Level {
            index,
            squares: gram.diagonal[index],
            means: with_others(index)
                .map(|(position, product)| (position, product / gram.diagonal[index]))
                .collect(),
        };
        let levels: Vec<Level> = absorbed
            .iter()
            .filter(|&&index| gram.diagonal[index] > 0.0)
            .map(level)
            .collect();
        let mut complement = linalg::zeros(others.len(), others.len());
        for (j, &index) in others.iter().enumerate() {
            for (i, product) in with_others(index) {
                (complement[(i, j)], complement[(j, i)]) = (product, product);
            }
        }
        complement -= explained(&levels, others.len());
        let floors: Vec<f64> = others
            .iter()
            .map(|&index| least_share * gram.diagonal[index])
            .collect();
        // A nested factor leaves only rounding errors, and exact zeros keep the factorisation on its quick path.
        for (j, &floor) in floors.iter().enumerate() {
            if complement[(j, j)] <= floor {
                complement.row_mut(j).fill(0.0);
                complement.column_mut(j).fill(0.0);
            }
        }
        Self {
            basis: Basis::with_floors(&complement, &floors),
            levels,
            others: others.to_vec(),
            complement,
            lengths: gram.diagonal.iter().map(|squares| squares.sqrt()).collect(),
        }
    }

    pub fn rank(&self) -> usize {
        self.levels.len() + self.basis.kept().count()
    }

    /// Returns the factor by which solving may magnify rounding errors. It is infinite if the rank is in doubt.
    pub fn inflation(&self) -> f64 {
        let cancellation =
            |j: usize| (self.lengths[self.others[j]] * self.basis.transform[(j, j)]).powi(2);
        self.basis
            .kept()
            .map(cancellation)
            .fold(self.basis.inflation, f64::max)
    }

    /// Solves XᵀWX b = `right` over the kept columns, and gives 0 for the rest.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let mut reduced: Vec<f64> = self.others.iter().map(|&index| right[index]).collect();
        for level in &self.levels {
            for &(position, mean) in &level.means {
                reduced[position] -= mean * right[level.index];
            }
        }
        let mut solution = self.completed(&self.basis.solve(&reduced));
        for level in &self.levels {
            solution[level.index] += right[level.index] / level.squares;
        }
        solution
    }

    /// Extends weights of the other columns by the absorbed weights that cancel as much of them as they can.
    fn completed(&self, of_others: &[f64]) -> Vec<f64> {
        let mut weights = vec![0.0; self.lengths.len()];
        for (&index, &weight) in self.others.iter().zip(of_others) {
            weights[index] = weight;
        }
        for level in &self.levels {
            weights[level.index] = -level
                .means
                .iter()
                .map(|&(position, mean)| mean * of_others[position])
                .sum::<f64>();
        }
        weights
    }

    /// Returns for each dropped column the weights of a combination of columns that is zero. In each, the dropped
    /// column has length 1.
    pub fn dependencies(&self) -> Vec<Vec<f64>> {
        let dependency = |j: usize| {
            let scale = -self.lengths[self.others[j]].recip();
            let mut weights = vec![0.0; self.others.len()];
            if self.complement[(j, j)] > 0.0 {
                add_scaled(
                    &mut weights,
                    scale,
                    &self.basis.solve(column(&self.complement, j)),
                );
            }
            weights[j] = -scale;
            self.completed(&weights)
        };
        let dropped =
            (0..self.others.len()).filter(|&j| self.basis.standing[j] == Standing::Dropped);
        dropped.map(dependency).collect()
    }

    /// Finds the columns, among the first `count`, that are combinations of earlier ones and of those after `count`.
    /// It brings the `dependencies` to echelon form from their last columns.
    pub fn redundant(&self, dependencies: Vec<Vec<f64>>, count: usize) -> Vec<usize> {
        let mut by_last: Vec<Option<Vec<f64>>> = vec![None; count];
        for mut weights in dependencies {
            for (weight, length) in weights.iter_mut().zip(&self.lengths) {
                *weight *= length;
            }
            let floor = NEGLIGIBLE_WEIGHT
                * weights
                    .iter()
                    .fold(0.0, |most: f64, weight| most.max(weight.abs()));
            weights.truncate(count);
            while let Some(last) = weights.iter().rposition(|weight| weight.abs() > floor) {
                weights.truncate(last + 1);
                let Some(pivot) = &by_last[last] else {
                    by_last[last] = Some(weights);
                    break;
                };
                let factor = -weights[last] / pivot[last];
                add_scaled(&mut weights, factor, pivot);
                weights.pop();
            }
        }
        (0..count)
            .filter(|&index| by_last[index].is_some())
            .collect()
    }

    /// Returns xᵀ(XᵀWX)⁻¹x for each row x of the matrix that was factorised.
    pub fn inverse_forms(&self, matrix: &SparseMatrix) -> Vec<f64> {
        let inverse = linalg::gram(view(&self.basis.transform).transpose());
        let mut positions = vec![None; matrix.width()];
        for (position, &index) in self.others.iter().enumerate() {
            positions[index] = Some(position);
        }
        let (dense, by_row): (Vec<_>, _) = (matrix.dense().collect(), matrix.by_row());
        let entries = |row: usize| {
            let all = dense
                .iter()
                .map(move |(index, values)| (*index, values[row]))
                .chain(by_row.entries(row));
            all.filter_map(|(index, value)| Some((positions[index]?, value)))
        };
        let times = |entries: &[(usize, f64)], values: &[f64]| {
            entries
                .iter()
                .map(|&(position, value)| value * values[position])
                .sum::<f64>()
        };
        let (mut forms, mut of_row) = (Vec::with_capacity(matrix.height), Vec::new());
        for row in 0..matrix.height {
            of_row.clear();
            of_row.extend(entries(row));
            forms.push(
                of_row
                    .iter()
                    .map(|&(position, value)| value * times(&of_row, column(&inverse, position)))
                    .sum::<f64>(),
            );
        }
        for level in &self.levels {
            let mut solved = vec![0.0; self.others.len()];
            for &(position, mean) in &level.means {
                add_scaled(&mut solved, mean, column(&inverse, position));
            }
            let own = level.squares.recip() + times(&level.means, &solved);
            matrix.columns[level.index].each_entry(|row, value| {
                let shared: f64 = entries(row)
                    .map(|(position, value)| value * solved[position])
                    .sum();
                forms[row] += value * (value * own - 2.0 * shared);
            });
        }
        forms
    }
}

/// Returns the part of the other columns' cross-products that the absorbed ones explain.
fn explained(levels: &[Level], size: usize) -> Matrix {
    // Each pair of columns is added on one side of the diagonal only.
    let mut half = linalg::zeros(size, size);
    for Level { squares, means, .. } in levels {
        for (last, &(j, mean)) in means.iter().enumerate() {
            let (sums, product) = (column_mut(&mut half, j), squares * mean);
            for &(i, other) in &means[..last] {
                sums[i] += product * other;
            }
            sums[j] += 0.5 * product * mean;
        }
    }
    half.transpose() + half
}
