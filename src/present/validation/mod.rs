//! This module builds the tables and the finding of `cv`, `loocv` and `select`.

mod finding;
mod follow_ups;
pub(super) mod rivals;
mod tables;

pub use finding::finding;
pub use follow_ups::FollowUps;
pub use tables::Tables;
