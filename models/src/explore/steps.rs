//! What a thread can do besides using its atomics.

use std::fmt::{Debug, Display};
use std::sync::atomic::Ordering;

use super::local::{Local, Role};
use crate::model::{self, Effect, Op};

/// A memory fence, as [`std::sync::atomic::fence`].
#[track_caller]
pub fn fence(order: Ordering) {
    assert!(order != Ordering::Relaxed, "there is no such thing as a relaxed fence");
    Local::current().issue(Op::new(Effect::Fence, None, "fence", order), 0);
}

/// Any number below `count`: the search tries each. `what` names the decision in a trace.
///
/// This is the way to model input, a timeout or a random number.
#[track_caller]
pub fn choose(what: &'static str, count: u32) -> u32 {
    assert!(count > 0, "there must be something to choose from");
    Local::current().issue(Op::new(Effect::Choose(count), None, what, Ordering::Relaxed), 0) as u32
}

/// Records that an outcome named by [`Setup::must_reach`](crate::Setup::must_reach) has come about.
/// Threads, invariants and end checks may call it.
pub fn reach(outcome: &str) {
    match &Local::current().role {
        Role::Onlooker(reached) => reached.borrow_mut().push(outcome.to_owned()),
        _ => model::reach(outcome),
    }
}

/// Runs `body`, and shows it in a trace as one call with its result, such as `pop → Some(1)`.
pub fn call<T: Debug>(label: impl Display, body: impl FnOnce() -> T) -> T {
    model::call(label, body, |result| match format!("{result:?}") {
        unit if unit == "()" => String::new(),
        text => text,
    })
}
