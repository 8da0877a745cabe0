//! Writes output. Files appear whole or not at all; descriptors, pipes and devices are written directly.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir, TempPath};

use crate::cleanup::{self, Leftover, Watch};
use crate::diagnostics::quoted;
use crate::error::{Error, Result};

/// Linux follows no more links than this in one path.
const MOST_LINKS: usize = 40;

pub fn write_error(path: &Path, source: &io::Error) -> Error {
    Error::io(format!("write {}", quoted(&path.to_string_lossy())), source)
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// What a path leads to, once its links are followed.
#[derive(Debug, Clone, PartialEq)]
pub enum Destination {
    /// A regular file, which may not exist yet. The path holds no link, so a rename never replaces one.
    File(PathBuf),
    /// One of this process's descriptors, as `/dev/stdout` and `/dev/fd/3` are.
    Descriptor(i32),
    /// A pipe, a device, or another process's descriptor.
    Stream(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let ends_in_separator = path.to_string_lossy().ends_with(std::path::is_separator);
            let name = path
                .file_name()
                .filter(|_| !ends_in_separator)
                .ok_or(io::ErrorKind::IsADirectory)?;
            let folder = folder_of(&path).join("").canonicalize()?;
            let resolved = folder.join(name);
            if folder.ends_with("fd") && (folder.starts_with("/proc") || folder.starts_with("/dev"))
            {
                let is_ours = Path::new("/dev/fd")
                    .canonicalize()
                    .is_ok_and(|ours| ours == folder)
                    || folder.starts_with(format!("/proc/{}", std::process::id()));
                let number = name
                    .to_str()
                    .and_then(|name| name.parse().ok())
                    .filter(|_| is_ours);
                return fs::metadata(&resolved)
                    .map(|_| number.map_or(Self::Stream(resolved), Self::Descriptor));
            }
            match fs::symlink_metadata(&resolved) {
                Ok(metadata) if metadata.is_symlink() => {
                    path = folder.join(fs::read_link(&resolved)?)
                }
                Ok(metadata) if metadata.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
                Ok(metadata) if !metadata.is_file() => return Ok(Self::Stream(resolved)),
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => return Ok(Self::File(resolved)),
            }
        }
        Err(io::Error::other("it leads through too many links"))
    }

    /// Checks in advance that writing can succeed. A pipe is not opened, since that would wait for its reader.
    pub fn check(&self) -> io::Result<()> {
        match self {
            Self::File(path) => temporary_beside(path).map(drop),
            Self::Descriptor(number) => duplicate(*number).map(drop),
            Self::Stream(_) => Ok(()),
        }
    }

    /// Writes to a descriptor or a stream at once. A file waits beside its destination until it is committed.
    pub fn write(
        &self,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Staged> {
        let fill = |file: &File| {
            let mut writer = BufWriter::with_capacity(1 << 16, file);
            content(&mut writer).and_then(|()| writer.flush())
        };
        match self {
            Self::Descriptor(number) => fill(&duplicate(*number)?).map(|()| Staged(None)),
            Self::Stream(path) => {
                fill(&File::options().append(true).open(path)?).map(|()| Staged(None))
            }
            Self::File(path) => {
                let (file, watch) = temporary_beside(path)?;
                fill(file.as_file())?;
                // Without this, a crash soon after the rename could leave an empty file in place of both versions.
                file.as_file().sync_all()?;
                Ok(Staged(Some((file.into_temp_path(), path.clone(), watch))))
            }
        }
    }
}

/// A new file in the folder of `path`, with the permissions of the file that it is to replace.
fn temporary_beside(path: &Path) -> io::Result<(NamedTempFile, Watch)> {
    let create = || {
        tempfile::Builder::new()
            .prefix(".resamp-")
            .make_in(folder_of(path), |path| File::create_new(path))
    };
    let (file, watch) = cleanup::watch(create, |file| Leftover::Path(file.path().into()))?;
    if let Ok(existing) = fs::metadata(path) {
        if existing.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        file.as_file().set_permissions(existing.permissions())?;
    }
    Ok((file, watch))
}

/// A copy of a descriptor shares its position and its append mode, as opening its path again would not.
#[cfg(unix)]
fn duplicate(descriptor: i32) -> io::Result<File> {
    use rustix::fs::{OFlags, fcntl_getfl};
    // SAFETY: `Destination::of` saw that the descriptor is open, and this process closes none that it inherited.
    let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
    if !fcntl_getfl(descriptor)?.intersects(OFlags::WRONLY | OFlags::RDWR) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    descriptor.try_clone_to_owned().map(File::from)
}

#[cfg(not(unix))]
fn duplicate(_descriptor: i32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A finished temporary file with its destination, or nothing if the output is already where it belongs.
pub struct Staged(Option<(TempPath, PathBuf, Watch)>);

impl Staged {
    pub fn commit(self) -> Result<()> {
        let Some((temporary, destination, _watch)) = self.0 else {
            return Ok(());
        };
        temporary
            .persist(&destination)
            .map_err(|failure| write_error(&destination, &failure.error))
    }
}

/// A temporary folder, which is removed when it is dropped or the run is interrupted.
pub struct Scratch {
    folder: TempDir,
    _watch: Watch,
}

impl Scratch {
    pub fn new(parent: &Path) -> Result<Self> {
        let create = || {
            fs::create_dir_all(parent).and_then(|()| {
                tempfile::Builder::new()
                    .prefix(".resamp-")
                    .tempdir_in(parent)
            })
        };
        match cleanup::watch(create, |folder| Leftover::Path(folder.path().into())) {
            Ok((folder, _watch)) => Ok(Self { folder, _watch }),
            Err(_) if cleanup::is_stopping() => Err(Error::Cancelled),
            Err(source) => Err(write_error(parent, &source)),
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
