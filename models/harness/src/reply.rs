//! Results in the words of the `.seq` language, for traces.

use corogate_core::{
    Action, End, Ending, ExecutorHandle, Frame, Notified, Outcome, Post, Race, Request, Sleep,
    Step, TaskId, WaitClose, WaitHandle, WakeHandle,
};

use crate::names::FRAME_BASE;
use crate::{Gate, Wait};

/// What an owner's call returned.
pub trait Reply {
    fn text(&self) -> String {
        "ok".into()
    }

    /// Whether the call lost a race, and so must have changed nothing.
    fn is_lost(&self) -> bool {
        false
    }
}

pub(crate) fn of<T: Reply>(result: &Result<T, corogate_core::Error>) -> String {
    result.as_ref().map_or_else(|_| "refused".into(), T::text)
}

pub(crate) fn spawned(task: &Result<TaskId, corogate_core::Error>, root: Frame) -> String {
    if task.is_ok() { format!("{} {}", of(task), frame(root)) } else { of(task) }
}

pub(crate) fn request(heard: Request) -> &'static str {
    match heard {
        Request::Published => "published",
        Request::IdleWake => "idle-wake",
        Request::Coalesced => "coalesced",
        Request::Closed => "closed",
        Request::Stale => "stale",
        Request::Invalid => "invalid",
    }
}

pub(crate) fn post(heard: Post) -> &'static str {
    match heard {
        Post::Posted => "posted",
        Post::Duplicate => "duplicate",
        Post::Closed => "closed",
        Post::Stale => "stale",
        Post::Invalid => "invalid",
    }
}

pub(crate) fn notified(heard: &Notified) -> String {
    match heard.request {
        Some(second) => format!("{} {}", post(heard.post), request(second)),
        None => post(heard.post).into(),
    }
}

pub(crate) fn granted(is_granted: bool) -> &'static str {
    if is_granted { "ok" } else { "refused" }
}

pub(crate) fn frame(frame: Frame) -> String {
    format!("f{}", frame.0.wrapping_sub(FRAME_BASE))
}

impl Reply for () {}
impl Reply for ExecutorHandle {}
impl Reply for WaitHandle {}
impl Reply for WakeHandle {}

impl Reply for Gate {
    fn text(&self) -> String {
        self.to_string()
    }
}

impl Reply for Wait {
    fn text(&self) -> String {
        self.to_string()
    }
}

/// What `wait_quiesce` found.
pub(crate) struct Quiesced(pub Race<Outcome>);

impl Reply for Quiesced {
    fn text(&self) -> String {
        match self.0 {
            Race::Won(Outcome::Cancelled) => "cancel-won",
            Race::Won(Outcome::Completed(_)) => "completion-won",
            Race::Lost => "refused",
        }
        .into()
    }

    fn is_lost(&self) -> bool {
        self.0.is_lost()
    }
}

impl Reply for bool {
    fn text(&self) -> String {
        if *self { "cleared" } else { "unchanged" }.into()
    }
}

impl Reply for TaskId {
    fn text(&self) -> String {
        format!("t{}", self.split().0)
    }
}

impl Reply for Action {
    fn text(&self) -> String {
        format!("{} {}", self.kind.name(), frame(self.frame))
    }
}

impl Reply for Option<Action> {
    fn text(&self) -> String {
        self.map_or_else(|| "idle".into(), |action| action.text())
    }
}

impl Reply for End {
    fn text(&self) -> String {
        let how = match self.ending {
            Ending::Complete => "complete",
            Ending::Panic(_) => "panic-complete",
            Ending::Cancel => "cancel-complete",
        };
        format!("{how} {}", self.task.text())
    }
}

impl Reply for Step {
    fn text(&self) -> String {
        match self {
            Self::Act(action) => action.text(),
            Self::Yielded(task) => format!("yield {}", task.text()),
            Self::Parked(task) => format!("park {}", task.text()),
            Self::Ended(end) => end.text(),
            Self::TerminalClose => "terminal-close".into(),
        }
    }
}

impl Reply for Sleep {
    fn text(&self) -> String {
        if *self == Self::Committed { "sleep" } else { "awake" }.into()
    }
}

impl Reply for Outcome {
    fn text(&self) -> String {
        match self {
            Self::Completed(value) => format!("completed {value}"),
            Self::Cancelled => "cancelled".into(),
        }
    }
}

/// What `wait_abandon` found.
impl Reply for Option<Outcome> {
    fn text(&self) -> String {
        self.map_or_else(|| "completion-pending".into(), |outcome| outcome.text())
    }
}

impl Reply for WaitClose {
    fn text(&self) -> String {
        match self {
            Self::Started => "started",
            Self::CompletionPending => "completion-pending",
            Self::AlreadyClosing => "already-closing",
            Self::AlreadyQuiesced => "already-quiesced",
        }
        .into()
    }

    fn is_lost(&self) -> bool {
        *self != Self::Started
    }
}

impl<T: Reply> Reply for Race<T> {
    fn text(&self) -> String {
        match self {
            Self::Won(value) => value.text(),
            Self::Lost => "refused".into(),
        }
    }

    fn is_lost(&self) -> bool {
        matches!(self, Self::Lost)
    }
}
