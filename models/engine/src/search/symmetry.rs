//! Symmetry reduction: which states count as one.

use super::automaton::NodeId;
use super::state::State;
use crate::model::{Model, SlotSymmetry};

/// Which states count as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symmetry {
    /// Only equal ones.
    None,
    /// Those that differ only in which thread is at which node, with which views. No thread or
    /// check can see a thread's index, so this needs no promise.
    Threads,
    /// Also those that differ only by the model's [`SlotSymmetry`].
    Slots,
}

/// Tells which threads are interchangeable.
pub(super) struct ThreadKeys {
    is_symmetric: bool,
    pub slots: Option<SlotSymmetry>,
}

impl ThreadKeys {
    pub fn new(model: &Model, symmetry: Symmetry) -> Self {
        let slots = model.slot_symmetry.clone().filter(|_| symmetry == Symmetry::Slots);
        Self { is_symmetric: symmetry != Symmetry::None, slots }
    }

    /// A thread's node, and its index where that matters.
    #[inline]
    pub fn key(&self, thread: usize, node: NodeId, published: usize) -> u64 {
        let is_distinct = !self.is_symmetric || self.turns_ahead(thread, published).is_some();
        let identity = if is_distinct { thread as u64 + 2 } else { 1 };
        identity << 32 | u64::from(node.0)
    }

    /// How many threads must publish their slots before this one does. `None` if it has no
    /// symmetric slot, or has published it.
    #[inline]
    pub fn turns_ahead(&self, thread: usize, published: usize) -> Option<usize> {
        let threads = &self.slots.as_ref()?.threads;
        if !threads.contains(&thread) {
            return None;
        }
        (thread - threads.start).checked_sub(published)
    }

    /// Whether swapping two threads leaves the state as it is.
    #[inline]
    pub fn are_symmetric(&self, state: &State, first: usize, second: usize) -> bool {
        let is_free = |thread| self.turns_ahead(thread, state.published).is_none();
        state.nodes[first] == state.nodes[second]
            && self.is_symmetric
            && is_free(first)
            && is_free(second)
            && state.memory.sees_alike(first, second)
    }

    /// Whether an earlier thread stands for this one.
    #[inline]
    pub fn is_redundant(&self, state: &State, thread: usize) -> bool {
        (0..thread).any(|earlier| self.are_symmetric(state, earlier, thread))
    }
}
