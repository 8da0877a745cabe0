//! Reads files to test on or to predict in the same way as the training file.

use std::sync::Arc;

use foldhash::HashMap;

use super::dataset::{Dataset, Keys, Target, Values, Variable};
use super::forecast::Lags;
use super::keys::KeyColumns;
use super::missing::{Missing, keep_where, rows_with};
use super::prepare::{Problem, has_missing};
use super::request::{columns_of_all, drop_missing};
use super::target::{as_classes, as_numbers};
use super::variables::Definition;
use super::weights::read_weights;
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::error::{Error, Result};
use crate::input::{Column, Frame, Reading, Source, folded};
use crate::linalg::vector::extremes;
use crate::rows::{Factor, Rows};

impl Problem {
    /// Reads a test file as the training file was read. Its group and time columns are used if it has them.
    pub fn test_set(
        &self,
        source: Source,
        keys: &KeyColumns,
        diagnostics: &mut Diagnostics,
    ) -> Result<Dataset> {
        let target_columns = self.target.columns(&source.names)?;
        let mut if_present = |name: &Option<String>, warning: fn(String) -> Warning| {
            let name = name.as_ref()?;
            if !source.names.contains(name) {
                diagnostics.warn(warning(name.clone()));
            }
            source.names.contains(name).then(|| name.clone())
        };
        let is_series = keys.time.is_some();
        let keys = KeyColumns {
            group: if_present(&keys.group, Warning::TestSetLacksGroups),
            time: if_present(&keys.time, Warning::TestSetLacksTimes),
            ..KeyColumns::default()
        };
        let weight_columns =
            columns_of_all(self.weights.as_slice(), &source.names).map_err(|_| {
                Error::data(
                    "the test file lacks a column that --weights needs",
                    "add it, since test scores are weighted too",
                )
            })?;
        let required = [
            target_columns,
            keys.columns(&source)?,
            weight_columns,
            self.offset.columns(&source.names)?,
        ]
        .concat();
        let mut frame = self.read_matching(source, &required)?;
        let lags = self.continued_lags(&mut frame)?;
        if let Some(condition) = &self.condition {
            keep_where(&mut frame, condition, self.missing)?;
        }
        drop_missing(
            &mut frame,
            &self.matching_definitions(),
            required,
            self.missing,
        )?;
        lags.drop_incomplete(&mut frame)?;
        let weights = self
            .weights
            .as_ref()
            .map(|weights| read_weights(&mut frame, weights))
            .transpose()?;
        let target = match &self.data.target {
            Target::Numbers(_) => Target::Numbers(as_numbers(&self.target, &mut frame)?),
            Target::Classes(known) => Target::Classes(self.known_classes(&mut frame, known)?),
        };
        let mut keys = keys.keys(&mut frame)?;
        let times = keys.times.as_deref().zip(self.data.keys.times.as_deref());
        if times.is_some_and(|(tested, learned)| extremes(tested).0 < extremes(learned).1) {
            diagnostics.warn(Warning::TestSetIsNotLater);
        }
        if is_series {
            keys.times
                .get_or_insert_with(|| (0..frame.height()).map(|row| row as f64).collect());
        }
        let data = Dataset {
            keys,
            weights,
            ..self.matching(&mut frame, &lags, target)?
        };
        diagnostics.absorb(frame.diagnostics);
        Ok(data)
    }

    /// Reads a test file's target, whose classes must all be among the `known` ones.
    fn known_classes(&self, frame: &mut Frame, known: &Factor) -> Result<Factor> {
        let observed = as_classes(self.target.values(frame)?)?;
        let classes = aligned(&observed, &known.levels);
        if let Some(row) = classes
            .codes
            .iter()
            .position(|&code| code as usize >= known.levels.len())
        {
            let class = quoted(&observed.levels[observed.codes[row] as usize]);
            return Err(Error::data(
                format!(
                    "line {}: the class {class} is not among the learning rows",
                    frame.line(row)
                ),
                "correct it, or leave it out with --where",
            ));
        }
        Ok(classes)
    }

    /// Reads a file to predict, and returns it with the rows that have every feature. Their target is a placeholder.
    pub fn new_rows(
        &self,
        source: Source,
        diagnostics: &mut Diagnostics,
    ) -> Result<(Frame, Dataset)> {
        let mut required = self.offset.columns(&source.names)?;
        let mut frame = self.read_matching(source, &required)?;
        let lags = self.continued_lags(&mut frame)?;
        let features = columns_of_all(&self.matching_definitions(), frame.names())?;
        frame.refuse_markers(&[&features[..], &required].concat())?;
        if self.missing != Missing::Impute {
            required.extend(features);
        }
        if !required.is_empty() {
            let complete = rows_with(&mut frame, &required)?;
            frame.filter(&complete);
            if frame.height() < complete.len() {
                frame.diagnostics.warn(Warning::UnpredictedRows {
                    rows: complete.len() - frame.height(),
                });
            }
        }
        let has_lags = lags.complete(&frame);
        frame.filter(&has_lags);
        if frame.height() < has_lags.len() {
            frame.diagnostics.warn(Warning::UnknownLags {
                rows: has_lags.len() - frame.height(),
            });
        }
        let blank = frame.raw_rows()?.blank_rows;
        if blank > 0 {
            frame.diagnostics.warn(Warning::BlankLines { lines: blank });
        }
        let placeholder = self.data.target.take(Rows::List(&vec![0; frame.height()]));
        let data = self.matching(&mut frame, &lags, placeholder)?;
        diagnostics.absorb(std::mem::take(&mut frame.diagnostics));
        Ok((frame, data))
    }

    /// Computes another file's lags, which continue from the learning file's last rows.
    fn continued_lags(&self, frame: &mut Frame) -> Result<Lags> {
        let Some(history) = &self.history else {
            return Ok(Lags::default());
        };
        let target = self.target.columns(self.frame.names())?;
        let name = |&(column, _): &(usize, Reading)| self.frame.name(column).to_owned();
        history.continued(
            frame,
            &self.definitions,
            &target.iter().map(name).collect::<Vec<_>>(),
        )
    }

    /// Returns the definitions, with each column's type fixed to what it was in the training file.
    fn matching_definitions(&self) -> Vec<Definition> {
        let fixed =
            |(definition, variable): (&Definition, &Variable)| match (definition, &variable.values)
            {
                (Definition::Column(name), Values::Levels(_)) => Definition::Factor(name.clone()),
                _ => definition.clone(),
            };
        self.definitions
            .iter()
            .zip(self.data.variables.iter())
            .map(fixed)
            .collect()
    }

    fn read_matching(&self, source: Source, extra_columns: &[(usize, Reading)]) -> Result<Frame> {
        let wanted = [
            &columns_of_all(&self.matching_definitions(), &source.names)?,
            extra_columns,
        ]
        .concat();
        self.frame.read_alike(source, &wanted)
    }

    fn matching(&self, frame: &mut Frame, lags: &Lags, target: Target) -> Result<Dataset> {
        let mut variables = Vec::new();
        for (index, (definition, known)) in self
            .matching_definitions()
            .iter()
            .zip(self.data.variables.iter())
            .enumerate()
        {
            let observed = match (lags.values(index, frame), &known.values, definition) {
                (Some(lagged), ..) => lagged,
                (None, Values::Levels(_), Definition::Factor(name)) => {
                    // The training file decides which spellings are one level, so warnings about this file's spellings
                    // do not apply.
                    let Column::Levels(observed) =
                        frame.peek(frame.names().find(name)?, Reading::Text)?
                    else {
                        unreachable!("a column read as text has levels")
                    };
                    Values::Levels(observed)
                }
                (None, Values::Levels(_), _) => definition.values(frame)?,
                (None, Values::Numbers(_), _) => Values::Numbers(as_numbers(definition, frame)?),
            };
            let values = match (observed, &known.values) {
                (Values::Levels(observed), Values::Levels(known)) => {
                    let factor = aligned(&observed, &known.levels);
                    if let Some(row) = factor
                        .codes
                        .iter()
                        .position(|&code| code as usize == known.levels.len())
                    {
                        let example = observed.levels[observed.codes[row] as usize].clone();
                        frame.diagnostics.warn(Warning::NewLevels {
                            column: definition.name(),
                            example,
                        });
                    }
                    Values::Levels(factor)
                }
                (numbers, _) => numbers,
            };
            variables.push(Variable {
                values,
                ..known.clone()
            });
        }
        let cells = self
            .data
            .cells
            .as_ref()
            .map(|_| frame.raw_rows())
            .transpose()?;
        Ok(Dataset {
            variables: variables.into(),
            target,
            keys: Keys::default(),
            weights: None,
            offset: self.offset.values(frame)?,
            origins: frame.file_rows().iter().map(|row| row as u32).collect(),
            cells,
        })
    }

    /// Makes every fit learn an imputed value for each feature that has missing cells in `other`, even if it has none
    /// here.
    pub fn expect_missing(&mut self, other: &Dataset) {
        let widened =
            self.data
                .variables
                .iter()
                .zip(other.variables.iter())
                .map(|(variable, other)| Variable {
                    has_missing: variable.has_missing || has_missing(&other.values),
                    ..variable.clone()
                });
        self.data.variables = widened.collect();
    }
}

/// Recodes a factor to the known levels, matched exactly or else ignoring case. A new level gets the code
/// `known.len()`.
fn aligned(observed: &Factor, known: &Arc<[String]>) -> Factor {
    let spellings = known
        .iter()
        .map(|level| folded(level))
        .zip(0..)
        .chain(known.iter().cloned().zip(0..));
    let codes: HashMap<String, u32> = spellings.collect();
    let code = |level: &String| {
        codes
            .get(level)
            .or_else(|| codes.get(&folded(level)))
            .copied()
            .unwrap_or(known.len() as u32)
    };
    observed.recoded(
        &observed.levels.iter().map(code).collect::<Vec<_>>(),
        known.clone(),
    )
}
