//! One step of a counterexample.

use std::fmt;
use std::sync::atomic;

use serde::{Deserialize, Serialize};

#[cfg(doc)]
use crate::Trace;
use crate::{Location, Value};

/// One indivisible action of one thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Index into [`Trace::threads`].
    pub thread: usize,
    /// Index into [`Trace::calls`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<usize>,
    /// What sort of action it is.
    pub kind: StepKind,
    /// The operation's own name, such as `fetch_or`; may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub operation: String,
    /// A name for the place in the code that survives moved lines, such as `gate.request`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub site: String,
    /// Index into [`Trace::words`]. Every read, write, lock and unlock has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub word: Option<usize>,
    /// The value read, which every atomic read has, or that of the write that a store follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    /// The value written, which every atomic write has, or the alternative that a choice took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    /// The memory ordering that took effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordering: Option<Ordering>,
    /// The source line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Words for the reader: see each [`StepKind`]. On an access, a lock, a spawn or a join, a
    /// remark.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The other thread of a send, a delivery, a wake, a spawn or a join.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<usize>,
    /// The write that a read saw, or the send behind a delivery; see [`Trace::link_reads`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saw: Option<Origin>,
    /// For a stale read: the index of the write that was then last in modification order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<usize>,
    /// Whether the planted fault changed this step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub faulted: bool,
    /// The write that this one directly follows in modification order, among the steps so far.
    /// Without it, a write lands last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<Origin>,
    /// Earlier steps that happen before this one through something other than an atomic, as an
    /// unpark does before the park that it ends. Spawns, joins and deliveries need none. A lock
    /// that has none comes after every earlier unlock of its word.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub synchronizes_with: Vec<usize>,
}

/// What sort of action a step is.
///
/// A block, a wake or a note may also name a word. It then reads the word if it has a `before`,
/// and writes it if it has an `after`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    /// Reads a word.
    Load,
    /// Writes a word.
    Store,
    /// Reads and writes a word at once, as a successful compare-exchange does.
    ReadModifyWrite,
    /// Reads a word and finds another value than it expected.
    FailedCompareExchange,
    /// Reads a cell, which is not atomic. The value is optional.
    Read,
    /// Writes a cell, which is not atomic. The values are optional.
    Write,
    /// Starts the thread that `peer` names.
    Spawn,
    /// Returns from waiting for the end of the thread that `peer` names.
    Join,
    /// Takes the lock that `word` names. The operation may say how, as `read` does.
    Lock,
    /// Releases the lock that `word` names.
    Unlock,
    /// A memory fence.
    Fence,
    /// Waits on a platform primitive. The text completes "blocks on …".
    Block,
    /// Signals a platform primitive, or returns from one. The text is a phrase such as
    /// `rings the doorbell`.
    Wake,
    /// Takes one of several alternatives. The text says which. Folds leave out a choice whose
    /// text starts with `not to`.
    Choice,
    /// Sends the message that the text names.
    Send,
    /// Receives the message that the text names.
    Deliver,
    /// Anything else. The text is a phrase such as `destroys frame f1`.
    #[default]
    Note,
}

/// A write, or the send of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The word's initial value.
    Initial,
    /// The step with this index.
    Step(usize),
}

/// A memory ordering; convert from [`std::sync::atomic::Ordering`] with `into`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ordering {
    /// Orders nothing.
    Relaxed,
    /// Later accesses stay after it.
    Acquire,
    /// Earlier accesses stay before it.
    Release,
    /// Both acquire and release.
    AcqRel,
    /// Also part of one total order.
    SeqCst,
}

impl From<atomic::Ordering> for Ordering {
    fn from(ordering: atomic::Ordering) -> Self {
        match ordering {
            atomic::Ordering::Relaxed => Self::Relaxed,
            atomic::Ordering::Acquire => Self::Acquire,
            atomic::Ordering::Release => Self::Release,
            atomic::Ordering::AcqRel => Self::AcqRel,
            _ => Self::SeqCst,
        }
    }
}

impl fmt::Display for Ordering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Step {
    /// The word that this step read, and the value it got.
    pub(crate) fn read(&self) -> Option<(usize, &Value)> {
        self.word.zip(self.before.as_ref()).filter(|_| !self.only_writes())
    }

    /// The step that this one got its value or its message from.
    pub(crate) fn source(&self) -> Option<usize> {
        self.saw.and_then(Origin::step)
    }

    /// Whether this step reads or writes a cell.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.kind, StepKind::Read | StepKind::Write)
    }

    pub(crate) fn only_writes(&self) -> bool {
        matches!(self.kind, StepKind::Store | StepKind::Write)
    }

    /// The word that this step wrote, and the value it left.
    pub(crate) fn written(&self) -> Option<(usize, &Value)> {
        use StepKind::{FailedCompareExchange, Load, Read};
        let only_reads = matches!(self.kind, Load | FailedCompareExchange | Read);
        self.word.zip(self.after.as_ref()).filter(|_| !only_reads)
    }

    /// Whether this write lands after `last`, the last one so far in its word's modification order.
    pub(crate) fn lands_after(&self, last: Origin) -> bool {
        self.follows.is_none_or(|follows| follows == last)
    }
}
