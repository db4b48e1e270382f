//! The executor's life, its poll and its sleep.

use std::mem::MaybeUninit;
use std::sync::Arc;

use corogate_core::{Heap, Sleep};

use crate::boundary::{destroy, guard, output, required};
use crate::{Gate, Inbox, Registry, Status, Step};

/// cbindgen:ignore
pub(crate) type Core =
    corogate_core::Executor<(Arc<corogate_core::Registry<Heap>>, Arc<corogate_core::Inbox<Heap>>)>;

/// The owner's half. Producers never see it.
#[derive(Debug)]
pub struct Executor {
    pub(crate) core: Core,
    /// A call panicked, so `core` may be half updated.
    poisoned: bool,
}

/// Runs the body of an owner's call.
pub(crate) fn as_owner<T: Into<Status>>(
    executor: Option<&mut Executor>,
    body: impl FnOnce(&mut Core) -> Result<T, Status>,
) -> Status {
    let Some(executor) = executor else { return Status::NullPointer };
    if executor.poisoned {
        return Status::Internal;
    }
    let status = guard(|| body(&mut executor.core));
    executor.poisoned = status == Status::Internal;
    status
}

/// Where an executor is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Phase {
    /// It has no gate.
    Unbound = 0,
    /// It is bound and awake.
    Running = 1,
    /// It has committed to sleep.
    Asleep = 2,
    /// Its last task has ended and the gate is sealed.
    TerminalClosing = 3,
    /// A close between tasks or a teardown has sealed the gate.
    Closing = 4,
    /// That close is confirmed. It can bind again, or shut down.
    Closed = 5,
    /// It is cancelling its remaining tasks.
    ShuttingDown = 6,
}

/// A snapshot of an executor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct View {
    /// The action that waits for its answer, or all zeroes.
    pub pending: Step,
    /// The bound gate, or all zeroes.
    pub gate: Gate,
    /// Where it is in its life.
    pub phase: Phase,
    /// How many tasks have not ended.
    pub tasks: u32,
    /// How many of them are parked or suspended.
    pub parked: u32,
}

/// Makes an unbound executor with the inbox's capacities, and room for `awaits` frames that wait
/// for a child frame.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_create(
    registry: Option<&Registry>,
    inbox: Option<&Inbox>,
    awaits: u32,
    executor: Option<&mut MaybeUninit<Box<Executor>>>,
) -> Status {
    guard(|| {
        output(executor, || {
            let home = (required(registry)?.0.clone(), required(inbox)?.0.clone());
            let core = Core::with_capacity(home, (), awaits as usize)?;
            Ok(Box::new(Executor { core, poisoned: false }))
        })
    })
}

/// Frees an executor and nulls `*executor`. IN_USE while it has a gate, a task or a wait.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_destroy(
    executor: Option<&mut Option<Box<Executor>>>,
) -> Status {
    destroy(executor, |Executor { core, .. }| {
        core.bound_to().is_none() && core.task_count() == 0 && core.wait_count() == 0
    })
}

/// Takes a snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_inspect(
    executor: Option<&mut Executor>,
    view: Option<&mut MaybeUninit<View>>,
) -> Status {
    as_owner(executor, |core| output(view, || snapshot(core)))
}

fn snapshot(core: &Core) -> Result<View, Status> {
    let phase = match core.phase() {
        corogate_core::Phase::Unbound => Phase::Unbound,
        corogate_core::Phase::Running => Phase::Running,
        corogate_core::Phase::Asleep => Phase::Asleep,
        corogate_core::Phase::TerminalClosing => Phase::TerminalClosing,
        corogate_core::Phase::Closing => Phase::Closing,
        corogate_core::Phase::Closed => Phase::Closed,
        corogate_core::Phase::ShuttingDown => Phase::ShuttingDown,
        _ => return Err(Status::Internal),
    };
    Ok(View {
        pending: core.pending_action().into(),
        gate: core.bound_to().unwrap_or_default().into(),
        phase,
        tasks: core.task_count() as u32,
        parked: core.parked_count() as u32,
    })
}

/// Takes over a registered gate. LOST to a request: acknowledge it on the gate, and bind again.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_bind(executor: Option<&mut Executor>, gate: Gate) -> Status {
    as_owner(executor, |core| Ok(core.bind(gate.into())?))
}

/// Drains the inbox, acknowledges, drains again, and readies each task that has an outcome.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_poll(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| Ok(core.poll()?))
}

/// Chooses whether the executor goes on when it has no task. It then sleeps, and the end of its last
/// task is no TERMINAL_CLOSE. The default is false.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_set_keep_alive(
    executor: Option<&mut Executor>,
    keep_alive: bool,
) -> Status {
    as_owner(executor, |core| {
        core.set_keep_alive(keep_alive);
        Ok(())
    })
}

/// The owner's own corogate_gate_stop. It does nothing unless the executor is running or asleep.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_stop(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| {
        core.stop();
        Ok(())
    })
}

/// Tells whether a stop has come: the owner's, or a producer's before the last poll. The executor no
/// longer sleeps then. Call corogate_close_begin_teardown between two turns.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_is_stopping(
    executor: Option<&mut Executor>,
    is_stopping: Option<&mut MaybeUninit<bool>>,
) -> Status {
    as_owner(executor, |core| output(is_stopping, || Ok(core.is_stopping())))
}

/// The safepoint for compiled code: tells whether a request is published. Ready tasks do not count.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_is_requested(
    executor: Option<&mut Executor>,
    is_requested: Option<&mut MaybeUninit<bool>>,
) -> Status {
    as_owner(executor, |core| output(is_requested, || Ok(core.is_requested())))
}

/// Tells whether anybody waits for the running task to yield: a request is published, other tasks are
/// ready, the task is cancelled or the run is stopping.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_executor_should_yield(
    executor: Option<&mut Executor>,
    should_yield: Option<&mut MaybeUninit<bool>>,
) -> Status {
    as_owner(executor, |core| output(should_yield, || Ok(core.should_yield())))
}

/// Polls, and commits to sleep if no task is ready and some are parked, or the executor is kept alive.
/// AWAKE or ASLEEP. After ASLEEP, look at your own queues, block on a doorbell that keeps an early
/// ring until your next deadline, and call corogate_sleep_leave.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_sleep_prepare(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| match core.prepare_sleep()? {
        Sleep::Committed => Ok(Status::Asleep),
        Sleep::Awake => Ok(Status::Awake),
    })
}

/// Leaves a committed sleep, after a real or a spurious wake, and polls.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_sleep_leave(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| Ok(core.wake()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_poisons_the_executor() {
        let registry = Arc::new(corogate_core::Registry::with_capacity(1).unwrap());
        let inbox = Arc::new(corogate_core::Inbox::with_capacity(1, 1).unwrap());
        let core = Core::with_capacity((registry, inbox), (), 1).unwrap();
        let mut executor = Executor { core, poisoned: false };
        assert_eq!(corogate_executor_poll(Some(&mut executor)), Status::WrongPhase);
        assert_eq!(as_owner::<()>(Some(&mut executor), |_| panic!("planted")), Status::Internal);
        assert_eq!(corogate_executor_poll(Some(&mut executor)), Status::Internal);
    }
}
