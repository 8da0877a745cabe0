//! This module writes the files that a program is given, and reads the predictions that it prints.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::data::{Dataset, Target, Values};
use crate::diagnostics::{counted, listed, quoted};
use crate::input::folded;
use crate::linalg::{self, Matrix};
use crate::preprocess::{imputed_level, imputed_number};
use crate::rows::{NO_LEVEL, Rows};

/// A printed probability may exceed 1 by this much.
const PROBABILITY_ROUNDING: f64 = 1e-9;
/// A row's printed probabilities must add up to 1 within this distance.
const SUM_TOLERANCE: f64 = 0.02;

/// This is one column of a file that the program is given.
struct OutputColumn<'a> {
    name: &'a str,
    values: Values,
    /// This is the column's position in the user's file, if it is a column there.
    source_index: Option<usize>,
    imputed: String,
}

impl OutputColumn<'_> {
    fn cell<'a>(&'a self, row: usize, typed: &'a [Cow<str>]) -> Cow<'a, str> {
        let typed = self
            .source_index
            .map(|source_index| Cow::Borrowed(&*typed[source_index]));
        match &self.values {
            Values::Numbers(values) if values[row].is_nan() => self.imputed.as_str().into(),
            // No program reads `7,4` or `$1,200` as the number that it is.
            Values::Numbers(values) => typed
                .filter(|cell| cell.trim().parse() == Ok(values[row]))
                .unwrap_or_else(|| values[row].to_string().into()),
            Values::Levels(factor) if factor.codes[row] == NO_LEVEL => self.imputed.as_str().into(),
            Values::Levels(factor) => typed
                .or_else(|| factor.levels.get(factor.codes[row] as usize).map(Cow::from))
                .unwrap_or_default(),
        }
    }
}

/// Returns the CSV of `rows`, with the target as last column if it is named. Missing values are imputed from
/// `training`.
pub fn table(
    data: &Dataset,
    rows: Rows,
    variables: &[usize],
    training: &Dataset,
    target: Option<&str>,
) -> Vec<u8> {
    let names = data.cells.as_ref().map_or(&[][..], |cells| cells.names());
    let source_indices: HashMap<String, usize> = names
        .iter()
        .map(|name| folded(name))
        .zip(0..)
        .chain(names.iter().cloned().zip(0..))
        .collect();
    let source_index = |name: &str| {
        source_indices
            .get(name)
            .or_else(|| source_indices.get(&folded(name)))
            .copied()
    };
    let feature = |&index: &usize| {
        let (variable, learned) = (&data.variables[index], &training.variables[index]);
        let imputed = learned.has_missing.then(|| match &learned.values {
            Values::Numbers(values) => imputed_number(values).to_string(),
            Values::Levels(factor) => factor.levels[imputed_level(&factor.counts())].clone(),
        });
        OutputColumn {
            name: &variable.name,
            values: variable.values.clone(),
            source_index: source_index(&variable.name),
            imputed: imputed.unwrap_or_default(),
        }
    };
    let outcome = target.map(|name| OutputColumn {
        name,
        values: data.target.values(),
        source_index: source_index(name),
        imputed: String::new(),
    });
    let columns: Vec<OutputColumn> = variables.iter().map(feature).chain(outcome).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    let infallible = "records of one length are written to memory";
    writer
        .write_record(columns.iter().map(|column| column.name))
        .expect(infallible);
    for row in rows.iter() {
        let typed: Vec<Cow<str>> = data
            .cells
            .iter()
            .flat_map(|cells| cells.cells(data.origins[row] as usize))
            .collect();
        for column in &columns {
            writer
                .write_field(column.cell(row, &typed).as_bytes())
                .expect(infallible);
        }
        writer.write_record(None::<&[u8]>).expect(infallible);
    }
    writer.into_inner().expect(infallible)
}

/// Reads a program's output. The text of an error completes the sentence "the program …".
pub fn predictions(output: &str, rows: usize, target: &Target) -> Result<Matrix, String> {
    let records = read_records(output)?;
    let miscounted = || {
        format!(
            "printed {} for {}",
            counted(records.len(), "line"),
            counted(rows, "test row")
        )
    };
    let Target::Classes(classes) = target else {
        let values: Result<Vec<f64>, String> = if records.len() == rows {
            records
                .iter()
                .map(|record| number(&joined_cells(record)))
                .collect()
        } else {
            Err(miscounted())
        };
        return Ok(Matrix::from_vec(rows, 1, values?));
    };
    let class = |cell: &str| class_index(cell, &classes.levels);
    let mut probabilities = linalg::zeros(rows, classes.levels.len());
    if records.len() == rows {
        for (row, record) in records.iter().enumerate() {
            probabilities[(row, class(&joined_cells(record))?)] = 1.0;
        }
        return Ok(probabilities);
    }
    let header = records
        .first()
        .filter(|_| records.len() == rows + 1)
        .ok_or_else(miscounted)?;
    let order: Vec<usize> = header.iter().map(class).collect::<Result<_, _>>()?;
    for (row, record) in records[1..].iter().enumerate() {
        let values: Vec<f64> = record
            .iter()
            .map(number)
            .collect::<Result<_, _>>()
            .map_err(|fault| {
                if order.len() == 1 {
                    miscounted()
                } else {
                    fault
                }
            })?;
        if values.len() != order.len() || !are_probabilities(&values) {
            return Err(format!(
                "printed {}, which are not probabilities that add up to 1 for {}",
                quoted(&joined_cells(record)),
                quoted(&joined_cells(header))
            ));
        }
        for (&class, value) in order.iter().zip(values) {
            probabilities[(row, class)] += value;
        }
    }
    Ok(probabilities)
}

/// Writes predictions as a program must print them, for [`predictions`] to read.
pub fn printed_predictions(predicted: &Matrix, target: &Target) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let header = target.classes().map(|classes| classes.levels.to_vec());
    let rows = predicted
        .row_iter()
        .map(|row| row.iter().map(|value| format!("{value:?}")).collect());
    for record in header.into_iter().chain(rows) {
        writer
            .write_record(record)
            .expect("memory takes any record");
    }
    writer.into_inner().expect("memory takes any record")
}

/// Splits the output into CSV records, which may differ in length.
fn read_records(output: &str) -> Result<Vec<csv::StringRecord>, String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(output.as_bytes());
    reader
        .records()
        .collect::<Result<_, _>>()
        .map_err(|error| format!("printed unreadable CSV ({error})"))
}

/// Returns a record as one line, with its cells joined by commas.
fn joined_cells(record: &csv::StringRecord) -> String {
    record.iter().collect::<Vec<_>>().join(",")
}

/// Parses a cell as a finite number.
fn number(cell: &str) -> Result<f64, String> {
    cell.parse::<f64>()
        .ok()
        .filter(|value| value.is_finite())
        .ok_or_else(|| format!("printed {} where a number belongs", quoted(cell)))
}

/// Finds the class that a cell names. An exact match comes before one of folded text or of numeric value.
fn class_index(cell: &str, names: &[String]) -> Result<usize, String> {
    let levels = || names.iter();
    let is_same_number =
        |level: &String| number(level).is_ok_and(|level| number(cell) == Ok(level));
    let matched = levels().position(|level| level == cell).or_else(|| {
        levels().position(|level| folded(level) == folded(cell) || is_same_number(level))
    });
    matched.ok_or_else(|| {
        format!(
            "printed {}, which is not one of the classes {} (probabilities need those as a header)",
            quoted(cell),
            listed(levels().map(|level| quoted(level)))
        )
    })
}

/// Returns true if the values lie between 0 and 1 and add up to 1, allowing for how they were printed.
fn are_probabilities(values: &[f64]) -> bool {
    values
        .iter()
        .all(|value| (0.0..=1.0 + PROBABILITY_ROUNDING).contains(value))
        && (values.iter().sum::<f64>() - 1.0).abs() <= SUM_TOLERANCE
}
