//! The backends of hosted systems, each a generic backend with the real system calls.
//!
//! | backend | needs | ring is safe in a signal handler | serves |
//! |---|---|---|---|
//! | [`parker`] | feature `std` | no | any number of closes |
//! | `futex` | feature `unix`, Linux | yes | any number of closes |
//! | `Fd::eventfd` | feature `unix`, Linux | yes | one close if blocking, any number if hosted |
//! | `Fd::pipe` | feature `unix` | yes | the same |

#[cfg(all(feature = "unix", unix))]
mod fd;
#[cfg(all(feature = "unix", any(target_os = "linux", target_os = "android")))]
mod linux;
mod park;

use core::cell::Cell;
use core::sync::atomic::AtomicU32;
use core::time::Duration;
use std::sync::OnceLock;
use std::thread;

use super::Event;

#[cfg(all(feature = "unix", unix))]
pub use fd::Fd;
#[cfg(all(feature = "unix", any(target_os = "linux", target_os = "android")))]
pub use linux::{Linux, LinuxFutex, futex};
pub use park::Park;

/// The portable backend; see [`parker`].
pub type Parker = Event<AtomicU32, Park>;

/// A backend that parks the owner's thread.
///
/// It belongs to the first thread that sleeps on it. Any other owner works too, but looks for a
/// ring once a millisecond.
pub const fn parker() -> Parker {
    Event::new(AtomicU32::new(0), Park(OnceLock::new()))
}

/// A yield is quick, but only a sleep lets a producer of lower priority run.
pub(crate) fn pause_thread() {
    std::thread_local!(static PAUSES: Cell<u8> = const { Cell::new(0) });
    PAUSES.set((PAUSES.get() + 1) % 16);
    match PAUSES.get() {
        0 => thread::sleep(Duration::from_micros(50)),
        _ => thread::yield_now(),
    }
}

/// Runs `calls` and puts `errno` back, as a signal handler must.
#[cfg(all(feature = "unix", unix))]
fn keeping_errno<T>(calls: impl FnOnce() -> T) -> T {
    let interrupted = errno::errno();
    let result = calls();
    errno::set_errno(interrupted);
    result
}
