//! What the trees of a fit are grown to predict.

use super::split::Response;
use crate::data::{Dataset, Target};
use crate::linalg::vector::{extremes, normaliser};

/// The responses from which a tree learns the means of a target: the numbers, or the indicators of the classes.
pub struct MeanResponses {
    pub responses: Vec<Response>,
    /// A leaf has one value for numbers and for two classes, and else one for each class.
    pub outputs: usize,
    /// Numbers are learned as (value − `centre`) · `scale`, which keeps their digits and their squares in range.
    centre: f64,
    scale: f64,
    has_two_classes: bool,
}

impl MeanResponses {
    pub fn of(training: &Dataset) -> Self {
        let (mut centre, mut scale) = (0.0, 1.0);
        let outputs = if training.target.outputs() > 2 {
            training.target.outputs()
        } else {
            1
        };
        if let Some(values) = training.target.numbers() {
            let (least, greatest) = extremes(values);
            (centre, scale) = (training.mean(values), normaliser(greatest - least));
        }
        // Whole weights count as copies of a row. Others count by their share of the mean.
        let weights = training.weights.as_deref();
        let are_copies =
            weights.is_none_or(|weights| weights.iter().all(|weight| weight.fract() == 0.0));
        let unit = if are_copies {
            1.0
        } else {
            training.total_weight() / training.height() as f64
        };
        let response = |row: usize| {
            let weight = weights.map_or(1.0, |weights| weights[row] / unit);
            let (value, output) = match &training.target {
                Target::Numbers(values) => ((values[row] - centre) * scale, 0),
                Target::Classes(classes) if outputs == 1 => (classes.codes[row].into(), 0),
                Target::Classes(classes) => (1.0, classes.codes[row]),
            };
            [
                if are_copies { weight } else { 1.0 },
                weight,
                weight * value,
                output.into(),
            ]
        };
        Self {
            responses: (0..training.height()).map(response).collect(),
            outputs,
            centre,
            scale,
            has_two_classes: training.target.outputs() == 2,
        }
    }

    /// Appends the columns of one candidate's predictions, given a column of leaf values for each output.
    pub fn append_predictions(
        &self,
        leaf_values: impl Iterator<Item = f64> + Clone,
        predictions: &mut Vec<f64>,
    ) {
        if self.has_two_classes {
            predictions.extend(leaf_values.clone().map(|share| 1.0 - share));
        }
        predictions.extend(leaf_values.map(|value| self.centre + value / self.scale));
    }
}
