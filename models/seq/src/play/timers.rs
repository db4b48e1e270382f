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

/// A source that may have [`Timers`]. Without them, `timer` and `elapse` are refused.
pub trait MayHaveTimers: Source {
    /// Its timers.
    fn timers(&mut self) -> Option<&mut Timers>;
}

impl MayHaveTimers for () {
    fn timers(&mut self) -> Option<&mut Timers> {
        None
    }
}

impl MayHaveTimers for Timers {
    fn timers(&mut self) -> Option<&mut Timers> {
        Some(self)
    }
}
