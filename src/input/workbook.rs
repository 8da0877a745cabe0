//! Reads one sheet of an Excel or OpenDocument workbook with calamine.
//!
//! A sheet is laid out as freely as a CSV file, with titles, units and totals. So it is written out as CSV text, one
//! line for each row, and the CSV reader finds the table in it.

use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible, Sheets};
use jiff::SignedDuration;

use super::ReadOptions;
use super::cell::{DecimalMark, Spelling};
use super::csv::{CsvTable, Dialect, Text};
use super::decoder::without_panic;
use super::file::FileFormat;
use super::names::folded;
use crate::diagnostics::{Diagnostics, listed, quoted};
use crate::error::{Error, Result};

const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

pub fn read(
    bytes: &[u8],
    quoted_name: &str,
    options: &ReadOptions,
    diagnostics: &mut Diagnostics,
) -> Result<CsvTable> {
    FileFormat::Workbook.require(bytes)?;
    if FileFormat::of_contents(bytes) != FileFormat::Workbook {
        return Err(Error::data(
            format!("{quoted_name} does not begin as a workbook does"),
            "rename it to end in .csv if it is text, or open it and save it again as .xlsx",
        ));
    }
    let decode = || Workbook::open(bytes, quoted_name)?.sheet(options.sheet.as_deref());
    let sheet = without_panic(decode).unwrap_or_else(|| Err(damaged(quoted_name)))?;

    // Stored numbers have no decimal mark, so they are written with the one that the sheet's text uses.
    let decimal = options
        .decimal
        .or_else(|| decimal_mark_of_text(&sheet, diagnostics));
    let dialect = match decimal {
        Some(DecimalMark::Comma) => Dialect {
            delimiter: b';',
            decimal: DecimalMark::Comma,
        },
        _ => Dialect::STANDARD,
    };
    let options = ReadOptions {
        delimiter: Some(dialect.delimiter),
        decimal: options
            .decimal
            .or(decimal.filter(|&mark| mark == DecimalMark::Comma)),
        ..options.clone()
    };
    let mut table = CsvTable::find(Text::from(as_csv(&sheet, dialect)), options, diagnostics)?;
    table.layout.decimal = decimal;
    Ok(table)
}

fn damaged(quoted_name: &str) -> Error {
    Error::data(
        format!("{quoted_name} is damaged, cut short or locked with a password"),
        "copy it again, or open it and save it again without a password",
    )
}

struct Workbook<'a> {
    sheets: Sheets<Cursor<&'a [u8]>>,
    quoted_name: &'a str,
}

impl<'a> Workbook<'a> {
    fn open(bytes: &'a [u8], quoted_name: &'a str) -> Result<Self> {
        let sheets = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))
            .map_err(|_| damaged(quoted_name))?;
        Ok(Self {
            sheets,
            quoted_name,
        })
    }

    fn cells(&mut self, sheet: &str) -> Result<Range<Data>> {
        let cells = self.sheets.worksheet_range(sheet);
        cells.map_err(|_| damaged(self.quoted_name))
    }

    /// Reads the sheet of this name, or else the only visible sheet that is not empty.
    fn sheet(&mut self, wanted: Option<&str>) -> Result<Range<Data>> {
        if let Some(wanted) = wanted {
            return self.named_sheet(wanted);
        }
        let (mut names, mut last_filled) = (Vec::new(), None);
        for sheet in self.sheets.sheets_metadata().to_vec() {
            if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
                let cells = self.cells(&sheet.name)?;
                if cells.used_cells().next().is_some() {
                    names.push(quoted(&sheet.name));
                    last_filled = Some(cells);
                }
            }
        }
        match last_filled {
            Some(cells) if names.len() == 1 => Ok(cells),
            Some(_) => Err(Error::data(
                format!("{} has the sheets {}", self.quoted_name, listed(names)),
                "pick one with --sheet",
            )),
            None => Err(Error::data(
                format!("every visible sheet of {} is empty", self.quoted_name),
                "give a workbook with a table, or name a hidden sheet with --sheet",
            )),
        }
    }

    fn named_sheet(&mut self, wanted: &str) -> Result<Range<Data>> {
        let names = self.sheets.sheet_names();
        let exact = names.iter().find(|name| *name == wanted);
        match exact.or_else(|| names.iter().find(|name| folded(name) == folded(wanted))) {
            Some(name) => self.cells(name),
            None => Err(Error::data(
                format!("{} has no sheet {}", self.quoted_name, quoted(wanted)),
                format!(
                    "give --sheet one of {}",
                    listed(names.iter().map(|name| quoted(name)))
                ),
            )),
        }
    }
}

/// Finds the decimal mark that most of the numbers stored as text prove, if any proves one.
fn decimal_mark_of_text(sheet: &Range<Data>, diagnostics: &mut Diagnostics) -> Option<DecimalMark> {
    let (mut points, mut commas, mut example) = (0, 0, None);
    for (_, _, cell) in sheet.used_cells() {
        let Data::String(text) = cell else { continue };
        match Spelling::of(text.trim()).and_then(Spelling::evidence) {
            Some(DecimalMark::Point) => points += 1,
            Some(DecimalMark::Comma) => {
                commas += 1;
                example.get_or_insert(text);
            }
            None => {}
        }
    }
    if let Some(example) = example.filter(|_| commas > points) {
        diagnostics.note(format!(
            "text such as {} is read as a number with a decimal comma; use its column in factor() if it lists choices",
            quoted(example)
        ));
        return Some(DecimalMark::Comma);
    }
    (points > 0).then_some(DecimalMark::Point)
}

/// Writes the sheet so that each line has the number of its row. A line break in a cell becomes a space.
fn as_csv(sheet: &Range<Data>, dialect: Dialect) -> String {
    let delimiter = char::from(dialect.delimiter);
    let empty_rows_above = sheet.start().map_or(0, |(row, _)| row as usize);
    let mut text = "\n".repeat(empty_rows_above);
    for row in sheet.rows() {
        for (column, cell) in row.iter().enumerate() {
            if column > 0 {
                text.push(delimiter);
            }
            let cell = spelled(cell, dialect.decimal);
            if cell.contains([delimiter, '"']) {
                text.extend(["\"", &cell.replace('"', "\"\""), "\""]);
            } else {
                text.push_str(&cell);
            }
        }
        text.push('\n');
    }
    text
}

fn spelled(cell: &Data, decimal: DecimalMark) -> String {
    match cell {
        Data::Empty => String::new(),
        Data::Int(value) => value.to_string(),
        Data::Float(value) if decimal == DecimalMark::Comma => value.to_string().replace('.', ","),
        Data::Float(value) => value.to_string(),
        Data::Bool(true) => "TRUE".into(),
        Data::Bool(false) => "FALSE".into(),
        Data::String(text) => text.replace("\r\n", " ").replace(['\r', '\n'], " "),
        Data::DateTime(time) => date_or_clock(time),
        Data::DateTimeIso(text) => text.trim_end_matches("T00:00:00").replace('T', " "),
        Data::DurationIso(text) => text.parse().map_or_else(|_| text.clone(), clock),
        // An error keeps its name if that is known to mean a missing cell, as #DIV/0! is.
        Data::Error(error) => Some(error.to_string())
            .filter(|name| super::cell::is_missing(name, &[]))
            .unwrap_or_else(|| "#N/A".into()),
    }
}

/// Excel stores a time as a number of days, and a time of day as less than one.
fn date_or_clock(time: &ExcelDateTime) -> String {
    let length =
        |days: f64| SignedDuration::from_millis((days * MILLISECONDS_PER_DAY).round() as i64);
    if time.is_duration() || time.as_f64() < 1.0 {
        return clock(length(time.as_f64()));
    }
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    match 1000 * seconds + i64::from(millisecond) {
        0 => date,
        since_midnight => format!(
            "{date} {}",
            clock(SignedDuration::from_millis(since_midnight))
        ),
    }
}

fn clock(time: SignedDuration) -> String {
    let sign = if time.is_negative() { "-" } else { "" };
    let seconds = time.as_secs().unsigned_abs();
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let whole = format!("{sign}{hour:02}:{minute:02}:{second:02}");
    match time.subsec_millis().abs() {
        0 => whole,
        milliseconds => format!("{whole}.{milliseconds:03}"),
    }
}
