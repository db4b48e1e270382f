//! The three ways to close: terminal, between tasks, and teardown.
//!
//! Each seals the gate and shuts the sources, lets the adapter join the producers, and ends in the
//! same confirm.

use super::{Executor, Home, Phase};
use crate::action::End;
use crate::error::{Call, Cause, Error, Race};
use crate::handle::ExecutorHandle;
use crate::source::Source;
use crate::tasks::State;
use crate::waits::WaitSource;
use crate::wakes::WakeSource;

impl<H: Home, S: Source> Executor<H, S> {
    /// Seals the gate between tasks, with no task parked and no wait left. Loses to a published
    /// request. Ready tasks stay, for another bind or for a shutdown.
    pub fn begin_close(&mut self) -> Result<Race, Error> {
        self.expect_phase(Call::BeginClose, Phase::Running)?;
        if self.owned.tasks.parked != 0 {
            return Err(Call::BeginClose.refuse(Cause::TasksParked));
        }
        if self.owned.waits.len() != 0 {
            return Err(Call::BeginClose.refuse(Cause::WaitsLeft));
        }
        if self.gate().seal() != Ok(Race::Won(())) {
            return Ok(Race::Lost);
        }
        self.set_closing(true);
        self.shut_sources();
        self.owned.control.phase = Phase::Closing;
        Ok(Race::Won(()))
    }

    /// Seals the gate and closes every wait, whatever is ready, parked or requested. Follow it
    /// with the join, [`confirm_close`](Self::confirm_close) and a shutdown.
    pub fn begin_teardown(&mut self) -> Result<(), Error> {
        self.expect_phase(Call::BeginTeardown, Phase::Running)?;
        self.close_regardless(Phase::Closing);
        Ok(())
    }

    /// The strong join's question: has every producer that got in before the seal left again? That
    /// covers one between its request and its ring, and one in the middle of a winning post.
    ///
    /// Always `false` unless the executor is closing. Once `true`, the confirm cannot lose.
    pub fn is_joined(&self) -> bool {
        matches!(self.phase(), Phase::Closing | Phase::TerminalClosing) && self.has_no_producer()
    }

    fn has_no_producer(&self) -> bool {
        let (inbox, owned) = (self.home.inbox(), &self.owned);
        (self.bound_to().is_none() || self.gate().is_joined())
            && owned.waits.is_joined(inbox)
            && owned.control.wakes.is_joined(inbox)
    }

    /// Ends a terminal close, and reports the last task, once. Loses while a producer is inside.
    ///
    /// Afterwards the doorbell may go, and every wait is quiesced and has its outcome.
    pub fn confirm_terminal(&mut self) -> Result<Race<End>, Error> {
        let Some(end) = self.owned.control.last else {
            return Err(Call::ConfirmTerminal.refuse(Cause::Phase(self.owned.control.phase)));
        };
        if !self.is_joined() {
            return Ok(Race::Lost);
        }
        self.owned.control.last = None;
        self.confirm(Phase::Unbound);
        Ok(Race::Won(end))
    }

    /// Ends a `begin_close` or `begin_teardown`. Loses while a producer is inside.
    ///
    /// Afterwards the doorbell may go, every wait is quiesced and has its outcome, and every task
    /// is in the ready queue.
    pub fn confirm_close(&mut self) -> Result<Race, Error> {
        self.expect_phase(Call::ConfirmClose, Phase::Closing)?;
        if !self.is_joined() {
            return Ok(Race::Lost);
        }
        self.confirm(Phase::Closed);
        Ok(Race::Won(()))
    }

    /// A close that can neither fail nor go on for ever.
    pub(super) fn close_regardless(&mut self, phase: Phase) {
        self.set_closing(true);
        self.gate().shut();
        self.poll_once();
        // No request has got in since the shut, and the poll acknowledged those before it.
        let _ = self.gate().seal_shut();
        self.shut_sources();
        self.owned.control.phase = phase;
    }

    fn confirm(&mut self, phase: Phase) {
        // The seal may have fallen between a producer's post and its request.
        self.drain();
        self.owned.waits.settle_all(&mut self.owned.tasks);
        self.ready_every_task();

        self.retire_gate();
        self.set_closing(false);
        self.owned.control.is_stopping = false;
        self.owned.control.phase = phase;
        // Last, so that whoever sees "unbound" sees all of the above.
        self.publish_mode();
    }

    fn retire_gate(&mut self) {
        let gate = self.gate();
        if gate.record_join().and_then(|()| gate.retire()).is_ok() {
            self.home.registry().release(self.owned.control.gate);
        }
        self.owned.control.gate = ExecutorHandle::default();
    }

    /// Gives the gate and the inbox back, for an executor that is about to be dropped in any state.
    /// It touches no frame and not the user's source.
    ///
    /// A producer that stays inside for as long as `pause` answers `true` keeps both in use.
    pub(crate) fn vacate(&mut self, mut pause: impl FnMut() -> bool) {
        if !self.owned.control.owns_inbox {
            return;
        }
        if matches!(self.phase(), Phase::Running | Phase::Asleep) {
            let gate = self.gate();
            let _ = gate.leave_idle();
            gate.shut();
            gate.acknowledge_awake();
            let _ = gate.seal_shut();
        }
        let (inbox, owned) = (self.home.inbox(), &mut self.owned);
        WaitSource(&mut owned.waits, inbox).shut(&mut owned.tasks);
        WakeSource(&mut owned.control.wakes, inbox).shut(&mut owned.tasks);
        while !self.has_no_producer() {
            if !pause() {
                return;
            }
        }
        let (inbox, owned) = (self.home.inbox(), &mut self.owned);
        WaitSource(&mut owned.waits, inbox).drain(&mut owned.tasks);
        WakeSource(&mut owned.control.wakes, inbox).drain(&mut owned.tasks);
        if self.bound_to().is_some() {
            self.retire_gate();
        }
        self.home.inbox().publish_mode(false, false);
    }

    /// Nothing can wake a parked task any more.
    fn ready_every_task(&mut self) {
        if self.owned.tasks.has_due() {
            self.drain();
        }
        let tasks = &mut self.owned.tasks;
        let mut slot = 0;
        while tasks.parked != 0
            && let Some(next) = tasks.pool.after(slot)
        {
            slot = next;
            if tasks.pool.at(slot).state == State::Suspended {
                tasks.unpark(slot);
            }
        }
    }
}
