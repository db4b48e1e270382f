//! A thread's park token.

use core::time::Duration;

use crate::backend::{EventCalls, Pause};
use crate::sys::{self, OnceLock, thread};

/// How long an owner that cannot be unparked sleeps before it looks for a ring.
const NAP: Duration = Duration::from_millis(1);

/// `std::thread::park` as an event.
#[derive(Debug, Default)]
pub struct Park(pub(super) OnceLock<thread::Thread>);

impl Park {
    fn is_callers(&self) -> bool {
        self.0.get().is_some_and(|owner| owner.id() == thread::current().id())
    }
}

impl EventCalls for Park {
    fn listen(&self) {
        self.0.get_or_init(thread::current);
    }

    fn wait(&self) {
        if self.is_callers() { thread::park() } else { thread::sleep(NAP) }
    }

    fn wait_for(&self, timeout: Duration) {
        if self.is_callers() {
            thread::park_timeout(timeout);
        } else {
            thread::sleep(timeout.min(NAP));
        }
    }

    fn signal(&self) {
        if let Some(owner) = self.0.get() {
            owner.unpark();
        }
    }
}

impl Pause for Park {
    fn pause(&self) {
        sys::pause_thread();
    }
}
