//! The functions that turn columns into one number.

use super::area::area_of_counts;
use super::moments::Moment;
use super::order::{Positional, ranks};
use crate::diagnostics::{counted, quoted};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::rows::{Shared, dense_ranks, sorted};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Moment(Moment),
    Positional(Positional),
    Spearman,
    Auc,
    Count,
    Groups,
}

/// Each function's name, its number of per-row arguments, and its kind.
const FUNCTIONS: [(&str, usize, Kind); 18] = [
    ("mean", 1, Kind::Moment(Moment::Mean)),
    ("sum", 1, Kind::Moment(Moment::Sum)),
    ("var", 1, Kind::Moment(Moment::Variance)),
    ("sd", 1, Kind::Moment(Moment::Sd)),
    ("median", 1, Kind::Positional(Positional::Quantile(0.5))),
    ("quantile", 1, Kind::Positional(Positional::Quantile(0.5))),
    ("iqr", 1, Kind::Positional(Positional::Iqr)),
    ("mad", 1, Kind::Positional(Positional::Mad)),
    (
        "trimmed_mean",
        1,
        Kind::Positional(Positional::Trimmed(0.0)),
    ),
    ("min", 1, Kind::Positional(Positional::Quantile(0.0))),
    ("max", 1, Kind::Positional(Positional::Quantile(1.0))),
    ("cov", 2, Kind::Moment(Moment::Covariance)),
    ("cor", 2, Kind::Moment(Moment::Correlation)),
    ("spearman", 2, Kind::Spearman),
    ("auc", 2, Kind::Auc),
    ("portfolio", 2, Kind::Moment(Moment::Portfolio)),
    ("count", 0, Kind::Count),
    ("groups", 0, Kind::Groups),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Aggregate {
    pub kind: Kind,
    pub arguments: Vec<Expr>,
}

impl Aggregate {
    pub fn parse(name: &str, arguments: &[Expr]) -> Result<Self> {
        let Some(&(_, columns, kind)) = FUNCTIONS.iter().find(|function| function.0 == name) else {
            return Err(Error::usage(
                format!("{name}() is not a statistic"),
                format!(
                    "the statistics are {}",
                    FUNCTIONS.map(|function| function.0).join(", ")
                ),
            ));
        };
        let wanted = columns + usize::from(["quantile", "trimmed_mean"].contains(&name));
        if arguments.len() != wanted {
            let example = if wanted > columns {
                "x, 0.1".into()
            } else if kind == Kind::Auc {
                "label, score".into()
            } else {
                ["x", "y"][..columns].join(", ")
            };
            return Err(Error::usage(
                format!(
                    "{name}() takes {}, not {}",
                    counted(wanted, "argument"),
                    arguments.len()
                ),
                format!("write it as {name}({example})"),
            ));
        }
        let share = |is_valid: fn(&f64) -> bool, range: &str| {
            arguments[1].constant().filter(is_valid).ok_or_else(|| {
                Error::usage(
                    format!(
                        "{name}() cannot take the share {}",
                        quoted(&arguments[1].to_string())
                    ),
                    format!("give a number {range}"),
                )
            })
        };
        let kind = match name {
            "quantile" => Kind::Positional(Positional::Quantile(share(
                |share| (0.0..=1.0).contains(share),
                "from 0 to 1",
            )?)),
            "trimmed_mean" => Kind::Positional(Positional::Trimmed(share(
                |share| (0.0..0.5).contains(share),
                "from 0 to below 0.5",
            )?)),
            _ => kind,
        };
        Ok(Self {
            kind,
            arguments: arguments[..columns].to_vec(),
        })
    }

    /// Whether an argument holds a statistic, and so changes from one resample to the next.
    pub fn is_nested(&self) -> bool {
        let mut is_nested = false;
        for argument in &self.arguments {
            argument
                .walk(&mut |expr| is_nested |= matches!(expr, Expr::Call(name, _) if name != "I"));
        }
        is_nested
    }
}

impl Kind {
    /// Computes the aggregate from its definition, on `rows` rows from `groups` clusters.
    pub fn of(self, columns: &[Shared<f64>], rows: usize, groups: usize) -> f64 {
        match self {
            Self::Count => rows as f64,
            Self::Groups => groups as f64,
            Self::Moment(moment) => moment.of(&columns[0], &columns[columns.len() - 1]),
            _ if rows == 0
                || columns
                    .iter()
                    .any(|column| column.iter().any(|value| value.is_nan())) =>
            {
                f64::NAN
            }
            Self::Positional(positional) => positional.of(&sorted(&columns[0])[..]),
            Self::Auc => area_of_counts(&columns[0], &dense_ranks(&columns[1]), &vec![1; rows]),
            Self::Spearman => Moment::Correlation.of(&ranks(&columns[0]), &ranks(&columns[1])),
        }
    }
}
