//! How a variable is computed from a file's columns, so that a test file gets the same treatment as the learning one.

use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::expr::{Expr, Operator, evaluate};
use crate::input::{Column, Frame, Names, Reading};
use crate::rows::Shared;

use super::dataset::Values;

#[derive(Debug, Clone, PartialEq)]
pub enum Definition {
    /// A column, as numbers or levels by its cells.
    Column(String),
    /// A column as levels, whatever its cells.
    Factor(String),
    Computed(Expr),
}

impl Definition {
    pub fn of(expr: Expr) -> Result<Self> {
        match expr {
            Expr::Name(name) => Ok(Self::Column(name)),
            Expr::Call(function, arguments) if function == "factor" => match &arguments[..] {
                [Expr::Name(name)] => Ok(Self::Factor(name.clone())),
                _ => Err(Error::usage(
                    "factor() takes one column's name",
                    "write it as factor(name)",
                )),
            },
            computed => Ok(Self::Computed(computed)),
        }
    }

    /// The same definition, with a lone column spelled as in the header.
    pub fn respelled(self, names: &Names) -> Result<Self> {
        let spelling = |name: String| names.find(&name).map(|column| names.all()[column].clone());
        Ok(match self {
            Self::Column(name) => Self::Column(spelling(name)?),
            Self::Factor(name) => Self::Factor(spelling(name)?),
            computed => computed,
        })
    }

    pub fn name(&self) -> String {
        match self {
            Self::Column(name) | Self::Factor(name) => name.clone(),
            Self::Computed(expr) => expr.to_string(),
        }
    }

    pub fn columns(&self, names: &Names) -> Result<Vec<(usize, Reading)>> {
        match self {
            Self::Column(name) => Ok(vec![(names.find(name)?, Reading::Typed)]),
            Self::Factor(name) => Ok(vec![(names.find(name)?, Reading::Text)]),
            Self::Computed(expr) => columns_of(expr, names),
        }
    }

    pub fn values(&self, frame: &mut Frame) -> Result<Values> {
        match self {
            Self::Column(name) => {
                let column = frame.names().find(name)?;
                Ok(match frame.column(column, Reading::Typed)? {
                    Column::Levels(factor) if !frame.holds_dates(&factor) => Values::Levels(factor),
                    _ => Values::Numbers(frame.numbers(column)?),
                })
            }
            Self::Factor(name) => frame.factor(frame.names().find(name)?).map(Values::Levels),
            Self::Computed(expr) => finite_values(expr, frame).map(Values::Numbers),
        }
    }
}

/// The columns that an expression reads.
pub fn columns_of(expr: &Expr, names: &Names) -> Result<Vec<(usize, Reading)>> {
    let mut bare = None;
    expr.walk(&mut |part| {
        if let Expr::Binary(Operator::Equal | Operator::Unequal, _, right) = part
            && let Expr::Name(word) = &**right
        {
            bare = bare.or(Some(word).filter(|word| !names.contains(word)));
        }
    });
    if let Some(word) = bare {
        return Err(Error::data(
            format!("there is no column {}", quoted(word)),
            format!(
                "if it is a value, put it in quotes, as in \"name == {}\"",
                quoted(word)
            ),
        ));
    }
    expr.names()
        .into_iter()
        .map(|name| Ok((names.find(name)?, Reading::Typed)))
        .collect()
}

/// An expression's values. They are missing where a cell is, and anywhere else they must be finite.
pub fn finite_values(expr: &Expr, frame: &mut Frame) -> Result<Shared<f64>> {
    let values = evaluate(expr, frame)?;
    if matches!(expr, Expr::Name(_)) || values.iter().all(|value| value.is_finite()) {
        return Ok(values);
    }
    let mut undefined: Vec<bool> = values.iter().map(|value| !value.is_finite()).collect();
    for (column, reading) in columns_of(expr, frame.names())? {
        undefined
            .iter_mut()
            .zip(frame.present(column, reading)?)
            .for_each(|(undefined, present)| *undefined &= present);
    }
    match undefined.iter().position(|&undefined| undefined) {
        None => Ok(values),
        Some(row) => Err(Error::data(
            format!(
                "line {}: {} is not a finite number",
                frame.line(row),
                quoted(&expr.to_string())
            ),
            "change the expression, or leave such rows out with --where",
        )),
    }
}
