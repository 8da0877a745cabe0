//! Reads dates and times as days since 1970. One format serves a whole column, and its cells must settle which.

mod format;
mod spelling;

use jiff::fmt::strtime::BrokenDownTime;

use crate::diagnostics::quoted;
use crate::linalg::vector::extremes;
use crate::parallel;
use crate::rows::ascending;
use format::{Format, KNOWN};

/// A span of two-digit years is put in the centuries that make it end by this year.
const LATEST_YEAR: i16 = 2049;
const DAYS_PER_MONTH: f64 = 30.44;
/// A rare format rivals a usual one that spreads the same cells over this many times the span.
const SPAN_RATIO: f64 = 4.0;
/// Only these count as years at the end of a number.
const RECENT_YEARS: std::ops::Range<f64> = 1900.0..2100.0;
/// Normalising a cell costs about this many operations.
const NORMALISING_COST: usize = 100;
/// Each thread parses cells in blocks of this many.
const BLOCK_CELLS: usize = 4096;

/// A fault tells which of a column's distinct cells cannot be read as a number or a date, and why.
pub struct CellFault {
    pub cell: usize,
    pub problem: String,
    pub remedy: &'static str,
}

/// This is one way to read all of a column's cells.
pub struct Dates {
    pub days: Vec<f64>,
    /// These are the first and the last year, if the cells give them in two digits.
    pub short_years: Option<(i16, i16)>,
    /// This is true if the cells have a day and a month, but no year.
    pub lacks_year: bool,
    /// This is true if the cells have a time of day, but no date.
    pub is_clock: bool,
    is_month_and_year: bool,
    is_rare: bool,
}

/// Tells whether all of a cell matches the user's format, or a known one.
pub fn is_date(cell: &str, users_format: Option<&str>) -> bool {
    users_format.is_some_and(|format| fits(cell, format))
        || spelling::normalised(cell)
            .is_some_and(|cell| KNOWN.iter().any(|format| format.parse(&cell).is_some()))
}

/// Tells whether all of a cell matches the user's format.
pub fn fits(cell: &str, users_format: &str) -> bool {
    Format::users(users_format).parse(cell).is_some()
}

/// Returns the days since 1970 of a date that can be read only one way, such as `2024-12-31`.
pub fn iso_days(text: &str) -> Option<f64> {
    settled(&[text.into()], None, false)
        .ok()
        .map(|dates| dates.days[0])
}

/// Returns every way to read all of `cells`: one if they settle it, more if they do not. The user's format is obeyed if it fits
/// any of them.
pub fn readings(cells: &[String], users_format: Option<&str>) -> Result<Vec<Dates>, CellFault> {
    const REMEDY: &str =
        "correct it, or give the column's format, such as --date-format '%d/%m/%Y'";
    let Some(pattern) = users_format else {
        let problem = "is not a date that agrees with the rest of the column".into();
        return known_readings(cells).map_err(|cell| CellFault {
            cell,
            problem,
            remedy: REMEDY,
        });
    };
    let mismatch = |cell: usize| CellFault {
        cell,
        problem: format!("does not match --date-format {}", quoted(pattern)),
        remedy: "correct it or the format, in which %Y is a year of four digits and %y one of two",
    };
    match read(&Format::users(pattern), cells.len(), |cell| {
        Some(&cells[cell])
    }) {
        Ok(dates) => Ok(vec![dates]),
        Err(cell) if cells.iter().any(|cell| fits(cell, pattern)) => Err(mismatch(cell)),
        // The format is meant for another column, so this one must speak for itself.
        Err(cell) => known_readings(cells)
            .ok()
            .filter(|readings| readings.len() == 1)
            .ok_or_else(|| mismatch(cell)),
    }
}

/// Tries every known format. If none fits all cells, the error is the cell at which the best one failed.
fn known_readings(cells: &[String]) -> Result<Vec<Dates>, usize> {
    let cells = parallel::map_if_costly(NORMALISING_COST * cells.len(), cells.len(), |index| {
        spelling::normalised(&cells[index])
    });
    let (mut readings, mut furthest): (Vec<Dates>, _) = (Vec::new(), 0);
    let first = cells.first().and_then(Option::as_deref).ok_or(0_usize)?;
    for format in KNOWN.iter().filter(|format| format.parse(first).is_some()) {
        match read(format, cells.len(), |cell| cells[cell].as_deref()) {
            Ok(dates) if dates.is_rare && !readings.iter().all(|usual| rivals(&dates, usual)) => {}
            Ok(dates) if readings.iter().any(|other| other.days == dates.days) => {}
            Ok(dates) => readings.push(dates),
            Err(cell) => furthest = furthest.max(cell),
        }
    }
    // `Jan-20, Feb-20, Mar-20` could be three twentieths of a month, but even steps show them to be months of 2020.
    if let Some(monthly) = readings.iter().position(|dates| {
        dates.is_month_and_year && months_apart(&dates.days).is_some_and(|months| months < 12.0)
    }) {
        return Ok(vec![readings.swap_remove(monthly)]);
    }
    if readings.is_empty() {
        Err(furthest)
    } else {
        Ok(readings)
    }
}

/// `20/01/12` and `20/01/23` could be eleven years apart, but are likelier to be eleven days apart.
fn rivals(rare: &Dates, usual: &Dates) -> bool {
    let span = |dates: &Dates| {
        let (first, last) = extremes(&dates.days);
        last - first
    };
    !usual.lacks_year
        && SPAN_RATIO * span(rare) < span(usual)
        && months_apart(&usual.days).is_none()
}

/// Returns the number of months between neighbouring dates, if that is always the same.
fn months_apart(days: &[f64]) -> Option<f64> {
    let sorted = crate::rows::sorted(days);
    let steps: Vec<f64> = sorted
        .windows(2)
        .map(|two| ((two[1] - two[0]) / DAYS_PER_MONTH).round())
        .collect();
    (steps.len() > 1 && steps.iter().all(|&step| step == steps[0])).then(|| steps[0])
}

/// Returns a format for dates that pass as numbers but do not sort as dates do, such as `11.2019` and `01112019`.
pub fn format_of_numbers(values: &[f64]) -> Option<&'static str> {
    let forms = [
        ("%d%m%Y", 1.0, 101.0..=3112.0),
        ("%m%Y", 1.0, 1.0..=12.0),
        ("%m.%Y", 1e4, 1.0..=12.0),
    ];
    forms.into_iter().find_map(|(format, scale, heads)| {
        let split = |value: &f64| {
            let digits = (value * scale).round();
            let (head, year) = ((digits / 1e4).floor(), digits % 1e4);
            (digits / scale == *value && heads.contains(&head) && RECENT_YEARS.contains(&year))
                .then_some((head, year))
        };
        let dates: Vec<_> = values
            .iter()
            .filter(|value| !value.is_nan())
            .map(split)
            .collect::<Option<_>>()?;
        let &(first_head, first_year) = dates.first()?;
        // The months of one year sort as they should, and so do the years of one day.
        let has_years = first_head > 12.0 || dates.iter().any(|date| date.1 != first_year);
        (has_years && dates.iter().any(|date| date.0 != first_head)).then_some(format)
    })
}

/// Reads `count` cells in one format. The error is the first cell that does not match it.
fn read<'a>(
    format: &Format,
    count: usize,
    cell: impl Fn(usize) -> Option<&'a str> + Sync,
) -> Result<Dates, usize> {
    let parse = |index: usize| cell(index).and_then(|cell| format.parse(cell)).ok_or(index);
    let short_year =
        |index: usize| parse(index).map(|time| format::year_of(&time).unwrap_or(0) % 100);
    let short_years = match format.has_short_year() {
        true => Some(shortest_span(
            (0..count).map(short_year).collect::<Result<_, _>>()?,
        )),
        false => None,
    };
    let days = |index: usize| {
        let mut time: BrokenDownTime = parse(index)?;
        if let Some((first, _)) = short_years {
            format::move_into_century(&mut time, first);
        }
        format::days_since_1970(time).ok_or(index)
    };
    let blocks = parallel::map_blocks(count, BLOCK_CELLS, |block| {
        block.map(days).collect::<Result<Vec<f64>, usize>>()
    });
    let first = parse(0)?;
    Ok(Dates {
        days: blocks.into_iter().collect::<Result<Vec<_>, _>>()?.concat(),
        short_years,
        lacks_year: format::year_of(&first).is_none() && first.month().is_some(),
        is_clock: format.pattern.is_empty(),
        is_month_and_year: format.pattern.starts_with("%b") && first.day().is_none(),
        is_rare: format.is_last_resort,
    })
}

/// Returns the first and the last of some two-digit years, in the centuries that keep them closest together.
fn shortest_span(mut years: Vec<i16>) -> (i16, i16) {
    years.sort_unstable();
    years.dedup();
    let unused_years_after =
        |index: usize| (years[(index + 1) % years.len()] - years[index] - 1).rem_euclid(100);
    let last = (0..years.len())
        .max_by_key(|&index| unused_years_after(index))
        .unwrap_or(0);
    let last_year = LATEST_YEAR - (LATEST_YEAR - years[last]) % 100;
    (last_year - 99 + unused_years_after(last), last_year)
}

/// Returns the one reading of `cells`. With `order_only`, readings that put the cells in the same order count as one.
pub fn settled(
    cells: &[String],
    users_format: Option<&str>,
    order_only: bool,
) -> Result<Dates, CellFault> {
    let mut readings = readings(cells, users_format)?;
    let is_users = users_format.is_some_and(|format| fits(&cells[0], format));
    if !is_users && readings.iter().any(|dates| dates.lacks_year) {
        return Err(CellFault {
            cell: 0,
            problem: "may be a day and a month without a year".into(),
            remedy: "add the year, or pass --date-format spelled as the cells are: '%d-%b' or '%b-%d' for days of one calendar year, '%y-%b' or '%b-%y' for months",
        });
    }
    let first = readings.swap_remove(0);
    match readings
        .iter()
        .find(|other| !order_only || ascending(&other.days) != ascending(&first.days))
    {
        None => Ok(first),
        Some(other) => Err(CellFault {
            cell: first
                .days
                .iter()
                .zip(&other.days)
                .position(|(a, b)| a != b)
                .unwrap_or(0),
            problem: format!(
                "could be day-first or {}-first, and no other cell settles which",
                if other.is_rare { "year" } else { "month" }
            ),
            remedy: if other.is_rare {
                "pass --date-format '%d/%m/%y', '%m/%d/%y' or '%y/%m/%d', spelled as the cells are"
            } else {
                "pass --date-format '%d/%m/%Y' or '%m/%d/%Y', spelled as the cells are"
            },
        }),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[track_caller]
    fn assert_dates(cells: &str, format: Option<&str>, expected: &[(i16, i8, i8)]) {
        let cells: Vec<String> = cells.split('|').map(String::from).collect();
        let days = |&(year, month, day): &(i16, i8, i8)| {
            f64::from((date(year, month, day) - date(1970, 1, 1)).get_days())
        };
        let actual = settled(&cells, format, false)
            .map(|dates| dates.days)
            .map_err(|fault| fault.problem);
        assert_eq!(actual, Ok(expected.iter().map(days).collect()), "{cells:?}");
    }

    #[test]
    fn only_whole_dates_are_dates() {
        for cell in [
            "market01",
            "mar01",
            "MARCH1",
            "Novel 12",
            "Q1_20",
            "decaf 2020",
            "1.2.3",
            "12",
            "2024-13-01",
            "2024-01-31x",
        ] {
            assert!(!is_date(cell, None), "{cell}");
        }
    }

    #[test]
    fn usual_formats_are_read_unaided() {
        for cell in [
            "Mon, 1 Apr 2024",
            "01APR2024",
            "1 de abril de 2024",
            "2024 Q2",
            "Q2-2024",
            "2024-04",
            "2024m4",
            "2024-W14",
        ] {
            assert_dates(cell, None, &[(2024, 4, 1)]);
        }
        assert_dates(
            "Nov-20|Dec-20|Jan-21",
            None,
            &[(2020, 11, 1), (2020, 12, 1), (2021, 1, 1)],
        );
    }

    #[test]
    fn two_digit_years_keep_the_span_shortest() {
        assert_dates(
            "15/01/60|15/01/68|15/01/79",
            None,
            &[(1960, 1, 15), (1968, 1, 15), (1979, 1, 15)],
        );
        assert_dates(
            "15/01/98|15/01/03",
            Some("%d/%m/%y"),
            &[(1998, 1, 15), (2003, 1, 15)],
        );
        assert_dates(
            "15/01/20|15/01/60|15/01/90|15/01/05",
            None,
            &[(2020, 1, 15), (1960, 1, 15), (1990, 1, 15), (2005, 1, 15)],
        );
    }

    /// Python's strptime gives these Mondays and days.
    #[test]
    fn week_and_day_numbers_are_obeyed() {
        assert_dates(
            "2021-W01|2021-W10",
            Some("%Y-W%W"),
            &[(2021, 1, 4), (2021, 3, 8)],
        );
        assert_dates(
            "2020-W53|2021-W01",
            Some("%G-W%V"),
            &[(2020, 12, 28), (2021, 1, 4)],
        );
        assert_dates("2021-W01", Some("%Y-W%V"), &[(2021, 1, 4)]);
        assert_dates("2024060", Some("%Y%j"), &[(2024, 2, 29)]);
    }

    #[test]
    fn a_column_that_does_not_settle_its_reading_is_refused() {
        let problem = |cells: &[&str], format| {
            settled(
                &cells.iter().map(|&cell| cell.into()).collect::<Vec<_>>(),
                format,
                true,
            )
            .err()
            .map(|fault| fault.problem)
        };
        assert!(
            problem(&["15-Jan", "16-Feb"], None)
                .unwrap()
                .contains("without a year")
        );
        assert!(
            problem(&["01/02/97", "02/01/97"], Some("%d/%m/%Y"))
                .unwrap()
                .contains("does not match")
        );
        assert!(
            problem(&["2024-01-31", "01/02/2024"], None)
                .unwrap()
                .contains("agrees with the rest")
        );
    }
}
