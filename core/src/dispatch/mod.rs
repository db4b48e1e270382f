//! Drives an executor from its first action to the end of its close, over any backend.
//!
//! ```text
//!  Act <--> Next --> PrepareSleep --> Wait --> Wake --> Next
//!   |        |
//!   |        +-- teardown --> Join --> Confirm <--> Pause
//!   +---- terminal close ------^          |
//!                                         v
//!     Done <-- RetireWaits <--------- Release
//!                   ^                     | after a teardown
//!            FinishShutdown <-- Cancel <-- BeginShutdown
//!                                ^  v
//!                                Act
//! ```

mod actions;
mod adapter;
mod closing;

use core::fmt;
use core::hash::{Hash, Hasher};
use core::time::Duration;

use crate::action::End;
use crate::backend::{Backend, Progress, SystemError};
use crate::error::{Error, Race};
use crate::executor::{Executor, Home, Phase, Sleep};
use crate::handle::{ExecutorHandle, TaskId};
use crate::source::Source;
use crate::waits::Outcome;

use actions::TURN;
pub use adapter::{Adapter, Context};

/// What ends a run before its last task does. The remaining tasks are then cancelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Policy {
    /// The run ends when this task does.
    pub main: Option<TaskId>,
    /// The run ends when any task panics.
    pub fatal_panics: bool,
}

impl Policy {
    /// Nothing does: every task runs to its own end.
    pub const LAST_TASK: Self = Self { main: None, fatal_panics: false };
}

/// Why a run ended. In every case the gate is retired and each frame is destroyed, unless the
/// executor was never started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "the run may have ended in a panic or an error"]
#[non_exhaustive]
pub enum Exit {
    /// This task ended it: the last one, the main one, or one whose panic was fatal.
    Ended(End),
    /// A stop ended it, or there was no task to run.
    Stopped,
    /// The core refused a call, such as a park on a stale wait.
    Refused(Error),
    /// The backend could not wait.
    BackendFailed(SystemError),
}

/// When the host must call the dispatcher again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "the dispatcher may need another call"]
pub enum Status {
    /// Soon: there is more to do.
    Busy,
    /// After the next ring, or once [`Dispatcher::timeout`] has passed. An earlier call does no harm.
    Asleep,
    /// Soon, after producers have had a turn: one is still inside. No ring will come.
    Joining,
    /// Never. Further calls repeat this answer.
    Done(Exit),
}

/// The call that the next step makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Next,
    Act,
    PrepareSleep,
    Wait,
    Wake,
    Join,
    Confirm,
    Pause,
    Release,
    BeginShutdown,
    Cancel,
    FinishShutdown,
    RetireWaits,
    Done,
}

/// Runs an [`Executor`]'s actions through an [`Adapter`], and its sleep and close through a
/// [`Backend`]. Pass the same adapter and backend to every call of one run.
///
/// Nothing is kept on the stack between steps, so any step may be the last before a return to the
/// host.
///
/// Dropping it in the middle of a run gives the gate and the inbox back, so that another can start
/// on them, unless a pin is still held after a short wait. It has no adapter then, so the frames
/// leak: stop it and run it to its end first.
///
/// It is `Clone`, `Eq` and `Hash` as its executor is. Dropping a clone changes nothing.
pub struct Dispatcher<H: Home, S: Source = ()> {
    executor: Executor<H, S>,
    policy: Policy,
    stage: Stage,
    /// Once this is known, no frame is resumed again.
    exit: Option<Exit>,
    is_clone: bool,
}

impl<H: Home, S: Source> Dispatcher<H, S> {
    /// Takes over an executor, to run it to its last task. Call [`start`](Self::start) next,
    /// unless the executor is bound already.
    pub const fn new(executor: Executor<H, S>) -> Self {
        Self {
            executor,
            policy: Policy::LAST_TASK,
            stage: Stage::Next,
            exit: None,
            is_clone: false,
        }
    }

    /// Registers a gate, binds it, and returns the handle that producers need. A dispatcher that
    /// is done can start again.
    pub fn start(&mut self) -> Result<ExecutorHandle, Error> {
        let gate = self.executor.home().registry().register()?;
        // Only a caller that guessed the new handle can make a bind lose.
        while self.executor.bind(gate).inspect_err(|_| self.give_back(gate))? == Race::Lost {
            self.executor.home().registry().acknowledge(gate)?;
        }
        (self.stage, self.exit) = (Stage::Next, None);
        Ok(gate)
    }

    #[cold]
    fn give_back(&self, gate: ExecutorHandle) {
        let registry = self.executor.home().registry();
        while registry.seal(gate) == Ok(Race::Lost) {
            let _ = registry.acknowledge(gate);
        }
        let _ = registry.quiesce(gate).and_then(|_| registry.retire(gate));
    }

    /// Chooses what ends the run early.
    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = policy;
    }

    /// Whether the run goes on with no task, until a stop; see [`Executor::set_keep_alive`].
    pub fn set_keep_alive(&mut self, keep_alive: bool) {
        self.executor.set_keep_alive(keep_alive);
    }

    /// How long a host may leave the dispatcher [asleep](Status::Asleep), if a source has a deadline.
    pub fn timeout(&self) -> Option<Duration> {
        self.executor.timeout()
    }

    /// The executor.
    #[inline]
    pub fn executor(&self) -> &Executor<H, S> {
        &self.executor
    }

    /// The executor, to spawn, wake and open waits between steps. Leave its actions, sleep and
    /// close to the dispatcher. After [`Status::Asleep`], continue the dispatcher to run new work.
    #[inline]
    pub fn executor_mut(&mut self) -> &mut Executor<H, S> {
        &mut self.executor
    }

    /// Makes the following steps tear the executor down, whatever is ready or parked. A frame does
    /// so with [`Context::stop`], and a producer with [`Notifier::stop`](crate::Notifier::stop).
    pub fn stop(&mut self) {
        self.exit.get_or_insert(Exit::Stopped);
    }

    /// Whether the run has begun to end or is done, so that a task spawned now would not run in it.
    pub fn is_ending(&self) -> bool {
        let is_running = matches!(self.executor.phase(), Phase::Running | Phase::Asleep);
        !is_running || self.exit.is_some() || self.executor.is_stopping()
    }

    /// Runs to the end, blocking in the backend. One that cannot block makes this spin.
    pub fn run(&mut self, adapter: &mut impl Adapter<H, S>, backend: &impl Backend) -> Exit {
        // It counts no steps, so that a checker can see each pause repeat the last.
        loop {
            if self.stage == Stage::Next && self.exit.is_none() {
                self.take_turns(usize::MAX, adapter);
            }
            if let Status::Done(exit) = self.step(adapter, backend) {
                return exit;
            }
        }
    }

    /// Takes at most `budget` steps, and fewer if the backend answers [`Progress::Later`].
    pub fn run_for(
        &mut self,
        mut budget: usize,
        adapter: &mut impl Adapter<H, S>,
        backend: &impl Backend,
    ) -> Status {
        loop {
            if self.stage == Stage::Next && self.exit.is_none() && budget >= TURN {
                budget = self.take_turns(budget, adapter);
            }
            let Some(left) = budget.checked_sub(1) else { return Status::Busy };
            match self.step(adapter, backend) {
                Status::Busy => budget = left,
                status => return status,
            }
        }
    }

    /// Makes one call of the core or of the backend. For an action, that call is the answer, and
    /// the adapter's work comes before it.
    #[inline]
    pub fn step(&mut self, adapter: &mut impl Adapter<H, S>, backend: &impl Backend) -> Status {
        let next = match self.stage {
            Stage::Next => self.next(adapter),
            Stage::Act => self.act(adapter),
            Stage::PrepareSleep => self.prepare_sleep(),
            Stage::Wait => return self.wait(backend),
            Stage::Wake => self.executor.wake().map(|()| Stage::Next),
            _ => return self.close_step(adapter, backend),
        };
        self.advance(next)
    }

    /// Only a caller who made the dispatcher's own calls on the executor gets one refused here.
    #[inline(always)]
    fn advance(&mut self, next: Result<Stage, Error>) -> Status {
        self.stage = next.unwrap_or_else(|error| {
            self.exit = Some(Exit::Refused(error));
            Stage::Done
        });
        Status::Busy
    }

    #[inline(always)]
    fn next(&mut self, adapter: &mut impl Adapter<H, S>) -> Result<Stage, Error> {
        if self.exit.is_some() {
            return self.executor.begin_teardown().map(|()| Stage::Join);
        }
        self.executor.expect_between_actions()?;
        if !self.poll(adapter) {
            return Ok(Stage::Next);
        }
        Ok(if self.executor.commit_next().is_some() { Stage::Act } else { self.idle() })
    }

    /// Polls, and returns whether the run goes on.
    #[inline(always)]
    fn poll(&mut self, adapter: &mut impl Adapter<H, S>) -> bool {
        self.executor.poll_once();
        if self.executor.needs_attention() {
            self.report_abandoned(adapter);
            if self.executor.is_stopping() {
                self.stop();
                return false;
            }
        }
        true
    }

    #[cold]
    fn report_abandoned(&mut self, adapter: &mut impl Adapter<H, S>) {
        while let Some((wait, value)) = self.executor.take_abandoned() {
            adapter.wait_ended(wait, Outcome::Completed(value));
        }
    }

    /// No task is ready.
    #[inline]
    fn idle(&mut self) -> Stage {
        if self.executor.task_count() == 0 && !self.executor.keeps_alive() {
            self.stop();
            return Stage::Next;
        }
        Stage::PrepareSleep
    }

    fn prepare_sleep(&mut self) -> Result<Stage, Error> {
        Ok(match self.executor.prepare_sleep()? {
            Sleep::Committed => Stage::Wait,
            Sleep::Awake => Stage::Next,
        })
    }

    fn wait(&mut self, backend: &impl Backend) -> Status {
        self.stage = Stage::Wake;
        // Between two steps the host may have stopped the run or readied a task, without a ring.
        if self.exit.is_some() || !self.executor.may_sleep() || self.executor.needs_attention() {
            return Status::Busy;
        }
        let waited = match self.executor.timeout() {
            None => backend.wait(),
            Some(Duration::ZERO) => return Status::Busy,
            Some(timeout) => backend.wait_for(timeout),
        };
        match waited {
            Ok(Progress::Now) => {}
            Ok(Progress::Later) => return Status::Asleep,
            Err(error) => self.exit = Some(Exit::BackendFailed(error)),
        }
        Status::Busy
    }

    fn own_state(&self) -> (Policy, Stage, Option<Exit>) {
        (self.policy, self.stage, self.exit)
    }
}

impl<H: Home, S: Source> Drop for Dispatcher<H, S> {
    fn drop(&mut self) {
        /// A producer leaves within a few steps of its own, but a pin may be held for good.
        const PAUSES: u32 = 20_000;
        let mut pauses = 0..PAUSES;
        if !self.is_clone {
            self.executor.vacate(|| {
                #[cfg(feature = "std")]
                crate::backend::os::pause_thread();
                pauses.next().is_some()
            });
        }
    }
}

impl<H: Home + Clone, S: Source + Clone> Clone for Dispatcher<H, S> {
    fn clone(&self) -> Self {
        Self { executor: self.executor.clone(), is_clone: true, ..*self }
    }
}

impl<H: Home, S: Source + PartialEq> PartialEq for Dispatcher<H, S> {
    fn eq(&self, other: &Self) -> bool {
        self.own_state() == other.own_state() && self.executor == other.executor
    }
}

impl<H: Home, S: Source + Eq> Eq for Dispatcher<H, S> {}

impl<H: Home, S: Source + Hash> Hash for Dispatcher<H, S> {
    fn hash<Into: Hasher>(&self, state: &mut Into) {
        (self.own_state(), &self.executor).hash(state);
    }
}

impl<H: Home, S: Source> fmt::Debug for Dispatcher<H, S> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { executor, policy, stage, exit, is_clone: _ } = self;
        let mut fields = out.debug_struct("Dispatcher");
        fields.field("stage", stage).field("exit", exit).field("policy", policy);
        fields.field("executor", executor).finish()
    }
}
