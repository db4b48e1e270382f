//! How the user's code finds the execution that it runs in.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::panic::Location;
use std::ptr::NonNull;
use std::thread::LocalKey;

use super::execution::Execution;
use super::graph::LocationId;
use super::op::Content;

/// The runtime's frames lie this far below those of a watched thread.
const GAP_BYTES: usize = 8 << 10;

type Slot = LocalKey<Cell<Option<NonNull<Execution>>>>;

thread_local! {
    /// Set while a fiber runs, and taken while the runtime has it borrowed.
    static CURRENT: Cell<Option<NonNull<Execution>>> = const { Cell::new(None) };
    /// The same for a thread whose state is watched, so that no other pays for that.
    static WATCHED: Cell<Option<NonNull<Execution>>> = const { Cell::new(None) };
}

/// Puts back what a slot held, also after a panic.
struct Restore(&'static Slot, Option<NonNull<Execution>>);

impl Drop for Restore {
    #[inline(always)]
    fn drop(&mut self) {
        // `set` is not inlined.
        self.0.replace(self.1);
    }
}

/// Lends the execution to the user's code.
#[inline]
pub fn enter<R>(execution: &mut Execution, code: impl FnOnce() -> R) -> R {
    let is_watched = execution.resume_watch();
    let execution = Some(execution.into());
    let _current = Restore(&CURRENT, CURRENT.replace(execution.filter(|_| !is_watched)));
    let _watched = Restore(&WATCHED, WATCHED.replace(execution.filter(|_| is_watched)));
    code()
}

/// Whether a thread of a model runs, and is not in a call to the runtime.
#[inline]
pub fn is_in_users_code() -> bool {
    CURRENT.get().is_some() || WATCHED.get().is_some()
}

/// Gives the action back if the slot is empty.
#[inline(always)]
fn borrow<R, A: FnOnce(&mut Execution) -> R>(slot: &'static Slot, action: A) -> Result<R, A> {
    let Some(mut execution) = slot.take() else { return Err(action) };
    let _restore = Restore(slot, Some(execution));
    // SAFETY: `enter` holds the only other reference, and does not use it until `code` returns.
    // The pointer is taken meanwhile, so no second borrow can start.
    Ok(action(unsafe { execution.as_mut() }))
}

/// Like `borrow`, for the thread that is not watched.
#[inline(always)]
fn borrow_current<R, A: FnOnce(&mut Execution) -> R>(action: A) -> Result<R, A> {
    let result = borrow(&CURRENT, action);
    if result.is_err() {
        show_returned_frames();
    }
    result
}

/// Borrows the current execution, if there is one. `action` must not run the user's code.
#[inline(always)]
pub fn try_with<R>(action: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    borrow_current(action).map_or_else(with_watched, Some)
}

/// Like `with`, for a small action that changes nothing which only it changes, so that a watch
/// need not know of it.
#[inline(always)]
#[track_caller]
pub fn peek<R>(action: impl FnOnce(&mut Execution) -> R) -> R {
    #[cold]
    #[inline(never)]
    fn peek_watched<R>(action: impl FnOnce(&mut Execution) -> R) -> Option<R> {
        borrow(&WATCHED, action).ok()
    }
    match borrow_current(action).map_or_else(peek_watched, Some) {
        Some(result) => result,
        None => outside_a_model(),
    }
}

/// Like `try_with`, for a short cut that a watched thread does not take.
#[inline(always)]
pub fn with_unwatched<R>(action: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    borrow_current(action).ok()
}

/// Shows a watch what the thread's last calls have left below its frames, such as the time. Its own
/// frame is only a gap, so that it overwrites none of that.
#[cold]
#[inline(never)]
fn show_returned_frames() {
    #[inline(never)]
    fn show(gap: *mut u8) {
        let end = gap.expose_provenance() + GAP_BYTES;
        let _ = borrow(&WATCHED, |execution| execution.note_returned_frames(end));
        clear_registers();
    }
    show(black_box(
        MaybeUninit::<[usize; GAP_BYTES / size_of::<usize>()]>::uninit().as_mut_ptr().cast(),
    ));
}

#[cold]
#[inline(never)]
fn with_watched<R>(action: impl FnOnce(&mut Execution) -> R) -> Option<R> {
    let (mut action, mut result) = (Some(action), None);
    below_gap(&mut |execution| result = action.take().map(|it| it(execution)));
    result
}

/// What the runtime leaves on the stack differs from round to round, and would show in the unused
/// bytes of the thread's later frames. So it runs below a gap, which it clears.
#[inline(never)]
fn below_gap(action: &mut dyn FnMut(&mut Execution)) {
    let mut gap = [0_u8; GAP_BYTES];
    black_box(&mut gap);
    call_watched(action);
    black_box(&mut gap);
}

#[inline(never)]
fn call_watched(action: &mut dyn FnMut(&mut Execution)) {
    let _ = borrow(&WATCHED, |execution| {
        execution.note_call();
        action(execution);
        execution.note_return();
    });
    clear_registers();
}

/// Clears the registers that carry arguments and results. Compilers save such a register to align
/// a frame, whatever it holds, and what the runtime leaves there differs from round to round.
fn clear_registers() {
    let pass_zeros: fn(usize, usize, usize, usize, usize, usize) -> usize = |_, _, _, _, _, _| 0;
    black_box(black_box(pass_zeros)(0, 0, 0, 0, 0, 0));
}

/// Clears what the runtime's last call has left below the frames of a watched thread.
#[inline(always)]
pub fn clear_stack() {
    #[inline(never)]
    fn clear() {
        black_box(&mut [0_u8; GAP_BYTES]);
    }
    if CURRENT.get().is_none() {
        clear();
    }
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
    let local = 0_usize;
    let yielder = peek(|execution| {
        let thread = &mut execution.threads[execution.active];
        thread.stack.suspended_at = (&raw const local).expose_provenance();
        thread.yielder
    });
    // SAFETY: the active thread is the one that runs, and its yielder lives as long as its body.
    unsafe { yielder.expect("set when the thread starts").as_ref() }.suspend(());
    // That tells a watch that the thread runs again.
    try_with(|_| ());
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
