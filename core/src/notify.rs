//! The producer's whole job in one call: post, then request, then ring.

use crate::atomics::Atomics;
use crate::backend::Backend;
use crate::executor::Home;
use crate::gate::{Gate, Request};
use crate::handle::{ExecutorHandle, WaitHandle, WakeHandle};
use crate::mailbox::{Mailbox, Post};
use crate::profile::Profile;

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
///
/// It serves one run. Once its gate is retired it posts nothing, and hears `Closed` or `Stale` also
/// for the waits and tasks of a later run: that owner sleeps where this notifier cannot wake it.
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
        self.send(|gate| {
            self.home.inbox().post_unless(wait, value, |slot, at| refusal(gate, slot, at))
        })
    }

    /// Wakes a task, and gets the owner's attention.
    #[inline]
    pub fn wake(&self, task: WakeHandle) -> Notified {
        self.send(|gate| self.home.inbox().wake_unless(task, |slot, at| refusal(gate, slot, at)))
    }

    /// Gets the owner's attention, after a post to a [`Source`](crate::Source) of the caller's own.
    #[inline]
    pub fn request(&self) -> Request {
        self.home.registry().request(self.executor, || self.backend.ring())
    }

    /// Ends the run: a dispatcher tears its executor down, with [`Exit::Stopped`](crate::Exit::Stopped).
    pub fn stop(&self) -> Request {
        self.home.registry().stop(self.executor, || self.backend.ring())
    }

    #[inline(always)]
    fn send(&self, post: impl FnOnce(&Gate<'_, AtomicsOf<H>>) -> Post) -> Notified {
        let Some(gate) = self.home.registry().find(self.executor) else {
            return Notified { post: Post::Invalid, request: None };
        };
        let post = post(&gate);
        let request = (post == Post::Posted).then(|| gate.request(|| self.backend.ring()));
        Notified { post, request }
    }
}

type AtomicsOf<H> = <<H as Home>::Profile as Profile>::Atomics;

/// Why a notifier of `gate` may not post to `generation` of a slot, if so.
///
/// A close shuts every slot, so one that is open in a later run was opened after this gate was
/// retired. Whoever finds the slot begun and then the gate live is therefore in the right run.
#[inline(always)]
fn refusal<A: Atomics, const REPEATS: bool>(
    gate: &Gate<'_, A>,
    mailbox: &Mailbox<A, REPEATS>,
    generation: u64,
) -> Option<Post> {
    if !mailbox.is_at(generation) {
        return Some(Post::Stale);
    }
    gate.absence().map(|heard| if heard == Request::Stale { Post::Stale } else { Post::Closed })
}
