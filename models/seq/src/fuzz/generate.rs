//! The generators. Uniform calls almost never get as far as a close, so most calls here are ones
//! that the spec's state says can move things on. The rest are out of turn on purpose.

use corogate_spec::{ActionKind, Life, Phase, Progress};

use super::choices::Choices;
use super::choose::Chooser;
use crate::lang::vocabulary::{GATE_VERBS, VERBS, Verb};
use crate::lang::{
    ActionRef, Call, GateOp, HandleRef, How, Kind, PlainOp, ProducerCall, Settings, WaitOp,
};
use crate::play::SpecSide;

/// Enough pins to pass the limit of a 32-bit word.
const PIN_BURST: u32 = corogate_spec::Config::MAX_PINS_32 + 1;
/// One walk never makes more calls than this.
const MAX_CALLS: u32 = 4096;

/// A family of call sequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    /// Several executors' gates, with no driver.
    Gate,
    /// Every call of the language.
    Executor,
    /// Up to 1,025 tasks, posts, wakes, pins or gates at once.
    Crowd,
    /// A crowd of exactly this size.
    CrowdOf(u32),
}

impl Generator {
    /// Those that have a libFuzzer target.
    pub const ALL: [Self; 3] = [Self::Executor, Self::Gate, Self::Crowd];
}

/// The calls that one input stands for.
pub(super) enum Calls<'a> {
    Walk(Walk<'a>),
    Crowd(std::vec::IntoIter<Call>),
}

impl<'a> Calls<'a> {
    pub fn new(generator: Generator, input: &'a [u8]) -> (Settings, Self) {
        let size = match generator {
            Generator::Crowd => None,
            Generator::CrowdOf(size) => Some(size),
            Generator::Gate | Generator::Executor => {
                let (settings, walk) = Walk::new(generator == Generator::Gate, input);
                return (settings, Self::Walk(walk));
            }
        };
        let (settings, calls) = super::crowd::calls(size, input);
        (settings, Self::Crowd(calls.into_iter()))
    }

    pub fn next(&mut self, side: &SpecSide) -> Option<Call> {
        match self {
            Self::Walk(walk) => walk.next(side),
            Self::Crowd(calls) => calls.next(),
        }
    }
}

/// Calls that are chosen one at a time.
pub(super) struct Walk<'a> {
    gates_only: bool,
    choices: Choices<'a>,
    /// How often, in sixteen, a call is out of turn. Calm runs go deep; wild ones go wide.
    wildness: u32,
    burst: Option<(Call, u32)>,
    last: Option<Call>,
    made: u32,
}

impl<'a> Walk<'a> {
    fn new(gates_only: bool, input: &'a [u8]) -> (Settings, Self) {
        let mut choices = Choices::new(input);
        let (settings, wildness) = (choices.settings(), choices.pick(&[2, 1, 4, 8]));
        (settings, Self { gates_only, choices, wildness, burst: None, last: None, made: 0 })
    }

    fn next(&mut self, side: &SpecSide) -> Option<Call> {
        self.made += 1;
        if self.choices.is_empty() || self.made > MAX_CALLS {
            return None;
        }
        if let Some((call, left @ 1..)) = &mut self.burst {
            *left -= 1;
            return Some(*call);
        }
        let wild = self.choices.below(16) >= 16 - self.wildness;
        let mut chooser = Chooser { choices: &mut self.choices, side };
        let (in_turn, verbs) = if self.gates_only {
            ((!wild).then(|| chooser.gate_step()), GATE_VERBS)
        } else {
            (
                (!wild).then(|| chooser.follow_up(self.last).or_else(|| chooser.executor_step())),
                VERBS.len(),
            )
        };
        let call = in_turn.flatten().unwrap_or_else(|| chooser.any_call(verbs));
        let pins = self.gates_only && matches!(call, Call::Producer(ProducerCall::Pin(_)));
        if pins && self.burst.is_none() && self.choices.one_in(256) {
            self.burst = Some((call, PIN_BURST));
        }
        self.last = Some(call);
        self.last
    }
}

impl Chooser<'_, '_> {
    /// The next step in the life of some gate.
    fn gate_step(&mut self) -> Option<Call> {
        use GateOp::{Acknowledge, ArmIdle, CommitSleep, LeaveIdle, Quiesce, Retire, Seal};
        let spec = self.spec();
        let live = self.live(Kind::Executor, |handle| spec.gate(handle).is_some());
        let Some((name, handle)) = live.filter(|_| !self.choices.one_in(16)) else {
            return Some(Call::Plain(PlainOp::Register));
        };
        let gate = spec.gate(handle)?;
        let op = match (self.choices.below(8), gate.life) {
            (7, _) => return Some(Call::Producer(ProducerCall::Pin(name))),
            (5 | 6, _) => return Some(Call::Producer(ProducerCall::Request(name))),
            (3 | 4, _) if gate.pins > 0 => return Some(Call::Producer(ProducerCall::Unpin(name))),
            (_, Life::Active) if gate.idle_armed => self.choices.pick(&[LeaveIdle, CommitSleep]),
            (_, Life::Active) if gate.requested => Acknowledge,
            (_, Life::Active) => self.choices.pick(&[Seal, ArmIdle]),
            (_, Life::Closing) => Quiesce,
            (_, Life::Quiesced) => Retire,
        };
        Some(Call::Gate(op, name))
    }

    /// Leads to a wake that is still under way when its task ends and the next takes the slot.
    fn follow_up(&mut self, last: Option<Call>) -> Option<Call> {
        let newest = |kind: Kind| Some(self.side.names().count(kind)).filter(|count| *count > 0);
        let call = match last? {
            Call::Spawn(_) => Call::Waker(Kind::Task.name(newest(Kind::Task)?)),
            Call::Checked(_, true) => {
                let waker = Kind::Waker.name(newest(Kind::Waker)?);
                Call::Producer(ProducerCall::PostWake(HandleRef::Named(waker)))
            }
            Call::Destroyed(_) => Call::Spawn(None),
            _ => return None,
        };
        self.choices.one_in(3).then_some(call)
    }

    fn executor_step(&mut self) -> Option<Call> {
        use Verb::{Notify, NotifyWake, Observe, Pin, Post, PostWake, Request, WakeTask, Waker};
        let aside = match self.choices.below(16) {
            0..=9 => None,
            10..=12 => self.wait_step(),
            13 | 14 => {
                let verb = self.choices.pick(&[Notify, Post, NotifyWake, PostWake, Waker, Request]);
                self.call(verb)
            }
            _ if self.choices.one_in(3) => {
                let verb =
                    self.choices.pick(&[Verb::Cancel, Verb::Timer, Verb::Plain(PlainOp::Elapse)]);
                self.call(verb)
            }
            _ => {
                let verb = self.choices.pick(&[Waker, WakeTask, Observe, Pin, Verb::Spawn]);
                self.call(verb)
            }
        };
        aside.or_else(|| self.driver_step())
    }

    /// The next step in the life of some wait.
    fn wait_step(&mut self) -> Option<Call> {
        let spec = self.spec();
        let live = self.live(Kind::Wait, |handle| spec.wait(handle).is_some());
        let Some((name, handle)) = live.filter(|_| !self.choices.one_in(8)) else {
            return self.choices.one_in(2).then_some(Call::Plain(PlainOp::WaitOpen));
        };
        let wait = spec.wait(handle)?;
        let op = match wait.life {
            _ if self.choices.one_in(8) => {
                self.choices.pick(&[WaitOp::Outcome, WaitOp::Take, WaitOp::Abandon])
            }
            Life::Active if wait.progress == Progress::Unposted && self.choices.one_in(2) => {
                return Some(Call::Producer(ProducerCall::Post(name, self.choices.value())));
            }
            Life::Active => WaitOp::Close,
            Life::Closing => WaitOp::Quiesce,
            Life::Quiesced if wait.consumed => WaitOp::Retire,
            Life::Quiesced => WaitOp::Take,
        };
        Some(Call::Wait(op, name))
    }

    /// What an adapter might do next.
    fn driver_step(&mut self) -> Option<Call> {
        use PlainOp::*;
        let spec = self.spec();
        if let Some(action) = spec.action() {
            return self.answer(action.kind, self.side.names().frame_at(action.frame));
        }
        let (no_task, none_ready) = (spec.tasks().len() == 0, spec.ready().len() == 0);
        let op = match spec.phase() {
            Phase::Closed if !self.choices.one_in(4) => BeginShutdown,
            Phase::Unbound | Phase::Closed => return self.bind(),
            Phase::Awake if self.choices.one_in(16) => {
                self.choices.pick(&[Poll, BeginClose, BeginTeardown])
            }
            Phase::Awake if spec.is_stopping() && self.choices.one_in(2) => BeginTeardown,
            Phase::Awake if no_task && spec.keeps_alive() && self.choices.one_in(2) => {
                self.choices.pick(&[PrepareSleep, EndKeepAlive])
            }
            Phase::Awake if no_task || self.choices.one_in(8) => return self.call(Verb::Spawn),
            Phase::Awake if none_ready => {
                self.choices.pick(&[PrepareSleep, Next, PrepareSleep, BeginTeardown])
            }
            Phase::Awake => Next,
            Phase::Asleep if self.choices.one_in(2) => {
                let verb =
                    self.choices.pick(&[Verb::Notify, Verb::NotifyWake, Verb::Notify, Verb::Stop]);
                return self.call(verb);
            }
            Phase::Asleep => Wake,
            Phase::Terminal(..) => return self.confirm(ConfirmTerminal),
            Phase::Closing => return self.confirm(ConfirmClose),
            Phase::ShuttingDown if no_task => self.choices.pick(&[FinishShutdown, NextCancel]),
            Phase::ShuttingDown => NextCancel,
        };
        Some(Call::Plain(op))
    }

    fn bind(&mut self) -> Option<Call> {
        let spec = self.spec();
        match self
            .live(Kind::Executor, |handle| spec.gate(handle).is_some_and(|gate| gate.is_quiet()))
        {
            Some((name, _)) => Some(Call::Gate(GateOp::Bind, name)),
            None => self.gate_step(),
        }
    }

    fn confirm(&mut self, op: PlainOp) -> Option<Call> {
        let spec = self.spec();
        let (name, handle) = self.live(Kind::Executor, |handle| spec.bound() == Some(handle))?;
        let leave = spec.gate(handle)?.pins > 0 && !self.choices.one_in(4);
        Some(if leave { Call::Producer(ProducerCall::Unpin(name)) } else { Call::Plain(op) })
    }

    fn answer(&mut self, kind: ActionKind, frame: crate::lang::Name) -> Option<Call> {
        let (spec, action) = (self.spec(), ActionRef { frame, nth: None });
        Some(match kind {
            ActionKind::CheckResume => Call::Checked(action, false),
            ActionKind::CheckDestroy => Call::Checked(action, true),
            ActionKind::Resume if self.choices.one_in(5) => {
                let free =
                    |handle| spec.wait(handle).is_some_and(|w| w.parked.is_none() && !w.consumed);
                match self.live(Kind::Wait, free) {
                    Some((wait, _)) => Call::Resumed(action, How::Park(wait)),
                    None => Call::Plain(PlainOp::WaitOpen),
                }
            }
            ActionKind::Resume => Call::Resumed(action, self.how()),
            _ => Call::Destroyed(action),
        })
    }
}
