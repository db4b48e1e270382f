//! Atomics that wrap any others, to let the player choose the generation width at run time and see
//! in constant time whether a call changed any shared word.

use std::cell::Cell;
use std::marker::PhantomData;

use corogate_core::atomics::{Atomic, Atomics, Ordering, Site, WordName};

thread_local! {
    // `Atomics` has no `self`, so the player sets this before each call.
    static GENERATION_BITS: Cell<u32> = const { Cell::new(u32::MAX) };
    static DIGEST: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn set_generation_bits(bits: u32) {
    GENERATION_BITS.set(bits);
}

/// Differs from an earlier digest if this thread has changed a word since and not changed it back.
pub(super) fn digest() -> u64 {
    DIGEST.get()
}

pub(super) struct Watched<A>(PhantomData<A>);

pub(super) struct WatchedWord<W>(W);

impl<A: Atomics> Atomics for Watched<A> {
    type Word = WatchedWord<A::Word>;

    fn word(name: WordName<'_>) -> Self::Word {
        WatchedWord(A::word(name))
    }

    fn word_bits() -> u32 {
        A::word_bits()
    }

    fn generation_bits() -> u32 {
        GENERATION_BITS.get().min(A::generation_bits())
    }
}

impl<W: Atomic> WatchedWord<W> {
    /// A hash of the word's address and value. It is one-to-one in the value.
    #[inline]
    fn mark(&self) -> u64 {
        const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
        let address = (std::ptr::from_ref(self).addr() as u64).wrapping_mul(ODD);
        let mixed = (self.0.load("seq.watch", Ordering::Relaxed) ^ address).wrapping_mul(ODD);
        (mixed ^ mixed >> 32).wrapping_mul(ODD)
    }

    #[inline]
    fn watch<T>(&self, write: impl FnOnce(&W) -> T) -> T {
        let before = self.mark();
        let result = write(&self.0);
        DIGEST.set(DIGEST.get() ^ before ^ self.mark());
        result
    }
}

macro_rules! watch_writes {
    ($($name:ident -> $result:ty),*) => {$(
        fn $name(&self, site: Site, operand: u64, order: Ordering) -> $result {
            self.watch(|word| word.$name(site, operand, order))
        }
    )*};
}

impl<W: Atomic> Atomic for WatchedWord<W> {
    fn load(&self, site: Site, order: Ordering) -> u64 {
        self.0.load(site, order)
    }

    watch_writes!(store -> (), swap -> u64, fetch_or -> u64, fetch_and -> u64, fetch_add -> u64, fetch_sub -> u64);

    fn compare_exchange(
        &self,
        site: Site,
        old: u64,
        new: u64,
        won: Ordering,
        lost: Ordering,
    ) -> Result<u64, u64> {
        self.watch(|word| word.compare_exchange(site, old, new, won, lost))
    }

    fn update(
        &self,
        site: Site,
        write: Ordering,
        read: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        self.watch(|word| word.update(site, write, read, change))
    }
}
