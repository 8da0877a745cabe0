//! Finds what stands below the table: totals, sources and row counts.

use std::borrow::Cow;

use super::layout::Layout;
use super::scan::{Field, Scanner, count_lines};
use crate::diagnostics::{Diagnostics, Warning, quoted};
use crate::input::cell::Spelling;
use crate::input::names::folded;

/// At most this many lines below the table are left out.
const MOST_FOOTER_LINES: usize = 20;
/// A label is looked for in its column among this many of its first occurrences in the text.
const MOST_OCCURRENCES: usize = 1000;
/// DOS programs end a file with this byte.
const CTRL_Z: u8 = 0x1a;

const TOTALS: [&str; 30] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "average",
    "mean",
    "gesamt",
    "summe",
    "gesamtsumme",
    "gesamtergebnis",
    "insgesamt",
    "totale",
    "totaal",
    "totalt",
    "total général",
    "total general",
    "total geral",
    "somme",
    "suma",
    "summa",
    "razem",
    "celkem",
    "toplam",
    "yhteensä",
    "итого",
    "всего",
    "合计",
    "合計",
    "总计",
];

pub struct Footer {
    /// The rows end at this position.
    pub start: usize,
    /// The last row has this label, which is like `Total sales` or `All`. Only the sums can tell whether such a row is data.
    pub doubtful_total: Option<String>,
    /// The first row has such a label, since some tables begin with their total.
    pub leading_total: Option<String>,
}

impl Footer {
    pub fn find(text: &[u8], layout: &Layout, diagnostics: &mut Diagnostics) -> Self {
        let (body, first_line) = (layout.body.position, layout.body.line);
        let mut footer = Self {
            start: text.len(),
            doubtful_total: None,
            leading_total: leading_total(text, layout),
        };
        for _ in 0..MOST_FOOTER_LINES {
            let Some((start, cells)) = last_row(text, layout, footer.start) else {
                break;
            };
            let Some(column) = cells
                .iter()
                .position(|cell| !cell.is_empty() && Spelling::of(cell).is_none())
            else {
                break;
            };
            let label = &cells[column];
            let words = folded(label.trim_matches([':', '*', '=', ' ', '.']));
            let alone = column == 0
                && layout.names.len() > 1
                && cells[1..].iter().all(|cell| cell.is_empty());
            let remark = cells.len() == 1 || label.contains([' ', ':']) && layout.names.len() > 2;
            let above = &text[body..start];
            let is_level = || occurs_above(text, layout, start, column, label);
            let description = if TOTALS.contains(&words.as_str()) {
                if is_level() {
                    diagnostics.warn(Warning::RepeatedTotals {
                        label: label.to_string(),
                    });
                    break;
                }
                "a row of totals"
            } else if (alone && remark || column == 0 && label.starts_with("# ")) && !is_level() {
                "a remark below the table"
            } else {
                footer.doubtful_total = is_like_total(&words).then(|| label.to_string());
                break;
            };
            diagnostics.note(format!(
                "left out line {} ({}), {description}",
                first_line + count_lines(above),
                quoted(label)
            ));
            footer.start = start;
        }
        footer.start -= usize::from(footer.start > body && text[footer.start - 1] == CTRL_Z);
        footer
    }
}

/// Returns the start and the cells of the last line before `end` that is not blank, unless it is the table's first row.
fn last_row<'a>(text: &'a [u8], layout: &Layout, end: usize) -> Option<(usize, Vec<Cow<'a, str>>)> {
    let body = layout.body.position;
    let is_content =
        |&byte: &u8| !byte.is_ascii_whitespace() && byte != layout.delimiter && byte != CTRL_Z;
    let end = body
        + text[body..end]
            .iter()
            .rposition(is_content)
            .map_or(0, |last| last + 1);
    let start = line_start(text, body, end);
    // An odd number of quotes may be the end of a cell that began on an earlier line.
    if start == body || memchr::memchr_iter(b'"', &text[start..end]).count() % 2 == 1 {
        return None;
    }
    let fields = fields_at(text, layout, start)?;
    Some((start, fields.into_iter().map(Field::text).collect()))
}

/// Tells whether a row before the position `end` has `label` in the same column.
fn occurs_above(text: &[u8], layout: &Layout, end: usize, column: usize, label: &str) -> bool {
    let body = layout.body.position;
    let is_in_column = |offset: usize| {
        fields_at(text, layout, line_start(text, body, body + offset))
            .is_some_and(|row| row.get(column).is_some_and(|field| field.text() == label))
    };
    memchr::memmem::find_iter(&text[body..end], label.as_bytes())
        .take(MOST_OCCURRENCES)
        .any(is_in_column)
}

fn leading_total(text: &[u8], layout: &Layout) -> Option<String> {
    let mut cells = fields_at(text, layout, layout.body.position)?
        .into_iter()
        .map(Field::text);
    let label = cells.find(|cell| !cell.is_empty() && Spelling::of(cell).is_none())?;
    is_like_total(&folded(&label)).then(|| label.into_owned())
}

fn is_like_total(label: &str) -> bool {
    ["all", "overall"].contains(&label)
        || label
            .split([' ', '_', '('])
            .any(|word| TOTALS.contains(&word))
}

fn fields_at<'a>(text: &'a [u8], layout: &Layout, position: usize) -> Option<Vec<Field<'a>>> {
    let mut scanner = Scanner {
        text,
        position,
        line: 0,
        delimiter: layout.delimiter,
    };
    scanner.record().ok()
}

fn line_start(text: &[u8], body: usize, position: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text[body..position]).map_or(body, |at| body + at + 1)
}
