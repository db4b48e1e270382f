//! The executors of futures, each on one thread and with its default settings.

use std::cell::Cell;

use corogate_core::futures::{Runtime, spawn};
use embassy_executor::raw;

/// An executor of futures.
pub trait Host {
    /// Makes the executor, runs `tasks` to their end as spawned tasks, and drops the executor.
    fn run<F>(tasks: impl ExactSizeIterator<Item = F>)
    where
        F: Future<Output = ()> + Send + 'static;
}

/// Our futures layer.
pub struct Corogate;

impl Host for Corogate {
    fn run<F>(tasks: impl ExactSizeIterator<Item = F>)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut runtime = Runtime::with_capacity(tasks.len() + 1).unwrap();
        let main = join(tasks.map(|task| spawn(task).unwrap()), Result::unwrap);
        runtime.block_on(main).unwrap();
    }
}

/// Tokio's current-thread runtime, without its I/O and time drivers.
pub struct Tokio;

impl Host for Tokio {
    fn run<F>(tasks: impl ExactSizeIterator<Item = F>)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(join(tasks.map(tokio::spawn), Result::unwrap));
    }
}

/// async-executor's `LocalExecutor`.
pub struct AsyncExecutor;

impl Host for AsyncExecutor {
    fn run<F>(tasks: impl ExactSizeIterator<Item = F>)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let executor = async_executor::LocalExecutor::new();
        let main = join(tasks.map(|task| executor.spawn(task)), drop);
        futures_lite::future::block_on(executor.run(main));
    }
}

/// Starts every task, then awaits each. A single task needs no list.
async fn join<J: Future>(mut handles: impl Iterator<Item = J>, check: impl Fn(J::Output)) {
    let (first, rest) = (handles.next(), handles.collect::<Vec<_>>());
    for handle in first.into_iter().chain(rest) {
        check(handle.await);
    }
}

/// embassy-executor's raw executor, polled in a loop. It never sleeps, so it can run only tasks
/// that wake each other, and that leave no waker behind.
pub struct Embassy;

thread_local!(static PENDED: Cell<bool> = const { Cell::new(false) });

#[unsafe(export_name = "__pender")]
fn pender(_: *mut ()) {
    PENDED.set(true);
}

impl Host for Embassy {
    fn run<F>(tasks: impl ExactSizeIterator<Item = F>)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let pool: Vec<_> = (0..tasks.len()).map(|_| raw::TaskStorage::new()).collect();
        let executor = raw::Executor::new(std::ptr::null_mut());
        // SAFETY: both stay in place until the last poll, and no waker is used after it.
        let (pool, executor) = unsafe { (forever(&pool[..]), forever(&executor)) };
        for (storage, task) in pool.iter().zip(tasks) {
            executor.spawner().spawn(storage.spawn(|| task).unwrap());
        }
        while PENDED.replace(false) {
            // SAFETY: the call is not reentrant.
            unsafe { executor.poll() };
        }
    }
}

/// # Safety
///
/// The result must not be used once `value` is gone.
unsafe fn forever<T: ?Sized>(value: &T) -> &'static T {
    // SAFETY: the caller's promise.
    unsafe { &*std::ptr::from_ref(value) }
}
