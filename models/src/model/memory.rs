//! The values of a model's words.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::weak::History;
use super::{Effect, Op, Sightings, Tally, WordId};

/// How loads behave.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Reads {
    /// Each sees the latest write.
    Latest,
    /// Each may see any write that release/acquire allows.
    Weak(Arc<History>),
    /// An engine with a memory model of its own says what each saw.
    Told,
}

/// Cheap to clone: a step that only reads shares its parent's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Memory {
    latest: Arc<[u64]>,
    /// The XOR of a hash of each word and its value, kept up to date by every write.
    digest: u64,
    reads: Reads,
}

/// A bijection of 64-bit values in which each input bit flips about half of the output.
pub(crate) fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

fn term(word: WordId, value: u64) -> u64 {
    scramble(value ^ scramble(u64::from(word.0) + 1))
}

impl Memory {
    pub fn new(values: &[u64]) -> Self {
        let terms = (0..).zip(values).map(|(word, value)| term(WordId(word), *value));
        Self { latest: values.into(), digest: terms.fold(0, |a, b| a ^ b), reads: Reads::Latest }
    }

    /// From here on, a load may see an older write that nothing has ordered before it.
    pub fn weakened(self, threads: usize) -> Self {
        Self { reads: Reads::Weak(Arc::new(History::new(&self.latest, threads))), ..self }
    }

    /// From here on, a load sees whatever value it is given.
    pub fn told(self) -> Self {
        Self { reads: Reads::Told, ..self }
    }

    /// 64 bits that stand for all of it.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        match &self.reads {
            Reads::Weak(history) => {
                BuildHasherDefault::<DefaultHasher>::default().hash_one((self.digest, history))
            }
            Reads::Latest | Reads::Told => self.digest,
        }
    }

    pub fn values(&self) -> &[u64] {
        &self.latest
    }

    pub fn get(&self, word: WordId) -> u64 {
        self.latest[word.index()]
    }

    fn set(&mut self, word: WordId, value: u64) {
        let old = self.get(word);
        if old != value {
            self.digest ^= term(word, old) ^ term(word, value);
            Arc::make_mut(&mut self.latest)[word.index()] = value;
        }
    }

    #[inline]
    pub fn is_enabled(&self, op: &Op) -> bool {
        match &op.effect {
            Effect::Block(block) => {
                block.unchanged.iter().any(|(word, seen)| self.get(*word) != *seen)
            }
            _ => true,
        }
    }

    /// Offers each `pick` with which `op` can go.
    pub fn picks(&self, thread: usize, op: &Op, mut offer: impl FnMut(Option<u64>)) {
        match (&op.effect, &self.reads, op.word) {
            (Effect::Choose(count), ..) => (0..*count).for_each(|pick| offer(Some(pick.into()))),
            (Effect::Load, Reads::Weak(history), Some(word)) => {
                history.visible(thread, word).into_iter().for_each(|value| offer(Some(value)));
            }
            _ if self.is_enabled(op) => offer(None),
            _ => {}
        }
    }

    /// Performs an operation on a word, and returns what it read. A store reads nothing.
    #[inline]
    pub(super) fn apply(
        &mut self,
        thread: usize,
        op: &Op,
        (word, mask): (WordId, u64),
        pick: Option<u64>,
    ) -> u64 {
        let old = self.get(word);
        let new = op.written(old).map(|value| value & mask);
        let read = match &mut self.reads {
            Reads::Weak(history) => Arc::make_mut(history).access(thread, op, word, new, pick),
            Reads::Told if op.effect == Effect::Load => pick.unwrap_or(old),
            Reads::Latest | Reads::Told => old,
        };
        if let Some(new) = new {
            self.set(word, new);
        }
        if matches!(op.effect, Effect::Store(_)) { 0 } else { read }
    }

    pub(super) fn apply_wordless(&mut self, thread: usize, op: &Op, pick: Option<u64>) -> u64 {
        match (&op.effect, &mut self.reads) {
            (Effect::Choose(count), _) => {
                return pick.filter(|pick| *pick < (*count).into()).unwrap_or(0);
            }
            (Effect::Fence, Reads::Weak(history)) => Arc::make_mut(history).fence(thread, op.order),
            (Effect::Block(block), Reads::Weak(history)) => {
                let history = Arc::make_mut(history);
                block.unchanged.iter().for_each(|(word, _)| history.catch_up(thread, *word));
            }
            _ => {}
        }
        0
    }
}

/// An operation on a watched word, with the word's latest value on both sides of it.
pub(crate) struct Access {
    pub thread: usize,
    pub before: u64,
    pub after: u64,
}

/// What a check may do: read the latest value of any word, and write ghost words.
pub(crate) struct Ghost<'a> {
    memory: &'a mut Memory,
    outcomes: &'a [String],
    tally: &'a mut Tally,
}

impl<'a> Ghost<'a> {
    pub(super) fn new(
        memory: &'a mut Memory,
        outcomes: &'a [String],
        tally: &'a mut Tally,
    ) -> Self {
        Self { memory, outcomes, tally }
    }

    pub fn get(&self, word: WordId) -> u64 {
        self.tally.touch(word, false);
        self.memory.get(word)
    }

    /// Every word's latest value. It leaves no footprint.
    #[cfg(test)]
    pub fn values(&self) -> &[u64] {
        self.memory.values()
    }

    pub fn set(&mut self, word: WordId, value: u64) {
        self.tally.touch(word, self.memory.get(word) != value);
        self.memory.set(word, value);
    }

    pub fn add(&mut self, word: WordId, amount: i64) {
        self.set(word, self.get(word).wrapping_add_signed(amount));
    }

    /// Whether a load always sees the latest write.
    pub fn is_sequential(&self) -> bool {
        self.memory.reads == Reads::Latest
    }

    /// Records an outcome, if the model asks for one of that name.
    pub fn reach(&mut self, outcome: &str) {
        if let Some(index) = self.outcomes.iter().position(|name| name == outcome) {
            self.tally.seen.add(Sightings::outcome(index));
        }
    }
}
