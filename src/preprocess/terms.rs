//! Expands terms into the columns of a design: powers, products and indicators.

use foldhash::HashSet;

use crate::data::{Term, Values, Variable, multiply, require_few};
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Power { variable: usize, power: usize },
    Level { variable: usize, level: u32 },
}

impl Part {
    pub fn variable(self) -> usize {
        let (Self::Power { variable, .. } | Self::Level { variable, .. }) = self;
        variable
    }
}

/// One column of a design: a product of powers and indicators. The empty product is the intercept.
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
            (_, Variable { name, .. }) => name.to_string(),
        };
        self.0.iter().map(name).collect::<Vec<_>>().join(":")
    }

    pub fn has_indicator(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Level { .. }))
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

    /// Returns the column with the power of part `index` lowered by one, which removes an indicator or a first power.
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
    let levels = |variable: usize| match &variables[variable].values {
        Values::Levels(factor) => Some(factor.levels.len()),
        Values::Numbers(_) => None,
    };
    // An indicator is its own square.
    let flattened = |term: Term| {
        term.into_iter()
            .map(|(variable, power)| (variable, if levels(variable).is_some() { 1 } else { power }))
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
    for (index, &(variable, power)) in term.iter().enumerate() {
        let parts: Vec<Part> = match levels(variable) {
            None => vec![Part::Power { variable, power }],
            Some(count) => {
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
