//! One step that a thread asks an engine to take for it.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

/// A line of the code under test.
pub type Source = &'static Location<'static>;

/// Such as `src/lock.rs:12`, without the folders of this machine.
pub fn line(source: &Location<'_>) -> String {
    corogate_trace::Location::new(source.file(), source.line()).to_string()
}

/// A memory location's index in its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocationId(pub u32);

impl LocationId {
    /// The same number, for indexing.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an operation does. Its result is the value it read, the alternative it took, or else 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A load.
    Load,
    /// The kernel's load of a futex word. It sees nothing older than an earlier one has seen.
    KernelLoad,
    /// A store.
    Store(u64),
    /// A read-modify-write that leaves this value.
    Swap(u64),
    /// A read-modify-write that sets these bits.
    Or(u64),
    /// A read-modify-write that keeps only these bits.
    And(u64),
    /// A read-modify-write that flips these bits.
    Xor(u64),
    /// A read-modify-write that adds.
    Add(u64),
    /// A read-modify-write that subtracts.
    Sub(u64),
    /// A read-modify-write that keeps the greater value.
    Max(u64),
    /// A read-modify-write that keeps the lesser value.
    Min(u64),
    /// A read-modify-write that a model of the platform defines, with its argument.
    Apply(&'static Transition, u64),
    /// A strong compare-exchange.
    Exchange {
        /// The value that it expects.
        current: u64,
        /// The value that it then leaves.
        new: u64,
        /// Its ordering if it finds another value.
        failure: Ordering,
    },
    /// A fence.
    Fence,
    /// Any of this many alternatives.
    Choose(u32),
    /// Whether a call returns or fails for no reason: 1 if it does.
    Spurious,
    /// A wait.
    Block(Arc<Block>),
}

/// One indivisible change of the state of a kernel object.
#[derive(Debug)]
pub struct Transition {
    /// What a trace calls it. No two have the same name.
    pub name: &'static str,
    /// The new state, given the old one and an argument.
    pub apply: fn(u64, u64) -> u64,
}

impl PartialEq for Transition {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Transition {}

/// Some bits of a location, and the value that a thread last saw in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Watch {
    /// What is watched.
    pub location: LocationId,
    /// The bits that matter.
    pub mask: u64,
    /// What they held.
    pub value: u64,
}

impl Watch {
    /// Watches every bit.
    pub fn new(location: LocationId, value: u64) -> Self {
        Self { location, mask: u64::MAX, value }
    }

    /// Whether `now` is another value than the one that was seen.
    pub fn differs_from(&self, now: u64) -> bool {
        (now ^ self.value) & self.mask != 0
    }
}

/// A wait that lasts while the last write of each watched location has the value that was seen.
#[derive(Debug, PartialEq, Eq)]
pub struct Block {
    /// What it waits on.
    pub unchanged: Vec<Watch>,
    /// The property that breaks if the wait never ends. With none, the model's end checks judge.
    pub stuck: Option<&'static str>,
}

/// An operation's part in a compare-exchange loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// It is in no such loop.
    Outside,
    /// The load that starts the loop.
    Start,
    /// Made by the loop's closure.
    Nested,
    /// The compare-exchange. Failing with a value is the same as starting with that value.
    Commit,
}

/// An effect, with the place in the code that asks for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Op {
    /// What it does.
    pub effect: Effect,
    /// None for a fence, a choice or a block.
    pub location: Option<LocationId>,
    /// The stable name. For a block, what it waits on; for a choice, what is chosen.
    pub site: &'static str,
    /// Its memory ordering. Relaxed where it has none.
    pub order: Ordering,
    /// The line that made it.
    pub source: Source,
    /// Its part in a compare-exchange loop.
    pub retry: Retry,
    /// It is a load or a store of plain data, which can race.
    pub is_plain: bool,
    /// A fault made or changed it.
    pub planted: bool,
}

pub(crate) fn acquires(order: Ordering) -> bool {
    matches!(order, Acquire | AcqRel | SeqCst)
}

pub(crate) fn releases(order: Ordering) -> bool {
    matches!(order, Release | AcqRel | SeqCst)
}

impl Op {
    /// An operation at the caller's line.
    #[track_caller]
    pub fn new(
        effect: Effect,
        location: Option<LocationId>,
        site: &'static str,
        order: Ordering,
    ) -> Self {
        let source = Location::caller();
        let retry = Retry::Outside;
        Self { effect, location, site, order, source, retry, is_plain: false, planted: false }
    }

    /// A load or a store of plain data, at the caller's line.
    #[track_caller]
    pub fn plain(effect: Effect, cell: LocationId, site: &'static str) -> Self {
        assert!(matches!(effect, Effect::Load | Effect::Store(_)), "{site} is on plain data");
        Self { is_plain: true, ..Self::new(effect, Some(cell), site, Ordering::Relaxed) }
    }

    /// What the operation leaves in a location that held `old`, unless it only reads.
    #[inline]
    pub fn written(&self, old: u64) -> Option<u64> {
        match self.effect {
            Effect::Store(value) | Effect::Swap(value) => Some(value),
            Effect::Or(bits) => Some(old | bits),
            Effect::And(bits) => Some(old & bits),
            Effect::Xor(bits) => Some(old ^ bits),
            Effect::Add(amount) => Some(old.wrapping_add(amount)),
            Effect::Sub(amount) => Some(old.wrapping_sub(amount)),
            Effect::Max(value) => Some(old.max(value)),
            Effect::Min(value) => Some(old.min(value)),
            Effect::Apply(transition, argument) => Some((transition.apply)(old, argument)),
            Effect::Exchange { current, new, .. } => (old == current).then_some(new),
            Effect::Load
            | Effect::KernelLoad
            | Effect::Fence
            | Effect::Choose(_)
            | Effect::Spurious
            | Effect::Block(_) => None,
        }
    }

    /// Whether its result is a value from memory.
    #[inline]
    pub fn reads(&self) -> bool {
        self.location.is_some() && !matches!(self.effect, Effect::Store(_))
    }

    /// How many alternatives it has, if it is a choice.
    #[inline]
    pub fn alternatives(&self) -> Option<u32> {
        match self.effect {
            Effect::Choose(count) => Some(count),
            Effect::Spurious => Some(2),
            _ => None,
        }
    }

    /// Whether it may have changed its location, given its result. A store always may have.
    pub fn changed(&self, result: u64) -> bool {
        self.written(result).is_some_and(|new| new != result || !self.reads())
    }

    /// The ordering that takes effect, given its result.
    #[inline]
    pub fn effective_order(&self, result: u64) -> Ordering {
        match self.effect {
            Effect::Exchange { current, failure, .. } if result != current => failure,
            _ => self.order,
        }
    }

    /// Each ordering that can take effect.
    pub fn orderings(&self) -> impl Iterator<Item = Ordering> + use<> {
        let failure = match self.effect {
            Effect::Exchange { failure, .. } => Some(failure),
            _ => None,
        };
        [self.order].into_iter().chain(failure)
    }

    /// The name of the method that made it.
    pub fn method(&self) -> &'static str {
        match self.effect {
            Effect::Load | Effect::KernelLoad => "load",
            Effect::Store(_) => "store",
            Effect::Swap(_) => "swap",
            Effect::Or(_) => "fetch_or",
            Effect::And(_) => "fetch_and",
            Effect::Xor(_) => "fetch_xor",
            Effect::Add(_) => "fetch_add",
            Effect::Sub(_) => "fetch_sub",
            Effect::Max(_) => "fetch_max",
            Effect::Min(_) => "fetch_min",
            Effect::Apply(transition, _) => transition.name,
            Effect::Exchange { .. } => "compare_exchange",
            Effect::Fence => "fence",
            Effect::Choose(_) | Effect::Spurious => "choose",
            Effect::Block(_) => "block",
        }
    }
}
