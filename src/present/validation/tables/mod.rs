//! This module builds the tables of a validation.

mod estimates;
mod overview;
mod probabilities;

use std::sync::OnceLock;

use crate::analysis::validate::{Assessment, Criteria, NewPredictions, Selection};
use crate::data::{Dataset, Target};
use crate::error::Result;
use crate::input::Frame;
use crate::present::TableKind;
use crate::present::identities::Identities;
use crate::present::predicted::{new_rows_with_intervals, with_predicted};
use crate::report::{Cells, Row, Table};
use crate::rows::{Factor, Rows};

pub struct Tables<'a> {
    assessment: &'a Assessment,
    selection: Option<&'a Selection>,
    frame: &'a Frame,
    identities: Identities<'a>,
    show_leak: bool,
    is_for_people: bool,
    has_out_of_bag: bool,
    /// The predictions show this time for each of the file's rows.
    times: Option<Factor>,
    /// The information criteria are cached, because they may take a pass over the rows and two
    /// tables show them.
    criteria: OnceLock<Result<Vec<Criteria>>>,
}

impl<'a> Tables<'a> {
    pub fn new(
        assessment: &'a Assessment,
        selection: Option<&'a Selection>,
        frame: &'a Frame,
        show_leak: bool,
        is_for_people: bool,
    ) -> Self {
        Self {
            assessment,
            selection,
            frame,
            identities: Identities::new(&assessment.lineup.candidates, is_for_people),
            is_for_people,
            show_leak,
            has_out_of_bag: assessment.has_out_of_bag_scores(),
            times: None,
            criteria: OnceLock::new(),
        }
    }

    #[must_use]
    pub fn with_times(self, times: Option<Factor>) -> Self {
        Self { times, ..self }
    }

    fn candidates(&self) -> std::ops::Range<usize> {
        0..self.assessment.lineup.candidates.len()
    }

    /// Returns the winner of a selection, or else every candidate.
    fn winner_or_all(&self) -> std::ops::Range<usize> {
        self.selection.map_or(self.candidates(), |selection| {
            selection.winner..selection.winner + 1
        })
    }

    /// Lists every pair of a candidate's index and a metric's index.
    fn series(&self) -> Vec<(usize, usize)> {
        self.candidates()
            .flat_map(|candidate| {
                (0..self.assessment.metrics.len()).map(move |metric| (candidate, metric))
            })
            .collect()
    }

    /// Returns the columns that identify a candidate, and in a selection say whether it won.
    fn identity(&self, candidate: usize) -> Row {
        self.identities.row(candidate).with_if(
            self.selection.is_some(),
            "selected",
            self.selection
                .is_some_and(|selection| selection.winner == candidate),
        )
    }

    pub fn make(
        &self,
        kind: TableKind,
        new: Option<&(Frame, Dataset, NewPredictions)>,
        is_overview: bool,
    ) -> Result<Table> {
        let table = match (kind, new) {
            (TableKind::New, Some((frame, rows, predictions))) => {
                let winner = self.selection.map_or(0, |selection| selection.winner);
                let threshold = self.assessment.threshold(winner);
                return new_rows_with_intervals(frame, rows, predictions, threshold);
            }
            (TableKind::Summary | TableKind::Curve, _) if is_overview => self.overview(kind)?,
            (TableKind::Confusion, _) if is_overview => self.confusion_matrix(),
            (TableKind::Coefficients, _) if is_overview => self.coefficients_in_use(),
            (TableKind::Summary | TableKind::Curve | TableKind::Selected, _) => {
                self.estimates(kind)?
            }
            (TableKind::Folds, _) => self.folds(),
            (TableKind::Predictions, _) => self.predictions(),
            (TableKind::Roc, _) => self.roc(),
            (TableKind::Calibration, _) => self.calibration(),
            (TableKind::Confusion, _) => self.confusion(),
            (TableKind::Coefficients, _) => self.coefficients(),
            _ => unreachable!("a validation offers no other table"),
        };
        Ok(table)
    }

    fn folds(&self) -> Table {
        let (assessment, series) = (self.assessment, self.series());
        let (sizes, variances, per_repeat) = (
            assessment.sizes(),
            assessment.fold_variances(),
            assessment.plan.splits_per_repeat(),
        );
        let each = |value: &dyn Fn(usize) -> usize| {
            series
                .iter()
                .flat_map(|_| (0..sizes.len()).map(|split| value(split) as u32))
                .collect::<Vec<u32>>()
        };
        let identities = series.iter().map(|&(candidate, metric)| {
            self.identity(candidate)
                .with("metric", assessment.metrics[metric].to_string())
        });
        let mut table = Table::of_runs("folds", identities, sizes.len())
            .with(
                "repeat",
                Cells::Ordinals(each(&|split| split / per_repeat + 1)),
            )
            .with(
                "fold",
                Cells::Ordinals(each(&|split| split % per_repeat + 1)),
            );
        if let Some(names) = assessment.plan.fold_names() {
            table = table.with(
                "held_out",
                Cells::Levels(Factor {
                    codes: each(&|split| split).into(),
                    levels: names.clone(),
                }),
            );
        }
        let values = series
            .iter()
            .flat_map(|&(candidate, metric)| assessment.fold_values(candidate, metric, &variances));
        table
            .with(
                "n_train",
                Cells::Ordinals(each(&|split| sizes[split].training)),
            )
            .with("n_test", Cells::Ordinals(each(&|split| sizes[split].test)))
            .with("value", Cells::Numbers(values.collect()))
    }

    fn predictions(&self) -> Table {
        let data = &self.assessment.data;
        let (mut rows, mut repeats, mut folds) = (Vec::new(), Vec::new(), Vec::new());
        let mut outputs = vec![Vec::new(); data.target.outputs()];
        for (held_out, values) in self
            .candidates()
            .flat_map(|candidate| self.assessment.predictions(candidate))
        {
            rows.extend(&held_out.rows);
            repeats.resize(rows.len(), held_out.repeat as u32 + 1);
            folds.extend(
                held_out
                    .rows
                    .iter()
                    .map(|&row| held_out.fold.map_or(row, |fold| fold as u32) + 1),
            );
            for (output, values) in outputs.iter_mut().zip(values.chunks(held_out.rows.len())) {
                output.extend(values);
            }
        }
        let lines =
            Rows::List(&Rows::List(&rows).gather(&data.origins)).gather(self.frame.file_lines());
        let actual = match data.target.take(Rows::List(&rows)) {
            Target::Numbers(values) => Cells::Numbers(values),
            Target::Classes(classes) => Cells::Levels(classes),
        };
        let table = Table::of_runs(
            "predictions",
            self.candidates().map(|candidate| self.identity(candidate)),
            rows.len() / self.candidates().len(),
        );
        let table = table
            .with("line", Cells::Ordinals(lines))
            .with("repeat", Cells::Ordinals(repeats))
            .with("fold", Cells::Ordinals(folds))
            .with("actual", actual);
        let thresholds: Vec<_> = self
            .candidates()
            .map(|candidate| self.assessment.threshold(candidate))
            .collect();
        let table = with_predicted(table, &data.target, outputs, &thresholds);
        let Some(times) = &self.times else {
            return table;
        };
        let origins = Rows::List(&rows).gather(&data.origins);
        table.with("time", Cells::Levels(times.take(Rows::List(&origins))))
    }

    fn coefficients(&self) -> Table {
        let of_candidate = |candidate: usize| {
            let (fit, member) = self.assessment.fit(candidate);
            let identity = self.identity(candidate);
            fit.coefficients(member, &self.assessment.data)
                .into_iter()
                .map(move |(term, estimate)| {
                    identity
                        .clone()
                        .with("term", term)
                        .with("estimate", estimate)
                })
        };
        let shown = if self.is_for_people {
            self.winner_or_all()
        } else {
            self.candidates()
        };
        Table::of_rows("coefficients", shown.flat_map(of_candidate))
    }

    fn confusion(&self) -> Table {
        let levels = self
            .assessment
            .data
            .target
            .classes()
            .map(|classes| classes.levels.clone())
            .unwrap_or_default();
        let size = levels.len();
        let side = |class: fn(usize, usize) -> usize| {
            Cells::Levels(Factor {
                codes: self
                    .candidates()
                    .flat_map(|_| (0..size * size).map(|cell| class(cell, size) as u32))
                    .collect(),
                levels: levels.clone(),
            })
        };
        let counts = self
            .candidates()
            .flat_map(|candidate| self.assessment.confusion(candidate));
        let mut table = Table::of_runs(
            "confusion",
            self.candidates().map(|candidate| self.identity(candidate)),
            size * size,
        );
        table.caption = self.counted_rows();
        table
            .with("actual", side(|cell, size| cell / size))
            .with("predicted", side(|cell, size| cell % size))
            .with("count", Cells::Numbers(counts.copied().collect()))
    }
}
