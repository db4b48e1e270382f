//! A doorbell made of a flag and an event, such as a thread's park token or a task notification.

use core::time::Duration;

use super::{Backend, Pause, Progress, RUNG, SILENT, SystemError};
use crate::atomics::Atomic;
use crate::atomics::Ordering::AcqRel;

/// The system calls of an event that one thread waits for.
///
/// A *sticky* event keeps a signal until the next `wait`. An *edge* event keeps only a signal that
/// comes after `listen`. An event that keeps none cannot make a doorbell.
pub trait EventCalls: Pause {
    /// From now on a signal ends the next `wait`. A sticky event has nothing to do.
    fn listen(&self) {}

    /// Blocks until a signal. It may return without one.
    fn wait(&self);

    /// As `wait`, for at most `timeout`. The default only pauses.
    fn wait_for(&self, timeout: Duration) {
        let _ = timeout;
        self.pause();
    }

    /// Signals the event, without blocking.
    fn signal(&self);
}

/// The flag keeps a ring until the owner listens, and the event keeps it from then on.
#[derive(Debug, Default)]
pub struct Event<W, C> {
    flag: W,
    calls: C,
}

impl<W, C> Event<W, C> {
    /// A silent doorbell. `flag` must hold zero.
    pub const fn new(flag: W, calls: C) -> Self {
        Self { flag, calls }
    }
}

impl<W: Atomic, C: EventCalls> Event<W, C> {
    #[inline]
    fn wait_in(&self, block: impl FnOnce()) -> Result<Progress, SystemError> {
        self.calls.listen();
        if self.flag.swap("event.take", SILENT, AcqRel) == SILENT {
            block();
            // Only saves a spurious wake from the next sleep. Pairs with `event.ring`.
            self.flag.swap("event.reset", SILENT, AcqRel);
        }
        Ok(Progress::Now)
    }
}

impl<W: Atomic, C: EventCalls> Backend for Event<W, C> {
    #[inline]
    fn ring(&self) {
        // Pairs with `event.take` both ways: the owner sees the flag, or this sees it listening.
        self.flag.swap("event.ring", RUNG, AcqRel);
        self.calls.signal();
    }

    #[inline]
    fn wait(&self) -> Result<Progress, SystemError> {
        self.wait_in(|| self.calls.wait())
    }

    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        self.wait_in(|| self.calls.wait_for(timeout))
    }

    fn pause(&self) -> Progress {
        self.calls.pause();
        Progress::Now
    }
}
