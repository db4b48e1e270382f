//! Plays one of the owner's calls on the core, over any atomics and any storage.

use std::time::Duration;

use corogate_core::{
    Action, ActionKind, Cause, Ending, Error, ExecutorHandle, Frame, Home, Outcome, Race, Resumed,
    Sleep, Step, TaskId, WaitClose, WaitHandle,
};

use super::hooks::{Effect, OwnerHooks};
use super::names::{Names, Unknown};
use super::producer_calls::{Tables, producer_call};
use crate::lang::{ActionRef, Call, GateOp, How, Kind, PlainOp, Reply, WaitOp, Word};

/// Makes any call as the owner, and names what it creates. A request made here rings no doorbell.
///
/// The inner `Err` is the core's own, which the language calls `refused`, as it does a lost race.
pub fn owner_call(
    core: &mut impl OwnerHooks,
    names: &mut Names,
    call: &Call,
) -> Result<Result<Reply, Error>, Unknown> {
    Owner { core, names }.call(call)
}

type Answer = Result<Reply, Error>;

struct Owner<'a, C> {
    core: &'a mut C,
    names: &'a mut Names,
}

impl<C: OwnerHooks> Owner<'_, C> {
    fn call(&mut self, call: &Call) -> Result<Answer, Unknown> {
        let Self { core, names } = self;
        let executor = core.executor();
        Ok(match *call {
            Call::Producer(call) => {
                let home = executor.home();
                Ok(producer_call(&mut Tables::new(home.registry(), home.inbox()), names, call)?)
            }
            Call::Plain(op) => self.plain(op),
            Call::Gate(op, gate) => self.gate(op, self.names.executor(gate)?),
            Call::Wait(op, wait) => self.wait(op, self.names.wait(wait)?),
            Call::Spawn(at) => {
                let root = Frame(names.next_address(at)? as usize);
                executor.spawn(root).map(|task| {
                    core.observe(Effect::Spawned(task, root));
                    Reply::Spawned(names.add_task(task), names.add_frame(root.0 as u64))
                })
            }
            Call::Waker(task) => {
                let waker = executor.wake_handle(names.task(task)?);
                waker.map(|new| names.named(Kind::Waker, new.slot, new.generation))
            }
            Call::WakeTask(task) => executor.wake_task(names.task(task)?).map(ok),
            Call::Cancel(task) => {
                let task = names.task(task)?;
                core.cancel(task).inspect(|()| core.observe(Effect::Cancelled(task))).map(ok)
            }
            Call::Timer(task) => self.timer(self.names.task(task)?),
            Call::Checked(action, done) => executor
                .checked(names.answered(action)?, done)
                .map(|next| names.step(Step::Act(next))),
            Call::Resumed(action, how) => self.resumed(self.names.answered(action)?, how)?,
            Call::Destroyed(action) => {
                core.destroyed(names.answered(action)?).map(|step| self.after_destroy(step))
            }
        })
    }

    fn plain(&mut self, op: PlainOp) -> Answer {
        let Self { core, names } = self;
        let executor = core.executor();
        let (registry, inbox) = (executor.home().registry(), executor.home().inbox());
        match op {
            PlainOp::Register => {
                let gate = registry.register()?;
                core.observe(Effect::Registered(gate));
                Ok(names.named(Kind::Executor, gate.slot, gate.generation))
            }
            PlainOp::CanRelease => Ok((inbox.is_unused() && registry.is_unused()).into()),
            PlainOp::WaitOpen => {
                let wait = executor.wait_open()?;
                core.observe(Effect::Opened(wait));
                Ok(names.named(Kind::Wait, wait.slot, wait.generation))
            }
            PlainOp::Poll => executor.poll().map(ok),
            PlainOp::PrepareSleep => Ok(Reply::Word(match executor.prepare_sleep()? {
                Sleep::Committed => Word::Sleep,
                Sleep::Awake => Word::Awake,
            })),
            PlainOp::Wake => executor.wake().map(ok),
            PlainOp::Next => {
                let action = core.next_action()?;
                core.observe(Effect::Started(action.map(|action| action.task)));
                Ok(names.started(action))
            }
            PlainOp::ConfirmTerminal => {
                let end = executor.confirm_terminal()?.won();
                Ok(end.map_or(Reply::REFUSED, |end| self.after_destroy(Step::Ended(end))))
            }
            PlainOp::BeginClose => executor.begin_close().map(raced),
            PlainOp::BeginTeardown => executor.begin_teardown().map(ok),
            PlainOp::ConfirmClose => executor.confirm_close().map(raced),
            PlainOp::BeginShutdown => executor.begin_shutdown().map(ok),
            PlainOp::NextCancel => executor.next_cancel().map(|action| names.started(action)),
            PlainOp::FinishShutdown => executor.finish_shutdown().map(ok),
            PlainOp::TakeAbandoned => {
                let Some((wait, value)) = executor.take_abandoned() else {
                    return Ok(Word::None.into());
                };
                core.observe(Effect::TookAbandoned(wait, value));
                Ok(Reply::Completed(value))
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
                core.timers().elapse();
                Ok(Word::Ok.into())
            }
            PlainOp::Timeout => Ok(Word::from(executor.timeout()).into()),
        }
    }

    fn gate(&mut self, op: GateOp, gate: ExecutorHandle) -> Answer {
        let executor = self.core.executor();
        let registry = executor.home().registry();
        match op {
            GateOp::Acknowledge => registry.acknowledge(gate).map(Reply::cleared),
            GateOp::ArmIdle => registry.arm_idle(gate).map(raced),
            GateOp::CommitSleep => registry.commit_sleep(gate).map(raced),
            GateOp::LeaveIdle => registry.leave_idle(gate).map(Reply::cleared),
            GateOp::Seal => registry.seal(gate).map(raced),
            GateOp::Quiesce => registry.quiesce(gate).map(raced),
            GateOp::Retire => registry.retire(gate).map(ok),
            GateOp::Bind => executor.bind(gate).map(raced),
        }
    }

    fn wait(&mut self, op: WaitOp, wait: WaitHandle) -> Answer {
        let executor = self.core.executor();
        Ok(match op {
            WaitOp::Close => Reply::Word(executor.wait_close(wait)?.into()),
            WaitOp::Quiesce => Reply::Word(match executor.wait_quiesce(wait)? {
                Race::Won(Outcome::Completed(_)) => Word::CompletionWon,
                Race::Won(Outcome::Cancelled) => Word::CancelWon,
                Race::Lost => Word::Refused,
            }),
            WaitOp::Take => outcome(Some(executor.wait_take(wait)?)),
            WaitOp::Outcome => outcome(executor.wait_outcome(wait)),
            WaitOp::Abandon => {
                let known = executor.wait_abandon(wait)?;
                self.core.observe(Effect::Abandoned(wait, known));
                if known.is_some() { outcome(known) } else { Word::CompletionPending.into() }
            }
            WaitOp::Retire => executor.wait_retire(wait).map(ok)?,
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
        Ok(self.core.resumed(action, why).map(|step| {
            self.core.observe(Effect::Resumed(action, why));
            if let Resumed::Await(child) = why {
                self.names.add_frame(child.0 as u64);
            }
            self.names.step(step)
        }))
    }

    fn after_destroy(&mut self, step: Step) -> Reply {
        if let Step::Ended(end) = step {
            self.core.observe(Effect::Ended(end));
        }
        self.names.step(step)
    }

    /// The core has no call for this, so a task that has ended gets the error of a wake.
    fn timer(&mut self, task: TaskId) -> Answer {
        if self.core.executor().frames(task).next().is_none() {
            return Err(corogate_core::Call::WakeTask.refuse(Cause::StaleHandle));
        }
        self.core.timers().set(task);
        Ok(Word::Ok.into())
    }
}

impl Names {
    /// The action that a call answers. A frame that has had none gets a made-up one.
    pub fn answered(&self, action: ActionRef) -> Result<Action, Unknown> {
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

same_words!(ActionKind: CheckResume, Resume, CheckDestroy, Destroy, PanicDestroy, CancelDestroy);
same_words!(WaitClose: Started, CompletionPending, AlreadyClosing, AlreadyQuiesced);
