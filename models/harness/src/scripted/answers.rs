//! Makes one of the owner's calls, and keeps the books and the names up to date.

use std::collections::VecDeque;

use corogate_core::{
    Action, Cause, Ending, Error, Frame, Outcome, Race, Resumed, Sleep, Step, WaitClose,
};
use corogate_engine::runtime::fail;
use corogate_seq::lang::{Call, GateOp, How, Kind, Name, PlainOp, Reply, WaitOp, Word};

use super::turns::GateStage;
use super::{Driver, named};
use crate::names::FRAME_BASE;
use crate::property::{NO_FALSE_REFUSAL, POSTED_IS_DELIVERED};
use crate::{Core, Gate, Wait};

const OK: Reply = Reply::Word(Word::Ok);

/// A result, or the error that the language calls `refused`.
type Answer = Result<Reply, Error>;

impl Driver {
    pub(super) fn answer(&mut self, call: Call, is_in_turn: Option<bool>) -> Option<Answer> {
        Some(match call {
            Call::Producer(_) => unreachable!("the producer's half makes these"),
            Call::Plain(op) => self.plain(call, op),
            Call::Gate(op, gate) => self.gate(call, op, self.handles.gate(gate)?),
            Call::Wait(op, wait) => self.wait(call, op, self.handles.wait(wait)?),
            Call::Spawn(at) => {
                let root = self.address(at)?;
                self.owner.attempt_unaudited(call, |core| core.spawn(root)).map(|task| {
                    self.owner.adapter.spawned(task, root, Vec::new());
                    self.tasks.push((task, VecDeque::new()));
                    self.frames.push((root, Vec::new()));
                    Reply::Spawned(self.task_name(task), self.frame_name(root))
                })
            }
            Call::Waker(task) => {
                let task = named(&self.tasks, task)?.0;
                self.owner.attempt(call, |core| core.wake_handle(task)).map(|waker| {
                    let wakers = &mut self.handles.wakers;
                    let known = wakers.iter().position(|known| *known == waker);
                    wakers.extend(known.is_none().then_some(waker));
                    Reply::Name(Kind::Waker.name(known.map_or(wakers.len(), |at| at + 1) as u32))
                })
            }
            Call::WakeTask(task) => {
                let task = named(&self.tasks, task)?.0;
                self.owner.attempt(call, |core| core.wake_task(task)).map(|()| OK)
            }
            Call::Cancel(task) => self.owner.cancel(named(&self.tasks, task)?.0).map(|()| OK),
            Call::Timer(task) => {
                let task = named(&self.tasks, task)?.0;
                if self.owner.core.frames(task).next().is_none() {
                    return Some(Err(corogate_core::Call::WakeTask.refuse(Cause::StaleHandle)));
                }
                self.owner.sources().timers.set(task);
                Ok(OK)
            }
            Call::Checked(action, done) => {
                let action = self.action(action)?;
                let next = self.owner.attempt(call, |core| core.checked(action, done));
                next.map(|next| self.step(Step::Act(next)))
            }
            Call::Resumed(action, how) => self.resumed(self.action(action)?, how)?,
            Call::Destroyed(action) => {
                let (action, owner) = (self.action(action)?, &mut self.owner);
                if is_in_turn == Some(true) {
                    let fixture = owner.fixture();
                    fixture.callers.destroy(&owner.core, &mut || owner.adapter.destroy(action));
                }
                owner.destroyed(action).map(|step| self.step(step))
            }
        })
    }

    fn plain(&mut self, call: Call, op: PlainOp) -> Answer {
        let (fixture, owner) = (self.owner.fixture(), &mut self.owner);
        Ok(match op {
            PlainOp::Register => {
                let handle = owner.attempt(call, |core| core.registry().register())?;
                self.handles.gates.push(owner.adopt(handle));
                self.stages.push(GateStage::Open);
                Reply::Name(Kind::Executor.name(self.count(Kind::Executor)))
            }
            PlainOp::CanRelease => {
                (fixture.inbox.is_unused() && fixture.registry.is_unused()).into()
            }
            PlainOp::WaitOpen => {
                let handle = owner.attempt(call, |core| core.wait_open())?;
                self.handles.waits.push(owner.adapter.opened(handle));
                Reply::Name(Kind::Wait.name(self.count(Kind::Wait)))
            }
            PlainOp::Poll => owner.polling(call, |core| core.poll()).map(|()| OK)?,
            PlainOp::PrepareSleep => match owner.polling(call, |core| core.prepare_sleep())? {
                Sleep::Awake => Word::Awake.into(),
                Sleep::Committed => {
                    owner.adapter.audit_sleep(&owner.core);
                    self.committed = self.bound_gate();
                    Word::Sleep.into()
                }
            },
            PlainOp::Wake => {
                owner.polling(call, |core| core.wake())?;
                self.committed.take_if(|gate| owner.core.bound_to() == Some(gate.handle));
                OK
            }
            PlainOp::Next => {
                let first = owner.core.ready_tasks().next();
                let action = owner.polling(call, |core| fixture.callers.next(core))?;
                if first.is_some_and(|first| action.is_none_or(|action| action.task != first)) {
                    fail(POSTED_IS_DELIVERED, "the first ready task is passed over");
                }
                self.started(action)
            }
            PlainOp::ConfirmTerminal => {
                let end = owner.attempt(call, |core| core.confirm_terminal())?.won();
                end.into_iter().for_each(|end| owner.adapter.ended(end));
                self.confirmed(end.is_some());
                end.map_or(Reply::REFUSED, |end| self.step(Step::Ended(end)))
            }
            PlainOp::ConfirmClose => {
                let race = owner.attempt(call, |core| core.confirm_close())?;
                self.confirmed(race != Race::Lost);
                raced(race)
            }
            PlainOp::BeginClose => {
                let race = owner.polling(call, |core| core.begin_close())?;
                let loser = self.bound_gate().filter(|_| race == Race::Lost);
                loser.into_iter().for_each(|gate| fixture.gates.lost_to_request(gate));
                raced(race)
            }
            PlainOp::BeginTeardown => {
                owner.polling(call, |core| core.begin_teardown()).map(|()| OK)?
            }
            PlainOp::BeginShutdown => {
                owner.attempt(call, |core| core.begin_shutdown()).map(|()| OK)?
            }
            PlainOp::NextCancel => {
                let action = owner.attempt(call, |core| core.next_cancel())?;
                self.started(action)
            }
            PlainOp::FinishShutdown => {
                owner.attempt(call, |core| core.finish_shutdown())?;
                owner.adapter.audit_end();
                OK
            }
            PlainOp::TakeAbandoned => outcome(owner.take_abandoned().map(Outcome::Completed)),
            PlainOp::KeepAlive | PlainOp::EndKeepAlive => {
                owner.set_keep_alive(op == PlainOp::KeepAlive);
                OK
            }
            PlainOp::StopRun => {
                owner.core.stop();
                OK
            }
            PlainOp::IsStopping => owner.core.is_stopping().into(),
            PlainOp::Elapse => {
                owner.sources().timers.elapse();
                OK
            }
            PlainOp::Timeout => Word::from(owner.core.timeout()).into(),
        })
    }

    fn gate(&mut self, call: Call, op: GateOp, gate: Gate) -> Answer {
        let (fixture, owner, handle) = (self.owner.fixture(), &mut self.owner, gate.handle);
        let registry = &fixture.registry;
        let cleared = |was_set| Reply::Word(if was_set { Word::Cleared } else { Word::Unchanged });
        let reply = match op {
            GateOp::Acknowledge => cleared(owner.attempt(call, |_| registry.acknowledge(handle))?),
            GateOp::LeaveIdle => cleared(owner.attempt(call, |_| registry.leave_idle(handle))?),
            GateOp::ArmIdle => raced(owner.attempt(call, |_| registry.arm_idle(handle))?),
            GateOp::CommitSleep => raced(owner.attempt(call, |_| registry.commit_sleep(handle))?),
            GateOp::Seal => raced(owner.attempt(call, |_| registry.seal(handle))?),
            GateOp::Quiesce => raced(owner.attempt(call, |_| registry.quiesce(handle))?),
            GateOp::Retire => owner.attempt(call, |_| registry.retire(handle)).map(|()| OK)?,
            GateOp::Bind => raced(owner.attempt(call, |core| core.bind(handle))?),
        };
        match op {
            GateOp::Quiesce if reply == Reply::REFUSED => self.lost_to_producer(gate),
            _ if reply == Reply::REFUSED => fixture.gates.lost_to_request(gate),
            _ => self.advance(gate, GateStage::after(op)),
        }
        match op {
            GateOp::CommitSleep if reply == OK => self.committed = Some(gate),
            GateOp::LeaveIdle => _ = self.committed.take_if(|committed| *committed == gate),
            _ => {}
        }
        Ok(reply)
    }

    /// The gates of a script share one doorbell, which goes when the last of them is quiesced.
    fn advance(&mut self, gate: Gate, setup: GateStage) {
        let can_ring =
            |setup: &GateStage| !matches!(setup, GateStage::Quiesced | GateStage::Retired);
        let Some(known) = self.stages.get_mut((gate.life as usize).wrapping_sub(1)) else { return };
        let could_ring = can_ring(&std::mem::replace(known, setup));
        if could_ring && !self.stages.iter().any(can_ring) {
            self.owner.free_doorbell();
        }
    }

    fn confirmed(&mut self, has_won: bool) {
        let Some(gate) = self.bound_gate() else { return };
        if has_won {
            self.owner.adapter.audit_close(self.phase());
            self.advance(gate, GateStage::Retired);
        } else {
            self.lost_to_producer(gate);
            self.must_join = true;
        }
    }

    fn lost_to_producer(&self, gate: Gate) {
        if self.joined == Some(gate) {
            fail(NO_FALSE_REFUSAL, format_args!("{gate} is joined, and yet its close is refused"));
        }
    }

    fn wait(&mut self, call: Call, op: WaitOp, wait: Wait) -> Answer {
        let (fixture, owner, handle) = (self.owner.fixture(), &mut self.owner, wait.handle);
        let known = owner.core.wait_outcome(handle);
        Ok(match op {
            WaitOp::Close => {
                let close = owner.attempt(call, |core| core.wait_close(handle))?;
                if close == WaitClose::CompletionPending {
                    fixture.waits.lost_to_post(wait);
                }
                Word::from(close).into()
            }
            WaitOp::Quiesce => match owner.attempt(call, |core| core.wait_quiesce(handle))? {
                Race::Won(Outcome::Completed(_)) => Word::CompletionWon.into(),
                Race::Won(Outcome::Cancelled) => Word::CancelWon.into(),
                Race::Lost => {
                    fixture.waits.lost_to_post(wait);
                    Reply::REFUSED
                }
            },
            WaitOp::Take => outcome(Some(owner.attempt(call, |core| core.wait_take(handle))?)),
            WaitOp::Outcome => outcome(known),
            WaitOp::Abandon => match owner.wait_abandon(wait)? {
                None => Word::CompletionPending.into(),
                known => outcome(known),
            },
            WaitOp::Retire => {
                owner.attempt_unaudited(call, |core: &mut Core| core.wait_retire(handle))?;
                // With no outcome it was retired too early, which the books then find.
                owner.adapter.retired(&fixture, handle, known.unwrap_or(Outcome::Cancelled));
                OK
            }
        })
    }

    fn resumed(&mut self, action: Action, how: How) -> Option<Answer> {
        let why = match how {
            How::Await(at) => Resumed::Await(self.address(at)?),
            How::Park(wait) => Resumed::Park(self.handles.wait(wait)?.handle),
            How::Panic(value) => Resumed::Panic(value),
            How::Yield => Resumed::Yield,
            How::Suspend => Resumed::Suspend,
            How::Return => Resumed::Return,
        };
        Some(self.owner.resumed(action, why).map(|step| {
            self.owner.adapter.answered(action, why);
            if let Resumed::Await(child) = why {
                self.frames.push((child, Vec::new()));
            }
            self.step(step)
        }))
    }

    /// A new frame's address: a fresh one, or that of an earlier frame once it is destroyed.
    fn address(&self, at: Option<Name>) -> Option<Frame> {
        let Some(earlier) = at else { return Some(Frame(FRAME_BASE + self.frames.len() + 1)) };
        let (frame, core) = (named(&self.frames, earlier)?.0, self.owner.core());
        core.tasks().flat_map(|task| core.frames(task)).all(|live| live != frame).then_some(frame)
    }

    fn started(&mut self, action: Option<Action>) -> Reply {
        action.map_or(Word::Idle.into(), |action| self.step(Step::Act(action)))
    }

    fn step(&mut self, step: Step) -> Reply {
        let (word, task) = match step {
            Step::Act(action) => {
                let entry = self.frames.iter_mut().rfind(|(frame, _)| *frame == action.frame);
                entry.into_iter().for_each(|(_, actions)| actions.push(action));
                return Reply::About(action.kind.into(), self.frame_name(action.frame));
            }
            Step::TerminalClose => return Word::TerminalClose.into(),
            Step::Yielded(task) => (Word::Yield, task),
            Step::Parked(task) => (Word::Park, task),
            Step::Ended(end) => match end.ending {
                Ending::Complete => (Word::Complete, end.task),
                Ending::Cancel => (Word::CancelComplete, end.task),
                Ending::Panic(value) => return Reply::Panicked(self.task_name(end.task), value),
            },
        };
        Reply::About(word, self.task_name(task))
    }
}

fn raced(race: Race) -> Reply {
    race.won().map_or(Reply::REFUSED, |()| OK)
}

fn outcome(outcome: Option<Outcome>) -> Reply {
    match outcome {
        Some(Outcome::Completed(value)) => Reply::Completed(value),
        Some(Outcome::Cancelled) => Word::Cancelled.into(),
        None => Word::None.into(),
    }
}
