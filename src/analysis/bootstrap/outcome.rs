//! One number's estimate and replicates: all that an interval is made from.

use std::sync::Arc;

use super::estimator::Contrast;
use super::jackknife::Jackknife;

/// What kind of number it is, which decides the intervals that suit it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Nature {
    /// Arithmetic on means, sums and variances.
    Moments,
    LeastSquares,
    /// It involves a quantile.
    Rough,
    Other,
}

pub const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

#[derive(Clone)]
pub struct Outcome {
    pub statistic: String,
    pub group: Option<String>,
    pub contrast: Option<&'static str>,
    pub rows: usize,
    pub estimate: f64,
    /// One for each resample; those that failed are not finite.
    pub replicates: Vec<f64>,
    pub(super) nature: Nature,
    /// Why a replicate of it may fail.
    pub(super) failure: &'static str,
    /// The least and the greatest value that it can have.
    pub(super) range: (f64, f64),
    /// How many independent units it rests on; for a contrast, its smaller group does.
    pub(super) units: usize,
    pub(super) jackknife: Jackknife,
    /// Each replicate's own jackknife SE, if they were asked for.
    pub(super) errors: Vec<f64>,
    /// For a lone quantile of independent rows: the sorted values, and its share.
    pub(super) quantile: Option<(Arc<[f64]>, f64)>,
    /// Its place among all outcomes: by statistic, then groups before contrasts, then by group.
    pub(super) place: (usize, bool, usize),
}

impl Outcome {
    /// A contrast's labels, without its numbers.
    pub(super) fn labelled(&self, baseline: &Self, contrast: Contrast) -> Self {
        Self {
            statistic: self.statistic.clone(),
            group: self.group.clone(),
            contrast: Some(contrast.name()),
            rows: self.rows + baseline.rows,
            units: self.units.min(baseline.units),
            place: (self.place.0, true, self.place.2),
            replicates: Vec::new(),
            errors: Vec::new(),
            quantile: None,
            range: UNBOUNDED,
            ..*self
        }
    }

    /// The contrast with a group that was resampled apart.
    pub(super) fn against(&self, baseline: &Self, contrast: Contrast) -> Self {
        let pairs = || self.replicates.iter().copied().zip(baseline.replicates.iter().copied());
        let error = |((own, other), (own_error, other_error)): ((f64, f64), (&f64, &f64))| {
            let slopes = contrast.slopes(own, other);
            (slopes[0] * own_error).hypot(slopes[1] * other_error)
        };
        Self {
            estimate: contrast.of(self.estimate, baseline.estimate),
            replicates: pairs()
                .map(|(own, other)| if other.is_finite() { contrast.of(own, other) } else { f64::NAN })
                .collect(),
            jackknife: Jackknife::combined(
                [self.jackknife, baseline.jackknife],
                contrast.slopes(self.estimate, baseline.estimate),
            ),
            errors: pairs().zip(self.errors.iter().zip(&baseline.errors)).map(error).collect(),
            ..self.labelled(baseline, contrast)
        }
    }

    /// "mean(x)", "mean(x) in a" or "mean(x) in a, difference".
    pub fn label(&self) -> String {
        let group = self.group.as_ref().map_or(String::new(), |group| format!(" in {group}"));
        format!("{}{group}{}", self.statistic, self.contrast.map_or(String::new(), |contrast| format!(", {contrast}")))
    }
}
