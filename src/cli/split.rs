//! This module defines and runs the `split` command.

use std::path::Path;

use clap::Args;
use serde::Serialize;

use super::Run;
use super::job::Job;
use super::options::values::{self, List};
use super::options::{Common, SplitOptions, TargetOptions, refuse_unused};
use crate::analysis::validate::keys_for;
use crate::data::{Keys, Problem, Request, read_rows};
use crate::diagnostics::{Warning, counted};
use crate::error::Result;
use crate::input::Frame;
use crate::limits;
use crate::present::split::{fold_files, is_holdout, labelled_rows, labels};
use crate::present::{Report, TableKind, figures};
use crate::report::Table;
use crate::resample::{CvScheme, Plan, parts};
use crate::rows::{Factor, Rows};

#[derive(Args, Serialize)]
pub struct Split {
    /// Named parts instead of folds, as in train=0.6,valid=0.2,test=0.2
    #[arg(long, value_name = "NAME=SHARE,...", value_parser = values::parts, help_heading = "Splits")]
    parts: Option<List<(String, f64)>>,
    #[command(flatten)]
    #[serde(flatten)]
    splits: SplitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    #[serde(flatten)]
    common: Common,
}

/// A division holds its description, each repeat's labels of the rows, and the files to write.
type Division = (String, Vec<Factor>, Vec<Table>);

struct Input {
    frame: Frame,
    keys: Keys,
    /// These rows of the file satisfy `--where`. The frame holds those of them that can be used.
    selected: Vec<u32>,
}

impl Run for Split {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(&self, job: &mut Job) -> Result<Report> {
        refuse_unused(&[("--bootstrap", self.splits.bootstrap)], "on split")?;
        if self.parts.is_some() {
            self.splits.refuse_folds("with --parts")?;
        }
        let scheme = self.splits.design(false)?;
        job.offer(&[TableKind::Rows], &[])?;
        let Input {
            frame,
            keys,
            selected,
        } = self.read(job, scheme)?;
        let (rows, seed) = (frame.height(), self.common.output.seed);
        let cells = frame.raw_rows()?;
        let origins: Vec<u32> = frame.file_rows().iter().map(|row| row as u32).collect();
        let file = |name: String, rows: &[u32]| {
            Table::echoing(&name, cells.clone(), Rows::List(rows).gather(&origins))
        };
        let wants_files = self.common.output.out_dir.is_some();
        let (method, repeats, files) = if let Some(named) = &self.parts {
            split_into_parts(named, &keys, rows, seed, file)?
        } else {
            self.split_into_folds(job, scheme, &keys, rows, file)?
        };
        if !wants_files
            && matches!(scheme, CvScheme::Forward { share: None, .. })
            && self.parts.is_none()
        {
            job.diagnostics.note("each fold is to be predicted from earlier rows only, and the earliest are in no fold; --out-dir writes the training sets");
        }
        if !wants_files && cells.names().iter().any(|name| name == "fold") {
            job.diagnostics.warn(Warning::FoldColumnTaken);
        }
        if !wants_files && rows < selected.len() {
            job.diagnostics
                .note("the dropped rows are written too, with no fold");
        }
        if let Some(folder) = &self.common.output.out_dir {
            warn_of_leftovers(job, folder, &files);
        }
        Ok(Report {
            rows_read: frame.rows_read(),
            rows_used: rows,
            method,
            plot: job.plot(|| figures::fold_map(&repeats[0])),
            tables: if wants_files {
                files
            } else {
                vec![labelled_rows(
                    cells.clone(),
                    &selected,
                    &origins,
                    &repeats,
                    self.parts.is_none() && !is_holdout(scheme),
                )]
            },
            ..Report::default()
        })
    }
}

impl Split {
    fn split_into_folds(
        &self,
        job: &mut Job,
        scheme: CvScheme,
        keys: &Keys,
        rows: usize,
        file: impl Fn(String, &[u32]) -> Table,
    ) -> Result<Division> {
        let seed = self.common.output.seed;
        let wants_files = self.common.output.out_dir.is_some();
        let plan = Plan::new(
            self.splits
                .fitted_to(scheme, keys, rows, &mut job.diagnostics),
            keys,
            rows,
            seed,
        )?;
        let copies = plan.repeats() as f64
            * if wants_files {
                plan.splits_per_repeat() as f64
            } else {
                2.0
            };
        limits::require_memory(
            copies * rows as f64,
            "writing every split",
            "use fewer folds or repeats",
        )?;
        let files = if wants_files {
            fold_files(&plan, rows, file)
        } else {
            Vec::new()
        };
        Ok((
            self.splits.describe(plan.design),
            (0..plan.repeats())
                .map(|repeat| labels(&plan, repeat, rows))
                .collect(),
            files,
        ))
    }

    /// Reads the file. If a target is named, the rows and strata are the same as in `cv`.
    fn read(&self, job: &mut Job, scheme: CvScheme) -> Result<Input> {
        let input = &self.common.input;
        let (keys, check_dependence) = (
            self.splits.key_columns(),
            self.splits.shuffles_rows(false) && !input.independent,
        );
        if self.target == TargetOptions::default() {
            let request = Request {
                keys,
                check_dependence,
                condition: input.condition.clone(),
                missing: input.missing,
                keep_cells: true,
                ..Request::default()
            };
            let (mut frame, selected) = read_rows(job.open()?, &request, &[], &[])?;
            let keys = request.keys.keys(&mut frame)?;
            job.diagnostics
                .absorb(std::mem::take(&mut frame.diagnostics));
            return Ok(Input {
                frame,
                keys,
                selected,
            });
        }
        let request = Request {
            keys,
            check_dependence,
            splits_rows: true,
            keep_cells: true,
            ..self.target.request(&self.common)?
        };
        let Problem {
            frame,
            data,
            selected,
            ..
        } = job.read_problem(&request)?;
        Ok(Input {
            frame,
            keys: keys_for(&data, scheme).into_owned(),
            selected,
        })
    }
}

fn split_into_parts(
    named: &[(String, f64)],
    keys: &Keys,
    rows: usize,
    seed: u64,
    file: impl Fn(String, &[u32]) -> Table,
) -> Result<Division> {
    let codes = parts(
        &named.iter().map(|part| part.1).collect::<Vec<_>>(),
        keys,
        rows,
        seed,
    )?;
    let parts = Factor {
        codes: codes.into(),
        levels: named.iter().map(|part| part.0.clone()).collect(),
    };
    Ok((
        counted(named.len(), "part"),
        vec![parts.clone()],
        parts
            .levels
            .iter()
            .zip(parts.members())
            .map(|(name, rows)| file(name.clone(), &rows))
            .collect(),
    ))
}

/// Warns of files left by an earlier split. They are the user's to delete, but a pattern such as
/// `fold*` would pick them up.
fn warn_of_leftovers(job: &mut Job, folder: &Path, files: &[Table]) {
    let written: foldhash::HashSet<&str> = files.iter().map(|file| file.name.as_str()).collect();
    let stems = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| Some(entry.ok()?.path().file_stem()?.to_str()?.to_owned()));
    let is_fold = |stem: &String| {
        (stem.starts_with("fold") || stem.starts_with("repeat"))
            && (stem.ends_with("-train") || stem.ends_with("-test"))
    };
    if let Some(stale) = stems
        .filter(is_fold)
        .filter(|stem| !written.contains(stem.as_str()))
        .min()
    {
        job.diagnostics.warn(Warning::StaleFolds { example: stale });
    }
}
