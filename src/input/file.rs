//! Opens a user's file, and tells its format from its name and its first bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use rayon::prelude::*;

use crate::error::{Error, Result};

/// A large file is read by all threads, in pieces of this many bytes.
const PIECE_BYTES: usize = 1 << 22;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileFormat {
    Csv,
    GzippedCsv,
    Parquet,
    Workbook,
}

impl FileFormat {
    /// Tells the format by the extension. Standard input, for `None`, is always CSV.
    pub fn of(path: Option<&Path>) -> Self {
        let extension = path.and_then(Path::extension).unwrap_or_default();
        match extension.to_ascii_lowercase().to_str() {
            Some("gz") => Self::GzippedCsv,
            Some("parquet") => Self::Parquet,
            Some("xlsx" | "xls" | "ods") => Self::Workbook,
            _ => Self::Csv,
        }
    }

    /// Tells the format by the bytes with which a file begins. Whatever has no such signature counts as CSV.
    pub fn of_contents(bytes: &[u8]) -> Self {
        signature(bytes).map_or(Self::Csv, |signature| signature.format)
    }

    /// Refuses a file whose bytes show another format than this one.
    pub fn require(self, bytes: &[u8]) -> Result<()> {
        let Some(actual) = signature(bytes).filter(|actual| actual.format != self) else {
            return Ok(());
        };
        let expected = match self {
            Self::Csv | Self::GzippedCsv => "CSV text",
            Self::Parquet => "Parquet",
            Self::Workbook => "a workbook",
        };
        Err(Error::data(
            format!("the file is {}, not {expected}", actual.description),
            actual.remedy,
        ))
    }
}

struct Signature {
    format: FileFormat,
    description: &'static str,
    remedy: &'static str,
}

fn signature(bytes: &[u8]) -> Option<Signature> {
    let (format, description, remedy) = match bytes {
        [b'P', b'K', 3, 4, ..] => (
            FileFormat::Workbook,
            "an Excel or OpenDocument workbook, or another zip archive",
            "rename a workbook to end in .xlsx or .ods and give its path, or unpack an archive",
        ),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => (
            FileFormat::Workbook,
            "an Excel workbook",
            "rename it to end in .xls, and give its path",
        ),
        [b'P', b'A', b'R', b'1', 0..=8 | 14..=31, ..]
        | [b'P', b'A', b'R', b'1', .., b'P', b'A', b'R', b'1'] => (
            FileFormat::Parquet,
            "a Parquet file",
            "rename it to end in .parquet and give its path, or export it as CSV",
        ),
        [0x1f, 0x8b, ..] => (
            FileFormat::GzippedCsv,
            "compressed with gzip",
            "give it a name that ends in .gz, or pipe it through gunzip",
        ),
        _ => return None,
    };
    Some(Signature {
        format,
        description,
        remedy,
    })
}

/// An open file notices if it is changed while it is in use.
pub struct OpenFile {
    file: File,
    /// A pipe has no version.
    version: Option<Version>,
    /// Other systems have no reading at an offset, so their threads take turns to seek.
    #[cfg(not(unix))]
    turn: std::sync::Mutex<()>,
}

#[derive(Clone, Copy, PartialEq)]
struct Version {
    length: u64,
    modified: Option<SystemTime>,
}

fn version_of(file: &File) -> io::Result<Option<Version>> {
    let metadata = file.metadata()?;
    Ok(metadata.is_file().then(|| Version {
        length: metadata.len(),
        modified: metadata.modified().ok(),
    }))
}

impl OpenFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self {
            version: version_of(&file)?,
            file,
            #[cfg(not(unix))]
            turn: std::sync::Mutex::default(),
        })
    }

    /// Returns the length in bytes, or `None` for a pipe or a folder.
    pub fn length(&self) -> Option<u64> {
        self.version.map(|version| version.length)
    }

    pub fn require_unchanged(&self) -> io::Result<()> {
        if version_of(&self.file)? == self.version {
            return Ok(());
        }
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it changed while it was being read",
        ))
    }

    #[cfg(unix)]
    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, bytes, offset)
    }

    #[cfg(not(unix))]
    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let _turn = self.turn.lock();
        io::Seek::seek(&mut &self.file, io::SeekFrom::Start(offset))?;
        (&self.file).read_exact(bytes)
    }

    fn read_in_parallel(&self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        bytes
            .par_chunks_mut(PIECE_BYTES)
            .enumerate()
            .try_for_each(|(index, piece)| self.read_at((index * PIECE_BYTES) as u64, piece))?;
        Ok(bytes)
    }
}

/// Reads a whole file, or standard input for `None`. The bytes are copied, so later changes to the file cannot matter.
pub fn load(path: Option<&Path>) -> io::Result<Vec<u8>> {
    let Some(path) = path else {
        return read_all(io::stdin().lock());
    };
    let open = OpenFile::open(path)?;
    let bytes = match open.length() {
        _ if FileFormat::of(Some(path)) == FileFormat::GzippedCsv => {
            read_all(flate2::read::MultiGzDecoder::new(&open.file))
        }
        Some(length) if length > PIECE_BYTES as u64 => open.read_in_parallel(length as usize),
        _ => read_all(&open.file),
    };
    open.require_unchanged()?;
    bytes
}

fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}
