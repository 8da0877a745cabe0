//! Reads the columns of statistics, so that each statistic loses only the rows that its own columns lack.

use crate::data::{Missing, columns_of, complete_rows, finite_values};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::rows::Rows;
use crate::statistic::{Statistic, StatisticColumns};

/// Holds statistics that have the same complete rows.
pub struct CompleteCases {
    pub statistics: Vec<Statistic>,
    /// Each statistic has this index among all that were asked for.
    pub positions: Vec<usize>,
    /// The columns have all rows, complete or not.
    pub columns: StatisticColumns,
    pub rows: Vec<u32>,
}

impl CompleteCases {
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
            for argument in statistic.arguments() {
                finite_values(argument, frame)?;
            }
            match alike.iter_mut().find(|(known, _)| *known == complete) {
                Some((_, positions)) => positions.push(position),
                None => alike.push((complete, vec![position])),
            }
        }
        let mut all = Vec::new();
        for (complete, positions) in alike {
            let statistics: Vec<Statistic> = positions
                .iter()
                .map(|&position| statistics[position].clone())
                .collect();
            let columns = StatisticColumns::read(&statistics, frame)?;
            let is_complete = |&row: &u32| {
                complete
                    .as_ref()
                    .is_none_or(|complete| complete[row as usize])
            };
            let rows = (0..columns.height as u32).filter(is_complete).collect();
            let cases = Self {
                statistics,
                positions,
                columns,
                rows,
            };
            cases.require_binary_labels()?;
            all.push(cases);
        }
        Ok(all)
    }

    fn require_binary_labels(&self) -> Result<()> {
        for [labels, _] in self.statistics.iter().flat_map(Statistic::areas) {
            let values = Rows::List(&self.rows).gather(&self.columns.values(labels)?);
            if values.iter().any(|&label| label != 0.0 && label != 1.0) {
                return Err(Error::data(
                    format!(
                        "auc() needs labels of 0 and 1, which {} does not hold",
                        quoted(&labels.to_string())
                    ),
                    "give the label first, as in auc(outcome == 2, score)",
                ));
            }
        }
        Ok(())
    }
}
