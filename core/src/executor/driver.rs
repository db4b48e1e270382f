//! Bind, poll and sleep.

use super::{Executor, Home, Phase};
use crate::error::{Call, Cause, Error, Race};
use crate::gate::Gate;
use crate::handle::ExecutorHandle;
use crate::source::Source;
use crate::waits::WaitSource;
use crate::wakes::WakeSource;

/// Whether the owner may block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "a committed sleep must be ended with `wake`"]
pub enum Sleep {
    /// Block on the doorbell, then call [`Executor::wake`]. The doorbell must keep a ring that
    /// comes before the block.
    Committed,
    /// A task is ready, a request arrived, or no task is parked.
    Awake,
}

impl<H: Home, S: Source> Executor<H, S> {
    /// Takes over a registered gate. Loses to a published request: acknowledge it on the
    /// registry, and bind again.
    pub fn bind(&mut self, gate: ExecutorHandle) -> Result<Race, Error> {
        if self.owned.control.phase != Phase::Closed {
            self.expect_phase(Call::Bind, Phase::Unbound)?;
        }
        self.expect_not_closing(Call::Bind)?;
        if self.home.registry().with_gate(Call::Bind, gate, Gate::bind)? == Race::Lost {
            return Ok(Race::Lost);
        }
        if let Err(cause) = self.claim_inbox() {
            self.home.registry().issued(gate).abandon_bind();
            return Err(Call::Bind.refuse(cause));
        }
        self.owned.control.gate = gate;
        self.owned.control.phase = Phase::Running;
        self.publish_mode();
        Ok(Race::Won(()))
    }

    /// Drains the sources, acknowledges, drains again, and readies each task that has an outcome.
    /// A later request is left for the next poll.
    #[inline]
    pub fn poll(&mut self) -> Result<(), Error> {
        self.expect_phase(Call::Poll, Phase::Running)?;
        self.poll_once();
        Ok(())
    }

    /// Polls, and commits to sleep if tasks are parked and none is ready.
    pub fn prepare_sleep(&mut self) -> Result<Sleep, Error> {
        self.expect_phase(Call::PrepareSleep, Phase::Running)?;
        self.poll_once();
        if !self.has_only_parked_tasks() || self.gate().arm_idle() != Ok(Race::Won(())) {
            return Ok(Sleep::Awake);
        }
        // Catches a post whose producer has not requested yet, which saves a trip to the kernel.
        self.drain();
        if self.has_only_parked_tasks() && self.gate().commit_sleep() == Ok(Race::Won(())) {
            self.owned.control.phase = Phase::Asleep;
            return Ok(Sleep::Committed);
        }
        let _ = self.gate().leave_idle();
        Ok(Sleep::Awake)
    }

    /// Leaves a committed sleep, after a real or a spurious wake, and polls.
    pub fn wake(&mut self) -> Result<(), Error> {
        let phase = self.owned.control.phase;
        if phase != Phase::Asleep {
            return Err(Call::Wake.refuse(Cause::Phase(phase)));
        }
        let _ = self.gate().leave_idle();
        self.owned.control.phase = Phase::Running;
        self.poll_once();
        Ok(())
    }

    /// The safepoint: whether a running task should yield, because a request is published or
    /// other tasks are ready. At most one load.
    #[inline]
    pub fn should_yield(&self) -> bool {
        self.has_work() || self.home.registry().observe(self.owned.control.gate)
    }

    /// Whether a task is ready, or will be after a poll even if nothing is posted.
    #[inline]
    pub(crate) fn has_work(&self) -> bool {
        !self.owned.tasks.ready.is_empty() || self.owned.tasks.has_due()
    }

    fn has_only_parked_tasks(&self) -> bool {
        self.owned.tasks.parked != 0 && self.owned.tasks.ready.is_empty()
    }

    #[inline(always)]
    pub(super) fn poll_once(&mut self) {
        self.drain();
        self.gate().acknowledge_awake();
        // Unconditional: a producer may have coalesced into the request that was just cleared.
        self.drain();
    }

    #[inline(always)]
    pub(super) fn drain(&mut self) {
        let (inbox, owned) = (self.home.inbox(), &mut self.owned);
        let waits = WaitSource(&mut owned.waits, inbox);
        let wakes = WakeSource(&mut owned.control.wakes, inbox);
        (waits, (wakes, &mut self.source)).drain(&mut owned.tasks);
    }

    pub(super) fn shut_sources(&mut self) {
        let (inbox, owned) = (self.home.inbox(), &mut self.owned);
        let waits = WaitSource(&mut owned.waits, inbox);
        let wakes = WakeSource(&mut owned.control.wakes, inbox);
        (waits, (wakes, &mut self.source)).shut(&mut owned.tasks);
    }
}
