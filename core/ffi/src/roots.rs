//! The lists of tasks and frames, from which a garbage collector takes its roots.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use crate::boundary::required;
use crate::executor::as_owner;
use crate::{Executor, Status, Task};

/// Lists the tasks that have not ended, oldest first. It writes at most `capacity` of them, and their
/// whole number to `*count`. `tasks` may be null if `capacity` is 0. It is legal during an action.
///
/// # Safety
///
/// `tasks` must have room for `capacity` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corogate_task_list(
    executor: Option<&mut Executor>,
    tasks: *mut Task,
    capacity: u32,
    count: Option<&mut MaybeUninit<u32>>,
) -> Status {
    // SAFETY: the caller's promise is passed on.
    as_owner(executor, |core| unsafe { fill(core.tasks().map(Task::from), tasks, capacity, count) })
}

/// Lists a task's frames, deepest first, as corogate_task_list does the tasks. A task that has ended
/// has none. A frame is listed until its destroy is answered, and a child from the answer AWAIT on.
///
/// # Safety
///
/// `frames` must have room for `capacity` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn corogate_task_frames(
    executor: Option<&mut Executor>,
    task: Task,
    frames: *mut *mut c_void,
    capacity: u32,
    count: Option<&mut MaybeUninit<u32>>,
) -> Status {
    as_owner(executor, |core| {
        let listed =
            core.frames(task.into()).map(|frame| ptr::with_exposed_provenance_mut(frame.0));
        // SAFETY: the caller's promise is passed on.
        unsafe { fill(listed, frames, capacity, count) }
    })
}

/// # Safety
///
/// `array` is null, or has room for `capacity` elements.
unsafe fn fill<T>(
    items: impl Iterator<Item = T>,
    array: *mut T,
    capacity: u32,
    count: Option<&mut MaybeUninit<u32>>,
) -> Result<(), Status> {
    let count = required(count)?;
    if array.is_null() && capacity != 0 {
        return Err(Status::NullPointer);
    }
    let mut total = 0;
    for item in items {
        if total < capacity {
            // SAFETY: the index is within the array.
            unsafe { array.add(total as usize).write(item) };
        }
        total += 1;
    }
    count.write(total);
    Ok(())
}
