//! Finds the marks that a file puts between its cells and inside its numbers.

use super::sample::{Record, commonest_width, is_number, numeric_columns, sample, typical_rows};
use super::scan::Scanner;
use crate::input::{DecimalMark, ReadOptions, date};

/// The delimiters stand in order of preference, because a file that splits evenly at both `;` and `,` has decimal commas.
const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];
/// A delimiter is considered only if it occurs within this many bytes.
const INSPECTED_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dialect {
    pub delimiter: u8,
    pub decimal: DecimalMark,
}

impl Dialect {
    pub const STANDARD: Self = Self {
        delimiter: b',',
        decimal: DecimalMark::Point,
    };
}

/// Consumes Excel's `sep=;` line.
pub fn declared_delimiter(scanner: &mut Scanner) -> Option<u8> {
    let mut ahead = scanner.clone();
    let line = ahead.skip_line();
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let &delimiter = line
        .get(4)
        .filter(|byte| line[..4].eq_ignore_ascii_case(b"sep=") && can_delimit(**byte))?;
    line[5..]
        .iter()
        .all(|byte| b"\",; \t".contains(byte))
        .then(|| {
            *scanner = ahead;
            delimiter
        })
}

/// Tells whether a byte can separate fields without being mistaken for part of one.
pub fn can_delimit(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"\"\n\r.+-".contains(&byte)
}

pub fn likeliest_delimiter(scanner: &Scanner, options: &ReadOptions) -> u8 {
    let head =
        &scanner.text[scanner.position..scanner.text.len().min(scanner.position + INSPECTED_BYTES)];
    let decimal_commas = options.decimal == Some(DecimalMark::Comma);
    let fit = |delimiter: u8| {
        memchr::memchr(delimiter, head)?;
        let records = sample(Scanner {
            delimiter,
            ..scanner.clone()
        });
        let rows = || records.iter().filter(|record| !record.is_comment());
        if delimiter == b','
            && decimal_commas
            && (options.no_header || rows().next()?.cells.len() == 1)
        {
            return None;
        }
        if delimiter == b' ' && !is_aligned(&records, scanner.text) {
            return None;
        }
        // Title lines may outnumber the rows of a short table.
        let table = records
            .iter()
            .position(|record| record.cells.len() > 1 && !record.is_comment())?;
        let (width, even_rows) = commonest_width(&records[table..]);
        let split_rows = rows().filter(|record| record.cells.len() > 1).count();
        (width > 1).then(|| (even_rows + split_rows) as f64 / rows().count() as f64)
    };
    let fits = DELIMITERS
        .into_iter()
        .filter_map(|delimiter| Some((fit(delimiter)?, delimiter)));
    fits.min_by(|a, b| b.0.total_cmp(&a.0)).map_or(
        if decimal_commas { b';' } else { b',' },
        |(_, delimiter)| delimiter,
    )
}

/// Tells whether records that were cut at spaces form a table with a column of numbers. One column of values such as `5 kg`
/// or `1 234` does not, and nor does a file whose cells keep another delimiter.
fn is_aligned(records: &[Record], text: &[u8]) -> bool {
    let rows = typical_rows(records);
    let is_one_value = |record: &Record| {
        let line = String::from_utf8_lossy(&text[record.start.position..record.end.position]);
        is_number(line.trim()) || date::is_date(line.trim(), None)
    };
    let keeps_delimiter = |cell: &str| {
        cell.contains(['\t', ';', '|', ',']) && !is_number(cell) || cell.ends_with(',')
    };
    let is_cut_wrongly = |record: &Record| {
        is_one_value(record)
            || record
                .fields
                .iter()
                .any(|field| !field.quoted && keeps_delimiter(&field.text()))
    };
    2 * rows.iter().filter(|record| is_cut_wrongly(record)).count() < rows.len()
        && !numeric_columns(records).is_empty()
}
