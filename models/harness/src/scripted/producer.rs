//! The calls that any thread may make.

use corogate_core::{Notified, Post, Request};
use corogate_seq::lang::{ProducerCall, Reply, Word};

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
        shared: (&Fixture, &Stalls),
        handles: Handles<'_>,
        call: ProducerCall,
    ) -> Answer {
        match (self.make(shared, handles, call), call) {
            (Some(Reply::REFUSED), _) => Err(Refusal::Lost("the gate is closed, full or unknown")),
            (Some(reply), _) => Ok(reply),
            (None, ProducerCall::Unpin(_)) => Err(Refusal::NotMade("the thread holds no such pin")),
            (None, _) => Err(Refusal::NO_SUCH_NAME),
        }
    }

    /// None if the call was not made: a name does not exist, or there is no pin to give back.
    fn make(
        &mut self,
        (fixture, stalls): (&Fixture, &Stalls),
        handles: Handles<'_>,
        call: ProducerCall,
    ) -> Option<Reply> {
        Some(match call {
            ProducerCall::Stop(gate) => {
                let gate = handles.gate(gate)?;
                let heard = fixture.stop(gate);
                self.requested(stalls, gate, heard);
                Word::from(heard).into()
            }
            ProducerCall::Request(gate) => {
                let gate = handles.gate(gate)?;
                let heard = fixture.request(gate);
                self.requested(stalls, gate, heard);
                Word::from(heard).into()
            }
            ProducerCall::Pin(gate) => {
                let gate = handles.gate(gate)?;
                if !fixture.pin(gate) {
                    return Some(Reply::REFUSED);
                }
                stalls.count_pins(1);
                self.pins.push(gate);
                Word::Ok.into()
            }
            ProducerCall::Unpin(gate) => {
                // The core cannot tell whose pin it is, so a surplus unpin would take another's.
                let gate = handles.gate(gate)?;
                self.pins.remove(self.pins.iter().position(|held| *held == gate)?);
                fixture.unpin(gate);
                stalls.count_pins(-1);
                Word::Ok.into()
            }
            ProducerCall::Observe(gate) => {
                fixture.registry.observe(handles.gate(gate)?.handle).into()
            }
            ProducerCall::Post(wait, value) => {
                let wait = handles.wait(wait)?;
                let heard = fixture.post(wait, value, false);
                self.posted(wait, heard);
                Word::from(heard).into()
            }
            ProducerCall::Notify(wait, gate, value) => {
                let (wait, gate) = (handles.wait(wait)?, handles.gate(gate)?);
                let heard = fixture.callers.notify(fixture, wait, value, gate);
                self.posted(wait, heard.post);
                self.notified(stalls, gate, heard)
            }
            ProducerCall::PostWake(waker) => {
                let heard = fixture.inbox.wake(handles.waker(waker)?);
                stalls.woke(heard, None);
                Word::from(heard).into()
            }
            ProducerCall::NotifyWake(waker, gate) => {
                let (waker, gate) = (handles.waker(waker)?, handles.gate(gate)?);
                let heard = fixture.through_notifier(gate, |notifier| notifier.wake(waker));
                stalls.woke(heard.post, Some(gate));
                self.notified(stalls, gate, heard)
            }
        })
    }

    fn posted(&mut self, wait: Wait, heard: Post) {
        self.posted |= u64::from(heard == Post::Posted) << wait.life;
    }

    fn notified(&self, stalls: &Stalls, gate: Gate, heard: Notified) -> Reply {
        heard.request.map_or(Word::from(heard.post).into(), |request| {
            self.requested(stalls, gate, request);
            Reply::Notified(request.into())
        })
    }

    fn requested(&self, stalls: &Stalls, gate: Gate, heard: Request) {
        if matches!(heard, Request::Published | Request::IdleWake | Request::Coalesced) {
            stalls.notified(gate, self.posted);
        }
    }
}
