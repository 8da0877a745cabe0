//! Encodes a design without its zeros, and multiplies by it without building its indicators.

use foldhash::HashMap;

use super::{Columns, Encoder, KnownLevels};
use crate::data::{Dataset, Values};
use crate::linalg::sparse::{Column, SparseMatrix};
use crate::linalg::vector::vectorised;
use crate::linalg::{self, Matrix, view, weighted};
use crate::preprocess::coding::{Coding, Indicators};
use crate::preprocess::terms::{Monomial, Part};
use crate::rows::{NO_LEVEL, Rows, distinct, median, members};

/// A sparse design has at least this many columns.
const SPARSE_WIDTH: usize = 150;
/// In a sparse design, fewer than one entry in this many is not zero.
const SPARSE_RATIO: f64 = 6.0;
/// A numeric column is stored as sparse if at most one value in this many differs from its usual one.
const SPARSE_COLUMN_RATIO: usize = 4;
/// A numeric column's zeros are counted in a sample of about this many rows.
const SAMPLED_ROWS: usize = 200;
/// With this many indicators or more, predictions look their weights up.
const LOOKED_UP_INDICATORS: usize = 16;

/// Says whether there are many columns, nearly all of which are indicators or their products.
pub fn has_many_levels(columns: &[Monomial]) -> bool {
    is_sparse_with(columns, |_| 1.0)
}

/// Says whether there are many columns, nearly all of whose entries are zero.
pub fn is_sparse(data: &Dataset, columns: &[Monomial]) -> bool {
    let share_not_zero = |part: &Part| match (part, &data.variables[part.variable()].values) {
        (Part::Power { .. }, Values::Numbers(values)) => {
            let sample = values.iter().step_by(values.len() / SAMPLED_ROWS + 1);
            sample.clone().filter(|&&value| value != 0.0).count() as f64 / sample.len() as f64
        }
        _ => 1.0,
    };
    is_sparse_with(columns, |column| {
        column.0.iter().map(share_not_zero).fold(1.0, f64::min)
    })
}

fn is_sparse_with(columns: &[Monomial], share_not_zero: impl Fn(&Monomial) -> f64) -> bool {
    let entries = |term: &Monomial| {
        if term.has_indicator() {
            1.0
        } else {
            share_not_zero(term)
        }
    };
    let terms = || distinct(columns.iter().map(Monomial::without_levels));
    columns.len() >= SPARSE_WIDTH
        && SPARSE_RATIO * terms().iter().map(entries).sum::<f64>() < columns.len() as f64
}

/// Holds the encoded columns less their origins, and last a column of ones.
pub struct SparseDesign {
    pub matrix: SparseMatrix,
    /// A dense column's origin is its mean, and a sparse one's is its usual value.
    pub origins: Vec<f64>,
}

/// Sorts the columns into plain indicators, whose weights can be looked up, and the others.
pub(super) struct Lookups {
    /// Each categorical variable has the position of each level's indicator, if that is a column.
    factors: Vec<(usize, Vec<Option<usize>>)>,
    others: Vec<usize>,
}

impl Lookups {
    /// Returns `None` if there are too few indicators to gain by it.
    pub(super) fn new(monomials: &[Monomial]) -> Option<Self> {
        let mut lookups = Self {
            factors: Vec::new(),
            others: Vec::new(),
        };
        for (position, monomial) in monomials.iter().enumerate() {
            let [Part::Level { variable, level }] = monomial.0[..] else {
                lookups.others.push(position);
                continue;
            };
            let known = lookups
                .factors
                .iter()
                .rposition(|(known, _)| *known == variable);
            let index = known.unwrap_or_else(|| {
                lookups.factors.push((variable, Vec::new()));
                lookups.factors.len() - 1
            });
            let positions = &mut lookups.factors[index].1;
            positions.resize(positions.len().max(level as usize + 1), None);
            positions[level as usize] = Some(position);
        }
        (monomials.len() - lookups.others.len() >= LOOKED_UP_INDICATORS).then_some(lookups)
    }
}

impl Encoder {
    /// Encodes rows that the encoder learned from, which must not be rotated. Time is linear in the entries stored, and
    /// in those of the numeric columns.
    pub fn sparse_design(&self, data: &Dataset, rows: Rows) -> SparseDesign {
        let weights = data.weights_of(rows);
        let mut rows_by_level: HashMap<usize, Vec<Vec<u32>>> = HashMap::default();
        let (mut columns, mut origins) = (Vec::new(), Vec::new());
        for monomial in self.monomials() {
            let Some((variable, level)) = monomial.first_level() else {
                let (column, origin) = numeric_column(
                    self.columns.values_of(monomial, data, rows),
                    weights.as_deref(),
                );
                columns.push(column);
                origins.push(origin);
                continue;
            };
            let coding = self.columns.indicators(variable);
            let by_level = rows_by_level.entry(variable).or_insert_with(|| {
                members(
                    &self.columns.known_levels(variable, data, rows),
                    coding.shares.len(),
                )
            });
            let positions = by_level[level as usize].clone();
            columns.push(if monomial.category().is_some() {
                Column::Indicator {
                    rows: positions,
                    value: f64::from(coding.has_column(level)),
                }
            } else {
                let own: Vec<u32> = positions
                    .iter()
                    .map(|&position| rows.get(position as usize) as u32)
                    .collect();
                let values = self.columns.values_of(monomial, data, Rows::List(&own));
                let (positions, values) = positions
                    .into_iter()
                    .zip(values)
                    .filter(|&(_, value)| value != 0.0)
                    .unzip();
                Column::sparse(positions, values)
            });
            origins.push(0.0);
        }
        columns.push(Column::Dense(vec![1.0; rows.len()]));
        SparseDesign {
            matrix: SparseMatrix::new(rows.len(), columns),
            origins,
        }
    }
}

fn numeric_column(mut values: Vec<f64>, weights: Option<&[f64]>) -> (Column, f64) {
    let usual = median(
        &mut values
            .iter()
            .copied()
            .step_by(values.len() / 16 + 1)
            .collect::<Vec<_>>(),
    );
    let unusual = values.iter().filter(|&&value| value != usual).count();
    if SPARSE_COLUMN_RATIO * unusual <= values.len() {
        let entries = (0..).zip(values).filter(|&(_, value)| value != usual);
        let (rows, values) = entries.map(|(row, value)| (row, value - usual)).unzip();
        return (Column::sparse(rows, values), usual);
    }
    let mean = weighted::mean(&values, weights);
    for value in &mut values {
        *value -= mean;
    }
    (Column::Dense(values), mean)
}

impl Columns {
    /// Computes one column from its own steps, without the help of its parent.
    fn values_of(&self, monomial: &Monomial, data: &Dataset, rows: Rows) -> Vec<f64> {
        let mut values = vec![0.0; rows.len()];
        vectorised(
            #[inline(always)]
            || {
                self.fill_column(
                    monomial,
                    None,
                    data,
                    rows,
                    &mut values,
                    &mut KnownLevels::default(),
                )
            },
        );
        values
    }

    fn indicators(&self, variable: usize) -> &Indicators {
        match &self.codings[&variable] {
            Coding::Indicators(coding) => coding,
            Coding::Steps(_) => unreachable!("a variable with levels is coded by indicators"),
        }
    }

    /// Returns each row's level after imputation, or [`NO_LEVEL`] for a level that the training rows lack.
    fn known_levels(&self, variable: usize, data: &Dataset, rows: Rows) -> Vec<u32> {
        let (coding, Values::Levels(factor)) =
            (self.indicators(variable), &data.variables[variable].values)
        else {
            unreachable!("a variable has one type in every data set");
        };
        rows.iter()
            .map(|row| coding.known(factor.codes[row]))
            .collect()
    }

    /// Multiplies the design by `weights`, adding each row's weights of its levels directly.
    pub(super) fn times_by_lookup(
        &self,
        lookups: &Lookups,
        data: &Dataset,
        rows: Rows,
        weights: &Matrix,
    ) -> Matrix {
        let others = lookups
            .others
            .iter()
            .flat_map(|&position| self.values_of(&self.monomials[position], data, rows));
        let mut product = linalg::product(
            linalg::view_of(
                &others.collect::<Vec<_>>(),
                rows.len(),
                lookups.others.len(),
            ),
            view(&weights.select_rows(&lookups.others)),
        );
        for (variable, positions) in &lookups.factors {
            let (coding, codes) = (
                self.indicators(*variable),
                self.known_levels(*variable, data, rows),
            );
            let position_of = |level: u32| {
                positions
                    .get(level as usize)
                    .copied()
                    .flatten()
                    .filter(|_| coding.has_column(level))
            };
            let (mut seen, mut unseen) = (Vec::with_capacity(codes.len()), Vec::new());
            for (row, &code) in codes.iter().enumerate() {
                match position_of(code) {
                    Some(position) => seen.push((row, position)),
                    None if code == NO_LEVEL => unseen.push(row),
                    None => {}
                }
            }
            for (index, sums) in linalg::columns_mut(&mut product).enumerate() {
                let weights = linalg::column(weights, index);
                for &(row, position) in &seen {
                    sums[row] += weights[position];
                }
                if !unseen.is_empty() {
                    let effects = (0..)
                        .zip(&coding.shares)
                        .filter_map(|(level, share)| Some(share * weights[position_of(level)?]));
                    let mean_effect: f64 = effects.sum();
                    for &row in &unseen {
                        sums[row] += mean_effect;
                    }
                }
            }
        }
        product
    }
}
