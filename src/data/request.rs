//! Holds the user's request, and selects the rows that it asks for.

use super::dependence::{Uses, refuse_dependent_rows};
use super::formula::items;
use super::keys::KeyColumns;
use super::missing::{Missing, drop_incomplete, keep_where};
use super::panel;
use super::variables::{Definition, columns_of};
use crate::error::Result;
use crate::expr::parse_item;
use crate::input::{Frame, Names, Reading, Source};
use crate::named::named_enum;

named_enum! {
    /// What kind of thing is predicted.
    pub enum Task {
        /// Predict a number.
        Regression = "regression",
        /// Predict a class.
        Classification = "classification",
    }
}

/// What the user asked to model.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub target: String,
    /// Whether the target is a known truth, which may be computed from the features.
    pub target_is_truth: bool,
    pub features: Vec<String>,
    pub alternatives: Vec<String>,
    pub exclude: Vec<String>,
    /// This column or expression gives each row its weight.
    pub weights: Option<String>,
    pub condition: Option<String>,
    pub missing: Missing,
    pub keys: KeyColumns,
    /// The task is given here if the user or the model decides it, and is otherwise inferred from the target.
    pub task: Option<Task>,
    pub positive: Option<String>,
    /// Whether single rows will be shuffled, without the user having vouched for that.
    pub check_dependence: bool,
    /// Whether the rows will be split into training and test sets, which exact copies must not straddle.
    pub splits_rows: bool,
    pub keep_cells: bool,
}

impl Request {
    pub fn excluded(&self, names: &Names) -> Result<Vec<usize>> {
        self.exclude
            .iter()
            .flat_map(|list| items(list, names))
            .map(|name| names.find(name.trim().trim_matches('`')))
            .collect()
    }
}

/// Reads the `named` columns and the `free` ones (possible default features), applies `--where`, and checks for
/// dependence. `on_all_rows` sees the frame before `--where` does.
/// If the cells are kept, it also returns the file indices of the remaining rows.
pub(super) fn select_rows(
    source: Source,
    request: &Request,
    named: &[(usize, Reading)],
    free: &[usize],
    mut uses: Uses,
    on_all_rows: impl FnOnce(&mut Frame) -> Result<()>,
) -> Result<(Frame, Vec<u32>)> {
    let condition = request
        .condition
        .as_ref()
        .map(|text| parse_item(text, &source.names))
        .transpose()?;
    let condition_columns = condition.as_ref().map_or(Ok(Vec::new()), |condition| {
        columns_of(condition, &source.names)
    })?;
    let named = [named, &request.keys.columns(&source)?, &condition_columns].concat();
    uses.categories
        .extend(request.keys.by_columns(&source.names)?);
    // The search for a panel needs its columns too, and one pass over the file serves both.
    let mut likely = free.to_vec();
    if request.check_dependence {
        likely.extend(panel::label_columns(&source, &uses.responses));
    }
    // Free text is costly to read, and a sample may show that it is not needed.
    likely.retain(|&column| !source.starts_with_distinct_text(column));
    let mut wanted = named;
    wanted.extend(likely.into_iter().map(|column| (column, Reading::Typed)));
    let mut frame = Frame::read(source, &wanted)?;
    on_all_rows(&mut frame)?;
    if let Some(condition) = &condition {
        keep_where(&mut frame, condition, request.missing)?;
    }
    if request.check_dependence {
        refuse_dependent_rows(&mut frame, &uses)?;
    }
    let selected = frame
        .file_rows()
        .iter()
        .take(if request.keep_cells { usize::MAX } else { 0 })
        .map(|row| row as u32)
        .collect();
    Ok((frame, selected))
}

/// Reads the rows for a run without a target. The frame holds those that satisfy `--where` and have all their keys. If
/// the cells are kept, the list holds all that satisfy `--where`.
pub fn read_rows(
    source: Source,
    request: &Request,
    named: &[(usize, Reading)],
    free: &[usize],
) -> Result<(Frame, Vec<u32>)> {
    let key_columns = request.keys.columns(&source)?;
    let responses = named.iter().map(|&(column, _)| column).collect();
    let (mut frame, selected) = select_rows(
        source,
        request,
        named,
        free,
        Uses {
            responses,
            ..Uses::default()
        },
        |_| Ok(()),
    )?;
    drop_incomplete(&mut frame, &key_columns, request.missing)?;
    Ok((frame, selected))
}

pub(super) fn columns_of_all(
    definitions: &[Definition],
    names: &Names,
) -> Result<Vec<(usize, Reading)>> {
    Ok(definitions
        .iter()
        .map(|definition| definition.columns(names))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

pub(super) fn drop_missing(
    frame: &mut Frame,
    features: &[Definition],
    mut required: Vec<(usize, Reading)>,
    missing: Missing,
) -> Result<()> {
    let feature_columns = columns_of_all(features, frame.names())?;
    frame.refuse_markers(&[&feature_columns[..], &required].concat())?;
    if missing != Missing::Impute {
        required.extend(feature_columns);
    }
    drop_incomplete(frame, &required, missing)
}
