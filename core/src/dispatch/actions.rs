//! The steps that do an action and answer it.
//!
//! An answer that the core refuses would leave its action pending for ever. So the dispatcher
//! notes the error, gives a harmless answer instead, and tears down.

use super::{Adapter, Context, Dispatcher, Exit, Stage};
use crate::action::{Action, ActionKind, End, Ending, Resumed, Step};
use crate::error::{Call, Cause, Error};
use crate::executor::Home;
use crate::source::Source;

impl<H: Home, S: Source> Dispatcher<H, S> {
    #[inline(always)]
    pub(super) fn act(&mut self, adapter: &mut impl Adapter<H, S>) -> Result<Stage, Error> {
        let Some(action) = self.executor.pending_action() else {
            return Err(Call::Next.refuse(Cause::NoAction));
        };
        let step = match action.kind {
            ActionKind::CheckResume | ActionKind::CheckDestroy => self.check(action, adapter)?,
            ActionKind::Resume => self.resume(action, adapter)?,
            ActionKind::Destroy | ActionKind::PanicDestroy | ActionKind::CancelDestroy => {
                adapter.destroy(action.frame, &mut Context::new(&mut self.executor, action.task));
                self.executor.destroyed(action)?
            }
        };
        Ok(match step {
            Step::Act(_) => Stage::Act,
            Step::Yielded(_) | Step::Parked(_) => Stage::Next,
            Step::Ended(end) => self.task_ended(end, adapter),
            Step::TerminalClose => Stage::Join,
        })
    }

    #[inline(always)]
    fn check(&mut self, action: Action, adapter: &mut impl Adapter<H, S>) -> Result<Step, Error> {
        let done = adapter.is_done(action.frame);
        let next = self.executor.checked(action, done).or_else(|error| {
            self.exit.get_or_insert(Exit::Refused(error));
            self.executor.checked(action, !done)
        });
        next.map(Step::Act)
    }

    #[inline(always)]
    fn resume(&mut self, action: Action, adapter: &mut impl Adapter<H, S>) -> Result<Step, Error> {
        let why = if self.exit.is_some() {
            Resumed::Yield
        } else {
            adapter.resume(action.frame, &mut Context::new(&mut self.executor, action.task))
        };
        self.executor.resumed(action, why).or_else(|error| {
            self.exit = Some(Exit::Refused(error));
            if let Resumed::Await(child) = why {
                // The core never took this frame, so no cancel-destroy will name it.
                adapter.destroy(child, &mut Context::new(&mut self.executor, action.task));
            }
            self.executor.resumed(action, Resumed::Yield)
        })
    }

    #[inline]
    fn task_ended(&mut self, end: End, adapter: &mut impl Adapter<H, S>) -> Stage {
        adapter.task_ended(end);
        if end.ending == Ending::Cancel {
            return Stage::Cancel;
        }
        let is_fatal = self.policy.fatal_panics && matches!(end.ending, Ending::Panic(_));
        if is_fatal || self.policy.main == Some(end.task) {
            self.end_with(end);
        }
        Stage::Next
    }

    /// A task's end says more than a stop that came while its frames were being destroyed.
    pub(super) fn end_with(&mut self, end: End) {
        if matches!(self.exit, None | Some(Exit::Stopped)) {
            self.exit = Some(Exit::Ended(end));
        }
    }
}
