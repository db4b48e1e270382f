//! What waits and task wakes share: a slot that a producer claims, and a list of posted slots.
//!
//! ```text
//! open --claim--> Claimed --push--> on the list --take--> the owner has it
//! ```
//!
//! The push is the producer's last touch and its only publication. There is no separate "something
//! is pending" hint that could arrive late, and a drain costs what was posted.

use crate::atomics::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::atomics::{Atomic, Atomics, ConstAtomics};
use crate::handle::last_generation;

/// A producer owns the slot's link, or the slot is on the list, or (a wait) it has been posted.
const CLAIMED: u64 = 1;
const CLOSED: u64 = 1 << 1;
const GENERATION_SHIFT: u32 = 2;

/// What a post or a wake found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Post {
    /// It is in the inbox. Request the executor next.
    Posted,
    /// An earlier post won the wait, or an earlier wake is not yet drained and stands for this one.
    Duplicate,
    /// The owner has closed the wait, or the task has ended.
    Closed,
    /// The slot holds another generation.
    Stale,
    /// The handle names no slot.
    Invalid,
}

/// A task's wake slot if it `REPEATS`, and otherwise a wait's.
pub(crate) struct Mailbox<A: Atomics, const REPEATS: bool> {
    state: A::Word,
    /// The slot that was posted before this one, or 0.
    link: A::Word,
}

impl<A: ConstAtomics, const REPEATS: bool> Mailbox<A, REPEATS> {
    pub(crate) const fn zeroed() -> Self {
        Self { state: A::ZERO, link: A::ZERO }
    }
}

impl<A: Atomics, const REPEATS: bool> Mailbox<A, REPEATS> {
    /// The top bit of a wake slot: the claim is an earlier generation's, and this one has no wake.
    #[inline(always)]
    fn inherited() -> u64 {
        u64::from(REPEATS) << (A::word_bits() - 1)
    }

    #[inline(always)]
    fn generation_room() -> u32 {
        A::word_bits() - GENERATION_SHIFT - u32::from(REPEATS)
    }

    #[inline(always)]
    fn generation_in(word: u64) -> u64 {
        (word & !Self::inherited()) >> GENERATION_SHIFT
    }

    #[cfg(feature = "alloc")]
    pub(crate) fn named(name: &'static str, link: &'static str, slot: u32) -> Self {
        use crate::atomics::{Field, WordName};
        let fields = &[
            Field::flag("Claimed", CLAIMED),
            Field::flag("Closed", CLOSED),
            Field::number("gen", GENERATION_SHIFT, Self::generation_room()),
            Field::flag("Inherited", Self::inherited()),
        ];
        let fields = if REPEATS { fields } else { &fields[..3] };
        Self {
            state: A::word(WordName { name, slot, fields }),
            link: A::word(WordName { name: link, slot, fields: SLOT_NUMBER }),
        }
    }

    #[inline]
    pub(crate) fn generations() -> u64 {
        last_generation::<A>(Self::generation_room())
    }

    /// Starts the slot's next generation, unless it has used its last.
    #[inline]
    pub(crate) fn open(&self) -> Option<u64> {
        self.open_with(0)
    }

    /// As `open`, for a closed wake slot whose last wake is not yet drained. That wake's producer
    /// keeps the link, and its push will carry this generation's first wake too.
    pub(crate) fn inherit(&self) -> Option<u64> {
        self.open_with(CLAIMED | Self::inherited())
    }

    #[inline]
    fn open_with(&self, flags: u64) -> Option<u64> {
        // Only owners change the generation, and claiming the inbox orders one after the other.
        let last = Self::generation_in(self.state.load("mailbox.read-generation", Relaxed));
        if last == Self::generations() {
            return None;
        }
        // Release pairs with the claim: the last life's value was read before this one's is written.
        self.state.store("mailbox.open", (last + 1) << GENERATION_SHIFT | flags, Release);
        Some(last + 1)
    }

    /// Whether the slot is at `generation`. If so, the caller sees all that came before its `open`.
    #[inline]
    pub(crate) fn is_at(&self, generation: u64) -> bool {
        // Acquire pairs with `open`.
        Self::generation_in(self.state.load("mailbox.peek", Acquire)) == generation
    }

    /// Names a state that turned a producer away.
    #[inline]
    fn refusal(word: u64, generation: u64) -> Post {
        if Self::generation_in(word) != generation {
            Post::Stale
        } else if word & CLOSED != 0 {
            Post::Closed
        } else {
            Post::Duplicate
        }
    }

    /// Claims a wait. After [`Post::Posted`] the caller must push.
    #[inline(always)]
    pub(crate) fn claim_once(&self, generation: u64) -> Post {
        let open = generation << GENERATION_SHIFT;
        // Acquire pairs with `open`. A loser publishes nothing, so it need not write.
        let seen = self.state.update("wait.claim", Acquire, Relaxed, |word| {
            (word == open).then_some(open | CLAIMED)
        });
        seen.map_or_else(|word| Self::refusal(word, generation), |_| Post::Posted)
    }

    /// Claims a task wake. Also returns whether the caller has the link, and so must push.
    #[inline(always)]
    pub(crate) fn claim_again(&self, generation: u64) -> (Post, bool) {
        let claimed = generation << GENERATION_SHIFT | CLAIMED;
        // A duplicate writes too. Its Release pairs with `rearm`, so the task sees what this
        // producer did before it woke. Acquire pairs with `rearm`, which gives the link back.
        let seen = self.state.update("wake.claim", AcqRel, Relaxed, |word| {
            (word & !Self::inherited() | CLAIMED == claimed).then_some(claimed)
        });
        match seen {
            Ok(word) if word == claimed => (Post::Duplicate, false),
            Ok(word) => (Post::Posted, word & CLAIMED == 0),
            Err(word) => (Self::refusal(word, generation), false),
        }
    }

    /// Lets the next wake in, once the slot is off the list.
    #[inline]
    pub(crate) fn rearm(&self) {
        // Pairs with `claim_again`, in both directions.
        self.state.fetch_and("wake.rearm", !CLAIMED, AcqRel);
    }

    /// `rearm` after `inherit`. Returns whether this generation was woken meanwhile.
    pub(crate) fn rearm_inherited(&self) -> bool {
        let flags = CLAIMED | Self::inherited();
        // Pairs with `claim_again`, in both directions.
        self.state.fetch_and("wake.rearm-inherited", !flags, AcqRel) & flags == CLAIMED
    }

    /// Closes a wait unless a producer has claimed it.
    pub(crate) fn close_unclaimed(&self, generation: u64) -> bool {
        let open = generation << GENERATION_SHIFT;
        // This and the claim modify one word, so exactly one wins. The list orders the value.
        self.state.compare_exchange("wait.close", open, open | CLOSED, Relaxed, Relaxed).is_ok()
    }

    /// Closes a wait whose post the owner has drained.
    #[inline]
    pub(crate) fn close_drained(&self, generation: u64) {
        // No producer writes a claimed wait, so a plain store loses nothing.
        let closed = generation << GENERATION_SHIFT | CLAIMED | CLOSED;
        self.state.store("wait.close-drained", closed, Relaxed);
    }

    /// Closes the slot whatever its state, and returns whether it was claimed.
    pub(crate) fn shut(&self) -> bool {
        // As in `close_unclaimed`, but it cannot lose.
        self.state.fetch_or("mailbox.shut", CLOSED, Relaxed) & CLAIMED != 0
    }

    /// The slot posted before this one, which the owner has just taken off the list.
    #[inline]
    pub(crate) fn unlink(&self) -> u32 {
        // `PostedList::take` did the ordering.
        let older = self.link.load("mailbox.read-link", Relaxed);
        if older != 0 {
            // Leaves no trace of the order of posts, which keeps a model check small.
            self.link.store("mailbox.clear-link", 0, Relaxed);
        }
        older as u32
    }
}

#[cfg(feature = "alloc")]
const SLOT_NUMBER: &[crate::atomics::Field] = &[crate::atomics::Field::number("slot", 0, 32)];

/// The newest posted slot, or 0. Producers only push and the owner takes all, so a slot that comes
/// back to the head does no harm.
pub(crate) struct PostedList<A: Atomics>(A::Word);

impl<A: ConstAtomics> PostedList<A> {
    pub(crate) const fn zeroed() -> Self {
        Self(A::ZERO)
    }
}

impl<A: Atomics> PostedList<A> {
    #[cfg(feature = "alloc")]
    pub(crate) fn named(name: &'static str) -> Self {
        Self(A::word(crate::atomics::WordName { name, slot: 0, fields: SLOT_NUMBER }))
    }

    #[inline]
    pub(crate) fn push<const REPEATS: bool>(&self, slot: u32, mailbox: &Mailbox<A, REPEATS>) {
        // Release pairs with `take`, for the link and the wait's value.
        let _ = self.0.update("posted.push", Release, Relaxed, |newest| {
            mailbox.link.store("mailbox.write-link", newest, Relaxed);
            Some(slot.into())
        });
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        // A push that this misses is followed by a request, and the acknowledge of that request
        // orders the push before the next look.
        self.0.load("posted.check", Relaxed) == 0
    }

    /// Empties the list and returns its newest slot.
    #[inline]
    pub(crate) fn take(&self) -> u32 {
        // Acquire pairs with every `push` since the last take.
        self.0.swap("posted.take", 0, Acquire) as u32
    }

    /// Whether at least `count` slots are on the list. Changes nothing.
    pub(crate) fn holds<'a, const REPEATS: bool>(
        &self,
        count: u32,
        mailbox: impl Fn(u32) -> &'a Mailbox<A, REPEATS>,
    ) -> bool {
        if count == 0 {
            return true;
        }
        // Acquire pairs with `push`: those producers are done with their slots.
        let mut slot = self.0.load("posted.join", Acquire) as u32;
        for _ in 1..count {
            if slot != 0 {
                slot = mailbox(slot).link.load("mailbox.count-link", Relaxed) as u32;
            }
        }
        slot != 0
    }
}
