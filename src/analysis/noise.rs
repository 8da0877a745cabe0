//! Draws new targets around known means.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::data::Target;
use crate::linalg::Matrix;
use crate::random::Stream;
use crate::rows::Factor;

#[derive(Clone)]
pub enum Noise {
    Normal {
        sigma: f64,
    },
    /// The targets are drawn from these classes, and the means are their probabilities.
    Classes(Arc<[String]>),
}

impl Noise {
    /// Draws a target for each row of `means`, which has a column for each output.
    pub fn around(&self, means: &Matrix, stream: &mut Stream) -> Target {
        match self {
            Self::Normal { sigma } => Target::Numbers(
                means
                    .iter()
                    .map(|mean| mean + sigma * stream.sample::<f64, _>(StandardNormal))
                    .collect(),
            ),
            Self::Classes(levels) => {
                let class = |row: usize| {
                    let mut remaining: f64 = stream.random();
                    let is_past = |&class: &usize| {
                        remaining -= means[(row, class)];
                        remaining >= 0.0
                    };
                    (0..levels.len() - 1).take_while(is_past).count() as u32
                };
                Target::Classes(Factor {
                    codes: (0..means.nrows()).map(class).collect(),
                    levels: levels.clone(),
                })
            }
        }
    }
}
