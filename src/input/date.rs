//! Dates and times, as days since 1970. A whole column is read one way, which its cells must settle.

use jiff::civil::Date;
use jiff::fmt::strtime;

use super::names::folded;
use crate::diagnostics::quoted;
use crate::rows::ascending;

/// The beginnings of each month's name in English, German, French, Spanish, Italian, Portuguese and Dutch.
const MONTHS: [&[&str]; 12] = [
    &["jan", "jän", "ene", "gen"],
    &["feb", "fév", "fev"],
    &["mar", "mär", "mrz", "maa", "mrt"],
    &["apr", "avr", "abr"],
    &["may", "mai", "mag", "mei"],
    &["jun", "juin", "giu"],
    &["jul", "juil", "lug"],
    &["aug", "aoû", "ago"],
    &["sep", "set"],
    &["oct", "okt", "ott", "out"],
    &["nov"],
    &["dec", "dez", "déc", "dic"],
];
const FILLERS: [&str; 18] =
    ["mon", "tue", "wed", "thu", "fri", "sat", "sun", "st", "nd", "rd", "th", "of", "de", "at", "t", "年", "月", "日"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Order {
    Dmy,
    Mdy,
    Ymd,
}

/// A cell taken apart, before it is known which number is the day.
#[derive(Debug, Default)]
struct Parts {
    /// Each number with its count of digits.
    numbers: Vec<(i32, usize)>,
    named_month: Option<i32>,
    /// The time of day less the zone's offset, in days.
    time: Option<f64>,
}

impl Parts {
    fn of(cell: &str) -> Option<Self> {
        if cell.len() > 60 || !cell.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let cell = folded(cell);
        let mut parts = Self::default();
        let mut date = cell.as_str();
        if let Some(colon) = cell.find(':') {
            let start = cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
            parts.time = Some(time_of_day(&cell[start..])?);
            date = &cell[..start];
        }
        while let Some(first) = date.chars().next() {
            let run = |same: fn(char) -> bool| date.split_at(date.find(|c| !same(c)).unwrap_or(date.len()));
            let token;
            if first.is_ascii_digit() {
                (token, date) = run(|c| c.is_ascii_digit());
                parts.numbers.push((token.parse().ok()?, token.len()));
            } else if first.is_alphabetic() {
                (token, date) = run(char::is_alphabetic);
                if token == "q" {
                    let quarter = date.get(..1)?.parse::<i32>().ok()?;
                    (parts.named_month, date) = (Some(3 * quarter - 2), &date[1..]);
                } else if let Some(month) =
                    MONTHS.iter().position(|names| names.iter().any(|name| token.starts_with(name)))
                {
                    parts.named_month = Some(month as i32 + 1);
                } else if !FILLERS.contains(&token) && !token.ends_with("day") {
                    return None;
                }
            } else {
                date = date.strip_prefix([' ', '-', '/', '.', ','])?;
            }
        }
        Some(parts)
    }

    fn days(&self, order: Order) -> Option<f64> {
        // Two-digit years pivot as in POSIX.
        let year = |(year, digits): (i32, usize)| match digits {
            4 => Some(year),
            2 => Some(year + if year < 69 { 2000 } else { 1900 }),
            _ => None,
        };
        let (year, month, day) = match (self.named_month, &self.numbers[..]) {
            (None, []) => return self.time,
            (None, &[(year, 4), (month, _), (day, _)]) | (Some(month), &[(year, 4), (day, _)]) => (year, month, day),
            (None, &[(packed, 8)]) if self.time.is_some() => (packed / 10_000, packed / 100 % 100, packed % 100),
            (None, &[(year, 4), (month, 1..=2)] | &[(month, 1..=2), (year, 4)]) => (year, month, 1),
            (None, &[first, second, last]) => match order {
                Order::Dmy => (year(last)?, second.0, first.0),
                Order::Mdy => (year(last)?, first.0, second.0),
                Order::Ymd => (year(first)?, second.0, last.0),
            },
            (Some(month), &[(day, _), last]) => (year(last)?, month, day),
            (Some(month), &[only]) => (year(only)?, month, 1),
            _ => return None,
        };
        let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(days_since_1970(date) + self.time.unwrap_or(0.0))
    }
}

fn days_since_1970(date: Date) -> f64 {
    date.duration_since(Date::constant(1970, 1, 1)).as_hours() as f64 / 24.0
}

/// Reads `9:05`, `09:05:30.25 pm` or `09:05:30+01:00`.
fn time_of_day(text: &str) -> Option<f64> {
    let (clock, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()));
    let fields: Vec<f64> = clock.split(':').map(|field| field.replace(',', ".").parse().ok()).collect::<Option<_>>()?;
    let (mut hours, minutes, seconds) = match fields[..] {
        [hours, minutes] => (hours, minutes, 0.0),
        [hours, minutes, seconds] => (hours, minutes, seconds),
        _ => return None,
    };
    let mut rest = rest.trim();
    for (half, start) in [("am", 0.0), ("a.m.", 0.0), ("pm", 12.0), ("p.m.", 12.0)] {
        if let Some(after) = rest.strip_prefix(half) {
            (hours, rest) = (hours % 12.0 + start, after.trim());
        }
    }
    let zone = ["z", "utc", "gmt"]
        .into_iter()
        .fold(rest, |rest, name| rest.trim_start_matches(name).trim_end_matches(name).trim())
        .replace(':', "");
    let offset = match (zone.len(), zone.starts_with(['+', '-'])) {
        (0, _) => 0,
        (2 | 3, true) => 60 * zone.parse::<i32>().ok()?,
        (5, true) => zone.parse::<i32>().map(|packed| packed / 100 * 60 + packed % 100).ok()?,
        _ => return None,
    };
    (hours <= 24.0 && minutes < 60.0 && seconds < 61.0)
        .then(|| (hours * 3600.0 + (minutes - f64::from(offset)) * 60.0 + seconds) / 86_400.0)
}

pub fn is_date(cell: &str) -> bool {
    Parts::of(cell)
        .is_some_and(|parts| [Order::Dmy, Order::Mdy, Order::Ymd].into_iter().any(|order| parts.days(order).is_some()))
}

/// A date that can be read only one way, such as `2024-12-31`.
pub fn iso_days(text: &str) -> Option<f64> {
    settled(&[text.into()], None, false).ok().map(|days| days[0])
}

/// Which of a column's distinct cells cannot be read as a number or a date, and why.
pub struct CellFault {
    pub cell: usize,
    pub problem: String,
    pub remedy: &'static str,
}

/// Every way to read all of `cells` as dates: one if they settle it, more if they do not.
pub fn readings(cells: &[String], format: Option<&str>) -> Result<Vec<Vec<f64>>, CellFault> {
    const NAME_FORMAT: &str = "correct it, or give the column's format, such as --date-format '%d/%m/%Y'";
    let fault = |cell: usize, problem: &str| CellFault { cell, problem: problem.into(), remedy: NAME_FORMAT };
    if let Some(format) = format {
        let read = |(index, cell): (usize, &String)| {
            with_format(cell, format)
                .ok_or_else(|| fault(index, &format!("does not match --date-format {}", quoted(format))))
        };
        return Ok(vec![cells.iter().enumerate().map(read).collect::<Result<_, _>>()?]);
    }
    let parts = crate::parallel::map_if_costly(100 * cells.len(), cells.len(), |index| Parts::of(&cells[index]));
    let read = |order: Order| {
        parts
            .iter()
            .enumerate()
            .map(|(index, parts)| parts.as_ref().and_then(|parts| parts.days(order)).ok_or(index))
            .collect::<Result<Vec<f64>, usize>>()
    };
    let mut attempts = vec![read(Order::Dmy), read(Order::Mdy)];
    // Few write 24/01/31, but 24-01-31 is common.
    if attempts.iter().all(Result::is_err) || cells.first().is_some_and(|cell| cell.contains('-')) {
        attempts.push(read(Order::Ymd));
    }
    let furthest = attempts.iter().filter_map(|attempt| attempt.as_ref().err()).copied().max();
    let mut found: Vec<Vec<f64>> = attempts.into_iter().flatten().collect();
    found.dedup();
    match furthest {
        Some(cell) if found.is_empty() => Err(fault(cell, "is not a date that agrees with the rest of the column")),
        _ => Ok(found),
    }
}

/// The one reading of `cells`. With `order_only`, readings that put the cells in the same order count as one.
pub fn settled(cells: &[String], format: Option<&str>, order_only: bool) -> Result<Vec<f64>, CellFault> {
    let mut found = readings(cells, format)?;
    let first = found.swap_remove(0);
    match found.iter().find(|other| !order_only || ascending(other) != ascending(&first)) {
        None => Ok(first),
        Some(other) => Err(CellFault {
            cell: first.iter().zip(other).position(|(a, b)| a != b).unwrap_or(0),
            problem: "could be day-first or month-first, and no other cell settles which".into(),
            remedy: "pass --date-format '%d/%m/%Y' or '%m/%d/%Y', spelled as the cells are",
        }),
    }
}

fn with_format(cell: &str, format: &str) -> Option<f64> {
    let parsed = strtime::parse(format, cell).ok()?;
    if let Ok(instant) = parsed.to_timestamp() {
        return Some(instant.as_duration().as_secs_f64() / 86_400.0);
    }
    let date = parsed
        .to_date()
        .or_else(|_| Date::new(parsed.year().unwrap_or(1970), parsed.month().unwrap_or(1), parsed.day().unwrap_or(1)))
        .ok()?;
    let time = parsed.to_time().map_or(0.0, |time| time.duration_since(jiff::civil::Time::midnight()).as_secs_f64());
    Some(days_since_1970(date) + time / 86_400.0)
}
