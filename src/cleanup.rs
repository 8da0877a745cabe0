//! What an interrupted run must not leave behind: temporary files and running programs.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

#[derive(Debug, Clone, PartialEq)]
pub enum Leftover {
    /// A file, or a folder with all that is in it.
    Path(PathBuf),
    /// A child process that leads its own process group.
    Program(u32),
}

static LEFTOVERS: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

fn leftovers() -> MutexGuard<'static, Vec<Leftover>> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While it lives, an interrupt removes its leftover.
#[derive(Debug)]
pub struct Watch(Leftover);

impl Drop for Watch {
    fn drop(&mut self) {
        leftovers().retain(|leftover| *leftover != self.0);
    }
}

/// Makes something and registers it in one step, so that no interrupt can come between the two.
pub fn watch<T>(
    make: impl FnOnce() -> std::io::Result<T>,
    leftover: impl FnOnce(&T) -> Leftover,
) -> std::io::Result<(T, Watch)> {
    static HANDLER: Once = Once::new();
    // This fails only if the host program has a handler of its own, which then decides what happens.
    HANDLER.call_once(|| drop(ctrlc::try_set_handler(interrupted)));
    let mut registered = leftovers();
    let made = make()?;
    let leftover = leftover(&made);
    registered.push(leftover.clone());
    Ok((made, Watch(leftover)))
}

fn interrupted() {
    // The lock is held to the end, so nothing new starts.
    let registered = leftovers();
    for leftover in registered.iter() {
        if let Leftover::Program(id) = leftover {
            kill(*id);
        }
    }
    for leftover in registered.iter() {
        if let Leftover::Path(path) = leftover {
            drop(if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) });
        }
    }
    std::process::exit(130);
}

/// Ends a program and all that it started. It is asked first, so that `srun` can cancel its job.
#[cfg(unix)]
pub fn kill(id: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = Pid::from_raw(id as i32)
        && kill_process_group(group, Signal::TERM).is_ok()
    {
        std::thread::sleep(std::time::Duration::from_millis(50));
        let _gone_already = kill_process_group(group, Signal::KILL);
    }
}

/// Ends a program and all that it started.
#[cfg(not(unix))]
pub fn kill(id: u32) {
    drop(std::process::Command::new("taskkill").args(["/F", "/T", "/PID", &id.to_string()]).output());
}
