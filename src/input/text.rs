//! From a path or standard input to UTF-8 text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::error::{Error, Result};

/// A large file is read by all threads, in pieces of this many bytes.
#[cfg(unix)]
const PIECE: usize = 1 << 22;

/// Reads a file, or standard input for `None`. The bytes are copied, so what then becomes of the file cannot matter.
pub fn load(path: Option<&Path>) -> io::Result<Vec<u8>> {
    let Some(path) = path else {
        return read_all(io::stdin().lock());
    };
    let file = File::open(path)?;
    let version = || {
        file.metadata().map(|found| {
            found
                .is_file()
                .then(|| (found.len(), found.modified().ok()))
        })
    };
    let before = version()?;
    let bytes = match before {
        _ if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) =>
        {
            read_all(flate2::read::MultiGzDecoder::new(&file))
        }
        #[cfg(unix)]
        Some((length, _)) if length > PIECE as u64 => read_in_parallel(&file, length as usize),
        _ => read_all(&file),
    };
    if version()? != before {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "it changed while it was being read",
        ));
    }
    bytes
}

fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(unix)]
fn read_in_parallel(file: &File, length: usize) -> io::Result<Vec<u8>> {
    use std::os::unix::fs::FileExt;

    use rayon::prelude::*;
    let mut bytes = vec![0; length];
    let read =
        |(index, piece): (usize, &mut [u8])| file.read_exact_at(piece, (index * PIECE) as u64);
    bytes
        .par_chunks_mut(PIECE)
        .enumerate()
        .try_for_each(read)
        .map(|()| bytes)
}

/// Valid UTF-8, with U+FFFD for whatever could not be decoded.
pub struct Text {
    bytes: Vec<u8>,
    /// The length of a byte-order mark that is still in `bytes`.
    start: usize,
}

impl Text {
    pub fn decode(bytes: Vec<u8>, encoding: Option<&'static Encoding>) -> Result<Self> {
        refuse_other_formats(&bytes)?;
        let text = match encoding.unwrap_or(UTF_8).decode(&bytes).0 {
            Cow::Borrowed(text) => Self {
                start: bytes.len() - text.len(),
                bytes,
            },
            Cow::Owned(text) => Self {
                start: 0,
                bytes: text.into_bytes(),
            },
        };
        if text.iter().take(200).filter(|&&byte| byte == 0).count() > 2 {
            return Err(Error::data(
                "the file is not text: it holds zero bytes",
                "export it as CSV, or if it is UTF-16 pass --encoding utf-16le",
            ));
        }
        Ok(text)
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

fn refuse_other_formats(bytes: &[u8]) -> Result<()> {
    const SAVE_AS: &str = "open it and save the sheet as 'CSV UTF-8'";
    let (kind, remedy) = match bytes {
        [b'P', b'K', 3, 4, ..] => (
            "an Excel or OpenDocument workbook, or another zip archive",
            SAVE_AS,
        ),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an Excel workbook (.xls)", SAVE_AS),
        [b'P', b'A', b'R', b'1', 0..=8 | 14..=31, ..]
        | [b'P', b'A', b'R', b'1', .., b'P', b'A', b'R', b'1'] => (
            "a Parquet file",
            "export it as CSV, for example with pandas.read_parquet(FILE).to_csv('data.csv', index=False)",
        ),
        [0x1f, 0x8b, ..] => (
            "compressed with gzip",
            "give it a name that ends in .gz, or pipe it through gunzip",
        ),
        _ => return Ok(()),
    };
    Err(Error::data(
        format!("the file is {kind}, not CSV text"),
        remedy,
    ))
}
