//! Each command's natural picture.

mod curves;
mod fits;
mod histograms;
mod sweep;

pub use curves::{degrees_of_freedom, error_curve, fold_map, trade_off};
pub use fits::{Fits, plot_fits, require_drawable};
pub use histograms::{bootstrap_histograms, histograms};

/// At most `most` places below `count`, evenly spread, with the first and the last.
fn thinned(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let kept = count.min(most);
    (0..kept).map(move |place| place * (count - 1) / (kept - 1).max(1))
}
