//! From a frame to matrices: which rows and columns a model uses, and how they become numbers.

mod dataset;
mod defaults;
mod dependence;
mod encoder;
mod formula;
mod gaps;
mod prepare;
mod terms;
mod variables;

pub use dataset::{Dataset, Keys, Sample, Target, Values, Variable};
pub use defaults::{DefaultColumns, is_row_label};
pub use dependence::refuse_dependent_rows;
pub use encoder::{BLOCK, Encoder, Powers, level_filling, number_filling};
pub use formula::{Formula, Term};
pub use gaps::{Missing, complete_rows, drop_incomplete, keep_where};
pub use prepare::{KeyColumns, Problem, Request, Task, read_rows};
pub use terms::{Expansion, Monomial, expand};
pub use variables::{Definition, columns_of, finite_values};
