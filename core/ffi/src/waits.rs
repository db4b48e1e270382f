//! The owner's calls on one-shot waits. All are legal during an action.

use std::mem::MaybeUninit;

use corogate_core::{Outcome, WaitClose};

use crate::boundary::{output, required};
use crate::executor::{Core, as_owner};
use crate::{Executor, Status, Wait};

/// Reserves a wait that a producer completes through corogate_inbox_post.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_open(
    executor: Option<&mut Executor>,
    wait: Option<&mut MaybeUninit<Wait>>,
) -> Status {
    as_owner(executor, |core| output(wait, || Ok(core.wait_open()?.into())))
}

/// Shuts producers out of a wait. OK, ALREADY_CLOSING, ALREADY_QUIESCED, or LOST to a post that no
/// poll has drained yet.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_close(executor: Option<&mut Executor>, wait: Wait) -> Status {
    as_owner(executor, |core| match core.wait_close(wait.into())? {
        WaitClose::Started => Ok(Status::Ok),
        WaitClose::CompletionPending => Ok(Status::Lost),
        WaitClose::AlreadyClosing => Ok(Status::AlreadyClosing),
        WaitClose::AlreadyQuiesced => Ok(Status::AlreadyQuiesced),
    })
}

/// Records that the platform has unregistered a closed wait. COMPLETED, which writes `*value`, or
/// CANCELLED. While the executor closes, also LOST to a post that the confirm will deliver.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_quiesce(
    executor: Option<&mut Executor>,
    wait: Wait,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    outcome(executor, value, Status::Lost, |core| Ok(core.wait_quiesce(wait.into())?.won()))
}

/// Reads a wait's outcome and consumes nothing. COMPLETED, which writes `*value`, or CANCELLED.
/// NONE if it has no outcome yet, or the handle names no wait.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_outcome(
    executor: Option<&mut Executor>,
    wait: Wait,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    outcome(executor, value, Status::None, |core| Ok(core.wait_outcome(wait.into())))
}

/// Consumes the outcome of a wait that no task parked on. COMPLETED, which writes `*value`, or
/// CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_take(
    executor: Option<&mut Executor>,
    wait: Wait,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    outcome(executor, value, Status::None, |core| Ok(Some(core.wait_take(wait.into())?)))
}

/// Frees the slot of a quiesced wait whose outcome was consumed.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_retire(executor: Option<&mut Executor>, wait: Wait) -> Status {
    as_owner(executor, |core| Ok(core.wait_retire(wait.into())?))
}

/// Closes, quiesces, takes and retires a wait that has its outcome, as far as that is still to do.
/// COMPLETED, which writes `*value`, or CANCELLED.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_finish(
    executor: Option<&mut Executor>,
    wait: Wait,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    outcome(executor, value, Status::None, |core| Ok(Some(core.wait_finish(wait.into())?)))
}

/// Gives up a wait in any stage, unless a task is parked on it. It is never LOST, so it suits a
/// destructor. COMPLETED, which writes `*value`, or CANCELLED. PENDING if a post has won and its
/// producer is still in that call: corogate_wait_take_abandoned then gives it, and frees the slot.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_abandon(
    executor: Option<&mut Executor>,
    wait: Wait,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    outcome(executor, value, Status::Pending, |core| Ok(core.wait_abandon(wait.into())?))
}

/// Frees a wait whose abandon was PENDING and whose post a poll or a confirm has found since.
/// COMPLETED, which writes `*wait` and `*value`, or NONE.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_take_abandoned(
    executor: Option<&mut Executor>,
    wait: Option<&mut MaybeUninit<Wait>>,
    value: Option<&mut MaybeUninit<u64>>,
) -> Status {
    outcome(executor, value, Status::None, |core| {
        let wait = required(wait)?;
        let Some((handle, posted)) = core.take_abandoned() else { return Ok(None) };
        wait.write(handle.into());
        Ok(Some(Outcome::Completed(posted)))
    })
}

/// Gives the oldest wait that is not retired, to find those that a close left. OK or NONE.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_wait_oldest(
    executor: Option<&mut Executor>,
    wait: Option<&mut MaybeUninit<Wait>>,
) -> Status {
    as_owner(executor, |core| {
        let wait = required(wait)?;
        let Some(oldest) = core.waits().next() else { return Ok(Status::None) };
        wait.write(oldest.into());
        Ok(Status::Ok)
    })
}

fn outcome(
    executor: Option<&mut Executor>,
    value: Option<&mut MaybeUninit<u64>>,
    undecided: Status,
    read: impl FnOnce(&mut Core) -> Result<Option<Outcome>, Status>,
) -> Status {
    as_owner(executor, |core| {
        let value = required(value)?;
        Ok(match read(core)? {
            Some(Outcome::Completed(posted)) => {
                value.write(posted);
                Status::Completed
            }
            Some(Outcome::Cancelled) => Status::Cancelled,
            None => undecided,
        })
    })
}
