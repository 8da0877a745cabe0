//! Parses and evaluates the expression language of `-y`, `-x`, `--where`, `--stat`, `--truth` and `--draw`.

mod calendar;
mod evaluate;
mod functions;
mod parse;
mod syntax;

pub use calendar::DatePart;
pub use evaluate::{Columns, NamedColumns, evaluate};
pub use parse::{parse, parse_item, split_name};
pub use syntax::{Expr, Function, Operator};
