//! Finds what stands below the table: totals, sources and row counts.

use super::cell::Spelling;
use super::layout::Layout;
use super::names::folded;
use super::scan::{Scanner, count_lines};
use crate::diagnostics::{Diagnostics, Warning, quoted};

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
    /// Where the rows end.
    pub start: usize,
    /// The last row's label, if it is like `Total sales` or `All`: only the sums can tell whether such a row is data.
    pub doubtful_total: Option<String>,
}

impl Footer {
    pub fn find(text: &[u8], layout: &Layout, diagnostics: &mut Diagnostics) -> Self {
        let (body, first_line) = layout.body;
        let scanner = |position: usize| Scanner {
            text,
            position,
            line: 0,
            delimiter: layout.delimiter,
        };
        let mut footer = Self {
            start: text.len(),
            doubtful_total: None,
        };
        for _ in 0..20 {
            let end = body
                + text[body..footer.start]
                    .iter()
                    .rposition(|&byte| {
                        !byte.is_ascii_whitespace() && byte != layout.delimiter && byte != 0x1a
                    })
                    .map_or(0, |last| last + 1);
            let start = line_start(text, body, end);
            // An odd number of quotes may be the end of a cell that began on an earlier line.
            if start == body || memchr::memchr_iter(b'"', &text[start..end]).count() % 2 == 1 {
                break;
            }
            let Ok(fields) = scanner(start).record() else {
                break;
            };
            let cells: Vec<_> = fields.iter().map(|field| field.text()).collect();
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
            let is_level = || {
                let same_column = |at: usize| {
                    scanner(line_start(text, body, body + at))
                        .record()
                        .is_ok_and(|row| {
                            row.get(column).is_some_and(|field| field.text() == *label)
                        })
                };
                memchr::memmem::find_iter(above, label.as_bytes())
                    .take(1000)
                    .any(same_column)
            };
            let what = if TOTALS.contains(&words.as_str()) {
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
                let like_total = ["all", "overall"].contains(&words.as_str())
                    || words
                        .split([' ', '_', '('])
                        .any(|word| TOTALS.contains(&word));
                footer.doubtful_total = like_total.then(|| label.to_string());
                break;
            };
            diagnostics.note(format!(
                "left out line {} ({}), {what}",
                first_line + count_lines(above),
                quoted(label)
            ));
            footer.start = start;
        }
        // DOS programs end a file with Ctrl-Z.
        footer.start -= usize::from(footer.start > body && text[footer.start - 1] == 0x1a);
        footer
    }
}

fn line_start(text: &[u8], body: usize, position: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text[body..position]).map_or(body, |at| body + at + 1)
}
