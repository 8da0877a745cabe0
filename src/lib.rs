//! Cross-validation, the bootstrap and the bias-variance trade-off on CSV files.
//!
//! This library serves the `resamp` command, and has no stable interface of its own.
//! `docs/architecture.md` describes the layers.

pub mod cli;

pub mod present;

pub mod report;

pub mod analysis;

pub mod engine;

pub mod metric;
pub mod model;
pub mod resample;
pub mod statistic;

pub mod preprocess;

pub mod data;

pub mod expr;

pub mod input;

pub mod cleanup;
pub mod diagnostics;
pub mod error;
pub mod files;
pub mod limits;
pub mod linalg;
pub mod named;
pub mod parallel;
pub mod random;
pub mod rows;
