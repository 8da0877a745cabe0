//! This layer turns the typed results of the analyses into tables, figures and a finding in words.

pub mod biasvar;
pub mod bootstrap;
pub mod complexity;
mod echo;
pub mod figures;
mod identities;
pub mod permute;
pub mod predicted;
mod replicates;
mod report;
pub mod simulate;
pub mod split;
pub mod validation;
mod words;

pub use replicates::replicates_table;
pub use report::Report;

use crate::named::{Named, named_enum};

named_enum! {
    /// The tables that `--table` can name.
    pub enum TableKind {
        /// The main result of a command.
        Summary = "summary",
        /// The summary of every candidate of a choice.
        Curve = "curve",
        /// The winner of a choice.
        Selected = "selected",
        /// The score on each split.
        Folds = "folds",
        /// The counts of held-out rows by their true and predicted class.
        Confusion = "confusion",
        /// Every held-out prediction.
        Predictions = "predictions",
        /// The sensitivity and specificity at each threshold.
        Roc = "roc",
        /// The share of positive rows in bins of the predicted probability.
        Calibration = "calibration",
        /// The coefficients of the fit to all learning rows.
        Coefficients = "coefficients",
        /// How much the score worsens when each feature is shuffled.
        Importance = "importance",
        /// The score at growing sizes of the training set.
        Learning = "learning",
        /// The rows of another file, with their predictions.
        New = "new",
        /// The value on each resample or shuffle.
        Replicates = "replicates",
        /// Bias and variance at each point.
        Points = "points",
        /// Drawn rows.
        Data = "data",
        /// A file's rows, with their folds.
        Rows = "rows",
    }
}

impl TableKind {
    /// Returns the heading that people see above the table of this name.
    pub fn title_of(name: &str) -> &'static str {
        match Self::ALL.iter().find(|kind| kind.name() == name) {
            Some(Self::Summary) | None => "Results",
            Some(Self::Curve) => "Candidates",
            Some(Self::Selected) => "The winner",
            Some(Self::Folds) => "Folds",
            Some(Self::Confusion) => "Actual and predicted classes",
            Some(Self::Predictions) => "Held-out predictions",
            Some(Self::Roc) => "ROC curve",
            Some(Self::Calibration) => "Calibration",
            Some(Self::Coefficients) => "Coefficients",
            Some(Self::Importance) => "Importance",
            Some(Self::Learning) => "Learning curve",
            Some(Self::New) => "Predictions",
            Some(Self::Replicates) => "Replicates",
            Some(Self::Points) => "Points",
            Some(Self::Data | Self::Rows) => "Rows",
        }
    }
}
