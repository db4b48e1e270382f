//! A producer: it runs its job once for each callback.

use corogate_seq::lang::{Call, HandleRef, ProducerCall, Reply, Word};

use super::Context;
use crate::faults::Flaw;
use crate::message::{Message, PIN, REQUEST, UNPIN, Who};
use crate::plan::Job;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Producer {
    number: u32,
    in_callback: bool,
    admitted: bool,
}

impl Producer {
    pub(super) fn new(number: u32) -> Self {
        Self { number, in_callback: false, admitted: false }
    }

    pub(super) fn takes(&self, message: Message) -> bool {
        message != Message::Callback || !self.in_callback
    }

    pub(super) fn receive(&mut self, message: Message, context: &mut Context<'_>) {
        let posts_last = context.has(Flaw::RequestBeforePost);
        match message {
            Message::Callback => {
                self.in_callback = true;
                match self.post(context).filter(|_| !posts_last) {
                    Some(post) => context.call(post),
                    None if matches!(self.job(context), Job::PinnedRequest) => context.call(PIN),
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
                match self.post(context).filter(|_| posts_last) {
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

    fn job(&self, context: &Context<'_>) -> Job {
        context.plan.jobs[self.number as usize - 1]
    }

    fn post(&self, context: &Context<'_>) -> Option<Call> {
        let Job::Notify(wait) = self.job(context) else { return None };
        Some(Call::Producer(ProducerCall::Post(HandleRef::Named(wait), self.number.into())))
    }

    fn finish(&mut self, context: &mut Context<'_>) {
        self.in_callback = false;
        context.send(Who::Platform, Message::Returned);
    }
}
