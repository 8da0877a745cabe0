//! Reads the rows in parallel chunks, straight into contiguous columns.
//!
//! A chunk is taken to begin at a line end. If that line end turns out to be inside a quoted cell, the chunk before it
//! ends somewhere else, and the rows are read again from boundaries found by a serial scan.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::ReadOptions;
use super::cell::{DecimalMark, plain_number};
use super::scan::{Field, Scanner, count_lines};
use super::source::Source;
use crate::diagnostics::counted;
use crate::error::{Error, Result};
use crate::{limits, parallel};

const CHUNK_BYTES: usize = 1 << 19;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    /// Plain numbers with this decimal mark, or whole ones.
    Numbers(Option<DecimalMark>),
    Text,
}

pub enum Cells {
    Numbers(Vec<f64>),
    /// Each row's index into the distinct cells, which stand in order of appearance.
    Text {
        codes: Vec<u32>,
        distinct: Vec<String>,
    },
    /// Numbers were asked for, and some cell is not a plain one.
    Irregular,
}

pub struct Body {
    pub columns: Vec<Cells>,
    pub lines: Vec<u32>,
    /// The lines that have fewer cells than the header.
    pub short_lines: Vec<u32>,
}

/// One chunk's part of one column.
enum Slot<'a> {
    Numbers {
        out: &'a mut [f64],
        mark: Option<DecimalMark>,
    },
    Text {
        out: &'a mut [u32],
        codes: HashMap<&'a [u8], u32>,
        distinct: Vec<Field<'a>>,
    },
    Skipped,
}

struct Chunk<'a> {
    scanner: Scanner<'a>,
    end: usize,
    slots: Vec<Slot<'a>>,
    lines: &'a mut [u32],
    rows: usize,
    short_lines: Vec<u32>,
}

/// Reads each wanted column, which may be wanted only once.
pub fn read(source: &Source, wanted: &[(usize, Mode)]) -> Result<Body> {
    let start = source.scanner();
    let size = CHUNK_BYTES.max(64 * source.names.all().len());
    let boundaries = |advance: &dyn Fn(&mut Scanner, usize) -> Result<()>| {
        let mut scanner = start.clone();
        let mut chunks = Vec::new();
        while !scanner.at_end() {
            let from = scanner.position;
            advance(&mut scanner, (from + size).min(start.text.len()))?;
            chunks.push(from..scanner.position);
        }
        Ok::<_, Error>(chunks)
    };
    let at_line_ends = boundaries(&|scanner, goal| {
        scanner.position = goal;
        scanner.skip_line();
        Ok(())
    })?;
    if let Some(body) = read_chunks(source, wanted, &at_line_ends)? {
        return Ok(body);
    }
    let at_record_ends = boundaries(&|scanner, goal| {
        while scanner.position < goal {
            while scanner.field()?.1 {}
        }
        Ok(())
    })?;
    Ok(read_chunks(source, wanted, &at_record_ends)?.expect("the chunks end where records do"))
}

/// None if a chunk did not end where the next began.
fn read_chunks(
    source: &Source,
    wanted: &[(usize, Mode)],
    ranges: &[Range<usize>],
) -> Result<Option<Body>> {
    let start = source.scanner();
    let line_counts = parallel::map(ranges.len(), |chunk| {
        count_lines(&start.text[ranges[chunk].clone()]) + usize::from(chunk + 1 == ranges.len())
    });
    let capacity: usize = line_counts.iter().sum();
    if capacity > limits::ROWS {
        return Err(Error::data(
            format!(
                "the file has more than {} rows, which is the limit",
                limits::ROWS
            ),
            "use a sample of them",
        ));
    }
    limits::require_memory(
        capacity as f64 * wanted.len() as f64,
        "reading the file",
        "name fewer columns with -x, or use fewer rows",
    )?;
    let mut lines = vec![0; capacity];
    let allocate = |&(_, mode): &(usize, Mode)| match mode {
        Mode::Numbers(_) => Cells::Numbers(vec![0.0; capacity]),
        Mode::Text => Cells::Text {
            codes: vec![0; capacity],
            distinct: Vec::new(),
        },
    };
    let mut columns: Vec<Cells> = wanted.iter().map(allocate).collect();

    let mut line = start.line;
    let mut chunks = Vec::new();
    for ((range, lines), count) in ranges
        .iter()
        .zip(cut(&mut lines, &line_counts))
        .zip(&line_counts)
    {
        let slots = source.names.all().iter().map(|_| Slot::Skipped).collect();
        let scanner = Scanner {
            position: range.start,
            line,
            ..start.clone()
        };
        chunks.push(Chunk {
            scanner,
            end: range.end,
            slots,
            lines,
            rows: 0,
            short_lines: Vec::new(),
        });
        line += count;
    }
    for (&(column, mode), cells) in wanted.iter().zip(&mut columns) {
        let slots: Vec<Slot> = match (mode, cells) {
            (Mode::Numbers(mark), Cells::Numbers(values)) => cut(values, &line_counts)
                .map(|out| Slot::Numbers { out, mark })
                .collect(),
            (_, Cells::Text { codes, .. }) => cut(codes, &line_counts)
                .map(|out| Slot::Text {
                    out,
                    codes: HashMap::default(),
                    distinct: Vec::new(),
                })
                .collect(),
            _ => unreachable!("each column was allocated for its mode"),
        };
        chunks
            .iter_mut()
            .zip(slots)
            .for_each(|(chunk, slot)| chunk.slots[column] = slot);
    }

    let outcomes: Vec<Result<()>> = chunks
        .par_iter_mut()
        .map(|chunk| chunk.read(source))
        .collect();
    for (outcome, chunk) in outcomes.into_iter().zip(&chunks) {
        outcome?;
        if chunk.scanner.position != chunk.end {
            return Ok(None);
        }
    }

    let rows: Vec<usize> = chunks.iter().map(|chunk| chunk.rows).collect();
    let short_lines = chunks
        .iter()
        .flat_map(|chunk| &chunk.short_lines)
        .copied()
        .collect();
    let mut by_column: Vec<Vec<Slot>> = wanted.iter().map(|_| Vec::new()).collect();
    for mut chunk in chunks {
        for (slots, &(column, _)) in by_column.iter_mut().zip(wanted) {
            slots.push(std::mem::replace(&mut chunk.slots[column], Slot::Skipped));
        }
    }
    let merged: Vec<Option<Vec<String>>> = by_column
        .into_par_iter()
        .map(|slots| merge(slots, &rows))
        .collect();
    for (cells, merged) in columns.iter_mut().zip(merged) {
        match (&mut *cells, merged) {
            (Cells::Numbers(values), Some(_)) => close_gaps(values, &line_counts, &rows),
            (Cells::Text { codes, distinct }, Some(merged)) => {
                close_gaps(codes, &line_counts, &rows);
                *distinct = merged;
            }
            _ => *cells = Cells::Irregular,
        }
    }
    close_gaps(&mut lines, &line_counts, &rows);
    Ok(Some(Body {
        columns,
        lines,
        short_lines,
    }))
}

fn cut<'a, T>(mut values: &'a mut [T], lengths: &[usize]) -> impl Iterator<Item = &'a mut [T]> {
    lengths.iter().map(move |&length| {
        values
            .split_off_mut(..length)
            .expect("the lengths add up to the whole")
    })
}

/// Each chunk had room for one row a line; blank lines and quoted line breaks leave some of it unused.
fn close_gaps<T: Copy>(values: &mut Vec<T>, room: &[usize], used: &[usize]) {
    let (mut from, mut to) = (0, 0);
    for (room, used) in room.iter().zip(used) {
        if from != to {
            values.copy_within(from..from + used, to);
        }
        (from, to) = (from + room, to + used);
    }
    values.truncate(to);
}

/// Gives all chunks of a column one set of codes, and returns its distinct cells. None if a chunk gave up on it.
fn merge(slots: Vec<Slot>, rows: &[usize]) -> Option<Vec<String>> {
    let mut all_codes: HashMap<&[u8], u32> = HashMap::default();
    let mut all_distinct = Vec::new();
    for (slot, &rows) in slots.into_iter().zip(rows) {
        match slot {
            Slot::Skipped => return None,
            Slot::Numbers { .. } => {}
            Slot::Text { out, distinct, .. } => {
                let code = |field: Field<'_>, all_distinct: &mut Vec<String>| {
                    all_distinct.push(field.text().into_owned());
                    all_distinct.len() as u32 - 1
                };
                let renumbered: Vec<u32> = distinct
                    .into_iter()
                    .map(|field| {
                        *all_codes
                            .entry(field.bytes())
                            .or_insert_with(|| code(field, &mut all_distinct))
                    })
                    .collect();
                out[..rows]
                    .iter_mut()
                    .for_each(|code| *code = renumbered[*code as usize]);
            }
        }
    }
    Some(all_distinct)
}

impl<'a> Chunk<'a> {
    fn read(&mut self, source: &Source) -> Result<()> {
        let options = &source.options;
        let named = source
            .names
            .all()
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
            let mut more = true;
            for (column, slot) in self.slots.iter_mut().enumerate() {
                if !more {
                    if column < named && self.short_lines.last() != Some(&(line as u32)) {
                        self.short_lines.push(line as u32);
                    }
                    slot.put(row, Field::EMPTY, options);
                    continue;
                }
                // The common case: a number is parsed where it stands, and the parser finds its end.
                if let Slot::Numbers {
                    out,
                    mark: Some(DecimalMark::Point),
                } = slot
                    && let Some((value, length)) = leading_number(&scanner.text[scanner.position..])
                    && scanner.ends_field(scanner.byte(scanner.position + length))
                {
                    out[row] = value;
                    more = scanner.finish_field(scanner.position + length);
                    continue;
                }
                let field;
                (field, more) = scanner.field()?;
                if field.bytes().len() > limits::CELL_BYTES {
                    return Err(Error::data(
                        format!("line {line}: a cell is longer than the limit of 1 MB"),
                        "shorten it, or close the quote that opens it",
                    ));
                }
                if field.quoted
                    && scanner.line > line + usize::from(!more)
                    && source.swallows_rows(field.bytes(), column)
                {
                    return Err(Error::data(
                        format!(
                            "line {line}: a quote opens a cell that swallows the rows up to line {}",
                            scanner.line - usize::from(!more)
                        ),
                        "remove the stray quotes, or put quotes around each such cell and write those inside it twice",
                    ));
                }
                slot.put(row, field, options);
            }
            if more {
                refuse_further_cells(&mut scanner, line, self.slots.len())
                    .or_else(|error| source.refuse_second_table().and(Err(error)))?;
            }
            self.lines[row] = line as u32;
            self.rows += 1;
        }
        self.scanner = scanner;
        Ok(())
    }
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
