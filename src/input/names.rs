//! Finds a column by the name that the user typed.

use foldhash::{HashMap, HashMapExt};
use unicode_normalization::UnicodeNormalization;

use crate::diagnostics::{listed, nearest, quoted};
use crate::error::{Error, Result};

/// Returns the text without its case, its outer spaces and its choice of Unicode form.
pub fn folded(text: &str) -> String {
    let text = text.trim();
    // Going through upper case brings ß to ss, and both sigmas to one.
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.nfkc()
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase)
            .nfkc()
            .collect()
    }
}

/// A row of the header below the names holds units, descriptions or other names.
#[derive(Clone)]
pub struct HeaderRow {
    pub line: usize,
    pub cells: Vec<String>,
}

pub struct Names {
    names: Vec<String>,
    by_folded: HashMap<String, Vec<usize>>,
    /// An unknown name is looked for in these rows too, so that the error can say where it stands.
    pub(super) further_rows: Vec<HeaderRow>,
}

impl Names {
    pub fn new(names: Vec<String>) -> Self {
        let mut by_folded: HashMap<_, Vec<_>> = HashMap::with_capacity(names.len());
        for (column, name) in names.iter().enumerate() {
            by_folded.entry(folded(name)).or_default().push(column);
        }
        Self {
            names,
            by_folded,
            further_rows: Vec::new(),
        }
    }

    pub fn all(&self) -> &[String] {
        &self.names
    }

    pub fn contains(&self, name: &str) -> bool {
        !name.trim().is_empty() && self.by_folded.contains_key(&folded(name))
    }

    /// Finds the column of exactly this name, or else of this name but for case and outer spaces.
    pub fn find(&self, name: &str) -> Result<usize> {
        let similar = self
            .by_folded
            .get(&folded(name))
            .ok_or_else(|| self.unknown(name))?;
        let exact: Vec<usize> = similar
            .iter()
            .copied()
            .filter(|&column| self.names[column] == name.trim())
            .collect();
        match if exact.is_empty() {
            &similar[..]
        } else {
            &exact[..]
        } {
            &[column] => Ok(column),
            several => {
                let positions = listed(several.iter().map(|column| (column + 1).to_string()));
                Err(Error::data(
                    format!(
                        "the name {} is repeated in the header, as columns {positions}",
                        quoted(name)
                    ),
                    "give each column its own name",
                ))
            }
        }
    }

    fn unknown(&self, name: &str) -> Error {
        let has_name = |row: &HeaderRow| row.cells.iter().any(|cell| folded(cell) == folded(name));
        if let Some(row) = self.further_rows.iter().position(has_name) {
            let line = self.further_rows[row].line;
            return Error::data(
                format!(
                    "there is no column {}, but line {line} of the header has that name",
                    quoted(name)
                ),
                format!(
                    "pass --skip-rows {} --header-rows {} to take the names from there",
                    line - 1,
                    self.further_rows.len() - row
                ),
            );
        }
        let remedy = match nearest(name, self.names.iter().map(String::as_str)) {
            _ if matches!(&self.names[..], [only] if only.contains(' ') && only.contains(name)) => {
                "the file reads as one column, so pass -d space, or -d with its delimiter".into()
            }
            Some(near) if near.contains('\u{fffd}') => format!(
                "{} is not valid UTF-8, so name the file's encoding, such as --encoding windows-1252",
                quoted(near)
            ),
            Some(near) => format!("did you mean {}?", quoted(near)),
            None if self.names.is_empty() => "no columns are defined".into(),
            None => format!(
                "the columns are {}",
                listed(self.names.iter().map(|name| quoted(name)))
            ),
        };
        Error::data(format!("there is no column {}", quoted(name)), remedy)
    }
}
