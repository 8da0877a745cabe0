//! A copy of a matrix's dense columns in one byte an entry. It shows quickly that most products with a vector are small.

use super::{Column, SparseMatrix};
use crate::linalg::vector::{dot, extremes, vectorised};

/// This many entries are multiplied side by side.
const RUN: usize = 16;
/// Each addition in single precision may be wrong by this share of its terms.
const ROUNDING: f64 = 2.0 * f32::EPSILON as f64;

pub struct Coarse {
    /// Each dense column takes `runs` runs here, padded with zeros.
    entries: Vec<[i8; RUN]>,
    runs: usize,
    columns: Vec<Option<Rounded>>,
}

#[derive(Clone, Copy)]
struct Rounded {
    start: usize,
    /// The entries are multiples of this.
    step: f64,
    /// A product with a vector of length 1 is wrong by at most this.
    error: f64,
}

/// Holds a vector in single precision, scaled to length 1.
pub struct CoarseVector {
    runs: Vec<[f32; RUN]>,
    length: f64,
}

impl CoarseVector {
    pub fn new(values: &[f64]) -> Self {
        let length = dot(values, values).sqrt();
        let mut runs = vec![[0.0; RUN]; values.len().div_ceil(RUN)];
        for (out, value) in runs.as_flattened_mut().iter_mut().zip(values) {
            *out = (value / length) as f32;
        }
        Self { runs, length }
    }
}

impl Coarse {
    pub fn new(matrix: &SparseMatrix) -> Self {
        let mut coarse = Self {
            entries: Vec::new(),
            runs: matrix.height.div_ceil(RUN),
            columns: Vec::new(),
        };
        vectorised(
            #[inline(always)]
            || {
                for column in &matrix.columns {
                    let rounded = match column {
                        Column::Dense(values) => Some(coarse.append(values)),
                        _ => None,
                    };
                    coarse.columns.push(rounded);
                }
            },
        );
        coarse
    }

    #[inline(always)]
    fn append(&mut self, values: &[f64]) -> Rounded {
        let (least, greatest) = extremes(values);
        let (start, step) = (
            self.entries.len(),
            greatest.max(-least) / f64::from(i8::MAX),
        );
        self.entries.resize(start + self.runs, [0; RUN]);
        let (mut errors, per_step) = (values.to_vec(), step.recip());
        for (entry, error) in self.entries[start..]
            .as_flattened_mut()
            .iter_mut()
            .zip(&mut errors)
        {
            *entry = (*error * per_step).round_ties_even() as i8;
            *error -= step * f64::from(*entry);
        }
        let rounding = ROUNDING * (self.runs + RUN) as f64 * dot(values, values).sqrt();
        Rounded {
            start,
            step,
            error: dot(&errors, &errors).sqrt() + rounding,
        }
    }

    /// Returns a dense column's product with a vector roughly, and a bound on its error.
    #[inline(always)]
    pub fn product(&self, column: usize, vector: &CoarseVector) -> Option<(f64, f64)> {
        let Rounded { start, step, error } = self.columns[column]?;
        let mut sums = [0.0; RUN];
        for (entries, values) in self.entries[start..][..self.runs].iter().zip(&vector.runs) {
            for lane in 0..RUN {
                sums[lane] += f32::from(entries[lane]) * values[lane];
            }
        }
        let quarters: [f32; 4] = std::array::from_fn(|lane| {
            (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12])
        });
        let sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
        Some((f64::from(sum) * step * vector.length, error * vector.length))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, stream};

    #[test]
    fn the_exact_product_lies_within_the_bound() {
        let stream = &mut stream(1, Purpose::Noise, 0);
        for height in [1, 15, 200, 3000] {
            let mut draw = |power: i32| {
                (0..height)
                    .map(|_| (stream.random::<f64>() - 0.5).powi(power))
                    .collect::<Vec<_>>()
            };
            let (values, vector) = (draw(-1), draw(3));
            let exact = dot(&values, &vector);
            let coarse = Coarse::new(&SparseMatrix::new(height, vec![Column::Dense(values)]));
            let (rough, bound) = coarse.product(0, &CoarseVector::new(&vector)).unwrap();
            assert!(
                (rough - exact).abs() <= bound,
                "{height}: {rough} is not within {bound} of {exact}"
            );
        }
    }
}
