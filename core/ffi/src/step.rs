//! What the executor asks of the adapter, and what the adapter reports back.

use std::ffi::c_void;
use std::ptr;

use corogate_core::{Action, ActionKind, End, Ending, Frame, Resumed, TaskId};

use crate::{Status, Task, Wait};

/// What a step asks or tells. Those from CHECK_RESUME to CANCEL_DESTROY are actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Kind {
    /// There is no task to run or to cancel.
    None = 0,
    /// Read the frame's done flag. Answer with corogate_step_checked.
    CheckResume = 1,
    /// Run the frame until it suspends. Answer with corogate_step_resumed.
    Resume = 2,
    /// Read the frame's done flag. Answer with corogate_step_checked.
    CheckDestroy = 3,
    /// Destroy the finished frame. Answer with corogate_step_destroyed.
    Destroy = 4,
    /// Destroy an ancestor of a frame that panicked. Answer with corogate_step_destroyed.
    PanicDestroy = 5,
    /// Destroy a frame of a cancelled task. Answer with corogate_step_destroyed.
    CancelDestroy = 6,
    /// The task is at the back of the ready queue.
    Yielded = 7,
    /// The task is parked.
    Parked = 8,
    /// The task has returned.
    Complete = 9,
    /// The task has ended by a panic, whose value the step holds.
    PanicComplete = 10,
    /// A cancel or a shutdown has destroyed the task.
    CancelComplete = 11,
    /// The last task has ended and the gate is sealed. Call corogate_close_confirm_terminal.
    TerminalClose = 12,
}

/// An action, or the end of a task's turn. Pass an action back unchanged with its answer, which
/// replaces it by the next step. Fields that a kind does not use are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Step {
    /// The action's identity. It never repeats within one executor.
    pub id: u64,
    /// The value of a PANIC_COMPLETE.
    pub value: u64,
    /// The frame of an action.
    pub frame: *mut c_void,
    /// The task, unless the kind is NONE or TERMINAL_CLOSE.
    pub task: Task,
    /// A CorogateKind.
    pub kind: u32,
}

/// Why a resumed frame suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Reason {
    /// It lets others run.
    Yield = 1,
    /// It made the frame `child`, and goes on when that is destroyed.
    Await = 2,
    /// It goes on when `wait` has an outcome, which it may have already.
    Park = 3,
    /// It goes on when the task is woken, or at once if it was woken since it last suspended so.
    Suspend = 4,
    /// It reached its final suspend.
    Return = 5,
    /// It reached its final suspend by a panic with `value`.
    Panic = 6,
}

/// The answer to a RESUME. Only the field that the reason names counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Report {
    /// A CorogateReason.
    pub reason: u32,
    /// For AWAIT.
    pub child: *mut c_void,
    /// For PARK.
    pub wait: Wait,
    /// For PANIC.
    pub value: u64,
}

const ACTIONS: [ActionKind; 6] = [
    ActionKind::CheckResume,
    ActionKind::Resume,
    ActionKind::CheckDestroy,
    ActionKind::Destroy,
    ActionKind::PanicDestroy,
    ActionKind::CancelDestroy,
];

fn kind_of(action: ActionKind) -> Kind {
    match action {
        ActionKind::CheckResume => Kind::CheckResume,
        ActionKind::Resume => Kind::Resume,
        ActionKind::CheckDestroy => Kind::CheckDestroy,
        ActionKind::Destroy => Kind::Destroy,
        ActionKind::PanicDestroy => Kind::PanicDestroy,
        ActionKind::CancelDestroy => Kind::CancelDestroy,
    }
}

pub(crate) fn frame_at(address: *mut c_void) -> Frame {
    Frame(address.expose_provenance())
}

impl Step {
    fn of(kind: Kind, task: TaskId) -> Self {
        Self { id: 0, value: 0, frame: ptr::null_mut(), task: task.into(), kind: kind as u32 }
    }

    pub(crate) fn action(&self) -> Result<Action, Status> {
        if self.kind > Kind::TerminalClose as u32 {
            return Err(Status::BadEnum);
        }
        let kind = ACTIONS.into_iter().find(|&kind| kind_of(kind) as u32 == self.kind);
        let kind = kind.ok_or(Status::StaleAction)?;
        Ok(Action { id: self.id, kind, task: self.task.into(), frame: frame_at(self.frame) })
    }
}

impl Default for Step {
    fn default() -> Self {
        Self::of(Kind::None, TaskId::default())
    }
}

impl From<Action> for Step {
    fn from(Action { id, kind, task, frame }: Action) -> Self {
        Self {
            id,
            frame: ptr::with_exposed_provenance_mut(frame.0),
            ..Self::of(kind_of(kind), task)
        }
    }
}

impl From<Option<Action>> for Step {
    fn from(action: Option<Action>) -> Self {
        action.map(Self::from).unwrap_or_default()
    }
}

impl From<End> for Step {
    fn from(End { task, ending }: End) -> Self {
        match ending {
            Ending::Complete => Self::of(Kind::Complete, task),
            Ending::Panic(value) => Self { value, ..Self::of(Kind::PanicComplete, task) },
            Ending::Cancel => Self::of(Kind::CancelComplete, task),
        }
    }
}

impl From<corogate_core::Step> for Step {
    fn from(step: corogate_core::Step) -> Self {
        match step {
            corogate_core::Step::Act(action) => action.into(),
            corogate_core::Step::Yielded(task) => Self::of(Kind::Yielded, task),
            corogate_core::Step::Parked(task) => Self::of(Kind::Parked, task),
            corogate_core::Step::Ended(end) => end.into(),
            corogate_core::Step::TerminalClose => Self::of(Kind::TerminalClose, TaskId::default()),
        }
    }
}

impl Report {
    pub(crate) fn resumed(self) -> Result<Resumed, Status> {
        let meanings = [
            (Reason::Yield, Resumed::Yield),
            (Reason::Await, Resumed::Await(frame_at(self.child))),
            (Reason::Park, Resumed::Park(self.wait.into())),
            (Reason::Suspend, Resumed::Suspend),
            (Reason::Return, Resumed::Return),
            (Reason::Panic, Resumed::Panic(self.value)),
        ];
        let meant = meanings.into_iter().find(|&(reason, _)| reason as u32 == self.reason);
        meant.map(|(_, resumed)| resumed).ok_or(Status::BadEnum)
    }
}
