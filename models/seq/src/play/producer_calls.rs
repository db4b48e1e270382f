//! Plays one of the calls that any thread may make.

use corogate_core::{
    ExecutorHandle, Inbox, Notified, Post, Profile, Registry, Request, WaitHandle, WakeHandle,
};

use super::names::{Names, Unknown};
use crate::lang::{HandleRef, ProducerCall, Reply, Word};

/// The core that [`producer_call`] plays on. A harness puts its checks around each call.
pub trait ProducerHooks {
    /// A gate's handle, with whatever the checks keep beside it.
    type Gate;
    /// The same for a wait.
    type Wait;

    /// The gate that a line names.
    fn gate(names: &Names, written: HandleRef) -> Result<Self::Gate, Unknown>;
    /// The wait that a line names.
    fn wait(names: &Names, written: HandleRef) -> Result<Self::Wait, Unknown>;

    /// `request`
    fn request(&mut self, gate: Self::Gate) -> Request;
    /// `stop`
    fn stop(&mut self, gate: Self::Gate) -> Request;
    /// `pin`. False if it is refused.
    fn pin(&mut self, gate: Self::Gate) -> bool;
    /// `unpin`. False if it is refused.
    fn unpin(&mut self, gate: Self::Gate) -> bool;
    /// `observe`
    fn observe(&mut self, gate: Self::Gate) -> bool;
    /// `post`
    fn post(&mut self, wait: Self::Wait, value: u64) -> Post;
    /// `notify`
    fn notify(&mut self, wait: Self::Wait, value: u64, gate: Self::Gate) -> Notified;
    /// `post-wake`
    fn post_wake(&mut self, waker: WakeHandle) -> Post;
    /// `notify-wake`
    fn notify_wake(&mut self, waker: WakeHandle, gate: Self::Gate) -> Notified;
}

/// Makes a producer's call. If one of its names is unknown, the core is not called.
pub fn producer_call<C: ProducerHooks>(
    core: &mut C,
    names: &Names,
    call: ProducerCall,
) -> Result<Reply, Unknown> {
    let gate = |written| C::gate(names, written);
    let wait = |written| C::wait(names, written);
    Ok(match call {
        ProducerCall::Request(to) => Reply::Word(core.request(gate(to)?).into()),
        ProducerCall::Stop(to) => Reply::Word(core.stop(gate(to)?).into()),
        ProducerCall::Pin(at) => granted(core.pin(gate(at)?)),
        ProducerCall::Unpin(at) => granted(core.unpin(gate(at)?)),
        ProducerCall::Observe(at) => core.observe(gate(at)?).into(),
        ProducerCall::Post(on, value) => Reply::Word(core.post(wait(on)?, value).into()),
        ProducerCall::Notify(on, to, value) => notified(core.notify(wait(on)?, value, gate(to)?)),
        ProducerCall::PostWake(waker) => Reply::Word(core.post_wake(names.waker(waker)?).into()),
        ProducerCall::NotifyWake(waker, to) => {
            notified(core.notify_wake(names.waker(waker)?, gate(to)?))
        }
    })
}

fn granted(is_granted: bool) -> Reply {
    if is_granted { Word::Ok.into() } else { Reply::REFUSED }
}

fn notified(heard: Notified) -> Reply {
    match heard.request {
        Some(request) => Reply::Notified(request.into()),
        None => Reply::Word(heard.post.into()),
    }
}

/// The plain core, with no doorbell.
pub(super) struct Tables<'a, P: Profile> {
    registry: &'a Registry<P>,
    inbox: &'a Inbox<P>,
    /// Whether a call would have rung one.
    pub has_rung: bool,
}

impl<'a, P: Profile> Tables<'a, P> {
    pub fn new(registry: &'a Registry<P>, inbox: &'a Inbox<P>) -> Self {
        Self { registry, inbox, has_rung: false }
    }

    fn request_after(&mut self, post: Post, gate: ExecutorHandle) -> Notified {
        Notified { post, request: (post == Post::Posted).then(|| self.request(gate)) }
    }
}

impl<P: Profile> ProducerHooks for Tables<'_, P> {
    type Gate = ExecutorHandle;
    type Wait = WaitHandle;

    fn gate(names: &Names, written: HandleRef) -> Result<ExecutorHandle, Unknown> {
        names.executor(written)
    }

    fn wait(names: &Names, written: HandleRef) -> Result<WaitHandle, Unknown> {
        names.wait(written)
    }

    fn request(&mut self, gate: ExecutorHandle) -> Request {
        self.registry.request(gate, || self.has_rung = true)
    }

    fn stop(&mut self, gate: ExecutorHandle) -> Request {
        self.registry.stop(gate, || self.has_rung = true)
    }

    fn pin(&mut self, gate: ExecutorHandle) -> bool {
        self.registry.pin(gate).is_ok()
    }

    fn unpin(&mut self, gate: ExecutorHandle) -> bool {
        self.registry.unpin(gate).is_ok()
    }

    fn observe(&mut self, gate: ExecutorHandle) -> bool {
        self.registry.observe(gate)
    }

    fn post(&mut self, wait: WaitHandle, value: u64) -> Post {
        self.inbox.post(wait, value)
    }

    fn notify(&mut self, wait: WaitHandle, value: u64, gate: ExecutorHandle) -> Notified {
        self.request_after(self.inbox.post(wait, value), gate)
    }

    fn post_wake(&mut self, waker: WakeHandle) -> Post {
        self.inbox.wake(waker)
    }

    fn notify_wake(&mut self, waker: WakeHandle, gate: ExecutorHandle) -> Notified {
        self.request_after(self.inbox.wake(waker), gate)
    }
}

same_words!(Request: Published, IdleWake, Coalesced, Closed, Stale, Invalid);
same_words!(Post: Posted, Duplicate, Closed, Stale, Invalid);
