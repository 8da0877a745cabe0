//! This module parses the values of options. Each error says what is expected.

use std::ops::RangeInclusive;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::diagnostics::quoted;
use crate::input::{DecimalMark, can_delimit};
use crate::limits;
use crate::model::HyperparameterValue;
use crate::named::Named;

type Parsed<T> = Result<T, String>;

/// This alias hides the `Vec` from clap, which then takes a whole list as one value.
pub type List<T> = Vec<T>;

/// Parses the name of one of `values`, which help and completions then list.
pub fn one_of<T: Named>(values: &'static [T]) -> impl TypedValueParser<Value = T> {
    let names = values
        .iter()
        .map(|value| PossibleValue::new(value.name()).help(value.about()));
    PossibleValuesParser::new(names).map(|name| {
        *values
            .iter()
            .find(|value| value.name() == name)
            .expect("clap accepts only the listed names")
    })
}

fn number(text: &str) -> Parsed<f64> {
    text.trim()
        .parse::<f64>()
        .ok()
        .filter(|value| value.is_finite())
        .ok_or_else(|| format!("{} is not a number", quoted(text)))
}

fn checked(value: f64, is_valid: bool, expected: &str) -> Parsed<f64> {
    if is_valid {
        Ok(value)
    } else {
        Err(format!("give {expected}"))
    }
}

pub fn share(text: &str) -> Parsed<f64> {
    number(text)
        .and_then(|value| checked(value, 0.0 < value && value < 1.0, "a share between 0 and 1"))
}

pub fn positive(text: &str) -> Parsed<f64> {
    number(text).and_then(|value| {
        checked(
            value,
            (1e-70..=1e70).contains(&value),
            "a number above 0, from 1e-70 to 1e70",
        )
    })
}

pub fn not_negative(text: &str) -> Parsed<f64> {
    number(text).and_then(|value| {
        checked(
            value,
            (0.0..=1e70).contains(&value),
            "a number from 0 to 1e70",
        )
    })
}

fn as_whole(value: f64, range: &RangeInclusive<usize>) -> Parsed<usize> {
    let is_valid = value.fract() == 0.0 && value >= 0.0 && range.contains(&(value as usize));
    checked(
        value,
        is_valid,
        &format!(
            "a whole number from {} to the limit of {}",
            range.start(),
            range.end()
        ),
    )
    .map(|value| value as usize)
}

pub fn whole(range: RangeInclusive<usize>) -> impl Fn(&str) -> Parsed<usize> + Clone {
    move |text| as_whole(number(text)?, &range)
}

/// Parses a list such as `3`, `1,2,5`, `1..10` or `0.05..0.9:0.05`. A range includes its ends, and
/// duplicates are dropped.
fn list(text: &str) -> Parsed<List<f64>> {
    let mut values: Vec<f64> = Vec::new();
    for item in text.split(',') {
        let Some((first, rest)) = item.split_once("..") else {
            values.push(number(item)? + 0.0);
            continue;
        };
        let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
        let (first, last, step) = (number(first)?, number(last)?, number(step)?);
        let steps = checked(
            (last - first) / step + 1e-9,
            step > 0.0 && last >= first,
            "a range from low to high, such as 1..10 or 0.1..0.9:0.1",
        )?;
        checked(
            steps,
            values.len() as f64 + steps < limits::CANDIDATES as f64,
            &format!(
                "a shorter list: the limit is {} candidates",
                limits::CANDIDATES
            ),
        )?;
        checked(
            steps,
            rest.contains(':') || (last - first).fract() == 0.0,
            "the range a step, as in 0.1..0.9:0.1",
        )?;
        // Rounding to 12 digits makes 0.05 + 0.1 the 0.15 that was meant.
        values.extend((0..=steps as usize).filter_map(|count| {
            format!("{:.11e}", first + count as f64 * step)
                .parse::<f64>()
                .ok()
        }));
    }
    let mut seen = foldhash::HashSet::default();
    values.retain(|value| seen.insert(value.to_bits()));
    Ok(values)
}

pub fn wholes(range: RangeInclusive<usize>) -> impl Fn(&str) -> Parsed<List<usize>> + Clone {
    move |text| {
        list(text)?
            .into_iter()
            .map(|value| as_whole(value, &range))
            .collect()
    }
}

pub fn positives(text: &str) -> Parsed<List<f64>> {
    list(text)?
        .into_iter()
        .map(|value| checked(value, value > 0.0 && value <= 1e70, "numbers above 0"))
        .collect()
}

pub fn shares(text: &str) -> Parsed<List<f64>> {
    list(text)?
        .into_iter()
        .map(|value| {
            checked(
                value,
                0.0 < value && value < 1.0,
                "numbers above 0 and below 1",
            )
        })
        .collect()
}

pub fn fractions(text: &str) -> Parsed<List<f64>> {
    list(text)?
        .into_iter()
        .map(|value| {
            checked(
                value,
                value > 0.0 && value <= 1.0,
                "numbers above 0 and at most 1",
            )
        })
        .collect()
}

/// Parses a list of counts that may hold the word `all`, which gives infinity.
pub fn counts_or_all(text: &str) -> Parsed<List<f64>> {
    let (words, counts): (Vec<&str>, Vec<&str>) =
        text.split(',').partition(|item| item.trim() == "all");
    let counts = if counts.is_empty() {
        Vec::new()
    } else {
        wholes(1..=limits::FEATURES)(&counts.join(","))?
    };
    let all = words.first().map(|_| f64::INFINITY);
    Ok(counts
        .into_iter()
        .map(|count| count as f64)
        .chain(all)
        .collect())
}

pub fn not_negatives(text: &str) -> Parsed<List<f64>> {
    list(text)?
        .into_iter()
        .map(|value| checked(value, (0.0..=1e70).contains(&value), "numbers of 0 or more"))
        .collect()
}

fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Parses `NAME=LIST`, where the list holds either numbers or words.
pub fn parameter(text: &str) -> Parsed<(String, Vec<HyperparameterValue>)> {
    let (name, values) = text
        .split_once('=')
        .filter(|(name, _)| is_word(name))
        .ok_or("write it as depth=2..8, with a name of letters, digits and _")?;
    if ["train", "test", "target", "seed"].contains(&name.to_lowercase().as_str()) {
        return Err(format!(
            "RESAMP_{} is taken, so give the parameter another name",
            name.to_uppercase()
        ));
    }
    let value = |value: f64| {
        as_whole(value, &(0..=1 << 53))
            .map_or(HyperparameterValue::Real(value), HyperparameterValue::Whole)
    };
    let is_range = |item: &str| {
        item.split_once("..")
            .is_some_and(|(first, _)| number(first).is_ok())
    };
    let values = match list(values) {
        Ok(numbers) => numbers.into_iter().map(value).collect(),
        Err(fault) if values.split(',').any(is_range) => return Err(fault),
        Err(_) => values
            .split(',')
            .map(|word| HyperparameterValue::Text(word.into()))
            .collect(),
    };
    Ok((name.into(), values))
}

/// Parses named shares that add up to 1, such as `train=0.6,valid=0.2,test=0.2`.
pub fn parts(text: &str) -> Parsed<List<(String, f64)>> {
    let mut parts: Vec<(String, f64)> = Vec::new();
    for item in text.split(',') {
        let is_new = |name: &str| parts.iter().all(|part| !part.0.eq_ignore_ascii_case(name));
        let (name, size) = item
            .trim()
            .split_once('=')
            .filter(|(name, _)| is_word(&name.replace('-', "_")) && is_new(name))
            .ok_or("write it as train=0.8,test=0.2, with distinct names of letters and digits")?;
        parts.push((name.into(), share(size)?));
    }
    let total: f64 = parts.iter().map(|part| part.1).sum();
    checked(total, (total - 1.0).abs() < 1e-6, "shares that add up to 1").map(|_| parts)
}

pub fn delimiter(text: &str) -> Parsed<char> {
    match (text, text.as_bytes()) {
        ("tab" | "\\t", _) => Ok('\t'),
        ("space", _) => Ok(' '),
        (_, &[byte]) if can_delimit(byte) => Ok(byte.into()),
        _ => Err("give one mark such as ';' or '|', or the word tab or space".into()),
    }
}

pub fn decimal_mark(text: &str) -> Parsed<DecimalMark> {
    match text {
        "." | "point" | "dot" => Ok(DecimalMark::Point),
        "," | "comma" => Ok(DecimalMark::Comma),
        _ => Err("give '.' or ','".into()),
    }
}

pub fn encoding(text: &str) -> Parsed<String> {
    let known = [text.to_owned(), text.replace('-', "")]
        .into_iter()
        .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()));
    known
        .map(|encoding| encoding.name().into())
        .ok_or_else(|| "give a name such as windows-1252, latin1, utf-16le or shift_jis".into())
}
