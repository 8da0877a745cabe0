//! From the models and settings that a user lists to the learners that fit every combination.

use std::sync::Arc;

use super::candidates::{Candidate, Hyperparameter, HyperparameterValue, ModelKind};
use super::command::{Program, ProgramLearner};
use super::discriminant::Discriminant;
use super::fit::{Fitter, Learner};
use super::knn::Neighbors;
use super::least_squares::LeastSquares;
use super::loess::Loess;
use super::logistic::Logistic;
use super::penalised::{Penalised, Penalty, default_lambdas};
use super::selection::{FeatureSelector, Pipeline};
use crate::data::{Dataset, Sample, Target, Term, Values};
use crate::diagnostics::{counted, quoted};
use crate::error::{Error, Result};
use crate::limits;
use crate::preprocess::{Expansion, Monomial, expand};

#[derive(Clone, Default)]
pub struct SearchSpace {
    pub models: Vec<ModelKind>,
    pub feature_sets: Vec<Vec<Term>>,
    pub degrees: Option<Vec<usize>>,
    pub interactions: bool,
    /// How to choose among the columns, and how many to keep.
    pub subset: Option<(FeatureSelector, Vec<usize>)>,
    pub lambdas: Option<Vec<f64>>,
    pub neighbors: Vec<usize>,
    pub spans: Vec<f64>,
    pub robust: bool,
    pub unscaled: bool,
    pub program: Option<Arc<Program>>,
}

/// Every candidate, and the learners whose own candidates they are, in the same order.
#[derive(Default)]
pub struct Candidates {
    pub candidates: Vec<Candidate>,
    pub learners: Vec<Arc<dyn Learner>>,
    pipelines: Vec<Pipeline>,
}

impl Candidates {
    /// The learner that fits a candidate, and the candidate's number there.
    pub fn locate(&self, mut candidate: usize) -> (usize, usize) {
        for (index, learner) in self.learners.iter().enumerate() {
            if candidate < learner.candidates() {
                return (index, candidate);
            }
            candidate -= learner.candidates();
        }
        unreachable!("every candidate has a learner")
    }

    /// The learners with their columns chosen once from all of `data`: the mistake that `--show-leak` shows.
    pub fn leaky(&self, data: &Dataset) -> Result<Vec<Arc<dyn Learner>>> {
        self.pipelines
            .iter()
            .map(|pipeline| Ok(Arc::new(pipeline.leaky(data)?) as _))
            .collect()
    }

    /// The rank of a candidate's design, intercept included, unless the target helps to choose its columns.
    pub fn rank(&self, candidate: usize, data: &Dataset) -> Result<Option<f64>> {
        let Some(pipeline) = self
            .pipelines
            .get(self.locate(candidate).0)
            .filter(|pipeline| pipeline.order == FeatureSelector::Given)
        else {
            return Ok(None);
        };
        let numeric = data.sample(&Sample::Target(Target::Numbers(
            data.target.output(0, data.all_rows()).into(),
        )));
        Ok(LeastSquares
            .fit(
                &numeric,
                &pipeline.columns[..self.candidates[candidate].columns],
            )?
            .predictor
            .degrees_of_freedom(0))
    }

    /// Refuses before `more` candidates are made.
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

/// A model's fitter, and the setting of each of its candidates.
type Tuned = (Arc<dyn Fitter>, Vec<Option<Hyperparameter>>);

impl SearchSpace {
    /// `data` are the learning rows, from which the lasso's default path is made.
    pub fn lineup(&self, data: &Dataset) -> Result<Candidates> {
        let mut lineup = Candidates::default();
        for &model in &self.models {
            for terms in &self.feature_sets {
                let named = (self.feature_sets.len() > 1).then(|| {
                    Hyperparameter::new(
                        "features",
                        HyperparameterValue::Text(names_of(terms, data).join(",")),
                    )
                });
                let stem = Candidate {
                    model,
                    settings: Vec::from_iter(named),
                    columns: terms.len(),
                };
                match &self.program {
                    Some(program) if model == ModelKind::Command => {
                        add_program(&mut lineup, program, &stem, terms)?
                    }
                    _ => self.add_model(&mut lineup, &stem, terms, data)?,
                }
            }
        }
        if let Some((order, sizes)) = &self.subset {
            let widest = lineup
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
        Ok(lineup)
    }

    /// Beside a polynomial model, `--degree` is meant for that one alone.
    fn degrees_of(&self, model: ModelKind) -> Option<&[usize]> {
        let is_local = |model: &ModelKind| matches!(model, ModelKind::Knn | ModelKind::Loess);
        let given = self
            .degrees
            .as_deref()
            .filter(|_| !is_local(&model) || self.models.iter().all(is_local));
        given.or(matches!(model, ModelKind::Linear | ModelKind::Logistic).then_some(&[1]))
    }

    fn add_model(
        &self,
        lineup: &mut Candidates,
        stem: &Candidate,
        terms: &[Term],
        data: &Dataset,
    ) -> Result<()> {
        let is_loess = stem.model == ModelKind::Loess;
        let shown = self.degrees_of(stem.model);
        let degrees = shown.unwrap_or(if is_loess { &[2] } else { &[1] });
        let power = |degree: usize| if is_loess { 1 } else { degree };
        let highest = power(degrees.iter().copied().max().unwrap_or(1));
        let (columns, widths) = expand(
            terms,
            &data.variables,
            Expansion {
                degree: highest,
                interactions: self.interactions,
                all_levels: stem.model.measures_features(),
            },
        )?;
        // Degrees share one learner where each is a prefix of the same columns, with the same settings.
        let nests = self.subset.is_none() && matches!(stem.model, ModelKind::Linear);
        for degrees in degrees.chunks(if nests { degrees.len() } else { 1 }) {
            let width = |degree: usize| widths[power(degree)];
            let columns = &columns[..degrees
                .iter()
                .map(|&degree| width(degree))
                .max()
                .unwrap_or(0)];
            let (order, kept) = self
                .subset
                .as_ref()
                .map_or((FeatureSelector::Given, vec![None]), |(order, sizes)| {
                    (*order, sizes.iter().copied().map(Some).collect())
                });
            let (fitter, tunings) = self.fitter(stem.model, degrees[0], columns, data)?;
            lineup.make_room(degrees.len() * kept.len() * tunings.len())?;
            let mut sizes = Vec::new();
            for (&degree, &kept) in degrees
                .iter()
                .flat_map(|degree| kept.iter().map(move |kept| (degree, kept)))
            {
                let size = kept.unwrap_or(usize::MAX).min(width(degree));
                if is_loess {
                    require_smoothable(columns, size, data)?;
                }
                let shape = [
                    shown
                        .map(|_| Hyperparameter::new("degree", HyperparameterValue::Whole(degree))),
                    kept.map(|kept| {
                        Hyperparameter::new(order.name(), HyperparameterValue::Whole(kept))
                    }),
                ];
                for tuning in &tunings {
                    let settings = stem
                        .settings
                        .iter()
                        .chain(shape.iter().flatten())
                        .chain(tuning)
                        .cloned()
                        .collect();
                    lineup.candidates.push(Candidate {
                        model: stem.model,
                        settings,
                        columns: size,
                    });
                }
                sizes.push(size);
            }
            let pipeline = Pipeline {
                columns: columns.into(),
                order,
                sizes,
                fitter,
            };
            lineup.learners.push(Arc::new(pipeline.clone()));
            lineup.pipelines.push(pipeline);
        }
        Ok(())
    }

    fn fitter(
        &self,
        model: ModelKind,
        degree: usize,
        columns: &[Monomial],
        data: &Dataset,
    ) -> Result<Tuned> {
        let reals = |name: &str, values: &[f64]| {
            values
                .iter()
                .map(|&value| Some(Hyperparameter::new(name, HyperparameterValue::Real(value))))
                .collect()
        };
        let scale = !self.unscaled;
        Ok(match model {
            ModelKind::Linear => (Arc::new(LeastSquares), vec![None]),
            ModelKind::Logistic => (Arc::new(Logistic), vec![None]),
            ModelKind::Lda => (Arc::new(Discriminant::Linear), vec![None]),
            ModelKind::Qda => (Arc::new(Discriminant::Quadratic), vec![None]),
            ModelKind::Ridge | ModelKind::Lasso => {
                let penalty = if model == ModelKind::Ridge {
                    Penalty::Ridge
                } else {
                    Penalty::Lasso
                };
                let lambdas = self
                    .lambdas
                    .clone()
                    .unwrap_or_else(|| default_lambdas(penalty, data, columns, scale));
                let settings = reals("lambda", &lambdas);
                (
                    Arc::new(Penalised {
                        penalty,
                        lambdas,
                        scale,
                    }),
                    settings,
                )
            }
            ModelKind::Knn => {
                let settings = self
                    .neighbors
                    .iter()
                    .map(|&count| {
                        Some(Hyperparameter::new(
                            "neighbors",
                            HyperparameterValue::Whole(count),
                        ))
                    })
                    .collect();
                (
                    Arc::new(Neighbors {
                        counts: self.neighbors.clone(),
                        scale,
                    }),
                    settings,
                )
            }
            ModelKind::Loess if degree > 2 => {
                return Err(Error::usage(
                    format!("loess has no local --degree {degree}"),
                    "give 0, 1 or 2, and vary --span for flexibility",
                ));
            }
            ModelKind::Loess => (
                Arc::new(Loess {
                    spans: self.spans.clone(),
                    degree,
                    robust: self.robust,
                }),
                reals("span", &self.spans),
            ),
            ModelKind::Command => unreachable!("a program is no pipeline"),
        })
    }
}

/// The terms as a user would write them.
pub fn names_of(terms: &[Term], data: &Dataset) -> Vec<String> {
    let part = |&(variable, power): &(usize, usize)| match power {
        1 => data.variables[variable].name.to_string(),
        _ => format!("{}^{power}", data.variables[variable].name),
    };
    terms
        .iter()
        .map(|term| term.iter().map(part).collect::<Vec<_>>().join(":"))
        .collect()
}

fn require_smoothable(columns: &[Monomial], size: usize, data: &Dataset) -> Result<()> {
    let mut variables = Monomial::variables(columns)
        .into_iter()
        .map(|variable| &data.variables[variable]);
    if let Some(categorical) =
        variables.find(|variable| matches!(variable.values, Values::Levels(_)))
    {
        return Err(Error::data(
            format!(
                "loess needs numeric features, and {} is categorical",
                quoted(&categorical.name)
            ),
            "leave it out, or use -m knn",
        ));
    }
    if !(1..=4).contains(&size) {
        return Err(Error::data(
            format!("loess takes 1 to 4 features, not {size}"),
            "name them with -x, or use -m knn",
        ));
    }
    Ok(())
}

fn add_program(
    lineup: &mut Candidates,
    program: &Arc<Program>,
    stem: &Candidate,
    terms: &[Term],
) -> Result<()> {
    let variable = |term: &Term| match term[..] {
        [(variable, 1)] => Ok(variable),
        _ => Err(Error::usage(
            "--command gets columns, so -x cannot hold products or powers",
            "compute them inside I(), as in I(a*b)",
        )),
    };
    let variables: Arc<[usize]> = terms.iter().map(variable).collect::<Result<_>>()?;
    let mut combinations = vec![Vec::new()];
    for (name, values) in &program.parameters {
        lineup.make_room(combinations.len() * values.len())?;
        combinations = combinations
            .iter()
            .flat_map(|earlier| {
                values.iter().map(move |value| {
                    [&earlier[..], &[Hyperparameter::new(name, value.clone())]].concat()
                })
            })
            .collect();
    }
    for settings in combinations {
        let candidate = Candidate {
            settings: [&stem.settings[..], &settings].concat(),
            ..stem.clone()
        };
        lineup.learners.push(Arc::new(ProgramLearner {
            program: program.clone(),
            variables: variables.clone(),
            settings,
            label: candidate.label(),
        }));
        lineup.candidates.push(candidate);
    }
    Ok(())
}
