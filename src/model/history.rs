//! Guesses the next solution on a path of penalties from the last three.

/// Solutions are extrapolated only if the next strength is more than this share of the last.
const MIN_STRENGTH_RATIO: f64 = 0.7;
/// Strengths are evenly spaced in logs if their ratios agree to this relative tolerance.
const SPACING_TOLERANCE: f64 = 1e-6;

/// Holds the last three penalty strengths, each with some numbers that vary smoothly with it.
#[derive(Default)]
pub struct History(Vec<(f64, Vec<f64>)>);

impl History {
    pub fn push(&mut self, strength: f64, values: Vec<f64>) {
        self.0.drain(..self.0.len().saturating_sub(2));
        self.0.push((strength, values));
    }

    /// Continues the parabola through the last three, if the strengths are close and even in logs.
    pub fn extrapolated(&self, strength: f64) -> Option<Vec<f64>> {
        let [(a, first), (b, second), (c, third)] = &self.0[..] else {
            return None;
        };
        let is_even = |ratio: f64| (ratio * c / strength - 1.0).abs() < SPACING_TOLERANCE;
        let continued =
            |((first, second), third): ((&f64, &f64), &f64)| first + 3.0 * (third - second);
        (strength > MIN_STRENGTH_RATIO * c && is_even(b / a) && is_even(c / b))
            .then(|| first.iter().zip(second).zip(third).map(continued).collect())
    }
}
