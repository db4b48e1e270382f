//! What the runtime keeps for the code that is running. Every operation passes through here.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::audit::FullLog;
use super::panics::Abandoned;
use super::wait_loop::Ban;
use crate::fiber::Yielder;
use crate::heartbeat;
use crate::model::{Event, Halt, LocationInfo, Program, Settings};
use crate::op::{Effect, LocationId, Op, Retry, Source, line};

/// An operation and its result.
pub type Taken = (Op, u64);

/// The site of an earlier operation that the thread no longer knows.
pub const FORGOTTEN: &str = "forgotten";

/// The most operations in one step of a script. A thread that needs more is taken never to end.
pub(super) const MAX_OPS_IN_A_STEP: usize = 1000;

/// Why the code is being run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    /// For a search that merges the histories of an update which end in the same verdict.
    MergingVerdicts,
    /// For a trace, so calls and notes are reported too.
    Recording,
    /// Each step is run again when it ends, to test what a search takes on trust.
    Auditing,
    /// On given results. No loop is folded, and none blocks.
    Replaying,
}

/// How a thread came to its next operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Arrival {
    #[default]
    Onward,
    /// It is back at the step's operation with this index, and remembers nothing since.
    Again { index: usize },
    /// Of the update that began at the operation with this index, it remembers only the verdict.
    Verdict { start: usize, verdict: u64 },
}

/// What a thread wants to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Next {
    pub op: Op,
    pub arrival: Arrival,
}

/// A coroutine suspends with its next operation, or with `None` once it has halted. It is resumed
/// with the result, or with `None` to make it unwind.
pub(super) type ThreadYielder = Yielder<Option<u64>, Option<Next>>;

/// Answers code that runs alone: a setup, or a condition.
pub(super) trait Handler {
    fn perform(&self, op: &Op) -> Result<u64, Halt>;

    fn absorb(&self, event: Event);

    fn create(&self, _info: LocationInfo, _initial: u64) -> Option<LocationId> {
        None
    }

    /// After this many operations, the code is taken to be in an endless loop.
    fn max_ops(&self) -> usize {
        MAX_OPS_IN_A_STEP
    }
}

#[derive(Default)]
pub(super) struct Context {
    pub settings: Arc<Settings>,
    pub mode: Option<Mode>,
    /// `None` for a thread.
    pub handler: Option<Rc<dyn Handler>>,
    pub yielder: Cell<Option<NonNull<ThreadYielder>>>,
    /// For a user's code: the thread as it was before this step, to run the step again.
    pub start: Option<Box<dyn Program>>,
    /// The operations of this step, without the rounds of loops that were folded.
    pub log: RefCell<Vec<Taken>>,
    pub full_log: RefCell<FullLog>,
    /// What has happened since the last operation.
    pub events: RefCell<Vec<Event>>,
    pub arrival: Cell<Arrival>,
    /// Where in `log` each attempt of a wait loop that is under way began.
    pub attempts: RefCell<Vec<usize>>,
    /// Where in `log` a call returned spuriously, and at which line.
    pub spurious: RefCell<Vec<(usize, Source)>>,
    /// The length that `log` must not pass, and the property that says so.
    pub limit: Cell<Option<(usize, &'static str)>>,
    /// The location of the update loop that the thread is in, and whether the loop has started.
    pub updating: Cell<Option<(LocationId, bool)>>,
    /// Those that are in force, the innermost last.
    pub bans: RefCell<Vec<Ban>>,
    /// The code is being unwound, because nobody has any more use for it.
    pub is_abandoned: Cell<bool>,
    /// The line of the panic that ended it.
    pub panicked_at: RefCell<Option<corogate_trace::Location>>,
}

thread_local! {
    static CURRENT: Cell<Option<NonNull<Context>>> = const { Cell::new(None) };
}

impl Context {
    /// Makes this the context of the code that `run` runs.
    pub fn enter<T>(&self, run: impl FnOnce() -> T) -> T {
        self.enter_unwatched(|| heartbeat::watched(run))
    }

    /// As `enter`, for code that may run for long.
    pub fn enter_unwatched<T>(&self, run: impl FnOnce() -> T) -> T {
        struct Restore(Option<NonNull<Context>>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _outer = Restore(CURRENT.replace(Some(self.into())));
        run()
    }

    /// The context of the code that is running. A counted reference would leak with each coroutine
    /// that is never resumed.
    pub fn try_current<'a>() -> Option<&'a Self> {
        // SAFETY: code runs only inside `enter` of its own context, which is not moved until that
        // code has ended or will never be resumed. No caller keeps the reference beyond its frame.
        CURRENT.get().map(|context| unsafe { context.as_ref() })
    }

    pub fn current<'a>() -> &'a Self {
        Self::try_current().expect("modelled operations work only inside a check")
    }

    pub fn is(&self, mode: Mode) -> bool {
        self.mode == Some(mode)
    }

    pub fn position(&self) -> usize {
        self.log.borrow().len()
    }

    pub fn emit(&self, event: Event) {
        match &self.handler {
            Some(handler) => handler.absorb(event),
            None if self.is(Mode::Replaying) => {}
            None => self.events.borrow_mut().push(event),
        }
    }

    pub fn halt(&self, why: Halt) -> ! {
        self.emit(Event::Halt(why));
        if self.handler.is_none() && !self.is_abandoned.get() {
            self.suspend(None);
        }
        Abandoned::unwind()
    }

    fn suspend(&self, next: Option<Next>) -> u64 {
        let yielder = self.yielder.get().expect("it is set when the coroutine starts");
        // SAFETY: this context is the current one only while its own coroutine runs, and the
        // yielder lives as long as that.
        let result = unsafe { yielder.as_ref() }.suspend(next);
        result.unwrap_or_else(|| Abandoned::unwind())
    }

    /// An operation as the code asked for it, before any fault.
    pub fn issue(&self, mut op: Op) -> u64 {
        if let Some((location, has_started)) = self.updating.get() {
            self.updating.set(Some((location, true)));
            op.retry = match op.effect {
                _ if !has_started => Retry::Start,
                Effect::Exchange { .. } if op.location == Some(location) => Retry::Commit,
                _ => Retry::Nested,
            };
        }
        match &self.settings.interceptor {
            Some(intercept) => intercept(op),
            None => self.perform(op),
        }
    }

    pub fn perform(&self, mut op: Op) -> u64 {
        if let Some(edit) = &self.settings.edit {
            edit(&mut op);
        }
        // Only our own code is ever unwound, and its destructors must just get done.
        if self.is_abandoned.get() {
            return if let Effect::Exchange { current, .. } = op.effect { current } else { 0 };
        }
        if self.start.is_some() {
            self.fold_bare_loop(&op);
        }
        let result = self.take(&op);
        if self.is(Mode::Auditing) {
            self.full_log.borrow_mut().ops.push((op.clone(), result));
        }
        self.log.borrow_mut().push((op, result));
        result
    }

    /// Has an operation performed, and does not log it.
    pub fn take(&self, op: &Op) -> u64 {
        let arrival = self.arrival.take();
        if let Arrival::Verdict { start, .. } = arrival {
            // The checks too must forget, or merged histories would differ in what they see.
            let blank = Op::new(Effect::Choose(1), None, FORGOTTEN, Ordering::Relaxed);
            self.log.borrow_mut()[start..].fill((blank, 0));
        }
        self.check_length(op);
        if let Effect::Block(block) = &op.effect {
            self.apply_bans(op.site, &block.unchanged);
        }
        match &self.handler {
            Some(handler) => handler.perform(op).unwrap_or_else(|why| self.halt(why)),
            None => self.suspend(Some(Next { op: op.clone(), arrival })),
        }
    }

    fn check_length(&self, next: &Op) {
        if self.is(Mode::Replaying) {
            return;
        }
        if let Some((limit, property)) = self.limit.get()
            && self.position() >= limit
        {
            super::fail(property, "the call takes more atomic steps than its bound allows");
        }
        let max_ops = self.handler.as_ref().map_or(MAX_OPS_IN_A_STEP, |handler| handler.max_ops());
        if self.position() >= max_ops {
            super::refuse(format!(
                "a thread's states never end: it took {max_ops} atomic steps without \
                 coming back to an earlier state, the last at {}",
                line(next.source)
            ));
        }
    }
}
