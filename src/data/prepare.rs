//! Builds a data set from a file and a request.

use super::copies::group_copies;
use super::dataset::{Dataset, Values, Variable};
use super::defaults::DefaultColumns;
use super::dependence::Uses;
use super::forecast::{History, Lags, last_known, require_sound};
use super::formula::{Formula, Term};
use super::missing::{Missing, drop_incomplete, rows_with};
use super::offset::Offset;
use super::request::{Request, columns_of_all, drop_missing, select_rows};
use super::target::read_target;
use super::variables::Definition;
use super::weights::read_weights;
use crate::diagnostics::{Diagnostics, quoted};
use crate::error::{Error, Result};
use crate::expr::{Expr, parse_item};
use crate::input::{Frame, Names, Reading, Source};
use crate::rows::{Factor, NO_LEVEL, Shared};

pub struct Problem {
    pub data: Dataset,
    pub frame: Frame,
    pub feature_sets: Vec<Vec<Term>>,
    pub definitions: Vec<Definition>,
    pub target: Definition,
    pub weights: Option<Definition>,
    /// The file's rows that satisfy `--where`, if the cells are kept.
    pub selected: Vec<u32>,
    /// The user named this many of the variables, which come first.
    pub named_variables: usize,
    /// Whether the user named the features.
    pub has_chosen_features: bool,
    /// Under `--time`, this is the naive forecast of each of the file's rows, if there is one.
    pub last_known: Option<Shared<f64>>,
    /// The history is kept if there are lags.
    pub(super) history: Option<History>,
    pub(super) offset: Offset,
    pub(super) condition: Option<Expr>,
    pub(super) missing: Missing,
}

impl Problem {
    /// Says whether some feature is computed from earlier values of the target.
    pub fn has_lagged_target(&self) -> bool {
        let names = self.frame.names();
        let target = self.target.columns(names).unwrap_or_default();
        let is_of_target = |name: &str| {
            names
                .find(name)
                .is_ok_and(|found| target.iter().any(|&(column, _)| column == found))
        };
        self.definitions.iter().any(|definition| match definition {
            Definition::Lagged(expr) => expr.names().into_iter().any(is_of_target),
            _ => false,
        })
    }

    pub fn prepare(
        source: Source,
        request: &Request,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let names = &source.names;
        let target = Definition::of(parse_item(&request.target, names)?)?.respelled(names)?;
        let condition = request
            .condition
            .as_ref()
            .map(|text| parse_item(text, names))
            .transpose()?;
        let mut formula = Formula::default();
        let mut feature_sets = vec![formula.terms(&request.features, names)?];
        let offset = std::mem::take(&mut formula.offset);
        for alternative in &request.alternatives {
            feature_sets.push(formula.terms(std::slice::from_ref(alternative), names)?);
            offset.require_same(&std::mem::take(&mut formula.offset))?;
        }
        let target_columns = target.columns(names)?;
        if !request.target_is_truth {
            refuse_target_as_feature(&target, &formula.definitions, names)?;
            refuse_target_as_feature(
                &target,
                offset.sum().map(Definition::Computed).as_slice(),
                names,
            )?;
        }
        let keys = &request.keys;
        let lag_columns = require_sound(&formula.definitions, &target_columns, keys, names)?;
        let offset_columns = offset.columns(names)?;
        let weights = request
            .weights
            .as_ref()
            .map(|text| Definition::of(parse_item(text, names)?)?.respelled(names))
            .transpose()?;
        let weight_columns = columns_of_all(weights.as_slice(), names)?;
        // Like the keys, the weights are never default features and are never imputed.
        let key_columns = [request.keys.columns(&source)?, weight_columns.clone()].concat();
        let named = [
            columns_of_all(&formula.definitions, names)?,
            target_columns.clone(),
            weight_columns,
            offset_columns.clone(),
            lag_columns.clone(),
        ]
        .concat();
        let free = free_columns(request, &target, &target_columns, &key_columns, names)?;
        let uses = uses_of(&formula.definitions, &target_columns, names)?;
        let (mut lags, mut history, mut naive) = (Lags::default(), None, None);
        let (mut frame, selected) = select_rows(source, request, &named, &free, uses, |frame| {
            if formula
                .definitions
                .iter()
                .any(|feature| matches!(feature, Definition::Lagged(_)))
            {
                let learned = Lags::learn(frame, &formula.definitions, keys)?;
                (lags, history) = (learned.0, Some(learned.1));
                // The naive forecast may read every row that the lags do.
                naive = last_known(frame, &target, keys)?;
            }
            Ok(())
        })?;
        if history.is_none() {
            naive = last_known(&mut frame, &target, keys)?;
        }
        if request.missing == Missing::Error {
            drop_incomplete(&mut frame, &lag_columns, request.missing)?;
        }
        let chosen_by_user = formula.definitions.len();
        let needed = if request.missing == Missing::Impute {
            Vec::new()
        } else {
            rows_with(&mut frame, &target_columns)?
        };
        for column in DefaultColumns::among(&mut frame, free, &needed)?.0 {
            feature_sets[0].push(formula.variable(Definition::Column(frame.name(column).into())));
        }
        let definitions = formula.definitions;
        drop_missing(
            &mut frame,
            &definitions,
            [target_columns, key_columns, offset_columns].concat(),
            request.missing,
        )?;
        lags.drop_incomplete(&mut frame)?;
        let row_weights = weights
            .as_ref()
            .map(|weights| read_weights(&mut frame, weights))
            .transpose()?;
        let mut data = read_dataset(&mut frame, &definitions, &lags, &target, request)?;
        data.weights = row_weights;
        data.offset = offset.values(&mut frame)?;
        diagnostics.absorb(std::mem::take(&mut frame.diagnostics));
        if request.check_dependence && request.splits_rows && data.keys.folds.is_none() {
            keep_copies_together(&mut data, &frame, diagnostics);
        }
        Ok(Self {
            data,
            frame,
            feature_sets,
            definitions,
            target,
            weights,
            selected,
            named_variables: chosen_by_user,
            has_chosen_features: !request.features.is_empty(),
            last_known: naive,
            history,
            offset,
            condition,
            missing: request.missing,
        })
    }

    /// Returns a column's cell in each of the file's rows, as the file wrote it.
    pub fn written_cells(&self, name: &str) -> Result<Factor> {
        let (column, rows) = (self.frame.names().find(name)?, self.frame.raw_rows()?);
        let cell = |row| rows.cells(row).nth(column).unwrap_or_default().into_owned();
        Ok(Factor {
            codes: (0..self.frame.rows_read() as u32).collect(),
            levels: (0..self.frame.rows_read()).map(cell).collect(),
        })
    }
}

/// Lists the columns that may become default features. There are none if the user names the features.
fn free_columns(
    request: &Request,
    target: &Definition,
    target_columns: &[(usize, Reading)],
    key_columns: &[(usize, Reading)],
    names: &Names,
) -> Result<Vec<usize>> {
    let mut is_free = vec![request.features.is_empty(); names.all().len()];
    for column in request.excluded(names)? {
        is_free[column] = false;
    }
    for &(column, _) in key_columns {
        is_free[column] = false;
    }
    // A known truth may be computed from the features, so its columns stay available.
    if !(request.target_is_truth && matches!(target, Definition::Computed(_))) {
        for &(column, _) in target_columns {
            is_free[column] = false;
        }
    }
    Ok((0..is_free.len())
        .filter(|&column| is_free[column])
        .collect())
}

/// Computes the variables, the target and the keys on the rows that remain in `frame`.
fn read_dataset(
    frame: &mut Frame,
    definitions: &[Definition],
    lags: &Lags,
    target: &Definition,
    request: &Request,
) -> Result<Dataset> {
    Ok(Dataset {
        variables: definitions
            .iter()
            .enumerate()
            .map(|(index, definition)| {
                let values = lags
                    .values(index, frame)
                    .map_or_else(|| definition.values(frame), Ok)?;
                variable(definition, values, request.missing)
            })
            .collect::<Result<_>>()?,
        target: read_target(frame, target, request)?,
        keys: request.keys.keys(frame)?,
        weights: None,
        offset: None,
        origins: frame.file_rows().iter().map(|row| row as u32).collect(),
        cells: request.keep_cells.then(|| frame.raw_rows()).transpose()?,
    })
}

fn uses_of(features: &[Definition], target: &[(usize, Reading)], names: &Names) -> Result<Uses> {
    let mut uses = Uses {
        responses: target.iter().map(|&(column, _)| column).collect(),
        ..Uses::default()
    };
    for feature in features {
        match feature {
            Definition::Column(name) => uses.features.push(names.find(name)?),
            Definition::Factor(name) => uses.categories.push(names.find(name)?),
            Definition::Computed(_) | Definition::Lagged(_) => {}
        }
    }
    Ok(uses)
}

fn keep_copies_together(data: &mut Dataset, frame: &Frame, diagnostics: &mut Diagnostics) {
    data.keys.groups = group_copies(data, || frame.lines());
    if let Some(groups) = &data.keys.groups {
        diagnostics.note(format!(
            "{} of the {} rows are exact copies of others, so each stays with its original when the rows are split; --independent splits them freely",
            data.height() - groups.levels.len(),
            data.height()
        ));
    }
}

fn refuse_target_as_feature(
    target: &Definition,
    features: &[Definition],
    names: &Names,
) -> Result<()> {
    // A target such as `after - before` may well have `before` as a feature.
    if let [(column, _)] = target.columns(names)?[..]
        && columns_of_all(features, names)?
            .iter()
            .any(|&(other, _)| other == column)
    {
        return Err(Error::usage(
            format!(
                "{} is both the target and a feature",
                quoted(&names.all()[column])
            ),
            "take it out of -x",
        ));
    }
    Ok(())
}

pub(super) fn has_missing(values: &Values) -> bool {
    match values {
        Values::Numbers(values) => values.iter().any(|value| value.is_nan()),
        Values::Levels(factor) => factor.codes.contains(&NO_LEVEL),
    }
}

fn variable(definition: &Definition, values: Values, missing: Missing) -> Result<Variable> {
    if matches!(&values, Values::Levels(factor) if factor.levels.is_empty()) {
        return Err(Error::data(
            format!(
                "the feature {} has no value in the rows used",
                quoted(&definition.name())
            ),
            "leave it out",
        ));
    }
    Ok(Variable {
        name: definition.name().into(),
        has_missing: missing == Missing::Impute && has_missing(&values),
        values,
    })
}
