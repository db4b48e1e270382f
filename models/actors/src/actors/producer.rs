//! A producer: it runs its job once for each callback.

use corogate_seq::lang::{Call, HandleRef, ProducerCall, Reply, Word};

use super::Context;
use crate::faults::Flaw;
use crate::message::{Message, PIN, REQUEST, UNPIN, Who};
use crate::plan::Job;

/// It does not know its own number, which is what makes two with the same job interchangeable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Producer {
    job: Job,
    in_callback: bool,
    admitted: bool,
}

impl Producer {
    pub(super) fn new(job: Job) -> Self {
        Self { job, in_callback: false, admitted: false }
    }

    pub(super) fn takes(&self, message: Message) -> bool {
        message != Message::Callback || !self.in_callback
    }

    pub(super) fn receive(&mut self, message: Message, context: &mut Context<'_>) {
        let posts_last = context.has(Flaw::RequestBeforePost);
        match message {
            Message::Callback => {
                self.in_callback = true;
                match self.post().filter(|_| !posts_last) {
                    Some(post) => context.call(post),
                    None if self.job == Job::PinnedRequest => context.call(PIN),
                    None => context.send(Who::Core, Message::BeginRequest),
                }
            }
            Message::Answer(PIN, reply) => {
                self.admitted = reply != Reply::REFUSED;
                context.call(REQUEST);
            }
            Message::Answer(REQUEST, Reply::Word(Word::IdleWake)) => {
                context.send(Who::Platform, Message::Ring);
            }
            Message::Answer(REQUEST, Reply::Word(Word::Coalesced))
                if self.admitted && context.has(Flaw::DoubleDoorbell) =>
            {
                context.send(Who::Platform, Message::Ring);
            }
            Message::Answer(REQUEST, _) | Message::Rung if self.admitted => context.call(UNPIN),
            Message::Answer(REQUEST | UNPIN, _) | Message::Rung => {
                self.admitted = false;
                match self.post().filter(|_| posts_last) {
                    Some(post) => context.call(post),
                    None => self.finish(context),
                }
            }
            Message::Answer(_, Reply::Word(Word::Posted)) if !posts_last => {
                context.send(Who::Core, Message::BeginRequest);
            }
            Message::Answer(..) => self.finish(context),
            _ => unreachable!("a producer got `{message}`"),
        }
    }

    fn post(&self) -> Option<Call> {
        let Job::Notify(wait, value) = self.job else { return None };
        Some(Call::Producer(ProducerCall::Post(HandleRef::Named(wait), value.into())))
    }

    fn finish(&mut self, context: &mut Context<'_>) {
        self.in_callback = false;
        context.send(Who::Platform, Message::Returned);
    }
}
