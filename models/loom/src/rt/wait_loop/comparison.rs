//! Whether the memory beyond a thread's stack comes back too, and how much of it is compared.
//!
//! A wide comparison takes as long as hundreds of runs, and a search may probe one loop in many
//! thousand histories. So once that has found a loop to change nothing, it gets near ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_KNOWN;
use super::memory::Memory;
use super::region::Scope;

/// The rounds that a wide comparison takes in, beyond those in which the stack comes back twice.
const WIDE_ROUNDS: usize = 64;

/// The rounds that a near one takes in. If the stack comes back later, a wide one follows.
const NEAR_ROUNDS: usize = 8;

/// Comparing a round takes about as long as so many events.
const NEAR_EVENTS: u64 = 1000;
const WIDE_EVENTS: u64 = 8000;

/// The wide comparisons that follow one that has found a change, which may have been another test's.
const WIDE_AFTER_CHANGE: u8 = 32;

/// What the comparisons have found of one loop.
struct Found {
    /// The earliest look whose stack has come back.
    first_look: usize,
    /// The comparisons that must find no change, before near ones are enough.
    wide_left: u8,
}

/// What the comparisons of a search share.
#[derive(Default)]
pub struct Compared {
    pub memory: Memory,
    /// By the name of a loop.
    found: FxHashMap<u64, Found>,
    /// The events that would take as long as the comparisons have.
    pub cost: u64,
}

impl Compared {
    /// The near comparison of a loop, if that is enough.
    pub fn near(&self, name: u64) -> Option<Comparison> {
        let first_look = self.found.get(&name).filter(|found| found.wide_left == 0)?.first_look;
        Some(Comparison::new(Scope::Near, (first_look, first_look + NEAR_ROUNDS)))
    }

    /// Notes whether memory has come back with the stack of this look.
    pub fn note(&mut self, name: u64, scope: Scope, look: usize, is_back: bool) {
        if self.found.len() == MAX_KNOWN {
            self.found.clear();
        }
        let found = self.found.entry(name).or_insert(Found { first_look: look, wide_left: 0 });
        found.first_look = look.min(found.first_look);
        found.wide_left = match is_back {
            // The probe will be done again, and a near comparison might lack the word in doubt.
            true if scope == Scope::Wide && self.memory.has_doubts() => found.wide_left.max(1),
            true => found.wide_left.saturating_sub(1),
            false => WIDE_AFTER_CHANGE,
        };
        self.cost += if scope == Scope::Near { NEAR_EVENTS } else { WIDE_EVENTS };
    }
}

pub struct Comparison {
    pub scope: Scope,
    /// Its first look, and the one by which the stack should have come back.
    pub looks: (usize, usize),
    /// The stack and the changes to other memory at each look.
    states: FxHashSet<(u64, u64)>,
}

impl Comparison {
    pub fn new(scope: Scope, looks: (usize, usize)) -> Self {
        Self { scope, looks, states: FxHashSet::default() }
    }

    pub fn last_look(&self) -> usize {
        let (first, second) = self.looks;
        match self.scope {
            Scope::Near => second,
            Scope::Wide => second + 2 * (second - first) + WIDE_ROUNDS,
        }
    }

    /// If the stack at this look has been seen before, gives whether the whole state has.
    pub fn look(&mut self, look: usize, stack: u64, memory: &Memory) -> Option<bool> {
        if !(self.looks.0..=self.last_look()).contains(&look) {
            return None;
        }
        // At the first look, `memory` is still that of the last comparison.
        let changes = if look == self.looks.0 { 0 } else { memory.fingerprint() };
        let has_stack = self.states.iter().any(|state| state.0 == stack);
        let has_state = !self.states.insert((stack, changes));
        has_stack.then_some(has_state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_near_comparison_is_only_for_a_loop_that_has_not_changed_memory_for_long() {
        let mut compared = Compared::default();
        let mut first_look_after = |look, is_back| {
            compared.note(1, Scope::Wide, look, is_back);
            assert!(compared.near(2).is_none());
            compared.near(1).map(|near| near.looks.0)
        };
        assert_eq!([3, 2, 4].map(|look| first_look_after(look, true)), [3, 2, 2].map(Some));
        assert_eq!(first_look_after(2, false), None);
        let wide = std::iter::repeat_with(|| first_look_after(2, true)).position(|it| it.is_some());
        assert_eq!(wide, Some(usize::from(WIDE_AFTER_CHANGE) - 1));
    }
}
