//! This layer writes results as terminal text, CSV, JSON and pictures. It knows tables and figures,
//! not statistics.

mod formats;
mod glyphs;
pub mod plot;
mod table;
mod terminal;

pub use formats::{write_csv, write_json};
pub use glyphs::{histogram_glyphs, interval_glyphs};
pub use table::{Audience, Cells, Echo, Marks, Row, Table, Value};
pub use terminal::write_table;
