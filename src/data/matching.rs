//! Further files, to test on or to predict, read as the learning file was.

use std::sync::Arc;

use foldhash::HashMap;

use super::dataset::{Dataset, Keys, Target, Values, Variable};
use super::keys::KeyColumns;
use super::missing::{Missing, keep_where, rows_with};
use super::prepare::{Problem, has_missing};
use super::request::{columns_of_all, drop_missing};
use super::target::{as_classes, as_numbers};
use super::variables::Definition;
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::error::{Error, Result};
use crate::input::{Column, Frame, Reading, Source, folded};
use crate::rows::{Factor, Rows};

impl Problem {
    /// The rows of a test file, treated as the learning rows were, with those of the groups and times that it has.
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
        let required = [target_columns, keys.columns(&source)?].concat();
        let mut frame = self.read_matching(source, &required)?;
        if let Some(condition) = &self.condition {
            keep_where(&mut frame, condition, self.missing)?;
        }
        drop_missing(
            &mut frame,
            &self.matching_definitions(),
            required,
            self.missing,
        )?;
        let target = match &self.data.target {
            Target::Numbers(_) => Target::Numbers(as_numbers(&self.target, &mut frame)?),
            Target::Classes(known) => {
                let found = as_classes(self.target.values(&mut frame)?)?;
                let classes = aligned(&found, &known.levels);
                if let Some(row) = classes
                    .codes
                    .iter()
                    .position(|&code| code as usize >= known.levels.len())
                {
                    let class = quoted(&found.levels[found.codes[row] as usize]);
                    return Err(Error::data(
                        format!(
                            "line {}: the class {class} is not among the learning rows",
                            frame.line(row)
                        ),
                        "correct it, or leave it out with --where",
                    ));
                }
                Target::Classes(classes)
            }
        };
        let mut keys = keys.keys(&mut frame)?;
        if is_series {
            keys.times
                .get_or_insert_with(|| (0..frame.height()).map(|row| row as f64).collect());
        }
        let data = Dataset {
            keys,
            ..self.matching(&mut frame, target)?
        };
        diagnostics.absorb(frame.diagnostics);
        Ok(data)
    }

    /// A file to predict, and those of its rows that have every feature. Their target is a placeholder.
    pub fn new_rows(
        &self,
        source: Source,
        diagnostics: &mut Diagnostics,
    ) -> Result<(Frame, Dataset)> {
        let mut frame = self.read_matching(source, &[])?;
        let features = columns_of_all(&self.matching_definitions(), frame.names())?;
        frame.refuse_markers(&features)?;
        if self.missing != Missing::Impute {
            let complete = rows_with(&mut frame, &features)?;
            frame.filter(&complete);
            if frame.height() < complete.len() {
                frame.diagnostics.warn(Warning::UnpredictedRows {
                    rows: complete.len() - frame.height(),
                });
            }
        }
        let blank = frame.raw_rows()?.blank_rows;
        if blank > 0 {
            frame.diagnostics.warn(Warning::BlankLines { lines: blank });
        }
        let placeholder = self.data.target.take(Rows::List(&vec![0; frame.height()]));
        let data = self.matching(&mut frame, placeholder)?;
        diagnostics.absorb(std::mem::take(&mut frame.diagnostics));
        Ok((frame, data))
    }

    /// The definitions, with each column's type fixed to what it was in the learning file.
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

    fn read_matching(&self, source: Source, further: &[(usize, Reading)]) -> Result<Frame> {
        let wanted = [
            &columns_of_all(&self.matching_definitions(), &source.names)?,
            further,
        ]
        .concat();
        Frame::read(source, &wanted)
    }

    fn matching(&self, frame: &mut Frame, target: Target) -> Result<Dataset> {
        let mut variables = Vec::new();
        for (definition, known) in self
            .matching_definitions()
            .iter()
            .zip(self.data.variables.iter())
        {
            let values = match (&known.values, definition) {
                (Values::Levels(known), Definition::Factor(name)) => {
                    // The learning file settles which spellings are one level, so this file's own remarks do not apply.
                    let Column::Levels(found) =
                        frame.peek(frame.names().find(name)?, Reading::Text)?
                    else {
                        unreachable!("a column read as text has levels")
                    };
                    let factor = aligned(&found, &known.levels);
                    if let Some(row) = factor
                        .codes
                        .iter()
                        .position(|&code| code as usize == known.levels.len())
                    {
                        let example = found.levels[found.codes[row] as usize].clone();
                        frame.diagnostics.warn(Warning::NewLevels {
                            column: name.clone(),
                            example,
                        });
                    }
                    Values::Levels(factor)
                }
                _ => Values::Numbers(as_numbers(definition, frame)?),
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
            offset: None,
            origins: frame.file_rows().iter().map(|row| row as u32).collect(),
            cells,
        })
    }

    /// Has every fit learn a filling for every feature, since another file may lack cells that this one has.
    pub fn expect_missing(&mut self, other: &Dataset) {
        let widened = self
            .data
            .variables
            .iter()
            .zip(other.variables.iter())
            .map(|(own, other)| Variable {
                has_missing: own.has_missing || has_missing(&other.values),
                ..own.clone()
            });
        self.data.variables = widened.collect();
    }
}

/// A column's codes among known levels, matched exactly or else without case. Others get the code past the last.
fn aligned(found: &Factor, known: &Arc<[String]>) -> Factor {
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
    found.recoded(
        &found.levels.iter().map(code).collect::<Vec<_>>(),
        known.clone(),
    )
}
