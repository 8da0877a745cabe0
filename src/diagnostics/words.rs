//! The small pieces of wording that messages share.

use std::borrow::Cow;

/// Quoted text is cut to this many characters.
const LONGEST_QUOTE: usize = 80;
/// A list shows at most this many items.
const MOST_LISTED: usize = 12;
/// An option is suggested only if its similarity to the mistyped word is at least this.
const LEAST_SIMILARITY: f64 = 0.5;
/// An option that contains the mistyped word has at least this similarity to it.
const SUBSTRING_SIMILARITY: f64 = 0.6;

/// Spells out control and text-direction characters, so that a terminal shows them instead of obeying them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_unsafe(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// Cuts `text` to at most `most` characters, and marks a cut with an ellipsis.
pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    if text.chars().nth(most).is_none() {
        return text.into();
    }
    text.chars().take(most - 1).chain(['…']).collect()
}

/// Quotes a user's text for a message, after shortening it and making it printable.
pub fn quoted(text: &str) -> String {
    format!("'{}'", printable(&shortened(text, LONGEST_QUOTE)))
}

/// Writes a count with its noun, as in "1 row" and "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// Joins items as in "a, b, c". A long list shows its first items and says how many more there are.
pub fn listed<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(MOST_LISTED)
        .map(|item| item.as_ref().to_owned())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A number rounded to `digits` significant digits, for people to read.
pub fn rounded(value: f64, digits: usize) -> String {
    let size = value.abs();
    if size == 0.0 {
        return "0".into();
    }
    if !(1e-4..1e12).contains(&size) {
        let text = format!("{value:.*e}", digits - 1);
        return text
            .split_once('e')
            .map_or(text.clone(), |(mantissa, power)| {
                format!("{}e{power}", without_zeros(mantissa))
            });
    }
    let decimals = (digits as i32 - 1 - size.log10().floor() as i32).max(0);
    without_zeros(&format!("{value:.*}", decimals as usize)).to_owned()
}

fn without_zeros(number: &str) -> &str {
    if number.contains('.') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}

/// The option that a mistyped word most likely meant.
pub fn nearest<'a>(word: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded = |text: &str| shortened(text, 100).to_lowercase();
    let word = folded(word);
    let closeness = |option: &str| {
        let option = folded(option);
        let contained = word.len() > 2 && option.contains(&word);
        strsim::normalized_damerau_levenshtein(&word, &option).max(if contained {
            SUBSTRING_SIMILARITY
        } else {
            0.0
        })
    };
    let scored = options
        .into_iter()
        .map(|option| (closeness(option), option));
    scored
        .filter(|&(score, _)| score >= LEAST_SIMILARITY)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, option)| option)
}
