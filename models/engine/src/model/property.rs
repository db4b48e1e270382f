//! Properties, and what a check of one may see.

use std::sync::Arc;

use super::{Coverage, Settings, StepEffects};
use crate::memory::{Memory, MemoryModel};
use crate::op::LocationId;

/// The property that a thread breaks by panicking.
pub const NO_PANIC: &str = "no-panic";
/// The property that two accesses to a cell break if nothing orders them and one is a write.
pub const NO_DATA_RACE: &str = "no-data-race";
/// The property that breaks in a state where every thread that is left waits.
pub const NO_DEADLOCK: &str = "no-deadlock";
/// The property that breaks in a state from which threads go on for ever, whatever they do.
pub const NO_LIVELOCK: &str = "no-livelock";

/// A broken property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Its name.
    pub property: &'static str,
    /// What was found, in one sentence.
    pub message: String,
}

/// The result of a check.
pub type Checked = Result<(), Violation>;

/// Fails with `property` unless `condition` is true.
pub fn ensure(condition: bool, property: &'static str, message: impl ToString) -> Checked {
    if condition { Ok(()) } else { Err(Violation { property, message: message.to_string() }) }
}

/// Why an execution cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// A property broke.
    Violation(Violation),
    /// The code is of a kind that no search can vouch for. The text says why.
    Unsearchable(String),
}

impl From<Violation> for Halt {
    fn from(violation: Violation) -> Self {
        Self::Violation(violation)
    }
}

/// Something that must not stay undone for ever, under weak fairness.
#[derive(Clone, Debug)]
pub struct Obligation {
    /// A ghost location that is 0 while nothing is owed, and changes whenever a debt is paid.
    pub owed: LocationId,
    /// What breaks if it is never paid.
    pub violation: Violation,
    /// Who then never makes progress: a thread's name, or such as `task t2`.
    pub creditor: String,
}

/// An operation on a watched location.
pub struct Access {
    /// The thread that made it.
    pub thread: usize,
    /// The value that a write replaced. For a read, the latest value.
    pub before: u64,
    /// The value that a write left. For a read, the latest value.
    pub after: u64,
}

/// What a check may do: read the latest value of any location, and write ghost locations.
pub struct Ghost<'a> {
    pub(super) memory: &'a mut Memory,
    pub(super) settings: &'a Arc<Settings>,
    pub(super) effects: &'a mut StepEffects,
}

impl Ghost<'_> {
    /// The value of the location's last write in modification order.
    #[inline]
    pub fn get(&self, location: LocationId) -> u64 {
        self.effects.touch(location, false);
        self.memory.get(location)
    }

    /// Every location's latest value. It leaves no footprint, so it is for an end check, or for a
    /// caller that then `get`s each value which it used.
    pub fn values(&self) -> &[u64] {
        self.memory.values()
    }

    /// Writes a ghost location.
    #[inline]
    pub fn set(&mut self, location: LocationId, value: u64) {
        self.effects.touch(location, self.memory.get(location) != value);
        self.memory.set(location, value);
    }

    /// Adds to a ghost location.
    pub fn add(&mut self, location: LocationId, amount: i64) {
        self.set(location, self.get(location).wrapping_add_signed(amount));
    }

    /// Whether a load always sees the latest write.
    pub fn is_sequential(&self) -> bool {
        self.memory.model() == MemoryModel::Sc
    }

    /// Records an outcome, if the model asks for one of that name.
    pub fn reach(&mut self, outcome: &str) {
        if let Some(index) = self.settings.outcomes.iter().position(|name| name == outcome) {
            self.cover(Coverage::outcome(index));
        }
    }

    pub(crate) fn cover(&mut self, coverage: Coverage) {
        self.effects.coverage.add(coverage);
    }

    pub(crate) fn settings(&self) -> &Arc<Settings> {
        self.settings
    }
}
