//! One tree with exact splits (Breiman and others 1984). Every depth is read off the deepest tree.

use super::builder::{Builder, Growth};
use super::features::FeatureEncoder;
use super::responses::MeanResponses;
use super::split::Regularisation;
use super::tree::Tree;
use crate::data::Dataset;
use crate::error::Result;
use crate::linalg::Matrix;
use crate::model::fit::{Fit, Fitter, Predictor};
use crate::preprocess::Monomial;
use crate::random::{Purpose, stream};
use crate::rows::Rows;

pub struct Cart {
    pub depths: Vec<usize>,
    pub min_leaf: usize,
}

impl Fitter for Cart {
    fn settings(&self) -> usize {
        self.depths.len()
    }

    fn fit(&self, training: &Dataset, columns: &[Monomial]) -> Result<Fit> {
        let encoder = FeatureEncoder::learn(training, columns);
        let features = encoder.bin(
            &encoder.encode(training, training.all_rows()),
            None,
            usize::MAX,
        );
        let mut means = MeanResponses::of(training);
        let growth = Growth {
            depth: self.depths.iter().copied().max().unwrap_or(0),
            limits: Regularisation {
                min_leaf: self.min_leaf as f64,
                prior_weight: 0.0,
            },
            tried_features: features.len(),
            discounts_levels: false,
            outputs: means.outputs,
        };
        // Every feature is tried, so nothing is drawn from this stream.
        let tree = Builder::new(&features, None, growth).grow(
            &std::mem::take(&mut means.responses),
            &mut stream(0, Purpose::Tree, 0),
        );
        Ok(Fit::new(
            PrunedTrees {
                encoder,
                means,
                tree,
                depths: self.depths.clone(),
            },
            self.settings(),
        ))
    }
}

struct PrunedTrees {
    encoder: FeatureEncoder,
    means: MeanResponses,
    tree: Tree,
    depths: Vec<usize>,
}

impl Predictor for PrunedTrees {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let features = self.encoder.encode(data, rows);
        let (mut leaf_values, mut predictions) =
            (vec![0.0; rows.len() * self.means.outputs], Vec::new());
        for &depth in &self.depths {
            self.tree.predict(&features, depth, |row, values| {
                for (output, &value) in values.iter().enumerate() {
                    leaf_values[output * rows.len() + row] = value;
                }
            });
            self.means
                .append_predictions(leaf_values.iter().copied(), &mut predictions);
        }
        Ok(Matrix::from_vec(
            rows.len(),
            self.depths.len() * data.target.outputs(),
            predictions,
        ))
    }
}
