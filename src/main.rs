//! Exit codes: 0 for success or a closed pipe, 1 for a problem with data or model, 2 for usage.

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use resamp::diagnostics::printable;
use resamp::error::Error;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Err(error) = resamp::cli::run() else { return ExitCode::SUCCESS };
    let code = match error.downcast_ref() {
        Some(Error::Io { kind: ErrorKind::BrokenPipe, .. }) => return ExitCode::SUCCESS,
        Some(Error::Usage { .. }) => 2,
        _ => 1,
    };
    drop(writeln!(std::io::stderr(), "error: {}", printable(&format!("{error:#}"))));
    ExitCode::from(code)
}
