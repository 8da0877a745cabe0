//! The area under the ROC curve. Above two classes it is the mean of each class's against the rest.

use crate::data::Target;
use crate::linalg::vector::{add_scaled, mean};
use crate::rows::ascending;

/// NaN unless the rows have two classes at least.
pub fn auc(actual: &Target, predicted: &[f64]) -> f64 {
    mean(&auc_by_row(actual, predicted))
}

/// A value for each row, whose mean is the AUC and whose standard error is that of DeLong et al. (1988).
pub fn auc_by_row(actual: &Target, predicted: &[f64]) -> Vec<f64> {
    let classes = actual.classes().expect("AUC is offered only for classes");
    let (codes, counts) = (&classes.codes[..], classes.counts());
    let rows = codes.len();
    let contested: Vec<usize> = (usize::from(counts.len() == 2)..counts.len())
        .filter(|&class| (1..rows).contains(&counts[class]))
        .collect();
    if contested.is_empty() || predicted.iter().any(|value| value.is_nan()) {
        return vec![f64::NAN; rows];
    }
    let mut values = vec![0.0; rows];
    for &class in &contested {
        let scores = &odds(predicted, rows, class);
        let sizes = [(rows - counts[class]) as f64, counts[class] as f64];
        let side = |row: u32| usize::from(codes[row as usize] as usize == class);
        // The share of the other side that each row is ranked rightly against.
        let mut shares = vec![0.0; rows];
        let (mut below, mut area) = ([0.0; 2], 0.0);
        let is_tie = |low: f64, high: f64| high <= low * (1.0 + 1e-12);
        for tie in
            ascending(scores).chunk_by(|&a, &b| is_tie(scores[a as usize], scores[b as usize]))
        {
            let positives = tie.iter().map(|&row| side(row)).sum::<usize>() as f64;
            let negatives = tie.len() as f64 - positives;
            let share = [
                1.0 - (below[1] + positives / 2.0) / sizes[1],
                (below[0] + negatives / 2.0) / sizes[0],
            ];
            tie.iter()
                .for_each(|&row| shares[row as usize] = share[side(row)]);
            area += positives * share[1] / sizes[1];
            below = [below[0] + negatives, below[1] + positives];
        }
        for (row, (value, share)) in values.iter_mut().zip(shares).enumerate() {
            *value += (area + (share - area) * rows as f64 / sizes[side(row as u32)])
                / contested.len() as f64;
        }
    }
    values
}

/// Each row's odds of a class. A probability near 1 has lost the digits that rank it, but the other classes' have not.
fn odds(predicted: &[f64], rows: usize, class: usize) -> Vec<f64> {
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
