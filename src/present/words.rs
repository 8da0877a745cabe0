//! This module formats numbers and intervals for the sentence of a finding.

use crate::analysis::uncertainty::IntervalEstimate;

/// Returns an estimate with its interval.
pub fn in_words(interval: IntervalEstimate, level: f64) -> String {
    figure(interval.estimate) + &interval_in_words(level, interval.lower, interval.upper)
}

/// Rounds a number to four significant digits, or says that it is undefined.
pub fn figure(value: f64) -> String {
    if value.is_finite() {
        crate::diagnostics::rounded(value, 4)
    } else {
        "undefined".into()
    }
}

/// Returns text such as " (95% interval 1.2 to 3.4)", or an empty string if the interval is
/// undefined.
pub fn interval_in_words(level: f64, lower: f64, upper: f64) -> String {
    let percent = crate::diagnostics::rounded(100.0 * level, 8);
    match (lower.is_finite(), upper.is_finite()) {
        _ if lower.is_nan() || upper.is_nan() => return String::new(),
        (true, false) => {
            return format!(" (at least {}, with {percent}% confidence)", figure(lower));
        }
        (false, true) => {
            return format!(" (at most {}, with {percent}% confidence)", figure(upper));
        }
        (false, false) => {
            return format!(" (these data cannot bound it with {percent}% confidence)");
        }
        (true, true) => {}
    }
    // A narrow interval gets enough digits to tell its ends apart.
    let digits =
        (2.0 + (lower.abs().max(upper.abs()) / (upper - lower)).log10()).clamp(4.0, 15.0) as usize;
    let [lower, upper] = [lower, upper].map(|end| crate::diagnostics::rounded(end, digits));
    format!(" ({percent}% interval {lower} to {upper})")
}
