//! This module builds the figures for `--plot`, `--plot-fit` and pages.

mod curves;
mod diagnostics;
mod fits;
mod forest;
mod histograms;
mod sweep;

pub use curves::{degrees_of_freedom, error_curve, fold_map, trade_off};
pub use diagnostics::{backtest, classifier, learning, regression};
pub use fits::{Fits, plot_fits, refits, require_drawable};
pub use forest::{bootstrap_forest, importance};
pub use histograms::{bootstrap_histograms, histograms, null_histograms};

/// Returns at most `most` evenly spaced indices below `count`, including the first and the last.
fn thinned(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let kept = count.min(most);
    (0..kept).map(move |index| index * (count - 1) / (kept - 1).max(1))
}
