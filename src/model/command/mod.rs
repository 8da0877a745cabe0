//! This module lets a user's program serve as the model.

mod exchange;
mod process;
mod scripts;
mod work_dir;

pub use exchange::printed_predictions;
pub use scripts::possible_scripts;
pub use work_dir::WorkDir;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::candidates::{Hyperparameter, HyperparameterValue};
use super::declaration::{DegreeUse, Model};
use super::fit::{Fit, Learner, Predictor};
use crate::cleanup;
use crate::data::Dataset;
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::files::{Scratch, write_error};
use crate::linalg::Matrix;
use crate::rows::Rows;

/// A program stands among the models under this name, but `--command` lists it, not `-m`.
pub static PROGRAM: Model = Model {
    name: "command",
    degree: DegreeUse::Expands,
    ..Model::DEFAULT
};

pub struct Program {
    pub command: String,
    pub parameters: Vec<(String, Vec<HyperparameterValue>)>,
    pub target: String,
    pub seed: u64,
    pub timeout: Option<Duration>,
    pub work_dir: Option<Arc<WorkDir>>,
}

#[derive(Clone)]
pub struct ProgramLearner {
    pub program: Arc<Program>,
    pub variables: Arc<[usize]>,
    pub settings: Vec<Hyperparameter>,
    pub label: String,
}

impl Learner for ProgramLearner {
    fn candidates(&self) -> usize {
        1
    }

    /// The program fits and predicts in one run, so nothing happens until there are rows to predict.
    fn fit(&self, training: &Dataset) -> Result<Fit> {
        Ok(Fit::new(
            Deferred {
                learner: self.clone(),
                training: training.clone(),
            },
            1,
        ))
    }

    fn is_external(&self) -> bool {
        true
    }
}

struct Deferred {
    learner: ProgramLearner,
    training: Dataset,
}

impl Predictor for Deferred {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let outcome = self
            .run(data, rows)
            .inspect_err(|_| cleanup::stop_programs());
        outcome.map_err(|error| error.within(&format!("candidate {}", quoted(&self.learner.label))))
    }

    fn predicts_in_bulk(&self) -> bool {
        true
    }
}

impl Deferred {
    /// Returns the environment variables that give the program its target, seed and parameters.
    fn environment(&self) -> Vec<(String, String)> {
        let ProgramLearner {
            program, settings, ..
        } = &self.learner;
        // R and NumPy both take a seed below 2³¹.
        let seed = self.training.fit_seed(program.seed) >> 33;
        let mut environment = vec![
            ("RESAMP_TARGET".to_owned(), program.target.clone()),
            ("RESAMP_SEED".to_owned(), seed.to_string()),
        ];
        environment.extend(settings.iter().map(|setting| {
            (
                format!("RESAMP_{}", setting.name.to_uppercase()),
                setting.value.to_string(),
            )
        }));
        environment
    }

    fn run(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let ProgramLearner {
            program, variables, ..
        } = &self.learner;
        let train = exchange::table(
            &self.training,
            self.training.all_rows(),
            variables,
            &self.training,
            Some(&program.target),
        );
        let test = exchange::table(data, rows, variables, &self.training, None);
        let environment = self.environment();
        let read = |folder: &Path| {
            let output = fs::read(folder.join(process::OUTPUT))
                .map_err(|source| Error::io("read the program's output", &source))?;
            exchange::predictions(&String::from_utf8_lossy(&output), rows.len(), &data.target)
                .map_err(|fault| process::failure(&fault, folder))
        };
        let fit_in = |parent: &Path| {
            let scratch = Scratch::new(parent)?;
            let mut environment = environment.clone();
            for (variable, name, content) in [
                ("RESAMP_TRAIN", "train.csv", &train),
                ("RESAMP_TEST", "test.csv", &test),
            ] {
                let path = scratch.path().join(name);
                fs::write(&path, content).map_err(|source| write_error(&path, &source))?;
                environment.push((variable.into(), path.to_string_lossy().into_owned()));
            }
            let outcome = process::run(
                &program.command,
                &environment,
                program.timeout,
                scratch.path(),
            );
            Ok((outcome.and_then(|()| read(scratch.path())), scratch))
        };
        match &program.work_dir {
            Some(work_dir) => {
                let name = work_dir::fingerprint(&program.command, &environment, [&train, &test]);
                work_dir.reuse_or_fit(&name, read, fit_in)
            }
            None => fit_in(&std::env::temp_dir())?.0,
        }
    }
}
