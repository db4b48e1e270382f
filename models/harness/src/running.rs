//! The two ways to run an owner to its end: call by call, or by the core's own dispatcher.

use std::cell::Cell;
use std::time::Duration;

use corogate_core::backend::{Progress, SystemError};
use corogate_core::{
    Action, ActionKind, Adapter, Backend, Context, End, Exit, Frame, Outcome, Phase, Policy, Race,
    Resumed, Status, WaitHandle,
};
use corogate_engine::model::Script;
use corogate_engine::op::{Block, Watch};
use corogate_engine::runtime::{block_on, call, choose, earlier_ops, fail, reach, wait_set};

use crate::adapter::AdapterModel;
use crate::fixture::Home;
use crate::property::{DESTROY_ONCE, NO_FALSE_REFUSAL};
use crate::reply::{self, Reply};
use crate::{Fixture, Gate, Owner, Sources, must, outcome};

/// Call by call.
impl Owner {
    /// Runs every task, closes, and gives everything back.
    pub fn to_the_end() -> Script<Self> {
        Script::new().until(Self::step).then(Self::leave)
    }

    /// Makes the one call that the executor's state asks for. Returns whether it is unbound.
    pub fn step(&mut self) -> bool {
        match (self.core.pending_action(), self.core.phase()) {
            (Some(action), _) => self.act(action),
            (_, Phase::Running) if self.must_tear_down() => self.begin_teardown(),
            (_, Phase::Running) if self.core.ready_tasks().next().is_some() => _ = self.next(),
            (_, Phase::Running) => _ = self.prepare_sleep(),
            (_, Phase::Asleep) => {
                self.block();
                self.wake();
            }
            (_, Phase::TerminalClosing | Phase::Closing) => _ = self.confirm(),
            (_, Phase::Closed) => {
                must(self.attempt("begin-shutdown", |core| core.begin_shutdown()))
            }
            (_, Phase::ShuttingDown) => self.cancel_next(),
            _ => {}
        }
        self.core.phase() == Phase::Unbound
    }

    /// Whether a dispatcher that is between tasks would end the run now.
    pub fn must_tear_down(&self) -> bool {
        self.core.is_stopping() || self.core.task_count() == 0 && !self.core.keeps_alive()
    }

    /// For a setup: steps until `is_there`.
    pub fn run_until(&mut self, is_there: impl Fn(&Self) -> bool) {
        for _ in 0..10_000 {
            if is_there(self) {
                return;
            }
            self.step();
        }
        fail(crate::property::OWNER_MAKES_PROGRESS, "the owner never gets through the setup");
    }

    /// For a setup: runs the tasks until each is parked.
    pub fn park_all(&mut self) {
        self.run_until(|owner| owner.core.parked_count() == owner.core.task_count());
    }

    /// Whether an action of this kind is pending.
    pub fn is_at(&self, kind: ActionKind) -> bool {
        self.core.pending_action().is_some_and(|action| action.kind == kind)
    }

    fn act(&mut self, action: Action) {
        let fixture = self.fixture();
        match action.kind {
            ActionKind::CheckResume | ActionKind::CheckDestroy => {
                let done = self.adapter.is_done(action);
                let (frame, flag) =
                    (reply::frame(action.frame), if done { "done" } else { "not-done" });
                let _ = must(self.attempt(format_args!("checked {frame} {flag}"), |core| {
                    core.checked(action, done)
                }));
            }
            ActionKind::Resume => {
                let why = self.adapter.resume(&fixture, action, |wait| {
                    call("wait-finish", || self.core.wait_finish(wait), reply::of)
                });
                let _ = must(self.resumed(action, why));
            }
            _ => {
                fixture.callers.destroy(&self.core, &mut || self.adapter.destroy(action));
                let _ = must(self.destroyed(action));
            }
        }
    }

    /// Blocks on the doorbell, or only until the deadline if there is one. It leaves the clock alone.
    pub fn block(&mut self) {
        let (fixture, spurious_wakes) = (self.fixture(), Cell::new(self.spurious_wakes));
        let platform = Platform::new(&fixture, &spurious_wakes);
        let timeout = self.core.timeout().filter(|_| self.core.phase() == Phase::Asleep);
        let wait = || timeout.map_or_else(|| platform.wait(), |timeout| platform.wait_for(timeout));
        let _ = call("block", wait, |_| "".into());
        self.spurious_wakes = spurious_wakes.get();
    }

    /// Tries the confirm of the close that has begun, and returns whether it went through.
    pub fn confirm(&mut self) -> bool {
        let won = self.once_producers_left(|owner| {
            if owner.core.phase() == Phase::Closing {
                return must(owner.attempt("confirm-close", |core| core.confirm_close()))
                    != Race::Lost;
            }
            let race = must(owner.attempt("confirm-terminal", |core| core.confirm_terminal()));
            race.won().map(|end| owner.adapter.ended(end)).is_some()
        });
        if won {
            self.adapter.audit_close(self.core.phase());
            self.free_doorbell();
        }
        won
    }

    /// Tries a confirm or a quiesce. After a loss, waits until something that it read has changed.
    pub fn once_producers_left(&mut self, attempt: impl FnOnce(&mut Self) -> bool) -> bool {
        let first_op = earlier_ops(<[_]>::len);
        let won = attempt(self);
        if !won {
            await_change(earlier_ops(|ops| wait_set(&ops[first_op..])).unwrap_or_default());
        }
        won
    }

    pub fn free_doorbell(&mut self) {
        call("release", || self.fixture().free_doorbell(), |()| "".into());
    }

    fn cancel_next(&mut self) {
        if must(self.attempt("next-cancel", |core| core.next_cancel())).is_none() {
            must(self.attempt("finish-shutdown", |core| core.finish_shutdown()));
        }
    }

    /// Retires the waits that a close left, and frees the tables if they are of that kind.
    pub fn leave(&mut self) {
        self.adapter.audit_end();
        while self.take_abandoned().is_some() {}
        self.adapter.audit_abandoned();
        while let Some(wait) = self.adapter.first_wait() {
            self.wait_finish(wait);
        }
        self.fixture().free_tables();
    }
}

fn await_change(unchanged: Vec<Watch>) {
    reach(outcome::CONFIRM_REFUSED);
    block_on("the join", Block { unchanged, stuck: Some(NO_FALSE_REFUSAL) });
}

/// By the core's dispatcher.
impl Owner {
    /// Registers and binds, as [`Dispatcher::start`](corogate_core::Dispatcher::start) does it.
    pub fn start(&mut self) -> Gate {
        let handle = must(self.attempt("start", |core| core.dispatcher.start()));
        self.adopt(handle)
    }

    pub fn set_policy(&mut self, policy: Policy) {
        self.core.dispatcher.set_policy(policy);
    }

    /// Runs the dispatcher until it is done. `expected` is the task's end that it must report.
    pub fn dispatched(expected: impl Fn(End) -> bool + Send + Sync + 'static) -> Script<Self> {
        let step = move |owner: &mut Self| match owner.dispatch() {
            Status::Done(Exit::Ended(end)) if expected(end) => true,
            Status::Done(Exit::Refused(error)) => fail(NO_FALSE_REFUSAL, error),
            Status::Done(exit) => fail(DESTROY_ONCE, format_args!("the run ends as {exit:?}")),
            _ => false,
        };
        Script::new().until(step).then(Self::leave)
    }

    /// Runs the dispatcher until it has stopped. `host` has a turn before each step.
    pub fn dispatched_to_a_stop(host: impl Fn(&mut Self) + Send + Sync + 'static) -> Script<Self> {
        let step = move |owner: &mut Self| {
            host(owner);
            match owner.dispatch() {
                Status::Done(Exit::Stopped) => true,
                Status::Done(exit) => {
                    fail(NO_FALSE_REFUSAL, format_args!("the run ends as {exit:?}"))
                }
                _ => false,
            }
        };
        Script::new().until(step).then(Self::leave)
    }

    /// One step of the dispatcher, on a fresh stack.
    pub fn dispatch(&mut self) -> Status {
        self.dispatch_for(1)
    }

    /// Whether the dispatcher's run has begun to end.
    pub fn is_ending(&self) -> bool {
        self.core.dispatcher.is_ending()
    }

    /// At most `budget` steps. A larger budget than one must end before the first confirm.
    pub fn dispatch_for(&mut self, budget: usize) -> Status {
        let (fixture, spurious_wakes) = (self.fixture(), Cell::new(self.spurious_wakes));
        let (phase, action) = (self.core.phase(), self.core.pending_action());
        let platform = Platform::new(&fixture, &spurious_wakes);
        let mut frames = Frames { adapter: &mut self.adapter, fixture: &fixture, action, budget };
        let label = action.map_or_else(|| describe(phase).into(), |action| action.text());
        let step = || self.core.dispatcher.run_for(budget, &mut frames, &platform);
        let status = call(format_args!("dispatch ({label})"), step, |_| "".into());
        self.spurious_wakes = spurious_wakes.get();
        #[cfg(feature = "scripted")]
        if platform.timed_out.get() {
            self.sources().timers.elapse();
        }
        for (task, root) in std::mem::take(&mut self.sources().spawned) {
            self.adapter.spawned(task, root, Vec::new());
        }

        self.adapter.audit(&fixture, &self.core);
        match self.core.phase() {
            now if now == phase => {}
            Phase::Asleep => {
                reach(outcome::SLEPT);
                self.adapter.audit_sleep(&self.core);
            }
            now @ (Phase::TerminalClosing | Phase::Closed | Phase::Unbound) => {
                self.adapter.audit_close(now)
            }
            _ => {}
        }
        let is_joining =
            self.core.phase() == phase && matches!(phase, Phase::Closing | Phase::TerminalClosing);
        match self.obstacle.take() {
            Some(unchanged) if platform.paused.get() => await_change(unchanged),
            _ if is_joining => self.obstacle = earlier_ops(wait_set),
            _ => {}
        }
        status
    }
}

fn describe(phase: Phase) -> &'static str {
    match phase {
        Phase::Running => "running",
        Phase::Asleep => "asleep",
        Phase::TerminalClosing | Phase::Closing => "closing",
        _ => "closed",
    }
}

/// A fixture's backend, as one call of the owner sees it.
struct Platform<'a> {
    fixture: &'a Fixture,
    spurious_wakes: &'a Cell<u8>,
    paused: Cell<bool>,
    timed_out: Cell<bool>,
}

impl<'a> Platform<'a> {
    fn new(fixture: &'a Fixture, spurious_wakes: &'a Cell<u8>) -> Self {
        Self { fixture, spurious_wakes, paused: Cell::new(false), timed_out: Cell::new(false) }
    }
}

impl Backend for Platform<'_> {
    fn ring(&self) {
        unreachable!("the owner never rings")
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        if self.spurious_wakes.get() > 0 && choose("to wake for no reason", 2) == 1 {
            self.spurious_wakes.set(self.spurious_wakes.get() - 1);
            reach(outcome::SPURIOUS_WAKE);
            return Ok(Progress::Now);
        }
        self.fixture.callers.wait(&|| self.fixture.backend.wait())
    }

    /// The deadline passes during the block, unless something else ends that first.
    fn wait_for(&self, timeout: Duration) -> Result<Progress, SystemError> {
        let progress = self.fixture.callers.wait_for(self.fixture, timeout);
        if self.spurious_wakes.get() > 0 && choose("to wake before the deadline", 2) == 1 {
            self.spurious_wakes.set(self.spurious_wakes.get() - 1);
        } else {
            reach(outcome::TIMED_OUT);
            self.timed_out.set(true);
        }
        progress
    }

    fn join(&self) -> Progress {
        self.fixture.backend.join()
    }

    fn pause(&self) -> Progress {
        self.paused.set(true);
        self.fixture.backend.pause()
    }

    fn release(&self) {
        self.fixture.free_doorbell();
    }
}

/// The adapter, as the dispatcher's adapter for one step.
struct Frames<'a> {
    adapter: &'a mut AdapterModel,
    fixture: &'a Fixture,
    /// The one that was pending before the step.
    action: Option<Action>,
    budget: usize,
}

impl Frames<'_> {
    /// The pending action, which must be for `frame` and of one of these kinds.
    fn action(&self, frame: Frame, kinds: &[ActionKind]) -> Action {
        let asked =
            self.action.filter(|action| action.frame == frame && kinds.contains(&action.kind));
        asked.unwrap_or_else(|| fail(DESTROY_ONCE, "the dispatcher does what no action asked for"))
    }

    /// Over several steps, actions come and go and polls find outcomes with no audit in between.
    fn catch_up(&mut self, context: &Context<'_, Home, Sources>) {
        if self.budget > 1 {
            self.action = context.pending_action();
            self.adapter.audit_outcomes(self.fixture, context);
        }
    }
}

impl Adapter<Home, Sources> for Frames<'_> {
    fn is_done(&mut self, frame: Frame) -> bool {
        if self.budget > 1 {
            return self.adapter.has_returned(frame);
        }
        let action = self.action(frame, &[ActionKind::CheckResume, ActionKind::CheckDestroy]);
        self.adapter.is_done(action)
    }

    fn resume(&mut self, frame: Frame, context: &mut Context<'_, Home, Sources>) -> Resumed {
        self.catch_up(context);
        let action = self.action(frame, &[ActionKind::Resume]);
        self.adapter.resume(self.fixture, action, |wait| context.wait_finish(wait))
    }

    fn destroy(&mut self, frame: Frame, context: &mut Context<'_, Home, Sources>) {
        use ActionKind::{CancelDestroy, Destroy, PanicDestroy};
        self.catch_up(context);
        let action = self.action(frame, &[Destroy, PanicDestroy, CancelDestroy]);
        self.adapter.destroy(action);
    }

    fn task_ended(&mut self, end: End) {
        self.adapter.ended(end);
    }

    fn wait_ended(&mut self, wait: WaitHandle, outcome: Outcome) {
        self.adapter.retired(self.fixture, wait, outcome);
    }
}
