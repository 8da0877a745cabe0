//! From a file and the user's words to a data set, and from further files to data sets that match it.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::dataset::{Dataset, Keys, Target, Values, Variable};
use super::defaults::{DefaultColumns, gives_away};
use super::dependence::refuse_dependent_rows;
use super::formula::{Formula, Term, items};
use super::gaps::{Missing, drop_incomplete, keep_where};
use super::variables::{Definition, columns_of};
use crate::diagnostics::{Diagnostics, counted, listed, quoted};
use crate::error::{Error, Result};
use crate::expr::{Columns, Expr, parse_item};
use crate::input::{Column, Frame, Names, Reading, Source, folded};
use crate::limits;
use crate::linalg::vector::extremes;
use crate::rows::{Factor, NO_LEVEL, Rows, Shared, ascending};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    Regression,
    Classification,
}

/// The columns that say how rows may be split or resampled.
#[derive(Debug, Clone, Default)]
pub struct KeyColumns {
    pub strata: Option<String>,
    pub group: Option<String>,
    pub time: Option<String>,
    pub fold: Option<String>,
    pub by: Option<String>,
}

impl KeyColumns {
    pub fn columns(&self, source: &Source) -> Result<Vec<(usize, Reading)>> {
        let readings = [
            (&self.strata, Reading::Typed),
            (&self.group, Reading::Text),
            (&self.time, source.time_reading()),
            (&self.fold, Reading::Text),
            (&self.by, Reading::Text),
        ];
        readings
            .into_iter()
            .filter_map(|(name, reading)| Some(source.names.find(name.as_ref()?).map(|column| (column, reading))))
            .collect()
    }

    pub fn keys(&self, frame: &mut Frame) -> Result<Keys> {
        Ok(Keys {
            strata: read_named(frame, &self.strata, |frame, column| frame.column(column, Reading::Typed))?
                .map(strata_of),
            groups: read_named(frame, &self.group, Frame::factor)?,
            times: read_named(frame, &self.time, Frame::times)?,
            folds: read_named(frame, &self.fold, Frame::factor)?,
        })
    }

    pub fn by(&self, frame: &mut Frame) -> Result<Option<Factor>> {
        read_named(frame, &self.by, Frame::factor)
    }
}

fn read_named<T>(
    frame: &mut Frame,
    name: &Option<String>,
    read: impl Fn(&mut Frame, usize) -> Result<T>,
) -> Result<Option<T>> {
    name.as_ref().map(|name| read(frame, frame.names().find(name)?)).transpose()
}

/// Numbers that repeat a lot, or are few, are strata themselves. Others are cut at quantiles.
fn strata_of(column: Column) -> Shared<u32> {
    let values = match column {
        Column::Levels(factor) => return factor.codes,
        Column::Numbers(values) => values,
    };
    let order = ascending(&values);
    let ties = || order.chunk_by(|&a, &b| values[a as usize] == values[b as usize]);
    let distinct = ties().count();
    let are_codes = values.iter().all(|value| value.fract() == 0.0) && ties().all(|tie| tie.len() > 1);
    let bins = (values.len() / 10).clamp(2, 10);
    let (mut strata, mut below) = (vec![0; values.len()], 0);
    for (index, tie) in ties().enumerate() {
        let stratum = if distinct <= bins || are_codes { index } else { below * bins / values.len() };
        tie.iter().for_each(|&row| strata[row as usize] = stratum as u32);
        below += tie.len();
    }
    strata.into()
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
    pub condition: Option<String>,
    pub missing: Missing,
    pub keys: KeyColumns,
    /// The task, if the user or the model settles it.
    pub task: Option<Task>,
    pub positive: Option<String>,
    /// Whether single rows will be shuffled, without the user having vouched for that.
    pub check_dependence: bool,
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

pub struct Problem {
    pub data: Dataset,
    pub frame: Frame,
    pub feature_sets: Vec<Vec<Term>>,
    pub definitions: Vec<Definition>,
    pub target: Definition,
    /// The file's rows that satisfy `--where`, if the cells are kept.
    pub selected: Vec<u32>,
    /// Whether the user named the features.
    pub has_chosen_features: bool,
    condition: Option<Expr>,
    missing: Missing,
}

impl Problem {
    pub fn prepare(source: Source, request: &Request, diagnostics: &mut Diagnostics) -> Result<Self> {
        let names = &source.names;
        let target = Definition::of(parse_item(&request.target, names)?)?.respelled(names)?;
        let condition = request.condition.as_ref().map(|text| parse_item(text, names)).transpose()?;
        let mut formula = Formula::default();
        let mut feature_sets = vec![formula.terms(&request.features, names)?];
        for alternative in &request.alternatives {
            feature_sets.push(formula.terms(std::slice::from_ref(alternative), names)?);
        }
        let target_columns = target.columns(names)?;
        if !request.target_is_truth {
            refuse_target_as_feature(&target, &formula.definitions, names)?;
        }
        let key_columns = request.keys.columns(&source)?;
        let reserved = [
            &key_columns[..],
            if request.target_is_truth && matches!(target, Definition::Computed(_)) {
                &[]
            } else {
                &target_columns[..]
            },
        ]
        .concat();
        let named = [columns_of_all(&formula.definitions, names)?, target_columns.clone()].concat();
        let excluded = request.excluded(names)?;
        let mut is_free = vec![request.features.is_empty(); names.all().len()];
        reserved
            .iter()
            .map(|&(column, _)| column)
            .chain(excluded.iter().copied())
            .for_each(|column| is_free[column] = false);
        let free: Vec<usize> = (0..is_free.len()).filter(|&column| is_free[column]).collect();
        let (mut frame, selected) = select_rows(source, request, &named, &free)?;
        let chosen_by_user = formula.definitions.len();
        for column in DefaultColumns::among(&mut frame, free)?.0 {
            feature_sets[0].push(formula.variable(Definition::Column(frame.name(column).into())));
        }
        let definitions = formula.definitions;
        drop_gaps(&mut frame, &definitions, [target_columns, key_columns].concat(), request.missing)?;
        let data = Dataset {
            variables: definitions
                .iter()
                .map(|definition| variable(definition, definition.values(&mut frame)?, request.missing))
                .collect::<Result<_>>()?,
            target: read_target(&mut frame, &target, request)?,
            keys: request.keys.keys(&mut frame)?,
            origins: frame.file_rows().iter().map(|row| row as u32).collect(),
            cells: request.keep_cells.then(|| frame.raw_rows().map(Arc::new)).transpose()?,
        };
        diagnostics.absorb(std::mem::take(&mut frame.diagnostics));
        let leaks = data.variables[chosen_by_user..]
            .iter()
            .filter(|variable| !request.target_is_truth && gives_away(variable, &data.target));
        let leaks = listed(leaks.map(|variable| quoted(&variable.name)));
        if !leaks.is_empty() {
            diagnostics.warn(format!("the target is all but given away by {leaks}; if that would not be known when predicting, pass --exclude"));
        }
        Ok(Self {
            data,
            frame,
            feature_sets,
            definitions,
            target,
            selected,
            has_chosen_features: !request.features.is_empty(),
            condition,
            missing: request.missing,
        })
    }

    /// The rows of a test file, treated as the learning rows were, and its `group` column.
    pub fn test_set(&self, source: Source, group: &Option<String>, diagnostics: &mut Diagnostics) -> Result<Dataset> {
        let target_columns = self.target.columns(&source.names)?;
        let mut frame = self.read_matching(source, &target_columns)?;
        if let Some(condition) = &self.condition {
            keep_where(&mut frame, condition, self.missing)?;
        }
        drop_gaps(&mut frame, &self.matching_definitions(), target_columns, self.missing)?;
        let target = match &self.data.target {
            Target::Numbers(_) => Target::Numbers(as_numbers(&self.target, &mut frame)?),
            Target::Classes(known) => {
                let found = as_classes(self.target.values(&mut frame)?)?;
                let classes = aligned(&found, &known.levels);
                if let Some(row) = classes.codes.iter().position(|&code| code as usize >= known.levels.len()) {
                    let class = quoted(&found.levels[found.codes[row] as usize]);
                    return Err(Error::data(
                        format!("line {}: the class {class} is not among the learning rows", frame.line(row)),
                        "correct it, or leave it out with --where",
                    ));
                }
                Target::Classes(classes)
            }
        };
        let group = group.clone().filter(|name| frame.names().contains(name));
        let keys = Keys { groups: read_named(&mut frame, &group, Frame::factor)?, ..Keys::default() };
        let data = Dataset { keys, ..self.matching(&mut frame, target)? };
        diagnostics.absorb(frame.diagnostics);
        Ok(data)
    }

    /// A file to predict, and those of its rows that have every feature. Their target is a placeholder.
    pub fn new_rows(&self, source: Source, diagnostics: &mut Diagnostics) -> Result<(Frame, Dataset)> {
        let mut frame = self.read_matching(source, &[])?;
        if self.missing != Missing::Impute {
            let mut complete = vec![true; frame.height()];
            for (column, reading) in columns_of_all(&self.matching_definitions(), frame.names())? {
                complete
                    .iter_mut()
                    .zip(frame.present(column, reading)?)
                    .for_each(|(complete, present)| *complete &= present);
            }
            frame.filter(&complete);
            if frame.height() < complete.len() {
                frame.diagnostics.warn(format!(
                    "no prediction for {} with a missing feature",
                    counted(complete.len() - frame.height(), "row")
                ));
            }
        }
        let blank = frame.raw_rows()?.blank_rows;
        if blank > 0 {
            frame.diagnostics.warn(format!(
                "skipped {} among the rows, so match the predictions by their cells, not by their place",
                counted(blank, "blank line")
            ));
        }
        let placeholder = self.data.target.take(Rows::List(&vec![0; frame.height()]));
        let data = self.matching(&mut frame, placeholder)?;
        diagnostics.absorb(std::mem::take(&mut frame.diagnostics));
        Ok((frame, data))
    }

    /// The definitions, with each column's type fixed to what it was in the learning file.
    fn matching_definitions(&self) -> Vec<Definition> {
        let fixed = |(definition, variable): (&Definition, &Variable)| match (definition, &variable.values) {
            (Definition::Column(name), Values::Levels(_)) => Definition::Factor(name.clone()),
            _ => definition.clone(),
        };
        self.definitions.iter().zip(self.data.variables.iter()).map(fixed).collect()
    }

    fn read_matching(&self, source: Source, further: &[(usize, Reading)]) -> Result<Frame> {
        let wanted = [&columns_of_all(&self.matching_definitions(), &source.names)?, further].concat();
        Frame::read(source, &wanted)
    }

    fn matching(&self, frame: &mut Frame, target: Target) -> Result<Dataset> {
        let mut variables = Vec::new();
        for (definition, known) in self.matching_definitions().iter().zip(self.data.variables.iter()) {
            let values = match (&known.values, definition) {
                (Values::Levels(known), Definition::Factor(name)) => {
                    // The learning file settles which spellings are one level, so this file's own remarks do not apply.
                    let Column::Levels(found) = frame.peek(frame.names().find(name)?, Reading::Text)? else {
                        unreachable!("a column read as text has levels")
                    };
                    let factor = aligned(&found, &known.levels);
                    if let Some(row) = factor.codes.iter().position(|&code| code as usize == known.levels.len()) {
                        let level = quoted(&found.levels[found.codes[row] as usize]);
                        frame.diagnostics.warn(format!("column {} has levels that the learning rows lack, such as {level}; they get the mean of the known levels' effects", quoted(name)));
                    }
                    Values::Levels(factor)
                }
                _ => Values::Numbers(as_numbers(definition, frame)?),
            };
            variables.push(Variable { values, ..known.clone() });
        }
        let cells = self.data.cells.as_ref().map(|_| frame.raw_rows().map(Arc::new)).transpose()?;
        Ok(Dataset {
            variables: variables.into(),
            target,
            keys: Keys::default(),
            origins: frame.file_rows().iter().map(|row| row as u32).collect(),
            cells,
        })
    }

    /// Has every fit learn a filling for every feature, since another file may lack cells that this one has.
    pub fn expect_gaps(&mut self, other: &Dataset) {
        let widened = self
            .data
            .variables
            .iter()
            .zip(other.variables.iter())
            .map(|(own, other)| Variable { has_gaps: own.has_gaps || has_gaps(&other.values), ..own.clone() });
        self.data.variables = widened.collect();
    }
}

/// Reads the `named` and the `free` columns, applies `--where`, and looks for dependence in columns that no option
/// names. Also gives the file's rows that are left, if the cells are kept.
fn select_rows(
    source: Source,
    request: &Request,
    named: &[(usize, Reading)],
    free: &[usize],
) -> Result<(Frame, Vec<u32>)> {
    let condition = request.condition.as_ref().map(|text| parse_item(text, &source.names)).transpose()?;
    let condition_columns =
        condition.as_ref().map_or(Ok(Vec::new()), |condition| columns_of(condition, &source.names))?;
    let named = [named, &request.keys.columns(&source)?, &condition_columns].concat();
    let excluded = request.excluded(&source.names)?;
    let mut frame = Frame::read(
        source,
        &named.iter().copied().chain(free.iter().map(|&column| (column, Reading::Typed))).collect::<Vec<_>>(),
    )?;
    if let Some(condition) = &condition {
        keep_where(&mut frame, condition, request.missing)?;
    }
    if request.check_dependence {
        refuse_dependent_rows(
            &mut frame,
            &named.iter().map(|&(column, _)| column).chain(excluded).collect::<Vec<_>>(),
        )?;
    }
    let selected =
        frame.file_rows().iter().take(if request.keep_cells { usize::MAX } else { 0 }).map(|row| row as u32).collect();
    Ok((frame, selected))
}

/// For a run without a target: the rows that satisfy `--where` and have their keys, and all that satisfy it.
pub fn read_rows(
    source: Source,
    request: &Request,
    named: &[(usize, Reading)],
    free: &[usize],
) -> Result<(Frame, Vec<u32>)> {
    let key_columns = request.keys.columns(&source)?;
    let (mut frame, selected) = select_rows(source, request, named, free)?;
    drop_incomplete(&mut frame, &key_columns, request.missing)?;
    Ok((frame, selected))
}

fn columns_of_all(definitions: &[Definition], names: &Names) -> Result<Vec<(usize, Reading)>> {
    Ok(definitions.iter().map(|definition| definition.columns(names)).collect::<Result<Vec<_>>>()?.concat())
}

fn refuse_target_as_feature(target: &Definition, features: &[Definition], names: &Names) -> Result<()> {
    // A target such as `after - before` may well have `before` as a feature.
    if let [(column, _)] = target.columns(names)?[..]
        && columns_of_all(features, names)?.iter().any(|&(other, _)| other == column)
    {
        return Err(Error::usage(
            format!("{} is both the target and a feature", quoted(&names.all()[column])),
            "take it out of -x",
        ));
    }
    Ok(())
}

fn drop_gaps(
    frame: &mut Frame,
    features: &[Definition],
    mut required: Vec<(usize, Reading)>,
    missing: Missing,
) -> Result<()> {
    let feature_columns = columns_of_all(features, frame.names())?;
    if missing != Missing::Impute {
        required.extend(feature_columns);
    }
    drop_incomplete(frame, &required, missing)
}

fn has_gaps(values: &Values) -> bool {
    match values {
        Values::Numbers(values) => values.iter().any(|value| value.is_nan()),
        Values::Levels(factor) => factor.codes.contains(&NO_LEVEL),
    }
}

fn variable(definition: &Definition, values: Values, missing: Missing) -> Result<Variable> {
    if matches!(&values, Values::Levels(factor) if factor.levels.is_empty()) {
        return Err(Error::data(
            format!("the feature {} has no value in the rows used", quoted(&definition.name())),
            "leave it out",
        ));
    }
    Ok(Variable { name: definition.name().into(), has_gaps: missing == Missing::Impute && has_gaps(&values), values })
}

/// A column's codes among known levels, matched exactly or else without case. Others get the code past the last.
fn aligned(found: &Factor, known: &Arc<[String]>) -> Factor {
    let spellings = known.iter().map(|level| folded(level)).zip(0..).chain(known.iter().cloned().zip(0..));
    let codes: HashMap<String, u32> = spellings.collect();
    let code =
        |level: &String| codes.get(level).or_else(|| codes.get(&folded(level))).copied().unwrap_or(known.len() as u32);
    found.recoded(&found.levels.iter().map(code).collect::<Vec<_>>(), known.clone())
}

fn as_numbers(definition: &Definition, frame: &mut Frame) -> Result<Shared<f64>> {
    match definition.values(frame)? {
        Values::Numbers(values) => Ok(values),
        Values::Levels(_) => Columns::numbers(frame, &definition.name()),
    }
}

/// The distinct values in order, unless there are more than `most`.
fn distinct(values: &[f64], most: usize) -> Option<Vec<f64>> {
    let mut found: Vec<f64> = Vec::new();
    for value in values.iter().map(|value| value + 0.0) {
        if let Err(at) = found.binary_search_by(|other| other.total_cmp(&value)) {
            found.insert(at, value);
        }
        if found.len() > most {
            return None;
        }
    }
    Some(found)
}

fn as_classes(values: Values) -> Result<Factor> {
    let too_many = || {
        Error::data(
            format!("the target has more than the limit of {} classes", limits::CLASSES),
            "choose another target, or for numbers a model that does regression",
        )
    };
    match values {
        Values::Levels(factor) if factor.levels.len() > limits::CLASSES => Err(too_many()),
        Values::Levels(factor) => Ok(factor),
        Values::Numbers(values) => {
            let levels = distinct(&values, limits::CLASSES).ok_or_else(too_many)?;
            let codes = values.iter().map(|&value| levels.partition_point(|&level| level < value) as u32).collect();
            Ok(Factor { codes, levels: levels.iter().map(f64::to_string).collect() })
        }
    }
}

fn read_target(frame: &mut Frame, definition: &Definition, request: &Request) -> Result<Target> {
    let name = quoted(&definition.name());
    let values = definition.values(frame)?;
    let few = if let Values::Numbers(values) = &values { distinct(values, 10) } else { None };
    let looks_like_classes = matches!(values, Values::Levels(_)) || few.as_ref().is_some_and(|few| few.len() == 2);
    let task = request.task.unwrap_or(if looks_like_classes { Task::Classification } else { Task::Regression });
    if task == Task::Regression || request.target_is_truth {
        if request.positive.is_some() {
            return Err(Error::usage(
                format!("--positive has no effect, since {name} is regressed on"),
                "drop it, or pass --task classification",
            ));
        }
        if let Some(few) = few.filter(|few| {
            request.task.is_none()
                && !request.target_is_truth
                && few.len() > 2
                && few.iter().all(|value| value.fract() == 0.0)
        }) {
            frame.diagnostics.warn(format!("the target {name} has only {} distinct whole numbers and is regressed on; if they are classes, pass --task classification", few.len()));
        }
        let numbers = match values {
            Values::Numbers(numbers) => numbers,
            Values::Levels(factor) => two_levels_as_numbers(&factor, frame, definition)?,
        };
        let (least, greatest) = extremes(&numbers);
        let size = greatest.max(-least);
        if size > 1e70 || 0.0 < size && size < 1e-70 {
            return Err(Error::data(
                format!("the target {name} reaches {size:e}, and its squared errors would be out of range"),
                "rescale it, as in -y 'y / 1e100'",
            ));
        }
        return Ok(Target::Numbers(numbers));
    }
    let is_continuous =
        matches!(&values, Values::Numbers(values) if few.is_none() && values.iter().any(|value| value.fract() != 0.0));
    if is_continuous {
        return Err(Error::data(
            format!("the target {name} holds measurements, not classes"),
            "use a model that does regression, or make classes, as in -y 'y > 0'",
        ));
    }
    let classes = as_classes(values)?;
    if classes.levels.len() < 2 {
        return Err(Error::data(
            format!(
                "the target {name} has only one class, {}",
                listed(classes.levels.iter().map(|level| quoted(level)))
            ),
            "give rows of at least two",
        ));
    }
    if classes.levels.len() > 10 && 2 * classes.levels.len() > classes.codes.len() {
        return Err(Error::data(
            format!("the target {name} has {} classes in {} rows", classes.levels.len(), classes.codes.len()),
            "choose a target whose values repeat",
        ));
    }
    with_positive(classes, request.positive.as_deref()).map(Target::Classes)
}

/// Two classes are regressed on as 0 and 1.
fn two_levels_as_numbers(factor: &Factor, frame: &mut Frame, definition: &Definition) -> Result<Shared<f64>> {
    let [zero, one] = &factor.levels[..] else {
        return Err(Error::data(
            format!("the target {} holds text, which cannot be regressed on", quoted(&definition.name())),
            "use a model that classifies, such as -m logistic",
        ));
    };
    frame.diagnostics.note(format!("the target is regressed on, with {} as 0 and {} as 1", quoted(zero), quoted(one)));
    Ok(factor.codes.iter().map(|&code| f64::from(code)).collect())
}

fn with_positive(classes: Factor, positive: Option<&str>) -> Result<Factor> {
    let Some(positive) = positive else { return Ok(classes) };
    if classes.levels.len() != 2 {
        return Err(Error::usage(
            format!("--positive has no effect with {} classes", classes.levels.len()),
            format!("drop it, or make two, as in -y \"y == {}\"", quoted(positive)),
        ));
    }
    Ok(match classes.find_level(positive, "--positive")? {
        0 => classes.recoded(&[1, 0], classes.levels.iter().rev().cloned().collect()),
        _ => classes,
    })
}

impl Factor {
    /// The level that the value of `option` names, exactly or else without case.
    pub fn find_level(&self, name: &str, option: &str) -> Result<usize> {
        let found = self
            .levels
            .iter()
            .position(|level| level == name)
            .or_else(|| self.levels.iter().position(|level| folded(level) == folded(name)));
        found.ok_or_else(|| {
            Error::data(
                format!("{option} {} matches no row", quoted(name)),
                format!("choose among {}", listed(self.levels.iter().map(|level| quoted(level)))),
            )
        })
    }
}
