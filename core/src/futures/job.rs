//! A spawned future, and the handle that gets its result.

use core::any::Any;
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use std::boxed::Box;
use std::string::String;

use super::completion::{Completer, Completion, completion};

pub(super) type Payload = Box<dyn Any + Send>;

/// A spawned future of any type.
pub(super) trait Job {
    /// Polls the future. At its end, drops it and then posts its output.
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()>;

    /// Posts the panic of a `poll`.
    fn fail(self: Pin<&mut Self>, payload: Payload);
}

type Report<T> = Option<Completer<Result<T, Payload>>>;

/// The future comes first, so that a cancelled one is dropped before its handle hears of it.
struct Spawned<F: Future> {
    future: Option<F>,
    report: Report<F::Output>,
}

pub(super) fn new<F: Future + 'static>(future: F) -> (Pin<Box<dyn Job>>, JoinHandle<F::Output>) {
    let (report, result) = completion();
    (Box::pin(Spawned { future: Some(future), report: Some(report) }), JoinHandle(result))
}

impl<F: Future> Spawned<F> {
    /// An `async` wrapper would need no `unsafe`, but would store the future twice.
    #[expect(unsafe_code, reason = "pin projection")]
    fn parts(self: Pin<&mut Self>) -> (Pin<&mut Option<F>>, &mut Report<F::Output>) {
        // SAFETY: `future` is reached only through this pin. The type has no `Drop` of its own,
        // and is `Unpin` only if `F` is.
        unsafe {
            let Self { future, report } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), report)
        }
    }

    fn post(self: Pin<&mut Self>, result: Result<F::Output, Payload>) {
        if let Some(report) = self.parts().1.take() {
            // A detached task's result is dropped here.
            let _ = report.post(result);
        }
    }
}

impl<F: Future> Job for Spawned<F> {
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let mut future = self.as_mut().parts().0;
        if let Some(running) = future.as_mut().as_pin_mut() {
            let output = ready!(running.poll(context));
            future.set(None);
            self.post(Ok(output));
        }
        Poll::Ready(())
    }

    fn fail(self: Pin<&mut Self>, payload: Payload) {
        self.post(Err(payload));
    }
}

/// The future of a spawned task's result. Dropping it lets the task run on.
pub struct JoinHandle<T>(Completion<Result<T, Payload>>);

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.0).poll(context).map(|posted| match posted {
            Ok(result) => result.map_err(JoinError::Panicked),
            Err(_) => Err(JoinError::Cancelled),
        })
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
    /// Its run ended first.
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
