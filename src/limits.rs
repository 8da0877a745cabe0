//! The stated limits. `docs/input.md` lists them.

use crate::error::{Error, Result};

pub const COLUMNS: usize = 100_000;
pub const ROWS: usize = 2_000_000_000;
pub const CELL_BYTES: usize = 1 << 20;
pub const NESTING: usize = 200;
pub const OPERATORS: usize = 2_000;
pub const CANDIDATES: usize = 10_000;
pub const FEATURES: usize = 100_000;
pub const DEGREE: usize = 100;
pub const CLASSES: usize = 1_000;
pub const REPLICATES: usize = 10_000_000;
pub const REPEATS: usize = 100_000;
pub const THREADS: usize = 4_096;

/// Refuses a job that must hold more `numbers` (of eight bytes) than this machine has memory for.
pub fn require_memory(numbers: f64, job: &str, remedy: &str) -> Result<()> {
    let needed = numbers * 8.0;
    // Asking the system costs more than a small job takes.
    if needed < 256e6 {
        return Ok(());
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory) as f64;
    if total > 0.0 && needed > total {
        return Err(Error::data(
            format!("{job} needs about {:.1} GB of memory, and this machine has {:.1} GB", needed / 1e9, total / 1e9),
            remedy,
        ));
    }
    Ok(())
}
