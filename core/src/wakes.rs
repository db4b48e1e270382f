//! The owner's half of the repeatable task wakes.
//!
//! A task's wake slot is opened when its handle is first asked for, so a task that nobody wakes
//! from outside costs no atomic operation.

use crate::atomics::Atomics;
use crate::error::{Cause, Resource};
use crate::handle::{WakeHandle, index};
use crate::inbox::Inbox;
use crate::mailbox::Mailbox;
use crate::profile::Profile;
use crate::source::Source;
use crate::tasks::{Queue, Task, Tasks};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum WakeStage {
    Closed,
    Open,
    /// Closed, but a wake had claimed it and is not yet drained.
    InFlight,
    /// As `InFlight`, and the task that this wake was for has ended.
    Orphaned,
    /// Opened for a new task while it was `Orphaned`.
    Inherited,
    /// Closed again before the drain of that wake.
    InheritedInFlight,
}

/// How many wake slots are open, and how many are closed with a wake that is not yet drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Wakes {
    open: u32,
    in_flight: u32,
}

impl Wakes {
    pub(crate) const NONE: Self = Self { open: 0, in_flight: 0 };

    #[inline(always)]
    pub(crate) fn handle<P: Profile>(
        &mut self,
        inbox: &Inbox<P>,
        tasks: &mut Tasks<P>,
        slot: u32,
    ) -> Result<WakeHandle, Cause> {
        let task = tasks.pool.at_mut(slot);
        if !matches!(task.wake_stage, WakeStage::Open | WakeStage::Inherited) {
            let mailbox = inbox.wakes.get(index(slot)).ok_or(Cause::Full(Resource::Tasks))?;
            let is_orphaned = task.wake_stage == WakeStage::Orphaned;
            let opened = if is_orphaned { mailbox.inherit() } else { mailbox.open() };
            task.wake_generation = opened.ok_or(Cause::WornOut(Resource::Tasks))?;
            task.wake_stage = if is_orphaned { WakeStage::Inherited } else { WakeStage::Open };
            self.open += 1;
            self.in_flight -= u32::from(is_orphaned);
        }
        Ok(WakeHandle::join(slot, task.wake_generation))
    }

    /// Frees the slot of a task that has ended, also while a wake for it is on its way.
    #[inline]
    pub(crate) fn release<P: Profile>(
        &mut self,
        inbox: &Inbox<P>,
        tasks: &mut Tasks<P>,
        slot: u32,
    ) {
        let task = tasks.pool.at_mut(slot);
        self.close(inbox, task, slot);
        if task.wake_stage != WakeStage::Closed {
            task.wake_stage = WakeStage::Orphaned;
        }
        let worn = task.wake_generation == inbox.wake_generations();
        tasks.recycle(slot, worn);
    }

    #[inline]
    fn close<P: Profile>(&mut self, inbox: &Inbox<P>, task: &mut Task, slot: u32) {
        let if_claimed = match task.wake_stage {
            WakeStage::Open => WakeStage::InFlight,
            WakeStage::Inherited => WakeStage::InheritedInFlight,
            _ => return,
        };
        let claimed = inbox.wakes.at(slot).shut();
        task.wake_stage = if claimed { if_claimed } else { WakeStage::Closed };
        self.open -= 1;
        self.in_flight += u32::from(claimed);
    }

    /// Rearms a slot that has come off the list, and returns whether its present task was woken.
    #[inline]
    fn receive<A: Atomics>(&mut self, mailbox: &Mailbox<A, true>, task: &mut Task) -> bool {
        let is_woken = match task.wake_stage {
            WakeStage::Inherited | WakeStage::InheritedInFlight => mailbox.rearm_inherited(),
            stage => {
                mailbox.rearm();
                stage != WakeStage::Orphaned
            }
        };
        if matches!(task.wake_stage, WakeStage::Open | WakeStage::Inherited) {
            task.wake_stage = WakeStage::Open;
        } else {
            task.wake_stage = WakeStage::Closed;
            self.in_flight -= 1;
        }
        is_woken
    }

    /// Whether every wake that claimed its slot before `shut` has reached the list.
    pub(crate) fn is_joined<P: Profile>(&self, inbox: &Inbox<P>) -> bool {
        inbox.posted_wakes.holds(self.in_flight, |slot| inbox.wakes.at(slot))
    }
}

/// Both halves of the wakes, for one drain.
pub(crate) struct WakeSource<'a, P: Profile>(pub(crate) &'a mut Wakes, pub(crate) &'a Inbox<P>);

impl<P: Profile> WakeSource<'_, P> {
    fn deliver<Q: Profile>(wakes: &mut Wakes, inbox: &Inbox<P>, tasks: &mut Tasks<Q>) {
        let mut batch = Queue::EMPTY;
        let mut slot = inbox.posted_wakes.take();
        while slot != 0 {
            let mailbox = inbox.wakes.at(slot);
            let older = mailbox.unlink();
            if wakes.receive(mailbox, tasks.pool.at_mut(slot)) && tasks.takes_wake(slot) {
                tasks.unpark_into(&mut batch, slot);
            }
            slot = older;
        }
        tasks.ready_all(batch);
    }
}

impl<P: Profile> Source for WakeSource<'_, P> {
    #[inline(always)]
    fn drain<Q: Profile>(&mut self, tasks: &mut Tasks<Q>) {
        if (self.0.open != 0 || self.0.in_flight != 0) && !self.1.posted_wakes.is_empty() {
            core::hint::cold_path();
            Self::deliver(self.0, self.1, tasks);
        }
    }

    fn shut<Q: Profile>(&mut self, tasks: &mut Tasks<Q>) {
        let mut slot = 0;
        while self.0.open != 0
            && let Some(next) = tasks.pool.after(slot)
        {
            slot = next;
            self.0.close(self.1, tasks.pool.at_mut(slot), slot);
        }
    }
}
