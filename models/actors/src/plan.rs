//! What the actors of one scenario set out to do. No fault is part of it.

use corogate_seq::lang::{Call, GateOp, Name, PlainOp, Settings};

use crate::message::GATE;

/// The most producers that a scenario takes.
pub const MAX_PRODUCERS: usize = 16;

/// What a producer does when it is called back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Job {
    Request,
    /// Pin, request, unpin.
    PinnedRequest,
    /// Posts this value, which is not 0, to this wait, and then requests.
    Notify(Name, u8),
}

/// One thing that the only task does while it is resumed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TaskStep {
    /// Awaits a child, at the address of that earlier frame.
    Await(Option<Name>),
    Park(Name),
    /// Closes, unregisters, quiesces, takes and retires a wait.
    Cancel(Name),
    OpenWait,
    Return,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    /// One for each producer.
    pub jobs: Vec<Job>,
    pub task: Vec<TaskStep>,
    /// How many waits are open at the start.
    pub waits: u32,
    /// The owner frees the registry and the wait table, so the join must wait for every callback.
    /// Otherwise they outlive every caller.
    pub frees_storage: bool,
    /// The owner registers a new gate in the old one's slot.
    pub reuses_gate: bool,
    pub spurious_wake: bool,
    /// The first producer is called back twice.
    pub repeats_callback: bool,
    pub repeats_destroyed: bool,
    pub repeats_joined: bool,
}

impl Plan {
    pub fn producers(&self) -> impl Iterator<Item = u32> + use<> {
        1..=self.jobs.len() as u32
    }

    /// Whether two producers have the same job, so that either could stand in for the other.
    pub fn is_symmetric(&self) -> bool {
        self.jobs.iter().enumerate().any(|(index, job)| self.jobs[..index].contains(job))
    }

    /// The calls that are made before any actor starts.
    pub fn setup(&self) -> impl Iterator<Item = Call> + use<> {
        let start = [Call::Plain(PlainOp::Register), Call::Gate(GateOp::Bind, GATE)];
        let waits = (0..self.waits).map(|_| Call::Plain(PlainOp::WaitOpen));
        start.into_iter().chain(waits).chain([Call::Spawn(None)])
    }

    pub fn settings(&self) -> Settings {
        Settings { tasks: 1, awaits: 1, ..Settings::default() }
    }
}
