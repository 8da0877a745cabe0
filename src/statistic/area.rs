//! The area under the ROC curve of given scores: the chance that a positive row outscores a negative one.

use super::order::ranks;
use crate::rows::Count;

/// Returns the area of a resample, in which each row has its count. `levels` are the dense ranks of the scores. It is
/// NaN unless the labels are 0 and 1, and both occur.
pub fn area_of_counts(
    labels: &[f64],
    (levels, distinct): &(Vec<u32>, usize),
    counts: &[Count],
) -> f64 {
    let mut by_level = vec![[0_u32; 2]; *distinct];
    let mut are_labels = true;
    for ((&label, &level), &count) in labels.iter().zip(levels).zip(counts) {
        are_labels &= (label == 0.0) | (label == 1.0);
        by_level[level as usize][usize::from(label == 1.0)] += u32::from(count);
    }
    // A tie is worth half a win, so the wins are counted in halves.
    let (mut negatives, mut positives, mut half_wins) = (0, 0, 0);
    for tied in by_level {
        let [tied_negatives, tied_positives] = tied.map(u64::from);
        half_wins += tied_positives * (2 * negatives + tied_negatives);
        negatives += tied_negatives;
        positives += tied_positives;
    }
    if are_labels {
        half_wins as f64 / (2 * negatives * positives) as f64
    } else {
        f64::NAN
    }
}

/// Returns the share of each row's pairs with the other class that the scores put in the right order (DeLong and others
/// 1988). Within either class, their mean is the area.
pub fn placements(labels: &[f64], scores: &[f64]) -> Vec<f64> {
    let mut placements = ranks(scores);
    for label in [0.0, 1.0] {
        let rows: Vec<usize> = (0..labels.len())
            .filter(|&row| labels[row] == label)
            .collect();
        let others = (labels.len() - rows.len()) as f64;
        let ranks_in_class = ranks(&rows.iter().map(|&row| scores[row]).collect::<Vec<_>>());
        for (row, rank_in_class) in rows.into_iter().zip(ranks_in_class) {
            let share_below = (placements[row] - rank_in_class) / others;
            placements[row] = if label == 1.0 {
                share_below
            } else {
                1.0 - share_below
            };
        }
    }
    placements
}
