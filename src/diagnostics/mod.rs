//! Notes and warnings as values, and the small pieces that their wording shares.

mod warning;
mod words;

pub use warning::{FitWarning, IntervalWarning, Warning};
pub use words::{counted, listed, nearest, printable, quoted, rounded, shortened};

/// What a run has to tell its user besides the result.
#[derive(Debug, Default)]
pub struct Diagnostics {
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
}

impl Diagnostics {
    /// Tells of something that was done on the user's behalf.
    pub fn note(&mut self, text: impl Into<String>) {
        push_once(&mut self.notes, text.into());
    }

    /// Tells of something that may change what the result means.
    pub fn warn(&mut self, warning: Warning) {
        push_once(&mut self.warnings, warning);
    }

    pub fn absorb(&mut self, other: Self) {
        for note in other.notes {
            self.note(note);
        }
        for warning in other.warnings {
            self.warn(warning);
        }
    }

    /// Takes over what was said about a file other than the main one.
    pub fn absorb_from_file(&mut self, other: Self, file: &str) {
        for note in other.notes {
            self.note(format!("in {}: {note}", quoted(file)));
        }
        for warning in other.warnings {
            self.warn(Warning::InFile {
                file: file.into(),
                warning: warning.into(),
            });
        }
    }
}

fn push_once<T: PartialEq>(messages: &mut Vec<T>, message: T) {
    if !messages.contains(&message) {
        messages.push(message);
    }
}
