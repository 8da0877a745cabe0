//! Computes the lagged features on all of a file's rows, before any are dropped, so that a lag never skips a row.

use std::sync::Arc;

use super::syntax::{Shift, has_lag};
use super::timeline::{Timeline, require_settled_times};
use crate::data::{Definition, KeyColumns, Values};
use crate::diagnostics::{counted, quoted};
use crate::error::{Error, Result};
use crate::expr::{DatePart, Expr, evaluate};
use crate::input::{Frame, Reading, folded};
use crate::rows::{Factor, NO_LEVEL, Shared};

/// Holds the values of each lagged feature on every row of a file. The other features have `None`.
#[derive(Default)]
pub struct Lags(Vec<Option<Track>>);

/// Holds what the lags of a test file or a file to predict need from the learning file.
pub struct History {
    keys: KeyColumns,
    timeline: Timeline,
    /// This holds the fault if the learning file's dates cannot be compared with another file's.
    settled_times: Result<()>,
    /// The operands are the largest parts of the lagged features that do not look back themselves.
    operands: Vec<(Expr, Track)>,
}

/// A track has a number or a level's code for each row, with NaN for a missing one.
#[derive(Clone)]
struct Track {
    values: Shared<f64>,
    levels: Option<Arc<[String]>>,
}

impl Lags {
    /// Computes the lags of the learning file, whose frame must still hold every row.
    pub fn learn(
        frame: &mut Frame,
        features: &[Definition],
        keys: &KeyColumns,
    ) -> Result<(Self, History)> {
        let timeline = Timeline::read(frame, keys)?;
        let settled_times = require_settled_times(frame, keys);
        let mut operands: Vec<(Expr, Track)> = Vec::new();
        let lags = Self::compute(features, &timeline, 0, &mut |expr| {
            if let Some((_, track)) = operands.iter().find(|(known, _)| known == expr) {
                return Ok(track.clone());
            }
            let track = Track::read(expr, frame)?;
            operands.push((expr.clone(), track.clone()));
            Ok(track)
        })?;
        if settled_times.is_ok() && timeline.is_uneven() {
            frame.diagnostics.note(
                "the times are unevenly spaced, and a lag counts rows, however far apart they are",
            );
        }
        let history = History {
            keys: keys.clone(),
            timeline,
            settled_times,
            operands,
        };
        Ok((lags, history))
    }

    /// Computes the features on the timeline, and leaves out its first `skipped` rows.
    fn compute(
        features: &[Definition],
        timeline: &Timeline,
        skipped: usize,
        operand: &mut dyn FnMut(&Expr) -> Result<Track>,
    ) -> Result<Self> {
        let mut tracks = Vec::new();
        for feature in features {
            let Definition::Lagged(expr) = feature else {
                tracks.push(None);
                continue;
            };
            let Track { values, levels } = track_of(expr, timeline, operand)?;
            if !values.iter().any(|value| value.is_finite()) {
                return Err(Error::data(
                    format!("no row has a value of {}", quoted(&expr.to_string())),
                    "use shorter lags, or give longer series",
                ));
            }
            let values = values[skipped..].to_vec().into();
            tracks.push(Some(Track { values, levels }));
        }
        Ok(Self(tracks))
    }

    /// Marks the rows in use that have all their lags.
    pub fn complete(&self, frame: &Frame) -> Vec<bool> {
        let tracks: Vec<&Track> = self.0.iter().flatten().collect();
        let is_complete = |row: usize| tracks.iter().all(|track| track.values[row].is_finite());
        frame.file_rows().iter().map(is_complete).collect()
    }

    /// Drops the rows that lack a lag, with a note.
    pub fn drop_incomplete(&self, frame: &mut Frame) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let complete = self.complete(frame);
        frame.filter(&complete);
        if frame.height() == 0 {
            return Err(Error::data(
                "no row has all its lags",
                "use shorter lags, or give longer series",
            ));
        }
        let dropped = complete.len() - frame.height();
        if dropped > 0 {
            frame.diagnostics.note(format!(
                "left out {} whose lags are unknown",
                counted(dropped, "row")
            ));
        }
        Ok(())
    }

    /// Returns a feature's values on the rows in use, if it is lagged. Those rows must have all their lags.
    pub fn values(&self, feature: usize, frame: &Frame) -> Option<Values> {
        let track = self.0.get(feature)?.as_ref()?;
        let values = frame.file_rows().gather(&track.values);
        Some(match track.levels.clone() {
            None => Values::Numbers(values.into()),
            Some(levels) => {
                let codes = values.into_iter().map(|code| code as u32).collect();
                Values::Levels(Factor { codes, levels }.without_unused_levels())
            }
        })
    }
}

impl History {
    /// Computes the lags of a later file, whose frame must still hold every row. It may lack the target's columns.
    pub fn continued(
        &self,
        frame: &mut Frame,
        features: &[Definition],
        target: &[String],
    ) -> Result<Lags> {
        for name in self.keys.time.iter().chain(&self.keys.series) {
            if !frame.names().contains(name) {
                return Err(Error::data(
                    format!(
                        "lags need the column {} to continue from the learning file",
                        quoted(name)
                    ),
                    "add it to this file",
                ));
            }
        }
        self.settled_times
            .clone()
            .map_err(|error| error.within("the learning file"))?;
        require_settled_times(frame, &self.keys)?;
        let later = Timeline::read(frame, &self.keys)?;
        let timeline = self.timeline.followed_by(&later, frame)?;
        let mut operands = Vec::new();
        let mut learning_rows = 0;
        for (expr, earlier) in &self.operands {
            learning_rows = earlier.values.len();
            let is_unknown = |name: &&str| {
                !frame.names().contains(name)
                    && target.iter().any(|other| folded(other) == folded(name))
            };
            let later = if expr.names().iter().any(is_unknown) {
                Track::numbers(vec![f64::NAN; frame.height()])
            } else {
                earlier.read_alike(expr, frame)?
            };
            operands.push((expr, earlier.followed_by(&later)));
        }
        Lags::compute(features, &timeline, learning_rows, &mut |expr| {
            let operand = operands.iter().find(|(known, _)| *known == expr);
            Ok(operand
                .expect("the features are those of the learning file")
                .1
                .clone())
        })
    }
}

impl Track {
    fn numbers(values: impl Into<Shared<f64>>) -> Self {
        Self {
            values: values.into(),
            levels: None,
        }
    }

    fn of(values: Values) -> Self {
        let number = |&code: &u32| {
            if code == NO_LEVEL {
                f64::NAN
            } else {
                code.into()
            }
        };
        match values {
            Values::Numbers(values) => Self::numbers(values),
            Values::Levels(factor) => Self {
                values: factor.codes.iter().map(number).collect(),
                levels: Some(factor.levels),
            },
        }
    }

    fn read(expr: &Expr, frame: &mut Frame) -> Result<Self> {
        let definition = Definition::of(expr.clone())?;
        let columns: Vec<(usize, Reading)> = definition.columns(frame.names())?;
        frame.refuse_markers(&columns)?;
        match definition {
            // An undefined value only leaves a lag unknown, since --where may be there to drop its row.
            Definition::Computed(_) if DatePart::levels_of(expr).is_none() => {
                evaluate(expr, frame).map(Self::numbers)
            }
            _ => definition.values(frame).map(Self::of),
        }
    }

    /// Reads an operand from another file, with the type that it has here.
    fn read_alike(&self, expr: &Expr, frame: &mut Frame) -> Result<Self> {
        match (&self.levels, expr) {
            (None, Expr::Name(name)) => {
                frame.refuse_markers(&[(frame.names().find(name)?, Reading::Typed)])?;
                evaluate(expr, frame).map(Self::numbers)
            }
            (Some(_), Expr::Name(name)) => {
                Definition::Factor(name.clone()).values(frame).map(Self::of)
            }
            _ => Self::read(expr, frame),
        }
    }

    /// Appends later rows. A level may then be listed twice, since levels are matched to the model's by name.
    fn followed_by(&self, later: &Self) -> Self {
        let offset = self
            .levels
            .as_ref()
            .map_or(0.0, |levels| levels.len() as f64);
        let later_values = later.values.iter().map(|value| value + offset);
        let later_levels = later.levels.as_deref().unwrap_or_default();
        Self {
            values: self.values.iter().copied().chain(later_values).collect(),
            levels: self
                .levels
                .as_ref()
                .map(|levels| [&levels[..], later_levels].concat().into()),
        }
    }
}

fn track_of(
    expr: &Expr,
    timeline: &Timeline,
    operand: &mut dyn FnMut(&Expr) -> Result<Track>,
) -> Result<Track> {
    if !has_lag(expr) {
        return operand(expr);
    }
    let shift = Shift::of(expr)?;
    if let Some(Shift::Lag(inner, steps)) = shift {
        let Track { values, levels } = track_of(inner, timeline, operand)?;
        let values = timeline.lag(&values, steps).into();
        return Ok(Track { values, levels });
    }
    let mut numbers = |part: &Expr| match track_of(part, timeline, operand)? {
        Track {
            values,
            levels: None,
        } => Ok(values),
        _ => Err(Error::data(
            format!(
                "{} holds categories, where {} needs numbers",
                quoted(&part.to_string()),
                quoted(&expr.to_string())
            ),
            "compare inside the lag, as in lag(name == 'text', 1)",
        )),
    };
    let values: Vec<f64> = match (shift, expr) {
        (Some(Shift::Diff(inner)), _) => {
            let values = numbers(inner)?;
            let pairs = values.iter().zip(timeline.lag(&values, 1));
            pairs.map(|(value, earlier)| value - earlier).collect()
        }
        (_, Expr::Unary(function, inner)) => numbers(inner)?
            .iter()
            .map(|&value| function.apply(value))
            .collect(),
        (_, Expr::Binary(operator, left, right)) => {
            let (left, right) = (numbers(left)?, numbers(right)?);
            left.iter()
                .zip(right.iter())
                .map(|(&a, &b)| operator.apply(a, b))
                .collect()
        }
        (_, Expr::Call(function, arguments)) if function == "I" && arguments.len() == 1 => {
            numbers(&arguments[0])?.to_vec()
        }
        _ => {
            return Err(Error::usage(
                format!(
                    "{} applies to a lag a function that cannot take one",
                    quoted(&expr.to_string())
                ),
                "put lag() outermost, as in lag(month(date), 1)",
            ));
        }
    };
    Ok(Track::numbers(values))
}
