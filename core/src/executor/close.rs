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
        let (inbox, owned) = (self.home.inbox(), &self.owned);
        matches!(owned.control.phase, Phase::Closing | Phase::TerminalClosing)
            && self.gate().is_joined()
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

        let gate = self.gate();
        if gate.record_join().and_then(|()| gate.retire()).is_ok() {
            self.home.registry().release(self.owned.control.gate);
        }
        self.owned.control.gate = ExecutorHandle::default();
        self.owned.control.phase = phase;
        // Last, so that whoever sees "unbound" sees all of the above.
        self.publish_mode();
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
