//! Turns a frame into a data set, by choosing the rows and columns that a run uses and computing their values.

mod copies;
mod dataset;
mod defaults;
mod dependence;
mod forecast;
mod formula;
mod keys;
mod matching;
mod missing;
mod offset;
mod panel;
mod prepare;
mod request;
mod target;
mod variables;
mod weights;

pub use copies::refuse_copied_test_rows;
pub use dataset::{Dataset, Keys, Sample, Target, Values, Variable};
pub use defaults::{DefaultColumns, is_row_label};
pub use formula::{Formula, Term, Transform, multiply, require_few};
pub use keys::KeyColumns;
pub use missing::{Missing, complete_rows, drop_incomplete, keep_where};
pub use prepare::Problem;
pub use request::{Request, Task, read_rows};
pub use variables::{Definition, columns_of, finite_values};
