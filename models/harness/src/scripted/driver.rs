//! The owner of a script: its names, and what it can do beyond the calls of a plain sequence.

use std::collections::VecDeque;
use std::sync::Arc;

use corogate_core::{Action, ActionKind, Frame, Phase, TaskId};
use corogate_engine::runtime::WaitLoop;
use corogate_seq::lang::{
    ActionRef, Call, GateOp, HandleRef, How, Kind, Name, PlainOp, Reply, Word,
};

use super::stall::Sleep;
use super::turns::{self, GateStage};
use super::{Answer, Handles, Producer, Refusal, Stalls, named};
use crate::{Fixture, Gate, Owner, Wait};

/// The state of a script's owner.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Driver {
    pub(super) owner: Owner,
    pub handles: Handles,
    /// By gate life, from 1.
    pub(super) stages: Vec<GateStage>,
    /// By name: each task with what it has yet to do, and each frame with the actions it got.
    pub(super) tasks: Vec<(TaskId, VecDeque<How>)>,
    pub(super) frames: Vec<(Frame, Vec<Action>)>,
    /// The gate of a committed sleep that no block has used yet.
    pub(super) committed: Option<Gate>,
    /// The gate whose join has ended, so that its quiesce or confirm may not lose.
    pub(super) joined: Option<Gate>,
    /// The last call was a confirm that lost.
    pub(super) must_join: bool,
    producer: Producer,
}

/// One step of running the tasks.
#[derive(Clone, Copy)]
pub enum Run {
    Call(Call),
    Block,
    Join,
}

impl Driver {
    pub fn new(fixture: &Arc<Fixture>) -> Self {
        Self {
            owner: Owner::new(fixture),
            handles: Handles::default(),
            stages: Vec::new(),
            tasks: Vec::new(),
            frames: Vec::new(),
            committed: None,
            joined: None,
            must_join: false,
            producer: Producer::default(),
        }
    }

    /// How many names of this kind exist.
    pub fn count(&self, kind: Kind) -> u32 {
        (match kind {
            Kind::Executor => self.handles.gates.len(),
            Kind::Wait => self.handles.waits.len(),
            Kind::Waker => self.handles.wakers.len(),
            Kind::Task => self.tasks.len(),
            Kind::Frame => self.frames.len(),
        }) as u32
    }

    pub fn call(&mut self, stalls: &Stalls, call: Call) -> Answer {
        let fixture = self.owner.fixture();
        if let Call::Producer(call) = call {
            return self.producer.call((&fixture, stalls), &self.handles, call);
        }
        let is_in_turn = self.is_in_turn(call);
        self.must_join = false;
        let answer = self.answer(call, is_in_turn).ok_or(Refusal::NO_SUCH_NAME)?;
        turns::judge(call, is_in_turn, answer.err());
        self.owner.adapter.audit(&fixture, &self.owner.core);
        match answer {
            Ok(Reply::REFUSED) => Err(Refusal::Lost(lost_to(call))),
            answer => answer.map_err(Refusal::Core),
        }
    }

    /// Tells the newest task what to do each time that [`next_step`](Self::next_step) resumes it.
    pub fn plan(&mut self, plan: &[How]) {
        self.tasks.last_mut().expect("a task was spawned").1.extend(plan);
    }

    /// Blocks on the doorbell, once for each committed sleep.
    pub fn block(&mut self, stalls: &Stalls, line: u32) -> Answer {
        let gate = self.committed.take().ok_or(Refusal::NotMade("no sleep is committed"))?;
        let awaited = (self.setup(gate) == GateStage::Bound).then(|| {
            let is_open = |wait: &&Wait| {
                self.is_live(**wait) && self.owner.core.wait_outcome(wait.handle).is_none()
            };
            self.handles.waits.iter().filter(is_open).fold(0, |bits, wait| bits | 1 << wait.life)
        });
        stalls.during(line, Some(Sleep { gate, awaited }), || self.owner.block());
        Ok(Word::Ok.into())
    }

    /// Waits for the producers that are inside a sealed gate, or inside the closing executor.
    pub fn join(&mut self, stalls: &Stalls, line: u32, gate: Option<Name>) -> Answer {
        let core = &self.owner.core;
        let is_closing = matches!(core.phase(), Phase::Closing | Phase::TerminalClosing);
        let gate = gate.map_or(self.bound_gate(), |it| self.handles.gate(HandleRef::Named(it)));
        let is_joined = |gate: Gate| match self.setup(gate) {
            GateStage::Bound => core.is_joined(),
            _ => core.registry().inspect(gate.handle).is_some_and(|view| view.pins == 0),
        };
        let Some(gate) = gate.filter(|gate| match self.setup(*gate) {
            GateStage::Bound => is_closing,
            setup => setup == GateStage::Sealed,
        }) else {
            return Err(Refusal::NotMade("no close has begun, or the gate is not sealed"));
        };
        stalls.during(line, None, || {
            WaitLoop { what: "the join", stuck: None }.until(|| is_joined(gate))
        });
        (self.joined, self.must_join) = (Some(gate), false);
        Ok(Word::Ok.into())
    }

    /// Joins every other thread and frees the tables, unless a gate or a wait is still in use.
    pub fn free_tables(&mut self) -> Answer {
        let has_gate = self.stages.iter().any(|setup| *setup != GateStage::Retired);
        if has_gate
            || self.owner.core.waits().next().is_some()
            || self.owner.adapter.has_abandoned()
        {
            return Err(Refusal::NotMade("a gate or a wait is not retired"));
        }
        self.owner.fixture().free_tables();
        Ok(Word::Ok.into())
    }

    pub fn phase(&self) -> Phase {
        self.owner.core.phase()
    }

    /// Whether an action waits for its answer.
    pub fn is_in_action(&self) -> bool {
        self.owner.core.pending_action().is_some()
    }

    /// What a dispatcher would do now. None once the executor is unbound.
    pub fn next_step(&mut self) -> Option<Run> {
        let core = &self.owner.core;
        if let Some(action) = core.pending_action() {
            return Some(Run::Call(self.planned_answer(action)));
        }
        Some(Run::Call(Call::Plain(match core.phase() {
            Phase::Running if self.owner.must_tear_down() => PlainOp::BeginTeardown,
            Phase::Running if core.ready_tasks().next().is_some() => PlainOp::Next,
            Phase::Running => PlainOp::PrepareSleep,
            Phase::Asleep if self.committed == self.bound_gate() && !core.is_stopping() => {
                return Some(Run::Block);
            }
            // The block has lasted until the deadline.
            Phase::Asleep if core.timeout().is_some_and(|left| !left.is_zero()) => PlainOp::Elapse,
            Phase::Asleep => PlainOp::Wake,
            Phase::TerminalClosing | Phase::Closing if self.must_join => return Some(Run::Join),
            Phase::TerminalClosing => PlainOp::ConfirmTerminal,
            Phase::Closing => PlainOp::ConfirmClose,
            Phase::Closed => PlainOp::BeginShutdown,
            Phase::ShuttingDown if core.task_count() == 0 => PlainOp::FinishShutdown,
            Phase::ShuttingDown => PlainOp::NextCancel,
            _ => return None,
        })))
    }

    fn planned_answer(&mut self, action: Action) -> Call {
        let written = ActionRef { frame: self.frame_name(action.frame), nth: None };
        match action.kind {
            ActionKind::CheckResume | ActionKind::CheckDestroy => {
                Call::Checked(written, self.owner.adapter.is_done(action))
            }
            ActionKind::Resume => {
                let task = self.tasks.iter_mut().rfind(|(task, _)| *task == action.task);
                let how = task.and_then(|(_, plan)| plan.pop_front());
                Call::Resumed(written, how.unwrap_or(How::Return))
            }
            _ => Call::Destroyed(written),
        }
    }

    pub(super) fn setup(&self, gate: Gate) -> GateStage {
        let index = (gate.life as usize).wrapping_sub(1);
        self.stages.get(index).copied().unwrap_or(GateStage::Retired)
    }

    pub(super) fn bound_gate(&self) -> Option<Gate> {
        self.handles.gates.iter().copied().find(|gate| self.setup(*gate) == GateStage::Bound)
    }

    pub(super) fn is_live(&self, wait: Wait) -> bool {
        self.owner.core.waits().any(|handle| handle == wait.handle)
    }

    /// A frame that has had no action gets one that the core never handed out.
    pub(super) fn action(&self, written: ActionRef) -> Option<Action> {
        let (frame, actions) = named(&self.frames, written.frame)?;
        let forged =
            Action { id: 0, kind: ActionKind::Destroy, task: TaskId::default(), frame: *frame };
        match written.nth {
            Some(nth) => actions.get(nth as usize - 1).copied(),
            None => Some(actions.last().copied().unwrap_or(forged)),
        }
    }

    pub(super) fn frame_name(&self, frame: Frame) -> Name {
        let index = self.frames.iter().rposition(|(address, _)| *address == frame);
        Kind::Frame.name(index.map_or(0, |index| index as u32 + 1))
    }

    pub(super) fn task_name(&self, task: TaskId) -> Name {
        let index = self.tasks.iter().rposition(|(known, _)| *known == task);
        Kind::Task.name(index.map_or(0, |index| index as u32 + 1))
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
