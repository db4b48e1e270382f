//! The first word of every call.

use super::call::{Call, GateOp, PlainOp, ProducerCall, WaitOp};

/// A call without its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Plain(PlainOp),
    Gate(GateOp),
    Wait(WaitOp),
    Request,
    Stop,
    Pin,
    Unpin,
    Observe,
    Post,
    Notify,
    PostWake,
    NotifyWake,
    Spawn,
    Waker,
    WakeTask,
    Cancel,
    Timer,
    Checked,
    Resumed,
    Destroyed,
}

pub(crate) const VERBS: [(&str, Verb); 52] = [
    ("register", Verb::Plain(PlainOp::Register)),
    ("request", Verb::Request),
    ("pin", Verb::Pin),
    ("unpin", Verb::Unpin),
    ("observe", Verb::Observe),
    ("acknowledge", Verb::Gate(GateOp::Acknowledge)),
    ("arm-idle", Verb::Gate(GateOp::ArmIdle)),
    ("commit-sleep", Verb::Gate(GateOp::CommitSleep)),
    ("leave-idle", Verb::Gate(GateOp::LeaveIdle)),
    ("seal", Verb::Gate(GateOp::Seal)),
    ("quiesce", Verb::Gate(GateOp::Quiesce)),
    ("retire", Verb::Gate(GateOp::Retire)),
    ("can-release", Verb::Plain(PlainOp::CanRelease)),
    ("wait-open", Verb::Plain(PlainOp::WaitOpen)),
    ("post", Verb::Post),
    ("notify", Verb::Notify),
    ("wait-close", Verb::Wait(WaitOp::Close)),
    ("wait-quiesce", Verb::Wait(WaitOp::Quiesce)),
    ("wait-take", Verb::Wait(WaitOp::Take)),
    ("wait-retire", Verb::Wait(WaitOp::Retire)),
    ("wait-outcome", Verb::Wait(WaitOp::Outcome)),
    ("waker", Verb::Waker),
    ("post-wake", Verb::PostWake),
    ("notify-wake", Verb::NotifyWake),
    ("wake-task", Verb::WakeTask),
    ("bind", Verb::Gate(GateOp::Bind)),
    ("spawn", Verb::Spawn),
    ("poll", Verb::Plain(PlainOp::Poll)),
    ("prepare-sleep", Verb::Plain(PlainOp::PrepareSleep)),
    ("wake", Verb::Plain(PlainOp::Wake)),
    ("next", Verb::Plain(PlainOp::Next)),
    ("checked", Verb::Checked),
    ("resumed", Verb::Resumed),
    ("destroyed", Verb::Destroyed),
    ("confirm-terminal", Verb::Plain(PlainOp::ConfirmTerminal)),
    ("begin-close", Verb::Plain(PlainOp::BeginClose)),
    ("begin-teardown", Verb::Plain(PlainOp::BeginTeardown)),
    ("confirm-close", Verb::Plain(PlainOp::ConfirmClose)),
    ("begin-shutdown", Verb::Plain(PlainOp::BeginShutdown)),
    ("next-cancel", Verb::Plain(PlainOp::NextCancel)),
    ("finish-shutdown", Verb::Plain(PlainOp::FinishShutdown)),
    ("stop", Verb::Stop),
    ("stop-run", Verb::Plain(PlainOp::StopRun)),
    ("is-stopping", Verb::Plain(PlainOp::IsStopping)),
    ("keep-alive", Verb::Plain(PlainOp::KeepAlive)),
    ("end-keep-alive", Verb::Plain(PlainOp::EndKeepAlive)),
    ("cancel", Verb::Cancel),
    ("wait-abandon", Verb::Wait(WaitOp::Abandon)),
    ("take-abandoned", Verb::Plain(PlainOp::TakeAbandoned)),
    ("timer", Verb::Timer),
    ("elapse", Verb::Plain(PlainOp::Elapse)),
    ("timeout", Verb::Plain(PlainOp::Timeout)),
];

/// How many of [`VERBS`], from its start, concern the gate alone.
pub(crate) const GATE_VERBS: usize = 13;

impl Verb {
    pub fn of(call: &Call) -> Self {
        match *call {
            Call::Plain(op) => Self::Plain(op),
            Call::Gate(op, _) => Self::Gate(op),
            Call::Wait(op, _) => Self::Wait(op),
            Call::Producer(ProducerCall::Request(_)) => Self::Request,
            Call::Producer(ProducerCall::Pin(_)) => Self::Pin,
            Call::Producer(ProducerCall::Unpin(_)) => Self::Unpin,
            Call::Producer(ProducerCall::Observe(_)) => Self::Observe,
            Call::Producer(ProducerCall::Post(..)) => Self::Post,
            Call::Producer(ProducerCall::Notify(..)) => Self::Notify,
            Call::Producer(ProducerCall::PostWake(_)) => Self::PostWake,
            Call::Producer(ProducerCall::NotifyWake(..)) => Self::NotifyWake,
            Call::Producer(ProducerCall::Stop(_)) => Self::Stop,
            Call::Cancel(_) => Self::Cancel,
            Call::Timer(_) => Self::Timer,
            Call::Spawn(_) => Self::Spawn,
            Call::Waker(_) => Self::Waker,
            Call::WakeTask(_) => Self::WakeTask,
            Call::Checked(..) => Self::Checked,
            Call::Resumed(..) => Self::Resumed,
            Call::Destroyed(_) => Self::Destroyed,
        }
    }

    pub fn index(self) -> usize {
        VERBS.iter().position(|(_, verb)| *verb == self).expect("every verb is listed")
    }

    pub fn text(self) -> &'static str {
        VERBS[self.index()].0
    }
}

impl Call {
    /// The call's first word.
    pub fn word(&self) -> &'static str {
        Verb::of(self).text()
    }
}
