//! This layer writes results as terminal text, CSV, JSON, Markdown, HTML and pictures. It knows tables and figures,
//! not statistics.

mod formats;
mod glyphs;
mod html;
mod markdown;
pub mod plot;
mod table;
mod terminal;
mod view;

pub use formats::{write_csv, write_json};
pub use glyphs::{histogram_glyphs, interval_glyphs};
pub use html::{Page, write_html};
pub use markdown::write_markdown;
pub use table::{Audience, Cells, Echo, Marks, Row, Table, Value};
pub use terminal::write_text;

/// A document is what every format for people shows.
pub struct Document<'a> {
    pub heading: &'a [String],
    /// Each table comes with its title.
    pub tables: Vec<(&'static str, &'a Table)>,
    /// The finding is one or more short paragraphs.
    pub finding: &'a [String],
    /// An overview leaves out details, and shortens long tables.
    pub is_overview: bool,
}
