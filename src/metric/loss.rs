//! Computes the loss of each row. `predicted` holds one candidate's predictions as a column-major matrix, with one
//! column for a numeric target and one for each class otherwise.

use super::Measure;
use super::deviance::{deviance, mean_over_pairs};
use crate::data::Target;
use crate::linalg::vector::{mean, mean_and_squares, sum_of, sum_pairs, vectorised};
use crate::rows::{Factor, Rows, ascending};

/// Probabilities within this distance are tied. Otherwise rounding, and so the order of the class names, could decide.
pub(super) const TIE: f64 = 1e-9;
/// Smaller probabilities are raised to this one, so that the log loss stays finite.
pub(super) const LEAST_PROBABILITY: f64 = 1e-15;

/// Returns the sum of the rows' losses, which is NaN if a prediction is NaN.
pub fn total_loss(measure: Measure, actual: &Target, predicted: &[f64]) -> f64 {
    vectorised(
        #[inline(always)]
        || match (measure, actual) {
            (Measure::Squared, Target::Numbers(actual)) => {
                sum_pairs(actual, predicted, |a, b| (a - b) * (a - b))
            }
            _ => sum_of(&losses(measure, actual, predicted), |loss| loss),
        },
    )
}

/// The sum of the rows' losses, and the losses themselves.
pub fn total_and_losses(measure: Measure, actual: &Target, predicted: &[f64]) -> (f64, Vec<f64>) {
    vectorised(
        #[inline(always)]
        || {
            let losses = losses(measure, actual, predicted);
            (sum_of(&losses, |loss| loss), losses)
        },
    )
}

/// Returns the loss of each row. Under [`Measure::Error`], a row gets partial credit if its class ties as most probable.
#[inline(always)]
pub fn losses(measure: Measure, actual: &Target, predicted: &[f64]) -> Vec<f64> {
    let codes: &[u32] = match actual {
        Target::Numbers(actual) => {
            let errors = actual
                .iter()
                .zip(predicted)
                .map(|(actual, predicted)| actual - predicted);
            return match measure {
                Measure::Squared => errors.map(|error| error * error).collect(),
                Measure::Absolute => errors.map(f64::abs).collect(),
                Measure::Deviance => actual
                    .iter()
                    .zip(predicted)
                    .map(|(&count, &predicted)| deviance(count, predicted))
                    .collect(),
                _ => {
                    unreachable!("these score classes")
                }
            };
        }
        Target::Classes(classes) => &classes.codes,
    };
    let rows = codes.len();
    let classes = || predicted.chunks_exact(rows.max(1));
    let of_true_class = codes
        .iter()
        .enumerate()
        .map(|(row, &code)| predicted[code as usize * rows + row]);
    match measure {
        Measure::LogLoss => of_true_class
            .map(|probability| {
                if probability < LEAST_PROBABILITY {
                    -LEAST_PROBABILITY.ln()
                } else {
                    0.0 - probability.ln()
                }
            })
            .collect(),
        Measure::Brier => {
            let mut sums = vec![0.0; rows];
            for (class, probabilities) in classes()
                .enumerate()
                .skip(usize::from(actual.outputs() == 2))
            {
                for ((sum, probability), &code) in sums.iter_mut().zip(probabilities).zip(codes) {
                    *sum += (probability - f64::from(code as usize == class)).powi(2);
                }
            }
            sums
        }
        Measure::Error => {
            let (mut largest, mut ties) = (vec![0.0; rows], vec![0.0; rows]);
            classes().for_each(|class| {
                largest.iter_mut().zip(class).for_each(|(largest, &value)| {
                    *largest = if value > *largest { value } else { *largest }
                })
            });
            classes().for_each(|class| {
                ties.iter_mut()
                    .zip(class)
                    .zip(&largest)
                    .for_each(|((ties, &value), largest)| {
                        *ties += f64::from(value >= largest - TIE)
                    })
            });
            of_true_class
                .zip(largest)
                .zip(ties)
                .map(|((probability, largest), ties)| {
                    1.0 - f64::from(probability >= largest - TIE) / ties
                })
                .collect()
        }
        _ => unreachable!("these are no losses of a class"),
    }
}

/// Lists the classes that tie as the most probable for `row`. There are none if the prediction is undefined.
pub fn likeliest(
    predicted: &[f64],
    rows: usize,
    row: usize,
) -> impl Iterator<Item = usize> + Clone + '_ {
    let probabilities = predicted[row..].iter().step_by(rows);
    let largest = probabilities
        .clone()
        .fold(0.0, |largest: f64, &value| largest.max(value));
    probabilities
        .enumerate()
        .filter(move |&(_, &value)| value >= largest - TIE)
        .map(|(class, _)| class)
}

/// The mean loss over all pairings of a target with a prediction, in time n log n at most.
pub fn mean_loss_without_information(measure: Measure, actual: &Target, predicted: &[f64]) -> f64 {
    match actual {
        Target::Classes(classes) => {
            let rows = classes.codes.len();
            let if_all_were = |class: usize| {
                Target::Classes(Factor {
                    codes: vec![class as u32; rows].into(),
                    levels: classes.levels.clone(),
                })
            };
            let weighted = classes
                .counts()
                .into_iter()
                .enumerate()
                .map(|(class, count)| {
                    count as f64 * mean(&losses(measure, &if_all_were(class), predicted))
                });
            weighted.sum::<f64>() / rows as f64
        }
        Target::Numbers(actual) if measure == Measure::Deviance => {
            mean_over_pairs(actual, predicted)
        }
        Target::Numbers(actual) if measure == Measure::Squared => {
            let ((actual_mean, actual_squares), (predicted_mean, predicted_squares)) =
                (mean_and_squares(actual), mean_and_squares(predicted));
            (actual_squares + predicted_squares) / actual.len() as f64
                + (actual_mean - predicted_mean).powi(2)
        }
        Target::Numbers(actual) => {
            // Each gap between neighbouring values counts once for every pair that spans it.
            let (rows, all) = (actual.len() as f64, [actual, predicted].concat());
            let order = ascending(&all);
            let sorted = Rows::List(&order).gather(&all);
            let (mut below, mut total) = ([0.0; 2], 0.0);
            for (&index, pair) in order.iter().zip(sorted.windows(2)) {
                below[index as usize / actual.len()] += 1.0;
                total += (pair[1] - pair[0])
                    * (below[0] * (rows - below[1]) + below[1] * (rows - below[0]));
            }
            total / (rows * rows)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classes(codes: &[u32], count: usize) -> Target {
        Target::Classes(Factor {
            codes: codes.to_vec().into(),
            levels: (0..count).map(|class| class.to_string()).collect(),
        })
    }

    fn assert_close(values: &[f64], expected: &[f64]) {
        assert_eq!(values.len(), expected.len());
        for (value, expected) in values.iter().zip(expected) {
            assert!(
                (value - expected).abs() < 1e-12,
                "{value} is not {expected}"
            );
        }
    }

    #[test]
    fn numeric_losses_are_squared_and_absolute_residuals() {
        let (actual, predicted) = (Target::Numbers(vec![1.0, 2.0, 3.0].into()), [3.0, 2.0, 0.0]);
        assert_close(
            &losses(Measure::Squared, &actual, &predicted),
            &[4.0, 0.0, 9.0],
        );
        assert_close(
            &losses(Measure::Absolute, &actual, &predicted),
            &[2.0, 0.0, 3.0],
        );
        assert_close(
            &[total_loss(Measure::Squared, &actual, &predicted)],
            &[13.0],
        );
    }

    #[test]
    fn a_uniform_guess_among_k_classes_loses_ln_k_and_one_minus_one_over_k() {
        let (actual, predicted) = (classes(&[0, 3], 4), [0.25; 8]);
        assert_close(
            &losses(Measure::LogLoss, &actual, &predicted),
            &[4.0_f64.ln(); 2],
        );
        assert_close(&losses(Measure::Brier, &actual, &predicted), &[0.75; 2]);
        assert_close(&losses(Measure::Error, &actual, &predicted), &[0.75; 2]);
    }

    #[test]
    fn the_binary_brier_score_is_the_squared_error_of_the_positive_probability() {
        let (actual, predicted) = (classes(&[0, 1], 2), [0.8, 0.7, 0.2, 0.3]);
        assert_close(&losses(Measure::Brier, &actual, &predicted), &[0.04, 0.49]);
        assert_close(&losses(Measure::Error, &actual, &predicted), &[0.0, 1.0]);
    }

    #[test]
    fn the_log_loss_of_an_impossible_class_is_fifteen_ln_ten() {
        let loss = losses(Measure::LogLoss, &classes(&[1], 2), &[1.0, 0.0]);
        assert_close(&loss, &[15.0 * std::f64::consts::LN_10]);
    }

    #[test]
    fn the_no_information_loss_is_the_mean_over_all_pairs() {
        // The four pairs differ by 1, 5, 1 and 3.
        let (actual, predicted) = (Target::Numbers(vec![0.0, 2.0].into()), [1.0, 5.0]);
        let means = [Measure::Absolute, Measure::Squared]
            .map(|measure| mean_loss_without_information(measure, &actual, &predicted));
        assert_close(&means, &[10.0 / 4.0, 36.0 / 4.0]);
    }

    #[test]
    fn the_no_information_error_rate_is_p_times_one_minus_q_plus_q_times_one_minus_p() {
        // A share p = 1/4 of the rows is positive, and a share q = 3/4 is predicted to be.
        let predicted = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0];
        let rate =
            mean_loss_without_information(Measure::Error, &classes(&[0, 0, 0, 1], 2), &predicted);
        assert_close(&[rate], &[0.25 * 0.25 + 0.75 * 0.75]);
    }
}
