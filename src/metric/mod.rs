//! How predictions are scored. A [`Measure`] is computed from rows; a [`Metric`] is what is reported of one.

mod auc;
mod average_precision;
mod calibration_slope;
mod counted;
mod deviance;
mod loss;
mod score;
mod threshold;

pub use auc::{auc, auc_by_row};
pub use counted::Counted;
pub use deviance::saturated_loss;
pub use loss::{likeliest, losses, mean_loss_without_information, total_and_losses, total_loss};
pub use threshold::apply_threshold;

use crate::data::Task;
use crate::named::named_enum;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Measure {
    Squared,
    Absolute,
    Deviance,
    Error,
    LogLoss,
    Brier,
    Auc,
    AveragePrecision,
    CalibrationSlope,
    Counted(Counted),
}

named_enum! {
    /// A score that is reported.
    pub enum Metric {
        /// Mean squared error.
        Mse = "mse",
        /// Square root of the mean squared error.
        Rmse = "rmse",
        /// Mean absolute error.
        Mae = "mae",
        /// Share of the held-out variance explained.
        R2 = "r2",
        /// Mean Poisson deviance, for counts.
        Deviance = "deviance",
        /// Share of rows misclassified.
        Error = "error",
        /// Share of rows classified correctly.
        Accuracy = "accuracy",
        /// Mean negative log probability of the true class.
        Logloss = "logloss",
        /// Mean squared error of the probabilities.
        Brier = "brier",
        /// Area under the ROC curve.
        Auc = "auc",
        /// Share of the positive rows that are called positive, or recall.
        Sensitivity = "sensitivity",
        /// Share of the negative rows that are called negative.
        Specificity = "specificity",
        /// Share of the rows called positive that are positive.
        Precision = "precision",
        /// Harmonic mean of precision and sensitivity.
        F1 = "f1",
        /// Mean of sensitivity and specificity.
        BalancedAccuracy = "balanced-accuracy",
        /// Matthews's correlation of the true and the called class.
        Mcc = "mcc",
        /// Area under the curve of precision against recall.
        AveragePrecision = "average-precision",
        /// Slope of the class on the predicted log odds; 1 is ideal.
        CalibrationSlope = "calibration-slope",
    }
}

impl Metric {
    pub fn measure(self) -> Measure {
        match self {
            Self::Mse | Self::Rmse | Self::R2 => Measure::Squared,
            Self::Mae => Measure::Absolute,
            Self::Deviance => Measure::Deviance,
            Self::Error | Self::Accuracy => Measure::Error,
            Self::Logloss => Measure::LogLoss,
            Self::Brier => Measure::Brier,
            Self::Auc => Measure::Auc,
            Self::Sensitivity => Measure::Counted(Counted::Sensitivity),
            Self::Specificity => Measure::Counted(Counted::Specificity),
            Self::Precision => Measure::Counted(Counted::Precision),
            Self::F1 => Measure::Counted(Counted::F1),
            Self::BalancedAccuracy => Measure::Counted(Counted::BalancedAccuracy),
            Self::Mcc => Measure::Counted(Counted::Mcc),
            Self::AveragePrecision => Measure::AveragePrecision,
            Self::CalibrationSlope => Measure::CalibrationSlope,
        }
    }

    pub fn task(self) -> Task {
        if matches!(
            self.measure(),
            Measure::Squared | Measure::Absolute | Measure::Deviance
        ) {
            Task::Regression
        } else {
            Task::Classification
        }
    }

    pub fn is_better_higher(self) -> bool {
        matches!(self, Self::R2 | Self::Accuracy) || !self.measure().is_mean_loss()
    }

    /// Converts a value of the measure to the metric. `variance` is the variance of the targets that were scored.
    pub fn of(self, value: f64, variance: f64) -> f64 {
        match self {
            Self::Rmse => value.sqrt(),
            Self::R2 if variance > 0.0 => 1.0 - value / variance,
            Self::R2 => f64::NAN,
            Self::Accuracy => 1.0 - value,
            _ => value,
        }
    }

    /// Returns the change in the metric per unit of its measure, as the measure goes from `from` to `to`.
    pub fn slope(self, from: f64, to: f64, variance: f64) -> f64 {
        match self {
            Self::Rmse if from + to == 0.0 => 0.0,
            Self::Rmse => 1.0 / (from.sqrt() + to.sqrt()),
            Self::R2 if variance > 0.0 => -1.0 / variance,
            _ => self.of(1.0, variance) - self.of(0.0, variance),
        }
    }
}

impl Measure {
    /// Returns whether the measure is a mean of the rows' losses. The others need a whole set of rows, and rise as
    /// the predictions tell more.
    pub fn is_mean_loss(self) -> bool {
        self != Self::Auc && !self.needs_two_classes()
    }

    pub fn needs_two_classes(self) -> bool {
        self == Self::AveragePrecision || self.is_pooled()
    }

    /// Returns whether the estimate comes from each repeat's pooled predictions, and not from a mean over folds.
    pub fn is_pooled(self) -> bool {
        matches!(self, Self::Counted(_) | Self::CalibrationSlope)
    }

    /// Returns whether the measure scores the classes that are called, and not their probabilities.
    pub fn follows_threshold(self) -> bool {
        matches!(self, Self::Error | Self::Counted(_))
    }

    /// Converts a value of the measure to one of which less is better.
    pub fn badness(self, value: f64) -> f64 {
        match self {
            Self::CalibrationSlope => (value - 1.0).abs(),
            _ if self.is_mean_loss() => value,
            _ => -value,
        }
    }

    /// Returns the least value that the measure can take.
    pub fn floor(self) -> f64 {
        match self {
            Self::CalibrationSlope => f64::NEG_INFINITY,
            Self::Counted(Counted::Mcc) => -1.0,
            _ => 0.0,
        }
    }

    /// Returns the greatest value that the measure can take with this many outputs.
    pub fn ceiling(self, outputs: usize) -> f64 {
        match self {
            Self::Brier if outputs > 2 => 2.0,
            Self::Error | Self::Brier | Self::Auc | Self::AveragePrecision | Self::Counted(_) => {
                1.0
            }
            Self::Squared
            | Self::Absolute
            | Self::Deviance
            | Self::LogLoss
            | Self::CalibrationSlope => f64::INFINITY,
        }
    }
}
