//! The owner's calls, one at a time, each judged by what it returned and what it changed.

use std::fmt::Display;
use std::sync::Arc;

use corogate_core::{
    Action, Dispatcher, Error, Executor, ExecutorHandle, Outcome, Phase, Race, Registry, Resumed,
    Sleep, Step, TaskId, WaitClose, WakeHandle,
};
use corogate_engine::op::{Op, Watch};
use corogate_engine::runtime::{call, earlier_ops, fail, reach, within_steps};

use crate::adapter::AdapterModel;
use crate::fixture::{Home, Tables};
use crate::property::{NO_FALSE_REFUSAL, OWNER_MAKES_PROGRESS, REFUSAL_IS_PURE};
use crate::reply::{self, Quiesced, Reply};
use crate::{Act, Core, Fixture, Gate, Sources, Wait, must, outcome};

/// The state of the owner's thread.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Owner {
    pub(crate) core: Core,
    pub(crate) adapter: AdapterModel,
    /// The gate that was registered last.
    gate: Option<Gate>,
    /// How many more times a block may end without a ring.
    pub spurious_wakes: u8,
    /// What the confirm that has just lost read. A retry is futile until one of these changes.
    pub(crate) obstacle: Option<Vec<Watch>>,
}

impl Owner {
    /// An unbound executor with no task.
    pub fn new(fixture: &Arc<Fixture>) -> Self {
        let (home, sources) = (Home(fixture.clone()), Sources::default());
        let executor = must(Executor::with_capacity(home, sources, fixture.capacities.awaits));
        // A search drops states at any point, and only the drop of a clone leaves the tables alone.
        let core = Core { dispatcher: Dispatcher::new(executor).clone(), extra: None };
        Self {
            core,
            adapter: AdapterModel::default(),
            gate: None,
            spurious_wakes: 0,
            obstacle: None,
        }
    }

    /// An executor that is bound to a new gate.
    pub fn bound(fixture: &Arc<Fixture>) -> (Self, Gate) {
        let mut owner = Self::new(fixture);
        let gate = owner.register();
        owner.bind(gate);
        (owner, gate)
    }

    pub fn fixture(&self) -> Arc<Fixture> {
        self.core.home().0.clone()
    }

    pub fn core(&self) -> &Core {
        &self.core
    }

    pub fn set_keep_alive(&mut self, keep_alive: bool) {
        self.core.set_keep_alive(keep_alive);
    }

    pub fn sources(&mut self) -> &mut Sources {
        self.core.source_mut()
    }

    /// The gate that was registered last.
    pub fn gate(&self) -> Gate {
        self.gate.expect("a gate was registered")
    }

    /// Makes any call. A refusal or a lost race must change nothing.
    pub fn attempt<T: Reply>(
        &mut self,
        label: impl Display,
        body: impl FnOnce(&mut Core) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let result = self.attempt_unaudited(label, body);
        self.adapter.audit(&self.fixture(), &self.core);
        result
    }

    /// As `attempt`, for a caller that updates and audits the adapter model itself.
    pub(crate) fn attempt_unaudited<T: Reply>(
        &mut self,
        label: impl Display,
        body: impl FnOnce(&mut Core) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (before, first_op) = (self.core.clone(), earlier_ops(<[_]>::len));
        let result = call(&label, || body(&mut self.core), reply::of);
        if result.as_ref().map_or(true, T::is_lost) {
            let is_same =
                self.core == before && self.core.pending_action() == before.pending_action();
            if !is_same || earlier_ops(|ops| changes_a_word(&ops[first_op..])) {
                fail(
                    REFUSAL_IS_PURE,
                    format_args!("`{label}` is refused, and yet changes the state"),
                );
            }
        }
        result
    }

    /// Makes a call that is out of turn. If it is accepted, that breaks `property`.
    pub fn misuse<T: Reply>(
        &mut self,
        property: &'static str,
        label: impl Display,
        body: impl FnOnce(&mut Core) -> Result<T, Error>,
    ) {
        if self.attempt(&label, body).is_ok() {
            fail(property, format_args!("`{label}` is out of turn, and yet is accepted"));
        }
    }

    /// As `attempt`, for a call that polls. Its steps are bounded by what can have been posted,
    /// however many requests there are.
    pub(crate) fn polling<T: Reply>(
        &mut self,
        label: impl Display,
        body: impl FnOnce(&mut Core) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let capacities = self.fixture().capacities;
        let bound = 16 + 5 * capacities.waits + 10 * capacities.tasks;
        self.attempt(label, |core| within_steps(bound, OWNER_MAKES_PROGRESS, || body(core)))
    }

    pub fn register(&mut self) -> Gate {
        let life = self.next_life();
        let register = |core: &mut Core| Ok(Gate { handle: core.registry().register()?, life });
        let gate = must(self.attempt("register", register));
        self.adopt(gate.handle)
    }

    fn next_life(&self) -> u32 {
        self.gate.map_or(1, |last| last.life + 1)
    }

    pub(crate) fn adopt(&mut self, handle: ExecutorHandle) -> Gate {
        let gate = Gate { handle, life: self.next_life() };
        let fixture = self.fixture();
        fixture.gates.registered(gate);
        fixture.doorbell.renew();
        *self.gate.insert(gate)
    }

    /// One of the registry's own calls, on a gate that no executor drives.
    pub fn on_gate<T: Reply>(
        &mut self,
        name: &str,
        body: impl FnOnce(&Registry<Tables>, ExecutorHandle) -> Result<T, Error>,
    ) -> T {
        let gate = self.gate();
        must(self.attempt(format_args!("{name} {gate}"), |core| body(core.registry(), gate.handle)))
    }

    /// Whether a seal, arm, commit, bind or begin-close won. Only a request may beat one.
    pub fn beat_requests(&self, race: Race) -> bool {
        if race == Race::Lost {
            self.fixture().gates.lost_to_request(self.gate());
        }
        race != Race::Lost
    }

    pub fn bind(&mut self, gate: Gate) -> bool {
        let race = must(self.attempt(format_args!("bind {gate}"), |core| core.bind(gate.handle)));
        self.beat_requests(race)
    }

    pub fn spawn(&mut self, plan: impl Into<Vec<Act>>) -> TaskId {
        must(self.try_spawn(plan))
    }

    pub fn try_spawn(&mut self, plan: impl Into<Vec<Act>>) -> Result<TaskId, Error> {
        let root = self.adapter.free_frame();
        let task = call("spawn", || self.core.spawn(root), |task| reply::spawned(task, root))?;
        self.adapter.spawned(task, root, plan.into());
        Ok(task)
    }

    pub fn wake_handle(&mut self, task: TaskId) -> WakeHandle {
        must(self.attempt("wake-handle", |core| core.wake_handle(task)))
    }

    pub fn wait_open(&mut self) -> Wait {
        let life = self.adapter.next_wait_life();
        let open = |core: &mut Core| Ok(Wait { handle: core.wait_open()?, life });
        let wait = must(self.attempt("wait-open", open));
        self.adapter.opened(wait.handle)
    }

    /// Closes a wait and records its unregister, unless a post that is not yet drained has won.
    pub fn wait_cancel(&mut self, wait: Wait) -> Option<Outcome> {
        let close =
            self.attempt(format_args!("wait-close {wait}"), |core| core.wait_close(wait.handle));
        if must(close) == WaitClose::CompletionPending {
            self.fixture().waits.lost_to_post(wait);
            return None;
        }
        let quiesce = |core: &mut Core| core.wait_quiesce(wait.handle).map(Quiesced);
        let Quiesced(race) = must(self.attempt(format_args!("wait-quiesce {wait}"), quiesce));
        race.won().or_else(|| fail(NO_FALSE_REFUSAL, "a closed wait cannot be quiesced"))
    }

    /// Reads the outcome of a wait that has one, and retires the wait.
    pub fn wait_finish(&mut self, wait: Wait) {
        let finish = || self.core.wait_finish(wait.handle);
        let outcome = must(call(format_args!("wait-finish {wait}"), finish, reply::of));
        self.adapter.retired(&self.fixture(), wait.handle, outcome);
    }

    pub fn cancel(&mut self, task: TaskId) -> Result<(), Error> {
        let has_its_turn = self.core.pending_action().is_some_and(|action| action.task == task);
        let fixture = self.fixture();
        self.attempt(format_args!("cancel {}", task.text()), |core| {
            fixture.callers.cancel(core, task)
        })?;
        if !has_its_turn {
            self.adapter.cancelled(task);
        }
        Ok(())
    }

    pub fn wait_abandon(&mut self, wait: Wait) -> Result<Option<Outcome>, Error> {
        let abandon = |core: &mut Core| core.wait_abandon(wait.handle);
        let outcome = self.attempt_unaudited(format_args!("wait-abandon {wait}"), abandon)?;
        self.adapter.abandoned(&self.fixture(), wait.handle, outcome);
        self.adapter.audit(&self.fixture(), &self.core);
        Ok(outcome)
    }

    /// The value of a post that came after its wait was abandoned.
    pub fn take_abandoned(&mut self) -> Option<u64> {
        let (wait, value) = self.core.take_abandoned()?;
        self.adapter.retired(&self.fixture(), wait, Outcome::Completed(value));
        Some(value)
    }

    pub fn poll(&mut self) {
        must(self.polling("poll", |core| core.poll()));
    }

    pub(crate) fn next(&mut self) -> Option<Action> {
        let fixture = self.fixture();
        must(self.polling("next", |core| fixture.callers.next(core)))
    }

    pub fn prepare_sleep(&mut self) -> Sleep {
        let sleep = must(self.polling("prepare-sleep", |core| core.prepare_sleep()));
        if sleep == Sleep::Committed {
            self.adapter.audit_sleep(&self.core);
        }
        reach(if sleep == Sleep::Committed { outcome::SLEPT } else { outcome::STAYED_AWAKE });
        sleep
    }

    pub fn wake(&mut self) {
        must(self.polling("wake", |core| core.wake()));
    }

    pub fn resumed(&mut self, action: Action, why: Resumed) -> Result<Step, Error> {
        let how = match why {
            Resumed::Yield => "yield",
            Resumed::Await(_) => "await",
            Resumed::Park(_) => "park",
            Resumed::Return => "return",
            Resumed::Panic(_) => "panic",
            _ => "suspend",
        };
        let (fixture, frame) = (self.fixture(), reply::frame(action.frame));
        self.attempt(format_args!("resumed {frame} {how}"), |core| {
            fixture.callers.resumed(core, action, why)
        })
    }

    pub fn destroyed(&mut self, action: Action) -> Result<Step, Error> {
        let (fixture, frame) = (self.fixture(), reply::frame(action.frame));
        let step = self.polling(format_args!("destroyed {frame}"), |core| {
            fixture.callers.destroyed(core, action)
        });
        match step {
            Ok(Step::Ended(end)) => self.adapter.ended(end),
            Ok(Step::TerminalClose) => self.adapter.audit_close(Phase::TerminalClosing),
            _ => {}
        }
        step
    }

    pub fn begin_close(&mut self) -> bool {
        let race = must(self.polling("begin-close", |core| core.begin_close()));
        self.beat_requests(race)
    }

    pub fn begin_teardown(&mut self) {
        must(self.polling("begin-teardown", |core| core.begin_teardown()));
    }
}

/// Whether some word is left with another value than these operations found in it.
fn changes_a_word(ops: &[(Op, u64)]) -> bool {
    ops.iter().filter(|(op, result)| op.changed(*result)).any(|(op, _)| {
        let mut on_word = ops.iter().filter(|(other, _)| other.location == op.location);
        let left = on_word.clone().rev().find_map(|(op, result)| op.written(*result));
        let found = on_word.next().filter(|(first, _)| first.reads());
        found.map(|(_, result)| *result) != left
    })
}
