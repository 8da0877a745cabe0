//! The columns that statistics read, apart from the file that they came from.

use std::sync::Arc;

use foldhash::HashMap;

use super::aggregate::Aggregate;
use super::formula::Statistic;
use crate::error::Result;
use crate::expr::{Columns, Expr, Operator, evaluate};
use crate::rows::{Rows, Shared};

/// A column's name, and the text that it is compared with, if any.
type Key = (String, Option<(Operator, String)>);

#[derive(Clone)]
pub struct StatisticColumns {
    indices: Arc<HashMap<Key, usize>>,
    pub columns: Vec<Shared<f64>>,
    pub height: usize,
    /// This is the number of clusters, which `groups()` returns.
    pub groups: usize,
}

impl StatisticColumns {
    /// Reads from `source` the columns that the statistics use.
    pub fn read<'a>(
        statistics: impl IntoIterator<Item = &'a Statistic>,
        source: &mut dyn Columns,
    ) -> Result<Self> {
        let mut recorder = Recorder {
            source,
            indices: HashMap::default(),
            columns: Vec::new(),
        };
        for statistic in statistics {
            evaluate(&statistic.expr, &mut recorder)?;
        }
        let height = recorder.source.height();
        Ok(Self {
            indices: Arc::new(recorder.indices),
            columns: recorder.columns,
            height,
            groups: height,
        })
    }

    #[must_use]
    pub fn take(&self, rows: Rows, groups: usize) -> Self {
        Self {
            indices: self.indices.clone(),
            columns: self
                .columns
                .iter()
                .map(|column| rows.gather(column).into())
                .collect(),
            height: rows.len(),
            groups,
        }
    }

    /// Returns the indices of the readings of one column, given the spellings of its name.
    fn indices_of(&self, spellings: &[&str]) -> Vec<usize> {
        let named = self
            .indices
            .iter()
            .filter(|((name, _), _)| spellings.contains(&name.as_str()));
        let mut indices: Vec<usize> = named.map(|(_, &index)| index).collect();
        indices.sort_unstable();
        indices
    }

    /// Returns a column as the statistics read it: as numbers, or as comparisons with text.
    pub fn readings_of(&self, spellings: &[&str]) -> Vec<&Shared<f64>> {
        self.indices_of(spellings)
            .into_iter()
            .map(|index| &self.columns[index])
            .collect()
    }

    /// Replaces one column by the given rows of the same column in `source`.
    #[must_use]
    pub fn with_column_from(&self, spellings: &[&str], source: &Self, rows: Rows) -> Self {
        let mut changed = self.clone();
        for index in self.indices_of(spellings) {
            changed.columns[index] = rows.gather(&source.columns[index]).into();
        }
        changed
    }

    pub fn values(&self, expr: &Expr) -> Result<Shared<f64>> {
        evaluate(expr, &mut &*self)
    }

    pub(super) fn aggregate(&self, aggregate: &Aggregate) -> Result<f64> {
        let columns: Vec<_> = aggregate
            .arguments
            .iter()
            .map(|argument| self.values(argument))
            .collect::<Result<_>>()?;
        Ok(aggregate.kind.of(&columns, self.height, self.groups))
    }
}

impl Columns for &StatisticColumns {
    fn height(&self) -> usize {
        self.height
    }

    fn numbers(&mut self, name: &str) -> Result<Shared<f64>> {
        Ok(self.columns[self.indices[&(name.into(), None)]].clone())
    }

    fn compare(&mut self, name: &str, operator: Operator, text: &str) -> Result<Shared<f64>> {
        Ok(self.columns[self.indices[&(name.into(), Some((operator, text.into())))]].clone())
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Shared<f64>> {
        Ok(vec![self.aggregate(&Aggregate::parse(name, arguments)?)?; self.height].into())
    }
}

/// A table of no rows that keeps each column that it is asked for.
struct Recorder<'a> {
    source: &'a mut dyn Columns,
    indices: HashMap<Key, usize>,
    columns: Vec<Shared<f64>>,
}

impl Recorder<'_> {
    fn keep(&mut self, key: Key, column: Shared<f64>) -> Shared<f64> {
        self.indices.entry(key).or_insert_with(|| {
            self.columns.push(column);
            self.columns.len() - 1
        });
        Vec::new().into()
    }
}

impl Columns for Recorder<'_> {
    fn height(&self) -> usize {
        0
    }

    fn numbers(&mut self, name: &str) -> Result<Shared<f64>> {
        self.source
            .numbers(name)
            .map(|column| self.keep((name.into(), None), column))
    }

    fn compare(&mut self, name: &str, operator: Operator, text: &str) -> Result<Shared<f64>> {
        self.source
            .compare(name, operator, text)
            .map(|column| self.keep((name.into(), Some((operator, text.into()))), column))
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Shared<f64>> {
        for argument in &Aggregate::parse(name, arguments)?.arguments {
            evaluate(argument, self)?;
        }
        Ok(Vec::new().into())
    }
}
