//! A doorbell made of a descriptor that counts writes, such as an eventfd or a pipe.

use core::time::Duration;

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

    /// As `poll`, for at most `timeout`. The default only pauses.
    fn poll_for(&self, timeout: Duration) -> Result<(), Errno> {
        let _ = timeout;
        self.pause();
        Ok(())
    }

    /// Closes it. Only a blocking [`Descriptor`] calls this, so close it on drop as well.
    fn close(&self);
}

/// The descriptor keeps the ring by staying readable.
#[derive(Debug)]
pub struct Descriptor<C> {
    calls: C,
    blocks: bool,
}

impl<C> Descriptor<C> {
    /// A doorbell that blocks the owner in `poll`. It serves one run, whose close closes it.
    pub const fn blocking(calls: C) -> Self {
        Self { calls, blocks: true }
    }

    /// A doorbell for the caller's own `epoll` or `poll` loop, level- or edge-triggered. It never
    /// blocks: continue the dispatcher when the descriptor is readable.
    ///
    /// It serves any number of runs, and stays open until it is dropped. Take it out of the loop
    /// before that.
    pub const fn hosted(calls: C) -> Self {
        Self { calls, blocks: false }
    }

    /// The descriptor.
    pub const fn calls(&self) -> &C {
        &self.calls
    }
}

impl<C: DescriptorCalls> Descriptor<C> {
    fn uninterrupted(&self, call: impl Fn(&C) -> Result<(), Errno>) -> Result<(), Errno> {
        self.calls.retry(|| match call(&self.calls) {
            Err(Errno::Interrupted) => None,
            result => Some(result),
        })
    }

    /// Takes the rings, after `poll` if this doorbell blocks.
    fn wait_in(&self, poll: impl FnOnce(&C) -> Result<(), Errno>) -> Result<Progress, SystemError> {
        let polled = if self.blocks { poll(&self.calls) } else { Ok(()) };
        match polled.and_then(|()| self.calls.read()) {
            Err(Errno::Other(code)) => Err(SystemError(code)),
            // Only an empty descriptor is sure to give an edge-triggered loop its next edge.
            Err(Errno::WouldBlock) if !self.blocks => Ok(Progress::Later),
            Ok(()) | Err(Errno::Interrupted | Errno::WouldBlock) => Ok(Progress::Now),
        }
    }
}

impl<C: DescriptorCalls> Backend for Descriptor<C> {
    fn ring(&self) {
        // A descriptor with no room is readable already, so `WouldBlock` loses nothing.
        let _ = self.uninterrupted(|calls| calls.write());
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.wait_in(|calls| calls.poll())
    }

    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        self.wait_in(|calls| calls.poll_for(timeout))
    }

    fn pause(&self) -> Progress {
        if !self.blocks {
            return Progress::Later;
        }
        self.calls.pause();
        Progress::Now
    }

    fn release(&self) {
        if self.blocks {
            return self.calls.close();
        }
        // The host still watches it, and a ring that is left would make a level-triggered loop spin.
        while self.uninterrupted(|calls| calls.read()).is_ok() {}
    }
}
