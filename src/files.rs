//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::cleanup::{self, Leftover, Watch};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};

/// A finished file that waits beside its destination.
pub struct Staged {
    destination: PathBuf,
    /// None for a device or pipe, which cannot be replaced and was written directly.
    temporary: Option<(TempPath, Watch)>,
}

pub fn write_error(path: &Path, source: &io::Error) -> Error {
    Error::io(format!("write {}", quoted(&path.to_string_lossy())), source)
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Staged {
    pub fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        Self::try_write(path, content).map_err(|source| write_error(path, &source))
    }

    fn try_write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        let fill = |file: &File| {
            let mut writer = BufWriter::with_capacity(1 << 16, file);
            content(&mut writer).and_then(|()| writer.flush())
        };
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            fill(&File::create(path)?)?;
            return Ok(Self { destination: path.into(), temporary: None });
        }
        // A link keeps pointing at the file that it named.
        let destination = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let create = || {
            tempfile::Builder::new().prefix(".resamp-").make_in(folder_of(&destination), |path| File::create_new(path))
        };
        let (file, watch) = cleanup::watch(create, |file| Leftover::Path(file.path().into()))?;
        if let Some(existing) = existing {
            if existing.permissions().readonly() {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            file.as_file().set_permissions(existing.permissions())?;
        }
        fill(file.as_file())?;
        Ok(Self { destination, temporary: Some((file.into_temp_path(), watch)) })
    }

    pub fn commit(self) -> Result<()> {
        let Some((temporary, _watch)) = self.temporary else { return Ok(()) };
        temporary.persist(&self.destination).map_err(|failure| write_error(&self.destination, &failure.error))
    }
}
