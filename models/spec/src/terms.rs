//! The terms that tasks, waits and the driver share.

/// A frame's address. The spec stores it and hands it back, nothing more.
pub type Frame = u64;

/// A task's number in the order of spawning, from 1. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u64);

/// How a task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    /// Its root returned.
    Complete,
    /// A frame panicked with this value.
    Panic(u64),
    /// A cancel or a shutdown destroyed it.
    Cancel,
}

/// Where the driver stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    /// It holds no gate.
    Unbound,
    /// It is bound, and between tasks or in an action.
    Awake,
    /// It has committed to sleep.
    Asleep,
    /// The last task ended in this way, and the join is outstanding.
    Terminal(TaskId, End),
    /// A close between tasks or a teardown has begun, and the join is outstanding.
    Closing,
    /// It is unbound after such a close, so a shutdown may begin.
    Closed,
    /// It is cancelling the tasks that are left.
    ShuttingDown,
}
