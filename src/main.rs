//! Exit codes: 0 for success, 1 for a problem with data or model, 2 for usage.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;
use resamp::diagnostics::printable;
use resamp::error::Error;

/// Ends the run with a plain error when the system refuses memory, where Rust would abort.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline(always)]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        out_of_memory()
    } else {
        memory
    }
}

#[cold]
fn out_of_memory() -> ! {
    static IS_REPORTED: AtomicBool = AtomicBool::new(false);
    if IS_REPORTED.swap(true, Ordering::SeqCst) {
        // Another thread is already cleaning up, and exits when it is done.
        std::thread::sleep(std::time::Duration::from_secs(5));
        std::process::exit(1);
    }
    drop(std::io::stderr().write_all(
        b"error: the run is out of memory; raise its limit, lower -j, or use less data\n",
    ));
    resamp::cleanup::abandon_run()
}

// SAFETY: every call is passed on to mimalloc unchanged, and none unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}

fn main() -> ExitCode {
    let Err(error) = resamp::cli::run() else {
        return ExitCode::SUCCESS;
    };
    drop(writeln!(
        std::io::stderr(),
        "error: {}",
        printable(&format!("{error:#}"))
    ));
    ExitCode::from(
        if matches!(error.downcast_ref(), Some(Error::Usage { .. })) {
            2
        } else {
            1
        },
    )
}
