//! Runs Rust futures on the core, on the calling thread.
//!
//! Wakers are ordinary: any thread may clone, wake or drop one, also after its task or its runtime
//! has ended. A wake from one of the runtime's own tasks takes no atomic operation. No waker
//! may be used in a signal handler; [`Notifier`](crate::Notifier) is for that.
//!
//! When the main future ends, the tasks that are left are dropped, and their handles report
//! [`JoinError::Cancelled`].

mod completion;
mod join;
mod runtime;
mod scope;
mod task;
mod waker;

use core::cell::Cell;
use core::fmt;
use core::future::poll_fn;
use core::task::Poll;
use std::boxed::Box;

pub use completion::{Abandoned, Completer, Completion, completion};
pub use join::{JoinError, JoinHandle};
pub use runtime::Runtime;

use crate::Error;
use waker::Address;

/// How many tasks [`block_on`] has room for, the main one included.
pub const DEFAULT_TASKS: usize = 16_384;

/// Runs `future` to its end, and with it the tasks that it [`spawn`]s.
///
/// A thread's first call makes a [`Runtime`] for [`DEFAULT_TASKS`] tasks, and later calls reuse
/// it. A call from inside a task makes another one, and holds up the outer tasks until it returns.
///
/// # Panics
///
/// If `future` panics, after the other tasks have been dropped.
pub fn block_on<F: Future>(future: F) -> F::Output {
    std::thread_local!(static IDLE: Cell<Option<Box<Runtime>>> = const { Cell::new(None) });
    let mut runtime = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
        Box::new(Runtime::with_capacity(DEFAULT_TASKS).expect("the default is within the limit"))
    });
    let output = runtime.block_on(future).expect("the main task has room");
    // Fails only while the thread exits, when there is nothing to keep the runtime for.
    let _ = IDLE.try_with(|idle| idle.set(Some(runtime)));
    output
}

/// Starts a task on the runtime that is running the caller. The task need not be `Send`, and runs
/// on if its handle is dropped.
pub fn spawn<F: Future + 'static>(future: F) -> Result<JoinHandle<F::Output>, SpawnError> {
    let reserve = |scope: &mut scope::Scope<'_, '_>| {
        let task = scope.context.spawn(runtime::NO_FRAME)?;
        let wake = scope.context.wake_handle(task)?;
        Ok::<_, Error>((task, Address::new(scope.context, task, wake)))
    };
    let (id, address) = scope::with(reserve).ok_or(SpawnError::NoRuntime)??;
    let (frame, handle) = task::new(address, future);
    scope::with(|scope| scope.context.replace_root(id, frame));
    Ok(handle)
}

/// Lets every other ready task run first.
pub fn yield_now() -> impl Future<Output = ()> {
    let mut yielded = false;
    poll_fn(move |context| {
        if core::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}

/// Why [`spawn`] dropped its future.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpawnError {
    /// The caller is not a task.
    NoRuntime,
    /// The table of tasks is full or worn out, or the runtime is dropping its tasks.
    Refused(Error),
}

impl From<Error> for SpawnError {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl fmt::Display for SpawnError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRuntime => out.write_str("spawn refused: it needs to be called under block_on"),
            Self::Refused(error) => error.fmt(out),
        }
    }
}

impl core::error::Error for SpawnError {}
