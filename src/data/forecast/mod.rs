//! Gives each row what was known before it: its lags, and the target's last value.

mod lags;
mod naive;
mod syntax;
mod timeline;

pub(super) use lags::{History, Lags};
pub(super) use naive::last_known;
pub(super) use syntax::{expand_range, has_lag, is_past, outside_features, require_sound};
