//! This module defines the options that several subcommands share, and resolves them into the
//! library's types.

mod common;
mod declared;
mod model;
mod splits;
mod threshold;
pub mod values;

pub use common::{Common, Format};
pub use model::{ModelOptions, TargetOptions};
pub use splits::SplitOptions;
pub use threshold::{ThresholdOption, require_two_classes};

use crate::error::{Error, Result};

/// Refuses the first of `options` that was given. `reason` completes "has no effect …".
pub fn refuse_unused(options: &[(&str, bool)], reason: &str) -> Result<()> {
    match options.iter().find(|(_, is_given)| *is_given) {
        Some((option, _)) => Err(Error::usage(
            format!("{option} has no effect {reason}"),
            "drop it",
        )),
        None => Ok(()),
    }
}
