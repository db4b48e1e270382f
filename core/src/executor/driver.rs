//! Bind, poll and sleep.

use core::time::Duration;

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
    /// A task is ready, a request arrived, a stop has come, or there is no task to wait for.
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
        let bound = self.home.registry().with_gate(Call::Bind, gate, Gate::bind)?;
        let Race::Won(is_stopped) = bound else { return Ok(Race::Lost) };
        if let Err(cause) = self.claim_inbox() {
            self.home.registry().issued(gate).abandon_bind();
            return Err(Call::Bind.refuse(cause));
        }
        self.owned.control.gate = gate;
        self.owned.control.is_stopping = is_stopped;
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

    /// Whether the executor goes on when it has no task. It then sleeps until a source spawns one or
    /// a stop comes, and the end of its last task is no terminal close. The default is `false`.
    pub fn set_keep_alive(&mut self, keep_alive: bool) {
        self.owned.control.keeps_alive = keep_alive;
    }

    /// Asks the run to end, as a producer's [`stop`](crate::Registry::stop) does. It does nothing
    /// unless the executor is running or asleep.
    pub fn stop(&mut self) {
        let control = &mut self.owned.control;
        control.is_stopping |= matches!(control.phase, Phase::Running | Phase::Asleep);
    }

    /// How long a committed sleep may last, if the source has a deadline.
    #[inline]
    pub fn timeout(&self) -> Option<Duration> {
        self.source.timeout()
    }

    /// Polls, and commits to sleep if no task is ready and some are parked, or it is kept alive.
    pub fn prepare_sleep(&mut self) -> Result<Sleep, Error> {
        self.expect_phase(Call::PrepareSleep, Phase::Running)?;
        self.poll_once();
        if !self.may_sleep() || self.gate().arm_idle() != Ok(Race::Won(())) {
            return Ok(Sleep::Awake);
        }
        // Catches a post whose producer has not requested yet, which saves a trip to the kernel.
        self.drain();
        if self.may_sleep() && self.gate().commit_sleep() == Ok(Race::Won(())) {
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

    /// The safepoint for compiled code: whether a request is published. One load. Other ready tasks
    /// do not count, so a frame runs on until a producer, such as a timer, asks for attention.
    #[inline]
    pub fn is_requested(&self) -> bool {
        self.home.registry().observe(self.owned.control.gate)
    }

    /// Whether anybody waits for the running task to yield: a request is published, other tasks are
    /// ready, the task is cancelled or the run is stopping. At most one load.
    #[inline]
    pub fn should_yield(&self) -> bool {
        self.has_work() || self.is_stopping() || self.is_resume_cancelled() || self.is_requested()
    }

    /// Whether a task is ready, or will be after a poll even if nothing is posted.
    #[inline]
    fn has_work(&self) -> bool {
        !self.owned.tasks.ready.is_empty() || self.owned.tasks.has_due()
    }

    #[inline]
    pub(crate) fn may_sleep(&self) -> bool {
        let has_reason = self.owned.tasks.parked != 0 || self.keeps_alive();
        has_reason && !self.has_work() && !self.is_stopping()
    }

    /// Whether a dispatcher has to see to something before the next task.
    #[inline(always)]
    pub(crate) fn needs_attention(&self) -> bool {
        self.is_stopping() || self.owned.waits.has_late()
    }

    #[inline(always)]
    pub(crate) fn poll_once(&mut self) {
        self.drain();
        if self.gate().acknowledge_awake() {
            self.owned.control.is_stopping = true;
        }
        // Unconditional: a producer may have coalesced into the request that was just cleared.
        self.drain();
    }

    /// Whether a poll would have nothing to acknowledge and nothing built in to drain, and nothing
    /// needs attention. One drain of the user's source then stands for that poll.
    #[inline(always)]
    pub(super) fn is_quiet(&self) -> bool {
        let inbox = self.home.inbox();
        !self.owned.tasks.has_due()
            && !self.needs_attention()
            && inbox.posted_waits.is_empty()
            && inbox.posted_wakes.is_empty()
            && !self.gate().is_requested()
    }

    /// Polls if that is [quiet](Self::is_quiet), and returns whether it was.
    #[inline(always)]
    pub(crate) fn poll_if_quiet(&mut self) -> bool {
        let is_quiet = self.is_quiet();
        if is_quiet {
            self.source.drain(&mut self.owned.tasks);
        }
        is_quiet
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
