//! This module computes the multinomial log loss, with its gradient and Hessian.

use std::ops::Range;

use super::hessian::block_hessian;
use super::probabilities::{Probabilities, probabilities};
use super::weighted_loss::weighted_loss;
use crate::data::{Dataset, Sample};
use crate::linalg::vector::{exp, vectorised};
use crate::linalg::weighted;
use crate::linalg::{self, Matrix, column, column_mut, view, view_of};
use crate::model::affine::Link;
use crate::model::family::{Family, RowDerivatives};
pub use crate::model::newton::State;
use crate::model::newton::{Objective, ROUNDING_PER_ROW};
use crate::parallel;
use crate::rows::{Shared, within};

/// The design is stored in blocks of this many rows. With a power of two, all columns would compete for the same cache
/// sets.
pub const ROWS: usize = 480;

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

    fn has_reference(&self) -> bool {
        self.free < self.present.len()
    }
}

impl Family for Classes {
    fn derivatives(&self, mut scores: Matrix) -> RowDerivatives {
        let (mut curvatures, mut couplings) =
            (scores.clone(), (self.free > 1).then(|| scores.clone()));
        let mut loss = 0.0;
        for rows in parallel::blocks(self.labels.len(), ROWS) {
            let (block, labels) = (
                linalg::take_rows(&scores, rows.clone().into()),
                &self.labels[rows.clone()],
            );
            let weighted = |weights: &Shared<f64>| {
                weighted_loss(&block, labels, &weights[rows.clone()], self.has_reference())
            };
            let weighted = self.weights.as_ref().map(weighted);
            let probabilities = probabilities(block, labels, self.has_reference());
            loss += weighted.unwrap_or(probabilities.loss);
            for class in 0..self.free {
                let (fitted, complement) = (
                    column(&probabilities.fitted, class),
                    column(&probabilities.complement, class),
                );
                let (residuals, curvatures) = (
                    &mut column_mut(&mut scores, class)[rows.clone()],
                    &mut column_mut(&mut curvatures, class)[rows.clone()],
                );
                vectorised(
                    #[inline(always)]
                    || {
                        probabilities.write_residuals(class, labels, residuals);
                        for ((out, fitted), complement) in
                            curvatures.iter_mut().zip(fitted).zip(complement)
                        {
                            *out = fitted * complement;
                        }
                    },
                );
                if let Some(couplings) = &mut couplings {
                    column_mut(couplings, class)[rows.clone()].copy_from_slice(fitted);
                }
            }
        }
        if let Some(weights) = &self.weights {
            weighted::scale_rows(scores.as_mut_slice(), weights);
            weighted::scale_rows(curvatures.as_mut_slice(), weights);
        }
        if let Some(couplings) = &mut couplings {
            weighted::scale_by_roots(couplings.as_mut_slice(), self.weights.as_deref());
        }
        RowDerivatives {
            loss,
            residuals: scores,
            curvatures,
            couplings,
        }
    }

    fn link(&self) -> Link {
        Link::Softmax {
            classes: self.outputs,
        }
    }

    fn start(&self, width: usize) -> Matrix {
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

    /// A class that the training rows lack gets probability 0.
    fn outputs(&self, coefficients: &Matrix) -> (Matrix, Vec<f64>) {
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

impl Objective for Likelihood {
    type Hessian = Matrix;

    fn step(&self, state: &State) -> (Vec<f64>, bool) {
        state.newton_step()
    }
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
            has_reference: classes.has_reference(),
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
        let of_run = |run: Range<usize>| {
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
        let probabilities = self.probabilities(
            linalg::product(view(&block.design), view(coefficients)),
            &block.labels,
        );
        let (
            Probabilities {
                fitted, complement, ..
            },
            loss,
        ) = (&probabilities, probabilities.loss);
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
                    probabilities.write_residuals(class, &block.labels, out);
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
                let hessian = block_hessian(&block.design, fitted, complement, weighted);
                State {
                    loss,
                    negative_gradient,
                    hessian,
                }
            },
        )
    }

    pub fn probabilities(&self, scores: Matrix, labels: &[i32]) -> Probabilities {
        probabilities(scores, labels, self.has_reference)
    }

    /// Returns the negative gradient of each sample's loss, in one pass over the rows. `coefficients` holds those of
    /// each sample in turn, and the samples must be given by their held-out rows or their counts.
    pub fn negative_gradients(&self, samples: &[&Sample], coefficients: &[f64]) -> Matrix {
        let all = view_of(
            coefficients,
            self.width(),
            coefficients.len() / self.width(),
        );
        let of_block = |index: usize, block: &Block| {
            let rows = index * ROWS..index * ROWS + block.labels.len();
            let mut scores = linalg::product(view(&block.design), all);
            let per_sample = scores.len() / samples.len();
            for (scores, sample) in scores
                .as_mut_slice()
                .chunks_exact_mut(per_sample)
                .zip(samples)
            {
                self.residuals(scores, &block.labels);
                for residuals in scores.chunks_exact_mut(rows.len()) {
                    count_as_in(sample, rows.clone(), residuals);
                }
            }
            linalg::cross(view(&block.design), view(&scores))
        };
        self.sum(of_block, |a, b| a + b)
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

/// Multiplies the values of consecutive `rows` by the number of times that each is in the sample.
pub fn count_as_in(sample: &Sample, rows: Range<usize>, values: &mut [f64]) {
    match sample {
        Sample::Without(held_out) => {
            for &row in within(held_out, rows.clone()) {
                values[row as usize - rows.start] = 0.0;
            }
        }
        Sample::Counts(counts) => {
            for (value, &count) in values.iter_mut().zip(&counts[rows]) {
                *value *= f64::from(count);
            }
        }
        Sample::Rows(_) | Sample::Target(_) => unreachable!("the shortcuts decline these"),
    }
}
