//! What the code of a modelled thread can ask of its engine.

use std::any::Any;
use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::context::{Arrival, Context, Mode, Taken};
use crate::model::{
    Bound, Checked, Coverage, Event, Ghost, Halt, LocationInfo, Note, Touch, Violation,
};
use crate::op::{Block, Effect, LocationId, Op, line};

/// The [`id`](crate::model::Model::id) of the model whose code is running, if any is.
pub fn current_model() -> Option<u64> {
    // Code that belongs to no model has the default id.
    Context::try_current().map(|context| context.settings.id).filter(|id| *id != 0)
}

/// The model's [`extension`](crate::model::Settings::extension), if it has one of this type.
pub fn extension<T: Any + Clone>() -> Option<T> {
    Context::current().settings.extension.as_ref()?.downcast_ref().cloned()
}

/// Adds a location to the model that is being set up.
#[track_caller]
pub fn create(info: LocationInfo, initial: u64) -> LocationId {
    let (name, initial) = (info.kind.clone(), initial & info.mask);
    let handler = Context::current().handler.as_ref();
    match handler.and_then(|handler| handler.create(info, initial)) {
        Some(location) => location,
        None => refuse(format!(
            "{name} is created at {}, after the setup. Create it in the setup, and give the thread \
             a copy",
            line(Location::caller())
        )),
    }
}

/// Performs an operation as it is, with no fault in between.
pub fn perform(op: Op) -> u64 {
    Context::current().perform(op)
}

/// Performs an operation as the code asks for it, through any fault.
pub fn issue(op: Op) -> u64 {
    Context::current().issue(op)
}

/// Marks a compare-exchange loop on one location, until it is dropped: a load, and then exchanges
/// until one succeeds or the loop gives up. A failed round must leave nothing behind in the thread.
///
/// The loop itself stays the caller's, so that the code which ships is the code that is checked.
#[must_use = "the mark ends when it is dropped"]
pub struct UpdateLoop {
    outer: Option<(LocationId, bool)>,
}

impl UpdateLoop {
    /// The thread's next operation is the loop's load.
    pub fn begin(location: LocationId) -> Self {
        Self { outer: Context::current().updating.replace(Some((location, false))) }
    }
}

impl Drop for UpdateLoop {
    fn drop(&mut self) {
        Context::current().updating.set(self.outer);
    }
}

/// How many operations the thread's current step has made.
pub fn position() -> usize {
    Context::current().position()
}

/// Of all that happened since the [`position`] `start`, the thread remembers only `verdict`.
pub fn remember_only(start: usize, verdict: &impl Hash) {
    let context = Context::current();
    // A user's code is run again on its log, which must therefore stay whole.
    if context.is(Mode::MergingVerdicts) && context.start.is_none() && start < context.position() {
        let verdict = BuildHasherDefault::<DefaultHasher>::default().hash_one(verdict);
        context.arrival.set(Arrival::Verdict { start, verdict });
    }
}

/// Looks at the operations of the thread's current step, and their results. Those before a
/// [`remember_only`] may show as [`FORGOTTEN`](super::FORGOTTEN) once another has followed.
pub fn earlier_ops<T>(look: impl FnOnce(&[Taken]) -> T) -> T {
    look(&Context::current().log.borrow())
}

/// Updates or checks ghost locations, at once with the thread's last operation.
pub fn event(update: impl Fn(&mut Ghost<'_>) -> Checked + Send + Sync + 'static) {
    Context::current().emit(Event::Ghost(Arc::new(update)));
}

/// Reads or writes a [protected](crate::model::Role::Protected) cell whose value does not matter.
/// That takes no step.
#[track_caller]
pub fn touch(cell: LocationId, writes: bool) {
    Context::current().emit(Event::Touch(Touch { cell, writes, source: Location::caller() }));
}

/// Records an outcome, if the model asks for one of that name.
pub fn reach(outcome: &str) {
    let context = Context::current();
    if let Some(index) = context.settings.outcomes.iter().position(|name| name == outcome) {
        context.emit(Event::Covered(Coverage::outcome(index)));
    }
}

/// Ends the execution with a violation.
pub fn fail(property: &'static str, message: impl Display) -> ! {
    Context::current().halt(Violation { property, message: message.to_string() }.into())
}

/// Ends the search, because no verdict on this code could be trusted.
pub fn refuse(why: impl Into<String>) -> ! {
    Context::current().halt(Halt::Unsearchable(why.into()))
}

/// Runs `body` as one row of a trace. The texts are only made while a trace is recorded.
pub fn call<T>(
    label: impl Display,
    body: impl FnOnce() -> T,
    describe: impl FnOnce(&T) -> String,
) -> T {
    let context = Context::current();
    if !context.is(Mode::Recording) {
        return body();
    }
    context.emit(Event::Enter(label.to_string()));
    let result = body();
    context.emit(Event::Leave(describe(&result)));
    result
}

/// Adds a phrase such as "frees the doorbell" to a trace.
#[track_caller]
pub fn note(phrase: impl Display) {
    let (context, source) = (Context::current(), Some(Location::caller()));
    if context.is(Mode::Recording) {
        context.emit(Event::Note(Note { text: phrase.to_string(), is_planted: false, source }));
    }
}

/// As [`note`], for what a planted fault does, perhaps in the place of an operation.
#[track_caller]
pub fn note_planted(phrase: &str, instead_of: Option<&Op>) {
    let (context, caller) = (Context::current(), Location::caller());
    if context.is(Mode::Recording) {
        let source = Some(instead_of.map_or(caller, |op| op.source));
        context.emit(Event::Note(Note { text: phrase.to_owned(), is_planted: true, source }));
    }
}

/// Breaks `property` if `body` makes more than `steps` atomic operations.
pub fn within_steps<T>(steps: usize, property: &'static str, body: impl FnOnce() -> T) -> T {
    let context = Context::current();
    let outer = context.limit.replace(Some((context.position() + steps, property)));
    let result = body();
    context.limit.set(outer);
    result
}

/// Any number below `count`: the search tries each. `what` names the decision in a trace.
#[track_caller]
pub fn choose(what: &'static str, count: u32) -> u32 {
    assert!(count > 0, "there must be something to choose from");
    issue(Op::new(Effect::Choose(count), None, what, Ordering::Relaxed)) as u32
}

/// Whether the call at the caller's line returns or fails for no reason, as `what` says.
///
/// A [`WaitLoop`](super::WaitLoop) and the end of a step forget that it did, so those cycles close.
/// Otherwise it happens `most` times at one line, and the search is then bounded.
#[track_caller]
pub fn is_spurious(what: &'static str, most: usize) -> bool {
    let (context, source) = (Context::current(), Location::caller());
    if context.handler.is_some() {
        return false;
    }
    if context.spurious.borrow().iter().filter(|(_, at)| *at == source).count() >= most {
        context.note_bound(Bound::Spurious(source));
        return false;
    }
    let happens = issue(Op::new(Effect::Spurious, None, what, Ordering::Relaxed)) == 1;
    if happens {
        context.spurious.borrow_mut().push((context.position() - 1, source));
    }
    happens
}

/// Blocks on `what`; see [`Block`].
#[track_caller]
pub fn block_on(what: &'static str, block: Block) {
    perform(Op::new(Effect::Block(Arc::new(block)), None, what, Ordering::Relaxed));
}
