//! A candidate is one model with one choice of hyperparameters.

use std::fmt;

use super::declaration::{Model, Simpler};
use crate::diagnostics::rounded;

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
    pub role: Role,
}

/// The role says how a hyperparameter bears on a candidate's flexibility.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// The hyperparameter is a degree or a number of features, so smaller is simpler.
    Shape,
    /// The hyperparameter is a degree of 1 that nobody asked for. Only tables for programs show it.
    Implied,
    /// A model declared the hyperparameter. `least` is its least possible value, if it has one.
    Tuning {
        simpler: Simpler,
        least: Option<usize>,
        /// A fraction can be at most 1.
        is_fraction: bool,
    },
    /// The effect on flexibility is unknown, as for a set of features or a program's parameter.
    Opaque,
}

impl Hyperparameter {
    pub fn new(role: Role, name: &str, value: HyperparameterValue) -> Self {
        Self {
            name: name.into(),
            value,
            role,
        }
    }

    /// Returns true if a larger value makes a less flexible model.
    pub fn restrains(&self) -> bool {
        matches!(
            self.role,
            Role::Tuning {
                simpler: Simpler::Larger,
                ..
            }
        )
    }

    /// Returns true if no larger value is possible.
    pub fn is_greatest(&self) -> bool {
        matches!(
            self.role,
            Role::Tuning {
                is_fraction: true,
                ..
            }
        ) && self.value.number() == Some(1.0)
    }

    /// Returns true if no smaller value would be worth trying.
    pub fn is_least(&self) -> bool {
        match (self.role, &self.value) {
            (Role::Shape, HyperparameterValue::Whole(value)) => *value <= 1,
            (Role::Tuning { least, .. }, HyperparameterValue::Whole(value)) => {
                least == Some(*value)
            }
            _ => false,
        }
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

#[derive(Clone, PartialEq)]
pub struct Candidate {
    pub model: &'static Model,
    pub settings: Vec<Hyperparameter>,
    /// The candidate's design has this many columns.
    pub columns: usize,
}

impl Candidate {
    /// Names the candidate for people.
    pub fn label(&self) -> String {
        self.label_with(|setting| setting.role != Role::Implied)
    }

    /// Names the candidate with all its settings, as programs expect it.
    pub fn full_label(&self) -> String {
        self.label_with(|_| true)
    }

    fn label_with(&self, is_shown: impl Fn(&&Hyperparameter) -> bool) -> String {
        let shown = self.settings.iter().filter(is_shown);
        shown.fold(self.model.to_string(), |label, setting| {
            format!("{label} {setting}")
        })
    }

    pub fn setting(&self, name: &str) -> Option<&HyperparameterValue> {
        self.settings
            .iter()
            .find(|setting| setting.name == name)
            .map(|setting| &setting.value)
    }

    /// Among candidates of one model, the simpler has the smaller key: fewer columns first, then each setting in turn.
    pub fn flexibility(&self) -> Vec<f64> {
        let settings = self
            .settings
            .iter()
            .filter(|setting| setting.role != Role::Opaque);
        let signed = settings.filter_map(|setting| {
            setting
                .value
                .number()
                .map(|value| if setting.restrains() { -value } else { value })
        });
        [self.columns as f64].into_iter().chain(signed).collect()
    }
}
