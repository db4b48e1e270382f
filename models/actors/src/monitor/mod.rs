//! The property checks. The monitor listens to the messages and sees nothing else: no actor's
//! state, no part of the spec, and no fault.

mod answers;
mod names;
#[cfg(test)]
mod tests;

use corogate_seq::lang::{Name, Reply, Word};

use crate::message::{Message, Who};
use crate::plan::{MAX_PRODUCERS, Plan};
use crate::set::Set;
pub(crate) use names::{Outcome, Property};

/// A broken property, and one sentence about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Breach(pub Property, pub String);

type Checked = Result<(), Breach>;

fn require(holds: bool, property: Property, otherwise: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(Breach(property, otherwise())) }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Phase {
    #[default]
    Awake,
    /// Idle is armed.
    Asleep,
    Sealed,
    Confirmed,
    /// The owner has nothing left to do.
    Finished,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Monitor {
    breach: Option<Breach>,
    /// The outcomes of the latest step. Keeping older ones would multiply the states.
    pub outcomes: Set,
    phase: Phase,
    blocked: bool,
    idle_wake_heard: bool,
    doorbell_released: bool,
    storage_freed: bool,
    callbacks: u8,

    // Producers. A new set of them belongs in `sets_of_producers` too.
    inside: Set,
    may_ring: Set,
    /// Their post won, and their callback has not returned.
    notifying: Set,
    /// Their post won after the latest poll.
    unpolled: Set,

    // Waits.
    unended: Set,
    retired: Set,
    /// By wait, the value of the post that won, or 0.
    winners: [u8; MAX_PRODUCERS + 1],

    // Frames.
    live: Set,
    /// The platform was told to destroy them.
    destroyed: Set,
    /// The frame whose destroy the core has yet to hear of.
    unreported: Option<Name>,
}

impl Monitor {
    pub fn new(plan: &Plan) -> Self {
        Self { unended: (1..=plan.waits).collect(), ..Self::default() }
    }

    /// The first property that broke. `quiet` says that no message is on its way.
    pub fn breach(&self, quiet: bool) -> Option<Breach> {
        let lost = |message| Some(Breach(Property::NoLostWake, message));
        let notified = Set(self.unpolled.0 & !self.notifying.0).first();
        match notified {
            _ if self.breach.is_some() => self.breach.clone(),
            // A producer that is inside may still ring.
            Some(number) if self.blocked && self.inside.first().is_none() => lost(format!(
                "the owner is blocked, but the notify of producer {number} has finished"
            )),
            _ if quiet && !self.is_finished() => lost("the owner waits for ever".to_owned()),
            _ => None,
        }
    }

    /// Everything that the monitor knows of single producers.
    pub fn sets_of_producers(&mut self) -> [&mut Set; 4] {
        [&mut self.inside, &mut self.may_ring, &mut self.notifying, &mut self.unpolled]
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked
    }

    pub fn is_finished(&self) -> bool {
        self.phase == Phase::Finished
    }

    pub fn after_send(&self, from: Who, to: Who, message: Message) -> Self {
        self.after(|next| next.sent(from, to, message))
    }

    pub fn after_delivery(&self, from: Who, message: Message) -> Self {
        self.after(|next| next.delivered(from, message))
    }

    fn after(&self, event: impl FnOnce(&mut Self) -> Checked) -> Self {
        let mut next = self.clone();
        if next.breach.is_none() {
            next.breach = event(&mut next).err();
        }
        next
    }

    fn reach(&mut self, outcome: Outcome) {
        self.outcomes.insert(outcome as u32);
    }

    fn sent(&mut self, from: Who, to: Who, message: Message) -> Checked {
        match (from, message) {
            (_, Message::Answer(call, reply)) => return self.answered(to, call, reply),
            (_, Message::Destroy(frame)) => return self.destroy(frame),
            (_, Message::Ended(wait, outcome)) => return self.ended(wait, outcome),
            (Who::Producer(number), Message::Ring) => {
                return require(self.may_ring.remove(number), Property::OneDoorbell, || {
                    format!("{from} rings, but the idle-wake of this arming was not its own")
                });
            }
            (Who::Producer(number), Message::Returned) => {
                self.notifying.remove(number);
                self.callbacks -= 1;
            }
            (_, Message::Callback) => self.callbacks += 1,
            (_, Message::Doorbell) => self.blocked = false,
            _ => {}
        }
        Ok(())
    }

    fn delivered(&mut self, from: Who, message: Message) -> Checked {
        if !message.is_prompt() {
            self.outcomes = Set::default();
        }
        match message {
            Message::Call(_) | Message::BeginRequest => {
                return require(!self.storage_freed, Property::NoTouchAfterRelease, || {
                    format!("{from} runs `{message}` on storage that is freed")
                });
            }
            Message::Ring => return self.ring(from),
            Message::Free => self.storage_freed = true,
            Message::ReleaseDoorbell => self.doorbell_released = true,
            Message::Block => self.blocked = true,
            Message::Join if self.callbacks > 0 => self.reach(Outcome::JoinFindsCallback),
            Message::Joined if self.phase >= Phase::Confirmed => {
                self.reach(Outcome::JoinAnsweredAfterConfirm);
            }
            _ => {}
        }
        Ok(())
    }

    fn ring(&mut self, from: Who) -> Checked {
        match self.phase {
            Phase::Asleep if self.blocked => self.reach(Outcome::RingEndsBlock),
            Phase::Asleep => self.reach(Outcome::RingBeforeBlock),
            Phase::Sealed => self.reach(Outcome::RingDuringJoin),
            _ => {}
        }
        require(!self.doorbell_released, Property::NoTouchAfterRelease, || {
            format!("{from} rings a doorbell that is freed")
        })
    }

    fn destroy(&mut self, frame: Name) -> Checked {
        require(self.destroyed.insert(frame.number), Property::DestroyOnce, || {
            format!("frame {frame} is destroyed twice")
        })?;
        require(self.live.last() == Some(frame.number), Property::DestroyOnce, || {
            format!("frame {frame} is destroyed, but it is not the deepest")
        })?;
        self.live.remove(frame.number);
        self.unreported = Some(frame);
        Ok(())
    }

    fn ended(&mut self, wait: Name, outcome: Reply) -> Checked {
        require(self.unended.remove(wait.number), Property::OneOutcome, || {
            format!("wait {wait} ends twice")
        })?;
        let (due, at_close) = match std::mem::take(&mut self.winners[wait.number as usize]) {
            0 => (Word::Cancelled.into(), Outcome::OpenWaitCancelled),
            value => (Reply::Completed(value.into()), Outcome::OpenWaitCompleted),
        };
        if self.phase == Phase::Confirmed {
            self.reach(at_close);
        }
        require(outcome == due, Property::OneOutcome, || {
            format!("wait {wait} ends as `{outcome}`, but its posts make it `{due}`")
        })
    }
}
