//! The system calls of an eventfd and of a pipe.

#![expect(unsafe_code, reason = "system calls")]

use core::sync::atomic::AtomicU32;
use core::time::Duration;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};

use super::{keeping_errno, pause_thread};
use crate::backend::{CloseGuard, DescriptorCalls, Errno, Pause};

/// An eventfd or a pipe, for a [`Descriptor`](crate::backend::Descriptor) backend.
///
/// A hosted one keeps its number until it is dropped. The dispatcher closes a blocking one after the
/// join. Should other code ring it later, or at that moment, the write fails or the close waits for
/// it: a number that was closed is never used.
///
/// After a `fork`, both processes share it until the child calls `exec` or exits. The child must
/// not ring it or wait on it. The parent must take it out of `epoll` before dropping it, because
/// `epoll` forgets a descriptor only when its last copy is closed.
///
/// ```
/// use corogate_core::backend::{Descriptor, os::Fd};
/// use std::os::fd::AsRawFd;
///
/// let backend = Descriptor::hosted(Fd::pipe()?);
/// let readable_after_a_ring = backend.calls().as_raw_fd();
/// # assert!(readable_after_a_ring >= 0);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Fd {
    reader: RawFd,
    writer: RawFd,
    guard: CloseGuard<AtomicU32>,
}

impl Fd {
    /// A non-blocking eventfd that is closed on exec.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn eventfd() -> io::Result<Self> {
        // SAFETY: it takes no pointer.
        match unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) } {
            -1 => Err(io::Error::last_os_error()),
            counter => Ok(Self::owning(counter, counter)),
        }
    }

    /// A non-blocking pipe that is closed on exec.
    pub fn pipe() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        for end in [reader.as_raw_fd(), writer.as_raw_fd()] {
            // SAFETY: it takes no pointer, and the descriptor is ours.
            if unsafe { libc::fcntl(end, libc::F_SETFL, libc::O_NONBLOCK) } == -1 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Self::owning(reader.into_raw_fd(), writer.into_raw_fd()))
    }

    fn owning(reader: RawFd, writer: RawFd) -> Self {
        Self { reader, writer, guard: CloseGuard::new(AtomicU32::new(0)) }
    }

    /// Makes a system call while the descriptors are sure to be open.
    fn while_open(&self, call: impl FnOnce() -> isize) -> Result<(), Errno> {
        if !self.guard.enter() {
            return Err(Errno::Other(libc::EBADF));
        }
        let result = match (call(), errno::errno().0) {
            (0.., _) => Ok(()),
            (_, libc::EINTR) => Err(Errno::Interrupted),
            (_, libc::EAGAIN) => Err(Errno::WouldBlock),
            (_, code) => Err(Errno::Other(code)),
        };
        if self.guard.leave() {
            self.close_now();
        }
        result
    }

    fn poll_millis(&self, timeout: libc::c_int) -> Result<(), Errno> {
        let mut wanted = libc::pollfd { fd: self.reader, events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one entry.
        self.while_open(|| unsafe { libc::poll(&raw mut wanted, 1, timeout) } as isize)
    }

    fn close_now(&self) {
        let writer = (self.writer != self.reader).then_some(self.writer);
        for descriptor in writer.into_iter().chain([self.reader]) {
            // SAFETY: it is ours, nobody uses it, and `guard` lets only one caller get here. It is
            // gone even after EINTR, so a second try could close somebody else's.
            unsafe { libc::close(descriptor) };
        }
    }
}

impl DescriptorCalls for Fd {
    fn write(&self) -> Result<(), Errno> {
        // An eventfd wants eight bytes. A pipe takes so few whole or not at all.
        let one = 1_u64.to_ne_bytes();
        // SAFETY: the buffer has that length.
        let write = || unsafe { libc::write(self.writer, one.as_ptr().cast(), one.len()) };
        keeping_errno(|| self.while_open(write))
    }

    fn read(&self) -> Result<(), Errno> {
        let mut rings = [0_u8; 256];
        // SAFETY: the buffer has that length.
        self.while_open(|| unsafe {
            libc::read(self.reader, rings.as_mut_ptr().cast(), rings.len())
        })
    }

    fn poll(&self) -> Result<(), Errno> {
        self.poll_millis(-1)
    }

    fn poll_for(&self, timeout: Duration) -> Result<(), Errno> {
        // Rounds up, or the owner would spin through the last millisecond.
        let millis = timeout.as_nanos().div_ceil(1_000_000);
        self.poll_millis(millis.try_into().unwrap_or(libc::c_int::MAX))
    }

    fn close(&self) {
        if self.guard.close() {
            self.close_now();
        }
    }
}

impl Pause for Fd {
    fn pause(&self) {
        pause_thread();
    }
}

/// The descriptor that a ring makes readable, or -1 once it is closed.
impl AsRawFd for Fd {
    fn as_raw_fd(&self) -> RawFd {
        if self.guard.is_open() { self.reader } else { -1 }
    }
}

impl Drop for Fd {
    fn drop(&mut self) {
        self.close();
    }
}
