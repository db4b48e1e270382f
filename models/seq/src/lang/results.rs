//! The results that each call can give.

use super::call::{Call, GateOp, How, Kind, PlainOp, ProducerCall, WaitOp};
use super::reply::{Expected, Reply, Token, Word};

const REQUEST: [Word; 6] =
    [Word::Published, Word::IdleWake, Word::Coalesced, Word::Closed, Word::Stale, Word::Invalid];
const LOST_POST: [Word; 4] = [Word::Duplicate, Word::Closed, Word::Stale, Word::Invalid];

impl Call {
    /// Every form of result that this call can give, other than `refused`. In each, a name stands
    /// for all of its kind, and a value for all values.
    pub fn results(&self) -> Vec<Reply> {
        use ProducerCall as P;
        use Word::*;
        let (task, frame) = (Kind::Task.name(1), Kind::Frame.name(1));
        let words = |words: &[Word]| words.iter().copied().map(Reply::Word).collect::<Vec<_>>();
        let cancel = Reply::About(CancelDestroy, frame);
        match *self {
            Self::Producer(P::Request(_) | P::Stop(_)) => words(&REQUEST),
            Self::Producer(P::Post(..) | P::PostWake(_)) => {
                [words(&[Posted]), words(&LOST_POST)].concat()
            }
            Self::Producer(P::Notify(..) | P::NotifyWake(..)) => {
                [REQUEST.map(Reply::Notified).to_vec(), words(&LOST_POST)].concat()
            }
            Self::Producer(P::Observe(_))
            | Self::Plain(PlainOp::CanRelease | PlainOp::IsStopping) => words(&[True, False]),
            Self::Gate(GateOp::Acknowledge | GateOp::LeaveIdle, _) => words(&[Cleared, Unchanged]),
            Self::Wait(WaitOp::Close, _) => {
                words(&[Started, CompletionPending, AlreadyClosing, AlreadyQuiesced])
            }
            Self::Wait(WaitOp::Quiesce, _) => words(&[CancelWon, CompletionWon]),
            Self::Wait(WaitOp::Take, _) => vec![Reply::Completed(0), Cancelled.into()],
            Self::Wait(WaitOp::Outcome, _) => {
                vec![Reply::Completed(0), Cancelled.into(), None.into()]
            }
            Self::Wait(WaitOp::Abandon, _) => {
                vec![Reply::Completed(0), Cancelled.into(), CompletionPending.into()]
            }
            Self::Plain(PlainOp::TakeAbandoned) => vec![Reply::Completed(0), None.into()],
            Self::Plain(PlainOp::Timeout) => words(&[None, Later, Now]),
            Self::Plain(PlainOp::Register) => vec![Reply::Name(Kind::Executor.name(1))],
            Self::Plain(PlainOp::WaitOpen) => vec![Reply::Name(Kind::Wait.name(1))],
            Self::Plain(PlainOp::PrepareSleep) => words(&[Sleep, Awake]),
            Self::Plain(PlainOp::Next) => {
                vec![Reply::About(CheckResume, frame), cancel, Idle.into()]
            }
            Self::Plain(PlainOp::NextCancel) => {
                vec![Reply::About(CancelDestroy, frame), Idle.into()]
            }
            Self::Plain(PlainOp::ConfirmTerminal) => {
                let cancelled = Reply::About(CancelComplete, task);
                vec![Reply::About(Complete, task), Reply::Panicked(task, 0), cancelled]
            }
            Self::Spawn(_) => vec![Reply::Spawned(task, frame)],
            Self::Waker(_) => vec![Reply::Name(Kind::Waker.name(1))],
            Self::Checked(_, true) => vec![Reply::About(Destroy, frame)],
            Self::Checked(_, false) => vec![Reply::About(Resume, frame), cancel],
            Self::Resumed(_, How::Yield) => vec![Reply::About(Yield, task), cancel],
            Self::Resumed(_, How::Await(_)) => vec![Reply::About(CheckResume, frame), cancel],
            Self::Resumed(_, How::Park(_) | How::Suspend) => vec![Reply::About(Park, task), cancel],
            Self::Resumed(_, How::Return | How::Panic(_)) => {
                vec![Reply::About(CheckDestroy, frame)]
            }
            Self::Destroyed(_) => vec![
                Reply::About(CheckResume, frame),
                Reply::About(PanicDestroy, frame),
                Reply::About(CancelDestroy, frame),
                Reply::About(Complete, task),
                Reply::Panicked(task, 0),
                Reply::About(CancelComplete, task),
                TerminalClose.into(),
            ],
            Self::Producer(P::Pin(_) | P::Unpin(_))
            | Self::Gate(..)
            | Self::Wait(WaitOp::Retire, _)
            | Self::Plain(_)
            | Self::Cancel(_)
            | Self::Timer(_)
            | Self::WakeTask(_) => words(&[Ok]),
        }
    }
}

impl Expected {
    /// A written word that is part of no match with `forms`, as [`Call::results`] gives them.
    pub fn impossible_word(&self, forms: &[Reply]) -> Option<String> {
        let mut possible = Vec::new();
        for form in forms {
            let tokens: Vec<_> = form.tokens().collect();
            let fits = |(place, written): &&(u8, Token)| {
                tokens.get(usize::from(*place)).is_some_and(|token| is_alike(*token, *written))
            };
            let fitting: Vec<_> = self.choices.iter().filter(fits).collect();
            if (0..self.places()).all(|place| fitting.iter().any(|choice| choice.0 == place)) {
                possible.extend(fitting);
            }
        }
        if possible.is_empty() {
            return Some(self.to_string());
        }
        let unused = self.choices.iter().find(|choice| !possible.contains(choice));
        unused.map(|(_, token)| token.to_string())
    }
}

fn is_alike(first: Token, second: Token) -> bool {
    match (first, second) {
        (Token::Name(first), Token::Name(second)) => first.kind == second.kind,
        (Token::Value(_), Token::Value(_)) => true,
        _ => first == second,
    }
}
