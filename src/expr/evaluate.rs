//! Computes the per-row value of an expression, a whole column at a time.

use super::calendar::DatePart;
use super::syntax::{Expr, Function, Operator};
use crate::diagnostics::{Warning, nearest, quoted};
use crate::error::{Error, Result};
use crate::input::{Column, Frame, Names, Reading, folded};
use crate::rows::Shared;

/// An expression finds the values of its names here. A missing value is NaN.
pub trait Columns {
    fn height(&self) -> usize;

    fn numbers(&mut self, name: &str) -> Result<Shared<f64>>;

    /// Returns each row's value of `name operator 'text'`.
    fn compare(&mut self, name: &str, _: Operator, text: &str) -> Result<Shared<f64>> {
        Err(Error::usage(
            format!(
                "{} holds numbers, and is compared with the text {}",
                quoted(name),
                quoted(text)
            ),
            "compare it with a number",
        ))
    }

    /// Returns the value of a call that is not a per-row function.
    fn call(&mut self, name: &str, _: &[Expr]) -> Result<Shared<f64>> {
        Err(unknown_function(name))
    }
}

fn unknown_function(name: &str) -> Error {
    let functions = Function::NAMED.map(|(name, _)| name);
    let remedy = match name {
        "lag" | "diff" => "use it as a feature in -x, with --time".into(),
        _ => format!("the per-row functions are {}", functions.join(", ")),
    };
    Error::usage(
        format!("{} is not a per-row function", quoted(name)),
        remedy,
    )
}

pub fn evaluate(expr: &Expr, columns: &mut dyn Columns) -> Result<Shared<f64>> {
    Ok(match expr {
        Expr::Number(value) => vec![*value; columns.height()].into(),
        Expr::Name(name) => columns.numbers(name)?,
        Expr::Text(text) => {
            return Err(Error::usage(
                format!("the text {} is used as a number", quoted(text)),
                "compare it with a column, or put a column's name in `backticks`",
            ));
        }
        Expr::Unary(function, inner) => evaluate(inner, columns)?
            .iter()
            .map(|&value| function.apply(value))
            .collect(),
        Expr::Call(name, arguments) if name == "I" && arguments.len() == 1 => {
            evaluate(&arguments[0], columns)?
        }
        Expr::Call(name, arguments) => columns.call(name, arguments)?,
        Expr::Binary(operator, left, right) => {
            match (
                &**left,
                &**right,
                operator.precedence() == Operator::COMPARISON_PRECEDENCE,
            ) {
                (Expr::Name(name), Expr::Text(text), true) => {
                    columns.compare(name, *operator, text)?
                }
                (Expr::Text(text), Expr::Name(name), true) => {
                    columns.compare(name, mirrored(*operator), text)?
                }
                (_, &Expr::Number(b), _) => evaluate(left, columns)?
                    .iter()
                    .map(|&a| operator.apply(a, b))
                    .collect(),
                _ => {
                    let (left, right) = (evaluate(left, columns)?, evaluate(right, columns)?);
                    left.iter()
                        .zip(right.iter())
                        .map(|(&a, &b)| operator.apply(a, b))
                        .collect()
                }
            }
        }
    })
}

/// Returns the comparison that means the same with its operands swapped.
fn mirrored(operator: Operator) -> Operator {
    match operator {
        Operator::Less => Operator::Greater,
        Operator::Greater => Operator::Less,
        Operator::AtMost => Operator::AtLeast,
        Operator::AtLeast => Operator::AtMost,
        symmetric => symmetric,
    }
}

impl Columns for Frame {
    fn height(&self) -> usize {
        Frame::height(self)
    }

    fn numbers(&mut self, name: &str) -> Result<Shared<f64>> {
        Frame::numbers(self, self.names().find(name)?)
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Shared<f64>> {
        let part = DatePart::named(name).ok_or_else(|| unknown_function(name))?;
        part.values(name, arguments, self)
    }

    fn compare(&mut self, name: &str, operator: Operator, text: &str) -> Result<Shared<f64>> {
        let column = self.names().find(name)?;
        if !matches!(operator, Operator::Equal | Operator::Unequal) {
            let bound = crate::input::iso_days(text).ok_or_else(|| {
                Error::usage(
                    format!("{} has no order", quoted(text)),
                    "compare text with == or !=, and write a date as 2024-12-31",
                )
            })?;
            return Ok(self
                .dates(column)?
                .iter()
                .map(|&days| operator.apply(days, bound))
                .collect());
        }
        let factor = match self.peek(column, Reading::Typed) {
            Ok(Column::Levels(factor)) => factor,
            _ => self.factor(column)?,
        };
        let wanted = folded(text);
        let matches: Vec<bool> = factor
            .levels
            .iter()
            .map(|level| folded(level) == wanted)
            .collect();
        if !matches.contains(&true) {
            let nearest = nearest(text, factor.levels.iter().map(String::as_str)).map(String::from);
            self.diagnostics.warn(Warning::AbsentLevel {
                text: text.into(),
                column: name.into(),
                nearest,
            });
        }
        Ok(factor
            .codes
            .iter()
            .map(|&code| {
                matches
                    .get(code as usize)
                    .map_or(f64::NAN, |&same| operator.apply(f64::from(same), 1.0))
            })
            .collect())
    }
}

/// These columns of numbers were drawn rather than read.
pub struct NamedColumns<'a> {
    pub names: &'a Names,
    pub values: Vec<Shared<f64>>,
    pub height: usize,
}

impl Columns for NamedColumns<'_> {
    fn height(&self) -> usize {
        self.height
    }

    fn numbers(&mut self, name: &str) -> Result<Shared<f64>> {
        let drawn = self.values.get(self.names.find(name)?).cloned();
        drawn.ok_or_else(|| {
            Error::usage(
                format!("{} is used before it is drawn", quoted(name)),
                "put its --draw first",
            )
        })
    }
}
