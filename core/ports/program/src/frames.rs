//! The task's two frames, as state machines: a root, and a child that it awaits.

use corogate_core::{Adapter, Context, Frame, Outcome, Resumed, WaitHandle};

use crate::producer::{WAIT_ROUNDS, order, value_of};
use crate::{ROUNDS, Tables};

pub(crate) const ROOT: Frame = Frame(1);
const CHILD: Frame = Frame(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Life {
    #[default]
    New,
    Suspended,
    Done,
    Destroyed,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Frames {
    root: Life,
    child: Life,
    /// How many rounds have begun.
    round: u32,
    parked_on: Option<WaitHandle>,
    /// The outcome of the wait that the root leaves open.
    left_open: Option<Outcome>,
}

impl Frames {
    pub(crate) const FINISHED: Self = Self {
        root: Life::Destroyed,
        child: Life::Destroyed,
        round: ROUNDS,
        parked_on: None,
        left_open: Some(Outcome::Cancelled),
    };

    fn life(&mut self, frame: Frame) -> &mut Life {
        if frame == ROOT { &mut self.root } else { &mut self.child }
    }

    /// Awaits the child, then suspends for the remaining rounds until the task is woken.
    fn resume_root(&mut self, context: &mut Context<'_, Tables>) -> Resumed {
        if self.root == Life::New {
            return Resumed::Await(CHILD);
        }
        assert_eq!(self.child, Life::Destroyed);
        if self.round == ROUNDS {
            context.wait_open().expect("the child retired its waits");
            return Resumed::Return;
        }
        let wake = context.wake_handle(context.task()).expect("the task is live");
        self.round += 1;
        order(self.round, wake.slot, wake.generation);
        Resumed::Suspend
    }

    /// Parks on a new wait in each round, and checks the value that it gets.
    fn resume_child(&mut self, context: &mut Context<'_, Tables>) -> Resumed {
        if let Some(wait) = self.parked_on.take() {
            assert_eq!(context.wait_finish(wait), Ok(Outcome::Completed(value_of(self.round))));
        }
        if self.round == WAIT_ROUNDS {
            return Resumed::Return;
        }
        let wait = *self.parked_on.insert(context.wait_open().expect("no other wait is open"));
        self.round += 1;
        order(self.round, wait.slot, wait.generation);
        Resumed::Park(wait)
    }
}

impl Adapter<Tables> for Frames {
    fn is_done(&mut self, frame: Frame) -> bool {
        *self.life(frame) == Life::Done
    }

    fn resume(&mut self, frame: Frame, context: &mut Context<'_, Tables>) -> Resumed {
        let why =
            if frame == ROOT { self.resume_root(context) } else { self.resume_child(context) };
        *self.life(frame) = if why == Resumed::Return { Life::Done } else { Life::Suspended };
        why
    }

    fn destroy(&mut self, frame: Frame, _: &mut Context<'_, Tables>) {
        assert_eq!(core::mem::replace(self.life(frame), Life::Destroyed), Life::Done);
    }

    fn wait_ended(&mut self, _: WaitHandle, outcome: Outcome) {
        assert_eq!(self.left_open.replace(outcome), None);
    }
}
