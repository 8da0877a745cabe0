//! All integration tests, linked once.

mod bootstrap;
mod contract;
mod counts;
mod dependence;
#[cfg(unix)]
mod destinations;
#[cfg(unix)]
mod docs;
mod errors;
mod forecasts;
mod formats;
mod free_text;
mod importance;
mod input;
mod intervals;
mod leave_one_out;
mod misreads;
mod models;
mod output;
mod permute;
mod plots;
mod predictions;
mod preprocessing;
#[cfg(unix)]
mod processes;
mod programs;
mod reference;
mod reports;
mod robustness;
mod sparse;
mod splits;
mod support;
mod thresholds;
mod trees;
mod weights;
