//! One step that a thread asks an engine to take for it.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// A word's index in its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct WordId(pub u32);

impl WordId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What an operation does. Its result is the value it read, or the alternative it took.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Load,
    Store(u64),
    Swap(u64),
    Or(u64),
    And(u64),
    Add(u64),
    Sub(u64),
    Exchange {
        current: u64,
        new: u64,
        failure: Ordering,
    },
    Fence,
    /// Any of this many alternatives.
    Choose(u32),
    Block(Arc<Block>),
}

/// A wait that lasts while some words hold the values that the thread last saw in them.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub unchanged: Vec<(WordId, u64)>,
    /// The property that breaks if the wait never ends. With none, the model's end checks judge.
    pub stuck: Option<&'static str>,
}

/// An operation's part in an `update` loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Retry {
    Outside,
    /// The load that starts the loop.
    Start,
    /// Made by the loop's closure.
    Nested,
    /// The compare-exchange. Failing with a value is the same as starting with that value.
    Commit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Op {
    pub effect: Effect,
    /// None for a fence, a choice or a block.
    pub word: Option<WordId>,
    /// The stable name. For a block, what it waits on; for a choice, what is chosen.
    pub site: &'static str,
    pub order: Ordering,
    pub location: &'static Location<'static>,
    pub retry: Retry,
    /// A fault made or changed it.
    pub planted: bool,
}

impl Op {
    #[track_caller]
    pub fn new(effect: Effect, word: Option<WordId>, site: &'static str, order: Ordering) -> Self {
        let location = Location::caller();
        Self { effect, word, site, order, location, retry: Retry::Outside, planted: false }
    }

    /// What the operation leaves in a word that held `old`, unless it only reads.
    #[inline]
    pub fn written(&self, old: u64) -> Option<u64> {
        match self.effect {
            Effect::Store(value) | Effect::Swap(value) => Some(value),
            Effect::Or(bits) => Some(old | bits),
            Effect::And(bits) => Some(old & bits),
            Effect::Add(amount) => Some(old.wrapping_add(amount)),
            Effect::Sub(amount) => Some(old.wrapping_sub(amount)),
            Effect::Exchange { current, new, .. } => (old == current).then_some(new),
            Effect::Load | Effect::Fence | Effect::Choose(_) | Effect::Block(_) => None,
        }
    }

    /// Whether it may have changed its word, given its result. A store always may have.
    pub fn changed(&self, result: u64) -> bool {
        matches!(self.effect, Effect::Store(_))
            || self.written(result).is_some_and(|new| new != result)
    }

    /// The ordering that takes effect, given its result.
    pub fn effective_order(&self, result: u64) -> Ordering {
        match self.effect {
            Effect::Exchange { current, failure, .. } if result != current => failure,
            _ => self.order,
        }
    }

    /// The name of the method that made it.
    pub fn method(&self) -> &'static str {
        match self.effect {
            Effect::Load => "load",
            Effect::Store(_) => "store",
            Effect::Swap(_) => "swap",
            Effect::Or(_) => "fetch_or",
            Effect::And(_) => "fetch_and",
            Effect::Add(_) => "fetch_add",
            Effect::Sub(_) => "fetch_sub",
            Effect::Exchange { .. } => "compare_exchange",
            Effect::Fence => "fence",
            Effect::Choose(_) => "choose",
            Effect::Block(_) => "block",
        }
    }
}
