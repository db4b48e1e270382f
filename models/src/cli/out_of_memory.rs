//! Ends the process with exit code 3 when the system refuses it memory, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::panic;

use corogate_suite::check::is_about_memory;

use super::exit::Exit;

/// The parent of a worker knows this line by [`is_about_memory`].
const NO_MEMORY: &str = "incomplete: ran out of memory\n";
const NO_THREAD: &str = "incomplete: the system has no memory for a thread, or allows no more\n";

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// The system's allocator. Stable Rust has no other way to hear that it failed.
struct Allocator;

// SAFETY: each method passes its arguments to `System` and returns its result, or ends the process.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        or_exit(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: every block of this allocator is one of `System`.
        or_exit(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `realloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn or_exit(block: *mut u8) -> *mut u8 {
    if block.is_null() { exit(NO_MEMORY) } else { block }
}

/// Stacks do not come from the allocator, and one that is refused is a panic.
pub(super) fn exit_on_refused_stack() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| match info.payload_as_str() {
        Some(message) if is_about_memory(message) => exit(NO_MEMORY),
        // `pthread_create` gives EAGAIN for either cause.
        Some(message) if message.contains("thread") && message.contains("WouldBlock") => {
            exit(NO_THREAD)
        }
        _ => previous(info),
    }));
}

/// Allocates nothing and runs no destructor. The lock is kept, so that only one thread reports.
#[cold]
fn exit(message: &str) -> ! {
    let mut stderr = io::stderr().lock();
    let _ = stderr.write_all(message.as_bytes());
    signal_hook::low_level::exit(Exit::CutShort as i32)
}
