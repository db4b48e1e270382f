//! The steps that do an action and answer it.
//!
//! An answer that the core refuses would leave its action pending for ever. So the dispatcher
//! gives a harmless answer instead. It cancels the task if a table was full, and tears down if the
//! answer was wrong.

use core::hint::cold_path;
use core::ops::ControlFlow::{self, Break, Continue};

use super::{Adapter, Context, Dispatcher, Exit, Stage};
use crate::action::{ActionKind, End, Ending, Resumed, Step};
use crate::error::{Call, Cause, Error};
use crate::executor::{Home, Phase, Suspension};
use crate::handle::Frame;
use crate::source::Source;

/// The steps of a task that suspends again: next, check-resume and resume.
pub(super) const TURN: usize = 3;

impl<H: Home, S: Source> Dispatcher<H, S> {
    #[inline(always)]
    pub(super) fn act(&mut self, adapter: &mut impl Adapter<H, S>) -> Result<Stage, Error> {
        let kind =
            self.executor.pending_kind().ok_or_else(|| Call::Next.refuse(Cause::NoAction))?;
        let frame = self.executor.running_frame();
        Ok(match kind {
            ActionKind::CheckResume | ActionKind::CheckDestroy => {
                self.checked(kind, adapter.is_done(frame));
                Stage::Act
            }
            ActionKind::Resume if self.is_resume_unwanted() => self.put_back(),
            ActionKind::Resume => {
                let why = adapter.resume(frame, &mut Context::new(&mut self.executor));
                self.answer(&why, adapter).break_value().unwrap_or(Stage::Next)
            }
            ActionKind::Destroy | ActionKind::PanicDestroy | ActionKind::CancelDestroy => {
                self.destroy(frame, adapter)
            }
        })
    }

    /// The host has stopped the run or cancelled the task since its check-resume.
    fn is_resume_unwanted(&self) -> bool {
        self.exit.is_some() || self.executor.is_stopping() || self.executor.is_resume_cancelled()
    }

    /// Takes the same steps as `step` would, for as long as tasks yield or park. No frame can
    /// change the stage, the exit or the phase, so they are not looked at again in between.
    ///
    /// The stage is `Next` and no exit is known. Returns what is left of the budget.
    #[inline(always)]
    pub(super) fn take_turns(
        &mut self,
        mut budget: usize,
        adapter: &mut impl Adapter<H, S>,
    ) -> usize {
        if self.executor.expect_between_actions().is_err() {
            return budget;
        }
        while budget >= TURN {
            if !self.executor.poll_if_quiet() && !self.poll(adapter) {
                return budget - 1;
            }
            let mut frame = match self.executor.commit_next() {
                Some((ActionKind::CheckResume, frame)) => frame,
                other => {
                    cold_path();
                    self.stage = if other.is_some() { Stage::Act } else { self.idle() };
                    return budget - 1;
                }
            };
            loop {
                if adapter.is_done(frame) {
                    cold_path();
                    self.checked(ActionKind::CheckResume, true);
                    self.stage = Stage::Act;
                    return budget - 2;
                }
                self.executor.issue(ActionKind::Resume);
                budget -= TURN;
                let why = adapter.resume(frame, &mut Context::new(&mut self.executor));
                if matches!(why, Resumed::Yield)
                    && budget >= TURN
                    && let Some(next) = self.executor.commit_quiet_yield()
                {
                    frame = next;
                    continue;
                }
                match self.answer(&why, adapter) {
                    Continue(()) => break,
                    Break(stage) => {
                        self.stage = stage;
                        return budget;
                    }
                }
            }
        }
        budget
    }

    #[inline]
    fn checked(&mut self, kind: ActionKind, done: bool) {
        if let Err(error) = self.executor.commit_check(kind, done) {
            self.exit.get_or_insert(Exit::Refused(error));
            let _ = self.executor.commit_check(kind, !done);
        }
    }

    /// Continues if the task has yielded or parked, and otherwise breaks with the next stage.
    #[inline(always)]
    fn answer(&mut self, why: &Resumed, adapter: &mut impl Adapter<H, S>) -> ControlFlow<Stage> {
        match self.executor.commit_resume(why) {
            Ok(Suspension::Yielded | Suspension::Parked) => Continue(()),
            Ok(Suspension::Act(_)) => Break(Stage::Act),
            Err(error) => Break(self.refused(*why, error, adapter)),
        }
    }

    #[cold]
    fn refused(&mut self, why: Resumed, error: Error, adapter: &mut impl Adapter<H, S>) -> Stage {
        let Resumed::Await(orphan) = why else {
            self.exit = Some(Exit::Refused(error));
            return self.put_back();
        };
        let task = self.executor.running_task();
        adapter.task_failed(task, error);
        // The core never took this frame, so no cancel-destroy will name it.
        adapter.destroy(orphan, &mut Context::new(&mut self.executor));
        let is_last = self.executor.task_count() == 1 && !self.executor.keeps_alive();
        if is_last || self.policy.fatal_panics || self.policy.main == Some(task) {
            self.exit = Some(Exit::Refused(error));
        } else {
            // In this very turn, so that its frames make room before another task awaits.
            let _ = self.executor.cancel(task);
        }
        self.put_back()
    }

    /// Answers a resume with a yield. That leaves the task to the teardown, unless it is cancelled.
    #[cold]
    fn put_back(&mut self) -> Stage {
        match self.executor.commit_resume(&Resumed::Yield) {
            Ok(Suspension::Act(_)) => Stage::Act,
            _ => Stage::Next,
        }
    }

    #[inline]
    fn destroy(&mut self, frame: Frame, adapter: &mut impl Adapter<H, S>) -> Stage {
        adapter.destroy(frame, &mut Context::new(&mut self.executor));
        match self.executor.commit_destroy() {
            Step::Ended(end) => self.task_ended(end, adapter),
            Step::TerminalClose => Stage::Join,
            _ => Stage::Act,
        }
    }

    #[inline]
    fn task_ended(&mut self, end: End, adapter: &mut impl Adapter<H, S>) -> Stage {
        adapter.task_ended(end);
        if self.executor.phase() == Phase::ShuttingDown {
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
