//! What a model says about itself. The command line, the help, selection and the contract tests all go by this.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::candidates::{Hyperparameter, HyperparameterValue, Role};
use super::fit::Fitter;
use crate::data::{Dataset, Task};
use crate::error::Result;
use crate::named::Named;
use crate::preprocess::Monomial;

pub struct Model {
    /// What `-m` calls it.
    pub name: &'static str,
    /// A line of help.
    pub about: &'static str,
    /// Restricts the model to regression or to classification. `None` allows both.
    pub only_task: Option<Task>,
    /// The options that tune it. Several models may share one.
    pub options: &'static [&'static ModelOption],
    pub degree: DegreeUse,
    /// Whether every level gets an indicator, because its fit would otherwise depend on which is the baseline.
    pub uses_all_levels: bool,
    pub coefficients: Coefficients,
    /// Whether it maximises a likelihood without a penalty, so that AIC and BIC apply.
    pub has_likelihood: bool,
    /// Whether it takes the target as Poisson counts, which sets its likelihood, its default metric and its noise.
    pub is_for_counts: bool,
    /// Whether it adds `Dataset::offset` to its linear predictor. Otherwise it refuses `offset()`.
    pub takes_offset: bool,
    /// Whether its fit to numbers is a linear smoother by least squares, so that Cp and adjusted R² apply.
    pub is_least_squares: bool,
    /// Whether it parts two classes by a plane in its columns, so that it has a VC dimension.
    pub has_linear_boundary: bool,
    /// Whether its fits follow `Dataset::weights`. Otherwise it refuses `--weights`.
    pub takes_weights: bool,
    /// Whether `-m all` should try it on these data and columns, given that it can do their task.
    pub suitability: fn(&Dataset, &[Monomial]) -> Suitability,
    /// Makes its fitters, with the hyperparameters of each of their candidates.
    pub tune: fn(&Tuning) -> Result<Vec<Tuned>>,
}

impl Model {
    /// A declaration takes from here whatever it does not say.
    pub const DEFAULT: Self = Self {
        name: "",
        about: "",
        only_task: None,
        options: &[],
        degree: DegreeUse::ExpandsIfAlone,
        uses_all_levels: false,
        coefficients: Coefficients::None,
        has_likelihood: false,
        is_for_counts: false,
        takes_offset: false,
        is_least_squares: false,
        has_linear_boundary: false,
        takes_weights: false,
        suitability: Suitability::of_dense_fit,
        tune: |_| Ok(Vec::new()),
    };

    pub fn has_coefficients(&self) -> bool {
        self.coefficients != Coefficients::None
    }

    pub fn takes(&self, option: &ModelOption) -> bool {
        self.options.iter().any(|taken| taken.name == option.name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Suitability {
    Suited,
    /// The model could be fitted, but would take far longer than the trees.
    Slow,
    Unsuited,
}

impl Suitability {
    /// A fit is slow if it takes more operations than this, and more than the trees take on the same rows.
    const QUICK_OPERATIONS: f64 = 2e9;
    const TREE_OPERATIONS_PER_CELL: f64 = 5e3;

    /// Judges a model by the rough number of operations in one fit.
    pub fn of_operations(operations: f64, data: &Dataset) -> Self {
        let cells = (data.height() * data.variables.len()) as f64;
        if operations > Self::QUICK_OPERATIONS.max(Self::TREE_OPERATIONS_PER_CELL * cells) {
            Self::Slow
        } else {
            Self::Suited
        }
    }

    /// Judges a model that factorises the cross-products of its coefficients. For classes, it does so many times.
    pub fn of_dense_fit(data: &Dataset, columns: &[Monomial]) -> Self {
        let (rows, sets) = (data.height() as f64, data.target.outputs().max(2) - 1);
        let coefficients = (columns.len() * sets) as f64;
        let steps = if data.target.classes().is_some() {
            20.0
        } else {
            1.0
        };
        Self::of_operations(steps * rows * coefficients * coefficients.min(rows), data)
    }
}

/// What `--degree` means to a model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DegreeUse {
    /// It expands the features, and is part of every candidate's label.
    Polynomial,
    /// The same, and one fit serves all the degrees.
    NestedPolynomial,
    /// It expands the features if it is given.
    Expands,
    /// The same, unless a polynomial model is listed too, for which it is then meant.
    ExpandsIfAlone,
    /// It is the degree of a local polynomial, with this default, unless a polynomial model is listed too.
    Local(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Coefficients {
    None,
    Dense,
    /// Some may be exactly 0.
    Sparse,
}

/// A command-line option that belongs to some models.
pub struct ModelOption {
    /// The option without its dashes, which also labels its hyperparameter.
    pub name: &'static str,
    pub help: &'static str,
    pub kind: OptionKind,
}

pub enum OptionKind {
    Flag,
    /// A list of values, each of which makes a candidate.
    List {
        values: Domain,
        simpler: Simpler,
    },
}

/// The values that a hyperparameter can have.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Domain {
    Whole {
        least: usize,
        most: usize,
    },
    /// A whole number from 1, or the word `all`, which is kept as infinity.
    CountOrAll,
    /// A number above 0 and at most 1.
    Fraction,
    Positive,
    NotNegative,
}

/// Which values of a hyperparameter give the simpler model.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Simpler {
    Smaller,
    Larger,
}

impl ModelOption {
    /// The hyperparameter with one of this option's values.
    pub fn at(&self, value: f64) -> Hyperparameter {
        let OptionKind::List { values, simpler } = self.kind else {
            unreachable!("a flag makes no candidates")
        };
        let (value, least) = match values {
            Domain::Whole { least, .. } => {
                (HyperparameterValue::Whole(value as usize), Some(least))
            }
            Domain::CountOrAll => (HyperparameterValue::Whole(value as usize), Some(1)),
            Domain::Fraction | Domain::Positive | Domain::NotNegative => {
                (HyperparameterValue::Real(value), None)
            }
        };
        Hyperparameter {
            name: self.name.into(),
            value,
            role: Role::Tuning {
                simpler,
                least,
                is_fraction: values == Domain::Fraction,
            },
        }
    }
}

/// The values of the model options that were given, by name. A flag has none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct GivenOptions(pub BTreeMap<&'static str, Vec<f64>>);

/// What a model is told when it makes its fitters.
pub struct Tuning<'a> {
    pub given: &'a GivenOptions,
    /// Whether the run chooses among candidates, so that a default should be a range of values.
    pub is_choosing: bool,
    pub degree: usize,
    /// The columns of the design. A selection of features may keep fewer.
    pub columns: &'a [Monomial],
    /// The numbers of columns that the fits will be given.
    pub sizes: &'a [usize],
    /// The learning rows. They may set a default grid, but a fitter must learn from its training rows alone.
    pub data: &'a Dataset,
    /// The run's seed. A random fitter keeps it, and passes it to [`Dataset::fit_seed`] for each fit.
    pub seed: u64,
}

impl Tuning<'_> {
    pub fn is_given(&self, option: &ModelOption) -> bool {
        self.given.0.contains_key(option.name)
    }

    pub fn given(&self, option: &ModelOption) -> Option<Vec<f64>> {
        self.given.0.get(option.name).cloned()
    }

    /// The given values, or else the `usual` one, or in a run that chooses, the `grid`.
    pub fn values(
        &self,
        option: &ModelOption,
        usual: f64,
        grid: impl IntoIterator<Item = f64>,
    ) -> Vec<f64> {
        self.given(option).unwrap_or_else(|| {
            if self.is_choosing {
                grid.into_iter().collect()
            } else {
                vec![usual]
            }
        })
    }
}

/// A fitter, and the hyperparameters of each of its candidates in turn.
pub struct Tuned {
    pub fitter: Arc<dyn Fitter>,
    pub candidates: Vec<Vec<Hyperparameter>>,
}

impl Tuned {
    /// A fitter with one candidate and nothing to tune.
    pub fn alone(fitter: impl Fitter + 'static) -> Self {
        Self {
            fitter: Arc::new(fitter),
            candidates: vec![Vec::new()],
        }
    }

    /// A fitter with a candidate for each of these values of an option.
    pub fn path(fitter: impl Fitter + 'static, option: &ModelOption, values: &[f64]) -> Self {
        Self {
            fitter: Arc::new(fitter),
            candidates: values.iter().map(|&value| vec![option.at(value)]).collect(),
        }
    }

    /// Adds a hyperparameter that all its candidates share.
    #[must_use]
    pub fn with(mut self, option: &ModelOption, value: f64) -> Self {
        for settings in &mut self.candidates {
            settings.push(option.at(value));
        }
        self
    }
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}

impl serde::Serialize for Model {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl Named for &'static Model {
    fn name(self) -> &'static str {
        self.name
    }

    fn about(self) -> &'static str {
        self.about
    }
}
