//! One state that the spec may be in, with each open call split into the parts that are atomic.

use corogate_seq::lang::{Call, HandleRef, PlainOp, ProducerCall, Reply, Word};
use corogate_seq::play::SpecSide;
use corogate_spec::{Handle, Post, Request};

/// Whether the spec has this call's parts. The driver's sleep and closes are one step in the spec
/// and many in the core, and so is a task's wake. The properties alone judge those.
pub(super) fn follows(call: Call) -> bool {
    use PlainOp::{CanRelease, Next, Poll, Register, WaitOpen, Wake};
    match call {
        Call::Plain(op) => matches!(op, Register | CanRelease | WaitOpen | Poll | Next | Wake),
        Call::Producer(ProducerCall::PostWake(_) | ProducerCall::NotifyWake(..)) => false,
        Call::Waker(_) | Call::Destroyed(_) => false,
        _ => true,
    }
}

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
struct Asking {
    gate: Handle,
    has_posted: bool,
}

/// What a thread's call does next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    NoCall,
    Begin(Call),
    /// A post has won this wait. Then comes the request to this gate, if it is a notify.
    Publish(Handle, Option<Handle>),
    Request(Asking),
    /// A request that will ring: its admit, its effect and its leave.
    Admit(Asking),
    Effect(Asking),
    Leave(Handle, Answer),
    /// A call that polls has made its first drain.
    Acknowledge(PlainOp),
    Recheck(PlainOp),
    End(Answer),
}

fn end(reply: impl Into<Reply>) -> Part {
    Part::End(Answer { reply: reply.into(), also: None })
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Guess {
    side: SpecSide,
    /// By thread.
    parts: Vec<Part>,
}

impl Guess {
    pub fn new(side: SpecSide, threads: usize) -> Self {
        Self { side, parts: vec![Part::NoCall; threads] }
    }

    pub fn begun(&self, thread: usize, call: Call) -> Self {
        let mut guess = self.clone();
        guess.parts[thread] = Part::Begin(call);
        guess
    }

    pub fn ended(mut self, thread: usize) -> Self {
        self.parts[thread] = Part::NoCall;
        self
    }

    pub fn result(&self, thread: usize) -> Option<Answer> {
        if let Part::End(answer) = self.parts[thread] { Some(answer) } else { None }
    }

    /// The guesses in which one more part of one call has happened.
    pub fn successors(&self) -> impl Iterator<Item = Self> {
        let is_open = |(_, part): &(usize, &Part)| !matches!(part, Part::NoCall | Part::End(_));
        self.parts.iter().enumerate().filter(is_open).map(|(thread, part)| {
            let mut next = self.clone();
            next.parts[thread] = next.perform(*part);
            next
        })
    }

    fn perform(&mut self, part: Part) -> Part {
        let spec = self.side.spec_mut();
        match part {
            Part::Begin(call) => self.begin(call),
            Part::Publish(wait, gate) => {
                spec.publish(wait);
                gate.map_or(end(Word::Posted), |gate| {
                    Part::Request(Asking { gate, has_posted: true })
                })
            }
            Part::Request(asking) if spec.needs_admission(asking.gate) => Part::Admit(asking),
            Part::Request(asking) => Part::End(self.request(asking)),
            Part::Admit(asking) => match spec.admit(asking.gate) {
                Ok(()) => Part::Effect(asking),
                Err(heard) => Part::End(self.answer(asking, heard)),
            },
            Part::Effect(asking) => Part::Leave(asking.gate, self.request(asking)),
            Part::Leave(gate, answer) => {
                spec.unpin(gate).expect("an admitted request holds a pin");
                Part::End(answer)
            }
            Part::Acknowledge(op) => {
                self.call(Call::Plain(PlainOp::Poll));
                Part::Recheck(op)
            }
            Part::Recheck(PlainOp::Next) => end(self.drain(PlainOp::Next)),
            Part::Recheck(_) => end(self.drain(PlainOp::Poll)),
            Part::NoCall | Part::End(_) => part,
        }
    }

    fn begin(&mut self, call: Call) -> Part {
        match call {
            Call::Producer(ProducerCall::Request(gate)) => {
                self.perform(Part::Request(Asking { gate: self.handle(gate), has_posted: false }))
            }
            Call::Producer(ProducerCall::Post(wait, value)) => self.claim(wait, value, None),
            Call::Producer(ProducerCall::Notify(wait, gate, value)) => {
                self.claim(wait, value, Some(self.handle(gate)))
            }
            Call::Plain(op @ (PlainOp::Poll | PlainOp::Next | PlainOp::Wake)) => {
                match self.drain(if op == PlainOp::Wake { op } else { PlainOp::Poll }) {
                    Reply::REFUSED => end(Reply::REFUSED),
                    _ => Part::Acknowledge(op),
                }
            }
            _ => end(self.call(call)),
        }
    }

    fn handle(&self, written: HandleRef) -> Handle {
        self.side.handle(written).expect("a producer's call is made only with names that exist")
    }

    fn call(&mut self, call: Call) -> Reply {
        self.side.call(&call).unwrap_or(Reply::REFUSED)
    }

    /// A call that polls, without its acknowledge.
    fn drain(&mut self, op: PlainOp) -> Reply {
        let requested = self.side.spec().bound().filter(|gate| self.side.spec().observe(*gate));
        let reply = self.call(Call::Plain(op));
        requested.into_iter().for_each(|gate| _ = self.side.spec_mut().request(gate));
        reply
    }

    fn claim(&mut self, wait: HandleRef, value: u64, gate: Option<Handle>) -> Part {
        let wait = self.handle(wait);
        match self.side.spec_mut().claim(wait, value) {
            Post::Posted => Part::Publish(wait, gate),
            heard => end(Word::from(heard)),
        }
    }

    fn request(&mut self, asking: Asking) -> Answer {
        let heard = self.side.spec_mut().request(asking.gate);
        self.answer(asking, heard)
    }

    fn answer(&self, Asking { gate, has_posted }: Asking, heard: Request) -> Answer {
        let reply = |heard: Request| match has_posted {
            true => Reply::Notified(heard.into()),
            false => Reply::Word(heard.into()),
        };
        let is_retired = heard == Request::Closed && self.side.spec().gate(gate).is_none();
        Answer { reply: reply(heard), also: is_retired.then(|| reply(Request::Stale)) }
    }
}
