//! What identifies one model with one choice of settings.

use std::fmt;

use serde::Serialize;

use crate::data::Task;
use crate::diagnostics::rounded;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ModelKind {
    /// Least squares
    Linear,
    /// Logistic regression, multinomial above two classes
    Logistic,
    /// Squared penalty, for numbers or classes
    Ridge,
    /// Absolute penalty, for numbers or classes
    Lasso,
    /// Linear discriminant analysis
    Lda,
    /// Quadratic discriminant analysis
    Qda,
    /// Nearest neighbours, for numbers or classes
    Knn,
    /// Local regression
    Loess,
    #[value(skip)]
    Command,
}

impl ModelKind {
    /// The one task that it can do, unless it can do both.
    pub fn only_task(self) -> Option<Task> {
        match self {
            Self::Linear | Self::Loess => Some(Task::Regression),
            Self::Logistic | Self::Lda | Self::Qda => Some(Task::Classification),
            Self::Ridge | Self::Lasso | Self::Knn | Self::Command => None,
        }
    }

    pub fn has_coefficients(self) -> bool {
        matches!(self, Self::Linear | Self::Logistic) || self.is_penalised()
    }

    pub fn is_penalised(self) -> bool {
        matches!(self, Self::Ridge | Self::Lasso)
    }

    /// Whether its fit depends on the features' units, and on which level is the baseline.
    pub fn measures_features(self) -> bool {
        self.is_penalised() || self == Self::Knn
    }
}

crate::diagnostics::display_as_option_value!(ModelKind);

#[derive(Debug, Clone, PartialEq)]
pub enum HyperparameterValue {
    Whole(usize),
    Real(f64),
    Text(String),
}

impl HyperparameterValue {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Whole(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            Self::Text(_) => None,
        }
    }
}

impl fmt::Display for HyperparameterValue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Whole(value) => write!(out, "{value}"),
            Self::Real(value) => write!(out, "{value}"),
            Self::Text(text) => out.write_str(text),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hyperparameter {
    pub name: String,
    pub value: HyperparameterValue,
}

impl Hyperparameter {
    pub fn new(name: &str, value: HyperparameterValue) -> Self {
        Self {
            name: name.into(),
            value,
        }
    }

    /// Whether a larger amount makes a stiffer model.
    pub fn restrains(&self) -> bool {
        ["lambda", "neighbors", "span"].contains(&self.name.as_str())
    }
}

impl fmt::Display for Hyperparameter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.value {
            HyperparameterValue::Real(value) => write!(out, "{}={}", self.name, rounded(value, 6)),
            _ => write!(out, "{}={}", self.name, self.value),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub model: ModelKind,
    pub settings: Vec<Hyperparameter>,
    /// How many columns its design has.
    pub columns: usize,
}

impl Candidate {
    pub fn label(&self) -> String {
        self.settings
            .iter()
            .fold(self.model.to_string(), |label, setting| {
                format!("{label} {setting}")
            })
    }

    pub fn setting(&self, name: &str) -> Option<&HyperparameterValue> {
        self.settings
            .iter()
            .find(|setting| setting.name == name)
            .map(|setting| &setting.value)
    }

    /// Among candidates of one model, the simpler has the smaller key.
    pub fn flexibility(&self) -> [f64; 3] {
        let number = |setting: Option<&Hyperparameter>| {
            setting
                .and_then(|setting| setting.value.number())
                .unwrap_or(0.0)
        };
        let own = || {
            self.settings
                .iter()
                .filter(|_| self.model != ModelKind::Command)
        };
        [
            self.columns as f64,
            number(own().find(|setting| setting.name == "degree")),
            -number(own().find(|setting| setting.restrains())),
        ]
    }
}
