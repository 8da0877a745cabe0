//! This module builds the tables and the finding of `cv`, `loocv` and `select`.

mod finding;
mod tables;

pub use finding::finding;
pub use tables::Tables;
