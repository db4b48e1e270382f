//! Tasks and their actions.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use corogate_core::Action;

use crate::boundary::{output, required};
use crate::executor::{Core, as_owner};
use crate::step::frame_at;
use crate::{Executor, Report, Status, Step, Task, Wake};

/// Appends a task with the root `frame` to the ready queue.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_task_spawn(
    executor: Option<&mut Executor>,
    frame: *mut c_void,
    task: Option<&mut MaybeUninit<Task>>,
) -> Status {
    as_owner(executor, |core| output(task, || Ok(core.spawn(frame_at(frame))?.into())))
}

/// Gives the handle by which producers wake a task. It lasts until the task ends or the gate closes.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_task_wake_handle(
    executor: Option<&mut Executor>,
    task: Task,
    wake: Option<&mut MaybeUninit<Wake>>,
) -> Status {
    as_owner(executor, |core| output(wake, || Ok(core.wake_handle(task.into())?.into())))
}

/// Wakes a task from the owner's side.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_task_wake(executor: Option<&mut Executor>, task: Task) -> Status {
    as_owner(executor, |core| Ok(core.wake_task(task.into())?))
}

/// Has a task's next turn give a CANCEL_DESTROY for each frame, deepest first. If its turn has begun,
/// they follow the answer to the pending action. A wait that it is parked on stays as it is.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_task_cancel(executor: Option<&mut Executor>, task: Task) -> Status {
    as_owner(executor, |core| Ok(core.cancel(task.into())?))
}

/// Polls, then starts the first ready task with a CHECK_RESUME, or a CANCEL_DESTROY if it is
/// cancelled. The kind is NONE if none is ready.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_step_next(
    executor: Option<&mut Executor>,
    step: Option<&mut MaybeUninit<Step>>,
) -> Status {
    as_owner(executor, |core| output(step, || Ok(core.next_action()?.into())))
}

/// Answers a CHECK_RESUME or CHECK_DESTROY with the frame's done flag.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_step_checked(
    executor: Option<&mut Executor>,
    step: Option<&mut Step>,
    done: bool,
) -> Status {
    answer(executor, step, |core, action| Ok(core.checked(action, done)?.into()))
}

/// Answers a RESUME with why the frame suspended.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_step_resumed(
    executor: Option<&mut Executor>,
    step: Option<&mut Step>,
    report: Report,
) -> Status {
    answer(executor, step, |core, action| Ok(core.resumed(action, report.resumed()?)?.into()))
}

/// Answers a DESTROY, PANIC_DESTROY or CANCEL_DESTROY.
#[unsafe(no_mangle)]
pub extern "C" fn corogate_step_destroyed(
    executor: Option<&mut Executor>,
    step: Option<&mut Step>,
) -> Status {
    answer(executor, step, |core, action| Ok(core.destroyed(action)?.into()))
}

fn answer(
    executor: Option<&mut Executor>,
    step: Option<&mut Step>,
    next: impl FnOnce(&mut Core, Action) -> Result<Step, Status>,
) -> Status {
    as_owner(executor, |core| {
        let step = required(step)?;
        *step = next(core, step.action()?)?;
        Ok(())
    })
}
