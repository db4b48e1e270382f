//! The shipped dispatcher against a plain loop over the spec.
//!
//! The loop goes first. It makes every random choice, and writes each call and callback on a tape.
//! The dispatcher must then do just what the tape says. That covers what a `.seq` file cannot say:
//! budgets, policies, the backend and its timeouts, a user's sources, `wait_finish`, and a second executor.

mod deeds;
mod follower;
mod reference;

use std::fmt;
use std::time::Duration;

use corogate_core::backend::{Progress, SystemError};
use corogate_engine::model::Checked;
use corogate_spec::{Handle, Resumed};

use super::{Journal, Search};

const EXECUTORS: usize = 2;
const TASKS: usize = 4;
const WAITS: usize = 3;
const AWAITS: usize = 2;
const GENERATION_BITS: u32 = 3;
const SOURCES: usize = 2;

/// How many runs are tried after one has failed, for one that fails sooner.
const RUNS_FOR_A_SHORTER: u64 = 300;

/// A call by a frame, a producer or the host. Tasks count from 1 in the order of spawning.
#[derive(Clone, Copy, Debug)]
enum Deed {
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

impl fmt::Display for Deed {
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
enum Answer {
    Nothing,
    IsDone(bool),
    Resumed(Resumed),
    Backend(Result<Progress, SystemError>),
}

#[derive(Debug)]
enum Entry {
    /// With its result.
    Does(Deed, String),
    /// The host calls `run_for` with this budget, or else `run`.
    Runs(Option<usize>),
    /// The dispatcher makes this callback, or returns. Deeds may follow, and then an answer.
    Sees(String),
    Answers(Answer),
}

/// What a source finds the gate to be when it is drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Moment {
    BeforeAcknowledge,
    Awake,
    Armed,
    Sealed,
}

/// A user's source. A drain that repeats the last one and finds nothing is not on the tape.
#[derive(Default)]
struct Channel {
    tasks: Vec<u64>,
    last_drain: Option<Moment>,
    timeout: Option<Duration>,
}

impl Channel {
    fn drain(&mut self, source: usize, moment: Moment) -> (Option<String>, Vec<u64>) {
        // A deadline that has passed ends with the drain that leaves the sleep.
        if matches!(self.last_drain, Some(Moment::Armed)) && moment != Moment::Armed {
            self.timeout.take_if(|timeout| timeout.is_zero());
        }
        let is_news = self.last_drain.replace(moment) != Some(moment) || !self.tasks.is_empty();
        let label = is_news.then(|| format!("drain source {source} ({moment:?})"));
        (label, std::mem::take(&mut self.tasks))
    }
}

/// Both sides give their results in these words.
fn told<T: fmt::Debug, E>(result: Result<T, E>) -> String {
    match result.map(|value| format!("{value:?}")) {
        Ok(text) if text == "()" => "ok".to_owned(),
        Ok(text) => text,
        Err(_) => "refused".to_owned(),
    }
}

pub(super) fn search(search: &Search) -> Option<String> {
    let first = fastrand::Rng::with_seed(search.seed).u64(..);
    let text = |seed| format!("run {seed}\n");
    let failure = |run: u64| {
        let seed = first.wrapping_add(run);
        search.blame(move || text(seed));
        let (followed, checked) = follower::follow(&reference::record(seed), None);
        checked.is_err().then_some((followed, seed))
    };
    let run =
        (0..search.size).take_while(|_| search.may_try()).find(|run| failure(*run).is_some())?;
    (run..run + RUNS_FOR_A_SHORTER).filter_map(failure).min().map(|(_, seed)| text(seed))
}

pub(super) fn play(text: &str, journal: &Journal) -> Result<Checked, String> {
    let seed = text.trim().strip_prefix("run ").and_then(|seed| seed.parse().ok());
    let seed = seed.ok_or("its scenario_text must be `run` and a number")?;
    Ok(follower::follow(&reference::record(seed), Some(journal)).1)
}
