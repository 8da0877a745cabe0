//! A statistic is an arithmetic expression of aggregates.

use super::aggregate::{Aggregate, Kind};
use super::columns::StatisticColumns;
use super::moments::Moment;
use super::order::{Positional, ranks};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::expr::{Expr, Function, Operator, parse, split_name};
use crate::input::Names;
use crate::linalg::vector::mean_and_sd;
use crate::rows::Rows;

/// A quantile is moved by this share of its size to see which way the statistic follows.
const RELATIVE_STEP: f64 = 1e-6;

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
        Self::new(
            name.into(),
            if names.contains(body) {
                Expr::Name(body.trim().into())
            } else {
                parse(body, names)?
            },
        )
    }

    pub fn mean_of(column: &str) -> Result<Self> {
        Self::new(
            format!("mean({column})"),
            Expr::Call("mean".into(), vec![Expr::Name(column.into())]),
        )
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
        Ok(Self {
            name,
            expr,
            aggregates,
            root,
        })
    }

    /// Computes the statistic from its definition. An undefined value is NaN or infinite.
    pub fn of(&self, columns: &StatisticColumns) -> Result<f64> {
        let values: Vec<f64> = self
            .aggregates
            .iter()
            .map(|aggregate| columns.aggregate(aggregate))
            .collect::<Result<_>>()?;
        Ok(self.combine(|index| values[index]))
    }

    pub(super) fn combine(&self, aggregate: impl Fn(usize) -> f64) -> f64 {
        fn value(node: &Node, aggregate: &impl Fn(usize) -> f64) -> f64 {
            match node {
                Node::Number(number) => *number,
                Node::Aggregate(index) => aggregate(*index),
                Node::Unary(function, inner) => function.apply(value(inner, aggregate)),
                Node::Binary(operator, left, right) => {
                    operator.apply(value(left, aggregate), value(right, aggregate))
                }
            }
        }
        value(&self.root, &aggregate)
    }

    /// The per-row expressions that are the same in every resample.
    pub fn arguments(&self) -> impl Iterator<Item = &Expr> {
        self.aggregates
            .iter()
            .filter(|aggregate| !aggregate.is_nested())
            .flat_map(|aggregate| &aggregate.arguments)
    }

    pub fn is_lone(&self) -> bool {
        matches!(self.root, Node::Aggregate(_))
    }

    /// Returns the argument and the probability, if the statistic is a single quantile.
    pub fn lone_quantile(&self) -> Option<(&Expr, f64)> {
        match &self.aggregates[..] {
            [
                only @ Aggregate {
                    kind: Kind::Positional(Positional::Quantile(share)),
                    arguments,
                },
            ] if self.is_lone() && !only.is_nested() => Some((&arguments[0], *share)),
            _ => None,
        }
    }

    /// Returns the label and the score of each `auc()` whose arguments are the same in every resample.
    pub fn areas(&self) -> impl Iterator<Item = [&Expr; 2]> {
        let areas = self
            .aggregates
            .iter()
            .filter(|aggregate| aggregate.kind == Kind::Auc && !aggregate.is_nested());
        areas.map(|aggregate| [&aggregate.arguments[0], &aggregate.arguments[1]])
    }

    pub fn counts_groups(&self) -> bool {
        self.aggregates
            .iter()
            .any(|aggregate| aggregate.kind == Kind::Groups)
    }

    /// Writes a lone correlation or covariance as the sum of the products of two series. The first depends on the column
    /// with these spellings alone, and the second not at all.
    pub fn as_sum_of_products(
        &self,
        spellings: &[&str],
        columns: &StatisticColumns,
    ) -> Result<Option<[Vec<f64>; 2]>> {
        let aggregate @ Aggregate { kind, arguments } = &self.aggregates[0];
        let is_product = matches!(
            kind,
            Kind::Moment(Moment::Correlation | Moment::Covariance) | Kind::Spearman
        );
        if !self.is_lone() || !is_product || aggregate.is_nested() {
            return Ok(None);
        }
        let names_all = |side: usize, wanted: bool| {
            arguments[side]
                .names()
                .iter()
                .all(|name| spellings.contains(name) == wanted)
        };
        let Some(moving) = (0..2).find(|&side| names_all(side, true) && names_all(1 - side, false))
        else {
            return Ok(None);
        };
        let factor = |side: usize| {
            let values = columns.values(&arguments[side])?;
            let values = if *kind == Kind::Spearman {
                ranks(&values)
            } else {
                values.to_vec()
            };
            let (mean, sd) = mean_and_sd(&values);
            let unit = if *kind == Kind::Moment(Moment::Covariance) {
                1.0
            } else {
                sd
            };
            let divisor = unit * (values.len() as f64 - 1.0).sqrt();
            Ok::<_, Error>(
                values
                    .iter()
                    .map(|value| (value - mean) / divisor)
                    .collect(),
            )
        };
        Ok(Some([factor(moving)?, factor(1 - moving)?]))
    }

    pub fn is_one_mean(&self) -> bool {
        self.is_lone() && self.aggregates[0].kind == Kind::Moment(Moment::Mean)
    }

    /// Whether the statistic is arithmetic on sums, counts and moments alone.
    pub fn is_of_moments(&self) -> bool {
        let is_simple = |kind: Kind| matches!(kind, Kind::Moment(_) | Kind::Count | Kind::Groups);
        self.aggregates
            .iter()
            .all(|aggregate| !aggregate.is_nested() && is_simple(aggregate.kind))
    }

    /// Whether the statistic has a function of two columns, such as a correlation.
    pub fn is_bivariate(&self) -> bool {
        self.aggregates
            .iter()
            .any(|aggregate| aggregate.arguments.len() > 1)
    }

    /// Returns the expressions whose means or sums the statistic takes, if it uses nothing else but counts.
    pub fn summed_arguments(&self) -> Option<Vec<&Expr>> {
        let mut summed = Vec::new();
        for aggregate in &self.aggregates {
            match aggregate.kind {
                Kind::Moment(Moment::Mean | Moment::Sum) if !aggregate.is_nested() => {
                    index_or_insert(&mut summed, &aggregate.arguments[0]);
                }
                Kind::Count | Kind::Groups => {}
                _ => return None,
            }
        }
        Some(summed)
    }

    /// Evaluates the statistic as if its [`Self::summed_arguments`] had these means, on this many rows and groups.
    pub fn at_means(&self, means: &[f64], rows: f64, groups: f64) -> f64 {
        let arguments = self.summed_arguments().unwrap_or_default();
        self.combine(|index| {
            let aggregate = &self.aggregates[index];
            let position = arguments
                .iter()
                .position(|&argument| aggregate.arguments.first() == Some(argument));
            match (aggregate.kind, position) {
                (Kind::Moment(Moment::Mean), Some(position)) => means[position],
                (_, Some(position)) => means[position] * rows,
                (Kind::Groups, None) => groups,
                (_, None) => rows,
            }
        })
    }

    /// Returns the statistics that this one divides by, except for plain counts.
    pub fn denominators(&self) -> Vec<Self> {
        fn collect<'a>(expr: &'a Expr, denominators: &mut Vec<&'a Expr>) {
            match expr {
                Expr::Unary(_, inner) => collect(inner, denominators),
                Expr::Binary(operator, left, right) => {
                    match operator {
                        Operator::Divide => denominators.push(right),
                        Operator::Power if right.constant().is_some_and(|power| power < 0.0) => {
                            denominators.push(left)
                        }
                        _ => {}
                    }
                    collect(left, denominators);
                    collect(right, denominators);
                }
                _ => {}
            }
        }
        let mut denominators = Vec::new();
        collect(&self.expr, &mut denominators);
        let statistics = denominators
            .into_iter()
            .filter_map(|expr| Self::new(expr.to_string(), expr.clone()).ok());
        statistics
            .filter(|statistic| !statistic.expr.names().is_empty())
            .collect()
    }

    /// Whether the statistic's true value is unbounded below, and above, given only these rows. That is so if it has
    /// a quantile whose true value lies beyond all those rows with a chance above `tail`.
    pub fn open_ends(
        &self,
        columns: &StatisticColumns,
        rows: Rows,
        tail: f64,
    ) -> Result<[bool; 2]> {
        let mut moves = Vec::new();
        for (index, aggregate) in self.aggregates.iter().enumerate() {
            if let Kind::Positional(Positional::Quantile(share)) = aggregate.kind {
                let beyond = [(1.0 - share, -1.0), (share, 1.0)].into_iter();
                let likely = beyond.filter(|(inside, _)| inside.powf(rows.len() as f64) > tail);
                moves.extend(likely.map(|(_, direction)| (index, direction)));
            }
        }
        let mut open = [false; 2];
        if moves.is_empty() {
            return Ok(open);
        }
        let columns = columns.take(rows, rows.len());
        let values: Vec<f64> = self
            .aggregates
            .iter()
            .map(|aggregate| columns.aggregate(aggregate))
            .collect::<Result<_>>()?;
        for (moved, direction) in moves {
            let step = direction
                * RELATIVE_STEP
                * if values[moved] == 0.0 {
                    1.0
                } else {
                    values[moved].abs()
                };
            let change = self.combine(|index| values[index] + step * f64::from(index == moved))
                - self.combine(|index| values[index]);
            open = [open[0] || change < 0.0, open[1] || change > 0.0];
        }
        Ok(open)
    }

    /// Returns the range of a variance, an SD, a correlation or a proportion. Any other statistic is taken as
    /// unbounded.
    pub fn range(&self, columns: &StatisticColumns) -> Result<(f64, f64)> {
        let Aggregate { kind, arguments } = &self.aggregates[0];
        Ok(match Some(kind).filter(|_| self.is_lone()) {
            Some(Kind::Moment(Moment::Variance | Moment::Sd)) => (0.0, f64::INFINITY),
            Some(Kind::Auc) => (0.0, 1.0),
            Some(Kind::Moment(Moment::Correlation) | Kind::Spearman) => (-1.0, 1.0),
            Some(Kind::Moment(Moment::Mean))
                if columns
                    .values(&arguments[0])?
                    .iter()
                    .all(|&value| value == 0.0 || value == 1.0) =>
            {
                (0.0, 1.0)
            }
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        })
    }

    /// Whether the statistic takes a quantile, for which the jackknife's standard error is unsound.
    pub fn has_quantile(&self) -> bool {
        self.aggregates.iter().any(|aggregate| {
            matches!(
                aggregate.kind,
                Kind::Positional(Positional::Quantile(_) | Positional::Iqr | Positional::Mad)
            )
        })
    }

    /// Whether the statistic takes a minimum or a maximum.
    pub fn has_extreme(&self) -> bool {
        let is_extreme =
            |kind: Kind| matches!(kind, Kind::Positional(Positional::Quantile(0.0 | 1.0)));
        self.aggregates
            .iter()
            .any(|aggregate| is_extreme(aggregate.kind))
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
        Expr::Binary(operator, left, right) => Node::Binary(
            *operator,
            compile(left, aggregates)?.into(),
            compile(right, aggregates)?.into(),
        ),
        Expr::Call(name, arguments) => {
            let aggregate = Aggregate::parse(name, arguments)?;
            Node::Aggregate(index_or_insert(aggregates, aggregate))
        }
    })
}

/// Returns the index of `item` in `items`, to which it is appended if it is new.
pub(super) fn index_or_insert<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items
        .iter()
        .position(|other| *other == item)
        .unwrap_or_else(|| {
            items.push(item);
            items.len() - 1
        })
}
