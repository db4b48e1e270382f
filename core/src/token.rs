//! Actions as tokens that their answer consumes, for Rust callers with a loop of their own.
//!
//! A token borrows its executor and cannot be copied, and only the call that consumes it reveals
//! the frame. So a frame cannot be resumed out of turn, or destroyed twice:
//!
//! ```compile_fail,E0382
//! use corogate_core::{Frame, Home, token::Destroy};
//!
//! fn finish<H: Home>(token: Destroy<'_, H>, free: fn(Frame)) {
//!     let _ = token.destroy(|frame, _| free(frame));
//!     let _ = token.destroy(|frame, _| free(frame)); // use of moved value
//! }
//! ```
//!
//! One task's turn looks like this:
//!
//! ```
//! use corogate_core::token::Turn;
//! use corogate_core::{Executor, Fixed, Frame, Inbox, Registry, Resumed, Step};
//!
//! let (registry, inbox) = (Registry::<Fixed<1, 1, 0, 0>>::new(), Inbox::new());
//! let mut executor = Executor::new((&registry, &inbox), ());
//! let _ = executor.bind(registry.register()?)?;
//! executor.spawn(Frame(8))?;
//!
//! let (mut done, mut freed) = (false, Vec::new());
//! let mut turn = Turn::next(&mut executor)?.expect("the task is ready");
//! let last = loop {
//!     turn = match turn {
//!         Turn::Check(token) => token.check(|_| done)?,
//!         Turn::Resume(token) => token.resume(|_, _| {
//!             done = true;
//!             Resumed::Return
//!         })?,
//!         Turn::Destroy(token) => token.destroy(|frame, _| freed.push(frame))?,
//!         Turn::Over(step) => break step,
//!     };
//! };
//! assert_eq!((last, freed), (Step::TerminalClose, vec![Frame(8)]));
//! # Ok::<(), corogate_core::Error>(())
//! ```
//!
//! A token that is dropped, or whose answer is refused, leaves its action pending. Answer it
//! through [`Executor::pending_action`].

use crate::action::{Action, ActionKind, Resumed, Step};
use crate::dispatch::Context;
use crate::error::Error;
use crate::executor::{Executor, Home};
use crate::handle::Frame;
use crate::source::Source;

/// Where one task's turn stands.
#[derive(Debug)]
#[must_use = "the executor waits for this token's answer"]
pub enum Turn<'e, H: Home, S: Source = ()> {
    /// A frame's done flag is wanted.
    Check(Check<'e, H, S>),
    /// A frame is to be resumed.
    Resume(Resume<'e, H, S>),
    /// A frame is to be destroyed.
    Destroy(Destroy<'e, H, S>),
    /// The turn is over. This is never [`Step::Act`].
    Over(Step),
}

/// The right to answer one check-resume or check-destroy.
#[derive(Debug)]
pub struct Check<'e, H: Home, S: Source = ()>(&'e mut Executor<H, S>, Action);

/// The right to resume one frame, once.
#[derive(Debug)]
pub struct Resume<'e, H: Home, S: Source = ()>(&'e mut Executor<H, S>, Action);

/// The right to destroy one frame, once.
#[derive(Debug)]
pub struct Destroy<'e, H: Home, S: Source = ()>(&'e mut Executor<H, S>, Action);

impl<'e, H: Home, S: Source> Turn<'e, H, S> {
    /// The turn of the first ready task; see [`Executor::next_action`].
    #[inline]
    pub fn next(executor: &'e mut Executor<H, S>) -> Result<Option<Self>, Error> {
        Ok(executor.next_action()?.map(|action| Self::of(executor, Step::Act(action))))
    }

    /// The cancellation of the first remaining task; see [`Executor::next_cancel`].
    pub fn next_cancel(executor: &'e mut Executor<H, S>) -> Result<Option<Self>, Error> {
        Ok(executor.next_cancel()?.map(|action| Self::of(executor, Step::Act(action))))
    }

    #[inline]
    fn of(executor: &'e mut Executor<H, S>, step: Step) -> Self {
        use ActionKind::{CancelDestroy, CheckDestroy, CheckResume, PanicDestroy};
        let Step::Act(action) = step else { return Self::Over(step) };
        match action.kind {
            CheckResume | CheckDestroy => Self::Check(Check(executor, action)),
            ActionKind::Resume => Self::Resume(Resume(executor, action)),
            ActionKind::Destroy | PanicDestroy | CancelDestroy => {
                Self::Destroy(Destroy(executor, action))
            }
        }
    }
}

impl<'e, H: Home, S: Source> Check<'e, H, S> {
    /// Answers with what `is_done` says of the frame.
    #[inline]
    pub fn check(self, is_done: impl FnOnce(Frame) -> bool) -> Result<Turn<'e, H, S>, Error> {
        let Self(executor, action) = self;
        let next = executor.checked(action, is_done(action.frame))?;
        Ok(Turn::of(executor, Step::Act(next)))
    }
}

impl<'e, H: Home, S: Source> Resume<'e, H, S> {
    /// Has `run` resume the frame, and answers with why it suspended.
    #[inline]
    pub fn resume(
        self,
        run: impl FnOnce(Frame, &mut Context<'_, H, S>) -> Resumed,
    ) -> Result<Turn<'e, H, S>, Error> {
        let Self(executor, action) = self;
        let why = run(action.frame, &mut Context::new(executor));
        executor.resumed(action, why).map(|step| Turn::of(executor, step))
    }
}

impl<'e, H: Home, S: Source> Destroy<'e, H, S> {
    /// Has `free` destroy the frame, and answers that it is gone.
    #[inline]
    pub fn destroy(
        self,
        free: impl FnOnce(Frame, &mut Context<'_, H, S>),
    ) -> Result<Turn<'e, H, S>, Error> {
        let Self(executor, action) = self;
        free(action.frame, &mut Context::new(executor));
        executor.destroyed(action).map(|step| Turn::of(executor, step))
    }
}
