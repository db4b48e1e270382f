//! Panics in the threads of a model, which all share one thread of the system.

use std::any::Any;
use std::panic::{self, PanicHookInfo};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use corogate_engine::panic_hook;

use super::current::try_with;
use super::execution::{Execution, Failure, Kind};
use super::graph::{EventId, ThreadId};
use super::wait_loop::Recording;

/// A panic of one thread.
#[derive(Clone, Debug)]
pub struct Panic {
    pub thread: ThreadId,
    pub message: String,
    pub at: Option<corogate_trace::Location>,
    /// How many events came before it. Later ones are of its unwinding.
    pub events: EventId,
}

/// Whether the current thread of the model is unwinding. Unlike std's function, it is not misled
/// by another thread of the model that is.
pub fn panicking() -> bool {
    std::thread::panicking() && try_with(|execution| execution.is_unwinding()).unwrap_or(true)
}

/// Wraps the current hook, unless that has been done and no test has replaced the result since.
pub fn install_hook() {
    static INSTALLED: Mutex<Weak<()>> = Mutex::new(Weak::new());
    let mut installed = INSTALLED.lock().unwrap_or_else(PoisonError::into_inner);
    // std refuses to change the hook during a panic.
    if std::thread::panicking() || installed.strong_count() > 0 {
        return;
    }
    let (previous, alive) = (panic::take_hook(), Arc::new(()));
    *installed = Arc::downgrade(&alive);
    panic::set_hook(Box::new(move |info| {
        let _keeps = &alive;
        match try_with(|execution| execution.note_panic(info)).unwrap_or(Hook::Print) {
            Hook::Print => {
                // A backtrace keeps large tables in a static, and those are no part of the test.
                let _paused = Recording::paused();
                previous(info);
            }
            Hook::Silent => {}
            Hook::NeverReturn => {
                // SAFETY: this is the hook, and a thread that is stuck in it is never resumed.
                unsafe { panic_hook::leave(info, super::current::suspend) };
                previous(info);
            }
        }
    }));
}

enum Hook {
    Print,
    Silent,
    NeverReturn,
}

impl Execution {
    /// How often the active thread has panicked.
    #[inline]
    pub fn panics(&self) -> usize {
        self.threads[self.active].panics.len()
    }

    /// Whether the active thread is the one that makes `std::thread::panicking` true.
    pub(super) fn is_unwinding(&self) -> bool {
        let is_only_one = || self.threads.iter().all(|thread| !thread.is_unwinding);
        self.threads[self.active].is_unwinding || is_only_one()
    }

    fn note_panic(&mut self, info: &PanicHookInfo<'_>) -> Hook {
        let panic =
            Panic { at: info.location().map(Into::into), ..self.panic_with(info.payload()) };
        let thread = &mut self.threads[self.active];
        if panic_hook::is_about_to_abort(info) {
            let first = thread.panics.iter().rev().nth(1).or(thread.panics.last());
            self.failure = Some(Failure::Panic(first.cloned().unwrap_or(panic)));
            self.is_stuck_in_hook = true;
            return Hook::NeverReturn;
        }
        thread.panics.push(panic);
        if self.settings.is_quiet || self.kind == Kind::Probe { Hook::Silent } else { Hook::Print }
    }

    /// Fails the execution with a panic that has reached the top of its thread.
    pub(super) fn fail_with_panic(&mut self, payload: &(dyn Any + Send)) {
        let unseen = self.panic_with(payload);
        let seen = self.threads[self.active].panics.iter();
        let panic = seen.rev().find(|seen| seen.message == unseen.message).cloned();
        self.failure.get_or_insert(Failure::Panic(panic.unwrap_or(unseen)));
    }

    /// A wait that fails while a thread is unwinding is most likely the panic's consequence.
    pub(super) fn blame_unwinding(&mut self) {
        if matches!(self.failure, Some(Failure::Deadlock | Failure::Livelock { .. })) {
            let mut unwinding = self.threads.iter().filter(|thread| thread.is_unwinding);
            if let Some(panic) = unwinding.find_map(|thread| thread.panics.last()) {
                self.failure = Some(Failure::Panic(panic.clone()));
            }
        }
    }

    fn panic_with(&self, payload: &(dyn Any + Send)) -> Panic {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let text = owned.or_else(|| payload.downcast_ref::<&str>().copied());
        let message = text.unwrap_or("a panic without a message").to_owned();
        Panic { thread: self.active, message, at: None, events: self.graph.next_event() }
    }
}
