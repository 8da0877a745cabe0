//! From a path or standard input to UTF-8 text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use memmap2::Mmap;

use crate::error::{Error, Result};
use crate::parallel;

pub enum Bytes {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

impl Bytes {
    /// Reads a file, or standard input for `None`.
    pub fn load(path: Option<&Path>) -> io::Result<Self> {
        let Some(path) = path else { return Self::read_all(io::stdin().lock()) };
        let file = File::open(path)?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            return Self::read_all(flate2::read::MultiGzDecoder::new(file));
        }
        if file.metadata()?.len() < 1 << 20 {
            return Self::read_all(file);
        }
        // SAFETY: the map is only read. As with any reader, the file must not change during the run.
        let map = unsafe { Mmap::map(&file)? };
        // Touching the pages from every thread keeps their faults out of the serial decoding pass.
        parallel::map_blocks(map.len(), 1 << 21, |block| {
            std::hint::black_box(map[block].iter().step_by(1 << 14).fold(0, |a, b| a ^ b))
        });
        Ok(Self::Mapped(map))
    }

    fn read_all(mut reader: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes)?;
        Ok(Self::Owned(bytes))
    }
}

/// Valid UTF-8, with U+FFFD for whatever could not be decoded.
pub struct Text {
    bytes: Bytes,
    /// The length of a byte-order mark that is still in `bytes`.
    start: usize,
}

impl Text {
    pub fn decode(bytes: Bytes, encoding: Option<&'static Encoding>) -> Result<Self> {
        refuse_other_formats(&bytes)?;
        let text = match encoding.unwrap_or(UTF_8).decode(&bytes).0 {
            Cow::Borrowed(text) => Self { start: bytes.len() - text.len(), bytes },
            Cow::Owned(text) => Self { start: 0, bytes: Bytes::Owned(text.into_bytes()) },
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
        [b'P', b'K', 3, 4, ..] => ("an Excel or OpenDocument workbook, or another zip archive", SAVE_AS),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an Excel workbook (.xls)", SAVE_AS),
        [b'P', b'A', b'R', b'1', 0..=8 | 14..=31, ..] | [b'P', b'A', b'R', b'1', .., b'P', b'A', b'R', b'1'] => (
            "a Parquet file",
            "export it as CSV, for example with pandas.read_parquet(FILE).to_csv('data.csv', index=False)",
        ),
        [0x1f, 0x8b, ..] => ("compressed with gzip", "give it a name that ends in .gz, or pipe it through gunzip"),
        _ => return Ok(()),
    };
    Err(Error::data(format!("the file is {kind}, not CSV text"), remedy))
}
