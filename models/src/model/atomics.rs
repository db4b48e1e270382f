//! The core's atomics trait, implemented by asking the engine.

use std::hash::Hash;

use corogate_core::atomics::{Atomic, Atomics, Field, Ordering, Site, WordName, update_loop};

use super::{Context, Effect, Op, WordId, WordInfo};

/// Atomics whose every operation is a step of a model.
#[derive(Debug)]
pub(crate) struct Modelled;

/// A modelled word. It is only a name: its value belongs to the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word(pub WordId);

impl Word {
    /// Adds a word of `bits` bits to the model that is being set up.
    pub fn new(kind: &str, slot: u32, fields: &[Field], bits: u32, initial: u64) -> Self {
        let mask = u64::MAX >> (u64::BITS - bits);
        let info = WordInfo { kind: kind.to_owned(), slot, fields: fields.to_vec(), mask };
        Self(Context::current().create(info, initial & mask))
    }

    #[track_caller]
    fn issue(&self, effect: Effect, site: Site, order: Ordering) -> u64 {
        Context::current().issue(Op::new(effect, Some(self.0), site, order))
    }
}

impl Atomics for Modelled {
    type Word = Word;

    fn word(name: WordName<'_>) -> Word {
        Word::new(name.name, name.slot, name.fields, Self::word_bits(), 0)
    }

    fn word_bits() -> u32 {
        Context::word_bits()
    }

    fn generation_bits() -> u32 {
        Context::current().settings().generation_bits
    }
}

impl Atomic for Word {
    fn load(&self, site: Site, order: Ordering) -> u64 {
        assert!(!matches!(order, Ordering::Release | Ordering::AcqRel), "a load cannot release");
        self.issue(Effect::Load, site, order)
    }

    fn store(&self, site: Site, value: u64, order: Ordering) {
        assert!(!matches!(order, Ordering::Acquire | Ordering::AcqRel), "a store cannot acquire");
        self.issue(Effect::Store(value), site, order);
    }

    fn swap(&self, site: Site, value: u64, order: Ordering) -> u64 {
        self.issue(Effect::Swap(value), site, order)
    }

    fn fetch_or(&self, site: Site, bits: u64, order: Ordering) -> u64 {
        self.issue(Effect::Or(bits), site, order)
    }

    fn fetch_and(&self, site: Site, bits: u64, order: Ordering) -> u64 {
        self.issue(Effect::And(bits), site, order)
    }

    fn fetch_add(&self, site: Site, amount: u64, order: Ordering) -> u64 {
        self.issue(Effect::Add(amount), site, order)
    }

    fn fetch_sub(&self, site: Site, amount: u64, order: Ordering) -> u64 {
        self.issue(Effect::Sub(amount), site, order)
    }

    fn compare_exchange(
        &self,
        site: Site,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        assert!(
            !matches!(failure, Ordering::Release | Ordering::AcqRel),
            "a failure cannot release"
        );
        let old = self.issue(Effect::Exchange { current, new, failure }, site, success);
        if old == current { Ok(old) } else { Err(old) }
    }

    fn update(
        &self,
        site: Site,
        write: Ordering,
        read: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        let context = Context::current();
        // No closure here: it would hide the caller's source line from the loop.
        let outer = context.begin_update(self.0);
        let result = update_loop(self, site, write, read, change);
        context.end_update(outer);
        result
    }

    fn update_and_judge<Verdict: Hash>(
        &self,
        site: Site,
        (write, read): (Ordering, Ordering),
        change: impl Fn(u64) -> Option<u64>,
        judge: impl Fn(Result<u64, u64>) -> Verdict,
    ) -> Verdict {
        let context = Context::current();
        let start = context.position();
        let verdict = judge(self.update(site, write, read, change));
        context.remember_only(start, &verdict);
        verdict
    }
}
