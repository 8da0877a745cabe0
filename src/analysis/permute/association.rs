//! Tests whether one column is related to others, by shuffling it.

use std::ops::Range;

use super::null::{Sequence, least_variance, values_of};
use super::{Experiment, Hypothesis, Settings};
use crate::analysis::Context;
use crate::analysis::complete_cases::CompleteCases;
use crate::data::Keys;

use crate::error::Result;
use crate::linalg::vector::{dot, mean, sum_pairs, vectorised};
use crate::resample::Arrangements;
use crate::rows::{Rows, ascending_union, first_of_each, joint_ranks};
use crate::statistic::{Measured, Statistic, StatisticColumns, Studentized, Weighted};

/// Tests each statistic against the values that it takes when one column is shuffled. `column` lists the spellings of its name.
pub fn association(
    cases: &[CompleteCases],
    column: &[&str],
    keys: &Keys,
    settings: Settings,
    context: Context,
) -> Result<Experiment> {
    let rows = ascending_union(
        &cases
            .iter()
            .map(|cases| cases.rows.clone())
            .collect::<Vec<_>>(),
    );
    // A column may be read in several ways, such as `arm == 'a'` and `arm == 'b'`. Rows alike in all share a label.
    let readings: Vec<Vec<f64>> = cases
        .iter()
        .flat_map(|cases| cases.columns.readings_of(column))
        .map(|values| Rows::List(&rows).gather(values))
        .collect();
    let labels = joint_ranks(&readings);
    let arrangements = Arrangements::new(&labels, &keys.take(Rows::List(&rows)))?;
    let shuffler = Shuffler {
        column,
        source_of_label: Rows::List(&first_of_each(&labels)).gather(&rows),
        arrangements: &arrangements,
        rows: &rows,
    };
    let mut measurers: Vec<Box<dyn Measurer>> = Vec::new();
    let mut hypotheses = Vec::new();
    for cases in cases {
        for (statistic, &position) in cases.statistics.iter().zip(&cases.positions) {
            measurers.push(match shuffler.product(statistic, cases)? {
                Some(product) => Box::new(product),
                None => Box::new(shuffler.plain(statistic, cases)),
            });
            hypotheses.push((statistic, position, cases.rows.len()));
        }
    }
    let sequence = Sequence::new(&arrangements, measurers.len(), settings, context)?;
    let of_arrangement = |number: usize| {
        let labels = sequence.labels(number);
        measurers
            .iter()
            .map(|measurer| measurer.measure(&labels))
            .collect()
    };
    let series = sequence.measure(1, |numbers| numbers.map(of_arrangement).collect())?;
    let hypothesis =
        |((statistic, position, rows), series): ((&Statistic, usize, usize), Vec<Measured>)| {
            Hypothesis {
                position,
                statistic: statistic.name.clone(),
                group: None,
                rows,
                values: values_of(&series),
                scores: sequence.scores(&series, least_variance(statistic), settings.alternative),
            }
        };
    Ok(Experiment {
        is_exact: sequence.is_exact,
        restriction: sequence.arrangements.restriction,
        hypotheses: hypotheses.into_iter().zip(series).map(hypothesis).collect(),
    })
}

/// Computes one statistic, given the label of each unit.
trait Measurer: Sync {
    fn measure(&self, labels: &[u32]) -> Result<Measured>;
}

struct Shuffler<'a> {
    column: &'a [&'a str],
    arrangements: &'a Arrangements,
    /// These rows are complete for some statistic, and take part in the shuffles.
    rows: &'a [u32],
    /// Each label stands for the column's value in this row.
    source_of_label: Vec<u32>,
}

impl Shuffler<'_> {
    fn plain<'a>(&'a self, statistic: &'a Statistic, cases: &'a CompleteCases) -> Plain<'a> {
        let mut unit_of_row = Vec::new();
        for (row, &unit) in self.rows.iter().zip(&self.arrangements.unit_of_row) {
            if cases.rows.get(unit_of_row.len()) == Some(row) {
                unit_of_row.push(unit);
            }
        }
        Plain {
            shuffler: self,
            statistic,
            whole: &cases.columns,
            own: cases
                .columns
                .take(Rows::List(&cases.rows), self.arrangements.units()),
            unit_of_row,
        }
    }

    /// Prepares the shortcut for a lone correlation or covariance of the shuffled column with others, if rows move singly.
    fn product(&self, statistic: &Statistic, cases: &CompleteCases) -> Result<Option<Product>> {
        let Arrangements {
            observed,
            unit_of_row,
            blocks,
            ..
        } = self.arrangements;
        if !self.arrangements.has_single_rows() || cases.rows.len() < self.rows.len() {
            return Ok(None);
        }
        let in_order = Rows::List(&first_of_each(unit_of_row)).gather(self.rows);
        let columns = cases.columns.take(Rows::List(&in_order), in_order.len());
        let Some([moving, fixed]) = statistic.as_sum_of_products(self.column, &columns)? else {
            return Ok(None);
        };
        let block_means = |values: &[f64]| -> Vec<f64> {
            let repeated = |block: &Range<usize>| vec![mean(&values[block.clone()]); block.len()];
            blocks.iter().flat_map(repeated).collect()
        };
        let (moving_means, fixed_means) = (block_means(&moving), block_means(&fixed));
        let centred = |values: &[f64], means: &[f64]| -> Vec<f64> {
            values
                .iter()
                .zip(means)
                .map(|(value, mean)| value - mean)
                .collect()
        };
        let (within, fixed) = (
            centred(&moving, &moving_means),
            centred(&fixed, &fixed_means),
        );
        Ok(Some(Product {
            of_label: Rows::List(&first_of_each(observed)).gather(&moving),
            squares: dot(&within, &within) * dot(&fixed, &fixed),
            fixed,
            between_blocks: dot(&moving_means, &fixed_means),
            moving_means,
        }))
    }
}

/// Computes a statistic from its definition, on a shuffled copy of the column.
struct Plain<'a> {
    shuffler: &'a Shuffler<'a>,
    statistic: &'a Statistic,
    whole: &'a StatisticColumns,
    own: StatisticColumns,
    unit_of_row: Vec<u32>,
}

impl Measurer for Plain<'_> {
    fn measure(&self, labels: &[u32]) -> Result<Measured> {
        let Shuffler {
            column,
            source_of_label,
            ..
        } = self.shuffler;
        let source = |&unit: &u32| source_of_label[labels[unit as usize] as usize];
        let sources: Vec<u32> = self.unit_of_row.iter().map(source).collect();
        let shuffled = self
            .own
            .with_column_from(column, self.whole, Rows::List(&sources));
        if !self.statistic.is_of_moments() {
            return Ok(Measured {
                value: self.statistic.of(&shuffled)?,
                variance: f64::NAN,
            });
        }
        let weighted = Weighted::new(
            std::slice::from_ref(self.statistic),
            shuffled,
            Some(self.unit_of_row.clone().into()),
        )?;
        Ok(Studentized::new(weighted, &[]).of(&[&vec![1; labels.len()]])[0][0])
    }
}

/// The statistic is a sum over the rows of a fixed number times a shuffled one. Its variance is the sum of those
/// products' squares (DiCiccio and Romano 2017), after centring both within each block. It is multiplied by 1 − r⁴,
/// which makes a perfect correlation the most extreme and leaves weak ones alone.
struct Product {
    of_label: Vec<f64>,
    moving_means: Vec<f64>,
    fixed: Vec<f64>,
    /// This part of the sum is the same in every arrangement.
    between_blocks: f64,
    /// This is the product of the two centred columns' sums of squares.
    squares: f64,
}

impl Measurer for Product {
    fn measure(&self, labels: &[u32]) -> Result<Measured> {
        let mut moving = Rows::List(labels).gather(&self.of_label);
        Ok(vectorised(
            #[inline(always)]
            || {
                for (value, mean) in moving.iter_mut().zip(&self.moving_means) {
                    *value -= mean;
                }
                let sum = dot(&moving, &self.fixed);
                let factor = 1.0 - (sum * sum / self.squares).powi(2);
                Measured {
                    value: self.between_blocks + sum,
                    variance: factor * sum_pairs(&moving, &self.fixed, |a, b| (a * b).powi(2)),
                }
            },
        ))
    }
}
