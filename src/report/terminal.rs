//! This module writes a document as plain text, with aligned tables.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::Document;
use super::view::{Column, View};
use crate::diagnostics::printable;

/// Sentences are wrapped to this many columns, and a table that is wider loses its small pictures.
const WIDTH: usize = 100;

pub fn write_text(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    for line in document.heading {
        write_wrapped(out, line)?;
    }
    for (_, table) in &document.tables {
        writeln!(out)?;
        write_table(out, View::new(table, document.is_overview, usize::MAX))?;
    }
    if !document.finding.is_empty() {
        writeln!(out)?;
    }
    document
        .finding
        .iter()
        .try_for_each(|sentence| write_wrapped(out, sentence))
}

fn write_wrapped(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let options =
        textwrap::Options::new(WIDTH).word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(out, "{}", textwrap::fill(&printable(text), options))
}

fn width_of(column: &Column) -> usize {
    column
        .cells
        .iter()
        .map(|cell| cell.width())
        .max()
        .unwrap_or(0)
}

fn write_table(out: &mut dyn Write, mut view: View) -> io::Result<()> {
    if view
        .columns
        .iter()
        .map(|column| 2 + width_of(column))
        .sum::<usize>()
        > WIDTH
    {
        view = view.without_glyphs();
    }
    if !view.caption.is_empty() {
        write_wrapped(out, &view.caption)?;
    }
    let widths: Vec<usize> = view.columns.iter().map(width_of).collect();
    for line in 0..view.lines {
        let padded = |(Column { cells, is_text }, width): (&Column, &usize)| {
            let room = " ".repeat(width - cells[line].width());
            if *is_text {
                cells[line].clone() + &room
            } else {
                room + &cells[line]
            }
        };
        let cells: Vec<String> = view.columns.iter().zip(&widths).map(padded).collect();
        let mark = if view.marked == Some(line) {
            "> "
        } else {
            "  "
        };
        writeln!(out, "{mark}{}", cells.join("  ").trim_end())?;
    }
    if !view.omitted.is_empty() {
        writeln!(out, "  ({})", view.omitted)?;
    }
    Ok(())
}
