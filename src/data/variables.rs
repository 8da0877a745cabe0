//! Defines variables from a file's columns, so that a test file is treated as the training file was.

use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::expr::{DatePart, Expr, Operator, evaluate};
use crate::input::{Column, Frame, Names, Reading};
use crate::rows::{Factor, NO_LEVEL, Shared};

use super::dataset::Values;
use super::forecast::{has_lag, is_past, outside_features};

#[derive(Debug, Clone, PartialEq)]
pub enum Definition {
    /// The column is read as numbers or as levels, according to its cells.
    Column(String),
    /// The column is read as levels, whatever its cells hold.
    Factor(String),
    Computed(Expr),
    /// The expression holds `lag()` or `diff()`, so its values come from other rows.
    Lagged(Expr),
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
            lagged if has_lag(&lagged) => Ok(Self::Lagged(lagged)),
            computed => Ok(Self::Computed(computed)),
        }
    }

    /// Returns the definition with a plain column's name spelled as it is in the header.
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
            Self::Computed(expr) | Self::Lagged(expr) => expr.to_string(),
        }
    }

    /// Tells whether the variable is made of earlier rows alone.
    pub fn is_past(&self) -> bool {
        matches!(self, Self::Lagged(expr) if is_past(expr))
    }

    /// Lists the columns that a row must have. A lagged variable is checked by its values instead.
    pub fn columns(&self, names: &Names) -> Result<Vec<(usize, Reading)>> {
        match self {
            Self::Column(name) => Ok(vec![(names.find(name)?, Reading::Typed)]),
            Self::Factor(name) => Ok(vec![(names.find(name)?, Reading::Text)]),
            Self::Computed(expr) => columns_of(expr, names),
            Self::Lagged(_) => Ok(Vec::new()),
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
            Self::Computed(expr) => {
                let values = finite_values(expr, frame)?;
                Ok(match DatePart::levels_of(expr) {
                    Some(levels) => Values::Levels(numbered_levels(&values, levels)),
                    None => Values::Numbers(values),
                })
            }
            Self::Lagged(expr) => Err(outside_features(expr)),
        }
    }
}

/// Makes a factor of values that count the levels from 1.
fn numbered_levels(values: &[f64], levels: &[&str]) -> Factor {
    let code = |&value: &f64| {
        if value.is_nan() {
            NO_LEVEL
        } else {
            value as u32 - 1
        }
    };
    Factor {
        codes: values.iter().map(code).collect(),
        levels: levels.iter().map(|&level| level.to_owned()).collect(),
    }
    .without_unused_levels()
}

/// Lists the columns that an expression reads.
pub fn columns_of(expr: &Expr, names: &Names) -> Result<Vec<(usize, Reading)>> {
    let mut unknown_word = None;
    expr.walk(&mut |part| {
        if let Expr::Binary(Operator::Equal | Operator::Unequal, _, right) = part
            && let Expr::Name(word) = &**right
        {
            unknown_word = unknown_word.or(Some(word).filter(|word| !names.contains(word)));
        }
    });
    if let Some(word) = unknown_word {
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

/// Evaluates an expression. A value may be missing where a cell is missing, and must be finite elsewhere.
pub fn finite_values(expr: &Expr, frame: &mut Frame) -> Result<Shared<f64>> {
    let values = evaluate(expr, frame)?;
    if matches!(expr, Expr::Name(_)) || values.iter().all(|value| value.is_finite()) {
        return Ok(values);
    }
    let mut undefined: Vec<bool> = values.iter().map(|value| !value.is_finite()).collect();
    for (column, reading) in columns_of(expr, frame.names())? {
        for (undefined, present) in undefined.iter_mut().zip(frame.present(column, reading)?) {
            *undefined &= present;
        }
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
