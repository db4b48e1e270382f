//! A doorbell made of a descriptor that counts writes, such as an eventfd or a pipe.

use super::{Backend, Pause, Progress, SystemError};

/// Why a call on a descriptor failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Errno {
    /// `EINTR`: a signal came first, and nothing was read or written.
    Interrupted,
    /// `EAGAIN`: there is nothing to read, or no room to write.
    WouldBlock,
    /// Any other code.
    Other(i32),
}

/// The system calls of a non-blocking descriptor.
pub trait DescriptorCalls: Pause {
    /// Makes it readable, by adding one to the counter or one byte to the pipe.
    fn write(&self) -> Result<(), Errno>;

    /// Takes some or all of what was written.
    fn read(&self) -> Result<(), Errno>;

    /// Blocks until it is readable. It may return earlier.
    fn poll(&self) -> Result<(), Errno>;

    /// Closes it.
    fn close(&self);
}

/// The descriptor keeps the ring by staying readable. It serves one close, which closes it.
#[derive(Debug)]
pub struct Descriptor<C> {
    calls: C,
    blocks: bool,
}

impl<C> Descriptor<C> {
    /// A doorbell that blocks the owner in `poll`.
    pub const fn blocking(calls: C) -> Self {
        Self { calls, blocks: true }
    }

    /// A doorbell for the caller's own `epoll` or `poll` loop, level- or edge-triggered. It never
    /// blocks: continue the dispatcher when the descriptor is readable.
    pub const fn hosted(calls: C) -> Self {
        Self { calls, blocks: false }
    }

    /// The descriptor.
    pub const fn calls(&self) -> &C {
        &self.calls
    }
}

impl<C: DescriptorCalls> Backend for Descriptor<C> {
    fn ring(&self) {
        // A descriptor with no room is readable already, so `WouldBlock` loses nothing.
        while self.calls.write() == Err(Errno::Interrupted) {}
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        let polled = if self.blocks { self.calls.poll() } else { Ok(()) };
        match polled.and_then(|()| self.calls.read()) {
            Err(Errno::Other(code)) => Err(SystemError(code)),
            // Only an empty descriptor is sure to give an edge-triggered loop its next edge.
            Err(Errno::WouldBlock) if !self.blocks => Ok(Progress::Later),
            Ok(()) | Err(Errno::Interrupted | Errno::WouldBlock) => Ok(Progress::Now),
        }
    }

    fn pause(&self) -> Progress {
        if !self.blocks {
            return Progress::Later;
        }
        self.calls.pause();
        Progress::Now
    }

    fn release(&self) {
        self.calls.close();
    }
}
