//! What lets a harness play the owner's calls through its own wrappers, and follow what they do.

use corogate_core::{
    Action, End, Error, Executor, ExecutorHandle, Frame, Home, Outcome, Resumed, Source, Step,
    TaskId, WaitHandle,
};

use super::timers::Timers;

/// The core that [`owner_call`](super::owner_call) plays on. The provided methods are the core's
/// own calls, and a harness overrides those in which it can plant a fault.
pub trait OwnerHooks {
    /// Where the executor's shared tables are.
    type Home: Home;
    /// The executor's sources.
    type Source: Source;

    /// The executor.
    fn executor(&mut self) -> &mut Executor<Self::Home, Self::Source>;

    /// The source behind `timer` and `elapse`.
    fn timers(&mut self) -> &mut Timers;

    /// `next`
    fn next_action(&mut self) -> Result<Option<Action>, Error> {
        self.executor().next_action()
    }

    /// `cancel`
    fn cancel(&mut self, task: TaskId) -> Result<(), Error> {
        self.executor().cancel(task)
    }

    /// `resumed`
    fn resumed(&mut self, action: Action, why: Resumed) -> Result<Step, Error> {
        self.executor().resumed(action, why)
    }

    /// `destroyed`
    fn destroyed(&mut self, action: Action) -> Result<Step, Error> {
        self.executor().destroyed(action)
    }

    /// Hears what a call has done, at most once for each call.
    fn observe(&mut self, _effect: Effect) {}
}

/// What an accepted call has done, in the core's types, where its result does not say it all.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// `register` opened this gate.
    Registered(ExecutorHandle),
    /// `wait-open` opened this wait.
    Opened(WaitHandle),
    /// `wait-abandon` gave up this wait, with its outcome unless a post is on its way.
    Abandoned(WaitHandle, Option<Outcome>),
    /// `take-abandoned` took the value of a post to this wait.
    TookAbandoned(WaitHandle, u64),
    /// `spawn` made this task, with this root frame.
    Spawned(TaskId, Frame),
    /// `next` started this task, or found none.
    Started(Option<TaskId>),
    /// `cancel` cancelled this task.
    Cancelled(TaskId),
    /// `resumed` answered this action.
    Resumed(Action, Resumed),
    /// `destroyed` or `confirm-terminal` ended a task.
    Ended(End),
}

/// The plain core.
impl<H: Home> OwnerHooks for Executor<H, Timers> {
    type Home = H;
    type Source = Timers;

    fn executor(&mut self) -> &mut Self {
        self
    }

    fn timers(&mut self) -> &mut Timers {
        self.source_mut()
    }
}
