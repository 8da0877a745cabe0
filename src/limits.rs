//! Defines the limits on the size of inputs and jobs, which `docs/input.md` lists.

use std::sync::OnceLock;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::diagnostics::rounded;
use crate::error::{Error, Result};

pub const COLUMNS: usize = 100_000;
pub const ROWS: usize = 2_000_000_000;
pub const CELL_BYTES: usize = 1 << 20;
pub const HEADER_ROWS: usize = 100;
pub const NESTING: usize = 200;
pub const OPERATORS: usize = 2_000;
pub const CANDIDATES: usize = 10_000;
pub const FEATURES: usize = 100_000;
pub const DEGREE: usize = 100;
pub const SPLINE_DF: usize = 100;
pub const LAG: usize = 100_000;
pub const DEPTH: usize = 100;
pub const TREES: usize = 100_000;
pub const CLASSES: usize = 1_000;
pub const REPLICATES: usize = 10_000_000;
pub const REPEATS: usize = 100_000;
pub const THREADS: usize = 4_096;

/// Jobs of fewer bytes than this are not checked, since asking the system for its limits would take longer than they
/// do.
const SMALL_JOB: f64 = 32e6;

/// Refuses a job that must hold more `numbers` (of eight bytes) than this process may have memory for.
pub fn require_memory(numbers: f64, job: &str, remedy: &str) -> Result<()> {
    static LIMIT: OnceLock<u64> = OnceLock::new();
    let needed = numbers * 8.0;
    if needed < SMALL_JOB || needed <= *LIMIT.get_or_init(memory_limit) as f64 {
        return Ok(());
    }
    let [needed, limit] =
        [needed, *LIMIT.get_or_init(memory_limit) as f64].map(|bytes| rounded(bytes / 1e9, 2));
    Err(Error::data(
        format!("{job} needs about {needed} GB of memory, and only {limit} GB can be had"),
        remedy,
    ))
}

/// Returns the least of the machine's memory, the limits of this process's control groups, and `ulimit -v` and `-d`.
fn memory_limit() -> u64 {
    let Ok(mut system) = System::new() else {
        return u64::MAX;
    };
    system.refresh_memory();
    let of_process = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            false,
            ProcessRefreshKind::nothing(),
        );
        system.process(pid)?.cgroup_limits()
    });
    let groups = [of_process, system.cgroup_limits()]
        .into_iter()
        .flatten()
        .map(|limits| limits.total_memory);
    let limits = groups.chain([system.total_memory()]);
    #[cfg(unix)]
    let limits = {
        use rustix::process::{Resource, getrlimit};
        limits.chain(
            [Resource::As, Resource::Data]
                .into_iter()
                .filter_map(|resource| getrlimit(resource).current),
        )
    };
    limits.filter(|&limit| limit > 0).min().unwrap_or(u64::MAX)
}
