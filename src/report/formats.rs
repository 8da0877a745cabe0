//! This module writes CSV and JSON at full precision. Rows are formatted in parallel and written in
//! order.

use std::io::{self, Write};
use std::ops::Range;

use super::table::{Audience, Cell, Table};
use crate::parallel;

const IN_MEMORY: &str = "writing to memory cannot fail";

fn write_rows(
    out: &mut dyn Write,
    table: &Table,
    format: impl Fn(Range<usize>) -> Vec<u8> + Sync + Send,
) -> io::Result<()> {
    let mut width = 1;
    table.each_name(Audience::Overview, |_| width += 1);
    let size = (40_000 / width).max(1);
    for wave in parallel::blocks(table.height(), 8 * size * rayon::current_num_threads()) {
        let texts = parallel::map_blocks(wave.len(), size, |rows| {
            format(wave.start + rows.start..wave.start + rows.end)
        });
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}

/// Passes the text of a number or a flag to `take`. Returns `None` for any other cell.
fn plain<T>(cell: &Cell, take: impl FnOnce(&str) -> T) -> Option<T> {
    Some(match *cell {
        Cell::Number(value) => {
            let mut buffer = zmij::Buffer::new();
            let text = buffer.format_finite(value);
            take(text.strip_suffix(".0").unwrap_or(text))
        }
        Cell::Whole(value) => take(itoa::Buffer::new().format(value)),
        Cell::Flag(flag) => take(if flag { "true" } else { "false" }),
        Cell::Null | Cell::Text(_) | Cell::Verbatim(_) => return None,
    })
}

/// Says whether a spreadsheet would run the text as a formula.
fn acts_in_spreadsheet(text: &str) -> bool {
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    text.starts_with(['\t', '\r'])
        || text
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
            && !is_number()
}

pub fn write_csv(out: &mut dyn Write, table: &Table) -> io::Result<()> {
    let marks = table.marks();
    let field = |writer: &mut csv::Writer<Vec<u8>>, cell: Cell| {
        let written = match cell {
            // A space-delimited file cannot show an empty cell.
            Cell::Null | Cell::Verbatim("") if marks.delimiter == b' ' => writer.write_field("NA"),
            Cell::Number(_) if marks.has_decimal_comma => {
                writer.write_field(plain(&cell, |text| text.replace('.', ",")).unwrap_or_default())
            }
            Cell::Text(text) if acts_in_spreadsheet(text) || text.contains(char::is_control) => {
                writer.write_field(format!(
                    "{}{}",
                    if acts_in_spreadsheet(text) { "'" } else { "" },
                    crate::diagnostics::printable(text)
                ))
            }
            Cell::Text(text) | Cell::Verbatim(text) => writer.write_field(text),
            _ => plain(&cell, |text| writer.write_field(text))
                .unwrap_or_else(|| writer.write_field("")),
        };
        written.expect(IN_MEMORY);
    };
    let lines = |rows: &mut dyn Iterator<Item = Option<usize>>| {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(marks.delimiter)
            .from_writer(Vec::new());
        for row in rows {
            match row {
                Some(row) => {
                    table.each_cell(row, Audience::Overview, |cell| field(&mut writer, cell))
                }
                None => table.each_name(Audience::Overview, |cell| field(&mut writer, cell)),
            }
            writer.write_record(None::<&[u8]>).expect(IN_MEMORY);
        }
        writer.into_inner().expect(IN_MEMORY)
    };
    out.write_all(&lines(&mut [None].into_iter()))?;
    write_rows(out, table, |rows| lines(&mut rows.map(Some)))
}

/// Writes one object, which holds `run` and then each table as an array with a row on each line.
pub fn write_json(
    out: &mut dyn Write,
    run: &serde_json::Value,
    tables: &[&Table],
) -> io::Result<()> {
    let value = |text: &mut Vec<u8>, cell: Cell| match cell {
        Cell::Text(string) | Cell::Verbatim(string) => {
            serde_json::to_writer(text, string).expect(IN_MEMORY)
        }
        _ => plain(&cell, |number| text.extend_from_slice(number.as_bytes()))
            .unwrap_or_else(|| text.extend_from_slice(b"null")),
    };
    write!(out, "{{\n  \"run\": {run}")?;
    for table in tables {
        let mut keys: Vec<Vec<u8>> = Vec::new();
        let mut taken = foldhash::HashSet::default();
        table.each_name(Audience::Overview, |name| {
            let (Cell::Text(name) | Cell::Verbatim(name)) = name else {
                unreachable!("a name is text")
            };
            // A file may repeat a name, and a reader of JSON would keep only one of its columns.
            let mut name = name.to_owned();
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            let mut key = if keys.is_empty() {
                Vec::new()
            } else {
                b", ".to_vec()
            };
            value(&mut key, Cell::Text(&name));
            keys.push([&key[..], b": "].concat());
        });
        let objects = |rows: Range<usize>| {
            let mut text = Vec::new();
            for row in rows {
                text.extend_from_slice(if row == 0 { b"\n    {" } else { b",\n    {" });
                let mut keys = keys.iter();
                table.each_cell(row, Audience::Overview, |cell| {
                    text.extend_from_slice(keys.next().expect("each cell has a name"));
                    value(&mut text, cell);
                });
                text.push(b'}');
            }
            text
        };
        write!(
            out,
            ",\n  {}: [",
            serde_json::Value::from(table.name.as_str())
        )?;
        write_rows(out, table, objects)?;
        write!(out, "\n  ]")?;
    }
    writeln!(out, "\n}}")
}
