//! The core: the reference spec, which takes one call at a time.

use corogate_seq::lang::{Call, HandleRef, Kind, ProducerCall, Reply, Word};
use corogate_seq::play::SpecSide;
use corogate_spec::Phase;

use super::Context;
use crate::faults::Flaw;
use crate::message::{GATE, Message, PIN, REQUEST, Who};

const KNOWN: &str = "the actors use only names that exist";

pub(super) fn start(context: &Context<'_>) -> SpecSide {
    let mut side = SpecSide::new(&context.plan.settings());
    for call in context.plan.setup() {
        assert_ne!(side.call(&call).expect(KNOWN), Reply::REFUSED, "{call}");
    }
    side
}

pub(super) fn receive(side: &mut SpecSide, from: Who, message: Message, context: &mut Context<'_>) {
    let call = match message {
        Message::Call(call) => call,
        Message::BeginRequest if side.spec().needs_admission(side.handle(GATE).expect(KNOWN)) => {
            PIN
        }
        Message::BeginRequest => REQUEST,
        Message::Free => return,
        _ => unreachable!("the core got `{message}`"),
    };
    let made = match call {
        Call::Producer(ProducerCall::Post(wait, value))
            if context.has(Flaw::GenerationUnchecked) =>
        {
            Call::Producer(ProducerCall::Post(newest_in_slot(side, wait), value))
        }
        _ => call,
    };
    let is_closing = matches!(side.spec().phase(), Phase::Terminal(..));
    let reply = match call {
        Call::Destroyed(_) if is_closing && context.has(Flaw::StaleDestroyAccepted) => {
            Word::TerminalClose.into()
        }
        _ => side.call(&made).expect(KNOWN),
    };
    context.send(from, Message::Answer(call, reply));
}

fn newest_in_slot(side: &SpecSide, wait: HandleRef) -> HandleRef {
    let slot = |wait| side.handle(wait).expect(KNOWN).slot;
    let names = (1..=side.names().count(Kind::Wait)).map(|number| Kind::Wait.name(number));
    names.map(HandleRef::Named).rfind(|other| slot(*other) == slot(wait)).unwrap_or(wait)
}
