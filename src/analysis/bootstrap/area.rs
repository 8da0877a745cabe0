//! Gives an `auc()` a score interval, since the resamples of nearly perfect scores are all nearly perfect too.

use super::shares::EventIntervals;
use crate::analysis::uncertainty::{Share, StandardError, UnitOrder};
use crate::resample::Units;
use crate::statistic::placements;

/// Treats the area as a share of as many trials as would give DeLong's variance. There is no interval for one class.
pub fn area_intervals(
    labels: &[f64],
    scores: &[f64],
    units: &Units,
    order: UnitOrder,
    level: f64,
) -> Option<EventIntervals> {
    let positives: f64 = labels.iter().sum();
    let sizes = [labels.len() as f64 - positives, positives];
    let fewest = sizes[0].min(sizes[1]);
    if fewest == 0.0 {
        return None;
    }
    let placements = placements(labels, scores);
    let by_row = || placements.iter().zip(labels);
    let area = by_row()
        .map(|(placement, label)| placement * label)
        .sum::<f64>()
        / positives;
    let influence = |(placement, &label): (&f64, &f64)| {
        let size = sizes[label as usize];
        (placement - area) / (size * (size - 1.0).max(1.0)).sqrt()
    };
    let mut error = StandardError::of(
        &units.sum(&by_row().map(influence).collect::<Vec<_>>()),
        order,
    );
    error.df = error.df.min((fewest - 1.0).max(1.0));
    // Random scores are worth this many trials. A sample that suggests more may just have missed a tail.
    let most_trials = 3.0 * sizes[0] * sizes[1] / (sizes[0] + sizes[1]);
    let share = Share::of_dependent_rows(
        area,
        error,
        most_trials,
        fewest.min(units.count as f64),
        level,
    );
    Some(EventIntervals {
        exact: None,
        score: share.score_interval(level),
        share,
    })
}
