//! Reads the target as numbers or as classes.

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

/// A numeric target with at most this many distinct values may really hold classes.
const FEW_VALUES: usize = 10;
/// With more classes than this, there must be at least two rows per class on average.
const MANY_CLASSES: usize = 10;
/// Above this magnitude, powers of the squared errors could overflow.
const LARGEST_SIZE: f64 = 1e70;
/// Below this magnitude, powers of the squared errors could underflow.
const SMALLEST_SIZE: f64 = 1e-70;

pub(super) fn as_numbers(definition: &Definition, frame: &mut Frame) -> Result<Shared<f64>> {
    match definition.values(frame)? {
        Values::Numbers(values) => Ok(values),
        Values::Levels(_) => Columns::numbers(frame, &definition.name()),
    }
}

/// Returns the distinct values in ascending order, or `None` if there are more than `most`.
fn distinct(values: &[f64], most: usize) -> Option<Vec<f64>> {
    let mut levels: Vec<f64> = Vec::new();
    for value in values.iter().map(|value| value + 0.0) {
        if let Err(at) = levels.binary_search_by(|other| other.total_cmp(&value)) {
            levels.insert(at, value);
        }
        if levels.len() > most {
            return None;
        }
    }
    Some(levels)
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
    let few_values = if let Values::Numbers(values) = &values {
        distinct(values, FEW_VALUES)
    } else {
        None
    };
    let looks_like_classes = matches!(values, Values::Levels(_))
        || few_values
            .as_ref()
            .is_some_and(|few_values| few_values.len() == 2);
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
        if let Some(few_values) = few_values.filter(|few_values| {
            request.task.is_none()
                && !request.target_is_truth
                && few_values.len() > 2
                && few_values.iter().all(|value| value.fract() == 0.0)
        }) {
            frame.diagnostics.warn(Warning::FewTargetValues {
                target: definition.name(),
                values: few_values.len(),
            });
        }
        let numbers = match values {
            Values::Numbers(numbers) => numbers,
            Values::Levels(factor) => two_levels_as_numbers(&factor, frame, definition)?,
        };
        require_moderate_size(&numbers, &name)?;
        return Ok(Target::Numbers(numbers));
    }
    let is_continuous = matches!(&values, Values::Numbers(values) if few_values.is_none() && values.iter().any(|value| value.fract() != 0.0));
    if is_continuous {
        return Err(Error::data(
            format!("the target {name} holds measurements, not classes"),
            "use a model that does regression, or make classes, as in -y 'y > 0'",
        ));
    }
    let classes = as_classes(values)?;
    require_usable_classes(&classes, &name)?;
    with_positive(classes, request.positive.as_deref()).map(Target::Classes)
}

/// Refuses a numeric target whose squared errors would overflow or underflow.
fn require_moderate_size(numbers: &[f64], name: &str) -> Result<()> {
    let (least, greatest) = extremes(numbers);
    let size = greatest.max(-least);
    if size > LARGEST_SIZE || 0.0 < size && size < SMALLEST_SIZE {
        return Err(Error::data(
            format!(
                "the target {name} reaches {size:e}, and its squared errors would be out of range"
            ),
            "rescale it, as in -y 'y / 1e100'",
        ));
    }
    Ok(())
}

/// Refuses a target that has only one class, or whose classes hardly repeat.
fn require_usable_classes(classes: &Factor, name: &str) -> Result<()> {
    if classes.levels.len() < 2 {
        return Err(Error::data(
            format!(
                "the target {name} has only one class, {}",
                listed(classes.levels.iter().map(|level| quoted(level)))
            ),
            "give rows of at least two",
        ));
    }
    if classes.levels.len() > MANY_CLASSES && 2 * classes.levels.len() > classes.codes.len() {
        return Err(Error::data(
            format!(
                "the target {name} has {} classes in {} rows",
                classes.levels.len(),
                classes.codes.len()
            ),
            "choose a target whose values repeat",
        ));
    }
    Ok(())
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
    /// Finds the level called `name`, exactly or else ignoring case. An error blames `option`.
    pub fn find_level(&self, name: &str, option: &str) -> Result<usize> {
        let index = self
            .levels
            .iter()
            .position(|level| level == name)
            .or_else(|| {
                self.levels
                    .iter()
                    .position(|level| folded(level) == folded(name))
            });
        index.ok_or_else(|| {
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
