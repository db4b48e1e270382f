//! The driver: binding, polling, sleeping, and the three ways to close.
//!
//! ```text
//! Unbound or Closed --bind--> Awake --prepare_sleep--> Asleep --wake--> Awake
//! Awake --the last destroyed--> Terminal --confirm_terminal--> Unbound
//! Awake --begin_close or begin_teardown--> Closing --confirm_close--> Closed
//! Closed --begin_shutdown--> ShuttingDown --finish_shutdown--> Unbound
//! ```

use crate::{Action, ActionKind, End, Gate, Handle, Life, Phase, Refusal, Spec, TaskId, require};

impl Spec {
    /// Where the driver stands.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The gate that the driver holds.
    pub fn bound(&self) -> Option<Handle> {
        self.bound
    }

    /// Attaches a gate to the scheduler.
    pub fn bind(&mut self, executor: Handle) -> Result<(), Refusal> {
        require(matches!(self.phase, Phase::Unbound | Phase::Closed), "bound or shutting down")?;
        require(self.gates.get(executor)?.is_quiet(), "the gate has a flag set")?;
        (self.bound, self.phase) = (Some(executor), Phase::Awake);
        self.stopping = self.bound_gate().stopped;
        Ok(())
    }

    /// Whether the scheduler goes on, and sleeps, when it has no task.
    pub fn set_keep_alive(&mut self, keep_alive: bool) {
        self.keeps_alive = keep_alive;
    }

    /// See [`set_keep_alive`](Self::set_keep_alive).
    pub fn keeps_alive(&self) -> bool {
        self.keeps_alive
    }

    /// The owner's own stop.
    pub fn stop_run(&mut self) {
        self.stopping |= matches!(self.phase, Phase::Awake | Phase::Asleep);
    }

    /// Whether the owner knows of a stop: its own, or a producer's from before the last poll.
    pub fn is_stopping(&self) -> bool {
        self.stopping
    }

    /// Acknowledges the request and readies every task that has what it waits for.
    pub fn poll(&mut self) -> Result<(), Refusal> {
        self.require_between_tasks()?;
        self.drain();
        Ok(())
    }

    /// Polls, then starts the first ready task, if there is one.
    pub fn next_task(&mut self) -> Result<Option<Action>, Refusal> {
        if !std::mem::take(&mut self.skips_poll) {
            self.poll()?;
        }
        Ok(self.start_ready(ActionKind::CheckResume))
    }

    /// The safepoint: whether a request is published.
    pub fn is_requested(&self) -> bool {
        self.bound.is_some_and(|executor| self.observe(executor))
    }

    /// Whether anybody waits for the running task to yield.
    pub fn should_yield(&self) -> bool {
        let is_cancelled = |action: Action| {
            action.kind == ActionKind::Resume && self.tasks[&action.task].cancelled
        };
        self.is_requested()
            || self.has_work()
            || self.stopping
            || self.action.is_some_and(is_cancelled)
    }

    /// Whether a task is ready, or will be after a poll even if nothing is posted.
    pub fn has_work(&self) -> bool {
        !self.ready.is_empty() || !self.due.is_empty()
    }

    /// Polls, then commits to sleep if it [has nothing to do](Self::has_nothing_to_do). Tells whether it did.
    pub fn prepare_sleep(&mut self) -> Result<bool, Refusal> {
        self.poll()?;
        let sleep = self.has_nothing_to_do();
        if sleep {
            self.bound_gate().idle_armed = true;
            self.phase = Phase::Asleep;
        }
        Ok(sleep)
    }

    /// Whether no task can run and no stop is known, while a task is parked or it is kept alive.
    pub fn has_nothing_to_do(&self) -> bool {
        !self.has_work() && !self.stopping && (self.parked_count() > 0 || self.keeps_alive)
    }

    /// Leaves a sleep, whether or not the doorbell rang, and polls.
    pub fn wake(&mut self) -> Result<(), Refusal> {
        self.leave_sleep()?;
        self.poll()
    }

    pub(crate) fn leave_sleep(&mut self) -> Result<(), Refusal> {
        require(self.phase == Phase::Asleep, "the owner is not asleep")?;
        self.bound_gate().idle_armed = false;
        self.phase = Phase::Awake;
        Ok(())
    }

    /// Seals the gate between tasks. It does not poll, and it loses to a request.
    pub fn begin_close(&mut self) -> Result<(), Refusal> {
        self.require_closable()?;
        self.shut_out_producers(Phase::Closing);
        Ok(())
    }

    pub(crate) fn require_closable(&mut self) -> Result<(), Refusal> {
        self.require_between_tasks()?;
        require(self.parked_count() == 0, "a task is parked")?;
        require(self.waits.occupied() == 0, "a wait is not retired")?;
        require(!self.bound_gate().requested, "a request is published")
    }

    /// Seals the gate between tasks, whatever is ready, parked, open or requested.
    pub fn begin_teardown(&mut self) -> Result<(), Refusal> {
        self.require_between_tasks()?;
        self.force_close(Phase::Closing);
        Ok(())
    }

    /// Whether a close has begun and every producer has left, so that its confirm succeeds.
    pub fn is_joined(&self) -> bool {
        let gate = self.bound.and_then(|executor| self.gate(executor));
        gate.is_some_and(|gate| gate.life == Life::Closing && gate.pins == 0) && self.claims == 0
    }

    /// Ends a close between tasks or a teardown. Every task that is left is ready afterwards.
    pub fn confirm_close(&mut self) -> Result<(), Refusal> {
        require(self.phase == Phase::Closing, "no close or teardown has begun")?;
        self.unbind(Phase::Closed)
    }

    /// Ends a terminal close, and tells how the last task ended.
    pub fn confirm_terminal(&mut self) -> Result<(TaskId, End), Refusal> {
        let Phase::Terminal(task, end) = self.phase else {
            return Err(Refusal("no terminal close has begun"));
        };
        self.unbind(Phase::Unbound)?;
        Ok((task, end))
    }

    /// Starts to cancel the tasks that a close left behind.
    pub fn begin_shutdown(&mut self) -> Result<(), Refusal> {
        require(self.phase == Phase::Closed, "a shutdown must follow confirm-close")?;
        self.phase = Phase::ShuttingDown;
        Ok(())
    }

    /// Starts to destroy the first ready task, if there is one.
    pub fn next_cancel(&mut self) -> Result<Option<Action>, Refusal> {
        require(self.phase == Phase::ShuttingDown, "no shutdown has begun")?;
        require(self.action.is_none(), "an action is outstanding")?;
        Ok(self.start_ready(ActionKind::CancelDestroy))
    }

    /// Ends a shutdown once every task is gone.
    pub fn finish_shutdown(&mut self) -> Result<(), Refusal> {
        require(self.phase == Phase::ShuttingDown, "no shutdown has begun")?;
        require(self.tasks.is_empty(), "a task is left")?;
        self.phase = Phase::Unbound;
        Ok(())
    }

    /// The order of the drains is the order in which their tasks run.
    fn drain(&mut self) {
        self.acknowledge_bound();
        self.drain_due();
        self.drain_posts();
        self.drain_wakes();
        self.drain_timers();
    }

    pub(crate) fn acknowledge_bound(&mut self) {
        let gate = self.bound_gate();
        self.stopping |= std::mem::take(&mut gate.requested) && gate.stopped;
    }

    /// The close that cannot fail: it acknowledges a request instead of losing to it.
    pub(crate) fn force_close(&mut self, phase: Phase) {
        self.drain();
        self.shut_out_producers(phase);
    }

    fn shut_out_producers(&mut self, phase: Phase) {
        self.bound_gate().life = Life::Closing;
        for wait in self.unquiesced.values() {
            self.waits.live(*wait).life = Life::Closing;
        }
        self.wakeable.clear();
        self.phase = phase;
    }

    /// After the join: every wait gets its outcome, every task is readied and the gate retires.
    fn unbind(&mut self, phase: Phase) -> Result<(), Refusal> {
        require(self.is_joined(), "a producer is inside")?;
        self.drain();
        while let Some((_, wait)) = self.unquiesced.pop_first() {
            self.wait_quiesce(wait).expect("the wait is closed and drained");
        }
        self.drain_due();
        while let Some(task) = self.suspended.pop_first() {
            self.make_ready(task);
        }
        let executor = self.bound.take().expect("the driver is bound");
        self.gates.vacate(executor.unpack().0);
        self.stopping = false;
        self.phase = phase;
        Ok(())
    }

    pub(crate) fn bound_gate(&mut self) -> &mut Gate {
        self.gates.live(self.bound.expect("the driver is bound"))
    }

    pub(crate) fn require_between_tasks(&self) -> Result<(), Refusal> {
        require(self.phase == Phase::Awake, "the driver is unbound, asleep or closing")?;
        require(self.action.is_none(), "an action is outstanding")
    }

    pub(crate) fn require_new_work(&self) -> Result<(), Refusal> {
        let ending =
            matches!(self.phase, Phase::Terminal(..) | Phase::Closing | Phase::ShuttingDown);
        require(!ending, "the driver is closing or shutting down")
    }
}
