//! A source with deadlines. Its clock knows only "not yet" and "by now".

use crate::{Refusal, Spec, TaskId, require};

/// How long a sleep may last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timeout {
    /// Until a ring: no timer is set.
    Never,
    /// Until a deadline that is still ahead.
    Later,
    /// Not at all: a deadline has passed, and no poll has seen that.
    Now,
}

impl Spec {
    /// Sets a timer that wakes `task`.
    pub fn set_timer(&mut self, task: TaskId) -> Result<(), Refusal> {
        require(self.tasks.contains_key(&task), "the task has ended")?;
        self.timers.push(task);
        Ok(())
    }

    /// The clock passes every deadline. Nothing rings, and the next poll wakes the tasks.
    pub fn elapse(&mut self) {
        self.expired.append(&mut self.timers);
    }

    /// How long a sleep may last.
    pub fn timeout(&self) -> Timeout {
        match (self.expired.is_empty(), self.timers.is_empty()) {
            (false, _) => Timeout::Now,
            (true, false) => Timeout::Later,
            (true, true) => Timeout::Never,
        }
    }

    pub(crate) fn drain_timers(&mut self) {
        for task in std::mem::take(&mut self.expired) {
            // The timer of a task that has ended is dropped.
            let _ = self.wake_task(task);
        }
    }
}
