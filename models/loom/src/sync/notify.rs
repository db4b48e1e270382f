use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::token::Token;
use crate::rt::{self, Content};

/// Lets one thread sleep until another notifies it. One of its waits may return for no reason.
#[derive(Debug)]
pub struct Notify {
    token: Token,
    was_spurious: AtomicBool,
}

impl Notify {
    /// One that has not been notified.
    #[track_caller]
    pub fn new() -> Self {
        let token = Token(rt::create(Content::Primitive("Notify"), 0));
        Self { token, was_spurious: AtomicBool::new(false) }
    }

    /// Ends the current or the next wait.
    #[track_caller]
    pub fn notify(&self) {
        self.token.set("wakes the waiter");
    }

    /// Waits for a notification.
    #[track_caller]
    pub fn wait(&self) {
        if !self.was_spurious.load(Relaxed) && rt::choose(2) == 1 {
            self.was_spurious.store(true, Relaxed);
            rt::note("wakes for no reason");
            return rt::yield_now();
        }
        self.token.take("is woken");
    }
}

impl Default for Notify {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}
