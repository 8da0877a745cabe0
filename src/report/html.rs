//! This module writes a document as one HTML page, with no script and no outside resource.

use std::io::{self, Write};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use super::Document;
use super::plot::{Figure, render};
use super::view::View;
use crate::diagnostics::printable;

/// A table on a page has about this many cells at most, which keeps the page small.
const MOST_CELLS: usize = 6000;

/// Holds what a page shows besides the document.
pub struct Page<'a> {
    pub figures: Vec<&'a Figure>,
    pub warnings: &'a [String],
    pub notes: &'a [String],
    pub command: &'a str,
}

pub fn write_html(out: &mut dyn Write, document: &Document, page: &Page) -> io::Result<()> {
    let texts = |texts: &[String]| {
        texts
            .iter()
            .map(|text| printable(text).into_owned())
            .collect::<Vec<_>>()
    };
    let table = |&(title, table): &(&str, &super::Table)| {
        let view = View::new(table, document.is_overview, MOST_CELLS).without_glyphs();
        context! { title, view => Value::from(Serde(view)) }
    };
    // A drawing has escaped its own text. Inside a page it needs no namespace.
    let figure = |figure: &&Figure| {
        let svg = render(figure).replacen(r#" xmlns="http://www.w3.org/2000/svg""#, "", 1);
        context! { title => printable(&figure.title), svg => Value::from_safe_string(svg) }
    };
    let values = context! {
        heading => texts(document.heading),
        finding => texts(document.finding),
        warnings => texts(page.warnings),
        notes => texts(page.notes),
        tables => document.tables.iter().map(table).collect::<Vec<_>>(),
        figures => page.figures.iter().map(figure).collect::<Vec<_>>(),
        command => printable(page.command),
        version => env!("CARGO_PKG_VERSION"),
    };
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).build();
    environment.set_syntax(syntax.map_err(io::Error::other)?);
    // The extension of the template's name makes the library escape every value.
    let html = environment
        .render_named_str("page.html", include_str!("page.html"), values)
        .map_err(io::Error::other)?;
    writeln!(out, "{html}")
}
