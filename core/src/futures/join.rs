//! The handle that gets a spawned task's result.

use core::any::Any;
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};
use std::boxed::Box;
use std::string::String;
use std::sync::PoisonError;

use super::task::Joinable;
use super::{local, lock};
use crate::sys::Mutex;

pub(super) type Payload = Box<dyn Any + Send>;

/// The future of a spawned task's result. Dropping it lets the task run on.
///
/// Any executor can await it, on another thread only if the output is `Send`:
///
/// ```compile_fail,E0277
/// use corogate_core::futures::{block_on, spawn};
///
/// block_on(async {
///     let handle = spawn(async { std::rc::Rc::new(1) }).unwrap();
///     std::thread::spawn(move || drop(handle));
/// });
/// ```
///
/// # Panics
///
/// If it is awaited in a `block_on` that is nested in the task's own runtime, before the task has
/// ended. That runtime stands still until the inner call returns, so the wait would never end.
pub struct JoinHandle<T> {
    /// `None` once the result was taken.
    task: Option<Joinable<T>>,
}

impl<T> JoinHandle<T> {
    pub(super) fn new(task: Joinable<T>) -> Self {
        Self { task: Some(task) }
    }

    /// Has the runtime drop the task instead of polling it again. The handle then answers
    /// [`JoinError::Cancelled`], after that drop, unless the task has ended first.
    pub fn abort(&self) {
        if let Some(task) = &self.task {
            task.abort();
        }
    }

    /// Whether awaiting it would answer at once.
    pub fn is_finished(&self) -> bool {
        self.task.as_ref().is_none_or(|task| task.result().is_settled())
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(task) = &self.task else { return Poll::Ready(Err(JoinError::Cancelled)) };
        let Poll::Ready(posted) = task.result().poll(context) else {
            assert!(
                !local::is_held_up(task.header(), context.waker()),
                "deadlock: block_on awaits a task of the runtime that it holds up; await the handle there"
            );
            return Poll::Pending;
        };
        self.task = None;
        Poll::Ready(match posted {
            Ok(result) => result.map_err(|payload| JoinError::Panicked(Panic(Mutex::new(payload)))),
            Err(_) => Err(JoinError::Cancelled),
        })
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.result().close();
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}

/// Why a task has no output.
#[derive(Debug)]
pub enum JoinError {
    /// It panicked.
    Panicked(Panic),
    /// It was aborted, or its run ended first. A handle that is polled again after its result also
    /// says this.
    Cancelled,
}

/// The payload of a task's panic, in a form that is `Sync`.
#[derive(Debug)]
pub struct Panic(Mutex<Payload>);

impl Panic {
    /// The payload, which `std::panic::resume_unwind` takes.
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Panicked(panic) = self else { return out.write_str("the task was cancelled") };
        let payload = lock(&panic.0);
        let text = payload.downcast_ref::<String>().map(String::as_str);
        match text.or_else(|| payload.downcast_ref::<&str>().copied()) {
            Some(text) => write!(out, "the task panicked: {text:?}"),
            None => out.write_str("the task panicked"),
        }
    }
}

impl core::error::Error for JoinError {}
