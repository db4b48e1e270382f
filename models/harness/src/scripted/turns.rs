//! Which calls are in turn, by what the owner has done so far.

use corogate_core::{ActionKind, Phase};
use corogate_engine::runtime::fail;
use corogate_seq::lang::{ActionRef, Call, GateOp, How, PlainOp, WaitOp};

use super::driver::{Driver, GateState};
use crate::property::{DESTROY_ONCE, NO_FALSE_REFUSAL, PIN_HOLDS_CLOSE, REFUSAL_IS_PURE};

impl GateState {
    /// The state that a call leaves if it wins.
    pub fn after(op: GateOp) -> Self {
        match op {
            GateOp::Acknowledge | GateOp::LeaveIdle => Self::Open,
            GateOp::ArmIdle | GateOp::CommitSleep => Self::Armed,
            GateOp::Bind => Self::Bound,
            GateOp::Seal => Self::Sealed,
            GateOp::Quiesce => Self::Quiesced,
            GateOp::Retire => Self::Retired,
        }
    }

    fn allows(self, op: GateOp) -> bool {
        match op {
            GateOp::Acknowledge | GateOp::ArmIdle | GateOp::Seal | GateOp::Bind => {
                self == Self::Open
            }
            GateOp::LeaveIdle => matches!(self, Self::Open | Self::Armed),
            GateOp::CommitSleep => self == Self::Armed,
            GateOp::Quiesce => self == Self::Sealed,
            GateOp::Retire => self == Self::Quiesced,
        }
    }
}

impl Driver {
    /// None where that depends on private state which only the sequential comparison follows.
    pub(super) fn is_in_turn(&self, call: Call) -> Option<bool> {
        let (core, phase) = (self.owner.core(), self.owner.core().phase());
        let is_between = |wanted| phase == wanted && core.pending_action().is_none();
        let answers = |written: ActionRef, kinds: &[ActionKind]| {
            let action = self.names.answered(written).ok()?;
            Some(core.pending_action() == Some(action) && kinds.contains(&action.kind))
        };
        Some(match call {
            Call::Gate(op, gate) => {
                let can_bind =
                    op != GateOp::Bind || matches!(phase, Phase::Unbound | Phase::Closed);
                can_bind && self.state(self.handles().gate(gate).ok()?).allows(op)
            }
            Call::Wait(WaitOp::Close, wait) => self.is_live(self.handles().wait(wait).ok()?),
            Call::Plain(op) => match op {
                PlainOp::Poll | PlainOp::PrepareSleep | PlainOp::Next | PlainOp::BeginTeardown => {
                    is_between(Phase::Running)
                }
                PlainOp::BeginClose => {
                    let is_clear = core.parked_count() == 0 && core.waits().next().is_none();
                    is_between(Phase::Running) && is_clear && !self.owner.adapter.has_abandoned()
                }
                PlainOp::Wake => phase == Phase::Asleep,
                PlainOp::ConfirmTerminal => phase == Phase::TerminalClosing,
                PlainOp::ConfirmClose => phase == Phase::Closing,
                PlainOp::BeginShutdown => phase == Phase::Closed,
                PlainOp::NextCancel => is_between(Phase::ShuttingDown),
                PlainOp::FinishShutdown => phase == Phase::ShuttingDown && core.task_count() == 0,
                _ => return None,
            },
            Call::Checked(action, false) => answers(action, &[ActionKind::CheckResume])?,
            Call::Checked(action, true) => answers(action, &[ActionKind::CheckDestroy])?,
            Call::Resumed(action, How::Await(_) | How::Park(_)) => {
                return answers(action, &[ActionKind::Resume]).filter(|answers| !answers);
            }
            Call::Resumed(action, _) => answers(action, &[ActionKind::Resume])?,
            Call::Destroyed(action) => {
                use ActionKind::{CancelDestroy, Destroy, PanicDestroy};
                answers(action, &[Destroy, PanicDestroy, CancelDestroy])?
            }
            _ => return None,
        })
    }
}

/// A call in turn may lose a race, but only one out of turn may get an error, and that one must.
pub(super) fn judge(call: Call, is_in_turn: Option<bool>, error: Option<corogate_core::Error>) {
    let property = match call {
        Call::Checked(..) | Call::Resumed(..) | Call::Destroyed(_) => DESTROY_ONCE,
        Call::Gate(GateOp::Quiesce | GateOp::Retire, _) => PIN_HOLDS_CLOSE,
        _ => REFUSAL_IS_PURE,
    };
    match (is_in_turn, error) {
        (Some(true), Some(error)) => fail(NO_FALSE_REFUSAL, error),
        (Some(false), None) => {
            fail(property, format_args!("`{call}` is out of turn, and yet is accepted"))
        }
        _ => {}
    }
}
