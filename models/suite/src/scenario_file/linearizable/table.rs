//! The linearizations of one model, each stored once, with the steps between them.
//!
//! A search comes to the same one in many states, so each step of the spec is computed once.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use corogate_seq::lang::{Call, Reply};
use rustc_hash::{FxHashMap, FxHashSet};

use super::linearization::Linearization;

/// Stands for a linearization, a set of them or a call. It is never 0.
pub(super) type Digest = u64;

pub(super) fn digest(value: &impl Hash) -> Digest {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value) | 1
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Event {
    Begin { thread: usize, call: Call },
    End { thread: usize },
}

#[derive(Default)]
pub(super) struct Table {
    linearizations: FxHashMap<Digest, Linearization>,
    sets: FxHashMap<Digest, Arc<[Digest]>>,
    successors: FxHashMap<Digest, Arc<[Digest]>>,
    after_event: FxHashMap<(Digest, Event), Digest>,
    /// By set, thread and result: the set that is left.
    after_result: FxHashMap<(Digest, usize, Reply), Digest>,
}

impl Table {
    /// The set of this one linearization.
    pub fn start(&mut self, linearization: Linearization) -> Digest {
        let linearization = self.add_linearization(linearization);
        self.add_set(vec![linearization])
    }

    /// The set after `thread` has begun `call`.
    pub fn begin(&mut self, set: Digest, thread: usize, call: Call) -> Digest {
        let linearizations = self.sets[&set].clone();
        let begun = linearizations
            .iter()
            .map(|linearization| self.after(*linearization, Event::Begin { thread, call }));
        let begun = begun.collect();
        self.add_set(begun)
    }

    /// The set after the call of `thread` has given `reply`. If none explains that, `Err` has the
    /// results that some linearization would explain.
    pub fn end(&mut self, set: Digest, thread: usize, reply: Reply) -> Result<Digest, Vec<Reply>> {
        if let Some(left) = self.after_result.get(&(set, thread, reply)) {
            return Ok(*left);
        }
        let mut open = self.sets[&set].to_vec();
        let mut seen: FxHashSet<_> = open.iter().copied().collect();
        let (mut left, mut allowed) = (Vec::new(), Vec::new());
        while let Some(linearization) = open.pop() {
            match self.linearizations[&linearization].result(thread) {
                // What other calls do after this one has ended is worked out when they end.
                Some(result) if result.admits(reply) => {
                    left.push(self.after(linearization, Event::End { thread }));
                }
                Some(result) => allowed.push(result.reply),
                None => open
                    .extend(self.successors(linearization).iter().filter(|it| seen.insert(**it))),
            }
        }
        if left.is_empty() {
            allowed.sort();
            allowed.dedup();
            return Err(allowed);
        }
        let left = self.add_set(left);
        self.after_result.insert((set, thread, reply), left);
        Ok(left)
    }

    fn after(&mut self, linearization: Digest, event: Event) -> Digest {
        if let Some(next) = self.after_event.get(&(linearization, event)) {
            return *next;
        }
        let next = match event {
            Event::Begin { thread, call } => {
                self.linearizations[&linearization].begun(thread, call)
            }
            Event::End { thread } => self.linearizations[&linearization].ended(thread),
        };
        let next = self.add_linearization(next);
        self.after_event.insert((linearization, event), next);
        next
    }

    fn successors(&mut self, linearization: Digest) -> Arc<[Digest]> {
        if let Some(known) = self.successors.get(&linearization) {
            return known.clone();
        }
        let next = self.linearizations[&linearization].successors();
        let next: Arc<[_]> =
            next.into_iter().map(|linearization| self.add_linearization(linearization)).collect();
        self.successors.insert(linearization, next.clone());
        next
    }

    fn add_linearization(&mut self, linearization: Linearization) -> Digest {
        let key = digest(&linearization);
        self.linearizations.entry(key).or_insert(linearization);
        key
    }

    fn add_set(&mut self, mut linearizations: Vec<Digest>) -> Digest {
        linearizations.sort_unstable();
        linearizations.dedup();
        let key = digest(&linearizations);
        self.sets.entry(key).or_insert_with(|| linearizations.into());
        key
    }
}
