//! The producers' half of one executor's durable sources: one-shot waits and task wakes.

use core::fmt;

use crate::atomics::Ordering::{Acquire, Relaxed, Release};
use crate::atomics::{Atomic, Atomics, ConstAtomics};
use crate::handle::{WaitHandle, WakeHandle, lookup};
use crate::mailbox::{Mailbox, Post, PostedList};
use crate::profile::{Fixed, Profile, Table};

/// An executor holds slots here, or is bound. Keeps a second executor out.
const IN_USE: u64 = 1;
const BOUND: u64 = 1 << 1;

/// Where producers post to one [`Executor`](crate::Executor). Any thread may use any method; none
/// blocks or allocates, and all are safe in a signal handler.
///
/// A post is durable but wakes nobody: follow [`Post::Posted`] with
/// [`Registry::request`](crate::Registry::request).
pub struct Inbox<P: Profile> {
    mode: <P::Atomics as Atomics>::Word,
    pub(crate) posted_waits: PostedList<P::Atomics>,
    pub(crate) posted_wakes: PostedList<P::Atomics>,
    pub(crate) waits: Table<P::Waits, WaitSlot<P::Atomics>>,
    pub(crate) wakes: Table<P::Tasks, Mailbox<P::Atomics, true>>,
}

pub(crate) struct WaitSlot<A: Atomics> {
    pub(crate) mailbox: Mailbox<A, false>,
    value: A::Word,
    /// The top half of the value where words have 32 bits.
    value_high: A::Word,
}

/// The value is Relaxed on purpose: only the list of posted waits orders it.
impl<A: Atomics> WaitSlot<A> {
    #[inline]
    fn write_value(&self, value: u64) {
        self.value.store("wait.write-value", value, Relaxed);
        if A::word_bits() == 32 {
            self.value_high.store("wait.write-value-high", value >> 32, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn read_value(&self) -> u64 {
        let low = self.value.load("wait.read-value", Relaxed);
        if A::word_bits() == 32 {
            return low + (self.value_high.load("wait.read-value-high", Relaxed) << 32);
        }
        low
    }
}

impl<const E: usize, const T: usize, const W: usize, const C: usize, A: ConstAtomics>
    Inbox<Fixed<E, T, W, C, A>>
{
    /// An empty inbox.
    #[expect(clippy::new_without_default, reason = "meant for a `static`, not for the stack")]
    pub const fn new() -> Self {
        let waits = [const {
            WaitSlot { mailbox: Mailbox::zeroed(), value: A::ZERO, value_high: A::ZERO }
        }; W];
        Self {
            mode: A::ZERO,
            posted_waits: PostedList::zeroed(),
            posted_wakes: PostedList::zeroed(),
            waits: Table::fixed(waits),
            wakes: Table::fixed([const { Mailbox::zeroed() }; T]),
        }
    }
}

#[cfg(feature = "alloc")]
impl<A: Atomics> Inbox<crate::Heap<A>> {
    /// An empty inbox for an executor of at most `tasks` tasks and `waits` waits.
    #[inline]
    pub fn with_capacity(tasks: usize, waits: usize) -> Result<Self, crate::Error> {
        use crate::atomics::{Field, WordName};
        let fields = &[Field::flag("InUse", IN_USE), Field::flag("Bound", BOUND)];
        Ok(Self {
            mode: A::word(WordName { name: "mode", slot: 0, fields }),
            posted_waits: PostedList::named("wait.posted"),
            posted_wakes: PostedList::named("wake.posted"),
            waits: Table::boxed(waits, |slot| WaitSlot {
                mailbox: Mailbox::named("wait", "wait.link", slot),
                value: A::word(WordName { name: "wait.value", slot, fields: &[] }),
                value_high: A::word(WordName { name: "wait.value-high", slot, fields: &[] }),
            })?,
            wakes: Table::boxed(tasks, |slot| Mailbox::named("wake", "wake.link", slot))?,
        })
    }
}

impl<P: Profile> Inbox<P> {
    /// Completes a wait. The first post wins, and it alone writes the value.
    #[inline]
    pub fn post(&self, wait: WaitHandle, value: u64) -> Post {
        self.post_unless(wait, value, |_, _| None)
    }

    /// `refusal` is given the slot and the handle's generation.
    #[inline(always)]
    pub(crate) fn post_unless(
        &self,
        wait: WaitHandle,
        value: u64,
        refusal: impl FnOnce(&Mailbox<P::Atomics, false>, u64) -> Option<Post>,
    ) -> Post {
        let (slot, generation) = wait.split();
        let Some(entry) = lookup(&self.waits, (slot, generation)) else { return Post::Invalid };
        if let Some(refused) = refusal(&entry.mailbox, generation) {
            return refused;
        }
        let heard = entry.mailbox.claim_once(generation);
        if heard == Post::Posted {
            entry.write_value(value);
            self.posted_waits.push(slot, &entry.mailbox);
        }
        heard
    }

    /// Wakes a task. It runs again afterwards, and sees what the caller did before.
    #[inline]
    pub fn wake(&self, task: WakeHandle) -> Post {
        self.wake_unless(task, |_, _| None)
    }

    /// As `post_unless`.
    #[inline(always)]
    pub(crate) fn wake_unless(
        &self,
        task: WakeHandle,
        refusal: impl FnOnce(&Mailbox<P::Atomics, true>, u64) -> Option<Post>,
    ) -> Post {
        let (slot, generation) = task.split();
        let Some(mailbox) = lookup(&self.wakes, (slot, generation)) else { return Post::Invalid };
        if let Some(refused) = refusal(mailbox, generation) {
            return refused;
        }
        let (heard, has_link) = mailbox.claim_again(generation);
        if has_link {
            self.posted_wakes.push(slot, mailbox);
        }
        heard
    }

    /// Whether an executor is bound. Whoever sees it turn `false` also sees the gate retired and
    /// every wait given its outcome.
    pub fn is_bound(&self) -> bool {
        self.mode() & BOUND != 0
    }

    /// Whether no executor is bound and every wait is retired.
    ///
    /// A producer that has started but has claimed nothing cannot be seen here. Free an inbox only
    /// after the platform has joined every caller.
    pub fn is_unused(&self) -> bool {
        self.mode() == 0
    }

    /// How many generations each wait slot has.
    pub fn generations(&self) -> u64 {
        Mailbox::<P::Atomics, false>::generations()
    }

    /// How many generations each task's wake slot has.
    pub fn wake_generations(&self) -> u64 {
        Mailbox::<P::Atomics, true>::generations()
    }

    fn mode(&self) -> u64 {
        // Acquire pairs with `publish_mode`.
        self.mode.load("mode.read", Acquire)
    }

    /// Makes the caller the inbox's one owner, unless it has one.
    pub(crate) fn claim(&self) -> bool {
        // Acquire pairs with the last owner's `publish_mode`.
        self.mode.compare_exchange("mode.claim", 0, IN_USE, Acquire, Relaxed).is_ok()
    }

    pub(crate) fn publish_mode(&self, in_use: bool, bound: bool) {
        let mode = u64::from(in_use) * IN_USE + u64::from(bound) * BOUND;
        // Release pairs with `mode` and `claim`: everything that the owner released comes first.
        self.mode.store("mode.publish", mode, Release);
    }
}

impl<P: Profile> fmt::Debug for Inbox<P> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, waits) = (self.wakes.len(), self.waits.len());
        out.debug_struct("Inbox").field("tasks", &tasks).field("waits", &waits).finish()
    }
}
