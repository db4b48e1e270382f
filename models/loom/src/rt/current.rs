//! How the user's code finds the execution that it runs in.

use std::cell::Cell;
use std::panic::Location;
use std::ptr::NonNull;

use super::execution::Execution;
use super::graph::LocationId;
use super::op::Content;

thread_local! {
    /// Set while a fiber runs, and taken while the runtime has it borrowed.
    static CURRENT: Cell<Option<NonNull<Execution>>> = const { Cell::new(None) };
}

/// Puts back what was current, also after a panic.
struct Restore(Option<NonNull<Execution>>);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        // `set` is not inlined.
        CURRENT.replace(self.0);
    }
}

/// Lends the execution to the user's code.
#[inline]
pub fn enter<R>(execution: &mut Execution, code: impl FnOnce() -> R) -> R {
    let _restore = Restore(CURRENT.replace(Some(execution.into())));
    code()
}

/// Borrows the current execution, if there is one. `action` must not run the user's code.
#[inline(always)]
pub fn try_with<R>(action: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    let mut execution = CURRENT.take()?;
    let _restore = Restore(Some(execution));
    // SAFETY: `enter` holds the only other reference, and does not use it until `code` returns.
    // The pointer is taken meanwhile, so no second borrow can start.
    Some(action(unsafe { execution.as_mut() }))
}

#[inline(always)]
#[track_caller]
pub fn with<R>(action: impl FnOnce(&mut Execution) -> R) -> R {
    match try_with(action) {
        Some(result) => result,
        None => outside_a_model(),
    }
}

#[cold]
#[track_caller]
fn outside_a_model() -> ! {
    panic!(
        "cannot access Loom execution state from outside a Loom model: \
         loom's types work only inside `loom::model`, and on the threads of `loom::thread`"
    )
}

/// Lets the scheduler pick a thread. It returns when this one is picked again.
#[inline(never)]
pub fn suspend() {
    let local = 0_u8;
    let yielder = with(|execution| {
        let thread = &mut execution.threads[execution.active];
        thread.stack.suspended_at = (&raw const local).expose_provenance();
        thread.yielder
    });
    // SAFETY: the active thread is the one that runs, and its yielder lives as long as its body.
    unsafe { yielder.expect("set when the thread starts").as_ref() }.suspend(());
}

/// Repeats an attempt, after a `suspend`, until it succeeds.
#[inline]
#[track_caller]
pub fn retry<R>(mut attempt: impl FnMut(&mut Execution) -> Option<R>) -> R {
    loop {
        match with(&mut attempt) {
            Some(result) => return result,
            None => suspend(),
        }
    }
}

/// The name of a location, or of another thing that belongs to one execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    pub(super) index: u32,
    pub(super) execution: u32,
}

/// Makes a location.
#[inline]
#[track_caller]
pub fn create(content: Content, value: u64) -> Object {
    let site = Location::caller();
    with(|execution| {
        let index: LocationId = execution.graph.create(content, value, site);
        execution.threads[execution.active].history.note_made(index);
        if !matches!(content, Content::Primitive(_)) {
            execution.note_creation(index);
        }
        Object { index, execution: execution.id }
    })
}

impl Object {
    pub fn index(self) -> u32 {
        self.index
    }

    /// Whether it is of the current execution. A destructor may run after that has ended.
    pub fn is_live(self) -> bool {
        try_with(|execution| execution.id == self.execution) == Some(true)
    }
}
