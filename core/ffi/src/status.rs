//! The result of every call, and its text.

use std::ffi::{CStr, c_char};

use corogate_core::{Cause, Error, Post, Race, Request};

/// Zero and above are results. Below zero are refusals, which changed nothing. The numbers are
/// stable, and later versions may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(i32)]
#[must_use = "the call may have been refused"]
#[non_exhaustive]
pub enum Status {
    /// The call took effect.
    Ok = 0,
    /// A producer came first or is still inside, and nothing changed.
    Lost = 1,
    /// There is nothing to report.
    None = 2,
    /// The request is published, and the running owner will see it.
    Published = 3,
    /// The request found the owner idle, and rang the doorbell.
    IdleWake = 4,
    /// A request was already published.
    Coalesced = 5,
    /// It is in the inbox; request the gate next.
    Posted = 6,
    /// An earlier post or wake stands for this one.
    Duplicate = 7,
    /// The owner has closed it.
    Closed = 8,
    /// The slot holds another generation.
    Stale = 9,
    /// No slot has this handle.
    Invalid = 10,
    /// Sleep is committed; block on the doorbell.
    Asleep = 11,
    /// The owner must not block.
    Awake = 12,
    /// A post won the wait.
    Completed = 13,
    /// The wait was closed before any post.
    Cancelled = 14,
    /// The wait was closed before.
    AlreadyClosing = 15,
    /// The wait was closed and quiesced before.
    AlreadyQuiesced = 16,
    /// A post has won the wait, and has yet to arrive.
    Pending = 17,
    /// The library has a defect; stop using the object.
    Internal = -1,
    /// A required pointer is null.
    NullPointer = -2,
    /// An integer is no value of its enum.
    BadEnum = -3,
    /// The object is still in use.
    InUse = -4,
    /// A capacity is over 1,048,575.
    TooLarge = -5,
    /// The table is full.
    Full = -6,
    /// No slot is free, and some have used their last generation.
    WornOut = -7,
    /// The handle names no slot.
    InvalidHandle = -8,
    /// The handle is stale.
    StaleHandle = -9,
    /// The gate is open and not armed.
    GateOpen = -10,
    /// Idle is armed.
    GateArmed = -11,
    /// The gate is closed.
    GateClosed = -12,
    /// The gate is quiesced.
    GateQuiesced = -13,
    /// The gate is bound to an executor.
    GateBound = -14,
    /// Another executor uses the inbox.
    InboxInUse = -15,
    /// The executor's phase does not allow the call.
    WrongPhase = -16,
    /// The pending action needs its own answer first.
    ActionPending = -17,
    /// No action is pending.
    NoAction = -18,
    /// That is not the pending action.
    StaleAction = -19,
    /// The done flag contradicts the frame's last report.
    WrongDoneFlag = -20,
    /// The wait is open.
    WaitOpen = -21,
    /// The wait is not quiesced.
    WaitClosing = -22,
    /// The wait is already quiesced.
    WaitQuiesced = -23,
    /// The wait has no outcome yet.
    NoOutcome = -24,
    /// The outcome has not been consumed.
    NotConsumed = -25,
    /// The outcome was already consumed.
    Consumed = -26,
    /// A task is parked on the wait.
    ParkedOn = -27,
    /// Some waits are not retired.
    WaitsLeft = -28,
    /// Some tasks are parked.
    TasksParked = -29,
    /// Some tasks have not ended.
    TasksLeft = -30,
    /// No pin is held.
    NotPinned = -31,
    /// Too many pins are held.
    TooManyPins = -32,
}

/// cbindgen expands no macros, so the enum is spelled out. A test holds the two together.
const TEXTS: &[(Status, &CStr)] = &[
    (Status::Ok, c"the call took effect"),
    (Status::Lost, c"a producer came first or is still inside, and nothing changed"),
    (Status::None, c"there is nothing to report"),
    (Status::Published, c"the request is published, and the running owner will see it"),
    (Status::IdleWake, c"the request found the owner idle, and rang the doorbell"),
    (Status::Coalesced, c"a request was already published"),
    (Status::Posted, c"it is in the inbox; request the gate next"),
    (Status::Duplicate, c"an earlier post or wake stands for this one"),
    (Status::Closed, c"the owner has closed it"),
    (Status::Stale, c"the slot holds another generation"),
    (Status::Invalid, c"no slot has this handle"),
    (Status::Asleep, c"sleep is committed; block on the doorbell"),
    (Status::Awake, c"the owner must not block"),
    (Status::Completed, c"a post won the wait"),
    (Status::Cancelled, c"the wait was closed before any post"),
    (Status::AlreadyClosing, c"the wait was closed before"),
    (Status::AlreadyQuiesced, c"the wait was closed and quiesced before"),
    (Status::Pending, c"a post has won the wait, and has yet to arrive"),
    (Status::Internal, c"the library has a defect; stop using the object"),
    (Status::NullPointer, c"a required pointer is null"),
    (Status::BadEnum, c"an integer is no value of its enum"),
    (Status::InUse, c"the object is still in use"),
    (Status::TooLarge, c"a capacity is over 1,048,575"),
    (Status::Full, c"the table is full"),
    (Status::WornOut, c"no slot is free, and some have used their last generation"),
    (Status::InvalidHandle, c"the handle names no slot"),
    (Status::StaleHandle, c"the handle is stale"),
    (Status::GateOpen, c"the gate is open and not armed"),
    (Status::GateArmed, c"idle is armed"),
    (Status::GateClosed, c"the gate is closed"),
    (Status::GateQuiesced, c"the gate is quiesced"),
    (Status::GateBound, c"the gate is bound to an executor"),
    (Status::InboxInUse, c"another executor uses the inbox"),
    (Status::WrongPhase, c"the executor's phase does not allow the call"),
    (Status::ActionPending, c"the pending action needs its own answer first"),
    (Status::NoAction, c"no action is pending"),
    (Status::StaleAction, c"that is not the pending action"),
    (Status::WrongDoneFlag, c"the done flag contradicts the frame's last report"),
    (Status::WaitOpen, c"the wait is open"),
    (Status::WaitClosing, c"the wait is not quiesced"),
    (Status::WaitQuiesced, c"the wait is already quiesced"),
    (Status::NoOutcome, c"the wait has no outcome yet"),
    (Status::NotConsumed, c"the outcome has not been consumed"),
    (Status::Consumed, c"the outcome was already consumed"),
    (Status::ParkedOn, c"a task is parked on the wait"),
    (Status::WaitsLeft, c"some waits are not retired"),
    (Status::TasksParked, c"some tasks are parked"),
    (Status::TasksLeft, c"some tasks have not ended"),
    (Status::NotPinned, c"no pin is held"),
    (Status::TooManyPins, c"too many pins are held"),
];

/// A static, NUL-terminated text for any status. Never null.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_status_text(status: i32) -> *const c_char {
    let known = TEXTS.iter().find(|(known, _)| *known as i32 == status);
    known.map_or(c"unknown status", |(_, text)| text).as_ptr()
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error.cause {
            Cause::Full(_) => Self::Full,
            Cause::WornOut(_) => Self::WornOut,
            Cause::Phase(_) => Self::WrongPhase,
            Cause::ActionPending(_) => Self::ActionPending,
            Cause::TooLarge => Self::TooLarge,
            Cause::InvalidHandle => Self::InvalidHandle,
            Cause::StaleHandle => Self::StaleHandle,
            Cause::GateOpen => Self::GateOpen,
            Cause::GateArmed => Self::GateArmed,
            Cause::GateClosed => Self::GateClosed,
            Cause::GateQuiesced => Self::GateQuiesced,
            Cause::GateBound => Self::GateBound,
            Cause::InboxInUse => Self::InboxInUse,
            Cause::NoAction => Self::NoAction,
            Cause::StaleAction => Self::StaleAction,
            Cause::WrongDoneFlag => Self::WrongDoneFlag,
            Cause::WaitOpen => Self::WaitOpen,
            Cause::WaitClosing => Self::WaitClosing,
            Cause::WaitQuiesced => Self::WaitQuiesced,
            Cause::NoOutcome => Self::NoOutcome,
            Cause::NotConsumed => Self::NotConsumed,
            Cause::Consumed => Self::Consumed,
            Cause::ParkedOn => Self::ParkedOn,
            Cause::WaitsLeft => Self::WaitsLeft,
            Cause::TasksParked => Self::TasksParked,
            Cause::TasksLeft => Self::TasksLeft,
            Cause::NotPinned => Self::NotPinned,
            Cause::TooManyPins => Self::TooManyPins,
            _ => Self::Internal,
        }
    }
}

impl From<()> for Status {
    fn from((): ()) -> Self {
        Self::Ok
    }
}

impl From<Race> for Status {
    fn from(race: Race) -> Self {
        race.won().map_or(Self::Lost, Self::from)
    }
}

impl From<Request> for Status {
    fn from(request: Request) -> Self {
        match request {
            Request::Published => Self::Published,
            Request::IdleWake => Self::IdleWake,
            Request::Coalesced => Self::Coalesced,
            Request::Closed => Self::Closed,
            Request::Stale => Self::Stale,
            Request::Invalid => Self::Invalid,
        }
    }
}

impl From<Post> for Status {
    fn from(post: Post) -> Self {
        match post {
            Post::Posted => Self::Posted,
            Post::Duplicate => Self::Duplicate,
            Post::Closed => Self::Closed,
            Post::Stale => Self::Stale,
            Post::Invalid => Self::Invalid,
        }
    }
}
