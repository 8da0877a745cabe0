//! A user's program as the model.

mod exchange;
mod process;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::candidates::{Amount, Setting};
use super::fit::{Fit, Learner, Rule};
use crate::cleanup::{self, Leftover};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::features::Dataset;
use crate::files::write_error;
use crate::linalg::Matrix;
use crate::rows::Rows;

pub struct Program {
    pub command: String,
    pub parameters: Vec<(String, Vec<Amount>)>,
    pub target: String,
    pub seed: u64,
    pub timeout: Option<Duration>,
    pub work_dir: Option<PathBuf>,
}

#[derive(Clone)]
pub struct ProgramLearner {
    pub program: Arc<Program>,
    pub variables: Arc<[usize]>,
    pub settings: Vec<Setting>,
    pub label: String,
}

impl Learner for ProgramLearner {
    fn candidates(&self) -> usize {
        1
    }

    /// The program fits and predicts in one run, so nothing happens until there are rows to predict.
    fn fit(&self, training: &Dataset) -> Result<Fit> {
        Ok(Fit::new(Deferred { learner: self.clone(), training: training.clone() }, 1))
    }

    fn is_external(&self) -> bool {
        true
    }
}

struct Deferred {
    learner: ProgramLearner,
    training: Dataset,
}

impl Rule for Deferred {
    fn predict(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        self.run(data, rows).map_err(|error| error.within(&format!("candidate {}", quoted(&self.learner.label))))
    }

    fn predicts_in_bulk(&self) -> bool {
        true
    }
}

impl Deferred {
    fn run(&self, data: &Dataset, rows: Rows) -> Result<Matrix> {
        let ProgramLearner { program, variables, settings, .. } = &self.learner;
        let train =
            exchange::table(&self.training, self.training.all_rows(), variables, &self.training, Some(&program.target));
        let test = exchange::table(data, rows, variables, &self.training, None);
        // R and NumPy both take a seed below 2³¹.
        let origins: Vec<u8> = self.training.origins.iter().flat_map(|origin| origin.to_le_bytes()).collect();
        let seed = xxh3_64_with_seed(&origins, program.seed) >> 33;
        let mut environment =
            vec![("RESAMP_TARGET".to_owned(), program.target.clone()), ("RESAMP_SEED".to_owned(), seed.to_string())];
        environment.extend(
            settings
                .iter()
                .map(|setting| (format!("RESAMP_{}", setting.name.to_uppercase()), setting.amount.to_string())),
        );
        let read = |folder: &Path| {
            let output = fs::read(folder.join(process::OUTPUT))
                .map_err(|source| Error::io("read the program's output", &source))?;
            exchange::predictions(&String::from_utf8_lossy(&output), rows.len(), &data.target)
                .map_err(|fault| process::failure(&fault, folder))
        };
        let kept = program
            .work_dir
            .as_ref()
            .map(|folder| folder.join(fingerprint(&program.command, &environment, [&train, &test])));
        if let Some(Ok(predictions)) = kept.as_deref().map(read) {
            return Ok(predictions);
        }

        let parent = program.work_dir.clone().unwrap_or_else(std::env::temp_dir);
        let create = || {
            fs::create_dir_all(&parent).and_then(|()| tempfile::Builder::new().prefix(".resamp-").tempdir_in(&parent))
        };
        let (scratch, _watch) = cleanup::watch(create, |folder| Leftover::Path(folder.path().into()))
            .map_err(|source| write_error(&parent, &source))?;
        for (variable, name, content) in [("RESAMP_TRAIN", "train.csv", &train), ("RESAMP_TEST", "test.csv", &test)] {
            let path = scratch.path().join(name);
            fs::write(&path, content).map_err(|source| write_error(&path, &source))?;
            environment.push((variable.into(), path.to_string_lossy().into_owned()));
        }
        let outcome = process::run(&program.command, &environment, program.timeout, scratch.path())
            .and_then(|()| read(scratch.path()));
        if let Some(kept) = kept {
            // A folder gets its final name only when its fit is whole.
            let destination = if outcome.is_ok() { kept } else { kept.with_extension("failed") };
            drop(fs::remove_dir_all(&destination));
            drop(fs::rename(scratch.path(), destination));
        }
        outcome
    }
}

/// A name for all that decides a run's result, the scripts that the command names included.
fn fingerprint(command: &str, environment: &[(String, String)], tables: [&[u8]; 2]) -> String {
    let words = command.split(|c: char| c.is_whitespace() || "'\";|&<()".contains(c));
    // What the command redirects into is its output, such as a log.
    let mut after_redirection = false;
    let named = words
        .filter(|word| !word.is_empty())
        .filter(|word| !std::mem::replace(&mut after_redirection, word.ends_with('>')));
    let quoted_paths = command.split(['\'', '"']).skip(1).step_by(2).filter(|text| text.contains(' '));
    let scripts: Vec<Vec<u8>> = named
        .chain(quoted_paths)
        .filter(|word| Path::new(word).is_file())
        .filter_map(|path| fs::read(path).ok())
        .collect();
    let texts =
        environment.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]).chain([command.as_bytes()]);
    let mut hasher = Xxh3::new();
    for part in texts.chain(tables).chain(scripts.iter().map(Vec::as_slice)) {
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part);
    }
    format!("{:032x}", hasher.digest128())
}
