//! Code that runs with no other thread: a condition on a state, or a sequence of calls.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::context::{Context, Handler, MAX_OPS_IN_A_STEP, Taken};
use crate::model::{Event, Ghost, Halt, Model, NO_PANIC, Settings, Violation};
use crate::op::{Effect, Op, line};

/// One call of a sequence may work through tables of thousands of slots.
const MAX_OPS_IN_A_CALL: usize = 100_000;

/// Has a function answer each operation, and keeps the events.
struct Answering<F> {
    answer: F,
    events: RefCell<Vec<Event>>,
    max_ops: usize,
}

impl<F: Fn(&Op) -> u64> Handler for Answering<F> {
    fn perform(&self, op: &Op) -> Result<u64, Halt> {
        Ok((self.answer)(op))
    }

    fn absorb(&self, event: Event) {
        self.events.borrow_mut().push(event);
    }

    fn max_ops(&self) -> usize {
        self.max_ops
    }
}

fn answering<F: Fn(&Op) -> u64 + 'static>(
    settings: Arc<Settings>,
    max_ops: usize,
    answer: F,
) -> (Context, Rc<Answering<F>>) {
    let handler = Rc::new(Answering { answer, events: RefCell::default(), max_ops });
    (Context { settings, handler: Some(handler.clone()), ..Context::default() }, handler)
}

/// Runs `code` behind the model's interceptor, on a memory that `answer` keeps.
pub fn run_alone<T>(
    model: &Model,
    answer: impl Fn(&Op) -> u64 + 'static,
    code: impl FnOnce() -> T,
) -> T {
    answering(model.settings.clone(), MAX_OPS_IN_A_CALL, answer).0.enter(code)
}

/// Runs code that uses nothing modelled. A panic or a [`fail`](super::fail) in it is a violation.
pub fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Violation> {
    let (context, handler) =
        answering(Arc::default(), MAX_OPS_IN_A_STEP, |op| panic!("{} is modelled", op.site));
    context.enter_unwatched(|| context.catch(code)).map_err(|panic| {
        match (panic, handler.events.take().pop()) {
            (Some(violation), _) | (_, Some(Event::Halt(Halt::Violation(violation)))) => violation,
            _ => Violation { property: NO_PANIC, message: "the code never returns".to_owned() },
        }
    })
}

/// Evaluates a condition that loads modelled locations, on the latest values. Gives its answer with
/// what it loaded, or else what went wrong, to follow "the condition".
pub fn observe(
    ghost: &mut Ghost<'_>,
    condition: impl FnOnce() -> bool,
) -> Result<(bool, Vec<Taken>), String> {
    let values = ghost.values().to_vec();
    let load = move |op: &Op| match (op.location, &op.effect) {
        (Some(location), Effect::Load) => values[location.index()],
        _ => panic!("it may only load, and calls `{}` at {}", op.method(), line(op.source)),
    };
    let (context, handler) = answering(ghost.settings().clone(), MAX_OPS_IN_A_STEP, load);
    let answer = context.enter(|| context.catch(condition));
    let loads = context.log.take();
    for location in loads.iter().filter_map(|(op, _)| op.location) {
        ghost.get(location);
    }
    for event in handler.events.take() {
        match event {
            Event::Covered(coverage) => ghost.cover(coverage),
            Event::Halt(Halt::Unsearchable(why)) => return Err(format!("cannot be judged: {why}")),
            _ => {}
        }
    }
    match answer {
        Ok(answer) => Ok((answer, loads)),
        Err(Some(panic)) => Err(panic.message),
        Err(None) => Err("never returns".to_owned()),
    }
}
