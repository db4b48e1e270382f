//! The owner's half of the repeatable task wakes.
//!
//! A task's wake slot is opened when its handle is first asked for, so a task that nobody wakes
//! from outside costs no atomic operation.

use crate::error::{Cause, Resource};
use crate::handle::WakeHandle;
use crate::inbox::Inbox;
use crate::profile::Profile;
use crate::source::Source;
use crate::tasks::{Queue, State, Task, Tasks};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum WakeStage {
    Closed,
    Open,
    /// Closed, but a wake had claimed it and is not yet drained. The slot cannot be reused before.
    InFlight,
}

/// How many wake slots are in each stage.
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
        if task.wake_stage != WakeStage::Open {
            let generation = inbox.wakes.at(slot).open().ok_or(Cause::WornOut(Resource::Tasks))?;
            (task.wake_generation, task.wake_stage) = (generation, WakeStage::Open);
            self.open += 1;
        }
        Ok(WakeHandle::join(slot, task.wake_generation))
    }

    /// Frees the slot of a task that has ended, or leaves that to the drain of its last wake.
    #[inline]
    pub(crate) fn release<P: Profile>(
        &mut self,
        inbox: &Inbox<P>,
        tasks: &mut Tasks<P>,
        slot: u32,
    ) {
        let task = tasks.pool.at_mut(slot);
        self.close(inbox, task, slot);
        if task.wake_stage == WakeStage::Closed {
            let worn = task.wake_generation == inbox.generations();
            tasks.recycle(slot, worn);
        }
    }

    #[inline]
    fn close<P: Profile>(&mut self, inbox: &Inbox<P>, task: &mut Task, slot: u32) {
        if task.wake_stage != WakeStage::Open {
            return;
        }
        let claimed = inbox.wakes.at(slot).shut();
        task.wake_stage = if claimed { WakeStage::InFlight } else { WakeStage::Closed };
        self.open -= 1;
        self.in_flight += u32::from(claimed);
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
            mailbox.rearm();
            let task = tasks.pool.at_mut(slot);
            if task.wake_stage == WakeStage::InFlight {
                task.wake_stage = WakeStage::Closed;
                wakes.in_flight -= 1;
            }
            if task.state == State::Ended {
                let worn = task.wake_generation == inbox.generations();
                tasks.recycle(slot, worn);
            } else if tasks.takes_wake(slot) {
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
