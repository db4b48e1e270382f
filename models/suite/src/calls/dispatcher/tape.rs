//! The record of one run: what the reference writes, and the replayer holds the dispatcher to.

use std::fmt;
use std::time::Duration;

use corogate_core::backend::{Progress, SystemError};
use corogate_spec::{Handle, Resumed};

pub(super) const EXECUTORS: usize = 2;
pub(super) const TASKS: usize = 4;
pub(super) const WAITS: usize = 3;
pub(super) const AWAITS: usize = 2;
pub(super) const GENERATION_BITS: u32 = 3;
pub(super) const SOURCES: usize = 2;

/// A call by a frame, a producer or the host. Tasks count from 1 in the order of spawning.
#[derive(Clone, Copy, Debug)]
pub(super) enum HostCall {
    Notify(Handle, u64),
    NotifyWake(Handle),
    Request,
    NotifyStop,
    Pin,
    Unpin,
    /// A post for a task, to one of the user's sources.
    Send {
        source: usize,
        task: u64,
    },

    /// One of the user's sources gets a deadline, in milliseconds, or loses it.
    Deadline {
        source: usize,
        millis: Option<u64>,
    },

    Spawn(u64),
    Cancel(u64),
    KeepAlive(bool),
    StopRun,
    WaitAbandon(Handle),
    Waker(u64),
    WakeTask(u64),
    WaitOpen,
    WaitClose(Handle),
    WaitQuiesce(Handle),
    WaitTake(Handle),
    WaitRetire(Handle),
    WaitFinish(Handle),
    ShouldYield,

    Start,
    Stop,
    Policy {
        main: u64,
        fatal_panics: bool,
    },
    /// A second executor on the same inbox binds a new gate, and gives it up again.
    RivalBinds,
    /// A second executor opens all the waits that it can.
    RivalOpensWaits,
}

impl fmt::Display for HostCall {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |handle: Handle| format!("{}:{}", handle.slot, handle.generation);
        out.write_str(&match *self {
            Self::Notify(wait, value) => format!("notify {} {value}", at(wait)),
            Self::NotifyWake(waker) => format!("notify-wake {}", at(waker)),
            Self::Send { source, task } => format!("post t{task} to source {source}"),
            Self::Spawn(root) => format!("spawn f{root}"),
            Self::Deadline { source, millis } => format!("source {source} times out in {millis:?}"),
            Self::Cancel(task) => format!("cancel t{task}"),
            Self::WaitAbandon(wait) => format!("wait-abandon {}", at(wait)),
            Self::Waker(task) => format!("waker t{task}"),
            Self::WakeTask(task) => format!("wake-task t{task}"),
            Self::WaitOpen => "wait-open".to_owned(),
            Self::WaitClose(wait) => format!("wait-close {}", at(wait)),
            Self::WaitQuiesce(wait) => format!("wait-quiesce {}", at(wait)),
            Self::WaitTake(wait) => format!("wait-take {}", at(wait)),
            Self::WaitRetire(wait) => format!("wait-retire {}", at(wait)),
            Self::WaitFinish(wait) => format!("wait-finish {}", at(wait)),
            Self::ShouldYield => "should-yield".to_owned(),
            Self::Policy { main, fatal_panics } => {
                format!("set policy: main t{main}, fatal panics {fatal_panics}")
            }
            Self::RivalBinds => "a rival binds".to_owned(),
            Self::RivalOpensWaits => "a rival opens waits".to_owned(),
            plain => format!("{plain:?}").to_lowercase(),
        })
    }
}

/// How a callback returns.
#[derive(Clone, Copy, Debug)]
pub(super) enum Answer {
    Nothing,
    IsDone(bool),
    Resumed(Resumed),
    Backend(Result<Progress, SystemError>),
}

#[derive(Debug)]
pub(super) enum Entry {
    /// A call, with its result.
    Call(HostCall, String),
    /// The host calls `run_for` with this budget, or else `run`.
    Run(Option<usize>),
    /// The dispatcher makes this callback, or returns. Calls may follow, and then an answer.
    Callback(String),
    Return(Answer),
}

/// The state of the gate when a source is drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum GateState {
    BeforeAcknowledge,
    Awake,
    Armed,
    Sealed,
}

/// A user's source. A drain that repeats the last one and finds nothing is not on the tape.
#[derive(Default)]
pub(super) struct Channel {
    pub tasks: Vec<u64>,
    last_drain: Option<GateState>,
    pub timeout: Option<Duration>,
}

impl Channel {
    pub fn drain(&mut self, source: usize, gate_state: GateState) -> (Option<String>, Vec<u64>) {
        // A deadline that has passed ends with the drain that leaves the sleep.
        if matches!(self.last_drain, Some(GateState::Armed)) && gate_state != GateState::Armed {
            self.timeout.take_if(|timeout| timeout.is_zero());
        }
        let is_recorded =
            self.last_drain.replace(gate_state) != Some(gate_state) || !self.tasks.is_empty();
        let label = is_recorded.then(|| format!("drain source {source} ({gate_state:?})"));
        (label, std::mem::take(&mut self.tasks))
    }
}

/// A result as text, in which the two sides can be compared.
pub(super) fn result_text<T: fmt::Debug, E>(result: Result<T, E>) -> String {
    match result.map(|value| format!("{value:?}")) {
        Ok(text) if text == "()" => "ok".to_owned(),
        Ok(text) => text,
        Err(_) => "refused".to_owned(),
    }
}
