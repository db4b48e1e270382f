//! Tasks and their actions.
//!
//! ```text
//! next -> check-resume -> resume -> yield | park | check-resume (child) | check-destroy
//! check-destroy -> destroy -> check-resume (parent) | panic-destroy (parent) | end
//! next_cancel -> cancel-destroy (each frame) -> end
//! ```

use super::{Executor, Home, Pending, Phase};
use crate::action::{Action, ActionKind, End, Ending, Resumed, Step};
use crate::error::{Call, Cause, Error};
use crate::handle::{Frame, TaskId, WakeHandle};
use crate::source::Source;
use crate::tasks::State;

impl<H: Home, S: Source> Executor<H, S> {
    /// Appends a new task to the ready queue.
    #[inline]
    pub fn spawn(&mut self, root: Frame) -> Result<TaskId, Error> {
        self.expect_not_closing(Call::Spawn)?;
        self.owned.tasks.spawn(root).map_err(|cause| Call::Spawn.refuse(cause))
    }

    /// The handle by which producers wake `task` through [`Inbox::wake`](crate::Inbox::wake). It
    /// lasts until the task ends or the executor closes.
    #[inline]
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
    #[inline]
    pub fn wake_task(&mut self, task: TaskId) -> Result<(), Error> {
        self.owned.tasks.wake(task)
    }

    /// Polls, then starts the first ready task with a check-resume. `None` if no task is ready.
    #[inline]
    pub fn next_action(&mut self) -> Result<Option<Action>, Error> {
        self.expect_phase(Call::Next, Phase::Running)?;
        self.poll_once();
        Ok(self.start_first(ActionKind::CheckResume))
    }

    /// Answers a check-resume or check-destroy with the frame's done flag.
    #[inline]
    pub fn checked(&mut self, action: Action, done: bool) -> Result<Action, Error> {
        self.expect_pending(Call::Checked, action)?;
        let kind = match (action.kind, done) {
            (ActionKind::CheckResume, false) => ActionKind::Resume,
            (ActionKind::CheckDestroy, true) => ActionKind::Destroy,
            (ActionKind::CheckResume | ActionKind::CheckDestroy, _) => {
                return Err(Call::Checked.refuse(Cause::WrongDoneFlag));
            }
            (other, _) => return Err(Call::Checked.refuse(Cause::ActionPending(other))),
        };
        Ok(self.issue(kind, action.task, action.frame))
    }

    /// Answers a resume with why the frame suspended.
    #[inline]
    pub fn resumed(&mut self, action: Action, why: Resumed) -> Result<Step, Error> {
        let refuse = |cause| Call::Resumed.refuse(cause);
        self.expect_pending(Call::Resumed, action)?;
        if action.kind != ActionKind::Resume {
            return Err(refuse(Cause::ActionPending(action.kind)));
        }
        let Action { task, frame, .. } = action;
        let (slot, owned) = (task.split().0, &mut self.owned);
        let step = match why {
            Resumed::Await(child) => {
                owned.tasks.push_frame(slot, child).map_err(refuse)?;
                return Ok(Step::Act(self.issue(ActionKind::CheckResume, task, child)));
            }
            Resumed::Return => {
                return Ok(Step::Act(self.issue(ActionKind::CheckDestroy, task, frame)));
            }
            Resumed::Panic(value) => {
                owned.control.ending = Ending::Panic(value);
                return Ok(Step::Act(self.issue(ActionKind::CheckDestroy, task, frame)));
            }
            Resumed::Yield => {
                owned.tasks.make_ready(slot);
                Step::Yielded(task)
            }
            Resumed::Park(wait) => {
                owned.waits.park(&mut owned.tasks, slot, wait).map_err(refuse)?;
                Step::Parked(task)
            }
            Resumed::Suspend => {
                owned.tasks.park(slot, State::Suspended, 0);
                if core::mem::take(&mut owned.tasks.pool.at_mut(slot).token) {
                    owned.tasks.make_due(slot);
                }
                Step::Parked(task)
            }
        };
        owned.control.pending = None;
        Ok(step)
    }

    /// Answers a destroy, panic-destroy or cancel-destroy.
    #[inline]
    pub fn destroyed(&mut self, action: Action) -> Result<Step, Error> {
        use ActionKind::{CancelDestroy, CheckResume, Destroy, PanicDestroy};
        self.expect_pending(Call::Destroyed, action)?;
        if !matches!(action.kind, Destroy | PanicDestroy | CancelDestroy) {
            return Err(Call::Destroyed.refuse(Cause::ActionPending(action.kind)));
        }
        let Some(parent) = self.owned.tasks.pop_frame(action.task.split().0) else {
            return Ok(self.end_task(action.task));
        };
        let kind = match self.owned.control.ending {
            Ending::Complete => CheckResume,
            Ending::Panic(_) => PanicDestroy,
            Ending::Cancel => CancelDestroy,
        };
        Ok(Step::Act(self.issue(kind, action.task, parent)))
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
        let action = self.start_first(ActionKind::CancelDestroy);
        if action.is_some() {
            self.owned.control.ending = Ending::Cancel;
        }
        Ok(action)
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

    #[inline]
    fn start_first(&mut self, kind: ActionKind) -> Option<Action> {
        let tasks = &mut self.owned.tasks;
        let slot = tasks.start_first()?;
        let (task, frame) = (tasks.id(slot), tasks.pool.at(slot).frame);
        Some(self.issue(kind, task, frame))
    }

    #[inline]
    fn issue(&mut self, kind: ActionKind, task: TaskId, frame: Frame) -> Action {
        self.actions += 1;
        self.owned.control.pending = Some(Pending { kind, task, frame });
        Action { id: self.actions, kind, task, frame }
    }

    #[inline]
    fn expect_pending(&self, call: Call, action: Action) -> Result<(), Error> {
        match self.pending_action() {
            Some(pending) if pending == action => Ok(()),
            Some(_) => Err(call.refuse(Cause::StaleAction)),
            None => Err(call.refuse(Cause::NoAction)),
        }
    }

    fn end_task(&mut self, task: TaskId) -> Step {
        let (slot, owned) = (task.split().0, &mut self.owned);
        let ending = core::mem::replace(&mut owned.control.ending, Ending::Complete);
        owned.control.pending = None;
        owned.tasks.end(slot);
        owned.control.wakes.release(self.home.inbox(), &mut owned.tasks, slot);
        let end = End { task, ending };
        if owned.tasks.pool.len() != 0 || ending == Ending::Cancel {
            return Step::Ended(end);
        }
        owned.control.last = Some(end);
        self.close_regardless(Phase::TerminalClosing);
        Step::TerminalClose
    }
}
