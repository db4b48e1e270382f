//! Decides who closes a descriptor that other threads may be using.

use crate::atomics::Atomic;
use crate::atomics::Ordering::{AcqRel, Acquire, Relaxed};

/// The close has been asked for.
const CLOSING: u64 = 1;
const USER: u64 = 2;

/// Puts off a close until the calls in progress have ended, without blocking anybody.
///
/// Once [`close`](Self::close) was called, exactly one `close` or [`leave`](Self::leave) answers
/// `true`. Its caller closes the resource, and sees all that the others did.
#[derive(Debug, Default)]
pub struct CloseGuard<W>(W);

impl<W: Atomic> CloseGuard<W> {
    /// The guard of an open resource. `users` must hold zero.
    pub const fn new(users: W) -> Self {
        Self(users)
    }

    /// Whether a call may begin. If so, `leave` must follow it.
    #[must_use]
    pub fn enter(&self) -> bool {
        let enter = |users| (users & CLOSING == 0).then_some(users + USER);
        // Acquire keeps the call after the entry.
        self.0.update("guard.enter", Acquire, Relaxed, enter).is_ok()
    }

    /// Ends a call, and returns whether the caller must close the resource.
    #[must_use]
    pub fn leave(&self) -> bool {
        // Pairs with itself and with `close`: every call ends before the resource does.
        self.0.fetch_sub("guard.leave", USER, AcqRel) == USER | CLOSING
    }

    /// Turns later calls away, and returns whether the caller must close the resource.
    #[must_use]
    pub fn close(&self) -> bool {
        // Pairs with `leave`, in both directions.
        self.0.fetch_or("guard.close", CLOSING, AcqRel) == 0
    }

    /// Whether `close` has not been called.
    pub fn is_open(&self) -> bool {
        self.0.load("guard.is-open", Relaxed) & CLOSING == 0
    }
}
