//! Brings the words and spaces of a date into one spelling, so that a short list of formats can match it whole.

use crate::input::names::folded;

/// Each line has a month's name and its usual short forms in English, German, French, Spanish, Italian, Portuguese and
/// Dutch. The first is the one that jiff reads.
const MONTHS: [&str; 12] = [
    "jan january januar jänner jän janvier janv enero ene gennaio gen janeiro januari",
    "feb february februar février févr fév fevrier fevr fev febrero febbraio fevereiro februari febr",
    "mar march märz mär mrz mars marzo março maart mrt",
    "apr april avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei",
    "jun june juni juin junio giugno giu junho",
    "jul july juli juillet juil julio luglio lug julho",
    "aug august août aoû aout agosto ago augustus",
    "sep september sept septembre septiembre settembre set setembro",
    "oct october oktober okt octobre octubre ottobre ott outubro out",
    "nov november novembre noviembre novembro",
    "dec december dezember dez décembre déc decembre diciembre dic dicembre dezembro",
];
/// These words add nothing to a date.
const FILLERS: &str = "monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri \
                       sat sun of de at utc gmt";
/// These suffixes add nothing when they follow a digit directly.
const SUFFIXES: [&str; 6] = ["st", "nd", "rd", "th", "er", "z"];
/// A cell of more bytes than this is not a date.
const LONGEST_DATE: usize = 60;

fn english_month(word: &str) -> Option<&'static str> {
    MONTHS
        .iter()
        .find(|names| names.split(' ').any(|name| name == word))
        .map(|names| &names[..3])
}

/// Cuts text into words and the runs between them.
fn runs(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_word = text.chars().next()?.is_alphabetic();
        let run;
        (run, text) = text.split_at(
            text.find(|c: char| c.is_alphabetic() != is_word)
                .unwrap_or(text.len()),
        );
        Some(run)
    })
}

/// Returns the cell with the names of months in English, and nothing else changed.
pub fn with_english_months(cell: &str) -> String {
    runs(cell)
        .map(|run| english_month(&folded(run)).unwrap_or(run))
        .collect()
}

/// Returns the cell in lower case, with English months, no fillers, and `_` for each run of spaces. A quarter becomes its
/// first month. Returns `None` if the cell has a word that no date has.
pub fn normalised(cell: &str) -> Option<String> {
    if cell.len() > LONGEST_DATE
        || !cell.contains(|c: char| c.is_ascii_digit())
        || cell.contains('_')
    {
        return None;
    }
    let cell = folded(cell).replace("a.m.", "am").replace("p.m.", "pm");
    let mut text = String::with_capacity(cell.len());
    for run in runs(&cell) {
        let follows_digit = text.ends_with(|c: char| c.is_ascii_digit());
        text.push_str(match run {
            _ if !run.starts_with(char::is_alphabetic) => run,
            "q" | "w" | "m" | "年" | "月" | "日" => run,
            "am" => " am",
            "pm" => " pm",
            "t" if follows_digit => " ",
            _ if follows_digit && SUFFIXES.contains(&run) => "",
            _ => english_month(run).or_else(|| {
                FILLERS
                    .split(' ')
                    .any(|filler| filler == run)
                    .then_some(" ")
            })?,
        });
    }
    // After a colon, a comma between digits marks a fraction of a second.
    if let Some(comma) = text
        .rfind(',')
        .filter(|&at| text[..at].contains(':') && !text[at..].starts_with(", "))
    {
        text.replace_range(comma..=comma, ".");
    }
    let pieces = text
        .split([' ', ','])
        .map(|piece| piece.trim_end_matches('.'))
        .filter(|piece| !piece.is_empty());
    let text = pieces.collect::<Vec<_>>().join("_").replace(".-", "-");
    with_quarter_as_month(text)
}

/// Turns `2024_q2` into `2024m4`, and leaves text without a quarter as it is.
fn with_quarter_as_month(text: String) -> Option<String> {
    let Some((before, after)) = text.split_once('q') else {
        return Some(text);
    };
    let quarter = after
        .chars()
        .next()?
        .to_digit(10)
        .filter(|quarter| (1..=4).contains(quarter))?;
    let year = [before, &after[1..]].concat();
    Some(format!(
        "{}m{}",
        year.trim_matches(['-', '/', '_']),
        3 * quarter - 2
    ))
}
