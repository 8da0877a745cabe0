//! Each row's loss. `predicted` is one candidate's outputs: a run of the rows' values for each.

use super::Measure;
use crate::data::Target;
use crate::linalg::vector::{mean, mean_and_squares, sum_of, sum_pairs, vectorised};
use crate::rows::{Factor, Rows, ascending};

/// Probabilities that differ only by rounding tie, or else the classes' names could decide.
const TIE: f64 = 1e-9;

/// The sum of the rows' losses; NaN if a prediction is.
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
                Measure::Error | Measure::LogLoss | Measure::Brier | Measure::Auc => {
                    unreachable!("these score classes")
                }
            };
        }
        Target::Classes(classes) => &classes.codes,
    };
    let rows = codes.len();
    let classes = || predicted.chunks_exact(rows.max(1));
    let own = codes
        .iter()
        .enumerate()
        .map(|(row, &code)| predicted[code as usize * rows + row]);
    match measure {
        Measure::LogLoss => own
            .map(|own| {
                if own < 1e-15 {
                    -1e-15_f64.ln()
                } else {
                    0.0 - own.ln()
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
        Measure::Squared | Measure::Absolute | Measure::Auc => {
            unreachable!("these are no losses of a class")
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
            own.zip(largest)
                .zip(ties)
                .map(|((own, largest), ties)| 1.0 - f64::from(own >= largest - TIE) / ties)
                .collect()
        }
    }
}

/// The classes that tie as the most probable for one of `rows` rows; none if the prediction is undefined.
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
            for (&place, pair) in order.iter().zip(sorted.windows(2)) {
                below[place as usize / actual.len()] += 1.0;
                total += (pair[1] - pair[0])
                    * (below[0] * (rows - below[1]) + below[1] * (rows - below[0]));
            }
            total / (rows * rows)
        }
    }
}
