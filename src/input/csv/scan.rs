//! Cuts text into records and fields, counting the file's own lines.
//!
//! The `csv` crate accepts an unclosed quote and hides blank lines, and copies every field before a number can be
//! parsed from it. This scanner does none of these.

use std::borrow::Cow;

use crate::error::Error;
use crate::input::cell::trimmed;

/// The end of a field is sought byte by byte for this long, and then by a vector search.
const SHORT_FIELD: usize = 12;

#[derive(Debug, Clone, Copy)]
pub struct Field<'a> {
    bytes: &'a [u8],
    pub quoted: bool,
}

impl<'a> Field<'a> {
    pub const EMPTY: Self = Self {
        bytes: &[],
        quoted: false,
    };

    /// Returns the cell as it was typed, without its quotes.
    pub fn raw(self) -> Cow<'a, str> {
        let text = String::from_utf8_lossy(self.bytes);
        if self.quoted && text.contains("\"\"") {
            text.replace("\"\"", "\"").into()
        } else {
            text
        }
    }

    /// Returns the cell without outer spaces.
    pub fn text(self) -> Cow<'a, str> {
        match self.raw() {
            Cow::Borrowed(text) => trimmed(text).into(),
            Cow::Owned(text) => trimmed(&text).to_owned().into(),
        }
    }

    /// Returns the bytes between the quotes, without outer ASCII spaces.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes.trim_ascii()
    }
}

/// A quote was opened on this line and never properly closed.
#[derive(Debug, Clone, Copy)]
pub struct UnclosedQuote(pub usize);

impl From<UnclosedQuote> for Error {
    fn from(UnclosedQuote(line): UnclosedQuote) -> Self {
        Error::data(
            format!("line {line}: a quote is opened and never closed"),
            "close it, or write a quote inside a quoted cell twice",
        )
    }
}

/// A location in the text is a byte position and the number of its line.
#[derive(Debug, Clone, Copy)]
pub struct Location {
    pub position: usize,
    pub line: usize,
}

#[derive(Debug, Clone)]
pub struct Scanner<'a> {
    pub text: &'a [u8],
    pub position: usize,
    pub line: usize,
    pub delimiter: u8,
}

impl<'a> Scanner<'a> {
    pub fn location(&self) -> Location {
        Location {
            position: self.position,
            line: self.line,
        }
    }

    pub fn move_to(&mut self, location: Location) {
        (self.position, self.line) = (location.position, location.line);
    }

    pub fn at_end(&self) -> bool {
        self.position >= self.text.len()
    }

    /// Returns the byte at `position`. The text ends as a line does.
    #[inline(always)]
    pub fn byte(&self, position: usize) -> u8 {
        self.text.get(position).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    pub fn ends_field(&self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// Steps over the delimiter or line end at `end`, and tells whether the record goes on.
    #[inline(always)]
    pub fn finish_field(&mut self, end: usize) -> bool {
        let byte = self.byte(end);
        self.position = end + 1;
        if byte == self.delimiter {
            return byte != b' ' || self.goes_on_after_spaces();
        }
        if byte == b'\r' && self.text.get(self.position) == Some(&b'\n') {
            self.position += 1;
        }
        self.position = self.position.min(self.text.len());
        self.line += 1;
        false
    }

    /// Where spaces separate the fields, those that pad the end of a line separate nothing.
    #[cold]
    fn goes_on_after_spaces(&mut self) -> bool {
        let next = self.after_spaces(self.position);
        !self.ends_field(self.byte(next)) || self.finish_field(next)
    }

    /// Returns the next field, and whether its record goes on.
    #[inline]
    pub fn field(&mut self) -> Result<(Field<'a>, bool), UnclosedQuote> {
        let first = self.after_spaces(self.position);
        // Where spaces separate the fields, a run of them counts as one.
        let start = if self.delimiter == b' ' {
            first
        } else {
            self.position
        };
        if self.byte(first) == b'"'
            && let Some((field, end)) = self.quoted_field(first + 1)?
        {
            return Ok((field, self.finish_field(end)));
        }
        let end = self.unquoted_end(first);
        Ok((
            Field {
                bytes: &self.text[start..end],
                quoted: false,
            },
            self.finish_field(end),
        ))
    }

    /// Returns where the unquoted field that begins at `start` ends.
    #[inline]
    fn unquoted_end(&self, start: usize) -> usize {
        let short = (start..start + SHORT_FIELD).find(|&end| self.ends_field(self.byte(end)));
        short.unwrap_or_else(|| {
            memchr::memchr3(self.delimiter, b'\n', b'\r', &self.text[start..])
                .map_or(self.text.len(), |length| start + length)
        })
    }

    #[inline]
    fn after_spaces(&self, mut position: usize) -> usize {
        while self.byte(position) == b' ' {
            position += 1;
        }
        position
    }

    /// Returns the field whose content begins at `start`, and where it ends, or `None` if the quotes are only part of
    /// unquoted text, as in `"Big" Al`.
    fn quoted_field(&mut self, start: usize) -> Result<Option<(Field<'a>, usize)>, UnclosedQuote> {
        let mut close = start;
        loop {
            close += memchr::memchr(b'"', &self.text[close..]).ok_or(UnclosedQuote(self.line))?;
            if self.byte(close + 1) != b'"' {
                break;
            }
            close += 2;
        }
        let bytes = &self.text[start..close];
        let breaks = if memchr::memchr2(b'\n', b'\r', bytes).is_some() {
            count_lines(bytes)
        } else {
            0
        };
        let end = if self.delimiter == b' ' {
            close + 1
        } else {
            self.after_spaces(close + 1)
        };
        if !self.ends_field(self.byte(end)) {
            return if breaks == 0 {
                Ok(None)
            } else {
                Err(UnclosedQuote(self.line))
            };
        }
        self.line += breaks;
        Ok(Some((
            Field {
                bytes,
                quoted: true,
            },
            end,
        )))
    }

    pub fn record(&mut self) -> Result<Vec<Field<'a>>, UnclosedQuote> {
        let mut fields = Vec::new();
        loop {
            let (field, more) = self.field()?;
            fields.push(field);
            if !more {
                return Ok(fields);
            }
        }
    }

    /// Steps over the next record if all its cells are empty.
    #[inline]
    pub fn skip_blank_record(&mut self) -> bool {
        let first = self.byte(self.position);
        if first.is_ascii_alphanumeric() || first == b'-' {
            return false;
        }
        // A lone pair of quotes is how pandas writes the missing cell of a one-column table.
        if self.text[self.position.min(self.text.len())..].starts_with(b"\"\"")
            && matches!(self.byte(self.position + 2), b'\n' | b'\r')
        {
            return false;
        }
        let mut ahead = self.clone();
        while let Ok((field, more)) = ahead.field()
            && field.text().is_empty()
        {
            if !more {
                *self = ahead;
                return true;
            }
        }
        false
    }

    /// Returns the rest of this line, whatever quotes it holds.
    pub fn skip_line(&mut self) -> &'a [u8] {
        let rest = &self.text[self.position..];
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.finish_field(self.position + length);
        &rest[..length]
    }
}

/// Returns the number of line ends (LF, CR LF or a lone CR) in `bytes`.
pub fn count_lines(bytes: &[u8]) -> usize {
    let lone_returns =
        memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()
}
