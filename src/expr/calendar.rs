//! Takes the year, the month or the day of the week from a date.

use jiff::Span;
use jiff::civil::{Date, date};

use super::syntax::Expr;
use crate::error::{Error, Result};
use crate::input::Frame;
use crate::rows::Shared;

const EPOCH: Date = date(1970, 1, 1);
const MONTHS: [&str; 12] = [
    "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec",
];
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

#[derive(Clone, Copy)]
pub enum DatePart {
    Year,
    Month,
    Weekday,
}

impl DatePart {
    pub(super) fn named(function: &str) -> Option<Self> {
        match function {
            "year" => Some(Self::Year),
            "month" => Some(Self::Month),
            "weekday" => Some(Self::Weekday),
            _ => None,
        }
    }

    /// Returns the names of the values 1, 2 and so on, if the whole expression is a month or a weekday.
    pub fn levels_of(expr: &Expr) -> Option<&'static [&'static str]> {
        let Expr::Call(function, _) = expr else {
            return None;
        };
        match Self::named(function)? {
            Self::Year => None,
            Self::Month => Some(&MONTHS),
            Self::Weekday => Some(&WEEKDAYS),
        }
    }

    /// Computes this part of each row's date. January and Monday are 1.
    pub(super) fn values(
        self,
        function: &str,
        arguments: &[Expr],
        frame: &mut Frame,
    ) -> Result<Shared<f64>> {
        let [Expr::Name(name)] = arguments else {
            return Err(Error::usage(
                format!("{function}() takes one column of dates"),
                format!("write it as {function}(date)"),
            ));
        };
        let days = frame.dates(frame.names().find(name)?)?;
        Ok(days
            .iter()
            .map(|&days| self.of(days).unwrap_or(f64::NAN))
            .collect())
    }

    fn of(self, days: f64) -> Option<f64> {
        if days.is_nan() {
            return None;
        }
        let span = Span::new().try_days(days.floor() as i64).ok()?;
        let date = EPOCH.checked_add(span).ok()?;
        Some(match self {
            Self::Year => date.year().into(),
            Self::Month => date.month().into(),
            Self::Weekday => date.weekday().to_monday_one_offset().into(),
        })
    }
}
