//! One value, posted once, from any thread to any task.

use core::pin::Pin;
use core::task::{Context, Poll, Waker};
use core::{fmt, mem};

use crate::sys::{Arc, Mutex, MutexGuard};

enum State<T> {
    Waiting(Option<Waker>),
    Posted(T),
    /// One side is gone, or the value was taken.
    Over,
}

/// No waker is woken or dropped under the lock, and no value is dropped there.
pub(super) struct Slot<T>(Mutex<State<T>>);

impl<T> Slot<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(State::Waiting(None)))
    }

    /// Gives `value` back if nobody waits for it.
    pub(super) fn post(&self, value: T) -> Result<(), T> {
        match self.settle(State::Posted(value)) {
            Some(State::Posted(value)) => Err(value),
            _ => Ok(()),
        }
    }

    /// No post will come, unless one has.
    pub(super) fn abandon(&self) {
        self.settle(State::Over);
    }

    /// Drops what was posted, and turns a later post away.
    pub(super) fn close(&self) {
        let _dropped_after_the_lock = mem::replace(&mut *self.lock(), State::Over);
    }

    pub(super) fn is_settled(&self) -> bool {
        !matches!(*self.lock(), State::Waiting(_))
    }

    pub(super) fn poll(&self, context: &Context<'_>) -> Poll<Result<T, Abandoned>> {
        let mut state = self.lock();
        let next = match &*state {
            State::Waiting(Some(waker)) if waker.will_wake(context.waker()) => {
                return Poll::Pending;
            }
            State::Waiting(_) => State::Waiting(Some(context.waker().clone())),
            State::Posted(_) | State::Over => State::Over,
        };
        let before = mem::replace(&mut *state, next);
        drop(state);
        match before {
            State::Waiting(_) => Poll::Pending,
            State::Posted(value) => Poll::Ready(Ok(value)),
            State::Over => Poll::Ready(Err(Abandoned)),
        }
    }

    #[track_caller]
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        super::lock(&self.0)
    }

    /// Moves on from `Waiting` and wakes the task, or else gives `next` back.
    fn settle(&self, next: State<T>) -> Option<State<T>> {
        let mut state = self.lock();
        let State::Waiting(waker) = &mut *state else { return Some(next) };
        let waker = waker.take();
        *state = next;
        drop(state);
        if let Some(waker) = waker {
            waker.wake();
        }
        None
    }
}

/// Makes a one-shot completion: the half that posts, and the future of what it posts.
///
/// A post takes a lock for a moment, so it does not suit a signal handler.
pub fn completion<T>() -> (Completer<T>, Completion<T>) {
    let slot = Arc::new(Slot::new());
    (Completer(Some(slot.clone())), Completion(slot))
}

/// Posts a completion's value. Dropping it instead ends the completion with [`Abandoned`].
pub struct Completer<T>(Option<Arc<Slot<T>>>);

impl<T> Completer<T> {
    /// Ends the completion with `value`, or gives that back if the completion was dropped.
    pub fn post(mut self, value: T) -> Result<(), T> {
        self.0.take().map_or(Ok(()), |slot| slot.post(value))
    }
}

impl<T> Drop for Completer<T> {
    fn drop(&mut self) {
        if let Some(slot) = &self.0 {
            slot.abandon();
        }
    }
}

/// The future of what a [`Completer`] posts. Polled again after that, it says [`Abandoned`].
#[must_use = "futures do nothing unless they are awaited"]
pub struct Completion<T>(Arc<Slot<T>>);

impl<T> Future for Completion<T> {
    type Output = Result<T, Abandoned>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll(context)
    }
}

impl<T> Drop for Completion<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// The [`Completer`] was dropped without a post.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abandoned;

impl fmt::Display for Abandoned {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the completer was dropped without a post")
    }
}

impl core::error::Error for Abandoned {}

impl<T> fmt::Debug for Completer<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Completer").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Completion<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Completion").finish_non_exhaustive()
    }
}
