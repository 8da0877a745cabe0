//! Computes Cox's (1958) calibration slope, from the logistic regression of the class on the predicted log odds.

use super::loss::LEAST_PROBABILITY;
use crate::linalg::weighted;

const MOST_STEPS: usize = 100;
const MOST_HALVINGS: usize = 40;
/// Newton's method stops when a step would lower the mean loss by less than about this.
const CONVERGED: f64 = 1e-18;
/// A step may raise the mean loss by this much, which is rounding.
const ROUNDING: f64 = 1e-12;
/// Log odds that differ by less than this count as equal.
const TIE: f64 = 1e-9;

/// Holds the regression's rows. The log odds are centred.
struct Regression<'a> {
    codes: &'a [u32],
    log_odds: Vec<f64>,
    weights: Option<&'a [f64]>,
}

/// Holds the mean loss at an intercept and a slope, with the score and the information's three distinct entries.
#[derive(Default)]
struct Derivatives {
    loss: f64,
    score: [f64; 2],
    information: [f64; 3],
}

impl Derivatives {
    /// Multiplies a vector by the inverse of the information.
    fn solve(&self, [first, second]: [f64; 2]) -> [f64; 2] {
        let [a, b, c] = self.information;
        [c * first - b * second, a * second - b * first].map(|value| value / (a * c - b * b))
    }
}

impl Regression<'_> {
    /// Returns whether the classes overlap. Otherwise no finite slope fits best.
    fn has_overlap(&self) -> bool {
        let (mut least, mut greatest) = ([f64::INFINITY; 2], [f64::NEG_INFINITY; 2]);
        for (&code, &x) in self.codes.iter().zip(&self.log_odds) {
            least[code as usize] = least[code as usize].min(x);
            greatest[code as usize] = greatest[code as usize].max(x);
        }
        greatest[0] > least[1] + TIE && greatest[1] > least[0] + TIE
    }

    fn derivatives(&self, [intercept, slope]: [f64; 2]) -> Derivatives {
        let total = self
            .weights
            .map_or(self.codes.len() as f64, |weights| weights.iter().sum());
        let mut sums = Derivatives::default();
        for (row, (&code, &x)) in self.codes.iter().zip(&self.log_odds).enumerate() {
            let weight = self.weights.map_or(1.0, |weights| weights[row]) / total;
            let (linear, actual) = (intercept + slope * x, f64::from(code));
            let fitted = logistic(linear);
            let (residual, variance) = (actual - fitted, fitted * (1.0 - fitted));
            sums.loss +=
                weight * (linear.max(0.0) + (-linear.abs()).exp().ln_1p() - actual * linear);
            sums.score[0] += weight * residual;
            sums.score[1] += weight * residual * x;
            sums.information[0] += weight * variance;
            sums.information[1] += weight * variance * x;
            sums.information[2] += weight * variance * x * x;
        }
        sums
    }

    /// Finds the intercept and slope by Newton's method, halving any step that raises the loss.
    fn fit(&self) -> Option<([f64; 2], Derivatives)> {
        let mut coefficients = [0.0; 2];
        let mut current = self.derivatives(coefficients);
        for _ in 0..MOST_STEPS {
            let step = current.solve(current.score);
            if step[0] * current.score[0] + step[1] * current.score[1] < CONVERGED {
                return Some((coefficients, current));
            }
            (coefficients, current) = (0..MOST_HALVINGS as i32).find_map(|halvings| {
                let tried = [0, 1].map(|at| coefficients[at] + step[at] * 0.5_f64.powi(halvings));
                let derivatives = self.derivatives(tried);
                (derivatives.loss <= current.loss + ROUNDING).then_some((tried, derivatives))
            })?;
        }
        None
    }
}

fn logistic(linear: f64) -> f64 {
    (1.0 + (-linear).exp()).recip()
}

/// Returns the slope plus each row's influence on it. It is NaN if the predictions are constant or part the classes.
pub(super) fn by_row(codes: &[u32], predicted: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
    let undefined = || vec![f64::NAN; codes.len()];
    if predicted.iter().any(|value| value.is_nan()) {
        return undefined();
    }
    let (negative, positive) = predicted.split_at(codes.len());
    let mut log_odds: Vec<f64> = negative
        .iter()
        .zip(positive)
        .map(|(negative, positive)| {
            (positive.max(LEAST_PROBABILITY) / negative.max(LEAST_PROBABILITY)).ln()
        })
        .collect();
    let centre = weighted::mean(&log_odds, weights);
    for x in &mut log_odds {
        *x -= centre;
    }
    let regression = Regression {
        codes,
        log_odds,
        weights,
    };
    let fit = regression.has_overlap().then(|| regression.fit()).flatten();
    let Some(([intercept, slope], derivatives)) = fit else {
        return undefined();
    };
    let of_row = |(&code, &x): (&u32, &f64)| {
        let residual = f64::from(code) - logistic(intercept + slope * x);
        slope + derivatives.solve([residual, residual * x])[1]
    };
    codes.iter().zip(&regression.log_odds).map(of_row).collect()
}
