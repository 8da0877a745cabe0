//! This module writes a document as Markdown, with GitHub's tables.

use std::io::{self, Write};

use super::Document;
use super::view::View;
use crate::diagnostics::printable;

pub fn write_markdown(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    for (index, line) in document.heading.iter().enumerate() {
        writeln!(
            out,
            "{}{}",
            if index == 0 { "# " } else { "\n" },
            escaped(line)
        )?;
    }
    for paragraph in document.finding {
        writeln!(out, "\n{}", escaped(paragraph))?;
    }
    for (title, table) in &document.tables {
        writeln!(out, "\n## {title}\n")?;
        write_table(
            out,
            &View::new(table, document.is_overview, usize::MAX).without_glyphs(),
        )?;
    }
    Ok(())
}

fn write_table(out: &mut dyn Write, view: &View) -> io::Result<()> {
    if !view.caption.is_empty() {
        writeln!(out, "{}\n", escaped(&view.caption))?;
    }
    for line in 0..view.lines {
        for column in &view.columns {
            let cell = escaped(&column.cells[line]);
            let strong = if view.marked == Some(line) && !cell.is_empty() {
                "**"
            } else {
                ""
            };
            write!(out, "| {strong}{cell}{strong} ")?;
        }
        writeln!(out, "|")?;
        if line == 0 {
            for column in &view.columns {
                write!(out, "| ---{} ", if column.is_text { "" } else { ":" })?;
            }
            writeln!(out, "|")?;
        }
    }
    if !view.omitted.is_empty() {
        writeln!(out, "\n({})", escaped(&view.omitted))?;
    }
    Ok(())
}

/// Keeps text from being read as markup. An underscore inside a word is never markup, so it is left readable.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let is_word = |index: usize| {
        characters
            .get(index)
            .is_some_and(|character| character.is_alphanumeric())
    };
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_markup = match character {
            '_' => !(is_word(index.wrapping_sub(1)) && is_word(index + 1)),
            '-' | '+' => index == 0 && characters.get(1) == Some(&' '),
            _ => r"\`*[]<>|#&~$".contains(character),
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
