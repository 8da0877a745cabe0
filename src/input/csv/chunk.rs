//! Reads one chunk of rows into its part of each wanted column. This loop sets the speed of reading CSV.

use foldhash::HashMap;

use super::CsvTable;
use super::scan::{Field, Scanner};
use crate::diagnostics::counted;
use crate::error::{Error, Result};
use crate::input::ReadOptions;
use crate::input::cell::{DecimalMark, plain_number};
use crate::limits;

/// A slot is one chunk's part of one column.
pub enum Slot<'a> {
    Numbers {
        out: &'a mut [f64],
        mark: Option<DecimalMark>,
    },
    Text {
        out: &'a mut [u32],
        codes: HashMap<&'a [u8], u32>,
        distinct: Vec<Field<'a>>,
    },
    /// The column is not wanted, or it turned out not to hold plain numbers.
    Skipped,
}

pub struct Chunk<'a> {
    pub scanner: Scanner<'a>,
    pub end: usize,
    pub slots: Vec<Slot<'a>>,
    pub lines: &'a mut [u32],
    pub rows: usize,
    pub short_lines: Vec<u32>,
}

impl<'a> Chunk<'a> {
    pub fn read(&mut self, table: &CsvTable) -> Result<()> {
        let options = &table.options;
        let named_columns = table
            .layout
            .names
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |last| last + 1);
        // A local copy stays in registers.
        let mut scanner = self.scanner.clone();
        while scanner.position < self.end {
            if scanner.skip_blank_record() {
                continue;
            }
            let (row, line) = (self.rows, scanner.line);
            let mut goes_on = true;
            for (column, slot) in self.slots.iter_mut().enumerate() {
                if !goes_on {
                    if column < named_columns && self.short_lines.last() != Some(&(line as u32)) {
                        self.short_lines.push(line as u32);
                    }
                    slot.put(row, Field::EMPTY, options);
                    continue;
                }
                // In the common case a number is parsed where it stands, and the parser finds its end.
                if let Slot::Numbers {
                    out,
                    mark: Some(DecimalMark::Point),
                } = slot
                    && let Some((value, length)) = leading_number(&scanner.text[scanner.position..])
                    && scanner.ends_field(scanner.byte(scanner.position + length))
                {
                    out[row] = value;
                    goes_on = scanner.finish_field(scanner.position + length);
                    continue;
                }
                let field;
                (field, goes_on) = scanner.field()?;
                if field.bytes().len() > limits::CELL_BYTES {
                    return Err(cell_too_long(line));
                }
                let last_line = scanner.line - usize::from(!goes_on);
                if field.quoted && last_line > line && table.swallows_rows(field.bytes(), column) {
                    return Err(swallowed_rows(line, last_line));
                }
                slot.put(row, field, options);
            }
            if goes_on {
                refuse_further_cells(&mut scanner, line, self.slots.len())
                    .or_else(|error| table.refuse_second_table().and(Err(error)))?;
            }
            self.lines[row] = line as u32;
            self.rows += 1;
        }
        self.scanner = scanner;
        Ok(())
    }
}

#[cold]
fn cell_too_long(line: usize) -> Error {
    Error::data(
        format!("line {line}: a cell is longer than the limit of 1 MB"),
        "shorten it, or close the quote that opens it",
    )
}

#[cold]
fn swallowed_rows(line: usize, last_line: usize) -> Error {
    Error::data(
        format!("line {line}: a quote opens a cell that swallows the rows up to line {last_line}"),
        "remove the stray quotes, or put quotes around each such cell and write those inside it twice",
    )
}

#[inline(always)]
fn leading_number(bytes: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial::<f64, _>(bytes)
        .ok()
        .filter(|(value, _)| value.is_finite())
}

/// Past the header's width, only the empty cells of trailing separators may follow.
fn refuse_further_cells(scanner: &mut Scanner, line: usize, width: usize) -> Result<()> {
    let further = scanner.record()?;
    if further.iter().all(|field| field.bytes().is_empty()) {
        return Ok(());
    }
    Err(Error::data(
        format!(
            "line {line} has {}, but the header has {width}",
            counted(width + further.len(), "cell")
        ),
        "put quotes around a cell that holds the delimiter, or set --delimiter or --skip-rows",
    ))
}

impl<'a> Slot<'a> {
    #[inline]
    fn put(&mut self, row: usize, field: Field<'a>, options: &ReadOptions) {
        match self {
            Self::Skipped => {}
            Self::Numbers { out, mark } => match plain_number(field.bytes(), *mark) {
                Some(value) => out[row] = value,
                None if options.is_missing(&field.text()) => out[row] = f64::NAN,
                None => *self = Self::Skipped,
            },
            Self::Text {
                out,
                codes,
                distinct,
            } => {
                out[row] = *codes.entry(field.bytes()).or_insert_with(|| {
                    distinct.push(field);
                    distinct.len() as u32 - 1
                });
            }
        }
    }
}
