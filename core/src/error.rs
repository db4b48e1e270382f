//! Misuse, exhaustion and lost races.

use core::fmt;

use crate::action::ActionKind;
use crate::executor::Phase;

/// How a legal call fared against the producers. A lost race changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use = "the call may have lost its race"]
pub enum Race<T = ()> {
    /// The call took effect.
    Won(T),
    /// A request came first, or a producer is still inside. The call succeeds once that is gone.
    Lost,
}

impl<T> Race<T> {
    /// The call's value, if it took effect.
    pub fn won(self) -> Option<T> {
        match self {
            Self::Won(value) => Some(value),
            Self::Lost => None,
        }
    }
}

/// A refused call. It changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Error {
    /// The call that was refused.
    pub call: Call,
    /// The state that it found.
    pub cause: Cause,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} refused: {}; it needs {}", self.call.name(), self.cause, self.call.needs())
    }
}

impl core::error::Error for Error {}

macro_rules! calls {
    ($($variant:ident $name:literal $needs:literal,)*) => {
        /// The calls that can be refused.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Call {
            $(#[doc = concat!("`", $name, "` needs ", $needs, ".")] $variant,)*
        }

        impl Call {
            /// The call's name in the protocol.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            const fn needs(self) -> &'static str {
                match self { $(Self::$variant => $needs,)* }
            }
        }
    };
}

calls! {
    Create "create" "capacities of at most 1,048,575",
    Register "register" "a free slot",
    Pin "pin" "an open gate",
    Unpin "unpin" "a pin that is held",
    Acknowledge "acknowledge" "an open, unbound gate that is not armed",
    ArmIdle "arm-idle" "an open, unbound gate that is not armed",
    CommitSleep "commit-sleep" "an armed, unbound gate",
    LeaveIdle "leave-idle" "an open, unbound gate",
    Seal "seal" "an open, unbound gate that is not armed",
    Quiesce "quiesce" "a sealed, unbound gate",
    Retire "retire" "a quiesced gate",
    WaitOpen "wait-open" "a free slot and an executor that is not closing",
    WaitClose "wait-close" "a wait that is not retired",
    WaitQuiesce "wait-quiesce" "a closed wait",
    WaitTake "wait-take" "an outcome that nobody consumed or parked on",
    WaitRetire "wait-retire" "a quiesced wait whose outcome was consumed",
    WakeHandle "wake-handle" "a live task of a bound executor",
    WakeTask "wake-task" "a live task",
    Bind "bind" "an unbound executor and an open, unbound gate that is not armed",
    Spawn "spawn" "a free slot and an executor that is not closing",
    Poll "poll" "a running executor between actions",
    PrepareSleep "prepare-sleep" "a running executor between actions",
    Wake "wake" "a committed sleep",
    Next "next" "a running executor between actions",
    Checked "checked" "the pending check-resume with not-done, or check-destroy with done",
    Resumed "resumed" "the pending resume, and room or an unused wait for what the frame did",
    Destroyed "destroyed" "the pending destroy, panic-destroy or cancel-destroy",
    ConfirmTerminal "confirm-terminal" "a terminal close that is not yet confirmed",
    BeginClose "begin-close" "a running executor between actions, with no parked task and no wait",
    BeginTeardown "begin-teardown" "a running executor between actions",
    ConfirmClose "confirm-close" "a begin-close or begin-teardown that is not yet confirmed",
    BeginShutdown "begin-shutdown" "a confirmed close",
    NextCancel "next-cancel" "a shutdown between actions",
    FinishShutdown "finish-shutdown" "a shutdown with no task left",
    WaitFinish "wait-finish" "a wait that has its outcome and no parked task",
    WaitAbandon "wait-abandon" "a wait that is not retired and has no parked task",
    Cancel "cancel" "a live task",
}

impl Call {
    /// The error of this call when it finds `cause`.
    #[cold]
    pub const fn refuse(self, cause: Cause) -> Error {
        Error { call: self, cause }
    }
}

/// A table that can run out of slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resource {
    /// The registry.
    Executors,
    /// The tasks, each with its wake slot.
    Tasks,
    /// The one-shot waits.
    Waits,
    /// The frames that wait for a child frame.
    Awaits,
}

/// The state that made a call illegal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// A capacity is over [`MAX_SLOTS`](crate::MAX_SLOTS).
    TooLarge,
    /// Every slot is in use.
    Full(Resource),
    /// No slot is free, and at least one has used its last generation.
    WornOut(Resource),
    /// The handle names no slot.
    InvalidHandle,
    /// The handle's generation has ended, or has not begun.
    StaleHandle,
    /// The gate is open and idle is not armed.
    GateOpen,
    /// Idle is armed.
    GateArmed,
    /// The gate is closed and not yet quiesced.
    GateClosed,
    /// The gate is quiesced.
    GateQuiesced,
    /// A bound executor drives the gate.
    GateBound,
    /// No pin is held.
    NotPinned,
    /// The gate holds as many pins as it can count.
    TooManyPins,
    /// Another executor uses the inbox.
    InboxInUse,
    /// The executor is in a phase that does not allow the call.
    Phase(Phase),
    /// An action of this kind waits for its answer.
    ActionPending(ActionKind),
    /// No action waits for an answer.
    NoAction,
    /// The answer is for another action than the pending one.
    StaleAction,
    /// The frame's done flag contradicts what it reported when it last suspended.
    WrongDoneFlag,
    /// The wait is still open to producers.
    WaitOpen,
    /// The wait is closed and not yet quiesced.
    WaitClosing,
    /// The wait is already quiesced.
    WaitQuiesced,
    /// The wait has no outcome yet.
    NoOutcome,
    /// The wait's outcome has not been consumed.
    NotConsumed,
    /// The wait's outcome was already consumed.
    Consumed,
    /// A task is parked on the wait.
    ParkedOn,
    /// Some waits are not retired.
    WaitsLeft,
    /// Some tasks are parked.
    TasksParked,
    /// Some tasks have not ended.
    TasksLeft,
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Full(table) => return write!(out, "the {table:?} table is full"),
            Self::WornOut(table) => return write!(out, "the {table:?} table is worn out"),
            Self::Phase(phase) => return write!(out, "the executor is in phase {phase:?}"),
            Self::ActionPending(kind) => return write!(out, "a {} is pending", kind.name()),
            Self::TooLarge => "a capacity is too large",
            Self::InvalidHandle => "the handle names no slot",
            Self::StaleHandle => "the handle is stale",
            Self::GateOpen => "the gate is open and not armed",
            Self::GateArmed => "idle is armed",
            Self::GateClosed => "the gate is closed",
            Self::GateQuiesced => "the gate is quiesced",
            Self::GateBound => "the gate is bound to an executor",
            Self::NotPinned => "no pin is held",
            Self::TooManyPins => "too many pins are held",
            Self::InboxInUse => "another executor uses the inbox",
            Self::NoAction => "no action is pending",
            Self::StaleAction => "that is not the pending action",
            Self::WrongDoneFlag => "the done flag contradicts the frame's last report",
            Self::WaitOpen => "the wait is open",
            Self::WaitClosing => "the wait is not quiesced",
            Self::WaitQuiesced => "the wait is already quiesced",
            Self::NoOutcome => "the wait has no outcome yet",
            Self::NotConsumed => "the outcome has not been consumed",
            Self::Consumed => "the outcome was already consumed",
            Self::ParkedOn => "a task is parked on the wait",
            Self::WaitsLeft => "some waits are not retired",
            Self::TasksParked => "some tasks are parked",
            Self::TasksLeft => "some tasks have not ended",
        })
    }
}
