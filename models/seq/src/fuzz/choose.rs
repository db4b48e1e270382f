//! Turns input bytes into settings and arguments.

use corogate_spec::{Handle, Spec};

use super::choices::Choices;
use crate::lang::vocabulary::{VERBS, Verb};
use crate::lang::{
    ActionRef, Call, HandleRef, How, Kind, Name, PlainOp, ProducerCall, Settings, WordBits,
};
use crate::play::SpecSide;

impl Choices<'_> {
    /// Small tables and short generations, so that slots fill up, are reused and wear out.
    pub(super) fn settings(&mut self) -> Settings {
        Settings {
            executors: self.pick(&[2, 1, 3, 4]),
            waits: self.pick(&[2, 1, 3, 4, 6, 2, 3, 0]),
            tasks: self.pick(&[3, 2, 1, 4, 6]),
            awaits: self.pick(&[3, 2, 1, 0, 6]),
            word_bits: self.pick(&[WordBits::W64, WordBits::W32]),
            generation_bits: self.pick(&[44, 44, 44, 33, 4, 3, 2, 1]),
        }
    }

    pub(super) fn value(&mut self) -> u64 {
        match self.below(4) {
            0 => 0,
            1 => self.below(10).into(),
            2 => self.pick(&[u64::MAX, 1 << 32, 1 << 63, u32::MAX.into()]),
            _ => self.any_number(),
        }
    }
}

/// Chooses arguments with the state of the spec in view.
pub(super) struct Chooser<'d, 'a> {
    pub choices: &'d mut Choices<'a>,
    pub side: &'d SpecSide,
}

impl<'d> Chooser<'d, '_> {
    pub fn spec(&self) -> &'d Spec {
        self.side.spec()
    }

    /// Any name that exists, but mostly a recent one.
    pub fn name(&mut self, kind: Kind) -> Option<Name> {
        let count = self.side.names().count(kind);
        let span = if self.choices.one_in(4) { count } else { count.min(3) };
        (count > 0).then(|| kind.name(count - self.choices.below(span)))
    }

    /// A name whose handle passes the test.
    pub fn live(
        &mut self,
        kind: Kind,
        test: impl Fn(Handle) -> bool,
    ) -> Option<(HandleRef, Handle)> {
        let count = self.side.names().count(kind);
        let start = self.choices.below(count.max(1));
        let names = (0..count).map(|step| HandleRef::Named(kind.name((start + step) % count + 1)));
        let handles = names.filter_map(|name| Some((name, self.side.handle(name).ok()?)));
        handles.into_iter().find(|(_, handle)| test(*handle))
    }

    /// A handle that may be live, retired, stale or made up.
    pub fn handle(&mut self, kind: Kind) -> HandleRef {
        let name = if self.choices.one_in(8) { None } else { self.name(kind) };
        name.map(HandleRef::Named).unwrap_or_else(|| {
            let slot = self.choices.pick(&[1, 2, 0, 3, 4, 7, 1 << 20, 1 << 20 | 1, u32::MAX]);
            let generation =
                self.choices.pick(&[1, 2, 0, 3, 4, 17, 1 << 18 | 1, 1 << 31 | 1, u32::MAX]);
            HandleRef::MadeUp(slot, generation)
        })
    }

    pub fn earlier_frame(&mut self) -> Option<Name> {
        let frame = if self.choices.one_in(2) { self.name(Kind::Frame) } else { None };
        frame.filter(|frame| !self.side.is_in_use(*frame))
    }

    /// An action that was handed out at some time.
    fn action(&mut self) -> Option<ActionRef> {
        let frame = self.name(Kind::Frame)?;
        let handed_out = self.side.names().action_count(frame);
        let nth =
            (handed_out > 0 && self.choices.one_in(2)).then(|| 1 + self.choices.below(handed_out));
        Some(ActionRef { frame, nth })
    }

    pub fn how(&mut self) -> How {
        match self.choices.below(6) {
            0 => How::Return,
            1 => How::Yield,
            2 => How::Await(self.earlier_frame()),
            3 => How::Park(self.handle(Kind::Wait)),
            4 => How::Suspend,
            _ => How::Panic(self.choices.value()),
        }
    }

    /// Any of the first `verbs` calls, whether or not it is its turn.
    pub fn any_call(&mut self, verbs: usize) -> Call {
        let verb = self.choices.pick(&VERBS[..verbs]).1;
        self.call(verb).unwrap_or(Call::Plain(PlainOp::CanRelease))
    }

    /// Gives nothing if the call needs a task or a frame and there is none yet.
    pub fn call(&mut self, verb: Verb) -> Option<Call> {
        use Kind::{Executor, Task, Wait, Waker};
        let producer = match verb {
            Verb::Plain(op) => return Some(Call::Plain(op)),
            Verb::Gate(op) => return Some(Call::Gate(op, self.handle(Executor))),
            Verb::Wait(op) => return Some(Call::Wait(op, self.handle(Wait))),
            Verb::Spawn => return Some(Call::Spawn(self.earlier_frame())),
            Verb::Waker => return self.name(Task).map(Call::Waker),
            Verb::WakeTask => return self.name(Task).map(Call::WakeTask),
            Verb::Cancel => return self.name(Task).map(Call::Cancel),
            Verb::Timer => return self.name(Task).map(Call::Timer),
            Verb::Checked => return Some(Call::Checked(self.action()?, self.choices.one_in(2))),
            Verb::Resumed => return Some(Call::Resumed(self.action()?, self.how())),
            Verb::Destroyed => return self.action().map(Call::Destroyed),
            Verb::Request => ProducerCall::Request(self.handle(Executor)),
            Verb::Stop => ProducerCall::Stop(self.handle(Executor)),
            Verb::Pin => ProducerCall::Pin(self.handle(Executor)),
            Verb::Unpin => ProducerCall::Unpin(self.handle(Executor)),
            Verb::Observe => ProducerCall::Observe(self.handle(Executor)),
            Verb::Post => ProducerCall::Post(self.handle(Wait), self.choices.value()),
            Verb::Notify => {
                ProducerCall::Notify(self.handle(Wait), self.handle(Executor), self.choices.value())
            }
            Verb::PostWake => ProducerCall::PostWake(self.handle(Waker)),
            Verb::NotifyWake => ProducerCall::NotifyWake(self.handle(Waker), self.handle(Executor)),
        };
        Some(Call::Producer(producer))
    }
}
