//! The atomics that the core is generic over.
//!
//! One source runs natively and under each model checker. Every operation carries a *site*, a
//! name such as `gate.request` that stays the same when source lines move.

pub use core::sync::atomic::Ordering;

/// The stable name of one atomic operation in the source.
pub type Site = &'static str;

/// One atomic word. Values travel as `u64`; a 32-bit word keeps the low half.
pub trait Atomic: Send + Sync {
    /// Reads the word.
    #[track_caller]
    fn load(&self, site: Site, order: Ordering) -> u64;

    /// Writes the word.
    #[track_caller]
    fn store(&self, site: Site, value: u64, order: Ordering);

    /// Writes the word and returns what it held.
    #[track_caller]
    fn swap(&self, site: Site, value: u64, order: Ordering) -> u64;

    /// Sets bits and returns the old value.
    #[track_caller]
    fn fetch_or(&self, site: Site, bits: u64, order: Ordering) -> u64;

    /// Keeps only `bits` and returns the old value.
    #[track_caller]
    fn fetch_and(&self, site: Site, bits: u64, order: Ordering) -> u64;

    /// Adds, wrapping at the word's width, and returns the old value.
    #[track_caller]
    fn fetch_add(&self, site: Site, amount: u64, order: Ordering) -> u64;

    /// Subtracts, wrapping at the word's width, and returns the old value.
    #[track_caller]
    fn fetch_sub(&self, site: Site, amount: u64, order: Ordering) -> u64;

    /// Replaces `current` by `new`, or returns the other value it found. Never fails spuriously.
    #[track_caller]
    fn compare_exchange(
        &self,
        site: Site,
        current: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64>;

    /// Applies `change` to the word, again whenever another thread got in between.
    ///
    /// Returns `Ok` with the value that was replaced, or `Err` with the one for which `change`
    /// gave `None`. A failed attempt must leave nothing behind in the calling thread: that lets a
    /// checker fold the retries. An implementation that needs to know where the loop starts and
    /// ends wraps [`update_loop`].
    #[inline(always)]
    #[track_caller]
    fn update(
        &self,
        site: Site,
        write: Ordering,
        read: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, u64> {
        update_loop(self, site, write, read, change)
    }

    /// As [`update`](Self::update), but the caller learns only what `judge` makes of the result.
    /// A checker can then treat all callers that were told the same as one.
    #[inline(always)]
    #[track_caller]
    fn update_and_judge<Verdict: core::hash::Hash>(
        &self,
        site: Site,
        (write, read): (Ordering, Ordering),
        change: impl Fn(u64) -> Option<u64>,
        judge: impl Fn(Result<u64, u64>) -> Verdict,
    ) -> Verdict {
        judge(self.update(site, write, read, change))
    }
}

/// The core's only retry loop; see [`Atomic::update`].
#[inline(always)]
#[track_caller]
pub fn update_loop(
    word: &(impl Atomic + ?Sized),
    site: Site,
    write: Ordering,
    read: Ordering,
    change: impl Fn(u64) -> Option<u64>,
) -> Result<u64, u64> {
    let mut seen = word.load(site, read);
    loop {
        let new = change(seen).ok_or(seen)?;
        match word.compare_exchange(site, seen, new, write, read) {
            Ok(old) => return Ok(old),
            Err(newer) => seen = newer,
        }
    }
}

/// A family of atomic words, and the widths that the core may assume of them.
pub trait Atomics: 'static {
    /// The word type.
    type Word: Atomic;

    /// Makes a word that holds zero.
    fn word(name: WordName<'_>) -> Self::Word;

    /// The width of a word: 32 or 64.
    fn word_bits() -> u32;

    /// The most bits a generation may use, at least 1. A table uses fewer if its word has no room.
    fn generation_bits() -> u32;
}

/// Atomics whose words can be made at compile time, for tables in a `static`.
pub trait ConstAtomics: Atomics {
    /// A word that holds zero.
    const ZERO: Self::Word;
}

/// What a trace calls a word, and how it decodes the word's value.
#[derive(Clone, Copy, Debug)]
pub struct WordName<'a> {
    /// The stable name, such as `gate`.
    pub name: &'static str,
    /// The slot that the word belongs to, or 0 if its table has only one such word.
    pub slot: u32,
    /// The parts of the word. A plain number has none.
    pub fields: &'a [Field],
}

/// A named run of bits in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// What a trace calls it.
    pub name: &'static str,
    /// The position of its lowest bit.
    pub shift: u32,
    /// Its width. One bit is shown as a flag, more as a number.
    pub bits: u32,
}

impl Field {
    /// A flag, given by a mask with one bit set.
    pub const fn flag(name: &'static str, mask: u64) -> Self {
        Self { name, shift: mask.trailing_zeros(), bits: 1 }
    }

    /// A number of `bits` bits, starting at bit `shift`.
    pub const fn number(name: &'static str, shift: u32, bits: u32) -> Self {
        Self { name, shift, bits }
    }

    /// This field's value in `word`.
    pub const fn of(&self, word: u64) -> u64 {
        match word.checked_shr(self.shift) {
            Some(shifted) => shifted & low_bits(self.bits),
            None => 0,
        }
    }
}

/// A mask of the lowest `count` bits.
#[inline]
pub(crate) const fn low_bits(count: u32) -> u64 {
    if count >= u64::BITS { u64::MAX } else { (1 << count) - 1 }
}
