//! Predicts each row from the ridge fit without it, for a whole block of rows at once.
//!
//! Let Z be the centred and scaled columns, W the total weight and s = λW, so that A = ZᵀZ + sI gives β = A⁻¹Zᵀy.
//! Leaving out a row z of weight w takes czzᵀ from A, where c = wW/(W − w). It also takes a diagonal matrix sQ, because
//! the other rows are scaled anew and have a smaller total weight. With B = A − sQ, the row's residual is
//!
//! (y − zᵀB⁻¹Zᵀy) / (1 − czᵀB⁻¹z) · W/(W − w).
//!
//! Q is of order 1/n, so the Neumann series B⁻¹z = Σ (sA⁻¹Q)ᵏ A⁻¹z needs only a few terms. Each is one matrix product
//! for all rows, and one spectrum of ZᵀZ gives A⁻¹ for every λ.

use std::borrow::Cow;
use std::ops::Range;

use crate::linalg::vector::{extremes, sum_pairs, vectorised};
use crate::linalg::weighted::scale_rows;
use crate::linalg::{self, Matrix, Spectrum, column, view, view_of};
use crate::model::from_moments::LeaveOneOut;
use crate::model::penalised::Penalised;
use crate::model::sufficient_stats::TrainingStats;
use crate::rows::Rows;

/// The series ends once its remainder is surely below this share of the prediction, and of the target's spread.
const TRUNCATION_TOLERANCE: f64 = 1e-10;
/// A row is declined if rounding may move its prediction by more than this share of the target's spread.
const ROUNDING_TOLERANCE: f64 = 1e-9;
/// The cross-products and their spectrum are taken to have this relative error.
const ROUNDING: f64 = 2e-15;
/// A row is declined if it holds more than this share of the weight, or of the variation of a column or the target.
const GREATEST_SHARE: f64 = 0.9;
/// A row is declined if its series needs more terms than this.
const MOST_TERMS: usize = 40;

/// This holds what all rows share.
pub struct RidgeWithoutEach {
    model: Penalised,
    factors: Vec<f64>,
    spectrum: Spectrum,
    /// These are the coordinates of Zᵀy along the eigenvectors.
    products: Vec<f64>,
    /// Each column of Z has this sum of squares.
    squares: Vec<f64>,
    /// Rounding has moved entry (j, k) of ZᵀZ by about the geometric mean of entries j and k of this list.
    noise: Vec<f64>,
    has_lone_level: Vec<bool>,
}

/// A block holds the rows that are left out in turn, with a line of each matrix for each.
struct Block {
    /// These are the rows of Z.
    design: Matrix,
    /// These are the diagonals of Q.
    shares: Matrix,
    rows: Vec<LeftOut>,
}

/// This describes a row that is left out, whatever λ is.
struct LeftOut {
    target: f64,
    /// This is the target less its mean in all rows.
    centred: f64,
    /// This is W/(W − w), by which the row is further from the other rows' mean than from that of all.
    stretch: f64,
    /// This is c, the weight with which the row leaves the cross-products.
    downdate: f64,
    /// This is the greatest entry of Q.
    greatest_share: f64,
    /// This is the standard deviation of the other rows' targets. It is NaN if the row is declined.
    spread: f64,
}

/// This holds a number for zᵀB⁻¹Zᵀy and one for zᵀB⁻¹z. They are either the values or their errors.
#[derive(Clone, Copy)]
struct Forms {
    fitted: f64,
    leverage: f64,
}

/// A series holds the rows that still need terms, with a line of each matrix for each.
struct Series<'a> {
    /// These are the rows' positions in their block.
    open: Vec<usize>,
    term: Matrix,
    /// These are the vectors A⁻¹z.
    solved: Matrix,
    shares: Cow<'a, Matrix>,
}

impl LeftOut {
    fn divisor(&self, forms: Forms) -> f64 {
        1.0 - self.downdate * forms.leverage
    }

    fn residual(&self, forms: Forms) -> f64 {
        self.stretch * (self.centred - forms.fitted) / self.divisor(forms)
    }

    fn prediction(&self, forms: Forms) -> f64 {
        self.target - self.residual(forms)
    }

    /// Tells whether `errors` in the forms move the prediction by less than `allowed`.
    fn tolerates(&self, forms: Forms, errors: Forms, allowed: f64) -> bool {
        let moved = self.stretch * errors.fitted
            + self.residual(forms).abs() * self.downdate * errors.leverage;
        moved < allowed * (self.divisor(forms) - self.downdate * errors.leverage)
    }

    fn is_settled(&self, forms: Forms, remainders: Forms) -> bool {
        let size = self.spread.min(self.prediction(forms).abs());
        self.tolerates(forms, remainders, TRUNCATION_TOLERANCE * size)
    }
}

impl Series<'_> {
    /// Adds `factor` times the products of `term` with β and with A⁻¹z to the sums of the open rows.
    fn add(&self, sums: &mut [Forms], factor: f64, term: &Matrix, coefficients: &[f64]) {
        let (fitted, leverages) = (
            times(term, coefficients),
            row_sums(term, &self.solved, |_| 1.0),
        );
        for ((&at, fitted), leverage) in self.open.iter().zip(fitted).zip(leverages) {
            sums[at].fitted += factor * fitted;
            sums[at].leverage += factor * leverage;
        }
    }

    fn keep(&mut self, lines: &[u32]) {
        if lines.len() < self.open.len() {
            let keep = |matrix: &Matrix| linalg::take_rows(matrix, Rows::List(lines));
            *self = Self {
                open: Rows::List(lines).gather(&self.open),
                term: keep(&self.term),
                solved: keep(&self.solved),
                shares: Cow::Owned(keep(&self.shares)),
            };
        }
    }
}

impl RidgeWithoutEach {
    /// Returns `None` if the spectrum cannot be computed, or if no column varies.
    pub fn new(model: &Penalised, whole: &TrainingStats) -> Option<Self> {
        let (moments, width) = (&whole.summary.0[0], whole.encoder.width());
        let scaled = model.scaled_moments(&whole.encoder, moments);
        let spectrum = model.spectrum(&scaled)?;
        let largest = spectrum.values.iter().copied().reduce(f64::max)?;
        let squares: Vec<f64> = (0..width).map(|j| scaled.gram_column(j)[j]).collect();
        let noise = |squares: &f64| ROUNDING * largest.sqrt() * squares.sqrt();
        Some(Self {
            model: model.clone(),
            products: times(&spectrum.vectors.transpose(), &scaled.products()),
            noise: squares.iter().map(noise).collect(),
            has_lone_level: whole.data.has_lone_level(),
            factors: scaled.factors,
            spectrum,
            squares,
        })
    }

    fn block(&self, whole: &TrainingStats, rows: Range<usize>) -> Block {
        let (moments, width) = (&whole.summary.0[0], self.factors.len());
        let mut design = whole.encoder.encode(&whole.data, rows.clone().into());
        linalg::shift_columns(&mut design, moments.mean.iter().map(|centre| -centre));
        scale_columns(&mut design, &self.factors);
        let weights = whole.data.weights_of(rows.clone().into());
        let weights = weights.unwrap_or_else(|| vec![1.0; rows.len()]);
        let stretch = |weight: f64| moments.count / (moments.count - weight);
        let downdates: Vec<f64> = weights.iter().map(|&w| w * stretch(w)).collect();
        let (mut shares, greatest) = self.shares_of_variation(&design, &downdates);
        if !self.model.scale {
            shares.fill(moments.count.recip());
            scale_rows(shares.as_mut_slice(), &weights);
        }
        let targets = whole.data.target.numbers().expect("the target is numeric");
        let target_squares = moments.scatter[(width, width)];
        let left_out = |(at, row): (usize, usize)| {
            let centred = targets[row] - moments.mean[width];
            let of_target = downdates[at] * centred * centred / target_squares;
            let of_weight = weights[at] / moments.count;
            let is_doubtful = self.has_lone_level[row]
                || greatest[at].max(of_target).max(of_weight) > GREATEST_SHARE;
            let variance = (1.0 - of_target) * target_squares / (moments.count - weights[at]);
            LeftOut {
                target: targets[row],
                centred,
                stretch: stretch(weights[at]),
                downdate: downdates[at],
                greatest_share: if self.model.scale {
                    greatest[at]
                } else {
                    of_weight
                },
                spread: if is_doubtful {
                    f64::NAN
                } else {
                    variance.sqrt()
                },
            }
        };
        Block {
            rows: rows.enumerate().map(left_out).collect(),
            design,
            shares,
        }
    }

    /// Returns the share of each column's sum of squares that leaves with each row, and each row's greatest share.
    fn shares_of_variation(&self, design: &Matrix, downdates: &[f64]) -> (Matrix, Vec<f64>) {
        let (mut shares, mut greatest) = (design.clone(), vec![0.0; downdates.len()]);
        for (shares, &squares) in linalg::columns_mut(&mut shares).zip(&self.squares) {
            let factor = if squares > 0.0 { squares.recip() } else { 0.0 };
            for ((share, downdate), greatest) in shares.iter_mut().zip(downdates).zip(&mut greatest)
            {
                *share *= *share * downdate * factor;
                *greatest = share.max(*greatest);
            }
        }
        (shares, greatest)
    }

    /// Predicts each row from the fit without it under the penalty s. A row that is declined gets NaN.
    fn predictions(&self, block: &Block, penalty: f64) -> Vec<f64> {
        let inverse = self.function_of_gram(|value| (value + penalty).recip());
        let coefficients = self.coefficients(penalty);
        let solved = linalg::product(view(&block.design), view(&inverse));
        let solved_noise = row_sums(&solved, &solved, |j| self.noise[j]);
        let inverse_noise = row_sums(&block.design, &block.design, |j| ROUNDING * inverse[(j, j)]);
        let coefficient_noise = sum_pairs(&coefficients, &self.noise, |value, noise| {
            value * value * noise
        });
        let sums = self.sum_series(block, penalty, solved, &coefficients);
        let prediction = |(at, row): (usize, &LeftOut)| {
            let errors = Forms {
                fitted: solved_noise[at].sqrt() * coefficient_noise.sqrt(),
                leverage: solved_noise[at] + inverse_noise[at],
            };
            sums[at]
                .filter(|&forms| row.tolerates(forms, errors, ROUNDING_TOLERANCE * row.spread))
                .map_or(f64::NAN, |forms| row.prediction(forms))
        };
        block.rows.iter().enumerate().map(prediction).collect()
    }

    /// Returns β by way of the eigenvectors, which keeps digits that a product with A⁻¹ would lose.
    fn coefficients(&self, penalty: f64) -> Vec<f64> {
        let pairs = self.products.iter().zip(&self.spectrum.values);
        let along: Vec<f64> = pairs
            .map(|(product, value)| product / (value + penalty))
            .collect();
        times(&self.spectrum.vectors, &along)
    }

    /// Sums the series of each row, given A⁻¹z in `solved`. A row whose series does not settle gets `None`.
    ///
    /// After the term t, the remainder of zᵀB⁻¹v is s² tᵀQB⁻¹QA⁻¹v, which is at most s‖Qt‖ ‖sB⁻¹‖ ‖QA⁻¹v‖.
    fn sum_series(
        &self,
        block: &Block,
        penalty: f64,
        solved: Matrix,
        coefficients: &[f64],
    ) -> Vec<Option<Forms>> {
        let mut sums = vec![
            Forms {
                fitted: 0.0,
                leverage: 0.0
            };
            block.rows.len()
        ];
        let mut series = Series {
            open: (0..sums.len()).collect(),
            term: solved.clone(),
            solved,
            shares: Cow::Borrowed(&block.shares),
        };
        series.add(&mut sums, 1.0, &block.design, coefficients);
        let of_fitted = row_sums(&block.shares, &block.shares, |j| coefficients[j].powi(2));
        let (mut of_leverage, mut settled) = (None, vec![None; sums.len()]);
        let (damping, mut damper) = (self.damping(penalty), None);
        for _ in 0..MOST_TERMS {
            multiply(&mut series.term, &series.shares);
            series.add(&mut sums, penalty, &series.term, coefficients);
            let sizes = row_sums(&series.term, &series.term, |_| 1.0);
            let of_leverage = of_leverage.get_or_insert_with(|| sizes.clone());
            let mut kept = Vec::new();
            for ((line, &at), size) in (0..).zip(&series.open).zip(sizes) {
                let row = &block.rows[at];
                let bound = penalty * size.sqrt() * damping / (1.0 - damping * row.greatest_share);
                let remainders = Forms {
                    fitted: bound * of_fitted[at].sqrt(),
                    leverage: bound * of_leverage[at].sqrt(),
                };
                if row.is_settled(sums[at], remainders) {
                    settled[at] = Some(sums[at]);
                } else if !row.spread.is_nan() {
                    kept.push(line);
                }
            }
            if kept.is_empty() {
                break;
            }
            series.keep(&kept);
            let damper = damper.get_or_insert_with(|| self.damper(penalty));
            series.term = linalg::product(view(&series.term), view(damper));
        }
        settled
    }

    /// Returns ‖sA⁻¹‖, which is 1 if the columns are collinear.
    fn damping(&self, penalty: f64) -> f64 {
        let values = &self.spectrum.values;
        if values.len() < self.factors.len() {
            return 1.0;
        }
        penalty / (penalty + extremes(values).0)
    }

    /// Returns sA⁻¹, which leaves the null space of Z as it is.
    fn damper(&self, penalty: f64) -> Matrix {
        let width = self.factors.len();
        Matrix::identity(width, width) - self.function_of_gram(|value| value / (value + penalty))
    }

    /// Returns ZᵀZ with each positive eigenvalue replaced by the `function` of it, which must not be negative.
    fn function_of_gram(&self, function: impl Fn(f64) -> f64) -> Matrix {
        let Spectrum { vectors, values } = &self.spectrum;
        let roots: Vec<f64> = values.iter().map(|&value| function(value).sqrt()).collect();
        let mut scaled = vectors.clone();
        scale_columns(&mut scaled, &roots);
        linalg::gram(view(&scaled).transpose())
    }
}

impl LeaveOneOut for RidgeWithoutEach {
    fn predict(&self, whole: &TrainingStats, rows: Range<usize>) -> Matrix {
        let (block, count) = (self.block(whole, rows), whole.summary.0[0].count);
        let lambdas = self.model.lambdas.iter();
        let predictions = lambdas.flat_map(|lambda| self.predictions(&block, lambda * count));
        Matrix::from_vec(
            block.rows.len(),
            self.model.lambdas.len(),
            predictions.collect(),
        )
    }
}

fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    linalg::product(view(matrix), view_of(vector, vector.len(), 1))
        .data
        .into()
}

/// Returns Σⱼ aᵢⱼ bᵢⱼ `weight`(j) for each row i.
fn row_sums(a: &Matrix, b: &Matrix, weight: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; a.nrows()];
    vectorised(
        #[inline(always)]
        || {
            for j in 0..a.ncols() {
                let weight = weight(j);
                for ((sum, a), b) in sums.iter_mut().zip(column(a, j)).zip(column(b, j)) {
                    *sum += a * b * weight;
                }
            }
        },
    );
    sums
}

/// Multiplies each entry by the entry of `factors` in its place.
fn multiply(matrix: &mut Matrix, factors: &Matrix) {
    vectorised(
        #[inline(always)]
        || {
            let pairs = matrix.as_mut_slice().iter_mut().zip(factors.as_slice());
            pairs.for_each(|(value, factor)| *value *= factor);
        },
    );
}

fn scale_columns(matrix: &mut Matrix, factors: &[f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (values, &factor) in linalg::columns_mut(matrix).zip(factors) {
                values.iter_mut().for_each(|value| *value *= factor);
            }
        },
    );
}
