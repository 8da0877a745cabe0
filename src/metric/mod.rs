//! How predictions are scored. A [`Measure`] is computed from rows; a [`Metric`] is what is reported of one.

mod auc;
mod deviance;
mod loss;

pub use auc::{auc, auc_by_row};
pub use deviance::saturated_loss;
pub use loss::{likeliest, losses, mean_loss_without_information, total_and_losses, total_loss};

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
    /// The AUC is the only measure that is not a mean of the rows' losses.
    Auc,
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
    /// Returns the greatest value that the measure can take with this many outputs. The least is always 0.
    pub fn ceiling(self, outputs: usize) -> f64 {
        match self {
            Self::Brier if outputs > 2 => 2.0,
            Self::Error | Self::Brier | Self::Auc => 1.0,
            Self::Squared | Self::Absolute | Self::Deviance | Self::LogLoss => f64::INFINITY,
        }
    }
}
