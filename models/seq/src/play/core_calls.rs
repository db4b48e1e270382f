//! Plays one call on the core, over any atomics and any storage.

use std::time::Duration;

use corogate_core::{
    Action, ActionKind, Ending, Error, Executor, ExecutorHandle, Frame, Home, Inbox, Outcome, Post,
    Profile, Race, Registry, Request, Resumed, Sleep, Step, TaskId, WaitClose, WaitHandle,
    WakeHandle,
};

use super::names::{NameTable, Unknown};
use super::timers::{MayHaveTimers, Timers};
use crate::lang::{
    ActionRef, Call, GateOp, HandleRef, How, Kind, PlainOp, ProducerCall, Reply, WaitOp, Word,
};

/// The name table of the core's side.
pub type Names = NameTable<TaskId, Action>;

/// Makes a producer's call. `ring` is called, still inside the gate, if a request hears idle-wake.
pub fn producer_call<P: Profile>(
    registry: &Registry<P>,
    inbox: &Inbox<P>,
    names: &Names,
    call: &ProducerCall,
    ring: impl FnOnce(),
) -> Result<Reply, Unknown> {
    let (posted, executor) = match *call {
        ProducerCall::Pin(gate) => return Ok(ok_or_refused(registry.pin(names.executor(gate)?))),
        ProducerCall::Unpin(gate) => {
            return Ok(ok_or_refused(registry.unpin(names.executor(gate)?)));
        }
        ProducerCall::Observe(gate) => return Ok(registry.observe(names.executor(gate)?).into()),
        ProducerCall::Request(gate) => {
            return Ok(Reply::Word(registry.request(names.executor(gate)?, ring).into()));
        }
        ProducerCall::Stop(gate) => {
            return Ok(Reply::Word(registry.stop(names.executor(gate)?, ring).into()));
        }
        ProducerCall::Post(wait, value) => (inbox.post(names.wait(wait)?, value), None),
        ProducerCall::PostWake(waker) => (inbox.wake(names.waker(waker)?), None),
        ProducerCall::Notify(wait, gate, value) => {
            let (wait, gate) = (names.wait(wait)?, names.executor(gate)?);
            (inbox.post(wait, value), Some(gate))
        }
        ProducerCall::NotifyWake(waker, gate) => {
            let (waker, gate) = (names.waker(waker)?, names.executor(gate)?);
            (inbox.wake(waker), Some(gate))
        }
    };
    Ok(match executor.filter(|_| posted == Post::Posted) {
        Some(gate) => Reply::Notified(registry.request(gate, ring).into()),
        None => Reply::Word(posted.into()),
    })
}

/// Makes any call as the owner, and names what it creates. A request made here rings no doorbell.
pub fn owner_call<H: Home, S: MayHaveTimers>(
    executor: &mut Executor<H, S>,
    names: &mut Names,
    call: &Call,
) -> Result<Reply, Unknown> {
    Ok(Owner { executor, names }.call(call)?.unwrap_or(Reply::REFUSED))
}

/// A result, or the typed error that the language calls `refused`.
type Answer = Result<Reply, Error>;

struct Owner<'a, H: Home, S: MayHaveTimers> {
    executor: &'a mut Executor<H, S>,
    names: &'a mut Names,
}

impl<H: Home, S: MayHaveTimers> Owner<'_, H, S> {
    fn call(&mut self, call: &Call) -> Result<Answer, Unknown> {
        let Self { executor, names } = self;
        Ok(match *call {
            Call::Producer(call) => {
                let home = executor.home();
                Ok(producer_call(home.registry(), home.inbox(), names, &call, || ())?)
            }
            Call::Plain(op) => self.plain(op),
            Call::Gate(op, gate) => self.gate(op, self.names.executor(gate)?),
            Call::Wait(op, wait) => self.wait(op, self.names.wait(wait)?),
            Call::Spawn(at) => {
                let root = names.next_address(at)?;
                let task = executor.spawn(Frame(root as usize));
                task.map(|task| Reply::Spawned(names.add_task(task), names.add_frame(root)))
            }
            Call::Waker(task) => {
                let waker = executor.wake_handle(names.task(task)?);
                waker.map(|new| names.named(Kind::Waker, new.slot, new.generation))
            }
            Call::WakeTask(task) => executor.wake_task(names.task(task)?).map(ok),
            Call::Cancel(task) => executor.cancel(names.task(task)?).map(ok),
            Call::Timer(task) => {
                let task = names.task(task)?;
                let is_live = executor.frames(task).next().is_some();
                let timers = executor.source_mut().timers().filter(|_| is_live);
                Ok(timers.map(|timers| timers.set(task)).map_or(Reply::REFUSED, ok))
            }
            Call::Checked(action, done) => executor
                .checked(names.answered(action)?, done)
                .map(|next| names.step(Step::Act(next))),
            Call::Resumed(action, how) => self.resumed(self.names.answered(action)?, how)?,
            Call::Destroyed(action) => {
                executor.destroyed(names.answered(action)?).map(|step| names.step(step))
            }
        })
    }

    fn plain(&mut self, op: PlainOp) -> Answer {
        let Self { executor, names } = self;
        let (registry, inbox) = (executor.home().registry(), executor.home().inbox());
        match op {
            PlainOp::Register => {
                registry.register().map(|new| names.named(Kind::Executor, new.slot, new.generation))
            }
            PlainOp::CanRelease => Ok((inbox.is_unused() && registry.is_unused()).into()),
            PlainOp::WaitOpen => {
                executor.wait_open().map(|new| names.named(Kind::Wait, new.slot, new.generation))
            }
            PlainOp::Poll => executor.poll().map(ok),
            PlainOp::PrepareSleep => Ok(Reply::Word(match executor.prepare_sleep()? {
                Sleep::Committed => Word::Sleep,
                Sleep::Awake => Word::Awake,
            })),
            PlainOp::Wake => executor.wake().map(ok),
            PlainOp::Next => executor.next_action().map(|action| names.started(action)),
            PlainOp::ConfirmTerminal => {
                let end = executor.confirm_terminal()?.won();
                Ok(end.map_or(Reply::REFUSED, |end| names.step(Step::Ended(end))))
            }
            PlainOp::BeginClose => executor.begin_close().map(raced),
            PlainOp::BeginTeardown => executor.begin_teardown().map(ok),
            PlainOp::ConfirmClose => executor.confirm_close().map(raced),
            PlainOp::BeginShutdown => executor.begin_shutdown().map(ok),
            PlainOp::NextCancel => executor.next_cancel().map(|action| names.started(action)),
            PlainOp::FinishShutdown => executor.finish_shutdown().map(ok),
            PlainOp::TakeAbandoned => {
                Ok(outcome(executor.take_abandoned().map(|(_, value)| Outcome::Completed(value))))
            }
            PlainOp::KeepAlive | PlainOp::EndKeepAlive => {
                executor.set_keep_alive(op == PlainOp::KeepAlive);
                Ok(Word::Ok.into())
            }
            PlainOp::StopRun => {
                executor.stop();
                Ok(Word::Ok.into())
            }
            PlainOp::IsStopping => Ok(executor.is_stopping().into()),
            PlainOp::Elapse => {
                Ok(executor.source_mut().timers().map(Timers::elapse).map_or(Reply::REFUSED, ok))
            }
            PlainOp::Timeout => Ok(Word::from(executor.timeout()).into()),
        }
    }

    fn gate(&mut self, op: GateOp, gate: ExecutorHandle) -> Answer {
        let registry = self.executor.home().registry();
        match op {
            GateOp::Acknowledge => registry.acknowledge(gate).map(Reply::cleared),
            GateOp::ArmIdle => registry.arm_idle(gate).map(raced),
            GateOp::CommitSleep => registry.commit_sleep(gate).map(raced),
            GateOp::LeaveIdle => registry.leave_idle(gate).map(Reply::cleared),
            GateOp::Seal => registry.seal(gate).map(raced),
            GateOp::Quiesce => registry.quiesce(gate).map(raced),
            GateOp::Retire => registry.retire(gate).map(ok),
            GateOp::Bind => self.executor.bind(gate).map(raced),
        }
    }

    fn wait(&mut self, op: WaitOp, wait: WaitHandle) -> Answer {
        Ok(match op {
            WaitOp::Close => Reply::Word(self.executor.wait_close(wait)?.into()),
            WaitOp::Quiesce => Reply::Word(match self.executor.wait_quiesce(wait)? {
                Race::Won(Outcome::Completed(_)) => Word::CompletionWon,
                Race::Won(Outcome::Cancelled) => Word::CancelWon,
                Race::Lost => Word::Refused,
            }),
            WaitOp::Take => outcome(Some(self.executor.wait_take(wait)?)),
            WaitOp::Outcome => outcome(self.executor.wait_outcome(wait)),
            WaitOp::Abandon => match self.executor.wait_abandon(wait)? {
                None => Word::CompletionPending.into(),
                known => outcome(known),
            },
            WaitOp::Retire => self.executor.wait_retire(wait).map(ok)?,
        })
    }

    fn resumed(&mut self, action: Action, how: How) -> Result<Answer, Unknown> {
        let why = match how {
            How::Await(at) => Resumed::Await(Frame(self.names.next_address(at)? as usize)),
            How::Park(wait) => Resumed::Park(self.names.wait(wait)?),
            How::Panic(value) => Resumed::Panic(value),
            How::Yield => Resumed::Yield,
            How::Suspend => Resumed::Suspend,
            How::Return => Resumed::Return,
        };
        let step = self.executor.resumed(action, why);
        if let (Ok(_), Resumed::Await(Frame(child))) = (&step, why) {
            self.names.add_frame(child as u64);
        }
        Ok(step.map(|step| self.names.step(step)))
    }
}

impl Names {
    /// The core's form of an executor's handle.
    pub fn executor(&self, handle: HandleRef) -> Result<ExecutorHandle, Unknown> {
        self.handle(handle).map(|(slot, generation)| ExecutorHandle { slot, generation })
    }

    /// The core's form of a wait's handle.
    pub fn wait(&self, handle: HandleRef) -> Result<WaitHandle, Unknown> {
        self.handle(handle).map(|(slot, generation)| WaitHandle { slot, generation })
    }

    /// The core's form of a wake handle.
    pub fn waker(&self, handle: HandleRef) -> Result<WakeHandle, Unknown> {
        self.handle(handle).map(|(slot, generation)| WakeHandle { slot, generation })
    }

    fn answered(&self, action: ActionRef) -> Result<Action, Unknown> {
        let (kind, task) = (ActionKind::Destroy, TaskId::default());
        self.action(action, |address| Action { id: 0, kind, task, frame: Frame(address as usize) })
    }

    fn named(&mut self, kind: Kind, slot: u32, generation: u32) -> Reply {
        Reply::Name(self.add_handle(kind, (slot, generation)))
    }

    fn started(&mut self, action: Option<Action>) -> Reply {
        action.map_or(Word::Idle.into(), |action| self.step(Step::Act(action)))
    }

    fn step(&mut self, step: Step) -> Reply {
        match step {
            Step::Act(action) => {
                Reply::About(action.kind.into(), self.add_action(action.frame.0 as u64, action))
            }
            Step::Yielded(task) => Reply::About(Word::Yield, self.task_name(task)),
            Step::Parked(task) => Reply::About(Word::Park, self.task_name(task)),
            Step::Ended(end) => match end.ending {
                Ending::Complete => Reply::About(Word::Complete, self.task_name(end.task)),
                Ending::Cancel => Reply::About(Word::CancelComplete, self.task_name(end.task)),
                Ending::Panic(value) => Reply::Panicked(self.task_name(end.task), value),
            },
            Step::TerminalClose => Word::TerminalClose.into(),
        }
    }
}

fn ok((): ()) -> Reply {
    Word::Ok.into()
}

fn ok_or_refused(result: Result<(), Error>) -> Reply {
    result.map_or(Reply::REFUSED, ok)
}

/// The language has one word for misuse and for a lost race.
fn raced(race: Race) -> Reply {
    race.won().map_or(Reply::REFUSED, ok)
}

pub(super) fn outcome(outcome: Option<Outcome>) -> Reply {
    outcome.map_or(Word::None.into(), |outcome| match outcome {
        Outcome::Completed(value) => Reply::Completed(value),
        Outcome::Cancelled => Word::Cancelled.into(),
    })
}

impl From<Option<Duration>> for Word {
    fn from(timeout: Option<Duration>) -> Self {
        match timeout {
            None => Self::None,
            Some(Duration::ZERO) => Self::Now,
            Some(_) => Self::Later,
        }
    }
}

same_words!(Request: Published, IdleWake, Coalesced, Closed, Stale, Invalid);
same_words!(Post: Posted, Duplicate, Closed, Stale, Invalid);
same_words!(ActionKind: CheckResume, Resume, CheckDestroy, Destroy, PanicDestroy, CancelDestroy);
same_words!(WaitClose: Started, CompletionPending, AlreadyClosing, AlreadyQuiesced);
