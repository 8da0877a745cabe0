//! Tells what one cell can mean: nothing, a truth value, or a number in any of its spellings.

use std::borrow::Cow;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

const MISSING: [&str; 11] = [
    "", "NA", "N/A", "NaN", "-NaN", "null", "?", ".", "<NA>", "NaT", "\\N",
];

/// These error values of Excel and LibreOffice, in several languages, lack the usual final `!` or `?`.
const SPREADSHEET_ERRORS: [&str; 9] = [
    "#N/A",
    "#NA",
    "#N/A N/A",
    "#GETTING_DATA",
    "#NV",
    "#N/D",
    "#N/B",
    "#Н/Д",
    "#SAKNAS",
];

/// Removes outer spaces, and the zero bytes with which fixed-width exports pad a cell.
pub fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\0')
}

/// Tells whether a cell is a usual spelling of a missing one, or one of the `further` spellings.
pub fn is_missing(cell: &str, further: &[String]) -> bool {
    let is = |token: &str| cell.eq_ignore_ascii_case(token);
    let spreadsheet_error = cell.strip_prefix('#').is_some_and(|name| {
        let is_capitals_with_mark =
            name.len() > 2 && name.ends_with(['!', '?']) && !name.contains(char::is_lowercase);
        is_capitals_with_mark || SPREADSHEET_ERRORS.into_iter().any(is)
    });
    let calc_error = cell
        .strip_prefix("Err:")
        .is_some_and(|code| code.parse::<u16>().is_ok());
    MISSING.into_iter().any(is)
        || spreadsheet_error
        || calc_error
        || further.iter().any(|token| is(token))
}

/// Tells whether a cell that is not a number was meant as one, as `<0.5`, `1O` and `about 5.1` were, unlike `Week 1`.
pub fn is_botched_number(cell: &str) -> bool {
    let is_numeric = |word: &str| {
        word.trim_start_matches(['<', '>', '~', '-'])
            .starts_with(|c: char| c.is_ascii_digit())
    };
    match cell.split_whitespace().collect::<Vec<_>>()[..] {
        [only] => is_numeric(only),
        [word, number] => {
            is_numeric(number)
                && (number.contains(['.', ',']) || !word.starts_with(char::is_uppercase))
        }
        _ => false,
    }
}

pub fn truth_value(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" => Some(true),
        "false" | "f" | "no" | "n" => Some(false),
        _ => None,
    }
}

/// A spelling holds the values of a cell that is a number under at least one decimal mark.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spelling<'a> {
    with_point: Option<f64>,
    with_comma: Option<f64>,
    /// The unit is a currency, `%` or a unit of measure, or else empty.
    pub unit: &'a str,
    /// This is true if the cell ends in K, M or B, for thousands, millions or billions.
    pub is_abbreviated: bool,
}

/// Spaces and apostrophes may separate thousands under either decimal mark.
const GROUP_SEPARATORS: &str = " '’\u{a0}\u{202f}\u{2009}";
/// A number with a decimal comma and more bytes than this takes the slow path.
const LONGEST_PLAIN_NUMBER: usize = 32;
const CURRENCY_SIGNS: &str = "$€£¥₹₽₩₪₺₫₴₦₱฿¢￥";
const CURRENCY_NAMES: [&str; 24] = [
    "US$", "R$", "A$", "C$", "NZ$", "HK$", "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD",
    "AUD", "SEK", "NOK", "DKK", "PLN", "kr.", "kr", "zł", "Kč", "円",
];
const MAGNITUDES: [(&str, &str); 5] = [("K", "3"), ("k", "3"), ("M", "6"), ("B", "9"), ("bn", "9")];
const MEASURES: [&str; 25] = [
    "%", "％", "‰", "°C", "°F", "°", "kg", "mg", "g", "lbs", "lb", "oz", "km", "cm", "mm", "ms",
    "m", "m²", "ft", "ml", "mL", "L", "s", "min", "h",
];

impl<'a> Spelling<'a> {
    pub fn of(cell: &'a str) -> Option<Self> {
        let (mut negative, mut rest) = match cell
            .strip_prefix('(')
            .and_then(|inner| inner.strip_suffix(')'))
        {
            Some(inner) => (true, inner.trim()),
            None => (false, cell),
        };
        // A sign may stand on either side of a currency, or after the digits.
        let mut signs = usize::from(negative);
        let mut take_sign = |text: &'a str| {
            let minus = text
                .strip_prefix(['-', '−', '–', '－'])
                .or_else(|| text.strip_suffix('-'))
                .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
            negative |= minus.is_some();
            let unsigned = minus.or_else(|| text.strip_prefix('+'));
            signs += usize::from(unsigned.is_some());
            unsigned.unwrap_or(text).trim()
        };
        rest = take_sign(rest);
        let (unit, bare) = split_unit(rest);
        rest = if unit.is_empty() {
            bare
        } else {
            take_sign(bare)
        };
        let abbreviated = MAGNITUDES
            .iter()
            .find_map(|&(suffix, power)| Some((rest.strip_suffix(suffix)?.trim_end(), power)));
        let (digits, power) =
            abbreviated.map_or((rest, None), |(digits, power)| (digits, Some(power)));
        let read =
            |mark| unsigned(digits, mark, power).map(|value| if negative { -value } else { value });
        let spelling = Self {
            with_point: read(DecimalMark::Point),
            with_comma: read(DecimalMark::Comma),
            unit,
            is_abbreviated: power.is_some(),
        };
        (signs < 2 && spelling.with_point.or(spelling.with_comma).is_some()).then_some(spelling)
    }

    pub fn value(self, mark: DecimalMark) -> Option<f64> {
        match mark {
            DecimalMark::Point => self.with_point,
            DecimalMark::Comma => self.with_comma,
        }
    }

    /// Returns the decimal mark that this cell proves, if it reads under only one.
    pub fn evidence(self) -> Option<DecimalMark> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    }

    /// Tells whether the two marks give two different numbers, as for `1,234`.
    pub fn is_ambiguous(self) -> bool {
        self.evidence().is_none() && self.with_point != self.with_comma
    }

    pub fn is_currency(self) -> bool {
        !self.unit.is_empty() && !MEASURES.contains(&self.unit)
    }
}

/// Splits text into its unit, which may be empty, and the rest.
fn split_unit(text: &str) -> (&str, &str) {
    let is_digit = |c: char| c.is_ascii_digit();
    if text.starts_with(is_digit) && text.ends_with(is_digit) {
        return ("", text);
    }
    let signs = CURRENCY_SIGNS
        .char_indices()
        .map(|(at, sign)| &CURRENCY_SIGNS[at..at + sign.len_utf8()]);
    let currencies = || CURRENCY_NAMES.into_iter().chain(signs.clone());
    let before = currencies()
        .chain(["%"])
        .find_map(|unit| Some((unit, text.strip_prefix(unit)?.trim_start())));
    let after = || {
        currencies()
            .chain(MEASURES)
            .find_map(|unit| Some((unit, text.strip_suffix(unit)?.trim_end())))
    };
    before.or_else(after).unwrap_or(("", text))
}

/// Turns a full-width, Arabic, Persian, Devanagari, Bengali or Thai digit or mark into its ASCII twin.
fn in_ascii(c: char) -> char {
    let digit = ['０', '٠', '۰', '०', '০', '๐']
        .into_iter()
        .find_map(|zero| char::from_digit(u32::from(c).checked_sub(zero.into())?, 10));
    match c {
        '．' | '٫' => '.',
        '，' | '٬' => ',',
        _ => digit.unwrap_or(c),
    }
}

/// Parses a number without a sign or a unit. `power` is the exponent of ten that a suffix stood for.
fn unsigned(text: &str, mark: DecimalMark, power: Option<&str>) -> Option<f64> {
    let text: &str = &if text.is_ascii() {
        Cow::Borrowed(text)
    } else {
        text.chars().map(in_ascii).collect()
    };
    if ["inf", "infinity", "∞"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
    {
        return Some(f64::INFINITY);
    }
    let (decimal, other) = if mark == DecimalMark::Point {
        ('.', ',')
    } else {
        (',', '.')
    };
    let (mantissa, exponent) = text
        .split_once(['e', 'E'])
        .filter(|_| power.is_none())
        .unwrap_or((text, power.unwrap_or("0")));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let mut plain = match whole.chars().find(|c| !c.is_ascii_digit()) {
        None => whole.to_owned(),
        Some(separator)
            if (separator == other || GROUP_SEPARATORS.contains(separator))
                && mantissa.len() == text.len() =>
        {
            ungrouped(whole, separator)?
        }
        Some(_) => return None,
    };
    if !digits(&plain) || !digits(fraction) || plain.len() + fraction.len() == 0 {
        return None;
    }
    plain.extend([".", fraction, "e", &exponent.replace('−', "-")]);
    fast_float2::parse(plain).ok()
}

/// Removes the separators of thousands, if they stand where such separators do.
fn ungrouped(whole: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else {
        return None;
    };
    let has_groups_of = |size: usize| {
        (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size)
    };
    // India groups in twos above the thousands, as in 12,34,567.
    let is_regular = has_groups_of(3) || separator == ',' && has_groups_of(2);
    (is_regular && last.len() == 3 && !first.starts_with('0')).then(|| groups.concat())
}

/// Parses a finite number that shows nothing of a locale but, at most, the given decimal mark. This is the fast path.
#[inline]
pub fn plain_number(bytes: &[u8], mark: Option<DecimalMark>) -> Option<f64> {
    let value: f64 = match mark {
        Some(DecimalMark::Point) => fast_float2::parse(bytes).ok()?,
        _ if bytes.contains(&b'.') => return None,
        None => fast_float2::parse(bytes).ok()?,
        Some(DecimalMark::Comma) => {
            let mut buffer = [0; LONGEST_PLAIN_NUMBER];
            let respelled = buffer.get_mut(..bytes.len())?;
            for (out, &byte) in respelled.iter_mut().zip(bytes) {
                *out = if byte == b',' { b'.' } else { byte };
            }
            fast_float2::parse(respelled).ok()?
        }
    };
    value.is_finite().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    fn values(cell: &str) -> Option<(Option<f64>, Option<f64>)> {
        Spelling::of(cell).map(|spelling| (spelling.value(Point), spelling.value(Comma)))
    }

    #[test]
    fn a_cell_reads_under_the_marks_that_fit_it() {
        assert_eq!(values("1,234"), Some((Some(1234.0), Some(1.234))));
        assert_eq!(values("1.234,5"), Some((None, Some(1234.5))));
        assert_eq!(values("0,123"), Some((None, Some(0.123))));
        assert_eq!(values("12,34,567"), Some((Some(1_234_567.0), None)));
    }

    #[test]
    fn signs_units_and_magnitudes_are_taken_off() {
        let parts =
            |cell| Spelling::of(cell).map(|spelling| (spelling.value(Point), spelling.unit));
        assert_eq!(parts("($35.50)"), Some((Some(-35.5), "$")));
        assert_eq!(parts("12-"), Some((Some(-12.0), "")));
        assert_eq!(parts("5 kg"), Some((Some(5.0), "kg")));
        assert_eq!(parts("€1.3M"), Some((Some(1_300_000.0), "€")));
    }

    #[test]
    fn malformed_numbers_have_no_spelling() {
        for cell in ["", "-", "-$-2", "1,23,4", "1.2.3", "1 23", "kg", "1e"] {
            assert_eq!(values(cell), None, "{cell}");
        }
    }

    #[test]
    fn the_fast_path_takes_only_its_own_mark() {
        assert_eq!(plain_number(b"2,5", Some(Comma)), Some(2.5));
        assert_eq!(plain_number(b"2.5", Some(Comma)), None);
        assert_eq!(plain_number(b"2.5", None), None);
        assert_eq!(plain_number(b"inf", Some(Point)), None);
    }

    #[test]
    fn spreadsheet_errors_are_missing_and_hashtags_are_not() {
        for cell in ["", "na", "#DIV/0!", "#WERT!", "#NV", "Err:502"] {
            assert!(is_missing(cell, &[]), "{cell}");
        }
        for cell in ["#1", "#wow!", "none", "0"] {
            assert!(!is_missing(cell, &[]), "{cell}");
        }
        assert!(is_missing("None", &["none".into()]));
    }

    #[test]
    fn a_botched_number_is_told_from_a_label() {
        assert!(
            ["<0.5", "1O", "about 5.1"]
                .into_iter()
                .all(is_botched_number)
        );
        assert!(!["Week 1", "weight"].into_iter().any(is_botched_number));
    }
}
