//! Lists the formats of dates, in the notation of strftime. jiff does the parsing.

use std::sync::LazyLock;

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::strtime::BrokenDownTime;

use super::spelling;

/// In these patterns, `-` stands for any one separator that is used throughout.
const SEPARATED: [&str; 17] = [
    "%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%Y-%m", "%m-%Y", "%d-%b-%Y",
    "%d-%b-%y", "%b-%d-%Y", "%b-%d-%y", "%Y-%b-%d", "%Y-%b", "%b-%Y", "%b-%y", "%d-%b", "%b-%d",
];
/// `_` is what spaces become in a normalised cell.
const SEPARATORS: [&str; 4] = ["-", "/", ".", "_"];
const OTHERS: [&str; 12] = [
    "%d%b%Y",
    "%d%b%y",
    "%Y年%m月%d日",
    "%Y年%m月",
    "%Ym%m",
    "%G-w%V",
    "%Gw%V",
    "%G-w%V-%u",
    "%Y%m%d_%H%M%S",
    "%Y%m%d_%H:%M:%S%.f",
    "%b_%d_%H:%M:%S_%Y",
    "",
];
/// A date may be followed in its cell by one of these clocks, and then by one of the zones.
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f_%p", "%I:%M_%p"];
const ZONES: [&str; 3] = ["", "%:::z", "%z"];
/// A date without a year is put in this one, which has a 29 February.
const LEAP_YEAR: i16 = 1972;
const FIRST_FOUR_DIGIT_YEAR: i16 = 1000;
const SECONDS_PER_DAY: f64 = 86_400.0;

pub struct Format {
    pub pattern: String,
    /// This is true if the format is too rare to rival an earlier one that fits as well.
    pub is_last_resort: bool,
    is_users: bool,
}

/// These formats are tried unaided. They apply to normalised cells.
pub static KNOWN: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let format = |pattern: String, is_last_resort: bool| Format {
        pattern,
        is_last_resort,
        is_users: false,
    };
    let separated = SEPARATORS
        .iter()
        .flat_map(|separator| SEPARATED.map(|pattern| pattern.replace('-', separator)));
    let usual = separated
        .chain(OTHERS.map(String::from))
        .chain(["%y-%m-%d".into()]);
    // Few write 24/01/31, though 24-01-31 is common.
    let rare = ["%y/%m/%d", "%y.%m.%d", "%y-%b"].map(|pattern| format(pattern.into(), true));
    usual
        .map(|pattern| format(pattern, false))
        .chain(rare)
        .collect()
});

impl Format {
    pub fn users(pattern: &str) -> Self {
        Self {
            pattern: pattern.into(),
            is_last_resort: false,
            is_users: true,
        }
    }

    pub fn has_short_year(&self) -> bool {
        ["%y", "%g", "%D"]
            .iter()
            .any(|field| self.pattern.contains(field))
    }

    /// Returns the fields of a cell, if all of it matches.
    pub fn parse(&self, cell: &str) -> Option<BrokenDownTime> {
        let time = if self.is_users {
            let translated =
                || BrokenDownTime::parse(&self.pattern, spelling::with_english_months(cell)).ok();
            BrokenDownTime::parse(&self.pattern, cell)
                .ok()
                .or_else(translated)?
        } else {
            self.parse_with_clock(cell)?
        };
        // jiff takes fewer digits than a field has, so that %Y would read 97 as the year 97.
        let has_all_digits = match year_of(&time) {
            Some(year) if self.has_short_year() => cell.contains(&format!("{:02}", year % 100)),
            year => year.is_none_or(|year| year >= FIRST_FOUR_DIGIT_YEAR),
        };
        let is_cut_short = || {
            time.to_string(&self.pattern)
                .is_ok_and(|whole| whole.len() > cell.len())
        };
        let is_packed = cell.bytes().all(|byte| byte.is_ascii_digit());
        (has_all_digits && !(is_packed && is_cut_short())).then_some(time)
    }

    fn parse_with_clock(&self, cell: &str) -> Option<BrokenDownTime> {
        let (date, length) = BrokenDownTime::parse_prefix(&self.pattern, cell).ok()?;
        let rest = cell.get(length..)?;
        if rest.is_empty() {
            return Some(date);
        }
        let clock = if self.pattern.is_empty() {
            rest
        } else {
            rest.strip_prefix('_')?
        };
        let with_zone = |pattern: &str| {
            let (mut time, length) = BrokenDownTime::parse_prefix(pattern, clock).ok()?;
            let zone = clock.get(length..)?.trim_start_matches('_');
            time.set_offset(
                ZONES
                    .iter()
                    .find_map(|pattern| BrokenDownTime::parse(pattern, zone).ok())?
                    .offset(),
            );
            Some(time)
        };
        let (time, mut whole) = (CLOCKS.iter().find_map(|pattern| with_zone(pattern))?, date);
        let clock = time.to_time().ok()?;
        whole
            .set_hour(Some(clock.hour()))
            .and(whole.set_minute(Some(clock.minute())))
            .ok()?;
        whole
            .set_second(Some(clock.second()))
            .and(whole.set_subsec_nanosecond(Some(clock.subsec_nanosecond())))
            .ok()?;
        whole.set_offset(time.offset());
        Some(whole)
    }
}

pub fn year_of(time: &BrokenDownTime) -> Option<i16> {
    time.year().or(time.iso_week_year())
}

/// Moves a two-digit year into the hundred years that begin with `first`.
pub fn move_into_century(time: &mut BrokenDownTime, first: i16) {
    let moved = |year: i16| first + (year - first).rem_euclid(100);
    drop(
        time.set_year(time.year().map(moved))
            .and(time.set_iso_week_year(time.iso_week_year().map(moved))),
    );
}

/// Returns `None` if there is no such date. A month stands for its first day, and so does a week.
pub fn days_since_1970(mut time: BrokenDownTime) -> Option<f64> {
    if let Some(instant) = time.timestamp() {
        return Some(instant.as_duration().as_secs_f64() / SECONDS_PER_DAY);
    }
    let has_week = time
        .iso_week()
        .or(time.monday_based_week())
        .or(time.sunday_based_week())
        .is_some();
    let year = year_of(&time).unwrap_or(if time.month().is_some() {
        LEAP_YEAR
    } else {
        1970
    });
    time.set_year(Some(year))
        .and(time.set_iso_week_year(Some(year)))
        .ok()?;
    let date = if has_week && time.day().is_none() {
        let first_day = if time.sunday_based_week().is_some() {
            Weekday::Sunday
        } else {
            Weekday::Monday
        };
        time.set_weekday(time.weekday().or(Some(first_day)));
        if time.iso_week().is_some() {
            time.set_year(None).ok()?;
        }
        // The first day of week 0 lies in the year before.
        let is_week_zero = time.monday_based_week().or(time.sunday_based_week()) == Some(0);
        time.to_date().or_else(|error| {
            if is_week_zero {
                Date::new(year, 1, 1)
            } else {
                Err(error)
            }
        })
    } else if time.day_of_year().is_some() {
        time.to_date()
    } else {
        Date::new(year, time.month().unwrap_or(1), time.day().unwrap_or(1))
    };
    let seconds = time.to_time().map_or(0.0, |clock| {
        clock.duration_since(Time::midnight()).as_secs_f64()
    });
    let offset = time.offset().map_or(0, |offset| offset.seconds());
    let whole_days = date
        .ok()?
        .duration_since(Date::constant(1970, 1, 1))
        .as_hours()
        / 24;
    Some(whole_days as f64 + (seconds - f64::from(offset)) / SECONDS_PER_DAY)
}
