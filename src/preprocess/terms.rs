//! Expands terms into the columns of a design: powers, splines, products and indicators.

use foldhash::HashSet;

use crate::data::{Term, Transform, Values, Variable, multiply, require_few};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Power {
        variable: usize,
        power: usize,
    },
    Level {
        variable: usize,
        level: u32,
    },
    /// This is one basis function of a natural spline, counted from 0.
    Spline {
        variable: usize,
        df: usize,
        function: usize,
    },
}

impl Part {
    pub fn variable(self) -> usize {
        let (Self::Power { variable, .. }
        | Self::Level { variable, .. }
        | Self::Spline { variable, .. }) = self;
        variable
    }
}

/// One column of a design: a product of powers, splines and indicators. The empty product is the intercept.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Monomial(pub(super) Vec<Part>);

impl Monomial {
    pub fn name(&self, variables: &[Variable]) -> String {
        let name = |part: &Part| match (*part, &variables[part.variable()]) {
            (
                Part::Level { level, .. },
                Variable {
                    name,
                    values: Values::Levels(factor),
                    ..
                },
            ) => {
                format!("{name}={}", factor.levels[level as usize])
            }
            (
                Part::Power {
                    power: power @ 2.., ..
                },
                Variable { name, .. },
            ) => format!("{name}^{power}"),
            (Part::Spline { df, function, .. }, Variable { name, .. }) => {
                format!("{}{}", Transform::Spline { df }.name(name), function + 1)
            }
            (_, Variable { name, .. }) => name.to_string(),
        };
        self.0.iter().map(name).collect::<Vec<_>>().join(":")
    }

    /// Returns the categorical variable, if the column is just the indicator of one of its levels.
    pub fn category(&self) -> Option<usize> {
        match self.0[..] {
            [Part::Level { variable, .. }] => Some(variable),
            _ => None,
        }
    }

    /// Returns the variable and the level of the column's first indicator.
    pub(super) fn first_level(&self) -> Option<(usize, u32)> {
        self.0.iter().find_map(|part| match *part {
            Part::Level { variable, level } => Some((variable, level)),
            _ => None,
        })
    }

    /// Returns the column with every level set to the first. Columns that differ only in their levels share no row.
    pub fn without_levels(&self) -> Self {
        let first = |&part: &Part| match part {
            Part::Level { variable, .. } => Part::Level { variable, level: 0 },
            other => other,
        };
        Self(self.0.iter().map(first).collect())
    }

    pub fn has_indicator(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Level { .. }))
    }

    pub fn has_spline(&self) -> bool {
        self.0
            .iter()
            .any(|part| matches!(part, Part::Spline { .. }))
    }

    /// The variables that some columns use, in ascending order.
    pub fn variables(columns: &[Self]) -> Vec<usize> {
        let mut variables: Vec<usize> = columns
            .iter()
            .flat_map(|column| &column.0)
            .map(|part| part.variable())
            .collect();
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    /// Returns the column with the power of part `index` lowered by one, which removes any part but a higher power.
    pub(super) fn lowered(&self, index: usize) -> Self {
        let mut parts = self.0.clone();
        match &mut parts[index] {
            Part::Power { power, .. } if *power > 1 => *power -= 1,
            _ => drop(parts.remove(index)),
        }
        Self(parts)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Expansion {
    pub degree: usize,
    pub interactions: bool,
    /// Whether every level gets an indicator, so that there is no baseline.
    pub all_levels: bool,
}

/// Returns the columns, lowest degree first, and the number of columns that each degree from 0 uses.
pub fn expand(
    terms: &[Term],
    variables: &[Variable],
    expansion: Expansion,
) -> Result<(Vec<Monomial>, Vec<usize>)> {
    require_numeric_splines(terms, variables)?;
    let levels = |variable: usize| match &variables[variable].values {
        Values::Levels(factor) => Some(factor.levels.len()),
        Values::Numbers(_) => None,
    };
    // An indicator is its own square.
    let flattened = |term: Term| {
        term.into_iter()
            .map(|(variable, transform)| {
                (
                    variable,
                    if levels(variable).is_some() {
                        Transform::Power(1)
                    } else {
                        transform
                    },
                )
            })
            .collect::<Term>()
    };
    let mut seen: HashSet<Term> = HashSet::from_iter([Term::new()]);
    let (mut columns, mut sizes) = (Vec::new(), vec![0]);
    // Each product is paired with the index of the last term that went into it.
    let mut previous = vec![(Term::new(), 0)];
    for degree in 1..=expansion.degree {
        let mut current = Vec::new();
        for (product, last) in &previous {
            let partners = if expansion.interactions || degree == 1 {
                *last..terms.len()
            } else {
                *last..last + 1
            };
            require_few(current.len() + partners.len())?;
            current.extend(partners.map(|partner| {
                (
                    flattened(multiply(product, &terms[partner], |a, b| a + b)),
                    partner,
                )
            }));
        }
        let new: Vec<&Term> = current
            .iter()
            .map(|(term, _)| term)
            .filter(|&term| seen.insert(term.clone()))
            .collect();
        for term in new {
            append_columns(term, &seen, levels, expansion, &mut columns)?;
        }
        sizes.push(columns.len());
        previous = current;
    }
    Ok((columns, sizes))
}

fn require_numeric_splines(terms: &[Term], variables: &[Variable]) -> Result<()> {
    for &(variable, transform) in terms.iter().flatten() {
        let Variable { name, values, .. } = &variables[variable];
        if let (Transform::Spline { .. }, Values::Levels(_)) = (transform, values) {
            return Err(Error::data(
                format!(
                    "spline() needs numbers, and {} is categorical",
                    quoted(name)
                ),
                "name it in -x without spline()",
            ));
        }
    }
    Ok(())
}

/// Appends the columns of one term, with one for each combination of its factors' levels.
/// `levels` gives a factor's number of levels, and `seen` holds the terms of the model so far.
fn append_columns(
    term: &Term,
    seen: &HashSet<Term>,
    levels: impl Fn(usize) -> Option<usize>,
    expansion: Expansion,
    columns: &mut Vec<Monomial>,
) -> Result<()> {
    let mut products = vec![Vec::new()];
    for (index, &(variable, transform)) in term.iter().enumerate() {
        let parts: Vec<Part> = match (levels(variable), transform) {
            (None, Transform::Power(power)) => vec![Part::Power { variable, power }],
            (None, Transform::Spline { df }) => (0..df)
                .map(|function| Part::Spline {
                    variable,
                    df,
                    function,
                })
                .collect(),
            (Some(count), _) => {
                // As in R, the baseline is left out only if the rest of the term is there to stand for it.
                let rest = [&term[..index], &term[index + 1..]].concat();
                let first = u32::from(!expansion.all_levels && seen.contains(&rest));
                (first..count as u32)
                    .map(|level| Part::Level { variable, level })
                    .collect()
            }
        };
        require_few(columns.len() + products.len() * parts.len())?;
        products = products
            .iter()
            .flat_map(|product| {
                parts
                    .iter()
                    .map(move |&part| [&product[..], &[part]].concat())
            })
            .collect();
    }
    columns.extend(products.into_iter().map(Monomial));
    Ok(())
}
