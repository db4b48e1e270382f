//! What the core asks of an adapter, and what the adapter reports back.

use crate::handle::{Frame, TaskId, WaitHandle};

/// What to do with a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ActionKind {
    /// Read the done flag before a resume. Answer with `checked`.
    CheckResume,
    /// Run the frame until it suspends. Answer with `resumed`.
    Resume,
    /// Read the done flag before a destroy. Answer with `checked`.
    CheckDestroy,
    /// Destroy the finished frame. Answer with `destroyed`.
    Destroy,
    /// Destroy an ancestor of a frame that panicked. Answer with `destroyed`.
    PanicDestroy,
    /// Destroy a frame of a cancelled task. Answer with `destroyed`.
    CancelDestroy,
}

impl ActionKind {
    /// The kind's name in the protocol.
    pub const fn name(self) -> &'static str {
        match self {
            Self::CheckResume => "check-resume",
            Self::Resume => "resume",
            Self::CheckDestroy => "check-destroy",
            Self::Destroy => "destroy",
            Self::PanicDestroy => "panic-destroy",
            Self::CancelDestroy => "cancel-destroy",
        }
    }
}

/// One thing for the adapter to do. Its answer passes the action back unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "the executor waits for this action's answer"]
pub struct Action {
    /// Never repeats within one executor, so an old action is refused even at a reused address.
    pub id: u64,
    /// What to do.
    pub kind: ActionKind,
    /// The task that the frame belongs to.
    pub task: TaskId,
    /// The frame to do it to.
    pub frame: Frame,
}

/// Why a resumed frame suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resumed {
    /// It lets others run. The task goes to the back of the queue.
    Yield,
    /// It made this child frame, and goes on when the child is destroyed.
    Await(Frame),
    /// It goes on when this wait has an outcome, which it may have already.
    Park(WaitHandle),
    /// It goes on when the task is woken, or at once if it was woken since it last suspended so.
    Suspend,
    /// It reached its final suspend.
    Return,
    /// It reached its final suspend by a panic. The value comes back in [`Ending::Panic`].
    Panic(u64),
}

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// Its root frame returned.
    Complete,
    /// A frame panicked with this value.
    Panic(u64),
    /// A cancel or a shutdown destroyed it.
    Cancel,
}

/// A task whose frames are all destroyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct End {
    /// The task. Its id is stale by now.
    pub task: TaskId,
    /// How it ended.
    pub ending: Ending,
}

/// What follows an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "this may be another action, or a close to finish"]
pub enum Step {
    /// The same task needs another action.
    Act(Action),
    /// The task is at the back of the ready queue.
    Yielded(TaskId),
    /// The task is parked.
    Parked(TaskId),
    /// The task has ended.
    Ended(End),
    /// The last task has ended and the gate is sealed. Join the producers, then call
    /// [`confirm_terminal`](crate::Executor::confirm_terminal).
    TerminalClose,
}
