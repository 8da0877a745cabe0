//! This module turns the models and settings that a user lists into the learners that fit every combination.

use std::sync::Arc;

use super::candidates::{Candidate, Hyperparameter, HyperparameterValue, Role};
use super::command::{PROGRAM, Program, ProgramLearner};
use super::declaration::{DegreeUse, GivenOptions, Model, Tuning};
use super::fit::{Fitter, Learner};
use super::least_squares::LeastSquares;
use super::on_components::{fit_on_components, learn_components};
use super::selection::{FeatureSelector, Pipeline};
use super::thresholded::{at_threshold, with_thresholds};
use crate::data::{Dataset, Sample, Target, Term, Transform};
use crate::diagnostics::counted;
use crate::error::{Error, Result};
use crate::limits;
use crate::preprocess::{Expansion, Monomial, expand};

#[derive(Clone, Default)]
pub struct SearchSpace {
    pub models: Vec<&'static Model>,
    pub feature_sets: Vec<Vec<Term>>,
    pub degrees: Option<Vec<usize>>,
    pub interactions: bool,
    /// This gives the method of feature selection and the numbers of columns to keep.
    pub subset: Option<(FeatureSelector, Vec<usize>)>,
    pub options: GivenOptions,
    /// This is true if the run chooses among the candidates, which widens the default settings to ranges.
    pub is_choosing: bool,
    pub seed: u64,
    pub program: Option<Arc<Program>>,
    /// Each of these makes a candidate of every fit. If there are none, the likeliest class is called.
    pub thresholds: Vec<f64>,
}

/// This holds every candidate and, in the same order, the learners that fit them.
#[derive(Default)]
pub struct Candidates {
    pub candidates: Vec<Candidate>,
    pub learners: Vec<Arc<dyn Learner>>,
    pipelines: Vec<Pipeline>,
    thresholds: Vec<f64>,
}

impl Candidates {
    /// Returns the index of the learner that fits a candidate, and the candidate's index within that learner.
    pub fn locate(&self, mut candidate: usize) -> (usize, usize) {
        for (index, learner) in self.learners.iter().enumerate() {
            if candidate < learner.candidates() {
                return (index, candidate);
            }
            candidate -= learner.candidates();
        }
        unreachable!("every candidate has a learner")
    }

    /// Returns the learners with their columns chosen once from all of `data`, which is the mistake that `--show-leak`
    /// shows.
    pub fn leaky(&self, data: &Dataset) -> Result<Vec<Arc<dyn Learner>>> {
        self.pipelines
            .iter()
            .map(|pipeline| {
                Ok(with_thresholds(
                    Arc::new(pipeline.leaky(data)?),
                    &self.thresholds,
                ))
            })
            .collect()
    }

    /// Returns the columns that `--screen` or `--forward` keeps for a candidate in all of `data`, if either was given.
    pub fn chosen_columns(
        &self,
        candidate: usize,
        data: &Dataset,
    ) -> Result<Option<Vec<Monomial>>> {
        let is_selection = |pipeline: &&Pipeline| {
            matches!(
                pipeline.order,
                FeatureSelector::Screen | FeatureSelector::Forward
            )
        };
        let pipeline = self
            .pipelines
            .get(self.locate(candidate).0)
            .filter(is_selection);
        let chosen = |pipeline: &Pipeline| {
            Ok(pipeline.leaky(data)?.columns[..self.candidates[candidate].columns].to_vec())
        };
        pipeline.map(chosen).transpose()
    }

    /// Returns the rank of a candidate's design, intercept included, unless the target helps to choose its columns.
    pub fn rank(&self, candidate: usize, data: &Dataset) -> Result<Option<f64>> {
        let Some(pipeline) = self
            .pipelines
            .get(self.locate(candidate).0)
            .filter(|pipeline| {
                matches!(
                    pipeline.order,
                    FeatureSelector::Given | FeatureSelector::Components
                )
            })
        else {
            return Ok(None);
        };
        let numeric = data.sample(&Sample::Target(Target::Numbers(
            data.target.output(0, data.all_rows()).into(),
        )));
        let size = self.candidates[candidate].columns;
        let fit = if pipeline.order == FeatureSelector::Components {
            fit_on_components(&LeastSquares, &numeric, &pipeline.columns, &[size])
        } else {
            LeastSquares.fit(&numeric, &pipeline.columns[..size])
        }?;
        Ok(fit.predictor.degrees_of_freedom(0))
    }

    /// Adds a candidate for each of `shapes` with each list of hyperparameters in `tunings`.
    fn add_tuned(&mut self, shapes: &[Candidate], tunings: &[Vec<Hyperparameter>]) -> Result<()> {
        self.make_room(shapes.len() * tunings.len())?;
        for shape in shapes {
            let tuned_shape = |settings: &Vec<Hyperparameter>| Candidate {
                settings: [&shape.settings[..], settings].concat(),
                ..*shape
            };
            self.candidates.extend(tunings.iter().map(tuned_shape));
        }
        Ok(())
    }

    /// Replaces each candidate by one for each threshold.
    fn add_thresholds(&mut self, thresholds: &[f64]) -> Result<()> {
        if thresholds.is_empty() {
            return Ok(());
        }
        self.make_room(self.candidates.len() * (thresholds.len() - 1))?;
        for candidate in std::mem::take(&mut self.candidates) {
            let labelled = thresholds
                .iter()
                .map(|&threshold| at_threshold(&candidate, threshold));
            self.candidates.extend(labelled);
        }
        for learner in &mut self.learners {
            *learner = with_thresholds(learner.clone(), thresholds);
        }
        self.thresholds = thresholds.to_vec();
        Ok(())
    }

    /// Fails if `more` further candidates would exceed the limit, so that they are never made.
    fn make_room(&self, more: usize) -> Result<()> {
        if self.candidates.len().saturating_add(more) <= limits::CANDIDATES {
            return Ok(());
        }
        Err(Error::usage(
            format!(
                "the settings combine to more than the limit of {} candidates",
                limits::CANDIDATES
            ),
            "shorten the lists",
        ))
    }
}

impl SearchSpace {
    /// Lists every candidate with its learner. The lasso's default path is made from the learning rows in `data`.
    pub fn lineup(&self, data: &Dataset) -> Result<Candidates> {
        let mut grid = Candidates::default();
        for &model in &self.models {
            for terms in &self.feature_sets {
                let named = (self.feature_sets.len() > 1).then(|| {
                    Hyperparameter::new(
                        Role::Opaque,
                        "features",
                        HyperparameterValue::Text(names_of(terms, data).join(",")),
                    )
                });
                let template = Candidate {
                    model,
                    settings: Vec::from_iter(named),
                    columns: terms.len(),
                };
                match &self.program {
                    Some(program) if *model == PROGRAM => {
                        add_program(&mut grid, program, &template, terms)?
                    }
                    _ => self.add_model(&mut grid, &template, terms, data)?,
                }
            }
        }
        if let Some((order, sizes)) = &self.subset {
            let widest = grid
                .pipelines
                .iter()
                .map(|pipeline| pipeline.columns.len())
                .max()
                .unwrap_or(0);
            if let Some(size) = sizes.iter().find(|&&size| size > widest) {
                return Err(Error::data(
                    format!(
                        "--{} {size} asks for more than the {} that there are",
                        order.name(),
                        counted(widest, "feature")
                    ),
                    "ask for fewer",
                ));
            }
        }
        grid.add_thresholds(&self.thresholds)?;
        Ok(grid)
    }

    /// Returns the degrees that label a model's candidates, or `None` if their labels show no degree.
    fn degrees_of(&self, model: &Model) -> Option<&[usize]> {
        let is_polynomial = |model: &Model| {
            !matches!(
                model.degree,
                DegreeUse::ExpandsIfAlone | DegreeUse::Local(_)
            )
        };
        let applies = is_polynomial(model) || !self.models.iter().any(|model| is_polynomial(model));
        let is_always_shown = matches!(
            model.degree,
            DegreeUse::Polynomial | DegreeUse::NestedPolynomial
        );
        self.degrees
            .as_deref()
            .filter(|_| applies)
            .or(is_always_shown.then_some(&[1]))
    }

    fn add_model(
        &self,
        grid: &mut Candidates,
        template: &Candidate,
        terms: &[Term],
        data: &Dataset,
    ) -> Result<()> {
        let model = template.model;
        let local_degree = if let DegreeUse::Local(degree) = model.degree {
            Some(degree)
        } else {
            None
        };
        let (shown, default) = (self.degrees_of(model), [local_degree.unwrap_or(1)]);
        let degrees = shown.unwrap_or(&default);
        let power = |degree: usize| if local_degree.is_some() { 1 } else { degree };
        let uses_components = matches!(self.subset, Some((FeatureSelector::Components, _)));
        let expansion = Expansion {
            degree: power(degrees.iter().copied().max().unwrap_or(1)),
            interactions: self.interactions,
            all_levels: model.uses_all_levels || uses_components,
        };
        let (columns, widths) = expand(terms, &data.variables, expansion)?;
        // Degrees share one learner where each is a prefix of the same columns.
        let nests = self.subset.is_none() && model.degree == DegreeUse::NestedPolynomial;
        for degrees in degrees.chunks(if nests { degrees.len() } else { 1 }) {
            let width = |degree: usize| widths[power(degree)];
            let columns = &columns[..degrees
                .iter()
                .map(|&degree| width(degree))
                .max()
                .unwrap_or(0)];
            let shapes: Vec<Candidate> = degrees
                .iter()
                .flat_map(|&degree| self.shapes(template, shown.map(|_| degree), width(degree)))
                .collect();
            let sizes: Vec<usize> = shapes.iter().map(|shape| shape.columns).collect();
            // A model checks its columns and sets its default grid by what it will be fitted to.
            let components = uses_components
                .then(|| learn_components(data, columns, &sizes))
                .transpose()?
                .map(|components| {
                    (
                        components.columns(),
                        components.scores(data, data.all_rows()),
                    )
                });
            let tuning = Tuning {
                given: &self.options,
                is_choosing: self.is_choosing,
                degree: degrees[0],
                columns: components.as_ref().map_or(columns, |(columns, _)| columns),
                sizes: &sizes,
                data: components.as_ref().map_or(data, |(_, scores)| scores),
                seed: self.seed,
            };
            for tuned in (model.tune)(&tuning)? {
                grid.add_tuned(&shapes, &tuned.candidates)?;
                let pipeline = Pipeline {
                    columns: columns.into(),
                    order: self
                        .subset
                        .as_ref()
                        .map_or(FeatureSelector::Given, |(selector, _)| *selector),
                    sizes: sizes.clone(),
                    fitter: tuned.fitter,
                };
                grid.learners.push(Arc::new(pipeline.clone()));
                grid.pipelines.push(pipeline);
            }
        }
        Ok(())
    }

    /// Returns the untuned candidates of one degree: a single one, or one for each number of features to keep.
    fn shapes(&self, template: &Candidate, degree: Option<usize>, width: usize) -> Vec<Candidate> {
        let setting = |name: &str, value: usize| {
            Hyperparameter::new(Role::Shape, name, HyperparameterValue::Whole(value))
        };
        let mut all_columns = Candidate {
            columns: width,
            ..template.clone()
        };
        all_columns
            .settings
            .extend(degree.map(|degree| Hyperparameter {
                role: if self.degrees.is_some() {
                    Role::Shape
                } else {
                    Role::Implied
                },
                ..setting("degree", degree)
            }));
        let Some((selector, sizes)) = &self.subset else {
            return vec![all_columns];
        };
        let keeping = |&size: &usize| Candidate {
            settings: [&all_columns.settings[..], &[setting(selector.name(), size)]].concat(),
            columns: size.min(width),
            ..all_columns
        };
        sizes.iter().map(keeping).collect()
    }
}

/// Returns the terms as a user would write them.
pub fn names_of(terms: &[Term], data: &Dataset) -> Vec<String> {
    let part = |&(variable, transform): &(usize, Transform)| {
        transform.name(&data.variables[variable].name)
    };
    terms
        .iter()
        .map(|term| term.iter().map(part).collect::<Vec<_>>().join(":"))
        .collect()
}

fn add_program(
    grid: &mut Candidates,
    program: &Arc<Program>,
    template: &Candidate,
    terms: &[Term],
) -> Result<()> {
    let variable = |term: &Term| match term[..] {
        [(variable, Transform::Power(1))] => Ok(variable),
        [(_, Transform::Spline { .. })] => Err(Error::usage(
            "--command gets columns, so -x cannot hold spline()",
            "name the column itself, and make the spline in the program",
        )),
        _ => Err(Error::usage(
            "--command gets columns, so -x cannot hold products or powers",
            "compute them inside I(), as in I(a*b)",
        )),
    };
    let variables: Arc<[usize]> = terms.iter().map(variable).collect::<Result<_>>()?;
    let mut combinations = vec![Vec::new()];
    for (name, values) in &program.parameters {
        grid.make_room(combinations.len() * values.len())?;
        combinations = combinations
            .iter()
            .flat_map(|earlier| {
                values.iter().map(move |value| {
                    [
                        &earlier[..],
                        &[Hyperparameter::new(Role::Opaque, name, value.clone())],
                    ]
                    .concat()
                })
            })
            .collect();
    }
    for settings in combinations {
        let candidate = Candidate {
            settings: [&template.settings[..], &settings].concat(),
            ..template.clone()
        };
        grid.learners.push(Arc::new(ProgramLearner {
            program: program.clone(),
            variables: variables.clone(),
            settings,
            label: candidate.label(),
        }));
        grid.candidates.push(candidate);
    }
    Ok(())
}
