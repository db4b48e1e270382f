//! The calls of `std::thread` that the parker makes.

use std::cell::Cell;
use std::time::Duration;

use corogate_loom::thread;
pub use corogate_loom::thread::{Thread, current};

/// The search has no clock, and may end any wait at once. That would hide a lost wake, so a wait of
/// this length or more never times out.
pub const FOR_EVER: Duration = Duration::from_secs(3600);

thread_local! {
    static HAS_PARKED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn reset() {
    HAS_PARKED.set(false);
}

/// Whether a parker has parked its thread in this execution.
pub fn has_parked() -> bool {
    HAS_PARKED.get()
}

#[track_caller]
pub fn park() {
    HAS_PARKED.set(true);
    thread::park();
}

#[track_caller]
pub fn park_timeout(timeout: Duration) {
    if timeout >= FOR_EVER { park() } else { thread::park_timeout(timeout) }
}

#[track_caller]
pub fn sleep(duration: Duration) {
    if duration >= FOR_EVER {
        // No unpark ends a sleep.
        loop {
            thread::park();
        }
    }
    thread::sleep(duration);
}
