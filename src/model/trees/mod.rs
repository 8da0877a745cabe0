//! Decision trees, and the forests and boosted sums of them. One builder grows the trees of all three.

mod boost;
mod builder;
mod cart;
mod early_stopping;
mod ensemble;
mod features;
mod forest;
mod histogram;
mod instructions;
mod partition;
mod responses;
mod split;
mod tree;

pub use boost::Boost;
pub use cart::Cart;
pub use features::feature_count;
pub use forest::Forest;
