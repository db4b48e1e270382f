//! The platform: the backend's doorbell and join, the callbacks, and the host of the frames.

use super::Context;
use crate::faults::Flaw;
use crate::message::{Message, Who};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Platform {
    /// Callbacks that were sent and have not returned.
    callbacks: usize,
    owner_blocked: bool,
    /// The doorbell retains a ring.
    rung: bool,
    may_wake_spuriously: bool,
    join_asked: bool,
    may_repeat_joined: bool,
}

impl Platform {
    pub(super) fn start(context: &mut Context<'_>) -> Self {
        let plan = context.plan;
        for number in plan.producers() {
            let twice = plan.repeats_callback && number == 1;
            context.send_perhaps_twice(Who::Producer(number), Message::Callback, twice);
        }
        Self {
            callbacks: plan.jobs.len() + usize::from(plan.repeats_callback),
            may_wake_spuriously: plan.spurious_wake,
            may_repeat_joined: plan.repeats_joined,
            ..Self::default()
        }
    }

    pub(super) fn receive(&mut self, from: Who, message: Message, context: &mut Context<'_>) {
        match message {
            Message::Ring => {
                self.rung = self.owner_blocked || !context.has(Flaw::DoorbellNotRetained);
                context.send(from, Message::Rung);
            }
            Message::Block => {
                self.owner_blocked = true;
                context.allow_spurious_wake(self.may_wake_spuriously);
            }
            Message::Returned => self.callbacks -= 1,
            Message::Join => self.join_asked = true,
            // A callback that is already on its way still arrives.
            Message::Unregister(wait) => context.send(from, Message::Unregistered(wait)),
            Message::Destroy(frame) => {
                let twice = context.plan.repeats_destroyed;
                context.send_perhaps_twice(from, Message::Destroyed(frame), twice);
            }
            Message::ReleaseDoorbell | Message::Ended(..) => {}
            _ => unreachable!("the platform got `{message}`"),
        }
        if self.owner_blocked && std::mem::take(&mut self.rung) {
            self.unblock(context);
        }
        if self.join_asked && self.is_joined(context) {
            self.join_asked = false;
            let twice = std::mem::take(&mut self.may_repeat_joined);
            context.send_perhaps_twice(Who::Owner, Message::Joined, twice);
        }
    }

    pub(super) fn wake_spuriously(&mut self, context: &mut Context<'_>) {
        self.may_wake_spuriously = false;
        self.unblock(context);
    }

    fn unblock(&mut self, context: &mut Context<'_>) {
        self.owner_blocked = false;
        context.allow_spurious_wake(false);
        context.send(Who::Owner, Message::Doorbell);
    }

    /// Storage that outlives every caller needs no join from the platform.
    fn is_joined(&self, context: &Context<'_>) -> bool {
        !context.plan.frees_storage || self.callbacks == 0 || context.has(Flaw::JoinSkipsUnadmitted)
    }
}
