//! A table is stored by column, so that a million rows stay cheap.

use std::sync::Arc;

use crate::rows::{Factor, Shared};

/// Past this many columns, a new name is not compared with the other columns, because the checks
/// take quadratic time.
const MAX_CHECKED_COLUMNS: usize = 1000;

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    /// A number that is not finite is written as undefined.
    Number(f64),
    Whole(u64),
    Text(String),
    Flag(bool),
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        Self::Whole(value as u64)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Flag(value)
    }
}

impl From<String> for Value {
    fn from(value: String) -> Self {
        Self::Text(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub enum Cells {
    Values(Vec<Value>),
    Numbers(Shared<f64>),
    /// Ordinals count from 1, and 0 stands for an undefined cell.
    Ordinals(Vec<u32>),
    Levels(Factor),
    /// Each value in turn is repeated for the given number of rows.
    Runs(Vec<Value>, usize),
}

/// A cell is borrowed from its table for writing.
pub enum Cell<'a> {
    Null,
    Number(f64),
    Whole(u64),
    Text(&'a str),
    /// This text comes from the user's file, and is written unchanged.
    Verbatim(&'a str),
    Flag(bool),
}

impl Cells {
    fn len(&self) -> usize {
        match self {
            Self::Values(values) => values.len(),
            Self::Numbers(values) => values.len(),
            Self::Ordinals(values) => values.len(),
            Self::Levels(factor) => factor.codes.len(),
            Self::Runs(values, rows) => values.len() * rows,
        }
    }

    fn cell(&self, row: usize) -> Cell<'_> {
        let number = |value: f64| {
            if value.is_finite() {
                Cell::Number(value + 0.0)
            } else {
                Cell::Null
            }
        };
        let value = match self {
            Self::Values(values) => &values[row],
            Self::Runs(values, rows) => &values[row / rows],
            Self::Numbers(values) => return number(values[row]),
            Self::Ordinals(values) => {
                return if values[row] == 0 {
                    Cell::Null
                } else {
                    Cell::Whole(values[row].into())
                };
            }
            Self::Levels(factor) => {
                return factor
                    .levels
                    .get(factor.codes[row] as usize)
                    .map_or(Cell::Null, |level| Cell::Text(level));
            }
        };
        match value {
            Value::Null => Cell::Null,
            Value::Number(value) => number(*value),
            Value::Whole(value) => Cell::Whole(*value),
            Value::Text(text) => Cell::Text(text),
            Value::Flag(flag) => Cell::Flag(*flag),
        }
    }
}

/// The audience decides which outputs show a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Audience {
    All,
    /// The column is left out of the overview.
    Detail,
    /// The column holds a hyperparameter, and is left out of the overview.
    Setting,
    /// The column appears only in the overview.
    Overview,
}

impl Audience {
    fn shown_without(self, skipped: Self) -> bool {
        self != skipped && (self, skipped) != (Self::Setting, Self::Detail)
    }
}

#[derive(Default, Clone)]
pub struct Row(Vec<(String, Value, Audience)>);

impl Row {
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.push((name.into(), value.into(), Audience::All));
        self
    }

    #[must_use]
    pub fn with_setting(mut self, name: &str, value: Value) -> Self {
        self.0.push((name.into(), value, Audience::Setting));
        self
    }

    #[must_use]
    pub fn with_if(self, is_wanted: bool, name: &str, value: impl Into<Value>) -> Self {
        if is_wanted {
            self.with(name, value)
        } else {
            self
        }
    }
}

/// These are the delimiter and the decimal mark of a CSV file.
#[derive(Clone, Copy)]
pub struct Marks {
    pub delimiter: u8,
    pub has_decimal_comma: bool,
}

/// An echo supplies rows of text that a table copies unchanged.
pub trait Echo: Send + Sync {
    fn names(&self) -> &[String];

    /// Calls `visit` with the row's cell under each name.
    fn visit_cells(&self, row: usize, visit: &mut dyn FnMut(&str));

    fn marks(&self) -> Marks;
}

pub struct Table {
    pub name: String,
    /// These rows of a user's file are copied ahead of the table's columns.
    echo: Option<(Arc<dyn Echo>, Vec<u32>)>,
    columns: Vec<(String, Cells, Audience)>,
    /// The terminal marks this row with an arrow.
    pub marked: Option<usize>,
    /// This is true if the rows follow a curve, so that an overview shows rows from all along it and not the first.
    pub is_curve: bool,
    /// People see this line above the table, unless it is empty.
    pub caption: String,
}

impl Table {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            echo: None,
            columns: Vec::new(),
            marked: None,
            is_curve: false,
            caption: String::new(),
        }
    }

    pub fn echoing(name: &str, cells: Arc<dyn Echo>, rows: Vec<u32>) -> Self {
        Self {
            echo: Some((cells, rows)),
            ..Self::new(name)
        }
    }

    /// Builds a table from rows, which must all have the same columns.
    pub fn of_rows(name: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        Self::new(name).with_rows(rows, Cells::Values)
    }

    /// Starts a table in which each of `rows` is repeated `length` times.
    pub fn of_runs(name: &str, rows: impl IntoIterator<Item = Row>, length: usize) -> Self {
        Self::new(name).with_rows(rows, |values| Cells::Runs(values, length))
    }

    fn with_rows(
        self,
        rows: impl IntoIterator<Item = Row>,
        cells: impl Fn(Vec<Value>) -> Cells,
    ) -> Self {
        let mut columns: Vec<(String, Vec<Value>, Audience)> = Vec::new();
        for row in rows {
            for (index, (name, value, audience)) in row.0.into_iter().enumerate() {
                match columns.get_mut(index) {
                    Some((_, values, _)) => values.push(value),
                    None => columns.push((name, vec![value], audience)),
                }
            }
        }
        columns
            .into_iter()
            .fold(self, |table, (name, values, audience)| {
                table.with_column(&name, cells(values), audience)
            })
    }

    /// Adds a column. A name that is taken gets underscores until it is not. A setting's column, which may be named by
    /// the user, gives way to a later one.
    #[must_use]
    pub fn with(self, name: &str, cells: Cells) -> Self {
        self.with_column(name, cells, Audience::All)
    }

    fn with_column(mut self, name: &str, cells: Cells, audience: Audience) -> Self {
        let is_taken = |name: &String| {
            self.echoed_names().contains(name)
                || self.columns.len() < MAX_CHECKED_COLUMNS
                    && self.columns.iter().any(|column| column.0 == *name)
        };
        let mut free = name.to_owned();
        while is_taken(&free) {
            free.push('_');
        }
        let name = match self
            .columns
            .iter_mut()
            .take(MAX_CHECKED_COLUMNS)
            .find(|column| column.0 == name && column.2 == Audience::Setting)
        {
            Some(setting) => std::mem::replace(&mut setting.0, free),
            None => free,
        };
        self.columns.push((name, cells, audience));
        self
    }

    #[must_use]
    pub fn for_audience(mut self, audience: Audience, names: &[&str]) -> Self {
        for column in &mut self.columns {
            if names.contains(&column.0.as_str()) {
                column.2 = audience;
            }
        }
        self
    }

    /// A table that passes on a file's cells keeps that file's marks, or its numbers would be misread.
    pub fn marks(&self) -> Marks {
        let standard = Marks {
            delimiter: b',',
            has_decimal_comma: false,
        };
        self.echo
            .as_ref()
            .map_or(standard, |(cells, _)| cells.marks())
    }

    pub fn height(&self) -> usize {
        self.echo
            .as_ref()
            .map(|(_, rows)| rows.len())
            .or_else(|| self.columns.iter().map(|column| column.1.len()).min())
            .unwrap_or(0)
    }

    fn echoed_names(&self) -> &[String] {
        self.echo.as_ref().map_or(&[], |(cells, _)| cells.names())
    }

    /// Calls `visit` with each column's name, except for the columns whose audience is `skipped`.
    pub fn each_name(&self, skipped: Audience, mut visit: impl FnMut(Cell)) {
        for name in self.echoed_names() {
            visit(Cell::Verbatim(name));
        }
        for (name, _, audience) in &self.columns {
            if audience.shown_without(skipped) {
                visit(Cell::Text(name));
            }
        }
    }

    pub fn each_cell(&self, row: usize, skipped: Audience, mut visit: impl FnMut(Cell)) {
        if let Some((cells, rows)) = &self.echo {
            cells.visit_cells(rows[row] as usize, &mut |cell| visit(Cell::Verbatim(cell)));
        }
        for (_, cells, audience) in &self.columns {
            if audience.shown_without(skipped) {
                visit(cells.cell(row));
            }
        }
    }
}
