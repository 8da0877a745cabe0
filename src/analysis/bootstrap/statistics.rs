//! Makes the statistics of `--stat` a target of the bootstrap.

use super::Settings;
use super::estimator::{Estimator, Simulator};
use super::outcome::StatisticKind;
use super::parametric::FittedFamily;
use super::shares::EventStatistic;
use super::target::{BootstrapTarget, Output};
use crate::data::{Missing, columns_of, complete_rows, finite_values};
use crate::diagnostics::{Warning, quoted};
use crate::error::{Error, Result};
use crate::input::Frame;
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
    /// Groups the statistics by their complete rows, so that each loses only the rows that its columns lack.
    pub fn read(
        frame: &mut Frame,
        statistics: &[Statistic],
        missing: Missing,
    ) -> Result<Vec<Self>> {
        let mut alike: Vec<(Option<Vec<bool>>, Vec<usize>)> = Vec::new();
        for (position, statistic) in statistics.iter().enumerate() {
            let purpose = if statistics.len() > 1 {
                format!(" for {}", quoted(&statistic.name))
            } else {
                String::new()
            };
            let columns = columns_of(&statistic.expr, frame.names())?;
            frame.refuse_markers(&columns)?;
            let complete = complete_rows(frame, &columns, missing, &purpose)?;
            statistic
                .arguments()
                .try_for_each(|argument| finite_values(argument, frame).map(drop))?;
            if statistic.has_extreme() {
                frame.diagnostics.warn(Warning::ExtremeStatistic {
                    statistic: statistic.name.clone(),
                });
            }
            match alike.iter_mut().find(|(known, _)| *known == complete) {
                Some((_, positions)) => positions.push(position),
                None => alike.push((complete, vec![position])),
            }
        }
        alike
            .into_iter()
            .map(|(complete, positions)| Self::on_rows(frame, statistics, &positions, complete))
            .collect()
    }

    /// Reads the statistics at `positions`, each followed by its denominators, on the rows that are `complete`.
    fn on_rows(
        frame: &mut Frame,
        statistics: &[Statistic],
        positions: &[usize],
        complete: Option<Vec<bool>>,
    ) -> Result<Self> {
        let with_denominators = |&position: &usize| {
            let denominators = statistics[position]
                .denominators()
                .into_iter()
                .map(move |denominator| (denominator, (position, true)));
            [(statistics[position].clone(), (position, false))]
                .into_iter()
                .chain(denominators)
        };
        let (statistics, positions): (Vec<Statistic>, Vec<_>) =
            positions.iter().flat_map(with_denominators).unzip();
        let rows: Option<Vec<u32>> = complete.map(|complete| {
            (0..)
                .zip(complete)
                .filter(|(_, complete)| *complete)
                .map(|(row, _)| row)
                .collect()
        });
        let whole = StatisticColumns::read(&statistics, frame)?;
        let data = rows
            .as_ref()
            .map(|rows| whole.take(Rows::List(rows), rows.len()))
            .unwrap_or(whole);
        for [labels, _] in statistics.iter().flat_map(Statistic::areas) {
            if data
                .values(labels)?
                .iter()
                .any(|&label| label != 0.0 && label != 1.0)
            {
                return Err(Error::data(
                    format!(
                        "auc() needs labels of 0 and 1, which {} does not hold",
                        quoted(&labels.to_string())
                    ),
                    "give the label first, as in auc(outcome == 2, score)",
                ));
            }
        }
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
