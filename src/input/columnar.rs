//! Reads tables that store each column by itself and with a type, as Parquet files and drawn points do.
//!
//! Stored numbers are passed on as they are. All other cells are spelled out, and so meet the same rules as in CSV.

use std::fmt::{Display, Write};
use std::sync::OnceLock;

use foldhash::HashMap;

use super::ReadOptions;
use super::body::{self, Body, Cells, Mode};
use super::cell::trimmed;
use super::guess::{Guess, SAMPLE_ROWS};
use crate::error::Result;
use crate::parallel;
use crate::rows::Shared;

pub trait ColumnStore: Send + Sync {
    fn height(&self) -> usize;

    fn stores_numbers(&self, column: usize) -> bool;

    /// Refuses a column whose cells are not single values.
    fn require_flat(&self, _column: usize) -> Result<()> {
        Ok(())
    }

    /// Reads a column that stores numbers, with NaN for a missing cell. Returns `None` if a number is infinite.
    fn finite_numbers(&self, column: usize) -> Result<Option<Vec<f64>>>;

    /// Spells out the first `rows` cells of any column, as a CSV file would have them.
    fn spelled(&self, column: usize, rows: usize) -> Result<SpelledCells>;
}

/// The cells of one column are kept as text, end to end in one string.
#[derive(Default)]
pub struct SpelledCells {
    text: String,
    ends: Vec<usize>,
}

impl SpelledCells {
    pub fn push(&mut self, cell: impl Display) {
        write!(self.text, "{cell}").expect("a string takes any text");
        self.ends.push(self.text.len());
    }

    pub fn get(&self, row: usize) -> &str {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        &self.text[start..self.ends[row]]
    }

    fn trimmed(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|row| trimmed(self.get(row)))
    }

    fn coded(&self) -> Cells {
        let mut code_of: HashMap<&str, u32> = HashMap::default();
        let mut distinct = Vec::new();
        let mut codes = Vec::with_capacity(self.ends.len());
        for cell in self.trimmed() {
            codes.push(*code_of.entry(cell).or_insert_with(|| {
                distinct.push(cell.to_owned());
                distinct.len() as u32 - 1
            }));
        }
        Cells::Text { codes, distinct }
    }
}

pub struct ColumnarTable {
    pub store: Box<dyn ColumnStore>,
    /// A guess is made when it is first needed, so that unwanted columns stay unread.
    guesses: Vec<OnceLock<Guess>>,
}

impl ColumnarTable {
    pub fn new(store: impl ColumnStore + 'static, width: usize) -> Self {
        Self {
            store: Box::new(store),
            guesses: vec![OnceLock::new(); width],
        }
    }

    /// A column that cannot be read suggests nothing. Its error comes when it is used.
    pub fn guess(&self, column: usize, options: &ReadOptions) -> Guess {
        let make = || -> Result<Guess> {
            self.store.require_flat(column)?;
            let rows = self.store.height().min(SAMPLE_ROWS);
            let cells = self.store.spelled(column, rows)?;
            Ok(Guess::of(&cells.trimmed().collect::<Vec<_>>(), options))
        };
        *parallel::once(&self.guesses[column], || make().unwrap_or_default())
    }

    /// Reads the wanted columns. There are no lines, so the rows are numbered from 1 instead.
    pub fn read(&self, wanted: &[(usize, Mode)]) -> Result<Body> {
        let height = self.store.height();
        body::require_room(height, wanted.len())?;
        let columns = parallel::map_if_costly(height * wanted.len(), wanted.len(), |index| {
            let (column, mode) = wanted[index];
            self.cells(column, mode).unwrap_or_else(Cells::Unreadable)
        });
        Ok(Body {
            columns,
            lines: (1..=height as u32).collect(),
            short_lines: Vec::new(),
        })
    }

    fn cells(&self, column: usize, mode: Mode) -> Result<Cells> {
        self.store.require_flat(column)?;
        if mode != Mode::Text && self.store.stores_numbers(column) {
            let numbers = self.store.finite_numbers(column)?;
            return Ok(numbers.map_or(Cells::Irregular, Cells::Numbers));
        }
        Ok(self.store.spelled(column, self.store.height())?.coded())
    }

    /// Spells out every cell of every column.
    pub fn spelled(&self) -> Result<Vec<SpelledCells>> {
        /// A spelled cell takes about the memory of this many numbers.
        const NUMBERS_PER_CELL: usize = 3;
        let (height, width) = (self.store.height(), self.guesses.len());
        body::require_room(height, NUMBERS_PER_CELL * width)?;
        parallel::try_map(width, |column| self.store.spelled(column, height))
    }
}

/// These columns of numbers are already in memory.
impl ColumnStore for Vec<Shared<f64>> {
    fn height(&self) -> usize {
        self.first().map_or(0, |column| column.len())
    }

    fn stores_numbers(&self, _: usize) -> bool {
        true
    }

    fn finite_numbers(&self, column: usize) -> Result<Option<Vec<f64>>> {
        let values = &self[column];
        Ok((!values.iter().any(|value| value.is_infinite())).then(|| values.to_vec()))
    }

    fn spelled(&self, column: usize, rows: usize) -> Result<SpelledCells> {
        let mut cells = SpelledCells::default();
        for value in &self[column][..rows] {
            cells.push(value);
        }
        Ok(cells)
    }
}
