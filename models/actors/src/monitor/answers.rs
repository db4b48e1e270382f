//! What the core's answers must satisfy.

use corogate_seq::lang::{Call, HandleRef, Kind, Name, PlainOp, ProducerCall, Reply, WaitOp, Word};

use super::{Checked, Monitor, Outcome, Phase, Property, require};
use crate::message::{PIN, REQUEST, UNPIN, Who};
use crate::set::Set;

impl Monitor {
    pub(super) fn answered(&mut self, caller: Who, call: Call, reply: Reply) -> Checked {
        let Who::Producer(number) = caller else { return self.owner_heard(call, reply) };
        match call {
            REQUEST => return self.requested(number, reply),
            Call::Producer(ProducerCall::Post(HandleRef::Named(wait), value)) => {
                return self.posted(number, wait, value, reply);
            }
            PIN if reply == Reply::REFUSED => self.reach(Outcome::PinRefused),
            PIN => _ = self.inside.insert(number),
            UNPIN => _ = self.inside.remove(number),
            _ => {}
        }
        Ok(())
    }

    fn requested(&mut self, number: u32, reply: Reply) -> Checked {
        let told = || format!("producer {number} hears {reply}");
        let won = matches!(reply, Reply::Word(Word::Published | Word::IdleWake | Word::Coalesced));
        let (property, when) = match self.phase {
            Phase::Awake | Phase::Asleep => (Property::CloseIsExact, "before the seal"),
            Phase::Sealed => (Property::CloseIsExact, "after the seal"),
            _ => (Property::StaleIsHarmless, "with a retired handle"),
        };
        require(won == (self.phase < Phase::Sealed), property, || format!("{} {when}", told()))?;
        match reply.word() {
            Some(Word::IdleWake) => {
                let is_first = self.phase == Phase::Asleep && !self.idle_wake_heard;
                require(is_first, Property::OneDoorbell, || format!("{} out of turn", told()))?;
                self.idle_wake_heard = true;
                self.may_ring.insert(number);
            }
            Some(Word::Published) if self.unreported.is_some() && self.live.first().is_none() => {
                self.reach(Outcome::RequestBeforeLastDestroyed);
            }
            Some(Word::Coalesced) => self.reach(Outcome::RequestCoalesced),
            Some(Word::Stale) => self.reach(Outcome::RequestStale),
            Some(Word::Closed) if self.phase == Phase::Sealed => {
                self.reach(Outcome::RequestClosedDuringJoin);
            }
            Some(Word::Closed) => self.reach(Outcome::RequestAfterConfirm),
            _ => {}
        }
        if !won && self.notifying.contains(number) {
            self.reach(Outcome::SealBetweenPostAndRequest);
        }
        Ok(())
    }

    fn posted(&mut self, number: u32, wait: Name, value: u64, reply: Reply) -> Checked {
        let missed = matches!(reply, Reply::Word(Word::Closed | Word::Stale));
        require(missed || !self.retired.contains(wait.number), Property::StaleIsHarmless, || {
            format!("producer {number} posts to {wait}, which is retired, and hears {reply}")
        })?;
        match reply.word() {
            Some(Word::Posted) => {
                let earlier =
                    std::mem::replace(&mut self.winners[wait.number as usize], value as u8);
                let is_first = earlier == 0 && self.unended.contains(wait.number);
                require(is_first, Property::OneOutcome, || {
                    format!("the post of producer {number} wins {wait}, which is already decided")
                })?;
                self.notifying.insert(number);
                self.unpolled.insert(number);
            }
            Some(Word::Duplicate) => self.reach(Outcome::PostDuplicate),
            Some(Word::Stale) => self.reach(Outcome::PostStale),
            _ => self.reach(Outcome::PostClosed),
        }
        Ok(())
    }

    fn owner_heard(&mut self, call: Call, reply: Reply) -> Checked {
        if reply == Reply::REFUSED {
            return self.refused(call);
        }
        if let Reply::About(_, frame @ Name { kind: Kind::Frame, .. }) = reply {
            self.handed_out(frame)?;
        }
        match (call, reply) {
            (Call::Destroyed(action), _) => self.accepted_destroyed(action.frame, reply)?,
            (Call::Plain(PlainOp::ConfirmTerminal), _) => self.confirmed()?,
            (Call::Plain(PlainOp::CanRelease), _) => self.finished(reply)?,
            (Call::Plain(PlainOp::Next | PlainOp::PrepareSleep | PlainOp::Wake), _) => {
                self.polled(reply);
            }
            (Call::Plain(PlainOp::WaitOpen), Reply::Name(wait)) => {
                self.unended.insert(wait.number);
            }
            (Call::Wait(WaitOp::Retire, HandleRef::Named(wait)), _) => {
                self.retired.insert(wait.number);
            }
            (_, Reply::Word(Word::CompletionPending)) => self.reach(Outcome::PostBeatsWaitClose),
            (_, Reply::Word(Word::CancelWon)) => self.reach(Outcome::CancelWins),
            _ => {}
        }
        Ok(())
    }

    fn polled(&mut self, reply: Reply) {
        self.phase = if reply == Word::Sleep.into() { Phase::Asleep } else { Phase::Awake };
        self.idle_wake_heard = false;
        self.unpolled = Set::default();
        if reply == Word::Awake.into() {
            self.reach(Outcome::PostKeepsOwnerAwake);
        }
    }

    fn handed_out(&mut self, frame: Name) -> Checked {
        require(self.phase < Phase::Sealed, Property::HandleFreeClose, || {
            format!("frame {frame} is handed out after terminal-close")
        })?;
        self.live.insert(frame.number);
        require(!self.destroyed.contains(frame.number), Property::DestroyOnce, || {
            format!("frame {frame} is handed out after it was destroyed")
        })
    }

    fn accepted_destroyed(&mut self, frame: Name, reply: Reply) -> Checked {
        require(self.unreported.take() == Some(frame), Property::DestroyOnce, || {
            format!("a repeat of `destroyed {frame}` is accepted")
        })?;
        if reply != Word::TerminalClose.into() {
            return Ok(());
        }
        (self.phase, self.unpolled) = (Phase::Sealed, Set::default());
        require(self.live.first().is_none(), Property::DestroyOnce, || {
            "terminal-close comes while a frame is left".to_owned()
        })
    }

    fn confirmed(&mut self) -> Checked {
        require(self.phase == Phase::Sealed, Property::DestroyOnce, || {
            "the last task ends without a terminal close of its own".to_owned()
        })?;
        self.phase = Phase::Confirmed;
        let inside = self.inside.first();
        require(inside.is_none(), Property::PinHoldsClose, || {
            format!("the gate is retired while producer {} is inside", inside.unwrap_or_default())
        })
    }

    fn finished(&mut self, can_release: Reply) -> Checked {
        self.phase = Phase::Finished;
        let unended = self.unended.first();
        require(unended.is_none(), Property::OneOutcome, || {
            format!("wait w{} never ends", unended.unwrap_or_default())
        })?;
        require(can_release == true.into(), Property::NoFalseRefusal, || {
            "the storage cannot be released after the close".to_owned()
        })
    }

    fn refused(&mut self, call: Call) -> Checked {
        match call {
            Call::Destroyed(action) if self.unreported != Some(action.frame) => match self.phase {
                Phase::Sealed => self.reach(Outcome::RepeatDuringJoin),
                Phase::Confirmed | Phase::Finished => self.reach(Outcome::RepeatAfterConfirm),
                // A later frame that is not the root has the address of the earlier one.
                _ if self.unreported.is_some_and(|later| later.number > action.frame.number) => {
                    self.reach(Outcome::RepeatDuringLaterDestroy);
                }
                _ => {}
            },
            Call::Plain(PlainOp::ConfirmTerminal) if self.phase >= Phase::Confirmed => {}
            Call::Plain(PlainOp::ConfirmTerminal) if self.inside.first().is_some() => {
                self.reach(Outcome::ConfirmFindsProducer);
            }
            Call::Producer(_) => {}
            _ => require(false, Property::NoFalseRefusal, || format!("`{call}` is refused"))?,
        }
        Ok(())
    }
}
