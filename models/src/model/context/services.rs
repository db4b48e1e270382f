//! What the code of a modelled thread can ask of its engine.

use std::any::Any;
use std::fmt::Display;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Context, Event, Note};
use crate::model::{
    Abandoned, Block, Checked, Effect, Ghost, Halt, Op, Sightings, Violation, WordId,
};

/// Performs an operation as it is, with no fault in between.
pub(crate) fn perform(op: Op) -> u64 {
    Context::current().perform(op)
}

/// Performs an operation as the code asks for it, through any fault.
pub(crate) fn issue(op: Op) -> u64 {
    Context::current().issue(op)
}

/// The thread is back where it was `count` operations ago, and remembers nothing of them.
pub(crate) fn forget(count: usize) {
    let context = Context::current();
    let kept = context.ops.borrow().len().saturating_sub(count);
    context.ops.borrow_mut().truncate(kept);
    context.port.rewind(context.port.mark().saturating_sub(count));
}

/// Keeps `value` with the thread. A search may start each step of a script without it.
pub(crate) fn attach(value: Rc<dyn Any>) {
    Context::current().attached.replace(Some(value));
}

pub(crate) fn attached<T: Any>() -> Option<Rc<T>> {
    Context::current().attached.borrow().clone()?.downcast().ok()
}

/// Looks at the operations of the thread's current step, and their results. A reduced search
/// shows those of an `update_and_judge` as [`FORGOTTEN`] once another has followed.
pub(crate) fn earlier_ops<T>(look: impl FnOnce(&[(Op, u64)]) -> T) -> T {
    look(&Context::current().ops.borrow())
}

pub(crate) fn emit(event: Event) {
    if !std::thread::panicking() {
        Context::current().port.event(event);
    }
}

/// Updates or checks ghost words, at once with the thread's last operation.
pub(crate) fn event(update: impl Fn(&mut Ghost<'_>) -> Checked + Send + Sync + 'static) {
    emit(Event::Ghost(Arc::new(update)));
}

/// Records an outcome, if the model asks for one of that name.
pub(crate) fn reach(outcome: &str) {
    let outcomes = &Context::current().settings.outcomes;
    if let Some(index) = outcomes.iter().position(|name| name == outcome) {
        emit(Event::Seen(Sightings::outcome(index)));
    }
}

pub(crate) fn halt(why: Halt) -> ! {
    emit(Event::Halt(why));
    Abandoned::unwind()
}

/// Ends the execution with a violation.
pub(crate) fn fail(property: &'static str, message: impl Display) -> ! {
    halt(Violation { property, message: message.to_string() }.into())
}

/// Runs `body` as one row of a trace. The texts are only made while a trace is recorded.
pub(crate) fn call<T>(
    label: impl Display,
    body: impl FnOnce() -> T,
    describe: impl FnOnce(&T) -> String,
) -> T {
    if !Context::current().recording {
        return body();
    }
    emit(Event::Enter(label.to_string()));
    let result = body();
    emit(Event::Leave(describe(&result)));
    result
}

/// Adds a phrase such as "frees the doorbell" to a trace.
pub(crate) fn note(phrase: impl Display) {
    if Context::current().recording {
        emit(Event::Note(Note { text: phrase.to_string(), is_planted: false, location: None }));
    }
}

/// As [`note`], for what a planted fault does, perhaps in the place of an operation.
pub(crate) fn note_planted(phrase: &str, instead_of: Option<&Op>) {
    if Context::current().recording {
        let location = instead_of.map(|op| op.location);
        emit(Event::Note(Note { text: phrase.to_owned(), is_planted: true, location }));
    }
}

/// Breaks `property` if `body` makes more than `steps` atomic operations.
pub(crate) fn within_steps<T>(steps: usize, property: &'static str, body: impl FnOnce() -> T) -> T {
    let context = Context::current();
    let outer = context.limit.replace(Some((context.ops.borrow().len() + steps, property)));
    let result = body();
    context.limit.set(outer);
    result
}

/// Any number below `count`: the search tries each. `what` names the decision in a trace.
#[track_caller]
pub(crate) fn choose(what: &'static str, count: u32) -> u32 {
    assert!(count > 0, "there must be something to choose from");
    Context::current().issue(Op::new(Effect::Choose(count), None, what, Ordering::Relaxed)) as u32
}

/// Blocks on `what` until one of the words no longer holds its value; see [`Block`].
#[track_caller]
pub(crate) fn block_on(what: &'static str, block: Block) {
    perform(Op::new(Effect::Block(Arc::new(block)), None, what, Ordering::Relaxed));
}

/// Calls `attempt` until it gives a value. A failed attempt must leave nothing behind in the
/// thread, so the search treats each attempt as the first.
pub(crate) fn repeat_until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let context = Context::current();
    let (mark, start) = context.position();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        context.ops.borrow_mut().truncate(start);
        context.forgotten.set(None);
        context.port.rewind(mark);
    }
}

/// Spins on `what` until `condition` is true. An attempt that only read would go the same way
/// again, so the thread blocks until a word that it read changes. `stuck` is as in [`Block`].
#[track_caller]
pub(crate) fn spin_until(
    what: &'static str,
    stuck: Option<&'static str>,
    condition: impl Fn() -> bool,
) {
    let location = Location::caller();
    repeat_until(|| {
        let start = earlier_ops(<[_]>::len);
        if std::thread::panicking() || condition() {
            return Some(());
        }
        if let Some(unchanged) = earlier_ops(|ops| only_reads(&ops[start..])) {
            let effect = Effect::Block(Arc::new(Block { unchanged, stuck }));
            perform(Op { location, ..Op::new(effect, None, what, Ordering::Relaxed) });
        }
        None
    });
}

/// What these operations read, if they changed nothing and chose nothing.
pub(crate) fn only_reads(ops: &[(Op, u64)]) -> Option<Vec<(WordId, u64)>> {
    let is_passive = |(op, result): &(Op, u64)| {
        !op.changed(*result) && !matches!(op.effect, Effect::Choose(_) | Effect::Block(_))
    };
    let read = ops.iter().filter_map(|(op, result)| Some((op.word?, *result)));
    ops.iter().all(is_passive).then(|| read.collect())
}
