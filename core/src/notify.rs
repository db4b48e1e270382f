//! The producer's whole job in one call: post, then request, then ring.

use crate::backend::Backend;
use crate::executor::Home;
use crate::gate::Request;
use crate::handle::{ExecutorHandle, WaitHandle, WakeHandle};
use crate::mailbox::Post;

/// What the two halves of a notify heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Notified {
    /// The post's result. After [`Post::Posted`] it is delivered, whatever the request heard.
    pub post: Post,
    /// The request's result. Only a producer that has posted makes one.
    pub request: Option<Request>,
}

/// All that a producer needs to reach one executor.
///
/// No method blocks or allocates. All are safe in a signal or interrupt handler if the backend's
/// ring is. The backend is touched only for a ring, and so never after it was released.
#[derive(Clone, Copy, Debug)]
pub struct Notifier<H, B> {
    home: H,
    backend: B,
    executor: ExecutorHandle,
}

impl<H: Home, B: Backend> Notifier<H, B> {
    /// Reaches the executor that lives in `home`, sleeps on `backend` and is bound to `executor`.
    pub const fn new(home: H, backend: B, executor: ExecutorHandle) -> Self {
        Self { home, backend, executor }
    }

    /// Completes a wait with `value`, and gets the owner's attention.
    #[inline]
    pub fn notify(&self, wait: WaitHandle, value: u64) -> Notified {
        self.follow(self.home.inbox().post(wait, value))
    }

    /// Wakes a task, and gets the owner's attention.
    #[inline]
    pub fn wake(&self, task: WakeHandle) -> Notified {
        self.follow(self.home.inbox().wake(task))
    }

    /// Gets the owner's attention, after a post to a [`Source`](crate::Source) of the caller's own.
    #[inline]
    pub fn request(&self) -> Request {
        self.home.registry().request(self.executor, || self.backend.ring())
    }

    #[inline]
    fn follow(&self, post: Post) -> Notified {
        Notified { post, request: (post == Post::Posted).then(|| self.request()) }
    }
}
