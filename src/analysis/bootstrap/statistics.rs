//! Makes the statistics of `--stat` a target of the bootstrap.

use super::Settings;
use super::estimator::{Estimator, Simulator};
use super::outcome::StatisticKind;
use super::parametric::FittedFamily;
use super::shares::EventStatistic;
use super::target::{BootstrapTarget, Output};
use crate::analysis::complete_cases::CompleteCases;
use crate::diagnostics::{Diagnostics, Warning};
use crate::error::Result;
use crate::resample::Units;
use crate::rows::{Count, Rows, Shared};
use crate::statistic::{Statistic, StatisticColumns, Weighted};

/// Holds statistics that are computed on the same rows.
pub struct Statistics {
    statistics: Vec<Statistic>,
    outputs: Vec<Output>,
    data: StatisticColumns,
    rows: Option<Vec<u32>>,
}

impl Statistics {
    /// Takes the statistics of `cases`, each followed by its denominators.
    pub fn new(cases: &CompleteCases, diagnostics: &mut Diagnostics) -> Result<Self> {
        let (mut statistics, mut positions) = (Vec::new(), Vec::new());
        for (statistic, &position) in cases.statistics.iter().zip(&cases.positions) {
            if statistic.has_extreme() {
                diagnostics.warn(Warning::ExtremeStatistic {
                    statistic: statistic.name.clone(),
                });
            }
            statistics.push(statistic.clone());
            positions.push((position, false));
            statistics.extend(statistic.denominators());
            positions.resize(statistics.len(), (position, true));
        }
        let rows = (cases.rows.len() < cases.columns.height).then(|| cases.rows.clone());
        let data = match &rows {
            Some(rows) => cases.columns.take(Rows::List(rows), rows.len()),
            None => cases.columns.clone(),
        };
        let output = |(statistic, (position, is_denominator)): (&Statistic, (usize, bool))| {
            let quantile = statistic
                .lone_quantile()
                .map(|(argument, share)| data.values(argument).map(|values| (values, share)))
                .transpose()?;
            Ok(Output {
                name: statistic.name.clone(),
                position,
                kind: kind_of(statistic),
                range: statistic.range(&data)?,
                quantile,
                events: EventStatistic::recognise(statistic, &data)?,
                is_denominator,
            })
        };
        Ok(Self {
            outputs: statistics
                .iter()
                .zip(positions)
                .map(output)
                .collect::<Result<_>>()?,
            statistics,
            data,
            rows,
        })
    }
}

fn kind_of(statistic: &Statistic) -> StatisticKind {
    match statistic {
        _ if statistic.has_quantile() => StatisticKind::Rough,
        _ if statistic.is_of_moments() && statistic.is_bivariate() => {
            StatisticKind::BivariateMoments
        }
        _ if statistic.is_of_moments() => StatisticKind::Moments,
        _ => StatisticKind::Other,
    }
}

impl BootstrapTarget for Statistics {
    fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    fn failure(&self) -> String {
        "as by a division by zero or a constant column".into()
    }

    fn open_ends(&self, output: usize, rows: Rows, tail: f64) -> Result<[bool; 2]> {
        self.statistics[output].open_ends(&self.data, rows, tail)
    }

    fn rows(&self) -> Option<&[u32]> {
        self.rows.as_deref()
    }

    fn height(&self) -> usize {
        self.data.height
    }

    fn estimator(&self, rows: Rows, units: &Units) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Weighted::new(
            &self.statistics,
            self.data.take(rows, units.count),
            units.of_row.clone(),
        )?))
    }

    fn simulator(&self, rows: Rows, settings: &Settings) -> Result<Box<dyn Simulator>> {
        Ok(Box::new(FittedFamily::new(
            settings.family,
            &self.statistics,
            self.data.take(rows, rows.len()),
        )?))
    }

    fn series(&self, rows: Rows) -> Result<Vec<Vec<f64>>> {
        Ok(self
            .data
            .columns
            .iter()
            .map(|column| rows.gather(column))
            .collect())
    }
}

impl Estimator for Weighted {
    fn values(&self, resamples: &[Shared<Count>]) -> Result<Vec<Vec<f64>>> {
        Ok(Weighted::values(
            self,
            &resamples
                .iter()
                .map(|counts| &counts[..])
                .collect::<Vec<_>>(),
        ))
    }

    /// A batch is large enough to share the cost of fetching the sums, or of starting a task.
    fn batch(&self) -> usize {
        (50_000 / self.units().max(1)).clamp(if self.units() > 200_000 { 8 } else { 2 }, 128)
    }

    fn without_each(&self, counts: &[Count]) -> Option<Vec<Vec<f64>>> {
        self.downdates()
            .then(|| Weighted::without_each(self, counts))
    }
}
