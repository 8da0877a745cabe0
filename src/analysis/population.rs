//! Draws data from a known population, column by column. A column may depend on earlier ones.

use rand::RngExt;
use rand_distr::{Exp1, Poisson, StandardNormal};

use super::Context;
use crate::diagnostics::{Diagnostics, Warning, counted, listed, nearest, quoted};
use crate::error::{Error, Result};
use crate::expr::{Expr, NamedColumns, evaluate, parse, split_name};
use crate::input::Names;
use crate::linalg::vector::mean_and_sd;
use crate::random::{Purpose, Stream, derive_seed, stream};
use crate::rows::{Rows, Shared, finite};
use crate::statistic::{Statistic, StatisticColumns};
use crate::{limits, parallel};

/// Rows are drawn in blocks of this size, each from a separate random stream.
const BLOCK_ROWS: usize = 1 << 15;
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Distribution {
    Uniform,
    Normal,
    Exponential,
    Lognormal,
    Poisson,
    Bernoulli,
}

/// Lists each distribution with its name, its written form, and the condition on its parameters.
const DISTRIBUTIONS: [(&str, Distribution, &str, &str); 6] = [
    (
        "uniform",
        Distribution::Uniform,
        "uniform(a,b)",
        "a at most b",
    ),
    (
        "normal",
        Distribution::Normal,
        "normal(m,s)",
        "s at least 0",
    ),
    (
        "exponential",
        Distribution::Exponential,
        "exponential(rate)",
        "a rate above 0",
    ),
    (
        "lognormal",
        Distribution::Lognormal,
        "lognormal(m,s)",
        "s at least 0",
    ),
    (
        "poisson",
        Distribution::Poisson,
        "poisson(m)",
        "m at least 0",
    ),
    (
        "bernoulli",
        Distribution::Bernoulli,
        "bernoulli(p)",
        "p from 0 to 1",
    ),
];

impl Distribution {
    /// Draws one value, or NaN if the parameters are out of range. A distribution with one parameter ignores `b`.
    #[inline]
    pub fn draw(self, a: f64, b: f64, stream: &mut Stream) -> f64 {
        match self {
            Self::Uniform if a <= b => a + (b - a) * stream.random::<f64>(),
            Self::Normal if b >= 0.0 => a + b * stream.sample::<f64, _>(StandardNormal),
            Self::Lognormal if b >= 0.0 => (a + b * stream.sample::<f64, _>(StandardNormal)).exp(),
            Self::Exponential if a > 0.0 => stream.sample::<f64, _>(Exp1) / a,
            Self::Poisson if a == 0.0 => 0.0,
            Self::Poisson => Poisson::new(a).map_or(f64::NAN, |poisson| stream.sample(poisson)),
            Self::Bernoulli if (0.0..=1.0).contains(&a) => f64::from(stream.random::<f64>() < a),
            _ => f64::NAN,
        }
    }
}

#[derive(Clone)]
struct Draw {
    /// The distribution's index in [`DISTRIBUTIONS`], or None for a plain expression.
    distribution: Option<usize>,
    parameters: Vec<Expr>,
}

/// A statistic's value on each of many drawn data sets, with the mean and the SD of those that are defined.
pub struct SamplingDistribution {
    pub statistic: String,
    pub values: Vec<f64>,
    pub mean: f64,
    pub se: f64,
    pub failed: usize,
}

pub struct Population {
    pub names: Names,
    draws: Vec<Draw>,
    /// Drawn rows that fail this condition are dropped.
    condition: Option<Expr>,
}

impl Population {
    pub fn parse(texts: &[String], condition: Option<&str>) -> Result<Self> {
        let (mut names, mut bodies) = (Vec::new(), Vec::new());
        for text in texts {
            let (name, body) = split_name(text).ok_or_else(|| {
                Error::usage(
                    format!("--draw {} names no column", quoted(text)),
                    "write it as x=normal(0,1)",
                )
            })?;
            let new = numbered(name, limits::COLUMNS - names.len())?;
            bodies.push((body, new.len()));
            names.extend(new);
        }
        let mut seen = foldhash::HashSet::default();
        if let Some(repeated) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::usage(
                format!("the column {} is drawn twice", quoted(repeated)),
                "give each its own name",
            ));
        }
        let names = Names::new(names.clone());
        let mut draws = Vec::new();
        for (body, copies) in bodies {
            draws.extend(std::iter::repeat_n(Draw::of(parse(body, &names)?)?, copies));
        }
        Ok(Self {
            condition: condition.map(|text| parse(text, &names)).transpose()?,
            names,
            draws,
        })
    }

    pub fn require_room(&self, rows: usize) -> Result<()> {
        limits::require_memory(
            2.0 * rows as f64 * self.draws.len() as f64,
            &format!("drawing {}", counted(rows, "row")),
            "lower -n",
        )
    }

    /// Draws a data set. The same seed always gives the same data.
    pub fn draw(&self, rows: usize, seed: u64) -> Result<NamedColumns<'_>> {
        let blocks: Vec<_> = parallel::blocks(rows, BLOCK_ROWS).collect();
        let mut parts = parallel::try_map(blocks.len(), |block| {
            self.draw_block(
                blocks[block].len(),
                &mut stream(seed, Purpose::Population, block),
            )
        })?;
        let height = parts.iter().map(|part| part.height).sum();
        if height == 0 {
            return Err(Error::data(
                "no row of a drawn data set satisfies --where",
                "loosen the condition, or raise -n",
            ));
        }
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let whole = |column: usize| {
            parts
                .iter()
                .map(|part| &part.values[column][..])
                .collect::<Vec<_>>()
                .concat()
                .into()
        };
        Ok(NamedColumns {
            names: &self.names,
            values: parallel::map(self.draws.len(), whole),
            height,
        })
    }

    fn draw_block(&self, rows: usize, stream: &mut Stream) -> Result<NamedColumns<'_>> {
        let mut columns = NamedColumns {
            names: &self.names,
            values: Vec::new(),
            height: rows,
        };
        for (draw, name) in self.draws.iter().zip(self.names.all()) {
            let parameters: Vec<Shared<f64>> = draw
                .parameters
                .iter()
                .map(|parameter| evaluate(parameter, &mut columns))
                .collect::<Result<_>>()?;
            let (first, last) = (&parameters[0], &parameters[parameters.len() - 1]);
            let known = draw.distribution.map(|index| DISTRIBUTIONS[index]);
            let values: Shared<f64> = known.map_or_else(
                || first.clone(),
                |(_, distribution, ..)| {
                    first
                        .iter()
                        .zip(last.iter())
                        .map(|(&a, &b)| distribution.draw(a, b, stream))
                        .collect()
                },
            );
            if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                let given = listed(
                    parameters
                        .iter()
                        .map(|parameter| crate::diagnostics::rounded(parameter[row], 6)),
                );
                let remedy = known.map_or("change the expression".into(), |(_, _, form, need)| {
                    format!("{form} needs {need}, and was given {given}")
                });
                return Err(Error::data(
                    format!(
                        "the column {} gets a value that is not a finite number",
                        quoted(name)
                    ),
                    remedy,
                ));
            }
            columns.values.push(values);
        }
        if let Some(condition) = &self.condition {
            let kept: Vec<u32> = (0..)
                .zip(evaluate(condition, &mut columns)?.iter())
                .filter(|(_, value)| value.abs() > 0.0)
                .map(|(row, _)| row)
                .collect();
            for values in &mut columns.values {
                *values = Rows::List(&kept).gather(values).into();
            }
            columns.height = kept.len();
        }
        Ok(columns)
    }

    /// Computes each statistic on each of `replicates` drawn data sets.
    pub fn sampling_distributions(
        &self,
        statistics: &[Statistic],
        rows: usize,
        replicates: usize,
        context: Context,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<SamplingDistribution>> {
        context.progress.expect(replicates);
        let of_replicate = |replicate: usize| {
            let columns = StatisticColumns::read(
                statistics,
                &mut self.draw(
                    rows,
                    derive_seed(context.seed, Purpose::Replicate, replicate),
                )?,
            )?;
            context.progress.advance(1);
            statistics
                .iter()
                .map(|statistic| statistic.of(&columns))
                .collect::<Result<Vec<f64>>>()
        };
        let mut values = vec![Vec::with_capacity(replicates); statistics.len()];
        let keep = |batch: Vec<Vec<f64>>| {
            for replicate in batch {
                for (values, value) in values.iter_mut().zip(replicate) {
                    values.push(value);
                }
            }
        };
        parallel::stream(
            replicates,
            (20_000 / rows).clamp(1, 64),
            |batch| batch.map(of_replicate).collect(),
            keep,
        )?;
        let summarise = |(statistic, values): (&Statistic, Vec<f64>)| {
            let defined = finite(&values);
            let ((mean, se), failed) = (mean_and_sd(&defined), replicates - defined.len());
            let statistic = statistic.name.clone();
            if failed > 0 {
                diagnostics.warn(Warning::UndefinedOnDraws {
                    statistic: statistic.clone(),
                    failed,
                    data_sets: replicates,
                });
            }
            SamplingDistribution {
                statistic,
                values,
                mean,
                se,
                failed,
            }
        };
        Ok(statistics.iter().zip(values).map(summarise).collect())
    }
}

impl Draw {
    fn of(expr: Expr) -> Result<Self> {
        let names = DISTRIBUTIONS.map(|known| known.0);
        let mut inner = None;
        match &expr {
            Expr::Call(name, parameters) if name != "I" => {
                let remedy = || {
                    nearest(name, names).map_or_else(
                        || format!("choose among {}", listed(names)),
                        |near| format!("did you mean {near}()?"),
                    )
                };
                let index = names
                    .iter()
                    .position(|known| known == name)
                    .ok_or_else(|| {
                        Error::usage(
                            format!("there is no distribution {}", quoted(name)),
                            remedy(),
                        )
                    })?;
                let form = DISTRIBUTIONS[index].2;
                if parameters.len() != form.split(',').count() {
                    return Err(Error::usage(
                        format!(
                            "{} has {}",
                            quoted(&expr.to_string()),
                            counted(parameters.len(), "parameter")
                        ),
                        format!("write it as {form}"),
                    ));
                }
                return Ok(Self {
                    distribution: Some(index),
                    parameters: parameters.clone(),
                });
            }
            _ => expr.walk(&mut |part| {
                inner = inner.or(Some(part).filter(
                    |part| matches!(part, Expr::Call(name, _) if names.contains(&name.as_str())),
                ))
            }),
        }
        match inner {
            Some(inner) => Err(Error::usage(
                format!("{} stands inside an expression", quoted(&inner.to_string())),
                "draw it as a column of its own, or write y=normal(2*x,1)",
            )),
            None => Ok(Self {
                distribution: None,
                parameters: vec![expr],
            }),
        }
    }
}

/// Expands a range such as `x1..x5` into its names. Any other name is returned as it is.
fn numbered(name: &str, most: usize) -> Result<Vec<String>> {
    let Some((first, last)) = name.split_once("..") else {
        return Ok(vec![name.into()]);
    };
    let stem = first.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = |name: &str| {
        name.strip_prefix(stem)
            .unwrap_or(name)
            .parse::<usize>()
            .ok()
    };
    match (number(first), number(last)) {
        (Some(first), Some(last)) if first <= last && last - first < most => Ok((first..=last)
            .map(|number| format!("{stem}{number}"))
            .collect()),
        _ => Err(Error::usage(
            format!(
                "{} is not a range of at most {} columns",
                quoted(name),
                limits::COLUMNS
            ),
            "write it as x1..x20",
        )),
    }
}
