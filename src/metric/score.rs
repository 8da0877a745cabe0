//! Scores a set of rows by any measure, whether or not it is a mean of their losses.

use super::counted::{Counted, positive_calls};
use super::loss::{losses, mean_loss_without_information};
use super::{Measure, auc, average_precision, calibration_slope};
use crate::data::Target;
use crate::linalg::weighted;

fn codes(actual: &Target) -> &[u32] {
    actual.classes().map_or(&[], |classes| &classes.codes)
}

impl Measure {
    pub fn score(self, actual: &Target, predicted: &[f64], weights: Option<&[f64]>) -> f64 {
        match self {
            Self::Counted(counted) => counted.score(codes(actual), predicted, weights),
            Self::Auc => auc::auc(actual, predicted, weights),
            _ => weighted::mean(&self.by_row(actual, predicted, weights), weights),
        }
    }

    /// Returns a value for each row, whose weighted mean has the score's value and standard error. It is the row's
    /// loss, or else the score plus the row's influence on it.
    pub fn by_row(self, actual: &Target, predicted: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        let codes = codes(actual);
        match self {
            Self::Auc => auc::auc_by_row(actual, predicted, weights),
            Self::AveragePrecision => average_precision::by_row(codes, predicted, weights),
            Self::CalibrationSlope => calibration_slope::by_row(codes, predicted, weights),
            Self::Counted(counted) => counted.by_row(codes, predicted, weights),
            _ => losses(self, actual, predicted),
        }
    }

    /// Returns the score that the same predictions would get if they had nothing to do with the targets.
    pub fn without_information(self, actual: &Target, predicted: &[f64]) -> f64 {
        let codes = codes(actual);
        match self {
            Self::Auc => 0.5,
            Self::AveragePrecision => {
                codes.iter().map(|&code| f64::from(code)).sum::<f64>() / codes.len() as f64
            }
            Self::CalibrationSlope => 0.0,
            Self::Counted(counted) => counted.without_information(codes, predicted),
            _ => mean_loss_without_information(self, actual, predicted),
        }
    }

    /// Returns the number of binomial trials that the score rests on, as a share of the rows. Sensitivity, for one,
    /// rests on the positive rows alone. Rows of unequal weight count for fewer than their number (Kish 1965).
    pub fn support(self, actual: &Target, predicted: &[f64], weights: Option<&[f64]>) -> f64 {
        if !self.needs_two_classes() {
            return 1.0;
        }
        let effective_rows = |part_of: fn(f64, f64) -> f64| {
            let (mut sum, mut squares) = (0.0, 0.0);
            for (row, (&code, call)) in codes(actual)
                .iter()
                .zip(positive_calls(predicted))
                .enumerate()
            {
                let weight = weights.map_or(1.0, |weights| weights[row]);
                let counted = weight * part_of(f64::from(code), call);
                sum += counted;
                squares += counted * weight;
            }
            if sum > 0.0 { sum * sum / squares } else { 0.0 }
        };
        let positives = || effective_rows(|class, _| class);
        let negatives = || effective_rows(|class, _| 1.0 - class);
        let trials = match self {
            Self::Counted(Counted::Sensitivity) | Self::AveragePrecision => positives(),
            Self::Counted(Counted::Specificity) => negatives(),
            Self::Counted(Counted::Precision) => effective_rows(|_, call| call),
            Self::Counted(Counted::F1) => effective_rows(f64::max),
            // The mean of two shares, of m and n rows, varies as one share of 4mn/(m + n) rows does.
            _ => 4.0 / (positives().recip() + negatives().recip()),
        };
        trials / effective_rows(|_, _| 1.0)
    }
}
