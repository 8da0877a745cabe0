//! Turns the scores of a block of rows into probabilities, and sums their log loss.

use crate::linalg::vector::{LANES, exp, lanes, sum_of, sum_pairs, vectorised};
use crate::linalg::{self, Matrix, column};

/// For each row and free class, this holds the probability and its complement. The complement is computed separately,
/// so that it keeps its digits when it is tiny.
pub struct Probabilities {
    pub fitted: Matrix,
    pub complement: Matrix,
    pub loss: f64,
}

impl Probabilities {
    /// Writes each row's indicator of a free class, less its probability.
    #[inline(always)]
    pub fn write_residuals(&self, class: usize, labels: &[i32], out: &mut [f64]) {
        let both = column(&self.fitted, class)
            .iter()
            .zip(column(&self.complement, class));
        for ((out, &label), (fitted, complement)) in out.iter_mut().zip(labels).zip(both) {
            *out = if label == class as i32 {
                *complement
            } else {
                -fitted
            };
        }
    }
}

/// Takes a column of scores for each free class. A reference class has the score 0 and the label −1.
pub fn probabilities(mut fitted: Matrix, labels: &[i32], has_reference: bool) -> Probabilities {
    if has_reference && fitted.ncols() == 1 {
        return probabilities_of_two(fitted, labels);
    }
    let height = fitted.nrows();
    vectorised(
        #[inline(always)]
        || {
            let mut largest = vec![
                if has_reference {
                    0.0
                } else {
                    f64::NEG_INFINITY
                };
                height
            ];
            let mut loss = 0.0;
            for (class, scores) in linalg::columns_mut(&mut fitted).enumerate() {
                largest
                    .iter_mut()
                    .zip(&*scores)
                    .for_each(|(largest, &score)| {
                        *largest = if score > *largest { score } else { *largest }
                    });
                loss -= sum_pairs(scores, labels, |score, label| {
                    if label == class as i32 { score } else { 0.0 }
                });
            }
            // Terms of exactly 1 are counted apart from the others, so that their sum less one of them is exact.
            let (mut small, mut ones) = (vec![0.0; height], vec![-1.0; height]);
            let mut reference = vec![0.0; if has_reference { height } else { 0 }];
            for scores in linalg::columns_mut(&mut fitted).chain([&mut reference[..]]) {
                for (((score, largest), small), ones) in scores
                    .iter_mut()
                    .zip(&largest)
                    .zip(&mut small)
                    .zip(&mut ones)
                {
                    *score = exp(*score - largest);
                    *small += if *score < 1.0 { *score } else { 0.0 };
                    *ones += if *score < 1.0 { 0.0 } else { 1.0 };
                }
            }
            small
                .iter_mut()
                .zip(&ones)
                .for_each(|(small, ones)| *small += ones);
            let mut complement = linalg::zeros(height, fitted.ncols());
            for (fitted, complement) in
                linalg::columns_mut(&mut fitted).zip(linalg::columns_mut(&mut complement))
            {
                for ((fitted, complement), others) in fitted.iter_mut().zip(complement).zip(&small)
                {
                    let share = 1.0 / (1.0 + others);
                    (*fitted, *complement) = (*fitted * share, (others + (1.0 - *fitted)) * share);
                }
            }
            loss += sum_pairs(&largest, &largest, |largest, _| largest) + sum_of_log_totals(&small);
            Probabilities {
                fitted,
                complement,
                loss,
            }
        },
    )
}

/// Turns log odds into both classes' probabilities and the total negative log-likelihood, with one exponential a row.
fn probabilities_of_two(mut fitted: Matrix, labels: &[i32]) -> Probabilities {
    let (mut complement, mut work) = (linalg::zeros(labels.len(), 1), vec![0.0; 2 * labels.len()]);
    let (small, overshoots) = work.split_at_mut(labels.len());
    let (scores, others) = (fitted.as_mut_slice(), complement.as_mut_slice());
    let loss = vectorised(
        #[inline(always)]
        || {
            for ((((score, other), small), overshoot), &label) in scores
                .iter_mut()
                .zip(others)
                .zip(&mut *small)
                .zip(&mut *overshoots)
                .zip(labels)
            {
                *small = exp(-score.abs());
                *overshoot = if (*score > 0.0) == (label == 0) {
                    0.0
                } else {
                    score.abs()
                };
                let larger = 1.0 / (1.0 + *small);
                (*score, *other) = if *score > 0.0 {
                    (larger, *small * larger)
                } else {
                    (*small * larger, larger)
                };
            }
            sum_of(overshoots, |overshoot| overshoot) + sum_of_log_totals(small)
        },
    );
    Probabilities {
        fitted,
        complement,
        loss,
    }
}

/// Computes Σ ln(1 + x) as logs of products. No x exceeds the limit of 1000 classes, so the 60 factors that a block
/// gives each lane cannot overflow.
#[inline(always)]
fn sum_of_log_totals(values: &[f64]) -> f64 {
    let (runs, rest) = values.as_chunks::<LANES>();
    let mut products = [1.0; LANES];
    for run in runs {
        products = lanes(|lane| products[lane] * (1.0 + run[lane]));
    }
    products.iter().map(|product| product.ln()).sum::<f64>()
        + rest.iter().map(|value| 1.0 + value).product::<f64>().ln()
}
