//! Reads the rows in parallel chunks, straight into contiguous columns.
//!
//! A chunk is taken to begin at a line end. If that line end turns out to be inside a quoted cell, the chunk before it
//! ends somewhere else, and the rows are read again from boundaries found by a serial scan.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::CsvTable;
use super::chunk::{Chunk, Slot};
use super::scan::{Scanner, count_lines};
use crate::error::Result;
use crate::input::body::{Body, Cells, Mode, parts, require_room};
use crate::parallel;

const CHUNK_BYTES: usize = 1 << 19;
/// A chunk of a wide file has at least this many bytes for each column, to repay setting up the column's slot.
const CHUNK_BYTES_PER_COLUMN: usize = 64;

impl CsvTable {
    /// Reads the wanted columns in one pass. No column may be wanted twice.
    pub fn read(&self, wanted: &[(usize, Mode)]) -> Result<Body> {
        let at_line_ends = self.chunk_ranges(|scanner, goal| {
            scanner.position = goal;
            scanner.skip_line();
            Ok(())
        })?;
        if let Some(body) = self.read_chunks(wanted, &at_line_ends)? {
            return Ok(body);
        }
        let at_record_ends = self.chunk_ranges(|scanner, goal| {
            while scanner.position < goal {
                while scanner.field()?.1 {}
            }
            Ok(())
        })?;
        Ok(self
            .read_chunks(wanted, &at_record_ends)?
            .expect("the chunks end where records do"))
    }

    /// Cuts the text into chunks. `advance` moves a scanner to the first boundary at or after a position.
    fn chunk_ranges(
        &self,
        advance: impl Fn(&mut Scanner, usize) -> Result<()>,
    ) -> Result<Vec<Range<usize>>> {
        let size = CHUNK_BYTES.max(CHUNK_BYTES_PER_COLUMN * self.layout.names.len());
        let mut scanner = self.scanner();
        let mut ranges = Vec::new();
        while !scanner.at_end() {
            let start = scanner.position;
            let goal = (start + size).min(scanner.text.len());
            advance(&mut scanner, goal)?;
            ranges.push(start..scanner.position);
        }
        Ok(ranges)
    }

    /// Returns `None` if a chunk did not end where the next began.
    fn read_chunks(
        &self,
        wanted: &[(usize, Mode)],
        ranges: &[Range<usize>],
    ) -> Result<Option<Body>> {
        let text = self.scanner().text;
        let line_counts = parallel::map(ranges.len(), |chunk| {
            count_lines(&text[ranges[chunk].clone()]) + usize::from(chunk + 1 == ranges.len())
        });
        let capacity: usize = line_counts.iter().sum();
        require_room(capacity, wanted.len())?;
        let mut lines = vec![0; capacity];
        let allocate = |&(_, mode): &(usize, Mode)| match mode {
            Mode::Numbers(_) => Cells::Numbers(vec![0.0; capacity]),
            Mode::Text => Cells::Text {
                codes: vec![0; capacity],
                distinct: Vec::new(),
            },
        };
        let mut columns: Vec<Cells> = wanted.iter().map(allocate).collect();
        let mut chunks = self.empty_chunks(ranges, parts(&mut lines, &line_counts));
        for (&(column, mode), cells) in wanted.iter().zip(&mut columns) {
            for (chunk, slot) in chunks.iter_mut().zip(slots(cells, mode, &line_counts)) {
                chunk.slots[column] = slot;
            }
        }

        let outcomes: Vec<Result<()>> = chunks
            .par_iter_mut()
            .map(|chunk| chunk.read(self))
            .collect();
        for (outcome, chunk) in outcomes.into_iter().zip(&chunks) {
            outcome?;
            if chunk.scanner.position != chunk.end {
                return Ok(None);
            }
        }

        let row_counts: Vec<usize> = chunks.iter().map(|chunk| chunk.rows).collect();
        let short_lines = chunks
            .iter()
            .flat_map(|chunk| &chunk.short_lines)
            .copied()
            .collect();
        let merged = merge_columns(chunks, wanted, &row_counts);
        for (cells, merged) in columns.iter_mut().zip(merged) {
            match (&mut *cells, merged) {
                (Cells::Numbers(values), Some(_)) => compact(values, &line_counts, &row_counts),
                (Cells::Text { codes, distinct }, Some(merged)) => {
                    compact(codes, &line_counts, &row_counts);
                    *distinct = merged;
                }
                _ => *cells = Cells::Irregular,
            }
        }
        compact(&mut lines, &line_counts, &row_counts);
        Ok(Some(Body {
            columns,
            lines,
            short_lines,
        }))
    }

    /// Makes one chunk for each range and its part of the line numbers, with every column skipped.
    fn empty_chunks<'a>(
        &'a self,
        ranges: &[Range<usize>],
        line_parts: impl Iterator<Item = &'a mut [u32]>,
    ) -> Vec<Chunk<'a>> {
        let mut scanner = self.scanner();
        let mut chunks = Vec::new();
        for (range, lines) in ranges.iter().zip(line_parts) {
            let line_count = lines.len();
            scanner.position = range.start;
            chunks.push(Chunk {
                scanner: scanner.clone(),
                end: range.end,
                slots: self.layout.names.iter().map(|_| Slot::Skipped).collect(),
                lines,
                rows: 0,
                short_lines: Vec::new(),
            });
            scanner.line += line_count;
        }
        chunks
    }
}

/// Divides a column into one slot for each chunk.
fn slots<'a>(cells: &'a mut Cells, mode: Mode, line_counts: &[usize]) -> Vec<Slot<'a>> {
    match (mode, cells) {
        (Mode::Numbers(mark), Cells::Numbers(values)) => parts(values, line_counts)
            .map(|out| Slot::Numbers { out, mark })
            .collect(),
        (_, Cells::Text { codes, .. }) => parts(codes, line_counts)
            .map(|out| Slot::Text {
                out,
                codes: HashMap::default(),
                distinct: Vec::new(),
            })
            .collect(),
        _ => unreachable!("each column was allocated for its mode"),
    }
}

/// Gives each wanted column one set of codes across all chunks, in parallel. Returns its distinct cells, or `None`
/// if a chunk gave up on it.
fn merge_columns(
    chunks: Vec<Chunk>,
    wanted: &[(usize, Mode)],
    row_counts: &[usize],
) -> Vec<Option<Vec<String>>> {
    let mut by_column: Vec<Vec<Slot>> = wanted.iter().map(|_| Vec::new()).collect();
    for mut chunk in chunks {
        for (slots, &(column, _)) in by_column.iter_mut().zip(wanted) {
            slots.push(std::mem::replace(&mut chunk.slots[column], Slot::Skipped));
        }
    }
    by_column
        .into_par_iter()
        .map(|slots| merge(slots, row_counts))
        .collect()
}

/// Moves the rows together. Each chunk had room for one row a line, but blank lines and quoted line breaks leave some of it unused.
fn compact<T: Copy>(values: &mut Vec<T>, room: &[usize], used: &[usize]) {
    let (mut from, mut to) = (0, 0);
    for (room, used) in room.iter().zip(used) {
        if from != to {
            values.copy_within(from..from + used, to);
        }
        (from, to) = (from + room, to + used);
    }
    values.truncate(to);
}

/// Gives all chunks of a column one set of codes, and returns its distinct cells, or `None` if a chunk gave up on it.
fn merge(slots: Vec<Slot>, rows: &[usize]) -> Option<Vec<String>> {
    let mut all_codes: HashMap<&[u8], u32> = HashMap::default();
    let mut all_distinct = Vec::new();
    for (slot, &rows) in slots.into_iter().zip(rows) {
        match slot {
            Slot::Skipped => return None,
            Slot::Numbers { .. } => {}
            Slot::Text { out, distinct, .. } => {
                let mut renumbered = Vec::with_capacity(distinct.len());
                for field in distinct {
                    renumbered.push(*all_codes.entry(field.bytes()).or_insert_with(|| {
                        all_distinct.push(field.text().into_owned());
                        all_distinct.len() as u32 - 1
                    }));
                }
                for code in &mut out[..rows] {
                    *code = renumbered[*code as usize];
                }
            }
        }
    }
    Some(all_distinct)
}
