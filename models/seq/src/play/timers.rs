//! The source behind `timer`, `elapse` and `timeout`.

use std::time::Duration;

use corogate_core::{Profile, Source, TaskId, Tasks};

/// Timers on a clock that knows only "not yet" and "by now".
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timers {
    ahead: Vec<TaskId>,
    expired: Vec<TaskId>,
}

impl Timers {
    /// Sets a timer that wakes `task`.
    pub fn set(&mut self, task: TaskId) {
        self.ahead.push(task);
    }

    /// The clock passes every deadline.
    pub fn elapse(&mut self) {
        self.expired.append(&mut self.ahead);
    }
}

impl Source for Timers {
    fn drain<P: Profile>(&mut self, tasks: &mut Tasks<P>) {
        for task in self.expired.drain(..) {
            // The timer of a task that has ended is dropped.
            let _ = tasks.wake(task);
        }
    }

    fn timeout(&self) -> Option<Duration> {
        if !self.expired.is_empty() {
            return Some(Duration::ZERO);
        }
        (!self.ahead.is_empty()).then_some(Duration::from_secs(1))
    }
}
