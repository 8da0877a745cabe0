//! A copy of a matrix's dense columns in one byte an entry. It shows quickly that most products with a vector are small.

use super::SparseMatrix;
use crate::linalg::vector::{dot, extremes, sum_pairs, vectorised};

/// Columns are padded with zeros to a multiple of this, so that vector code needs no remainder.
const RUN: usize = 32;
/// A vector is rounded to whole numbers after scaling it to this length.
const VECTOR_LENGTH: f64 = 16_384.0;
/// With more rows than this, a product of whole numbers could overflow.
const MOST_ROWS: usize = 500_000;
/// The bound allows this share of the greatest possible product for floating-point rounding.
const ROUNDING: f64 = 1e-12;

pub struct Coarse {
    entries: Vec<i8>,
    columns: Vec<Option<Rounded>>,
}

#[derive(Clone, Copy)]
struct Rounded {
    start: usize,
    /// The entries are multiples of this.
    step: f64,
    length: f64,
    /// This is the length of the rounding errors.
    error: f64,
}

pub struct CoarseVector {
    entries: Vec<i16>,
    rounded: Rounded,
}

/// Rounds the values to multiples of `step`, and appends the multiples and their padding to `entries`.
#[inline(always)]
fn round<T: Default + Clone>(
    values: &[f64],
    step: f64,
    entries: &mut Vec<T>,
    whole: impl Fn(f64) -> T,
) -> Rounded {
    let (start, per_step) = (entries.len(), step.recip());
    let multiples: Vec<f64> = values
        .iter()
        .map(|value| (value * per_step).round_ties_even())
        .collect();
    entries.extend(multiples.iter().map(|&multiple| whole(multiple)));
    entries.resize(start + values.len().next_multiple_of(RUN), T::default());
    let squared_error = sum_pairs(values, &multiples, |value, multiple| {
        (value - step * multiple).powi(2)
    });
    Rounded {
        start,
        step,
        length: dot(values, values).sqrt(),
        error: squared_error.sqrt(),
    }
}

impl CoarseVector {
    pub fn new(values: &[f64]) -> Self {
        let (mut entries, step) = (Vec::new(), dot(values, values).sqrt() / VECTOR_LENGTH);
        let rounded = round(values, step, &mut entries, |multiple| multiple as i16);
        Self { entries, rounded }
    }
}

impl Coarse {
    pub fn new(matrix: &SparseMatrix) -> Self {
        let mut entries =
            Vec::with_capacity(matrix.dense().count() * matrix.height.next_multiple_of(RUN));
        let mut columns = vec![None; matrix.width()];
        vectorised(
            #[inline(always)]
            || {
                for (index, values) in matrix.dense().filter(|_| matrix.height <= MOST_ROWS) {
                    let (least, greatest) = extremes(values);
                    let step = greatest.max(-least) / f64::from(i8::MAX);
                    columns[index] =
                        Some(round(values, step, &mut entries, |multiple| multiple as i8));
                }
            },
        );
        Self { entries, columns }
    }

    /// Returns a dense column's product with a vector roughly, and a bound on its error. Either is NaN for zeros alone.
    #[inline(always)]
    pub fn product(&self, column: usize, vector: &CoarseVector) -> Option<(f64, f64)> {
        let (own, other) = (self.columns[column]?, vector.rounded);
        let mut sum = 0;
        for (&entry, &value) in self.entries[own.start..].iter().zip(&vector.entries) {
            sum += i32::from(entry) * i32::from(value);
        }
        let error = own.error * (other.length + other.error) + own.length * other.error;
        Some((
            f64::from(sum) * own.step * other.step,
            error + ROUNDING * own.length * other.length,
        ))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::linalg::sparse::Column;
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
