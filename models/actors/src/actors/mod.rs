//! The actors. The owner, the platform and the producers know only what to do next; every rule of
//! the protocol is in the reference spec, which the core actor holds.

mod core;
mod owner;
mod platform;
mod producer;

use std::borrow::Cow;
use std::sync::Arc;

use corogate_seq::lang::Call;
use corogate_seq::play::SpecSide;
use stateright::actor::{Actor, Id, Out, model_timeout};

use crate::faults::Flaw;
use crate::message::{Message, Who};
use crate::plan::Plan;
use owner::Owner;
use platform::Platform;
pub(crate) use producer::Producer;

/// The part of an actor that never changes.
#[derive(Clone, Debug)]
pub(crate) struct Role {
    pub who: Who,
    pub plan: Arc<Plan>,
    pub flaw: Option<Flaw>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RoleState {
    Core(Box<SpecSide>),
    Owner(Owner),
    Platform(Platform),
    Producer(Producer),
}

/// The platform's only timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SpuriousWake;

/// What an actor has at hand during one step.
struct Context<'a> {
    plan: &'a Plan,
    flaw: Option<Flaw>,
    out: &'a mut Out<Role>,
}

impl Context<'_> {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    fn send(&mut self, to: Who, message: Message) {
        self.out.send(to.into(), message);
    }

    /// The copies are delivered independently, so the second may be as late as it likes.
    fn send_perhaps_twice(&mut self, to: Who, message: Message, twice: bool) {
        (0..=u8::from(twice)).for_each(|_| self.send(to, message));
    }

    fn call(&mut self, call: Call) {
        self.send(Who::Core, Message::Call(call));
    }

    fn allow_spurious_wake(&mut self, allowed: bool) {
        if allowed {
            self.out.set_timer(SpuriousWake, model_timeout());
        } else {
            self.out.cancel_timer(SpuriousWake);
        }
    }
}

impl Role {
    fn context<'a>(&'a self, out: &'a mut Out<Self>) -> Context<'a> {
        Context { plan: &self.plan, flaw: self.flaw, out }
    }
}

impl RoleState {
    /// A message that its receiver does not take yet stays in the network.
    pub fn takes(&self, message: Message) -> bool {
        match self {
            Self::Core(_) | Self::Platform(_) => true,
            Self::Owner(owner) => owner.takes(message),
            Self::Producer(producer) => producer.takes(message),
        }
    }
}

impl Actor for Role {
    type Msg = Message;
    type Timer = SpuriousWake;
    type State = RoleState;
    type Storage = ();
    type Random = ();

    fn on_start(&self, _: Id, _: &Option<()>, out: &mut Out<Self>) -> RoleState {
        let context = &mut self.context(out);
        match self.who {
            Who::Core => RoleState::Core(Box::new(core::start(context))),
            Who::Owner => RoleState::Owner(Owner::start(context)),
            Who::Platform => RoleState::Platform(Platform::start(context)),
            Who::Producer(number) => {
                RoleState::Producer(Producer::new(self.plan.jobs[number as usize - 1]))
            }
        }
    }

    fn on_msg(
        &self,
        _: Id,
        state: &mut Cow<RoleState>,
        from: Id,
        message: Message,
        out: &mut Out<Self>,
    ) {
        if !state.takes(message) {
            return;
        }
        let context = &mut self.context(out);
        match state.to_mut() {
            RoleState::Core(side) => core::receive(side, from.into(), message, context),
            RoleState::Owner(owner) => owner.receive(message, context),
            RoleState::Platform(platform) => platform.receive(from.into(), message, context),
            RoleState::Producer(producer) => producer.receive(message, context),
        }
    }

    fn on_timeout(&self, _: Id, state: &mut Cow<RoleState>, _: &SpuriousWake, out: &mut Out<Self>) {
        if let RoleState::Platform(platform) = state.to_mut() {
            platform.wake_spuriously(&mut self.context(out));
        }
    }

    fn name(&self) -> String {
        self.who.to_string()
    }
}
