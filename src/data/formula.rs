//! Reads `-x` as the right side of an R formula.

use foldhash::HashMap;

use super::forecast::expand_range;
use super::offset::{Offset, refuse_in_product};
use super::variables::Definition;
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::expr::{Expr, Operator, parse_item};
use crate::input::Names;
use crate::limits;
use crate::rows::distinct;

/// A column's name is recognised in a list if its commas cut it into at most this many pieces.
const MOST_NAME_PIECES: usize = 20;

/// A term is a product of variables, held as (variable index, transform) pairs in ascending order of index.
pub type Term = Vec<(usize, Transform)>;

/// The transform says how a variable enters a term.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Transform {
    Power(usize),
    Spline { df: usize },
}

impl Transform {
    /// Writes the transformed variable as a user would.
    pub fn name(self, variable: &str) -> String {
        match self {
            Self::Power(1) => variable.into(),
            Self::Power(power) => format!("{variable}^{power}"),
            Self::Spline { df } => format!("spline({variable}, {df})"),
        }
    }
}

/// The variables that one or more feature sets use.
#[derive(Default)]
pub struct Formula {
    pub definitions: Vec<Definition>,
    /// The offset holds the `offset()` terms that were parsed since it was last taken.
    pub(super) offset: Offset,
    indices: HashMap<(String, bool), usize>,
}

impl Formula {
    /// Registers a variable if it is new, and returns the term that consists of it alone.
    pub fn variable(&mut self, definition: Definition) -> Term {
        let key = (
            definition.name(),
            matches!(definition, Definition::Factor(_)),
        );
        let index = *self.indices.entry(key).or_insert_with(|| {
            self.definitions.push(definition);
            self.definitions.len() - 1
        });
        vec![(index, Transform::Power(1))]
    }

    /// Parses the values of `-x` into distinct terms.
    pub fn terms(&mut self, values: &[String], names: &Names) -> Result<Vec<Term>> {
        let mut terms = Vec::new();
        for item in values.iter().flat_map(|value| items(value, names)) {
            terms.extend(self.terms_of(parse_item(item, names)?, names)?);
            require_few(terms.len())?;
        }
        Ok(distinct(terms))
    }

    fn terms_of(&mut self, expr: Expr, names: &Names) -> Result<Vec<Term>> {
        if let Some(lags) = expand_range(&expr)? {
            let lags = lags.into_iter().map(Definition::Lagged);
            return Ok(lags.map(|lag| self.variable(lag)).collect());
        }
        let shown = |expr: &Expr| quoted(&expr.to_string());
        match expr {
            Expr::Number(1.0) => Ok(Vec::new()),
            Expr::Call(function, arguments) if function == "offset" => {
                self.offset.add(arguments).map(|()| Vec::new())
            }
            Expr::Binary(
                operator @ (Operator::Add | Operator::Multiply | Operator::Interact),
                left,
                right,
            ) if left.constant().or(right.constant()).is_none() => {
                if operator != Operator::Add {
                    refuse_in_product([&left, &right])?;
                }
                let (left, right) = (self.terms_of(*left, names)?, self.terms_of(*right, names)?);
                let mut terms = if operator == Operator::Interact {
                    Vec::new()
                } else {
                    [&left[..], &right[..]].concat()
                };
                if operator != Operator::Add {
                    require_few(left.len() * right.len())?;
                    terms.extend(
                        left.iter()
                            .flat_map(|a| right.iter().map(|b| multiply(a, b, usize::max))),
                    );
                }
                Ok(distinct(terms))
            }
            Expr::Binary(Operator::Power, base, power)
                if !matches!(*base, Expr::Binary(..)) && whole_power(&power).is_some() =>
            {
                let powers = self.powers(*base, &power, names)?;
                Ok(powers
                    .last()
                    .cloned()
                    .map_or_else(Vec::new, |term| vec![term]))
            }
            Expr::Call(function, arguments) if function == "poly" => match &arguments[..] {
                [base, degree] => self.powers(base.clone(), degree, names),
                _ => Err(Error::usage(
                    "poly() takes a column and a degree",
                    "write it as poly(x, 3)",
                )),
            },
            Expr::Call(function, arguments) if function == "spline" => {
                Ok(vec![self.spline(&arguments, names)?])
            }
            Expr::Binary(Operator::Power, base, _)
                if matches!(*base, Expr::Binary(Operator::Add, ..)) =>
            {
                Err(Error::usage(
                    format!("-x cannot raise {} to a power", shown(&base)),
                    "write interactions as a*b, pass --degree with --interactions, or put arithmetic inside I()",
                ))
            }
            Expr::Binary(Operator::Add | Operator::Subtract, left, right)
                if left.constant() == Some(0.0) || matches!(right.constant(), Some(0.0 | 1.0)) =>
            {
                Err(Error::usage(
                    "-x cannot add or remove the intercept, which every model has",
                    "drop the constant, or put arithmetic inside I()",
                ))
            }
            Expr::Binary(operator, ..)
                if operator.precedence() > Operator::COMPARISON_PRECEDENCE =>
            {
                Err(Error::usage(
                    format!("{} is arithmetic, but -x reads as a formula", shown(&expr)),
                    format!("write I({expr}), or leave a column out with --exclude"),
                ))
            }
            _ if expr.names().is_empty() => Err(Error::usage(
                format!("the feature {} uses no column", shown(&expr)),
                "name a column, in `backticks` if it looks like a number",
            )),
            _ => Ok(vec![self.variable(Definition::of(expr)?.respelled(names)?)]),
        }
    }

    fn powers(&mut self, base: Expr, degree: &Expr, names: &Names) -> Result<Vec<Term>> {
        let degree = whole_power(degree).ok_or_else(|| {
            Error::usage(
                format!("{} is not a degree", quoted(&degree.to_string())),
                format!("give a whole number from 1 to {}", limits::DEGREE),
            )
        })?;
        let variable = self.variable(Definition::of(base)?.respelled(names)?)[0].0;
        Ok((1..=degree)
            .map(|power| vec![(variable, Transform::Power(power))])
            .collect())
    }

    fn spline(&mut self, arguments: &[Expr], names: &Names) -> Result<Term> {
        let (base, df) = match arguments {
            [base, df] if !base.names().is_empty() => (base.clone(), spline_df(df)?),
            _ => {
                return Err(Error::usage(
                    "spline() takes a column and its degrees of freedom",
                    "write it as spline(x, 4)",
                ));
            }
        };
        let variable = self.variable(Definition::of(base)?.respelled(names)?)[0].0;
        Ok(vec![(variable, Transform::Spline { df })])
    }
}

/// Reads a spline's degrees of freedom, which may be written as `4` or as `df = 4`.
fn spline_df(expr: &Expr) -> Result<usize> {
    let value = match expr {
        Expr::Binary(Operator::Equal, name, value) if name.to_string() == "df" => value,
        _ => expr,
    };
    value
        .constant()
        .filter(|df| df.fract() == 0.0 && (1.0..=limits::SPLINE_DF as f64).contains(df))
        .map(|df| df as usize)
        .ok_or_else(|| {
            Error::usage(
                format!(
                    "spline() cannot have {} degrees of freedom",
                    quoted(&value.to_string())
                ),
                format!("give a whole number from 1 to {}", limits::SPLINE_DF),
            )
        })
}

fn whole_power(expr: &Expr) -> Option<usize> {
    expr.constant()
        .filter(|power| power.fract() == 0.0 && (1.0..=limits::DEGREE as f64).contains(power))
        .map(|power| power as usize)
}

/// The product of two terms. `combine` gives the power of a variable that is in both. A spline that is in both
/// is kept once.
pub fn multiply(a: &Term, b: &Term, combine: fn(usize, usize) -> usize) -> Term {
    let mut product = a.clone();
    let key = |&(variable, transform): &(usize, Transform)| match transform {
        Transform::Power(_) => (variable, None),
        Transform::Spline { df } => (variable, Some(df)),
    };
    for part in b {
        match product.binary_search_by_key(&key(part), key) {
            Ok(at) => {
                if let (Transform::Power(power), Transform::Power(other)) =
                    (&mut product[at].1, part.1)
                {
                    *power = combine(*power, other);
                }
            }
            Err(at) => product.insert(at, *part),
        }
    }
    product
}

pub fn require_few(features: usize) -> Result<()> {
    if features <= limits::FEATURES {
        return Ok(());
    }
    Err(Error::usage(
        format!(
            "the features expand to more than the limit of {} columns",
            limits::FEATURES
        ),
        "lower --degree, drop --interactions, or name fewer features with -x",
    ))
}

/// Cuts a list at its commas, but not inside brackets, quotes or a column's name.
pub fn items<'a>(mut list: &'a str, names: &Names) -> Vec<&'a str> {
    let mut items = Vec::new();
    while !list.trim().is_empty() {
        let ends = list
            .match_indices(',')
            .map(|(at, _)| at)
            .chain([list.len()]);
        let named = ends
            .take(MOST_NAME_PIECES)
            .filter(|&end| names.contains(&list[..end]))
            .last();
        let end = named.unwrap_or_else(|| first_top_level_comma(list));
        items.push(&list[..end]);
        list = list.get(end + 1..).unwrap_or("");
    }
    items
}

fn first_top_level_comma(list: &str) -> usize {
    let (mut depth, mut quote) = (0, None);
    for (at, c) in list.char_indices() {
        match (c, quote) {
            (_, Some(open)) => quote = (c != open).then_some(open),
            ('`' | '\'' | '"', None) => quote = Some(c),
            ('(', None) => depth += 1,
            (')', None) => depth -= 1,
            (',', None) if depth <= 0 => return at,
            _ => {}
        }
    }
    list.len()
}
