//! The three ways to close, and the shutdown of the tasks that are left.

use std::mem::MaybeUninit;

use crate::boundary::{output, required};
use crate::executor::as_owner;
use crate::{Executor, Status, Step};

/// Seals the gate between tasks, with no task parked and no wait left. LOST to a request.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_close_begin(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| Ok(core.begin_close()?))
}

/// Seals the gate and closes every wait, whatever is ready, parked or requested.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_close_begin_teardown(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| Ok(core.begin_teardown()?))
}

/// Ends either of those closes. LOST while a producer is inside; repeat it, at once or later. After
/// OK the doorbell may go, every wait has its outcome, and every task is ready.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_close_confirm(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| Ok(core.confirm_close()?))
}

/// Ends a TERMINAL_CLOSE. LOST while a producer is inside; repeat it, at once or later. OK writes the
/// last task's COMPLETE, PANIC_COMPLETE or CANCEL_COMPLETE; the doorbell may go, and every wait has
/// its outcome.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_close_confirm_terminal(
    executor: Option<&mut Executor>,
    step: Option<&mut MaybeUninit<Step>>,
) -> Status {
    as_owner(executor, |core| {
        let step = required(step)?;
        let Some(end) = core.confirm_terminal()?.won() else { return Ok(Status::Lost) };
        step.write(end.into());
        Ok(Status::Ok)
    })
}

/// Starts cancelling the tasks that a confirmed close left.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_shutdown_begin(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| Ok(core.begin_shutdown()?))
}

/// Gives the CANCEL_DESTROY of the next task's deepest frame. The kind is NONE if no task is left.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_shutdown_next(
    executor: Option<&mut Executor>,
    step: Option<&mut MaybeUninit<Step>>,
) -> Status {
    as_owner(executor, |core| output(step, || Ok(core.next_cancel()?.into())))
}

/// Ends a shutdown that has no task left.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_shutdown_finish(executor: Option<&mut Executor>) -> Status {
    as_owner(executor, |core| Ok(core.finish_shutdown()?))
}
