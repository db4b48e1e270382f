//! Plays one call on the reference spec.

use corogate_spec::{
    Action, ActionKind, Config, End, Handle, Outcome, Post, Refusal, Request, Resumed, Spec, Step,
    TaskId, Timeout, Wait, WaitClose,
};

use super::names::{NameTable, Unknown};
use crate::lang::{
    ActionRef, Call, GateOp, HandleRef, How, Kind, Name, PlainOp, ProducerCall, Reply, Settings,
    WaitOp, Word, WordBits,
};

/// The reference spec with a name table of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SpecSide {
    spec: Spec,
    names: NameTable<TaskId, Action>,
}

type Answer = Result<Reply, Refusal>;

impl SpecSide {
    /// A spec of the given sizes.
    pub fn new(settings: &Settings) -> Self {
        let Settings { executors, waits, tasks, awaits, generation_bits, word_bits } = *settings;
        let max_pins = match word_bits {
            WordBits::W32 => Config::MAX_PINS_32,
            WordBits::W64 => Config::MAX_PINS_64,
        };
        let config = Config { executors, waits, tasks, awaits, generation_bits, max_pins };
        Self { spec: Spec::new(config), names: NameTable::default() }
    }

    /// The spec.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The spec, for the parts of a producer's call, which the language cannot name.
    pub fn spec_mut(&mut self) -> &mut Spec {
        &mut self.spec
    }

    /// The names created so far.
    pub fn names(&self) -> &NameTable<TaskId, Action> {
        &self.names
    }

    /// The spec's form of a handle.
    pub fn handle(&self, handle: HandleRef) -> Result<Handle, Unknown> {
        self.names.handle(handle).map(|(slot, generation)| Handle { slot, generation })
    }

    /// Whether a frame's address is in use. No allocator would hand it out again.
    pub(crate) fn is_in_use(&self, frame: Name) -> bool {
        let held = |address| self.spec.tasks().any(|(_, task)| task.frames.contains(&address));
        self.names.next_address(Some(frame)).is_ok_and(held)
    }

    /// Makes one call.
    pub fn call(&mut self, call: &Call) -> Result<Reply, Unknown> {
        Ok(self.explained_call(call)?.unwrap_or(Reply::REFUSED))
    }

    /// Makes one call, and keeps the reason for a refusal.
    pub(crate) fn explained_call(&mut self, call: &Call) -> Result<Answer, Unknown> {
        Ok(match *call {
            Call::Producer(call) => self.producer(call)?,
            Call::Plain(op) => self.plain(op),
            Call::Gate(op, executor) => self.gate(op, self.handle(executor)?),
            Call::Wait(op, wait) => self.wait(op, self.handle(wait)?),
            Call::Spawn(at) => {
                let root = self.names.next_address(at)?;
                let spawned = self.spec.spawn(root);
                spawned.map(|task| {
                    Reply::Spawned(self.names.add_task(task), self.names.add_frame(root))
                })
            }
            Call::Waker(task) => self
                .spec
                .wake_handle(self.names.task(task)?)
                .map(|waker| self.named(Kind::Waker, waker)),
            Call::WakeTask(task) => self.spec.wake_task(self.names.task(task)?).map(ok),
            Call::Cancel(task) => self.spec.cancel(self.names.task(task)?).map(ok),
            Call::Timer(task) => self.spec.set_timer(self.names.task(task)?).map(ok),
            Call::Checked(action, done) => {
                self.spec.checked(self.action(action)?, done).map(|next| self.handed_out(next))
            }
            Call::Resumed(action, how) => self.resumed(self.action(action)?, how)?,
            Call::Destroyed(action) => {
                self.spec.destroyed(self.action(action)?).map(|step| self.step(step))
            }
        })
    }

    fn producer(&mut self, call: ProducerCall) -> Result<Answer, Unknown> {
        let (posted, executor) = match call {
            ProducerCall::Pin(gate) => return Ok(self.spec.pin(self.handle(gate)?).map(ok)),
            ProducerCall::Unpin(gate) => return Ok(self.spec.unpin(self.handle(gate)?).map(ok)),
            ProducerCall::Observe(gate) => {
                return Ok(Ok(self.spec.observe(self.handle(gate)?).into()));
            }
            ProducerCall::Request(gate) => {
                return Ok(Ok(Word::from(self.spec.request(self.handle(gate)?)).into()));
            }
            ProducerCall::Stop(gate) => {
                return Ok(Ok(Word::from(self.spec.stop(self.handle(gate)?)).into()));
            }
            ProducerCall::Post(wait, value) => (self.spec.post(self.handle(wait)?, value), None),
            ProducerCall::PostWake(waker) => (self.spec.post_wake(self.handle(waker)?), None),
            ProducerCall::Notify(wait, gate, value) => {
                let (wait, gate) = (self.handle(wait)?, self.handle(gate)?);
                (self.spec.post(wait, value), Some(gate))
            }
            ProducerCall::NotifyWake(waker, gate) => {
                let (waker, gate) = (self.handle(waker)?, self.handle(gate)?);
                (self.spec.post_wake(waker), Some(gate))
            }
        };
        Ok(Ok(match (posted, executor) {
            (Post::Posted, Some(gate)) => Reply::Notified(self.spec.request(gate).into()),
            _ => Word::from(posted).into(),
        }))
    }

    fn plain(&mut self, op: PlainOp) -> Answer {
        let spec = &mut self.spec;
        let idle = Word::Idle.into();
        match op {
            PlainOp::Register => spec.register().map(|gate| self.named(Kind::Executor, gate)),
            PlainOp::CanRelease => Ok(spec.can_release().into()),
            PlainOp::WaitOpen => spec.wait_open().map(|wait| self.named(Kind::Wait, wait)),
            PlainOp::Poll => spec.poll().map(ok),
            PlainOp::PrepareSleep => {
                Ok(if spec.prepare_sleep()? { Word::Sleep } else { Word::Awake }.into())
            }
            PlainOp::Wake => spec.wake().map(ok),
            PlainOp::Next => Ok(spec.next_task()?.map_or(idle, |action| self.handed_out(action))),
            PlainOp::ConfirmTerminal => {
                spec.confirm_terminal().map(|(task, end)| self.step(Step::Ended(task, end)))
            }
            PlainOp::BeginClose => spec.begin_close().map(ok),
            PlainOp::BeginTeardown => spec.begin_teardown().map(ok),
            PlainOp::ConfirmClose => spec.confirm_close().map(ok),
            PlainOp::BeginShutdown => spec.begin_shutdown().map(ok),
            PlainOp::NextCancel => {
                Ok(spec.next_cancel()?.map_or(idle, |action| self.handed_out(action)))
            }
            PlainOp::FinishShutdown => spec.finish_shutdown().map(ok),
            PlainOp::TakeAbandoned => {
                Ok(outcome(spec.take_abandoned().map(|(_, value)| Outcome::Completed(value))))
            }
            PlainOp::KeepAlive | PlainOp::EndKeepAlive => {
                spec.set_keep_alive(op == PlainOp::KeepAlive);
                Ok(Word::Ok.into())
            }
            PlainOp::StopRun => {
                spec.stop_run();
                Ok(Word::Ok.into())
            }
            PlainOp::IsStopping => Ok(spec.is_stopping().into()),
            PlainOp::Elapse => {
                spec.elapse();
                Ok(Word::Ok.into())
            }
            PlainOp::Timeout => Ok(Reply::Word(match spec.timeout() {
                Timeout::Never => Word::None,
                Timeout::Later => Word::Later,
                Timeout::Now => Word::Now,
            })),
        }
    }

    fn gate(&mut self, op: GateOp, gate: Handle) -> Answer {
        match op {
            GateOp::Acknowledge => self.spec.acknowledge(gate).map(Reply::cleared),
            GateOp::ArmIdle => self.spec.arm_idle(gate).map(ok),
            GateOp::CommitSleep => self.spec.commit_sleep(gate).map(ok),
            GateOp::LeaveIdle => self.spec.leave_idle(gate).map(Reply::cleared),
            GateOp::Seal => self.spec.seal(gate).map(ok),
            GateOp::Quiesce => self.spec.quiesce(gate).map(ok),
            GateOp::Retire => self.spec.retire(gate).map(ok),
            GateOp::Bind => self.spec.bind(gate).map(ok),
        }
    }

    fn wait(&mut self, op: WaitOp, wait: Handle) -> Answer {
        let word = match op {
            WaitOp::Take => return self.spec.wait_take(wait).map(|taken| outcome(Some(taken))),
            WaitOp::Outcome => return Ok(outcome(self.spec.wait(wait).and_then(Wait::outcome))),
            WaitOp::Retire => return self.spec.wait_retire(wait).map(ok),
            WaitOp::Abandon => match self.spec.wait_abandon(wait)? {
                None => Word::CompletionPending,
                known => return Ok(outcome(known)),
            },
            WaitOp::Close => self.spec.wait_close(wait)?.into(),
            WaitOp::Quiesce => match self.spec.wait_quiesce(wait)? {
                Outcome::Completed(_) => Word::CompletionWon,
                Outcome::Cancelled => Word::CancelWon,
            },
        };
        Ok(word.into())
    }

    fn resumed(&mut self, action: Action, how: How) -> Result<Answer, Unknown> {
        let how = match how {
            How::Yield => Resumed::Yield,
            How::Await(at) => Resumed::Await(self.names.next_address(at)?),
            How::Park(wait) => Resumed::Park(self.handle(wait)?),
            How::Suspend => Resumed::Suspend,
            How::Return => Resumed::Return,
            How::Panic(value) => Resumed::Panic(value),
        };
        Ok(self.spec.resumed(action, how).map(|step| {
            if let Resumed::Await(child) = how {
                self.names.add_frame(child);
            }
            self.step(step)
        }))
    }

    fn action(&self, action: ActionRef) -> Result<Action, Unknown> {
        self.names.action(action, |frame| Action {
            id: 0,
            kind: ActionKind::Destroy,
            task: TaskId(0),
            frame,
        })
    }

    fn named(&mut self, kind: Kind, handle: Handle) -> Reply {
        Reply::Name(self.names.add_handle(kind, (handle.slot, handle.generation)))
    }

    fn handed_out(&mut self, action: Action) -> Reply {
        Reply::About(action.kind.into(), self.names.add_action(action.frame, action))
    }

    fn step(&mut self, step: Step) -> Reply {
        let (word, task) = match step {
            Step::Action(action) => return self.handed_out(action),
            Step::TerminalClose => return Word::TerminalClose.into(),
            Step::Ended(task, End::Panic(value)) => {
                return Reply::Panicked(self.names.task_name(task), value);
            }
            Step::Ended(task, End::Complete) => (Word::Complete, task),
            Step::Ended(task, End::Cancel) => (Word::CancelComplete, task),
            Step::Yield(task) => (Word::Yield, task),
            Step::Park(task) => (Word::Park, task),
        };
        Reply::About(word, self.names.task_name(task))
    }
}

fn ok((): ()) -> Reply {
    Word::Ok.into()
}

pub(super) fn outcome(outcome: Option<Outcome>) -> Reply {
    match outcome {
        Some(Outcome::Completed(value)) => Reply::Completed(value),
        Some(Outcome::Cancelled) => Word::Cancelled.into(),
        None => Word::None.into(),
    }
}

same_words!(Request: Published, IdleWake, Coalesced, Closed, Stale, Invalid);
same_words!(Post: Posted, Duplicate, Closed, Stale, Invalid);
same_words!(ActionKind: CheckResume, Resume, CheckDestroy, Destroy, PanicDestroy, CancelDestroy);
same_words!(WaitClose: Started, CompletionPending, AlreadyClosing, AlreadyQuiesced);
