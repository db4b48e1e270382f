//! What a thread can do besides using its atomics.

use std::fmt::{Debug, Display};
use std::sync::atomic::Ordering;

use corogate_engine::op::{Effect, Op};
use corogate_engine::runtime::{self, WaitLoop};

/// A memory fence, as [`std::sync::atomic::fence`].
#[track_caller]
pub fn fence(order: Ordering) {
    assert!(order != Ordering::Relaxed, "there is no such thing as a relaxed fence");
    runtime::issue(Op::new(Effect::Fence, None, "fence", order));
}

/// Any number below `count`: the search tries each. `what` names the decision in a trace.
///
/// This is the way to model input, a timeout or a random number.
#[track_caller]
pub fn choose(what: &'static str, count: u32) -> u32 {
    runtime::choose(what, count)
}

/// Records that an outcome named by [`Setup::must_reach`](crate::Setup::must_reach) has come about.
/// Threads, invariants and end checks may call it.
pub fn reach(outcome: &str) {
    runtime::reach(outcome);
}

/// Runs `body`, and shows it in a trace as one call with its result, such as `pop → Some(1)`.
pub fn call<T: Debug>(label: impl Display, body: impl FnOnce() -> T) -> T {
    runtime::call(label, body, |result| match format!("{result:?}") {
        unit if unit == "()" => String::new(),
        text => text,
    })
}

/// Spins until `condition` is true, and promises that a failed attempt leaves nothing behind in the
/// thread.
///
/// A bare `while` loop works too, but the search then has to assume this, and says `bounded`
/// instead of `holds`. The `Fn + Sync` bound rules out most ways to break the promise, and an audit
/// looks for the others.
#[track_caller]
pub fn spin_until(condition: impl Fn() -> bool + Sync) {
    WaitLoop::SPIN.until(condition);
}

/// Calls `attempt` until it gives a value, with the promise of [`spin_until`].
#[track_caller]
pub fn retry<T>(attempt: impl Fn() -> Option<T> + Sync) -> T {
    WaitLoop::SPIN.retry(attempt)
}
