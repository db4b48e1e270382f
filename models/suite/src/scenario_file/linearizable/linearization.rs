//! One order of the calls so far, kept as the state that it leaves the spec in. Each open call is
//! split into the parts that are atomic.

use corogate_seq::lang::{Call, HandleRef, PlainOp, ProducerCall, Reply, WaitOp, Word};
use corogate_seq::play::SpecSide;
use corogate_spec::{DriverCall, Handle, Phase, Post, Request, Steps};

/// What the spec says of a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Answer {
    pub reply: Reply,
    /// The protocol leaves it free whether a retired gate's handle hears closed or stale.
    also: Option<Reply>,
}

impl Answer {
    pub fn admits(self, reply: Reply) -> bool {
        self.reply == reply || self.also == Some(reply)
    }
}

/// A request, alone or as the second half of a notify.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PendingRequest {
    gate: Handle,
    has_posted: bool,
    stops: bool,
}

/// What a thread's call does next.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Part {
    NoCall,
    Begin(Call),
    /// A post has won this wait. Then comes the request to this gate, if it is a notify.
    Publish(Handle, Option<Handle>),
    /// The same for a wake.
    PublishWake(Handle, Option<Handle>),
    Request(PendingRequest),
    /// A request that will ring: its admit, its effect and its leave.
    Admit(PendingRequest),
    Effect(PendingRequest),
    Leave(Handle, Answer),
    /// A call of the driver, with the steps that it has left.
    Drive(Call, Steps),
    End(Answer),
}

fn end(reply: impl Into<Reply>) -> Part {
    Part::End(Answer { reply: reply.into(), also: None })
}

/// What follows a post or a wake that has won: the request to `gate`, if it is a notify.
fn after_publishing(gate: Option<Handle>) -> Part {
    gate.map_or(end(Word::Posted), |gate| {
        Part::Request(PendingRequest { gate, has_posted: true, stops: false })
    })
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Linearization {
    side: SpecSide,
    /// By thread.
    parts: Vec<Part>,
}

impl Linearization {
    pub fn new(side: SpecSide, threads: usize) -> Self {
        Self { side, parts: vec![Part::NoCall; threads] }
    }

    pub fn begun(&self, thread: usize, call: Call) -> Self {
        let mut linearization = self.clone();
        linearization.parts[thread] = Part::Begin(call);
        linearization
    }

    pub fn ended(&self, thread: usize) -> Self {
        let mut linearization = self.clone();
        linearization.parts[thread] = Part::NoCall;
        linearization
    }

    pub fn result(&self, thread: usize) -> Option<Answer> {
        if let Part::End(answer) = self.parts[thread] { Some(answer) } else { None }
    }

    /// The linearizations in which one more part of one call has happened. A call that no other can
    /// interleave with runs to its end at once.
    pub fn successors(&self) -> Vec<Self> {
        let open: Vec<_> = (0..self.parts.len()).filter(|thread| self.is_open(*thread)).collect();
        let advanced = |&thread: &usize| {
            let mut next = self.clone();
            next.advance(thread);
            while open.len() == 1 && next.is_open(thread) {
                next.advance(thread);
            }
            next
        };
        open.iter().map(advanced).collect()
    }

    fn is_open(&self, thread: usize) -> bool {
        !matches!(self.parts[thread], Part::NoCall | Part::End(_))
    }

    fn advance(&mut self, thread: usize) {
        let part = std::mem::replace(&mut self.parts[thread], Part::NoCall);
        self.parts[thread] = self.perform(part);
    }

    fn perform(&mut self, part: Part) -> Part {
        let spec = self.side.spec_mut();
        match part {
            Part::Begin(call) => self.begin(call),
            Part::Publish(wait, gate) => {
                spec.publish(wait);
                after_publishing(gate)
            }
            Part::PublishWake(waker, gate) => {
                spec.publish_wake(waker);
                after_publishing(gate)
            }
            Part::Request(pending) if spec.needs_admission(pending.gate) => Part::Admit(pending),
            Part::Request(pending) => Part::End(self.request(pending)),
            Part::Admit(pending) => match spec.admit(pending.gate) {
                Ok(()) => Part::Effect(pending),
                Err(heard) => Part::End(self.answer(pending, heard)),
            },
            Part::Effect(pending) => Part::Leave(pending.gate, self.request(pending)),
            Part::Leave(gate, answer) => {
                spec.unpin(gate).expect("an admitted request holds a pin");
                Part::End(answer)
            }
            Part::Drive(call, mut steps) => {
                spec.step(&mut steps);
                self.continue_driving(call, steps)
            }
            Part::NoCall | Part::End(_) => part,
        }
    }

    fn begin(&mut self, call: Call) -> Part {
        match call {
            Call::Producer(request @ (ProducerCall::Request(gate) | ProducerCall::Stop(gate))) => {
                let (gate, stops) = (self.handle(gate), request == ProducerCall::Stop(gate));
                self.perform(Part::Request(PendingRequest { gate, has_posted: false, stops }))
            }
            Call::Producer(ProducerCall::Post(wait, value)) => self.claim(wait, value, None),
            Call::Producer(ProducerCall::Notify(wait, gate, value)) => {
                self.claim(wait, value, Some(self.handle(gate)))
            }
            Call::Producer(ProducerCall::PostWake(waker)) => self.claim_wake(waker, None),
            Call::Producer(ProducerCall::NotifyWake(waker, gate)) => {
                self.claim_wake(waker, Some(self.handle(gate)))
            }
            _ => match self.driver_call(call).map(|split| self.side.spec_mut().begin(split)) {
                Some(Ok(steps)) => self.continue_driving(call, steps),
                Some(Err(_)) => end(Reply::REFUSED),
                None => end(self.call(call)),
            },
        }
    }

    /// The spec's name for a call that has several steps.
    fn driver_call(&self, call: Call) -> Option<DriverCall> {
        match call {
            Call::Plain(PlainOp::Poll | PlainOp::Next) => Some(DriverCall::Poll),
            Call::Plain(PlainOp::PrepareSleep) => Some(DriverCall::PrepareSleep),
            Call::Plain(PlainOp::Wake) => Some(DriverCall::Wake),
            Call::Plain(PlainOp::BeginClose) => Some(DriverCall::BeginClose),
            Call::Plain(PlainOp::BeginTeardown) => Some(DriverCall::BeginTeardown),
            Call::Wait(WaitOp::Abandon, wait) => {
                self.side.handle(wait).ok().map(DriverCall::Abandon)
            }
            Call::Destroyed(_) if self.clone().call(call) == Word::TerminalClose.into() => {
                self.side.spec().action().map(DriverCall::Destroyed)
            }
            _ => None,
        }
    }

    fn continue_driving(&mut self, call: Call, steps: Steps) -> Part {
        let spec = self.side.spec_mut();
        match call {
            _ if !steps.is_done() => Part::Drive(call, steps),
            Call::Plain(PlainOp::Next) | Call::Wait(WaitOp::Abandon, _) => {
                spec.skip_next_poll();
                end(self.call(call))
            }
            Call::Plain(PlainOp::PrepareSleep) if spec.phase() == Phase::Asleep => end(Word::Sleep),
            Call::Plain(PlainOp::PrepareSleep) => end(Word::Awake),
            Call::Destroyed(_) => end(Word::TerminalClose),
            _ => end(Word::Ok),
        }
    }

    fn handle(&self, written: HandleRef) -> Handle {
        self.side.handle(written).expect("a producer's call is made only with names that exist")
    }

    fn call(&mut self, call: Call) -> Reply {
        self.side.call(&call).unwrap_or(Reply::REFUSED)
    }

    fn claim(&mut self, wait: HandleRef, value: u64, gate: Option<Handle>) -> Part {
        let wait = self.handle(wait);
        match self.side.spec_mut().claim(wait, value) {
            Post::Posted => Part::Publish(wait, gate),
            heard => end(Word::from(heard)),
        }
    }

    fn claim_wake(&mut self, waker: HandleRef, gate: Option<Handle>) -> Part {
        let waker = self.handle(waker);
        match self.side.spec_mut().claim_wake(waker) {
            Post::Posted => Part::PublishWake(waker, gate),
            heard => end(Word::from(heard)),
        }
    }

    fn request(&mut self, pending: PendingRequest) -> Answer {
        let spec = self.side.spec_mut();
        let heard =
            if pending.stops { spec.stop(pending.gate) } else { spec.request(pending.gate) };
        self.answer(pending, heard)
    }

    fn answer(
        &self,
        PendingRequest { gate, has_posted, .. }: PendingRequest,
        heard: Request,
    ) -> Answer {
        let reply = |heard: Request| match has_posted {
            true => Reply::Notified(heard.into()),
            false => Reply::Word(heard.into()),
        };
        let is_retired = heard == Request::Closed && self.side.spec().gate(gate).is_none();
        Answer { reply: reply(heard), also: is_retired.then(|| reply(Request::Stale)) }
    }
}
