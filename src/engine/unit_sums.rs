//! Losses summed over the independent units of the rows, which is all that their intervals need.

use xxhash_rust::xxh3::xxh3_64;

use crate::data::{Dataset, Keys};
use crate::linalg::vector::add_scaled;
use crate::resample::Units;
use crate::rows::{Rows, Shared};

/// If there are more units than this, they are pooled, so that memory does not grow with rows × candidates.
const MOST_UNITS: usize = 5000;
/// This many pools estimate a standard error to within 2%.
const POOLS: usize = 2048;

/// A row's unit is the row itself, its group, or its time. Many rows or groups are pooled at random, and many times
/// into stretches. The sums of such pools add up to the same total, and vary as that total does.
pub struct ScoringUnits {
    of_row: Vec<u32>,
    row_weights: Option<Shared<f64>>,
    pub count: usize,
}

impl ScoringUnits {
    pub fn new(data: &Dataset) -> Self {
        let (keys, rows) = (&data.keys, data.height());
        let units = Units::new(
            &Keys {
                strata: None,
                ..keys.clone()
            },
            rows,
        );
        let pool = |unit: usize| match keys.times {
            _ if units.count <= MOST_UNITS => unit as u32,
            Some(_) => (unit * POOLS / units.count) as u32,
            None => (xxh3_64(&(unit as u64).to_le_bytes()) % POOLS as u64) as u32,
        };
        Self {
            row_weights: data.weights.clone(),
            of_row: units.spread((0..units.count).map(pool).collect()),
            count: if units.count <= MOST_UNITS {
                units.count
            } else {
                POOLS
            },
        }
    }
}

/// Holds for each unit the total weight of its scored rows, and each series' weighted sum of their losses.
#[derive(Default, Clone)]
pub struct UnitSums {
    pub weights: Vec<f64>,
    pub series: Vec<Vec<f64>>,
    /// This holds each series' support times the total weight, so that it adds up over repeats. It may be empty.
    pub supports: Vec<f64>,
}

impl UnitSums {
    /// Counts `rows` as scored, each with this weight times its own.
    pub fn add_rows(&mut self, units: &ScoringUnits, rows: Rows, weight: f64) {
        self.weights.resize(units.count, 0.0);
        for row in rows.iter() {
            self.weights[units.of_row[row] as usize] += weight
                * units
                    .row_weights
                    .as_ref()
                    .map_or(1.0, |weights| weights[row]);
        }
    }

    /// Adds the losses of `rows` to one series.
    pub fn add_losses(
        &mut self,
        units: &ScoringUnits,
        rows: Rows,
        weight: f64,
        series: usize,
        losses: &[f64],
    ) {
        if self.series.len() <= series {
            self.series.resize(series + 1, vec![0.0; units.count]);
        }
        let sums = &mut self.series[series][..];
        if let Some(row_weights) = &units.row_weights {
            for (row, loss) in rows.iter().zip(losses) {
                sums[units.of_row[row] as usize] += weight * row_weights[row] * loss;
            }
        } else {
            for (row, loss) in rows.iter().zip(losses) {
                sums[units.of_row[row] as usize] += weight * loss;
            }
        }
    }

    /// Sums every series' losses on `rows` by unit, with the rows' own weights.
    pub fn of(units: &ScoringUnits, rows: Rows, losses: &[Vec<f64>]) -> Self {
        let mut sums = Self::default();
        sums.add_rows(units, rows, 1.0);
        for (series, losses) in losses.iter().enumerate() {
            sums.add_losses(units, rows, 1.0, series, losses);
        }
        sums
    }

    /// Records each series' support, once all the rows are counted.
    pub fn set_supports(&mut self, shares: impl IntoIterator<Item = f64>) {
        let total: f64 = self.weights.iter().sum();
        self.supports = shares.into_iter().map(|share| share * total).collect();
    }

    /// Returns the share of the scored rows that a series rests on.
    pub fn support(&self, series: usize) -> f64 {
        self.supports
            .get(series)
            .map_or(1.0, |support| support / self.weights.iter().sum::<f64>())
    }

    pub fn merge(&mut self, other: Self) {
        if self.weights.is_empty() {
            *self = other;
            return;
        }
        add_scaled(&mut self.weights, 1.0, &other.weights);
        for (support, more) in self.supports.iter_mut().zip(&other.supports) {
            *support += more;
        }
        for (sums, more) in self.series.iter_mut().zip(&other.series) {
            add_scaled(sums, 1.0, more);
        }
    }
}
