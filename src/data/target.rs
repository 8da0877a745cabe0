//! The target: numbers, or classes.

use super::dataset::{Target, Values};
use super::request::{Request, Task};
use super::variables::Definition;
use crate::diagnostics::{Warning, listed, quoted};
use crate::error::{Error, Result};
use crate::expr::Columns;
use crate::input::{Frame, folded};
use crate::limits;
use crate::linalg::vector::extremes;
use crate::rows::{Factor, Shared};

pub(super) fn as_numbers(definition: &Definition, frame: &mut Frame) -> Result<Shared<f64>> {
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

pub(super) fn as_classes(values: Values) -> Result<Factor> {
    let too_many = || {
        Error::data(
            format!(
                "the target has more than the limit of {} classes",
                limits::CLASSES
            ),
            "choose another target, or for numbers a model that does regression",
        )
    };
    match values {
        Values::Levels(factor) if factor.levels.len() > limits::CLASSES => Err(too_many()),
        Values::Levels(factor) => Ok(factor),
        Values::Numbers(values) => {
            let levels = distinct(&values, limits::CLASSES).ok_or_else(too_many)?;
            let codes = values
                .iter()
                .map(|&value| levels.partition_point(|&level| level < value) as u32)
                .collect();
            Ok(Factor {
                codes,
                levels: levels.iter().map(f64::to_string).collect(),
            })
        }
    }
}

pub(super) fn read_target(
    frame: &mut Frame,
    definition: &Definition,
    request: &Request,
) -> Result<Target> {
    let name = quoted(&definition.name());
    let values = definition.values(frame)?;
    let few = if let Values::Numbers(values) = &values {
        distinct(values, 10)
    } else {
        None
    };
    let looks_like_classes =
        matches!(values, Values::Levels(_)) || few.as_ref().is_some_and(|few| few.len() == 2);
    let task = request.task.unwrap_or(if looks_like_classes {
        Task::Classification
    } else {
        Task::Regression
    });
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
            frame.diagnostics.warn(Warning::FewTargetValues {
                target: definition.name(),
                values: few.len(),
            });
        }
        let numbers = match values {
            Values::Numbers(numbers) => numbers,
            Values::Levels(factor) => two_levels_as_numbers(&factor, frame, definition)?,
        };
        let (least, greatest) = extremes(&numbers);
        let size = greatest.max(-least);
        if size > 1e70 || 0.0 < size && size < 1e-70 {
            return Err(Error::data(
                format!(
                    "the target {name} reaches {size:e}, and its squared errors would be out of range"
                ),
                "rescale it, as in -y 'y / 1e100'",
            ));
        }
        return Ok(Target::Numbers(numbers));
    }
    let is_continuous = matches!(&values, Values::Numbers(values) if few.is_none() && values.iter().any(|value| value.fract() != 0.0));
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
            format!(
                "the target {name} has {} classes in {} rows",
                classes.levels.len(),
                classes.codes.len()
            ),
            "choose a target whose values repeat",
        ));
    }
    with_positive(classes, request.positive.as_deref()).map(Target::Classes)
}

/// Two classes are regressed on as 0 and 1.
fn two_levels_as_numbers(
    factor: &Factor,
    frame: &mut Frame,
    definition: &Definition,
) -> Result<Shared<f64>> {
    let [zero, one] = &factor.levels[..] else {
        return Err(Error::data(
            format!(
                "the target {} holds text, which cannot be regressed on",
                quoted(&definition.name())
            ),
            "use a model that classifies, such as -m logistic",
        ));
    };
    frame.diagnostics.note(format!(
        "the target is regressed on, with {} as 0 and {} as 1",
        quoted(zero),
        quoted(one)
    ));
    Ok(factor.codes.iter().map(|&code| f64::from(code)).collect())
}

fn with_positive(classes: Factor, positive: Option<&str>) -> Result<Factor> {
    let Some(positive) = positive else {
        return Ok(classes);
    };
    if classes.levels.len() != 2 {
        return Err(Error::usage(
            format!(
                "--positive has no effect with {} classes",
                classes.levels.len()
            ),
            format!(
                "drop it, or make two, as in -y \"y == {}\"",
                quoted(positive)
            ),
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
            .or_else(|| {
                self.levels
                    .iter()
                    .position(|level| folded(level) == folded(name))
            });
        found.ok_or_else(|| {
            Error::data(
                format!("{option} {} matches no row", quoted(name)),
                format!(
                    "choose among {}",
                    listed(self.levels.iter().map(|level| quoted(level)))
                ),
            )
        })
    }
}
