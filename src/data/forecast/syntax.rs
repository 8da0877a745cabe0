//! Reads `lag()` and `diff()`, and refuses those that would see what a forecast cannot.

use crate::data::{Definition, KeyColumns};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::expr::{Expr, Operator};
use crate::input::{Names, Reading};
use crate::limits;

/// A call that looks back in time.
pub(super) enum Shift<'a> {
    Lag(&'a Expr, usize),
    Diff(&'a Expr),
}

impl<'a> Shift<'a> {
    /// Reads the expression as such a call, or returns `None` if it is anything else.
    pub(super) fn of(expr: &'a Expr) -> Result<Option<Self>> {
        let Expr::Call(function, arguments) = expr else {
            return Ok(None);
        };
        match (function.as_str(), &arguments[..]) {
            ("lag", [inner]) => Ok(Some(Self::Lag(inner, 1))),
            ("lag", [_, steps]) if range_of(steps).is_some() => Err(Error::usage(
                format!(
                    "the range in {} is inside another expression",
                    quoted(&expr.to_string())
                ),
                "make it a term of its own, as in lag(log(y), 1..7)",
            )),
            ("lag", [inner, steps]) => {
                let steps = whole_steps(steps.constant().unwrap_or(f64::NAN), expr)?;
                Ok(Some(Self::Lag(inner, steps)))
            }
            ("diff", [inner]) => Ok(Some(Self::Diff(inner))),
            ("lag", _) => Err(Error::usage(
                "lag() takes a column and a number of steps",
                "write it as lag(y, 1) or lag(y, 1..7)",
            )),
            ("diff", _) => Err(Error::usage(
                "diff() takes one column",
                "write it as diff(x), or for more steps as I(x - lag(x, 7))",
            )),
            _ => Ok(None),
        }
    }
}

fn whole_steps(steps: f64, call: &Expr) -> Result<usize> {
    let call = quoted(&call.to_string());
    if steps <= 0.0 {
        return Err(Error::usage(
            format!("{call} would see the present or the future"),
            "give a lag of 1 or more",
        ));
    }
    if steps.fract() != 0.0 || steps > limits::LAG as f64 {
        return Err(Error::usage(
            format!(
                "{call} needs a whole number of steps from 1 to {}",
                limits::LAG
            ),
            "write it as lag(y, 1) or lag(y, 1..7)",
        ));
    }
    Ok(steps as usize)
}

/// Reads the ends of `1..7`, which the parser takes for a name, or of R's `1:7`.
fn range_of(expr: &Expr) -> Option<(f64, f64)> {
    match expr {
        Expr::Name(word) => {
            let (first, last) = word.split_once("..")?;
            first.parse().ok().zip(last.parse().ok())
        }
        Expr::Binary(Operator::Interact, first, last) => first.constant().zip(last.constant()),
        _ => None,
    }
}

/// Turns `lag(c, 1..7)` into its single lags, or returns `None` for any other expression.
pub fn expand_range(expr: &Expr) -> Result<Option<Vec<Expr>>> {
    let Expr::Call(function, arguments) = expr else {
        return Ok(None);
    };
    let ("lag", [inner, steps]) = (function.as_str(), &arguments[..]) else {
        return Ok(None);
    };
    let Some((first, last)) = range_of(steps) else {
        return Ok(None);
    };
    let (first, last) = (whole_steps(first, expr)?, whole_steps(last, expr)?);
    let single = |steps: usize| {
        Expr::Call(
            "lag".into(),
            vec![inner.clone(), Expr::Number(steps as f64)],
        )
    };
    Ok(Some(
        (first.min(last)..=first.max(last)).map(single).collect(),
    ))
}

pub fn has_lag(expr: &Expr) -> bool {
    let mut has_lag = false;
    expr.walk(&mut |part| {
        has_lag |=
            matches!(part, Expr::Call(function, _) if function == "lag" || function == "diff");
    });
    has_lag
}

/// Makes the error for a lag in any option but the features.
pub fn outside_features(expr: &Expr) -> Error {
    Error::usage(
        format!(
            "{} looks back in time, which only a feature may do",
            quoted(&expr.to_string())
        ),
        "use lag() and diff() in -x, or add such a column to the file",
    )
}

/// Lists each use of a name, with the fewest steps back at which it is read.
fn uses(expr: &Expr, steps: usize) -> Result<Vec<(&str, usize)>> {
    Ok(match (Shift::of(expr)?, expr) {
        (Some(Shift::Lag(inner, more)), _) => uses(inner, steps + more)?,
        (Some(Shift::Diff(inner)), _) => uses(inner, steps)?,
        (None, Expr::Name(name)) => vec![(name.as_str(), steps)],
        (None, Expr::Unary(_, inner)) => uses(inner, steps)?,
        (None, Expr::Binary(_, left, right)) => [uses(left, steps)?, uses(right, steps)?].concat(),
        (None, Expr::Call(_, arguments)) => {
            let each = arguments.iter().map(|argument| uses(argument, steps));
            each.collect::<Result<Vec<_>>>()?.concat()
        }
        (None, Expr::Number(_) | Expr::Text(_)) => Vec::new(),
    })
}

/// Tells whether an expression reads earlier rows only.
pub fn is_past(expr: &Expr) -> bool {
    uses(expr, 0).is_ok_and(|uses| uses.iter().all(|&(_, steps)| steps > 0))
}

/// Refuses a lag without times, and one that reads the target before it is known. Returns the columns that lags read.
pub fn require_sound(
    features: &[Definition],
    target: &[(usize, Reading)],
    keys: &KeyColumns,
    names: &Names,
) -> Result<Vec<(usize, Reading)>> {
    let mut columns = Vec::new();
    for feature in features {
        let Definition::Lagged(expr) = feature else {
            continue;
        };
        let shown = quoted(&expr.to_string());
        let uses = uses(expr, 0)?
            .into_iter()
            .map(|(name, steps)| Ok((names.find(name)?, steps)));
        let uses: Vec<(usize, usize)> = uses.collect::<Result<_>>()?;
        if keys.time.is_none() {
            return Err(Error::usage(
                format!("{shown} needs the rows' order in time"),
                "name the column of times with --time",
            ));
        }
        // A target such as `after - before` may well have `before` as a feature.
        if !target.is_empty()
            && target
                .iter()
                .all(|&(column, _)| uses.contains(&(column, 0)))
        {
            return Err(Error::usage(
                format!("{shown} holds the target's present value, and would leak it"),
                format!(
                    "use earlier values only, as in lag(diff(y), {})",
                    keys.gap + 1
                ),
            ));
        }
        let is_target = |column: usize| target.iter().any(|&(other, _)| other == column);
        if uses
            .iter()
            .any(|&(column, steps)| is_target(column) && (1..=keys.gap).contains(&steps))
        {
            return Err(Error::usage(
                format!(
                    "{shown} reads the target inside --gap {}, where it is not yet known",
                    keys.gap
                ),
                format!("use lags of {} or more, or lower --gap", keys.gap + 1),
            ));
        }
        columns.extend(uses.iter().map(|&(column, _)| (column, Reading::Typed)));
    }
    Ok(crate::rows::distinct(columns))
}
