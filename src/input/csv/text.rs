//! Decodes the bytes of a file into UTF-8 text.

use std::borrow::Cow;
use std::ops::Deref;

use encoding_rs::{Encoding, UTF_8};

use crate::error::{Error, Result};
use crate::input::file::FileFormat;

/// A file is not text if more than [`MOST_ZERO_BYTES`] of this many bytes at its start are zero.
const INSPECTED_BYTES: usize = 200;
const MOST_ZERO_BYTES: usize = 2;

/// The text is valid UTF-8, with U+FFFD for whatever could not be decoded.
pub struct Text {
    bytes: Vec<u8>,
    /// The text begins here in `bytes`, after any byte-order mark.
    start: usize,
}

impl Text {
    pub fn decode(bytes: Vec<u8>, encoding: Option<&'static Encoding>) -> Result<Self> {
        FileFormat::Csv.require(&bytes)?;
        let text = match encoding.unwrap_or(UTF_8).decode(&bytes).0 {
            Cow::Borrowed(text) => Self {
                start: bytes.len() - text.len(),
                bytes,
            },
            Cow::Owned(text) => text.into(),
        };
        if text
            .iter()
            .take(INSPECTED_BYTES)
            .filter(|&&byte| byte == 0)
            .count()
            > MOST_ZERO_BYTES
        {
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

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self {
            bytes: text.into_bytes(),
            start: 0,
        }
    }
}
