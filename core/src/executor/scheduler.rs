//! Tasks and their actions.
//!
//! ```text
//! next -> check-resume -> resume -> yield | park | check-resume (child) | check-destroy
//! check-destroy -> destroy -> check-resume (parent) | panic-destroy (parent) | end
//! next_cancel, or any turn of a cancelled task -> cancel-destroy (each frame) -> end
//! ```

use super::{Executor, Home, Phase};
use crate::action::{Action, ActionKind, End, Ending, Resumed, Step};
use crate::error::{Call, Cause, Error};
use crate::handle::{Frame, TaskId, WakeHandle};
use crate::source::Source;
use crate::tasks::{State, Task};

/// What a resume's answer led to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Suspension {
    /// The task needs this action next.
    Act(ActionKind),
    Yielded,
    Parked,
}

impl<H: Home, S: Source> Executor<H, S> {
    /// Appends a new task to the ready queue.
    #[inline(always)]
    pub fn spawn(&mut self, root: Frame) -> Result<TaskId, Error> {
        self.expect_not_closing(Call::Spawn)?;
        self.owned.tasks.add(root).map_err(|cause| Call::Spawn.refuse(cause))
    }

    /// The handle by which producers wake `task` through [`Inbox::wake`](crate::Inbox::wake). It
    /// lasts until the task ends or the executor closes.
    #[inline(always)]
    pub fn wake_handle(&mut self, task: TaskId) -> Result<WakeHandle, Error> {
        let refuse = |cause| Call::WakeHandle.refuse(cause);
        let owned = &mut self.owned;
        if !matches!(owned.control.phase, Phase::Running | Phase::Asleep) {
            return Err(refuse(Cause::Phase(owned.control.phase)));
        }
        let slot = owned.tasks.find(task).map_err(refuse)?;
        owned.control.wakes.handle(self.home.inbox(), &mut owned.tasks, slot).map_err(refuse)
    }

    /// Wakes a task from the owner's side, with no atomic operation; see [`Tasks::wake`](crate::Tasks::wake).
    #[inline(always)]
    pub fn wake_task(&mut self, task: TaskId) -> Result<(), Error> {
        self.owned.tasks.wake(task)
    }

    /// Has `task` end as [`Ending::Cancel`]: its next turn destroys its frames, deepest first. A wait
    /// that it is parked on stays as it is, for the frame to [abandon](Self::wait_abandon).
    ///
    /// If its turn has begun, that turn destroys them, once the pending resume is answered. A task
    /// that panics or whose root returns there still ends in that way.
    pub fn cancel(&mut self, task: TaskId) -> Result<(), Error> {
        let owned = &mut self.owned;
        let slot = owned.tasks.find(task).map_err(|cause| Call::Cancel.refuse(cause))?;
        if slot == owned.control.running {
            if owned.control.ending == Ending::Complete {
                owned.control.ending = Ending::Cancel;
            }
            return Ok(());
        }
        let task = owned.tasks.pool.at_mut(slot);
        task.cancelled = true;
        match (task.state, task.wait) {
            (State::Suspended, _) => owned.tasks.unpark(slot),
            (_, 0) => {}
            (_, wait) => owned.waits.evict(&mut owned.tasks, wait),
        }
        Ok(())
    }

    /// Polls, then starts the first ready task with a check-resume, or with a cancel-destroy if it is
    /// cancelled. `None` if no task is ready.
    #[inline]
    pub fn next_action(&mut self) -> Result<Option<Action>, Error> {
        self.expect_between_actions()?;
        self.poll_once();
        Ok(self.commit_next().map(|(kind, _)| self.action(kind)))
    }

    /// Answers a check-resume or check-destroy with the frame's done flag.
    #[inline]
    pub fn checked(&mut self, action: Action, done: bool) -> Result<Action, Error> {
        self.expect_pending(Call::Checked, action)?;
        let kind = self.commit_check(action.kind, done)?;
        Ok(Action { id: self.actions, kind, ..action })
    }

    /// Answers a resume with why the frame suspended.
    #[inline]
    pub fn resumed(&mut self, action: Action, why: Resumed) -> Result<Step, Error> {
        self.expect_pending(Call::Resumed, action)?;
        if action.kind != ActionKind::Resume {
            return Err(Call::Resumed.refuse(Cause::ActionPending(action.kind)));
        }
        Ok(match self.commit_resume(&why)? {
            Suspension::Act(kind) => Step::Act(self.action(kind)),
            Suspension::Yielded => Step::Yielded(action.task),
            Suspension::Parked => Step::Parked(action.task),
        })
    }

    /// Answers a destroy, panic-destroy or cancel-destroy.
    #[inline]
    pub fn destroyed(&mut self, action: Action) -> Result<Step, Error> {
        use ActionKind::{CancelDestroy, Destroy, PanicDestroy};
        self.expect_pending(Call::Destroyed, action)?;
        if !matches!(action.kind, Destroy | PanicDestroy | CancelDestroy) {
            return Err(Call::Destroyed.refuse(Cause::ActionPending(action.kind)));
        }
        Ok(self.commit_destroy())
    }

    /// Starts cancelling the tasks that a confirmed close left behind.
    pub fn begin_shutdown(&mut self) -> Result<(), Error> {
        self.expect_phase(Call::BeginShutdown, Phase::Closed)?;
        self.owned.control.phase = Phase::ShuttingDown;
        Ok(())
    }

    /// The cancel-destroy of the first ready task's deepest frame. `None` if no task is left.
    pub fn next_cancel(&mut self) -> Result<Option<Action>, Error> {
        self.expect_phase(Call::NextCancel, Phase::ShuttingDown)?;
        let Some((slot, _)) = self.owned.tasks.start_first() else { return Ok(None) };
        self.owned.control.running = slot;
        self.begin_cancel();
        Ok(self.pending_action())
    }

    /// Ends a shutdown that has no task left.
    pub fn finish_shutdown(&mut self) -> Result<(), Error> {
        self.expect_phase(Call::FinishShutdown, Phase::ShuttingDown)?;
        if self.owned.tasks.pool.len() != 0 {
            return Err(Call::FinishShutdown.refuse(Cause::TasksLeft));
        }
        self.owned.control.phase = Phase::Unbound;
        Ok(())
    }

    #[inline(always)]
    fn expect_pending(&self, call: Call, action: Action) -> Result<(), Error> {
        match self.pending_action() {
            Some(pending) if pending == action => Ok(()),
            Some(_) => Err(call.refuse(Cause::StaleAction)),
            None => Err(call.refuse(Cause::NoAction)),
        }
    }
}

/// The transitions, for a caller who knows which action is pending. The public calls check that
/// first; the dispatcher has just read it.
impl<H: Home, S: Source> Executor<H, S> {
    #[inline(always)]
    pub(crate) fn expect_between_actions(&self) -> Result<(), Error> {
        self.expect_phase(Call::Next, Phase::Running)
    }

    /// Starts the first ready task, after a poll, and returns what to do with which frame.
    #[inline(always)]
    pub(crate) fn commit_next(&mut self) -> Option<(ActionKind, Frame)> {
        let (slot, &mut Task { frame, cancelled, .. }) = self.owned.tasks.start_first()?;
        self.owned.control.running = slot;
        let kind =
            if cancelled { self.begin_cancel() } else { self.issue(ActionKind::CheckResume) };
        Some((kind, frame))
    }

    /// A yield, a quiet poll and the next check-resume in one. Returns that check's frame, or does
    /// nothing if the poll would not be quiet or either task is cancelled.
    #[inline(always)]
    pub(crate) fn commit_quiet_yield(&mut self) -> Option<Frame> {
        if self.owned.control.ending == Ending::Cancel || !self.is_quiet() {
            return None;
        }
        let (slot, frame) = self.owned.tasks.rotate(self.owned.control.running)?;
        self.owned.control.running = slot;
        // Whatever this readies comes behind both tasks, as it would before the rotation.
        self.source.drain(&mut self.owned.tasks);
        self.issue(ActionKind::CheckResume);
        Some(frame)
    }

    #[inline(always)]
    pub(crate) fn commit_check(
        &mut self,
        kind: ActionKind,
        done: bool,
    ) -> Result<ActionKind, Error> {
        match (kind, done) {
            (ActionKind::CheckResume, false) if self.owned.control.ending == Ending::Cancel => {
                Ok(self.begin_cancel())
            }
            (ActionKind::CheckResume, false) => Ok(self.issue(ActionKind::Resume)),
            (ActionKind::CheckDestroy, true) => Ok(self.issue(ActionKind::Destroy)),
            (ActionKind::CheckResume | ActionKind::CheckDestroy, _) => {
                Err(Call::Checked.refuse(Cause::WrongDoneFlag))
            }
            (other, _) => Err(Call::Checked.refuse(Cause::ActionPending(other))),
        }
    }

    /// `why` is borrowed because a copy of it would wait for the frame's narrower stores.
    #[inline(always)]
    pub(crate) fn commit_resume(&mut self, why: &Resumed) -> Result<Suspension, Error> {
        let (slot, owned) = (self.owned.control.running, &mut self.owned);
        let suspension = match *why {
            _ if owned.control.ending == Ending::Cancel => {
                return self.change_frame(why).map(Suspension::Act);
            }
            Resumed::Yield => {
                owned.tasks.make_ready(slot);
                Suspension::Yielded
            }
            Resumed::Park(wait) => {
                let parked = owned.waits.park(&mut owned.tasks, slot, wait);
                parked.map_err(|cause| Call::Resumed.refuse(cause))?;
                Suspension::Parked
            }
            Resumed::Suspend => {
                owned.tasks.suspend(slot);
                Suspension::Parked
            }
            _ => return self.change_frame(why).map(Suspension::Act),
        };
        (owned.control.pending, owned.control.running) = (None, 0);
        Ok(suspension)
    }

    /// An await, a return, a panic, or any answer of a cancelled task. With these apart, the other
    /// answers need no jump table.
    #[inline(never)]
    fn change_frame(&mut self, why: &Resumed) -> Result<ActionKind, Error> {
        let owned = &mut self.owned;
        let kind = match *why {
            Resumed::Await(child) => {
                let pushed = owned.tasks.push_frame(owned.control.running, child);
                pushed.map_err(|cause| Call::Resumed.refuse(cause))?;
                self.kind_for_live_frame()
            }
            Resumed::Return => ActionKind::CheckDestroy,
            Resumed::Panic(value) => {
                owned.control.ending = Ending::Panic(value);
                ActionKind::CheckDestroy
            }
            _ => ActionKind::CancelDestroy,
        };
        Ok(self.issue(kind))
    }

    #[inline]
    pub(crate) fn commit_destroy(&mut self) -> Step {
        if !self.owned.tasks.pop_frame(self.owned.control.running) {
            return self.end_task();
        }
        let kind = self.issue(self.kind_for_live_frame());
        Step::Act(self.action(kind))
    }

    /// What becomes of a frame of the running task that has not reached its final suspend.
    #[inline]
    fn kind_for_live_frame(&self) -> ActionKind {
        match self.owned.control.ending {
            Ending::Complete => ActionKind::CheckResume,
            Ending::Panic(_) => ActionKind::PanicDestroy,
            Ending::Cancel => ActionKind::CancelDestroy,
        }
    }

    #[cold]
    fn begin_cancel(&mut self) -> ActionKind {
        self.owned.control.ending = Ending::Cancel;
        self.issue(ActionKind::CancelDestroy)
    }

    #[inline(always)]
    pub(crate) fn issue(&mut self, kind: ActionKind) -> ActionKind {
        self.actions += 1;
        self.owned.control.pending = Some(kind);
        kind
    }

    #[inline]
    fn end_task(&mut self) -> Step {
        let (task, owned) = (self.running_task(), &mut self.owned);
        let slot = core::mem::take(&mut owned.control.running);
        let ending = core::mem::replace(&mut owned.control.ending, Ending::Complete);
        let ending = match (ending, owned.control.pending.take()) {
            // The root had returned, so the cancel came too late.
            (Ending::Cancel, Some(ActionKind::Destroy)) => Ending::Complete,
            _ => ending,
        };
        owned.tasks.end(slot);
        owned.control.wakes.release(self.home.inbox(), &mut owned.tasks, slot);
        let end = End { task, ending };
        let goes_on = owned.control.keeps_alive || owned.control.phase == Phase::ShuttingDown;
        if owned.tasks.pool.len() != 0 || goes_on {
            return Step::Ended(end);
        }
        owned.control.last = Some(end);
        self.close_regardless(Phase::TerminalClosing);
        Step::TerminalClose
    }
}
