//! The guesses of one model, each stored once, with the steps between them.
//!
//! A search comes to the same guess in many states, so each step of the spec is computed once.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use corogate_seq::lang::{Call, Reply};
use rustc_hash::{FxHashMap, FxHashSet};

use super::guess::Guess;

/// Stands for a guess, a set of them or a call. It is never 0.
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
    guesses: FxHashMap<Digest, Guess>,
    sets: FxHashMap<Digest, Arc<[Digest]>>,
    successors: FxHashMap<Digest, Arc<[Digest]>>,
    after_event: FxHashMap<(Digest, Event), Digest>,
    /// By set, thread and result: the set that is left.
    after_result: FxHashMap<(Digest, usize, Reply), Digest>,
}

impl Table {
    /// The set of this one guess.
    pub fn start(&mut self, guess: Guess) -> Digest {
        let guess = self.add_guess(guess);
        self.add_set(vec![guess])
    }

    /// The set after `thread` has begun `call`.
    pub fn begin(&mut self, set: Digest, thread: usize, call: Call) -> Digest {
        let guesses = self.sets[&set].clone();
        let begun = guesses.iter().map(|guess| self.after(*guess, Event::Begin { thread, call }));
        let begun = begun.collect();
        self.add_set(begun)
    }

    /// The set after the call of `thread` has given `reply`. If no guess explains that, the
    /// results that some guess would.
    pub fn end(&mut self, set: Digest, thread: usize, reply: Reply) -> Result<Digest, Vec<Reply>> {
        if let Some(left) = self.after_result.get(&(set, thread, reply)) {
            return Ok(*left);
        }
        let mut open = self.sets[&set].to_vec();
        let mut seen: FxHashSet<_> = open.iter().copied().collect();
        let (mut left, mut allowed) = (Vec::new(), Vec::new());
        while let Some(guess) = open.pop() {
            match self.guesses[&guess].result(thread) {
                // What other calls do after this one has ended can be guessed when they end.
                Some(result) if result.admits(reply) => {
                    left.push(self.after(guess, Event::End { thread }));
                }
                Some(result) => allowed.push(result.reply),
                None => open.extend(self.successors(guess).iter().filter(|it| seen.insert(**it))),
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

    fn after(&mut self, guess: Digest, event: Event) -> Digest {
        if let Some(next) = self.after_event.get(&(guess, event)) {
            return *next;
        }
        let next = match event {
            Event::Begin { thread, call } => self.guesses[&guess].begun(thread, call),
            Event::End { thread } => self.guesses[&guess].ended(thread),
        };
        let next = self.add_guess(next);
        self.after_event.insert((guess, event), next);
        next
    }

    fn successors(&mut self, guess: Digest) -> Arc<[Digest]> {
        if let Some(known) = self.successors.get(&guess) {
            return known.clone();
        }
        let next = self.guesses[&guess].successors();
        let next: Arc<[_]> = next.into_iter().map(|guess| self.add_guess(guess)).collect();
        self.successors.insert(guess, next.clone());
        next
    }

    fn add_guess(&mut self, guess: Guess) -> Digest {
        let key = digest(&guess);
        self.guesses.entry(key).or_insert(guess);
        key
    }

    fn add_set(&mut self, mut guesses: Vec<Digest>) -> Digest {
        guesses.sort_unstable();
        guesses.dedup();
        let key = digest(&guesses);
        self.sets.entry(key).or_insert_with(|| guesses.into());
        key
    }
}
