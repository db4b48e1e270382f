//! The memory that a model's threads share, under either memory model.
//!
//! Under sequential consistency it is one value for each location. Under RC11 it also has a
//! history: the older writes that a thread may still read, and who may read which.

mod compact;
mod fingerprint;
mod history;
mod plain;
mod seq_cst;
mod view;

use std::fmt;
use std::sync::Arc;

pub(crate) use compact::{Demand, LastWritesOnly};
pub(crate) use history::Candidate;
pub use history::WriteId;

use self::history::History;
use crate::bits::scramble;
use crate::op::{Effect, LocationId, Op};

/// What a load may see.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum MemoryModel {
    /// Whatever its ordering allows on a real processor: RC11 with C++20's release sequences.
    #[default]
    Rc11,
    /// The latest write, whatever its ordering: sequential consistency.
    Sc,
}

impl fmt::Display for MemoryModel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Rc11 => "rc11",
            Self::Sc => "sc",
        })
    }
}

/// How an operation is decided. For a choice it is the alternative. For an access it is the
/// [`WriteId`] that it reads or lands after. `None` is the first alternative, or the last write.
pub type Choice = Option<u64>;

/// What an access did.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accessed {
    /// The value that it read, or that it landed after.
    pub found: u64,
    /// The write of that value, if the memory has a history.
    pub after: WriteId,
    pub written: Option<u64>,
    pub is_race: bool,
}

/// Cheap to clone: a step shares with its parent whatever it does not change.
#[derive(Clone, Debug)]
pub struct Memory {
    /// The value of each location's last write in modification order.
    latest: Arc<[u64]>,
    /// The XOR of a hash of each location and its value, kept up to date by every write.
    digest: u64,
    history: Option<Arc<History>>,
}

fn term(location: LocationId, value: u64) -> u64 {
    scramble(value ^ scramble(u64::from(location.0) + 1))
}

impl Memory {
    /// Sequentially consistent memory, which sees no data race.
    pub(crate) fn new(values: &[u64]) -> Self {
        let terms = (0..).zip(values).map(|(location, value)| term(LocationId(location), *value));
        Self { latest: values.into(), digest: terms.fold(0, |a, b| a ^ b), history: None }
    }

    /// The same values, with views that follow happens-before. Unless it `orders_seq_cst`, a SeqCst
    /// operation only acquires and releases.
    pub(crate) fn with_views(
        &self,
        model: MemoryModel,
        threads: usize,
        orders_seq_cst: bool,
    ) -> Self {
        let history = History::new(model, threads, orders_seq_cst);
        Self { history: Some(Arc::new(history)), ..self.clone() }
    }

    /// The model under which it runs.
    #[inline]
    pub fn model(&self) -> MemoryModel {
        self.history.as_ref().map_or(MemoryModel::Sc, |history| history.model)
    }

    #[inline]
    pub(crate) fn has_views(&self) -> bool {
        self.history.is_some()
    }

    /// A hash of the latest values.
    #[inline]
    pub(crate) fn digest(&self) -> u64 {
        self.digest
    }

    /// The latest value of each location.
    pub fn values(&self) -> &[u64] {
        &self.latest
    }

    /// The latest value of one location.
    #[inline]
    pub fn get(&self, location: LocationId) -> u64 {
        self.latest[location.index()]
    }

    #[inline]
    pub(crate) fn set(&mut self, location: LocationId, value: u64) {
        let old = self.get(location);
        if old != value {
            self.digest ^= term(location, old) ^ term(location, value);
            Arc::make_mut(&mut self.latest)[location.index()] = value;
        }
    }

    /// Whether a thread can perform `op`. Only a block cannot always.
    #[inline]
    pub fn is_enabled(&self, op: &Op) -> bool {
        match &op.effect {
            Effect::Block(block) => {
                block.unchanged.iter().any(|watch| watch.differs_from(self.get(watch.location)))
            }
            _ => true,
        }
    }

    /// Offers each way in which `op` can go, the sequentially consistent one first.
    pub fn choices(&self, thread: usize, op: &Op, mut offer: impl FnMut(Choice)) {
        if let Some(count) = op.alternatives() {
            (0..count).for_each(|alternative| offer(Some(alternative.into())));
        } else if self.is_enabled(op) {
            self.candidates(thread, op, |candidate| offer(candidate.choice));
        }
    }

    /// Offers each write that an operation can read or land after, newest first.
    #[inline]
    pub(crate) fn candidates(&self, thread: usize, op: &Op, mut offer: impl FnMut(Candidate)) {
        let latest = op.location.map_or(0, |location| self.get(location));
        match (&self.history, op.location) {
            (Some(history), Some(location)) if history.has_choice(location) && !op.is_plain => {
                history.candidates(thread, op, location, offer);
            }
            _ => offer(Candidate::only(latest)),
        }
    }

    /// The choice with which `op` reads the oldest write of `value` that it may, if there is one.
    pub fn oldest_with(&self, thread: usize, op: &Op, value: u64) -> Choice {
        let mut oldest = None;
        self.candidates(thread, op, |candidate| {
            if candidate.value == value {
                oldest = candidate.choice;
            }
        });
        oldest
    }

    /// Performs an access to a location with these bits. `choice` must be one that was offered.
    #[inline]
    pub(crate) fn access(
        &mut self,
        thread: usize,
        op: &Op,
        (location, mask): (LocationId, u64),
        choice: Choice,
    ) -> Accessed {
        let latest = self.get(location);
        let (accessed, is_last) = match &mut self.history {
            Some(history) => {
                Arc::make_mut(history).access(thread, op, (location, mask), latest, choice)
            }
            None => {
                let written = op.written(latest).map(|value| value & mask);
                (Accessed { found: latest, after: 0, written, is_race: false }, true)
            }
        };
        if let (Some(value), true) = (accessed.written, is_last) {
            self.set(location, value);
        }
        accessed
    }

    /// Notes a plain access whose value does not matter, and returns whether it is a data race.
    pub(crate) fn touch(&mut self, thread: usize, cell: LocationId, writes: bool) -> bool {
        self.history.as_mut().is_some_and(|it| Arc::make_mut(it).is_race(thread, cell, writes))
    }

    /// Performs a fence, a choice or a block, and returns its result.
    pub(crate) fn perform_other(&mut self, thread: usize, op: &Op, choice: Choice) -> u64 {
        match (&op.effect, &mut self.history) {
            (Effect::Choose(_) | Effect::Spurious, _) => return choice.unwrap_or(0),
            (Effect::Fence, Some(history)) => Arc::make_mut(history).fence(thread, op.order),
            (Effect::Block(block), Some(history)) => {
                for watch in &block.unchanged {
                    Arc::make_mut(history).catch_up(thread, watch.location);
                }
            }
            _ => {}
        }
        0
    }

    /// Forgets all of the history that no thread can tell from what is left. Returns `false` if a
    /// bound made it forget more.
    pub(crate) fn compact(&mut self, demand: &impl Demand) -> bool {
        self.history.as_mut().is_none_or(|history| Arc::make_mut(history).compact(demand))
    }

    /// A hash of the views, and of a key for each thread. Threads with equal keys are
    /// interchangeable. `None` if it has no views.
    pub(crate) fn hash_views(&self, key: impl Fn(usize) -> u64) -> Option<u64> {
        Some(self.history.as_ref()?.fingerprint(key))
    }

    /// Whether two threads may read the same writes, and have synchronised with the same.
    #[inline]
    pub(crate) fn sees_alike(&self, first: usize, second: usize) -> bool {
        self.history.as_ref().is_none_or(|it| it.threads[first] == it.threads[second])
    }
}
