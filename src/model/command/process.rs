//! This module runs a command through the shell, and ends it with all its children when its time is up.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::cleanup::{self, Leftover};
use crate::diagnostics::printable;
use crate::error::{Error, Result};

pub const OUTPUT: &str = "predictions.txt";
const ERRORS: &str = "stderr.txt";
/// An error quotes at most this many bytes of the program's standard error.
const QUOTED_BYTES: usize = 600;
/// An error quotes at most this many lines of the program's standard error.
const QUOTED_LINES: usize = 4;

/// Runs the command. Its output and its errors go to files in `folder`, which unlike pipes cannot fill up and stall it.
pub fn run(
    command: &str,
    environment: &[(String, String)],
    timeout: Option<Duration>,
    folder: &Path,
) -> Result<()> {
    let start = || {
        shell(command)
            .envs(environment.iter().cloned())
            .stdin(Stdio::null())
            .stdout(File::create(folder.join(OUTPUT))?)
            .stderr(File::create(folder.join(ERRORS))?)
            .spawn()
    };
    let finish = |(mut child, _watch)| wait(&mut child, timeout);
    match cleanup::watch(start, |child| Leftover::Program(child.id())).and_then(finish) {
        _ if cleanup::is_stopping() => Err(Error::Cancelled),
        Err(source) => Err(Error::io("run the --command", &source)),
        Ok(None) => Err(failure(
            &format!(
                "outlasted --timeout {}",
                timeout.unwrap_or_default().as_secs_f64()
            ),
            folder,
        )),
        Ok(Some(status)) if status.success() => Ok(()),
        Ok(Some(status)) => Err(failure(&format!("failed ({status})"), folder)),
    }
}

#[cfg(unix)]
fn shell(command: &str) -> Command {
    use std::os::unix::process::CommandExt;
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).process_group(0);
    shell
}

#[cfg(windows)]
fn shell(command: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut shell = Command::new("cmd");
    // /D skips the AutoRun commands, and with /S cmd removes the outer quotes and no others.
    shell
        .args(["/D", "/S", "/C"])
        .raw_arg(format!("\"{command}\""));
    shell
}

/// Waits for the child and returns its exit status, or kills it and returns `None` if its time runs out.
fn wait(child: &mut Child, timeout: Option<Duration>) -> io::Result<Option<ExitStatus>> {
    let Some(timeout) = timeout else {
        return child.wait().map(Some);
    };
    let start = Instant::now();
    while start.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)),
        );
    }
    // The child is reaped meanwhile, or else its group would seem to live on.
    let id = child.id();
    std::thread::scope(|scope| {
        scope.spawn(|| cleanup::kill(&[id]));
        child.wait().map(|_| None)
    })
}

/// Builds an error that quotes the end of the program's standard error. `fault` completes the sentence "the program …".
pub fn failure(fault: &str, folder: &Path) -> Error {
    let errors = fs::read(folder.join(ERRORS)).unwrap_or_default();
    let errors = String::from_utf8_lossy(&errors[errors.len().saturating_sub(QUOTED_BYTES)..]);
    let lines: Vec<&str> = errors
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let ending = match &lines[lines.len().saturating_sub(QUOTED_LINES)..] {
        [] => String::new(),
        last => format!(
            ", and its standard error ends: {}",
            printable(&last.join(" | "))
        ),
    };
    Error::data(
        format!("the program {fault}{ending}"),
        "check the program; --work-dir keeps its files",
    )
}
