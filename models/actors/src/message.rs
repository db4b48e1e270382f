//! What the actors say to each other, and their addresses.

use std::fmt;

use corogate_seq::lang::{ActionRef, Call, HandleRef, Kind, Name, ProducerCall, Reply, WaitOp};
use stateright::actor::Id;

/// An actor's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Who {
    Owner,
    Platform,
    Core,
    /// Counted from 1.
    Producer(u32),
}

impl From<Who> for Id {
    fn from(who: Who) -> Self {
        Self::from(match who {
            Who::Core => 0,
            Who::Owner => 1,
            Who::Platform => 2,
            Who::Producer(number) => 2 + number as usize,
        })
    }
}

impl From<Id> for Who {
    fn from(id: Id) -> Self {
        match usize::from(id) {
            0 => Self::Core,
            1 => Self::Owner,
            2 => Self::Platform,
            index => Self::Producer(index as u32 - 2),
        }
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owner => f.write_str("owner"),
            Self::Platform => f.write_str("platform"),
            Self::Core => f.write_str("core"),
            Self::Producer(number) => write!(f, "producer {number}"),
        }
    }
}

/// A message. It prints, also for the Explorer, as words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Message {
    /// To the core: one call, which takes effect on delivery.
    Call(Call),
    /// To the core: the first step of a request. That is a pin if the owner sleeps, and otherwise
    /// the whole request.
    BeginRequest,
    /// To the core: the registry and the wait table are freed.
    Free,
    /// From the core: the call that was made, and its result.
    Answer(Call, Reply),

    Callback,
    /// The producer is back from its callback.
    Returned,
    Ring,
    /// The system call that rings has returned.
    Rung,
    Block,
    /// Ends the owner's block.
    Doorbell,
    ReleaseDoorbell,
    Unregister(Name),
    Unregistered(Name),
    Destroy(Name),
    Destroyed(Name),
    Join,
    Joined,
    /// The adapter tells its program how a wait ended.
    Ended(Name, Reply),
}

impl Message {
    /// Whether delaying this message can show nothing new. Each of these goes to an actor that
    /// can do nothing else until it comes, or only lets the receiver send something that can
    /// itself be delayed.
    pub fn is_prompt(self) -> bool {
        matches!(
            self,
            Self::Answer(..) | Self::Callback | Self::Returned | Self::Rung | Self::Ended(..)
        )
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(call) => call.fmt(f),
            Self::BeginRequest => write!(f, "begin request {GATE}"),
            Self::Free => f.write_str("free"),
            Self::Answer(call, reply) => write!(f, "{call} → {reply}"),
            Self::Callback => f.write_str("callback"),
            Self::Returned => f.write_str("returned"),
            Self::Ring => f.write_str("ring"),
            Self::Rung => f.write_str("rung"),
            Self::Block => f.write_str("block"),
            Self::Doorbell => f.write_str("doorbell"),
            Self::ReleaseDoorbell => f.write_str("release"),
            Self::Unregister(wait) => write!(f, "unregister {wait}"),
            Self::Unregistered(wait) => write!(f, "unregistered {wait}"),
            Self::Destroy(frame) => write!(f, "destroy {frame}"),
            Self::Destroyed(frame) => write!(f, "destroyed {frame}"),
            Self::Join => f.write_str("join"),
            Self::Joined => f.write_str("joined"),
            Self::Ended(wait, outcome) => write!(f, "{wait} is {outcome}"),
        }
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The gate that the owner binds and every producer holds.
pub(crate) const GATE: HandleRef = HandleRef::Named(Name { kind: Kind::Executor, number: 1 });
pub(crate) const PIN: Call = Call::Producer(ProducerCall::Pin(GATE));
pub(crate) const REQUEST: Call = Call::Producer(ProducerCall::Request(GATE));
pub(crate) const UNPIN: Call = Call::Producer(ProducerCall::Unpin(GATE));

pub(crate) fn on_wait(op: WaitOp, wait: Name) -> Call {
    Call::Wait(op, HandleRef::Named(wait))
}

pub(crate) fn latest_action(frame: Name) -> ActionRef {
    ActionRef { frame, nth: None }
}
