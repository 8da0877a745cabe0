//! The library's error type. Every error is one line: a cause, then a remedy.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The options make no sense, whatever the data.
    #[error("{cause}; {remedy}")]
    Usage { cause: String, remedy: String },
    /// The data, or the model fitted to them, cannot give an answer.
    #[error("{cause}; {remedy}")]
    Data { cause: String, remedy: String },
    #[error("cannot {action}: {reason}; {}", io_remedy(*.kind))]
    Io {
        action: String,
        kind: io::ErrorKind,
        reason: String,
    },
    /// The work was cut short because another part of it failed, and that error is the one to report.
    #[error("the run was stopped; see the earlier error")]
    Cancelled,
}

impl Error {
    pub fn usage(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Usage {
            cause: cause.into(),
            remedy: remedy.into(),
        }
    }

    pub fn data(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Data {
            cause: cause.into(),
            remedy: remedy.into(),
        }
    }

    /// Wraps an I/O error. `action` completes the phrase "cannot …".
    pub fn io(action: impl Into<String>, source: &io::Error) -> Self {
        Self::Io {
            action: action.into(),
            kind: source.kind(),
            reason: source.to_string(),
        }
    }

    /// Says where the error arose, ahead of its cause.
    #[must_use]
    pub fn within(mut self, place: &str) -> Self {
        if let Self::Usage { cause, .. } | Self::Data { cause, .. } = &mut self {
            *cause = format!("{place}: {cause}");
        }
        self
    }
}

fn io_remedy(kind: io::ErrorKind) -> &'static str {
    use io::ErrorKind::*;
    match kind {
        NotFound => "check the path",
        PermissionDenied | ReadOnlyFilesystem => "check the permissions, or choose another path",
        IsADirectory => "name a file, not a folder",
        StorageFull | QuotaExceeded | FileTooLarge => "free some space, or choose another path",
        InvalidData | InvalidInput | UnexpectedEof => "check that the file is whole",
        BrokenPipe => "have its reader take all of it, or name a file",
        _ => "check the path and try again",
    }
}
