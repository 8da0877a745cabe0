//! The small pieces of wording that messages share.

use std::borrow::Cow;

/// Spells out control and text-direction characters, so that a terminal shows them instead of obeying them.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(acts) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if acts(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// At most `most` characters of `text`, with an ellipsis where it was cut.
pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    if text.chars().nth(most).is_none() {
        return text.into();
    }
    text.chars().take(most - 1).chain(['…']).collect()
}

/// A user's text, as a message quotes it.
pub fn quoted(text: &str) -> String {
    format!("'{}'", printable(&shortened(text, 80)))
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// "a, b, c", or the first dozen and how many more there are.
pub fn listed<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(12)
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
            0.6
        } else {
            0.0
        })
    };
    let scored = options
        .into_iter()
        .map(|option| (closeness(option), option));
    scored
        .filter(|&(score, _)| score >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, option)| option)
}
