//! The measures that are made from the four counts of a two-class confusion table.

use super::loss::TIE;

/// A table's cells are the true negatives, false positives, false negatives and true positives.
type Cells = [f64; 4];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Counted {
    Sensitivity,
    Specificity,
    Precision,
    F1,
    BalancedAccuracy,
    Mcc,
}

/// Returns how far a row is called positive: 1 or 0, a half if its two classes tie, or NaN without a prediction.
fn positive_call(negative: f64, positive: f64) -> f64 {
    let lead = positive - negative;
    if lead.is_nan() {
        f64::NAN
    } else {
        0.5 * (f64::from(lead > TIE) + f64::from(lead >= -TIE))
    }
}

/// Returns how far each row is called positive.
pub(super) fn positive_calls(predicted: &[f64]) -> impl Iterator<Item = f64> + '_ {
    let (negative, positive) = predicted.split_at(predicted.len() / 2);
    negative
        .iter()
        .zip(positive)
        .map(|(&negative, &positive)| positive_call(negative, positive))
}

/// Returns the share of the rows' weight that falls in each cell.
fn cell_shares(codes: &[u32], predicted: &[f64], weights: Option<&[f64]>) -> Cells {
    let mut cells = [0.0; 4];
    for (row, (&code, call)) in codes.iter().zip(positive_calls(predicted)).enumerate() {
        let weight = weights.map_or(1.0, |weights| weights[row]);
        cells[2 * code as usize] += weight * (1.0 - call);
        cells[2 * code as usize + 1] += weight * call;
    }
    let total: f64 = cells.iter().sum();
    cells.map(|cell| cell / total)
}

/// Returns the ratio of two weighted sums of the cells, and its gradient.
fn ratio(cells: Cells, above: Cells, below: Cells) -> (f64, Cells) {
    let sum = |factors: Cells| (0..4).map(|cell| factors[cell] * cells[cell]).sum::<f64>();
    let value = sum(above) / sum(below);
    let gradient = std::array::from_fn(|cell| (above[cell] - value * below[cell]) / sum(below));
    (value, gradient)
}

/// Returns Matthews's correlation and its gradient. Calls that are all alike have the correlation 0.
fn matthews(cells: Cells) -> (f64, Cells) {
    let actual = [cells[0] + cells[1], cells[2] + cells[3]];
    let called = [cells[0] + cells[2], cells[1] + cells[3]];
    if called.contains(&0.0) && !actual.contains(&0.0) {
        return (0.0, [0.0; 4]);
    }
    let scale = (actual[0] * actual[1] * called[0] * called[1]).sqrt();
    let value = ((cells[0] * cells[3] - cells[1] * cells[2]) / scale).clamp(-1.0, 1.0);
    let of_covariance = [cells[3], -cells[2], -cells[1], cells[0]];
    let gradient = std::array::from_fn(|cell| {
        of_covariance[cell] / scale
            - value / 2.0 * (actual[cell / 2].recip() + called[cell % 2].recip())
    });
    (value, gradient)
}

impl Counted {
    fn with_gradient(self, cells: Cells) -> (f64, Cells) {
        match self {
            Self::Sensitivity => ratio(cells, [0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]),
            Self::Specificity => ratio(cells, [1.0, 0.0, 0.0, 0.0], [1.0, 1.0, 0.0, 0.0]),
            Self::Precision => ratio(cells, [0.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0]),
            Self::F1 => ratio(cells, [0.0, 0.0, 0.0, 2.0], [0.0, 1.0, 1.0, 2.0]),
            Self::BalancedAccuracy => {
                let [first, second] =
                    [Self::Sensitivity, Self::Specificity].map(|rate| rate.with_gradient(cells));
                (
                    f64::midpoint(first.0, second.0),
                    std::array::from_fn(|cell| f64::midpoint(first.1[cell], second.1[cell])),
                )
            }
            Self::Mcc => matthews(cells),
        }
    }

    pub(super) fn score(self, codes: &[u32], predicted: &[f64], weights: Option<&[f64]>) -> f64 {
        self.with_gradient(cell_shares(codes, predicted, weights)).0
    }

    /// Returns the score plus each row's influence on it, by the delta method.
    pub(super) fn by_row(
        self,
        codes: &[u32],
        predicted: &[f64],
        weights: Option<&[f64]>,
    ) -> Vec<f64> {
        let (value, gradient) = self.with_gradient(cell_shares(codes, predicted, weights));
        let of_row = |(&code, call): (&u32, f64)| {
            let cell = 2 * code as usize;
            value + (1.0 - call) * gradient[cell] + call * gradient[cell + 1]
        };
        codes
            .iter()
            .zip(positive_calls(predicted))
            .map(of_row)
            .collect()
    }

    /// Returns the score of the same calls if they were independent of the classes.
    pub(super) fn without_information(self, codes: &[u32], predicted: &[f64]) -> f64 {
        let cells = cell_shares(codes, predicted, None);
        let independent = std::array::from_fn(|cell| {
            let (actual, called) = (cell / 2, cell % 2);
            (cells[2 * actual] + cells[2 * actual + 1]) * (cells[called] + cells[2 + called])
        });
        self.with_gradient(independent).0
    }
}
