//! Finds the ends of intervals that the data cannot bound, because a denominator may be 0 or a quantile is too far out.

use super::estimator::Contrast;
use super::outcome::Outcome;
use crate::analysis::distributions::t_quantile;
use crate::linalg::vector::mean_and_sd;
use crate::rows::finite;

/// Returns whether this denominator leaves the lower and the upper end of a `ratio` unbounded.
fn opened_by(denominator: &Outcome, ratio: f64, level: f64) -> [bool; 2] {
    let (values, tail) = (finite(&denominator.replicates), (1.0 - level) / 2.0);
    let half_width =
        t_quantile(1.0 - tail, denominator.units as f64 - 1.0) * mean_and_sd(&values).1;
    // A denominator of either sign leaves the ratio anywhere (Fieller 1954).
    if denominator.estimate.abs() < half_width
        && values
            .iter()
            .any(|value| value * denominator.estimate < 0.0)
    {
        return [true; 2];
    }
    let may_vanish =
        values.iter().filter(|&&value| value == 0.0).count() as f64 > tail * values.len() as f64;
    [may_vanish && ratio < 0.0, may_vanish && ratio >= 0.0]
}

fn open(outcome: &mut Outcome, ends: [bool; 2]) {
    outcome.open_ends = [0, 1].map(|end| outcome.open_ends[end] || ends[end]);
}

/// Opens the ends of the statistics of one group whose denominators may be 0. Each denominator follows its statistic.
pub fn follow_denominators(outcomes: &mut [Outcome], level: f64) {
    let mut statistic = 0;
    for index in 0..outcomes.len() {
        if outcomes[index].is_denominator {
            let ends = opened_by(&outcomes[index], outcomes[statistic].estimate, level);
            open(&mut outcomes[statistic], ends);
        } else {
            statistic = index;
        }
    }
}

/// Returns whether each end of a contrast between a group and the baseline is unbounded.
pub fn of_contrast(
    group: &Outcome,
    baseline: &Outcome,
    contrast: Contrast,
    level: f64,
) -> [bool; 2] {
    let inherited = [0, 1].map(|end| group.open_ends[end] || baseline.open_ends[1 - end]);
    if contrast == Contrast::Difference {
        return inherited;
    }
    let are_positive = group.estimate > 0.0 && baseline.estimate > 0.0;
    let by_zero = opened_by(baseline, group.estimate / baseline.estimate, level);
    [0, 1].map(|end| by_zero[end] || inherited[end] || !are_positive && inherited[1 - end])
}
