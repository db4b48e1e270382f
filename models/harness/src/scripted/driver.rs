//! The owner of a script: its names, and what it can do beyond the calls of a plain sequence.

use std::collections::VecDeque;
use std::sync::Arc;

use corogate_core::{Action, ActionKind, Phase};
use corogate_engine::runtime::WaitLoop;
use corogate_seq::lang::{ActionRef, Call, HandleRef, How, Name, PlainOp, Word};
use corogate_seq::play::Names;

use super::handles::Handles;
use super::producer::Producer;
use super::refusal::{Answer, Refusal};
use super::stall::{Sleep, Stalls};
use crate::names::FRAME_BASE;
use crate::{Fixture, Gate, Owner, Wait};

/// The state of a script's owner.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Driver {
    pub(super) owner: Owner,
    pub names: Names,
    /// By gate life, from 1.
    pub(super) gate_states: Vec<GateState>,
    /// By task name, from 1: what the task has yet to do.
    pub(super) plans: Vec<VecDeque<How>>,
    /// The gate of a committed sleep that no block has used yet.
    pub(super) committed: Option<Gate>,
    /// The gate whose join has ended, so that its quiesce or confirm may not lose.
    pub(super) joined: Option<Gate>,
    /// The last call was a confirm that lost.
    pub(super) must_join: bool,
    pub(super) producer: Producer,
}

/// Where the owner's own calls have left a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum GateState {
    Open,
    Armed,
    Bound,
    Sealed,
    Quiesced,
    Retired,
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
            names: Names::with_frames_after(FRAME_BASE as u64),
            gate_states: Vec::new(),
            plans: Vec::new(),
            committed: None,
            joined: None,
            must_join: false,
            producer: Producer::default(),
        }
    }

    pub fn handles(&self) -> Handles<'_> {
        Handles(&self.names)
    }

    /// Tells the newest task what to do each time that [`next_step`](Self::next_step) resumes it.
    pub fn plan(&mut self, plan: &[How]) {
        self.plans.last_mut().expect("a task was spawned").extend(plan);
    }

    /// Blocks on the doorbell, once for each committed sleep.
    pub fn block(&mut self, stalls: &Stalls, line: u32) -> Answer {
        let gate = self.committed.take().ok_or(Refusal::NotMade("no sleep is committed"))?;
        let awaited = (self.state(gate) == GateState::Bound).then(|| {
            let is_open = |wait: &Wait| {
                self.is_live(*wait) && self.owner.core.wait_outcome(wait.handle).is_none()
            };
            self.handles().waits().filter(is_open).fold(0, |bits, wait| bits | 1 << wait.life)
        });
        stalls.during(line, Some(Sleep { gate, awaited }), || self.owner.block());
        Ok(Word::Ok.into())
    }

    /// Waits for the producers that are inside a sealed gate, or inside the closing executor.
    pub fn join(&mut self, stalls: &Stalls, line: u32, gate: Option<Name>) -> Answer {
        let core = &self.owner.core;
        let is_closing = matches!(core.phase(), Phase::Closing | Phase::TerminalClosing);
        let gate =
            gate.map_or(self.bound_gate(), |it| self.handles().gate(HandleRef::Named(it)).ok());
        let is_joined = |gate: Gate| match self.state(gate) {
            GateState::Bound => core.is_joined(),
            _ => core.registry().inspect(gate.handle).is_some_and(|view| view.pins == 0),
        };
        let Some(gate) = gate.filter(|gate| match self.state(*gate) {
            GateState::Bound => is_closing,
            state => state == GateState::Sealed,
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
        let has_gate = self.gate_states.iter().any(|state| *state != GateState::Retired);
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
        let written = ActionRef { frame: self.names.frame_at(action.frame.0 as u64), nth: None };
        match action.kind {
            ActionKind::CheckResume | ActionKind::CheckDestroy => {
                Call::Checked(written, self.owner.adapter.is_done(action))
            }
            ActionKind::Resume => {
                let index = (self.names.task_name(action.task).number as usize).wrapping_sub(1);
                let how = self.plans.get_mut(index).and_then(VecDeque::pop_front);
                Call::Resumed(written, how.unwrap_or(How::Return))
            }
            _ => Call::Destroyed(written),
        }
    }

    pub(super) fn state(&self, gate: Gate) -> GateState {
        let index = (gate.life as usize).wrapping_sub(1);
        self.gate_states.get(index).copied().unwrap_or(GateState::Retired)
    }

    pub(super) fn bound_gate(&self) -> Option<Gate> {
        self.handles().gates().find(|gate| self.state(*gate) == GateState::Bound)
    }

    pub(super) fn is_live(&self, wait: Wait) -> bool {
        self.owner.core.waits().any(|handle| handle == wait.handle)
    }
}
