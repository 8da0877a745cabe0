//! These options choose the target, the features and the models.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use clap::Args;
use serde::Serialize;

use super::declared::DeclaredOptions;
use super::values::{self, List};
use super::{Common, refuse_unused};
use crate::cli::counts;
use crate::cli::job::Job;
use crate::data::{Problem, Request, Task};
use crate::error::{Error, Result};
use crate::limits;
use crate::model::{
    ALL, DegreeUse, FeatureSelector, MODELS, Model, PROGRAM, Program, SearchSpace, WorkDir,
    default_model, model_options, models_that, suitable_models,
};
use crate::rows::distinct;

static MODEL_CHOICES: LazyLock<Vec<&Model>> = LazyLock::new(|| [MODELS, &[&ALL]].concat());

#[derive(Args, Serialize, Clone, PartialEq, Default)]
#[command(next_help_heading = "Target and features")]
pub struct TargetOptions {
    /// The column or expression to predict
    #[arg(short = 'y', long, value_name = "COL")]
    pub target: Option<String>,
    /// The features, as in an R formula: a,b or 'a*b + log(c)' [default: all other columns]
    #[arg(short = 'x', long, value_name = "TERMS")]
    pub features: Vec<String>,
    /// Columns to leave out of the default features
    #[arg(long, value_name = "COLS", conflicts_with = "features")]
    pub exclude: Vec<String>,
    /// [default: classification for a text or two-valued target]
    #[arg(long, value_parser = values::one_of(Task::ALL))]
    pub task: Option<Task>,
    /// The positive one of two classes [default: the later in sorted order]
    #[arg(long, value_name = "LEVEL")]
    pub positive: Option<String>,
    /// Weight each row by this column or expression, in fits and scores
    #[arg(long, value_name = "COL")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<String>,
}

impl TargetOptions {
    /// Makes the request of a command that does not follow weights, and so refuses them.
    pub fn request(&self, common: &Common) -> Result<Request> {
        if self.weights.is_some() {
            return Err(Error::usage(
                "this command counts all rows alike, so it cannot follow --weights",
                "drop --weights, or use cv, loocv, select or bootstrap",
            ));
        }
        self.weighted_request(common)
    }

    /// Returns the words that the weights add to the description of a method.
    pub fn describe_weights(&self) -> String {
        self.weights
            .as_ref()
            .map_or(String::new(), |weights| format!("; weighted by {weights}"))
    }

    /// Makes the request of a command that follows weights.
    pub fn weighted_request(&self, common: &Common) -> Result<Request> {
        Ok(Request {
            weights: self.weights.clone(),
            target: self.target.clone().ok_or_else(|| {
                Error::usage("there is no target", "name the column to predict with -y")
            })?,
            features: self.features.clone(),
            exclude: self.exclude.clone(),
            condition: common.input.condition.clone(),
            missing: common.input.missing,
            task: self.task,
            positive: self.positive.clone(),
            ..Request::default()
        })
    }
}

#[derive(Args, Serialize, Clone, PartialEq, Default)]
#[command(next_help_heading = "Models (a LIST is 3, or 1,2,5, or 1..10, or 0.1..0.9:0.1)")]
pub struct ModelOptions {
    /// One or more models [default: linear, or for classes logistic]
    #[arg(short, long, value_name = "MODELS", value_delimiter = ',', value_parser = values::one_of(&MODEL_CHOICES))]
    pub model: Vec<&'static Model>,
    /// A further feature set to compare (repeatable)
    #[arg(long, value_name = "TERMS")]
    pub alt: Vec<String>,
    /// Powers of each numeric feature; for loess, the local degree [default: 1; loess: 2]
    #[arg(long, value_name = "LIST", value_parser = values::wholes(0..=limits::DEGREE))]
    pub degree: Option<List<usize>>,
    /// Add every product of features up to --degree
    #[arg(long)]
    interactions: bool,
    #[command(flatten)]
    #[serde(flatten)]
    declared: DeclaredOptions,
    /// Keep the features most correlated with the target, in each training set
    #[arg(long, value_name = "LIST", group = "subset", value_parser = values::wholes(0..=limits::FEATURES))]
    pub screen: Option<List<usize>>,
    /// Add features greedily, in each training set
    #[arg(long, value_name = "LIST", group = "subset", value_parser = values::wholes(0..=limits::FEATURES))]
    pub forward: Option<List<usize>>,
    /// Take the first features
    #[arg(long, value_name = "LIST", group = "subset", value_parser = values::wholes(0..=limits::FEATURES))]
    first: Option<List<usize>>,
    /// Replace the features by this many principal components, in each training set
    #[arg(long, value_name = "LIST", group = "subset", value_parser = values::wholes(0..=limits::FEATURES))]
    pca: Option<List<usize>>,
    /// A program as the model: it reads $RESAMP_TRAIN and $RESAMP_TEST, and prints predictions
    #[arg(long, value_name = "CMD", help_heading = "Your own model")]
    pub command: Option<String>,
    /// A setting to try, which the program gets as $RESAMP_NAME (repeatable)
    #[arg(long, value_name = "NAME=LIST", help_heading = "Your own model")]
    param: Vec<String>,
    /// End a run of the program after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::positive, help_heading = "Your own model")]
    timeout: Option<f64>,
    /// Keep each fit's files here, and reuse the finished ones
    #[arg(long, value_name = "DIR", help_heading = "Your own model")]
    #[serde(skip)]
    work_dir: Option<PathBuf>,
    /// Reuse the finished fits without running one again, for a program that is not repeatable
    #[arg(long, requires = "work_dir", help_heading = "Your own model")]
    #[serde(skip)]
    trust_work_dir: bool,
}

impl ModelOptions {
    /// Lists the models that were named, each once.
    pub fn named(&self) -> Vec<&'static Model> {
        let is_first = |&(index, model): &(usize, &&Model)| !self.model[..index].contains(model);
        let models = self
            .model
            .iter()
            .enumerate()
            .filter(is_first)
            .map(|(_, &model)| model);
        models
            .chain(self.command.as_ref().map(|_| &PROGRAM))
            .collect()
    }

    pub fn is_only_a_program(&self) -> bool {
        self.command.is_some() && self.model.is_empty()
    }

    /// Returns the default degree of the local polynomial, if the only model is one that fits local
    /// polynomials.
    pub fn local_degree(&self) -> Option<usize> {
        match self.named()[..] {
            [
                &Model {
                    degree: DegreeUse::Local(degree),
                    ..
                },
            ] => Some(degree),
            _ => None,
        }
    }

    /// Checks that the model options agree, and adds to the request what they imply, such as the
    /// task.
    pub fn settle(&self, mut request: Request) -> Result<Request> {
        self.refuse_unused()?;
        if request.weights.is_some() {
            self.require_weighted_models()?;
        }
        let mut settled_by = "--task".to_owned();
        for (model, only) in self
            .named()
            .into_iter()
            .filter_map(|model| Some((model, model.only_task?)))
        {
            if request.task.is_some_and(|task| task != only) {
                let does = if only == Task::Regression {
                    "cannot classify"
                } else {
                    "only classifies"
                };
                return Err(Error::usage(
                    format!("-m {model} {does}, which conflicts with {settled_by}"),
                    "choose models for one task",
                ));
            }
            if request.task.replace(only).is_none() {
                settled_by = format!("-m {model}");
            }
        }
        Ok(Request {
            alternatives: self.alt.clone(),
            keep_cells: self.command.is_some(),
            ..request
        })
    }

    fn require_weighted_models(&self) -> Result<()> {
        let Some(model) = self.named().into_iter().find(|model| !model.takes_weights) else {
            return Ok(());
        };
        let option = if *model == PROGRAM {
            "--command".to_owned()
        } else {
            format!("-m {model}")
        };
        Err(Error::usage(
            format!("{option} is fitted with all rows alike, so it cannot follow --weights"),
            format!(
                "drop --weights, or use -m {}",
                models_that(|model| model.takes_weights)
            ),
        ))
    }

    fn refuse_unused(&self) -> Result<()> {
        let models = self.named();
        for option in model_options().into_iter().filter(|option| {
            !models
                .iter()
                .any(|&model| model.takes(option) || *model == ALL)
        }) {
            let is_given = self.declared.0.0.contains_key(option.name);
            let reason = format!("without -m {}", models_that(|model| model.takes(option)));
            refuse_unused(&[(&format!("--{}", option.name), is_given)], &reason)?;
        }
        if self.command.is_none() {
            refuse_unused(
                &[
                    ("--param", !self.param.is_empty()),
                    ("--timeout", self.timeout.is_some()),
                    ("--work-dir", self.work_dir.is_some()),
                ],
                "without --command",
            )?;
        }
        if self.is_only_a_program() {
            refuse_unused(
                &[
                    ("--degree", self.degree.is_some()),
                    ("--screen", self.screen.is_some()),
                    ("--forward", self.forward.is_some()),
                    ("--first", self.first.is_some()),
                    ("--pca", self.pca.is_some()),
                ],
                "on --command",
            )?;
        }
        let has_products =
            self.degree.iter().flatten().any(|&degree| degree > 1) && self.local_degree().is_none();
        refuse_unused(
            &[("--interactions", self.interactions && !has_products)],
            "without a polynomial of --degree 2 or more",
        )
    }

    /// Builds the search space. `is_choosing` widens the default hyperparameters to ranges.
    pub fn space(
        &self,
        problem: &Problem,
        task: Task,
        is_choosing: bool,
        job: &mut Job,
    ) -> Result<SearchSpace> {
        let mut models = self.named();
        if let Some(position) = models.iter().position(|&model| *model == ALL) {
            let terms = distinct(problem.feature_sets.concat());
            let mut suitable = suitable_models(&problem.data, &terms, &mut job.diagnostics)?;
            suitable.retain(|model| !models.contains(model));
            models.splice(position..=position, suitable);
        }
        if models.is_empty() {
            models.push(default_model(task));
        }
        counts::require_suitable(&models, self, problem)?;
        if problem.feature_sets[0].is_empty()
            && problem.feature_sets.len() == 1
            && self.degree.as_deref() != Some(&[0])
            && !problem.has_chosen_features
        {
            return Err(Error::data(
                "no column is left to be a feature",
                "name the features with -x, or pass --degree 0 to predict the mean",
            ));
        }
        let subsets = [
            (FeatureSelector::Screen, &self.screen),
            (FeatureSelector::Forward, &self.forward),
            (FeatureSelector::Given, &self.first),
            (FeatureSelector::Components, &self.pca),
        ];
        Ok(SearchSpace {
            models,
            feature_sets: problem.feature_sets.clone(),
            degrees: self.degree.clone(),
            interactions: self.interactions,
            subset: subsets
                .into_iter()
                .find_map(|(selector, sizes)| Some((selector, sizes.clone()?))),
            options: self.declared.0.clone(),
            thresholds: Vec::new(),
            is_choosing,
            seed: job.common.output.seed,
            program: self
                .command
                .as_ref()
                .map(|command| self.program(command, problem, job))
                .transpose()?
                .map(Arc::new),
        })
    }

    fn program(&self, command: &str, problem: &Problem, job: &mut Job) -> Result<Program> {
        let mut parameters: Vec<(String, _)> = Vec::new();
        for text in &self.param {
            let fault = |remedy: String| {
                Error::usage(
                    format!("cannot use --param {}", crate::diagnostics::quoted(text)),
                    remedy,
                )
            };
            let parameter = values::parameter(text).map_err(fault)?;
            if parameters
                .iter()
                .any(|known| known.0.eq_ignore_ascii_case(&parameter.0))
            {
                return Err(fault("give each name once, with all its values".into()));
            }
            parameters.push(parameter);
        }
        job.protect_scripts(command)?;
        if let Some(folder) = &self.work_dir {
            let folder = std::path::absolute(folder)
                .map_err(|source| crate::files::write_error(folder, &source))?;
            job.work_dir = Some(Arc::new(WorkDir::new(folder, self.trust_work_dir)));
        }
        let (seed, work_dir) = (job.common.output.seed, job.work_dir.clone());
        let timeout = self
            .timeout
            .map(|seconds| Duration::from_secs_f64(seconds.min(1e9)));
        Ok(Program {
            command: command.into(),
            parameters,
            target: problem.target.name(),
            seed,
            timeout,
            work_dir,
        })
    }
}
