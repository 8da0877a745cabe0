//! The standard error and interval of a mean of held-out scores.

use crate::analysis::distributions::t_quantile;
use crate::engine::SplitSize;
use crate::linalg::vector::mean_and_sd;
use crate::resample::{CvScheme, Plan};
use crate::rows::without_nan;

/// Says how the averaged values depend on each other. `overlap` is Σ test rows / Σ training rows.
#[derive(Debug, Clone, Copy)]
pub enum Dependence {
    Folds {
        folds: usize,
        overlap: f64,
    },
    MonteCarlo {
        overlap: f64,
    },
    /// The values are the losses of one fit's test rows.
    Rows,
    /// The values are losses of rows that come in groups or in time order, so the standard error comes from those
    /// units.
    Units,
}

#[derive(Clone, Copy)]
pub struct MeanEstimate {
    pub mean: f64,
    pub se: f64,
    pub half_width: f64,
}

/// Returns the mean, the SD and the number of the values that are not NaN.
fn defined(values: &[f64]) -> (f64, f64, f64) {
    let kept: Option<Vec<f64>> = values
        .iter()
        .any(|value| value.is_nan())
        .then(|| without_nan(values));
    let values = kept.as_deref().unwrap_or(values);
    let (mean, sd) = mean_and_sd(values);
    (mean, sd, values.len() as f64)
}

impl Dependence {
    pub fn of(plan: &Plan, sizes: &[SplitSize]) -> Self {
        let overlap = match sizes {
            [] => 1.0 / (plan.units.count - 1) as f64,
            _ => {
                sizes.iter().map(|size| size.test).sum::<usize>() as f64
                    / sizes.iter().map(|size| size.training).sum::<usize>() as f64
            }
        };
        let of_losses = if plan.units.of_row.is_some() {
            Self::Units
        } else {
            Self::Rows
        };
        match plan.design {
            CvScheme::Bootstrap { .. } => of_losses,
            _ if sizes.len() == 1 => of_losses,
            CvScheme::Holdout { .. } => Self::MonteCarlo { overlap },
            _ => Self::Folds {
                folds: plan.splits_per_repeat(),
                overlap,
            },
        }
    }

    /// Estimates the mean, with the corrected t interval of Nadeau and Bengio (2003). Undefined values are left out.
    pub fn mean_estimate(self, values: &[f64], level: f64) -> MeanEstimate {
        let (mean, sd, count) = defined(values);
        let corrected = |splits: f64, overlap: f64| sd * (1.0 / splits + overlap).sqrt();
        let (se, splits, overlap) = match self {
            Self::Rows | Self::Units => (corrected(count, 0.0), count, 0.0),
            Self::MonteCarlo { overlap } => (corrected(count, overlap), count, overlap),
            Self::Folds { folds, overlap } if folds == values.len() => {
                (corrected(count, 0.0), count, overlap)
            }
            Self::Folds { folds, overlap } => {
                let errors: Vec<f64> = values
                    .chunks(folds)
                    .map(defined)
                    .map(|(_, sd, count)| sd / count.sqrt())
                    .collect();
                (defined(&errors).0, count / errors.len() as f64, overlap)
            }
        };
        MeanEstimate {
            mean,
            se,
            half_width: t_quantile(0.5 + level / 2.0, splits - 1.0) * corrected(splits, overlap),
        }
    }
}
