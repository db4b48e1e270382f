//! Counts the producers that are inside one gate, so that a close can wait for them.
//!
//! The count has a word of its own. Producers can then come and go without disturbing the owner's
//! exact compare-exchanges on the gate. The word repeats the generation, so a stale caller is
//! never counted against a later one.

use crate::atomics::Ordering::{Acquire, Relaxed, Release};
use crate::atomics::{Atomic, Atomics, ConstAtomics, low_bits};
use crate::error::Cause;

/// `generation | Shut | pins`
pub(crate) struct Admission<A: Atomics>(A::Word);

impl<A: ConstAtomics> Admission<A> {
    pub(crate) const fn zeroed() -> Self {
        Self(A::ZERO)
    }
}

impl<A: Atomics> Admission<A> {
    #[cfg(feature = "alloc")]
    pub(crate) fn named(slot: u32) -> Self {
        use crate::atomics::{Field, WordName};
        let fields = &[
            Field::flag("Shut", Self::shut_bit()),
            Field::number("pins", 0, Self::pin_bits()),
            Field::number("gen", Self::generation_shift(), Self::generation_room()),
        ];
        Self(A::word(WordName { name: "admission", slot, fields }))
    }

    fn pin_bits() -> u32 {
        if A::word_bits() == 32 { 10 } else { 19 }
    }

    fn shut_bit() -> u64 {
        1 << Self::pin_bits()
    }

    fn generation_shift() -> u32 {
        Self::pin_bits() + 1
    }

    pub(crate) fn generation_room() -> u32 {
        A::word_bits() - Self::generation_shift()
    }

    /// How many producers may be inside when the last one came to ring the doorbell.
    pub(crate) fn ring_limit() -> u64 {
        low_bits(Self::pin_bits())
    }

    /// Plain pins get half of the count, so that they can never keep a ring out.
    pub(crate) fn pin_limit() -> u64 {
        Self::shut_bit() / 2
    }

    fn pins_in(word: u64) -> u64 {
        word & low_bits(Self::pin_bits())
    }

    fn is_of(word: u64, generation: u64) -> bool {
        word >> Self::generation_shift() == generation
    }

    fn is_shut(word: u64) -> bool {
        word & Self::shut_bit() != 0
    }

    pub(crate) fn open(&self, generation: u64) {
        // Whoever passes the new handle to a producer orders this store.
        self.0.store("admission.open", generation << Self::generation_shift(), Relaxed);
    }

    pub(crate) fn enter(&self, generation: u64, limit: u64) -> Result<(), Cause> {
        let obstacle = |word| {
            if !Self::is_of(word, generation) {
                Some(Cause::StaleHandle)
            } else if Self::is_shut(word) {
                Some(Cause::GateClosed)
            } else {
                (Self::pins_in(word) >= limit).then_some(Cause::TooManyPins)
            }
        };
        let change = |word| obstacle(word).is_none().then(|| word + 1);
        // This and `shut` modify one word, so the owner sees the pin or this sees Shut.
        self.0.update_and_judge("admission.enter", (Relaxed, Relaxed), change, |entered| {
            entered.err().and_then(obstacle).map_or(Ok(()), Err)
        })
    }

    pub(crate) fn leave(&self, generation: u64) -> Result<(), Cause> {
        // Release pairs with `is_empty`: the ring comes before the doorbell is freed.
        let left = self.0.update("admission.leave", Release, Relaxed, |word| {
            (Self::is_of(word, generation) && Self::pins_in(word) > 0).then(|| word - 1)
        });
        match left {
            Ok(_) => Ok(()),
            Err(word) if Self::is_of(word, generation) => Err(Cause::NotPinned),
            Err(_) => Err(Cause::StaleHandle),
        }
    }

    pub(crate) fn shut(&self) {
        // Unconditional, so that no stream of producers can hold it off.
        self.0.fetch_or("admission.shut", Self::shut_bit(), Relaxed);
    }

    /// Whether nobody is inside and nobody can enter.
    pub(crate) fn is_empty(&self) -> bool {
        // Acquire pairs with `leave`.
        let word = self.0.load("admission.join", Acquire);
        Self::is_shut(word) && Self::pins_in(word) == 0
    }

    pub(crate) fn pins(&self) -> u32 {
        Self::pins_in(self.0.load("admission.inspect", Relaxed)) as u32
    }
}
