//! The handle that gets a spawned task's result.

use core::any::Any;
use core::fmt;
use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use std::boxed::Box;
use std::string::String;
use std::sync::Arc;

use super::completion::Slot;

pub(super) type Payload = Box<dyn Any + Send>;

/// A task of any type whose output is `T`.
pub(super) trait Joinable<T>: Send + Sync {
    fn result(&self) -> &Slot<Result<T, Payload>>;
}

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
pub struct JoinHandle<T> {
    /// `None` once the result was taken.
    task: Option<Arc<dyn Joinable<T>>>,
    /// Makes this `Send` and `Sync` only if `T` is `Send`, which the task's soundness rests on.
    output: PhantomData<Arc<Slot<T>>>,
}

impl<T> JoinHandle<T> {
    pub(super) fn new(task: Arc<dyn Joinable<T>>) -> Self {
        Self { task: Some(task), output: PhantomData }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(task) = &self.task else { return Poll::Ready(Err(JoinError::Cancelled)) };
        let posted = ready!(task.result().poll(context));
        self.task = None;
        Poll::Ready(match posted {
            Ok(result) => result.map_err(JoinError::Panicked),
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
    /// It panicked with this payload, which `std::panic::resume_unwind` takes.
    Panicked(Box<dyn Any + Send>),
    /// Its run ended first. A handle that is polled again after its result also says this.
    Cancelled,
}

impl fmt::Display for JoinError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Panicked(payload) = self else { return out.write_str("the task was cancelled") };
        let text = payload.downcast_ref::<String>().map(String::as_str);
        match text.or_else(|| payload.downcast_ref::<&str>().copied()) {
            Some(text) => write!(out, "the task panicked: {text:?}"),
            None => out.write_str("the task panicked"),
        }
    }
}

impl core::error::Error for JoinError {}
