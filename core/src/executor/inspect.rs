//! Read-only views of the owner's state. None touches a shared word.

use super::{Executor, Home, Phase};
use crate::action::{Action, ActionKind, Ending};
use crate::handle::{ExecutorHandle, Frame, TaskId, WaitHandle};
use crate::source::Source;

impl<H: Home, S: Source> Executor<H, S> {
    /// Where the executor is in its life.
    #[inline]
    pub fn phase(&self) -> Phase {
        self.owned.control.phase
    }

    /// The gate, from the bind until the confirm.
    #[inline]
    pub fn bound_to(&self) -> Option<ExecutorHandle> {
        let gate = self.owned.control.gate;
        (gate.slot != 0).then_some(gate)
    }

    /// Whether a stop has come: from the owner, or from a producer before the last poll. The
    /// executor no longer sleeps, and its driver should [`begin_teardown`](Self::begin_teardown).
    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.owned.control.is_stopping
    }

    /// See [`set_keep_alive`](Self::set_keep_alive).
    #[inline]
    pub fn keeps_alive(&self) -> bool {
        self.owned.control.keeps_alive
    }

    /// The action that waits for its answer.
    #[inline]
    pub fn pending_action(&self) -> Option<Action> {
        self.pending_kind().map(|kind| self.action(kind))
    }

    #[inline(always)]
    pub(crate) fn pending_kind(&self) -> Option<ActionKind> {
        self.owned.control.pending
    }

    /// Whether a resume is pending for a task that was cancelled since.
    #[inline(always)]
    pub(crate) fn is_resume_cancelled(&self) -> bool {
        self.pending_kind() == Some(ActionKind::Resume)
            && self.owned.control.ending == Ending::Cancel
    }

    /// The task of the pending action, which must exist.
    #[inline(always)]
    pub(crate) fn running_task(&self) -> TaskId {
        self.owned.tasks.id(self.owned.control.running)
    }

    /// The frame of the pending action, which must exist.
    #[inline(always)]
    pub(crate) fn running_frame(&self) -> Frame {
        self.owned.tasks.pool.at(self.owned.control.running).frame
    }

    #[inline(always)]
    pub(super) fn action(&self, kind: ActionKind) -> Action {
        Action { id: self.actions, kind, task: self.running_task(), frame: self.running_frame() }
    }

    /// How many tasks have not ended.
    #[inline]
    pub fn task_count(&self) -> usize {
        self.owned.tasks.pool.len() as usize
    }

    /// How many tasks its table has slots for.
    #[inline]
    pub fn task_capacity(&self) -> usize {
        self.owned.tasks.pool.capacity()
    }

    /// How many tasks are parked or suspended.
    #[inline]
    pub fn parked_count(&self) -> usize {
        self.owned.tasks.parked as usize
    }

    /// The tasks that have not ended, oldest first.
    pub fn tasks(&self) -> impl Iterator<Item = TaskId> {
        self.owned.tasks.pool.live_slots().map(|slot| self.owned.tasks.id(slot))
    }

    /// The ready tasks, in the order in which they will run.
    pub fn ready_tasks(&self) -> impl Iterator<Item = TaskId> {
        self.owned.tasks.ready_slots().map(|slot| self.owned.tasks.id(slot))
    }

    /// A task's frames, deepest first. None if it has ended.
    pub fn frames(&self, task: TaskId) -> impl Iterator<Item = Frame> {
        self.owned.tasks.find(task).into_iter().flat_map(|slot| self.owned.tasks.frames(slot))
    }

    /// How many wait slots are in use, those of abandoned waits included.
    pub fn wait_count(&self) -> usize {
        self.owned.waits.len() as usize
    }

    /// The waits that are neither retired nor abandoned, oldest first.
    pub fn waits(&self) -> impl Iterator<Item = WaitHandle> {
        self.owned.waits.handles()
    }
}
