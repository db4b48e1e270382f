//! The dialogue with the adapter: one action goes out, and its answer brings the next.

use crate::waits::owned;
use crate::{End, Frame, Handle, Phase, Refusal, Spec, TaskId, TaskState, require};

/// What the adapter must do with a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ActionKind {
    /// Read the done flag of a frame that should not be done.
    CheckResume,
    /// Resume it.
    Resume,
    /// Read the done flag of a frame that should be done.
    CheckDestroy,
    /// Destroy it.
    Destroy,
    /// Destroy it, because a frame below it panicked.
    PanicDestroy,
    /// Destroy it, because its task is cancelled or the scheduler is shutting down.
    CancelDestroy,
}

/// One order to the adapter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    /// Counts up from 1, so that no two actions are alike.
    pub id: u64,
    /// What to do.
    pub kind: ActionKind,
    /// Whose frame it is.
    pub task: TaskId,
    /// The task's deepest frame.
    pub frame: Frame,
}

/// Why a resumed frame came back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resumed {
    /// It lets the other tasks run.
    Yield,
    /// It made this child frame.
    Await(Frame),
    /// It waits for this wait's outcome.
    Park(Handle),
    /// It waits for a wake.
    Suspend,
    /// It is done.
    Return,
    /// It panicked with this value.
    Panic(u64),
}

/// What follows an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Another action for the same task.
    Action(Action),
    /// The task is at the back of the ready queue.
    Yield(TaskId),
    /// The task is parked or suspended.
    Park(TaskId),
    /// The task is gone.
    Ended(TaskId, End),
    /// The last task is gone and the gate is sealed: join, then confirm.
    TerminalClose,
}

impl Spec {
    /// The action that the adapter has yet to answer.
    pub fn action(&self) -> Option<Action> {
        self.action
    }

    /// Answers a check with the frame's done flag.
    pub fn checked(&mut self, action: Action, done: bool) -> Result<Action, Refusal> {
        self.require_outstanding(action)?;
        match (action.kind, done) {
            (ActionKind::CheckResume, false) => {
                Ok(self.issue_unless_cancelled(action.task, ActionKind::Resume))
            }
            (ActionKind::CheckDestroy, true) => Ok(self.issue(action.task, ActionKind::Destroy)),
            _ => Err(Refusal("the action is no check, or the done flag contradicts it")),
        }
    }

    /// Answers a resume.
    pub fn resumed(&mut self, action: Action, how: Resumed) -> Result<Step, Refusal> {
        self.require_outstanding(action)?;
        require(action.kind == ActionKind::Resume, "the action is no resume")?;
        let task = action.task;
        match how {
            Resumed::Yield | Resumed::Park(_) | Resumed::Suspend
                if self.live_task(task).cancelled =>
            {
                Ok(Step::Action(self.issue(task, ActionKind::CancelDestroy)))
            }
            Resumed::Yield => {
                self.action = None;
                self.make_ready(task);
                Ok(Step::Yield(task))
            }
            Resumed::Await(child) => {
                require(self.awaits < self.config.awaits, Refusal::NO_AWAIT)?;
                self.awaits += 1;
                self.live_task(task).frames.push(child);
                Ok(Step::Action(self.issue_unless_cancelled(task, ActionKind::CheckResume)))
            }
            Resumed::Park(wait) => self.park(task, wait),
            Resumed::Suspend => Ok(self.suspend(task)),
            Resumed::Return => Ok(Step::Action(self.issue(task, ActionKind::CheckDestroy))),
            Resumed::Panic(value) => {
                self.live_task(task).panic = Some(value);
                Ok(Step::Action(self.issue(task, ActionKind::CheckDestroy)))
            }
        }
    }

    fn park(&mut self, task: TaskId, wait: Handle) -> Result<Step, Refusal> {
        let entry = owned(&mut self.waits, wait)?;
        entry.require_unspoken_for()?;
        entry.parked = Some(task);
        if entry.outcome().is_some() {
            self.due.push_back(task);
        }
        self.live_task(task).state = TaskState::Parked(wait);
        self.action = None;
        Ok(Step::Park(task))
    }

    fn suspend(&mut self, task: TaskId) -> Step {
        let entry = self.live_task(task);
        if std::mem::take(&mut entry.token) {
            entry.state = TaskState::Woken;
            self.due.push_back(task);
        } else {
            entry.state = TaskState::Suspended;
            self.suspended.insert(task);
        }
        self.action = None;
        Step::Park(task)
    }

    /// Answers any of the three kinds of destroy.
    pub fn destroyed(&mut self, action: Action) -> Result<Step, Refusal> {
        let step = self.destroy_frame(action)?;
        if step == Step::TerminalClose {
            self.force_close(self.phase);
        }
        Ok(step)
    }

    /// As [`destroyed`](Self::destroyed), but a terminal close only gets its phase.
    pub(crate) fn destroy_frame(&mut self, action: Action) -> Result<Step, Refusal> {
        use ActionKind::{CancelDestroy, CheckResume, Destroy, PanicDestroy};
        self.require_outstanding(action)?;
        let is_destroy = matches!(action.kind, Destroy | PanicDestroy | CancelDestroy);
        require(is_destroy, "the action is no destroy")?;

        let task = self.live_task(action.task);
        task.frames.pop();
        let (for_parent, end) = match task.panic {
            _ if action.kind == CancelDestroy => (CancelDestroy, End::Cancel),
            Some(value) => (PanicDestroy, End::Panic(value)),
            None if task.cancelled => (CancelDestroy, End::Complete),
            None => (CheckResume, End::Complete),
        };
        if !task.frames.is_empty() {
            self.awaits -= 1;
            return Ok(Step::Action(self.issue(action.task, for_parent)));
        }

        self.action = None;
        self.remove_task(action.task);
        if self.tasks.is_empty() && !self.keeps_alive && self.phase != Phase::ShuttingDown {
            self.phase = Phase::Terminal(action.task, end);
            return Ok(Step::TerminalClose);
        }
        Ok(Step::Ended(action.task, end))
    }

    /// Hands out the first action of the first ready task.
    pub(crate) fn start_ready(&mut self, kind: ActionKind) -> Option<Action> {
        let task = self.ready.pop_front()?;
        self.live_task(task).state = TaskState::Running;
        Some(self.issue_unless_cancelled(task, kind))
    }

    fn issue_unless_cancelled(&mut self, task: TaskId, kind: ActionKind) -> Action {
        let is_cancelled = self.live_task(task).cancelled;
        self.issue(task, if is_cancelled { ActionKind::CancelDestroy } else { kind })
    }

    fn issue(&mut self, task: TaskId, kind: ActionKind) -> Action {
        let frame = *self.live_task(task).frames.last().expect("a task has a frame");
        self.actions_issued += 1;
        *self.action.insert(Action { id: self.actions_issued, kind, task, frame })
    }

    fn require_outstanding(&self, action: Action) -> Result<(), Refusal> {
        require(self.action == Some(action), "this is not the outstanding action")
    }
}
