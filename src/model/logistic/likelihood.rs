//! This module computes the multinomial log loss, with its gradient and Hessian.

use super::weighted_loss::weighted_loss;
use crate::data::Dataset;
use crate::linalg::vector::{LANES, exp, lanes, sum_of, sum_pairs, vectorised};
use crate::linalg::weighted;
use crate::linalg::{self, Matrix, column, column_mut, view};
pub use crate::model::newton::State;
use crate::model::newton::{Objective, ROUNDING_PER_ROW};
use crate::parallel;
use crate::rows::Shared;

/// The design is stored in blocks of this many rows.
pub const ROWS: usize = 512;

/// These are the classes in the training rows. The last `free` of them have coefficients. If one is left over, it is
/// the reference class, whose score is 0.
#[derive(Clone)]
pub struct Classes {
    /// Each row's label is its index among the free classes, or −1 for the reference class.
    labels: Vec<i32>,
    /// Each class that occurs is listed with its index in the target and its total weight.
    present: Vec<(usize, f64)>,
    /// The rows' weights are scaled to a mean of 1, so that penalties and tolerances go by the number of rows.
    weights: Option<Shared<f64>>,
    outputs: usize,
    pub free: usize,
}

impl Classes {
    /// A penalty must treat more than two classes alike, so then all are free.
    pub fn of(data: &Dataset, penalised: bool) -> Self {
        let target = data
            .target
            .classes()
            .expect("logistic regression is offered only for classes");
        let present: Vec<(usize, f64)> = target
            .level_weights(data.weights.as_deref())
            .into_iter()
            .enumerate()
            .filter(|&(_, weight)| weight > 0.0)
            .collect();
        let fixed = usize::from(!penalised || present.len() <= 2);
        let mut label_of = vec![0; target.levels.len()];
        for (&(class, _), label) in present.iter().zip(-(fixed as i32)..) {
            label_of[class] = label;
        }
        Self {
            labels: target
                .codes
                .iter()
                .map(|&code| label_of[code as usize])
                .collect(),
            weights: data
                .weights
                .as_ref()
                .map(|weights| weighted::relative(weights).into()),
            outputs: label_of.len(),
            free: present.len() - fixed,
            present,
        }
    }

    pub fn are_two(&self) -> bool {
        self.outputs == 2 && self.free == 1
    }

    /// Returns the fit of the intercepts alone, which are the last row of the coefficients.
    pub fn start(&self, width: usize) -> Matrix {
        let odds =
            |free: usize| self.present[self.present.len() - self.free + free].1 / self.present[0].1;
        Matrix::from_fn(width, self.free, |row, free| {
            if row + 1 == width {
                odds(free).ln()
            } else {
                0.0
            }
        })
    }

    /// Returns weights and intercepts for every class of the target. A class that the training rows lack gets
    /// probability 0.
    pub fn scores(&self, coefficients: &Matrix) -> (Matrix, Vec<f64>) {
        let features = coefficients.nrows() - 1;
        let (mut weights, mut intercepts) = (
            linalg::zeros(features, self.outputs),
            vec![f64::NEG_INFINITY; self.outputs],
        );
        intercepts[self.present[0].0] = 0.0;
        for (free, &(class, _)) in self.present[self.present.len() - self.free..]
            .iter()
            .enumerate()
        {
            column_mut(&mut weights, class)
                .copy_from_slice(&column(coefficients, free)[..features]);
            intercepts[class] = coefficients[(features, free)];
        }
        (weights, intercepts)
    }
}

/// A block holds consecutive rows of a design whose last column is ones, with their labels.
pub struct Block {
    pub design: Matrix,
    pub labels: Vec<i32>,
}

pub struct Likelihood {
    pub blocks: Vec<Block>,
    pub weights: Option<Shared<f64>>,
    /// This is true if one class is the reference, and so has no coefficients.
    has_reference: bool,
}

/// For each row and free class, this holds the probability and its complement. The complement is computed separately,
/// so that it keeps its digits when it is tiny.
pub struct Probabilities {
    pub fitted: Matrix,
    pub complement: Matrix,
    loss: f64,
}

impl Objective for Likelihood {
    fn state(&self, coefficients: &Matrix) -> State {
        self.at(coefficients, true)
    }

    fn rows(&self) -> f64 {
        self.height() as f64
    }
}

impl Likelihood {
    /// Builds the likelihood from blocks of [`ROWS`] rows, each with a spare last column for the intercept.
    pub fn new(classes: &Classes, designs: Vec<Matrix>) -> Self {
        let block = |(mut design, labels): (Matrix, &[i32])| {
            design.column_mut(design.ncols() - 1).fill(1.0);
            Block {
                design,
                labels: labels.to_vec(),
            }
        };
        Self {
            blocks: designs
                .into_iter()
                .zip(classes.labels.chunks(ROWS))
                .map(block)
                .collect(),
            weights: classes.weights.clone(),
            has_reference: classes.free < classes.present.len(),
        }
    }

    pub fn width(&self) -> usize {
        self.blocks[0].design.ncols()
    }

    pub fn height(&self) -> usize {
        (self.blocks.len() - 1) * ROWS + self.blocks[self.blocks.len() - 1].labels.len()
    }

    /// Returns the amount by which rounding may make two equal losses differ.
    pub fn rounding(&self) -> f64 {
        ROUNDING_PER_ROW * self.height() as f64
    }

    /// Adds up `work` over the blocks, in parallel if there are many.
    pub fn sum<T: Send>(
        &self,
        work: impl Fn(usize, &Block) -> T + Sync,
        plus: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let of_run = |run: std::ops::Range<usize>| {
            run.map(|index| work(index, &self.blocks[index]))
                .reduce(&plus)
                .expect("a run has a block")
        };
        parallel::reduce(self.blocks.len(), 8, of_run, &plus)
    }

    pub fn at(&self, coefficients: &Matrix, with_hessian: bool) -> State {
        self.sum(
            |index, block| {
                let Some(weights) = &self.weights else {
                    return self.state_of(block, coefficients, None, with_hessian);
                };
                let weights = &weights[index * ROWS..][..block.labels.len()];
                let scores = linalg::product(view(&block.design), view(coefficients));
                State {
                    loss: weighted_loss(&scores, &block.labels, weights, self.has_reference),
                    ..self.state_of(block, coefficients, Some(weights), with_hessian)
                }
            },
            State::plus,
        )
    }

    /// Returns the state of one block. The `weights` apply to the gradient and the Hessian, but not to the loss.
    pub fn state_of(
        &self,
        block: &Block,
        coefficients: &Matrix,
        weights: Option<&[f64]>,
        with_hessian: bool,
    ) -> State {
        let Probabilities {
            fitted,
            complement,
            loss,
        } = self.probabilities(
            linalg::product(view(&block.design), view(coefficients)),
            &block.labels,
        );
        let (height, free) = fitted.shape();
        let weighted = |values: &mut [f64]| {
            for (value, weight) in values.iter_mut().zip(weights.unwrap_or(&[])) {
                *value *= weight;
            }
        };
        vectorised(
            #[inline(always)]
            || {
                let mut residuals = linalg::zeros(height, free);
                for (class, out) in linalg::columns_mut(&mut residuals).enumerate() {
                    for (((out, &label), fitted), complement) in out
                        .iter_mut()
                        .zip(&block.labels)
                        .zip(column(&fitted, class))
                        .zip(column(&complement, class))
                    {
                        *out = if label == class as i32 {
                            *complement
                        } else {
                            -fitted
                        };
                    }
                    weighted(out);
                }
                let negative_gradient = linalg::cross(view(&block.design), view(&residuals));
                if !with_hessian {
                    return State {
                        loss,
                        negative_gradient,
                        hessian: linalg::zeros(0, 0),
                    };
                }
                let hessian = block_hessian(&block.design, &fitted, &complement, weighted);
                State {
                    loss,
                    negative_gradient,
                    hessian,
                }
            },
        )
    }

    pub fn probabilities(&self, mut fitted: Matrix, labels: &[i32]) -> Probabilities {
        if self.has_reference && fitted.ncols() == 1 {
            return probabilities_of_two(fitted, labels);
        }
        let height = fitted.nrows();
        vectorised(
            #[inline(always)]
            || {
                let mut largest = vec![
                    if self.has_reference {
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
                let mut reference = vec![0.0; if self.has_reference { height } else { 0 }];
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
                    for ((fitted, complement), others) in
                        fitted.iter_mut().zip(complement).zip(&small)
                    {
                        let share = 1.0 / (1.0 + others);
                        (*fitted, *complement) =
                            (*fitted * share, (others + (1.0 - *fitted)) * share);
                    }
                }
                loss +=
                    sum_pairs(&largest, &largest, |largest, _| largest) + sum_of_log_totals(&small);
                Probabilities {
                    fitted,
                    complement,
                    loss,
                }
            },
        )
    }

    /// Turns scores into each free class's indicator less its probability.
    pub fn residuals(&self, scores: &mut [f64], labels: &[i32]) {
        if scores.len() == labels.len() {
            return vectorised(
                #[inline(always)]
                || {
                    for (score, &label) in scores.iter_mut().zip(labels) {
                        *score = f64::from(label + 1) - 1.0 / (1.0 + exp(-*score));
                    }
                },
            );
        }
        let fitted = self
            .probabilities(
                Matrix::from_column_slice(labels.len(), scores.len() / labels.len(), scores),
                labels,
            )
            .fitted;
        for (class, out) in scores.chunks_exact_mut(labels.len()).enumerate() {
            for ((out, &label), fitted) in out.iter_mut().zip(labels).zip(column(&fitted, class)) {
                *out = f64::from(label == class as i32) - fitted;
            }
        }
    }
}

/// Returns the Hessian of one block. `weighted` multiplies a value for each row by that row's weight.
#[inline(always)]
fn block_hessian(
    design: &Matrix,
    fitted: &Matrix,
    complement: &Matrix,
    weighted: impl Fn(&mut [f64]),
) -> Matrix {
    let (height, width, free) = (fitted.nrows(), design.ncols(), fitted.ncols());
    // Between classes the weight is −pₖpₗ, and within one pₖ(1 − pₖ).
    let mut hessian = linalg::zeros(width * free, width * free);
    let mut factors = vec![0.0; height];
    let mut scaled = |class: usize, others: &Matrix| {
        factors
            .iter_mut()
            .zip(column(fitted, class).iter().zip(column(others, class)))
            .for_each(|(out, (a, b))| *out = a * b);
        weighted(&mut factors);
        linalg::scaled_by_roots(design, &mut factors)
    };
    if free > 1 {
        hessian -= linalg::gram(view(&linalg::beside(
            (0..free).map(|class| scaled(class, fitted)).collect(),
        )));
    }
    for class in 0..free {
        hessian
            .view_mut((class * width, class * width), (width, width))
            .copy_from(&linalg::gram(view(&scaled(class, complement))));
    }
    hessian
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

/// Computes Σ ln(1 + x) as logs of products. No x exceeds the limit of 1000 classes, so the 64 factors that a block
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
