//! Computes the area under the ROC curve. With more than two classes it is the mean of the one-against-rest areas.

use crate::data::Target;
use crate::linalg::vector::add_scaled;
use crate::linalg::weighted;
use crate::rows::ascending;

/// Odds whose relative difference is at most this differ only by rounding, and are tied.
pub(super) const RELATIVE_TIE: f64 = 1e-12;

/// Returns the AUC, which is NaN unless the rows have at least two classes. A pair of rows counts by the product of their
/// weights.
pub fn auc(actual: &Target, predicted: &[f64], weights: Option<&[f64]>) -> f64 {
    weighted::mean(&auc_by_row(actual, predicted, weights), weights)
}

/// Returns a value for each row. Their weighted mean is the AUC, and its standard error is that of DeLong et al. (1988).
pub fn auc_by_row(actual: &Target, predicted: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
    let classes = actual.classes().expect("AUC is offered only for classes");
    let (codes, counts) = (&classes.codes[..], classes.counts());
    let rows = codes.len();
    let scored_classes: Vec<usize> = (usize::from(counts.len() == 2)..counts.len())
        .filter(|&class| (1..rows).contains(&counts[class]))
        .collect();
    if scored_classes.is_empty() || predicted.iter().any(|value| value.is_nan()) {
        return vec![f64::NAN; rows];
    }
    let mut values = vec![0.0; rows];
    let class_weights = classes.level_weights(weights);
    let total: f64 = class_weights.iter().sum();
    for &class in &scored_classes {
        let scores = &odds(predicted, rows, class);
        let sizes = [total - class_weights[class], class_weights[class]];
        let side = |row: u32| usize::from(codes[row as usize] as usize == class);
        // A row's placement value is the share of the opposite class against which it is ranked correctly.
        let mut placements = vec![0.0; rows];
        let (mut below, mut area) = ([0.0; 2], 0.0);
        let is_tie = |low: f64, high: f64| high <= low * (1.0 + RELATIVE_TIE);
        for tie in
            ascending(scores).chunk_by(|&a, &b| is_tie(scores[a as usize], scores[b as usize]))
        {
            let mut tied = [0.0; 2];
            for &row in tie {
                tied[side(row)] += weights.map_or(1.0, |weights| weights[row as usize]);
            }
            let [negatives, positives] = tied;
            let placement = [
                1.0 - (below[1] + positives / 2.0) / sizes[1],
                (below[0] + negatives / 2.0) / sizes[0],
            ];
            for &row in tie {
                placements[row as usize] = placement[side(row)];
            }
            area += positives * placement[1] / sizes[1];
            below = [below[0] + negatives, below[1] + positives];
        }
        for (row, (value, placement)) in values.iter_mut().zip(placements).enumerate() {
            *value += (area + (placement - area) * total / sizes[side(row as u32)])
                / scored_classes.len() as f64;
        }
    }
    values
}

/// Returns each row's odds of a class. A probability near 1 has lost the digits that rank it, but the small
/// probabilities of the other classes still hold them.
pub(super) fn odds(predicted: &[f64], rows: usize, class: usize) -> Vec<f64> {
    let mut odds = vec![0.0; rows];
    for (_, probabilities) in predicted
        .chunks(rows)
        .enumerate()
        .filter(|&(other, _)| other != class)
    {
        add_scaled(&mut odds, 1.0, probabilities);
    }
    for (odds, probability) in odds.iter_mut().zip(&predicted[class * rows..]) {
        *odds = probability / *odds;
    }
    odds
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Factor;

    fn classes(codes: &[u32], count: usize) -> Target {
        Target::Classes(Factor {
            codes: codes.to_vec().into(),
            levels: (0..count).map(|class| class.to_string()).collect(),
        })
    }

    /// Builds the predictions for two classes from the probabilities of the positive one.
    fn binary(positive: &[f64]) -> Vec<f64> {
        positive
            .iter()
            .map(|probability| 1.0 - probability)
            .chain(positive.iter().copied())
            .collect()
    }

    #[test]
    fn the_auc_is_the_mann_whitney_share_of_concordant_pairs_with_ties_as_halves() {
        let actual = classes(&[0, 0, 1, 1], 2);
        for (positive, concordant) in [
            ([0.1, 0.2, 0.8, 0.9], 4.0),
            ([0.8, 0.9, 0.1, 0.2], 0.0),
            ([0.1, 0.4, 0.35, 0.8], 3.0),
            ([0.1, 0.4, 0.4, 0.8], 3.5),
            ([0.5; 4], 2.0),
        ] {
            let area = auc(&actual, &binary(&positive), None);
            assert!((area - concordant / 4.0).abs() < 1e-12, "{positive:?}");
        }
    }

    #[test]
    fn each_row_has_the_auc_plus_its_scaled_delong_placement() {
        // The placements are 1, 1/2, 1/2 and 1, and a row's value is 3/4 + (placement − 3/4) · 4/2.
        let values = auc_by_row(
            &classes(&[0, 0, 1, 1], 2),
            &binary(&[0.1, 0.4, 0.35, 0.8]),
            None,
        );
        assert_eq!(values, [1.25, 0.25, 0.25, 1.25]);
    }

    #[test]
    fn three_classes_give_the_mean_of_the_one_against_rest_areas() {
        // Each class's row outranks two, one and none of the other two rows, in that order.
        let predicted = [0.5, 0.2, 0.4, 0.2, 0.4, 0.5, 0.3, 0.4, 0.1];
        let area = auc(&classes(&[0, 1, 2], 3), &predicted, None);
        assert!((area - (1.0 + 0.5 + 0.0) / 3.0).abs() < 1e-12);
    }

    #[test]
    fn the_auc_is_undefined_for_one_class_or_an_undefined_prediction() {
        assert!(auc(&classes(&[1, 1], 2), &binary(&[0.2, 0.7]), None).is_nan());
        assert!(auc(&classes(&[0, 1], 2), &binary(&[0.2, f64::NAN]), None).is_nan());
    }
}
