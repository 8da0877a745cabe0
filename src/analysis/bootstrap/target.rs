//! Describes what the bootstrap can be applied to.

use super::Settings;
use super::estimator::{Estimator, Simulator};
use super::outcome::StatisticKind;
use super::shares::EventStatistic;
use crate::error::Result;
use crate::resample::Units;
use crate::rows::{Rows, Shared};

/// An output is one of the numbers that a bootstrap target gives.
pub struct Output {
    pub name: String,
    /// The output's position among all those that the user asked for.
    pub position: usize,
    pub(super) kind: StatisticKind,
    pub(super) range: (f64, f64),
    /// For a lone quantile, this holds each row's value and the quantile's probability.
    pub(super) quantile: Option<(Shared<f64>, f64)>,
    pub(super) events: Option<EventStatistic>,
    /// Whether this output is computed only because the output before it divides by it.
    pub(super) is_denominator: bool,
}

/// A bootstrap target is a set of statistics or coefficients that use the same rows.
pub trait BootstrapTarget: Sync {
    fn outputs(&self) -> &[Output];

    /// Returns the likely reason for a failed replicate, as a warning gives it.
    fn failure(&self) -> String;

    /// Returns whether an output could be any amount lower, and any amount higher, than on these rows.
    fn open_ends(&self, _output: usize, _rows: Rows, _tail: f64) -> Result<[bool; 2]> {
        Ok([false; 2])
    }

    /// Returns the rows of the data that the target uses, or None if it uses all.
    fn rows(&self) -> Option<&[u32]>;

    fn height(&self) -> usize;

    /// Returns the estimator on a subset of the target's rows, which make up `units`.
    fn estimator(&self, rows: Rows, units: &Units) -> Result<Box<dyn Estimator>>;

    fn simulator(&self, rows: Rows, settings: &Settings) -> Result<Box<dyn Simulator>>;

    /// Returns the per-row values whose serial dependence decides the block length.
    fn series(&self, rows: Rows) -> Result<Vec<Vec<f64>>>;
}
