//! Whether the memory beyond a thread's stack comes back too, and how much of it is compared.
//!
//! A comparison takes as long as tens of runs, and a search may probe one loop in many thousand
//! histories. So it compares less as it learns that the loop changes nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::MAX_KNOWN;
use super::memory::{Memory, OwnHeap, Scope};

/// The rounds that are compared, beyond those in which the stack comes back twice.
const COMPARED_ROUNDS: usize = 64;

/// After so many compared rounds, a stack that has always come back alone needs no comparison.
const ALWAYS_COMPARED: usize = 32;

/// A loop, and the state in which a thread is in it.
#[derive(Clone, Copy, Default)]
pub struct Subject {
    /// Names the place of the loop's yield.
    pub place: u64,
    /// Names the thread's stack in any run.
    pub stack: u64,
    /// Whether the round writes a lock or a cell that has pointers. Other threads change that too.
    pub writes_data: bool,
}

/// What the comparisons of the whole search have found.
#[derive(Default)]
pub struct Compared {
    heap: OwnHeap,
    rounds: usize,
    /// The pages that they have read.
    pub pages: usize,
    /// By the name of a stack, whether all memory has always come back with it. By that of a place,
    /// whether the whole heap has.
    is_idle: FxHashMap<u64, bool>,
}

impl Compared {
    /// The comparison that is needed, if any, of a stack that was the same at these two looks.
    pub fn plan(&self, subject: Subject, first: usize, second: usize) -> Option<Comparison> {
        let is_idle = |name| self.is_idle.get(&name) == Some(&true);
        let scope = match subject {
            _ if !is_idle(subject.place) => Scope::Heap,
            _ if !is_idle(subject.stack) || self.rounds < ALWAYS_COMPARED => Scope::Reached,
            Subject { writes_data: true, .. } => Scope::Data,
            _ => return None,
        };
        Some(Comparison {
            looks: (first, second),
            memory: Memory::new(&self.heap, scope),
            states: FxHashSet::default(),
        })
    }

    pub fn note(&mut self, subject: Subject, is_idle: bool, memory: &mut Memory) {
        if self.is_idle.len() >= MAX_KNOWN {
            self.is_idle.clear();
        }
        let place = (memory.scope == Scope::Heap).then_some(subject.place);
        for name in place.into_iter().chain([subject.stack]) {
            *self.is_idle.entry(name).or_insert(true) &= is_idle;
        }
        self.pages += std::mem::take(&mut memory.cost);
    }
}

pub struct Comparison {
    /// The first two that had the same stack.
    pub looks: (usize, usize),
    pub memory: Memory,
    /// The stack and the changes to other memory at each look.
    states: FxHashSet<(u64, u64)>,
}

impl Comparison {
    pub fn last_look(&self) -> usize {
        let (first, second) = self.looks;
        second + 2 * (second - first) + COMPARED_ROUNDS
    }

    /// If the stack at this look has been seen before, gives whether the whole state has.
    pub fn look(&mut self, look: usize, stack: u64, all: &mut Compared) -> Option<bool> {
        if look < self.looks.0 {
            return None;
        }
        all.rounds += usize::from(look > self.looks.0);
        let has_stack = self.states.iter().any(|state| state.0 == stack);
        let has_state = !self.states.insert((stack, self.memory.fingerprint()));
        has_stack.then_some(has_state)
    }
}
