//! A producer's calls, each judged by what it heard.

use std::cell::Cell;
use std::sync::Arc;

use corogate_core::backend::{Progress, SystemError};
use corogate_core::{
    Backend, Inbox, Notified, Notifier, Post, Registry, Request, WaitHandle, WakeHandle,
};
use corogate_engine::model::Script;
use corogate_engine::runtime::{call, choose, fail};

use crate::fixture::Tables;
use crate::property::{NO_FALSE_REFUSAL, ONE_DOORBELL};
use crate::{Fixture, Gate, Wait, Widths, reply};

/// A fixture's doorbell, as one call of one producer sees it.
pub(crate) struct Ringer<'a> {
    fixture: &'a Fixture,
    gate: Gate,
    rings: Cell<u32>,
}

impl Ringer<'_> {
    fn judge(&self, heard: Option<Request>) {
        if self.rings.get() != u32::from(heard == Some(Request::IdleWake)) {
            fail(ONE_DOORBELL, "a request must ring once if it hears idle-wake, and else never");
        }
        if let Some(heard) = heard {
            self.fixture.gates.heard(self.gate, heard);
        }
    }
}

impl Backend for Ringer<'_> {
    fn ring(&self) {
        self.rings.set(self.rings.get() + 1);
        self.fixture.ring(self.gate);
    }

    fn wait(&self) -> Result<Progress, SystemError> {
        unreachable!("a producer only rings")
    }

    fn pause(&self) -> Progress {
        unreachable!("a producer only rings")
    }
}

/// The protocol's notify: a post and, if that wins, a request. The core's [`Notifier`] first
/// refuses a gate that is retired, which the scenarios that name it put to the test.
impl Ringer<'_> {
    pub fn notify(&self, wait: WaitHandle, value: u64) -> Notified {
        self.follow(self.fixture.inbox.post(wait, value))
    }

    pub fn wake(&self, task: WakeHandle) -> Notified {
        self.follow(self.fixture.inbox.wake(task))
    }

    fn follow(&self, post: Post) -> Notified {
        Notified { post, request: (post == Post::Posted).then(|| self.notifier().request()) }
    }

    fn notifier(&self) -> CoreNotifier<'_> {
        Notifier::new((&self.fixture.registry, &self.fixture.inbox), self, self.gate.handle)
    }
}

pub type CoreNotifier<'a> = Notifier<(&'a Registry<Tables>, &'a Inbox<Tables>), &'a dyn Backend>;

impl Fixture {
    pub(crate) fn through_notifier(
        &self,
        gate: Gate,
        send: impl FnOnce(&Ringer<'_>) -> Notified,
    ) -> Notified {
        let ringer = Ringer { fixture: self, gate, rings: Cell::new(0) };
        let heard = send(&ringer);
        ringer.judge(heard.request);
        heard
    }

    /// One call of the core's [`Notifier`] for `gate`.
    pub fn with_notifier(
        &self,
        label: impl std::fmt::Display,
        gate: Gate,
        send: impl FnOnce(CoreNotifier<'_>) -> Notified,
    ) -> Notified {
        call(
            label,
            || self.through_notifier(gate, |ringer| send(ringer.notifier())),
            reply::notified,
        )
    }

    /// Records that a post which is followed by a request has won.
    pub fn notified(&self, wait: Wait, value: u64) {
        self.waits.heard(wait, value, Post::Posted, true);
    }

    pub fn request(&self, gate: Gate) -> Request {
        let request = || {
            let ringer = Ringer { fixture: self, gate, rings: Cell::new(0) };
            let heard = self.registry.request(gate.handle, || ringer.ring());
            ringer.judge(Some(heard));
            heard
        };
        call(format_args!("request {gate}"), request, |heard| reply::request(*heard).into())
    }

    pub fn stop(&self, gate: Gate) -> Request {
        let stop = || {
            let ringer = Ringer { fixture: self, gate, rings: Cell::new(0) };
            let heard = ringer.notifier().stop();
            ringer.judge(Some(heard));
            heard
        };
        call(format_args!("stop {gate}"), stop, |heard| reply::request(*heard).into())
    }

    /// Whether the producer was admitted.
    pub fn pin(&self, gate: Gate) -> bool {
        let pin = || self.registry.pin(gate.handle).is_ok();
        let admitted = call(format_args!("pin {gate}"), pin, |ok| reply::granted(*ok).into());
        if admitted {
            self.gates.pinned(gate, 1)
        } else {
            self.gates.refused_pin(gate)
        }
        admitted
    }

    /// Gives back a pin that the caller holds.
    pub fn unpin(&self, gate: Gate) {
        let unpin = || self.registry.unpin(gate.handle).is_ok();
        if !call(format_args!("unpin {gate}"), unpin, |ok| reply::granted(*ok).into()) {
            fail(NO_FALSE_REFUSAL, "an admitted producer cannot leave");
        }
        self.gates.pinned(gate, -1);
    }

    /// `notifies` if the caller will request after a post that wins.
    pub fn post(&self, wait: Wait, value: u64, notifies: bool) -> Post {
        let post = || self.callers.post(self, wait.handle, value);
        let heard = call(format_args!("post {wait}"), post, |heard| reply::post(*heard).into());
        self.waits.heard(wait, value, heard, notifies);
        heard
    }

    /// A post and its request.
    pub fn notify(&self, wait: Wait, value: u64, gate: Gate) -> Post {
        self.callers.notify(self, wait, value, gate).post
    }

    pub(crate) fn notify_in_order(&self, wait: Wait, value: u64, gate: Gate) -> Notified {
        let notify = || self.through_notifier(gate, |notifier| notifier.notify(wait.handle, value));
        let heard = call(format_args!("notify {wait} {gate}"), notify, reply::notified);
        self.waits.heard(wait, value, heard.post, true);
        heard
    }

    /// A task's wake and its request.
    pub fn wake(&self, task: WakeHandle, gate: Gate) -> Post {
        let wake = || self.through_notifier(gate, |notifier| notifier.wake(task));
        call(format_args!("wake t{} {gate}", task.split().0), wake, reply::notified).post
    }

    /// A producer that makes one request, either bare or while it holds a pin. Its state is
    /// whether it holds one.
    pub fn requester(self: &Arc<Self>, gate: Gate) -> Script<bool> {
        let (first, second, third) = (self.clone(), self.clone(), self.clone());
        Script::new()
            .then(move |pinned| *pinned = choose("to pin first", 2) == 1 && first.pin(gate))
            .then(move |_| _ = second.request(gate))
            .then(move |pinned| {
                if *pinned {
                    third.unpin(gate);
                }
            })
    }

    /// A producer that posts to the wait in its state, and then requests. It forgets the wait in
    /// between, so producers that are past their posts are all alike.
    pub fn poster(self: &Arc<Self>, gate: Gate) -> Script<Option<Wait>> {
        let (first, second) = (self.clone(), self.clone());
        Script::new()
            .then(move |state: &mut Option<Wait>| {
                let wait = state.expect("a poster starts with its wait");
                if first.post(wait, Self::value(wait.life as usize), true) == Post::Posted {
                    *state = None;
                }
            })
            .then(move |lost| {
                if lost.is_none() {
                    second.request(gate);
                }
            })
    }

    /// A result value for each number. Where a value takes two words, both differ.
    pub fn value(number: usize) -> u64 {
        let low = 100 + number as u64;
        if Widths::current().word_bits == 32 { low << 32 | low } else { low }
    }
}
