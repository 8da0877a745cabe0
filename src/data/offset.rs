//! The offset is the sum of the `offset()` terms of `-x`.

use super::variables::{columns_of, finite_values};
use crate::error::{Error, Result};
use crate::expr::{Expr, Operator};
use crate::input::{Frame, Names, Reading};
use crate::rows::Shared;

#[derive(Default)]
pub struct Offset {
    /// Each term is listed once, and there are none if the formula has no offset.
    terms: Vec<Expr>,
}

impl Offset {
    /// Adds the term that has these arguments. As in R, a repeated term counts once.
    pub(super) fn add(&mut self, arguments: Vec<Expr>) -> Result<()> {
        let Ok([term]) = <[Expr; 1]>::try_from(arguments) else {
            return Err(Error::usage(
                "offset() takes one expression",
                "write it as offset(log(exposure))",
            ));
        };
        if !self.terms.contains(&term) {
            self.terms.push(term);
        }
        Ok(())
    }

    /// Refuses a further feature set whose offset differs, since all candidates share one data set.
    pub(super) fn require_same(&self, other: &Self) -> Result<()> {
        if self.terms.len() == other.terms.len()
            && other.terms.iter().all(|term| self.terms.contains(term))
        {
            return Ok(());
        }
        Err(Error::usage(
            "-x and --alt have different offsets",
            "write the same offset() in each, or compare them in separate runs",
        ))
    }

    pub(super) fn sum(&self) -> Option<Expr> {
        let add = |sum, term| Expr::Binary(Operator::Add, Box::new(sum), Box::new(term));
        self.terms.iter().cloned().reduce(add)
    }

    /// Lists the columns that the offset reads. They are never imputed.
    pub(super) fn columns(&self, names: &Names) -> Result<Vec<(usize, Reading)>> {
        self.sum()
            .map_or(Ok(Vec::new()), |sum| columns_of(&sum, names))
    }

    /// Computes the offset of each row. The rows must have all of its columns.
    pub(super) fn values(&self, frame: &mut Frame) -> Result<Option<Shared<f64>>> {
        let Some(sum) = self.sum() else {
            return Ok(None);
        };
        finite_values(&sum, frame)
            .map(Some)
            .map_err(|error| error.within("in the offset"))
    }
}

/// Refuses an offset inside a product of terms.
pub(super) fn refuse_in_product(factors: [&Expr; 2]) -> Result<()> {
    let mut has_offset = false;
    for factor in factors {
        factor.walk(&mut |part| {
            has_offset |= matches!(part, Expr::Call(name, _) if name == "offset")
        });
    }
    if has_offset {
        return Err(Error::usage(
            "offset() cannot be part of an interaction",
            "add it as a term of its own, with +",
        ));
    }
    Ok(())
}
