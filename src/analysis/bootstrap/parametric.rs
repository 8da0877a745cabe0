//! Draws new rows from a distribution that was fitted to the observed ones.

use super::estimator::{Estimator, Simulator};
use crate::analysis::population::Distribution;
use crate::diagnostics::{quoted, rounded};
use crate::error::{Error, Result};
use crate::linalg::vector::mean_and_sd;
use crate::linalg::{self, Matrix, Spectrum, column, view};
use crate::named::named_enum;
use crate::random::Stream;
use crate::statistic::{Statistic, StatisticColumns, Weighted};

named_enum! {
    /// The distribution that a parametric bootstrap fits.
    #[derive(Default)]
    pub enum Family {
        /// Normal, with the columns' covariance.
        #[default]
        Normal = "normal",
        /// Normal in logarithms.
        Lognormal = "lognormal",
        /// For waiting times.
        Exponential = "exponential",
        /// For counts.
        Poisson = "poisson",
        /// For 0 and 1.
        Bernoulli = "bernoulli",
    }
}

pub struct FittedFamily {
    family: Family,
    statistics: Vec<Statistic>,
    data: StatisticColumns,
    /// The mean and SD of each column, or of its logarithm for the lognormal.
    moments: Vec<(f64, f64)>,
    /// Multiplying independent standard normal rows by this matrix gives them the columns' correlations.
    mixing: Matrix,
}

/// Fails if the family cannot produce these data, or cannot draw the columns of a statistic jointly.
fn require_suitable(
    family: Family,
    statistics: &[Statistic],
    data: &StatisticColumns,
) -> Result<()> {
    let (is_possible, need): (fn(f64) -> bool, _) = match family {
        Family::Normal => (|_| true, ""),
        Family::Lognormal => (|value| value > 0.0, "above 0"),
        Family::Exponential => (|value| value >= 0.0, "of 0 or more"),
        Family::Poisson => (
            |value| value >= 0.0 && value.fract() == 0.0,
            "that are counts",
        ),
        Family::Bernoulli => (|value| value == 0.0 || value == 1.0, "of 0 or 1"),
    };
    if let Some(&value) = data
        .columns
        .iter()
        .flat_map(|column| column.iter())
        .find(|&&value| !is_possible(value))
    {
        return Err(Error::data(
            format!(
                "--distribution {family} needs values {need}, and the data have {}",
                rounded(value, 6)
            ),
            "choose another, or --scheme rows",
        ));
    }
    let is_joint = matches!(family, Family::Normal | Family::Lognormal);
    if let Some(statistic) = statistics
        .iter()
        .find(|statistic| !is_joint && statistic.expr.names().len() > 1)
    {
        return Err(Error::usage(
            format!(
                "--distribution {family} cannot draw the columns of {} jointly",
                quoted(&statistic.name)
            ),
            "use normal or lognormal, or --scheme rows",
        ));
    }
    Ok(())
}

impl FittedFamily {
    pub fn new(family: Family, statistics: &[Statistic], data: StatisticColumns) -> Result<Self> {
        require_suitable(family, statistics, &data)?;
        let mut values = Matrix::from_fn(data.height, data.columns.len(), |row, index| {
            if family == Family::Lognormal {
                data.columns[index][row].ln()
            } else {
                data.columns[index][row]
            }
        });
        let moments: Vec<(f64, f64)> = (0..values.ncols())
            .map(|index| mean_and_sd(column(&values, index)))
            .collect();
        for (column, &(mean, sd)) in linalg::columns_mut(&mut values).zip(&moments) {
            for value in column {
                *value = if sd > 0.0 {
                    (*value - mean) / sd / ((data.height - 1) as f64).sqrt()
                } else {
                    0.0
                };
            }
        }
        let Spectrum { vectors, values } = Spectrum::of_gram(&linalg::gram(view(&values)))
            .ok_or_else(|| {
                Error::data("the columns' covariance is out of range", "rescale them")
            })?;
        let mixing = Matrix::from_fn(values.len(), vectors.nrows(), |direction, index| {
            values[direction].sqrt() * vectors[(index, direction)]
        });
        Ok(Self {
            family,
            statistics: statistics.to_vec(),
            data,
            moments,
            mixing,
        })
    }

    fn draw(&self, stream: &mut Stream) -> StatisticColumns {
        let mut data = self.data.clone();
        let rows = data.height;
        let mut each = |distribution: Distribution, parameter: fn(f64) -> f64| {
            let column = |&(mean, _): &(f64, f64)| {
                (0..rows)
                    .map(|_| {
                        if mean == 0.0 {
                            0.0
                        } else {
                            distribution.draw(parameter(mean), 0.0, stream)
                        }
                    })
                    .collect()
            };
            self.moments.iter().map(column).collect()
        };
        data.columns = match self.family {
            Family::Exponential => each(Distribution::Exponential, f64::recip),
            Family::Poisson => each(Distribution::Poisson, |mean| mean),
            Family::Bernoulli => each(Distribution::Bernoulli, |mean| mean),
            Family::Normal | Family::Lognormal => {
                let independent = Matrix::from_vec(
                    rows,
                    self.mixing.nrows(),
                    (0..rows * self.mixing.nrows())
                        .map(|_| Distribution::Normal.draw(0.0, 1.0, stream))
                        .collect(),
                );
                let mixed = linalg::product(view(&independent), view(&self.mixing));
                let rescaled = |(index, &(mean, sd)): (usize, &(f64, f64))| {
                    let values = column(&mixed, index)
                        .iter()
                        .map(|value| mean + sd.max(0.0) * value);
                    if self.family == Family::Lognormal {
                        values.map(f64::exp).collect()
                    } else {
                        values.collect()
                    }
                };
                self.moments.iter().enumerate().map(rescaled).collect()
            }
        };
        data
    }
}

impl Simulator for FittedFamily {
    fn values(&self, streams: &mut [Stream]) -> Result<Vec<Vec<f64>>> {
        streams
            .iter_mut()
            .map(|stream| self.draw(stream))
            .map(|data| {
                self.statistics
                    .iter()
                    .map(|statistic| statistic.of(&data))
                    .collect()
            })
            .collect()
    }

    fn estimator(&self, stream: &mut Stream) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Weighted::new(
            &self.statistics,
            self.draw(stream),
            None,
        )?))
    }
}
