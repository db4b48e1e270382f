//! The owner: an adapter that runs one task, sleeps, and closes.

use corogate_seq::lang::{Call, HandleRef, How, Kind, Name, PlainOp, Reply, WaitOp, Word};

use super::Context;
use crate::faults::Flaw;
use crate::message::{Message, UNPIN, Who, latest_action, on_wait};
use crate::plan::TaskStep;
use crate::set::Set;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    /// The task is at this step of its plan, in this frame.
    Running {
        step: usize,
        frame: Name,
    },
    /// Nothing of the task is left here, so the join's answer starts on a fresh stack.
    Joining,
    Confirmed,
    Freed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner {
    stage: Stage,
    /// A call is on its way to the core, or its answer is on its way back.
    in_call: bool,
    open_waits: Set,
    has_doorbell: bool,
}

const ROOT: Name = Name { kind: Kind::Frame, number: 1 };

/// What the owner does next.
enum Move {
    Call(Call),
    /// Sends this to the platform, and returns to the event loop.
    Ask(Message),
    Rest,
}

impl From<PlainOp> for Move {
    fn from(op: PlainOp) -> Self {
        Self::Call(Call::Plain(op))
    }
}

impl Owner {
    pub(super) fn start(context: &mut Context<'_>) -> Self {
        context.call(Call::Plain(PlainOp::Next));
        let open_waits = (1..=context.plan.waits).collect();
        let stage = Stage::Running { step: 0, frame: ROOT };
        Self { stage, in_call: true, open_waits, has_doorbell: true }
    }

    pub(super) fn takes(&self, message: Message) -> bool {
        !self.in_call || matches!(message, Message::Answer(..))
    }

    pub(super) fn receive(&mut self, message: Message, context: &mut Context<'_>) {
        let next = match message {
            _ if self.stage == Stage::Freed => Move::Rest,
            Message::Answer(Call::Plain(op), reply) => self.after_plain(op, reply, context),
            Message::Answer(Call::Wait(op, HandleRef::Named(wait)), reply) => {
                self.after_wait_call(op, wait, reply, context)
            }
            Message::Answer(UNPIN, _) => PlainOp::ConfirmTerminal.into(),
            Message::Answer(_, reply) => self.follow(reply, context),
            Message::Doorbell => PlainOp::Wake.into(),
            Message::Unregistered(wait) => Move::Call(on_wait(WaitOp::Quiesce, wait)),
            // Repeats are passed on too: telling them apart is the core's job.
            Message::Destroyed(frame) => Move::Call(Call::Destroyed(latest_action(frame))),
            Message::Joined => {
                if context.has(Flaw::JoinSkipsDoorbellTail) {
                    self.release_doorbell(context);
                }
                PlainOp::ConfirmTerminal.into()
            }
            _ => unreachable!("the owner got `{message}`"),
        };
        self.in_call = matches!(next, Move::Call(_));
        match next {
            Move::Call(call) => context.call(call),
            Move::Ask(message) => context.send(Who::Platform, message),
            Move::Rest => {}
        }
    }

    fn release_doorbell(&mut self, context: &mut Context<'_>) {
        if std::mem::take(&mut self.has_doorbell) {
            context.send(Who::Platform, Message::ReleaseDoorbell);
        }
    }

    /// Does what the scheduler or the driver says.
    fn follow(&mut self, reply: Reply, context: &Context<'_>) -> Move {
        let checked = |frame, done| Move::Call(Call::Checked(latest_action(frame), done));
        match reply {
            Reply::About(Word::CheckResume, frame) => checked(frame, false),
            Reply::About(Word::CheckDestroy, frame) => checked(frame, true),
            Reply::About(Word::Resume, resumed) => {
                if let Stage::Running { frame, .. } = &mut self.stage {
                    *frame = resumed;
                }
                self.run_task(context)
            }
            Reply::About(Word::Destroy, frame) => Move::Ask(Message::Destroy(frame)),
            Reply::About(Word::Yield | Word::Park, _) | Reply::Word(Word::Awake | Word::Ok) => {
                PlainOp::Next.into()
            }
            Reply::Word(Word::Idle) => PlainOp::PrepareSleep.into(),
            Reply::Word(Word::Sleep) => Move::Ask(Message::Block),
            Reply::Word(Word::TerminalClose) => {
                self.stage = Stage::Joining;
                Move::Ask(Message::Join)
            }
            _ => Move::Rest,
        }
    }

    fn run_task(&mut self, context: &Context<'_>) -> Move {
        let Stage::Running { step, frame } = &mut self.stage else { return Move::Rest };
        let resumed = |how| Move::Call(Call::Resumed(latest_action(*frame), how));
        *step += 1;
        match context.plan.task[*step - 1] {
            TaskStep::Await(at) => resumed(How::Await(at)),
            TaskStep::Park(wait) => resumed(How::Park(HandleRef::Named(wait))),
            TaskStep::Return => resumed(How::Return),
            TaskStep::Cancel(wait) => Move::Call(on_wait(WaitOp::Close, wait)),
            TaskStep::OpenWait => PlainOp::WaitOpen.into(),
        }
    }

    /// A task cannot poll, so it yields and then takes the same step again.
    fn yield_and_retry(&mut self) -> Move {
        let Stage::Running { step, frame } = &mut self.stage else { return Move::Rest };
        *step -= 1;
        Move::Call(Call::Resumed(latest_action(*frame), How::Yield))
    }

    fn after_plain(&mut self, op: PlainOp, reply: Reply, context: &mut Context<'_>) -> Move {
        match (op, reply) {
            (PlainOp::WaitOpen, Reply::Name(wait)) => {
                self.open_waits.insert(wait.number);
                self.run_task(context)
            }
            (PlainOp::ConfirmTerminal, Reply::REFUSED) => match self.stage {
                Stage::Confirmed => Move::Rest,
                _ if context.has(Flaw::RetryDestroysAgain) => Move::Ask(Message::Destroy(ROOT)),
                _ if context.has(Flaw::QuiesceIgnoresPin) => Move::Call(UNPIN),
                _ => Move::Ask(Message::Join),
            },
            (PlainOp::ConfirmTerminal, _) => {
                self.stage = Stage::Confirmed;
                self.release_doorbell(context);
                self.finish_a_wait(context)
            }
            (PlainOp::CanRelease, _) if context.plan.reuses_gate => PlainOp::Register.into(),
            (PlainOp::CanRelease, _) if context.plan.frees_storage => {
                self.stage = Stage::Freed;
                context.send(Who::Core, Message::Free);
                Move::Rest
            }
            _ => self.follow(reply, context),
        }
    }

    fn after_wait_call(
        &mut self,
        op: WaitOp,
        wait: Name,
        reply: Reply,
        context: &mut Context<'_>,
    ) -> Move {
        let then = |op| Move::Call(on_wait(op, wait));
        match (op, reply) {
            (WaitOp::Close, Reply::Word(Word::CompletionPending)) => {
                if context.has(Flaw::CancelOverwritesPost) {
                    context.send(Who::Platform, Message::Ended(wait, Word::Cancelled.into()));
                }
                self.yield_and_retry()
            }
            (WaitOp::Close, _) => Move::Ask(Message::Unregister(wait)),
            (WaitOp::Quiesce, _) => then(WaitOp::Take),
            (WaitOp::Take | WaitOp::Outcome, _) => {
                context.send(Who::Platform, Message::Ended(wait, reply));
                then(WaitOp::Retire)
            }
            (WaitOp::Abandon, _) => unreachable!("this owner retires each wait"),
            (WaitOp::Retire, _) => {
                self.open_waits.remove(wait.number);
                match self.stage {
                    Stage::Running { .. } => self.run_task(context),
                    _ => self.finish_a_wait(context),
                }
            }
        }
    }

    /// After the confirm, reads and retires the waits that are left.
    fn finish_a_wait(&self, context: &Context<'_>) -> Move {
        let Some(wait) = self.open_waits.first().map(|number| Kind::Wait.name(number)) else {
            return PlainOp::CanRelease.into();
        };
        let parked_on = |step: &TaskStep| matches!(step, TaskStep::Park(it) if *it == wait);
        let consumed = context.plan.task.iter().any(parked_on);
        Move::Call(on_wait(if consumed { WaitOp::Outcome } else { WaitOp::Take }, wait))
    }
}
