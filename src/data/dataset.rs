//! The rows that a model learns from or predicts.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;

use super::request::Task;
use crate::input::RawRows;
use crate::linalg::weighted;
use crate::parallel;
use crate::rows::{Count, Factor, Rows, Shared, complement, expand};

#[derive(Clone)]
pub enum Values {
    Numbers(Shared<f64>),
    /// A code beyond the last level stands for a level that the training rows never had.
    Levels(Factor),
}

#[derive(Clone)]
pub struct Variable {
    pub name: Arc<str>,
    pub values: Values,
    /// Whether the variable may have missing cells, which each fit imputes from its own training rows.
    pub has_missing: bool,
}

#[derive(Clone)]
pub enum Target {
    Numbers(Shared<f64>),
    /// If there are two classes, the second is the positive one.
    Classes(Factor),
}

/// The keys are the columns that decide how rows may be split or resampled.
#[derive(Clone, Default)]
pub struct Keys {
    pub strata: Option<Shared<u32>>,
    pub groups: Option<Factor>,
    pub times: Option<Shared<f64>>,
    pub folds: Option<Factor>,
}

#[derive(Clone)]
pub struct Dataset {
    pub variables: Arc<[Variable]>,
    pub target: Target,
    /// Each row has this weight in fits and scores. `None` means that all rows count alike.
    pub weights: Option<Shared<f64>>,
    /// The offset is a known part of each row's linear predictor.
    pub offset: Option<Shared<f64>>,
    pub keys: Keys,
    /// The origin of a row is its index in the file. A resample may repeat an index.
    pub origins: Shared<u32>,
    /// The file's raw cells are kept if a user's program needs them.
    pub cells: Option<Arc<RawRows>>,
}

/// A training set, as a selection over a data set.
#[derive(Clone)]
pub enum Sample {
    /// The sample holds all rows except the listed ones, which are in ascending order.
    Without(Vec<u32>),
    Rows(Vec<u32>),
    Counts(Shared<Count>),
    /// The sample holds all rows, with their target replaced by this one.
    Target(Target),
}

impl Values {
    #[must_use]
    pub fn take(&self, rows: Rows) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(rows.gather(values).into()),
            Self::Levels(factor) => Self::Levels(factor.take(rows)),
        }
    }
}

impl Target {
    pub fn take(&self, rows: Rows) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(rows.gather(values).into()),
            Self::Classes(factor) => Self::Classes(factor.take(rows)),
        }
    }

    /// Returns the target's values in the form of a variable's values.
    pub fn values(&self) -> Values {
        match self {
            Self::Numbers(values) => Values::Numbers(values.clone()),
            Self::Classes(classes) => Values::Levels(classes.clone()),
        }
    }

    pub fn numbers(&self) -> Option<&[f64]> {
        match self {
            Self::Numbers(values) => Some(values),
            Self::Classes(_) => None,
        }
    }

    pub fn classes(&self) -> Option<&Factor> {
        match self {
            Self::Numbers(_) => None,
            Self::Classes(factor) => Some(factor),
        }
    }

    pub fn task(&self) -> Task {
        match self {
            Self::Numbers(_) => Task::Regression,
            Self::Classes(_) => Task::Classification,
        }
    }

    /// How many numbers one prediction has: one, or a probability for each class.
    pub fn outputs(&self) -> usize {
        self.classes().map_or(1, |classes| classes.levels.len())
    }

    /// What a perfect prediction would give for `output`: the target itself, or whether it is that class.
    pub fn output(&self, output: usize, rows: Rows) -> Vec<f64> {
        match self {
            Self::Numbers(values) => rows.gather(values),
            Self::Classes(factor) => rows
                .gather(&factor.codes)
                .into_iter()
                .map(|code| f64::from(code as usize == output))
                .collect(),
        }
    }
}

impl Keys {
    pub fn take(&self, rows: Rows) -> Self {
        Self {
            strata: self
                .strata
                .as_ref()
                .map(|strata| rows.gather(strata).into()),
            groups: self
                .groups
                .as_ref()
                .map(|groups| groups.take(rows).without_unused_levels()),
            times: self.times.as_ref().map(|times| rows.gather(times).into()),
            folds: self
                .folds
                .as_ref()
                .map(|folds| folds.take(rows).without_unused_levels()),
        }
    }
}

impl Dataset {
    pub fn height(&self) -> usize {
        self.origins.len()
    }

    /// Derives the seed of a fit to these rows. It depends on the run's seed and on which rows they are, never on
    /// threads.
    pub fn fit_seed(&self, run_seed: u64) -> u64 {
        let origins: Vec<u8> = self
            .origins
            .iter()
            .flat_map(|origin| origin.to_le_bytes())
            .collect();
        xxhash_rust::xxh3::xxh3_64_with_seed(&origins, run_seed)
    }

    /// Returns the sum of the rows' weights, which without weights is their number.
    pub fn total_weight(&self) -> f64 {
        self.weights
            .as_deref()
            .map_or(self.height() as f64, |weights| weights.iter().sum())
    }

    /// Returns the weighted mean of a value for each row.
    pub fn mean(&self, values: &[f64]) -> f64 {
        weighted::mean(values, self.weights.as_deref())
    }

    /// Returns the weights of the given rows, if there are weights.
    pub fn weights_of(&self, rows: Rows) -> Option<Vec<f64>> {
        self.weights.as_ref().map(|weights| rows.gather(weights))
    }

    /// Returns the sum of the given rows' weights, which without weights is their number.
    pub fn total_weight_of(&self, rows: Rows) -> f64 {
        self.weights.as_ref().map_or(rows.len() as f64, |weights| {
            rows.iter().map(|row| weights[row]).sum()
        })
    }

    /// Returns the share of the rows that equal weights would need for as precise a mean (Kish 1965).
    pub fn effective_share(&self) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| {
            weighted::mean_square(&weighted::relative(weights), None).recip()
        })
    }

    pub fn all_rows(&self) -> Rows<'static> {
        Rows::all(self.height())
    }

    /// Copies the given rows. A fit that is given the copy has no way to see the others.
    #[must_use]
    pub fn take(&self, rows: Rows) -> Self {
        let take = |index: usize| {
            let Variable {
                name,
                values,
                has_missing,
            } = &self.variables[index];
            Variable {
                name: name.clone(),
                values: values.take(rows),
                has_missing: *has_missing,
            }
        };
        Self {
            variables: parallel::map_if_costly(
                rows.len() * self.variables.len(),
                self.variables.len(),
                take,
            )
            .into(),
            target: self.target.take(rows),
            weights: self
                .weights
                .as_ref()
                .map(|weights| rows.gather(weights).into()),
            offset: self
                .offset
                .as_ref()
                .map(|offset| rows.gather(offset).into()),
            keys: self.keys.take(rows),
            origins: rows.gather(&self.origins).into(),
            cells: self.cells.clone(),
        }
    }

    #[must_use]
    pub fn sample(&self, sample: &Sample) -> Self {
        match sample {
            Sample::Without(rows) => self.take(Rows::List(&complement(rows, self.height()))),
            Sample::Rows(rows) => self.take(Rows::List(rows)),
            Sample::Counts(counts) => self.take(Rows::List(&expand(counts))),
            // The file's cells hold the old target.
            Sample::Target(target) => Self {
                target: target.clone(),
                cells: None,
                ..self.clone()
            },
        }
    }

    /// Tells for each row whether it is the only one with its level of some variable.
    pub fn has_lone_level(&self) -> Vec<bool> {
        let mut is_lone = vec![false; self.height()];
        for variable in self.variables.iter() {
            if let Values::Levels(factor) = &variable.values {
                let counts = factor.counts();
                for (is_lone, &code) in is_lone.iter_mut().zip(factor.codes.iter()) {
                    *is_lone |= counts.get(code as usize) == Some(&1);
                }
            }
        }
        is_lone
    }

    /// Counts the rows that differ in the target or in `variables`, and stops at `enough`.
    pub fn distinct_rows(&self, variables: &[usize], enough: usize) -> usize {
        let (mut seen, target) = (HashSet::default(), self.target.values());
        let features = variables
            .iter()
            .map(|&variable| &self.variables[variable].values);
        let columns: Vec<&Values> = features.chain([&target]).collect();
        for rows in parallel::blocks(self.height(), enough.max(16)) {
            seen.extend(hashes(&columns, rows.into()));
            if seen.len() >= enough {
                return enough;
            }
        }
        seen.len()
    }
}

/// Hashes each row's values. Two different rows share a hash of 64 bits too rarely to matter.
pub(super) fn hashes(columns: &[&Values], rows: Rows) -> Vec<u64> {
    let hasher = foldhash::quality::FixedState::default();
    let mut hashes = vec![0; rows.len()];
    for values in columns {
        for (hash, row) in hashes.iter_mut().zip(rows.iter()) {
            let bits = match values {
                Values::Numbers(values) => (values[row] + 0.0).to_bits(),
                Values::Levels(factor) => factor.codes[row].into(),
            };
            *hash = hasher.hash_one((*hash, bits));
        }
    }
    hashes
}
