//! Tasks, the queues that they stand in, and repeatable wakes.

use crate::{Frame, Handle, Phase, Post, Refusal, Spec, TaskId, require};

/// Where a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskState {
    /// In the ready queue.
    Ready,
    /// The outstanding action is for its deepest frame.
    Running,
    /// Parked on this wait.
    Parked(Handle),
    /// Parked until a wake.
    Suspended,
    /// It suspended while it had a wake token, so the next poll readies it.
    Woken,
}

/// A chain of frames.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    /// Where it stands.
    pub state: TaskState,
    /// The root comes first and the deepest frame last.
    pub frames: Vec<Frame>,
    /// A wake came while it was not suspended.
    pub token: bool,
    /// The value that it panicked with.
    pub panic: Option<u64>,
    /// None of its frames gets a new resume.
    pub cancelled: bool,
    slot: u32,
}

impl Spec {
    /// Appends a new task to the ready queue.
    pub fn spawn(&mut self, root: Frame) -> Result<TaskId, Refusal> {
        self.require_new_work()?;
        let id = TaskId(self.tasks_spawned + 1);
        let slot = self.task_slots.occupy(id)?;
        self.tasks_spawned += 1;
        let (state, frames) = (TaskState::Ready, vec![root]);
        let task = Task { state, frames, token: false, panic: None, cancelled: false, slot };
        self.tasks.insert(id, task);
        self.ready.push_back(id);
        Ok(id)
    }

    /// A task, until it ends.
    pub fn task(&self, task: TaskId) -> Option<&Task> {
        self.tasks.get(&task)
    }

    /// The tasks that have not ended, oldest first.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = (TaskId, &Task)> {
        self.tasks.iter().map(|(id, task)| (*id, task))
    }

    /// The ready queue, from its front.
    pub fn ready(&self) -> impl ExactSizeIterator<Item = TaskId> {
        self.ready.iter().copied()
    }

    /// How many tasks are neither ready nor running.
    pub fn parked_count(&self) -> usize {
        self.tasks.len() - self.ready.len() - usize::from(self.action.is_some())
    }

    /// The handle through which producers wake a task. It stays the same until the next close.
    pub fn wake_handle(&mut self, task: TaskId) -> Result<Handle, Refusal> {
        require(matches!(self.phase, Phase::Awake | Phase::Asleep), "not bound, or closing")?;
        let slot = self.task(task).ok_or(Refusal("the task has ended"))?.slot;
        if !self.wakeable.contains(&slot) {
            self.task_slots.renew(slot)?;
            self.wakeable.insert(slot);
        }
        Ok(self.task_slots.handle(slot))
    }

    /// Producer: queues a wake for the next poll.
    pub fn post_wake(&mut self, handle: Handle) -> Post {
        let heard = self.claim_wake(handle);
        if heard == Post::Posted {
            self.publish_wake(handle);
        }
        heard
    }

    /// Producer: the first part of a wake, which decides its result.
    pub fn claim_wake(&mut self, handle: Handle) -> Post {
        let slot = handle.unpack().0;
        match self.task_slots.get_mut(handle) {
            Err(miss) => miss.into(),
            Ok(_) if !self.wakeable.contains(&slot) => Post::Closed,
            Ok(_) if self.wakes.contains_key(&slot) => Post::Duplicate,
            Ok(task) => {
                self.wakes.insert(slot, *task);
                // If a wake of the slot's last task is still on its way, this one travels with it.
                if self.claimed.insert(slot) {
                    self.unpublished.insert(handle);
                    self.claims += 1;
                }
                Post::Posted
            }
        }
    }

    /// Producer: shows a wake whose claim has won to the next poll.
    pub fn publish_wake(&mut self, handle: Handle) {
        if self.unpublished.remove(&handle) {
            self.claims -= 1;
            self.woken.push_back(handle.unpack().0);
        }
    }

    /// Readies a suspended task at once. Any other task gets a token for its next suspend.
    pub fn wake_task(&mut self, task: TaskId) -> Result<(), Refusal> {
        let entry = self.tasks.get_mut(&task).ok_or(Refusal("the task has ended"))?;
        match entry.state {
            TaskState::Suspended => self.make_ready(task),
            _ => entry.token = true,
        }
        Ok(())
    }

    /// Has a task's next turn destroy its frames. A wait that it is parked on stays as it is.
    pub fn cancel(&mut self, task: TaskId) -> Result<(), Refusal> {
        let entry = self.tasks.get_mut(&task).ok_or(Refusal("the task has ended"))?;
        entry.cancelled = true;
        match entry.state {
            TaskState::Suspended => self.make_ready(task),
            TaskState::Parked(wait) if self.waits.live(wait).outcome().is_none() => {
                self.waits.live(wait).parked = None;
                entry.state = TaskState::Ready;
                self.ready.push_back(task);
            }
            // It has its turn, or will get one.
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn drain_wakes(&mut self) {
        for slot in self.take_wakes() {
            self.rearm(slot);
        }
    }

    /// Gives the slots of the published wakes, newest first. Each must be rearmed.
    pub(crate) fn take_wakes(&mut self) -> Vec<u32> {
        self.rearming.0 = self.woken.len();
        self.woken.drain(..).rev().collect()
    }

    /// Lets the slot's next wake in. After the last slot, wakes the tasks, oldest wake first.
    pub(crate) fn rearm(&mut self, slot: u32) {
        self.claimed.remove(&slot);
        self.rearming.0 -= 1;
        self.rearming.1.extend(self.wakes.remove(&slot));
        while self.rearming.0 == 0
            && let Some(task) = self.rearming.1.pop()
        {
            self.wake_task(task).expect("a task's end drops its wake");
        }
    }

    pub(crate) fn drain_due(&mut self) {
        while let Some(task) = self.due.pop_front() {
            self.make_ready(task);
        }
    }

    /// Sends a task to the back of the queue. That consumes the wait that it was parked on.
    pub(crate) fn make_ready(&mut self, task: TaskId) {
        if let TaskState::Parked(wait) = self.live_task(task).state {
            let wait = self.waits.live(wait);
            (wait.parked, wait.consumed) = (None, true);
        }
        self.suspended.remove(&task);
        self.live_task(task).state = TaskState::Ready;
        self.ready.push_back(task);
    }

    /// Forgets a task, and a wake that is on its way to it.
    pub(crate) fn remove_task(&mut self, task: TaskId) {
        let slot = self.live_task(task).slot;
        self.tasks.remove(&task);
        self.wakeable.remove(&slot);
        self.wakes.remove(&slot);
        self.task_slots.vacate(slot);
    }

    pub(crate) fn live_task(&mut self, task: TaskId) -> &mut Task {
        self.tasks.get_mut(&task).expect("the task has not ended")
    }
}
