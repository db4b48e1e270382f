//! The doorbell of a bare processor whose producers are its own interrupt handlers.

use core::time::Duration;

use super::{Backend, Pause, Progress, RUNG, SILENT, SystemError};
use crate::atomics::Atomic;
use crate::atomics::Ordering::{Acquire, Release};

/// The instructions that put one processor to sleep. Each is also a compiler barrier.
pub trait InterruptCalls: Pause {
    /// Holds interrupts pending instead of running their handlers.
    fn mask(&self);

    /// Sleeps until an interrupt is pending, although it is masked. It may return earlier.
    fn wait_for_interrupt(&self);

    /// Has a timer raise an interrupt after at most `timeout`, and returns whether it will. It is
    /// called with interrupts masked. The default has no timer, so the owner polls instead.
    fn set_alarm(&self, timeout: Duration) -> bool {
        let _ = timeout;
        false
    }

    /// Runs the pending handlers, and lets later ones run.
    fn unmask(&self);
}

/// Looks at the flag with interrupts masked, so no handler can ring between the look and the sleep.
///
/// The owner must run with interrupts unmasked. A producer on another processor cannot wake it.
#[derive(Debug, Default)]
pub struct Wfi<W, C> {
    flag: W,
    calls: C,
}

impl<W, C> Wfi<W, C> {
    /// A silent doorbell. `flag` must hold zero.
    pub const fn new(flag: W, calls: C) -> Self {
        Self { flag, calls }
    }
}

impl<W: Atomic, C: InterruptCalls> Wfi<W, C> {
    fn wait_if(&self, may_sleep: impl FnOnce() -> bool) -> Result<Progress, SystemError> {
        self.calls.mask();
        // Acquire pairs with `wfi.ring`.
        if self.flag.load("wfi.check", Acquire) == SILENT && may_sleep() {
            self.calls.wait_for_interrupt();
        }
        self.calls.unmask();
        self.flag.swap("wfi.reset", SILENT, Acquire);
        Ok(Progress::Now)
    }
}

impl<W: Atomic, C: InterruptCalls> Backend for Wfi<W, C> {
    #[inline]
    fn ring(&self) {
        // Release pairs with `wfi.reset`: an owner that wipes this ring sees its request.
        self.flag.swap("wfi.ring", RUNG, Release);
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        self.wait_if(|| true)
    }

    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        // Under the mask, an alarm that goes off at once stays pending and ends the sleep.
        self.wait_if(|| self.calls.set_alarm(timeout))
    }

    fn pause(&self) -> Progress {
        self.calls.pause();
        Progress::Now
    }
}
