//! The drain of the waits.

use core::hint::cold_path;

use super::{ABANDONED, Verdict, Waits};
use crate::inbox::Inbox;
use crate::profile::Profile;
use crate::source::Source;
use crate::tasks::{Queue, Tasks};

/// Both halves of the waits, for one drain.
pub(crate) struct WaitSource<'a, P: Profile>(pub(crate) &'a mut Waits<P>, pub(crate) &'a Inbox<P>);

/// These take the halves apart, so that a drain with nothing to do builds nothing on the stack.
impl<P: Profile> WaitSource<'_, P> {
    fn ready_due<Q: Profile>(waits: &mut Waits<P>, tasks: &mut Tasks<Q>) {
        while tasks.has_due() {
            match tasks.ready_first_due() {
                0 => {}
                wait => _ = waits.pool.at_mut(wait).hand_over(),
            }
        }
    }

    pub(super) fn deliver_posts<Q: Profile>(
        waits: &mut Waits<P>,
        inbox: &Inbox<P>,
        tasks: &mut Tasks<Q>,
    ) {
        let mut batch = Queue::EMPTY;
        let mut slot = inbox.posted_waits.take();
        while slot != 0 {
            let (wait, shared) = (waits.pool.at_mut(slot), inbox.waits.at(slot));
            waits.in_flight -= u32::from(wait.verdict == Verdict::InFlight);
            (wait.verdict, wait.value) = (Verdict::Completed, shared.read_value());
            if wait.waiter != 0 {
                tasks.unpark_into(&mut batch, wait.hand_over());
            } else if wait.generation & ABANDONED != 0 {
                wait.waiter = core::mem::replace(&mut waits.late, slot);
            }
            slot = shared.mailbox.unlink();
        }
        tasks.ready_all(batch);
    }
}

impl<P: Profile> Source for WaitSource<'_, P> {
    #[inline(always)]
    fn drain<Q: Profile>(&mut self, tasks: &mut Tasks<Q>) {
        if tasks.has_due() {
            cold_path();
            Self::ready_due(self.0, tasks);
        }
        if self.0.len() != 0 && !self.1.posted_waits.is_empty() {
            cold_path();
            Self::deliver_posts(self.0, self.1, tasks);
        }
    }

    fn shut<Q: Profile>(&mut self, _: &mut Tasks<Q>) {
        let Self(waits, inbox) = self;
        let mut slot = 0;
        while let Some(next) = waits.pool.after(slot) {
            slot = next;
            waits.shut(inbox, slot);
        }
    }
}
