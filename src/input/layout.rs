//! Finds the table in a file from its first lines: the delimiter, the header, and how numbers are spelled.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use super::ReadOptions;
use super::cell::{DecimalMark, Spelling, is_missing};
use super::date::is_date;
use super::scan::{Field, Scanner};
use crate::diagnostics::{Diagnostics, counted, quoted};
use crate::error::{Error, Result};
use crate::limits;

/// In order of preference: a file that splits evenly at both `;` and `,` has decimal commas.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
const SAMPLE_RECORDS: usize = 200;
const LONGEST_LABEL: usize = 64;
const SAMPLE_BYTES: usize = 1 << 16;

pub struct Layout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// Where the rows begin, as a position and a line.
    pub body: (usize, usize),
    pub guesses: Vec<Guess>,
    /// The decimal mark of the file as a whole, where the user or the first rows settle it.
    pub decimal: Option<DecimalMark>,
}

/// What a column's first cells suggest. All its cells decide.
#[derive(Debug, Clone, Copy, Default)]
pub struct Guess {
    pub numeric: bool,
    pub dates: bool,
    /// Whether the cells are short, and either repeat or are no fractions.
    pub labels: bool,
    pub decimal: Option<DecimalMark>,
}

struct Record<'a> {
    fields: Vec<Field<'a>>,
    cells: Vec<Cow<'a, str>>,
    start: (usize, usize),
    end: (usize, usize),
    after_blank: bool,
}

impl Record<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_comment(&self) -> bool {
        !self.fields[0].quoted && self.cells[0].starts_with('#') && !is_missing(&self.cells[0], &[])
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }
}

impl Layout {
    pub fn find(text: &[u8], options: &ReadOptions, diagnostics: &mut Diagnostics) -> Result<Self> {
        let mut scanner = Scanner { text, position: 0, line: 1, delimiter: b',' };
        let declared = declared_delimiter(&mut scanner);
        while scanner.line <= options.skip_rows.unwrap_or(0) && !scanner.at_end() {
            scanner.skip_line();
        }
        scanner.delimiter = options.delimiter.or(declared).unwrap_or_else(|| likeliest_delimiter(&scanner, options));
        let records = sample(scanner.clone());
        if records.is_empty() {
            return Err(match options.skip_rows {
                Some(skipped) if skipped > 0 => {
                    Error::data(format!("no rows are left after --skip-rows {skipped}"), "skip fewer")
                }
                _ => Error::data("the file is empty", "give a file with a header and rows"),
            });
        }
        let width = commonest_width(&records).0;
        let heading = if options.skip_rows.is_some() { 0 } else { find_header(&records, width, options) };
        let header = &records[heading];
        if header.cells.len() > limits::COLUMNS {
            return Err(Error::data(
                format!("the file has {} columns, and the limit is {}", header.cells.len(), limits::COLUMNS),
                "keep only the columns that you need",
            ));
        }
        Scanner { position: header.start.0, line: header.start.1, ..scanner }.record()?;
        if heading > 0 {
            diagnostics.note(format!(
                "skipped {} above the table, which starts on line {}",
                counted(heading, "line"),
                header.start.1
            ));
        }
        let (names, body, rows) = if options.no_header {
            ((1..=width).map(|column| format!("c{column}")).collect(), header.start, &records[heading..])
        } else {
            let mut rows = &records[heading + 1..];
            let mut body = header.end;
            if let [units, rest @ ..] = rows
                && is_units_row(units, rest)
            {
                diagnostics.note(format!("left out line {}, which holds units", units.start.1));
                (rows, body) = (rest, units.end);
            }
            (header_names(header, rows, options, diagnostics)?, body, rows)
        };
        let guesses: Vec<Guess> = (0..names.len()).map(|column| guess(rows, column, options)).collect();
        let mut marks = guesses.iter().filter_map(|guess| guess.decimal);
        let agreed = marks.next().filter(|&first| marks.all(|mark| mark == first));
        Ok(Self { delimiter: scanner.delimiter, names, body, guesses, decimal: options.decimal.or(agreed) })
    }
}

/// Consumes Excel's `sep=;` line.
fn declared_delimiter(scanner: &mut Scanner) -> Option<u8> {
    let mut ahead = scanner.clone();
    let line = ahead.skip_line();
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let &delimiter = line.get(4).filter(|byte| line[..4].eq_ignore_ascii_case(b"sep=") && can_delimit(**byte))?;
    line[5..].iter().all(|byte| b"\",; \t".contains(byte)).then(|| {
        *scanner = ahead;
        delimiter
    })
}

/// Whether a byte can separate fields without being mistaken for part of one.
pub fn can_delimit(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"\"\n\r.+-".contains(&byte)
}

/// The first records that are not blank. A line that cannot be scanned, such as a title with one quote, is one cell.
fn sample(mut scanner: Scanner<'_>) -> Vec<Record<'_>> {
    let mut records = Vec::new();
    let mut after_blank = false;
    let (mut rows, mut bytes) = (0, 0);
    while !scanner.at_end() && rows < SAMPLE_RECORDS && (bytes < SAMPLE_BYTES || rows < 4) {
        if scanner.skip_blank_record() {
            after_blank = true;
            continue;
        }
        let start = (scanner.position, scanner.line);
        let (fields, cells) = match scanner.record() {
            Ok(fields) => (fields.clone(), fields.into_iter().map(Field::text).collect()),
            Err(_) => {
                (scanner.position, scanner.line) = start;
                (vec![Field::EMPTY], vec![String::from_utf8_lossy(scanner.skip_line())])
            }
        };
        let record = Record { fields, cells, start, end: (scanner.position, scanner.line), after_blank };
        if !record.is_comment() || records.len() > 10_000 {
            rows += 1;
            bytes += scanner.position - start.0;
        }
        records.push(record);
        after_blank = false;
    }
    records
}

/// The commonest number of fields, and how many records have it.
fn commonest_width(records: &[Record]) -> (usize, usize) {
    let mut widths = BTreeMap::new();
    for record in records.iter().filter(|record| !record.is_comment()) {
        *widths.entry(record.cells.len()).or_insert(0) += 1;
    }
    widths
        .into_iter()
        .max_by_key(|&(_, count)| count)
        .unwrap_or((records.first().map_or(1, |record| record.cells.len()), 0))
}

fn likeliest_delimiter(scanner: &Scanner, options: &ReadOptions) -> u8 {
    let head = &scanner.text[scanner.position..scanner.text.len().min(scanner.position + (1 << 20))];
    let decimal_commas = options.decimal == Some(DecimalMark::Comma);
    let fit = |delimiter: u8| {
        memchr::memchr(delimiter, head)?;
        let records = sample(Scanner { delimiter, ..scanner.clone() });
        let rows = || records.iter().filter(|record| !record.is_comment());
        if delimiter == b',' && decimal_commas && (options.no_header || rows().next()?.cells.len() == 1) {
            return None;
        }
        // Title lines may outnumber the rows of a short table.
        let table = records.iter().position(|record| record.cells.len() > 1 && !record.is_comment())?;
        let (width, even) = commonest_width(&records[table..]);
        let split = rows().filter(|record| record.cells.len() > 1).count();
        (width > 1).then(|| (even + split) as f64 / rows().count() as f64)
    };
    let fits = DELIMITERS.into_iter().filter_map(|delimiter| Some((fit(delimiter)?, delimiter)));
    fits.min_by(|a, b| b.0.total_cmp(&a.0)).map_or(if decimal_commas { b';' } else { b',' }, |(_, delimiter)| delimiter)
}

fn is_number(cell: &str) -> bool {
    fast_float2::parse::<f64, _>(cell).is_ok_and(f64::is_finite) || Spelling::of(cell).is_some()
}

/// Up to 50 columns in which most of `rows` have a number.
fn numeric_columns(rows: &[Record]) -> Vec<usize> {
    let rows = &rows[rows.len().saturating_sub(20)..];
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    (0..width)
        .filter(|&column| 2 * rows.iter().filter(|row| is_number(row.cell(column))).count() >= rows.len())
        .take(50)
        .collect()
}

/// The index of the header: the first of the full rows of words that stand directly above the numbers.
fn find_header(records: &[Record], width: usize, options: &ReadOptions) -> usize {
    let is_wide = |record: &Record| record.cells.len() + 1 >= width && (record.cells.len() > 1 || width == 1);
    // A pandas index has no name, and a trailing separator adds a cell.
    let most_filled = records
        .iter()
        .filter(|record| !record.is_comment())
        .map(Record::filled)
        .filter(|&filled| filled <= width)
        .max()
        .unwrap_or(1);
    let is_full = |record: &Record| {
        is_wide(record) && (2 * record.filled() > most_filled || record.cells[0].is_empty() && most_filled == 2)
    };
    let numeric = numeric_columns(records);
    let is_data = |record: &Record| {
        let numbers = numeric.iter().filter(|&&column| is_number(record.cell(column))).count();
        let words = numeric.iter().filter(|&&column| !is_missing(record.cell(column), &options.missing_tokens)).count()
            - numbers;
        !record.is_comment() && is_wide(record) && numbers > words
    };
    let first_full = records.iter().position(|record| is_full(record) && !record.is_comment());
    // Lines such as `Samples,100` look like data, but a blank line and a header follow them.
    let restart = records.iter().take(50).rposition(|record| {
        record.after_blank
            && is_full(record)
            && !is_data(record)
            && numeric.iter().all(|&column| {
                !is_missing(record.cell(column), &options.missing_tokens) && !is_number(record.cell(column))
            })
    });
    let from = restart
        .filter(|&at| {
            !numeric.is_empty()
                && records.get(at + 1).is_some_and(is_data)
                && records[..at].iter().all(|record| record.filled() <= 2)
        })
        .unwrap_or(0);
    let Some(data) = (from..records.len()).find(|&at| is_data(&records[at])) else { return first_full.unwrap_or(0) };
    if options.no_header {
        return first_full.map_or(data, |full| full.min(data));
    }
    let above = |accept: &dyn Fn(&Record) -> bool| (from..data).rev().find(|&at| accept(&records[at]));
    let named = |record: &Record| {
        is_full(record)
            && !record.is_comment()
            && record.cells.iter().any(|cell| !is_missing(cell, &options.missing_tokens))
    };
    let Some(mut header) = above(&named) else {
        // Names may be numbers, as in `country,2019,2020`; NumPy comments its header out.
        let worded = records[data].cells.iter().any(|cell| !cell.is_empty() && !is_number(cell));
        let commented =
            above(&|record| record.is_comment() && record.cells.len() == width).filter(|&at| at + 1 == data);
        return commented.or_else(|| above(&|record| !record.is_comment() && !worded)).unwrap_or(data);
    };
    // Full rows directly under the header are its units, or data with words where numbers belong.
    while header > from && named(&records[header - 1]) {
        let (upper, lower) = (&records[header - 1], &records[header]);
        let as_wide = upper.cells.len() >= lower.cells.len() && upper.filled() >= lower.filled();
        let is_row = lower.cells.iter().enumerate().any(|(column, cell)| {
            is_number(cell) || is_missing(cell, &options.missing_tokens) && numeric.contains(&column)
        });
        if !(is_row || is_units_row(lower, &records[header + 1..]) || as_wide && !lower.after_blank) {
            break;
        }
        header -= 1;
    }
    header
}

/// Whether a row has no numbers, and something like `kg` or `(m/s)` above each column of them.
fn is_units_row(record: &Record, below: &[Record]) -> bool {
    let is_unit = |cell: &str| {
        const WORDS: &str = "kg g mg lb lbs m cm mm km m2 m3 ft in s ms sec min h hr hours d days yr years l ml c f k v mv a ma w kw hp hz pa kpa bar psi mph rpm ppm mmhg mol usd eur gbp count unit units";
        let symbol = cell.contains(['%', '°', '/', '$', '€', '£', 'µ', 'μ', '²', '³', '^']) && cell.len() < 16;
        cell.starts_with(['(', '[']) && cell.ends_with([')', ']'])
            || symbol
            || WORDS.split(' ').any(|word| cell.eq_ignore_ascii_case(word))
    };
    if below.is_empty() || record.cells.iter().any(|cell| is_number(cell)) {
        return false;
    }
    let cells = numeric_columns(below)
        .into_iter()
        .map(|column| record.cell(column))
        .filter(|cell| !is_missing(cell, &[]) && *cell != "-");
    let (units, others): (Vec<&str>, Vec<&str>) = cells.partition(|cell| is_unit(cell));
    // A dash is the unit of a pure number, and a row of them is a rule under the header.
    units.len() > others.len()
        || record.cells.iter().all(|cell| cell.starts_with('-') && cell.trim_matches('-').is_empty())
}

fn header_names(
    header: &Record,
    rows: &[Record],
    options: &ReadOptions,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<String>> {
    let line = header.start.1;
    let mut names: Vec<String> =
        header.cells.iter().map(|cell| cell.trim_start_matches('\u{feff}').to_owned()).collect();
    if header.is_comment()
        && names[0].starts_with("# ")
        && rows.first().is_some_and(|row| row.cells.iter().all(|cell| is_number(cell)))
    {
        names[0] = names[0][1..].trim().into();
    }
    let is_value = |column: usize| {
        let name = &names[column];
        is_number(name)
            || is_missing(name, &[])
            || is_date(name) && rows.first().is_some_and(|row| is_date(row.cell(column)))
            || rows.iter().any(|row| row.cell(column) == name)
    };
    if options.skip_rows.is_none() && names.iter().any(|name| is_number(name)) && (0..names.len()).all(is_value) {
        return Err(Error::data(
            format!("line {line} holds values such as {}, where a header of names should be", quoted(&names[0])),
            format!("pass --no-header if it is data, or --skip-rows {} if these are the names", line - 1),
        ));
    }
    let one_longer = |row: &Record| row.cells.len() == names.len() + 1;
    let longer = rows.iter().filter(|row| one_longer(row) && !row.cell(names.len()).is_empty()).count();
    if 2 * longer > rows.len() {
        let labels: HashSet<&str> = rows.iter().map(|row| row.cell(0)).collect();
        let counts_up = rows.iter().enumerate().all(|(index, row)| row.cell(0).parse() == Ok(index + 1));
        let like_r = counts_up && names.len() > 1 || rows.iter().all(|row| row.fields[0].quoted);
        if !(like_r && rows.iter().all(one_longer) && labels.len() == rows.len()) {
            return Err(Error::data(
                format!(
                    "the header on line {line} has {}, but line {} has {}",
                    counted(names.len(), "name"),
                    rows[0].start.1,
                    counted(rows[0].cells.len(), "cell")
                ),
                "add the missing name, or pass --decimal , if the commas are decimal marks",
            ));
        }
        diagnostics.note("the header is one name short, so the first column is taken as R's row names");
        names.insert(0, String::new());
    }
    Ok(names)
}

fn guess(rows: &[Record], column: usize, options: &ReadOptions) -> Guess {
    let cells = || rows.iter().map(|row| row.cell(column));
    let is_fraction = |cell: &str| fast_float2::parse::<f64, _>(cell).is_ok_and(|value| value.fract() != 0.0);
    let labels = cells().all(|cell| cell.len() <= LONGEST_LABEL)
        && (!cells().any(is_fraction) || 2 * cells().collect::<HashSet<_>>().len() <= rows.len());
    let mut guess = Guess { numeric: true, labels, ..Guess::default() };
    for cell in rows.iter().map(|row| row.cell(column)).filter(|cell| !is_missing(cell, &options.missing_tokens)) {
        match Spelling::of(cell) {
            Some(spelling) => guess.decimal = spelling.evidence(),
            None => return Guess { numeric: false, dates: is_date(cell), ..guess },
        }
        if guess.decimal.is_some() {
            break;
        }
    }
    guess
}
