//! The futex system call.

#![expect(unsafe_code, reason = "system calls")]

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::AtomicU32;

use super::{keeping_errno, pause_thread};
use crate::backend::{Futex, FutexCalls, Pause, SystemError};

/// The Linux futex backend; see [`futex`].
pub type LinuxFutex = Futex<AtomicU32, Linux>;

/// A backend that sleeps on a process-private futex. It can be a `static`.
pub const fn futex() -> LinuxFutex {
    Futex::new(AtomicU32::new(0), Linux)
}

/// The futex calls of Linux.
#[derive(Clone, Copy, Debug, Default)]
pub struct Linux;

#[inline]
fn call(word: &AtomicU32, operation: c_int, value: u32) -> Result<(), c_int> {
    let (operation, forever) =
        (operation | libc::FUTEX_PRIVATE_FLAG, ptr::null::<libc::timespec>());
    // SAFETY: the word is aligned and outlives the call, which only reads it, atomically.
    let result =
        unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, forever) };
    if result < 0 { Err(errno::errno().0) } else { Ok(()) }
}

impl FutexCalls<AtomicU32> for Linux {
    #[inline]
    fn wait(&self, word: &AtomicU32, expected: u32) -> Result<(), SystemError> {
        match call(word, libc::FUTEX_WAIT, expected) {
            Ok(()) | Err(libc::EAGAIN | libc::EINTR) => Ok(()),
            Err(code) => Err(SystemError(code)),
        }
    }

    #[inline]
    fn wake(&self, word: &AtomicU32) {
        // A wake fails only for a bad address or operation.
        let _ = keeping_errno(|| call(word, libc::FUTEX_WAKE, 1));
    }
}

impl Pause for Linux {
    fn pause(&self) {
        pause_thread();
    }
}
