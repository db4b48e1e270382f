//! The owner's calls on one-shot waits. All are legal during an action.

use super::{Executor, Home};
use crate::error::{Call, Error, Race};
use crate::handle::WaitHandle;
use crate::source::Source;
use crate::waits::{Outcome, WaitClose};

impl<H: Home, S: Source> Executor<H, S> {
    /// Reserves a wait that a producer completes through [`Inbox::post`](crate::Inbox::post).
    #[inline(always)]
    pub fn wait_open(&mut self) -> Result<WaitHandle, Error> {
        let refuse = |cause| Call::WaitOpen.refuse(cause);
        self.expect_not_closing(Call::WaitOpen)?;
        self.claim_inbox().map_err(refuse)?;
        self.owned.waits.open(self.home.inbox()).map_err(|cause| {
            self.release_unused_inbox();
            refuse(cause)
        })
    }

    /// Shuts producers out of a wait. A post that has won is never replaced.
    #[inline]
    pub fn wait_close(&mut self, wait: WaitHandle) -> Result<WaitClose, Error> {
        let closed = self.owned.waits.close(self.home.inbox(), wait);
        closed.map_err(|cause| Call::WaitClose.refuse(cause))
    }

    /// Records that the platform has unregistered a closed wait, and returns its outcome. If no
    /// post won, the wait is cancelled here and the next poll readies its task.
    ///
    /// Loses only while the executor closes, to a post that the confirm will deliver.
    #[inline]
    pub fn wait_quiesce(&mut self, wait: WaitHandle) -> Result<Race<Outcome>, Error> {
        let quiesced = self.owned.waits.quiesce(&mut self.owned.tasks, wait);
        quiesced.map_err(|cause| Call::WaitQuiesce.refuse(cause))
    }

    /// A wait's outcome, from when it has one until the wait is retired. Consumes nothing.
    #[inline]
    pub fn wait_outcome(&self, wait: WaitHandle) -> Option<Outcome> {
        self.owned.waits.outcome(wait)
    }

    /// Consumes the outcome of a wait that no task parked on.
    pub fn wait_take(&mut self, wait: WaitHandle) -> Result<Outcome, Error> {
        self.owned.waits.take(wait).map_err(|cause| Call::WaitTake.refuse(cause))
    }

    /// Frees the slot of a quiesced wait whose outcome was consumed.
    #[inline]
    pub fn wait_retire(&mut self, wait: WaitHandle) -> Result<(), Error> {
        let retired = self.owned.waits.retire(self.home.inbox(), wait);
        retired.map_err(|cause| Call::WaitRetire.refuse(cause))?;
        self.release_unused_inbox();
        Ok(())
    }

    /// Closes, quiesces, takes and retires a wait that has its outcome, as far as that is still to
    /// do, and returns the outcome. It suits a wait that the platform need not unregister.
    #[inline(always)]
    pub fn wait_finish(&mut self, wait: WaitHandle) -> Result<Outcome, Error> {
        let finished = self.owned.waits.finish(self.home.inbox(), wait);
        let outcome = finished.map_err(|cause| Call::WaitFinish.refuse(cause))?;
        self.release_unused_inbox();
        Ok(outcome)
    }

    /// Gives up a wait in any stage, unless a task is parked on it, and returns its outcome. It never
    /// loses, so it suits a guard in a frame's destructor. Unregister the wait from the platform
    /// before or afterwards: its handle is stale from now on.
    ///
    /// `None` if a post has won and its producer is still inside that call. The slot is then free
    /// once [`take_abandoned`](Self::take_abandoned) has given that post, which a dispatcher passes
    /// to [`Adapter::wait_ended`](crate::Adapter::wait_ended).
    pub fn wait_abandon(&mut self, wait: WaitHandle) -> Result<Option<Outcome>, Error> {
        let abandoned = self.owned.waits.abandon(self.home.inbox(), &mut self.owned.tasks, wait);
        let outcome = abandoned.map_err(|cause| Call::WaitAbandon.refuse(cause))?;
        self.release_unused_inbox();
        Ok(outcome)
    }

    /// An abandoned wait whose post a poll or a confirm has found since, and that post's value.
    pub fn take_abandoned(&mut self) -> Option<(WaitHandle, u64)> {
        let post = self.owned.waits.take_late(self.home.inbox())?;
        self.release_unused_inbox();
        Some(post)
    }

    #[inline(always)]
    fn release_unused_inbox(&mut self) {
        if self.bound_to().is_none() && self.owned.waits.len() == 0 {
            self.publish_mode();
        }
    }
}
