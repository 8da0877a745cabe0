//! The work directory keeps a program's fits from one run to the next.
//!
//! No hash can cover all that a program depends on, such as what it imports. So before the fits of an earlier run are
//! reused, one of them is run again, and they are trusted only if it predicts as it did then.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::Xxh3;

use super::{process, scripts};
use crate::diagnostics::{Diagnostics, counted};
use crate::error::{Error, Result};
use crate::files::Scratch;
use crate::linalg::Matrix;

/// This file in a fit's folder names the run that last vouched for it. Folders without one count as one run.
const RUN_FILE: &str = "run.txt";
/// Predictions agree if they differ by less than this share of the largest.
const TOLERANCE: f64 = 1e-9;

pub struct WorkDir {
    path: PathBuf,
    /// If this is true, finished fits are reused without a check.
    is_trusted: bool,
    run: String,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    /// For each earlier run that was checked, this records whether its fit came out the same.
    checks: HashMap<String, bool>,
    reused: usize,
    fitted: usize,
}

impl WorkDir {
    pub fn new(path: PathBuf, is_trusted: bool) -> Self {
        let run = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        Self {
            path,
            is_trusted,
            run,
            record: Mutex::default(),
        }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the predictions of the fit with this name. `read` takes them from a finished folder, and `fit_in` runs
    /// the program in a new folder inside the given one.
    pub(super) fn reuse_or_fit(
        &self,
        name: &str,
        read: impl Fn(&Path) -> Result<Matrix>,
        fit_in: impl Fn(&Path) -> Result<(Result<Matrix>, Scratch)>,
    ) -> Result<Matrix> {
        let folder = self.path.join(name);
        let fit = || {
            fit_in(&self.path).and_then(|(outcome, scratch)| self.keep(outcome, &scratch, &folder))
        };
        if let Ok(earlier) = read(&folder) {
            let run = fs::read_to_string(folder.join(RUN_FILE)).unwrap_or_default();
            if run == self.run {
                return Ok(earlier);
            }
            // The lock is held through the check, so that the other finished fits wait for its verdict.
            let mut record = self.record();
            if self.is_trusted || record.checks.values().all(|&agreed| agreed) {
                if self.is_trusted || record.checks.contains_key(&run) {
                    record.reused += 1;
                    drop(fs::write(folder.join(RUN_FILE), &self.run));
                    return Ok(earlier);
                }
                let again = fit()?;
                record.checks.insert(
                    run,
                    (&again - &earlier).amax() <= TOLERANCE * earlier.amax(),
                );
                record.fitted += 1;
                return Ok(again);
            }
        }
        fit().inspect(|_| self.record().fitted += 1)
    }

    /// A folder gets its final name only when its fit is whole, and on the disk.
    fn keep(&self, outcome: Result<Matrix>, scratch: &Scratch, folder: &Path) -> Result<Matrix> {
        let destination = match outcome {
            Ok(_) => folder.to_owned(),
            Err(Error::Cancelled) => return outcome,
            Err(_) => folder.with_extension("failed"),
        };
        drop(fs::write(scratch.path().join(RUN_FILE), &self.run));
        drop(File::open(scratch.path().join(process::OUTPUT)).and_then(|file| file.sync_all()));
        drop(fs::remove_dir_all(&destination));
        drop(fs::rename(scratch.path(), destination));
        outcome
    }

    /// Says how many fits were reused.
    pub fn report(&self, diagnostics: &mut Diagnostics) {
        let Record {
            checks,
            reused,
            fitted,
        } = &*self.record();
        let check = if checks.values().any(|agreed| !agreed) {
            ": one ran again and gave other predictions, so the program has changed or is not repeatable; in the second case, --trust-work-dir reuses them anyway".into()
        } else if checks.is_empty() {
            String::new()
        } else {
            format!(
                ", after {} ran again and gave the same predictions",
                checks.len()
            )
        };
        diagnostics.note(format!(
            "reused {reused} of {} from the --work-dir{check}",
            counted(reused + fitted, "fit")
        ));
    }
}

/// Returns the name of a fit's folder, which is a hash of its settings, its data, and the files that the command names
/// as they stand. It is part of the folder's layout, so it must never change.
pub(super) fn fingerprint(
    command: &str,
    environment: &[(String, String)],
    tables: [&[u8]; 2],
) -> String {
    let files = scripts::words(command).filter(|word| Path::new(word).is_file());
    let scripts: Vec<Vec<u8>> = files.filter_map(|path| fs::read(path).ok()).collect();
    let texts = environment
        .iter()
        .flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()])
        .chain([command.as_bytes()]);
    let mut hasher = Xxh3::new();
    for part in texts.chain(tables).chain(scripts.iter().map(Vec::as_slice)) {
        hasher.update(&part.len().to_le_bytes());
        hasher.update(part);
    }
    format!("{:032x}", hasher.digest128())
}
