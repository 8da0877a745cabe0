//! A statistic: arithmetic on aggregates.

use super::aggregate::{Aggregate, Kind};
use super::moments::Moment;
use super::order::Positional;
use super::sheet::Sheet;
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::expr::{Expr, Function, Operator, parse, split_name};
use crate::input::Names;

#[derive(Debug, Clone)]
enum Node {
    Number(f64),
    Aggregate(usize),
    Unary(Function, Box<Node>),
    Binary(Operator, Box<Node>, Box<Node>),
}

#[derive(Debug, Clone)]
pub struct Statistic {
    pub name: String,
    pub expr: Expr,
    pub(super) aggregates: Vec<Aggregate>,
    root: Node,
}

impl Statistic {
    pub fn parse(text: &str, names: &Names) -> Result<Self> {
        let (name, body) = split_name(text).unwrap_or((text.trim(), text));
        Self::new(name.into(), if names.contains(body) { Expr::Name(body.trim().into()) } else { parse(body, names)? })
    }

    pub fn mean_of(column: &str) -> Result<Self> {
        Self::new(format!("mean({column})"), Expr::Call("mean".into(), vec![Expr::Name(column.into())]))
    }

    fn new(name: String, expr: Expr) -> Result<Self> {
        let mut aggregates = Vec::new();
        let root = compile(&expr, &mut aggregates)?;
        if aggregates.is_empty() {
            return Err(Error::usage(
                format!("the statistic {} uses no data", quoted(&name)),
                "write one such as mean(x)",
            ));
        }
        Ok(Self { name, expr, aggregates, root })
    }

    /// The definition. An undefined value is NaN or infinite.
    pub fn of(&self, sheet: &Sheet) -> Result<f64> {
        let values: Vec<f64> =
            self.aggregates.iter().map(|aggregate| sheet.aggregate(aggregate)).collect::<Result<_>>()?;
        Ok(self.combine(|index| values[index]))
    }

    pub(super) fn combine(&self, aggregate: impl Fn(usize) -> f64) -> f64 {
        fn value(node: &Node, aggregate: &impl Fn(usize) -> f64) -> f64 {
            match node {
                Node::Number(number) => *number,
                Node::Aggregate(index) => aggregate(*index),
                Node::Unary(function, inner) => function.apply(value(inner, aggregate)),
                Node::Binary(operator, left, right) => operator.apply(value(left, aggregate), value(right, aggregate)),
            }
        }
        value(&self.root, &aggregate)
    }

    /// The per-row expressions that are the same in every resample.
    pub fn arguments(&self) -> impl Iterator<Item = &Expr> {
        self.aggregates.iter().filter(|aggregate| !aggregate.is_nested()).flat_map(|aggregate| &aggregate.arguments)
    }

    pub(super) fn is_lone(&self) -> bool {
        matches!(self.root, Node::Aggregate(_))
    }

    /// The argument and the share, if it is one quantile and nothing else.
    pub fn lone_quantile(&self) -> Option<(&Expr, f64)> {
        match &self.aggregates[..] {
            [only @ Aggregate { kind: Kind::Positional(Positional::Quantile(share)), arguments }]
                if self.is_lone() && !only.is_nested() =>
            {
                Some((&arguments[0], *share))
            }
            _ => None,
        }
    }

    pub fn is_one_mean(&self) -> bool {
        self.is_lone() && self.aggregates[0].kind == Kind::Moment(Moment::Mean)
    }

    /// Whether it is arithmetic on means, sums, counts and variances alone.
    pub fn is_of_moments(&self) -> bool {
        let is_simple = |kind: Kind| {
            matches!(
                kind,
                Kind::Moment(Moment::Mean | Moment::Sum | Moment::Variance | Moment::Deviation)
                    | Kind::Count
                    | Kind::Groups
            )
        };
        self.aggregates.iter().all(|aggregate| !aggregate.is_nested() && is_simple(aggregate.kind))
    }

    /// The values that a spread, a correlation or a share can have; for the rest, all.
    pub fn range(&self, sheet: &Sheet) -> Result<(f64, f64)> {
        let Aggregate { kind, arguments } = &self.aggregates[0];
        Ok(match Some(kind).filter(|_| self.is_lone()) {
            Some(Kind::Moment(Moment::Variance | Moment::Deviation)) => (0.0, f64::INFINITY),
            Some(Kind::Moment(Moment::Correlation) | Kind::Spearman) => (-1.0, 1.0),
            Some(Kind::Moment(Moment::Mean))
                if sheet.values(&arguments[0])?.iter().all(|&value| value == 0.0 || value == 1.0) =>
            {
                (0.0, 1.0)
            }
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        })
    }

    /// Whether it takes a quantile, for which the jackknife's standard error is unsound.
    pub fn has_quantile(&self) -> bool {
        self.aggregates.iter().any(|aggregate| {
            matches!(aggregate.kind, Kind::Positional(Positional::Quantile(_) | Positional::Iqr | Positional::Mad))
        })
    }

    /// Whether it takes a minimum or a maximum.
    pub fn has_extreme(&self) -> bool {
        self.aggregates
            .iter()
            .any(|aggregate| matches!(aggregate.kind, Kind::Positional(Positional::Quantile(0.0 | 1.0))))
    }
}

fn compile(expr: &Expr, aggregates: &mut Vec<Aggregate>) -> Result<Node> {
    Ok(match expr {
        Expr::Number(value) => Node::Number(*value),
        Expr::Name(text) | Expr::Text(text) => {
            return Err(Error::usage(
                format!("{} stands outside any statistic", quoted(text)),
                "put it inside one, as in mean(x)",
            ));
        }
        Expr::Unary(function, inner) => Node::Unary(*function, compile(inner, aggregates)?.into()),
        Expr::Binary(operator, left, right) => {
            Node::Binary(*operator, compile(left, aggregates)?.into(), compile(right, aggregates)?.into())
        }
        Expr::Call(name, arguments) => {
            let aggregate = Aggregate::parse(name, arguments)?;
            Node::Aggregate(place_of(aggregates, aggregate))
        }
    })
}

/// Where `item` stands in `items`, to which it is added if it is new.
pub(super) fn place_of<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|other| *other == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
