//! Runs the player of `.seq` on the owner's core, with the checks of the harness around each call.

use std::collections::VecDeque;

use corogate_core::{Action, Error, Executor, Outcome, Phase, Resumed, Step, TaskId};
use corogate_engine::runtime::fail;
use corogate_seq::lang::{Call, GateOp, How, PlainOp, Reply, WaitOp, Word};
use corogate_seq::play::{Effect, OwnerHooks, Timers, owner_call};

use super::driver::{Driver, GateState};
use super::refusal::{Answer, Refusal};
use super::stall::Stalls;
use super::turns;
use crate::property::{NO_FALSE_REFUSAL, POSTED_IS_DELIVERED};
use crate::{Callers, Core, Gate, Home, Sources, reply};

/// The core behind the scenario's callers, where a fault may be planted.
struct Hooked<'a> {
    core: &'a mut Core,
    callers: &'a dyn Callers,
    effect: Option<Effect>,
}

impl OwnerHooks for Hooked<'_> {
    type Home = Home;
    type Source = Sources;

    fn executor(&mut self) -> &mut Executor<Home, Sources> {
        self.core
    }

    fn timers(&mut self) -> &mut Timers {
        &mut self.core.source_mut().timers
    }

    fn next_action(&mut self) -> Result<Option<Action>, Error> {
        self.callers.next(self.core)
    }

    fn cancel(&mut self, task: TaskId) -> Result<(), Error> {
        self.callers.cancel(self.core, task)
    }

    fn resumed(&mut self, action: Action, why: Resumed) -> Result<Step, Error> {
        self.callers.resumed(self.core, action, why)
    }

    fn destroyed(&mut self, action: Action) -> Result<Step, Error> {
        self.callers.destroyed(self.core, action)
    }

    fn observe(&mut self, effect: Effect) {
        self.effect = Some(effect);
    }
}

/// A call to which the core gave no error.
struct Played {
    call: Call,
    reply: Reply,
    effect: Option<Effect>,
}

/// `None` is a call that was not made, because one of its names does not exist.
impl reply::Reply for Option<Played> {
    fn is_lost(&self) -> bool {
        self.as_ref().is_some_and(|played| match played.call {
            Call::Wait(WaitOp::Close, _) => played.reply != Word::Started.into(),
            _ => played.reply == Reply::REFUSED,
        })
    }
}

/// What the checks need to know of the state before a call.
struct Before {
    first_ready: Option<TaskId>,
    running: Option<TaskId>,
    /// The outcome of the wait that the call names.
    outcome: Option<Outcome>,
}

impl Driver {
    pub fn call(&mut self, stalls: &Stalls, call: Call) -> Answer {
        let fixture = self.owner.fixture();
        if let Call::Producer(call) = call {
            return self.producer.call(&fixture, stalls, &self.names, call);
        }
        let (is_in_turn, before) = (self.is_in_turn(call), self.before(call));
        self.must_join = false;
        if let (Call::Destroyed(written), Some(true)) = (call, is_in_turn)
            && let Ok(action) = self.names.answered(written)
        {
            let owner = &mut self.owner;
            fixture.callers.destroy(&owner.core, &mut || owner.adapter.destroy(action));
        }

        let result = self.play(call).ok_or(Refusal::NO_SUCH_NAME)?;
        if let Ok(played) = &result {
            if let Some(effect) = played.effect {
                self.follow_effect(effect, &before);
            }
            self.follow_reply(call, played.reply, &before);
        }
        let result = result.map(|played| played.reply);
        turns::judge(call, is_in_turn, result.err());
        self.owner.adapter.audit(&fixture, &self.owner.core);
        match result {
            Ok(Reply::REFUSED) => Err(Refusal::Lost(lost_to(call))),
            result => result.map_err(Refusal::Core),
        }
    }

    fn before(&self, call: Call) -> Before {
        let core = &self.owner.core;
        let wait = if let Call::Wait(_, wait) = call { self.names.wait(wait).ok() } else { None };
        Before {
            first_ready: core.ready_tasks().next(),
            running: core.pending_action().map(|action| action.task),
            outcome: wait.and_then(|wait| core.wait_outcome(wait)),
        }
    }

    /// `None` if the call cannot be made.
    fn play(&mut self, call: Call) -> Option<Result<Played, Error>> {
        use PlainOp::{BeginClose, BeginTeardown, Next, Poll, PrepareSleep, TakeAbandoned, Wake};
        if self.reuses_a_live_frame(call) {
            return None;
        }
        let (fixture, names) = (self.owner.fixture(), &mut self.names);
        let body = |core: &mut Core| {
            let mut hooked = Hooked { core, callers: &*fixture.callers, effect: None };
            let reply = owner_call(&mut hooked, names, &call).ok().transpose()?;
            Ok(reply.map(|reply| Played { call, reply, effect: hooked.effect }))
        };
        let result = match call {
            Call::Plain(Poll | PrepareSleep | Wake | Next | BeginClose | BeginTeardown)
            | Call::Destroyed(_) => self.owner.polling(call, body),
            // After these the adapter model is out of date until it has followed the call.
            Call::Spawn(_)
            | Call::Wait(WaitOp::Retire | WaitOp::Abandon, _)
            | Call::Plain(TakeAbandoned) => self.owner.attempt_unaudited(call, body),
            _ => self.owner.attempt(call, body),
        };
        result.transpose()
    }

    /// No allocator hands out the address of a frame that is not destroyed.
    fn reuses_a_live_frame(&self, call: Call) -> bool {
        let (Call::Spawn(at @ Some(_)) | Call::Resumed(_, How::Await(at @ Some(_)))) = call else {
            return false;
        };
        let core = &self.owner.core;
        let mut live = core.tasks().flat_map(|task| core.frames(task));
        self.names.next_address(at).is_ok_and(|address| live.any(|it| it.0 as u64 == address))
    }

    /// Brings the adapter model up to date.
    fn follow_effect(&mut self, effect: Effect, before: &Before) {
        let (fixture, adapter) = (self.owner.fixture(), &mut self.owner.adapter);
        match effect {
            Effect::Registered(handle) => {
                self.owner.adopt(handle);
                self.gate_states.push(GateState::Open);
            }
            Effect::Opened(wait) => _ = adapter.opened(wait),
            Effect::Abandoned(wait, outcome) => adapter.abandoned(&fixture, wait, outcome),
            Effect::TookAbandoned(wait, value) => {
                adapter.retired(&fixture, wait, Outcome::Completed(value));
            }
            Effect::Spawned(task, root) => {
                adapter.spawned(task, root, Vec::new());
                self.plans.push(VecDeque::new());
            }
            Effect::Started(task) => {
                if before.first_ready.is_some() && task != before.first_ready {
                    fail(POSTED_IS_DELIVERED, "the first ready task is passed over");
                }
            }
            // A task that is cancelled in its own turn still ends that turn.
            Effect::Cancelled(task) if before.running == Some(task) => {}
            Effect::Cancelled(task) => adapter.cancelled(task),
            Effect::Resumed(action, why) => adapter.answered(action, why),
            Effect::Ended(end) => adapter.ended(end),
        }
    }

    /// Judges a result, and notes what it means for the calls to come.
    fn follow_reply(&mut self, call: Call, reply: Reply, before: &Before) {
        let (fixture, has_lost) = (self.owner.fixture(), reply == Reply::REFUSED);
        match call {
            Call::Gate(op, gate) => {
                let gate = self.handles().gate(gate).expect("the call was made");
                self.follow_gate_call(op, gate, has_lost);
            }
            Call::Wait(op, wait) => {
                let wait = self.handles().wait(wait).expect("the call was made");
                match (op, reply.word()) {
                    (WaitOp::Close, Some(Word::CompletionPending))
                    | (WaitOp::Quiesce, Some(Word::Refused)) => fixture.waits.lost_to_post(wait),
                    (WaitOp::Retire, _) => {
                        // With no outcome it was retired too early, which the adapter model finds.
                        let outcome = before.outcome.unwrap_or(Outcome::Cancelled);
                        self.owner.adapter.retired(&fixture, wait.handle, outcome);
                    }
                    _ => {}
                }
            }
            Call::Plain(PlainOp::PrepareSleep) if reply == Word::Sleep.into() => {
                self.owner.adapter.audit_sleep(&self.owner.core);
                self.committed = self.bound_gate();
            }
            Call::Plain(PlainOp::Wake) => {
                self.committed.take_if(|gate| self.owner.core.bound_to() == Some(gate.handle));
            }
            Call::Plain(PlainOp::BeginClose) if has_lost => {
                if let Some(gate) = self.bound_gate() {
                    fixture.gates.lost_to_request(gate);
                }
            }
            Call::Plain(PlainOp::ConfirmTerminal | PlainOp::ConfirmClose) => {
                self.follow_confirm(has_lost);
            }
            Call::Plain(PlainOp::FinishShutdown) => self.owner.adapter.audit_end(),
            Call::Destroyed(_) if reply == Word::TerminalClose.into() => {
                self.owner.adapter.audit_close(Phase::TerminalClosing);
            }
            _ => {}
        }
    }

    fn follow_gate_call(&mut self, op: GateOp, gate: Gate, has_lost: bool) {
        match op {
            GateOp::Quiesce if has_lost => self.lost_to_producer(gate),
            _ if has_lost => self.owner.fixture().gates.lost_to_request(gate),
            _ => self.set_state(gate, GateState::after(op)),
        }
        match op {
            GateOp::CommitSleep if !has_lost => self.committed = Some(gate),
            GateOp::LeaveIdle => _ = self.committed.take_if(|committed| *committed == gate),
            _ => {}
        }
    }

    fn follow_confirm(&mut self, has_lost: bool) {
        let Some(gate) = self.bound_gate() else { return };
        if has_lost {
            self.lost_to_producer(gate);
            self.must_join = true;
        } else {
            self.owner.adapter.audit_close(self.phase());
            self.set_state(gate, GateState::Retired);
        }
    }

    /// The gates of a script share one doorbell, which goes when the last of them is quiesced.
    fn set_state(&mut self, gate: Gate, state: GateState) {
        let can_ring = |it: &GateState| !matches!(it, GateState::Quiesced | GateState::Retired);
        let index = (gate.life as usize).wrapping_sub(1);
        let Some(known) = self.gate_states.get_mut(index) else { return };
        let could_ring = can_ring(&std::mem::replace(known, state));
        if could_ring && !self.gate_states.iter().any(can_ring) {
            self.owner.free_doorbell();
        }
    }

    fn lost_to_producer(&self, gate: Gate) {
        if self.joined == Some(gate) {
            fail(NO_FALSE_REFUSAL, format_args!("{gate} is joined, and yet its close is refused"));
        }
    }
}

/// What a call that was in turn has lost to.
fn lost_to(call: Call) -> &'static str {
    match call {
        Call::Gate(GateOp::Quiesce, _)
        | Call::Plain(PlainOp::ConfirmClose | PlainOp::ConfirmTerminal) => "a producer is inside",
        Call::Wait(..) => "a post is on its way",
        _ => "a request is published",
    }
}
