//! From a frame to matrices: which rows and columns a model uses, and how they become numbers.

mod coding;
mod copies;
mod dataset;
mod defaults;
mod dependence;
mod encoder;
mod formula;
mod gaps;
mod keys;
mod leaks;
mod matching;
mod panel;
mod prepare;
mod request;
mod target;
mod terms;
mod variables;

pub use coding::{Powers, level_filling, number_filling};
pub use dataset::{Dataset, Keys, Sample, Target, Values, Variable};
pub use defaults::{DefaultColumns, is_row_label};
pub use encoder::{BLOCK, Encoder};
pub use formula::{Formula, Term};
pub use gaps::{Missing, complete_rows, drop_incomplete, keep_where};
pub use keys::KeyColumns;
pub use prepare::Problem;
pub use request::{Request, Task, read_rows};
pub use terms::{Expansion, Monomial, expand};
pub use variables::{Definition, columns_of, finite_values};
