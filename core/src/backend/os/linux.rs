//! The futex system call.

#![expect(unsafe_code, reason = "system calls")]

use core::ffi::{c_int, c_long};
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::time::Duration;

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

/// The system call, and the type of the two fields of its timeout. That is the kernel's own
/// `timespec`, whatever the C library makes of `time_t`.
#[cfg(not(target_arch = "riscv32"))]
mod abi {
    pub const FUTEX: super::c_long = libc::SYS_futex as _;
    #[cfg(target_arch = "x86_64")]
    pub type Time = i64;
    #[cfg(not(target_arch = "x86_64"))]
    pub type Time = super::c_long;
}

/// This architecture never had 32-bit times, so it has only `futex_time64`.
#[cfg(target_arch = "riscv32")]
mod abi {
    pub const FUTEX: super::c_long = 422;
    pub type Time = i64;
}

#[inline]
fn call(
    word: &AtomicU32,
    operation: c_int,
    value: u32,
    timeout: Option<&[abi::Time; 2]>,
) -> Result<(), c_int> {
    let operation = operation | libc::FUTEX_PRIVATE_FLAG;
    let timeout = timeout.map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the word is aligned and outlives the call, which only reads it, atomically. The
    // timeout is null or outlives the call too.
    let result = unsafe { libc::syscall(abi::FUTEX, word.as_ptr(), operation, value, timeout) };
    if result < 0 { Err(errno::errno().0) } else { Ok(()) }
}

#[inline]
fn wait(
    word: &AtomicU32,
    expected: u32,
    timeout: Option<&[abi::Time; 2]>,
) -> Result<(), SystemError> {
    match call(word, libc::FUTEX_WAIT, expected, timeout) {
        Ok(()) | Err(libc::EAGAIN | libc::EINTR | libc::ETIMEDOUT) => Ok(()),
        Err(code) => Err(SystemError(code)),
    }
}

impl FutexCalls<AtomicU32> for Linux {
    #[inline]
    fn wait(&self, word: &AtomicU32, expected: u32) -> Result<(), SystemError> {
        wait(word, expected, None)
    }

    fn wait_for(
        &self,
        word: &AtomicU32,
        expected: u32,
        timeout: Duration,
    ) -> Result<(), SystemError> {
        let seconds = timeout.as_secs().min(i32::MAX as u64) as abi::Time;
        wait(word, expected, Some(&[seconds, timeout.subsec_nanos() as abi::Time]))
    }

    #[inline]
    fn wake(&self, word: &AtomicU32) {
        // A wake fails only for a bad address or operation.
        let _ = keeping_errno(|| call(word, libc::FUTEX_WAKE, 1, None));
    }
}

impl Linux {
    /// Wakes every thread that is blocked on `word`, where [`FutexCalls::wake`] wakes one.
    pub fn wake_all(&self, word: &AtomicU32) {
        // As in `wake`.
        let _ = keeping_errno(|| call(word, libc::FUTEX_WAKE, i32::MAX as u32, None));
    }
}

impl Pause for Linux {
    fn pause(&self) {
        pause_thread();
    }
}
