//! The owner's half of the one-shot waits.
//!
//! ```text
//! free --open--> Open --close--> Closing --quiesce--> Quiesced --retire--> free
//! ```
//!
//! Beside that runs the outcome. A drained post gives `Completed`; a quiesce gives `Cancelled` if
//! no post won. It is consumed when the parked task is readied, or by `take`.
//!
//! `abandon` goes from any stage to free in one call, unless a post has won and has yet to arrive.

mod source;

use crate::atomics::Atomics;
use crate::error::{Cause, Race, Resource};
use crate::handle::WaitHandle;
use crate::inbox::Inbox;
use crate::pool::{Entry, Pool};
use crate::profile::{Fixed, Profile, value_traits};
use crate::tasks::Tasks;

pub(crate) use source::WaitSource;

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// A post won, with this value.
    Completed(u64),
    /// The owner closed the wait before any post.
    Cancelled,
}

/// What closing a wait found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "a post may have beaten the close"]
pub enum WaitClose {
    /// Later posts hear closed. Have the platform unregister the wait, then quiesce it.
    Started,
    /// A post won and no poll has drained it yet. Nothing changed; close again after a poll.
    CompletionPending,
    /// The wait was closed before.
    AlreadyClosing,
    /// The wait was closed and quiesced before.
    AlreadyQuiesced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Free,
    Open,
    Closing,
    Quiesced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Verdict {
    Undecided,
    /// A post had won when the wait was abandoned or the executor closed, and is not yet drained.
    InFlight,
    Completed,
    Cancelled,
}

/// In the generation of a wait that was abandoned under a post, so that no handle matches it.
const ABANDONED: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Wait {
    generation: u64,
    value: u64,
    /// The slot of the task that is parked on it, or 0. Once it is abandoned and drained: the slot of
    /// the next such wait.
    waiter: u32,
    stage: Stage,
    verdict: Verdict,
    consumed: bool,
}

impl Entry for Wait {
    const VACANT: Self = Self {
        generation: 0,
        value: 0,
        waiter: 0,
        stage: Stage::Free,
        verdict: Verdict::Undecided,
        consumed: false,
    };
    const RESOURCE: Resource = Resource::Waits;
}

impl Wait {
    #[inline]
    fn outcome(&self) -> Option<Outcome> {
        match self.verdict {
            Verdict::Undecided | Verdict::InFlight => None,
            Verdict::Completed => Some(Outcome::Completed(self.value)),
            Verdict::Cancelled => Some(Outcome::Cancelled),
        }
    }

    #[inline]
    fn check_unclaimed(&self) -> Result<(), Cause> {
        if self.consumed {
            return Err(Cause::Consumed);
        }
        if self.waiter != 0 {
            return Err(Cause::ParkedOn);
        }
        Ok(())
    }

    /// Marks the outcome as consumed by the parked task, and returns that task's slot.
    #[inline]
    fn hand_over(&mut self) -> u32 {
        self.consumed = true;
        core::mem::take(&mut self.waiter)
    }
}

pub(crate) struct Waits<P: Profile> {
    pool: Pool<P::Waits, Wait>,
    /// How many waits are `InFlight`.
    in_flight: u32,
    /// The newest abandoned wait whose post has arrived since, or 0.
    late: u32,
}

value_traits!(Waits<P: Profile> { pool, in_flight, late });

impl<const E: usize, const T: usize, const W: usize, const C: usize, A: Atomics>
    Waits<Fixed<E, T, W, C, A>>
{
    pub(crate) const fn fixed() -> Self {
        Self { pool: Pool::fixed(), in_flight: 0, late: 0 }
    }
}

#[cfg(feature = "alloc")]
impl<A: Atomics> Waits<crate::Heap<A>> {
    #[inline]
    pub(crate) fn boxed(waits: usize) -> Result<Self, crate::Error> {
        Ok(Self { pool: Pool::boxed(waits)?, in_flight: 0, late: 0 })
    }
}

impl<P: Profile> Waits<P> {
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.pool.len()
    }

    #[inline(always)]
    fn find(&self, wait: WaitHandle) -> Result<u32, Cause> {
        let (slot, generation) = wait.split();
        // A free entry has generation 0, which no valid handle has.
        if self.pool.find((slot, generation))?.generation != generation {
            return Err(Cause::StaleHandle);
        }
        Ok(slot)
    }

    #[inline(always)]
    pub(crate) fn open(&mut self, inbox: &Inbox<P>) -> Result<WaitHandle, Cause> {
        loop {
            let (slot, wait) = self.pool.take()?;
            if let Some(generation) = inbox.waits.at(slot).mailbox.open() {
                (wait.generation, wait.stage) = (generation, Stage::Open);
                return Ok(WaitHandle::join(slot, generation));
            }
            // An earlier executor on this inbox wore the slot out. Each is skipped once.
            self.pool.free(slot, true);
        }
    }

    #[inline]
    pub(crate) fn close(&mut self, inbox: &Inbox<P>, wait: WaitHandle) -> Result<WaitClose, Cause> {
        let slot = self.find(wait)?;
        let (wait, mailbox) = (self.pool.at_mut(slot), &inbox.waits.at(slot).mailbox);
        match (wait.stage, wait.verdict) {
            (Stage::Closing, _) => return Ok(WaitClose::AlreadyClosing),
            (Stage::Quiesced, _) => return Ok(WaitClose::AlreadyQuiesced),
            (_, Verdict::Completed) => mailbox.close_drained(wait.generation),
            _ if mailbox.close_unclaimed(wait.generation) => {}
            _ => return Ok(WaitClose::CompletionPending),
        }
        wait.stage = Stage::Closing;
        Ok(WaitClose::Started)
    }

    #[inline]
    pub(crate) fn quiesce(
        &mut self,
        tasks: &mut Tasks<P>,
        wait: WaitHandle,
    ) -> Result<Race<Outcome>, Cause> {
        let slot = self.find(wait)?;
        let wait = self.pool.at(slot);
        match (wait.stage, wait.verdict) {
            (Stage::Closing, Verdict::InFlight) => Ok(Race::Lost),
            (Stage::Closing, _) => Ok(Race::Won(self.settle(tasks, slot))),
            (Stage::Quiesced, _) => Err(Cause::WaitQuiesced),
            _ => Err(Cause::WaitOpen),
        }
    }

    /// Quiesces a closed wait: this is where a cancellation takes effect.
    #[inline]
    fn settle(&mut self, tasks: &mut Tasks<P>, slot: u32) -> Outcome {
        let wait = self.pool.at_mut(slot);
        wait.stage = Stage::Quiesced;
        if let Some(outcome) = wait.outcome() {
            return outcome;
        }
        wait.verdict = Verdict::Cancelled;
        if wait.waiter != 0 {
            tasks.make_due(wait.waiter);
        }
        Outcome::Cancelled
    }

    /// Quiesces every wait, after `shut`, the join and the last drain.
    pub(crate) fn settle_all(&mut self, tasks: &mut Tasks<P>) {
        let mut slot = 0;
        while let Some(next) = self.pool.after(slot) {
            slot = next;
            self.settle(tasks, slot);
        }
    }

    #[inline]
    pub(crate) fn outcome(&self, wait: WaitHandle) -> Option<Outcome> {
        self.pool.at(self.find(wait).ok()?).outcome()
    }

    pub(crate) fn take(&mut self, wait: WaitHandle) -> Result<Outcome, Cause> {
        let slot = self.find(wait)?;
        let wait = self.pool.at_mut(slot);
        wait.check_unclaimed()?;
        let outcome = wait.outcome().ok_or(Cause::NoOutcome)?;
        wait.consumed = true;
        Ok(outcome)
    }

    #[inline]
    pub(crate) fn retire(&mut self, inbox: &Inbox<P>, wait: WaitHandle) -> Result<(), Cause> {
        let slot = self.find(wait)?;
        let wait = self.pool.at_mut(slot);
        match wait.stage {
            Stage::Quiesced if wait.consumed => {}
            Stage::Quiesced => return Err(Cause::NotConsumed),
            Stage::Closing => return Err(Cause::WaitClosing),
            _ => return Err(Cause::WaitOpen),
        }
        self.free(inbox, slot);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn finish(&mut self, inbox: &Inbox<P>, wait: WaitHandle) -> Result<Outcome, Cause> {
        let slot = self.find(wait)?;
        let wait = self.pool.at(slot);
        let outcome = wait.outcome().ok_or(Cause::NoOutcome)?;
        if wait.waiter != 0 {
            return Err(Cause::ParkedOn);
        }
        if wait.stage == Stage::Open {
            inbox.waits.at(slot).mailbox.close_drained(wait.generation);
        }
        self.free(inbox, slot);
        Ok(outcome)
    }

    /// `None` if a post has won and is not yet on the list.
    pub(crate) fn abandon(
        &mut self,
        inbox: &Inbox<P>,
        tasks: &mut Tasks<P>,
        handle: WaitHandle,
    ) -> Result<Option<Outcome>, Cause> {
        let slot = self.find(handle)?;
        if self.pool.at(slot).waiter != 0 {
            return Err(Cause::ParkedOn);
        }
        self.shut(inbox, slot);
        if self.pool.at(slot).verdict == Verdict::InFlight {
            WaitSource::deliver_posts(self, inbox, tasks);
        }
        let wait = self.pool.at_mut(slot);
        if wait.verdict == Verdict::InFlight {
            wait.generation |= ABANDONED;
            return Ok(None);
        }
        let outcome = wait.outcome().unwrap_or(Outcome::Cancelled);
        self.free(inbox, slot);
        Ok(Some(outcome))
    }

    #[inline(always)]
    pub(crate) fn has_late(&self) -> bool {
        self.late != 0
    }

    /// Frees an abandoned wait whose post has arrived, and returns that post.
    pub(crate) fn take_late(&mut self, inbox: &Inbox<P>) -> Option<(WaitHandle, u64)> {
        let slot = self.has_late().then_some(self.late)?;
        let wait = self.pool.at_mut(slot);
        wait.generation &= !ABANDONED;
        let post = (WaitHandle::join(slot, wait.generation), wait.value);
        self.late = wait.waiter;
        self.free(inbox, slot);
        Some(post)
    }

    /// Closes a wait whatever a producer has done to it.
    fn shut(&mut self, inbox: &Inbox<P>, slot: u32) {
        let wait = self.pool.at_mut(slot);
        if wait.stage != Stage::Open {
            return;
        }
        wait.stage = Stage::Closing;
        if inbox.waits.at(slot).mailbox.shut() && wait.verdict == Verdict::Undecided {
            wait.verdict = Verdict::InFlight;
            self.in_flight += 1;
        }
    }

    /// Readies the task that is parked on `slot` without an outcome. One that is due stays so.
    pub(crate) fn evict(&mut self, tasks: &mut Tasks<P>, slot: u32) {
        let wait = self.pool.at_mut(slot);
        if wait.outcome().is_none() {
            tasks.unpark(core::mem::take(&mut wait.waiter));
        }
    }

    #[inline(always)]
    fn free(&mut self, inbox: &Inbox<P>, slot: u32) {
        let worn = self.pool.at(slot).generation == inbox.generations();
        self.pool.free(slot, worn);
    }

    #[inline(always)]
    pub(crate) fn park(
        &mut self,
        tasks: &mut Tasks<P>,
        task: u32,
        wait: WaitHandle,
    ) -> Result<(), Cause> {
        let slot = self.find(wait)?;
        let wait = self.pool.at_mut(slot);
        wait.check_unclaimed()?;
        wait.waiter = task;
        tasks.park(task, slot);
        if wait.outcome().is_some() {
            tasks.make_due(task);
        }
        Ok(())
    }

    /// Whether every post that won before `shut` has reached the list.
    pub(crate) fn is_joined(&self, inbox: &Inbox<P>) -> bool {
        inbox.posted_waits.holds(self.in_flight, |slot| &inbox.waits.at(slot).mailbox)
    }

    pub(crate) fn handles(&self) -> impl Iterator<Item = WaitHandle> {
        self.pool.live_slots().filter_map(|slot| {
            let generation = self.pool.at(slot).generation;
            (generation & ABANDONED == 0).then(|| WaitHandle::join(slot, generation))
        })
    }
}
