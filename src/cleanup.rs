//! Removes what an interrupted run must not leave behind: temporary files and running programs.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

#[derive(Debug, Clone, PartialEq)]
pub enum Leftover {
    /// A file, or a folder with all that is in it.
    Path(PathBuf),
    /// A child process that leads its own process group.
    Program(u32),
}

static LEFTOVERS: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

fn leftovers() -> MutexGuard<'static, Vec<Leftover>> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As long as this guard lives, an interrupt removes its leftover.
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
    HANDLER.call_once(handle_signals);
    let mut registered = leftovers();
    if is_stopping() {
        return Err(std::io::ErrorKind::Interrupted.into());
    }
    let made = make()?;
    let leftover = leftover(&made);
    registered.push(leftover.clone());
    Ok((made, Watch(leftover)))
}

/// Whether [`stop_programs`] has been called.
pub fn is_stopping() -> bool {
    IS_STOPPING.load(Ordering::SeqCst)
}

/// Ends the running programs and lets no more begin, because the run has failed.
pub fn stop_programs() {
    if !IS_STOPPING.swap(true, Ordering::SeqCst) {
        let running = programs(&leftovers());
        kill(&running);
    }
}

fn programs(registered: &[Leftover]) -> Vec<u32> {
    let id = |leftover: &Leftover| {
        if let Leftover::Program(id) = leftover {
            Some(*id)
        } else {
            None
        }
    };
    registered.iter().filter_map(id).collect()
}

/// Ends the programs, removes the temporary files and exits. The lock is held to the end, so nothing new starts.
fn exit_cleanly(registered: &[Leftover], code: i32) -> ! {
    kill(&programs(registered));
    for leftover in registered {
        if let Leftover::Path(path) = leftover {
            drop(if path.is_dir() {
                std::fs::remove_dir_all(path)
            } else {
                std::fs::remove_file(path)
            });
        }
    }
    std::process::exit(code)
}

/// Exits from anywhere, even from a thread that is registering a leftover.
pub fn abandon_run() -> ! {
    exit_cleanly(
        LEFTOVERS.try_lock().as_deref().map_or(&[], Vec::as_slice),
        1,
    )
}

/// Installs the signal handlers. A signal that the parent process ignored stays ignored, as under `nohup`.
#[cfg(unix)]
fn handle_signals() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let is_ignored = |signal: i32| {
        // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reports the current one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    };
    let handled = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
        .into_iter()
        .filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(handled) else {
        return;
    };
    drop(std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            exit_cleanly(&leftovers(), 128 + signal);
        }
    }));
}

#[cfg(not(unix))]
fn handle_signals() {
    drop(ctrlc::try_set_handler(|| exit_cleanly(&leftovers(), 130)));
}

/// Ends programs and all that they started. All are asked at once and given a few seconds, so that `srun` can cancel
/// its job.
#[cfg(unix)]
pub fn kill(programs: &[u32]) {
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
    const GRACE: Duration = Duration::from_secs(3);
    let mut groups: Vec<Pid> = programs
        .iter()
        .filter_map(|&id| Pid::from_raw(id as i32))
        .collect();
    groups.retain(|&group| kill_process_group(group, Signal::TERM).is_ok());
    let start = Instant::now();
    while !groups.is_empty() && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(10));
        groups.retain(|&group| test_kill_process_group(group).is_ok());
    }
    for group in groups {
        let _gone_already = kill_process_group(group, Signal::KILL);
    }
}

/// Ends programs and all that they started.
#[cfg(not(unix))]
pub fn kill(programs: &[u32]) {
    for id in programs {
        drop(
            std::process::Command::new("taskkill")
                .args(["/F", "/T", "/PID", &id.to_string()])
                .output(),
        );
    }
}
