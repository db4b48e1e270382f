//! Runs the player of `.seq` for any thread, with the checks of the harness around each call.

use corogate_core::{Notified, Post, Request, WakeHandle};
use corogate_seq::lang::{HandleRef, ProducerCall, Reply};
use corogate_seq::play::{Names, ProducerHooks, Unknown, producer_call};

use super::handles::Handles;
use super::refusal::{Answer, Refusal};
use super::stall::Stalls;
use crate::{Fixture, Gate, Wait};

/// What one thread remembers of its own producer calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Producer {
    pins: Vec<Gate>,
    /// One bit for each wait that its posts have won. A later request answers for all of them.
    posted: u64,
}

impl Producer {
    pub fn call(
        &mut self,
        fixture: &Fixture,
        stalls: &Stalls,
        names: &Names,
        call: ProducerCall,
    ) -> Answer {
        match producer_call(&mut Hooked { producer: self, fixture, stalls }, names, call) {
            Ok(Reply::REFUSED) | Err(_) if matches!(call, ProducerCall::Unpin(_)) => {
                Err(Refusal::NotMade("the thread holds no such pin"))
            }
            Ok(Reply::REFUSED) => Err(Refusal::Lost("the gate is closed, full or unknown")),
            Ok(reply) => Ok(reply),
            Err(_) => Err(Refusal::NO_SUCH_NAME),
        }
    }
}

/// The fixture's calls, each noted for the judgement of an owner that stays blocked.
struct Hooked<'a> {
    producer: &'a mut Producer,
    fixture: &'a Fixture,
    stalls: &'a Stalls,
}

impl Hooked<'_> {
    fn note_post(&mut self, wait: Wait, heard: Post) {
        self.producer.posted |= u64::from(heard == Post::Posted) << wait.life;
    }

    fn note_request(&self, gate: Gate, heard: Option<Request>) {
        if matches!(heard, Some(Request::Published | Request::IdleWake | Request::Coalesced)) {
            self.stalls.notified(gate, self.producer.posted);
        }
    }
}

impl ProducerHooks for Hooked<'_> {
    type Gate = Gate;
    type Wait = Wait;

    fn gate(names: &Names, written: HandleRef) -> Result<Gate, Unknown> {
        Handles(names).gate(written)
    }

    fn wait(names: &Names, written: HandleRef) -> Result<Wait, Unknown> {
        Handles(names).wait(written)
    }

    fn request(&mut self, gate: Gate) -> Request {
        let heard = self.fixture.request(gate);
        self.note_request(gate, Some(heard));
        heard
    }

    fn stop(&mut self, gate: Gate) -> Request {
        let heard = self.fixture.stop(gate);
        self.note_request(gate, Some(heard));
        heard
    }

    fn pin(&mut self, gate: Gate) -> bool {
        let is_admitted = self.fixture.pin(gate);
        if is_admitted {
            self.stalls.count_pins(1);
            self.producer.pins.push(gate);
        }
        is_admitted
    }

    /// The core cannot tell whose pin it is, so a surplus unpin would take another thread's.
    fn unpin(&mut self, gate: Gate) -> bool {
        let pins = &mut self.producer.pins;
        let Some(index) = pins.iter().position(|held| *held == gate) else { return false };
        pins.remove(index);
        self.fixture.unpin(gate);
        self.stalls.count_pins(-1);
        true
    }

    fn observe(&mut self, gate: Gate) -> bool {
        self.fixture.registry.observe(gate.handle)
    }

    fn post(&mut self, wait: Wait, value: u64) -> Post {
        let heard = self.fixture.post(wait, value, false);
        self.note_post(wait, heard);
        heard
    }

    fn notify(&mut self, wait: Wait, value: u64, gate: Gate) -> Notified {
        let heard = self.fixture.callers.notify(self.fixture, wait, value, gate);
        self.note_post(wait, heard.post);
        self.note_request(gate, heard.request);
        heard
    }

    fn post_wake(&mut self, waker: WakeHandle) -> Post {
        let heard = self.fixture.inbox.wake(waker);
        self.stalls.woke(heard, None);
        heard
    }

    fn notify_wake(&mut self, waker: WakeHandle, gate: Gate) -> Notified {
        let heard = self.fixture.through_notifier(gate, |notifier| notifier.wake(waker));
        self.stalls.woke(heard.post, Some(gate));
        self.note_request(gate, heard.request);
        heard
    }
}
