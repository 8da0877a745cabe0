//! Calls a row positive or negative by a threshold on its probability.

/// A probability within this share of the threshold differs from it only by rounding, and so is not above it.
const RELATIVE_TIE: f64 = 1e-9;

/// Replaces one candidate's probabilities of two classes by 1 for the class that is called, and 0 for the other. An
/// undefined prediction stays undefined.
pub fn apply_threshold(predicted: &mut [f64], threshold: f64) {
    let (negative, positive) = predicted.split_at_mut(predicted.len() / 2);
    let cut = threshold + RELATIVE_TIE * threshold.min(1.0 - threshold);
    for (negative, positive) in negative.iter_mut().zip(positive) {
        if !positive.is_nan() {
            *positive = f64::from(*positive > cut);
            *negative = 1.0 - *positive;
        }
    }
}
