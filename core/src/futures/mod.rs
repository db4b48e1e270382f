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
mod local;
mod orders;
mod remote;
mod run;
mod runtime;
mod task;

use core::cell::Cell;
use core::fmt;
use core::future::poll_fn;
use core::task::Poll;
use std::boxed::Box;
use std::sync::PoisonError;

pub use completion::{Abandoned, Completer, Completion, completion};
pub use join::{JoinError, JoinHandle, Panic};
pub use runtime::Runtime;

use crate::Error;
use crate::sys::{Mutex, MutexGuard, per_thread};

/// How many tasks [`block_on`] allows at once, the main one included.
pub const DEFAULT_TASKS: usize = crate::MAX_SLOTS;

/// Runs `future` to its end, and with it the tasks that it [`spawn`]s.
///
/// A thread's first call makes a [`Runtime`] of about a kilobyte, and later calls reuse it. A call
/// from inside a task makes another one, and holds up the outer tasks until it returns.
///
/// # Panics
///
/// If `future` panics, after the other tasks have been dropped.
pub fn block_on<F: Future>(future: F) -> F::Output {
    per_thread! {
        static IDLE: Cell<Option<Box<Runtime>>> = Cell::new(None);
    }
    let mut runtime = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
        Box::new(Runtime::with_capacity(DEFAULT_TASKS).expect("the default is within the limit"))
    });
    let output = runtime.block_on(future).expect("the main task has room");
    if runtime.is_small() {
        // Fails only while the thread exits, when there is nothing to keep the runtime for.
        let _ = IDLE.try_with(|idle| idle.set(Some(runtime)));
    }
    output
}

/// Starts a task on the runtime that is running the caller. The task need not be `Send`, and runs
/// on if its handle is dropped.
///
/// If a stackful coroutine switches in the middle of a poll, this cannot tell: it takes the runtime
/// that began a poll on this thread most recently, of those that are in one.
pub fn spawn<F: Future + 'static>(future: F) -> Result<JoinHandle<F::Output>, SpawnError> {
    Ok(local::current().ok_or(SpawnError::NoRuntime)?.spawn(future)?)
}

/// No lock of this module is held while a value is half written.
#[inline]
#[track_caller]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
    /// The runtime has as many tasks as it allows, or is dropping its tasks.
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
