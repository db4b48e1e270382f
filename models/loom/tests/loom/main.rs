//! The tests of `corogate-loom`, as one binary.

mod bounds;
mod cells;
mod counting_loops;
mod failures;
mod harness;
mod histories;
mod lasting;
mod litmus;
mod past_the_hooks;
mod polling;
mod primitives;
mod progress;
mod progress_in_memory;
mod random_loops;
mod reachable;
mod schedules;
mod spurious;
mod system_stacks;
mod unseen_progress;
mod wait_loops;
mod waiting;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use corogate_loom::model::{Builder, Outcome, Trace, Verdict};

fn search(body: impl Fn() + Send + Sync + 'static) -> Outcome {
    Builder::exhaustive().search(&AtomicBool::new(false), body)
}

/// The number of executions of a model that must hold.
#[track_caller]
fn holds(body: impl Fn() + Send + Sync + 'static) -> u64 {
    let outcome = search(body);
    assert_eq!(outcome.verdict, Verdict::Holds);
    outcome.executions
}

/// The trace of a model that must break this property.
#[track_caller]
fn breaks(property: &str, body: impl Fn() + Send + Sync + 'static) -> Trace {
    let outcome = search(body);
    let Verdict::Violated(trace) = outcome.verdict else { panic!("it passed: {outcome:?}") };
    assert_eq!(trace.property, property, "{}", trace.message);
    assert_eq!(trace.validate(), Ok(()));
    *trace
}

/// Searches a model, and gives all that it returned.
fn collect<T: Ord + Send + 'static>(
    builder: &Builder,
    body: impl Fn() -> T + Send + Sync + 'static,
) -> (Outcome, BTreeSet<T>) {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let theirs = seen.clone();
    let outcome = builder.search(&AtomicBool::new(false), move || {
        let result = body();
        theirs.lock().unwrap().insert(result);
    });
    (outcome, std::mem::take(&mut *seen.lock().unwrap()))
}

/// All that a model, which must hold, can return.
#[track_caller]
fn results<T: Ord + Send + 'static>(body: impl Fn() -> T + Send + Sync + 'static) -> Vec<T> {
    let (outcome, seen) = collect(&Builder::exhaustive(), body);
    assert_eq!(outcome.verdict, Verdict::Holds);
    seen.into_iter().collect()
}

/// The seeds of a test. `LITMUS_SEEDS=5000..10000` asks for others. A failed execution leaks its
/// stacks, so one process has room for only a few thousand.
fn seeds(default: u64) -> Range<u64> {
    let Ok(range) = std::env::var("LITMUS_SEEDS") else { return 0..default };
    let (start, end) = range.split_once("..").expect("a range");
    start.parse().expect("a number")..end.parse().expect("a number")
}
