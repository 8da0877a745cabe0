//! These options say how rows are split into training and test sets.

use clap::Args;
use serde::Serialize;

use super::{refuse_unused, values};
use crate::data::{KeyColumns, Keys};
use crate::diagnostics::{Diagnostics, counted};
use crate::error::{Error, Result};
use crate::limits;
use crate::resample::CvScheme;

const DEFAULT_FOLDS: usize = 10;

#[derive(Args, Serialize, Clone)]
#[command(next_help_heading = "Splits")]
pub struct SplitOptions {
    /// The number of folds [default: 10]
    #[arg(short = 'k', long, value_name = "K", value_parser = values::whole(2..=limits::ROWS))]
    folds: Option<usize>,
    /// Repeat with new shuffles [default: 1]
    #[arg(long, value_name = "N", value_parser = values::whole(1..=limits::REPEATS))]
    repeats: Option<usize>,
    /// One random validation set of this share; with --repeats, Monte-Carlo
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    holdout: Option<f64>,
    /// Leave out one row, or one --group, at a time
    #[arg(long)]
    pub loo: bool,
    /// Balance the folds by this column [default: the classes]
    #[arg(long, value_name = "COL")]
    strata: Option<String>,
    /// Never put one of these groups on both sides
    #[arg(long, value_name = "COL")]
    pub group: Option<String>,
    /// Train on the past and test on the future
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// Take lags and the naive forecast within each of these series
    #[arg(long, value_name = "COL")]
    series: Option<String>,
    /// Times to skip between training and test [default: 0]
    #[arg(long, value_name = "N", value_parser = values::whole(0..=limits::ROWS))]
    gap: Option<usize>,
    /// Train on the latest N times only
    #[arg(long, value_name = "N", value_parser = values::whole(1..=limits::ROWS))]
    window: Option<usize>,
    /// Take the folds from this column
    #[arg(long, value_name = "COL")]
    fold_column: Option<String>,
    /// Bootstrap estimates of error: naive, out-of-bag, .632, .632+ and optimism
    #[arg(long)]
    pub bootstrap: bool,
    /// Resamples for --bootstrap [default: 200]
    #[arg(short = 'B', long, value_name = "N", value_parser = values::whole(1..=limits::REPLICATES))]
    pub replicates: Option<usize>,
}

impl SplitOptions {
    pub fn key_columns(&self) -> KeyColumns {
        KeyColumns {
            strata: self.strata.clone(),
            group: self.group.clone(),
            time: self.time.clone(),
            series: self.series.clone(),
            gap: self.gap.unwrap_or(0),
            fold: self.fold_column.clone(),
            by: None,
        }
    }

    /// Says whether single rows are assigned at random. `also_at_random` says that another split
    /// does so, whatever the folds.
    pub fn shuffles_rows(&self, also_at_random: bool) -> bool {
        self.group.is_none()
            && self.time.is_none()
            && (also_at_random || self.fold_column.is_none())
    }

    fn modes(&self) -> [(&'static str, bool); 5] {
        [
            ("leaving one out", self.loo),
            ("--fold-column", self.fold_column.is_some()),
            ("--bootstrap", self.bootstrap),
            ("--holdout", self.holdout.is_some()),
            ("-k", self.folds.is_some()),
        ]
    }

    /// Refuses every option that chooses folds, for a split that makes none.
    pub fn refuse_folds(&self, reason: &str) -> Result<()> {
        refuse_unused(
            &[
                &self.modes()[..],
                &[
                    ("--repeats", self.repeats.is_some()),
                    ("--gap", self.gap.is_some()),
                    ("--window", self.window.is_some()),
                ],
            ]
            .concat(),
            reason,
        )
    }

    /// Resolves the options into a scheme. `has_other_split` says that the strata also serve
    /// another split, such as `--test-share`.
    pub fn design(&self, has_other_split: bool) -> Result<CvScheme> {
        let modes = self.modes();
        let mut given = modes
            .iter()
            .filter(|(_, is_given)| *is_given)
            .map(|(name, _)| *name);
        let mode = given.next().unwrap_or("-k");
        refuse_unused(
            &given.map(|name| (name, true)).collect::<Vec<_>>(),
            &format!("with {mode}"),
        )?;
        refuse_unused(
            &[("-B", self.replicates.is_some() && !self.bootstrap)],
            "without --bootstrap",
        )?;
        let (repeats, strata) = (
            ("--repeats", self.repeats.is_some_and(|repeats| repeats > 1)),
            ("--strata", self.strata.is_some()),
        );
        if self.time.is_some() {
            return self.forward_scheme(mode, &[repeats, strata]);
        }
        refuse_unused(
            &[
                ("--gap", self.gap.is_some()),
                ("--window", self.window.is_some()),
                ("--series", self.series.is_some()),
            ],
            "without --time",
        )?;
        let design = match self.holdout {
            _ if self.loo => CvScheme::LeaveOneOut,
            _ if self.fold_column.is_some() => CvScheme::Given,
            _ if self.bootstrap => CvScheme::Bootstrap {
                replicates: self.replicates.unwrap_or(200),
            },
            Some(share) => {
                return Ok(CvScheme::Holdout {
                    share,
                    repeats: self.repeats.unwrap_or(1),
                });
            }
            None => {
                return Ok(CvScheme::Folds {
                    folds: self.folds.unwrap_or(DEFAULT_FOLDS),
                    repeats: self.repeats.unwrap_or(1),
                });
            }
        };
        refuse_unused(
            &[
                repeats,
                (strata.0, strata.1 && !self.bootstrap && !has_other_split),
            ],
            &format!("with {mode}"),
        )
        .map(|()| design)
    }

    /// Resolves a split by `--time`. `mode` names the option that chose the folds, and `shuffling`
    /// lists the options that only a random split can use.
    fn forward_scheme(&self, mode: &str, shuffling: &[(&str, bool)]) -> Result<CvScheme> {
        if self.modes()[..3].iter().any(|(_, is_given)| *is_given) {
            return Err(Error::usage(
                format!("--time conflicts with {mode}, which would train on the future"),
                "use cv --time with -k or --holdout",
            ));
        }
        if self.group.is_some() {
            return Err(Error::usage(
                "--time and --group cannot both be kept apart",
                "choose the one that new data will differ in",
            ));
        }
        refuse_unused(shuffling, "with --time, which shuffles nothing")?;
        Ok(CvScheme::Forward {
            folds: if self.holdout.is_some() {
                1
            } else {
                self.folds.unwrap_or(DEFAULT_FOLDS)
            },
            share: self.holdout,
            gap: self.gap.unwrap_or(0),
            window: self.window,
        })
    }

    /// Lowers the default number of folds to the number of groups or rows, if that is smaller.
    pub fn fitted_to(
        &self,
        design: CvScheme,
        keys: &Keys,
        rows: usize,
        diagnostics: &mut Diagnostics,
    ) -> CvScheme {
        let (units, noun) = keys
            .groups
            .as_ref()
            .map_or((rows, "row"), |groups| (groups.levels.len(), "group"));
        match design {
            CvScheme::Folds { repeats, .. }
                if self.folds.is_none() && (2..DEFAULT_FOLDS).contains(&units) =>
            {
                diagnostics.note(format!(
                    "there are only {}, so each is a fold",
                    counted(units, noun)
                ));
                CvScheme::Folds {
                    folds: units,
                    repeats,
                }
            }
            _ => design,
        }
    }

    /// Describes the scheme in words, for the heading.
    pub fn describe(&self, design: CvScheme) -> String {
        let times = |repeats: usize| {
            if repeats > 1 {
                format!(", {repeats} times")
            } else {
                String::new()
            }
        };
        let split = match design {
            CvScheme::Folds { folds, repeats } => {
                format!("{folds}-fold cross-validation{}", times(repeats))
            }
            CvScheme::Holdout { share, repeats } => {
                format!("a holdout of {share}{}", times(repeats))
            }
            CvScheme::Given => "the given folds".into(),
            CvScheme::LeaveOneOut => "leave-one-out cross-validation".into(),
            CvScheme::Forward {
                share: Some(share), ..
            } => format!("a holdout of the latest {share}"),
            CvScheme::Forward { folds, .. } => format!("{folds} folds forward in time"),
            CvScheme::Bootstrap { replicates } => counted(replicates, "bootstrap resample"),
        };
        self.group
            .as_ref()
            .map_or(split.clone(), |group| format!("{split}, by {group}"))
    }
}
